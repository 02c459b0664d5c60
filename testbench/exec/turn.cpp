// How a Participant waits for its thread's next request.
#include <algorithm>
#include <array>
#include <csignal>

#include "testbench/exec/participant.h"
#include "testbench/exec/process.h"

namespace rnicsim::exec {
namespace {

using namespace std::chrono_literals;
using RealClock = std::chrono::steady_clock;

// Probes for a spin come ever more seldom, so as not to slow a computation down.
constexpr std::chrono::microseconds first_probe = 1ms;
constexpr std::chrono::microseconds longest_probe_gap = 5ms;
// The CPU time that a thread that may not be spinning after all gets to prove it.
constexpr auto unprovoked_run = 20ms;
constexpr auto unprovoked_count = 250ms;
constexpr auto longest_sleep_in_turn = 100ms;
constexpr auto patience_once_lost = 20ms;

}  // namespace

bool Participant::outlived() const { return process_->ended() || (image_ && image_->ended()); }

bool Participant::has_input() {
    if (image_) return heard_ = channel_.socket().readable();
    return std::ranges::any_of(world_.door.arrivals(),
                               [this](const Arrival& arrival) { return expects(arrival); });
}

bool Participant::await_input() {
    if (outlived()) return false;
    world_.obey_stop();
    if (world_.lockstep && take_turn()) {
        world_.watcher.wait({});
        return !outlived();
    }
    std::optional<Watcher::Watch> watch;
    if (image_) watch.emplace(world_.watcher, channel_.socket().get(), [this] { wake(cause::descriptor); });
    while (!outlived() && !has_input()) {
        state_ = State::free;
        await(cause::descriptor | cause::arrival | cause::signal, never);
    }
    state_ = State::calling;
    return !outlived();
}

// False if the thread had to be left to itself.
bool Participant::take_turn() {
    std::array<pollfd, 2> own = {
        {{channel_.socket().get(), POLLIN, 0}, {process_->handle().get(), POLLIN, 0}}};
    std::chrono::milliseconds unprobed{};
    if (std::exchange(unprovoked_, false)) unprobed = counting_ ? unprovoked_count : unprovoked_run;
    std::chrono::microseconds gap = first_probe;
    std::optional<std::chrono::milliseconds> cpu_at_start;
    RealClock::time_point last_awake = RealClock::now();
    while (image_ || !has_input()) {
        const bool output = world_.watcher.wait_in_turn(gap, own);
        heard_ = own[0].revents != 0;
        if (heard_ || own[1].revents != 0) break;
        world_.obey_stop();
        // Another thread has called exec.
        if (image_ && !world_.door.arrivals().empty() && status_.sample().state == TaskStatus::State::gone)
            break;
        gap = std::min(gap * 3 / 2, longest_probe_gap);
        const TaskStatus::Sample sample = status_.sample();
        if (output || sample.state != TaskStatus::State::asleep) last_awake = RealClock::now();
        if (!cpu_at_start) cpu_at_start = sample.cpu;
        if (RealClock::now() - last_awake >
            std::min<std::chrono::milliseconds>(longest_sleep_in_turn, cpu_patience_)) {
            lose_turn("blocks in a call that the simulator does not see", patience_once_lost);
            return false;
        }
        if (sample.cpu - *cpu_at_start > cpu_patience_ + unprobed) {
            lose_turn("has run for long without a call", patience_once_lost);
            return false;
        }
        const bool running = sample.state == TaskStatus::State::running;
        if (!output && (running ? sample.cpu - *cpu_at_start >= unprobed : status_.blocked_visibly()))
            probe();
    }
    return true;
}

void Participant::probe() const {
    if (image_) tgkill(process_->pid(), tid_, SIGURG);
}

void Participant::lose_turn(std::string_view reason, std::chrono::milliseconds patience) {
    cpu_patience_ = patience;
    world_.lose_repeatability(*process_, reason);
    world_.wake_all(cause::release);
    world_.watcher.wait({});
    world_.tell_supervisor();
}

}  // namespace rnicsim::exec
