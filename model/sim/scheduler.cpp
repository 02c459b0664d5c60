#include "model/sim/scheduler.h"

namespace rnicsim::sim {
namespace {

void prefetch(const void* address) {
    constexpr int line_bytes = 64;
    __builtin_prefetch(address);
    __builtin_prefetch(static_cast<const char*>(address) + line_bytes);
}

}  // namespace

void Scheduler::place(const Calendar::Entry& entry) {
    const Time time = entry.event.time;
    if (tail_ > capacity) compact();
    // Distant timers would be in the way of every insertion.
    const bool soon =
        time < later_.next_time() && (time - now_ < span || head_ == tail_ || time < soon_[tail_ - 1].time);
    if (soon) {
        make_room_at(time) = entry.event;
    } else {
        later_.push(entry, now_);
    }
    horizon_ = now_ + std::min(span, later_.next_time() - now_);
}

void Scheduler::compact() {
    while (tail_ - head_ > capacity / 2) later_.push({soon_[--tail_]}, now_);
    horizon_ = std::min(horizon_, later_.next_time());
    if (head_ > 1) std::copy(&soon_[head_], &soon_[tail_], &soon_[1]);
    tail_ -= head_ - 1;
    head_ = 1;
    soon_[tail_].time = never;
}

// Several at a time, so that their cache misses overlap.
void Scheduler::refill() {
    if (later_.next_time() == never) return;
    if (tail_ + batch > capacity) compact();
    const std::size_t end = tail_ + batch;
    do {
        const Calendar::Entry entry = later_.pop();
        soon_[tail_++] = entry.event;
        prefetch(entry.event.object);
        if (entry.reads.item != nullptr) __builtin_prefetch(entry.reads.item);
        if (entry.reads.packet != nullptr) wire::prefetch(entry.reads.packet);
    } while (tail_ < end && later_.next_time() - now_ < span);
    soon_[tail_].time = never;
    horizon_ = now_ + std::min(span, later_.next_time() - now_);
}

}  // namespace rnicsim::sim
