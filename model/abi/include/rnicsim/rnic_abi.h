/* Generated from model/abi/device.yaml by scripts/generate. Do not edit. */
/* clang-format off */

/* The hardware-software contract of the rnicsim NIC, in C99.
 *
 * A register is a uint32_t, with a _SHIFT and a _MASK for each field. Every other layout is a structure of
 * bytes, with an accessor and a setter for each field, so that the compiler's padding and the CPU's byte
 * order play no part. Zero a structure before setting its fields. A setter cuts a value that is too wide.
 */
#ifndef RNIC_ABI_H
#define RNIC_ABI_H

#include <stdint.h>
#include <string.h>

static inline uint64_t rnic_get_bits(const uint8_t *word, unsigned high, unsigned low) {
    uint64_t value = 0;
    unsigned byte;
    for (byte = 0; byte <= high / 8; ++byte) value |= (uint64_t)word[byte] << (8 * byte);
    return (value << (63 - high)) >> (63 - high + low);
}

static inline void rnic_set_bits(uint8_t *word, unsigned high, unsigned low, uint64_t value) {
    const uint64_t mask = (UINT64_MAX >> (63 - high + low)) << low;
    unsigned byte;
    for (byte = low / 8; byte <= high / 8; ++byte) {
        const uint64_t kept = word[byte] & ~(mask >> (8 * byte));
        word[byte] = (uint8_t)(kept | (((value << low) & mask) >> (8 * byte)));
    }
}

#define RNIC_DEVICE_ID 0x524e4943u /* What the id register holds */
#define RNIC_ABI_VERSION 1u /* What the version register holds */
#define RNIC_BAR_SIZE 0x2000000u /* Size of the BAR */
#define RNIC_CONFIG_SIZE 0x1000u /* Size of the PCI configuration space */
#define RNIC_DEVICE_MEMORY_BASE 0x80000u /* Offset of the device's own memory */
#define RNIC_DEVICE_MEMORY_SIZE 0x20000u /* Size of that memory */
#define RNIC_DEVICE_MEMORY_SPACE 0xffffffffu /* Bits 63:32 of an address that names it in a page list; bits 31:0 are the offset into it */
#define RNIC_DOORBELL_BASE 0x100000u /* Offset of doorbell page 0 */
#define RNIC_DOORBELL_PAGE_SIZE 0x1000u /* Size of a doorbell page */
#define RNIC_DOORBELL_PAGES 0x1000u /* Number of doorbell pages */
#define RNIC_PUSH_OFFSET 0x800u /* Offset of the push buffer within a doorbell page */
#define RNIC_PUSH_SIZE 256u /* Size of the push buffer: the largest WQE that can be pushed */
#define RNIC_MSIX_VECTORS 32u /* Number of MSI-X vectors */
#define RNIC_COMMAND_SIZE 128u /* Size of a command queue entry: a header, then the body */
#define RNIC_MAX_LOG_COMMANDS 8u /* Largest command queue */
#define RNIC_MAX_LOG_QUEUE_SIZE 15u /* Largest send or receive queue */
#define RNIC_MAX_LOG_CQ_SIZE 22u /* Largest completion or event queue */
#define RNIC_MIN_LOG_SEND_STRIDE 6u /* Smallest send queue slot */
#define RNIC_MIN_LOG_RECV_STRIDE 5u /* Smallest receive queue slot */
#define RNIC_MAX_LOG_STRIDE 10u /* Largest send or receive queue slot */
#define RNIC_MAX_SGES 30u /* Most data segments in a WQE */
#define RNIC_MAX_MESSAGE_SIZE 0x80000000u /* Longest message */
#define RNIC_MAX_KEY_PAGES 0x1000000u /* Most pages under one key */
#define RNIC_MAX_FAST_PAGES 0x1000u /* Most pages that a register_key WQE can name */
#define RNIC_MAX_PORTS 2u /* Most ports */
#define RNIC_MULTICAST_QPN 0xffffffu /* The destination QP of a multicast datagram */
#define RNIC_MANAGEMENT_QPN 1u /* The number that a port's management QP has on the wire */
#define RNIC_HELD_DATAGRAMS 256u /* Most datagrams that wait for a port's management QP */
#define RNIC_MAX_PRIVATE_DATA 0x200u /* iWARP: most private data in an MPA request or reply; revision 2 takes 4 of them for IRD and ORD */
#define RNIC_ECE_VERSION 1u /* The latest version of the ECE options that the device knows */
#define RNIC_HEADER_AREA 40u /* Bytes at the start of a UD receive that hold the packet's GRH or IP header */

/* What a command asks for. The body's layout has the same name unless stated. */
#define RNIC_COMMAND_OPCODE_NOP 0u /* No body */
#define RNIC_COMMAND_OPCODE_QUERY_DEVICE 1u /* The device fills in device_limits */
#define RNIC_COMMAND_OPCODE_ALLOC_CONTEXT 2u /* No body. Handle out: a doorbell page */
#define RNIC_COMMAND_OPCODE_FREE_CONTEXT 3u /* No body. Handle in */
#define RNIC_COMMAND_OPCODE_CREATE_EQ 4u /* Handle out */
#define RNIC_COMMAND_OPCODE_DESTROY_EQ 5u /* No body. Handle in */
#define RNIC_COMMAND_OPCODE_CREATE_CQ 6u /* Handle out */
#define RNIC_COMMAND_OPCODE_DESTROY_CQ 7u /* No body. Handle in */
#define RNIC_COMMAND_OPCODE_CREATE_KEY 8u /* Handle out: the key, both local and remote */
#define RNIC_COMMAND_OPCODE_DESTROY_KEY 9u /* No body. Handle in */
#define RNIC_COMMAND_OPCODE_CREATE_QP 10u /* Handle out: the QP number */
#define RNIC_COMMAND_OPCODE_MODIFY_QP 11u /* Handle in; the body is qp_attributes */
#define RNIC_COMMAND_OPCODE_QUERY_QP 12u /* Handle in; the device fills in qp_attributes */
#define RNIC_COMMAND_OPCODE_DESTROY_QP 13u /* No body. Handle in */
#define RNIC_COMMAND_OPCODE_CREATE_SRQ 14u /* Handle out */
#define RNIC_COMMAND_OPCODE_MODIFY_SRQ 15u /* Handle in; the body is srq_attributes */
#define RNIC_COMMAND_OPCODE_QUERY_SRQ 16u /* Handle in; the device fills in srq_attributes */
#define RNIC_COMMAND_OPCODE_DESTROY_SRQ 17u /* No body. Handle in */
#define RNIC_COMMAND_OPCODE_RESIZE_CQ 18u /* Handle in */
#define RNIC_COMMAND_OPCODE_MODERATE_CQ 19u /* Handle in */
#define RNIC_COMMAND_OPCODE_MODIFY_KEY 20u /* Handle in; the body is create_key, for a region without bound windows. The key stays */
#define RNIC_COMMAND_OPCODE_ATTACH_MULTICAST 21u /* Handle in: a UD QP; the body is multicast_group. A second attach changes nothing */
#define RNIC_COMMAND_OPCODE_DETACH_MULTICAST 22u /* Likewise; bad_parameter if it is not attached */
#define RNIC_COMMAND_OPCODE_LISTEN 32u /* iWARP. Handle out: a listener; the body is connection. in_use if another has this port, TCP port and address */
#define RNIC_COMMAND_OPCODE_STOP_LISTENING 33u /* No body. Handle in. Connections that it has announced stay; the others are reset */
#define RNIC_COMMAND_OPCODE_CONNECT 34u /* iWARP. Handle out: a connection; the body is connection. in_use if its addresses and ports are taken, bad_state unless the QP is idle and has no connection */
#define RNIC_COMMAND_OPCODE_ACCEPT 35u /* Handle in: an announced connection; the body is connection. The QP, as for connect, goes to rts. bad_state too if the peer has gone */
#define RNIC_COMMAND_OPCODE_REJECT 36u /* Likewise, without a QP. Sends the reply and closes; no event follows */
#define RNIC_COMMAND_OPCODE_QUERY_CONNECTION 37u /* Handle in; the body is connection. The device fills it in, and copies up to private_length bytes of the peer's private data to private_address */
#define RNIC_COMMAND_OPCODE_DESTROY_CONNECTION 38u /* No body. Handle in. Every connection needs it, however it ended. One that is still open is reset, and its QP goes to error. No event follows */

/* How a command ended. A command that fails changes nothing. */
#define RNIC_COMMAND_STATUS_OK 0u /* Done */
#define RNIC_COMMAND_STATUS_BAD_OPCODE 1u /* No such command */
#define RNIC_COMMAND_STATUS_BAD_PARAMETER 2u /* A field is out of range */
#define RNIC_COMMAND_STATUS_BAD_HANDLE 3u /* No such object */
#define RNIC_COMMAND_STATUS_BAD_STATE 4u /* The QP cannot make this transition */
#define RNIC_COMMAND_STATUS_NO_RESOURCES 5u /* The device has no more objects of this kind */
#define RNIC_COMMAND_STATUS_IN_USE 6u /* Another object still refers to this one */
#define RNIC_COMMAND_STATUS_DMA_ERROR 7u /* The device could not read memory that the command names */

/* Transport service. */
#define RNIC_QP_TYPE_RC 0u /* Reliable connection */
#define RNIC_QP_TYPE_UC 1u /* Unreliable connection */
#define RNIC_QP_TYPE_UD 2u /* Unreliable datagram */
#define RNIC_QP_TYPE_XRC_INITIATOR 3u /* Only sends; it has no receive queue */
#define RNIC_QP_TYPE_XRC_TARGET 4u /* Only receives, into the XRC SRQs of its domain; it has no queue and no CQ */

/* State of a QP. */
#define RNIC_QP_STATE_RESET 0u /* Empty; doorbells are refused */
#define RNIC_QP_STATE_INIT 1u /* Receives may be posted */
#define RNIC_QP_STATE_RTR 2u /* Ready to receive */
#define RNIC_QP_STATE_RTS 3u /* Ready to send */
#define RNIC_QP_STATE_SQD 4u /* Sends that have begun go on, others wait */
#define RNIC_QP_STATE_SQE 5u /* UC and UD, after a send failed: sends are flushed, receives go on */
#define RNIC_QP_STATE_ERROR 6u /* All work is flushed */

/* Bits of an access field. */
#define RNIC_ACCESS_LOCAL_WRITE 1u /* The device may write for a receive, READ or atomic */
#define RNIC_ACCESS_REMOTE_WRITE 2u /* A peer may WRITE, and ATOMIC WRITE */
#define RNIC_ACCESS_REMOTE_READ 4u /* A peer may READ */
#define RNIC_ACCESS_REMOTE_ATOMIC 8u /* A peer may run atomics */
#define RNIC_ACCESS_WINDOW_BIND 16u /* Windows may be bound to the region */
#define RNIC_ACCESS_FLUSH_GLOBAL 32u /* A peer may FLUSH to global visibility */
#define RNIC_ACCESS_FLUSH_PERSISTENT 64u /* A peer may FLUSH to persistence */

/* What a memory key stands for. */
#define RNIC_KEY_KIND_REGION 0u /* A memory region, valid from the start */
#define RNIC_KEY_KIND_FAST_REGION 1u /* Free until a register_key WQE, and again after an invalidation */
#define RNIC_KEY_KIND_WINDOW_1 2u /* A window for its whole PD; a bind replaces the last, and length 0 unbinds */
#define RNIC_KEY_KIND_WINDOW_2 3u /* A window for the QP that binds it; free until then, and again after an invalidation */

/* Bits that say which fields of qp_attributes a modify_qp sets. */
#define RNIC_QP_MASK_STATE 1u /* state */
#define RNIC_QP_MASK_ACCESS 2u /* access */
#define RNIC_QP_MASK_PATH 4u /* gid_index, dest_gid, dest_mac, hop_limit, traffic_class, flow_label, udp_source_port, priority */
#define RNIC_QP_MASK_LOG_MTU 8u /* log_mtu */
#define RNIC_QP_MASK_DEST_QPN 16u /* dest_qpn */
#define RNIC_QP_MASK_RECV_PSN 32u /* recv_psn */
#define RNIC_QP_MASK_SEND_PSN 64u /* send_psn */
#define RNIC_QP_MASK_TIMEOUT 128u /* timeout */
#define RNIC_QP_MASK_RETRY_COUNT 256u /* retry_count */
#define RNIC_QP_MASK_RNR_RETRY 0x200u /* rnr_retry */
#define RNIC_QP_MASK_MIN_RNR_TIMER 0x400u /* min_rnr_timer */
#define RNIC_QP_MASK_MAX_RD_ATOMIC 0x800u /* max_rd_atomic */
#define RNIC_QP_MASK_MAX_DEST_RD_ATOMIC 0x1000u /* max_dest_rd_atomic */
#define RNIC_QP_MASK_QKEY 0x2000u /* qkey */
#define RNIC_QP_MASK_PORT 0x4000u /* port; only on a move to init */
#define RNIC_QP_MASK_RATE_LIMIT 0x8000u /* rate_limit */

/* A send WQE's operation, and its segments. Before those, all but the three local operations have a datagram_segment on UD and an xrc_segment on XRC. */
#define RNIC_WQE_OPCODE_SEND 0u /* Data */
#define RNIC_WQE_OPCODE_SEND_IMM 1u /* Data */
#define RNIC_WQE_OPCODE_WRITE 2u /* remote_segment, data */
#define RNIC_WQE_OPCODE_WRITE_IMM 3u /* remote_segment, data */
#define RNIC_WQE_OPCODE_READ 4u /* remote_segment, data segments */
#define RNIC_WQE_OPCODE_COMPARE_SWAP 5u /* remote_segment, atomic_segment, data segments of 8 bytes in all */
#define RNIC_WQE_OPCODE_FETCH_ADD 6u /* remote_segment, atomic_segment, data segments of 8 bytes in all */
#define RNIC_WQE_OPCODE_SEND_INVALIDATE 7u /* Data; `immediate` is the peer's key to invalidate. RC and XRC */
#define RNIC_WQE_OPCODE_FLUSH 8u /* remote_segment, flush_segment. RC */
#define RNIC_WQE_OPCODE_ATOMIC_WRITE 9u /* remote_segment, atomic_segment with the value in swap_or_add. RC */
#define RNIC_WQE_OPCODE_LOCAL_INVALIDATE 10u /* Local. No segment; `immediate` is the key. With `fence` it waits for all earlier work */
#define RNIC_WQE_OPCODE_REGISTER_KEY 11u /* Local. create_key, without its pd and kind; `immediate` is the fast region's key with its new low byte */
#define RNIC_WQE_OPCODE_BIND_WINDOW 12u /* Local. bind_segment; `immediate` is the window's key with its new low byte */

/* What consumed a receive WQE. */
#define RNIC_RECV_OPCODE_SEND 0u /* A SEND */
#define RNIC_RECV_OPCODE_SEND_IMM 1u /* A SEND with immediate data */
#define RNIC_RECV_OPCODE_WRITE_IMM 2u /* A WRITE with immediate data */
#define RNIC_RECV_OPCODE_SEND_INVALIDATE 3u /* A SEND that invalidated the key in `immediate` */

/* How a work request ended. The values are those of Linux's ib_wc_status. */
#define RNIC_COMPLETION_STATUS_SUCCESS 0u /* Done */
#define RNIC_COMPLETION_STATUS_LOCAL_LENGTH 1u /* The message is too long, or longer than the receive */
#define RNIC_COMPLETION_STATUS_LOCAL_QP_OPERATION 2u /* The WQE is malformed or could not be read */
#define RNIC_COMPLETION_STATUS_LOCAL_PROTECTION 4u /* A data segment's key, bounds or rights are wrong */
#define RNIC_COMPLETION_STATUS_FLUSHED 5u /* The QP is in the error state */
#define RNIC_COMPLETION_STATUS_MEMORY_MANAGEMENT 6u /* A bind, fast registration or local invalidation was not allowed */
#define RNIC_COMPLETION_STATUS_BAD_RESPONSE 7u /* The response does not fit the request */
#define RNIC_COMPLETION_STATUS_LOCAL_ACCESS 8u /* A WRITE with immediate data broke its key's rules */
#define RNIC_COMPLETION_STATUS_REMOTE_INVALID_REQUEST 9u /* NAK: invalid request. For a receive: the key to invalidate was not valid */
#define RNIC_COMPLETION_STATUS_REMOTE_ACCESS 10u /* NAK: remote access error */
#define RNIC_COMPLETION_STATUS_REMOTE_OPERATION 11u /* NAK: remote operational error */
#define RNIC_COMPLETION_STATUS_RETRY_EXCEEDED 12u /* retry_count is used up */
#define RNIC_COMPLETION_STATUS_RNR_RETRY_EXCEEDED 13u /* rnr_retry is used up */

/* What an event reports. */
#define RNIC_EVENT_TYPE_COMPLETION 0u /* An armed CQ has a new entry */
#define RNIC_EVENT_TYPE_CQ_ERROR 1u /* A CQ overflowed */
#define RNIC_EVENT_TYPE_QP_FATAL 2u /* A QP failed and no completion could say so */
#define RNIC_EVENT_TYPE_QP_REQUEST_ERROR 3u /* A QP failed on an invalid request */
#define RNIC_EVENT_TYPE_QP_ACCESS_ERROR 4u /* A QP failed on a request that broke the access rules */
#define RNIC_EVENT_TYPE_COMMUNICATION_ESTABLISHED 5u /* A QP in RTR received its first request */
#define RNIC_EVENT_TYPE_SEND_QUEUE_DRAINED 6u /* A QP in sqd has finished the sends that had begun */
#define RNIC_EVENT_TYPE_LAST_WQE_REACHED 7u /* A QP with an SRQ is in error and will take no more from it */
#define RNIC_EVENT_TYPE_SRQ_LIMIT 8u /* An SRQ holds fewer WQEs than its limit, which is now 0 */
#define RNIC_EVENT_TYPE_SRQ_ERROR 9u /* An SRQ cannot be read; its QPs fail */
#define RNIC_EVENT_TYPE_PORT_CHANGE 10u /* A link went up or down; the handle is the port, from 0 */
#define RNIC_EVENT_TYPE_MANAGEMENT_WANTED 11u /* A datagram waits for the port's management QP to reach rts; the handle is the port, from 0 */
#define RNIC_EVENT_TYPE_CONNECTION_REQUEST 16u /* iWARP: a listener has a new connection, whose MPA request awaits accept or reject. The cookie is the listener's */
#define RNIC_EVENT_TYPE_CONNECTION_REPLY 17u /* A connect has ended. With status ok the QP is in rts; otherwise it is idle and free again, and this is the last event */
#define RNIC_EVENT_TYPE_CONNECTION_ESTABLISHED 18u /* Follows every accept: at once, or in peer-to-peer mode when the ready-to-receive message has come or the connection has failed */
#define RNIC_EVENT_TYPE_CONNECTION_CLOSING 19u /* The peer has begun an orderly close, and the QP is in error */
#define RNIC_EVENT_TYPE_CONNECTION_CLOSED 20u /* The last event of a connection that had connection_established, or connection_reply with status ok. Its QP has been flushed */

/* What the device speaks. */
#define RNIC_TRANSPORT_ROCE 0u /* RoCE v1 and v2 */
#define RNIC_TRANSPORT_IWARP 1u /* iWARP: RC QPs only, which get their peer from connect or accept. The GID table is not used */

/* How an iWARP connection's set-up or life ended. */
#define RNIC_CONNECTION_STATUS_OK 0u /* Set up, or closed in order */
#define RNIC_CONNECTION_STATUS_REJECTED 1u /* The MPA reply refused; it may have private data */
#define RNIC_CONNECTION_STATUS_REFUSED 2u /* TCP refused: nobody listens, or the port is closed */
#define RNIC_CONNECTION_STATUS_RESET 3u /* The peer reset the connection, or closed it during set-up */
#define RNIC_CONNECTION_STATUS_TIMED_OUT 4u /* TCP or MPA got no answer */
#define RNIC_CONNECTION_STATUS_BAD_MPA 5u /* The peer's MPA frame was malformed, or asked for what the device cannot give */
#define RNIC_CONNECTION_STATUS_TERMINATE_SENT 6u /* This side sent a Terminate */
#define RNIC_CONNECTION_STATUS_TERMINATE_RECEIVED 7u /* The peer sent a Terminate */
#define RNIC_CONNECTION_STATUS_ABORTED 8u /* The QP failed, or software moved it to error or reset */

/* The framing that a GID table entry stands for. */
#define RNIC_GID_TYPE_ROCE_V1 1u /* A GRH directly over Ethernet */
#define RNIC_GID_TYPE_ROCE_V2 2u /* UDP over IPv4 or IPv6 */

/* How a datagram came, and so what its header area holds. */
#define RNIC_NETWORK_TYPE_NONE 0u /* Not a datagram */
#define RNIC_NETWORK_TYPE_ROCE_V1 1u /* A GRH */
#define RNIC_NETWORK_TYPE_IPV4 2u /* 20 zero bytes and an IPv4 header */
#define RNIC_NETWORK_TYPE_IPV6 3u /* An IPv6 header */

/* What a write to gid_command does. */
#define RNIC_GID_OPERATION_STORE 1u /* Copies the window into the entry */
#define RNIC_GID_OPERATION_CLEAR 2u /* Empties the entry */
#define RNIC_GID_OPERATION_LOAD 3u /* Copies the entry into the window */

/* Bits of an ECE register's options. Only RC and XRC QPs take any. */
#define RNIC_ECE_OPTION_SELECTIVE_REPEAT 1u /* Only what was lost is sent again */
#define RNIC_ECE_OPTION_MULTIPATH 2u /* Packets spread over paths; needs selective_repeat */
#define RNIC_ECE_OPTION_DELAY_CC 4u /* Congestion control by round-trip time */

/* What a write to ece_command does. */
#define RNIC_ECE_OPERATION_REQUEST 1u /* Gives the QP ece_requested, then loads */
#define RNIC_ECE_OPERATION_LOAD 2u /* Copies the QP's options into the window */

/* Why an ece_command was refused. It then changes neither the QP nor the window. */
#define RNIC_ECE_ERROR_NONE 0u /* Done */
#define RNIC_ECE_ERROR_BAD_COMMAND 1u /* No such operation or QP, or the device has no ECE */
#define RNIC_ECE_ERROR_BAD_OPTIONS 2u /* Options with version 0, or multipath without selective_repeat */
#define RNIC_ECE_ERROR_CLOSED 3u /* The QP has left reset and init */

/* Which completion raises the CQ's next event. */
#define RNIC_CQ_ARM_UNCHANGED 0u /* Only the consumer index is updated */
#define RNIC_CQ_ARM_SOLICITED 1u /* A solicited receive or an error */
#define RNIC_CQ_ARM_ANY 2u /* Any */

/* Identifies the function. The numbers stand for no real vendor. (ro) */
#define RNIC_PCI_ID 0x0u
#define RNIC_PCI_ID_RESET_VALUE 0x4943524eu
#define RNIC_PCI_ID_VENDOR_SHIFT 0 /* Vendor id */
#define RNIC_PCI_ID_VENDOR_MASK 0xffffu
#define RNIC_PCI_ID_DEVICE_SHIFT 16 /* Device id */
#define RNIC_PCI_ID_DEVICE_MASK 0xffff0000u

/* Command and status. (rw) */
#define RNIC_PCI_COMMAND 0x4u
#define RNIC_PCI_COMMAND_RESET_VALUE 0x100000u
#define RNIC_PCI_COMMAND_MEMORY_SPACE_SHIFT 1 /* The BAR answers; otherwise reads give all ones and writes are ignored */
#define RNIC_PCI_COMMAND_MEMORY_SPACE_MASK 0x2u
#define RNIC_PCI_COMMAND_BUS_MASTER_SHIFT 2 /* The device may use DMA and send MSI-X messages */
#define RNIC_PCI_COMMAND_BUS_MASTER_MASK 0x4u
#define RNIC_PCI_COMMAND_INTERRUPT_DISABLE_SHIFT 10 /* No effect: there is no interrupt pin */
#define RNIC_PCI_COMMAND_INTERRUPT_DISABLE_MASK 0x400u
#define RNIC_PCI_COMMAND_HAS_CAPABILITIES_SHIFT 20 /* There is a capability list */
#define RNIC_PCI_COMMAND_HAS_CAPABILITIES_MASK 0x100000u

/* An Ethernet controller. (ro) */
#define RNIC_PCI_CLASS_CODE 0x8u
#define RNIC_PCI_CLASS_CODE_RESET_VALUE 0x2000001u
#define RNIC_PCI_CLASS_CODE_REVISION_SHIFT 0 /* Revision */
#define RNIC_PCI_CLASS_CODE_REVISION_MASK 0xffu
#define RNIC_PCI_CLASS_CODE_CODE_SHIFT 8 /* Class, subclass and programming interface */
#define RNIC_PCI_CLASS_CODE_CODE_MASK 0xffffff00u

/* The kind of header. (rw) */
#define RNIC_PCI_HEADER 0xcu
#define RNIC_PCI_HEADER_CACHE_LINE_SIZE_SHIFT 0 /* No effect */
#define RNIC_PCI_HEADER_CACHE_LINE_SIZE_MASK 0xffu
#define RNIC_PCI_HEADER_TYPE_SHIFT 16 /* 0: an endpoint with one function */
#define RNIC_PCI_HEADER_TYPE_MASK 0xff0000u

/* BAR 0. Writing all ones and reading back shows its size. (rw) */
#define RNIC_PCI_BAR_LOW 0x10u
#define RNIC_PCI_BAR_LOW_RESET_VALUE 0x4u
#define RNIC_PCI_BAR_LOW_TYPE_SHIFT 1 /* 2: 64-bit memory */
#define RNIC_PCI_BAR_LOW_TYPE_MASK 0x6u
#define RNIC_PCI_BAR_LOW_ADDRESS_SHIFT 25 /* Bits 31:25 of its bus address */
#define RNIC_PCI_BAR_LOW_ADDRESS_MASK 0xfe000000u

/* The rest of it. (rw) */
#define RNIC_PCI_BAR_HIGH 0x14u
#define RNIC_PCI_BAR_HIGH_ADDRESS_SHIFT 0 /* Bits 63:32 */
#define RNIC_PCI_BAR_HIGH_ADDRESS_MASK 0xffffffffu

/* Identifies the board. (ro) */
#define RNIC_PCI_SUBSYSTEM 0x2cu
#define RNIC_PCI_SUBSYSTEM_RESET_VALUE 0x1524eu
#define RNIC_PCI_SUBSYSTEM_VENDOR_SHIFT 0 /* Vendor id */
#define RNIC_PCI_SUBSYSTEM_VENDOR_MASK 0xffffu
#define RNIC_PCI_SUBSYSTEM_DEVICE_SHIFT 16 /* Subsystem id */
#define RNIC_PCI_SUBSYSTEM_DEVICE_MASK 0xffff0000u

/* Starts the capability list. (ro) */
#define RNIC_PCI_CAPABILITIES 0x34u
#define RNIC_PCI_CAPABILITIES_RESET_VALUE 0x40u
#define RNIC_PCI_CAPABILITIES_FIRST_SHIFT 0 /* Offset of the first */
#define RNIC_PCI_CAPABILITIES_FIRST_MASK 0xffu

/* The MSI-X capability. (rw) */
#define RNIC_PCI_MSIX 0x40u
#define RNIC_PCI_MSIX_RESET_VALUE 0x1f5011u
#define RNIC_PCI_MSIX_ID_SHIFT 0 /* 0x11 */
#define RNIC_PCI_MSIX_ID_MASK 0xffu
#define RNIC_PCI_MSIX_NEXT_SHIFT 8 /* Offset of the next capability */
#define RNIC_PCI_MSIX_NEXT_MASK 0xff00u
#define RNIC_PCI_MSIX_LAST_VECTOR_SHIFT 16 /* msix_vectors - 1 */
#define RNIC_PCI_MSIX_LAST_VECTOR_MASK 0x7ff0000u
#define RNIC_PCI_MSIX_FUNCTION_MASK_SHIFT 30 /* All messages wait in msix_pending */
#define RNIC_PCI_MSIX_FUNCTION_MASK_MASK 0x40000000u
#define RNIC_PCI_MSIX_ENABLE_SHIFT 31 /* Messages may be sent; otherwise they are dropped */
#define RNIC_PCI_MSIX_ENABLE_MASK 0x80000000u

/* Where the MSI-X table lies. (ro) */
#define RNIC_PCI_MSIX_TABLE 0x44u
#define RNIC_PCI_MSIX_TABLE_RESET_VALUE 0x2000u
#define RNIC_PCI_MSIX_TABLE_VALUE_SHIFT 0 /* Offset in BAR 0 */
#define RNIC_PCI_MSIX_TABLE_VALUE_MASK 0xffffffffu

/* Where the pending bits lie. (ro) */
#define RNIC_PCI_MSIX_PBA 0x48u
#define RNIC_PCI_MSIX_PBA_RESET_VALUE 0x3000u
#define RNIC_PCI_MSIX_PBA_VALUE_SHIFT 0 /* Offset in BAR 0 */
#define RNIC_PCI_MSIX_PBA_VALUE_MASK 0xffffffffu

/* The PCI Express capability. (ro) */
#define RNIC_PCI_EXPRESS 0x50u
#define RNIC_PCI_EXPRESS_RESET_VALUE 0x20010u
#define RNIC_PCI_EXPRESS_ID_SHIFT 0 /* 0x10 */
#define RNIC_PCI_EXPRESS_ID_MASK 0xffu
#define RNIC_PCI_EXPRESS_NEXT_SHIFT 8 /* 0: the list ends */
#define RNIC_PCI_EXPRESS_NEXT_MASK 0xff00u
#define RNIC_PCI_EXPRESS_VERSION_SHIFT 16 /* Of the capability */
#define RNIC_PCI_EXPRESS_VERSION_MASK 0xf0000u
#define RNIC_PCI_EXPRESS_PORT_TYPE_SHIFT 20 /* 0: an endpoint */
#define RNIC_PCI_EXPRESS_PORT_TYPE_MASK 0xf00000u

/* What the function can do. (ro) */
#define RNIC_PCI_DEVICE_CAPABILITIES 0x54u
#define RNIC_PCI_DEVICE_CAPABILITIES_RESET_VALUE 0x10000000u
#define RNIC_PCI_DEVICE_CAPABILITIES_MAX_PAYLOAD_SHIFT 0 /* pcie.max_payload is 128 << this */
#define RNIC_PCI_DEVICE_CAPABILITIES_MAX_PAYLOAD_MASK 0x7u
#define RNIC_PCI_DEVICE_CAPABILITIES_FUNCTION_RESET_SHIFT 28 /* It has a function-level reset */
#define RNIC_PCI_DEVICE_CAPABILITIES_FUNCTION_RESET_MASK 0x10000000u

/* Device control. The sizes follow the parameters. (rw) */
#define RNIC_PCI_DEVICE_CONTROL 0x58u
#define RNIC_PCI_DEVICE_CONTROL_REPORT_FATAL_SHIFT 2 /* Send the error message ERR_FATAL when status.fatal is set */
#define RNIC_PCI_DEVICE_CONTROL_REPORT_FATAL_MASK 0x4u
#define RNIC_PCI_DEVICE_CONTROL_MAX_PAYLOAD_SHIFT 5 /* pcie.max_payload is 128 << this */
#define RNIC_PCI_DEVICE_CONTROL_MAX_PAYLOAD_MASK 0xe0u
#define RNIC_PCI_DEVICE_CONTROL_MAX_READ_REQUEST_SHIFT 12 /* pcie.max_read_request is 128 << this */
#define RNIC_PCI_DEVICE_CONTROL_MAX_READ_REQUEST_MASK 0x7000u
#define RNIC_PCI_DEVICE_CONTROL_FUNCTION_RESET_SHIFT 15 /* 1 does what control.reset does, and resets this space too. Reads as 0 */
#define RNIC_PCI_DEVICE_CONTROL_FUNCTION_RESET_MASK 0x8000u

/* The best that the link can do. (ro) */
#define RNIC_PCI_LINK_CAPABILITIES 0x5cu
#define RNIC_PCI_LINK_CAPABILITIES_SPEED_SHIFT 0 /* pcie.gen */
#define RNIC_PCI_LINK_CAPABILITIES_SPEED_MASK 0xfu
#define RNIC_PCI_LINK_CAPABILITIES_WIDTH_SHIFT 4 /* pcie.lanes */
#define RNIC_PCI_LINK_CAPABILITIES_WIDTH_MASK 0x3f0u

/* What the link has trained to. (ro) */
#define RNIC_PCI_LINK_STATUS 0x60u
#define RNIC_PCI_LINK_STATUS_SPEED_SHIFT 16 /* pcie.gen */
#define RNIC_PCI_LINK_STATUS_SPEED_MASK 0xf0000u
#define RNIC_PCI_LINK_STATUS_WIDTH_SHIFT 20 /* pcie.lanes */
#define RNIC_PCI_LINK_STATUS_WIDTH_MASK 0x3f00000u

/* Link capabilities 2. (ro) */
#define RNIC_PCI_LINK_SPEEDS 0x7cu
#define RNIC_PCI_LINK_SPEEDS_GENERATIONS_SHIFT 1 /* A bit for each up to pcie.gen */
#define RNIC_PCI_LINK_SPEEDS_GENERATIONS_MASK 0xfeu

/* Identifies the device. (ro) */
#define RNIC_REG_ID 0x0u
#define RNIC_REG_ID_VALUE_SHIFT 0 /* device_id */
#define RNIC_REG_ID_VALUE_MASK 0xffffffffu

/* Version of this contract. (ro) */
#define RNIC_REG_VERSION 0x4u
#define RNIC_REG_VERSION_VALUE_SHIFT 0 /* abi_version */
#define RNIC_REG_VERSION_VALUE_MASK 0xffffffffu

/* Resets the device. (wo) */
#define RNIC_REG_CONTROL 0x8u
#define RNIC_REG_CONTROL_RESET_SHIFT 0 /* 1 drops all objects, queues, GIDs and work, and returns every register to its reset value */
#define RNIC_REG_CONTROL_RESET_MASK 0x1u

/* State of the device. (ro) */
#define RNIC_REG_STATUS 0xcu
#define RNIC_REG_STATUS_READY_SHIFT 0 /* 0 while a reset is under way; writes are then ignored */
#define RNIC_REG_STATUS_READY_MASK 0x1u
#define RNIC_REG_STATUS_FATAL_SHIFT 1 /* The command queue or an event queue failed; only a reset helps */
#define RNIC_REG_STATUS_FATAL_MASK 0x2u

/* The port's permanent MAC address, as a 48-bit number whose top byte is first on the wire. (ro) */
#define RNIC_REG_MAC_LOW(index) (0x10u + 16u * (index))
#define RNIC_REG_MAC_LOW_COUNT 2u
#define RNIC_REG_MAC_LOW_VALUE_SHIFT 0 /* Bits 31:0 */
#define RNIC_REG_MAC_LOW_VALUE_MASK 0xffffffffu

/* The rest of it. (ro) */
#define RNIC_REG_MAC_HIGH(index) (0x14u + 16u * (index))
#define RNIC_REG_MAC_HIGH_COUNT 2u
#define RNIC_REG_MAC_HIGH_VALUE_SHIFT 0 /* Bits 47:32 */
#define RNIC_REG_MAC_HIGH_VALUE_MASK 0xffffu

/* The port's speed. (ro) */
#define RNIC_REG_PORT_RATE(index) (0x18u + 16u * (index))
#define RNIC_REG_PORT_RATE_COUNT 2u
#define RNIC_REG_PORT_RATE_MBPS_SHIFT 0 /* Mb/s */
#define RNIC_REG_PORT_RATE_MBPS_MASK 0xffffffffu

/* State of the port. (ro) */
#define RNIC_REG_PORT_STATUS(index) (0x1cu + 16u * (index))
#define RNIC_REG_PORT_STATUS_COUNT 2u
#define RNIC_REG_PORT_STATUS_MTU_SHIFT 0 /* Ethernet MTU */
#define RNIC_REG_PORT_STATUS_MTU_MASK 0xffffu
#define RNIC_REG_PORT_STATUS_LINK_UP_SHIFT 16 /* The link is up */
#define RNIC_REG_PORT_STATUS_LINK_UP_MASK 0x10000u

/* The NIC's cycle count, as in a CQE's timestamp. (ro) */
#define RNIC_REG_CLOCK_LOW 0x30u
#define RNIC_REG_CLOCK_LOW_VALUE_SHIFT 0 /* Bits 31:0 */
#define RNIC_REG_CLOCK_LOW_VALUE_MASK 0xffffffffu

/* The rest of it. (ro) */
#define RNIC_REG_CLOCK_HIGH 0x34u
#define RNIC_REG_CLOCK_HIGH_VALUE_SHIFT 0 /* Bits 63:32 */
#define RNIC_REG_CLOCK_HIGH_VALUE_MASK 0xffffffffu

/* Where the events about ports go. (rw) */
#define RNIC_REG_PORT_EVENTS 0x38u
#define RNIC_REG_PORT_EVENTS_EQN_SHIFT 0 /* EQ number */
#define RNIC_REG_PORT_EVENTS_EQN_MASK 0xffffu
#define RNIC_REG_PORT_EVENTS_ENABLE_SHIFT 16 /* Raise port_change */
#define RNIC_REG_PORT_EVENTS_ENABLE_MASK 0x10000u
#define RNIC_REG_PORT_EVENTS_MANAGEMENT_SHIFT 17 /* Hold datagrams for management_qpn while the port has no such QP in rts, and raise management_wanted for the first */
#define RNIC_REG_PORT_EVENTS_MANAGEMENT_MASK 0x20000u

/* Bus address of the command queue. (rw) */
#define RNIC_REG_COMMAND_BASE_LOW 0x40u
#define RNIC_REG_COMMAND_BASE_LOW_VALUE_SHIFT 0 /* Bits 31:0 */
#define RNIC_REG_COMMAND_BASE_LOW_VALUE_MASK 0xffffffffu

/* The rest of it. (rw) */
#define RNIC_REG_COMMAND_BASE_HIGH 0x44u
#define RNIC_REG_COMMAND_BASE_HIGH_VALUE_SHIFT 0 /* Bits 63:32 */
#define RNIC_REG_COMMAND_BASE_HIGH_VALUE_MASK 0xffffffffu

/* Size of the command queue. (rw) */
#define RNIC_REG_COMMAND_LOG_SIZE 0x48u
#define RNIC_REG_COMMAND_LOG_SIZE_VALUE_SHIFT 0 /* log2 of its entries, up to max_log_commands */
#define RNIC_REG_COMMAND_LOG_SIZE_VALUE_MASK 0xfu

/* The command queue's doorbell. (rw) */
#define RNIC_REG_COMMAND_TAIL 0x4cu
#define RNIC_REG_COMMAND_TAIL_VALUE_SHIFT 0 /* Commands posted since reset */
#define RNIC_REG_COMMAND_TAIL_VALUE_MASK 0xffffffffu

/* The device's place in the command queue. (ro) */
#define RNIC_REG_COMMAND_HEAD 0x50u
#define RNIC_REG_COMMAND_HEAD_VALUE_SHIFT 0 /* Commands finished since reset */
#define RNIC_REG_COMMAND_HEAD_VALUE_MASK 0xffffffffu

/* GID window: the address, its 16 bytes in wire order at rising offsets. (rw) */
#define RNIC_REG_GID_VALUE(index) (0x100u + 4u * (index))
#define RNIC_REG_GID_VALUE_COUNT 4u
#define RNIC_REG_GID_VALUE_VALUE_SHIFT 0 /* Four bytes */
#define RNIC_REG_GID_VALUE_VALUE_MASK 0xffffffffu

/* GID window: the source MAC address, as in mac_low. (rw) */
#define RNIC_REG_GID_MAC_LOW 0x110u
#define RNIC_REG_GID_MAC_LOW_VALUE_SHIFT 0 /* Bits 31:0 */
#define RNIC_REG_GID_MAC_LOW_VALUE_MASK 0xffffffffu

/* The rest of it. (rw) */
#define RNIC_REG_GID_MAC_HIGH 0x114u
#define RNIC_REG_GID_MAC_HIGH_VALUE_SHIFT 0 /* Bits 47:32 */
#define RNIC_REG_GID_MAC_HIGH_VALUE_MASK 0xffffu

/* GID window: type and VLAN. (rw) */
#define RNIC_REG_GID_ATTRIBUTES 0x118u
#define RNIC_REG_GID_ATTRIBUTES_VLAN_ID_SHIFT 0 /* VLAN id */
#define RNIC_REG_GID_ATTRIBUTES_VLAN_ID_MASK 0xfffu
#define RNIC_REG_GID_ATTRIBUTES_HAS_VLAN_SHIFT 12 /* Frames carry a VLAN tag */
#define RNIC_REG_GID_ATTRIBUTES_HAS_VLAN_MASK 0x1000u
#define RNIC_REG_GID_ATTRIBUTES_TYPE_SHIFT 16 /* Framing; 0 after loading an empty entry */
#define RNIC_REG_GID_ATTRIBUTES_TYPE_MASK 0x30000u

/* Moves an entry between the window and the GID table. Ignored while gid_status.busy is set. (wo) */
#define RNIC_REG_GID_COMMAND 0x11cu
#define RNIC_REG_GID_COMMAND_INDEX_SHIFT 0 /* Entry */
#define RNIC_REG_GID_COMMAND_INDEX_MASK 0xffffu
#define RNIC_REG_GID_COMMAND_PORT_SHIFT 16 /* Whose table, from 0 */
#define RNIC_REG_GID_COMMAND_PORT_MASK 0x10000u
#define RNIC_REG_GID_COMMAND_OPERATION_SHIFT 24 /* What to do */
#define RNIC_REG_GID_COMMAND_OPERATION_MASK 0x3000000u

/* Outcome of the last gid_command. (ro) */
#define RNIC_REG_GID_STATUS 0x120u
#define RNIC_REG_GID_STATUS_BUSY_SHIFT 0 /* Still under way */
#define RNIC_REG_GID_STATUS_BUSY_MASK 0x1u
#define RNIC_REG_GID_STATUS_ERROR_SHIFT 1 /* The index, operation or type was invalid */
#define RNIC_REG_GID_STATUS_ERROR_MASK 0x2u

/* Who defines the ECE options. (ro) */
#define RNIC_REG_ECE_VENDOR 0x180u
#define RNIC_REG_ECE_VENDOR_ID_SHIFT 0 /* An IEEE identifier */
#define RNIC_REG_ECE_VENDOR_ID_MASK 0xffffffu

/* What the device offers; all 0 if it has no ECE. (ro) */
#define RNIC_REG_ECE_SUPPORTED 0x184u
#define RNIC_REG_ECE_SUPPORTED_OPTIONS_SHIFT 0 /* Options */
#define RNIC_REG_ECE_SUPPORTED_OPTIONS_MASK 0xfffffffu
#define RNIC_REG_ECE_SUPPORTED_VERSION_SHIFT 28 /* Their version */
#define RNIC_REG_ECE_SUPPORTED_VERSION_MASK 0xf0000000u

/* ECE window: what software asks for. All 0 is the baseline. (rw) */
#define RNIC_REG_ECE_REQUESTED 0x188u
#define RNIC_REG_ECE_REQUESTED_OPTIONS_SHIFT 0 /* Options */
#define RNIC_REG_ECE_REQUESTED_OPTIONS_MASK 0xfffffffu
#define RNIC_REG_ECE_REQUESTED_VERSION_SHIFT 28 /* Their version */
#define RNIC_REG_ECE_REQUESTED_VERSION_MASK 0xf0000000u

/* ECE window: the request, narrowed to the device's offer for this QP; before any request, that offer. (ro) */
#define RNIC_REG_ECE_ACCEPTED 0x18cu
#define RNIC_REG_ECE_ACCEPTED_OPTIONS_SHIFT 0 /* Options */
#define RNIC_REG_ECE_ACCEPTED_OPTIONS_MASK 0xfffffffu
#define RNIC_REG_ECE_ACCEPTED_VERSION_SHIFT 28 /* Their version */
#define RNIC_REG_ECE_ACCEPTED_VERSION_MASK 0xf0000000u

/* ECE window: from the move to rtr on, the accepted request; 0 without one. A move to reset forgets all. (ro) */
#define RNIC_REG_ECE_IN_FORCE 0x190u
#define RNIC_REG_ECE_IN_FORCE_OPTIONS_SHIFT 0 /* Options */
#define RNIC_REG_ECE_IN_FORCE_OPTIONS_MASK 0xfffffffu
#define RNIC_REG_ECE_IN_FORCE_VERSION_SHIFT 28 /* Their version */
#define RNIC_REG_ECE_IN_FORCE_VERSION_MASK 0xf0000000u

/* Moves options between the window and a QP. Ignored while ece_status.busy is set. (wo) */
#define RNIC_REG_ECE_COMMAND 0x194u
#define RNIC_REG_ECE_COMMAND_QPN_SHIFT 0 /* QP number */
#define RNIC_REG_ECE_COMMAND_QPN_MASK 0xffffffu
#define RNIC_REG_ECE_COMMAND_OPERATION_SHIFT 24 /* What to do */
#define RNIC_REG_ECE_COMMAND_OPERATION_MASK 0x3000000u

/* Outcome of the last ece_command. (ro) */
#define RNIC_REG_ECE_STATUS 0x198u
#define RNIC_REG_ECE_STATUS_BUSY_SHIFT 0 /* Still under way */
#define RNIC_REG_ECE_STATUS_BUSY_MASK 0x1u
#define RNIC_REG_ECE_STATUS_CLOSED_SHIFT 1 /* The QP has left reset and init, so ece_in_force is final */
#define RNIC_REG_ECE_STATUS_CLOSED_MASK 0x2u
#define RNIC_REG_ECE_STATUS_ERROR_SHIFT 4 /* Why it was refused */
#define RNIC_REG_ECE_STATUS_ERROR_MASK 0x30u

/* MSI-X table: message address. (rw) */
#define RNIC_REG_MSIX_ADDRESS_LOW(index) (0x2000u + 16u * (index))
#define RNIC_REG_MSIX_ADDRESS_LOW_COUNT 32u
#define RNIC_REG_MSIX_ADDRESS_LOW_VALUE_SHIFT 0 /* Bits 31:0 */
#define RNIC_REG_MSIX_ADDRESS_LOW_VALUE_MASK 0xffffffffu

/* The rest of it. (rw) */
#define RNIC_REG_MSIX_ADDRESS_HIGH(index) (0x2004u + 16u * (index))
#define RNIC_REG_MSIX_ADDRESS_HIGH_COUNT 32u
#define RNIC_REG_MSIX_ADDRESS_HIGH_VALUE_SHIFT 0 /* Bits 63:32 */
#define RNIC_REG_MSIX_ADDRESS_HIGH_VALUE_MASK 0xffffffffu

/* MSI-X table: message data. (rw) */
#define RNIC_REG_MSIX_DATA(index) (0x2008u + 16u * (index))
#define RNIC_REG_MSIX_DATA_COUNT 32u
#define RNIC_REG_MSIX_DATA_VALUE_SHIFT 0 /* Data */
#define RNIC_REG_MSIX_DATA_VALUE_MASK 0xffffffffu

/* MSI-X table: vector control. (rw) */
#define RNIC_REG_MSIX_CONTROL(index) (0x200cu + 16u * (index))
#define RNIC_REG_MSIX_CONTROL_COUNT 32u
#define RNIC_REG_MSIX_CONTROL_RESET_VALUE 0x1u
#define RNIC_REG_MSIX_CONTROL_MASKED_SHIFT 0 /* Messages wait in msix_pending */
#define RNIC_REG_MSIX_CONTROL_MASKED_MASK 0x1u

/* MSI-X pending bits. (ro) */
#define RNIC_REG_MSIX_PENDING 0x3000u
#define RNIC_REG_MSIX_PENDING_VALUE_SHIFT 0 /* One bit per vector */
#define RNIC_REG_MSIX_PENDING_VALUE_MASK 0xffffffffu

/* Announces send WQEs. */
struct rnic_send_doorbell { uint8_t bytes[8]; };
#define RNIC_SEND_DOORBELL_OFFSET 0x0u
static inline uint32_t rnic_send_doorbell_qpn(const struct rnic_send_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 23, 0); } /* QP number */
static inline void rnic_send_doorbell_set_qpn(struct rnic_send_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 23, 0, v); }
static inline uint32_t rnic_send_doorbell_producer(const struct rnic_send_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 0); } /* WQEs posted so far */
static inline void rnic_send_doorbell_set_producer(struct rnic_send_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 0, v); }

/* Announces receive WQEs. */
struct rnic_recv_doorbell { uint8_t bytes[8]; };
#define RNIC_RECV_DOORBELL_OFFSET 0x8u
static inline uint32_t rnic_recv_doorbell_qpn(const struct rnic_recv_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 23, 0); } /* QP number */
static inline void rnic_recv_doorbell_set_qpn(struct rnic_recv_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 23, 0, v); }
static inline uint32_t rnic_recv_doorbell_producer(const struct rnic_recv_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 0); } /* WQEs posted so far */
static inline void rnic_recv_doorbell_set_producer(struct rnic_recv_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 0, v); }

/* Frees CQ entries and arms the CQ. Arming raises the event at once if a matching entry lies beyond `consumer` and came after the last event. */
struct rnic_cq_doorbell { uint8_t bytes[8]; };
#define RNIC_CQ_DOORBELL_OFFSET 0x10u
static inline uint32_t rnic_cq_doorbell_cqn(const struct rnic_cq_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 23, 0); } /* CQ number */
static inline void rnic_cq_doorbell_set_cqn(struct rnic_cq_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 23, 0, v); }
static inline uint32_t rnic_cq_doorbell_arm(const struct rnic_cq_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 25, 24); } /* Request for one event */
static inline void rnic_cq_doorbell_set_arm(struct rnic_cq_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 25, 24, v); }
static inline uint32_t rnic_cq_doorbell_consumer(const struct rnic_cq_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 0); } /* Entries consumed so far */
static inline void rnic_cq_doorbell_set_consumer(struct rnic_cq_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 0, v); }

/* Frees EQ entries and arms the EQ for one interrupt, which comes at once if entries lie beyond `consumer`. A new EQ is armed. */
struct rnic_eq_doorbell { uint8_t bytes[8]; };
#define RNIC_EQ_DOORBELL_OFFSET 0x18u
static inline uint32_t rnic_eq_doorbell_eqn(const struct rnic_eq_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 23, 0); } /* EQ number */
static inline void rnic_eq_doorbell_set_eqn(struct rnic_eq_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 23, 0, v); }
static inline uint32_t rnic_eq_doorbell_consumer(const struct rnic_eq_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 0); } /* Entries consumed so far */
static inline void rnic_eq_doorbell_set_consumer(struct rnic_eq_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 0, v); }

/* Announces the WQEs of a shared receive queue. */
struct rnic_srq_doorbell { uint8_t bytes[8]; };
#define RNIC_SRQ_DOORBELL_OFFSET 0x20u
static inline uint32_t rnic_srq_doorbell_srqn(const struct rnic_srq_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 23, 0); } /* SRQ number */
static inline void rnic_srq_doorbell_set_srqn(struct rnic_srq_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 23, 0, v); }
static inline uint32_t rnic_srq_doorbell_producer(const struct rnic_srq_doorbell *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 0); } /* WQEs posted so far */
static inline void rnic_srq_doorbell_set_producer(struct rnic_srq_doorbell *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 0, v); }

/* Starts a command. The device writes the whole entry back in one piece when it has finished. */
struct rnic_command_header { uint8_t bytes[16]; };
static inline uint32_t rnic_command_header_opcode(const struct rnic_command_header *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 7, 0); } /* The command */
static inline void rnic_command_header_set_opcode(struct rnic_command_header *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 7, 0, v); }
static inline uint32_t rnic_command_header_status(const struct rnic_command_header *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 15, 8); } /* Out: the outcome */
static inline void rnic_command_header_set_status(struct rnic_command_header *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 15, 8, v); }
static inline uint32_t rnic_command_header_done(const struct rnic_command_header *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 16, 16); } /* Software writes 0, the device 1 */
static inline void rnic_command_header_set_done(struct rnic_command_header *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 16, 16, v); }
static inline uint32_t rnic_command_header_handle(const struct rnic_command_header *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 0); } /* The object that the command names or makes */
static inline void rnic_command_header_set_handle(struct rnic_command_header *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 0, v); }

/* What the device can hold. */
struct rnic_device_limits { uint8_t bytes[32]; };
static inline uint32_t rnic_device_limits_max_qps(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 31, 0); } /* QPs */
static inline void rnic_device_limits_set_max_qps(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 31, 0, v); }
static inline uint32_t rnic_device_limits_max_cqs(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 0); } /* CQs */
static inline void rnic_device_limits_set_max_cqs(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 0, v); }
static inline uint32_t rnic_device_limits_max_keys(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 31, 0); } /* Memory keys */
static inline void rnic_device_limits_set_max_keys(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 31, 0, v); }
static inline uint32_t rnic_device_limits_max_eqs(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 15, 0); } /* EQs */
static inline void rnic_device_limits_set_max_eqs(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 15, 0, v); }
static inline uint32_t rnic_device_limits_gid_entries(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 31, 16); } /* Entries in each port's GID table */
static inline void rnic_device_limits_set_gid_entries(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 31, 16, v); }
static inline uint32_t rnic_device_limits_max_rd_atomic(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 7, 0); } /* Outstanding READs and atomics per QP, in each direction */
static inline void rnic_device_limits_set_max_rd_atomic(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 7, 0, v); }
static inline uint32_t rnic_device_limits_ports(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 15, 8); } /* Ports */
static inline void rnic_device_limits_set_ports(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 15, 8, v); }
static inline uint32_t rnic_device_limits_transport(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 23, 16); } /* What it speaks */
static inline void rnic_device_limits_set_transport(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 23, 16, v); }
static inline uint32_t rnic_device_limits_max_srqs(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 31, 0); } /* SRQs */
static inline void rnic_device_limits_set_max_srqs(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 31, 0, v); }
static inline uint32_t rnic_device_limits_clock_khz(const struct rnic_device_limits *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 31, 0); } /* Rate of the clock that timestamps count */
static inline void rnic_device_limits_set_clock_khz(struct rnic_device_limits *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 31, 0, v); }

/* An event queue, in zeroed memory that is contiguous on the bus. */
struct rnic_create_eq { uint8_t bytes[16]; };
static inline uint64_t rnic_create_eq_base(const struct rnic_create_eq *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* Bus address */
static inline void rnic_create_eq_set_base(struct rnic_create_eq *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint32_t rnic_create_eq_log_size(const struct rnic_create_eq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 4, 0); } /* log2 of its entries */
static inline void rnic_create_eq_set_log_size(struct rnic_create_eq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 4, 0, v); }
static inline uint32_t rnic_create_eq_vector(const struct rnic_create_eq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 15, 8); } /* MSI-X vector */
static inline void rnic_create_eq_set_vector(struct rnic_create_eq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 15, 8, v); }
static inline uint32_t rnic_create_eq_context(const struct rnic_create_eq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 31, 16); } /* Doorbell page */
static inline void rnic_create_eq_set_context(struct rnic_create_eq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 31, 16, v); }

/* A completion queue, in zeroed memory that is contiguous on the bus. Every entry can be in use at once. */
struct rnic_create_cq { uint8_t bytes[16]; };
static inline uint64_t rnic_create_cq_base(const struct rnic_create_cq *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* Bus address */
static inline void rnic_create_cq_set_base(struct rnic_create_cq *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint32_t rnic_create_cq_log_size(const struct rnic_create_cq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 4, 0); } /* log2 of its entries */
static inline void rnic_create_cq_set_log_size(struct rnic_create_cq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 4, 0, v); }
static inline uint32_t rnic_create_cq_context(const struct rnic_create_cq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 31, 16); } /* Doorbell page */
static inline void rnic_create_cq_set_context(struct rnic_create_cq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 31, 16, v); }
static inline uint32_t rnic_create_cq_eqn(const struct rnic_create_cq *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 15, 0); } /* EQ for completion events */
static inline void rnic_create_cq_set_eqn(struct rnic_create_cq *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 15, 0, v); }
static inline uint32_t rnic_create_cq_async_eqn(const struct rnic_create_cq *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 31, 16); } /* EQ for cq_error */
static inline void rnic_create_cq_set_async_eqn(struct rnic_create_cq *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 31, 16, v); }

/* Moves a CQ to new, zeroed memory. Entries before `origin` stay in the old; entry i from there on takes the slot and phase of i - origin. bad_parameter if the unconsumed entries would not fit. */
struct rnic_resize_cq { uint8_t bytes[16]; };
static inline uint64_t rnic_resize_cq_base(const struct rnic_resize_cq *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* Bus address */
static inline void rnic_resize_cq_set_base(struct rnic_resize_cq *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint32_t rnic_resize_cq_log_size(const struct rnic_resize_cq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 4, 0); } /* log2 of its entries */
static inline void rnic_resize_cq_set_log_size(struct rnic_resize_cq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 4, 0, v); }
static inline uint32_t rnic_resize_cq_origin(const struct rnic_resize_cq *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 31, 0); } /* Out: the index of the first entry in the new memory */
static inline void rnic_resize_cq_set_origin(struct rnic_resize_cq *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 31, 0, v); }

/* Holds an armed CQ's event back until `count` entries are unconsumed or `period` has passed. 0 in either turns that off. */
struct rnic_moderate_cq { uint8_t bytes[4]; };
static inline uint32_t rnic_moderate_cq_count(const struct rnic_moderate_cq *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 15, 0); } /* Entries */
static inline void rnic_moderate_cq_set_count(struct rnic_moderate_cq *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 15, 0, v); }
static inline uint32_t rnic_moderate_cq_period(const struct rnic_moderate_cq *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 31, 16); } /* Microseconds */
static inline void rnic_moderate_cq_set_period(struct rnic_moderate_cq *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 31, 16, v); }

/* A shared receive queue. The device takes its WQEs in order but may complete them in any, so each carries a tag. A slot is free once no more than the queue's size of WQEs are uncompleted. */
struct rnic_create_srq { uint8_t bytes[32]; };
static inline uint64_t rnic_create_srq_base(const struct rnic_create_srq *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* Bus address */
static inline void rnic_create_srq_set_base(struct rnic_create_srq *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint32_t rnic_create_srq_log_size(const struct rnic_create_srq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 7, 0); } /* log2 of its slots */
static inline void rnic_create_srq_set_log_size(struct rnic_create_srq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 7, 0, v); }
static inline uint32_t rnic_create_srq_log_stride(const struct rnic_create_srq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 15, 8); } /* log2 of a slot's bytes */
static inline void rnic_create_srq_set_log_stride(struct rnic_create_srq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 15, 8, v); }
static inline uint32_t rnic_create_srq_xrc(const struct rnic_create_srq *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 16, 16); } /* It serves XRC */
static inline void rnic_create_srq_set_xrc(struct rnic_create_srq *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 16, 16, v); }
static inline uint32_t rnic_create_srq_pd(const struct rnic_create_srq *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 23, 0); } /* Protection domain, for its buffers and for XRC requests that name it */
static inline void rnic_create_srq_set_pd(struct rnic_create_srq *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 23, 0, v); }
static inline uint32_t rnic_create_srq_context(const struct rnic_create_srq *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 15, 0); } /* Doorbell page */
static inline void rnic_create_srq_set_context(struct rnic_create_srq *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 15, 0, v); }
static inline uint32_t rnic_create_srq_async_eqn(const struct rnic_create_srq *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 31, 16); } /* EQ for its events */
static inline void rnic_create_srq_set_async_eqn(struct rnic_create_srq *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 31, 16, v); }
static inline uint32_t rnic_create_srq_cqn(const struct rnic_create_srq *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 23, 0); } /* XRC: CQ for its completions */
static inline void rnic_create_srq_set_cqn(struct rnic_create_srq *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 23, 0, v); }
static inline uint32_t rnic_create_srq_xrc_domain(const struct rnic_create_srq *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 23, 0); } /* XRC: any number that software chooses */
static inline void rnic_create_srq_set_xrc_domain(struct rnic_create_srq *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 23, 0, v); }

/* The attributes of an SRQ. */
struct rnic_srq_attributes { uint8_t bytes[4]; };
static inline uint32_t rnic_srq_attributes_limit(const struct rnic_srq_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 15, 0); } /* Raise srq_limit once, when a message leaves fewer WQEs than this; 0 is never */
static inline void rnic_srq_attributes_set_limit(struct rnic_srq_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 15, 0, v); }

/* A multicast group. An attached QP cannot be destroyed. */
struct rnic_multicast_group { uint8_t bytes[16]; };
static inline void rnic_multicast_group_gid(const struct rnic_multicast_group *p, uint8_t v[16]) { memcpy(v, p->bytes + 0, 16); } /* An IPv6 or IPv4 multicast address */
static inline void rnic_multicast_group_set_gid(struct rnic_multicast_group *p, const uint8_t v[16]) { memcpy(p->bytes + 0, v, 16); }

/* A memory key. A region's first byte lies at offset `address` modulo the page size in the first page. For the other kinds only pd counts, and for a fast region `length`, as its most pages. */
struct rnic_create_key { uint8_t bytes[32]; };
static inline uint64_t rnic_create_key_address(const struct rnic_create_key *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* The address by which work requests name the first byte */
static inline void rnic_create_key_set_address(struct rnic_create_key *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint64_t rnic_create_key_length(const struct rnic_create_key *p) { return (uint64_t)rnic_get_bits(p->bytes + 8, 63, 0); } /* Bytes */
static inline void rnic_create_key_set_length(struct rnic_create_key *p, uint64_t v) { rnic_set_bits(p->bytes + 8, 63, 0, v); }
static inline uint64_t rnic_create_key_page_list(const struct rnic_create_key *p) { return (uint64_t)rnic_get_bits(p->bytes + 16, 63, 0); } /* Bus address of the pages' bus addresses, 8 bytes each; keep it until destroy_key */
static inline void rnic_create_key_set_page_list(struct rnic_create_key *p, uint64_t v) { rnic_set_bits(p->bytes + 16, 63, 0, v); }
static inline uint32_t rnic_create_key_pd(const struct rnic_create_key *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 23, 0); } /* Protection domain: any number that software chooses */
static inline void rnic_create_key_set_pd(struct rnic_create_key *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 23, 0, v); }
static inline uint32_t rnic_create_key_access(const struct rnic_create_key *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 7, 0); } /* Rights */
static inline void rnic_create_key_set_access(struct rnic_create_key *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 7, 0, v); }
static inline uint32_t rnic_create_key_page_shift(const struct rnic_create_key *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 13, 8); } /* log2 of the page size, 12 to 30 */
static inline void rnic_create_key_set_page_shift(struct rnic_create_key *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 13, 8, v); }
static inline uint32_t rnic_create_key_physical(const struct rnic_create_key *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 16, 16); } /* The key covers the whole bus untranslated; only pd and access count */
static inline void rnic_create_key_set_physical(struct rnic_create_key *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 16, 16, v); }
static inline uint32_t rnic_create_key_kind(const struct rnic_create_key *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 21, 20); } /* What it stands for */
static inline void rnic_create_key_set_kind(struct rnic_create_key *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 21, 20, v); }

/* A QP in the reset state. Each queue is contiguous on the bus, with one WQE a slot. */
struct rnic_create_qp { uint8_t bytes[48]; };
static inline uint64_t rnic_create_qp_send_base(const struct rnic_create_qp *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* Bus address of the send queue */
static inline void rnic_create_qp_set_send_base(struct rnic_create_qp *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint64_t rnic_create_qp_recv_base(const struct rnic_create_qp *p) { return (uint64_t)rnic_get_bits(p->bytes + 8, 63, 0); } /* Bus address of the receive queue */
static inline void rnic_create_qp_set_recv_base(struct rnic_create_qp *p, uint64_t v) { rnic_set_bits(p->bytes + 8, 63, 0, v); }
static inline uint32_t rnic_create_qp_log_send_size(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 7, 0); } /* log2 of its slots */
static inline void rnic_create_qp_set_log_send_size(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 7, 0, v); }
static inline uint32_t rnic_create_qp_log_send_stride(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 15, 8); } /* log2 of a slot's bytes */
static inline void rnic_create_qp_set_log_send_stride(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 15, 8, v); }
static inline uint32_t rnic_create_qp_log_recv_size(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 23, 16); } /* log2 of its slots */
static inline void rnic_create_qp_set_log_recv_size(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 23, 16, v); }
static inline uint32_t rnic_create_qp_log_recv_stride(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 31, 24); } /* log2 of a slot's bytes */
static inline void rnic_create_qp_set_log_recv_stride(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 31, 24, v); }
static inline uint32_t rnic_create_qp_send_cqn(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 23, 0); } /* CQ for sends */
static inline void rnic_create_qp_set_send_cqn(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 23, 0, v); }
static inline uint32_t rnic_create_qp_recv_cqn(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 23, 0); } /* CQ for receives */
static inline void rnic_create_qp_set_recv_cqn(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 23, 0, v); }
static inline uint32_t rnic_create_qp_pd(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 23, 0); } /* Protection domain; for an XRC target, its XRC domain */
static inline void rnic_create_qp_set_pd(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 23, 0, v); }
static inline uint32_t rnic_create_qp_type(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 31, 24); } /* Service */
static inline void rnic_create_qp_set_type(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 31, 24, v); }
static inline uint32_t rnic_create_qp_context(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 32, 15, 0); } /* Doorbell page */
static inline void rnic_create_qp_set_context(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 32, 15, 0, v); }
static inline uint32_t rnic_create_qp_async_eqn(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 32, 31, 16); } /* EQ for the QP's events */
static inline void rnic_create_qp_set_async_eqn(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 32, 31, 16, v); }
static inline uint32_t rnic_create_qp_srqn(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 36, 23, 0); } /* SRQ number */
static inline void rnic_create_qp_set_srqn(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 36, 23, 0, v); }
static inline uint32_t rnic_create_qp_has_srq(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 36, 24, 24); } /* RC, UC, UD: it receives from that SRQ and has no receive queue */
static inline void rnic_create_qp_set_has_srq(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 36, 24, 24, v); }
static inline uint32_t rnic_create_qp_management(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 36, 25, 25); } /* UD: it is management_qpn on the wire, and has its own number everywhere else. in_use if the port has one */
static inline void rnic_create_qp_set_management(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 36, 25, 25, v); }
static inline uint32_t rnic_create_qp_management_port(const struct rnic_create_qp *p) { return (uint32_t)rnic_get_bits(p->bytes + 36, 26, 26); } /* Whose management QP it is, from 0; modify_qp must give it this port */
static inline void rnic_create_qp_set_management_port(struct rnic_create_qp *p, uint32_t v) { rnic_set_bits(p->bytes + 36, 26, 26, v); }

/* The attributes of a QP. */
struct rnic_qp_attributes { uint8_t bytes[72]; };
static inline uint32_t rnic_qp_attributes_mask(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 31, 0); } /* Which fields to set */
static inline void rnic_qp_attributes_set_mask(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 31, 0, v); }
static inline uint32_t rnic_qp_attributes_state(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 7, 0); } /* State */
static inline void rnic_qp_attributes_set_state(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 7, 0, v); }
static inline uint32_t rnic_qp_attributes_access(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 15, 8); } /* What a peer may do */
static inline void rnic_qp_attributes_set_access(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 15, 8, v); }
static inline uint32_t rnic_qp_attributes_log_mtu(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 23, 16); } /* log2 of the path MTU, 8 to 12; on UD, of the longest message */
static inline void rnic_qp_attributes_set_log_mtu(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 23, 16, v); }
static inline uint32_t rnic_qp_attributes_port(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 24, 24); } /* Port, from 0 */
static inline void rnic_qp_attributes_set_port(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 24, 24, v); }
static inline uint32_t rnic_qp_attributes_notify_drained(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 25, 25); } /* With a move from rts to sqd: raise send_queue_drained */
static inline void rnic_qp_attributes_set_notify_drained(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 25, 25, v); }
static inline uint32_t rnic_qp_attributes_draining(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 26, 26); } /* Out: in sqd, with sends still under way */
static inline void rnic_qp_attributes_set_draining(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 26, 26, v); }
static inline uint32_t rnic_qp_attributes_dest_qpn(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 23, 0); } /* The peer's QP number */
static inline void rnic_qp_attributes_set_dest_qpn(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 23, 0, v); }
static inline uint32_t rnic_qp_attributes_recv_psn(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 23, 0); } /* Next PSN expected */
static inline void rnic_qp_attributes_set_recv_psn(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 23, 0, v); }
static inline uint32_t rnic_qp_attributes_send_psn(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 23, 0); } /* Next PSN to send */
static inline void rnic_qp_attributes_set_send_psn(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 23, 0, v); }
static inline uint32_t rnic_qp_attributes_timeout(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 4, 0); } /* ACK timeout: 4.096 us x 2^timeout; 0 is none */
static inline void rnic_qp_attributes_set_timeout(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 4, 0, v); }
static inline uint32_t rnic_qp_attributes_retry_count(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 10, 8); } /* Retries after a timeout or a sequence error */
static inline void rnic_qp_attributes_set_retry_count(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 10, 8, v); }
static inline uint32_t rnic_qp_attributes_rnr_retry(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 18, 16); } /* Retries after an RNR NAK; 7 is no limit */
static inline void rnic_qp_attributes_set_rnr_retry(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 18, 16, v); }
static inline uint32_t rnic_qp_attributes_min_rnr_timer(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 28, 24); } /* Timer code that this QP puts in RNR NAKs */
static inline void rnic_qp_attributes_set_min_rnr_timer(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 28, 24, v); }
static inline uint32_t rnic_qp_attributes_max_rd_atomic(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 7, 0); } /* READs and atomics that this QP may have outstanding */
static inline void rnic_qp_attributes_set_max_rd_atomic(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 7, 0, v); }
static inline uint32_t rnic_qp_attributes_max_dest_rd_atomic(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 15, 8); } /* READs and atomics that the peer may have outstanding */
static inline void rnic_qp_attributes_set_max_dest_rd_atomic(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 15, 8, v); }
static inline uint32_t rnic_qp_attributes_gid_index(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 31, 16); } /* GID table entry that gives source address, MAC and VLAN */
static inline void rnic_qp_attributes_set_gid_index(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 31, 16, v); }
static inline uint32_t rnic_qp_attributes_flow_label(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 19, 0); } /* IPv6 flow label */
static inline void rnic_qp_attributes_set_flow_label(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 19, 0, v); }
static inline uint32_t rnic_qp_attributes_priority(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 22, 20); } /* Priority in a VLAN tag */
static inline void rnic_qp_attributes_set_priority(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 22, 20, v); }
static inline uint32_t rnic_qp_attributes_hop_limit(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 31, 24); } /* Hop limit or TTL */
static inline void rnic_qp_attributes_set_hop_limit(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 31, 24, v); }
static inline void rnic_qp_attributes_dest_gid(const struct rnic_qp_attributes *p, uint8_t v[16]) { memcpy(v, p->bytes + 32, 16); } /* The peer's address */
static inline void rnic_qp_attributes_set_dest_gid(struct rnic_qp_attributes *p, const uint8_t v[16]) { memcpy(p->bytes + 32, v, 16); }
static inline void rnic_qp_attributes_dest_mac(const struct rnic_qp_attributes *p, uint8_t v[6]) { memcpy(v, p->bytes + 48, 6); } /* The next hop's MAC address, in wire order */
static inline void rnic_qp_attributes_set_dest_mac(struct rnic_qp_attributes *p, const uint8_t v[6]) { memcpy(p->bytes + 48, v, 6); }
static inline uint32_t rnic_qp_attributes_udp_source_port(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 56, 15, 0); } /* UDP source port */
static inline void rnic_qp_attributes_set_udp_source_port(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 56, 15, 0, v); }
static inline uint32_t rnic_qp_attributes_traffic_class(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 56, 23, 16); } /* DSCP and ECN */
static inline void rnic_qp_attributes_set_traffic_class(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 56, 23, 16, v); }
static inline uint32_t rnic_qp_attributes_qkey(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 60, 31, 0); } /* UD: the Q_Key that datagrams must carry */
static inline void rnic_qp_attributes_set_qkey(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 60, 31, 0, v); }
static inline uint32_t rnic_qp_attributes_rate_limit(const struct rnic_qp_attributes *p) { return (uint32_t)rnic_get_bits(p->bytes + 64, 31, 0); } /* RoCE: the most that its requests and responses take of the link, in kb/s; 0 is no limit */
static inline void rnic_qp_attributes_set_rate_limit(struct rnic_qp_attributes *p, uint32_t v) { rnic_set_bits(p->bytes + 64, 31, 0, v); }

/* An iWARP listener or connection. listen takes the fields up to `backlog`; connect all but `backlog`; accept `cookie`, `qpn`, `ird`, `ord` and the private data; reject the private data. An IPv4 address a.b.c.d is ::ffff:a.b.c.d. */
struct rnic_connection { uint8_t bytes[96]; };
static inline void rnic_connection_local_address(const struct rnic_connection *p, uint8_t v[16]) { memcpy(v, p->bytes + 0, 16); } /* A listener on ::ffff:0.0.0.0 hears every IPv4 address, one on :: every address; the closest match wins */
static inline void rnic_connection_set_local_address(struct rnic_connection *p, const uint8_t v[16]) { memcpy(p->bytes + 0, v, 16); }
static inline void rnic_connection_local_mac(const struct rnic_connection *p, uint8_t v[6]) { memcpy(v, p->bytes + 16, 6); } /* In wire order. A listener hears frames to it, on any VLAN, and answers on the same */
static inline void rnic_connection_set_local_mac(struct rnic_connection *p, const uint8_t v[6]) { memcpy(p->bytes + 16, v, 6); }
static inline uint32_t rnic_connection_local_port(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 31, 16); } /* TCP port, not 0 */
static inline void rnic_connection_set_local_port(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 31, 16, v); }
static inline uint32_t rnic_connection_cookie(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 31, 0); } /* Any number that software chooses; it comes back in events */
static inline void rnic_connection_set_cookie(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 31, 0, v); }
static inline uint32_t rnic_connection_eqn(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 15, 0); } /* EQ for the events, of which a connection raises four at most */
static inline void rnic_connection_set_eqn(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 15, 0, v); }
static inline uint32_t rnic_connection_port(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 16, 16); } /* Ethernet port, from 0 */
static inline void rnic_connection_set_port(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 16, 16, v); }
static inline uint32_t rnic_connection_hop_limit(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 32, 7, 0); } /* Hop limit or TTL; 0 stands for 64 */
static inline void rnic_connection_set_hop_limit(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 32, 7, 0, v); }
static inline uint32_t rnic_connection_traffic_class(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 32, 15, 8); } /* DSCP; the device sets the ECN bits */
static inline void rnic_connection_set_traffic_class(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 32, 15, 8, v); }
static inline uint32_t rnic_connection_priority(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 32, 18, 16); } /* Priority in a VLAN tag */
static inline void rnic_connection_set_priority(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 32, 18, 16, v); }
static inline uint32_t rnic_connection_backlog(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 36, 15, 0); } /* Most connections between SYN and accept, reject or destroy_connection; further SYNs are dropped, and so tried again. 0 is no limit */
static inline void rnic_connection_set_backlog(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 36, 15, 0, v); }
static inline void rnic_connection_remote_address(const struct rnic_connection *p, uint8_t v[16]) { memcpy(v, p->bytes + 40, 16); } /* The peer's address */
static inline void rnic_connection_set_remote_address(struct rnic_connection *p, const uint8_t v[16]) { memcpy(p->bytes + 40, v, 16); }
static inline void rnic_connection_remote_mac(const struct rnic_connection *p, uint8_t v[6]) { memcpy(v, p->bytes + 56, 6); } /* The next hop's MAC address; if it is local_mac, frames are looped back */
static inline void rnic_connection_set_remote_mac(struct rnic_connection *p, const uint8_t v[6]) { memcpy(p->bytes + 56, v, 6); }
static inline uint32_t rnic_connection_remote_port(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 60, 31, 16); } /* The peer's TCP port */
static inline void rnic_connection_set_remote_port(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 60, 31, 16, v); }
static inline uint32_t rnic_connection_vlan_id(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 64, 11, 0); } /* VLAN id */
static inline void rnic_connection_set_vlan_id(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 64, 11, 0, v); }
static inline uint32_t rnic_connection_has_vlan(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 64, 12, 12); } /* Frames carry a VLAN tag */
static inline void rnic_connection_set_has_vlan(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 64, 12, 12, v); }
static inline uint32_t rnic_connection_qpn(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 68, 23, 0); } /* An idle QP: one in reset, init or rtr */
static inline void rnic_connection_set_qpn(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 68, 23, 0, v); }
static inline uint32_t rnic_connection_ird(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 72, 15, 0); } /* READs and atomics that the peer may have outstanding, up to max_rd_atomic. Out: before accept the peer's own IRD (max_rd_atomic if it named none), later what is in force here */
static inline void rnic_connection_set_ird(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 72, 15, 0, v); }
static inline uint32_t rnic_connection_ord(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 72, 31, 16); } /* Likewise, those that this side may have outstanding */
static inline void rnic_connection_set_ord(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 72, 31, 16, v); }
static inline uint32_t rnic_connection_private_length(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 76, 15, 0); } /* Bytes of private data. Out: how many the peer sent */
static inline void rnic_connection_set_private_length(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 76, 15, 0, v); }
static inline uint64_t rnic_connection_private_address(const struct rnic_connection *p) { return (uint64_t)rnic_get_bits(p->bytes + 80, 63, 0); } /* Their bus address; they are contiguous, and free again when the command is done */
static inline void rnic_connection_set_private_address(struct rnic_connection *p, uint64_t v) { rnic_set_bits(p->bytes + 80, 63, 0, v); }
static inline uint32_t rnic_connection_status(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 88, 7, 0); } /* Out: as in the latest event */
static inline void rnic_connection_set_status(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 88, 7, 0, v); }
static inline uint32_t rnic_connection_crc(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 88, 8, 8); } /* Out: FPDUs carry a CRC */
static inline void rnic_connection_set_crc(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 88, 8, 8, v); }
static inline uint32_t rnic_connection_peer_to_peer(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 88, 9, 9); } /* Out: the passive side may send first */
static inline void rnic_connection_set_peer_to_peer(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 88, 9, 9, v); }
static inline uint32_t rnic_connection_terminate(const struct rnic_connection *p) { return (uint32_t)rnic_get_bits(p->bytes + 88, 31, 16); } /* Out: as in an event */
static inline void rnic_connection_set_terminate(struct rnic_connection *p, uint32_t v) { rnic_set_bits(p->bytes + 88, 31, 16, v); }

/* Starts a send WQE. Its data is `sge_count` data segments, or `inline_length` bytes. */
struct rnic_send_control { uint8_t bytes[16]; };
static inline uint32_t rnic_send_control_opcode(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 7, 0); } /* Operation */
static inline void rnic_send_control_set_opcode(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 7, 0, v); }
static inline uint32_t rnic_send_control_signalled(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 8, 8); } /* Write a CQE on success too */
static inline void rnic_send_control_set_signalled(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 8, 8, v); }
static inline uint32_t rnic_send_control_solicited(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 9, 9); } /* Ask for a solicited event at the peer */
static inline void rnic_send_control_set_solicited(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 9, 9, v); }
static inline uint32_t rnic_send_control_fence(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 10, 10); } /* Start only when earlier READs and atomics have finished */
static inline void rnic_send_control_set_fence(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 10, 10, v); }
static inline uint32_t rnic_send_control_inlined(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 11, 11); } /* The data is in the WQE */
static inline void rnic_send_control_set_inlined(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 11, 11, v); }
static inline uint32_t rnic_send_control_invalidate(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 12, 12); } /* iWARP READ: invalidate its buffer's key when the data has come */
static inline void rnic_send_control_set_invalidate(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 12, 12, v); }
static inline uint32_t rnic_send_control_index(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 31, 16); } /* Low bits of this WQE's index */
static inline void rnic_send_control_set_index(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 31, 16, v); }
static inline uint32_t rnic_send_control_qpn(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 23, 0); } /* QP number */
static inline void rnic_send_control_set_qpn(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 23, 0, v); }
static inline uint32_t rnic_send_control_units(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 24); } /* Size of the WQE in units of 16 bytes, rounded up */
static inline void rnic_send_control_set_units(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 24, v); }
static inline uint32_t rnic_send_control_immediate(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 31, 0); } /* Immediate data; its top byte is first on the wire */
static inline void rnic_send_control_set_immediate(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 31, 0, v); }
static inline uint32_t rnic_send_control_inline_length(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 15, 0); } /* Bytes of inline data */
static inline void rnic_send_control_set_inline_length(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 15, 0, v); }
static inline uint32_t rnic_send_control_sge_count(const struct rnic_send_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 23, 16); } /* Data segments */
static inline void rnic_send_control_set_sge_count(struct rnic_send_control *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 23, 16, v); }

/* The peer's memory. */
struct rnic_remote_segment { uint8_t bytes[16]; };
static inline uint64_t rnic_remote_segment_address(const struct rnic_remote_segment *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* Address */
static inline void rnic_remote_segment_set_address(struct rnic_remote_segment *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint32_t rnic_remote_segment_rkey(const struct rnic_remote_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 31, 0); } /* Key */
static inline void rnic_remote_segment_set_rkey(struct rnic_remote_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 31, 0, v); }

/* An atomic's operands. */
struct rnic_atomic_segment { uint8_t bytes[16]; };
static inline uint64_t rnic_atomic_segment_swap_or_add(const struct rnic_atomic_segment *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* The new value, or the addend */
static inline void rnic_atomic_segment_set_swap_or_add(struct rnic_atomic_segment *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint64_t rnic_atomic_segment_compare(const struct rnic_atomic_segment *p) { return (uint64_t)rnic_get_bits(p->bytes + 8, 63, 0); } /* The value to compare with */
static inline void rnic_atomic_segment_set_compare(struct rnic_atomic_segment *p, uint64_t v) { rnic_set_bits(p->bytes + 8, 63, 0, v); }

/* Where a UD message goes. The fields are as in qp_attributes. */
struct rnic_datagram_segment { uint8_t bytes[48]; };
static inline uint32_t rnic_datagram_segment_dest_qpn(const struct rnic_datagram_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 23, 0); } /* The peer's QP number, or multicast_qpn */
static inline void rnic_datagram_segment_set_dest_qpn(struct rnic_datagram_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 23, 0, v); }
static inline uint32_t rnic_datagram_segment_qkey(const struct rnic_datagram_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 31, 0); } /* Q_Key; with bit 31 set the QP's own is sent */
static inline void rnic_datagram_segment_set_qkey(struct rnic_datagram_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 31, 0, v); }
static inline uint32_t rnic_datagram_segment_gid_index(const struct rnic_datagram_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 15, 0); } /* GID table entry */
static inline void rnic_datagram_segment_set_gid_index(struct rnic_datagram_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 15, 0, v); }
static inline uint32_t rnic_datagram_segment_udp_source_port(const struct rnic_datagram_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 31, 16); } /* UDP source port */
static inline void rnic_datagram_segment_set_udp_source_port(struct rnic_datagram_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 31, 16, v); }
static inline uint32_t rnic_datagram_segment_flow_label(const struct rnic_datagram_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 19, 0); } /* Flow label */
static inline void rnic_datagram_segment_set_flow_label(struct rnic_datagram_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 19, 0, v); }
static inline uint32_t rnic_datagram_segment_priority(const struct rnic_datagram_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 22, 20); } /* Priority in a VLAN tag */
static inline void rnic_datagram_segment_set_priority(struct rnic_datagram_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 22, 20, v); }
static inline uint32_t rnic_datagram_segment_hop_limit(const struct rnic_datagram_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 31, 24); } /* Hop limit or TTL */
static inline void rnic_datagram_segment_set_hop_limit(struct rnic_datagram_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 31, 24, v); }
static inline void rnic_datagram_segment_dest_gid(const struct rnic_datagram_segment *p, uint8_t v[16]) { memcpy(v, p->bytes + 16, 16); } /* The peer's or the group's address */
static inline void rnic_datagram_segment_set_dest_gid(struct rnic_datagram_segment *p, const uint8_t v[16]) { memcpy(p->bytes + 16, v, 16); }
static inline void rnic_datagram_segment_dest_mac(const struct rnic_datagram_segment *p, uint8_t v[6]) { memcpy(v, p->bytes + 32, 6); } /* The next hop's MAC address */
static inline void rnic_datagram_segment_set_dest_mac(struct rnic_datagram_segment *p, const uint8_t v[6]) { memcpy(p->bytes + 32, v, 6); }
static inline uint32_t rnic_datagram_segment_traffic_class(const struct rnic_datagram_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 40, 7, 0); } /* DSCP and ECN */
static inline void rnic_datagram_segment_set_traffic_class(struct rnic_datagram_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 40, 7, 0, v); }

/* The SRQ at the peer that an XRC request names. */
struct rnic_xrc_segment { uint8_t bytes[16]; };
static inline uint32_t rnic_xrc_segment_srqn(const struct rnic_xrc_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 23, 0); } /* SRQ number */
static inline void rnic_xrc_segment_set_srqn(struct rnic_xrc_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 23, 0, v); }

/* What a FLUSH covers. */
struct rnic_flush_segment { uint8_t bytes[16]; };
static inline uint32_t rnic_flush_segment_length(const struct rnic_flush_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 31, 0); } /* Bytes */
static inline void rnic_flush_segment_set_length(struct rnic_flush_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 31, 0, v); }
static inline uint32_t rnic_flush_segment_visibility(const struct rnic_flush_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 0, 0); } /* To global visibility */
static inline void rnic_flush_segment_set_visibility(struct rnic_flush_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 0, 0, v); }
static inline uint32_t rnic_flush_segment_persistent(const struct rnic_flush_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 1, 1); } /* To persistence */
static inline void rnic_flush_segment_set_persistent(struct rnic_flush_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 1, 1, v); }
static inline uint32_t rnic_flush_segment_whole_region(const struct rnic_flush_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 4, 4); } /* The key's whole region, not the range */
static inline void rnic_flush_segment_set_whole_region(struct rnic_flush_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 4, 4, v); }

/* The part of a region that a window opens. */
struct rnic_bind_segment { uint8_t bytes[32]; };
static inline uint64_t rnic_bind_segment_address(const struct rnic_bind_segment *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* Address in the region */
static inline void rnic_bind_segment_set_address(struct rnic_bind_segment *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint64_t rnic_bind_segment_length(const struct rnic_bind_segment *p) { return (uint64_t)rnic_get_bits(p->bytes + 8, 63, 0); } /* Bytes */
static inline void rnic_bind_segment_set_length(struct rnic_bind_segment *p, uint64_t v) { rnic_set_bits(p->bytes + 8, 63, 0, v); }
static inline uint32_t rnic_bind_segment_region_key(const struct rnic_bind_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 31, 0); } /* The region's key */
static inline void rnic_bind_segment_set_region_key(struct rnic_bind_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 31, 0, v); }
static inline uint32_t rnic_bind_segment_access(const struct rnic_bind_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 7, 0); } /* Remote rights */
static inline void rnic_bind_segment_set_access(struct rnic_bind_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 7, 0, v); }
static inline uint32_t rnic_bind_segment_zero_based(const struct rnic_bind_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 8, 8); } /* Type 2: peers call the window's first byte 0 */
static inline void rnic_bind_segment_set_zero_based(struct rnic_bind_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 8, 8, v); }

/* Local memory. A segment of length 0 is skipped unchecked. */
struct rnic_data_segment { uint8_t bytes[16]; };
static inline uint64_t rnic_data_segment_address(const struct rnic_data_segment *p) { return (uint64_t)rnic_get_bits(p->bytes + 0, 63, 0); } /* Address */
static inline void rnic_data_segment_set_address(struct rnic_data_segment *p, uint64_t v) { rnic_set_bits(p->bytes + 0, 63, 0, v); }
static inline uint32_t rnic_data_segment_lkey(const struct rnic_data_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 31, 0); } /* Key */
static inline void rnic_data_segment_set_lkey(struct rnic_data_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 31, 0, v); }
static inline uint32_t rnic_data_segment_length(const struct rnic_data_segment *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 31, 0); } /* Bytes */
static inline void rnic_data_segment_set_length(struct rnic_data_segment *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 31, 0, v); }

/* Starts a receive WQE; data segments follow. */
struct rnic_recv_control { uint8_t bytes[16]; };
static inline uint32_t rnic_recv_control_sge_count(const struct rnic_recv_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 7, 0); } /* Data segments */
static inline void rnic_recv_control_set_sge_count(struct rnic_recv_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 7, 0, v); }
static inline uint32_t rnic_recv_control_tag(const struct rnic_recv_control *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 31, 16); } /* In an SRQ: comes back as the CQE's wqe_index */
static inline void rnic_recv_control_set_tag(struct rnic_recv_control *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 31, 16, v); }

/* A completion. That of a send WQE also stands for the unsignalled ones before it. */
struct rnic_cqe { uint8_t bytes[64]; };
static inline uint32_t rnic_cqe_qpn(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 23, 0); } /* QP number */
static inline void rnic_cqe_set_qpn(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 23, 0, v); }
static inline uint32_t rnic_cqe_receive(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 24, 24); } /* Of the receive queue */
static inline void rnic_cqe_set_receive(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 24, 24, v); }
static inline uint32_t rnic_cqe_solicited(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 25, 25); } /* The sender asked for an event */
static inline void rnic_cqe_set_solicited(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 25, 25, v); }
static inline uint32_t rnic_cqe_shared(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 26, 26); } /* The WQE came from an SRQ */
static inline void rnic_cqe_set_shared(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 26, 26, v); }
static inline uint32_t rnic_cqe_wqe_index(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 15, 0); } /* Low bits of the WQE's index, or its tag */
static inline void rnic_cqe_set_wqe_index(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 15, 0, v); }
static inline uint32_t rnic_cqe_status(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 23, 16); } /* Outcome */
static inline void rnic_cqe_set_status(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 23, 16, v); }
static inline uint32_t rnic_cqe_send_opcode(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 7, 0); } /* For a successful send */
static inline void rnic_cqe_set_send_opcode(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 7, 0, v); }
static inline uint32_t rnic_cqe_recv_opcode(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 15, 8); } /* For a successful receive */
static inline void rnic_cqe_set_recv_opcode(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 15, 8, v); }
static inline uint32_t rnic_cqe_byte_count(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 31, 0); } /* Length of the message; on UD with the header area */
static inline void rnic_cqe_set_byte_count(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 31, 0, v); }
static inline uint32_t rnic_cqe_immediate(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 16, 31, 0); } /* Immediate data, as in send_control */
static inline void rnic_cqe_set_immediate(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 16, 31, 0, v); }
static inline uint32_t rnic_cqe_source_qpn(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 23, 0); } /* For a receive: the sender's QP number */
static inline void rnic_cqe_set_source_qpn(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 23, 0, v); }
static inline uint32_t rnic_cqe_network(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 20, 25, 24); } /* UD: how it came */
static inline void rnic_cqe_set_network(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 20, 25, 24, v); }
static inline uint32_t rnic_cqe_srqn(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 24, 23, 0); } /* If `shared`: SRQ number */
static inline void rnic_cqe_set_srqn(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 24, 23, 0, v); }
static inline uint32_t rnic_cqe_vlan_id(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 11, 0); } /* UD: VLAN id */
static inline void rnic_cqe_set_vlan_id(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 11, 0, v); }
static inline uint32_t rnic_cqe_has_vlan(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 12, 12); } /* UD: the frame was tagged */
static inline void rnic_cqe_set_has_vlan(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 12, 12, v); }
static inline uint32_t rnic_cqe_priority(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 28, 15, 13); } /* UD: the tag's priority */
static inline void rnic_cqe_set_priority(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 28, 15, 13, v); }
static inline void rnic_cqe_source_mac(const struct rnic_cqe *p, uint8_t v[6]) { memcpy(v, p->bytes + 32, 6); } /* UD: the frame's source */
static inline void rnic_cqe_set_source_mac(struct rnic_cqe *p, const uint8_t v[6]) { memcpy(p->bytes + 32, v, 6); }
static inline uint64_t rnic_cqe_timestamp(const struct rnic_cqe *p) { return (uint64_t)rnic_get_bits(p->bytes + 40, 63, 0); } /* The NIC's cycle count when it made this entry */
static inline void rnic_cqe_set_timestamp(struct rnic_cqe *p, uint64_t v) { rnic_set_bits(p->bytes + 40, 63, 0, v); }
static inline uint32_t rnic_cqe_phase(const struct rnic_cqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 60, 31, 31); } /* 1 on the first pass through the queue, then alternating */
static inline void rnic_cqe_set_phase(struct rnic_cqe *p, uint32_t v) { rnic_set_bits(p->bytes + 60, 31, 31, v); }

/* An event. */
struct rnic_eqe { uint8_t bytes[16]; };
static inline uint32_t rnic_eqe_type(const struct rnic_eqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 7, 0); } /* What happened */
static inline void rnic_eqe_set_type(struct rnic_eqe *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 7, 0, v); }
static inline uint32_t rnic_eqe_status(const struct rnic_eqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 15, 8); } /* Of a connection event */
static inline void rnic_eqe_set_status(struct rnic_eqe *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 15, 8, v); }
static inline uint32_t rnic_eqe_terminate(const struct rnic_eqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 0, 31, 16); } /* If a Terminate caused the event: its layer, type and code, in 4, 4 and 8 bits from the top */
static inline void rnic_eqe_set_terminate(struct rnic_eqe *p, uint32_t v) { rnic_set_bits(p->bytes + 0, 31, 16, v); }
static inline uint32_t rnic_eqe_handle(const struct rnic_eqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 4, 23, 0); } /* CQ, QP, SRQ, port or connection number */
static inline void rnic_eqe_set_handle(struct rnic_eqe *p, uint32_t v) { rnic_set_bits(p->bytes + 4, 23, 0, v); }
static inline uint32_t rnic_eqe_cookie(const struct rnic_eqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 8, 31, 0); } /* Of a connection event: from connect or accept. It tells a late event from one of a new connection with the same number */
static inline void rnic_eqe_set_cookie(struct rnic_eqe *p, uint32_t v) { rnic_set_bits(p->bytes + 8, 31, 0, v); }
static inline uint32_t rnic_eqe_phase(const struct rnic_eqe *p) { return (uint32_t)rnic_get_bits(p->bytes + 12, 31, 31); } /* As in a CQE */
static inline void rnic_eqe_set_phase(struct rnic_eqe *p, uint32_t v) { rnic_set_bits(p->bytes + 12, 31, 31, v); }

#endif
