#pragma once

#include <memory>
#include <optional>

#include "model/sim/callback.h"
#include "testbench/fabric/config/graph.h"
#include "testbench/fabric/faults.h"
#include "testbench/fabric/frame.h"
#include "testbench/fabric/observer.h"

namespace rnicsim::fabric {

// One direction of a cable. The sender has spent the frame's link time; this adds the propagation delay,
// within the sender's call, and the faults. Frames leave in the order of their arrival times.
class Link {
public:
    // Takes the frame, ahead of the time at which its last bit arrives.
    using Receiver = sim::Callback<Frame&, Time>;

    // Its counters go under `path`. Between switches there are none unless a fault bears on the link.
    Link(sim::Context& context, std::string path, const Graph::Link& cable, const Place& place,
         std::span<const Fault> faults, const EventProbe& probe);
    ~Link();
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;

    void connect(Receiver receiver) { receiver_ = receiver; }
    void carry(Frame& frame, Time sent) {
        if (faulty_) [[unlikely]] {
            return carry_with_faults(frame, sent);
        }
        receiver_(frame, sent + delay_);
    }

    // None if a fault bears on the link.
    std::optional<Time> fixed_delay() const { return faulty_ ? std::nullopt : std::optional(delay_); }

    void start();
    std::uint64_t dropped() const;

private:
    class Trouble;

    void carry_with_faults(Frame& frame, Time sent);

    Receiver receiver_;
    Time delay_;
    bool faulty_ = false;
    std::unique_ptr<Trouble> trouble_;
};

}  // namespace rnicsim::fabric
