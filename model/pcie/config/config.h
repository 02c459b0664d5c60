#pragma once

#include <rnicsim/time.h>

#include <cstdint>

#include "model/params/parameters.h"

namespace rnicsim::pcie {

// Meanings, ranges and defaults are in declare().
struct Config {
    std::uint32_t gen = 0;
    std::uint32_t lanes = 0;
    std::uint32_t max_payload = 0;
    std::uint32_t max_read_request = 0;
    std::uint32_t request_overhead = 0;
    std::uint32_t completion_overhead = 0;
    double link_overhead = 0;
    std::uint32_t outstanding_reads = 0;
    std::uint32_t write_queue = 0;
    Time latency{};
    Time memory_latency{};
    Time mmio_line_time{};
};

// Keys start with "pcie.".
void declare(params::Parameters& parameters, Config& config);

}  // namespace rnicsim::pcie
