// Watches a run for its report and its traces, without changing it.
#pragma once

#include <rnicsim/testbench.h>

#include <memory>
#include <span>

#include "testbench/bench/system.h"

namespace rnicsim::workloads {
class Workload;
}

namespace rnicsim::recording {

// It must outlive the run.
class Recorder {
public:
    struct Run {
        const sim::Context& context;
        const scenario::Scenario& scenario;
        const bench::System& system;
        const host::Threads& threads;
        std::span<const std::unique_ptr<workloads::Workload>> workloads;
    };

    // Opens the traces. Throws InputError, and has then left the system as it was.
    Recorder(const Run& run, const RunOptions& options);
    ~Recorder();
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    void end_set_up();
    // Closes the traces and ends the protocol check. A trace that could not be written is a failure.
    void stop(Results& results);
    // If the options asked for it, sets `bottleneck` and `record`.
    void describe(Results& results, bool broke_off) const;

private:
    struct Parts;

    std::unique_ptr<Parts> parts_;
};

}  // namespace rnicsim::recording
