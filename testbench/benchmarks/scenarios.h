// The scenarios that the benchmark times.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "testbench/benchmarks/measure.h"

namespace rnicsim::benchmark {

struct Writes {
    unsigned senders = 1;
    std::string_view size = "64KiB";
    std::string_view payload = "off";
    bool iwarp = false;
    std::uint64_t idle_qps = 0;  // connected between the first sender and host 0
};

// Each sender writes its share of the messages to host 0, through one switch.
Work run_writes(const Writes& writes, std::uint64_t messages);
// Each host of a fat tree sends that many bytes to another, without payload.
Work run_permutation(unsigned hosts, std::uint64_t bytes);

}  // namespace rnicsim::benchmark
