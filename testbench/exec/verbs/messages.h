// The requests of libibverbs. Where a structure of libibverbs has no pointers, it travels as it is.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

#include "testbench/exec/message.h"

// The driver has a constant of this name.
#undef IB_DEVICE_NAME_MAX

namespace rnicsim::exec::verbs {

// Names an object within its context, from 1. 0 is none.
using Handle = std::uint32_t;

struct Subject {
    std::uint32_t context = 0;
    Handle object = 0;
};

enum class Verb : Op {
    describe_device,
    open_device,
    close_device,
    query_device,
    query_port,
    query_gid,
    query_gid_table,
    query_pkey,
    read_clock,
    get_async_event,
    destroy,
    import,
    alloc_pd,
    reg_mr,
    rereg_mr,
    alloc_mw,
    bind_mw,
    alloc_dm,
    copy_to_dm,
    copy_from_dm,
    create_channel,
    get_cq_event,
    create_cq,
    resize_cq,
    moderate_cq,
    poll_cq,
    notify_cq,
    open_xrcd,
    create_srq,
    modify_srq,
    query_srq,
    create_qp,
    open_qp,
    modify_qp,
    query_qp,
    query_ece,
    set_ece,
    set_membership,
    create_ah,
    path_from_wc,
    post_send,
    post_recv,
    post_srq_recv,
};

// In the order in which a context's objects are released.
enum class Kind : std::uint32_t { mw, qp, ah, srq, mr, cq, channel, dm, pd, xrcd };

struct None {};

template <Verb verb, class In, class Out = None>
struct Message {
    static constexpr Op op = verbs_ops + static_cast<Op>(verb);
    using Arguments = In;
    using Result = Out;
    struct Reply {
        int error;  // 0 or an errno
        Out result;
    };

    Subject subject;
    In arguments;
};

// Devices. The first two need no context, and OpenDevice shares the objects of one if it is given.

struct DeviceFacts {
    char name[IBV_SYSFS_NAME_MAX];
    std::uint64_t guid;
    bool iwarp;
};
struct Opened {
    std::uint32_t context;
    int comp_vectors;
};
struct TableIndex {
    std::uint32_t port;
    std::uint32_t index;
};
struct AsyncEvent {
    ibv_event_type type;
    std::uint64_t element;  // a cookie, or a port
};

using DescribeDevice = Message<Verb::describe_device, None, DeviceFacts>;
using OpenDevice = Message<Verb::open_device, None, Opened>;  // gives the descriptor of asynchronous events
using CloseDevice = Message<Verb::close_device, None>;
using QueryDevice = Message<Verb::query_device, None, ibv_device_attr_ex>;
using QueryPort = Message<Verb::query_port, std::uint32_t, ibv_port_attr>;
using QueryGid = Message<Verb::query_gid, TableIndex, ibv_gid_entry>;
using QueryGidTable =
    Message<Verb::query_gid_table, std::uint64_t>;  // that many ibv_gid_entry at most follow
using QueryPkey = Message<Verb::query_pkey, TableIndex, std::uint16_t>;
using ReadClock = Message<Verb::read_clock, None, std::uint64_t>;
using GetAsyncEvent = Message<Verb::get_async_event, None, AsyncEvent>;  // EAGAIN: there is none

// Any object

// How many of its events the program has taken, and so must acknowledge.
struct EventCounts {
    std::uint32_t completions;
    std::uint32_t asynchronous;
};
struct Imported {
    std::uint64_t length;
    std::uint32_t key;
};

using Destroy = Message<Verb::destroy, Kind, EventCounts>;
using Import = Message<Verb::import, Kind, Imported>;

// Memory. What is made in a PD has that as its subject.

struct Made {
    Handle handle;
    std::uint32_t number;  // a key, or a queue's number or size
};
struct Region {
    std::uint64_t address;  // or an offset into `dm`
    std::uint64_t length;
    std::uint64_t iova;
    int access;
    Handle dm;
};
struct RegionChange {
    int flags;
    Handle pd;
    Region region;
};
struct Binding {
    Handle mw;
    Handle mr;
    std::uint64_t address;
    std::uint64_t length;
    int access;
};
struct BindRequest {
    std::uint64_t wr_id;
    int flags;
    Binding binding;
};
struct Extent {
    std::uint64_t offset;
    std::uint64_t length;
};

using AllocPd = Message<Verb::alloc_pd, None, Made>;
using RegMr = Message<Verb::reg_mr, Region, Made>;
using ReregMr = Message<Verb::rereg_mr, RegionChange>;
using AllocMw = Message<Verb::alloc_mw, int, Made>;
using BindMw = Message<Verb::bind_mw, BindRequest, std::uint32_t>;  // on a QP; gives the new key
using AllocDm = Message<Verb::alloc_dm, ibv_alloc_dm_attr, Made>;
using CopyToDm = Message<Verb::copy_to_dm, std::uint64_t>;  // at this offset; the bytes follow
using CopyFromDm = Message<Verb::copy_from_dm, Extent>;

// Completions. A cookie is the object's address in the program, which its events carry.

struct CqShape {
    std::uint64_t cookie;
    std::uint32_t entries;
    std::uint32_t vector;
    Handle channel;
    bool timestamps;
};
struct Completion {
    ibv_wc wc;
    std::uint64_t timestamp;
};

inline constexpr std::uint32_t most_polled = 64;

using CreateChannel = Message<Verb::create_channel, None, Made>;      // gives its descriptor
using GetCqEvent = Message<Verb::get_cq_event, None, std::uint64_t>;  // EAGAIN: there is none
using CreateCq = Message<Verb::create_cq, CqShape, Made>;
using ResizeCq = Message<Verb::resize_cq, int, int>;
using ModerateCq = Message<Verb::moderate_cq, ibv_moderate_cq>;
using PollCq = Message<Verb::poll_cq, std::uint32_t>;  // that many Completion at most follow
using NotifyCq = Message<Verb::notify_cq, bool>;       // solicited only

// Queues

struct XrcdName {
    bool shared;  // through the file with this device and inode
    std::uint64_t device;
    std::uint64_t inode;
    int open_flags;
};
struct SrqShape {
    std::uint64_t cookie;
    ibv_srq_attr attr;
    Handle xrcd;  // these two for XRC
    Handle cq;
};
struct MadeSrq {
    Made made;
    ibv_srq_attr attr;
};
struct SrqChange {
    ibv_srq_attr attr;
    int mask;
};
struct QpShape {
    std::uint64_t cookie;
    int type;
    Handle pd;
    Handle xrcd;
    Handle send_cq;
    Handle recv_cq;
    Handle srq;
    ibv_qp_cap cap;
    std::uint32_t create_flags;
    bool signal_all;
};
struct MadeQp {
    Made made;
    ibv_qp_cap cap;
};
struct TargetName {
    std::uint64_t cookie;
    std::uint32_t qp_num;
};
struct QpChange {
    ibv_qp_attr attr;
    int mask;
};
struct Membership {
    ibv_gid group;
    bool member;
};
struct Arrival {
    ibv_grh grh;
    unsigned wc_flags;
    std::uint8_t port;
};

using OpenXrcd = Message<Verb::open_xrcd, XrcdName, Made>;
using CreateSrq = Message<Verb::create_srq, SrqShape, MadeSrq>;
using ModifySrq = Message<Verb::modify_srq, SrqChange>;
using QuerySrq = Message<Verb::query_srq, None, ibv_srq_attr>;
using CreateQp = Message<Verb::create_qp, QpShape, MadeQp>;
using OpenQp = Message<Verb::open_qp, TargetName, Made>;  // on an XRC domain
using ModifyQp = Message<Verb::modify_qp, QpChange>;
using QueryQp = Message<Verb::query_qp, None, ibv_qp_attr>;
using QueryEce = Message<Verb::query_ece, None, ::ibv_ece>;
using SetEce = Message<Verb::set_ece, ::ibv_ece, ::ibv_ece>;
using SetMembership = Message<Verb::set_membership, Membership>;
using CreateAh = Message<Verb::create_ah, ibv_ah_attr, Made>;
using PathFromWc = Message<Verb::path_from_wc, Arrival, ibv_ah_attr>;

// Posting. Work follows the request, each piece with its ibv_sge behind it. The result is how many were
// posted.

struct RecvWork {
    std::uint64_t wr_id;
    std::uint32_t sges;
};
struct SendWork {
    std::uint64_t wr_id;
    std::uint32_t sges;
    int opcode;
    int flags;
    std::uint32_t immediate;  // or a key to invalidate
    std::uint64_t remote_address;
    std::uint64_t operand;  // to compare with, add or write
    std::uint64_t swap;
    std::uint32_t rkey;
    Handle ah;
    std::uint32_t remote_queue;  // a UD QP or an XRC SRQ
    std::uint32_t remote_qkey;
    Binding binding;
};

using PostSend = Message<Verb::post_send, bool, std::uint32_t>;  // all or nothing
using PostRecv = Message<Verb::post_recv, None, std::uint32_t>;
using PostSrqRecv = Message<Verb::post_srq_recv, None, std::uint32_t>;

}  // namespace rnicsim::exec::verbs
