// Posting, and the checks of the objects that a work request names.
#include "driver_api/core/device.h"
#include "driver_api/core/qp_transitions.h"

namespace rnicsim {
namespace {

using core::checked;
using core::device_of;
using core::Mr;
using core::Mw;
using core::Qp;

constexpr const char* post_send = "ib_post_send";

// The checks and the cost that all kinds of posting share.
template <class Private, class Public, class Request, class Post>
int post(Public* handle, const Request* first, const Request** bad_wr, CpuWork work, const char* call,
         const Post& post_list) {
    const Request* wr = first;
    int error = -EINVAL;
    if (!IS_ERR_OR_NULL(handle)) {
        unsigned count = 0;
        for (const Request* each = first; each != nullptr; each = each->next) ++count;
        // Other threads run meanwhile, so the queue is looked at only afterwards.
        device_of(*handle).platform.charge(work, count);
        if (auto* queue = checked<Private>(handle, call)) error = post_list(*queue, wr);
    }
    if (error != 0 && bad_wr != nullptr) *bad_wr = wr;
    return error;
}

int refuse_state(const Qp& qp, const char* call, const char* needed) {
    if (device_of(qp).iwarp != nullptr && std::string_view(call) == post_send)
        return device_of(qp).log.fail(-EINVAL, "{}: QP {:#x} is not connected yet", call, qp.number);
    return device_of(qp).log.fail(-EINVAL, "{}: QP {:#x} is in {}; move it to {} first", call, qp.number,
                                  core::name(qp.attr.qp_state), needed);
}

int refuse(const ib_qp& qp, const char* call, const char* fault) {
    return device_of(qp).log.fail(-EINVAL, "{}: QP {:#x}: {}", call, qp.qp_num, fault);
}

int post_sends(ib_qp* qp, const ib_send_wr* send_wr, const ib_send_wr** bad_wr, bool whole) {
    return post<Qp>(qp, send_wr, bad_wr, CpuWork::post_send, post_send,
                    [whole](Qp& pair, const ib_send_wr*& wr) {
                        if (pair.send_cq == nullptr)
                            return refuse(pair, post_send, "an XRC target has no send queue");
                        if (pair.attr.qp_state < IB_QPS_RTS) return refuse_state(pair, post_send, "RTS");
                        return pair.hardware->post_send(wr, whole);
                    });
}

}  // namespace

const rdma_ah_attr* core::checked_path(const ib_qp& qp, const ib_ud_wr& wr) {
    if (!belongs<Ah>(device_of(qp), wr.ah, post_send, "ah")) return nullptr;
    const rdma_ah_attr& path = static_cast<Ah*>(wr.ah)->attr;
    if (wr.ah->pd == qp.pd && path.port_num == qp.port) [[likely]] {
        return &path;
    }
    refuse(qp, post_send, "the address handle is of another PD or port");
    return nullptr;
}

core::HardwareFastRegion* core::checked_region(const ib_qp& qp, const ib_reg_wr& wr) {
    if (!belongs<Mr>(device_of(qp), wr.mr, post_send, "mr")) return nullptr;
    const auto& mr = static_cast<const Mr&>(*wr.mr);
    if (mr.type != IB_MR_TYPE_MEM_REG) {
        refuse(qp, post_send, "IB_WR_REG_MR needs a region from ib_alloc_mr");
    } else if ((wr.key ^ mr.number) > 0xff) {
        refuse(qp, post_send, "the key of IB_WR_REG_MR may differ from its region's only in the low byte");
    } else {
        return static_cast<HardwareFastRegion*>(mr.hardware.get());
    }
    return nullptr;
}

int core::check_bind(const ib_qp& qp, const ib_bind_mw_wr& wr) {
    const bool type_1 = wr.wr.opcode == wr_bind_type_1;
    const char* call = type_1 ? "ib_bind_mw" : post_send;
    const ib_mw_bind_info& info = wr.bind_info;
    if (!belongs<Mw>(device_of(qp), wr.mw, call, "mw")) return -EINVAL;
    if (type_1 != (wr.mw->type == IB_MW_TYPE_1))
        return refuse(qp, call, "ib_bind_mw binds windows of type 1, IB_WR_BIND_MW those of type 2");
    if (info.mr == nullptr && info.addr == 0 && info.length == 0) return 0;
    if (!belongs<Mr>(device_of(qp), info.mr, call, "bind_info.mr")) return -EINVAL;
    if (type_1 && info.mr->pd != wr.mw->pd)
        return device_of(qp).log.fail(-EPERM, "{}: the window and the region are of different PDs", call);
    return 0;
}

int ib_post_send(ib_qp* qp, const ib_send_wr* send_wr, const ib_send_wr** bad_wr) {
    return post_sends(qp, send_wr, bad_wr, false);
}

int rnic_post_send_whole(ib_qp* qp, const ib_send_wr* send_wr) {
    return post_sends(qp, send_wr, nullptr, true);
}

int ib_post_recv(ib_qp* qp, const ib_recv_wr* recv_wr, const ib_recv_wr** bad_wr) {
    constexpr const char* call = "ib_post_recv";
    return post<Qp>(qp, recv_wr, bad_wr, CpuWork::post_recv, call, [](Qp& pair, const ib_recv_wr*& wr) {
        if (pair.recv_cq == nullptr || pair.srq != nullptr)
            return refuse(pair, call, "it has no receive queue; use ib_post_srq_recv");
        if (pair.attr.qp_state == IB_QPS_RESET) return refuse_state(pair, call, "INIT");
        return pair.hardware->post_recv(wr);
    });
}

int ib_post_srq_recv(ib_srq* srq, const ib_recv_wr* recv_wr, const ib_recv_wr** bad_recv_wr) {
    return post<core::Srq>(srq, recv_wr, bad_recv_wr, CpuWork::post_recv, "ib_post_srq_recv",
                           [](core::Srq& queue, const ib_recv_wr*& wr) { return queue.hardware->post(wr); });
}

int ib_bind_mw(ib_qp* qp, ib_mw* mw, const ib_mw_bind* mw_bind) {
    if (IS_ERR_OR_NULL(mw) || mw_bind == nullptr) return -EINVAL;
    const ib_bind_mw_wr request{
        {.wr_id = mw_bind->wr_id, .opcode = core::wr_bind_type_1, .send_flags = mw_bind->send_flags},
        mw,
        ib_inc_rkey(mw->rkey),
        mw_bind->bind_info};
    const int error = ib_post_send(qp, &request.wr, nullptr);
    if (error == 0) mw->rkey = request.rkey;
    return error;
}

}  // namespace rnicsim
