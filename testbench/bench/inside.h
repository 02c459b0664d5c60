// The parts of a Testbench, for a layer of this project that runs on top of it.
#pragma once

#include <rnicsim/testbench.h>

#include <functional>
#include <memory>

#include "testbench/bench/system.h"

namespace rnicsim::bench {

class Watchdog;

struct Inside {
    // `file`, which may be empty, and `overrides` are what it was loaded from. Throws InputError.
    static std::unique_ptr<Testbench> build(scenario::Scenario scenario, const std::filesystem::path& file,
                                            const std::vector<std::string>& overrides);
    static Inside of(Testbench& bench);

    const scenario::Scenario& scenario;
    sim::Context& context;
    host::Threads& threads;
    host::Cluster& cluster;
    System& system;
    const Watchdog& watchdog;
    // Ends the run as RunOptions::progress can.
    std::function<void()> stop;
    // If set, it may add failures, once the threads have stopped and before the results are judged.
    std::function<void(Results&)>& finish;
};

}  // namespace rnicsim::bench
