#include "model/nic/blocks/doorbells.h"

#include <cstring>

namespace rnicsim::nic {

constexpr const char* bad_index = "the index goes back, or beyond what the queue holds";

Doorbells::Doorbells(Core& core, WorkQueues& queues, Completions& completions, Events& events)
    : Block(core, "doorbells"),
      core_(core),
      queues_(queues),
      completions_(completions),
      events_(events),
      cost_(core.config.time_of(core.config.cycles.doorbell)),
      rings_(scheduler(), sim::Callback<Ring&>::to<&Doorbells::arrive>(this)) {}

void Doorbells::write(std::uint64_t offset, std::span<const std::uint8_t> data, Time arrival) {
    const auto number = static_cast<std::uint32_t>(offset / abi::doorbell_page_size);
    const auto within = static_cast<std::uint32_t>(offset % abi::doorbell_page_size);
    DoorbellPage* page = core_.objects.pages.find(number);
    if (page == nullptr) return refuse(number, within, "the page is not allocated");
    if (within >= abi::push_offset) return assemble(*page, within - abi::push_offset, data, arrival + cost_);
    Ring ring{.page = page->ref, .offset = within, .issued = now()};
    if (data.size() != ring.word.size()) return refuse(number, within, "a doorbell is one 8-byte write");
    std::memcpy(ring.word.data(), data.data(), ring.word.size());
    rings_.push(arrival + cost_, std::move(ring));
}

// A CPU may split its write, so the WQE is taken when its own size says that it is whole.
void Doorbells::assemble(DoorbellPage& page, std::uint32_t offset, std::span<const std::uint8_t> data,
                         Time time) {
    if (offset + data.size() > abi::push_size || (offset != 0 && offset != page.pushed)) {
        page.push.reset();
        return refuse(page.ref.index, abi::push_offset + offset,
                      "a push fills its buffer in order from the start");
    }
    if (offset == 0) page.push = context().packets.with_payload(abi::push_size);
    page.pushed = offset + static_cast<std::uint32_t>(data.size());
    if (!page.push) return;  // padding behind a whole WQE
    std::memcpy(page.push->payload() + offset, data.data(), data.size());
    if (page.pushed < abi::SendControl::size) return;
    const std::uint32_t size = 16 * abi::load<abi::SendControl>(page.push->payload()).units();
    if (size > abi::push_size) {
        page.push.reset();
        refuse(page.ref.index, abi::push_offset, "the WQE is too large to push");
    } else if (page.pushed >= size) {
        rings_.push(time, {page.ref, abi::push_offset, page.pushed, {}, std::move(page.push), now()});
    }
}

void Doorbells::arrive(Ring& ring) {
    const DoorbellPage* page = core_.objects.pages.find(ring.page);
    if (page == nullptr) return;  // freed or reset meanwhile
    ++rung_;
    if (const auto why = act(*page, ring); !why.empty()) refuse(ring.page.index, ring.offset, why);
}

std::string_view Doorbells::act(const DoorbellPage& page, Ring& ring) {
    switch (ring.offset) {
        case abi::push_offset:
            return ring_qp(page, ring, abi::load<abi::SendControl>(ring.wqe->payload()).qpn(), 0);
        case abi::SendDoorbell::offset: {
            const abi::SendDoorbell bell{ring.word};
            return ring_qp(page, ring, bell.qpn(), bell.producer());
        }
        case abi::RecvDoorbell::offset: {
            const abi::RecvDoorbell bell{ring.word};
            return ring_qp(page, ring, bell.qpn(), bell.producer());
        }
        case abi::CqDoorbell::offset: {
            const abi::CqDoorbell bell{ring.word};
            Cq* cq = core_.objects.cqs.find(bell.cqn());
            if (cq == nullptr || cq->page != &page) return "this page has no such CQ";
            return completions_.doorbell(*cq, bell.consumer(), bell.arm())
                       ? ""
                       : "the consumer index is outside the CQ's entries, or the arm request is unknown";
        }
        case abi::EqDoorbell::offset: {
            const abi::EqDoorbell bell{ring.word};
            Eq* eq = core_.objects.eqs.find(bell.eqn());
            if (eq == nullptr || eq->page != &page) return "this page has no such EQ";
            return events_.doorbell(*eq, bell.consumer()) ? ""
                                                          : "the consumer index is outside the EQ's entries";
        }
        case abi::SrqDoorbell::offset: {
            const abi::SrqDoorbell bell{ring.word};
            Srq* srq = core_.objects.srqs.find(bell.srqn());
            if (srq == nullptr || srq->page != &page) return "this page has no such SRQ";
            if (srq->failed) return "the SRQ has failed";
            return queues_.shared().announce(*srq, bell.producer()) ? "" : bad_index;
        }
        default:
            return "there is no doorbell here";
    }
}

std::string_view Doorbells::ring_qp(const DoorbellPage& page, Ring& ring, std::uint32_t qpn,
                                    std::uint32_t producer) {
    Qp* qp = core_.objects.qp(qpn);
    if (qp == nullptr || qp->page != &page) return "this page has no such QP";
    const bool receive = ring.offset == abi::RecvDoorbell::offset;
    if (receive && qp->state == abi::QpState::reset) return "the QP is in the reset state";
    if (receive ? qp->recv.cq == nullptr || qp->srq != nullptr : qp->send.cq == nullptr)
        return "the QP has no such queue";
    if (!receive && qp->state < abi::QpState::rts) return "the QP is not ready to send";
    if (!receive && core_.follower != nullptr) core_.follower->rung(ring.issued);
    const bool taken = ring.wqe ? queues_.push(*qp, std::move(ring.wqe), ring.size)
                                : queues_.announce(*qp, receive ? qp->recv : qp->send, producer);
    return taken ? "" : bad_index;
}

[[gnu::cold, gnu::noinline]] void Doorbells::refuse(std::uint64_t page, std::uint64_t offset,
                                                    std::string_view why) {
    ++refused_;
    warn("write to page {} at {:#x} ignored: {}", page, offset, why);
}

}  // namespace rnicsim::nic
