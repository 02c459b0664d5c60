#include "model/nic/blocks/send_scheduler.h"

namespace rnicsim::nic {

SendScheduler::SendScheduler(const Block& parent, const Config& config, std::string_view name)
    : Block(parent, name),
      buffer_size_(config.tx_buffer),
      quantum_(static_cast<std::int32_t>(config.scheduler_quantum)),
      packet_time_(config.time_of(config.cycles.tx_packet)),
      timer_(scheduler(), sim::Callback<>::to<&SendScheduler::poll>(this)) {}

[[gnu::noinline]] void SendScheduler::activate(Flow& flow) {
    flow.queued = true;
    enqueue(flow);
    poll();
}

void SendScheduler::set_priority(Flow& flow, std::uint8_t priority) {
    if (flow.priority == priority) return;
    const bool sendable = flow.sendable;
    remove(flow);
    flow.priority = priority;
    set_sendable(flow, sendable);
}

void SendScheduler::remove(Flow& flow) {
    flow.sendable = false;
    if (!std::exchange(flow.queued, false)) return;
    sim::Fifo<Flow*>& round = levels_[flow.priority].round;
    std::uint32_t place = 0;
    while (round[place] != &flow) ++place;
    round.erase(place);
}

// Debt carries over, unused credit does not.
void SendScheduler::enqueue(Flow& flow) {
    flow.credit = std::min(flow.credit, 0) + quantum_;
    levels_[flow.priority].round.push(&flow);
    waiting_ |= 1U << flow.priority;
}

Flow* SendScheduler::pick() {
    while (const unsigned open = waiting_ & ~full_) {
        const unsigned priority = wire::highest_priority(open);
        for (sim::Fifo<Flow*>& round = levels_[priority].round; !round.empty();) {
            Flow& flow = *round.front();
            if (flow.ready() && flow.credit > 0) return &flow;
            round.pop();
            flow.queued = flow.ready();
            if (flow.queued) enqueue(flow);
        }
        waiting_ &= ~(1U << priority);
    }
    return nullptr;
}

void SendScheduler::poll() {
    if (granting_ != nullptr) return;
    Flow* flow = pick();
    if (flow == nullptr) return;
    const Time due = flow->responds ? next_grant_ : std::max(next_grant_, next_request_);
    if (now() < due) return timer_.set(due);
    ++grants_;
    granting_ = flow;
    granting_priority_ = flow->priority;
    next_grant_ = now() + packet_time_;
    grant_(*flow);
}

void SendScheduler::granted(std::uint32_t bytes) {
    granting_->credit -= static_cast<std::int32_t>(bytes);
    granting_ = nullptr;
    std::uint32_t& used = levels_[granting_priority_].buffer_used;
    used += bytes;
    if (used >= buffer_size_) {
        ++buffer_stalls_;
        full_ |= 1U << granting_priority_;
    }
    poll();
}

void SendScheduler::release(std::uint32_t bytes, std::uint8_t priority) {
    std::uint32_t& used = levels_[priority].buffer_used;
    used -= bytes;
    if (used < buffer_size_) full_ &= ~(1U << priority);
    poll();
}

}  // namespace rnicsim::nic
