#include "testbench/cli/trace_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/params/parameters.h"
#include "model/params/text.h"
#include "testbench/cli/output.h"
#include "testbench/scenario/reader.h"

namespace rnicsim::cli {
namespace {

template <class Read>
void read_option(std::string_view option, std::string_view advice, Read read) {
    try {
        read();
    } catch (const params::ValueError& error) {
        throw InputError(fmt::format("{}: {}{}", option, error.what(), advice));
    }
}

void add_hosts(std::string_view word, std::vector<std::size_t>& hosts) {
    constexpr std::size_t beyond_any_network = 1 << 20;
    const std::size_t dash = word.find('-');
    const std::size_t first = parse_host(word.substr(0, dash));
    const std::size_t last = dash == std::string_view::npos ? first : parse_host(word.substr(dash + 1));
    if (last < first) throw params::ValueError(params::quote(word) + " ends before it starts");
    hosts.push_back(last);
    for (std::size_t host = first; host < std::min(last, beyond_any_network); ++host) hosts.push_back(host);
}

void read_window(std::string_view text, TraceLimits& limits) {
    const std::size_t dots = text.find("..");
    if (dots == std::string_view::npos) throw params::ValueError(params::quote(text) + " has no '..'");
    const std::string from = params::tidy(text.substr(0, dots));
    const std::string until = params::tidy(text.substr(dots + 2));
    if (!from.empty()) limits.from = params::parse_time(from);
    if (!until.empty()) limits.until = params::parse_time(until);
    if (limits.until < limits.from.value_or(Time{}))
        throw params::ValueError(params::quote(text) + " ends before it starts");
}

void check_rtl_traces(const RtlTraces& traces, const scenario::Scenario& scenario) {
    if (!traces.wave && !traces.vectors && !traces.coverage) return;
    for (const scenario::HostSetup& host : scenario.hosts) {
        for (const rtl::Choice& choice : host.rtl) {
            if (choice.mode != rtl::Mode::off) return;
        }
    }
    throw InputError(
        "--trace: wave, vectors and coverage are traces of RTL blocks, and the scenario has none; "
        "add one, as in --set nic.rtl.qp_engine=shadow");
}

}  // namespace

std::size_t parse_host(std::string_view text) {
    const std::string host = params::lower(params::tidy(text));
    return params::parse_integer(host.starts_with("host") ? host.substr(4) : host);
}

void read_traces(const RunArguments& arguments, RunOptions& options) {
    bool pcap = false;
    bool timeline = false;
    RtlTraces& rtl = options.rtl_traces;
    const std::array wanted = {&pcap, &timeline, &rtl.wave, &rtl.vectors, &rtl.coverage};
    read_option("--trace", "", [&] {
        for (const std::string& trace : arguments.traces)
            *wanted.at(params::choose(trace, {"pcap", "timeline", "wave", "vectors", "coverage"})) = true;
    });
    rtl.directory = arguments.output;
    if (pcap) options.pcap_directory = arguments.output;
    if (timeline) options.timeline_file = std::filesystem::path(arguments.output) / timeline_name;

    read_option("--trace-hosts", "; give hosts as in 0,4-7", [&] {
        for (const std::string& word : arguments.trace_hosts) add_hosts(word, options.trace_limits.hosts);
    });
    read_option("--trace-window", "; give a window as in 10us..50us, 10us.. or ..50us", [&] {
        if (arguments.trace_window) read_window(*arguments.trace_window, options.trace_limits);
    });
    if (!pcap && !timeline && (arguments.trace_window || !arguments.trace_hosts.empty()))
        throw InputError(
            "--trace-hosts and --trace-window limit --trace pcap and timeline; give one of those");
}

std::set<std::string> trace_files(const RunOptions& options, const scenario::Scenario& scenario) {
    check_rtl_traces(options.rtl_traces, scenario);
    const std::vector<std::size_t>& chosen = options.trace_limits.hosts;
    const std::size_t hosts = scenario.hosts.size();
    for (const std::size_t host : chosen) {
        if (host >= hosts) throw InputError("--trace-hosts: " + scenario::no_such_host(host, hosts));
    }
    std::set<std::string> names;
    if (!options.timeline_file.empty()) names.insert(timeline_name);
    if (!options.check_file.empty()) names.insert(check_name);
    for (std::size_t host = 0; host < hosts && !options.pcap_directory.empty(); ++host) {
        if (!chosen.empty() && std::find(chosen.begin(), chosen.end(), host) == chosen.end()) continue;
        for (std::uint32_t port = 1; port <= scenario.hosts[host].nic.ports; ++port)
            names.insert(scenario::capture_name(host, port));
    }
    return names;
}

}  // namespace rnicsim::cli
