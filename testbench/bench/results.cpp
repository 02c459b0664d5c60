#include <fmt/core.h>
#include <rnicsim/results.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "model/params/text.h"

namespace rnicsim {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json json_of(const WorkloadResults& workload) {
    const WorkloadResults::Latency& latency = workload.latency_ns;
    Json json = {{"messages", workload.messages},
                 {"bytes", workload.bytes},
                 {"lost_messages", workload.lost_messages},
                 {"verified_bytes", workload.verified_bytes},
                 {"errors", workload.errors},
                 {"goodput_gbps", workload.goodput_gbps},
                 {"rate_mops", workload.rate_mops},
                 {"latency_ns",
                  {{"min", std::llround(latency.min)},
                   {"p50", std::llround(latency.p50)},
                   {"p99", std::llround(latency.p99)},
                   {"max", std::llround(latency.max)}}},
                 {"ece", workload.ece}};
    if (const std::optional<FlowResults>& flows = workload.flows) {
        json["duration_ns"] = std::llround(flows->duration_ns);
        json["slowdown"] = {{"p50", flows->slowdown_p50}, {"p99", flows->slowdown_p99}};
    }
    if (const std::optional<CoverageResults>& coverage = workload.coverage) {
        const std::vector<std::string> holes = coverage->holes();
        json["coverage"] = {{"bins", coverage->hits.size()},
                            {"holes", holes.size()},
                            {"missed", holes},
                            {"hits", coverage->hits}};
    }
    return json;
}

Json json_of(const std::map<std::string, CosimResults>& cosim) {
    Json blocks = Json::object();
    for (const auto& [name, block] : cosim) {
        blocks[name] = {{"compared", block.compared},
                        {"mismatches", block.mismatches},
                        {"cycles", block.cycles},
                        {"qps_in_model", block.qps_in_model}};
    }
    return blocks;
}

}  // namespace

std::vector<std::string> CoverageResults::holes() const {
    std::vector<std::string> names;
    for (const auto& [name, count] : hits) {
        if (count == 0) names.push_back(name);
    }
    return names;
}

const WorkloadResults& Results::workload(std::string_view name) const {
    for (const WorkloadResults& candidate : workloads) {
        if (candidate.name == name) return candidate;
    }
    throw std::out_of_range(fmt::format("there is no workload {}", params::quote(name)));
}

std::string Results::to_json() const {
    Json by_name = Json::object();
    for (const WorkloadResults& each : workloads) by_name[each.name] = json_of(each);
    // Built in one piece, since an ordered object searches all its keys at each insertion.
    const Json::object_t all_counters(counters.begin(), counters.end());
    Json document = {{"version", format_version},
                     {"seed", seed},
                     {"ok", ok},
                     {"partial", partial},
                     {"failures", failures},
                     {"sim_time_ns", sim_time_ns},
                     {"workloads", by_name},
                     {"totals",
                      {{"data_packets", totals.data_packets},
                       {"retransmitted_packets", totals.retransmitted_packets},
                       {"dropped_packets", totals.dropped_packets},
                       {"pause_frames", totals.pause_frames}}},
                     {"counters", all_counters},
                     {"cosim", json_of(cosim)}};
    if (check) {
        document["check"] = {{"frames", check->frames},
                             {"connections", check->connections},
                             {"violations", check->violations}};
    }
    // ASCII, so that no name can carry a terminal's control codes.
    return document.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace rnicsim
