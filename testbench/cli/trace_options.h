// The options of `rnicsim run` that ask for traces and limit them.
#pragma once

#include <rnicsim/testbench.h>

#include <set>
#include <string>

#include "testbench/cli/commands.h"
#include "testbench/scenario/scenario.h"

namespace rnicsim::cli {

// Throws InputError.
void read_traces(const RunArguments& arguments, RunOptions& options);
// The captures, timeline and check.json that the run will write. Throws InputError if the scenario cannot
// give what the options ask for.
std::set<std::string> trace_files(const RunOptions& options, const scenario::Scenario& scenario);

// As "1" or "host1". Throws params::ValueError.
std::size_t parse_host(std::string_view text);

}  // namespace rnicsim::cli
