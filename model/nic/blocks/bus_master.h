// Stands between the NIC and host memory, and fails the transfers that are not allowed or meet a fault.
#pragma once

#include "model/nic/blocks/config_space.h"
#include "model/nic/blocks/faults.h"
#include "model/pcie/dma.h"

namespace rnicsim::nic {

// A transfer that has failed here still goes to the bus, which keeps its place in the order.
class BusMaster final : public pcie::Bus, private sim::Block {
public:
    BusMaster(const Block& parent, const ConfigSpace& config, Faults& faults, pcie::Bus& bus)
        : Block(parent, "bus_master"), config_(config), faults_(faults), bus_(bus) {}

    void read(pcie::Transfer& transfer) override {
        if (!all_pass(Faults::Kind::dma_read_error)) check(transfer, Faults::Kind::dma_read_error, "read");
        bus_.read(transfer);
    }
    void write(pcie::Transfer& transfer) override {
        if (!all_pass(Faults::Kind::dma_write_error)) check(transfer, Faults::Kind::dma_write_error, "write");
        bus_.write(transfer);
    }

    // What a reset cuts off is nobody's mistake.
    bool resetting = false;

private:
    bool all_pass(Faults::Kind fault) const {
        return config_.command().bus_master() && !faults_.armed(fault);
    }

    [[gnu::cold, gnu::noinline]] void check(pcie::Transfer& transfer, Faults::Kind fault,
                                            std::string_view what) {
        if (transfer.length == 0 || transfer.local) return;
        if (config_.command().bus_master()) {
            if (faults_.strikes(fault)) transfer.failed = true;
            return;
        }
        transfer.failed = true;
        ++refused_;
        if (resetting) return;
        warn("DMA {} of {} bytes at {:#x} refused: set command.bus_master in configuration space", what,
             transfer.length, transfer.address);
    }

    const ConfigSpace& config_;
    Faults& faults_;
    pcie::Bus& bus_;
    std::uint64_t& refused_ = counter("refused", "DMA transfers refused while bus mastering was off");
};

}  // namespace rnicsim::nic
