// The protocol checker on the frames of a run.
#pragma once

#include <rnicsim/results.h>

#include <filesystem>

#include "testbench/bench/system.h"
#include "traces/check/printer.h"

namespace rnicsim::recording {

// It takes each frame once, as it leaves its NIC. So it sees all that is sent, in order, and nothing of what
// the network's faults do to it. Only what comes from outside the simulation is taken as it arrives.
class LiveCheck : private check::Listener {
public:
    // Writes the JSON of `rnicsim check` to `file`, unless that is empty. Throws std::runtime_error.
    LiveCheck(const scenario::Scenario& scenario, std::filesystem::path file);

    void attach(const scenario::Scenario& scenario, const bench::System& system);
    // Sets `check`. A violation is a failure.
    void finish(Results& results);

private:
    // Numbers frames as its capture does.
    struct Port {
        std::string capture;
        std::uint64_t frames = 0;
    };

    void take(std::size_t port, Time time, nic::Direction direction, const wire::Packet& packet);
    check::Printer::Place locate(std::uint64_t number) const;
    void found(const check::Violation& violation) override;
    void ended(const check::Connection& connection) override;

    bool external_;
    std::filesystem::path path_;
    check::File file_;
    std::optional<check::Printer> printer_;
    std::optional<check::Checker> checker_;  // until the run has ended
    std::vector<Port> ports_;
    std::vector<std::string> failures_;
};

}  // namespace rnicsim::recording
