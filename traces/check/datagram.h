// From a captured frame down to what its IP header or GRH carries.
#pragma once

#include "traces/check/checker.h"

namespace rnicsim::check {

struct Datagram {
    enum class Kind { ipv4, ipv6, grh };

    Kind kind{};
    wire::Gid source{};
    wire::Gid destination{};
    std::uint8_t protocol = 0;
    Bytes header;
    Bytes payload;             // as far as it was captured
    std::uint32_t length = 0;  // of the payload, as the header has it
    std::uint32_t room = 0;    // what the frame had behind the header
};

// `cut_off` is too short to tell. `roce` has a GRH, or a UDP header with RoCE's port.
enum class Content { roce, tcp, other, cut_off, unknown_link };

Content dissect(const Frame& frame, Datagram& datagram);

// A field at an offset that the caller has checked.
inline std::uint32_t big_endian(Bytes bytes, std::size_t offset, std::size_t size) {
    std::uint32_t value = 0;
    for (const std::uint8_t byte : bytes.subspan(offset, size)) value = value << 8 | byte;
    return value;
}

struct Checksum {
    // `offloaded` is what a host leaves in the field for its NIC to finish.
    enum class State { good, bad, offloaded, unknown };

    State state = State::unknown;
    std::uint16_t actual = 0;
    std::uint16_t expected = 0;
};

Checksum ip_checksum(const Datagram& datagram);
// Of UDP or TCP, whose field lies at `offset` in the payload.
Checksum transport_checksum(const Datagram& datagram, std::size_t offset);

}  // namespace rnicsim::check
