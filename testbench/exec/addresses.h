// The simulated hosts' addresses, in commands and for the programs' own sockets.
#pragma once

#include <string>

#include "testbench/bench/system.h"
#include "testbench/exec/service.h"
#include "testbench/scenario/scenario.h"

namespace rnicsim::exec {

// Replaces each {hostN} by the first address of that host. Throws InputError.
std::string insert_addresses(std::string_view text, const scenario::Scenario& scenario);

void add_addresses(Service& service, const bench::System& system);

}  // namespace rnicsim::exec
