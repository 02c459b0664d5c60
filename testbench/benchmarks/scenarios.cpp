#include "testbench/benchmarks/scenarios.h"

#include <fmt/core.h>
#include <rnicsim/testbench.h>

#include <stdexcept>

namespace rnicsim::benchmark {
namespace {

Work simulate(const std::string& scenario) {
    const double start = cpu_seconds();
    const auto bench = Testbench::from_yaml(scenario);
    double first_frame = start;
    double last_look = start;
    bool sending = false;
    const auto look = [&](const Progress&) {
        last_look = cpu_seconds();
        sending = sending || bench->counter("host1.nic.port.tx_frames") > 0;
        if (!sending) first_frame = last_look;
        return true;
    };
    const Results results = bench->run({.progress = look});
    Work done{.units = results.totals.data_packets,
              .cpu_seconds = cpu_seconds() - start,
              .traffic_seconds = last_look - first_frame};
    if (!results.ok) throw std::runtime_error(results.failures.at(0));
    for (const WorkloadResults& workload : results.workloads) done.messages += workload.messages;
    for (const auto& [name, value] : results.counters) done.hops += name.ends_with(".tx_frames") ? value : 0;
    return done;
}

std::string preamble(std::string_view payload, std::string_view topology, unsigned hosts) {
    return fmt::format(
        "payload: {}\nnetwork: {{topology: {}, hosts: {}, rate: 100Gbps, delay: 1us}}\nworkloads:\n", payload,
        topology, hosts);
}

}  // namespace

Work run_writes(const Writes& writes, std::uint64_t messages) {
    std::string scenario = preamble(writes.payload, "star", writes.senders + 1);
    for (unsigned host = 1; host <= writes.senders; ++host) {
        scenario += fmt::format(
            "- {{name: from{0}, kind: bandwidth, op: write, from: {0}, to: 0, size: {1}, count: {2}}}\n",
            host, writes.size, messages / writes.senders);
    }
    if (writes.idle_qps > 0) {
        scenario += fmt::format(
            "- {{name: idle, kind: bandwidth, op: write, from: 1, to: 0, size: 64, count: 1, qps: {}}}\n",
            writes.idle_qps);
    }
    // Its segments are then about as long as RoCE's packets.
    if (writes.iwarp) scenario += "nic: {transport: iwarp}\nnetwork.mtu: 4156\n";
    return simulate(scenario);
}

Work run_permutation(unsigned hosts, std::uint64_t bytes) {
    return simulate(preamble("off", "fat-tree", hosts) +
                    fmt::format("- {{name: all, kind: pattern, pattern: permutation, size: {}}}\n", bytes));
}

}  // namespace rnicsim::benchmark
