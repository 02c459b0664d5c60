// What `rnicsim exec` shares with `rnicsim run`.
#pragma once

#include <rnicsim/testbench.h>

#include <functional>
#include <memory>

#include "testbench/cli/commands.h"
#include "testbench/scenario/scenario.h"

namespace rnicsim::cli {

struct Loaded {
    scenario::Scenario scenario;
    std::unique_ptr<Testbench> bench;
};

struct RunStyle {
    bool progress_bar = true;
    bool files = true;
    // Comes just before the simulation, once the output directory is there.
    std::function<void()> begin;
    // Prints in place of the summary.
    std::function<void(const Results&)> conclude;
};

int run(const RunArguments& arguments, const Loaded& loaded, const RunStyle& style);

}  // namespace rnicsim::cli
