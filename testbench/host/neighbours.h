// A host's share of ARP, neighbour discovery and ping, for a link whose other end is not simulated.
#pragma once

#include <rnicsim/net_stack.h>

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "model/sim/block.h"
#include "model/wire/neighbour.h"
#include "testbench/host/threads.h"

namespace rnicsim::host {

// It serves the netdevs of port 1.
class Neighbours : public sim::Block {
public:
    using Sender = std::function<void(wire::PacketPtr)>;

    Neighbours(sim::Context& context, std::string path, Threads& threads, const NetStack& net, Sender sender)
        : Block(context, std::move(path)), threads_(threads), net_(net), sender_(std::move(sender)) {}

    // Takes any frame that has arrived.
    void receive(const wire::Packet& packet);
    // Blocks for up to a second.
    std::optional<wire::Mac> resolve(const net_device& via, const wire::Gid& address);
    // Whoever is at the other end next may have other addresses.
    void forget_all() { table_.clear(); }

private:
    using Key = std::pair<std::uint16_t /*VLAN*/, wire::Gid>;
    struct Entry {
        wire::Mac mac{};
        Time expiry{};  // passed, too, while the first answer is awaited
    };

    void answer(const wire::NeighbourMessage& question, const net_device& owner);
    void send(const net_device& via, wire::NeighbourMessage message);
    Entry& entry(const Key& key);
    std::optional<wire::Mac> known(const Key& key) const;

    Threads& threads_;
    const NetStack& net_;
    Sender sender_;
    std::map<Key, Entry> table_;

    std::uint64_t& solicitations_ = counter("solicitations", "ARP requests and neighbour solicitations sent");
    std::uint64_t& advertisements_ = counter("advertisements", "Answers sent to those of others");
    std::uint64_t& echoes_ = counter("echoes", "Pings answered");
    std::uint64_t& unresolved_ = counter("unresolved", "Times that nobody answered for an address");
};

}  // namespace rnicsim::host
