// The failures that a user has asked for.
#pragma once

#include <rnicsim/bring_up.h>

#include "model/abi/generated/values.h"
#include "model/sim/block.h"

namespace rnicsim::nic {

class Faults : public sim::Block {
public:
    using Kind = DeviceFault::Kind;

    explicit Faults(const Block& parent) : Block(parent, "faults") {}

    // Throws std::invalid_argument.
    void inject(const DeviceFault& fault);
    bool armed(Kind kind) const { return armed_[static_cast<std::size_t>(kind)].count != 0; }
    // To be asked once for each operation of that kind.
    bool strikes(Kind kind) { return armed(kind) && take_turn(kind); }
    abi::CommandStatus command_status() const {
        return abi::CommandStatus{armed_[static_cast<std::size_t>(Kind::command_error)].status};
    }

private:
    struct Armed {
        std::uint32_t count = 0;
        std::uint32_t skip = 0;
        std::uint8_t status = 0;
    };

    bool take_turn(Kind kind);

    std::array<Armed, DeviceFault::names.size()> armed_{};
    std::uint64_t& injected_ = counter("injected", "Commands, transfers and interrupts that a fault has hit");
};

}  // namespace rnicsim::nic
