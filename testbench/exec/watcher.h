// Real descriptors, for a simulation on either clock.
#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "testbench/host/real_time.h"

namespace rnicsim::exec {

// In real time the scheduler looks at the descriptors. In lockstep only wait() does, so that it is always
// at the same points that the simulation learns of a change.
class Watcher {
public:
    // What changes nothing in the simulation may also be served during a program's turn.
    enum class When { between_turns, always };

    // Calls `ready` for as long as the descriptor is. In real time the events must be POLLIN.
    class Watch {
    public:
        Watch(Watcher& watcher, int fd, std::function<void()> ready, When when = When::between_turns,
              short events = POLLIN);
        ~Watch();
        Watch(const Watch&) = delete;
        Watch& operator=(const Watch&) = delete;

    private:
        friend Watcher;
        Watcher& watcher_;
        std::uint64_t serial_;
        pollfd wanted_;
        When when_;
        std::function<void()> ready_;
    };

    explicit Watcher(host::RealTime& real_time) : real_time_(real_time) {}

    // Both return whether a watched descriptor was ready.
    bool wait(std::chrono::microseconds longest) { return serve(longest, When::between_turns, {}); }
    // Ends at one of `others` too, and sets their revents.
    bool wait_in_turn(std::chrono::microseconds longest, std::span<pollfd> others) {
        return serve(longest, When::always, others);
    }

private:
    bool serve(std::chrono::microseconds longest, When least, std::span<pollfd> others);

    host::RealTime& real_time_;
    std::map<std::uint64_t, Watch*> watches_;
    std::uint64_t last_serial_ = 0;
    std::vector<pollfd> polled_;
    std::vector<std::uint64_t> serials_;
};

}  // namespace rnicsim::exec
