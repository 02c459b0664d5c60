// The one event queue that all blocks share. Kernel (tlm/kernel.h) drives it from SystemC.
#pragma once

#include <rnicsim/time.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "model/sim/calendar.h"

namespace rnicsim::sim {

// Simultaneous events run in the order in which they were scheduled. An event cannot be cancelled:
// its object must outlive the run, and its handler checks whether there is still anything to do.
class Scheduler {
public:
    Time now() const { return now_; }

    // Calls object->Method() at `time`, or now if that has passed. In a large simulation the object and
    // `reads` are fetched into the processor's cache just before.
    template <auto Method, class T>
    void at(Time time, T* object, Reads reads = {}) {
        push(
            std::max(time, now_), [](void* p) { (static_cast<T*>(p)->*Method)(); }, object, reads);
    }

    bool empty() const { return next_time() == never; }
    Time next_time() const { return soon_[head_].time; }
    std::uint64_t events_run() const { return order_ - (tail_ - head_) - later_.size(); }

    void run_next() {
        const Event& event = soon_[head_++];
        previous_activity_ = last_activity_;
        last_activity_ = now_ = event.time;
        const auto call = event.call;
        void* const object = event.object;
        if (head_ == tail_ || (later_.next_time() - now_ < span && tail_ - head_ < low_water)) refill();
        call(object);
    }

    // Runs every event up to and including `limit`.
    void run_until(Time limit = never) {
        while (!empty() && next_time() <= limit) run_next();
    }

    // Moves the clock over idle time, never past an event.
    void advance_to(Time time) { now_ = std::max(now_, std::min(time, next_time())); }

    // The time of the last event whose handler did not call nothing_happened().
    Time last_activity() const { return last_activity_; }
    void nothing_happened() { last_activity_ = previous_activity_; }

private:
    using Event = Calendar::Event;

    static constexpr std::size_t capacity = 48;
    static constexpr std::size_t low_water = 4;
    static constexpr std::size_t batch = 6;
    static constexpr Time span = std::chrono::microseconds(20);

    void push(Time time, void (*call)(void*), void* object, Reads reads) {
        if (time >= horizon_ || tail_ > capacity) [[unlikely]] {
            return place({{time, order_++, call, object}, reads});
        }
        make_room_at(time) = {time, order_++, call, object};
    }

    // From the late end, where most events belong. The last event that ran ends the search.
    Event& make_room_at(Time time) {
        Event* slot = &soon_[tail_++];
        slot[1].time = never;
        for (; slot[-1].time > time; --slot) *slot = slot[-1];
        return *slot;
    }

    void place(const Calendar::Entry& entry);
    void compact();
    void refill();

    // Most events are for the next few packets, and a short sorted array serves those fastest. They lie from
    // `head_` to before `tail_`, where `never` stands, and precede all of `later_`.
    std::size_t head_ = 1;
    std::size_t tail_ = 1;
    Time horizon_{};  // an earlier event certainly belongs there
    Time now_{};
    Time last_activity_{};
    Time previous_activity_{};
    std::uint64_t order_ = 0;
    std::array<Event, capacity + 2> soon_{Event{.time = Time{}}};
    Calendar later_;
};

}  // namespace rnicsim::sim
