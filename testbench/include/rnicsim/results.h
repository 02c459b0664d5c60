// What a run of a Testbench gives. The names are those of results.json.
#pragma once

#include <rnicsim/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rnicsim {

// A row of flows.csv.
struct FlowResult {
    std::uint32_t source = 0;  // the hosts that the data leaves and reaches
    std::uint32_t destination = 0;
    std::uint32_t source_node = 0;  // their numbers in a topology file, or else the same
    std::uint32_t destination_node = 0;
    std::uint32_t line = 0;  // in the file that is replayed, or 0
    std::uint32_t port = 0;  // HPCC's destination port
    std::uint64_t bytes = 0;
    Time start{};      // from the end of set-up
    Time fct = never;  // `never` unless it has completed
    Time ideal_fct{};

    double slowdown() const {
        return static_cast<double>(fct.count()) / static_cast<double>(ideal_fct.count());
    }
};

// Of the kinds flows, pattern and replay.
struct FlowResults {
    double duration_ns = 0;
    double slowdown_p50 = 0;
    double slowdown_p99 = 0;
    std::vector<FlowResult> each;  // in the order in which they started
};

// Of kind random.
struct CoverageResults {
    // Every bin within the weights' reach, as "write/SQD/SUCCESS" or "size/zero".
    std::map<std::string, std::uint64_t> hits;

    // The bins without a hit.
    std::vector<std::string> holes() const;
};

struct WorkloadResults {
    struct Latency {
        double min = 0;
        double p50 = 0;
        double p99 = 0;
        double max = 0;
    };

    std::string name;
    std::uint64_t messages = 0;  // that completed successfully, warm-up apart
    std::uint64_t bytes = 0;
    std::uint64_t verified_bytes = 0;
    std::map<std::string, std::uint64_t> errors;  // completions by status, as "RETRY_EXC_ERR"
    double goodput_gbps = 0;
    double rate_mops = 0;
    Latency latency_ns;
    std::vector<std::string> ece;
    std::uint64_t lost_messages = 0;  // UC and UD, where `messages` counts those that arrived
    std::optional<FlowResults> flows;
    std::optional<CoverageResults> coverage;
};

// One kind of RTL block, over all the NICs that have it.
struct CosimResults {
    std::uint64_t compared = 0;  // transactions
    std::uint64_t mismatches = 0;
    std::uint64_t cycles = 0;        // for which its clock ran
    std::uint64_t qps_in_model = 0;  // qp_engine: QPs that used something that the RTL lacks
};

// Of the protocol checker.
struct CheckResults {
    std::uint64_t frames = 0;  // of RoCE and iWARP
    std::uint64_t connections = 0;
    std::uint64_t violations = 0;
};

// One entry of the scenario's `expect`.
struct ExpectationOutcome {
    std::string path;
    std::string expected;  // as "327680000", "at least 250" or "90.6 to 92.6"
    std::string actual;
    bool met = false;
};

struct Results {
    struct Totals {
        std::uint64_t data_packets = 0;
        std::uint64_t retransmitted_packets = 0;
        std::uint64_t dropped_packets = 0;
        std::uint64_t pause_frames = 0;
    };

    std::uint64_t seed = 0;
    bool ok = false;       // there is no failure
    bool partial = false;  // the run was stopped on request, which counts as a failure
    // One line each: wrong data, an error completion, a missed expectation, who waits for what.
    // They may quote the scenario's text as it is.
    std::vector<std::string> failures;
    std::uint64_t sim_time_ns = 0;
    std::vector<WorkloadResults> workloads;  // in the scenario's order
    Totals totals;
    std::map<std::string, std::uint64_t> counters;  // as "host0.nic.port.tx_frames"
    std::vector<ExpectationOutcome> expectations;   // not judged in a partial run
    std::map<std::string, CosimResults> cosim;      // by block, as "icrc"
    std::optional<CheckResults> check;              // with RunOptions::check
    // With RunOptions::record: what limited the run, in a sentence, and the text of record.json.
    std::string bottleneck;
    std::string record;

    // Throws std::out_of_range.
    const WorkloadResults& workload(std::string_view name) const;
    // The text of results.json.
    std::string to_json() const;
};

}  // namespace rnicsim
