#include "model/wire/neighbour.h"

#include <algorithm>
#include <vector>

#include "model/wire/network.h"

namespace rnicsim::wire {
namespace {

using Kind = NeighbourMessage::Kind;
using network::Bytes;

constexpr std::uint16_t arp_ethertype = 0x0806;
constexpr std::uint32_t arp_bytes = 28;
// Ethernet, IPv4, and the lengths of their addresses; the operation follows.
constexpr std::uint64_t arp_header = 0x0001'0800'06'04'0000;
constexpr std::uint64_t arp_request = arp_header | 1;
constexpr std::uint64_t arp_reply = arp_header | 2;

constexpr std::uint32_t icmp_header_bytes = 4;
constexpr std::uint32_t discovery_bytes = 20;  // flags and the target
constexpr std::uint32_t option_unit = 8;
constexpr std::uint8_t discovery_hop_limit = 255;
constexpr std::uint32_t solicited_flag = 0x40000000;
constexpr std::uint32_t override_flag = 0x20000000;
constexpr Gid all_nodes{0xff, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
constexpr Mac broadcast_mac{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

std::uint32_t icmp_protocol(bool ipv4) { return ipv4 ? 1 : 58; }
bool is_echo(Kind kind) { return kind == Kind::echo_request || kind == Kind::echo_reply; }
// That of the source's link-layer address, or the target's.
std::uint8_t address_option(Kind kind) { return kind == Kind::solicitation ? 1 : 2; }

// With the code, which is always 0.
std::uint16_t icmp_type(Kind kind, bool ipv4) {
    if (ipv4) return kind == Kind::echo_request ? 8 << 8 : 0;
    constexpr std::array<std::uint16_t, 4> types{135 << 8, 136 << 8, 128 << 8, 129 << 8};
    return types.at(static_cast<std::size_t>(kind));
}

// Only ICMPv6 has a pseudo-header.
std::uint16_t icmp_checksum(const Ip& ip, Bytes message) {
    const bool ipv4 = is_ipv4(ip.source);
    std::uint64_t sum = ipv4 ? 0 : icmp_protocol(false) + message.size();
    const auto add = [&sum](Bytes bytes) {
        for (std::size_t i = 0; i < bytes.size(); ++i) sum += std::uint32_t{bytes[i]} << (i % 2 == 0 ? 8 : 0);
    };
    add(message);
    if (!ipv4) {
        add(ip.source);
        add(ip.destination);
    }
    return network::checksum_of(sum);
}

std::optional<NeighbourMessage> parse_arp(Bytes rest, NeighbourMessage message) {
    if (rest.size() < arp_bytes) return {};
    Reader in(rest.data());
    const std::uint64_t header = in.u64();
    if (header != arp_request && header != arp_reply) return {};
    message.kind = header == arp_request ? Kind::solicitation : Kind::advertisement;
    message.sender_mac = in.raw<Mac>();
    message.sender = network::gid_of(in.u32());
    in.raw<Mac>();
    message.target = network::gid_of(in.u32());
    return message;
}

std::optional<NeighbourMessage> parse_discovery(Bytes body, const Ip& ip, NeighbourMessage message) {
    // Any lower hop limit shows that a router has passed it on.
    if (body.size() < discovery_bytes || ip.hop_limit != discovery_hop_limit) return {};
    const Gid subject = Reader(&body[4]).raw<Gid>();
    if (is_ipv4(subject) || is_multicast(subject)) return {};
    (message.kind == Kind::solicitation ? message.target : message.sender) = subject;
    for (Bytes options = body.subspan(discovery_bytes); !options.empty();) {
        const std::size_t length = options.size() < option_unit ? 0 : options[1] * option_unit;
        if (length == 0 || length > options.size()) return {};
        if (options[0] == address_option(message.kind)) message.sender_mac = Reader(&options[2]).raw<Mac>();
        options = options.subspan(length);
    }
    return message;
}

std::optional<NeighbourMessage> parse_icmp(Bytes rest, std::uint16_t type, NeighbourMessage message) {
    const bool ipv4 = type == ethertype::ipv4;
    Ip ip;
    if (network::read_ip(rest, type, ip, icmp_protocol(ipv4)) != DecodeError::none) return {};
    if (rest.size() < 2 * icmp_header_bytes || icmp_checksum(ip, rest) != 0) return {};
    message.sender = ip.source;
    message.target = ip.destination;
    const Bytes body = rest.subspan(icmp_header_bytes);
    for (const Kind kind : {Kind::echo_request, Kind::echo_reply, Kind::solicitation, Kind::advertisement}) {
        // In IPv4, an echo reply has matched before the last two can.
        if (Reader(rest.data()).u16() != icmp_type(kind, ipv4)) continue;
        message.kind = kind;
        if (!is_echo(kind)) return parse_discovery(body, ip, message);
        message.echo = body;
        return message;
    }
    return {};
}

std::vector<std::uint8_t> arp_frame(NeighbourMessage& message) {
    const bool asks = message.kind == Kind::solicitation;
    if (asks) message.ethernet.destination = broadcast_mac;
    std::vector<std::uint8_t> frame(header_bytes(message.ethernet) + arp_bytes);
    Writer out(frame.data());
    network::write_ethernet(out, message.ethernet, arp_ethertype);
    out.u64(asks ? arp_request : arp_reply);
    out.raw(message.sender_mac);
    out.u32(network::ipv4_of(message.sender));
    out.raw(asks ? Mac{} : message.ethernet.destination);
    out.u32(network::ipv4_of(message.target));
    return frame;
}

// Also chooses the destination.
std::vector<std::uint8_t> discovery_body(NeighbourMessage& message, Ip& ip) {
    const bool asks = message.kind == Kind::solicitation;
    const Gid& target = message.target;
    ip.hop_limit = discovery_hop_limit;
    if (asks) {
        ip.destination = {0xff, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0xff, target[13], target[14], target[15]};
    } else if (target == Gid{}) {
        ip.destination = all_nodes;
    }
    const bool to_group = is_multicast(ip.destination);
    if (to_group) message.ethernet.destination = multicast_mac(ip.destination);

    std::vector<std::uint8_t> body(discovery_bytes + option_unit);
    Writer out(body.data());
    out.u32(asks ? 0 : override_flag | (to_group ? 0 : solicited_flag));
    out.raw(asks ? target : message.sender);
    out.u16(address_option(message.kind) << 8 | 1);
    out.raw(message.sender_mac);
    return body;
}

std::vector<std::uint8_t> icmp_frame(NeighbourMessage& message) {
    const bool ipv4 = is_ipv4(message.target);
    Ip ip{message.sender, message.target};
    const std::vector<std::uint8_t> body = is_echo(message.kind)
                                               ? std::vector(message.echo.begin(), message.echo.end())
                                               : discovery_body(message, ip);
    const auto length = static_cast<std::uint32_t>(icmp_header_bytes + body.size());
    std::vector<std::uint8_t> frame(header_bytes(message.ethernet) +
                                    (ipv4 ? ipv4_header_bytes : ipv6_header_bytes) + length);
    Writer out(frame.data());
    network::write_ethernet(out, message.ethernet, ipv4 ? ethertype::ipv4 : ethertype::ipv6);
    (ipv4 ? network::write_ipv4 : network::write_ipv6)(out, ip, icmp_protocol(ipv4), length);
    out.u16(icmp_type(message.kind, ipv4));
    const std::span<std::uint8_t> icmp = std::span(frame).last(length);
    std::copy(body.begin(), body.end(), icmp.begin() + icmp_header_bytes);
    out.u16(icmp_checksum(ip, icmp));
    return frame;
}

}  // namespace

bool NeighbourMessage::is_probe() const { return sender == Gid{} || sender == network::gid_of(0); }

std::optional<NeighbourMessage> parse_neighbour(std::span<const std::uint8_t> frame) {
    NeighbourMessage message;
    const std::optional<std::uint16_t> type = network::read_ethernet(frame, message.ethernet);
    if (!type) return {};
    message.sender_mac = message.ethernet.source;
    return *type == arp_ethertype ? parse_arp(frame, message) : parse_icmp(frame, *type, message);
}

PacketPtr make_neighbour(PacketPool& pool, NeighbourMessage message) {
    const bool arp = is_ipv4(message.target) && !is_echo(message.kind);
    return pool.from_bytes(arp ? arp_frame(message) : icmp_frame(message));
}

}  // namespace rnicsim::wire
