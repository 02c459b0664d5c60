// The fuzz targets, and what they share.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/wire/packet.h"

namespace rnicsim::fuzz {

using Bytes = std::span<const std::uint8_t>;

void frames(Bytes input);
void stream(Bytes input);
void captures(Bytes input);
void imports(Bytes input);
void scenarios(Bytes input);

// Aborts, which libFuzzer takes for a finding, unless it holds.
void require(bool holds, const char* claim);

// A pooled packet has room to spare, in which ASan would miss a read. This one has none, so the pool must
// not use it again.
wire::PacketPtr exact_packet(wire::PacketPool& pool, Bytes frame);

// Few mutations would get past a checksum, so this sets those of IPv4, ICMP and TCP, and the ICRC.
std::vector<std::uint8_t> with_checksums(Bytes frame);

inline std::string_view as_text(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Of an error for the user: it is safe to print.
void check_message(std::string_view message);

}  // namespace rnicsim::fuzz
