#include "testbench/exec/service.h"

namespace rnicsim::exec {

void add_verbs(Service& /*service*/) {}

}  // namespace rnicsim::exec
