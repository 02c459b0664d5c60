// The speed benchmark. docs/performance.md gives the method.
#include <fmt/format.h>
#include <sysc/kernel/sc_externs.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "testbench/benchmarks/suites.h"

namespace rnicsim::benchmark {
namespace {

int run(std::vector<std::string_view> names) {
    const Effort effort = std::erase(names, "--quick") > 0 ? Effort{.rounds = 1, .divisor = 50} : Effort{};
    std::vector<std::string_view> known = speed_case_names();
    known.emplace_back("scale");
    if (names.empty()) names = known;
    for (const std::string_view name : names) {
        if (std::ranges::count(known, name) > 0) continue;
        fmt::print(stderr, "there is no case '{}'; valid: {}\n", name, fmt::join(known, ", "));
        return 2;
    }
    fmt::print("{}\n", effort.judged() ? fmt::format("The best of {} interleaved runs", effort.rounds)
                                       : "One run, too short to judge");
    const bool scale = std::erase(names, "scale") > 0;
    try {
        if (!names.empty()) report_speed(names, effort);
        if (scale) report_scale(effort);
    } catch (const std::runtime_error& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
    return 0;
}

}  // namespace
}  // namespace rnicsim::benchmark

extern "C" int sc_main(int argc, char** argv) { return rnicsim::benchmark::run({argv + 1, argv + argc}); }

int main(int argc, char** argv) {
    setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", 0);
    return sc_core::sc_elab_and_sim(argc, argv);
}
