// What hosts on a link ask each other: ARP (RFC 826), neighbour discovery (RFC 4861) and ICMP's echo.
#pragma once

#include <optional>
#include <span>

#include "model/wire/packet.h"

namespace rnicsim::wire {

// The addresses' version decides between ARP and ICMP on one side, and ICMPv6 on the other.
struct NeighbourMessage {
    enum class Kind { solicitation, advertisement, echo_request, echo_reply };

    Kind kind = Kind::solicitation;
    Ethernet ethernet;
    // Who asks, or who is advertised. A host that probes for a duplicate of `target` has no address yet.
    Gid sender{};
    Mac sender_mac{};
    Gid target{};
    std::span<const std::uint8_t> echo;  // identifier, sequence number and data; part of the parsed frame

    bool is_probe() const;
};

// Empty for any other frame, and for one that is damaged.
std::optional<NeighbourMessage> parse_neighbour(std::span<const std::uint8_t> frame);
// A solicitation goes to the group that must hear it, whatever ethernet.destination is.
PacketPtr make_neighbour(PacketPool& pool, NeighbourMessage message);

}  // namespace rnicsim::wire
