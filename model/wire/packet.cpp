#include "model/wire/packet.h"

#include <algorithm>
#include <type_traits>

namespace rnicsim::wire {

static_assert(std::is_trivially_destructible_v<Packet>, "the pool reuses a packet without destroying it");

PacketPool::~PacketPool() {
    for (void* block : blocks_) ::operator delete(block);
}

[[gnu::cold, gnu::noinline]] void* PacketPool::allocate(std::uint32_t order) {
    void*& block = blocks_.emplace_back();
    block = ::operator new(sizeof(Packet) + Packet::headroom + (std::size_t{1} << order) + Packet::tailroom);
    return block;
}

PacketPtr PacketPool::from_bytes(std::span<const std::uint8_t> frame) {
    const auto length = static_cast<std::uint32_t>(frame.size());
    Packet* packet = take(length - std::min(length, Packet::headroom));
    packet->layout_ = {.begin = 0, .payload = 0, .icrc = 0, .end = length};
    std::copy(frame.begin(), frame.end(), packet->storage());
    return packet;
}

PacketPtr PacketPool::clone(const Packet& packet) {
    const std::uint32_t stored_payload = packet.has_hole() ? 0 : packet.payload_length();
    const std::uint32_t around = Packet::headroom + Packet::tailroom;
    Packet* copy = take(std::max(stored_payload, packet.layout_.end - std::min(packet.layout_.end, around)));
    copy->headers = packet.headers;
    copy->decoded = packet.decoded;
    copy->damaged = packet.damaged;
    copy->data = packet.data;
    copy->layout_ = packet.layout_;
    if (!packet.unwritten()) std::copy(packet.bytes().begin(), packet.bytes().end(), copy->bytes().begin());
    return copy;
}

}  // namespace rnicsim::wire
