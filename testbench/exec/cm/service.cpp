#include "testbench/exec/service.h"

namespace rnicsim::exec {

void add_cm(Service& /*service*/) {}

}  // namespace rnicsim::exec
