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

    void push(Time time, T&& item) {
        const bool overtakes = !empty() && time < entries_.back().time;
        entries_.emplace(time, std::move(item));
        if (overtakes) [[unlikely]] {
            sort_in_last();
        }
        wake_at(time);
    }
    void push(Time time, const T& item) { push(time, T(item)); }

    // Whether pass() would deliver within the call, so that the caller may as well go on by itself.
    bool is_clear(Time time) const { return time <= scheduler_.now() && empty() && wake_ != delivering; }

    // Never overtakes an earlier item. If nothing holds it back, the handler gets the caller's own object.
    void pass(Time time, T&& item) {
        if (is_clear(time)) return deliver_(item);
        push(empty() ? time : std::max(time, entries_.back().time), std::move(item));
    }
    void pass(Time time, const T& item) { pass(time, T(item)); }

private:
    struct Entry {
        Time time{};
        T item{};
    };

    static constexpr Time delivering = Time::min();

    static const wire::Packet* packet_of(const T& item) {
        if constexpr (std::is_same_v<T, wire::PacketPtr>) return item.get();
        if constexpr (requires { item.packet_to_read(); }) return item.packet_to_read();
        return nullptr;
    }

    [[gnu::noinline]] void sort_in_last() {
        for (std::uint32_t i = entries_.size() - 1; i > 0 && entries_[i].time < entries_[i - 1].time; --i) {
            std::swap(entries_[i], entries_[i - 1]);
        }
    }

    void wake_at(Time time) {
        if (time >= wake_) return;
        wake_ = time;
        scheduler_.at<&DelayLine::due>(time, this, {&entries_.front(), packet_of(entries_.front().item)});
    }

    void due() {
        if (scheduler_.now() < wake_) return;  // an event that an earlier item has replaced
        wake_ = delivering;
        while (!empty() && entries_.front().time <= scheduler_.now()) {
            Entry entry = entries_.pop();
            deliver_(entry.item);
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
