// Other simulators' files. The input's first line names the format, and the rest is the file.
#include <rnicsim/testbench.h>

#include "testbench/fuzz/targets.h"
#include "testbench/scenario/importers.h"
#include "testbench/scenario/network.h"
#include "testbench/scenario/playback.h"
#include "testbench/scenario/sections.h"

namespace rnicsim::fuzz {
namespace {

void play(const scenario::Schedule& schedule, std::size_t hosts) {
    for (const scenario::Step& step : schedule.steps) {
        require(step.type != scenario::Step::Type::flow || (step.host < hosts && step.peer < hosts),
                "a flow runs between hosts that exist");
        require(step.at >= Time{} && step.length >= Time{}, "no time is negative");
    }
    scenario::Playback playback(schedule);
    for (Time now = playback.next(); now != never; now = playback.next()) {
        playback.advance(now, [&](std::uint32_t flow) {
            playback.arrived(flow, now);
            playback.finished(flow, now);
        });
    }
    playback.impasse();
}

void check_distribution(const std::vector<scenario::SizePoint>& points) {
    require(points.size() >= 2 && points.front().cumulative == 0 && points.back().cumulative == 1,
            "a distribution goes from 0 to 1");
    for (std::size_t i = 1; i < points.size(); ++i) {
        require(points[i].bytes >= points[i - 1].bytes && points[i].cumulative >= points[i - 1].cumulative,
                "a distribution never falls");
    }
}

void import_file(std::string_view format, std::string_view bytes) {
    static const scenario::Scenario network = scenario::load_text("network: {topology: star, hosts: 8}", "");
    const auto source = scenario::Where::file("input");
    const std::string text = scenario::decode(bytes, source);
    const std::optional<Time> unit = format.ends_with(" ps") ? std::optional(Time(1)) : std::nullopt;
    const scenario::Import file{text, source, "file", unit, network};
    const std::size_t hosts = network.hosts.size();
    if (format == "hpcc") play(read_flow_file(file, scenario::Format::hpcc), hosts);
    if (format == "conweave") play(read_flow_file(file, scenario::Format::conweave), hosts);
    if (format.starts_with("htsim")) play(read_connection_matrix(file), hosts);
    if (format.starts_with("goal")) play(read_goal(file), hosts);
    if (format == "topology") scenario::parse_hpcc_topology(text, source, "file");
    if (format == "sizes") check_distribution(scenario::parse_distribution(text, source, "file"));
}

}  // namespace

void imports(Bytes input) {
    std::string_view rest = as_text(input);
    const std::string_view format = scenario::take_line(rest);
    try {
        import_file(format, rest);
    } catch (const InputError& error) {
        check_message(error.what());
    }
}

}  // namespace rnicsim::fuzz
