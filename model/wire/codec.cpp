#include "model/wire/codec.h"

#include <algorithm>
#include <array>
#include <cassert>

#include "model/wire/cursor.h"
#include "model/wire/ethernet.h"
#include "model/wire/network.h"
#include "model/wire/selective_ack.h"

namespace rnicsim::wire {
namespace {

using namespace network;

constexpr std::uint32_t low_24_bits = 0xffffff;

constexpr std::uint32_t bit(bool value, int position) {
    return static_cast<std::uint32_t>(value) << position;
}
constexpr bool bit_of(std::uint32_t word, int position) { return (word >> position & 1) != 0; }

void write_udp(Writer& out, const Udp& udp, std::uint32_t udp_length) {
    out.u32(std::uint32_t{udp.source_port} << 16 | roce_udp_port);
    out.u32(udp_length << 16 | udp.checksum);
}

std::uint32_t bytes_before_bth(const Headers& h) {
    return header_bytes(h.ethernet) + (has_ipv4_header(h) ? ipv4_header_bytes : ipv6_header_bytes) +
           (h.roce_v1 ? 0 : udp_header_bytes);
}

void write_before_bth(Writer& out, const Headers& h, std::uint32_t from_bth) {
    if (h.roce_v1) [[unlikely]] {
        write_ethernet(out, h.ethernet, ethertype::roce_v1);
        return write_ipv6(out, h.ip, bth_protocol, from_bth);
    }
    const std::uint32_t udp_length = udp_header_bytes + from_bth;
    if (is_ipv4(h.ip.destination)) {
        write_ethernet(out, h.ethernet, ethertype::ipv4);
        write_ipv4(out, h.ip, udp_protocol, udp_length);
    } else {
        write_ethernet(out, h.ethernet, ethertype::ipv6);
        write_ipv6(out, h.ip, udp_protocol, udp_length);
    }
    write_udp(out, h.udp, udp_length);
}

void write_bth(Writer& out, const Bth& bth, std::uint32_t pad) {
    out.u32(static_cast<std::uint32_t>(bth.opcode) << 24 | bit(bth.solicited, 23) | bit(bth.migrated, 22) |
            pad << 20 | (bth.version & 0xfU) << 16 | bth.pkey);
    out.u32(bit(bth.fecn, 31) | bit(bth.becn, 30) | (bth.dest_qp & low_24_bits));
    out.u32(bit(bth.ack_request, 31) | bth.psn.value());
}

void write_extensions(Writer& out, const Headers& h, const OpcodeInfo& opcode) {
    if (opcode.deth) {
        out.u32(h.deth.qkey);
        out.u32(h.deth.source_qp & low_24_bits);
    }
    if (opcode.xrceth) out.u32(h.xrc_srq & low_24_bits);
    if (opcode.feth) out.u32((h.feth.selectivity & 3U) << 4 | (h.feth.placement & 0xfU));
    if (opcode.reth) {
        out.u64(h.reth.address);
        out.u32(h.reth.rkey);
        out.u32(h.reth.length);
    }
    if (opcode.atomic_eth) {
        out.u64(h.atomic.address);
        out.u32(h.atomic.rkey);
        out.u64(h.atomic.swap_or_add);
        out.u64(h.atomic.compare);
    }
    if (opcode.aeth) {
        out.u32(static_cast<std::uint32_t>(h.aeth.kind) << 29 | (h.aeth.code & 0x1fU) << 24 |
                (h.aeth.msn & low_24_bits));
    }
    if (opcode.atomic_ack_eth) out.u64(h.atomic_original);
    if (opcode.imm || opcode.ieth) out.u32(h.immediate);
    if (opcode.operation == Operation::cnp) out.raw(std::array<std::uint8_t, 16>{});
}

DecodeError read_ethernet_and_ip(Bytes& rest, Headers& h) {
    const std::optional<std::uint16_t> type = read_ethernet(rest, h.ethernet);
    if (!type) return DecodeError::truncated;
    h.roce_v1 = type == ethertype::roce_v1;
    return h.roce_v1 ? read_ipv6(rest, h.ip, bth_protocol) : read_ip(rest, *type, h.ip, udp_protocol);
}

DecodeError read_udp(Bytes& rest, Udp& udp) {
    if (rest.size() < udp_header_bytes) return DecodeError::bad_udp_length;
    Reader in(rest.data());
    udp.source_port = in.u16();
    if (in.u16() != roce_udp_port) return DecodeError::not_roce;
    if (in.u16() != rest.size()) return DecodeError::bad_udp_length;
    udp.checksum = in.u16();
    rest = rest.subspan(udp_header_bytes);
    return DecodeError::none;
}

// Returns the pad count.
std::uint32_t read_bth(Reader& in, Bth& bth) {
    const std::uint32_t first = in.u32();
    const std::uint32_t second = in.u32();
    const std::uint32_t third = in.u32();
    bth.opcode = static_cast<Opcode>(first >> 24);
    bth.solicited = bit_of(first, 23);
    bth.migrated = bit_of(first, 22);
    bth.version = first >> 16 & 0xf;
    bth.pkey = static_cast<std::uint16_t>(first);
    bth.fecn = bit_of(second, 31);
    bth.becn = bit_of(second, 30);
    bth.dest_qp = second & low_24_bits;
    bth.ack_request = bit_of(third, 31);
    bth.psn = Psn(third);
    return first >> 20 & 3;
}

void read_extensions(Reader& in, Headers& h, const OpcodeInfo& opcode) {
    if (opcode.deth) h.deth = {in.u32(), in.u32() & low_24_bits};
    if (opcode.xrceth) h.xrc_srq = in.u32() & low_24_bits;
    if (opcode.feth) {
        const std::uint32_t word = in.u32();
        h.feth = {static_cast<std::uint8_t>(word & 0xf), static_cast<std::uint8_t>(word >> 4 & 3)};
    }
    if (opcode.reth) h.reth = {in.u64(), in.u32(), in.u32()};
    if (opcode.atomic_eth) h.atomic = {in.u64(), in.u32(), in.u64(), in.u64()};
    if (opcode.aeth) {
        const std::uint32_t word = in.u32();
        h.aeth = {static_cast<AckKind>(word >> 29 & 3), static_cast<std::uint8_t>(word >> 24 & 0x1f),
                  word & low_24_bits};
    }
    if (opcode.atomic_ack_eth) h.atomic_original = in.u64();
    if (opcode.imm || opcode.ieth) h.immediate = in.u32();
}

// Leaves the payload in `rest`.
DecodeError read_transport(Bytes& rest, Headers& h) {
    if (rest.size() < bth_bytes + icrc_bytes || rest.size() % 4 != 0)
        return DecodeError::bad_transport_length;
    Reader in(rest.data());
    const std::uint32_t pad = read_bth(in, h.bth);
    const OpcodeInfo& opcode = info(h.bth.opcode);
    const std::uint32_t front = bth_bytes + opcode.extension_bytes;
    if (rest.size() < front + pad + icrc_bytes) return DecodeError::bad_transport_length;
    read_extensions(in, h, opcode);
    const bool may_have_payload =
        opcode.payload || opcode.operation == Operation::unknown || is_selective_ack(h);
    if (!may_have_payload && rest.size() != front + icrc_bytes) return DecodeError::bad_transport_length;
    rest = rest.subspan(front, rest.size() - front - pad - icrc_bytes);
    return DecodeError::none;
}

constexpr std::uint32_t pad_for(std::uint32_t payload_length) { return (0 - payload_length) % 4; }

}  // namespace

void encode(Packet& packet) {
    Packet::Layout& layout = packet.layout_;
    assert(layout.payload == Packet::headroom);
    const Headers& h = packet.headers;
    layout.begin = Packet::headroom - info(h.bth.opcode).extension_bytes - bth_bytes - bytes_before_bth(h);
    layout.icrc = layout.payload + (layout.hole ? 0 : layout.payload_length) + pad_for(layout.payload_length);
    layout.end = layout.icrc + icrc_bytes;
    layout.unwritten = true;
    packet.decoded = true;
    if (!layout.hole) packet.write_headers();
}

[[gnu::noinline, gnu::flatten, gnu::hot]] void Packet::write_headers() {
    const OpcodeInfo& opcode = info(headers.bth.opcode);
    const std::uint32_t pad = pad_for(layout_.payload_length);
    layout_.unwritten = false;
    std::fill_n(storage() + layout_.icrc - pad, tailroom, 0);
    Writer out(storage() + layout_.begin);
    write_before_bth(out, headers,
                     bth_bytes + opcode.extension_bytes + layout_.payload_length + pad + icrc_bytes);
    write_bth(out, headers.bth, pad);
    if (opcode.extension_bytes != 0) write_extensions(out, headers, opcode);
}

DecodeError decode(Packet& packet) {
    if (packet.decoded) return DecodeError::none;
    Headers& h = packet.headers = {};
    Bytes rest = packet.bytes();
    DecodeError error = read_ethernet_and_ip(rest, h);
    if (error == DecodeError::none && !h.roce_v1) error = read_udp(rest, h.udp);
    if (error == DecodeError::none) error = read_transport(rest, h);
    if (error != DecodeError::none) return error;

    Packet::Layout& layout = packet.layout_;
    layout.payload = static_cast<std::uint32_t>(rest.data() - packet.storage());
    layout.payload_length = static_cast<std::uint32_t>(rest.size());
    layout.icrc = layout.payload + layout.payload_length + pad_for(layout.payload_length);
    packet.decoded = true;
    return DecodeError::none;
}

std::array<std::uint8_t, 40> header_area(const Packet& packet) {
    assert(packet.decoded);
    const std::uint32_t length = has_ipv4_header(packet.headers) ? ipv4_header_bytes : ipv6_header_bytes;
    std::array<std::uint8_t, 40> area{};
    std::copy_n(&packet.bytes()[header_bytes(packet.headers.ethernet)], length, area.end() - length);
    return area;
}

std::string_view describe(DecodeError error) {
    switch (error) {
        case DecodeError::none:
            return "no error";
        case DecodeError::not_roce:
            return "not RoCE";
        case DecodeError::truncated:
            return "the frame is shorter than its headers say";
        case DecodeError::bad_ip_header:
            return "an IP header or GRH with a wrong version, length or address, or with options";
        case DecodeError::bad_ip_checksum:
            return "a wrong IPv4 header checksum";
        case DecodeError::fragment:
            return "an IP fragment";
        case DecodeError::bad_udp_length:
            return "the UDP and IP lengths disagree";
        case DecodeError::bad_transport_length:
            return "the length does not fit the opcode and pad count";
    }
    return "unknown error";
}

}  // namespace rnicsim::wire
