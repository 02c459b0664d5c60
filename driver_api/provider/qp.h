#pragma once

#include <vector>

#include "driver_api/provider/srq.h"

namespace rnicsim::provider {

// A send or receive queue.
struct WorkQueue {
    WorkQueue(Platform& platform, u32 depth, u32 log_stride)
        : ring(platform, ceil_log2(depth), log_stride), wr_ids(ring.size()) {}

    bool full() const { return posted - completed == ring.size(); }
    void add(u64 wr_id) { wr_ids[ring.position(posted++)] = wr_id; }

    // Frees the WQE with these low index bits and all before it; empty if it is not outstanding.
    std::optional<u64> complete(u32 low_bits) {
        const u32 ahead = static_cast<u16>(low_bits - completed);
        if (ahead >= posted - completed) return std::nullopt;
        completed += ahead + 1;
        return wr_ids[ring.position(completed - 1)];
    }

    Ring ring;
    std::vector<u64> wr_ids;
    u32 posted = 0;
    u32 completed = 0;
};

struct Operation;

class Qp final : public core::HardwareQp {
public:
    using EntriesByCq = std::unordered_map<u32, std::vector<abi::Cqe>>;

    Qp(Adapter& adapter, const core::Provider::QpRequest& request);

    int create(u32 domain);
    ib_qp& owner() const { return owner_; }
    const ib_qp_cap& cap() const { return cap_; }
    bool uses(const Cq& cq) const { return &cq == send_cq_ || &cq == recv_cq_; }
    bool receives_from(u32 srqn) const { return srq_ != nullptr && srq_->number() == srqn; }
    // The wr_id that a completion stands for.
    std::optional<u64> complete(const abi::Cqe& cqe) {
        if (cqe.shared()) return srq_->complete(cqe.wqe_index());
        std::optional<WorkQueue>& queue = cqe.receive() ? recv_ : send_;
        return queue ? queue->complete(cqe.wqe_index()) : std::nullopt;
    }
    // Adds an entry that flushes each WQE whose completion has not been polled.
    void list_outstanding(EntriesByCq& entries) const;

    u32 number() const override { return qpn_; }
    int destroy() override;
    int modify(const ib_qp_attr& attr, int mask) override;
    int query(ib_qp_attr& attr) override;
    int query_ece(ibv_ece& ece) override;
    int set_ece(ibv_ece& ece) override;
    int set_membership(const ib_gid& group, bool member) override;
    int post_send(const ib_send_wr*& wr, bool whole) override;
    int post_recv(const ib_recv_wr*& wr) override;

private:
    void purge_completions();
    int check_operation(const ib_send_wr& wr, const Operation* operation) const;
    int write_send_wqe(const ib_send_wr& wr, u32& size);
    int write_headers(const ib_send_wr& wr, const Operation& operation, u8*& end) const;
    int write_data(const ib_send_wr& wr, const u8* limit, abi::SendControl& control, u8*& end) const;
    int write_inline(const ib_send_wr& wr, u8* to, u32& length) const;

    Adapter& adapter_;
    ib_qp& owner_;
    Cq* send_cq_;
    Cq* recv_cq_;
    Srq* srq_;
    std::optional<WorkQueue> send_;
    std::optional<WorkQueue> recv_;
    ib_qp_cap cap_{};
    u32 qpn_ = 0;
    bool signal_all_;
};

}  // namespace rnicsim::provider
