// Giving up the turn.
#include <algorithm>
#include <string_view>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload {
namespace {

// How often a thread looks at descriptors that did not fit into its request.
constexpr Nanoseconds surplus_period = 100'000;

}  // namespace

Woken park(const Wait& wait) {
    if (wait.deadline <= simulated_now()) return Woken::timed_out;
    exec::Park request{
        .deadline = wait.deadline, .kind = wait.kind, .counts = wait.counts, .reads = wait.reads};
    std::string_view(wait.what).copy(request.what.data(), request.what.size() - 1);
    std::array<int, exec::most_descriptors> descriptors;
    std::array<short, exec::most_descriptors> events;
    std::size_t count = 0;
    for (const pollfd& entry : wait.descriptors) {
        if (entry.fd < 0) continue;
        if (count == descriptors.size()) {
            request.deadline = std::min(request.deadline, simulated_now() + surplus_period);
            break;
        }
        descriptors[count] = entry.fd;
        events[count++] = entry.events;
    }

    const HeldSignals held;
    if (const Woken woken = held.deliver(wait.mask); by_signal(woken)) return woken;
    Extras extras{.tail = exec::bytes_of(events).first(count * sizeof(short))};
    exec::Resumed resumed;
    transact(exec::Park::op, exec::bytes_of(request), exec::writable_bytes_of(resumed), extras,
             std::span(descriptors).first(count));
    const Woken woken = held.deliver(wait.mask);
    return resumed.unprovoked && !by_signal(woken) ? Woken::unprovoked : woken;
}

void yield(exec::Yield::After after) {
    if (lockstep()) call(exec::Yield{after});
}

}  // namespace rnicsim::preload
