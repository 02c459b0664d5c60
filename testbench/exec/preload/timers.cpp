// Timers, which the simulator runs.
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <atomic>
#include <new>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

// What a timer_t points to. Its address is its id.
struct SignalTimer {
    clockid_t clock;
    exec::SetTimer request;
};

// A timerfd is an eventfd here, and its id is its number plus one. This has its clock plus one.
constinit std::array<std::atomic<std::uint8_t>, channel_limit> timer_clocks{};

bool is_timer(int fd) { return fd >= 0 && fd < channel_limit && timer_clocks[fd] != 0; }

// With no setting it only asks.
int set_timer(exec::SetTimer request, clockid_t clock, bool absolute, const itimerspec* setting,
              itimerspec* before, std::span<const int> descriptor = {}) {
    request.only_ask = setting == nullptr;
    if (setting != nullptr && (!is_valid(setting->it_value) || !is_valid(setting->it_interval)))
        return fail_with(EINVAL);
    if (setting != nullptr && to_nanoseconds(setting->it_value) != 0) {
        request.state = {
            absolute ? deadline_at(clock, &setting->it_value) : deadline_after(&setting->it_value),
            to_nanoseconds(setting->it_interval)};
    }
    const HeldSignals held;
    Extras none;
    exec::TimerState state;
    transact(exec::SetTimer::op, exec::bytes_of(request), exec::writable_bytes_of(state), none, descriptor);
    if (before == nullptr) return 0;
    *before = {to_timespec(state.interval),
               to_timespec(state.deadline == no_deadline ? 0 : time_until(state.deadline))};
    return 0;
}

timespec from_timeval(const timeval& time) { return {time.tv_sec, time.tv_usec * 1000}; }
timeval to_timeval(const timespec& time) { return {time.tv_sec, time.tv_nsec / 1000}; }

int set_alarm(const itimerval* setting, itimerval* before) {
    itimerspec wanted{};
    itimerspec found{};
    if (setting != nullptr) wanted = {from_timeval(setting->it_interval), from_timeval(setting->it_value)};
    if (set_timer({.signal = SIGALRM}, CLOCK_MONOTONIC, false, setting != nullptr ? &wanted : nullptr,
                  &found) != 0)
        return -1;
    if (before != nullptr) *before = {to_timeval(found.it_interval), to_timeval(found.it_value)};
    return 0;
}

}  // namespace

void forget_timer_descriptor(int fd) {
    if (!is_timer(fd)) return;
    timer_clocks[fd] = 0;
    call(exec::SetTimer{.id = fd + 1ULL});
}

RNICSIM_EXPORT int setitimer(int which, const itimerval* setting, itimerval* before) noexcept {
    if (!lockstep() || which != ITIMER_REAL) return RNICSIM_REAL(setitimer)(which, setting, before);
    return set_alarm(setting, before);
}

RNICSIM_EXPORT int getitimer(int which, itimerval* state) noexcept {
    if (!lockstep() || which != ITIMER_REAL) return RNICSIM_REAL(getitimer)(which, state);
    return set_alarm(nullptr, state);
}

RNICSIM_EXPORT unsigned alarm(unsigned seconds) noexcept {
    if (!lockstep()) return RNICSIM_REAL(alarm)(seconds);
    const itimerval setting{.it_value = {seconds, 0}};
    itimerval before{};
    set_alarm(&setting, &before);
    return static_cast<unsigned>(before.it_value.tv_sec) + (before.it_value.tv_usec != 0 ? 1 : 0);
}

RNICSIM_EXPORT useconds_t ualarm(useconds_t value, useconds_t interval) noexcept {
    const itimerval setting{{0, interval}, {0, value}};
    itimerval before{};
    if (setitimer(ITIMER_REAL, &setting, &before) != 0) return static_cast<useconds_t>(-1);
    return static_cast<useconds_t>(before.it_value.tv_sec * 1'000'000 + before.it_value.tv_usec);
}

RNICSIM_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* id) noexcept {
    if (!lockstep()) return RNICSIM_REAL(timer_create)(clock, event, id);
    if (event != nullptr && event->sigev_notify != SIGEV_SIGNAL && event->sigev_notify != SIGEV_NONE)
        return fail_with(ENOTSUP);
    auto* timer = new (std::nothrow) SignalTimer{clock, {.signal = SIGALRM}};
    if (timer == nullptr) return fail_with(ENOMEM);
    timer->request.id = reinterpret_cast<std::uintptr_t>(timer);
    if (event != nullptr) {
        timer->request.signal = event->sigev_notify == SIGEV_SIGNAL ? event->sigev_signo : 0;
        timer->request.value = reinterpret_cast<std::uintptr_t>(event->sigev_value.sival_ptr);
    }
    *id = timer;
    return 0;
}

RNICSIM_EXPORT int timer_settime(timer_t id, int flags, const itimerspec* setting,
                                 itimerspec* before) noexcept {
    if (!lockstep()) return RNICSIM_REAL(timer_settime)(id, flags, setting, before);
    const auto& timer = *static_cast<SignalTimer*>(id);
    return set_timer(timer.request, timer.clock, (flags & TIMER_ABSTIME) != 0, setting, before);
}

RNICSIM_EXPORT int timer_gettime(timer_t id, itimerspec* state) noexcept {
    return lockstep() ? timer_settime(id, 0, nullptr, state) : RNICSIM_REAL(timer_gettime)(id, state);
}

RNICSIM_EXPORT int timer_getoverrun(timer_t id) noexcept {
    return lockstep() ? 0 : RNICSIM_REAL(timer_getoverrun)(id);
}

RNICSIM_EXPORT int timer_delete(timer_t id) noexcept {
    if (!lockstep()) return RNICSIM_REAL(timer_delete)(id);
    call(static_cast<SignalTimer*>(id)->request);
    delete static_cast<SignalTimer*>(id);
    return 0;
}

RNICSIM_EXPORT int timerfd_create(int clock, int flags) noexcept {
    if (!lockstep()) return RNICSIM_REAL(timerfd_create)(clock, flags);
    const int fd = eventfd(0, flags);
    if (fd >= channel_limit) {
        close(fd);
        return fail_with(EMFILE);
    }
    if (fd >= 0) timer_clocks[fd] = static_cast<std::uint8_t>(clock + 1);
    return fd;
}

RNICSIM_EXPORT int timerfd_settime(int fd, int flags, const itimerspec* setting,
                                   itimerspec* before) noexcept {
    if (!is_timer(fd)) return RNICSIM_REAL(timerfd_settime)(fd, flags, setting, before);
    return set_timer({.id = fd + 1ULL}, timer_clocks[fd] - 1, (flags & TFD_TIMER_ABSTIME) != 0, setting,
                     before, {&fd, 1});
}

RNICSIM_EXPORT int timerfd_gettime(int fd, itimerspec* state) noexcept {
    return is_timer(fd) ? timerfd_settime(fd, 0, nullptr, state) : RNICSIM_REAL(timerfd_gettime)(fd, state);
}

}  // namespace rnicsim::preload
