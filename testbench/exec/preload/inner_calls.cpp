// Calls that block inside libc, as those of stdio do. They are found by a probe, which may come at any time
// and so must change nothing unless the call would block.
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

template <typename Blocks>
bool park_while(const Wait& wait, Blocks blocks) {
    const int error = errno;
    bool interrupted = false;
    while (!interrupted && blocks()) interrupted = park(wait) == Woken::interrupted;
    errno = error;
    return !interrupted;
}

// The simulator empties these pipes in real time, and marks them as its own.
bool is_run_output(int fd) { return fcntl(fd, F_GETSIG) == exec::output_mark; }

bool await_descriptor(int fd, short events, const char* what) {
    pollfd entry{fd, events, 0};
    return park_while({exec::Park::Kind::descriptors, what, no_deadline, {&entry, 1}}, [&entry] {
        const timespec none{};
        return (fcntl(entry.fd, F_GETFL) & O_NONBLOCK) == 0 && !is_run_output(entry.fd) &&
               system_call(SYS_ppoll, &entry, 1, &none, nullptr, 0) == 0;
    });
}

}  // namespace

bool await_inner_call(long number, std::array<long, 4> arguments) {
    const int first = static_cast<int>(arguments[0]);
    if (number == SYS_read) return await_descriptor(first, POLLIN, "data to read");
    if (number == SYS_write || number == SYS_writev)
        return await_descriptor(first, POLLOUT, "room in a pipe");
    if (number == SYS_wait4 && first > 0 && arguments[2] == 0) {
        return park_while({.what = exec::child_wait}, [first] {
            siginfo_t info{};
            return system_call(SYS_waitid, P_PID, first, &info, WEXITED | WNOHANG | WNOWAIT, nullptr) == 0 &&
                   info.si_pid == 0;
        });
    }
    const long command = arguments[1] & FUTEX_CMD_MASK;
    if (number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && arguments[3] == 0) {
        // Nothing tells of its release, so it is watched as memory.
        Wait wait{exec::Park::Kind::spin, "a lock inside libc"};
        unsigned looks = 0;
        return park_while(wait, [&] {
            if (looks++ != 0) wait.kind = exec::Park::Kind::same_spin;
            return *reinterpret_cast<const volatile int*>(arguments[0]) == static_cast<int>(arguments[2]);
        });
    }
    return true;
}

}  // namespace rnicsim::preload
