// The commands of the program. Each returns its exit status and throws InputError for bad input.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rnicsim::cli {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_interrupted = 130;

struct RunArguments {
    std::string scenario;
    std::string output = "out";
    std::vector<std::string> overrides;
    std::vector<std::string> traces;
    std::vector<std::string> trace_hosts;
    std::optional<std::string> trace_window;
    std::vector<std::string> log;
    bool report = false;
    bool check = false;
};

struct ExecArguments {
    RunArguments run{.output = ""};  // no files unless some are asked for
    std::optional<std::string> clock;
    std::vector<std::pair<std::string, std::string>> commands;  // each a host and a text
};

struct CheckArguments {
    std::string capture;
    std::vector<std::string> ignore;
    bool json = false;
    bool complete = false;
};

struct SweepArguments {
    std::string scenario;
    std::string output = "out";
    std::vector<std::string> vary;
    std::vector<std::string> overrides;
    std::vector<std::string> columns;
    std::string jobs;
    bool slurm = false;
    std::vector<std::string> sbatch_options;
};

struct AccuracyArguments {
    std::vector<std::string> names;
    std::string output = "out";
    std::vector<std::string> overrides;
};

struct RtlArguments {
    std::string block;
    std::string module;
    std::string vectors;
    std::string count = "100000";
    std::string seed = "1";
    std::string back_pressure = "25%";
    std::string output = "out";
    std::vector<std::string> overrides;
    std::vector<std::string> traces;
};

int run(const RunArguments& arguments);
int execute(const ExecArguments& arguments);
int check_capture(const CheckArguments& arguments);
int report(const std::string& directory);
int run_rtl(const RtlArguments& arguments);
int sweep(const SweepArguments& arguments);
int accuracy(const AccuracyArguments& arguments);
int list_parameters(std::string_view prefix, std::string_view profile, bool markdown);

// Neither throws: results on disk matter more than a reader that has gone.
void print(std::string_view text);
// One line on standard error, after the program's name.
void complain(std::string_view message);

}  // namespace rnicsim::cli
