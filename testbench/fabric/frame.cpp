#include "testbench/fabric/frame.h"

#include "model/sim/random.h"
#include "model/wire/codec.h"
#include "model/wire/cursor.h"
#include "model/wire/ethernet.h"

namespace rnicsim::fabric {
namespace {

using Bytes = std::span<const std::uint8_t>;

// Where an IP header keeps its fields.
struct IpLayout {
    std::uint32_t hop_limit;
    std::uint32_t protocol;
    std::uint32_t addresses;
    std::uint32_t size;
    std::uint32_t ecn_shift;  // in its second byte
};
constexpr IpLayout ipv4{8, 9, 12, wire::ipv4_header_bytes, 0};
constexpr IpLayout ipv6{7, 6, 8, wire::ipv6_header_bytes, 4};
constexpr std::uint32_t ipv4_checksum = 10;
constexpr std::uint8_t tcp_protocol = 6;
constexpr std::uint8_t udp_protocol = 17;

const IpLayout& layout_of(const std::uint8_t* ip) { return *ip >> 4 == 4 ? ipv4 : ipv6; }

// The IP header, and the ports if there are any.
Bytes through_ports(Bytes ip) {
    const IpLayout& layout = layout_of(ip.data());
    const std::uint8_t protocol = ip[layout.protocol];
    const bool ports = (protocol == tcp_protocol || protocol == udp_protocol) && ip.size() >= layout.size + 4;
    return ip.first(layout.size + (ports ? 4 : 0));
}

// Whole 32-bit words only.
std::uint64_t absorb(std::uint64_t hash, Bytes bytes) {
    for (std::size_t i = 0; i + 4 <= bytes.size(); i += 4)
        hash = sim::Random::mix(hash + wire::Reader(&bytes[i]).u32());
    return hash;
}

// The two words of an IPv4 header that a switch changes, in ones' complement arithmetic.
std::uint32_t changing_words(const std::uint8_t* ip) {
    return wire::Reader(ip).u16() + wire::Reader(ip + ipv4.hop_limit).u16();
}

// By difference (RFC 1624), so that a wrong checksum stays wrong.
void mend_checksum(std::uint8_t* ip, std::uint32_t words_before) {
    constexpr std::uint32_t ones = 0xffff;
    std::uint32_t sum =
        (wire::Reader(ip + ipv4_checksum).u16() ^ ones) + 2 * ones - words_before + changing_words(ip);
    while (sum > ones) sum = (sum & ones) + (sum >> 16);
    wire::Writer(ip + ipv4_checksum).u16(sum ^ ones);
}

// These two spare a packet whose bytes are unwritten the writing.
void classify_headers(Frame& frame, const wire::Headers& headers) {
    frame.priority = wire::priority_of(headers);
    if (headers.roce_v1) return;
    frame.ip_offset = static_cast<std::uint8_t>(wire::header_bytes(headers.ethernet));
    frame.hop_limit = headers.ip.hop_limit;
    frame.ecn = headers.ip.traffic_class & wire::ecn::mask;
}

std::uint64_t hash_headers(const wire::Headers& headers) {
    const std::size_t skipped = wire::is_ipv4(headers.ip.destination) ? wire::ipv4_prefix.size() : 0;
    const std::uint64_t hash = absorb(absorb(udp_protocol, Bytes(headers.ip.source).subspan(skipped)),
                                      Bytes(headers.ip.destination).subspan(skipped));
    return sim::Random::mix(hash + (std::uint32_t{headers.udp.source_port} << 16 | wire::roce_udp_port));
}

[[gnu::noinline]] void classify_bytes(Frame& frame) {
    const Bytes bytes = frame.packet->bytes();
    std::uint32_t offset = wire::ethernet_header_bytes;
    std::uint32_t tag_priority = 0;
    const auto type = [&] { return wire::Reader(&bytes[offset - 2]).u16(); };
    if (type() == wire::ethertype::vlan && bytes.size() >= offset + wire::vlan_tag_bytes) {
        tag_priority = bytes[offset] >> 5;
        offset += wire::vlan_tag_bytes;
    }
    const Bytes ip = bytes.subspan(offset);
    const bool v4 = type() == wire::ethertype::ipv4 && ip.size() >= ipv4.size && ip[0] >> 4 == 4;
    const bool grh = type() == wire::ethertype::roce_v1;
    const bool v6 = (type() == wire::ethertype::ipv6 || grh) && ip.size() >= ipv6.size && ip[0] >> 4 == 6;
    const std::uint32_t traffic_class = v4 ? ip[1] : v6 ? wire::Reader(ip.data()).u16() >> 4 & 0xff : 0;
    frame.priority = wire::priority_of(traffic_class, tag_priority);
    if (!v4 && (!v6 || grh)) return;
    frame.ip_offset = static_cast<std::uint8_t>(offset);
    frame.hop_limit = ip[(v4 ? ipv4 : ipv6).hop_limit];
    frame.ecn = traffic_class & wire::ecn::mask;
}

}  // namespace

void classify(Frame& frame) {
    frame.packet->unwritten() ? classify_headers(frame, frame.packet->headers) : classify_bytes(frame);
}

std::uint32_t hash_flow(const Frame& frame) {
    if (frame.packet->unwritten() && frame.ip_offset != 0)
        return static_cast<std::uint32_t>(hash_headers(frame.packet->headers));
    const Bytes bytes = frame.packet->bytes();
    if (frame.ip_offset == 0)
        return static_cast<std::uint32_t>(absorb(0, bytes.first(2 * sizeof(wire::Mac))));
    const Bytes ip = through_ports(bytes.subspan(frame.ip_offset));
    const IpLayout& layout = layout_of(ip.data());
    return static_cast<std::uint32_t>(absorb(ip[layout.protocol], ip.subspan(layout.addresses)));
}

std::uint32_t routing_bytes(wire::Packet& packet) {
    if (packet.bytes().size() < wire::ethernet_header_bytes) return packet.length();
    Frame frame{&packet};
    classify(frame);
    if (frame.ip_offset == 0) return wire::ethernet_header_bytes;
    return frame.ip_offset +
           static_cast<std::uint32_t>(through_ports(packet.bytes().subspan(frame.ip_offset)).size());
}

void restamp(Frame& frame, wire::PacketPool& pool) {
    if (frame.packet->shared()) frame.packet = pool.clone(*frame.packet);
    frame.packet->headers.ip.hop_limit = frame.hop_limit;
    frame.packet->headers.ip.traffic_class |= frame.ecn;
    if (frame.packet->unwritten()) return;
    std::uint8_t* ip = &frame.packet->bytes()[frame.ip_offset];
    const IpLayout& layout = layout_of(ip);
    const std::uint32_t before = changing_words(ip);
    ip[layout.hop_limit] = frame.hop_limit;
    ip[1] |= static_cast<std::uint8_t>(frame.ecn << layout.ecn_shift);
    if (&layout == &ipv4) mend_checksum(ip, before);
}

}  // namespace rnicsim::fabric
