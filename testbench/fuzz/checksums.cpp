#include "model/wire/icrc.h"
#include "model/wire/network.h"
#include "testbench/fuzz/targets.h"

namespace rnicsim::fuzz {
namespace {

// `sum` is that of a pseudo-header.
void set_checksum(std::span<std::uint8_t> covered, std::size_t offset, std::uint64_t sum = 0) {
    if (covered.size() < offset + 2) return;
    wire::Writer(&covered[offset]).u16(0);
    for (std::size_t i = 0; i < covered.size(); ++i) sum += covered[i] << (i % 2 == 0 ? 8 : 0);
    wire::Writer(&covered[offset]).u16(wire::network::checksum_of(sum));
}

void set_ip_checksums(std::span<std::uint8_t> ip, bool v4) {
    constexpr std::uint8_t icmp = 1;
    constexpr std::uint8_t icmpv6 = 58;
    const std::size_t header = v4 ? wire::ipv4_header_bytes : wire::ipv6_header_bytes;
    if (ip.size() < header) return;
    if (v4) set_checksum(ip.first(header), 10);
    const std::size_t end = v4 ? wire::Reader(&ip[2]).u16() : header + wire::Reader(&ip[4]).u16();
    if (end < header || end > ip.size()) return;
    const std::span<std::uint8_t> rest = ip.first(end).subspan(header);
    const std::uint8_t protocol = ip[v4 ? 9 : 6];
    std::uint64_t pseudo = protocol + rest.size();
    for (std::size_t at = v4 ? 12 : 8; at < header; at += 2) pseudo += wire::Reader(&ip[at]).u16();
    if (protocol == icmp) set_checksum(rest, 2);
    if (protocol == icmpv6) set_checksum(rest, 2, pseudo);
    if (protocol == wire::network::tcp_protocol) set_checksum(rest, 16, pseudo);
}

}  // namespace

std::vector<std::uint8_t> with_checksums(Bytes frame) {
    wire::PacketPool pool;
    const wire::PacketPtr packet = pool.from_bytes(frame);
    wire::Ethernet ethernet;
    const std::uint16_t type = wire::network::read_ethernet(frame, ethernet).value_or(0);
    if (type == wire::ethertype::ipv4 || type == wire::ethertype::ipv6)
        set_ip_checksums(packet->bytes().last(frame.size()), type == wire::ethertype::ipv4);
    if (wire::decode(*packet) == wire::DecodeError::none)
        wire::store_icrc(*packet, wire::compute_icrc(*packet));
    return {packet->bytes().begin(), packet->bytes().end()};
}

}  // namespace rnicsim::fuzz
