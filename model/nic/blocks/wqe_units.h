// The processing units that turn send WQEs into packets. They set the NIC's message rate.
#pragma once

#include <algorithm>

#include "model/nic/config/config.h"
#include "model/sim/block.h"
#include "model/sim/fifo.h"

namespace rnicsim::nic {

// A WQE holds a unit until its QP's context is there, and for `cycles.wqe` after that, so each context miss
// lowers the rate. The WQE's first packet does not wait for that time to end.
class WqeUnits : public sim::Block {
public:
    WqeUnits(const Block& parent, const Config& config)
        : Block(parent, "wqe_units"), cost_(config.time_of(config.cycles.wqe)) {
        for (std::uint32_t i = 0; i < config.wqe_units; ++i) free_.push(Time{});
    }

    // Begins a WQE now. Returns when the next can begin.
    Time take(Time context_ready) {
        const Time begin = std::max(now(), free_.pop());
        const Time end = std::max(begin, context_ready) + cost_;
        busy_time_ += static_cast<std::uint64_t>((end - begin).count());
        free_.push(end);
        for (std::uint32_t i = free_.size() - 1; i > 0 && end < free_[i - 1]; --i)
            std::swap(free_[i], free_[i - 1]);
        stalls_ += free_.front() > now() ? 1 : 0;
        return free_.front();
    }
    // In picoseconds, summed over the units.
    const std::uint64_t& busy_time() const { return busy_time_; }

private:
    const Time cost_;
    sim::Fifo<Time> free_;  // when each unit is, earliest first
    std::uint64_t busy_time_ = 0;

    std::uint64_t& stalls_ = counter("stalls", "WQEs that took the last free unit");
};

}  // namespace rnicsim::nic
