// What the wrappers of libc share.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "testbench/exec/preload/client.h"
#include "testbench/exec/protocol.h"

namespace rnicsim::preload {

using exec::Nanoseconds;
using exec::no_deadline;

// Neither wrapped nor a cancellation point.
template <typename... Arguments>
long system_call(long number, Arguments... arguments) {
    return RNICSIM_REAL(syscall)(number, arguments...);
}

inline int fail_with(int error) {
    errno = error;
    return -1;
}

// client.cpp

struct ThreadState {
    int channel = -1;
    bool gone = false;  // it has said goodbye
    int busy = 0;       // in a place where it must not be stepped
    Nanoseconds now = 0;
    Nanoseconds reading_since = 0;  // the clock, with nothing else done
    exec::RequestHeader news;
};
ThreadState& this_thread();

class Busy {
public:
    Busy() { ++this_thread().busy; }
    ~Busy() { --this_thread().busy; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
};

const exec::Welcome& welcome();
const char* run_directory();
// This thread takes turns, and sees simulated time.
bool lockstep();
// Connects this thread, and waits for its first turn.
void join_simulation(std::uint32_t token, bool fresh);
bool is_channel(int fd);
// No channel has this number or a higher one.
inline constexpr int channel_limit = 4096;
// The caller holds signals back.
void transact(exec::Op op, exec::Bytes request, std::span<std::uint8_t> reply, Extras& extras,
              std::span<const int> descriptors);

// park.cpp

struct Wait {
    exec::Park::Kind kind = exec::Park::Kind::sleep;
    const char* what = "";
    Nanoseconds deadline = no_deadline;
    std::span<const pollfd> descriptors{};
    const sigset_t* mask = nullptr;  // in force meanwhile
    bool counts = false;
    exec::SpinReads reads{};
};

// After `restarted` and `interrupted` a signal's handler has run, with SA_RESTART and without.
enum class Woken { look_again, unprovoked, timed_out, restarted, interrupted };
inline bool by_signal(Woken woken) { return woken == Woken::restarted || woken == Woken::interrupted; }

// Is no cancellation point. It times out only if the deadline had passed at the start, so that callers look
// once more first.
Woken park(const Wait& wait);
void yield(exec::Yield::After after);
// A call that does not block has found nothing, and may be part of a loop.
inline void found_nothing() { yield(exec::Yield::After::nothing_found); }

// clock.cpp

// Without the cost of a reading.
Nanoseconds simulated_now();
// At 1 GHz.
std::uint64_t read_cycles();
bool is_valid(const timespec& time);
Nanoseconds to_nanoseconds(const timespec& time);
timespec to_timespec(Nanoseconds time);
// Null is no deadline.
Nanoseconds deadline_after(const timespec* span);
Nanoseconds deadline_at(clockid_t clock, const timespec* time);
Nanoseconds time_until(Nanoseconds deadline);

// signals.cpp

// Keeps the program's handlers from running while it is not the thread's turn.
class HeldSignals {
public:
    HeldSignals();
    ~HeldSignals();
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;

    // Runs the handlers of what is pending, under that mask or else the thread's own.
    Woken deliver(const sigset_t* mask) const;

private:
    std::uint64_t held_;
    std::uint64_t before_ = 0;
};

bool all_handlers_restart();
// Takes a signal for the library. The program's own action for it is kept for pass_on().
void reserve_signal(int signal, void (*handler)(int, siginfo_t*, void*));
void pass_on(int signal, siginfo_t* info, void* context);

// traps.cpp

void install_traps();
// A thread that has spun lately probes itself during its turns.
void begin_turn();
void end_turn();
// For a thread that ends. After fork there is no timer left to delete.
void forget_probe_timer(bool forked);
// Whether reading the TSC traps, in this thread and all that it starts. No program survives exec with it on.
void trap_cycle_counter(bool on);

// inner_calls.cpp

// The thread is in this system call, or about to make it, from inside libc where no wrapper sees it. Parks
// until the call would not block. False if it is to fail with EINTR.
bool await_inner_call(long number, std::array<long, 4> arguments);

// timers.cpp

void forget_timer_descriptor(int fd);

}  // namespace rnicsim::preload
