// Unmodified programs on the hosts of a testbench.
#pragma once

#include <rnicsim/testbench.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rnicsim::exec {

enum class Clock { sim, real };
enum class Stream { output, errors };

struct Command {
    std::size_t host = 0;
    std::string text;  // for /bin/sh; {host0} stands for the address of host 0
};

struct SessionOptions {
    std::vector<Command> commands;
    Clock clock = Clock::sim;  // always real with an external link
    // Gets what the programs write, a line at a time and without its end.
    std::function<void(std::size_t host, Stream, std::string_view line)> write;
    // Asked while the simulation stands still, and RunOptions::progress is not.
    std::function<bool()> stop_requested;
};

// Make it before the testbench runs, and destroy it first. A command that fails is a failure of the run.
class Session {
public:
    // Throws InputError, or std::runtime_error if the machine cannot run programs.
    Session(Testbench& bench, SessionOptions options);
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

private:
    class Supervisor;

    std::unique_ptr<Supervisor> supervisor_;
};

}  // namespace rnicsim::exec
