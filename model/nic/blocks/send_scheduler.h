// Shares a port among QPs. A higher priority goes first; within one, deficit round robin gives each QP equal
// bytes. Each priority has a transmit buffer of its own, so that a paused one holds up no other.
#pragma once

#include <array>

#include "model/nic/config/config.h"
#include "model/sim/block.h"
#include "model/sim/fifo.h"
#include "model/sim/timer.h"
#include "model/wire/ethernet.h"

namespace rnicsim::nic {

// A source of packets. It must stay in place for the whole run.
struct Flow {
    std::uint32_t id = 0;
    std::int32_t credit = 0;
    bool sendable = false;
    bool queued = false;
    bool held = false;  // by its rate
    std::uint8_t priority = 0;
    bool responds = false;  // its packets need no WQE

    bool ready() const { return sendable && !held; }
};

class SendScheduler : public sim::Block {
public:
    SendScheduler(const Block& parent, const Config& config, std::string_view name = "scheduler");
    // The handler lets the flow send one packet. It must lead to one call of granted(), at once or later.
    void on_grant(sim::Callback<Flow&> handler) { grant_ = handler; }

    void set_sendable(Flow& flow, bool sendable) {
        flow.sendable = sendable;
        if (!flow.queued && flow.ready()) activate(flow);
    }
    void set_held(Flow& flow, bool held) {
        flow.held = held;
        set_sendable(flow, flow.sendable);
    }
    void set_priority(Flow& flow, std::uint8_t priority);
    // Until then, only flows that respond get a turn.
    void hold_requests(Time until) { next_request_ = until; }
    // Afterwards the flow may join another scheduler.
    void remove(Flow& flow);
    // The packet takes that much of the transmit buffer; 0 if there was none after all.
    void granted(std::uint32_t bytes);
    // `priority` is what the flow had at the grant.
    void release(std::uint32_t bytes, std::uint8_t priority = 0);

private:
    struct Level {
        sim::Fifo<Flow*> round;
        std::uint32_t buffer_used = 0;
    };

    void activate(Flow& flow);
    void enqueue(Flow& flow);
    void poll();
    Flow* pick();

    const std::uint32_t buffer_size_;
    const std::int32_t quantum_;
    const Time packet_time_;
    sim::Callback<Flow&> grant_;
    sim::Timer timer_;
    Flow* granting_ = nullptr;
    std::uint8_t granting_priority_ = 0;
    unsigned waiting_ = 0;  // a bit for each level that may have flows
    unsigned full_ = 0;     // and for each whose buffer is full
    Time next_grant_{};
    Time next_request_{};
    std::array<Level, wire::priorities> levels_;

    std::uint64_t grants_ = own_counter(grants_, "grants", "Turns to send one packet");
    std::uint64_t buffer_stalls_ =
        own_counter(buffer_stalls_, "buffer_stalls", "Times that the transmit buffer filled");
};

}  // namespace rnicsim::nic
