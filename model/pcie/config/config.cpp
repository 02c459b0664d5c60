#include "model/pcie/config/config.h"

namespace rnicsim::pcie {

void declare(params::Parameters& p, Config& c) {
    p.integer("pcie.gen", c.gen, {"3", "1", "5", "PCIe generation", "assumed"});
    p.integer("pcie.lanes", c.lanes, {"16", "1", "32", "PCIe lanes", "assumed", true});
    p.size("pcie.max_payload", c.max_payload,
           {"256", "128", "4KiB", "Most data in a write or a completion", "assumed", true});
    p.size(
        "pcie.max_read_request", c.max_read_request,
        {"512", "128", "4KiB", "Most data that one read request asks for", "standard: PCIe's default", true});
    p.size("pcie.request_overhead", c.request_overhead,
           {"24", "0", "256", "Header, framing and CRC of a write or a read request",
            "standard: a TLP with a 64-bit address"});
    p.size("pcie.completion_overhead", c.completion_overhead,
           {"20", "0", "256", "Header, framing and CRC of a completion", "standard: a completion TLP"});
    p.fraction("pcie.link_overhead", c.link_overhead,
               {"8%", "0%", "50%", "Share of the link that acknowledgements and flow control take",
                "fitted: pcie-bench's DMA bandwidth"});
    p.integer("pcie.outstanding_reads", c.outstanding_reads,
              {"256", "1", "1024", "Read requests under way at once", "standard: 8-bit tags"});
    p.size("pcie.write_queue", c.write_queue,
           {"8KiB", "0", "1GiB", "Most bytes of writes that stand before a read that does not depend on them",
            "assumed"});
    p.time("pcie.latency", c.latency,
           {"180ns", "0ns", "100us", "One way between the NIC and the root complex",
            "fitted: ConnectX-5 latencies and atomic rate"});
    p.time("pcie.memory_latency", c.memory_latency,
           {"80ns", "0ns", "100us", "Time that host memory takes to answer a read", "assumed"});
    p.time("pcie.mmio_line_time", c.mmio_line_time,
           {"20ns", "0ns", "100us",
            "Time between the 64-byte lines of one write by a CPU, such as a pushed WQE", "assumed"});
}

}  // namespace rnicsim::pcie
