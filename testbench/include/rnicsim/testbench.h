// Hosts, their NICs and the network between them, built from a scenario.
#pragma once

#include <rnicsim/bring_up.h>
#include <rnicsim/host.h>
#include <rnicsim/results.h>
#include <rnicsim/time.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rnicsim {

namespace bench {
struct Inside;
}

// A scenario or an option that cannot be used. The text names file, line, key and what would be valid.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// `info` explains ordinary protocol events (a drop, a NAK); `warning` is misuse or failure.
enum class LogLevel { info, warning, off };

struct Progress {
    double fraction = 0;  // of the workloads, from 0 to 1
    Time time{};
};

// What to decode of the traffic between a NIC and its driver.
struct LogSelection {
    LogTopics topics = log_topic::none;
    std::optional<std::size_t> host;  // by default every host
};

// What each RTL block leaves, in files named as host0.nic.tx.icrc.fst.
struct RtlTraces {
    std::filesystem::path directory;  // made if need be
    bool wave = false;                // .fst
    bool vectors = false;             // .vec: its transactions, for `rnicsim rtl`
    bool coverage = false;            // .cov: for verilator_coverage, from a module built with COVERAGE
};

// What captures and the timeline keep. Times count from the end of set-up, as those of faults do.
struct TraceLimits {
    std::vector<std::size_t> hosts;  // by default all
    std::optional<Time> from;        // by default set-up is kept too
    Time until = never;
};

struct RunOptions {
    // If set, host<N>.pcap is written there, and for a second port host<N>-port2.pcap. The directory is made
    // if need be.
    std::filesystem::path pcap_directory;
    // Called many times a second of host time. False stops the run, whose results are then partial.
    std::function<bool(const Progress&)> progress;
    LogLevel log_level = LogLevel::warning;
    // Gets every line, as "12.480us host0.nic: ...". By default lines go to standard error, and a block
    // that keeps warning is silenced.
    std::function<void(LogLevel, std::string_view)> log;
    // False keeps sc_time_stamp() level with the model: slower, with the same results.
    bool run_ahead = true;
    // Their lines come as `info`, whatever the level is, unless it is `off`.
    std::vector<LogSelection> log_topics;
    RtlTraces rtl_traces;
    // If set, the life of each send work request is written there, for Perfetto.
    std::filesystem::path timeline_file;
    TraceLimits trace_limits;
    // Measures what a report shows. The results stay the same.
    bool record = false;
    // Holds every frame against the protocols' rules; a violation is a failure. If `check_file` is set, they
    // and a summary of each connection are written there as JSON.
    bool check = false;
    std::filesystem::path check_file;
};

// A process may build, run and destroy any number of them, from one thread.
class Testbench {
public:
    // Each override is KEY=VALUE, as for --set. Both throw InputError.
    // File names in the text are relative to the working directory.
    static std::unique_ptr<Testbench> from_yaml(std::string_view text,
                                                const std::vector<std::string>& overrides = {});
    static std::unique_ptr<Testbench> from_file(const std::filesystem::path& path,
                                                const std::vector<std::string>& overrides = {});
    // Unwinds the threads that have not ended.
    ~Testbench();
    Testbench(const Testbench&) = delete;
    Testbench& operator=(const Testbench&) = delete;

    std::size_t host_count() const;
    std::size_t workload_count() const;
    // Throws std::out_of_range.
    Host& host(std::size_t index);
    // The present value of a counter, as "host0.nic.port.tx_frames". Throws std::out_of_range.
    std::uint64_t counter(std::string_view name) const;

    // Runs until every thread and workload has ended, or nothing can make progress. Call it once.
    // Rethrows what a thread threw. Throws InputError, before anything runs, if a trace cannot be opened or
    // the log names no host of this testbench.
    Results run(const RunOptions& options = {});

private:
    friend bench::Inside;
    class Impl;
    explicit Testbench(std::unique_ptr<Impl> impl);

    std::unique_ptr<Impl> impl_;
};

}  // namespace rnicsim
