// What one lap of a spin reads. Only a change there can end the spin, so no other write need wake its thread.
#pragma once

#include <ucontext.h>

#include "testbench/exec/protocol.h"

namespace rnicsim::preload {

class LapReads {
public:
    // Of the instruction that is about to run.
    void note(const mcontext_t& machine);
    // None if the lap did more than load, compare and branch.
    exec::SpinReads all() const { return understood_ ? reads_ : exec::SpinReads{}; }

private:
    exec::SpinReads reads_;
    bool understood_ = true;
};

}  // namespace rnicsim::preload
