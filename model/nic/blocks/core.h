#pragma once

#include <rnicsim/congestion.h>

#include "model/nic/blocks/bus_master.h"
#include "model/nic/blocks/cache.h"
#include "model/nic/blocks/objects.h"
#include "model/nic/blocks/receive_buffer.h"
#include "model/nic/blocks/wqe_units.h"
#include "model/nic/follower.h"
#include "model/pcie/dma.h"

namespace rnicsim::nic {

// What nearly every block of a NIC needs: its configuration, its objects and the way to host memory.
struct Core : sim::Block {
    static constexpr std::uint32_t small_context_bytes = 64;
    static constexpr std::uint64_t device_memory_address = std::uint64_t{abi::device_memory_space} << 32U;

    Core(sim::Context& context, std::string path, const Setup& nic_setup, pcie::Bus& bus)
        : Block(context, std::move(path)), setup(nic_setup), bus_master(*this, pci, faults, bus) {}

    const Setup setup;
    const Config& config = setup.config;
    Objects objects{config};
    ReceiveBuffer receive_buffer{config.rx_buffer};
    pcie::Link link{*this, config.pcie};
    ConfigSpace pci{setup};
    Faults faults{*this};
    BusMaster bus_master;
    pcie::Dma dma{link, bus_master, {device_memory_address, abi::device_memory_size}};
    Cache qp_cache{
        *this, "qp_cache", link, config.cache, config.cache.qp_entries, config.cache.qp_context_size};
    Cache cq_cache{*this, "cq_cache", link, config.cache, config.cache.cq_entries, small_context_bytes};
    WqeUnits wqe_units{*this, config};
    Follower* follower = nullptr;
    // Each WQE as the NIC takes it, whole but unchecked, and each CQE as it is made.
    sim::Probe<const Qp&, std::span<const std::uint8_t>> send_wqe_probe;
    sim::Probe<std::uint32_t /*QP or SRQ number*/, bool /*shared*/, std::span<const std::uint8_t>>
        recv_wqe_probe;
    sim::Probe<const Cq&, const abi::Cqe&> cqe_probe;
    sim::Probe<const Eq&, const abi::Eqe&> eqe_probe;
    sim::Probe<std::uint32_t /*vector*/> interrupt_probe;
    sim::Probe<std::span<const std::uint8_t>, bool /*done*/> command_probe;
    CongestionControlFactory congestion_control;  // the user's, if any
    bool fatal = false;                           // only a reset helps
};

}  // namespace rnicsim::nic
