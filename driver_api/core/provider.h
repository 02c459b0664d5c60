// What the core asks of a device's driver. Arguments have passed the checks that hold for every device.
// Results are 0 or a negative errno. Destructors free host memory only: destroy() tells the device.
#pragma once

#include <rnicsim/driver.h>
#include <rnicsim/rdma/ece.h>
#include <rnicsim/rdma/ib_verbs.h>

#include <memory>

#include "driver_api/core/port_provider.h"

namespace rnicsim::core {

class HardwareObject {
public:
    HardwareObject() = default;
    HardwareObject(const HardwareObject&) = delete;
    HardwareObject& operator=(const HardwareObject&) = delete;
    virtual ~HardwareObject() = default;

    // A key's value, or a queue's number.
    virtual u32 number() const = 0;
    virtual int destroy() = 0;
};

class HardwareCq : public HardwareObject {
public:
    // Sets `cqe` in the ib_cq to the real size.
    virtual int resize(u32 entries) = 0;
    virtual int moderate(u16 count, u16 period) = 0;
    virtual bool empty() const = 0;
    virtual int poll(std::span<ib_wc> completions) = 0;
    virtual void arm(bool solicited_only) = 0;
    // Also returns true when the CQ is resized or destroyed, or the device dies.
    virtual bool wait_for_entry(Time deadline, std::string_view what) = 0;
};

class HardwareSrq : public HardwareObject {
public:
    virtual int set_limit(u32 limit) = 0;
    virtual int query_limit(u32& limit) = 0;
    // As HardwareQp::post_recv.
    virtual int post(const ib_recv_wr*& wr) = 0;
};

class HardwareQp : public HardwareObject {
public:
    // `attr.qp_state` is always the next state, and an address vector is resolved.
    // -ESTALE: the device has moved the QP to a state that does not allow this.
    virtual int modify(const ib_qp_attr& attr, int mask) = 0;
    // Updates the attributes that the device can change.
    virtual int query(ib_qp_attr& attr) = 0;
    virtual int query_ece(ibv_ece& ece) = 0;
    virtual int set_ece(ibv_ece& ece) = 0;
    virtual int set_membership(const ib_gid& group, bool member) = 0;
    // Neither blocks. After an error `wr` is the first request that was not posted,
    // or with `whole` the one that kept all from being posted.
    virtual int post_send(const ib_send_wr*& wr, bool whole) = 0;
    virtual int post_recv(const ib_recv_wr*& wr) = 0;
};

struct Region {
    u32 pd = 0;
    u64 start = 0;
    u64 length = 0;
    u64 iova = 0;
    int access = 0;
};

class HardwareRegion : public HardwareObject {
public:
    // Without `translate` the range is the present one.
    virtual int modify(const Region& region, bool translate, unsigned& page_size) = 0;
};

class HardwareFastRegion : public HardwareObject {
public:
    // For the next IB_WR_REG_MR.
    virtual void set_pages(std::span<const u64> pages) = 0;
};

// A stretch of the device's own memory. Offsets count from its start.
class HardwareMemory : public HardwareObject {
public:
    virtual int write(u64 offset, std::span<const u8> from) = 0;
    virtual int read(u64 offset, std::span<u8> into) = 0;
    // `region.start` is an offset.
    virtual int create_region(const Region& region, std::unique_ptr<HardwareObject>& key) = 0;
};

class Provider {
public:
    virtual ~Provider() = default;

    // A key for local access by bus address.
    virtual int create_dma_key(u32 pd, std::unique_ptr<HardwareObject>& key) = 0;
    // These two make a HardwareRegion and a HardwareFastRegion.
    virtual int create_region(const Region& region, unsigned& page_size,
                              std::unique_ptr<HardwareObject>& key) = 0;
    virtual int create_fast_region(u32 pd, u32 max_pages, std::unique_ptr<HardwareObject>& key) = 0;
    virtual int create_window(u32 pd, ib_mw_type type, std::unique_ptr<HardwareObject>& key) = 0;
    virtual int create_memory(u64 length, u64 alignment, std::unique_ptr<HardwareMemory>& memory) = 0;
    // Raises `cq.cqe` to the real size.
    virtual int create_cq(ib_cq& cq, bool timestamps, std::unique_ptr<HardwareCq>& hardware) = 0;
    virtual int read_clock(u64& cycles) = 0;

    struct SrqRequest {
        ib_srq& srq;
        ib_srq_attr& attr;  // raised to the real sizes
        u32 pd;
        HardwareCq* cq = nullptr;  // XRC only
        u32 xrcd = 0;
    };
    virtual int create_srq(const SrqRequest& request, std::unique_ptr<HardwareSrq>& hardware) = 0;

    // What the QP does not have is null.
    struct QpRequest {
        ib_qp& qp;
        ib_qp_cap& cap;  // raised to the real sizes
        u32 domain;      // its PD, or an XRC target's XRC domain
        HardwareCq* send_cq;
        HardwareCq* recv_cq;
        HardwareSrq* srq;
        bool signal_all;
    };
    virtual int create_qp(const QpRequest& request, std::unique_ptr<HardwareQp>& hardware) = 0;
};

constexpr bool sends_datagrams(ib_qp_type type) { return type == IB_QPT_UD || type == IB_QPT_GSI; }

// The opcode under which ib_bind_mw posts an ib_bind_mw_wr; Linux reserves it for providers.
inline constexpr ib_wr_opcode wr_bind_type_1{0xf0};

// For a provider that is posting: the objects that a request names. Each explains a refusal.
const rdma_ah_attr* checked_path(const ib_qp& qp, const ib_ud_wr& wr);
HardwareFastRegion* checked_region(const ib_qp& qp, const ib_reg_wr& wr);
int check_bind(const ib_qp& qp, const ib_bind_mw_wr& wr);

// What a provider tells the core from its interrupt thread. They run users' handlers, which may block.
void report_completion(ib_cq& cq);
void report_event(ib_cq& cq, ib_event_type type);
void report_event(ib_qp& qp, ib_event_type type);
void report_event(ib_srq& srq, ib_event_type type);
// From any thread.
void report_completion_later(ib_cq& cq);

}  // namespace rnicsim::core
