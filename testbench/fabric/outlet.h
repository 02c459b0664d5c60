// Where frames leave the simulation and enter it. No SystemC.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "model/sim/delay_line.h"
#include "testbench/fabric/network.h"

namespace rnicsim::fabric {

// Puts something outside the simulation at the end of a host's link, with that link's delay and faults.
// The host's own NIC hears nothing from then on, and must send nothing.
class Outlet {
public:
    // Called as a frame's last bit arrives. Pause frames come too.
    using Listener = std::function<void(const wire::Packet&)>;

    Outlet(Network& network, std::uint32_t host, Listener listener);

    // A frame without its FCS, whose last bit leaves at `sent` or, if that has passed, now. It has at least
    // an Ethernet header.
    wire::PacketPtr send(std::span<const std::uint8_t> frame, Time sent = {});

private:
    void take(Frame& frame, Time arrival);
    void deliver(wire::PacketPtr& packet) { listener_(*packet); }

    Network& network_;
    std::uint32_t host_;
    Listener listener_;
    sim::DelayLine<wire::PacketPtr> arriving_;
};

}  // namespace rnicsim::fabric
