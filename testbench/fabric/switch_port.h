#pragma once

#include <array>

#include "model/sim/block.h"
#include "model/sim/delay_line.h"
#include "model/sim/rate.h"
#include "model/wire/ethernet.h"
#include "testbench/fabric/config/buffer.h"
#include "testbench/fabric/link.h"
#include "testbench/fabric/plane.h"

namespace rnicsim::fabric {

class Switch;

// Both halves of a switch's port. A frame that waits for its output is charged to the port it came in on,
// from the end of the pipeline until it starts to leave. A flooded frame is stored and charged once, until
// its last copy starts to leave.
class alignas(64) SwitchPort : public sim::Block {
public:
    // Channels 2N and 2N + 1 are the directions of link N.
    SwitchPort(Switch& owner, std::size_t number, std::uint32_t channel, const wire::Mac& mac,
               const BufferPlan::Limits& limits);

    std::uint32_t channel() const { return channel_; }
    // `peer` is null for a host.
    void connect(Link& out, SwitchPort* peer);
    void receive(Frame& frame, Time arrival);
    // Pauses end with the link, and are announced again when it is back.
    void set_link(bool up);

    std::uint64_t dropped() const { return no_route_ + oversize_ + expired_ + buffer_full_; }
    std::uint64_t pause_frames() const { return tx_pauses_; }

private:
    friend class DeadlockSearch;

    struct Queued {
        Frame frame;
        SwitchPort* ingress = nullptr;
        std::uint32_t* copies = nullptr;  // of a flooded frame, that are still queued
    };

    struct alignas(64) Level {
        sim::Fifo<Queued> queue;
        std::uint64_t bytes = 0;
        Time paused_until{};
        std::uint64_t charged = 0;  // what came in here and waits at any port
    };

    struct Reason {
        std::string_view counter;
        std::string_view words;
    };

    void forward(Frame& frame);
    bool admit(Frame& frame);
    void look_up(Frame& frame);
    void flood(const Frame& frame);
    void obey_pause(const wire::Packet& packet);
    void charge(const Frame& frame);
    void refund(std::uint8_t priority, std::uint32_t bytes);
    unsigned pausing() const { return port_full_ ? wire::all_priorities : full_priorities_; }
    void announce_pause();
    void renew_pause();

    bool can_transmit(const Frame& frame) const {
        return waiting_ == 0 && !pause_due_ && now() >= busy_until_ &&
               (now() >= unpaused_from_ || now() >= levels_[frame.priority].paused_until);
    }
    std::array<const void*, 3> sending_lines() const { return {&waiting_, &busy_until_, &next_frame_}; }
    void enqueue(Frame& frame, SwitchPort& ingress);
    void hold(Queued&& queued);
    void serve();
    void schedule();
    void send_pause();
    void send_queued(unsigned priority);
    void mark(Frame& frame, std::uint64_t behind);
    void transmit(Frame& frame);

    Time time_of_quanta(std::uint32_t quanta) const;
    void publish(Event::Kind kind, const Frame& frame, std::string_view reason = {}) const;
    void drop(std::uint64_t& counter, const Frame& frame, const Reason& reason);

    // A large network runs at the speed of its cache misses, so each line of 64 bytes serves one step.
    // Both directions:
    Plane& plane_;
    SwitchPort* peer_ = nullptr;
    unsigned waiting_ = 0;  // a bit for each level that has frames
    bool pause_due_ = false;

    // Receiving:
    sim::DelayLine<Frame> pipeline_;
    Switch& switch_;
    const SwitchPort* last_egress_ = this;

    // Sending:
    Time busy_until_{};
    Time unpaused_from_{};     // no level is paused beyond it
    Time peer_delay_ = never;  // if frames go straight to the peer
    sim::Rate rate_;
    std::uint64_t tx_frames_ = own_counter(tx_frames_, "tx_frames", "Frames sent, pause frames included");
    std::uint64_t tx_bytes_ =
        own_counter(tx_bytes_, "tx_wire_bytes", "The link time that they took, in bytes");
    std::uint64_t peak_queue_ =
        own_counter(peak_queue_, "peak_queue_bytes", "The most that waited for this port");
    Link* out_ = nullptr;

    // Queueing:
    sim::Timer next_frame_;
    std::uint64_t queued_ = 0;
    std::uint64_t ecn_min_;
    std::uint64_t ecn_max_;

    BufferPlan::Limits limits_;
    std::uint64_t charged_ = 0;
    unsigned full_priorities_ = 0;
    bool port_full_ = false;
    std::uint32_t channel_;

    // These spare most of a host's frames the table.
    std::uint64_t known_changes_ = 0;
    wire::Mac last_source_{};
    wire::Mac last_destination_{};
    std::uint16_t last_host_ = Frame::flooded;

    std::array<Level, wire::priorities> levels_;

    wire::Mac mac_;
    bool link_up_ = true;
    unsigned announced_ = 0;  // the priorities that the peer has been told to hold
    Time last_resume_{};
    sim::Timer renewal_;
    Time pause_counted_until_{};
    Time time_paused_{};

    std::uint64_t& marked_ = counter("ecn_marked", "Packets marked for the queue behind them");
    std::uint64_t& tx_pauses_ = counter("tx_pause_frames", "PFC frames sent to pause or resume the peer");
    std::uint64_t& priority_pauses_ =
        counter("pauses_priority_full", "Times that one priority of the peer filled its share of the buffer");
    std::uint64_t& port_pauses_ = counter("pauses_port_full", "Times that all together filled the port's");
    std::uint64_t& rx_pauses_ = counter("rx_pause_frames", "PFC frames received");
    std::uint64_t& paused_ns_ = counter("paused_ns", "Time with a priority paused, up to the latest of them");
    std::uint64_t& multicast_ =
        counter("flooded_multicast", "Multicast and broadcast frames received and flooded");
    std::uint64_t& unknown_ =
        counter("flooded_unknown", "Frames received for an unknown address and flooded");
    std::uint64_t& no_route_ = counter("dropped_no_route", "Frames received that no other port leads to");
    std::uint64_t& oversize_ = counter("dropped_oversize", "Frames received that exceed the MTU");
    std::uint64_t& expired_ = counter("dropped_hop_limit", "Packets received whose hop limit was used up");
    std::uint64_t& buffer_full_ =
        counter("dropped_buffer_full", "Frames for this port that found the buffer full, or nearly");
};

}  // namespace rnicsim::fabric
