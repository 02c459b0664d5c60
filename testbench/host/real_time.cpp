#include "testbench/host/real_time.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace rnicsim::host {
namespace {

// A busy simulation looks at its descriptors this often.
constexpr Time real_time_slice = std::chrono::microseconds(10);
// Shorter sleeps would mostly be the host's timer slack.
constexpr Time longest_lead = std::chrono::microseconds(200);
constexpr Time heartbeat_period = std::chrono::milliseconds(50);

}  // namespace

void RealTime::start() {
    if (std::exchange(started_, true)) return;
    last_heartbeat_ = last_real_ = Clock::now();
    last_simulated_ = scheduler_.now();
    scheduler_.at<&RealTime::tick>(scheduler_.now(), this);
}

void RealTime::watch(int descriptor, std::function<void()> readable) {
    watched_[descriptor] = std::move(readable);
}

void RealTime::forget(int descriptor) {
    watched_.erase(descriptor);
    // Its number may be another's before the last poll has been served.
    for (pollfd& entry : polled_) {
        if (entry.fd == descriptor) entry.revents = 0;
    }
}

void RealTime::tick() {
    serve();
    update_lead();
    if (heartbeat_ && last_real_ - last_heartbeat_ >= heartbeat_period) {
        last_heartbeat_ = last_real_;
        heartbeat_();
    }
    if (lead_ > longest_lead) {
        std::this_thread::sleep_for(lead_);
        update_lead();
    }
    const Time idle = std::min(scheduler_.next_time() - scheduler_.now(), heartbeat_period);
    Time step = real_time_slice;
    if (idle < real_time_slice) {
        wait({});
    } else {
        wait(idle + lead_);
        step = std::clamp<Time>(Clock::now() - last_real_ - lead_, {}, idle);
    }
    scheduler_.at<&RealTime::tick>(scheduler_.now() + step, this);
}

void RealTime::serve() {
    for (const pollfd& entry : polled_) {
        const auto watched = entry.revents == 0 ? watched_.end() : watched_.find(entry.fd);
        if (watched == watched_.end()) continue;
        // A copy, since it may forget itself.
        const std::function<void()> readable = watched->second;
        readable();
    }
}

void RealTime::update_lead() {
    const Clock::time_point real = Clock::now();
    const Time simulated = scheduler_.now();
    lead_ += simulated - std::exchange(last_simulated_, simulated) - (real - std::exchange(last_real_, real));
    lead_ = std::max(lead_, Time{});
}

// A signal only ends the wait early.
void RealTime::wait(Time longest) {
    polled_.clear();
    for (const auto& watched : watched_) polled_.push_back({.fd = watched.first, .events = POLLIN});
    const timespec timeout{.tv_nsec = std::chrono::ceil<std::chrono::nanoseconds>(longest).count()};
    ppoll(polled_.data(), polled_.size(), &timeout, nullptr);
}

}  // namespace rnicsim::host
