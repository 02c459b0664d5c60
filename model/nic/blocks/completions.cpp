#include "model/nic/blocks/completions.h"

namespace rnicsim::nic {

Completions::Completions(Core& core, Events& events)
    : Block(core, "completions"),
      core_(core),
      events_(events),
      cost_(core.config.time_of(core.config.cycles.completion)),
      periods_(scheduler(), sim::Callback<Ref&>::to<&Completions::period_over>(this)),
      broken_(scheduler(), sim::Callback<Ref&>::to<&Completions::announce_broken>(this)) {}

[[gnu::flatten, gnu::hot]] bool Completions::write(Cq& cq, abi::Cqe entry) {
    if (!cq.overflowed && cq.full()) {
        warn("cq {} overflowed its {} entries; poll it sooner or make it larger", cq.ref.index,
             1U << cq.log_size);
        break_cq(cq);
    }
    if (cq.overflowed) {
        ++lost_;
        return false;
    }
    ++written_;
    const bool failed = entry.status() != abi::CompletionStatus::success;
    errors_ += failed ? 1 : 0;
    entry.set_phase(cq.next_phase()).set_timestamp(core_.config.cycles_at(now()));
    core_.cqe_probe(cq, entry);
    core_.dma.write(core_.cq_cache.touch(cq.ref.index, now()) + cost_, cq.take_slot(abi::Cqe::size),
                    entry.bytes, sim::Callback<pcie::Transfer&>::to<&Completions::landed>(this), cq.ref.tag(),
                    pcie::Order::relaxed);
    if (failed || entry.solicited()) {
        cq.solicited_pending = true;
        cq.solicited_end = cq.produced;
    }
    notify_if_due(cq);
    return true;
}

bool Completions::doorbell(Cq& cq, std::uint32_t consumer, abi::CqArm arm) {
    if (name(arm).empty() || !cq.consume_to(consumer)) return false;
    if (static_cast<std::int32_t>(cq.solicited_end - consumer) <= 0) cq.solicited_pending = false;
    if (arm == abi::CqArm::unchanged) return true;
    cq.arm = std::max(cq.arm, arm);
    notify_if_due(cq);
    return true;
}

void Completions::notify_if_due(Cq& cq) {
    const bool due = cq.arm == abi::CqArm::any ? cq.produced != cq.consumed && cq.produced != cq.announced
                                               : cq.arm == abi::CqArm::solicited && cq.solicited_pending;
    if (!due) return;
    const std::chrono::microseconds period(cq.moderation.period());
    if (cq.produced - cq.consumed < cq.moderation.count() && period.count() != 0 &&
        now() < cq.event_deadline) {
        if (cq.event_deadline != never) return;
        cq.event_deadline = now() + period;
        return periods_.push(cq.event_deadline, cq.ref);
    }
    cq.arm = abi::CqArm::unchanged;
    cq.announced = cq.produced;
    cq.solicited_pending = false;
    cq.event_deadline = never;
    events_.raise(*cq.eq, abi::EventType::completion, cq.ref.index);
}

void Completions::period_over(Ref& ref) {
    Cq* cq = core_.objects.cqs.find(ref);
    if (cq == nullptr || cq->event_deadline != now()) return;
    notify_if_due(*cq);
    cq->event_deadline = never;
}

void Completions::landed(pcie::Transfer& transfer) {
    if (!transfer.failed) return;
    ++lost_;
    Cq* cq = core_.objects.cqs.find(Ref::from_tag(transfer.tag));
    if (cq == nullptr || cq->overflowed) return;
    warn("cq {} cannot be written at {:#x}", cq->ref.index, transfer.address);
    break_cq(*cq);
}

[[gnu::cold, gnu::noinline]] void Completions::break_cq(Cq& cq) {
    cq.overflowed = true;
    events_.raise(*cq.async_eq, abi::EventType::cq_error, cq.ref.index);
    broken_.push(now(), cq.ref);
}

void Completions::announce_broken(Ref& ref) {
    if (Cq* cq = core_.objects.cqs.find(ref); cq != nullptr && broken_handler_) broken_handler_(*cq);
}

}  // namespace rnicsim::nic
