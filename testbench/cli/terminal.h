// What a person at a terminal sees of a run, and how they stop it.
#pragma once

#include <rnicsim/testbench.h>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "traces/readable.h"

namespace rnicsim::cli {

// From now on SIGINT and SIGTERM ask for a stop, and a second one ends the process.
void catch_stop_signals();
bool stop_requested();

// Drawn on standard error, and only if that is a terminal.
class ProgressBar {
public:
    ProgressBar();
    ~ProgressBar() { erase(); }
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;

    void update(const Progress& progress);
    // `fraction` goes from 0 to 1.
    void update(double fraction, std::string_view state);
    void erase();

private:
    using Clock = std::chrono::steady_clock;

    bool enabled_;
    bool drawn_ = false;
    Clock::time_point start_ = Clock::now();
    Clock::time_point last_ = start_;
};

// `alignment` has a '<' or a '>' for each column. An empty line follows.
std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);
using traces::readable_time;
std::string cosim_table(const std::map<std::string, CosimResults>& cosim);
std::string check_summary(const CheckResults& check);
std::string summary(const Results& results);

}  // namespace rnicsim::cli
