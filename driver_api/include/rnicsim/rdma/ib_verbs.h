// The kernel verbs of Linux 6.12. docs/driver.md lists where they differ.
//
// Errors are negative errnos, inside the pointer (IS_ERR, PTR_ERR) where a call returns one.
// Calls that reach the device block in simulated time, so they belong in a host's thread.
#pragma once

#include <rnicsim/rdma/ib_address.h>
#include <rnicsim/rdma/ib_events.h>
#include <rnicsim/rdma/ib_memory.h>
#include <rnicsim/rdma/ib_port.h>
#include <rnicsim/rdma/ib_work.h>
#include <rnicsim/rdma/kernel_types.h>
#include <rnicsim/time.h>

#include <string_view>

namespace rnicsim {

struct ib_cq;
struct ib_srq;

// Devices and ports

enum ib_atomic_cap : int { IB_ATOMIC_NONE, IB_ATOMIC_HCA, IB_ATOMIC_GLOB };

enum ib_device_cap_flags : u64 {
    IB_DEVICE_AUTO_PATH_MIG = 1 << 4,
    IB_DEVICE_CHANGE_PHY_PORT = 1 << 5,
    IB_DEVICE_UD_AV_PORT_ENFORCE = 1 << 6,
    IB_DEVICE_CURR_QP_STATE_MOD = 1 << 7,
    IB_DEVICE_PORT_ACTIVE_EVENT = 1 << 10,
    IB_DEVICE_SYS_IMAGE_GUID = 1 << 11,
    IB_DEVICE_RC_RNR_NAK_GEN = 1 << 12,
    IB_DEVICE_SRQ_RESIZE = 1 << 13,
    IB_DEVICE_MEM_WINDOW = 1 << 17,
    IB_DEVICE_XRC = 1 << 20,
    IB_DEVICE_MEM_MGT_EXTENSIONS = 1 << 21,
    IB_DEVICE_MEM_WINDOW_TYPE_2A = 1 << 23,
    IB_DEVICE_MEM_WINDOW_TYPE_2B = 1 << 24,
    IB_DEVICE_FLUSH_GLOBAL = u64{1} << 38,
    IB_DEVICE_FLUSH_PERSISTENT = u64{1} << 39,
    IB_DEVICE_ATOMIC_WRITE = u64{1} << 40,
};
enum ib_kernel_cap_flags : u64 { IBK_LOCAL_DMA_LKEY = 1 };

struct ib_cq_caps {
    u16 max_cq_moderation_count;
    u16 max_cq_moderation_period;
};

struct ib_device_attr {
    be64 sys_image_guid;
    u64 max_mr_size;
    u64 page_size_cap;
    u32 vendor_id;
    u32 vendor_part_id;
    u32 hw_ver;
    int max_qp;
    int max_qp_wr;
    u64 device_cap_flags;
    u64 kernel_cap_flags;
    int max_send_sge;
    int max_recv_sge;
    int max_sge_rd;
    int max_cq;
    int max_cqe;
    int max_mr;
    int max_pd;
    int max_qp_rd_atom;
    int max_qp_init_rd_atom;
    ib_atomic_cap atomic_cap;
    int max_mw;
    int max_mcast_grp;
    int max_mcast_qp_attach;
    int max_total_mcast_qp_attach;
    int max_ah;
    int max_srq;
    int max_srq_wr;
    int max_srq_sge;
    unsigned max_fast_reg_page_list_len;
    u16 max_pkeys;
    u64 timestamp_mask;
    u64 hca_core_clock;  // kHz
    ib_cq_caps cq_caps;
    u64 max_dm_size;
};

inline constexpr int IB_DEVICE_NAME_MAX = 64;

struct ib_device {
    char name[IB_DEVICE_NAME_MAX];
    int num_comp_vectors;
    be64 node_guid;
    u8 node_type;
    u32 phys_port_cnt;
    ib_device_attr attrs;
};

enum ib_port_state : int { IB_PORT_NOP, IB_PORT_DOWN, IB_PORT_INIT, IB_PORT_ARMED, IB_PORT_ACTIVE };
enum ib_port_phys_state : int { IB_PORT_PHYS_STATE_DISABLED = 3, IB_PORT_PHYS_STATE_LINK_UP = 5 };
enum ib_port_width : int {
    IB_WIDTH_1X = 1,
    IB_WIDTH_4X = 2,
    IB_WIDTH_8X = 4,
    IB_WIDTH_12X = 8,
    IB_WIDTH_2X = 16
};
enum ib_port_speed : int {
    IB_SPEED_SDR = 1,
    IB_SPEED_DDR = 2,
    IB_SPEED_QDR = 4,
    IB_SPEED_FDR10 = 8,
    IB_SPEED_FDR = 16,
    IB_SPEED_EDR = 32,
    IB_SPEED_HDR = 64,
    IB_SPEED_NDR = 128,
    IB_SPEED_XDR = 256,
};

struct ib_port_attr {
    ib_port_state state;
    ib_mtu max_mtu;
    ib_mtu active_mtu;
    u32 phys_mtu;
    int gid_tbl_len;
    bool ip_gids;
    u32 max_msg_sz;
    u16 pkey_tbl_len;
    u8 active_width;
    u16 active_speed;
    u8 phys_state;
};

inline bool rdma_is_port_valid(const ib_device* device, u32 port) {
    return port >= 1 && port <= device->phys_port_cnt;
}
int ib_query_device(ib_device* device, ib_device_attr* device_attr);
int ib_query_port(ib_device* device, u32 port_num, ib_port_attr* port_attr);
int ib_query_pkey(ib_device* device, u32 port_num, u16 index, u16* pkey);
// Not in Linux. The clock that completions' timestamps count, which runs at attrs.hca_core_clock.
int rnic_read_clock(ib_device* device, u64* cycles);

// Asynchronous events

enum ib_event_type : int {
    IB_EVENT_CQ_ERR,
    IB_EVENT_QP_FATAL,
    IB_EVENT_QP_REQ_ERR,
    IB_EVENT_QP_ACCESS_ERR,
    IB_EVENT_COMM_EST,
    IB_EVENT_SQ_DRAINED,
    IB_EVENT_PATH_MIG,
    IB_EVENT_PATH_MIG_ERR,
    IB_EVENT_DEVICE_FATAL,
    IB_EVENT_PORT_ACTIVE,
    IB_EVENT_PORT_ERR,
    IB_EVENT_LID_CHANGE,
    IB_EVENT_PKEY_CHANGE,
    IB_EVENT_SM_CHANGE,
    IB_EVENT_SRQ_ERR,
    IB_EVENT_SRQ_LIMIT_REACHED,
    IB_EVENT_QP_LAST_WQE_REACHED,
    IB_EVENT_CLIENT_REREGISTER,
    IB_EVENT_GID_CHANGE,
    IB_EVENT_WQ_FATAL,
};

struct ib_event {
    ib_device* device;
    union {
        ib_cq* cq;
        ib_qp* qp;
        ib_srq* srq;
        u32 port_num;
    } element;
    ib_event_type event;
};

const char* ib_event_msg(ib_event_type event);

// Completion queues

using ib_comp_handler = void (*)(ib_cq* cq, void* cq_context);

struct ib_cq {
    ib_device* device;
    ib_comp_handler comp_handler;
    void (*event_handler)(ib_event*, void*);
    void* cq_context;
    int cqe;  // entries that it really holds
};

enum ib_uverbs_ex_create_cq_flags : u32 { IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION = 1 };

struct ib_cq_init_attr {
    unsigned cqe;
    u32 comp_vector;
    u32 flags;
};

enum ib_cq_notify_flags : int {
    IB_CQ_SOLICITED = 1 << 0,
    IB_CQ_NEXT_COMP = 1 << 1,
    IB_CQ_SOLICITED_MASK = IB_CQ_SOLICITED | IB_CQ_NEXT_COMP,
    IB_CQ_REPORT_MISSED_EVENTS = 1 << 2,
};

// Either handler may be null. They run in the device's interrupt thread.
ib_cq* ib_create_cq(ib_device* device, ib_comp_handler comp_handler, void (*event_handler)(ib_event*, void*),
                    void* cq_context, const ib_cq_init_attr* cq_attr);
// -EBUSY while a QP or SRQ uses it.
int ib_destroy_cq(ib_cq* cq);
// Keeps the unpolled completions; -EINVAL if they would not fit.
int ib_resize_cq(ib_cq* cq, int cqe);
// Holds comp_handler back until `cq_count` completions wait or `cq_period` microseconds have passed.
int rdma_set_cq_moderation(ib_cq* cq, u16 cq_count, u16 cq_period);
// Returns the number of completions.
int ib_poll_cq(ib_cq* cq, int num_entries, ib_wc* wc);
// Asks for one call of comp_handler. With IB_CQ_REPORT_MISSED_EVENTS returns 1 if the CQ is not empty.
int ib_req_notify_cq(ib_cq* cq, int flags);
// Not in Linux. Stands for a loop of empty polls at no cost to the simulation: true if the CQ holds a
// completion or as soon as one arrives, false at the deadline. `what` is as in Platform.
bool rnic_wait_cq(ib_cq* cq, Time deadline = never, std::string_view what = "a completion");
// Not in Linux. Takes no time, and is for any context. A destroyed CQ is empty.
bool rnic_cq_is_empty(const ib_cq* cq);

// XRC domains and shared receive queues

struct ib_xrcd {
    ib_device* device;
};

ib_xrcd* ib_alloc_xrcd(ib_device* device);
// -EBUSY while a QP or SRQ uses it.
int ib_dealloc_xrcd(ib_xrcd* xrcd);

enum ib_srq_type : int { IB_SRQT_BASIC, IB_SRQT_XRC };
enum ib_srq_attr_mask : int { IB_SRQ_MAX_WR = 1 << 0, IB_SRQ_LIMIT = 1 << 1 };

struct ib_srq_attr {
    u32 max_wr;
    u32 max_sge;
    u32 srq_limit;  // creation ignores it
};

struct ib_srq_init_attr {
    void (*event_handler)(ib_event*, void*);
    void* srq_context;
    ib_srq_attr attr;
    ib_srq_type srq_type;
    struct {
        ib_cq* cq;
        struct {
            ib_xrcd* xrcd;
        } xrc;
    } ext;  // XRC only
};

struct ib_srq {
    ib_device* device;
    ib_pd* pd;
    void (*event_handler)(ib_event*, void*);
    void* srq_context;
    ib_srq_type srq_type;
    struct {
        ib_cq* cq;
        struct {
            ib_xrcd* xrcd;
            u32 srq_num;  // what a sender puts into remote_srqn
        } xrc;
    } ext;
};

// Writes what the SRQ really holds back into `srq_init_attr->attr`.
ib_srq* ib_create_srq(ib_pd* pd, ib_srq_init_attr* srq_init_attr);
// IB_SRQ_LIMIT asks for one IB_EVENT_SRQ_LIMIT_REACHED, when fewer requests than that are left.
int ib_modify_srq(ib_srq* srq, ib_srq_attr* srq_attr, int srq_attr_mask);
int ib_query_srq(ib_srq* srq, ib_srq_attr* srq_attr);
// -EBUSY while a QP uses it.
int ib_destroy_srq(ib_srq* srq);
// As ib_post_recv, but a slot is free only once its own completion has been polled.
int ib_post_srq_recv(ib_srq* srq, const ib_recv_wr* recv_wr, const ib_recv_wr** bad_recv_wr);

// Queue pairs

enum ib_qp_type : int {
    IB_QPT_GSI = 1,  // a port's QP 1, which the IB CM takes once it is used
    IB_QPT_RC = 2,
    IB_QPT_UC = 3,
    IB_QPT_UD = 4,
    IB_QPT_XRC_INI = 9,
    IB_QPT_XRC_TGT = 10
};
enum ib_sig_type : int { IB_SIGNAL_ALL_WR, IB_SIGNAL_REQ_WR };
enum ib_qp_state : int {
    IB_QPS_RESET,
    IB_QPS_INIT,
    IB_QPS_RTR,
    IB_QPS_RTS,
    IB_QPS_SQD,
    IB_QPS_SQE,
    IB_QPS_ERR
};
enum ib_mig_state : int { IB_MIG_MIGRATED, IB_MIG_REARM, IB_MIG_ARMED };

inline constexpr u32 IB_QP1_QKEY = 0x80010000;

struct ib_qp_cap {
    u32 max_send_wr;
    u32 max_recv_wr;
    u32 max_send_sge;
    u32 max_recv_sge;
    u32 max_inline_data;
};

struct ib_qp_init_attr {
    void (*event_handler)(ib_event*, void*);
    void* qp_context;
    ib_cq* send_cq;  // not for XRC_TGT
    ib_cq* recv_cq;  // not for XRC
    ib_srq* srq;     // optional; not for XRC
    ib_xrcd* xrcd;   // XRC_TGT only
    ib_qp_cap cap;
    ib_sig_type sq_sig_type;  // note that 0 signals every request
    ib_qp_type qp_type;
    u32 create_flags;
    u32 port_num;  // GSI only
};

struct ib_qp {
    ib_device* device;
    ib_pd* pd;
    ib_cq* send_cq;
    ib_cq* recv_cq;
    ib_srq* srq;
    ib_xrcd* xrcd;
    void (*event_handler)(ib_event*, void*);
    void* qp_context;
    const ib_gid_attr* av_sgid_attr;
    u32 qp_num;
    u32 port;
    ib_qp_type qp_type;
};

enum ib_qp_attr_mask : int {
    IB_QP_STATE = 1 << 0,
    IB_QP_CUR_STATE = 1 << 1,
    IB_QP_EN_SQD_ASYNC_NOTIFY = 1 << 2,
    IB_QP_ACCESS_FLAGS = 1 << 3,
    IB_QP_PKEY_INDEX = 1 << 4,
    IB_QP_PORT = 1 << 5,
    IB_QP_QKEY = 1 << 6,
    IB_QP_AV = 1 << 7,
    IB_QP_PATH_MTU = 1 << 8,
    IB_QP_TIMEOUT = 1 << 9,
    IB_QP_RETRY_CNT = 1 << 10,
    IB_QP_RNR_RETRY = 1 << 11,
    IB_QP_RQ_PSN = 1 << 12,
    IB_QP_MAX_QP_RD_ATOMIC = 1 << 13,
    IB_QP_ALT_PATH = 1 << 14,
    IB_QP_MIN_RNR_TIMER = 1 << 15,
    IB_QP_SQ_PSN = 1 << 16,
    IB_QP_MAX_DEST_RD_ATOMIC = 1 << 17,
    IB_QP_PATH_MIG_STATE = 1 << 18,
    IB_QP_CAP = 1 << 19,
    IB_QP_DEST_QPN = 1 << 20,
    IB_QP_RATE_LIMIT = 1 << 25,
};

struct ib_qp_attr {
    ib_qp_state qp_state;
    ib_qp_state cur_qp_state;
    ib_mtu path_mtu;
    ib_mig_state path_mig_state;
    u32 qkey;
    u32 rq_psn;
    u32 sq_psn;
    u32 dest_qp_num;
    int qp_access_flags;
    ib_qp_cap cap;
    rdma_ah_attr ah_attr;
    u16 pkey_index;
    u8 en_sqd_async_notify;
    u8 sq_draining;
    u8 max_rd_atomic;
    u8 max_dest_rd_atomic;
    u8 min_rnr_timer;
    u32 port_num;
    u8 timeout;
    u8 retry_cnt;
    u8 rnr_retry;
    u32 rate_limit;  // in kb/s; 0 is none
};

// Writes what the QP really holds, at least what was asked, back into `init_attr->cap`.
// For XRC_TGT `pd` may be null.
ib_qp* ib_create_qp(ib_pd* pd, ib_qp_init_attr* init_attr);
int ib_modify_qp(ib_qp* qp, ib_qp_attr* qp_attr, int qp_attr_mask);
// Fills in every attribute, whatever the mask.
int ib_query_qp(ib_qp* qp, ib_qp_attr* qp_attr, int qp_attr_mask, ib_qp_init_attr* qp_init_attr);
// -EBUSY while it is attached to a multicast group.
int ib_destroy_qp(ib_qp* qp);
bool ib_modify_qp_is_ok(ib_qp_state cur_state, ib_qp_state next_state, ib_qp_type type, int mask);

// For UD QPs. `gid` is an IPv6 or IPv4-mapped multicast address; RoCE ignores `lid`.
int ib_attach_mcast(ib_qp* qp, const ib_gid* gid, u16 lid);
int ib_detach_mcast(ib_qp* qp, const ib_gid* gid, u16 lid);

// On an error the requests before `*bad_wr` are posted and the others are not. `bad_wr` may be null.
// -ENOMEM: the queue is full. A slot is free once its completion, or a later one, has been polled.
int ib_post_send(ib_qp* qp, const ib_send_wr* send_wr, const ib_send_wr** bad_wr);
int ib_post_recv(ib_qp* qp, const ib_recv_wr* recv_wr, const ib_recv_wr** bad_wr);
// Not in Linux. Posts the whole list or nothing, as ibv_wr_complete does.
int rnic_post_send_whole(ib_qp* qp, const ib_send_wr* send_wr);

}  // namespace rnicsim
