// Sends lists of work requests to the simulator. Inline data goes by its address, as all other data does.
#include "testbench/exec/preload/verbs/qp.h"

namespace rnicsim::preload::verbs {
namespace {

// More than any queue takes. The driver checks the real limit.
constexpr int most_sges = 64;

template <class Request>
bool has_sane_sges(const Request& wr) {
    return wr.num_sge >= 0 && wr.num_sge <= most_sges && (wr.num_sge == 0 || wr.sg_list != nullptr);
}

Binding binding_of(ibv_context* context, const ibv_mw* mw, const ibv_mw_bind_info& info) {
    return {handle_in(context, mw), handle_in(context, info.mr), info.addr, info.length,
            static_cast<int>(info.mw_access_flags)};
}

// These two are false for a request that cannot even be read.
bool describe(const void* /*queue*/, const ibv_recv_wr& wr, RecvWork& work) {
    work = {wr.wr_id, static_cast<std::uint32_t>(wr.num_sge)};
    return has_sane_sges(wr);
}

bool describe(const ibv_qp* qp, const ibv_send_wr& wr, SendWork& work) {
    work = {.wr_id = wr.wr_id,
            .opcode = wr.opcode,
            .flags = static_cast<int>(wr.send_flags),
            .immediate = wr.imm_data};
    if (wr.opcode == IBV_WR_LOCAL_INV) return true;
    if (wr.opcode == IBV_WR_BIND_MW) {
        work.rkey = wr.bind_mw.rkey;
        work.binding = binding_of(qp->context, wr.bind_mw.mw, wr.bind_mw.bind_info);
        return true;
    }
    if (!has_sane_sges(wr)) return false;
    work.sges = static_cast<std::uint32_t>(wr.num_sge);
    work.remote_queue = wr.qp_type.xrc.remote_srqn;
    work.remote_address = wr.wr.rdma.remote_addr;
    work.rkey = wr.wr.rdma.rkey;
    if (wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        work.operand = wr.wr.atomic.compare_add;
        work.swap = wr.wr.atomic.swap;
        work.rkey = wr.wr.atomic.rkey;
    } else if (wr.opcode == IBV_WR_ATOMIC_WRITE) {
        if (wr.num_sge != 1 || wr.sg_list->length != sizeof work.operand) return false;
        std::memcpy(&work.operand, reinterpret_cast<const void*>(wr.sg_list->addr), sizeof work.operand);
        work.sges = 0;
    } else if (qp->qp_type == IBV_QPT_UD && (wr.opcode == IBV_WR_SEND || wr.opcode == IBV_WR_SEND_WITH_IMM)) {
        work.ah = handle_in(qp->context, wr.wr.ud.ah);
        work.remote_queue = wr.wr.ud.remote_qpn;
        work.remote_qkey = wr.wr.ud.remote_qkey;
    }
    return true;
}

// Takes as many requests as one message holds, and returns the first that it has left.
template <class Work, class Queue, class Request>
Request* pack(Queue* queue, Request* wr, std::vector<std::uint8_t>& bytes) {
    constexpr std::size_t room = exec::most_tail_bytes - sizeof(Work) - most_sges * sizeof(ibv_sge);
    for (Work work; wr != nullptr && bytes.size() <= room && describe(queue, *wr, work); wr = wr->next) {
        const auto* sges = reinterpret_cast<const std::uint8_t*>(wr->sg_list);
        bytes.insert(bytes.end(), exec::bytes_of(work).begin(), exec::bytes_of(work).end());
        bytes.insert(bytes.end(), sges, sges + work.sges * sizeof(ibv_sge));
    }
    return wr;
}

template <class M, class Work, class Queue, class Request>
int post_list(Queue* queue, Request* wr, Request** bad_wr) {
    int error = 0;
    while (wr != nullptr && error == 0) {
        std::vector<std::uint8_t> bytes;
        pack<Work>(queue, wr, bytes);
        Extras extras{.tail = bytes};
        const auto reply = bytes.empty() ? typename M::Reply{refuse(EINVAL)} : ask<M>(queue, {}, extras);
        for (std::uint32_t index = 0; index < reply.result; ++index) wr = wr->next;
        error = reply.error;
    }
    if (error != 0 && bad_wr != nullptr) *bad_wr = wr;
    return error;
}

int bind_mw(ibv_qp* qp, ibv_mw* mw, ibv_mw_bind* bind) {
    const auto [error, rkey] = ask<BindMw>(
        qp, {bind->wr_id, static_cast<int>(bind->send_flags), binding_of(qp->context, mw, bind->bind_info)});
    if (error == 0) mw->rkey = rkey;
    return error;
}

}  // namespace

int post_whole(ibv_qp* qp, ibv_send_wr* wr) {
    std::vector<std::uint8_t> bytes;
    if (pack<SendWork>(qp, wr, bytes) != nullptr) return refuse(EINVAL);
    Extras extras{.tail = bytes};
    return ask<PostSend>(qp, true, extras).error;
}

void add_post_operations(verbs_context& operations) {
    ibv_context_ops& ops = operations.context.ops;
    ops.post_send = post_list<PostSend, SendWork>;
    ops.post_recv = post_list<PostRecv, RecvWork>;
    ops.post_srq_recv = post_list<PostSrqRecv, RecvWork>;
    ops.bind_mw = bind_mw;
}

}  // namespace rnicsim::preload::verbs
