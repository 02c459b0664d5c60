# The hardware-software contract. scripts/generate makes every other form of it from this file.
#
# Everything is little-endian. A field is `name: [byte offset, bits, meaning]`, where bits is "high:low" within
# the little-endian word that starts at that offset, or "N bytes". A fourth item names the field's enum.
# A register's field has no byte offset. Unlisted bits are reserved: write 0, read as 0.

constants:
  device_id: [0x524e4943, "What the id register holds"]
  abi_version: [1, "What the version register holds"]
  bar_size: [0x2000000, "Size of the BAR"]
  config_size: [0x1000, "Size of the PCI configuration space"]
  device_memory_base: [0x80000, "Offset of the device's own memory"]
  device_memory_size: [0x20000, "Size of that memory"]
  device_memory_space: [0xffffffff, "Bits 63:32 of an address that names it in a page list; bits 31:0 are the offset into it"]
  doorbell_base: [0x100000, "Offset of doorbell page 0"]
  doorbell_page_size: [0x1000, "Size of a doorbell page"]
  doorbell_pages: [4096, "Number of doorbell pages"]
  push_offset: [0x800, "Offset of the push buffer within a doorbell page"]
  push_size: [256, "Size of the push buffer: the largest WQE that can be pushed"]
  msix_vectors: [32, "Number of MSI-X vectors"]
  command_size: [128, "Size of a command queue entry: a header, then the body"]
  max_log_commands: [8, "Largest command queue"]
  max_log_queue_size: [15, "Largest send or receive queue"]
  max_log_cq_size: [22, "Largest completion or event queue"]
  min_log_send_stride: [6, "Smallest send queue slot"]
  min_log_recv_stride: [5, "Smallest receive queue slot"]
  max_log_stride: [10, "Largest send or receive queue slot"]
  max_sges: [30, "Most data segments in a WQE"]
  max_message_size: [0x80000000, "Longest message"]
  max_key_pages: [0x1000000, "Most pages under one key"]
  max_fast_pages: [4096, "Most pages that a register_key WQE can name"]
  max_ports: [2, "Most ports"]
  multicast_qpn: [0xffffff, "The destination QP of a multicast datagram"]
  management_qpn: [1, "The number that a port's management QP has on the wire"]
  held_datagrams: [256, "Most datagrams that wait for a port's management QP"]
  max_private_data: [512, "iWARP: most private data in an MPA request or reply; revision 2 takes 4 of them for IRD and ORD"]
  ece_version: [1, "The latest version of the ECE options that the device knows"]
  header_area: [40, "Bytes at the start of a UD receive that hold the packet's GRH or IP header"]

enums:
  command_opcode:
    doc: What a command asks for. The body's layout has the same name unless stated.
    values:
      nop: [0, "No body"]
      query_device: [1, "The device fills in device_limits"]
      alloc_context: [2, "No body. Handle out: a doorbell page"]
      free_context: [3, "No body. Handle in"]
      create_eq: [4, "Handle out"]
      destroy_eq: [5, "No body. Handle in"]
      create_cq: [6, "Handle out"]
      destroy_cq: [7, "No body. Handle in"]
      create_key: [8, "Handle out: the key, both local and remote"]
      destroy_key: [9, "No body. Handle in"]
      create_qp: [10, "Handle out: the QP number"]
      modify_qp: [11, "Handle in; the body is qp_attributes"]
      query_qp: [12, "Handle in; the device fills in qp_attributes"]
      destroy_qp: [13, "No body. Handle in"]
      create_srq: [14, "Handle out"]
      modify_srq: [15, "Handle in; the body is srq_attributes"]
      query_srq: [16, "Handle in; the device fills in srq_attributes"]
      destroy_srq: [17, "No body. Handle in"]
      resize_cq: [18, "Handle in"]
      moderate_cq: [19, "Handle in"]
      modify_key: [20, "Handle in; the body is create_key, for a region without bound windows. The key stays"]
      attach_multicast: [21, "Handle in: a UD QP; the body is multicast_group. A second attach changes nothing"]
      detach_multicast: [22, "Likewise; bad_parameter if it is not attached"]
      listen: [32, "iWARP. Handle out: a listener; the body is connection. in_use if another has this port, TCP port and address"]
      stop_listening: [33, "No body. Handle in. Connections that it has announced stay; the others are reset"]
      connect: [34, "iWARP. Handle out: a connection; the body is connection. in_use if its addresses and ports are taken, bad_state unless the QP is idle and has no connection"]
      accept: [35, "Handle in: an announced connection; the body is connection. The QP, as for connect, goes to rts. bad_state too if the peer has gone"]
      reject: [36, "Likewise, without a QP. Sends the reply and closes; no event follows"]
      query_connection: [37, "Handle in; the body is connection. The device fills it in, and copies up to private_length bytes of the peer's private data to private_address"]
      destroy_connection: [38, "No body. Handle in. Every connection needs it, however it ended. One that is still open is reset, and its QP goes to error. No event follows"]
  command_status:
    doc: How a command ended. A command that fails changes nothing.
    values:
      ok: [0, "Done"]
      bad_opcode: [1, "No such command"]
      bad_parameter: [2, "A field is out of range"]
      bad_handle: [3, "No such object"]
      bad_state: [4, "The QP cannot make this transition"]
      no_resources: [5, "The device has no more objects of this kind"]
      in_use: [6, "Another object still refers to this one"]
      dma_error: [7, "The device could not read memory that the command names"]
  qp_type:
    doc: Transport service.
    values:
      rc: [0, "Reliable connection"]
      uc: [1, "Unreliable connection"]
      ud: [2, "Unreliable datagram"]
      xrc_initiator: [3, "Only sends; it has no receive queue"]
      xrc_target: [4, "Only receives, into the XRC SRQs of its domain; it has no queue and no CQ"]
  qp_state:
    doc: State of a QP.
    values:
      reset: [0, "Empty; doorbells are refused"]
      init: [1, "Receives may be posted"]
      rtr: [2, "Ready to receive"]
      rts: [3, "Ready to send"]
      sqd: [4, "Sends that have begun go on, others wait"]
      sqe: [5, "UC and UD, after a send failed: sends are flushed, receives go on"]
      error: [6, "All work is flushed"]
  access:
    doc: Bits of an access field.
    flags: true
    values:
      local_write: [1, "The device may write for a receive, READ or atomic"]
      remote_write: [2, "A peer may WRITE, and ATOMIC WRITE"]
      remote_read: [4, "A peer may READ"]
      remote_atomic: [8, "A peer may run atomics"]
      window_bind: [0x10, "Windows may be bound to the region"]
      flush_global: [0x20, "A peer may FLUSH to global visibility"]
      flush_persistent: [0x40, "A peer may FLUSH to persistence"]
  key_kind:
    doc: What a memory key stands for.
    values:
      region: [0, "A memory region, valid from the start"]
      fast_region: [1, "Free until a register_key WQE, and again after an invalidation"]
      window_1: [2, "A window for its whole PD; a bind replaces the last, and length 0 unbinds"]
      window_2: [3, "A window for the QP that binds it; free until then, and again after an invalidation"]
  qp_mask:
    doc: Bits that say which fields of qp_attributes a modify_qp sets.
    flags: true
    values:
      state: [0x1, "state"]
      access: [0x2, "access"]
      path: [0x4, "gid_index, dest_gid, dest_mac, hop_limit, traffic_class, flow_label, udp_source_port, priority"]
      log_mtu: [0x8, "log_mtu"]
      dest_qpn: [0x10, "dest_qpn"]
      recv_psn: [0x20, "recv_psn"]
      send_psn: [0x40, "send_psn"]
      timeout: [0x80, "timeout"]
      retry_count: [0x100, "retry_count"]
      rnr_retry: [0x200, "rnr_retry"]
      min_rnr_timer: [0x400, "min_rnr_timer"]
      max_rd_atomic: [0x800, "max_rd_atomic"]
      max_dest_rd_atomic: [0x1000, "max_dest_rd_atomic"]
      qkey: [0x2000, "qkey"]
      port: [0x4000, "port; only on a move to init"]
      rate_limit: [0x8000, "rate_limit"]
  wqe_opcode:
    doc: A send WQE's operation, and its segments. Before those, all but the three local operations have a datagram_segment on UD and an xrc_segment on XRC.
    values:
      send: [0, "Data"]
      send_imm: [1, "Data"]
      write: [2, "remote_segment, data"]
      write_imm: [3, "remote_segment, data"]
      read: [4, "remote_segment, data segments"]
      compare_swap: [5, "remote_segment, atomic_segment, data segments of 8 bytes in all"]
      fetch_add: [6, "remote_segment, atomic_segment, data segments of 8 bytes in all"]
      send_invalidate: [7, "Data; `immediate` is the peer's key to invalidate. RC and XRC"]
      flush: [8, "remote_segment, flush_segment. RC"]
      atomic_write: [9, "remote_segment, atomic_segment with the value in swap_or_add. RC"]
      local_invalidate: [10, "Local. No segment; `immediate` is the key. With `fence` it waits for all earlier work"]
      register_key: [11, "Local. create_key, without its pd and kind; `immediate` is the fast region's key with its new low byte"]
      bind_window: [12, "Local. bind_segment; `immediate` is the window's key with its new low byte"]
  recv_opcode:
    doc: What consumed a receive WQE.
    values:
      send: [0, "A SEND"]
      send_imm: [1, "A SEND with immediate data"]
      write_imm: [2, "A WRITE with immediate data"]
      send_invalidate: [3, "A SEND that invalidated the key in `immediate`"]
  completion_status:
    doc: How a work request ended. The values are those of Linux's ib_wc_status.
    values:
      success: [0, "Done"]
      local_length: [1, "The message is too long, or longer than the receive"]
      local_qp_operation: [2, "The WQE is malformed or could not be read"]
      local_protection: [4, "A data segment's key, bounds or rights are wrong"]
      flushed: [5, "The QP is in the error state"]
      memory_management: [6, "A bind, fast registration or local invalidation was not allowed"]
      bad_response: [7, "The response does not fit the request"]
      local_access: [8, "A WRITE with immediate data broke its key's rules"]
      remote_invalid_request: [9, "NAK: invalid request. For a receive: the key to invalidate was not valid"]
      remote_access: [10, "NAK: remote access error"]
      remote_operation: [11, "NAK: remote operational error"]
      retry_exceeded: [12, "retry_count is used up"]
      rnr_retry_exceeded: [13, "rnr_retry is used up"]
  event_type:
    doc: What an event reports.
    values:
      completion: [0, "An armed CQ has a new entry"]
      cq_error: [1, "A CQ overflowed"]
      qp_fatal: [2, "A QP failed and no completion could say so"]
      qp_request_error: [3, "A QP failed on an invalid request"]
      qp_access_error: [4, "A QP failed on a request that broke the access rules"]
      communication_established: [5, "A QP in RTR received its first request"]
      send_queue_drained: [6, "A QP in sqd has finished the sends that had begun"]
      last_wqe_reached: [7, "A QP with an SRQ is in error and will take no more from it"]
      srq_limit: [8, "An SRQ holds fewer WQEs than its limit, which is now 0"]
      srq_error: [9, "An SRQ cannot be read; its QPs fail"]
      port_change: [10, "A link went up or down; the handle is the port, from 0"]
      management_wanted: [11, "A datagram waits for the port's management QP to reach rts; the handle is the port, from 0"]
      connection_request: [16, "iWARP: a listener has a new connection, whose MPA request awaits accept or reject. The cookie is the listener's"]
      connection_reply: [17, "A connect has ended. With status ok the QP is in rts; otherwise it is idle and free again, and this is the last event"]
      connection_established: [18, "Follows every accept: at once, or in peer-to-peer mode when the ready-to-receive message has come or the connection has failed"]
      connection_closing: [19, "The peer has begun an orderly close, and the QP is in error"]
      connection_closed: [20, "The last event of a connection that had connection_established, or connection_reply with status ok. Its QP has been flushed"]
  transport:
    doc: What the device speaks.
    values:
      roce: [0, "RoCE v1 and v2"]
      iwarp: [1, "iWARP: RC QPs only, which get their peer from connect or accept. The GID table is not used"]
  connection_status:
    doc: How an iWARP connection's set-up or life ended.
    values:
      ok: [0, "Set up, or closed in order"]
      rejected: [1, "The MPA reply refused; it may have private data"]
      refused: [2, "TCP refused: nobody listens, or the port is closed"]
      reset: [3, "The peer reset the connection, or closed it during set-up"]
      timed_out: [4, "TCP or MPA got no answer"]
      bad_mpa: [5, "The peer's MPA frame was malformed, or asked for what the device cannot give"]
      terminate_sent: [6, "This side sent a Terminate"]
      terminate_received: [7, "The peer sent a Terminate"]
      aborted: [8, "The QP failed, or software moved it to error or reset"]
  gid_type:
    doc: The framing that a GID table entry stands for.
    values:
      roce_v1: [1, "A GRH directly over Ethernet"]
      roce_v2: [2, "UDP over IPv4 or IPv6"]
  network_type:
    doc: How a datagram came, and so what its header area holds.
    values:
      none: [0, "Not a datagram"]
      roce_v1: [1, "A GRH"]
      ipv4: [2, "20 zero bytes and an IPv4 header"]
      ipv6: [3, "An IPv6 header"]
  gid_operation:
    doc: What a write to gid_command does.
    values:
      store: [1, "Copies the window into the entry"]
      clear: [2, "Empties the entry"]
      load: [3, "Copies the entry into the window"]
  ece_option:
    doc: Bits of an ECE register's options. Only RC and XRC QPs take any.
    flags: true
    values:
      selective_repeat: [1, "Only what was lost is sent again"]
      multipath: [2, "Packets spread over paths; needs selective_repeat"]
      delay_cc: [4, "Congestion control by round-trip time"]
  ece_operation:
    doc: What a write to ece_command does.
    values:
      request: [1, "Gives the QP ece_requested, then loads"]
      load: [2, "Copies the QP's options into the window"]
  ece_error:
    doc: Why an ece_command was refused. It then changes neither the QP nor the window.
    values:
      none: [0, "Done"]
      bad_command: [1, "No such operation or QP, or the device has no ECE"]
      bad_options: [2, "Options with version 0, or multipath without selective_repeat"]
      closed: [3, "The QP has left reset and init"]
  cq_arm:
    doc: Which completion raises the CQ's next event.
    values:
      unchanged: [0, "Only the consumer index is updated"]
      solicited: [1, "A solicited receive or an error"]
      any: [2, "Any"]

# The PCI configuration space. `writes` lists the fields that software can change, where that is not all.
config:
  id:
    offset: 0x00
    access: ro
    reset: 0x4943524e
    doc: Identifies the function. The numbers stand for no real vendor.
    fields:
      vendor: ["15:0", "Vendor id"]
      device: ["31:16", "Device id"]
  command:
    offset: 0x04
    access: rw
    reset: 0x100000
    writes: [memory_space, bus_master, interrupt_disable]
    doc: Command and status.
    fields:
      memory_space: ["1:1", "The BAR answers; otherwise reads give all ones and writes are ignored"]
      bus_master: ["2:2", "The device may use DMA and send MSI-X messages"]
      interrupt_disable: ["10:10", "No effect: there is no interrupt pin"]
      has_capabilities: ["20:20", "There is a capability list"]
  class_code:
    offset: 0x08
    access: ro
    reset: 0x02000001
    doc: An Ethernet controller.
    fields:
      revision: ["7:0", "Revision"]
      code: ["31:8", "Class, subclass and programming interface"]
  header:
    offset: 0x0c
    access: rw
    writes: [cache_line_size]
    doc: The kind of header.
    fields:
      cache_line_size: ["7:0", "No effect"]
      type: ["23:16", "0: an endpoint with one function"]
  bar_low:
    offset: 0x10
    access: rw
    reset: 0x4
    writes: [address]
    doc: BAR 0. Writing all ones and reading back shows its size.
    fields:
      type: ["2:1", "2: 64-bit memory"]
      address: ["31:25", "Bits 31:25 of its bus address"]
  bar_high: {offset: 0x14, access: rw, doc: "The rest of it.", fields: {address: ["31:0", "Bits 63:32"]}}
  subsystem:
    offset: 0x2c
    access: ro
    reset: 0x0001524e
    doc: Identifies the board.
    fields:
      vendor: ["15:0", "Vendor id"]
      device: ["31:16", "Subsystem id"]
  capabilities: {offset: 0x34, access: ro, reset: 0x40, doc: "Starts the capability list.", fields: {first: ["7:0", "Offset of the first"]}}
  msix:
    offset: 0x40
    access: rw
    reset: 0x001f5011
    writes: [function_mask, enable]
    doc: The MSI-X capability.
    fields:
      id: ["7:0", "0x11"]
      next: ["15:8", "Offset of the next capability"]
      last_vector: ["26:16", "msix_vectors - 1"]
      function_mask: ["30:30", "All messages wait in msix_pending"]
      enable: ["31:31", "Messages may be sent; otherwise they are dropped"]
  msix_table: {offset: 0x44, access: ro, reset: 0x2000, doc: "Where the MSI-X table lies.", fields: {value: ["31:0", "Offset in BAR 0"]}}
  msix_pba: {offset: 0x48, access: ro, reset: 0x3000, doc: "Where the pending bits lie.", fields: {value: ["31:0", "Offset in BAR 0"]}}
  express:
    offset: 0x50
    access: ro
    reset: 0x00020010
    doc: The PCI Express capability.
    fields:
      id: ["7:0", "0x10"]
      next: ["15:8", "0: the list ends"]
      version: ["19:16", "Of the capability"]
      port_type: ["23:20", "0: an endpoint"]
  device_capabilities:
    offset: 0x54
    access: ro
    reset: 0x10000000
    doc: What the function can do.
    fields:
      max_payload: ["2:0", "pcie.max_payload is 128 << this"]
      function_reset: ["28:28", "It has a function-level reset"]
  device_control:
    offset: 0x58
    access: rw
    writes: [report_fatal, function_reset]
    doc: Device control. The sizes follow the parameters.
    fields:
      report_fatal: ["2:2", "Send the error message ERR_FATAL when status.fatal is set"]
      max_payload: ["7:5", "pcie.max_payload is 128 << this"]
      max_read_request: ["14:12", "pcie.max_read_request is 128 << this"]
      function_reset: ["15:15", "1 does what control.reset does, and resets this space too. Reads as 0"]
  link_capabilities:
    offset: 0x5c
    access: ro
    doc: The best that the link can do.
    fields:
      speed: ["3:0", "pcie.gen"]
      width: ["9:4", "pcie.lanes"]
  link_status:
    offset: 0x60
    access: ro
    doc: What the link has trained to.
    fields:
      speed: ["19:16", "pcie.gen"]
      width: ["25:20", "pcie.lanes"]
  link_speeds: {offset: 0x7c, access: ro, doc: "Link capabilities 2.", fields: {generations: ["7:1", "A bit for each up to pcie.gen"]}}

# 32 bits each, accessed as aligned 32-bit words. `count` and `stride` make an array.
registers:
  id: {offset: 0x000, access: ro, doc: "Identifies the device.", fields: {value: ["31:0", "device_id"]}}
  version: {offset: 0x004, access: ro, doc: "Version of this contract.", fields: {value: ["31:0", "abi_version"]}}
  control:
    offset: 0x008
    access: wo
    doc: Resets the device.
    fields:
      reset: ["0:0", "1 drops all objects, queues, GIDs and work, and returns every register to its reset value"]
  status:
    offset: 0x00c
    access: ro
    doc: State of the device.
    fields:
      ready: ["0:0", "0 while a reset is under way; writes are then ignored"]
      fatal: ["1:1", "The command queue or an event queue failed; only a reset helps"]
  mac_low: {offset: 0x010, count: 2, stride: 16, access: ro, doc: "The port's permanent MAC address, as a 48-bit number whose top byte is first on the wire.", fields: {value: ["31:0", "Bits 31:0"]}}
  mac_high: {offset: 0x014, count: 2, stride: 16, access: ro, doc: "The rest of it.", fields: {value: ["15:0", "Bits 47:32"]}}
  port_rate: {offset: 0x018, count: 2, stride: 16, access: ro, doc: "The port's speed.", fields: {mbps: ["31:0", "Mb/s"]}}
  port_status:
    offset: 0x01c
    count: 2
    stride: 16
    access: ro
    doc: State of the port.
    fields:
      mtu: ["15:0", "Ethernet MTU"]
      link_up: ["16:16", "The link is up"]
  clock_low: {offset: 0x030, access: ro, doc: "The NIC's cycle count, as in a CQE's timestamp.", fields: {value: ["31:0", "Bits 31:0"]}}
  clock_high: {offset: 0x034, access: ro, doc: "The rest of it.", fields: {value: ["31:0", "Bits 63:32"]}}
  port_events:
    offset: 0x038
    access: rw
    doc: Where the events about ports go.
    fields:
      eqn: ["15:0", "EQ number"]
      enable: ["16:16", "Raise port_change"]
      management: ["17:17", "Hold datagrams for management_qpn while the port has no such QP in rts, and raise management_wanted for the first"]
  command_base_low: {offset: 0x040, access: rw, doc: "Bus address of the command queue.", fields: {value: ["31:0", "Bits 31:0"]}}
  command_base_high: {offset: 0x044, access: rw, doc: "The rest of it.", fields: {value: ["31:0", "Bits 63:32"]}}
  command_log_size: {offset: 0x048, access: rw, doc: "Size of the command queue.", fields: {value: ["3:0", "log2 of its entries, up to max_log_commands"]}}
  command_tail: {offset: 0x04c, access: rw, doc: "The command queue's doorbell.", fields: {value: ["31:0", "Commands posted since reset"]}}
  command_head: {offset: 0x050, access: ro, doc: "The device's place in the command queue.", fields: {value: ["31:0", "Commands finished since reset"]}}
  gid_value: {offset: 0x100, count: 4, stride: 4, access: rw, doc: "GID window: the address, its 16 bytes in wire order at rising offsets.", fields: {value: ["31:0", "Four bytes"]}}
  gid_mac_low: {offset: 0x110, access: rw, doc: "GID window: the source MAC address, as in mac_low.", fields: {value: ["31:0", "Bits 31:0"]}}
  gid_mac_high: {offset: 0x114, access: rw, doc: "The rest of it.", fields: {value: ["15:0", "Bits 47:32"]}}
  gid_attributes:
    offset: 0x118
    access: rw
    doc: "GID window: type and VLAN."
    fields:
      vlan_id: ["11:0", "VLAN id"]
      has_vlan: ["12:12", "Frames carry a VLAN tag"]
      type: ["17:16", "Framing; 0 after loading an empty entry", gid_type]
  gid_command:
    offset: 0x11c
    access: wo
    doc: Moves an entry between the window and the GID table. Ignored while gid_status.busy is set.
    fields:
      index: ["15:0", "Entry"]
      port: ["16:16", "Whose table, from 0"]
      operation: ["25:24", "What to do", gid_operation]
  gid_status:
    offset: 0x120
    access: ro
    doc: Outcome of the last gid_command.
    fields:
      busy: ["0:0", "Still under way"]
      error: ["1:1", "The index, operation or type was invalid"]
  ece_vendor: {offset: 0x180, access: ro, doc: "Who defines the ECE options.", fields: {id: ["23:0", "An IEEE identifier"]}}
  ece_supported:
    offset: 0x184
    access: ro
    doc: What the device offers; all 0 if it has no ECE.
    fields:
      options: ["27:0", "Options", ece_option]
      version: ["31:28", "Their version"]
  ece_requested:
    offset: 0x188
    access: rw
    doc: "ECE window: what software asks for. All 0 is the baseline."
    fields:
      options: ["27:0", "Options", ece_option]
      version: ["31:28", "Their version"]
  ece_accepted:
    offset: 0x18c
    access: ro
    doc: "ECE window: the request, narrowed to the device's offer for this QP; before any request, that offer."
    fields:
      options: ["27:0", "Options", ece_option]
      version: ["31:28", "Their version"]
  ece_in_force:
    offset: 0x190
    access: ro
    doc: "ECE window: from the move to rtr on, the accepted request; 0 without one. A move to reset forgets all."
    fields:
      options: ["27:0", "Options", ece_option]
      version: ["31:28", "Their version"]
  ece_command:
    offset: 0x194
    access: wo
    doc: Moves options between the window and a QP. Ignored while ece_status.busy is set.
    fields:
      qpn: ["23:0", "QP number"]
      operation: ["25:24", "What to do", ece_operation]
  ece_status:
    offset: 0x198
    access: ro
    doc: Outcome of the last ece_command.
    fields:
      busy: ["0:0", "Still under way"]
      closed: ["1:1", "The QP has left reset and init, so ece_in_force is final"]
      error: ["5:4", "Why it was refused", ece_error]
  msix_address_low: {offset: 0x2000, count: 32, stride: 16, access: rw, doc: "MSI-X table: message address.", fields: {value: ["31:0", "Bits 31:0"]}}
  msix_address_high: {offset: 0x2004, count: 32, stride: 16, access: rw, doc: "The rest of it.", fields: {value: ["31:0", "Bits 63:32"]}}
  msix_data: {offset: 0x2008, count: 32, stride: 16, access: rw, doc: "MSI-X table: message data.", fields: {value: ["31:0", "Data"]}}
  msix_control: {offset: 0x200c, count: 32, stride: 16, access: rw, reset: 1, doc: "MSI-X table: vector control.", fields: {masked: ["0:0", "Messages wait in msix_pending"]}}
  msix_pending: {offset: 0x3000, access: ro, doc: "MSI-X pending bits.", fields: {value: ["31:0", "One bit per vector"]}}

# Each is one 8-byte write at `offset` within a doorbell page. Indices count from the queue's creation
# (for a QP, from its last move to reset) and wrap at 2^32.
doorbells:
  send_doorbell:
    offset: 0x00
    doc: Announces send WQEs.
    fields:
      qpn: [0, "23:0", "QP number"]
      producer: [4, "31:0", "WQEs posted so far"]
  recv_doorbell:
    offset: 0x08
    doc: Announces receive WQEs.
    fields:
      qpn: [0, "23:0", "QP number"]
      producer: [4, "31:0", "WQEs posted so far"]
  cq_doorbell:
    offset: 0x10
    doc: Frees CQ entries and arms the CQ. Arming raises the event at once if a matching entry lies beyond `consumer` and came after the last event.
    fields:
      cqn: [0, "23:0", "CQ number"]
      arm: [0, "25:24", "Request for one event", cq_arm]
      consumer: [4, "31:0", "Entries consumed so far"]
  eq_doorbell:
    offset: 0x18
    doc: Frees EQ entries and arms the EQ for one interrupt, which comes at once if entries lie beyond `consumer`. A new EQ is armed.
    fields:
      eqn: [0, "23:0", "EQ number"]
      consumer: [4, "31:0", "Entries consumed so far"]
  srq_doorbell:
    offset: 0x20
    doc: Announces the WQEs of a shared receive queue.
    fields:
      srqn: [0, "23:0", "SRQ number"]
      producer: [4, "31:0", "WQEs posted so far"]

layouts:
  command_header:
    group: commands
    size: 16
    doc: Starts a command. The device writes the whole entry back in one piece when it has finished.
    fields:
      opcode: [0, "7:0", "The command", command_opcode]
      status: [0, "15:8", "Out: the outcome", command_status]
      done: [0, "16:16", "Software writes 0, the device 1"]
      handle: [4, "31:0", "The object that the command names or makes"]
  device_limits:
    group: commands
    size: 32
    doc: What the device can hold.
    fields:
      max_qps: [0, "31:0", "QPs"]
      max_cqs: [4, "31:0", "CQs"]
      max_keys: [8, "31:0", "Memory keys"]
      max_eqs: [12, "15:0", "EQs"]
      gid_entries: [12, "31:16", "Entries in each port's GID table"]
      max_rd_atomic: [16, "7:0", "Outstanding READs and atomics per QP, in each direction"]
      ports: [16, "15:8", "Ports"]
      transport: [16, "23:16", "What it speaks", transport]
      max_srqs: [20, "31:0", "SRQs"]
      clock_khz: [24, "31:0", "Rate of the clock that timestamps count"]
  create_eq:
    group: commands
    size: 16
    doc: An event queue, in zeroed memory that is contiguous on the bus.
    fields:
      base: [0, "63:0", "Bus address"]
      log_size: [8, "4:0", "log2 of its entries"]
      vector: [8, "15:8", "MSI-X vector"]
      context: [8, "31:16", "Doorbell page"]
  create_cq:
    group: commands
    size: 16
    doc: A completion queue, in zeroed memory that is contiguous on the bus. Every entry can be in use at once.
    fields:
      base: [0, "63:0", "Bus address"]
      log_size: [8, "4:0", "log2 of its entries"]
      context: [8, "31:16", "Doorbell page"]
      eqn: [12, "15:0", "EQ for completion events"]
      async_eqn: [12, "31:16", "EQ for cq_error"]
  resize_cq:
    group: commands
    size: 16
    doc: Moves a CQ to new, zeroed memory. Entries before `origin` stay in the old; entry i from there on takes the slot and phase of i - origin. bad_parameter if the unconsumed entries would not fit.
    fields:
      base: [0, "63:0", "Bus address"]
      log_size: [8, "4:0", "log2 of its entries"]
      origin: [12, "31:0", "Out: the index of the first entry in the new memory"]
  moderate_cq:
    group: commands
    size: 4
    doc: Holds an armed CQ's event back until `count` entries are unconsumed or `period` has passed. 0 in either turns that off.
    fields:
      count: [0, "15:0", "Entries"]
      period: [0, "31:16", "Microseconds"]
  create_srq:
    group: commands
    size: 32
    doc: A shared receive queue. The device takes its WQEs in order but may complete them in any, so each carries a tag. A slot is free once no more than the queue's size of WQEs are uncompleted.
    fields:
      base: [0, "63:0", "Bus address"]
      log_size: [8, "7:0", "log2 of its slots"]
      log_stride: [8, "15:8", "log2 of a slot's bytes"]
      xrc: [8, "16:16", "It serves XRC"]
      pd: [12, "23:0", "Protection domain, for its buffers and for XRC requests that name it"]
      context: [16, "15:0", "Doorbell page"]
      async_eqn: [16, "31:16", "EQ for its events"]
      cqn: [20, "23:0", "XRC: CQ for its completions"]
      xrc_domain: [24, "23:0", "XRC: any number that software chooses"]
  srq_attributes:
    group: commands
    size: 4
    doc: The attributes of an SRQ.
    fields:
      limit: [0, "15:0", "Raise srq_limit once, when a message leaves fewer WQEs than this; 0 is never"]
  multicast_group:
    group: commands
    size: 16
    doc: A multicast group. An attached QP cannot be destroyed.
    fields:
      gid: [0, "16 bytes", "An IPv6 or IPv4 multicast address"]
  create_key:
    group: commands
    size: 32
    doc: A memory key. A region's first byte lies at offset `address` modulo the page size in the first page. For the other kinds only pd counts, and for a fast region `length`, as its most pages.
    fields:
      address: [0, "63:0", "The address by which work requests name the first byte"]
      length: [8, "63:0", "Bytes"]
      page_list: [16, "63:0", "Bus address of the pages' bus addresses, 8 bytes each; keep it until destroy_key"]
      pd: [24, "23:0", "Protection domain: any number that software chooses"]
      access: [28, "7:0", "Rights", access]
      page_shift: [28, "13:8", "log2 of the page size, 12 to 30"]
      physical: [28, "16:16", "The key covers the whole bus untranslated; only pd and access count"]
      kind: [28, "21:20", "What it stands for", key_kind]
  create_qp:
    group: commands
    size: 48
    doc: A QP in the reset state. Each queue is contiguous on the bus, with one WQE a slot.
    fields:
      send_base: [0, "63:0", "Bus address of the send queue"]
      recv_base: [8, "63:0", "Bus address of the receive queue"]
      log_send_size: [16, "7:0", "log2 of its slots"]
      log_send_stride: [16, "15:8", "log2 of a slot's bytes"]
      log_recv_size: [16, "23:16", "log2 of its slots"]
      log_recv_stride: [16, "31:24", "log2 of a slot's bytes"]
      send_cqn: [20, "23:0", "CQ for sends"]
      recv_cqn: [24, "23:0", "CQ for receives"]
      pd: [28, "23:0", "Protection domain; for an XRC target, its XRC domain"]
      type: [28, "31:24", "Service", qp_type]
      context: [32, "15:0", "Doorbell page"]
      async_eqn: [32, "31:16", "EQ for the QP's events"]
      srqn: [36, "23:0", "SRQ number"]
      has_srq: [36, "24:24", "RC, UC, UD: it receives from that SRQ and has no receive queue"]
      management: [36, "25:25", "UD: it is management_qpn on the wire, and has its own number everywhere else. in_use if the port has one"]
      management_port: [36, "26:26", "Whose management QP it is, from 0; modify_qp must give it this port"]
  qp_attributes:
    group: commands
    size: 72
    doc: The attributes of a QP.
    fields:
      mask: [0, "31:0", "Which fields to set", qp_mask]
      state: [4, "7:0", "State", qp_state]
      access: [4, "15:8", "What a peer may do", access]
      log_mtu: [4, "23:16", "log2 of the path MTU, 8 to 12; on UD, of the longest message"]
      port: [4, "24:24", "Port, from 0"]
      notify_drained: [4, "25:25", "With a move from rts to sqd: raise send_queue_drained"]
      draining: [4, "26:26", "Out: in sqd, with sends still under way"]
      dest_qpn: [8, "23:0", "The peer's QP number"]
      recv_psn: [12, "23:0", "Next PSN expected"]
      send_psn: [16, "23:0", "Next PSN to send"]
      timeout: [20, "4:0", "ACK timeout: 4.096 us x 2^timeout; 0 is none"]
      retry_count: [20, "10:8", "Retries after a timeout or a sequence error"]
      rnr_retry: [20, "18:16", "Retries after an RNR NAK; 7 is no limit"]
      min_rnr_timer: [20, "28:24", "Timer code that this QP puts in RNR NAKs"]
      max_rd_atomic: [24, "7:0", "READs and atomics that this QP may have outstanding"]
      max_dest_rd_atomic: [24, "15:8", "READs and atomics that the peer may have outstanding"]
      gid_index: [24, "31:16", "GID table entry that gives source address, MAC and VLAN"]
      flow_label: [28, "19:0", "IPv6 flow label"]
      priority: [28, "22:20", "Priority in a VLAN tag"]
      hop_limit: [28, "31:24", "Hop limit or TTL"]
      dest_gid: [32, "16 bytes", "The peer's address"]
      dest_mac: [48, "6 bytes", "The next hop's MAC address, in wire order"]
      udp_source_port: [56, "15:0", "UDP source port"]
      traffic_class: [56, "23:16", "DSCP and ECN"]
      qkey: [60, "31:0", "UD: the Q_Key that datagrams must carry"]
      rate_limit: [64, "31:0", "RoCE: the most that its requests and responses take of the link, in kb/s; 0 is no limit"]
  connection:
    group: commands
    size: 96
    doc: An iWARP listener or connection. listen takes the fields up to `backlog`; connect all but `backlog`; accept `cookie`, `qpn`, `ird`, `ord` and the private data; reject the private data. An IPv4 address a.b.c.d is ::ffff:a.b.c.d.
    fields:
      local_address: [0, "16 bytes", "A listener on ::ffff:0.0.0.0 hears every IPv4 address, one on :: every address; the closest match wins"]
      local_mac: [16, "6 bytes", "In wire order. A listener hears frames to it, on any VLAN, and answers on the same"]
      local_port: [20, "31:16", "TCP port, not 0"]
      cookie: [24, "31:0", "Any number that software chooses; it comes back in events"]
      eqn: [28, "15:0", "EQ for the events, of which a connection raises four at most"]
      port: [28, "16:16", "Ethernet port, from 0"]
      hop_limit: [32, "7:0", "Hop limit or TTL; 0 stands for 64"]
      traffic_class: [32, "15:8", "DSCP; the device sets the ECN bits"]
      priority: [32, "18:16", "Priority in a VLAN tag"]
      backlog: [36, "15:0", "Most connections between SYN and accept, reject or destroy_connection; further SYNs are dropped, and so tried again. 0 is no limit"]
      remote_address: [40, "16 bytes", "The peer's address"]
      remote_mac: [56, "6 bytes", "The next hop's MAC address; if it is local_mac, frames are looped back"]
      remote_port: [60, "31:16", "The peer's TCP port"]
      vlan_id: [64, "11:0", "VLAN id"]
      has_vlan: [64, "12:12", "Frames carry a VLAN tag"]
      qpn: [68, "23:0", "An idle QP: one in reset, init or rtr"]
      ird: [72, "15:0", "READs and atomics that the peer may have outstanding, up to max_rd_atomic. Out: before accept the peer's own IRD (max_rd_atomic if it named none), later what is in force here"]
      ord: [72, "31:16", "Likewise, those that this side may have outstanding"]
      private_length: [76, "15:0", "Bytes of private data. Out: how many the peer sent"]
      private_address: [80, "63:0", "Their bus address; they are contiguous, and free again when the command is done"]
      status: [88, "7:0", "Out: as in the latest event", connection_status]
      crc: [88, "8:8", "Out: FPDUs carry a CRC"]
      peer_to_peer: [88, "9:9", "Out: the passive side may send first"]
      terminate: [88, "31:16", "Out: as in an event"]
  send_control:
    group: wqes
    size: 16
    doc: Starts a send WQE. Its data is `sge_count` data segments, or `inline_length` bytes.
    fields:
      opcode: [0, "7:0", "Operation", wqe_opcode]
      signalled: [0, "8:8", "Write a CQE on success too"]
      solicited: [0, "9:9", "Ask for a solicited event at the peer"]
      fence: [0, "10:10", "Start only when earlier READs and atomics have finished"]
      inlined: [0, "11:11", "The data is in the WQE"]
      invalidate: [0, "12:12", "iWARP READ: invalidate its buffer's key when the data has come"]
      index: [0, "31:16", "Low bits of this WQE's index"]
      qpn: [4, "23:0", "QP number"]
      units: [4, "31:24", "Size of the WQE in units of 16 bytes, rounded up"]
      immediate: [8, "31:0", "Immediate data; its top byte is first on the wire"]
      inline_length: [12, "15:0", "Bytes of inline data"]
      sge_count: [12, "23:16", "Data segments"]
  remote_segment:
    group: wqes
    size: 16
    doc: The peer's memory.
    fields:
      address: [0, "63:0", "Address"]
      rkey: [8, "31:0", "Key"]
  atomic_segment:
    group: wqes
    size: 16
    doc: An atomic's operands.
    fields:
      swap_or_add: [0, "63:0", "The new value, or the addend"]
      compare: [8, "63:0", "The value to compare with"]
  datagram_segment:
    group: wqes
    size: 48
    doc: Where a UD message goes. The fields are as in qp_attributes.
    fields:
      dest_qpn: [0, "23:0", "The peer's QP number, or multicast_qpn"]
      qkey: [4, "31:0", "Q_Key; with bit 31 set the QP's own is sent"]
      gid_index: [8, "15:0", "GID table entry"]
      udp_source_port: [8, "31:16", "UDP source port"]
      flow_label: [12, "19:0", "Flow label"]
      priority: [12, "22:20", "Priority in a VLAN tag"]
      hop_limit: [12, "31:24", "Hop limit or TTL"]
      dest_gid: [16, "16 bytes", "The peer's or the group's address"]
      dest_mac: [32, "6 bytes", "The next hop's MAC address"]
      traffic_class: [40, "7:0", "DSCP and ECN"]
  xrc_segment:
    group: wqes
    size: 16
    doc: The SRQ at the peer that an XRC request names.
    fields:
      srqn: [0, "23:0", "SRQ number"]
  flush_segment:
    group: wqes
    size: 16
    doc: What a FLUSH covers.
    fields:
      length: [0, "31:0", "Bytes"]
      visibility: [4, "0:0", "To global visibility"]
      persistent: [4, "1:1", "To persistence"]
      whole_region: [4, "4:4", "The key's whole region, not the range"]
  bind_segment:
    group: wqes
    size: 32
    doc: The part of a region that a window opens.
    fields:
      address: [0, "63:0", "Address in the region"]
      length: [8, "63:0", "Bytes"]
      region_key: [16, "31:0", "The region's key"]
      access: [20, "7:0", "Remote rights", access]
      zero_based: [20, "8:8", "Type 2: peers call the window's first byte 0"]
  data_segment:
    group: wqes
    size: 16
    doc: Local memory. A segment of length 0 is skipped unchecked.
    fields:
      address: [0, "63:0", "Address"]
      lkey: [8, "31:0", "Key"]
      length: [12, "31:0", "Bytes"]
  recv_control:
    group: wqes
    size: 16
    doc: Starts a receive WQE; data segments follow.
    fields:
      sge_count: [0, "7:0", "Data segments"]
      tag: [0, "31:16", "In an SRQ: comes back as the CQE's wqe_index"]
  cqe:
    group: completions
    size: 64
    doc: A completion. That of a send WQE also stands for the unsignalled ones before it.
    fields:
      qpn: [0, "23:0", "QP number"]
      receive: [0, "24:24", "Of the receive queue"]
      solicited: [0, "25:25", "The sender asked for an event"]
      shared: [0, "26:26", "The WQE came from an SRQ"]
      wqe_index: [4, "15:0", "Low bits of the WQE's index, or its tag"]
      status: [4, "23:16", "Outcome", completion_status]
      send_opcode: [8, "7:0", "For a successful send", wqe_opcode]
      recv_opcode: [8, "15:8", "For a successful receive", recv_opcode]
      byte_count: [12, "31:0", "Length of the message; on UD with the header area"]
      immediate: [16, "31:0", "Immediate data, as in send_control"]
      source_qpn: [20, "23:0", "For a receive: the sender's QP number"]
      network: [20, "25:24", "UD: how it came", network_type]
      srqn: [24, "23:0", "If `shared`: SRQ number"]
      vlan_id: [28, "11:0", "UD: VLAN id"]
      has_vlan: [28, "12:12", "UD: the frame was tagged"]
      priority: [28, "15:13", "UD: the tag's priority"]
      source_mac: [32, "6 bytes", "UD: the frame's source"]
      timestamp: [40, "63:0", "The NIC's cycle count when it made this entry"]
      phase: [60, "31:31", "1 on the first pass through the queue, then alternating"]
  eqe:
    group: completions
    size: 16
    doc: An event.
    fields:
      type: [0, "7:0", "What happened", event_type]
      status: [0, "15:8", "Of a connection event", connection_status]
      terminate: [0, "31:16", "If a Terminate caused the event: its layer, type and code, in 4, 4 and 8 bits from the top"]
      handle: [4, "23:0", "CQ, QP, SRQ, port or connection number"]
      cookie: [8, "31:0", "Of a connection event: from connect or accept. It tells a late event from one of a new connection with the same number"]
      phase: [12, "31:31", "As in a CQE"]
