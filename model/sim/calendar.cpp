#include "model/sim/calendar.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace rnicsim::sim {

void Calendar::push(const Entry& entry, Time now) {
    next_time_ = std::min(next_time_, entry.event.time);
    if (tick_of(entry.event.time) - tick_of(now) < slots) return put_on_wheel(entry);
    far_.push_back(entry.event);
    std::push_heap(far_.begin(), far_.end(), std::greater<>());
}

Calendar::Entry Calendar::pop() {
    Entry entry;
    if (on_wheel_ != 0 && (far_.empty() || far_.front() > first_on_wheel())) {
        entry = take_from_wheel();
    } else {
        std::pop_heap(far_.begin(), far_.end(), std::greater<>());
        entry.event = far_.back();
        far_.pop_back();
    }
    next_time_ =
        std::min(on_wheel_ == 0 ? never : first_on_wheel().time, far_.empty() ? never : far_.front().time);
    return entry;
}

void Calendar::put_on_wheel(const Entry& entry) {
    if (spare_ == none) {
        spare_ = static_cast<std::uint32_t>(nodes_.size());
        nodes_.emplace_back();
    }
    const std::uint32_t index = spare_;
    Node& node = nodes_[index];
    spare_ = node.next;
    node = {entry, index, index};

    const std::uint64_t tick = tick_of(entry.event.time);
    if (on_wheel_++ == 0 || tick < earliest_) earliest_ = tick;
    std::uint32_t& first = first_[tick % slots];
    if (first == none) {
        first = index;
        used_[tick % slots / 64] |= std::uint64_t{1} << tick % 64;
        return;
    }
    // From the back, since hosts in step give long runs of equal times.
    std::uint32_t before = nodes_[first].previous;
    if (nodes_[first].entry.event > entry.event) {
        first = index;
    } else {
        while (nodes_[before].entry.event > entry.event) before = nodes_[before].previous;
    }
    node.previous = before;
    node.next = nodes_[before].next;
    nodes_[node.next].previous = nodes_[before].next = index;
}

Calendar::Entry Calendar::take_from_wheel() {
    std::uint32_t& first = first_[earliest_ % slots];
    const std::uint32_t index = first;
    Node& node = nodes_[index];
    --on_wheel_;
    if (node.next == index) {
        first = none;
        used_[earliest_ % slots / 64] &= ~(std::uint64_t{1} << earliest_ % 64);
        if (on_wheel_ != 0) turn();
    } else {
        first = nodes_[node.previous].next = node.next;
        nodes_[node.next].previous = node.previous;
    }
    node.next = spare_;
    spare_ = index;
    return node.entry;
}

void Calendar::turn() {
    for (;; earliest_ += 64 - earliest_ % 64) {
        const std::uint64_t ahead = used_[earliest_ % slots / 64] >> earliest_ % 64;
        if (ahead == 0) continue;
        earliest_ += std::countr_zero(ahead);
        return;
    }
}

}  // namespace rnicsim::sim
