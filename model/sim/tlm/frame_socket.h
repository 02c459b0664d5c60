// Ethernet over the TLM-2.0 base protocol: a frame without its FCS is one write to address 0,
// timed at the arrival of its last bit. An ignorable extension spares our own blocks a copy and a decode,
// and two that share a kernel and are bound to each other hand the packet over without a transaction.
#pragma once

#include <tlm>

#include "model/sim/callback.h"
#include "model/sim/tlm/initiator.h"
#include "model/sim/tlm/target.h"

namespace rnicsim::sim {

class FrameSender {
public:
    // Binds itself to the socket, which its module owns.
    FrameSender(Kernel& kernel, tlm::tlm_initiator_socket<>& socket,
                CallStyle style = CallStyle::non_blocking);

    void send(wire::PacketPtr&& packet, Time arrival);
    void on_refusal(Initiator::Refusal handler) { initiator_.on_refusal(handler); }

private:
    void issue(wire::PacketPtr& packet, Time arrival);

    const Kernel& kernel_;
    const Scheduler& scheduler_;
    // The receiver's handler, once it is known to share the kernel.
    Callback<wire::PacketPtr&&, Time> direct_;
    Initiator initiator_;
};

class FrameReceiver final : public Target {
public:
    // The handler runs during the sender's call, so `arrival` usually lies ahead.
    using Handler = Callback<wire::PacketPtr&&, Time>;

    FrameReceiver(Kernel& kernel, tlm::tlm_target_socket<>& socket, Handler handler);

private:
    friend FrameSender;

    Time access(tlm::tlm_generic_payload& payload, Time arrival) override;

    Context& context_;
    Handler handler_;
};

}  // namespace rnicsim::sim
