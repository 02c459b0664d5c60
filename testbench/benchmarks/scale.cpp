// How time and memory grow with hosts, QPs and messages.
#include <fmt/core.h>

#include "testbench/benchmarks/scenarios.h"
#include "testbench/benchmarks/suites.h"

namespace rnicsim::benchmark {
namespace {

struct Samples {
    Sample start, small_tree, large_tree, alone, beside_idle, few, many;
};

Samples measure_scale(const Effort& effort, unsigned hosts, std::uint64_t qps) {
    const std::uint64_t flow = effort.judged() ? 4'000'000 : 1'000'000;
    const std::uint64_t messages = 50'000 / effort.divisor;
    const Writes small{.size = "64", .payload = "verify"};
    Samples s;
    for (int round = 0; round < effort.rounds; ++round) {
        measure([&] { return run_permutation(hosts, 1); }, s.start);
        measure([&] { return run_permutation(hosts / 8, flow); }, s.small_tree);
        measure([&] { return run_permutation(hosts, flow); }, s.large_tree);
        measure([&] { return run_writes({}, messages); }, s.alone);
        measure([&] { return run_writes({.idle_qps = qps}, messages); }, s.beside_idle);
        measure([&] { return run_writes(small, 4 * messages); }, s.few);
        measure([&] { return run_writes(small, 40 * messages); }, s.many);
    }
    return s;
}

double cost_of_hop(const Sample& sample) { return sample.traffic_seconds / static_cast<double>(sample.hops); }

}  // namespace

void report_scale(const Effort& effort) {
    const unsigned hosts = effort.judged() ? 1024 : 128;
    const std::uint64_t qps = 100'000 / effort.divisor;
    const Samples s = measure_scale(effort, hosts, qps);

    fmt::print("\n{:<62}{:>9}{}\n", "scale", "measured", effort.judged() ? "  at most" : "");
    const auto row = [&effort](const std::string& what, double measured, double limit) {
        fmt::print("{:<62}{:>9.2f}{}\n", what, measured,
                   effort.judged() ? fmt::format("  {} {}", limit, met_or_missed(measured <= limit)) : "");
    };
    row(fmt::format("fat tree of {} hosts: CPU-seconds to start and end", hosts), s.start.cpu_seconds, 3);
    row("  peak MiB in a permutation", s.large_tree.peak_mib, 1024);
    row(fmt::format("  cost of a packet-hop, over that with {} hosts", hosts / 8),
        cost_of_hop(s.large_tree) / cost_of_hop(s.small_tree), 2);
    row(fmt::format("{} idle QPs on each of two NICs: peak MiB", qps), s.beside_idle.peak_mib, 500);
    // The margins of a tenth are for the noise of measuring.
    row("  time of a stream, over that without them", s.beside_idle.traffic_seconds / s.alone.traffic_seconds,
        1.1);
    row("ten times the messages: time", s.many.cpu_seconds / s.few.cpu_seconds, 11);
    row("  peak memory", s.many.peak_mib / s.few.peak_mib, 1.1);
}

}  // namespace rnicsim::benchmark
