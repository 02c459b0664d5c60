// A RoCE packet, and the rules that it can break on its own.
#pragma once

#include "model/wire/headers.h"
#include "traces/check/context.h"
#include "traces/check/datagram.h"

namespace rnicsim::check {

inline constexpr std::uint32_t least_path_mtu = 256;
inline constexpr std::uint32_t largest_path_mtu = 4096;

struct RocePacket {
    FlowKey key;                    // its id is the destination QP
    std::uint16_t source_port = 0;  // 0 on RoCE v1
    wire::Opcode opcode{};
    wire::Psn psn;
    std::uint32_t source_qp = 0;  // UD
    wire::Reth reth;
    wire::Aeth aeth;
    std::uint32_t digest = 0;  // of all extension headers
    std::uint32_t length = 0;  // of the payload
    Bytes payload;             // as far as it was captured
    bool sound = true;         // false once its lengths have been reported, so that they are not again

    const wire::OpcodeInfo& info() const { return wire::info(opcode); }
    // A report or probe of selective repeat.
    bool selective() const { return info().aeth && aeth.kind == wire::AckKind::reserved; }
    bool nak() const { return info().aeth && aeth.kind != wire::AckKind::ack && !selective(); }
    // What a request moves.
    std::uint32_t bytes() const;
    // Of this packet, as "the PSN of RC_SEND_ONLY".
    std::string its(std::string_view field) const;
};

// Empty if the packet is cut off within its headers, or so wrong that its fields cannot be trusted.
std::optional<RocePacket> read_roce(Context& context, const Datagram& datagram);

// The highest PSN that a report of selective repeat says has arrived.
wire::Psn highest_reported(const RocePacket& report);

}  // namespace rnicsim::check
