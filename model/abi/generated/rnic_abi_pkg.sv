// Generated from model/abi/device.yaml by scripts/generate. Do not edit.
//
// Byte n of a layout in memory is bits 8n+7:8n of its structure.
package rnic_abi_pkg;
  // No design uses the whole contract.
  /* verilator lint_off UNUSEDPARAM */

  localparam logic [31:0] DeviceId = 32'h524e4943;  // What the id register holds
  localparam logic [31:0] AbiVersion = 32'h1;  // What the version register holds
  localparam logic [31:0] BarSize = 32'h2000000;  // Size of the BAR
  localparam logic [31:0] ConfigSize = 32'h1000;  // Size of the PCI configuration space
  localparam logic [31:0] DeviceMemoryBase = 32'h80000;  // Offset of the device's own memory
  localparam logic [31:0] DeviceMemorySize = 32'h20000;  // Size of that memory
  localparam logic [31:0] DeviceMemorySpace = 32'hffffffff;  // Bits 63:32 of an address that names it in a page list; bits 31:0 are the offset into it
  localparam logic [31:0] DoorbellBase = 32'h100000;  // Offset of doorbell page 0
  localparam logic [31:0] DoorbellPageSize = 32'h1000;  // Size of a doorbell page
  localparam logic [31:0] DoorbellPages = 32'h1000;  // Number of doorbell pages
  localparam logic [31:0] PushOffset = 32'h800;  // Offset of the push buffer within a doorbell page
  localparam logic [31:0] PushSize = 32'h100;  // Size of the push buffer: the largest WQE that can be pushed
  localparam logic [31:0] MsixVectors = 32'h20;  // Number of MSI-X vectors
  localparam logic [31:0] CommandSize = 32'h80;  // Size of a command queue entry: a header, then the body
  localparam logic [31:0] MaxLogCommands = 32'h8;  // Largest command queue
  localparam logic [31:0] MaxLogQueueSize = 32'hf;  // Largest send or receive queue
  localparam logic [31:0] MaxLogCqSize = 32'h16;  // Largest completion or event queue
  localparam logic [31:0] MinLogSendStride = 32'h6;  // Smallest send queue slot
  localparam logic [31:0] MinLogRecvStride = 32'h5;  // Smallest receive queue slot
  localparam logic [31:0] MaxLogStride = 32'ha;  // Largest send or receive queue slot
  localparam logic [31:0] MaxSges = 32'h1e;  // Most data segments in a WQE
  localparam logic [31:0] MaxMessageSize = 32'h80000000;  // Longest message
  localparam logic [31:0] MaxKeyPages = 32'h1000000;  // Most pages under one key
  localparam logic [31:0] MaxFastPages = 32'h1000;  // Most pages that a register_key WQE can name
  localparam logic [31:0] MaxPorts = 32'h2;  // Most ports
  localparam logic [31:0] MulticastQpn = 32'hffffff;  // The destination QP of a multicast datagram
  localparam logic [31:0] ManagementQpn = 32'h1;  // The number that a port's management QP has on the wire
  localparam logic [31:0] HeldDatagrams = 32'h100;  // Most datagrams that wait for a port's management QP
  localparam logic [31:0] MaxPrivateData = 32'h200;  // iWARP: most private data in an MPA request or reply; revision 2 takes 4 of them for IRD and ORD
  localparam logic [31:0] EceVersion = 32'h1;  // The latest version of the ECE options that the device knows
  localparam logic [31:0] HeaderArea = 32'h28;  // Bytes at the start of a UD receive that hold the packet's GRH or IP header

  // What a command asks for. The body's layout has the same name unless stated.
  typedef enum logic [7:0] {
    CommandOpcodeNop = 8'd0,  // No body
    CommandOpcodeQueryDevice = 8'd1,  // The device fills in device_limits
    CommandOpcodeAllocContext = 8'd2,  // No body. Handle out: a doorbell page
    CommandOpcodeFreeContext = 8'd3,  // No body. Handle in
    CommandOpcodeCreateEq = 8'd4,  // Handle out
    CommandOpcodeDestroyEq = 8'd5,  // No body. Handle in
    CommandOpcodeCreateCq = 8'd6,  // Handle out
    CommandOpcodeDestroyCq = 8'd7,  // No body. Handle in
    CommandOpcodeCreateKey = 8'd8,  // Handle out: the key, both local and remote
    CommandOpcodeDestroyKey = 8'd9,  // No body. Handle in
    CommandOpcodeCreateQp = 8'd10,  // Handle out: the QP number
    CommandOpcodeModifyQp = 8'd11,  // Handle in; the body is qp_attributes
    CommandOpcodeQueryQp = 8'd12,  // Handle in; the device fills in qp_attributes
    CommandOpcodeDestroyQp = 8'd13,  // No body. Handle in
    CommandOpcodeCreateSrq = 8'd14,  // Handle out
    CommandOpcodeModifySrq = 8'd15,  // Handle in; the body is srq_attributes
    CommandOpcodeQuerySrq = 8'd16,  // Handle in; the device fills in srq_attributes
    CommandOpcodeDestroySrq = 8'd17,  // No body. Handle in
    CommandOpcodeResizeCq = 8'd18,  // Handle in
    CommandOpcodeModerateCq = 8'd19,  // Handle in
    CommandOpcodeModifyKey = 8'd20,  // Handle in; the body is create_key, for a region without bound windows. The key stays
    CommandOpcodeAttachMulticast = 8'd21,  // Handle in: a UD QP; the body is multicast_group. A second attach changes nothing
    CommandOpcodeDetachMulticast = 8'd22,  // Likewise; bad_parameter if it is not attached
    CommandOpcodeListen = 8'd32,  // iWARP. Handle out: a listener; the body is connection. in_use if another has this port, TCP port and address
    CommandOpcodeStopListening = 8'd33,  // No body. Handle in. Connections that it has announced stay; the others are reset
    CommandOpcodeConnect = 8'd34,  // iWARP. Handle out: a connection; the body is connection. in_use if its addresses and ports are taken, bad_state unless the QP is idle and has no connection
    CommandOpcodeAccept = 8'd35,  // Handle in: an announced connection; the body is connection. The QP, as for connect, goes to rts. bad_state too if the peer has gone
    CommandOpcodeReject = 8'd36,  // Likewise, without a QP. Sends the reply and closes; no event follows
    CommandOpcodeQueryConnection = 8'd37,  // Handle in; the body is connection. The device fills it in, and copies up to private_length bytes of the peer's private data to private_address
    CommandOpcodeDestroyConnection = 8'd38  // No body. Handle in. Every connection needs it, however it ended. One that is still open is reset, and its QP goes to error. No event follows
  } command_opcode_e;

  // How a command ended. A command that fails changes nothing.
  typedef enum logic [7:0] {
    CommandStatusOk = 8'd0,  // Done
    CommandStatusBadOpcode = 8'd1,  // No such command
    CommandStatusBadParameter = 8'd2,  // A field is out of range
    CommandStatusBadHandle = 8'd3,  // No such object
    CommandStatusBadState = 8'd4,  // The QP cannot make this transition
    CommandStatusNoResources = 8'd5,  // The device has no more objects of this kind
    CommandStatusInUse = 8'd6,  // Another object still refers to this one
    CommandStatusDmaError = 8'd7  // The device could not read memory that the command names
  } command_status_e;

  // Transport service.
  typedef enum logic [7:0] {
    QpTypeRc = 8'd0,  // Reliable connection
    QpTypeUc = 8'd1,  // Unreliable connection
    QpTypeUd = 8'd2,  // Unreliable datagram
    QpTypeXrcInitiator = 8'd3,  // Only sends; it has no receive queue
    QpTypeXrcTarget = 8'd4  // Only receives, into the XRC SRQs of its domain; it has no queue and no CQ
  } qp_type_e;

  // State of a QP.
  typedef enum logic [7:0] {
    QpStateReset = 8'd0,  // Empty; doorbells are refused
    QpStateInit = 8'd1,  // Receives may be posted
    QpStateRtr = 8'd2,  // Ready to receive
    QpStateRts = 8'd3,  // Ready to send
    QpStateSqd = 8'd4,  // Sends that have begun go on, others wait
    QpStateSqe = 8'd5,  // UC and UD, after a send failed: sends are flushed, receives go on
    QpStateError = 8'd6  // All work is flushed
  } qp_state_e;

  // Bits of an access field.
  localparam logic [31:0] AccessLocalWrite = 32'h1;  // The device may write for a receive, READ or atomic
  localparam logic [31:0] AccessRemoteWrite = 32'h2;  // A peer may WRITE, and ATOMIC WRITE
  localparam logic [31:0] AccessRemoteRead = 32'h4;  // A peer may READ
  localparam logic [31:0] AccessRemoteAtomic = 32'h8;  // A peer may run atomics
  localparam logic [31:0] AccessWindowBind = 32'h10;  // Windows may be bound to the region
  localparam logic [31:0] AccessFlushGlobal = 32'h20;  // A peer may FLUSH to global visibility
  localparam logic [31:0] AccessFlushPersistent = 32'h40;  // A peer may FLUSH to persistence

  // What a memory key stands for.
  typedef enum logic [1:0] {
    KeyKindRegion = 2'd0,  // A memory region, valid from the start
    KeyKindFastRegion = 2'd1,  // Free until a register_key WQE, and again after an invalidation
    KeyKindWindow1 = 2'd2,  // A window for its whole PD; a bind replaces the last, and length 0 unbinds
    KeyKindWindow2 = 2'd3  // A window for the QP that binds it; free until then, and again after an invalidation
  } key_kind_e;

  // Bits that say which fields of qp_attributes a modify_qp sets.
  localparam logic [31:0] QpMaskState = 32'h1;  // state
  localparam logic [31:0] QpMaskAccess = 32'h2;  // access
  localparam logic [31:0] QpMaskPath = 32'h4;  // gid_index, dest_gid, dest_mac, hop_limit, traffic_class, flow_label, udp_source_port, priority
  localparam logic [31:0] QpMaskLogMtu = 32'h8;  // log_mtu
  localparam logic [31:0] QpMaskDestQpn = 32'h10;  // dest_qpn
  localparam logic [31:0] QpMaskRecvPsn = 32'h20;  // recv_psn
  localparam logic [31:0] QpMaskSendPsn = 32'h40;  // send_psn
  localparam logic [31:0] QpMaskTimeout = 32'h80;  // timeout
  localparam logic [31:0] QpMaskRetryCount = 32'h100;  // retry_count
  localparam logic [31:0] QpMaskRnrRetry = 32'h200;  // rnr_retry
  localparam logic [31:0] QpMaskMinRnrTimer = 32'h400;  // min_rnr_timer
  localparam logic [31:0] QpMaskMaxRdAtomic = 32'h800;  // max_rd_atomic
  localparam logic [31:0] QpMaskMaxDestRdAtomic = 32'h1000;  // max_dest_rd_atomic
  localparam logic [31:0] QpMaskQkey = 32'h2000;  // qkey
  localparam logic [31:0] QpMaskPort = 32'h4000;  // port; only on a move to init
  localparam logic [31:0] QpMaskRateLimit = 32'h8000;  // rate_limit

  // A send WQE's operation, and its segments. Before those, all but the three local operations have a datagram_segment on UD and an xrc_segment on XRC.
  typedef enum logic [7:0] {
    WqeOpcodeSend = 8'd0,  // Data
    WqeOpcodeSendImm = 8'd1,  // Data
    WqeOpcodeWrite = 8'd2,  // remote_segment, data
    WqeOpcodeWriteImm = 8'd3,  // remote_segment, data
    WqeOpcodeRead = 8'd4,  // remote_segment, data segments
    WqeOpcodeCompareSwap = 8'd5,  // remote_segment, atomic_segment, data segments of 8 bytes in all
    WqeOpcodeFetchAdd = 8'd6,  // remote_segment, atomic_segment, data segments of 8 bytes in all
    WqeOpcodeSendInvalidate = 8'd7,  // Data; `immediate` is the peer's key to invalidate. RC and XRC
    WqeOpcodeFlush = 8'd8,  // remote_segment, flush_segment. RC
    WqeOpcodeAtomicWrite = 8'd9,  // remote_segment, atomic_segment with the value in swap_or_add. RC
    WqeOpcodeLocalInvalidate = 8'd10,  // Local. No segment; `immediate` is the key. With `fence` it waits for all earlier work
    WqeOpcodeRegisterKey = 8'd11,  // Local. create_key, without its pd and kind; `immediate` is the fast region's key with its new low byte
    WqeOpcodeBindWindow = 8'd12  // Local. bind_segment; `immediate` is the window's key with its new low byte
  } wqe_opcode_e;

  // What consumed a receive WQE.
  typedef enum logic [7:0] {
    RecvOpcodeSend = 8'd0,  // A SEND
    RecvOpcodeSendImm = 8'd1,  // A SEND with immediate data
    RecvOpcodeWriteImm = 8'd2,  // A WRITE with immediate data
    RecvOpcodeSendInvalidate = 8'd3  // A SEND that invalidated the key in `immediate`
  } recv_opcode_e;

  // How a work request ended. The values are those of Linux's ib_wc_status.
  typedef enum logic [7:0] {
    CompletionStatusSuccess = 8'd0,  // Done
    CompletionStatusLocalLength = 8'd1,  // The message is too long, or longer than the receive
    CompletionStatusLocalQpOperation = 8'd2,  // The WQE is malformed or could not be read
    CompletionStatusLocalProtection = 8'd4,  // A data segment's key, bounds or rights are wrong
    CompletionStatusFlushed = 8'd5,  // The QP is in the error state
    CompletionStatusMemoryManagement = 8'd6,  // A bind, fast registration or local invalidation was not allowed
    CompletionStatusBadResponse = 8'd7,  // The response does not fit the request
    CompletionStatusLocalAccess = 8'd8,  // A WRITE with immediate data broke its key's rules
    CompletionStatusRemoteInvalidRequest = 8'd9,  // NAK: invalid request. For a receive: the key to invalidate was not valid
    CompletionStatusRemoteAccess = 8'd10,  // NAK: remote access error
    CompletionStatusRemoteOperation = 8'd11,  // NAK: remote operational error
    CompletionStatusRetryExceeded = 8'd12,  // retry_count is used up
    CompletionStatusRnrRetryExceeded = 8'd13  // rnr_retry is used up
  } completion_status_e;

  // What an event reports.
  typedef enum logic [7:0] {
    EventTypeCompletion = 8'd0,  // An armed CQ has a new entry
    EventTypeCqError = 8'd1,  // A CQ overflowed
    EventTypeQpFatal = 8'd2,  // A QP failed and no completion could say so
    EventTypeQpRequestError = 8'd3,  // A QP failed on an invalid request
    EventTypeQpAccessError = 8'd4,  // A QP failed on a request that broke the access rules
    EventTypeCommunicationEstablished = 8'd5,  // A QP in RTR received its first request
    EventTypeSendQueueDrained = 8'd6,  // A QP in sqd has finished the sends that had begun
    EventTypeLastWqeReached = 8'd7,  // A QP with an SRQ is in error and will take no more from it
    EventTypeSrqLimit = 8'd8,  // An SRQ holds fewer WQEs than its limit, which is now 0
    EventTypeSrqError = 8'd9,  // An SRQ cannot be read; its QPs fail
    EventTypePortChange = 8'd10,  // A link went up or down; the handle is the port, from 0
    EventTypeManagementWanted = 8'd11,  // A datagram waits for the port's management QP to reach rts; the handle is the port, from 0
    EventTypeConnectionRequest = 8'd16,  // iWARP: a listener has a new connection, whose MPA request awaits accept or reject. The cookie is the listener's
    EventTypeConnectionReply = 8'd17,  // A connect has ended. With status ok the QP is in rts; otherwise it is idle and free again, and this is the last event
    EventTypeConnectionEstablished = 8'd18,  // Follows every accept: at once, or in peer-to-peer mode when the ready-to-receive message has come or the connection has failed
    EventTypeConnectionClosing = 8'd19,  // The peer has begun an orderly close, and the QP is in error
    EventTypeConnectionClosed = 8'd20  // The last event of a connection that had connection_established, or connection_reply with status ok. Its QP has been flushed
  } event_type_e;

  // What the device speaks.
  typedef enum logic [7:0] {
    TransportRoce = 8'd0,  // RoCE v1 and v2
    TransportIwarp = 8'd1  // iWARP: RC QPs only, which get their peer from connect or accept. The GID table is not used
  } transport_e;

  // How an iWARP connection's set-up or life ended.
  typedef enum logic [7:0] {
    ConnectionStatusOk = 8'd0,  // Set up, or closed in order
    ConnectionStatusRejected = 8'd1,  // The MPA reply refused; it may have private data
    ConnectionStatusRefused = 8'd2,  // TCP refused: nobody listens, or the port is closed
    ConnectionStatusReset = 8'd3,  // The peer reset the connection, or closed it during set-up
    ConnectionStatusTimedOut = 8'd4,  // TCP or MPA got no answer
    ConnectionStatusBadMpa = 8'd5,  // The peer's MPA frame was malformed, or asked for what the device cannot give
    ConnectionStatusTerminateSent = 8'd6,  // This side sent a Terminate
    ConnectionStatusTerminateReceived = 8'd7,  // The peer sent a Terminate
    ConnectionStatusAborted = 8'd8  // The QP failed, or software moved it to error or reset
  } connection_status_e;

  // The framing that a GID table entry stands for.
  typedef enum logic [1:0] {
    GidTypeRoceV1 = 2'd1,  // A GRH directly over Ethernet
    GidTypeRoceV2 = 2'd2  // UDP over IPv4 or IPv6
  } gid_type_e;

  // How a datagram came, and so what its header area holds.
  typedef enum logic [1:0] {
    NetworkTypeNone = 2'd0,  // Not a datagram
    NetworkTypeRoceV1 = 2'd1,  // A GRH
    NetworkTypeIpv4 = 2'd2,  // 20 zero bytes and an IPv4 header
    NetworkTypeIpv6 = 2'd3  // An IPv6 header
  } network_type_e;

  // What a write to gid_command does.
  typedef enum logic [1:0] {
    GidOperationStore = 2'd1,  // Copies the window into the entry
    GidOperationClear = 2'd2,  // Empties the entry
    GidOperationLoad = 2'd3  // Copies the entry into the window
  } gid_operation_e;

  // Bits of an ECE register's options. Only RC and XRC QPs take any.
  localparam logic [31:0] EceOptionSelectiveRepeat = 32'h1;  // Only what was lost is sent again
  localparam logic [31:0] EceOptionMultipath = 32'h2;  // Packets spread over paths; needs selective_repeat
  localparam logic [31:0] EceOptionDelayCc = 32'h4;  // Congestion control by round-trip time

  // What a write to ece_command does.
  typedef enum logic [1:0] {
    EceOperationRequest = 2'd1,  // Gives the QP ece_requested, then loads
    EceOperationLoad = 2'd2  // Copies the QP's options into the window
  } ece_operation_e;

  // Why an ece_command was refused. It then changes neither the QP nor the window.
  typedef enum logic [1:0] {
    EceErrorNone = 2'd0,  // Done
    EceErrorBadCommand = 2'd1,  // No such operation or QP, or the device has no ECE
    EceErrorBadOptions = 2'd2,  // Options with version 0, or multipath without selective_repeat
    EceErrorClosed = 2'd3  // The QP has left reset and init
  } ece_error_e;

  // Which completion raises the CQ's next event.
  typedef enum logic [1:0] {
    CqArmUnchanged = 2'd0,  // Only the consumer index is updated
    CqArmSolicited = 2'd1,  // A solicited receive or an error
    CqArmAny = 2'd2  // Any
  } cq_arm_e;

  // Identifies the function. The numbers stand for no real vendor. (ro)
  localparam logic [31:0] PciIdOffset = 32'h0;
  localparam logic [31:0] PciIdReset = 32'h4943524e;
  localparam logic [31:0] PciIdMask = 32'hffffffff;
  typedef struct packed {
    logic [15:0] device;  // Device id
    logic [15:0] vendor;  // Vendor id
  } pci_id_t;

  // Command and status. (rw)
  localparam logic [31:0] PciCommandOffset = 32'h4;
  localparam logic [31:0] PciCommandReset = 32'h100000;
  localparam logic [31:0] PciCommandMask = 32'h100406;
  typedef struct packed {
    logic [10:0] reserved_21;
    logic has_capabilities;  // There is a capability list
    logic [8:0] reserved_11;
    logic interrupt_disable;  // No effect: there is no interrupt pin
    logic [6:0] reserved_3;
    logic bus_master;  // The device may use DMA and send MSI-X messages
    logic memory_space;  // The BAR answers; otherwise reads give all ones and writes are ignored
    logic reserved_0;
  } pci_command_t;

  // An Ethernet controller. (ro)
  localparam logic [31:0] PciClassCodeOffset = 32'h8;
  localparam logic [31:0] PciClassCodeReset = 32'h2000001;
  localparam logic [31:0] PciClassCodeMask = 32'hffffffff;
  typedef struct packed {
    logic [23:0] code;  // Class, subclass and programming interface
    logic [7:0] revision;  // Revision
  } pci_class_code_t;

  // The kind of header. (rw)
  localparam logic [31:0] PciHeaderOffset = 32'hc;
  localparam logic [31:0] PciHeaderReset = 32'h0;
  localparam logic [31:0] PciHeaderMask = 32'hff00ff;
  typedef struct packed {
    logic [7:0] reserved_24;
    logic [7:0] type_;  // 0: an endpoint with one function
    logic [7:0] reserved_8;
    logic [7:0] cache_line_size;  // No effect
  } pci_header_t;

  // BAR 0. Writing all ones and reading back shows its size. (rw)
  localparam logic [31:0] PciBarLowOffset = 32'h10;
  localparam logic [31:0] PciBarLowReset = 32'h4;
  localparam logic [31:0] PciBarLowMask = 32'hfe000006;
  typedef struct packed {
    logic [6:0] address;  // Bits 31:25 of its bus address
    logic [21:0] reserved_3;
    logic [1:0] type_;  // 2: 64-bit memory
    logic reserved_0;
  } pci_bar_low_t;

  // The rest of it. (rw)
  localparam logic [31:0] PciBarHighOffset = 32'h14;
  localparam logic [31:0] PciBarHighReset = 32'h0;
  localparam logic [31:0] PciBarHighMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] address;  // Bits 63:32
  } pci_bar_high_t;

  // Identifies the board. (ro)
  localparam logic [31:0] PciSubsystemOffset = 32'h2c;
  localparam logic [31:0] PciSubsystemReset = 32'h1524e;
  localparam logic [31:0] PciSubsystemMask = 32'hffffffff;
  typedef struct packed {
    logic [15:0] device;  // Subsystem id
    logic [15:0] vendor;  // Vendor id
  } pci_subsystem_t;

  // Starts the capability list. (ro)
  localparam logic [31:0] PciCapabilitiesOffset = 32'h34;
  localparam logic [31:0] PciCapabilitiesReset = 32'h40;
  localparam logic [31:0] PciCapabilitiesMask = 32'hff;
  typedef struct packed {
    logic [23:0] reserved_8;
    logic [7:0] first;  // Offset of the first
  } pci_capabilities_t;

  // The MSI-X capability. (rw)
  localparam logic [31:0] PciMsixOffset = 32'h40;
  localparam logic [31:0] PciMsixReset = 32'h1f5011;
  localparam logic [31:0] PciMsixMask = 32'hc7ffffff;
  typedef struct packed {
    logic enable;  // Messages may be sent; otherwise they are dropped
    logic function_mask;  // All messages wait in msix_pending
    logic [2:0] reserved_27;
    logic [10:0] last_vector;  // msix_vectors - 1
    logic [7:0] next;  // Offset of the next capability
    logic [7:0] id;  // 0x11
  } pci_msix_t;

  // Where the MSI-X table lies. (ro)
  localparam logic [31:0] PciMsixTableOffset = 32'h44;
  localparam logic [31:0] PciMsixTableReset = 32'h2000;
  localparam logic [31:0] PciMsixTableMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Offset in BAR 0
  } pci_msix_table_t;

  // Where the pending bits lie. (ro)
  localparam logic [31:0] PciMsixPbaOffset = 32'h48;
  localparam logic [31:0] PciMsixPbaReset = 32'h3000;
  localparam logic [31:0] PciMsixPbaMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Offset in BAR 0
  } pci_msix_pba_t;

  // The PCI Express capability. (ro)
  localparam logic [31:0] PciExpressOffset = 32'h50;
  localparam logic [31:0] PciExpressReset = 32'h20010;
  localparam logic [31:0] PciExpressMask = 32'hffffff;
  typedef struct packed {
    logic [7:0] reserved_24;
    logic [3:0] port_type;  // 0: an endpoint
    logic [3:0] version;  // Of the capability
    logic [7:0] next;  // 0: the list ends
    logic [7:0] id;  // 0x10
  } pci_express_t;

  // What the function can do. (ro)
  localparam logic [31:0] PciDeviceCapabilitiesOffset = 32'h54;
  localparam logic [31:0] PciDeviceCapabilitiesReset = 32'h10000000;
  localparam logic [31:0] PciDeviceCapabilitiesMask = 32'h10000007;
  typedef struct packed {
    logic [2:0] reserved_29;
    logic function_reset;  // It has a function-level reset
    logic [24:0] reserved_3;
    logic [2:0] max_payload;  // pcie.max_payload is 128 << this
  } pci_device_capabilities_t;

  // Device control. The sizes follow the parameters. (rw)
  localparam logic [31:0] PciDeviceControlOffset = 32'h58;
  localparam logic [31:0] PciDeviceControlReset = 32'h0;
  localparam logic [31:0] PciDeviceControlMask = 32'hf0e4;
  typedef struct packed {
    logic [15:0] reserved_16;
    logic function_reset;  // 1 does what control.reset does, and resets this space too. Reads as 0
    logic [2:0] max_read_request;  // pcie.max_read_request is 128 << this
    logic [3:0] reserved_8;
    logic [2:0] max_payload;  // pcie.max_payload is 128 << this
    logic [1:0] reserved_3;
    logic report_fatal;  // Send the error message ERR_FATAL when status.fatal is set
    logic [1:0] reserved_0;
  } pci_device_control_t;

  // The best that the link can do. (ro)
  localparam logic [31:0] PciLinkCapabilitiesOffset = 32'h5c;
  localparam logic [31:0] PciLinkCapabilitiesReset = 32'h0;
  localparam logic [31:0] PciLinkCapabilitiesMask = 32'h3ff;
  typedef struct packed {
    logic [21:0] reserved_10;
    logic [5:0] width;  // pcie.lanes
    logic [3:0] speed;  // pcie.gen
  } pci_link_capabilities_t;

  // What the link has trained to. (ro)
  localparam logic [31:0] PciLinkStatusOffset = 32'h60;
  localparam logic [31:0] PciLinkStatusReset = 32'h0;
  localparam logic [31:0] PciLinkStatusMask = 32'h3ff0000;
  typedef struct packed {
    logic [5:0] reserved_26;
    logic [5:0] width;  // pcie.lanes
    logic [3:0] speed;  // pcie.gen
    logic [15:0] reserved_0;
  } pci_link_status_t;

  // Link capabilities 2. (ro)
  localparam logic [31:0] PciLinkSpeedsOffset = 32'h7c;
  localparam logic [31:0] PciLinkSpeedsReset = 32'h0;
  localparam logic [31:0] PciLinkSpeedsMask = 32'hfe;
  typedef struct packed {
    logic [23:0] reserved_8;
    logic [6:0] generations;  // A bit for each up to pcie.gen
    logic reserved_0;
  } pci_link_speeds_t;

  // Identifies the device. (ro)
  localparam logic [31:0] RegIdOffset = 32'h0;
  localparam logic [31:0] RegIdReset = 32'h0;
  localparam logic [31:0] RegIdMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // device_id
  } reg_id_t;

  // Version of this contract. (ro)
  localparam logic [31:0] RegVersionOffset = 32'h4;
  localparam logic [31:0] RegVersionReset = 32'h0;
  localparam logic [31:0] RegVersionMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // abi_version
  } reg_version_t;

  // Resets the device. (wo)
  localparam logic [31:0] RegControlOffset = 32'h8;
  localparam logic [31:0] RegControlReset = 32'h0;
  localparam logic [31:0] RegControlMask = 32'h1;
  typedef struct packed {
    logic [30:0] reserved_1;
    logic reset;  // 1 drops all objects, queues, GIDs and work, and returns every register to its reset value
  } reg_control_t;

  // State of the device. (ro)
  localparam logic [31:0] RegStatusOffset = 32'hc;
  localparam logic [31:0] RegStatusReset = 32'h0;
  localparam logic [31:0] RegStatusMask = 32'h3;
  typedef struct packed {
    logic [29:0] reserved_2;
    logic fatal;  // The command queue or an event queue failed; only a reset helps
    logic ready;  // 0 while a reset is under way; writes are then ignored
  } reg_status_t;

  // The port's permanent MAC address, as a 48-bit number whose top byte is first on the wire. (ro)
  localparam logic [31:0] RegMacLowOffset = 32'h10;
  localparam logic [31:0] RegMacLowCount = 32'h2;
  localparam logic [31:0] RegMacLowStride = 32'h10;
  localparam logic [31:0] RegMacLowReset = 32'h0;
  localparam logic [31:0] RegMacLowMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Bits 31:0
  } reg_mac_low_t;

  // The rest of it. (ro)
  localparam logic [31:0] RegMacHighOffset = 32'h14;
  localparam logic [31:0] RegMacHighCount = 32'h2;
  localparam logic [31:0] RegMacHighStride = 32'h10;
  localparam logic [31:0] RegMacHighReset = 32'h0;
  localparam logic [31:0] RegMacHighMask = 32'hffff;
  typedef struct packed {
    logic [15:0] reserved_16;
    logic [15:0] value;  // Bits 47:32
  } reg_mac_high_t;

  // The port's speed. (ro)
  localparam logic [31:0] RegPortRateOffset = 32'h18;
  localparam logic [31:0] RegPortRateCount = 32'h2;
  localparam logic [31:0] RegPortRateStride = 32'h10;
  localparam logic [31:0] RegPortRateReset = 32'h0;
  localparam logic [31:0] RegPortRateMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] mbps;  // Mb/s
  } reg_port_rate_t;

  // State of the port. (ro)
  localparam logic [31:0] RegPortStatusOffset = 32'h1c;
  localparam logic [31:0] RegPortStatusCount = 32'h2;
  localparam logic [31:0] RegPortStatusStride = 32'h10;
  localparam logic [31:0] RegPortStatusReset = 32'h0;
  localparam logic [31:0] RegPortStatusMask = 32'h1ffff;
  typedef struct packed {
    logic [14:0] reserved_17;
    logic link_up;  // The link is up
    logic [15:0] mtu;  // Ethernet MTU
  } reg_port_status_t;

  // The NIC's cycle count, as in a CQE's timestamp. (ro)
  localparam logic [31:0] RegClockLowOffset = 32'h30;
  localparam logic [31:0] RegClockLowReset = 32'h0;
  localparam logic [31:0] RegClockLowMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Bits 31:0
  } reg_clock_low_t;

  // The rest of it. (ro)
  localparam logic [31:0] RegClockHighOffset = 32'h34;
  localparam logic [31:0] RegClockHighReset = 32'h0;
  localparam logic [31:0] RegClockHighMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Bits 63:32
  } reg_clock_high_t;

  // Where the events about ports go. (rw)
  localparam logic [31:0] RegPortEventsOffset = 32'h38;
  localparam logic [31:0] RegPortEventsReset = 32'h0;
  localparam logic [31:0] RegPortEventsMask = 32'h3ffff;
  typedef struct packed {
    logic [13:0] reserved_18;
    logic management;  // Hold datagrams for management_qpn while the port has no such QP in rts, and raise management_wanted for the first
    logic enable;  // Raise port_change
    logic [15:0] eqn;  // EQ number
  } reg_port_events_t;

  // Bus address of the command queue. (rw)
  localparam logic [31:0] RegCommandBaseLowOffset = 32'h40;
  localparam logic [31:0] RegCommandBaseLowReset = 32'h0;
  localparam logic [31:0] RegCommandBaseLowMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Bits 31:0
  } reg_command_base_low_t;

  // The rest of it. (rw)
  localparam logic [31:0] RegCommandBaseHighOffset = 32'h44;
  localparam logic [31:0] RegCommandBaseHighReset = 32'h0;
  localparam logic [31:0] RegCommandBaseHighMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Bits 63:32
  } reg_command_base_high_t;

  // Size of the command queue. (rw)
  localparam logic [31:0] RegCommandLogSizeOffset = 32'h48;
  localparam logic [31:0] RegCommandLogSizeReset = 32'h0;
  localparam logic [31:0] RegCommandLogSizeMask = 32'hf;
  typedef struct packed {
    logic [27:0] reserved_4;
    logic [3:0] value;  // log2 of its entries, up to max_log_commands
  } reg_command_log_size_t;

  // The command queue's doorbell. (rw)
  localparam logic [31:0] RegCommandTailOffset = 32'h4c;
  localparam logic [31:0] RegCommandTailReset = 32'h0;
  localparam logic [31:0] RegCommandTailMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Commands posted since reset
  } reg_command_tail_t;

  // The device's place in the command queue. (ro)
  localparam logic [31:0] RegCommandHeadOffset = 32'h50;
  localparam logic [31:0] RegCommandHeadReset = 32'h0;
  localparam logic [31:0] RegCommandHeadMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Commands finished since reset
  } reg_command_head_t;

  // GID window: the address, its 16 bytes in wire order at rising offsets. (rw)
  localparam logic [31:0] RegGidValueOffset = 32'h100;
  localparam logic [31:0] RegGidValueCount = 32'h4;
  localparam logic [31:0] RegGidValueStride = 32'h4;
  localparam logic [31:0] RegGidValueReset = 32'h0;
  localparam logic [31:0] RegGidValueMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Four bytes
  } reg_gid_value_t;

  // GID window: the source MAC address, as in mac_low. (rw)
  localparam logic [31:0] RegGidMacLowOffset = 32'h110;
  localparam logic [31:0] RegGidMacLowReset = 32'h0;
  localparam logic [31:0] RegGidMacLowMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Bits 31:0
  } reg_gid_mac_low_t;

  // The rest of it. (rw)
  localparam logic [31:0] RegGidMacHighOffset = 32'h114;
  localparam logic [31:0] RegGidMacHighReset = 32'h0;
  localparam logic [31:0] RegGidMacHighMask = 32'hffff;
  typedef struct packed {
    logic [15:0] reserved_16;
    logic [15:0] value;  // Bits 47:32
  } reg_gid_mac_high_t;

  // GID window: type and VLAN. (rw)
  localparam logic [31:0] RegGidAttributesOffset = 32'h118;
  localparam logic [31:0] RegGidAttributesReset = 32'h0;
  localparam logic [31:0] RegGidAttributesMask = 32'h31fff;
  typedef struct packed {
    logic [13:0] reserved_18;
    gid_type_e type_;  // Framing; 0 after loading an empty entry
    logic [2:0] reserved_13;
    logic has_vlan;  // Frames carry a VLAN tag
    logic [11:0] vlan_id;  // VLAN id
  } reg_gid_attributes_t;

  // Moves an entry between the window and the GID table. Ignored while gid_status.busy is set. (wo)
  localparam logic [31:0] RegGidCommandOffset = 32'h11c;
  localparam logic [31:0] RegGidCommandReset = 32'h0;
  localparam logic [31:0] RegGidCommandMask = 32'h301ffff;
  typedef struct packed {
    logic [5:0] reserved_26;
    gid_operation_e operation;  // What to do
    logic [6:0] reserved_17;
    logic port;  // Whose table, from 0
    logic [15:0] index;  // Entry
  } reg_gid_command_t;

  // Outcome of the last gid_command. (ro)
  localparam logic [31:0] RegGidStatusOffset = 32'h120;
  localparam logic [31:0] RegGidStatusReset = 32'h0;
  localparam logic [31:0] RegGidStatusMask = 32'h3;
  typedef struct packed {
    logic [29:0] reserved_2;
    logic error;  // The index, operation or type was invalid
    logic busy;  // Still under way
  } reg_gid_status_t;

  // Who defines the ECE options. (ro)
  localparam logic [31:0] RegEceVendorOffset = 32'h180;
  localparam logic [31:0] RegEceVendorReset = 32'h0;
  localparam logic [31:0] RegEceVendorMask = 32'hffffff;
  typedef struct packed {
    logic [7:0] reserved_24;
    logic [23:0] id;  // An IEEE identifier
  } reg_ece_vendor_t;

  // What the device offers; all 0 if it has no ECE. (ro)
  localparam logic [31:0] RegEceSupportedOffset = 32'h184;
  localparam logic [31:0] RegEceSupportedReset = 32'h0;
  localparam logic [31:0] RegEceSupportedMask = 32'hffffffff;
  typedef struct packed {
    logic [3:0] version;  // Their version
    logic [27:0] options;  // Options
  } reg_ece_supported_t;

  // ECE window: what software asks for. All 0 is the baseline. (rw)
  localparam logic [31:0] RegEceRequestedOffset = 32'h188;
  localparam logic [31:0] RegEceRequestedReset = 32'h0;
  localparam logic [31:0] RegEceRequestedMask = 32'hffffffff;
  typedef struct packed {
    logic [3:0] version;  // Their version
    logic [27:0] options;  // Options
  } reg_ece_requested_t;

  // ECE window: the request, narrowed to the device's offer for this QP; before any request, that offer. (ro)
  localparam logic [31:0] RegEceAcceptedOffset = 32'h18c;
  localparam logic [31:0] RegEceAcceptedReset = 32'h0;
  localparam logic [31:0] RegEceAcceptedMask = 32'hffffffff;
  typedef struct packed {
    logic [3:0] version;  // Their version
    logic [27:0] options;  // Options
  } reg_ece_accepted_t;

  // ECE window: from the move to rtr on, the accepted request; 0 without one. A move to reset forgets all. (ro)
  localparam logic [31:0] RegEceInForceOffset = 32'h190;
  localparam logic [31:0] RegEceInForceReset = 32'h0;
  localparam logic [31:0] RegEceInForceMask = 32'hffffffff;
  typedef struct packed {
    logic [3:0] version;  // Their version
    logic [27:0] options;  // Options
  } reg_ece_in_force_t;

  // Moves options between the window and a QP. Ignored while ece_status.busy is set. (wo)
  localparam logic [31:0] RegEceCommandOffset = 32'h194;
  localparam logic [31:0] RegEceCommandReset = 32'h0;
  localparam logic [31:0] RegEceCommandMask = 32'h3ffffff;
  typedef struct packed {
    logic [5:0] reserved_26;
    ece_operation_e operation;  // What to do
    logic [23:0] qpn;  // QP number
  } reg_ece_command_t;

  // Outcome of the last ece_command. (ro)
  localparam logic [31:0] RegEceStatusOffset = 32'h198;
  localparam logic [31:0] RegEceStatusReset = 32'h0;
  localparam logic [31:0] RegEceStatusMask = 32'h33;
  typedef struct packed {
    logic [25:0] reserved_6;
    ece_error_e error;  // Why it was refused
    logic [1:0] reserved_2;
    logic closed;  // The QP has left reset and init, so ece_in_force is final
    logic busy;  // Still under way
  } reg_ece_status_t;

  // MSI-X table: message address. (rw)
  localparam logic [31:0] RegMsixAddressLowOffset = 32'h2000;
  localparam logic [31:0] RegMsixAddressLowCount = 32'h20;
  localparam logic [31:0] RegMsixAddressLowStride = 32'h10;
  localparam logic [31:0] RegMsixAddressLowReset = 32'h0;
  localparam logic [31:0] RegMsixAddressLowMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Bits 31:0
  } reg_msix_address_low_t;

  // The rest of it. (rw)
  localparam logic [31:0] RegMsixAddressHighOffset = 32'h2004;
  localparam logic [31:0] RegMsixAddressHighCount = 32'h20;
  localparam logic [31:0] RegMsixAddressHighStride = 32'h10;
  localparam logic [31:0] RegMsixAddressHighReset = 32'h0;
  localparam logic [31:0] RegMsixAddressHighMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Bits 63:32
  } reg_msix_address_high_t;

  // MSI-X table: message data. (rw)
  localparam logic [31:0] RegMsixDataOffset = 32'h2008;
  localparam logic [31:0] RegMsixDataCount = 32'h20;
  localparam logic [31:0] RegMsixDataStride = 32'h10;
  localparam logic [31:0] RegMsixDataReset = 32'h0;
  localparam logic [31:0] RegMsixDataMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // Data
  } reg_msix_data_t;

  // MSI-X table: vector control. (rw)
  localparam logic [31:0] RegMsixControlOffset = 32'h200c;
  localparam logic [31:0] RegMsixControlCount = 32'h20;
  localparam logic [31:0] RegMsixControlStride = 32'h10;
  localparam logic [31:0] RegMsixControlReset = 32'h1;
  localparam logic [31:0] RegMsixControlMask = 32'h1;
  typedef struct packed {
    logic [30:0] reserved_1;
    logic masked;  // Messages wait in msix_pending
  } reg_msix_control_t;

  // MSI-X pending bits. (ro)
  localparam logic [31:0] RegMsixPendingOffset = 32'h3000;
  localparam logic [31:0] RegMsixPendingReset = 32'h0;
  localparam logic [31:0] RegMsixPendingMask = 32'hffffffff;
  typedef struct packed {
    logic [31:0] value;  // One bit per vector
  } reg_msix_pending_t;

  // Announces send WQEs.
  localparam logic [31:0] SendDoorbellOffset = 32'h0;
  typedef struct packed {
    logic [31:0] producer;  // WQEs posted so far
    logic [7:0] reserved_24;
    logic [23:0] qpn;  // QP number
  } send_doorbell_t;

  // Announces receive WQEs.
  localparam logic [31:0] RecvDoorbellOffset = 32'h8;
  typedef struct packed {
    logic [31:0] producer;  // WQEs posted so far
    logic [7:0] reserved_24;
    logic [23:0] qpn;  // QP number
  } recv_doorbell_t;

  // Frees CQ entries and arms the CQ. Arming raises the event at once if a matching entry lies beyond `consumer` and came after the last event.
  localparam logic [31:0] CqDoorbellOffset = 32'h10;
  typedef struct packed {
    logic [31:0] consumer;  // Entries consumed so far
    logic [5:0] reserved_26;
    cq_arm_e arm;  // Request for one event
    logic [23:0] cqn;  // CQ number
  } cq_doorbell_t;

  // Frees EQ entries and arms the EQ for one interrupt, which comes at once if entries lie beyond `consumer`. A new EQ is armed.
  localparam logic [31:0] EqDoorbellOffset = 32'h18;
  typedef struct packed {
    logic [31:0] consumer;  // Entries consumed so far
    logic [7:0] reserved_24;
    logic [23:0] eqn;  // EQ number
  } eq_doorbell_t;

  // Announces the WQEs of a shared receive queue.
  localparam logic [31:0] SrqDoorbellOffset = 32'h20;
  typedef struct packed {
    logic [31:0] producer;  // WQEs posted so far
    logic [7:0] reserved_24;
    logic [23:0] srqn;  // SRQ number
  } srq_doorbell_t;

  // Starts a command. The device writes the whole entry back in one piece when it has finished.
  typedef struct packed {
    logic [63:0] reserved_64;
    logic [31:0] handle;  // The object that the command names or makes
    logic [14:0] reserved_17;
    logic done;  // Software writes 0, the device 1
    command_status_e status;  // Out: the outcome
    command_opcode_e opcode;  // The command
  } command_header_t;

  // What the device can hold.
  typedef struct packed {
    logic [31:0] reserved_224;
    logic [31:0] clock_khz;  // Rate of the clock that timestamps count
    logic [31:0] max_srqs;  // SRQs
    logic [7:0] reserved_152;
    transport_e transport;  // What it speaks
    logic [7:0] ports;  // Ports
    logic [7:0] max_rd_atomic;  // Outstanding READs and atomics per QP, in each direction
    logic [15:0] gid_entries;  // Entries in each port's GID table
    logic [15:0] max_eqs;  // EQs
    logic [31:0] max_keys;  // Memory keys
    logic [31:0] max_cqs;  // CQs
    logic [31:0] max_qps;  // QPs
  } device_limits_t;

  // An event queue, in zeroed memory that is contiguous on the bus.
  typedef struct packed {
    logic [31:0] reserved_96;
    logic [15:0] context_;  // Doorbell page
    logic [7:0] vector_;  // MSI-X vector
    logic [2:0] reserved_69;
    logic [4:0] log_size;  // log2 of its entries
    logic [63:0] base;  // Bus address
  } create_eq_t;

  // A completion queue, in zeroed memory that is contiguous on the bus. Every entry can be in use at once.
  typedef struct packed {
    logic [15:0] async_eqn;  // EQ for cq_error
    logic [15:0] eqn;  // EQ for completion events
    logic [15:0] context_;  // Doorbell page
    logic [10:0] reserved_69;
    logic [4:0] log_size;  // log2 of its entries
    logic [63:0] base;  // Bus address
  } create_cq_t;

  // Moves a CQ to new, zeroed memory. Entries before `origin` stay in the old; entry i from there on takes the slot and phase of i - origin. bad_parameter if the unconsumed entries would not fit.
  typedef struct packed {
    logic [31:0] origin;  // Out: the index of the first entry in the new memory
    logic [26:0] reserved_69;
    logic [4:0] log_size;  // log2 of its entries
    logic [63:0] base;  // Bus address
  } resize_cq_t;

  // Holds an armed CQ's event back until `count` entries are unconsumed or `period` has passed. 0 in either turns that off.
  typedef struct packed {
    logic [15:0] period;  // Microseconds
    logic [15:0] count;  // Entries
  } moderate_cq_t;

  // A shared receive queue. The device takes its WQEs in order but may complete them in any, so each carries a tag. A slot is free once no more than the queue's size of WQEs are uncompleted.
  typedef struct packed {
    logic [39:0] reserved_216;
    logic [23:0] xrc_domain;  // XRC: any number that software chooses
    logic [7:0] reserved_184;
    logic [23:0] cqn;  // XRC: CQ for its completions
    logic [15:0] async_eqn;  // EQ for its events
    logic [15:0] context_;  // Doorbell page
    logic [7:0] reserved_120;
    logic [23:0] pd;  // Protection domain, for its buffers and for XRC requests that name it
    logic [14:0] reserved_81;
    logic xrc;  // It serves XRC
    logic [7:0] log_stride;  // log2 of a slot's bytes
    logic [7:0] log_size;  // log2 of its slots
    logic [63:0] base;  // Bus address
  } create_srq_t;

  // The attributes of an SRQ.
  typedef struct packed {
    logic [15:0] reserved_16;
    logic [15:0] limit;  // Raise srq_limit once, when a message leaves fewer WQEs than this; 0 is never
  } srq_attributes_t;

  // A multicast group. An attached QP cannot be destroyed.
  typedef struct packed {
    logic [15:0][7:0] gid;  // An IPv6 or IPv4 multicast address
  } multicast_group_t;

  // A memory key. A region's first byte lies at offset `address` modulo the page size in the first page. For the other kinds only pd counts, and for a fast region `length`, as its most pages.
  typedef struct packed {
    logic [9:0] reserved_246;
    key_kind_e kind;  // What it stands for
    logic [2:0] reserved_241;
    logic physical;  // The key covers the whole bus untranslated; only pd and access count
    logic [1:0] reserved_238;
    logic [5:0] page_shift;  // log2 of the page size, 12 to 30
    logic [7:0] access;  // Rights
    logic [7:0] reserved_216;
    logic [23:0] pd;  // Protection domain: any number that software chooses
    logic [63:0] page_list;  // Bus address of the pages' bus addresses, 8 bytes each; keep it until destroy_key
    logic [63:0] length;  // Bytes
    logic [63:0] address;  // The address by which work requests name the first byte
  } create_key_t;

  // A QP in the reset state. Each queue is contiguous on the bus, with one WQE a slot.
  typedef struct packed {
    logic [68:0] reserved_315;
    logic management_port;  // Whose management QP it is, from 0; modify_qp must give it this port
    logic management;  // UD: it is management_qpn on the wire, and has its own number everywhere else. in_use if the port has one
    logic has_srq;  // RC, UC, UD: it receives from that SRQ and has no receive queue
    logic [23:0] srqn;  // SRQ number
    logic [15:0] async_eqn;  // EQ for the QP's events
    logic [15:0] context_;  // Doorbell page
    qp_type_e type_;  // Service
    logic [23:0] pd;  // Protection domain; for an XRC target, its XRC domain
    logic [7:0] reserved_216;
    logic [23:0] recv_cqn;  // CQ for receives
    logic [7:0] reserved_184;
    logic [23:0] send_cqn;  // CQ for sends
    logic [7:0] log_recv_stride;  // log2 of a slot's bytes
    logic [7:0] log_recv_size;  // log2 of its slots
    logic [7:0] log_send_stride;  // log2 of a slot's bytes
    logic [7:0] log_send_size;  // log2 of its slots
    logic [63:0] recv_base;  // Bus address of the receive queue
    logic [63:0] send_base;  // Bus address of the send queue
  } create_qp_t;

  // The attributes of a QP.
  typedef struct packed {
    logic [31:0] reserved_544;
    logic [31:0] rate_limit;  // RoCE: the most that its requests and responses take of the link, in kb/s; 0 is no limit
    logic [31:0] qkey;  // UD: the Q_Key that datagrams must carry
    logic [7:0] reserved_472;
    logic [7:0] traffic_class;  // DSCP and ECN
    logic [15:0] udp_source_port;  // UDP source port
    logic [15:0] reserved_432;
    logic [5:0][7:0] dest_mac;  // The next hop's MAC address, in wire order
    logic [15:0][7:0] dest_gid;  // The peer's address
    logic [7:0] hop_limit;  // Hop limit or TTL
    logic reserved_247;
    logic [2:0] priority_;  // Priority in a VLAN tag
    logic [19:0] flow_label;  // IPv6 flow label
    logic [15:0] gid_index;  // GID table entry that gives source address, MAC and VLAN
    logic [7:0] max_dest_rd_atomic;  // READs and atomics that the peer may have outstanding
    logic [7:0] max_rd_atomic;  // READs and atomics that this QP may have outstanding
    logic [2:0] reserved_189;
    logic [4:0] min_rnr_timer;  // Timer code that this QP puts in RNR NAKs
    logic [4:0] reserved_179;
    logic [2:0] rnr_retry;  // Retries after an RNR NAK; 7 is no limit
    logic [4:0] reserved_171;
    logic [2:0] retry_count;  // Retries after a timeout or a sequence error
    logic [2:0] reserved_165;
    logic [4:0] timeout;  // ACK timeout: 4.096 us x 2^timeout; 0 is none
    logic [7:0] reserved_152;
    logic [23:0] send_psn;  // Next PSN to send
    logic [7:0] reserved_120;
    logic [23:0] recv_psn;  // Next PSN expected
    logic [7:0] reserved_88;
    logic [23:0] dest_qpn;  // The peer's QP number
    logic [4:0] reserved_59;
    logic draining;  // Out: in sqd, with sends still under way
    logic notify_drained;  // With a move from rts to sqd: raise send_queue_drained
    logic port;  // Port, from 0
    logic [7:0] log_mtu;  // log2 of the path MTU, 8 to 12; on UD, of the longest message
    logic [7:0] access;  // What a peer may do
    qp_state_e state;  // State
    logic [31:0] mask;  // Which fields to set
  } qp_attributes_t;

  // An iWARP listener or connection. listen takes the fields up to `backlog`; connect all but `backlog`; accept `cookie`, `qpn`, `ird`, `ord` and the private data; reject the private data. An IPv4 address a.b.c.d is ::ffff:a.b.c.d.
  typedef struct packed {
    logic [31:0] reserved_736;
    logic [15:0] terminate;  // Out: as in an event
    logic [5:0] reserved_714;
    logic peer_to_peer;  // Out: the passive side may send first
    logic crc;  // Out: FPDUs carry a CRC
    connection_status_e status;  // Out: as in the latest event
    logic [63:0] private_address;  // Their bus address; they are contiguous, and free again when the command is done
    logic [15:0] reserved_624;
    logic [15:0] private_length;  // Bytes of private data. Out: how many the peer sent
    logic [15:0] ord;  // Likewise, those that this side may have outstanding
    logic [15:0] ird;  // READs and atomics that the peer may have outstanding, up to max_rd_atomic. Out: before accept the peer's own IRD (max_rd_atomic if it named none), later what is in force here
    logic [7:0] reserved_568;
    logic [23:0] qpn;  // An idle QP: one in reset, init or rtr
    logic [18:0] reserved_525;
    logic has_vlan;  // Frames carry a VLAN tag
    logic [11:0] vlan_id;  // VLAN id
    logic [15:0] remote_port;  // The peer's TCP port
    logic [5:0][7:0] remote_mac;  // The next hop's MAC address; if it is local_mac, frames are looped back
    logic [15:0][7:0] remote_address;  // The peer's address
    logic [15:0] reserved_304;
    logic [15:0] backlog;  // Most connections between SYN and accept, reject or destroy_connection; further SYNs are dropped, and so tried again. 0 is no limit
    logic [12:0] reserved_275;
    logic [2:0] priority_;  // Priority in a VLAN tag
    logic [7:0] traffic_class;  // DSCP; the device sets the ECN bits
    logic [7:0] hop_limit;  // Hop limit or TTL; 0 stands for 64
    logic [14:0] reserved_241;
    logic port;  // Ethernet port, from 0
    logic [15:0] eqn;  // EQ for the events, of which a connection raises four at most
    logic [31:0] cookie;  // Any number that software chooses; it comes back in events
    logic [15:0] local_port;  // TCP port, not 0
    logic [5:0][7:0] local_mac;  // In wire order. A listener hears frames to it, on any VLAN, and answers on the same
    logic [15:0][7:0] local_address;  // A listener on ::ffff:0.0.0.0 hears every IPv4 address, one on :: every address; the closest match wins
  } connection_t;

  // Starts a send WQE. Its data is `sge_count` data segments, or `inline_length` bytes.
  typedef struct packed {
    logic [7:0] reserved_120;
    logic [7:0] sge_count;  // Data segments
    logic [15:0] inline_length;  // Bytes of inline data
    logic [31:0] immediate;  // Immediate data; its top byte is first on the wire
    logic [7:0] units;  // Size of the WQE in units of 16 bytes, rounded up
    logic [23:0] qpn;  // QP number
    logic [15:0] index;  // Low bits of this WQE's index
    logic [2:0] reserved_13;
    logic invalidate;  // iWARP READ: invalidate its buffer's key when the data has come
    logic inlined;  // The data is in the WQE
    logic fence;  // Start only when earlier READs and atomics have finished
    logic solicited;  // Ask for a solicited event at the peer
    logic signalled;  // Write a CQE on success too
    wqe_opcode_e opcode;  // Operation
  } send_control_t;

  // The peer's memory.
  typedef struct packed {
    logic [31:0] reserved_96;
    logic [31:0] rkey;  // Key
    logic [63:0] address;  // Address
  } remote_segment_t;

  // An atomic's operands.
  typedef struct packed {
    logic [63:0] compare;  // The value to compare with
    logic [63:0] swap_or_add;  // The new value, or the addend
  } atomic_segment_t;

  // Where a UD message goes. The fields are as in qp_attributes.
  typedef struct packed {
    logic [55:0] reserved_328;
    logic [7:0] traffic_class;  // DSCP and ECN
    logic [15:0] reserved_304;
    logic [5:0][7:0] dest_mac;  // The next hop's MAC address
    logic [15:0][7:0] dest_gid;  // The peer's or the group's address
    logic [7:0] hop_limit;  // Hop limit or TTL
    logic reserved_119;
    logic [2:0] priority_;  // Priority in a VLAN tag
    logic [19:0] flow_label;  // Flow label
    logic [15:0] udp_source_port;  // UDP source port
    logic [15:0] gid_index;  // GID table entry
    logic [31:0] qkey;  // Q_Key; with bit 31 set the QP's own is sent
    logic [7:0] reserved_24;
    logic [23:0] dest_qpn;  // The peer's QP number, or multicast_qpn
  } datagram_segment_t;

  // The SRQ at the peer that an XRC request names.
  typedef struct packed {
    logic [103:0] reserved_24;
    logic [23:0] srqn;  // SRQ number
  } xrc_segment_t;

  // What a FLUSH covers.
  typedef struct packed {
    logic [90:0] reserved_37;
    logic whole_region;  // The key's whole region, not the range
    logic [1:0] reserved_34;
    logic persistent;  // To persistence
    logic visibility;  // To global visibility
    logic [31:0] length;  // Bytes
  } flush_segment_t;

  // The part of a region that a window opens.
  typedef struct packed {
    logic [86:0] reserved_169;
    logic zero_based;  // Type 2: peers call the window's first byte 0
    logic [7:0] access;  // Remote rights
    logic [31:0] region_key;  // The region's key
    logic [63:0] length;  // Bytes
    logic [63:0] address;  // Address in the region
  } bind_segment_t;

  // Local memory. A segment of length 0 is skipped unchecked.
  typedef struct packed {
    logic [31:0] length;  // Bytes
    logic [31:0] lkey;  // Key
    logic [63:0] address;  // Address
  } data_segment_t;

  // Starts a receive WQE; data segments follow.
  typedef struct packed {
    logic [95:0] reserved_32;
    logic [15:0] tag;  // In an SRQ: comes back as the CQE's wqe_index
    logic [7:0] reserved_8;
    logic [7:0] sge_count;  // Data segments
  } recv_control_t;

  // A completion. That of a send WQE also stands for the unsignalled ones before it.
  typedef struct packed {
    logic phase;  // 1 on the first pass through the queue, then alternating
    logic [126:0] reserved_384;
    logic [63:0] timestamp;  // The NIC's cycle count when it made this entry
    logic [15:0] reserved_304;
    logic [5:0][7:0] source_mac;  // UD: the frame's source
    logic [15:0] reserved_240;
    logic [2:0] priority_;  // UD: the tag's priority
    logic has_vlan;  // UD: the frame was tagged
    logic [11:0] vlan_id;  // UD: VLAN id
    logic [7:0] reserved_216;
    logic [23:0] srqn;  // If `shared`: SRQ number
    logic [5:0] reserved_186;
    network_type_e network;  // UD: how it came
    logic [23:0] source_qpn;  // For a receive: the sender's QP number
    logic [31:0] immediate;  // Immediate data, as in send_control
    logic [31:0] byte_count;  // Length of the message; on UD with the header area
    logic [15:0] reserved_80;
    recv_opcode_e recv_opcode;  // For a successful receive
    wqe_opcode_e send_opcode;  // For a successful send
    logic [7:0] reserved_56;
    completion_status_e status;  // Outcome
    logic [15:0] wqe_index;  // Low bits of the WQE's index, or its tag
    logic [4:0] reserved_27;
    logic shared;  // The WQE came from an SRQ
    logic solicited;  // The sender asked for an event
    logic receive;  // Of the receive queue
    logic [23:0] qpn;  // QP number
  } cqe_t;

  // An event.
  typedef struct packed {
    logic phase;  // As in a CQE
    logic [30:0] reserved_96;
    logic [31:0] cookie;  // Of a connection event: from connect or accept. It tells a late event from one of a new connection with the same number
    logic [7:0] reserved_56;
    logic [23:0] handle;  // CQ, QP, SRQ, port or connection number
    logic [15:0] terminate;  // If a Terminate caused the event: its layer, type and code, in 4, 4 and 8 bits from the top
    connection_status_e status;  // Of a connection event
    event_type_e type_;  // What happened
  } eqe_t;

  /* verilator lint_on UNUSEDPARAM */
endpackage
