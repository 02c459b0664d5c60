// What Linux tells of a real thread.
#pragma once

#include <sys/types.h>

#include <chrono>

#include "testbench/exec/descriptor.h"

namespace rnicsim::exec {

class TaskStatus {
public:
    enum class State { running, asleep, gone };
    struct Sample {
        State state = State::gone;
        std::chrono::milliseconds cpu{};
    };

    TaskStatus() = default;
    TaskStatus(pid_t pid, pid_t tid);

    Sample sample() const;

private:
    Descriptor file_;
};

// Whether no thread of the process is running or ready to run.
bool all_asleep(pid_t pid);

}  // namespace rnicsim::exec
