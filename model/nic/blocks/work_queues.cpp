#include "model/nic/blocks/work_queues.h"

#include "model/nic/blocks/wqe_parser.h"

namespace rnicsim::nic {
namespace {

using Done = sim::Callback<pcie::Transfer&>;

abi::Cqe addressed(abi::Cqe entry, const Qp& qp, const WorkQueue& queue, std::uint32_t index) {
    return entry.set_qpn(qp.number()).set_receive(&queue == &qp.recv).set_wqe_index(index & 0xffff);
}

}  // namespace

WorkQueues::WorkQueues(Core& core, Completions& completions, Events& events)
    : Block(core, "wqes"),
      core_(core),
      completions_(completions),
      events_(events),
      shared_(core, events, sim::Callback<Srq&>::to<&WorkQueues::srq_fetched>(this)) {
    completions.on_broken(sim::Callback<Cq&>::to<&WorkQueues::cq_broke>(this));
}

bool WorkQueues::announce(Qp& qp, WorkQueue& queue, std::uint32_t producer) {
    if (!queue.post_to(producer)) return false;
    if (follows(qp, queue)) core_.follower->posted(qp);
    if (qp.flushes(queue)) {
        flush(qp, queue);
    } else {
        fetch(qp, queue);
    }
    return true;
}

bool WorkQueues::push(Qp& qp, wire::PacketPtr buffer, std::uint32_t size) {
    WorkQueue& queue = qp.send;
    const std::uint8_t* bytes = buffer->payload();
    const std::uint32_t index =
        queue.posted + ((abi::load<abi::SendControl>(bytes).index() - queue.posted) & 0xffff);
    const bool usable = !qp.flushes(queue) && index == queue.fetched() &&
                        queue.held.size() < 1U << queue.log_size &&
                        index - queue.started < core_.config.wqe_prefetch;
    if (!usable) return announce(qp, queue, index + 1);
    ++pushed_;
    queue.posted = queue.requested = index + 1;
    if (follows(qp, queue)) core_.follower->posted(qp);
    take(qp, queue, {std::move(buffer), bytes}, std::min(size, 1U << queue.log_stride));
    return true;
}

void WorkQueues::started(Qp& qp, std::uint32_t index) {
    if (index != qp.send.started) return;
    ++qp.send.started;
    fetch(qp, qp.send);
}

void WorkQueues::fetch(Qp& qp, WorkQueue& queue) {
    if (queue.requested != queue.posted) read_ahead(qp, queue);
}

[[gnu::noinline]] void WorkQueues::read_ahead(Qp& qp, WorkQueue& queue) {
    while (const std::uint32_t count = queue.next_fetch(core_.config.wqe_prefetch)) {
        const std::uint64_t address = queue.slot_address(queue.requested);
        queue.requested += count;
        fetched_ += count;
        const Time known = core_.qp_cache.touch(qp.ref.index, now());
        if (follows(qp, queue)) core_.follower->fetching(qp, known);
        core_.dma.read(known, address, count << queue.log_stride,
                       &queue == &qp.send ? Done::to<&WorkQueues::sends_arrived>(this)
                                          : Done::to<&WorkQueues::receives_arrived>(this),
                       qp.ref.tag(), pcie::Order::relaxed);
    }
}

void WorkQueues::sends_arrived(pcie::Transfer& transfer) { take_batch(transfer, &Qp::send); }

void WorkQueues::receives_arrived(pcie::Transfer& transfer) {
    take_batch(transfer, &Qp::recv);
    transport_->receives_changed();
}

void WorkQueues::take_batch(pcie::Transfer& transfer, WorkQueue Qp::*which) {
    Qp* qp = core_.objects.qps.find(Ref::from_tag(transfer.tag));
    if (qp == nullptr) return;
    WorkQueue& queue = qp->*which;
    const std::uint32_t stride = 1U << queue.log_stride;
    if (transfer.address != queue.slot_address(queue.fetched())) return;  // flushed meanwhile
    for (std::uint32_t offset = 0; offset < transfer.length && queue.fetched() != queue.requested;
         offset += stride) {
        take(*qp, queue, {transfer.buffer, transfer.data() + offset}, transfer.failed ? 0 : stride);
    }
}

void WorkQueues::take(Qp& qp, WorkQueue& queue, Wqe wqe, std::uint32_t room) {
    const bool send = &queue == &qp.send;
    std::string_view flaw = "its slot cannot be read";
    if (room == 0) {
        wqe.fault = abi::CompletionStatus::local_qp_operation;
    } else {
        send ? core_.send_wqe_probe(qp, {wqe.bytes, room})
             : core_.recv_wqe_probe(qp.number(), false, {wqe.bytes, room});
        flaw = send ? parse_send_wqe(wqe, room, qp, queue.fetched()) : parse_recv_wqe(wqe, room);
    }
    if (!flaw.empty()) {
        ++malformed_;
        warn("qp {:#x} {} WQE {} refused: {}", qp.number(), send ? "send" : "receive", queue.fetched(), flaw);
    }
    const Wqe& held = queue.held.push(std::move(wqe));
    if (follows(qp, queue)) core_.follower->fetched(qp);
    if (send) transport_->send_fetched(qp, held);
}

void WorkQueues::complete_send(Qp& qp, abi::CompletionStatus status) {
    if (core_.follower != nullptr) core_.follower->retired(qp, status);
    const Wqe& wqe = qp.send.held.front();
    if (status == abi::CompletionStatus::success && !wqe.control().signalled())
        return retire(qp, qp.send, nullptr);
    abi::Cqe entry;
    entry.set_status(status);
    if (status == abi::CompletionStatus::success) {
        entry.set_send_opcode(wqe.control().opcode()).set_byte_count(static_cast<std::uint32_t>(wqe.length));
    }
    retire(qp, qp.send, &entry);
}

[[gnu::noinline]] void WorkQueues::complete_receive(Qp& qp, abi::Cqe entry) {
    if (const auto claim = std::exchange(qp.claim, std::nullopt)) {
        const Srq* srq = core_.objects.srqs.find(claim->srq);
        if (srq == nullptr) return;
        entry.set_qpn(qp.number()).set_receive(true).set_shared(true).set_srqn(srq->ref.index);
        entry.set_wqe_index(abi::load<abi::RecvControl>(claim->wqe.bytes).tag());
        if (!completions_.write(srq->xrc_domain ? *srq->queue.cq : *qp.recv.cq, entry)) fail(qp);
        return;
    }
    ++qp.recv.started;
    retire(qp, qp.recv, &entry);
    fetch(qp, qp.recv);
}

void WorkQueues::retire(Qp& qp, WorkQueue& queue, const abi::Cqe* entry) {
    queue.held.pop();
    const std::uint32_t index = queue.completed++;
    if (entry != nullptr && !completions_.write(*queue.cq, addressed(*entry, qp, queue, index))) fail(qp);
}

void WorkQueues::release_claim(Qp& qp) {
    if (!qp.claim) return;
    ++flushed_;
    complete_receive(qp, abi::Cqe().set_status(abi::CompletionStatus::flushed));
}

[[gnu::noinline]] void WorkQueues::flush_sends(Qp& qp) {
    qp.state = abi::QpState::sqe;
    flush(qp, qp.send);
}

[[gnu::noinline]] void WorkQueues::flush(Qp& qp) {
    const bool first = std::exchange(qp.state, abi::QpState::error) != abi::QpState::error;
    flush(qp, qp.send);
    flush(qp, qp.recv);
    release_claim(qp);
    if (first && qp.shares_receives())
        events_.raise(*qp.async_eq, abi::EventType::last_wqe_reached, qp.number());
}

[[gnu::noinline]] void WorkQueues::flush(Qp& qp, WorkQueue& queue) {
    const abi::Cqe entry = abi::Cqe().set_status(abi::CompletionStatus::flushed);
    for (std::uint32_t index = queue.completed; index != queue.posted; ++index) {
        ++flushed_;
        completions_.write(*queue.cq, addressed(entry, qp, queue, index));
    }
    if (follows(qp, queue)) core_.follower->flushed(qp);
    queue.restart_at(queue.posted);
}

[[gnu::noinline]] void WorkQueues::fail(Qp& qp) {
    if (qp.failed()) return;
    events_.raise(*qp.async_eq, abi::EventType::qp_fatal, qp.number());
    flush(qp);
    transport_->abort(qp);
}

void WorkQueues::cq_broke(Cq& cq) {
    core_.objects.qps.for_each([&](Qp& qp) {
        if (qp.state != abi::QpState::reset && (qp.send.cq == &cq || qp.recv.cq == &cq)) fail(qp);
    });
}

void WorkQueues::srq_fetched(Srq& srq) {
    if (srq.failed) {
        core_.objects.qps.for_each([&](Qp& qp) {
            if (qp.state != abi::QpState::reset && qp.srq == &srq) fail(qp);
        });
    }
    transport_->receives_changed();
}

}  // namespace rnicsim::nic
