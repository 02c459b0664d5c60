#pragma once

#include "testbench/exec/program.h"

namespace rnicsim::exec::verbs {

// Null unless the QP is in a context that the process holds. Its qp_context and event_handler are taken.
ib_qp* find_qp(Program& program, std::uint32_t qp_num);

}  // namespace rnicsim::exec::verbs
