// Ties simulated time to the host's clock, for a simulation that talks to something real.
#pragma once

#include <poll.h>
#include <rnicsim/time.h>

#include <chrono>
#include <functional>
#include <map>
#include <vector>

#include "model/sim/scheduler.h"

namespace rnicsim::host {

// Once started, simulated time passes no faster than real time, and an idle simulation sleeps. Time that
// a busy model loses is never made up: that would fire timeouts before a real peer has had its chance.
// It must outlive the run, like any target of an event.
class RealTime {
public:
    explicit RealTime(sim::Scheduler& scheduler) : scheduler_(scheduler) {}
    RealTime(const RealTime&) = delete;
    RealTime& operator=(const RealTime&) = delete;

    // Before the run or during it; a second call does nothing. The run then never runs out of events.
    void start();
    bool started() const { return started_; }

    // Calls `readable` from an event for as long as the descriptor has input, an end or an error. Others
    // may have read it in the meantime, so it must not block. It may watch and forget any descriptor.
    void watch(int descriptor, std::function<void()> readable);
    // Before closing it.
    void forget(int descriptor);

    // Called some twenty times a real second, however few events there are.
    void on_heartbeat(std::function<void()> hook) { heartbeat_ = std::move(hook); }

private:
    using Clock = std::chrono::steady_clock;

    void tick();
    void serve();
    void update_lead();
    void wait(Time longest);

    sim::Scheduler& scheduler_;
    std::map<int, std::function<void()>> watched_;
    std::vector<pollfd> polled_;
    std::function<void()> heartbeat_;
    Clock::time_point last_heartbeat_;
    Clock::time_point last_real_;
    Time last_simulated_{};
    Time lead_{};  // of simulated over real time
    bool started_ = false;
};

}  // namespace rnicsim::host
