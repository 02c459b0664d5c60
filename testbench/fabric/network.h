// The links and switches between the hosts, without the sockets at their edge. No SystemC.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/sim/block.h"
#include "model/sim/delay_line.h"
#include "testbench/fabric/carrier.h"
#include "testbench/fabric/link.h"
#include "testbench/fabric/plane.h"

namespace rnicsim::fabric {

class Switch;
class SwitchPort;

struct Totals {
    // By faults, dead links and switches. A corrupted frame is dropped, and counted, by the NIC that gets it.
    std::uint64_t dropped_packets = 0;
    // Sent by switches, those that resume included.
    std::uint64_t pause_frames = 0;
};

// Counters and log lines go under `name`: "network" gives "network.link0.up" and "network.switch.port0".
class Network : public sim::Block {
public:
    // `macs` has one address for each host. Throws std::invalid_argument if the configuration has a conflict.
    // It joins the NICs' ports number `port`, and keeps those of `faults` that strike there.
    Network(sim::Context& context, std::string name, const NetworkConfig& config,
            std::span<const Fault> faults, std::span<const wire::Mac> macs, std::uint32_t port);
    ~Network();

    // The receiver gets the host's frames, and must restamp those that have changed.
    void connect(std::uint32_t host, Link::Receiver receiver);
    // A frame whose last bit leaves the host at `sent`.
    void send(std::uint32_t host, wire::PacketPtr packet, Time sent);

    // Called from the scheduler whenever a fault takes a host's carrier away or gives it back. All start with
    // it.
    void on_carrier(std::function<void(std::uint32_t host, bool up)> listener) {
        on_carrier_ = std::move(listener);
    }
    // Called once, with the cycle in words. Without a listener it is a warning.
    void on_deadlock(std::function<void(const std::string&)> listener) { on_deadlock_ = std::move(listener); }

    // Tells the switches where an address is, as an ARP reply from `host` would. Frames that it sends do so
    // too.
    void announce(std::uint32_t host, const wire::Mac& mac);
    // The faults' times count from this call, and no timed fault takes effect before it.
    void start();

    Totals totals() const;
    // Event::channel is an index into this. Without switches, every second entry stays unused.
    std::vector<Channel> channels() const;
    EventProbe& probe() { return plane_.probe; }

private:
    struct Change {
        std::uint32_t link = 0;
        bool up = false;
    };

    const Graph& graph() const { return plane_.config.layout->graph(); }
    void add_link(std::uint32_t channel, std::span<const Fault> faults);
    std::string link_path(std::uint32_t channel) const;
    void link_changed(std::uint32_t link, bool up);
    void reroute(Change& change);
    void look_for_deadlock();

    Plane plane_;
    std::vector<Fault> faults_;
    Carrier carrier_;
    std::vector<std::unique_ptr<Switch>> switches_;
    // Both by channel: 2N is link N from its end `a`, and 2N + 1 the other way.
    std::vector<SwitchPort*> senders_;
    std::vector<std::optional<Link>> links_;

    sim::DelayLine<Change> changes_;
    std::vector<bool> avoided_;  // by link
    std::unique_ptr<Routes> detours_;
    Time next_search_{};
    std::function<void(std::uint32_t, bool)> on_carrier_;
    std::function<void(const std::string&)> on_deadlock_;

    std::uint64_t& reroutes_ = counter("reroutes", "Times that routes followed a change of a link");
    std::uint64_t& deadlocks_ = counter("deadlocks", "1 once switches have paused each other for good");
};

}  // namespace rnicsim::fabric
