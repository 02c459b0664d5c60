// The benchmark's two tables. Each measures, prints, and throws std::runtime_error if a run fails.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rnicsim::benchmark {

struct Effort {
    int rounds = 5;
    std::uint64_t divisor = 1;  // of each case's amount of work

    bool judged() const { return divisor == 1; }
};

inline const char* met_or_missed(bool met) { return met ? "met" : "MISSED"; }

std::vector<std::string_view> speed_case_names();
// The floors and the named cases.
void report_speed(const std::vector<std::string_view>& names, const Effort& effort);
void report_scale(const Effort& effort);

}  // namespace rnicsim::benchmark
