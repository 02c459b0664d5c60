// What one lap of a spin reads. While that stays the same, so does the next lap, which then need not be
// stepped through.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

namespace rnicsim::preload {

class LapReads {
public:
    // Of the instruction that is about to run.
    void note(const mcontext_t& machine);
    // False too if the lap did more than load, compare and branch.
    bool unchanged() const;

private:
    struct Read {
        const std::uint8_t* address = nullptr;
        std::size_t size = 0;
        std::uint64_t value = 0;
    };

    std::array<Read, 6> reads_{};
    std::size_t count_ = 0;
    bool understood_ = true;
};

}  // namespace rnicsim::preload
