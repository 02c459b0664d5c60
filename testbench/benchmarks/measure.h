// Measuring a piece of work in CPU time and memory.
#pragma once

#include <cstdint>
#include <functional>

namespace rnicsim::benchmark {

struct Work {
    std::uint64_t units = 0;  // events or data packets
    std::uint64_t messages = 0;
    std::uint64_t hops = 0;  // frames sent, by NICs and by switches
    double cpu_seconds = 0;
    double traffic_seconds = 0;  // of those, from the first frame to the last
};

struct Sample : Work {
    double peak_mib = 0;

    double per_second(std::uint64_t count) const { return static_cast<double>(count) / cpu_seconds; }
};

// CPU time, user and system, that this process has used.
double cpu_seconds();

// Runs the work in a child process, so that its memory and its SystemC kernel are its own. `best` keeps the
// shortest times and the most memory. Throws std::runtime_error if the work does, or if the child dies.
void measure(const std::function<Work()>& work, Sample& best);

}  // namespace rnicsim::benchmark
