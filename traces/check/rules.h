// The rules that the protocol checker knows.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rnicsim::check {

enum class Rule : std::uint8_t {
    ip_checksum,
    udp_checksum,
    tcp_checksum,
    icrc,
    length,
    padding,
    header,
    path_mtu,
    write_length,
    opcode_order,
    psn_order,
    psn_reuse,
    msn_order,
    ack_unsent,
    syndrome,
    read_response,
    read_restart,
    atomic_response,
    cm_format,
    cm_order,
    cm_mismatch,
    mpa_frame,
    mpa_order,
    mpa_crc,
    mpa_marker,
    ddp_header,
    ddp_offset,
    terminate,
};

// In the order of Rule.
inline constexpr auto rule_names = std::to_array<std::string_view>(
    {"ip-checksum", "udp-checksum", "tcp-checksum", "icrc",          "length",       "padding",
     "header",      "path-mtu",     "write-length", "opcode-order",  "psn-order",    "psn-reuse",
     "msn-order",   "ack-unsent",   "syndrome",     "read-response", "read-restart", "atomic-response",
     "cm-format",   "cm-order",     "cm-mismatch",  "mpa-frame",     "mpa-order",    "mpa-crc",
     "mpa-marker",  "ddp-header",   "ddp-offset",   "terminate"});
static_assert(rule_names.size() == static_cast<std::size_t>(Rule::terminate) + 1);

constexpr std::string_view name_of(Rule rule) { return rule_names[static_cast<std::size_t>(rule)]; }

}  // namespace rnicsim::check
