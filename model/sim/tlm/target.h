#pragma once

#include <tlm>

#include "model/sim/tlm/kernel.h"

namespace rnicsim::sim {

// The target side of the base protocol. Blocking and non-blocking calls both complete at once,
// with an annotated delay. It works on the model alone, and notifies no SystemC event.
class Target : public tlm::tlm_fw_transport_if<> {
public:
    // Binds itself to the socket, which its module owns.
    Target(Kernel& kernel, tlm::tlm_target_socket<>& socket) : kernel_(kernel) { socket.bind(*this); }

    void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) final;
    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) final;
    bool get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi) override;
    unsigned transport_dbg(tlm::tlm_generic_payload& payload) override;

protected:
    // Serves a transaction that takes effect at `time`, sets its status and returns how long it takes.
    virtual Time access(tlm::tlm_generic_payload& payload, Time time) = 0;

private:
    friend class Initiator;

    Kernel& kernel_;
};

}  // namespace rnicsim::sim
