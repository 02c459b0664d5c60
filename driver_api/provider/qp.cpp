// A QP's commands.
#include "driver_api/provider/qp.h"

#include <algorithm>
#include <utility>

#include "driver_api/provider/cq.h"
#include "driver_api/provider/key.h"
#include "driver_api/provider/segments.h"

namespace rnicsim::provider {
namespace {

constexpr u32 log_mtu_offset = 7;  // IB_MTU_256 is 1

// The two enums list the same states in the same order.
static_assert(static_cast<int>(abi::QpState::sqe) == IB_QPS_SQE &&
              static_cast<int>(abi::QpState::error) == IB_QPS_ERR);

abi::QpType to_device_type(ib_qp_type type) {
    switch (type) {
        case IB_QPT_UC:
            return abi::QpType::uc;
        case IB_QPT_GSI:
        case IB_QPT_UD:
            return abi::QpType::ud;
        case IB_QPT_XRC_INI:
            return abi::QpType::xrc_initiator;
        case IB_QPT_XRC_TGT:
            return abi::QpType::xrc_target;
        default:
            return abi::QpType::rc;
    }
}

// The most that precedes the data of a SEND, WRITE or READ. The caps leave room for it in every slot.
constexpr u32 send_headers_size(ib_qp_type type) {
    if (core::sends_datagrams(type)) return abi::SendControl::size + abi::DatagramSegment::size;
    return abi::SendControl::size + (type == IB_QPT_XRC_INI ? abi::XrcSegment::size : 0) +
           abi::RemoteSegment::size;
}

u32 log_send_stride(ib_qp_type type, const ib_qp_cap& cap) {
    // An atomic with one data segment always fits, and so does every operation without data.
    constexpr u32 atomic = abi::AtomicSegment::size + abi::DataSegment::size;
    const u32 data = std::max({cap.max_send_sge * u32{abi::DataSegment::size}, cap.max_inline_data, atomic});
    return ceil_log2(send_headers_size(type) + data);
}

// Fields outside the mask stay 0, since callers leave them undefined.
abi::QpAttributes encode(const ib_qp_attr& attr, int mask, u32 qpn) {
    namespace bit = abi::qp_mask;
    abi::QpAttributes body;
    body.set_mask(bit::state).set_state(static_cast<abi::QpState>(attr.qp_state));
    body.set_notify_drained((mask & IB_QP_EN_SQD_ASYNC_NOTIFY) != 0 && attr.en_sqd_async_notify != 0);
    const auto given = [&](int linux_bit, u32 device_bit) {
        if ((mask & linux_bit) == 0) return false;
        body.set_mask(body.mask() | device_bit);
        return true;
    };
    if (given(IB_QP_ACCESS_FLAGS, bit::access))
        body.set_access(to_device_access(attr.qp_access_flags & ~IB_ACCESS_MW_BIND));
    if (given(IB_QP_PORT, bit::port)) body.set_port(attr.port_num == 2);
    if (given(IB_QP_RATE_LIMIT, bit::rate_limit)) body.set_rate_limit(attr.rate_limit);
    if (given(IB_QP_QKEY, bit::qkey)) body.set_qkey(attr.qkey);
    if (given(IB_QP_AV, bit::path)) set_path(body, attr.ah_attr, qpn, attr.dest_qp_num);
    if (given(IB_QP_PATH_MTU, bit::log_mtu))
        body.set_log_mtu(static_cast<u32>(attr.path_mtu) + log_mtu_offset);
    if (given(IB_QP_DEST_QPN, bit::dest_qpn)) body.set_dest_qpn(attr.dest_qp_num);
    if (given(IB_QP_RQ_PSN, bit::recv_psn)) body.set_recv_psn(attr.rq_psn);
    if (given(IB_QP_SQ_PSN, bit::send_psn)) body.set_send_psn(attr.sq_psn);
    if (given(IB_QP_TIMEOUT, bit::timeout)) body.set_timeout(attr.timeout);
    if (given(IB_QP_RETRY_CNT, bit::retry_count)) body.set_retry_count(attr.retry_cnt);
    if (given(IB_QP_RNR_RETRY, bit::rnr_retry)) body.set_rnr_retry(attr.rnr_retry);
    if (given(IB_QP_MIN_RNR_TIMER, bit::min_rnr_timer)) body.set_min_rnr_timer(attr.min_rnr_timer);
    if (given(IB_QP_MAX_QP_RD_ATOMIC, bit::max_rd_atomic)) body.set_max_rd_atomic(attr.max_rd_atomic);
    if (given(IB_QP_MAX_DEST_RD_ATOMIC, bit::max_dest_rd_atomic))
        body.set_max_dest_rd_atomic(attr.max_dest_rd_atomic);
    return body;
}

}  // namespace

int Adapter::create_qp(const QpRequest& request, std::unique_ptr<core::HardwareQp>& hardware) {
    const u32 max_inline_data = (1U << abi::max_log_stride) - send_headers_size(request.qp.qp_type);
    if (request.cap.max_inline_data > max_inline_data) {
        // No query gives this limit, so programs find it by trying.
        if (std::exchange(named_inline_limit_, true)) return -EINVAL;
        return log.fail(-EINVAL, "ib_create_qp: max_inline_data is {}, not within 0..{}",
                        request.cap.max_inline_data, max_inline_data);
    }
    auto made = std::make_unique<Qp>(*this, request);
    if (const int error = made->create(request.domain)) return error;
    request.cap = made->cap();
    qps[made->number()] = made.get();
    hardware = std::move(made);
    return 0;
}

Qp::Qp(Adapter& adapter, const core::Provider::QpRequest& request)
    : adapter_(adapter),
      owner_(request.qp),
      send_cq_(static_cast<Cq*>(request.send_cq)),
      recv_cq_(static_cast<Cq*>(request.recv_cq)),
      srq_(static_cast<Srq*>(request.srq)),
      signal_all_(request.signal_all) {
    if (send_cq_ != nullptr) {
        send_.emplace(adapter.platform, request.cap.max_send_wr,
                      log_send_stride(owner_.qp_type, request.cap));
        cap_.max_send_wr = send_->ring.size();
        cap_.max_send_sge = sge_room(send_->ring, send_headers_size(owner_.qp_type));
        cap_.max_inline_data = send_->ring.stride() - send_headers_size(owner_.qp_type);
    }
    if (recv_cq_ != nullptr && srq_ == nullptr) {
        recv_.emplace(adapter.platform, request.cap.max_recv_wr, log_recv_stride(request.cap.max_recv_sge));
        cap_.max_recv_wr = recv_->ring.size();
        cap_.max_recv_sge = sge_room(recv_->ring, abi::RecvControl::size);
    }
}

int Qp::create(u32 domain) {
    if ((send_ && !send_->ring.allocated()) || (recv_ && !recv_->ring.allocated())) return -ENOMEM;
    abi::CreateQp body;
    body.set_pd(domain).set_type(to_device_type(owner_.qp_type));
    body.set_context(adapter_.bar.context()).set_async_eqn(adapter_.eqn());
    body.set_log_send_stride(send_ ? send_->ring.log_stride() : abi::min_log_send_stride);
    body.set_log_recv_stride(recv_ ? recv_->ring.log_stride() : abi::min_log_recv_stride);
    if (send_) {
        body.set_send_base(send_->ring.bus()).set_log_send_size(send_->ring.log_size());
        body.set_send_cqn(send_cq_->number())
            .set_recv_cqn((recv_cq_ != nullptr ? recv_cq_ : send_cq_)->number());
    }
    if (recv_) body.set_recv_base(recv_->ring.bus()).set_log_recv_size(recv_->ring.log_size());
    if (owner_.qp_type == IB_QPT_GSI) body.set_management(true).set_management_port(owner_.port == 2);
    if (srq_ != nullptr) body.set_has_srq(true).set_srqn(srq_->number());
    return adapter_.commands.run(abi::CommandOpcode::create_qp, qpn_, body.bytes);
}

int Qp::destroy() {
    if (const int error = adapter_.run_on(qpn_, abi::CommandOpcode::destroy_qp)) return error;
    purge_completions();
    adapter_.forget(*this);
    return 0;
}

int Qp::modify(const ib_qp_attr& attr, int mask) {
    abi::QpAttributes body = encode(attr, mask, qpn_);
    if (const int error = adapter_.run_on(qpn_, abi::CommandOpcode::modify_qp, body.bytes)) return error;
    if (attr.qp_state == IB_QPS_RESET) {
        purge_completions();
        if (send_) send_->posted = send_->completed = 0;
        if (recv_) recv_->posted = recv_->completed = 0;
    }
    return 0;
}

int Qp::query(ib_qp_attr& attr) {
    abi::QpAttributes body;
    if (const int error = adapter_.run_on(qpn_, abi::CommandOpcode::query_qp, body.bytes)) return error;
    attr.qp_state = std::min(static_cast<ib_qp_state>(body.state()), IB_QPS_ERR);
    attr.sq_draining = body.draining() ? 1 : 0;
    attr.qkey = body.qkey();
    attr.rate_limit = body.rate_limit();
    attr.dest_qp_num = body.dest_qpn();
    attr.rq_psn = body.recv_psn();
    attr.sq_psn = body.send_psn();
    attr.timeout = static_cast<u8>(body.timeout());
    attr.retry_cnt = static_cast<u8>(body.retry_count());
    attr.rnr_retry = static_cast<u8>(body.rnr_retry());
    attr.min_rnr_timer = static_cast<u8>(body.min_rnr_timer());
    attr.max_rd_atomic = static_cast<u8>(body.max_rd_atomic());
    attr.max_dest_rd_atomic = static_cast<u8>(body.max_dest_rd_atomic());
    return 0;
}

int Qp::set_membership(const ib_gid& group, bool member) {
    abi::MulticastGroup body;
    body.set_gid(std::bit_cast<Driver::Address>(group));
    return adapter_.run_on(
        qpn_, member ? abi::CommandOpcode::attach_multicast : abi::CommandOpcode::detach_multicast,
        body.bytes);
}

void Qp::purge_completions() {
    const auto own = [this](const abi::Cqe& cqe) {
        if (cqe.qpn() != qpn_) return false;
        if (!cqe.shared()) return true;
        // It may be left from an XRC target that had this number.
        if (!receives_from(cqe.srqn())) return false;
        srq_->complete(cqe.wqe_index());
        return true;
    };
    if (send_cq_ != nullptr) send_cq_->purge(own);
    if (recv_cq_ != nullptr && recv_cq_ != send_cq_) recv_cq_->purge(own);
}

void Qp::list_outstanding(EntriesByCq& entries) const {
    const auto list = [&](const WorkQueue& queue, const Cq& cq, bool receive) {
        const auto cqe =
            abi::Cqe{}.set_qpn(qpn_).set_receive(receive).set_status(abi::CompletionStatus::flushed);
        for (u32 index = queue.completed; index != queue.posted; ++index)
            entries[cq.number()].push_back(abi::Cqe(cqe).set_wqe_index(index));
    };
    if (send_) list(*send_, *send_cq_, false);
    if (recv_) list(*recv_, *recv_cq_, true);
}

}  // namespace rnicsim::provider
