#include "testbench/exec/polling.h"

#include <algorithm>

namespace rnicsim::exec {
namespace {

constexpr std::int64_t polls_not_held = 4;
constexpr Time hold_step = std::chrono::nanoseconds(250);
constexpr Time longest_hold = std::chrono::milliseconds(1);
constexpr std::size_t most_distinct_polls = 1024;
constexpr unsigned waits_that_make_a_habit = 4;
// What a thread can lose, once, by breaking a habit.
constexpr Time longest_habit = std::chrono::microseconds(100);

}  // namespace

Time Polling::hold_before(std::size_t poll, bool read_clock, Time now) {
    if (streak_ != 0 && (read_clock || poll != first_)) habit_->varies = true;
    Time hold{};
    if (std::ranges::count(unchanged_, poll) != 0 || unchanged_.size() == most_distinct_polls) {
        hold = std::min(hold_step * (streak_ - polls_not_held), longest_hold);
        // It may be waiting for a time, and must not overshoot that by much.
        if (read_clock) hold = std::min(hold, (now - start_) / 64);
        hold = std::max(hold, repeats_until() - now);
        unchanged_.clear();
    }
    return hold;
}

void Polling::found_nothing(std::size_t poll, Time now) {
    unchanged_.push_back(poll);
    if (streak_++ != 0) return;
    start_ = now;
    first_ = poll;
    habit_ = &habits_[{last_op_, poll}];
}

void Polling::did(Op op, std::size_t request, Time now) {
    if (streak_ != 0) {
        habit_->varies |= request != first_;
        ++habit_->waits;
        habit_->last_wait = now - start_;
    }
    unchanged_.clear();
    streak_ = 0;
    last_op_ = op;
}

Time Polling::repeats_until() const {
    if (streak_ == 0 || habit_->varies || habit_->waits < waits_that_make_a_habit) return {};
    return start_ + std::min(2 * habit_->last_wait, longest_habit);
}

}  // namespace rnicsim::exec
