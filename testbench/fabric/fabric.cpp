#include "testbench/fabric/fabric.h"

#include "model/sim/tlm/frame_socket.h"

namespace rnicsim::fabric {

class Fabric::Plug : public sc_core::sc_module {
public:
    tlm::tlm_target_socket<> in{"in"};
    tlm::tlm_initiator_socket<> out{"out"};

    Plug(const sc_core::sc_module_name& name, sim::Kernel& kernel, Network& network, std::uint32_t host)
        : sc_module(name),
          network_(network),
          host_(host),
          sender_(kernel, out),
          receiver_(kernel, in, sim::FrameReceiver::Handler::to<&Plug::take>(this)) {
        network.connect(host, Link::Receiver::to<&Plug::deliver>(this));
    }

private:
    void take(wire::PacketPtr packet, Time sent) { network_.send(host_, std::move(packet), sent); }

    void deliver(Frame& frame, Time arrival) {
        if (frame.changed) restamp(frame, network_.context().packets);
        sender_.send(std::move(frame.packet), arrival);
    }

    Network& network_;
    std::uint32_t host_;
    sim::FrameSender sender_;
    sim::FrameReceiver receiver_;
};

Fabric::Fabric(const sc_core::sc_module_name& name, sim::Kernel& kernel, const NetworkConfig& config,
               std::span<const Fault> faults, std::span<const wire::Mac> macs, std::uint32_t port)
    : sc_module(name), Network(kernel.context(), basename(), config, faults, macs, port) {
    for (std::uint32_t host = 0; host < config.hosts; ++host)
        plugs_.push_back(std::make_unique<Plug>(fmt::format("plug{}", host).c_str(), kernel, *this, host));
}

Fabric::~Fabric() = default;

void Fabric::attach(std::uint32_t host, tlm::tlm_initiator_socket<>& nic_tx,
                    tlm::tlm_target_socket<>& nic_rx) {
    nic_tx.bind(plugs_.at(host)->in);
    plugs_.at(host)->out.bind(nic_rx);
}

}  // namespace rnicsim::fabric
