#include "testbench/host/neighbours.h"

#include <algorithm>

#include "driver_api/core/route.h"

namespace rnicsim::host {
namespace {

using Kind = wire::NeighbourMessage::Kind;

// Linux's verbs wait a second for a neighbour.
constexpr unsigned neighbour_tries = 4;
constexpr Time between_solicitations = std::chrono::milliseconds(250);
constexpr Time reachable_time = std::chrono::seconds(30);  // RFC 4861
constexpr std::size_t most_neighbours = 1024;

// A tag with VLAN 0 carries only a priority.
std::uint16_t vlan_of(const net_device& ndev) {
    const std::uint16_t vlan = rnic_wire_vlan(ndev);
    return vlan == no_vlan ? 0 : vlan;
}

}  // namespace

void Neighbours::receive(const wire::Packet& packet) {
    const std::optional<wire::NeighbourMessage> message = wire::parse_neighbour(packet.bytes());
    if (!message || wire::is_multicast(message->sender_mac) || wire::is_multicast(message->sender)) return;
    const auto vlan = static_cast<std::uint16_t>(message->ethernet.vlan_tci.value_or(0) & 0xfff);
    const net_device* owner = net_.owner({.vlan_id = vlan, .port = 1}, message->target);
    const wire::Mac& destination = message->ethernet.destination;
    const bool for_us =
        owner != nullptr && owner->up && (wire::is_multicast(destination) || destination == owner->dev_addr);
    if (for_us && (message->kind == Kind::solicitation || message->kind == Kind::echo_request))
        answer(*message, *owner);

    if (message->is_probe() || !message->echo.empty()) return;
    // What others ask and say only renews an entry (RFC 826).
    const Key key{vlan, message->sender};
    if (!for_us && !table_.contains(key)) return;
    entry(key) = {message->sender_mac, now() + reachable_time};
    threads_.wake(this);
}

void Neighbours::answer(const wire::NeighbourMessage& question, const net_device& owner) {
    const bool echo = question.kind == Kind::echo_request;
    ++(echo ? echoes_ : advertisements_);
    send(owner, {.kind = echo ? Kind::echo_reply : Kind::advertisement,
                 .ethernet = {.destination = question.sender_mac},
                 .sender = question.target,
                 .target = question.sender,
                 .echo = question.echo});
}

std::optional<wire::Mac> Neighbours::resolve(const net_device& via, const wire::Gid& address) {
    const Key key{vlan_of(via), address};
    if (const auto mac = known(key)) return mac;
    const auto routes =
        core::routes_to(net_, core::Endpoint::wildcard(wire::is_ipv4(address)), {.address = address});
    const auto route =
        std::find_if(routes.begin(), routes.end(), [&via](const core::Route& r) { return r.ndev == &via; });
    for (unsigned tries = 0; route != routes.end() && tries < neighbour_tries && !threads_.stopped();
         ++tries) {
        entry(key);
        ++solicitations_;
        send(via, {.sender = route->source, .target = address});
        const Time deadline = now() + between_solicitations;
        while (threads_.wait(this, deadline, "a neighbour to answer") && !known(key)) {
        }
        if (const auto mac = known(key)) return mac;
    }
    ++unresolved_;
    info("nobody answers for {} on {}", wire::to_string(address), via.name);
    return std::nullopt;
}

void Neighbours::send(const net_device& via, wire::NeighbourMessage message) {
    message.sender_mac = message.ethernet.source = via.dev_addr;
    if (const std::uint16_t vlan = vlan_of(via); vlan != 0) message.ethernet.vlan_tci = vlan;
    sender_(wire::make_neighbour(context().packets, message));
}

Neighbours::Entry& Neighbours::entry(const Key& key) {
    if (table_.size() == most_neighbours && !table_.contains(key)) {
        table_.erase(std::min_element(table_.begin(), table_.end(), [](const auto& a, const auto& b) {
            return a.second.expiry < b.second.expiry;
        }));
    }
    return table_[key];
}

std::optional<wire::Mac> Neighbours::known(const Key& key) const {
    const auto found = table_.find(key);
    if (found == table_.end() || found->second.expiry <= now()) return std::nullopt;
    return found->second.mac;
}

}  // namespace rnicsim::host
