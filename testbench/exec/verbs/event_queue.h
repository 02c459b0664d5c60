#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "testbench/exec/program.h"

namespace rnicsim::exec::verbs {

// Emptied when the process that made it ends, whose forked children may keep its owner alive.
using SharedFlag = std::shared_ptr<std::optional<Flag>>;

// Events that a program has yet to take. Its descriptor is readable while there are any.
template <class Event>
class EventQueue {
public:
    explicit EventQueue(SharedFlag flag) : flag_(std::move(flag)) {}

    int fd() const { return (*flag_)->fd(); }

    void push(const Event& event) {
        events_.push_back(event);
        update();
    }

    std::optional<Event> pop() {
        if (events_.empty()) return std::nullopt;
        const Event event = events_.front();
        events_.pop_front();
        update();
        return event;
    }

    template <class Test>
    void drop(const Test& unwanted) {
        std::erase_if(events_, unwanted);
        update();
    }

private:
    void update() {
        if (*flag_) (*flag_)->set(!events_.empty());
    }

    SharedFlag flag_;
    std::deque<Event> events_;
};

}  // namespace rnicsim::exec::verbs
