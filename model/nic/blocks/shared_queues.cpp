#include "model/nic/blocks/shared_queues.h"

#include "model/nic/blocks/wqe_parser.h"

namespace rnicsim::nic {

SharedQueues::SharedQueues(Core& core, Events& events, sim::Callback<Srq&> fetched)
    : Block(core, "srqs"), core_(core), events_(events), fetched_(fetched) {}

bool SharedQueues::announce(Srq& srq, std::uint32_t producer) {
    if (!srq.queue.post_to(producer)) return false;
    fetch(srq);
    return true;
}

void SharedQueues::claim(Srq& srq, Qp& qp) {
    WorkQueue& queue = srq.queue;
    ++claimed_;
    qp.claim = {srq.ref, queue.held.pop()};
    queue.started = ++queue.completed;
    fetch(srq);
    if (queue.posted - queue.completed >= srq.limit) return;
    srq.limit = 0;
    events_.raise(*srq.async_eq, abi::EventType::srq_limit, srq.ref.index);
}

void SharedQueues::fetch(Srq& srq) {
    WorkQueue& queue = srq.queue;
    while (const std::uint32_t count = queue.next_fetch(core_.config.wqe_prefetch)) {
        const std::uint64_t address = queue.slot_address(queue.requested);
        queue.requested += count;
        core_.dma.read(now(), address, count << queue.log_stride,
                       sim::Callback<pcie::Transfer&>::to<&SharedQueues::arrived>(this), srq.ref.tag(),
                       pcie::Order::relaxed);
    }
}

void SharedQueues::arrived(pcie::Transfer& transfer) {
    Srq* srq = core_.objects.srqs.find(Ref::from_tag(transfer.tag));
    if (srq == nullptr || srq->failed) return;
    WorkQueue& queue = srq->queue;
    if (transfer.failed) {
        ++failed_;
        warn("srq {} cannot be read at {:#x}; its QPs fail", srq->ref.index, transfer.address);
        srq->failed = true;
        queue.restart_at(queue.posted);
        events_.raise(*srq->async_eq, abi::EventType::srq_error, srq->ref.index);
        return fetched_(*srq);
    }
    const std::uint32_t stride = 1U << queue.log_stride;
    for (std::uint32_t offset = 0; offset < transfer.length; offset += stride) {
        Wqe wqe{transfer.buffer, transfer.data() + offset};
        core_.recv_wqe_probe(srq->ref.index, true, {wqe.bytes, stride});
        if (const std::string_view flaw = parse_recv_wqe(wqe, stride); !flaw.empty()) {
            ++malformed_;
            warn("srq {} WQE {} refused: {}", srq->ref.index, queue.fetched(), flaw);
        }
        queue.held.push(std::move(wqe));
    }
    fetched_(*srq);
}

}  // namespace rnicsim::nic
