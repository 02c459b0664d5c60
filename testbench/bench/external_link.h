// Host 0's link to the outside: `network.external`.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "model/nic/observer.h"
#include "model/sim/rate.h"
#include "testbench/bench/frame_device.h"
#include "testbench/fabric/outlet.h"
#include "testbench/host/neighbours.h"
#include "testbench/host/node.h"

namespace rnicsim::bench {

// The outside takes the place of host 1 on a direct cable, so that delay and faults apply as on any link.
class ExternalLink : public sim::Block {
public:
    static constexpr std::uint32_t seat = 1;

    struct Inside {
        host::Cluster& cluster;
        host::Node& node;
        nic::FrameProbe& frames;  // at its port
        std::function<void(bool)> set_carrier;
    };

    // Starts real time, and takes over the network's carrier. Throws InputError.
    ExternalLink(const fabric::NetworkConfig& config, fabric::Network& network, Inside inside);

private:
    using Bytes = std::vector<std::uint8_t>;

    static constexpr std::size_t longest_frame = 16384;

    void read();
    void listen();
    void write(const wire::Packet& packet);
    bool holds(std::span<const std::uint8_t> frame) const;
    void let_in(Bytes& frame) { outlet_.send(frame); }
    void let_out(Bytes& frame);
    void drain();
    void send_for_host(wire::PacketPtr packet);
    void look_for_peer();
    void set_peer(bool present);
    void linger();

    std::unique_ptr<FrameDevice> device_;
    fabric::Network& network_;
    Inside inside_;
    sim::Rate rate_;
    const Time connect_delay_;
    fabric::Outlet outlet_;
    host::Neighbours neighbours_;
    sim::Timer looking_;
    sim::Timer reading_;
    sim::Timer draining_;
    sim::DelayLine<Bytes> requests_in_;
    sim::DelayLine<Bytes> requests_out_;

    std::array<std::uint8_t, longest_frame + 1> buffer_{};
    Time wire_free_{};
    // What the peer has had no room for. A Unix socket holds as few as ten datagrams.
    std::deque<Bytes> backlog_;
    Time last_frame_ = Time::min();
    bool peer_ = false;
    bool cable_ = true;  // faults take it away

    std::uint64_t& tx_frames_ = counter("tx_frames", "Frames given to the outside");
    std::uint64_t& rx_frames_ = counter("rx_frames", "Frames taken from the outside");
    std::uint64_t& bad_lengths_ = counter("dropped_bad_length", "Datagrams too short or long for a frame");
    std::uint64_t& overflows_ = counter("dropped_backlog_full", "Frames that the peer was too slow for");
    std::uint64_t& unheard_ = counter("dropped_no_peer", "Frames on their way out when the peer went");
    std::uint64_t& peer_losses_ = counter("peer_losses", "Times that the peer went away");
};

}  // namespace rnicsim::bench
