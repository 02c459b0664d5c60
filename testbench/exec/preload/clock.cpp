// The clocks and sleeps of libc, in simulated time.
#include <pthread.h>
#include <sched.h>
#include <sys/time.h>

#include <algorithm>
#include <cstdlib>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

constexpr Nanoseconds second = 1'000'000'000;
// Where the clocks start: 1 January 2025, on a machine that has been up for a while.
constexpr Nanoseconds wall_origin = 1'735'689'600 * second;
constexpr Nanoseconds boot_origin = 1000 * second;
// Later times are never reached.
constexpr time_t last_second = 4'000'000'000;

Nanoseconds origin_of(clockid_t clock) {
    switch (clock) {
        case CLOCK_REALTIME:
        case CLOCK_REALTIME_COARSE:
        case CLOCK_REALTIME_ALARM:
        case CLOCK_TAI:
            return wall_origin;
        case CLOCK_PROCESS_CPUTIME_ID:
        case CLOCK_THREAD_CPUTIME_ID:
            return 0;
        default:
            return boot_origin;
    }
}

// A reading costs 1 ns, and more the longer the thread has done nothing else, so that a loop that waits for
// a time ends soon. Steps stay within a microsecond for as long as calibrations of the TSC take.
Nanoseconds read_clock() {
    ThreadState& thread = this_thread();
    if (thread.channel < 0) yield(exec::Yield::After::clock_reads);
    const Nanoseconds since = thread.reading_since;
    const Nanoseconds reading = simulated_now() - since;
    thread.news.spent += std::max(std::clamp<Nanoseconds>(reading / 32, 1, 1000), reading / 300'000);
    if (thread.news.spent > 50 + reading / 16) {
        yield(exec::Yield::After::clock_reads);
        thread.reading_since = since;
    }
    return simulated_now();
}

// Returns 0 or EINTR.
int sleep_until(Nanoseconds deadline, timespec* left) {
    if (deadline <= simulated_now()) found_nothing();
    for (;;) {
        pthread_testcancel();
        const Woken woken = park({.what = "a signal", .deadline = deadline});
        if (woken == Woken::timed_out) return 0;
        if (!by_signal(woken)) continue;
        if (left != nullptr) *left = to_timespec(time_until(deadline));
        return EINTR;
    }
}

}  // namespace

Nanoseconds simulated_now() { return this_thread().now + this_thread().news.spent; }

std::uint64_t read_cycles() { return boot_origin + (lockstep() ? read_clock() : simulated_now()); }

bool is_valid(const timespec& time) { return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < second; }

Nanoseconds to_nanoseconds(const timespec& time) {
    return std::clamp<time_t>(time.tv_sec, 0, last_second) * second + time.tv_nsec;
}

timespec to_timespec(Nanoseconds time) { return {time / second, time % second}; }

Nanoseconds deadline_after(const timespec* span) {
    return span == nullptr ? no_deadline : simulated_now() + to_nanoseconds(*span);
}

Nanoseconds deadline_at(clockid_t clock, const timespec* time) {
    return time == nullptr ? no_deadline : to_nanoseconds(*time) - origin_of(clock);
}

Nanoseconds time_until(Nanoseconds deadline) { return std::max<Nanoseconds>(deadline - simulated_now(), 0); }

RNICSIM_EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
    if (!lockstep() || clock > CLOCK_TAI) return RNICSIM_REAL(clock_gettime)(clock, time);
    *time = to_timespec(origin_of(clock) + read_clock());
    return 0;
}

RNICSIM_EXPORT int gettimeofday(timeval* time, void* zone) noexcept {
    if (!lockstep()) return RNICSIM_REAL(gettimeofday)(time, zone);
    const timespec now = to_timespec(wall_origin + read_clock());
    *time = {now.tv_sec, now.tv_nsec / 1000};
    if (zone != nullptr) *static_cast<struct timezone*>(zone) = {};
    return 0;
}

RNICSIM_EXPORT time_t time(time_t* result) noexcept {
    if (!lockstep()) return RNICSIM_REAL(time)(result);
    const time_t now = (wall_origin + read_clock()) / second;
    if (result != nullptr) *result = now;
    return now;
}

RNICSIM_EXPORT int timespec_get(timespec* time, int base) noexcept {
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

RNICSIM_EXPORT clock_t clock() noexcept {
    return lockstep() ? read_clock() / (second / CLOCKS_PER_SEC) : RNICSIM_REAL(clock)();
}

RNICSIM_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
    if (!lockstep()) return RNICSIM_REAL(clock_nanosleep)(clock, flags, time, left);
    if (time == nullptr) return EFAULT;
    if (!is_valid(*time)) return EINVAL;
    if ((flags & TIMER_ABSTIME) != 0) return sleep_until(deadline_at(clock, time), nullptr);
    return sleep_until(deadline_after(time), left);
}

RNICSIM_EXPORT int nanosleep(const timespec* span, timespec* left) {
    const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, span, left);
    return error == 0 ? 0 : fail_with(error);
}

RNICSIM_EXPORT int thrd_sleep(const timespec* span, timespec* left) {
    return nanosleep(span, left) == 0 ? 0 : errno == EINTR ? -1 : -2;
}

RNICSIM_EXPORT int usleep(useconds_t microseconds) {
    const timespec span = to_timespec(Nanoseconds{microseconds} * 1000);
    return nanosleep(&span, nullptr);
}

RNICSIM_EXPORT unsigned sleep(unsigned seconds) {
    timespec span{seconds, 0};
    return nanosleep(&span, &span) == 0 ? 0 : static_cast<unsigned>(span.tv_sec);
}

RNICSIM_EXPORT int pause() {
    return lockstep() ? fail_with(sleep_until(no_deadline, nullptr)) : RNICSIM_REAL(pause)();
}

// rdma-core's examples and perftest draw their PSNs from this seed, and process ids do not repeat.
RNICSIM_EXPORT void srand48(long seed) noexcept {
    const long now = (wall_origin + simulated_now()) / second;
    RNICSIM_REAL(srand48)(lockstep() && seed == getpid() * now ? welcome().ordinal * now : seed);
}

RNICSIM_EXPORT int sched_yield() noexcept {
    if (!lockstep()) return RNICSIM_REAL(sched_yield)();
    found_nothing();
    return 0;
}

}  // namespace rnicsim::preload
