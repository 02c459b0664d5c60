#include "traces/check/datagram.h"

#include <algorithm>

#include "model/wire/network.h"

namespace rnicsim::check {
namespace {

namespace ethertype = wire::ethertype;
namespace network = wire::network;

// The LINKTYPE_ values of capture files.
enum LinkType : std::uint32_t {
    bsd_loopback = 0,
    raw_ip_as_dlt = 12,
    raw_ip = 101,
    openbsd_loopback = 108,
    linux_cooked = 113,
    raw_ipv4 = 228,
    raw_ipv6 = 229,
    linux_cooked2 = 276,
};

constexpr std::uint32_t gre_protocol = 47;
constexpr std::uint32_t vxlan_port = 4789;
constexpr int most_tunnels = 2;

// The part of a frame that is still to be read.
struct Remainder {
    Bytes bytes;
    std::uint32_t length = 0;  // on the wire

    bool has(std::size_t count) const { return bytes.size() >= count; }
    void skip(std::uint32_t count) {
        bytes = bytes.subspan(count);
        length -= count;
    }
    Content too_short() const { return bytes.size() < length ? Content::cut_off : Content::other; }
};

Content read_link(Remainder rest, std::uint32_t link_type, Datagram& datagram, int tunnels);

// A switch that mirrors to a remote host wraps each frame in GRE, with or without ERSPAN's header.
Content read_gre(Remainder rest, Datagram& datagram, int tunnels) {
    if (!rest.has(4)) return rest.too_short();
    const std::uint32_t flags = rest.bytes[0];
    const std::uint32_t type = big_endian(rest.bytes, 2, 2);
    const bool numbered = (flags & 0x10) != 0;
    std::uint32_t size = 4 + 4 * static_cast<std::uint32_t>(std::popcount(flags & 0xb0));
    if (type == 0x88be) {
        size += numbered ? 8 : 0;
    } else if (type == 0x22eb) {
        size += 12;
        if (rest.has(size) && (rest.bytes[size - 1] & 1) != 0) size += 8;
    } else if (type != 0x6558) {
        return Content::other;
    }
    if (!rest.has(size)) return rest.too_short();
    rest.skip(size);
    return read_link(rest, ethernet_link, datagram, tunnels + 1);
}

Content read_payload(Remainder rest, std::uint32_t header_bytes, Datagram& datagram, int tunnels) {
    datagram.header = rest.bytes.first(header_bytes);
    rest.skip(header_bytes);
    datagram.room = rest.length;
    datagram.payload = rest.bytes.first(std::min<std::size_t>(rest.bytes.size(), datagram.length));
    if (datagram.kind == Datagram::Kind::grh) return Content::roce;
    if (datagram.protocol == network::tcp_protocol) return Content::tcp;
    if (datagram.protocol == gre_protocol && tunnels < most_tunnels) return read_gre(rest, datagram, tunnels);
    if (datagram.protocol != network::udp_protocol) return Content::other;
    if (!rest.has(4)) return rest.too_short();
    const std::uint32_t port = big_endian(rest.bytes, 2, 2);
    if (port == vxlan_port && tunnels < most_tunnels && rest.has(16)) {
        rest.skip(16);
        return read_link(rest, ethernet_link, datagram, tunnels + 1);
    }
    return port == wire::roce_udp_port ? Content::roce : Content::other;
}

// A segment that the NIC is to split may have no length yet.
bool lacks_length(const Datagram& datagram, std::uint32_t field) {
    return field == 0 && datagram.protocol == network::tcp_protocol;
}

Content read_ipv4(Remainder rest, Datagram& datagram, int tunnels) {
    if (!rest.has(wire::ipv4_header_bytes)) return rest.too_short();
    const std::uint32_t size = (rest.bytes[0] & 0xfU) * 4;
    const bool fragment = (big_endian(rest.bytes, 6, 2) & network::fragment_bits) != 0;
    if (rest.bytes[0] >> 4 != 4 || size < wire::ipv4_header_bytes || fragment) return Content::other;
    if (!rest.has(size)) return rest.too_short();
    datagram = {Datagram::Kind::ipv4, network::gid_of(big_endian(rest.bytes, 12, 4)),
                network::gid_of(big_endian(rest.bytes, 16, 4)), rest.bytes[9]};
    const std::uint32_t total = big_endian(rest.bytes, 2, 2);
    datagram.length = std::max(lacks_length(datagram, total) ? rest.length : total, size) - size;
    return read_payload(rest, size, datagram, tunnels);
}

Content read_ipv6(Remainder rest, Datagram::Kind kind, Datagram& datagram, int tunnels) {
    std::uint32_t size = wire::ipv6_header_bytes;
    if (!rest.has(size)) return rest.too_short();
    datagram = {.kind = kind, .protocol = rest.bytes[6]};
    std::copy_n(&rest.bytes[8], datagram.source.size(), datagram.source.begin());
    std::copy_n(&rest.bytes[24], datagram.destination.size(), datagram.destination.begin());
    constexpr std::uint8_t hop_by_hop_options = 0;
    constexpr std::uint8_t destination_options = 60;
    while (kind == Datagram::Kind::ipv6 &&
           (datagram.protocol == hop_by_hop_options || datagram.protocol == destination_options)) {
        if (!rest.has(size + 2)) return rest.too_short();
        datagram.protocol = rest.bytes[size];
        size += 8 + 8U * rest.bytes[size + 1];
    }
    if (!rest.has(size)) return rest.too_short();
    const std::uint32_t field = big_endian(rest.bytes, 4, 2);
    const std::uint32_t total = lacks_length(datagram, field) ? rest.length : wire::ipv6_header_bytes + field;
    datagram.length = std::max(total, size) - size;
    return read_payload(rest, size, datagram, tunnels);
}

Content read_typed(Remainder rest, std::uint32_t type, Datagram& datagram, int tunnels) {
    while (type == ethertype::vlan || type == 0x88a8 || type == 0x9100) {
        if (!rest.has(wire::vlan_tag_bytes)) return rest.too_short();
        type = big_endian(rest.bytes, 2, 2);
        rest.skip(wire::vlan_tag_bytes);
    }
    if (type == ethertype::ipv4) return read_ipv4(rest, datagram, tunnels);
    if (type == ethertype::ipv6) return read_ipv6(rest, Datagram::Kind::ipv6, datagram, tunnels);
    if (type == ethertype::roce_v1) return read_ipv6(rest, Datagram::Kind::grh, datagram, tunnels);
    return Content::other;
}

Content read_link(Remainder rest, std::uint32_t link_type, Datagram& datagram, int tunnels) {
    const auto typed = [&](std::uint32_t size, std::size_t type_offset) {
        if (!rest.has(size)) return rest.too_short();
        const std::uint32_t type = big_endian(rest.bytes, type_offset, 2);
        rest.skip(size);
        return read_typed(rest, type, datagram, tunnels);
    };
    const auto bare = [&](std::uint32_t size) {
        if (!rest.has(size + 1)) return rest.too_short();
        rest.skip(size);
        return read_typed(rest, rest.bytes[0] >> 4 == 6 ? ethertype::ipv6 : ethertype::ipv4, datagram,
                          tunnels);
    };
    switch (link_type) {
        case ethernet_link:
            return typed(wire::ethernet_header_bytes, 12);
        case linux_cooked:
            return typed(16, 14);
        case linux_cooked2:
            return typed(20, 0);
        case bsd_loopback:
        case openbsd_loopback:
            return bare(4);
        case raw_ip_as_dlt:
        case raw_ip:
        case raw_ipv4:
        case raw_ipv6:
            return bare(0);
        default:
            return Content::unknown_link;
    }
}

std::uint64_t sum_of(Bytes bytes) {
    std::uint64_t sum = 0;
    std::size_t at = 0;
    for (; at + 4 <= bytes.size(); at += 4) sum += wire::Reader(&bytes[at]).u32();
    for (unsigned shift = 24; at < bytes.size(); ++at, shift -= 8) sum += std::uint32_t{bytes[at]} << shift;
    return sum;
}

// `sum` includes the field.
Checksum judge_sum(std::uint64_t sum, std::uint16_t field) {
    const bool good = network::checksum_of(sum) == 0;
    return {good ? Checksum::State::good : Checksum::State::bad, field,
            network::checksum_of(sum + static_cast<std::uint16_t>(~field))};
}

}  // namespace

Content dissect(const Frame& frame, Datagram& datagram) {
    const auto length = std::max(frame.length, static_cast<std::uint32_t>(frame.bytes.size()));
    return read_link({frame.bytes, length}, frame.link_type, datagram, 0);
}

Checksum ip_checksum(const Datagram& datagram) {
    if (datagram.kind != Datagram::Kind::ipv4) return {};
    Checksum checksum =
        judge_sum(sum_of(datagram.header), static_cast<std::uint16_t>(big_endian(datagram.header, 10, 2)));
    if (checksum.state == Checksum::State::bad && checksum.actual == 0)
        checksum.state = Checksum::State::offloaded;
    return checksum;
}

Checksum transport_checksum(const Datagram& datagram, std::size_t offset) {
    if (datagram.payload.size() < datagram.length) return {};
    const auto field = static_cast<std::uint16_t>(big_endian(datagram.payload, offset, 2));
    const Bytes addresses = datagram.kind == Datagram::Kind::ipv4 ? datagram.header.subspan(12, 8)
                                                                  : datagram.header.subspan(8, 32);
    const std::uint64_t pseudo_header = sum_of(addresses) + datagram.protocol;
    Checksum checksum = judge_sum(pseudo_header + datagram.length + sum_of(datagram.payload), field);
    const auto is_seed = [field](std::uint64_t sum) { return (network::checksum_of(sum) ^ field) == 0xffff; };
    if (checksum.state == Checksum::State::bad &&
        (field == 0 || is_seed(pseudo_header + datagram.length) || is_seed(pseudo_header))) {
        checksum.state = Checksum::State::offloaded;
    }
    return checksum;
}

}  // namespace rnicsim::check
