#pragma once

#include "model/sim/fifo.h"
#include "model/sim/timer.h"

namespace rnicsim::sim {

// Delivers items at their times, equal times in order of arrival. Only the first holds an event,
// which keeps the scheduler's heap small.
template <class T>
class DelayLine {
public:
    DelayLine(Scheduler& scheduler, Callback<T&> deliver) : scheduler_(scheduler), deliver_(deliver) {}
    DelayLine(const DelayLine&) = delete;
    DelayLine& operator=(const DelayLine&) = delete;

    bool empty() const { return entries_.empty(); }
    void clear() { entries_.clear(); }

    void push(Time time, T item) {
        Entry& entry = entries_.extend();
        entry.time = time;
        entry.item = std::move(item);
        for (std::uint32_t i = entries_.size() - 1; i > 0 && time < entries_[i - 1].time; --i) {
            std::swap(entries_[i], entries_[i - 1]);
        }
        wake_at(time);
    }

    // Never overtakes an earlier item, and delivers within the call if nothing holds it back.
    void pass(Time time, T&& item) {
        if (!empty()) time = std::max(time, entries_.back().time);
        if (!empty() || wake_ == delivering || time > scheduler_.now()) return push(time, std::move(item));
        T passing = std::move(item);
        deliver_(passing);
    }
    void pass(Time time, const T& item) { pass(time, T(item)); }

private:
    struct Entry {
        Time time{};
        T item{};
    };

    static constexpr Time delivering = Time::min();

    void wake_at(Time time) {
        if (time >= wake_) return;
        wake_ = time;
        scheduler_.at<&DelayLine::due>(time, this, &entries_.front());
    }

    void due() {
        if (scheduler_.now() < wake_) return;  // an event that an earlier item has replaced
        wake_ = delivering;
        while (!empty() && entries_.front().time <= scheduler_.now()) {
            T item = std::move(entries_.front().item);
            entries_.drop();
            deliver_(item);
        }
        wake_ = never;
        if (!empty()) wake_at(entries_.front().time);
    }

    Scheduler& scheduler_;
    Callback<T&> deliver_;
    Fifo<Entry> entries_;
    Time wake_ = never;
};

}  // namespace rnicsim::sim
