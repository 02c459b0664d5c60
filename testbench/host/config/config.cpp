#include "testbench/host/config/config.h"

namespace rnicsim::host {

void declare(params::Parameters& p, Config& c) {
    p.time("post_cost", c.post_cost,
           {"140ns", "0ns", "1s", "CPU time to post one send work request",
            "fitted: perftest's flat 7 M messages a second"});
    p.fraction(
        "post_list_cost", c.post_list_cost,
        {"30%", "0%", "100%", "Share of post_cost for each request of a list but the first", "assumed"});
    p.time("post_recv_cost", c.post_recv_cost,
           {"40ns", "0ns", "1s", "CPU time to post one receive work request", "assumed"});
    // Not zero, so that time passes in a loop that polls.
    p.time("poll_cost", c.poll_cost,
           {"30ns", "1ns", "1s", "CPU time of one call that polls a CQ", "assumed"});
    p.time("interrupt_latency", c.interrupt_latency,
           {"2us", "0ns", "1s", "From an MSI-X message to the start of its handler", "assumed"});
    p.size(
        "page_size", c.page_size,
        {"4KiB", "4KiB", "1GiB", "Size of the pages that back registered memory", "standard: x86-64", true});
}

Config default_config() {
    Config config;
    params::Parameters parameters;
    declare(parameters, config);
    return config;
}

}  // namespace rnicsim::host
