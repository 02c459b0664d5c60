// An Ethernet port: serialises frames, sends and obeys pauses, and loops back what is addressed to itself or
// a group.
#pragma once

#include "model/nic/blocks/core.h"
#include "model/nic/blocks/ticket.h"
#include "model/nic/observer.h"
#include "model/sim/block.h"
#include "model/sim/delay_line.h"
#include "model/sim/rate.h"
#include "model/wire/ethernet.h"

namespace rnicsim::nic {

// Takes a frame as it starts to leave, with the time at which its last bit will have.
using WireOut = sim::Callback<wire::PacketPtr&&, Time>;

class Port : public sim::Block {
public:
    Port(Core& core, WireOut wire, unsigned index = 0);
    // `sent`: the frame has left the transmit buffer. `received`: one has crossed the receive pipeline.
    void attach(sim::Callback<Ticket&> sent, sim::Callback<wire::PacketPtr&> received);

    // The frame is ready after the transmit pipeline's depth. A higher priority goes first, and within
    // one, urgent frames pass the others.
    void transmit(Ticket&& ticket);
    void receive(wire::PacketPtr&& packet, Time arrival);

    // Loopback needs no link.
    bool link_up() const { return link_up_; }
    void set_link(bool up);

    FrameProbe probe;

private:
    struct Waiting {
        Time ready{};
        Ticket ticket;
    };

    struct Level {
        sim::Fifo<Waiting> urgent;
        sim::Fifo<Waiting> ordinary;
        Time paused_until{};

        Time ready() const {
            return std::max(paused_until, std::min(urgent.empty() ? never : urgent.front().ready,
                                                   ordinary.empty() ? never : ordinary.front().ready));
        }
    };

    void schedule();
    Ticket take_next();
    void send_next();
    void send(wire::PacketPtr&& packet, std::uint32_t length);
    void turn_round(Time ready, Ticket& ticket);
    void hear_own(const wire::Packet& multicast);
    bool take_pause(const wire::Packet& packet, Time arrival);
    void loop_back(Ticket& ticket);
    void arrive(wire::PacketPtr& packet);
    void capture(wire::PacketPtr& packet) { probe(now(), Direction::receive, *packet); }
    void pause(wire::Pause& pause);
    void congestion_changed(bool congested);
    void announce_pause();
    void send_pause();

    const sim::Rate rate_;
    const std::uint32_t mtu_;
    const wire::Mac mac_;
    const bool pfc_;
    const ReceiveBuffer& buffer_;
    Follower* const& follower_;
    const Time port_latency_;
    const Time tx_latency_;
    const Time rx_latency_;
    WireOut wire_;
    sim::Callback<Ticket&> sent_;
    sim::Callback<wire::PacketPtr&> received_;

    unsigned waiting_ = 0;  // a bit for each level that has frames
    sim::Timer sending_;
    sim::Timer refreshing_;
    bool pausing_ = false;
    bool pause_due_ = false;
    bool link_up_ = true;
    Time idle_{};
    std::array<Level, wire::priorities> levels_;
    sim::DelayLine<Ticket> loopback_;
    sim::DelayLine<wire::PacketPtr> arrivals_;
    sim::DelayLine<wire::PacketPtr> captures_;
    sim::DelayLine<wire::Pause> pauses_;

    std::uint64_t tx_frames_ = own_counter(tx_frames_, "tx_frames", "Frames put on the wire");
    std::uint64_t tx_bytes_ =
        own_counter(tx_bytes_, "tx_bytes", "Their bytes, without FCS, preamble and gap");
    std::uint64_t rx_frames_ = own_counter(rx_frames_, "rx_frames", "Frames taken from the wire");
    std::uint64_t rx_bytes_ =
        own_counter(rx_bytes_, "rx_bytes", "Their bytes, without FCS, preamble and gap");
    std::uint64_t& rx_pause_frames_ = counter("rx_pause_frames", "PFC frames among them, resumes included");
    std::uint64_t& tx_pause_frames_ =
        counter("tx_pause_frames", "PFC frames sent for a full receive buffer, resumes included");
    std::uint64_t& rx_buffer_drops_ =
        counter("rx_buffer_drops", "Frames dropped for a full receive buffer, without PFC");
    std::uint64_t& rx_oversize_ = counter("rx_oversize", "Frames dropped as longer than the Ethernet MTU");
    std::uint64_t& loopback_frames_ = counter("loopback_frames", "Frames that the port sent to itself");
    std::uint64_t& tx_link_down_ = counter("tx_link_down", "Frames not sent because the link was down");
    std::uint64_t& rx_link_down_ = counter("rx_link_down", "Frames not received because the link was down");
    std::uint64_t& link_changes_ = counter("link_changes", "Times that the link went down or up");
};

}  // namespace rnicsim::nic
