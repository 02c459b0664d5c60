// Packets and messages a CPU-second, as fractions of the floors.
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "testbench/benchmarks/floors.h"
#include "testbench/benchmarks/scenarios.h"
#include "testbench/benchmarks/suites.h"

namespace rnicsim::benchmark {
namespace {

constexpr double memory_target_mib = 100;

struct Case {
    std::string_view name;
    std::string_view what;
    std::function<Work(std::uint64_t)> work;
    std::uint64_t amount = 0;  // that takes in the order of a second
    std::string_view floor;    // empty for a floor
    double target = 0;         // the floor divided by this
    Sample best;

    double speed() const { return best.per_second(best.units); }
};

std::vector<Case> all_cases() {
    const auto writes = [](const Writes& shape) { return std::bind_front(run_writes, shape); };
    return {
        {"E", "bare SC_METHOD events", bare_events, 10'000'000},
        {"F", "2 copies + 2 CRCs of 4 KiB", bare_payload, 500'000},
        {"stream", "64 KiB writes, payload", writes({.payload = "verify"}), 20'000, "F", 2},
        {"stream-off", "64 KiB writes, no payload", writes({}), 50'000, "E", 12},
        {"incast-off", "the same, 16 to 1", writes({.senders = 16}), 48'000, "E", 14},
        {"tree-off", "permutation of 128 hosts", std::bind_front(run_permutation, 128), 16'000'000, "E", 67},
        {"small", "64-byte writes, payload", writes({.size = "64", .payload = "verify"}), 400'000, "E", 25},
        {"iwarp", "stream, on iWARP", writes({.payload = "verify", .iwarp = true}), 20'000, "F", 8},
        {"iwarp-off", "stream-off, on iWARP", writes({.iwarp = true}), 40'000, "E", 48},
    };
}

std::string verdict(const Case& c, double ratio) {
    return fmt::format("  {}/{} {}, {} MiB {}", c.floor, c.target, met_or_missed(ratio <= c.target),
                       memory_target_mib, met_or_missed(c.best.peak_mib < memory_target_mib));
}

void print_speeds(const std::vector<Case>& cases, bool judged) {
    fmt::print("\n{:<12}{:<28}{:>11}{:>11}{:>9}{:>10}{}\n", "case", "per CPU-second", "packets", "messages",
               "ratio", "peak MiB", judged ? "  target" : "");
    for (const Case& c : cases) {
        fmt::print("{:<12}{:<28}{:>11.0f}", c.name, c.what, c.speed());
        if (!c.floor.empty()) {
            const double ratio = std::ranges::find(cases, c.floor, &Case::name)->speed() / c.speed();
            fmt::print("{:>11.0f}{:>9}{:>10.1f}{}", c.best.per_second(c.best.messages),
                       fmt::format("{}/{:.1f}", c.floor, ratio), c.best.peak_mib,
                       judged ? verdict(c, ratio) : "");
        }
        fmt::print("\n");
    }
}

}  // namespace

std::vector<std::string_view> speed_case_names() {
    std::vector<std::string_view> names;
    for (const Case& c : all_cases()) names.push_back(c.name);
    return names;
}

void report_speed(const std::vector<std::string_view>& names, const Effort& effort) {
    std::vector<Case> cases = all_cases();
    std::erase_if(cases,
                  [&](const Case& c) { return !c.floor.empty() && std::ranges::count(names, c.name) == 0; });
    for (int round = 0; round < effort.rounds; ++round) {
        for (Case& c : cases) {
            try {
                measure([&] { return c.work(c.amount / effort.divisor); }, c.best);
            } catch (const std::runtime_error& error) {
                throw std::runtime_error(fmt::format("case {}: {}", c.name, error.what()));
            }
        }
    }
    print_speeds(cases, effort.judged());
}

}  // namespace rnicsim::benchmark
