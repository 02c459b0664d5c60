// Generated from model/abi/device.yaml by scripts/generate. Do not edit.
// clang-format off
#pragma once

#include <cstdint>
#include <string_view>

namespace rnicsim::abi {

inline constexpr std::uint32_t device_id = 0x524e4943;  // What the id register holds
inline constexpr std::uint32_t abi_version = 1;  // What the version register holds
inline constexpr std::uint32_t bar_size = 0x2000000;  // Size of the BAR
inline constexpr std::uint32_t config_size = 0x1000;  // Size of the PCI configuration space
inline constexpr std::uint32_t device_memory_base = 0x80000;  // Offset of the device's own memory
inline constexpr std::uint32_t device_memory_size = 0x20000;  // Size of that memory
inline constexpr std::uint32_t device_memory_space = 0xffffffff;  // Bits 63:32 of an address that names it in a page list; bits 31:0 are the offset into it
inline constexpr std::uint32_t doorbell_base = 0x100000;  // Offset of doorbell page 0
inline constexpr std::uint32_t doorbell_page_size = 0x1000;  // Size of a doorbell page
inline constexpr std::uint32_t doorbell_pages = 0x1000;  // Number of doorbell pages
inline constexpr std::uint32_t push_offset = 0x800;  // Offset of the push buffer within a doorbell page
inline constexpr std::uint32_t push_size = 256;  // Size of the push buffer: the largest WQE that can be pushed
inline constexpr std::uint32_t msix_vectors = 32;  // Number of MSI-X vectors
inline constexpr std::uint32_t command_size = 128;  // Size of a command queue entry: a header, then the body
inline constexpr std::uint32_t max_log_commands = 8;  // Largest command queue
inline constexpr std::uint32_t max_log_queue_size = 15;  // Largest send or receive queue
inline constexpr std::uint32_t max_log_cq_size = 22;  // Largest completion or event queue
inline constexpr std::uint32_t min_log_send_stride = 6;  // Smallest send queue slot
inline constexpr std::uint32_t min_log_recv_stride = 5;  // Smallest receive queue slot
inline constexpr std::uint32_t max_log_stride = 10;  // Largest send or receive queue slot
inline constexpr std::uint32_t max_sges = 30;  // Most data segments in a WQE
inline constexpr std::uint32_t max_message_size = 0x80000000;  // Longest message
inline constexpr std::uint32_t max_key_pages = 0x1000000;  // Most pages under one key
inline constexpr std::uint32_t max_fast_pages = 0x1000;  // Most pages that a register_key WQE can name
inline constexpr std::uint32_t max_ports = 2;  // Most ports
inline constexpr std::uint32_t multicast_qpn = 0xffffff;  // The destination QP of a multicast datagram
inline constexpr std::uint32_t management_qpn = 1;  // The number that a port's management QP has on the wire
inline constexpr std::uint32_t held_datagrams = 256;  // Most datagrams that wait for a port's management QP
inline constexpr std::uint32_t max_private_data = 0x200;  // iWARP: most private data in an MPA request or reply; revision 2 takes 4 of them for IRD and ORD
inline constexpr std::uint32_t ece_version = 1;  // The latest version of the ECE options that the device knows
inline constexpr std::uint32_t header_area = 40;  // Bytes at the start of a UD receive that hold the packet's GRH or IP header

// What a command asks for. The body's layout has the same name unless stated.
enum class CommandOpcode : std::uint8_t {
    nop = 0,  // No body
    query_device = 1,  // The device fills in device_limits
    alloc_context = 2,  // No body. Handle out: a doorbell page
    free_context = 3,  // No body. Handle in
    create_eq = 4,  // Handle out
    destroy_eq = 5,  // No body. Handle in
    create_cq = 6,  // Handle out
    destroy_cq = 7,  // No body. Handle in
    create_key = 8,  // Handle out: the key, both local and remote
    destroy_key = 9,  // No body. Handle in
    create_qp = 10,  // Handle out: the QP number
    modify_qp = 11,  // Handle in; the body is qp_attributes
    query_qp = 12,  // Handle in; the device fills in qp_attributes
    destroy_qp = 13,  // No body. Handle in
    create_srq = 14,  // Handle out
    modify_srq = 15,  // Handle in; the body is srq_attributes
    query_srq = 16,  // Handle in; the device fills in srq_attributes
    destroy_srq = 17,  // No body. Handle in
    resize_cq = 18,  // Handle in
    moderate_cq = 19,  // Handle in
    modify_key = 20,  // Handle in; the body is create_key, for a region without bound windows. The key stays
    attach_multicast = 21,  // Handle in: a UD QP; the body is multicast_group. A second attach changes nothing
    detach_multicast = 22,  // Likewise; bad_parameter if it is not attached
    listen = 32,  // iWARP. Handle out: a listener; the body is connection. in_use if another has this port, TCP port and address
    stop_listening = 33,  // No body. Handle in. Connections that it has announced stay; the others are reset
    connect = 34,  // iWARP. Handle out: a connection; the body is connection. in_use if its addresses and ports are taken, bad_state unless the QP is idle and has no connection
    accept = 35,  // Handle in: an announced connection; the body is connection. The QP, as for connect, goes to rts. bad_state too if the peer has gone
    reject = 36,  // Likewise, without a QP. Sends the reply and closes; no event follows
    query_connection = 37,  // Handle in; the body is connection. The device fills it in, and copies up to private_length bytes of the peer's private data to private_address
    destroy_connection = 38,  // No body. Handle in. Every connection needs it, however it ended. One that is still open is reset, and its QP goes to error. No event follows
};
constexpr std::string_view name(CommandOpcode value) {
    switch (value) {
        case CommandOpcode::nop: return "nop";
        case CommandOpcode::query_device: return "query_device";
        case CommandOpcode::alloc_context: return "alloc_context";
        case CommandOpcode::free_context: return "free_context";
        case CommandOpcode::create_eq: return "create_eq";
        case CommandOpcode::destroy_eq: return "destroy_eq";
        case CommandOpcode::create_cq: return "create_cq";
        case CommandOpcode::destroy_cq: return "destroy_cq";
        case CommandOpcode::create_key: return "create_key";
        case CommandOpcode::destroy_key: return "destroy_key";
        case CommandOpcode::create_qp: return "create_qp";
        case CommandOpcode::modify_qp: return "modify_qp";
        case CommandOpcode::query_qp: return "query_qp";
        case CommandOpcode::destroy_qp: return "destroy_qp";
        case CommandOpcode::create_srq: return "create_srq";
        case CommandOpcode::modify_srq: return "modify_srq";
        case CommandOpcode::query_srq: return "query_srq";
        case CommandOpcode::destroy_srq: return "destroy_srq";
        case CommandOpcode::resize_cq: return "resize_cq";
        case CommandOpcode::moderate_cq: return "moderate_cq";
        case CommandOpcode::modify_key: return "modify_key";
        case CommandOpcode::attach_multicast: return "attach_multicast";
        case CommandOpcode::detach_multicast: return "detach_multicast";
        case CommandOpcode::listen: return "listen";
        case CommandOpcode::stop_listening: return "stop_listening";
        case CommandOpcode::connect: return "connect";
        case CommandOpcode::accept: return "accept";
        case CommandOpcode::reject: return "reject";
        case CommandOpcode::query_connection: return "query_connection";
        case CommandOpcode::destroy_connection: return "destroy_connection";
    }
    return {};
}

// How a command ended. A command that fails changes nothing.
enum class CommandStatus : std::uint8_t {
    ok = 0,  // Done
    bad_opcode = 1,  // No such command
    bad_parameter = 2,  // A field is out of range
    bad_handle = 3,  // No such object
    bad_state = 4,  // The QP cannot make this transition
    no_resources = 5,  // The device has no more objects of this kind
    in_use = 6,  // Another object still refers to this one
    dma_error = 7,  // The device could not read memory that the command names
};
constexpr std::string_view name(CommandStatus value) {
    switch (value) {
        case CommandStatus::ok: return "ok";
        case CommandStatus::bad_opcode: return "bad_opcode";
        case CommandStatus::bad_parameter: return "bad_parameter";
        case CommandStatus::bad_handle: return "bad_handle";
        case CommandStatus::bad_state: return "bad_state";
        case CommandStatus::no_resources: return "no_resources";
        case CommandStatus::in_use: return "in_use";
        case CommandStatus::dma_error: return "dma_error";
    }
    return {};
}

// Transport service.
enum class QpType : std::uint8_t {
    rc = 0,  // Reliable connection
    uc = 1,  // Unreliable connection
    ud = 2,  // Unreliable datagram
    xrc_initiator = 3,  // Only sends; it has no receive queue
    xrc_target = 4,  // Only receives, into the XRC SRQs of its domain; it has no queue and no CQ
};
constexpr std::string_view name(QpType value) {
    switch (value) {
        case QpType::rc: return "rc";
        case QpType::uc: return "uc";
        case QpType::ud: return "ud";
        case QpType::xrc_initiator: return "xrc_initiator";
        case QpType::xrc_target: return "xrc_target";
    }
    return {};
}

// State of a QP.
enum class QpState : std::uint8_t {
    reset = 0,  // Empty; doorbells are refused
    init = 1,  // Receives may be posted
    rtr = 2,  // Ready to receive
    rts = 3,  // Ready to send
    sqd = 4,  // Sends that have begun go on, others wait
    sqe = 5,  // UC and UD, after a send failed: sends are flushed, receives go on
    error = 6,  // All work is flushed
};
constexpr std::string_view name(QpState value) {
    switch (value) {
        case QpState::reset: return "reset";
        case QpState::init: return "init";
        case QpState::rtr: return "rtr";
        case QpState::rts: return "rts";
        case QpState::sqd: return "sqd";
        case QpState::sqe: return "sqe";
        case QpState::error: return "error";
    }
    return {};
}

// Bits of an access field.
namespace access {
inline constexpr std::uint32_t local_write = 1;  // The device may write for a receive, READ or atomic
inline constexpr std::uint32_t remote_write = 2;  // A peer may WRITE, and ATOMIC WRITE
inline constexpr std::uint32_t remote_read = 4;  // A peer may READ
inline constexpr std::uint32_t remote_atomic = 8;  // A peer may run atomics
inline constexpr std::uint32_t window_bind = 16;  // Windows may be bound to the region
inline constexpr std::uint32_t flush_global = 32;  // A peer may FLUSH to global visibility
inline constexpr std::uint32_t flush_persistent = 64;  // A peer may FLUSH to persistence
}  // namespace access

// What a memory key stands for.
enum class KeyKind : std::uint8_t {
    region = 0,  // A memory region, valid from the start
    fast_region = 1,  // Free until a register_key WQE, and again after an invalidation
    window_1 = 2,  // A window for its whole PD; a bind replaces the last, and length 0 unbinds
    window_2 = 3,  // A window for the QP that binds it; free until then, and again after an invalidation
};
constexpr std::string_view name(KeyKind value) {
    switch (value) {
        case KeyKind::region: return "region";
        case KeyKind::fast_region: return "fast_region";
        case KeyKind::window_1: return "window_1";
        case KeyKind::window_2: return "window_2";
    }
    return {};
}

// Bits that say which fields of qp_attributes a modify_qp sets.
namespace qp_mask {
inline constexpr std::uint32_t state = 1;  // state
inline constexpr std::uint32_t access = 2;  // access
inline constexpr std::uint32_t path = 4;  // gid_index, dest_gid, dest_mac, hop_limit, traffic_class, flow_label, udp_source_port, priority
inline constexpr std::uint32_t log_mtu = 8;  // log_mtu
inline constexpr std::uint32_t dest_qpn = 16;  // dest_qpn
inline constexpr std::uint32_t recv_psn = 32;  // recv_psn
inline constexpr std::uint32_t send_psn = 64;  // send_psn
inline constexpr std::uint32_t timeout = 128;  // timeout
inline constexpr std::uint32_t retry_count = 256;  // retry_count
inline constexpr std::uint32_t rnr_retry = 0x200;  // rnr_retry
inline constexpr std::uint32_t min_rnr_timer = 0x400;  // min_rnr_timer
inline constexpr std::uint32_t max_rd_atomic = 0x800;  // max_rd_atomic
inline constexpr std::uint32_t max_dest_rd_atomic = 0x1000;  // max_dest_rd_atomic
inline constexpr std::uint32_t qkey = 0x2000;  // qkey
inline constexpr std::uint32_t port = 0x4000;  // port; only on a move to init
inline constexpr std::uint32_t rate_limit = 0x8000;  // rate_limit
}  // namespace qp_mask

// A send WQE's operation, and its segments. Before those, all but the three local operations have a datagram_segment on UD and an xrc_segment on XRC.
enum class WqeOpcode : std::uint8_t {
    send = 0,  // Data
    send_imm = 1,  // Data
    write = 2,  // remote_segment, data
    write_imm = 3,  // remote_segment, data
    read = 4,  // remote_segment, data segments
    compare_swap = 5,  // remote_segment, atomic_segment, data segments of 8 bytes in all
    fetch_add = 6,  // remote_segment, atomic_segment, data segments of 8 bytes in all
    send_invalidate = 7,  // Data; `immediate` is the peer's key to invalidate. RC and XRC
    flush = 8,  // remote_segment, flush_segment. RC
    atomic_write = 9,  // remote_segment, atomic_segment with the value in swap_or_add. RC
    local_invalidate = 10,  // Local. No segment; `immediate` is the key. With `fence` it waits for all earlier work
    register_key = 11,  // Local. create_key, without its pd and kind; `immediate` is the fast region's key with its new low byte
    bind_window = 12,  // Local. bind_segment; `immediate` is the window's key with its new low byte
};
constexpr std::string_view name(WqeOpcode value) {
    switch (value) {
        case WqeOpcode::send: return "send";
        case WqeOpcode::send_imm: return "send_imm";
        case WqeOpcode::write: return "write";
        case WqeOpcode::write_imm: return "write_imm";
        case WqeOpcode::read: return "read";
        case WqeOpcode::compare_swap: return "compare_swap";
        case WqeOpcode::fetch_add: return "fetch_add";
        case WqeOpcode::send_invalidate: return "send_invalidate";
        case WqeOpcode::flush: return "flush";
        case WqeOpcode::atomic_write: return "atomic_write";
        case WqeOpcode::local_invalidate: return "local_invalidate";
        case WqeOpcode::register_key: return "register_key";
        case WqeOpcode::bind_window: return "bind_window";
    }
    return {};
}

// What consumed a receive WQE.
enum class RecvOpcode : std::uint8_t {
    send = 0,  // A SEND
    send_imm = 1,  // A SEND with immediate data
    write_imm = 2,  // A WRITE with immediate data
    send_invalidate = 3,  // A SEND that invalidated the key in `immediate`
};
constexpr std::string_view name(RecvOpcode value) {
    switch (value) {
        case RecvOpcode::send: return "send";
        case RecvOpcode::send_imm: return "send_imm";
        case RecvOpcode::write_imm: return "write_imm";
        case RecvOpcode::send_invalidate: return "send_invalidate";
    }
    return {};
}

// How a work request ended. The values are those of Linux's ib_wc_status.
enum class CompletionStatus : std::uint8_t {
    success = 0,  // Done
    local_length = 1,  // The message is too long, or longer than the receive
    local_qp_operation = 2,  // The WQE is malformed or could not be read
    local_protection = 4,  // A data segment's key, bounds or rights are wrong
    flushed = 5,  // The QP is in the error state
    memory_management = 6,  // A bind, fast registration or local invalidation was not allowed
    bad_response = 7,  // The response does not fit the request
    local_access = 8,  // A WRITE with immediate data broke its key's rules
    remote_invalid_request = 9,  // NAK: invalid request. For a receive: the key to invalidate was not valid
    remote_access = 10,  // NAK: remote access error
    remote_operation = 11,  // NAK: remote operational error
    retry_exceeded = 12,  // retry_count is used up
    rnr_retry_exceeded = 13,  // rnr_retry is used up
};
constexpr std::string_view name(CompletionStatus value) {
    switch (value) {
        case CompletionStatus::success: return "success";
        case CompletionStatus::local_length: return "local_length";
        case CompletionStatus::local_qp_operation: return "local_qp_operation";
        case CompletionStatus::local_protection: return "local_protection";
        case CompletionStatus::flushed: return "flushed";
        case CompletionStatus::memory_management: return "memory_management";
        case CompletionStatus::bad_response: return "bad_response";
        case CompletionStatus::local_access: return "local_access";
        case CompletionStatus::remote_invalid_request: return "remote_invalid_request";
        case CompletionStatus::remote_access: return "remote_access";
        case CompletionStatus::remote_operation: return "remote_operation";
        case CompletionStatus::retry_exceeded: return "retry_exceeded";
        case CompletionStatus::rnr_retry_exceeded: return "rnr_retry_exceeded";
    }
    return {};
}

// What an event reports.
enum class EventType : std::uint8_t {
    completion = 0,  // An armed CQ has a new entry
    cq_error = 1,  // A CQ overflowed
    qp_fatal = 2,  // A QP failed and no completion could say so
    qp_request_error = 3,  // A QP failed on an invalid request
    qp_access_error = 4,  // A QP failed on a request that broke the access rules
    communication_established = 5,  // A QP in RTR received its first request
    send_queue_drained = 6,  // A QP in sqd has finished the sends that had begun
    last_wqe_reached = 7,  // A QP with an SRQ is in error and will take no more from it
    srq_limit = 8,  // An SRQ holds fewer WQEs than its limit, which is now 0
    srq_error = 9,  // An SRQ cannot be read; its QPs fail
    port_change = 10,  // A link went up or down; the handle is the port, from 0
    management_wanted = 11,  // A datagram waits for the port's management QP to reach rts; the handle is the port, from 0
    connection_request = 16,  // iWARP: a listener has a new connection, whose MPA request awaits accept or reject. The cookie is the listener's
    connection_reply = 17,  // A connect has ended. With status ok the QP is in rts; otherwise it is idle and free again, and this is the last event
    connection_established = 18,  // Follows every accept: at once, or in peer-to-peer mode when the ready-to-receive message has come or the connection has failed
    connection_closing = 19,  // The peer has begun an orderly close, and the QP is in error
    connection_closed = 20,  // The last event of a connection that had connection_established, or connection_reply with status ok. Its QP has been flushed
};
constexpr std::string_view name(EventType value) {
    switch (value) {
        case EventType::completion: return "completion";
        case EventType::cq_error: return "cq_error";
        case EventType::qp_fatal: return "qp_fatal";
        case EventType::qp_request_error: return "qp_request_error";
        case EventType::qp_access_error: return "qp_access_error";
        case EventType::communication_established: return "communication_established";
        case EventType::send_queue_drained: return "send_queue_drained";
        case EventType::last_wqe_reached: return "last_wqe_reached";
        case EventType::srq_limit: return "srq_limit";
        case EventType::srq_error: return "srq_error";
        case EventType::port_change: return "port_change";
        case EventType::management_wanted: return "management_wanted";
        case EventType::connection_request: return "connection_request";
        case EventType::connection_reply: return "connection_reply";
        case EventType::connection_established: return "connection_established";
        case EventType::connection_closing: return "connection_closing";
        case EventType::connection_closed: return "connection_closed";
    }
    return {};
}

// What the device speaks.
enum class Transport : std::uint8_t {
    roce = 0,  // RoCE v1 and v2
    iwarp = 1,  // iWARP: RC QPs only, which get their peer from connect or accept. The GID table is not used
};
constexpr std::string_view name(Transport value) {
    switch (value) {
        case Transport::roce: return "roce";
        case Transport::iwarp: return "iwarp";
    }
    return {};
}

// How an iWARP connection's set-up or life ended.
enum class ConnectionStatus : std::uint8_t {
    ok = 0,  // Set up, or closed in order
    rejected = 1,  // The MPA reply refused; it may have private data
    refused = 2,  // TCP refused: nobody listens, or the port is closed
    reset = 3,  // The peer reset the connection, or closed it during set-up
    timed_out = 4,  // TCP or MPA got no answer
    bad_mpa = 5,  // The peer's MPA frame was malformed, or asked for what the device cannot give
    terminate_sent = 6,  // This side sent a Terminate
    terminate_received = 7,  // The peer sent a Terminate
    aborted = 8,  // The QP failed, or software moved it to error or reset
};
constexpr std::string_view name(ConnectionStatus value) {
    switch (value) {
        case ConnectionStatus::ok: return "ok";
        case ConnectionStatus::rejected: return "rejected";
        case ConnectionStatus::refused: return "refused";
        case ConnectionStatus::reset: return "reset";
        case ConnectionStatus::timed_out: return "timed_out";
        case ConnectionStatus::bad_mpa: return "bad_mpa";
        case ConnectionStatus::terminate_sent: return "terminate_sent";
        case ConnectionStatus::terminate_received: return "terminate_received";
        case ConnectionStatus::aborted: return "aborted";
    }
    return {};
}

// The framing that a GID table entry stands for.
enum class GidType : std::uint8_t {
    roce_v1 = 1,  // A GRH directly over Ethernet
    roce_v2 = 2,  // UDP over IPv4 or IPv6
};
constexpr std::string_view name(GidType value) {
    switch (value) {
        case GidType::roce_v1: return "roce_v1";
        case GidType::roce_v2: return "roce_v2";
    }
    return {};
}

// How a datagram came, and so what its header area holds.
enum class NetworkType : std::uint8_t {
    none = 0,  // Not a datagram
    roce_v1 = 1,  // A GRH
    ipv4 = 2,  // 20 zero bytes and an IPv4 header
    ipv6 = 3,  // An IPv6 header
};
constexpr std::string_view name(NetworkType value) {
    switch (value) {
        case NetworkType::none: return "none";
        case NetworkType::roce_v1: return "roce_v1";
        case NetworkType::ipv4: return "ipv4";
        case NetworkType::ipv6: return "ipv6";
    }
    return {};
}

// What a write to gid_command does.
enum class GidOperation : std::uint8_t {
    store = 1,  // Copies the window into the entry
    clear = 2,  // Empties the entry
    load = 3,  // Copies the entry into the window
};
constexpr std::string_view name(GidOperation value) {
    switch (value) {
        case GidOperation::store: return "store";
        case GidOperation::clear: return "clear";
        case GidOperation::load: return "load";
    }
    return {};
}

// Bits of an ECE register's options. Only RC and XRC QPs take any.
namespace ece_option {
inline constexpr std::uint32_t selective_repeat = 1;  // Only what was lost is sent again
inline constexpr std::uint32_t multipath = 2;  // Packets spread over paths; needs selective_repeat
inline constexpr std::uint32_t delay_cc = 4;  // Congestion control by round-trip time
}  // namespace ece_option

// What a write to ece_command does.
enum class EceOperation : std::uint8_t {
    request = 1,  // Gives the QP ece_requested, then loads
    load = 2,  // Copies the QP's options into the window
};
constexpr std::string_view name(EceOperation value) {
    switch (value) {
        case EceOperation::request: return "request";
        case EceOperation::load: return "load";
    }
    return {};
}

// Why an ece_command was refused. It then changes neither the QP nor the window.
enum class EceError : std::uint8_t {
    none = 0,  // Done
    bad_command = 1,  // No such operation or QP, or the device has no ECE
    bad_options = 2,  // Options with version 0, or multipath without selective_repeat
    closed = 3,  // The QP has left reset and init
};
constexpr std::string_view name(EceError value) {
    switch (value) {
        case EceError::none: return "none";
        case EceError::bad_command: return "bad_command";
        case EceError::bad_options: return "bad_options";
        case EceError::closed: return "closed";
    }
    return {};
}

// Which completion raises the CQ's next event.
enum class CqArm : std::uint8_t {
    unchanged = 0,  // Only the consumer index is updated
    solicited = 1,  // A solicited receive or an error
    any = 2,  // Any
};
constexpr std::string_view name(CqArm value) {
    switch (value) {
        case CqArm::unchanged: return "unchanged";
        case CqArm::solicited: return "solicited";
        case CqArm::any: return "any";
    }
    return {};
}

}  // namespace rnicsim::abi
