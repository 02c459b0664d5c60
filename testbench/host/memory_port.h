#pragma once

#include <cstdint>
#include <tlm>

#include "model/sim/block.h"
#include "model/sim/tlm/target.h"
#include "testbench/host/memory.h"

namespace rnicsim::host {

// Memory as the device sees it. The NIC models all latency, so an access takes no time here.
class MemoryPort final : private sim::Target {
public:
    MemoryPort(sim::Kernel& kernel, tlm::tlm_target_socket<>& socket, const sim::Block& host, Memory& memory);

    // Withdraws DMI.
    void revoke(const Allocation& allocation);

private:
    Time access(tlm::tlm_generic_payload& payload, Time time) override;
    void refuse(tlm::tlm_generic_payload& payload, std::string_view reason);
    bool get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi) override;
    unsigned transport_dbg(tlm::tlm_generic_payload& payload) override;

    tlm::tlm_target_socket<>& socket_;
    const sim::Block& host_;
    Memory& memory_;
    std::uint64_t& unmapped_;
    bool granted_ = false;
};

}  // namespace rnicsim::host
