// Host memory as the NIC reaches it: through its initiator socket, or by DMI where that is offered.
#pragma once

#include <array>

#include "model/pcie/dma.h"
#include "model/sim/tlm/initiator.h"

namespace rnicsim::nic {

// A transaction that the target has not answered holds back the next, which keeps PCIe's order over any
// interconnect. A delay that is only annotated holds back nothing but the transfer's own end.
class DmaSocket final : public pcie::Bus, private sim::Block {
public:
    DmaSocket(sim::Kernel& kernel, std::string path, tlm::tlm_initiator_socket<>& socket,
              sim::CallStyle style);

    void read(pcie::Transfer& transfer) override;
    void write(pcie::Transfer& transfer) override;

private:
    struct Waiting {
        tlm::tlm_command command = tlm::TLM_READ_COMMAND;
        pcie::Transfer transfer;
    };

    // What DMI has granted for one direction; at first nothing.
    struct Region {
        std::uint64_t first = 1;
        std::uint64_t last = 0;
        std::uint8_t* memory = nullptr;
        Time latency{};

        bool holds(const pcie::Transfer& transfer) const {
            return transfer.address >= first && transfer.address <= last &&
                   transfer.length - 1 <= last - transfer.address;
        }
    };

    static constexpr std::size_t most_regions = 8;

    void access(tlm::tlm_command command, pcie::Transfer& transfer);
    void wait(tlm::tlm_command command, pcie::Transfer& transfer);
    void start(tlm::tlm_command command, pcie::Transfer& transfer);
    static void copy(tlm::tlm_command command, const Region& region, const pcie::Transfer& transfer);
    void issue(tlm::tlm_command command, pcie::Transfer& transfer);
    void answered(const sim::Outcome& outcome);
    void ask_for_dmi(tlm::tlm_command command, std::uint64_t address);
    void invalidate(std::uint64_t first, std::uint64_t last);
    void finish(pcie::Transfer& transfer) { transfer.finish(); }

    bool busy_ = false;
    bool draining_ = false;
    sim::Fifo<Waiting> waiting_;
    sim::DelayLine<pcie::Transfer> ends_;
    // These two by command, a read or a write.
    std::array<Region, 2> recent_;
    std::array<std::array<Region, most_regions>, 2> regions_;
    sim::Kernel& kernel_;
    tlm::tlm_initiator_socket<>& socket_;
    sim::Initiator initiator_;
    std::size_t next_region_ = 0;
    Waiting current_;
    std::vector<std::uint8_t> no_bytes_;

    std::uint64_t& errors_ = counter("errors", "DMA transfers that the host refused");
};

}  // namespace rnicsim::nic
