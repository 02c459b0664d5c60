// What links and switches need of any Ethernet frame, and priority flow control (IEEE 802.1Qbb).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>

#include "model/wire/packet.h"

namespace rnicsim::wire {

inline constexpr std::uint32_t ethernet_header_bytes = 14;
inline constexpr std::uint32_t vlan_tag_bytes = 4;
inline constexpr std::uint32_t min_frame_bytes = 60;  // without the FCS
inline constexpr std::uint32_t pause_quantum_bytes = 64;
inline constexpr std::uint16_t longest_pause = 0xffff;
inline constexpr unsigned priorities = 8;
inline constexpr std::uint8_t all_priorities = 0xff;  // a set of priorities has a bit for each

namespace ethertype {
inline constexpr std::uint16_t ipv4 = 0x0800;
inline constexpr std::uint16_t vlan = 0x8100;
inline constexpr std::uint16_t ipv6 = 0x86dd;
inline constexpr std::uint16_t mac_control = 0x8808;
inline constexpr std::uint16_t roce_v1 = 0x8915;
}  // namespace ethertype

// The link time of a frame, in bytes: with padding, FCS (4), preamble (8) and gap (12).
constexpr std::uint32_t wire_bytes(std::uint32_t frame_length) {
    return std::max(frame_length, min_frame_bytes) + 24;
}

// All zero for a frame too short to have one.
inline Mac destination_of(const Packet& packet) {
    if (packet.unwritten()) return packet.headers.ethernet.destination;
    Mac mac{};
    if (packet.bytes().size() >= mac.size()) std::memcpy(mac.data(), packet.bytes().data(), mac.size());
    return mac;
}

// All zero for a frame too short to have one.
inline Mac source_of(const Packet& packet) {
    if (packet.unwritten()) return packet.headers.ethernet.source;
    Mac mac{};
    if (packet.bytes().size() >= 2 * mac.size())
        std::memcpy(mac.data(), &packet.bytes()[mac.size()], mac.size());
    return mac;
}

// The Ethernet header and any VLAN tag.
constexpr std::uint32_t header_bytes(const Ethernet& ethernet) {
    return ethernet_header_bytes + (ethernet.vlan_tci ? vlan_tag_bytes : 0);
}

// Whether what follows the Ethernet header and any VLAN tag is longer than `mtu`.
bool exceeds_mtu(const Packet& packet, std::uint32_t mtu);

// The low two bits of a traffic class (RFC 3168).
namespace ecn {
inline constexpr std::uint8_t mask = 3;
inline constexpr std::uint8_t capable = 2;  // ECT(0)
inline constexpr std::uint8_t congestion = 3;
}  // namespace ecn

// The top three bits of the traffic class or, where those are 0, the priority of the VLAN tag.
constexpr std::uint8_t priority_of(std::uint32_t traffic_class, std::uint32_t tag_priority) {
    return static_cast<std::uint8_t>(traffic_class >> 5 != 0 ? traffic_class >> 5 : tag_priority);
}
inline std::uint8_t priority_of(const Headers& headers) {
    return priority_of(headers.ip.traffic_class, headers.ethernet.vlan_tci.value_or(0) >> 13);
}

// Of a set that is not empty.
constexpr unsigned highest_priority(unsigned set) { return std::bit_width(set) - 1U; }

// Stops the `paused` priorities for `quanta` times 512 bit times, and lets the `resumed` ones go on.
PacketPtr make_pause(PacketPool& pool, const Mac& source, std::uint16_t quanta, std::uint8_t paused = 1,
                     std::uint8_t resumed = 0);

// The type behind the addresses; 0 for a frame too short to have one.
std::uint16_t ethertype_of(std::span<const std::uint8_t> frame);

// Whether it is a pause frame of any kind or priority. Those end at the next port.
inline bool is_mac_control(const Packet& packet) {
    return !packet.decoded && ethertype_of(packet.bytes()) == ethertype::mac_control;
}

struct Pause {
    std::uint8_t named = 0;  // the priorities whose times count
    std::array<std::uint16_t, priorities> quanta{};

    bool names(unsigned priority) const { return (named >> priority & 1) != 0; }
};

// Empty unless it is a PFC frame.
std::optional<Pause> parse_pause(std::span<const std::uint8_t> frame);
inline std::optional<Pause> pause_of(const Packet& packet) {
    return packet.decoded ? std::nullopt : parse_pause(packet.bytes());
}

// Empty unless it is a PFC frame that names the priority.
inline std::optional<std::uint16_t> pause_quanta(const Packet& packet, unsigned priority = 0) {
    const std::optional<Pause> pause = pause_of(packet);
    if (!pause || !pause->names(priority)) return {};
    return pause->quanta[priority];
}

}  // namespace rnicsim::wire
