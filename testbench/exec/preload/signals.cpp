// Signals: the library keeps a few for itself, and the program's are handled only in its turn.
#include <pthread.h>
#include <sys/syscall.h>

#include <atomic>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

// Sets are kept as the kernel keeps them: signal N is bit N - 1.
constexpr int last_signal = 64;

constinit std::atomic<std::uint64_t> handled_signals{0};
constinit std::atomic<std::uint64_t> restarting_signals{0};
constinit std::uint64_t reserved_signals = 0;
constinit std::array<struct sigaction, last_signal + 1> displaced_actions{};

std::uint64_t bit_of(int signal) { return signal < 1 || signal > last_signal ? 0 : 1ULL << (signal - 1); }

void change_mask(int how, std::uint64_t signals, std::uint64_t* before = nullptr) {
    system_call(SYS_rt_sigprocmask, how, &signals, before, sizeof signals);
}

sigset_t without_reserved(sigset_t set) {
    set.__val[0] &= ~reserved_signals;
    return set;
}

bool has_handler(const struct sigaction& action) {
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void record(std::atomic<std::uint64_t>& set, int signal, bool member) {
    if (member) {
        set |= bit_of(signal);
    } else {
        set &= ~bit_of(signal);
    }
}

sighandler_t set_handler(int signal, sighandler_t handler, int flags) {
    struct sigaction action {};
    struct sigaction before {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    return sigaction(signal, &action, &before) == 0 ? before.sa_handler : SIG_ERR;
}

// Whoever was sent something may be parked.
int after_sending(int result) {
    if (result == 0) yield(exec::Yield::After::signal);
    return result;
}

}  // namespace

HeldSignals::HeldSignals() : held_(handled_signals) {
    if (held_ != 0) change_mask(SIG_BLOCK, held_, &before_);
}

HeldSignals::~HeldSignals() {
    if (held_ != 0) change_mask(SIG_SETMASK, before_);
}

Woken HeldSignals::deliver(const sigset_t* mask) const {
    if (held_ == 0 && mask == nullptr) return Woken::look_again;
    const std::uint64_t blocked = mask != nullptr ? without_reserved(*mask).__val[0] : before_;
    std::uint64_t pending = 0;
    system_call(SYS_rt_sigpending, &pending, sizeof pending);
    pending &= ~blocked;
    if (pending == 0) return Woken::look_again;
    const std::uint64_t caught = pending & handled_signals;
    const bool restart = (caught & ~restarting_signals) == 0;
    std::uint64_t now = 0;
    change_mask(SIG_SETMASK, blocked, &now);
    change_mask(SIG_SETMASK, now);
    if (caught == 0) return Woken::look_again;
    return restart ? Woken::restarted : Woken::interrupted;
}

bool all_handlers_restart() { return (handled_signals & ~restarting_signals) == 0; }

void reserve_signal(int signal, void (*handler)(int, siginfo_t*, void*)) {
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER | (signal == SIGSEGV ? SA_ONSTACK : 0);
    // A probe must not step through the library's own handlers.
    sigaddset(&action.sa_mask, SIGURG);
    RNICSIM_REAL(sigaction)(signal, &action, &displaced_actions[signal]);
    reserved_signals |= bit_of(signal);
    change_mask(SIG_UNBLOCK, bit_of(signal));
}

void pass_on(int signal, siginfo_t* info, void* context) {
    const struct sigaction action = displaced_actions[signal];
    if (has_handler(action)) {
        change_mask(SIG_UNBLOCK, reserved_signals);
        if ((action.sa_flags & SA_RESETHAND) != 0) displaced_actions[signal] = {};
        if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, info, context);
        return action.sa_handler(signal);
    }
    const bool fault = info->si_code > 0;
    if (signal == SIGURG || (action.sa_handler == SIG_IGN && !fault)) return;
    const struct sigaction fatal {};
    RNICSIM_REAL(sigaction)(signal, &fatal, nullptr);
    // A bad access happens again on return, and so leaves a true core.
    if (signal != SIGSEGV || !fault) raise(signal);
}

RNICSIM_EXPORT int sigaction(int signal, const struct sigaction* action, struct sigaction* before) noexcept {
    struct sigaction wanted {};
    if (action != nullptr) wanted = *action;
    if ((reserved_signals & bit_of(signal)) != 0) {
        if (before != nullptr) *before = displaced_actions[signal];
        if (action != nullptr) displaced_actions[signal] = wanted;
        return 0;
    }
    wanted.sa_mask = without_reserved(wanted.sa_mask);
    const int result = RNICSIM_REAL(sigaction)(signal, action != nullptr ? &wanted : nullptr, before);
    if (result != 0 || action == nullptr) return result;
    record(handled_signals, signal, has_handler(wanted));
    record(restarting_signals, signal, (wanted.sa_flags & SA_RESTART) != 0);
    return 0;
}

RNICSIM_EXPORT sighandler_t signal(int signal, sighandler_t handler) noexcept {
    return set_handler(signal, handler, SA_RESTART);
}

// What signal() is in strict ISO C.
RNICSIM_EXPORT sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
    return set_handler(signal, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}

RNICSIM_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* before) noexcept {
    if (set == nullptr) return RNICSIM_REAL(pthread_sigmask)(how, set, before);
    const sigset_t allowed = without_reserved(*set);
    return RNICSIM_REAL(pthread_sigmask)(how, &allowed, before);
}

RNICSIM_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* before) noexcept {
    const int error = pthread_sigmask(how, set, before);
    return error == 0 ? 0 : fail_with(error);
}

RNICSIM_EXPORT int sigsuspend(const sigset_t* mask) {
    if (!lockstep()) return RNICSIM_REAL(sigsuspend)(mask);
    do {
        pthread_testcancel();
    } while (!by_signal(park({.what = "a signal or a child process", .mask = mask})));
    return fail_with(EINTR);
}

RNICSIM_EXPORT int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* span) {
    if (!lockstep()) return RNICSIM_REAL(sigtimedwait)(set, info, span);
    const Nanoseconds deadline = deadline_after(span);
    for (const timespec none{};;) {
        const int result = RNICSIM_REAL(sigtimedwait)(set, info, &none);
        if (result >= 0 || errno != EAGAIN) return result;
        const Woken woken = park({.what = "a signal", .deadline = deadline});
        if (by_signal(woken)) return fail_with(EINTR);
        if (woken != Woken::timed_out) continue;
        found_nothing();
        return fail_with(EAGAIN);
    }
}

RNICSIM_EXPORT int sigwaitinfo(const sigset_t* set, siginfo_t* info) {
    return sigtimedwait(set, info, nullptr);
}

RNICSIM_EXPORT int sigwait(const sigset_t* set, int* signal) {
    int result = 0;
    do {
        result = sigtimedwait(set, nullptr, nullptr);
    } while (result < 0 && errno == EINTR);
    if (result < 0) return errno;
    *signal = result;
    return 0;
}

RNICSIM_EXPORT int kill(pid_t pid, int signal) noexcept {
    return after_sending(RNICSIM_REAL(kill)(pid, signal));
}

RNICSIM_EXPORT int killpg(pid_t group, int signal) noexcept {
    return after_sending(RNICSIM_REAL(killpg)(group, signal));
}

RNICSIM_EXPORT int sigqueue(pid_t pid, int signal, sigval value) noexcept {
    return after_sending(RNICSIM_REAL(sigqueue)(pid, signal, value));
}

RNICSIM_EXPORT int pthread_kill(pthread_t thread, int signal) noexcept {
    return after_sending(RNICSIM_REAL(pthread_kill)(thread, signal));
}

RNICSIM_EXPORT int pthread_cancel(pthread_t thread) {
    return after_sending(RNICSIM_REAL(pthread_cancel)(thread));
}

}  // namespace rnicsim::preload
