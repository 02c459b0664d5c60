// The events that are not among the next few.
#pragma once

#include <rnicsim/time.h>

#include <cstdint>
#include <vector>

#include "model/wire/packet.h"

namespace rnicsim::sim {

// What an event's handler will read besides its object. Only a hint: either may be null or out of date.
struct Reads {
    const void* item = nullptr;
    const wire::Packet* packet = nullptr;
};

// A priority queue whose cost does not grow with the size of the network: a wheel of short sorted lists for
// the coming microseconds, and a heap beyond them.
class Calendar {
public:
    struct Event {
        Time time = never;
        std::uint64_t order = 0;
        void (*call)(void*) = nullptr;
        void* object = nullptr;

        bool operator>(const Event& other) const {
            return time != other.time ? time > other.time : order > other.order;
        }
    };

    struct Entry {
        Event event;
        Reads reads;
    };

    std::size_t size() const { return on_wheel_ + far_.size(); }
    // `never` if there is no event.
    Time next_time() const { return next_time_; }

    // No event in the calendar may lie before `now`.
    void push(const Entry& entry, Time now);
    Entry pop();

private:
    static constexpr unsigned slot_shift = 9;  // half a nanosecond
    static constexpr std::uint32_t slots = 8192;
    static constexpr std::uint32_t none = 0;

    // A slot's list is a ring, so that its first leads to its last.
    struct Node {
        Entry entry;
        std::uint32_t next = none;
        std::uint32_t previous = none;
    };

    static std::uint64_t tick_of(Time time) { return static_cast<std::uint64_t>(time.count()) >> slot_shift; }
    const Event& first_on_wheel() const { return nodes_[first_[earliest_ % slots]].entry.event; }
    void put_on_wheel(const Entry& entry);
    Entry take_from_wheel();
    void turn();

    std::vector<Node> nodes_ = std::vector<Node>(1);
    std::uint32_t spare_ = none;
    std::vector<std::uint32_t> first_ = std::vector<std::uint32_t>(slots);
    std::vector<std::uint64_t> used_ = std::vector<std::uint64_t>(slots / 64);  // a bit for each slot
    std::size_t on_wheel_ = 0;
    std::uint64_t earliest_ = 0;  // the tick of the first event on the wheel
    std::vector<Event> far_;      // a heap
    Time next_time_ = never;
};

}  // namespace rnicsim::sim
