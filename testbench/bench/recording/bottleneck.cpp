#include "testbench/bench/recording/bottleneck.h"

#include <fmt/core.h>

#include <algorithm>

#include "testbench/scenario/schedule.h"

namespace rnicsim::recording {
namespace {

using traces::Record;

constexpr double full = 0.97;
constexpr double saturated = 0.9;
// A short run spends a good part of its time starting and ending.
constexpr double nearly_saturated = 0.75;

struct Cause {
    std::string kind;
    std::string words;
};

// These stay taken for as long as their DMA read waits, so a full PCIe link makes them look busy too.
bool waits_on_pcie(const Record::Resource& resource) {
    return resource.kind == "cache_misses" || resource.kind == "atomic_unit" || resource.kind == "pcie_reads";
}

std::string describe(const Record::Resource& resource) {
    return fmt::format("{} ({:.0f}% busy)", resource.name, 100 * resource.utilisation);
}

std::uint64_t sum(const Results& results, std::string_view suffix) {
    std::uint64_t total = 0;
    for (const auto& [path, value] : results.counters) total += path.ends_with(suffix) ? value : 0;
    return total;
}

Cause name_resource(const Record& record) {
    const Record::Resource* first = &record.resources.front();
    const std::string_view host = std::string_view(first->name).substr(0, first->name.find(' ') + 1);
    for (const Record::Resource& other : record.resources) {
        // A unit stays taken while it waits for a context.
        if (first->kind == "wqe_units" && other.kind == "cache_misses" && other.utilisation >= saturated &&
            other.name.starts_with(host))
            first = &other;
    }
    for (const Record::Resource& other : record.resources) {
        const bool pcie = other.kind == "pcie_upstream" || other.kind == "pcie_downstream";
        if (waits_on_pcie(*first) && pcie && other.utilisation >= full && other.name.starts_with(host))
            first = &other;
    }
    Cause cause{first->kind, describe(*first)};
    if (first->utilisation < saturated) cause.words += ", although it is not saturated";
    for (const Record::Resource& other : record.resources) {
        if (other.kind == first->kind || other.utilisation < saturated) continue;
        cause.words += "; also " + describe(other);
        break;
    }
    return cause;
}

// What holds senders back although there is room.
Cause name_restraint(const Results& results) {
    const Results::Totals& totals = results.totals;
    const std::uint64_t timeouts = sum(results, ".timeouts");
    if (const std::uint64_t naks = sum(results, ".not_ready"); naks != 0)
        return {"receiver_not_ready",
                fmt::format("the receiver (no receive was posted for {} requests)", naks)};
    if (totals.retransmitted_packets != 0 &&
        (timeouts != 0 || 100 * totals.retransmitted_packets >= totals.data_packets)) {
        return {"loss_recovery", fmt::format("loss recovery ({} of {} packets sent again, {} timeouts)",
                                             totals.retransmitted_packets, totals.data_packets, timeouts)};
    }
    // A wait follows each packet that a rate holds back.
    const auto held_by = [&](std::string_view counter) {
        return 10 * sum(results, counter) > totals.data_packets;
    };
    if (held_by(".rate_limit_waits")) return {"rate_limit", "the rate limit"};
    if (held_by(".congestion_waits")) return {"congestion_control", "congestion control"};
    return {};
}

Cause name_lack_of_work(const scenario::Scenario& scenario) {
    for (const scenario::Workload& workload : scenario.workloads) {
        if (workload.kind == scenario::Kind::flows) return {"offered_load", "the offered load"};
        if (workload.kind == scenario::Kind::replay)
            return {"offered_load", "the start times and dependencies of the replayed flows"};
        if (workload.schedule && !workload.schedule->edges.empty())
            return {"offered_load", "the flows' waits for each other"};
    }
    const auto is_latency = [](const scenario::Workload& each) {
        return each.kind == scenario::Kind::latency;
    };
    if (!scenario.workloads.empty() &&
        std::all_of(scenario.workloads.begin(), scenario.workloads.end(), is_latency))
        return {"window", "the round trip, for which each message of a latency test waits"};
    return {"window", "the window: too little work is under way to fill the round trip"};
}

Cause find_cause(const Record& record, const Results& results, const scenario::Scenario& scenario) {
    if (record.resources.empty()) return {"none", "none: no work request was posted"};
    const Record::Resource& busiest = record.resources.front();
    if (busiest.utilisation >= saturated) return name_resource(record);
    Cause cause = name_restraint(results);
    if (cause.kind.empty() && busiest.utilisation >= nearly_saturated) return name_resource(record);
    if (cause.kind.empty()) cause = name_lack_of_work(scenario);
    cause.words += "; the busiest resource is " + describe(busiest);
    return cause;
}

}  // namespace

void name_bottleneck(Record& record, const Results& results, const scenario::Scenario& scenario) {
    Cause cause = find_cause(record, results, scenario);
    if (record.active_ns < saturated * record.length_ns) {
        cause.words += fmt::format("; work was outstanding for {:.2g}% of the run",
                                   100 * record.active_ns / record.length_ns);
    }
    record.bottleneck_kind = std::move(cause.kind);
    record.bottleneck = std::move(cause.words);
}

}  // namespace rnicsim::recording
