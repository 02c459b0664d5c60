#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "testbench/bench/system.h"

namespace rnicsim::bench {

// Recognises a run that has events for ever but gets nowhere: endless RNR retries, or polls of a CQ that
// nothing will complete.
class Watchdog {
public:
    static constexpr std::chrono::seconds patience{5};

    Watchdog(const System& system, const host::Threads& threads) : system_(system), threads_(threads) {}

    // Call it from time to time.
    bool stuck();
    // Who waits for what, a line each.
    std::vector<std::string> describe() const;
    // Grows whenever a NIC gets somewhere.
    std::uint64_t device_progress() const;
    // The part of describe() that is about QPs.
    std::vector<std::string> describe_devices() const;

private:
    const System& system_;
    const host::Threads& threads_;
    std::uint64_t progress_ = 0;
    Time last_change_{};
    Time next_look_{};
};

}  // namespace rnicsim::bench
