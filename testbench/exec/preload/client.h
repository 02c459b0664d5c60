// The preloaded library's way to the simulator.
//
// The library is initialised before all others, libc included, so no global may need a constructor.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <span>

#include "testbench/exec/message.h"

// All other symbols are hidden.
#define RNICSIM_EXPORT extern "C" __attribute__((visibility("default")))

// The definition that ours hides, as in RNICSIM_REAL(open)(path, flags).
#define RNICSIM_REAL(name)                                                    \
    ([] {                                                                     \
        static void* found = nullptr;                                         \
        if (found == nullptr) found = ::rnicsim::preload::next_symbol(#name); \
        return reinterpret_cast<decltype(&::name)>(found);                    \
    }())

namespace rnicsim::preload {

void* next_symbol(const char* name);

// What travels beside a request and its reply.
struct Extras {
    exec::Bytes tail;                    // sent after the request
    std::span<std::uint8_t> reply_tail;  // filled, and cut to what came
    int fd = -1;                         // what Call::give sent: close-on-exec, and the caller's to close
};

void exchange(exec::Op op, exec::Bytes request, std::span<std::uint8_t> reply, Extras& extras);

// From any thread, and after fork. Keeps errno. Ends the process if the simulator has gone.
template <exec::Request R>
typename R::Reply call(const R& request, Extras& extras) {
    typename R::Reply reply{};
    exchange(R::op, exec::bytes_of(request), exec::writable_bytes_of(reply), extras);
    return reply;
}

template <exec::Request R>
typename R::Reply call(const R& request) {
    Extras none;
    return call(request, none);
}

// Waits as read() would, on either clock, but reads nothing. Returns 0 once the descriptor is readable, or
// EAGAIN (it is non-blocking), EINTR or EBADF. `what` ends "waits for " in the report of a deadlock.
// A cancellation point, so callers must not be noexcept.
int await_readable(int fd, const char* what);

// False if the library was loaded outside `rnicsim exec`; call() must not be used then.
bool attached();
unsigned host_index();
// Paths that start with /sys/class/infiniband or /dev/infiniband are looked up under this directory.
const char* host_directory();

}  // namespace rnicsim::preload
