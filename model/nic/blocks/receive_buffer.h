// Counts the bytes that have arrived and have yet to reach host memory. All ports share it, as they do PCIe.
#pragma once

#include <cstdint>
#include <vector>

#include "model/sim/callback.h"

namespace rnicsim::nic {

class ReceiveBuffer {
public:
    explicit ReceiveBuffer(std::uint32_t size) : size_(size) {}

    // Called with true when the buffer fills, and with false once it has drained to half.
    void on_congestion(sim::Callback<bool> handler) { handlers_.push_back(handler); }

    std::uint64_t used() const { return used_; }
    bool full() const { return used_ >= size_; }

    void charge(std::uint32_t bytes) {
        used_ += bytes;
        if (!congested_ && full()) announce(true);
    }
    void refund(std::uint32_t bytes) {
        used_ -= bytes;
        if (congested_ && used_ <= size_ / 2) announce(false);
    }

private:
    [[gnu::noinline]] void announce(bool congested) {
        congested_ = congested;
        for (const auto& handler : handlers_) handler(congested);
    }

    std::uint64_t size_;
    std::uint64_t used_ = 0;
    bool congested_ = false;
    std::vector<sim::Callback<bool>> handlers_;
};

}  // namespace rnicsim::nic
