// How long a thread that polls in vain may be held.
#pragma once

#include <rnicsim/time.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "testbench/exec/message.h"

namespace rnicsim::exec {

// Each poll costs the real machine two context switches, so a thread that repeats one is held until something
// changes. It may have other things to do, though, so holds start short and grow. Polls go by a hash of their
// request.
class Polling {
public:
    // Before a request. `read_clock`: since the last one.
    Time hold_before(std::size_t poll, bool read_clock, Time now);
    // After it, one of these two.
    void found_nothing(std::size_t poll, Time now);
    void did(Op op, std::size_t request, Time now);
    // Something that the thread may look for has changed.
    void stir() { unchanged_.clear(); }

    // Until then the thread would do nothing but repeat its last poll, to judge by its past.
    Time repeats_until() const;
    // Of polls in vain.
    std::int64_t streak() const { return streak_; }
    Time streak_start() const { return start_; }

private:
    // Of the streaks that start with one poll after one kind of request.
    struct Habit {
        unsigned waits = 0;   // that had only this poll, and ended with its success
        bool varies = false;  // there has been another kind
        Time last_wait{};
    };

    std::vector<std::size_t> unchanged_;  // polls whose answer is known
    std::int64_t streak_ = 0;
    Time start_{};
    std::size_t first_ = 0;
    Op last_op_ = 0;
    std::map<std::pair<Op, std::size_t>, Habit> habits_;
    Habit* habit_ = nullptr;  // of the streak
};

}  // namespace rnicsim::exec
