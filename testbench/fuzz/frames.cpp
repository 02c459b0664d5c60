// An Ethernet frame, to all that reads one: the NIC, a switch, a host and the connection manager.
// Its checksums are mended, unless its fifth byte is odd.
#include <algorithm>
#include <vector>

#include "model/wire/cm.h"
#include "model/wire/ethernet.h"
#include "model/wire/icrc.h"
#include "model/wire/neighbour.h"
#include "model/wire/selective_ack.h"
#include "model/wire/tcp.h"
#include "testbench/fabric/frame.h"
#include "testbench/fuzz/targets.h"

namespace rnicsim::fuzz {
namespace {

void read_mad(Bytes payload) {
    namespace cm = wire::cm;
    const std::vector<std::uint8_t> mad(payload.begin(), payload.end());
    cm::Message message;
    const cm::Flaw flaw = cm::decode(mad, message);
    require(!cm::describe(flaw).empty(), "a MAD's flaw has a description");
    if (flaw != cm::Flaw::none) return;
    const cm::Mad clean = cm::encode(message);
    cm::Message again;
    require(cm::decode(clean, again) == cm::Flaw::none && cm::name(again) == cm::name(message) &&
                cm::encode(again) == clean,
            "a MAD is the same after encoding and decoding");
    if (const auto* request = std::get_if<cm::Req>(&message.body))
        cm::decode_ip_header(std::span(request->private_data).first<cm::IpHeader::size>());
}

void read_roce(wire::Packet& packet, wire::PacketPool& pool) {
    if (wire::decode(packet) != wire::DecodeError::none) return;
    const Bytes payload(packet.payload(), packet.payload_length());
    wire::icrc_is_good(packet);
    wire::header_area(packet);
    if (packet.headers.bth.dest_qp == 1) read_mad(payload);
    if (wire::SelectiveAck ack; wire::is_selective_ack(packet.headers)) wire::read_selective_ack(packet, ack);

    const wire::PacketPtr encoded = pool.with_payload(packet.payload_length());
    std::ranges::copy(payload, encoded->payload());
    encoded->headers = packet.headers;
    wire::encode(*encoded);
    const wire::PacketPtr again = pool.from_bytes(encoded->bytes());
    require(wire::decode(*again) == wire::DecodeError::none && again->headers == packet.headers &&
                std::ranges::equal(Bytes(again->payload(), again->payload_length()), payload),
            "a RoCE frame is the same after encoding and decoding");
}

void read_tcp(const wire::Packet& packet, wire::PacketPool& pool) {
    wire::TcpSegment segment;
    if (wire::decode_tcp(packet, segment) != wire::DecodeError::none) return;
    wire::tcp_checksum_is_good(packet, segment);

    const wire::PacketPtr encoded = pool.with_payload(segment.length);
    std::ranges::copy(packet.bytes().subspan(segment.offset, segment.length), encoded->payload());
    wire::encode_tcp(*encoded, segment.ethernet, segment.ip, segment.tcp);
    wire::TcpSegment again;
    require(wire::decode_tcp(*encoded, again) == wire::DecodeError::none && again.ip == segment.ip &&
                again.tcp == segment.tcp && again.length == segment.length &&
                wire::tcp_checksum_is_good(*encoded, again),
            "a TCP segment is the same after encoding and decoding");
}

void read_neighbour(const wire::Packet& packet, wire::PacketPool& pool) {
    const std::optional<wire::NeighbourMessage> message = wire::parse_neighbour(packet.bytes());
    if (!message) return;
    const wire::PacketPtr encoded = wire::make_neighbour(pool, *message);
    const std::optional<wire::NeighbourMessage> again = wire::parse_neighbour(encoded->bytes());
    require(again && again->kind == message->kind && again->sender == message->sender &&
                std::ranges::equal(again->echo, message->echo),
            "a neighbour's message is the same after encoding and decoding");
}

void switch_frame(const wire::PacketPtr& packet, wire::PacketPool& pool) {
    wire::pause_of(*packet);
    require(fabric::routing_bytes(*packet) <= packet->length(), "a switch reads within the frame");
    if (packet->length() < wire::ethernet_header_bytes) return;
    fabric::Frame frame{packet};
    fabric::classify(frame);
    fabric::hash_flow(frame);
    if (frame.ip_offset == 0) return;
    --frame.hop_limit;
    fabric::restamp(frame, pool);
    const wire::PacketPtr passed = pool.from_bytes(frame.packet->bytes());
    require(wire::decode(*passed) == wire::decode(*packet), "a switch neither spoils nor mends a frame");
}

}  // namespace

void frames(Bytes input) {
    const bool as_it_is = input.size() > 4 && (input[4] & 1) != 0;
    wire::PacketPool pool;
    const wire::PacketPtr packet =
        as_it_is ? exact_packet(pool, input) : exact_packet(pool, with_checksums(input));
    read_neighbour(*packet, pool);
    read_tcp(*packet, pool);
    switch_frame(packet, pool);
    read_roce(*packet, pool);
}

}  // namespace rnicsim::fuzz
