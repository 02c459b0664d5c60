// What Linux tells of a real thread.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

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
    // It sleeps in a system call that a probe can turn into a wait in simulated time.
    bool blocked_visibly() const;

private:
    std::string directory_;
    Descriptor file_;
};

// Whether no thread of the process is running or ready to run.
bool all_asleep(pid_t pid);

}  // namespace rnicsim::exec
