// A packet on its way through the network, with what the switches need to know of it.
#pragma once

#include <cstdint>

#include "model/wire/packet.h"

namespace rnicsim::fabric {

// The first switch reads the headers. The others work on these fields alone, and restamp() writes what they
// have changed into the packet as it leaves the network.
struct Frame {
    static constexpr std::uint16_t flooded = 0xffff;

    wire::PacketPtr packet;
    std::uint32_t length = 0;
    std::uint32_t flow = 0;  // a hash of addresses, protocol and ports
    std::uint16_t host = flooded;
    std::uint8_t priority = 0;
    std::uint8_t ip_offset = 0;  // 0 without an IP header
    std::uint8_t hop_limit = 0;
    std::uint8_t ecn = 0;
    bool control = false;  // a pause frame
    bool changed = false;

    // Only the first switch reads it, and until then the frame has no host.
    const wire::Packet* packet_to_read() const { return host == flooded ? packet.get() : nullptr; }
};

// Fills in `priority`, `ip_offset`, `hop_limit` and `ecn`. The packet has a whole Ethernet header.
void classify(Frame& frame);
// Of a classified frame. Without an IP header only the MAC addresses count.
std::uint32_t hash_flow(const Frame& frame);
// How many bytes at the front of any frame the switches read.
std::uint32_t routing_bytes(wire::Packet& packet);
void restamp(Frame& frame, wire::PacketPool& pool);

}  // namespace rnicsim::fabric
