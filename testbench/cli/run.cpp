// `rnicsim run`.
#include "testbench/cli/run.h"

#include <fmt/core.h>
#include <rnicsim/testbench.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "model/params/parameters.h"
#include "model/params/text.h"
#include "testbench/cli/commands.h"
#include "testbench/cli/flow_files.h"
#include "testbench/cli/output.h"
#include "testbench/cli/terminal.h"
#include "testbench/cli/trace_options.h"
#include "testbench/scenario/reader.h"
#include "testbench/scenario/scenario.h"
#include "testbench/scenario/source.h"

namespace rnicsim::cli {
namespace {

std::size_t choose(std::string_view option, std::string_view text, const std::vector<std::string>& names) {
    try {
        return params::choose(text, names);
    } catch (const params::ValueError& error) {
        throw InputError(fmt::format("{}: {}", option, error.what()));
    }
}

std::size_t read_log_host(std::string_view word, std::size_t at) {
    try {
        return parse_host(word.substr(at + 1));
    } catch (const params::ValueError&) {
        throw InputError(
            fmt::format("--log: {} needs a host's number after the @, as in wqes@1", params::quote(word)));
    }
}

void read_log(const std::vector<std::string>& words, RunOptions& options) {
    constexpr std::size_t levels = 3;
    std::vector<std::string> names = {"info", "warning", "off"};
    names.insert(names.end(), log_topic::names.begin(), log_topic::names.end());
    names.emplace_back("all");
    for (const std::string& word : words) {
        const std::size_t at = word.find('@');
        const std::size_t index = choose("--log", word.substr(0, at), names);
        if (index >= levels) {
            LogSelection& selection = options.log_topics.emplace_back();
            selection.topics = names[index] == "all" ? log_topic::all : 1U << (index - levels);
            if (at != std::string::npos) selection.host = read_log_host(word, at);
        } else if (at == std::string::npos) {
            options.log_level = static_cast<LogLevel>(index);
        } else {
            throw InputError(fmt::format("--log: a level is for all hosts; give {} without @", names[index]));
        }
    }
    if (options.log_level == LogLevel::off && !options.log_topics.empty()) {
        throw InputError("--log: off would hide what is to be decoded; leave it out");
    }
}

void check_log_hosts(const RunOptions& options, std::size_t hosts) {
    for (const LogSelection& selection : options.log_topics) {
        if (selection.host.value_or(0) >= hosts)
            throw InputError("--log: " + scenario::no_such_host(selection.host.value_or(0), hosts));
    }
}

Loaded load(const RunArguments& arguments) {
    const scenario::LoadOptions options{arguments.overrides, true};
    std::error_code ignored;
    if (std::filesystem::is_regular_file(arguments.scenario, ignored)) {
        return {scenario::load_file(arguments.scenario, options),
                Testbench::from_file(arguments.scenario, arguments.overrides)};
    }
    // A pipe can be read only once.
    try {
        const std::string text = scenario::read_file(arguments.scenario);
        return {scenario::load_text(text, "", options), Testbench::from_yaml(text, arguments.overrides)};
    } catch (const params::ValueError& error) {
        throw InputError(error.what());
    }
}

// The first warnings show what is wrong; a flood of them would bury the summary.
class Log {
public:
    Log(LogLevel level, ProgressBar& bar) : limited_(level != LogLevel::info), bar_(bar) {}

    void write(LogLevel level, std::string_view line) {
        constexpr std::uint64_t most_lines = 20;
        const bool limited = limited_ && level != LogLevel::info;
        if (limited && ++lines_ > most_lines + 1) return;
        bar_.erase();
        if (limited && lines_ > most_lines)
            return complain("further warnings are not shown; --log info shows everything");
        std::fprintf(stderr, "%s\n", params::printable(line).c_str());
    }

private:
    bool limited_;
    ProgressBar& bar_;
    std::uint64_t lines_ = 0;
};

Results simulate(Testbench& bench, RunOptions options, const RunStyle& style) {
    if (style.begin) style.begin();
    ProgressBar bar;
    Log log(options.log_level, bar);
    options.log = [&log](LogLevel level, std::string_view line) { log.write(level, line); };
    options.progress = [&bar, &style](const Progress& progress) {
        if (style.progress_bar) bar.update(progress);
        return !stop_requested();
    };
    return bench.run(options);
}

RunOptions read_options(const RunArguments& arguments, bool files) {
    RunOptions options{.record = files, .check = arguments.check};
    read_log(arguments.log, options);
    read_traces(arguments, options);
    if (options.check && files) options.check_file = std::filesystem::path(arguments.output) / check_name;
    return options;
}

int exit_status(const Results& results) {
    if (results.partial) return exit_interrupted;
    return results.ok ? exit_ok : exit_failure;
}

}  // namespace

int run(const RunArguments& arguments) {
    // A wrong option is named before the scenario, which may take long to load.
    read_options(arguments, true);
    return run(arguments, load(arguments), {});
}

int run(const RunArguments& arguments, const Loaded& loaded, const RunStyle& style) {
    const RunOptions options = read_options(arguments, style.files);
    std::set<std::string> files = trace_files(options, loaded.scenario);
    check_log_hosts(options, loaded.bench->host_count());

    catch_stop_signals();
    if (!style.files) {
        const Results results = simulate(*loaded.bench, options, style);
        style.conclude(results);
        return exit_status(results);
    }
    files.insert(record_name);
    if (arguments.report) files.insert(report_name);
    const bool flows =
        std::any_of(loaded.scenario.workloads.begin(), loaded.scenario.workloads.end(),
                    [](const scenario::Workload& workload) { return has_flows(workload.kind); });
    if (flows) files.insert({flows_csv_name, hpcc_fct_name});
    const Output output(arguments.output, files, loaded.scenario.input_files);
    const Results results = simulate(*loaded.bench, options, style);
    const auto conclude = [&] { style.conclude ? style.conclude(results) : print(summary(results)); };

    // The file comes first, since printing can block; the summary is printed even if the file fails.
    try {
        if (flows) {
            write_whole(output.results_path().replace_filename(flows_csv_name), flows_csv(results));
            write_whole(output.results_path().replace_filename(hpcc_fct_name), hpcc_fct(results));
        }
        write_whole(output.results_path().replace_filename(record_name), results.record);
        output.write_results(results.to_json());
    } catch (const std::exception&) {
        conclude();
        throw;
    }
    conclude();
    if (style.conclude) {
        if (arguments.report) report(arguments.output);
        return exit_status(results);
    }
    print(params::printable(
              fmt::format("Results are in {}{}", output.results_path().string(),
                          options.pcap_directory.empty() ? "" : ", with host<N>.pcap beside it")) +
          "\n");
    if (flows)
        print(fmt::format("Each flow has a line in {}, and for HPCC's scripts in {}\n", flows_csv_name,
                          hpcc_fct_name));
    if (options.check) print(fmt::format("The checked connections are in {}\n", check_name));
    if (!options.timeline_file.empty()) print(fmt::format("Perfetto opens {}\n", timeline_name));
    if (arguments.report) report(arguments.output);
    return exit_status(results);
}

}  // namespace rnicsim::cli
