// `rnicsim exec`.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <optional>

#include "model/params/parameters.h"
#include "model/params/text.h"
#include "testbench/bench/inside.h"
#include "testbench/cli/output.h"
#include "testbench/cli/run.h"
#include "testbench/cli/terminal.h"
#include "testbench/cli/trace_options.h"
#include "testbench/exec/session.h"
#include "testbench/scenario/source.h"

namespace rnicsim::cli {
namespace {

exec::SessionOptions read_session_options(const ExecArguments& arguments) {
    exec::SessionOptions options;
    try {
        options.clock =
            static_cast<exec::Clock>(params::choose(arguments.clock.value_or("sim"), {"sim", "real"}));
    } catch (const params::ValueError& error) {
        throw InputError(fmt::format("--clock: {}", error.what()));
    }
    for (const auto& [host, text] : arguments.commands) {
        try {
            options.commands.push_back({parse_host(host), text});
        } catch (const params::ValueError&) {
            throw InputError(
                fmt::format("--on: {} is not a host's number, as in --on 0 'rping -s'", params::quote(host)));
        }
        if (params::tidy(text).empty()) throw InputError(fmt::format("--on {}: the command is empty", host));
    }
    return options;
}

// A program that escapes the preloaded library then reaches nothing beyond this machine.
void move_to_loopback(scenario::Scenario& scenario) {
    for (scenario::HostSetup& host : scenario.hosts) {
        for (scenario::Address& address : host.netdevs.front().addresses) {
            if (!wire::to_string(address.ip).starts_with("10.0.")) continue;
            address.ip[12] = 127;
            address.ip[13] = 77;
            address.prefix_length = 16;
        }
    }
}

Loaded load_for_programs(const RunArguments& arguments) {
    std::string text;
    try {
        if (!arguments.scenario.empty()) text = scenario::read_file(arguments.scenario);
    } catch (const params::ValueError& error) {
        throw InputError(error.what());
    }
    // A pipe can be read only once.
    std::error_code ignored;
    const std::string file =
        std::filesystem::is_regular_file(arguments.scenario, ignored) ? arguments.scenario : "";
    scenario::Scenario scenario = file.empty() ? scenario::load_text(text, "", {arguments.overrides})
                                               : scenario::load_file(file, {arguments.overrides});
    if (scenario.payload == scenario::Payload::off)
        throw InputError("payload: programs need real bytes; add --set payload=verify");
    // The usual defaults stay if anything may count on them.
    text += params::join(arguments.overrides);
    const bool named = text.find("10.0.") != std::string::npos || text.find("127.77.") != std::string::npos;
    if (!named && !scenario.network.external) move_to_loopback(scenario);
    return {scenario, bench::Inside::build(scenario, file, arguments.overrides)};
}

// The programs' output.
class Transcript {
public:
    // Throws InputError.
    void open_logs(const std::filesystem::path& directory, const std::vector<exec::Command>& commands,
                   const std::vector<std::filesystem::path>& inputs) {
        std::vector<std::string> names;
        names.reserve(commands.size());
        for (const exec::Command& command : commands) names.push_back(log_name(command.host));
        claim_directory(directory, names, inputs);
        for (const exec::Command& command : commands) {
            const std::string name = log_name(command.host);
            if (!logs_.try_emplace(command.host, directory / name).first->second)
                refuse_directory(directory, "cannot write " + name);
        }
    }

    void write(std::size_t host, exec::Stream stream, std::string_view line) {
        std::FILE* file = stream == exec::Stream::output ? stdout : stderr;
        const std::string text = fmt::format("[host{}] {}\n", host, line);
        std::fwrite(text.data(), 1, text.size(), file);
        std::fflush(file);
        if (const auto log = logs_.find(host); log != logs_.end()) log->second << line << '\n' << std::flush;
    }

    // Throws std::runtime_error.
    void check_logs() const {
        for (const auto& [host, log] : logs_) {
            if (!log) throw std::runtime_error(fmt::format("cannot write all of {}", log_name(host)));
        }
    }

private:
    static std::string log_name(std::size_t host) { return fmt::format("host{}.log", host); }

    std::map<std::size_t, std::ofstream> logs_;
};

// Standard output is the programs', unless the scenario has results of its own.
void conclude_programs(const Results& results) {
    if (!results.workloads.empty() || !results.expectations.empty() || !results.cosim.empty())
        return print(summary(results));
    if (results.check) complain(check_summary(*results.check));
    for (const std::string& failure : results.failures) complain(failure);
}

}  // namespace

int execute(const ExecArguments& arguments) {
    RunArguments common = arguments.run;
    const bool files = !common.output.empty() || !common.traces.empty() || common.report;
    if (common.output.empty()) common.output = RunArguments{}.output;
    Transcript transcript;
    exec::SessionOptions options = read_session_options(arguments);
    options.write = std::bind_front(&Transcript::write, &transcript);
    // With no reader and no files, nobody would see the rest.
    options.stop_requested = [files] { return stop_requested() || (!files && std::ferror(stdout) != 0); };
    const Loaded loaded = load_for_programs(common);
    if (loaded.scenario.network.external && arguments.clock && options.clock == exec::Clock::sim)
        throw InputError("--clock: with network.external the other end lives in real time; use real");
    catch_stop_signals();
    const exec::Session session(*loaded.bench, options);

    const auto begin = [&] {
        if (files) transcript.open_logs(common.output, options.commands, loaded.scenario.input_files);
    };
    const int status = run(common, loaded, {false, files, begin, conclude_programs});
    transcript.check_logs();
    return status;
}

}  // namespace rnicsim::cli
