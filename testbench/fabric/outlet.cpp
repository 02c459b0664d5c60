#include "testbench/fabric/outlet.h"

#include <algorithm>
#include <utility>

namespace rnicsim::fabric {

Outlet::Outlet(Network& network, std::uint32_t host, Listener listener)
    : network_(network),
      host_(host),
      listener_(std::move(listener)),
      arriving_(network.scheduler(), sim::Callback<wire::PacketPtr&>::to<&Outlet::deliver>(this)) {
    network.connect(host, Link::Receiver::to<&Outlet::take>(this));
}

wire::PacketPtr Outlet::send(std::span<const std::uint8_t> frame, Time sent) {
    wire::PacketPtr packet = network_.context().packets.from_bytes(frame);
    network_.send(host_, packet, std::max(sent, network_.now()));
    return packet;
}

void Outlet::take(Frame& frame, Time arrival) {
    if (frame.changed) restamp(frame, network_.context().packets);
    arriving_.push(arrival, std::move(frame.packet));
}

}  // namespace rnicsim::fabric
