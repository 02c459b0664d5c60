// What a run takes from the real machine, and gives back however it ends.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "testbench/exec/descriptor.h"

namespace rnicsim::exec {

// A private directory, a range of loopback addresses, and the commands' processes. Should the simulator be
// killed, a process that does nothing else clears up.
class Workspace {
public:
    // Throws std::runtime_error.
    Workspace();
    ~Workspace();
    Workspace(const Workspace&) = delete;
    Workspace& operator=(const Workspace&) = delete;

    const std::filesystem::path& directory() const { return directory_; }
    // The first of this run's loopback addresses.
    std::uint32_t network() const { return network_; }

    // Runs the text by /bin/sh with the library preloaded, in a session of its own. Leave the process
    // unreaped, so that its group's number is not used again. Throws std::system_error.
    pid_t launch(const std::string& text, std::size_t index, int output, int errors);
    // Kills and reaps all that descends from the commands.
    void end_processes();

private:
    void start_janitor();
    void claim_network();
    void clear_up();

    std::filesystem::path directory_;
    pid_t janitor_ = 0;
    Descriptor to_janitor_;
    Descriptor claim_;
    std::uint32_t network_ = 0;
    std::vector<pid_t> groups_;
};

}  // namespace rnicsim::exec
