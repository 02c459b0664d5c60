// The ibv_wr_* calls, which build a list of requests for ibv_wr_complete to post.
#include "testbench/exec/preload/verbs/qp.h"

namespace rnicsim::preload::verbs {
namespace {

using std::uint32_t;
using std::uint64_t;

Batch& batch_of(ibv_qp_ex* qp) { return *static_cast<Qp*>(qp)->batch; }

ibv_send_wr& begin(ibv_qp_ex* qp, ibv_wr_opcode opcode) {
    return batch_of(qp).requests.emplace_back().wr = {
               .wr_id = qp->wr_id, .opcode = opcode, .send_flags = qp->wr_flags & ~unsigned{IBV_SEND_INLINE}};
}

ibv_send_wr& begin_rdma(ibv_qp_ex* qp, ibv_wr_opcode opcode, uint32_t rkey, uint64_t address) {
    ibv_send_wr& wr = begin(qp, opcode);
    wr.wr.rdma = {address, rkey};
    return wr;
}

// The request that a setter belongs to. One that comes too early spoils the batch.
Batch::Request& latest(ibv_qp_ex* qp) {
    Batch& batch = batch_of(qp);
    if (!batch.requests.empty()) return batch.requests.back();
    batch.error = EINVAL;
    return batch.requests.emplace_back();
}

void point_at_data(Batch::Request& request) {
    request.sges = {{address_of(request.data.data()), static_cast<uint32_t>(request.data.size()), 0}};
}

void set_inline_data_list(ibv_qp_ex* qp, std::size_t count, const ibv_data_buf* buffers) {
    Batch::Request& request = latest(qp);
    for (const ibv_data_buf& buffer : std::span(buffers, count)) {
        if (buffer.length > static_cast<Qp*>(qp)->max_inline_data - request.data.size()) {
            batch_of(qp).error = EINVAL;
            return;
        }
        const auto* bytes = static_cast<const std::uint8_t*>(buffer.addr);
        request.data.insert(request.data.end(), bytes, bytes + buffer.length);
    }
    request.wr.send_flags |= IBV_SEND_INLINE;
    if (!request.data.empty()) point_at_data(request);
}

void atomic_write(ibv_qp_ex* qp, uint32_t rkey, uint64_t address, const void* value) {
    begin_rdma(qp, IBV_WR_ATOMIC_WRITE, rkey, address);
    const auto* bytes = static_cast<const std::uint8_t*>(value);
    latest(qp).data.assign(bytes, bytes + sizeof(uint64_t));
    point_at_data(latest(qp));
}

void end_batch(ibv_qp_ex* qp) {
    Batch& batch = batch_of(qp);
    batch.requests.clear();
    batch.error = 0;
    batch.building.unlock();
}

int complete_batch(ibv_qp_ex* qp) {
    Batch& batch = batch_of(qp);
    ibv_send_wr* first = nullptr;
    ibv_send_wr** link = &first;
    for (Batch::Request& request : batch.requests) {
        request.wr.sg_list = request.sges.data();
        request.wr.num_sge = static_cast<int>(request.sges.size());
        *link = &request.wr;
        link = &request.wr.next;
    }
    const int error = batch.error != 0 || first == nullptr ? batch.error : post_whole(&qp->qp_base, first);
    end_batch(qp);
    return error;
}

void add_operations(ibv_qp_ex& ex) {
    ex.wr_send = [](ibv_qp_ex* qp) { begin(qp, IBV_WR_SEND); };
    ex.wr_send_imm = [](ibv_qp_ex* qp, __be32 data) { begin(qp, IBV_WR_SEND_WITH_IMM).imm_data = data; };
    ex.wr_send_inv = [](ibv_qp_ex* qp, uint32_t key) {
        begin(qp, IBV_WR_SEND_WITH_INV).invalidate_rkey = key;
    };
    ex.wr_send_tso = [](ibv_qp_ex* qp, void*, std::uint16_t, std::uint16_t) {
        batch_of(qp).error = EOPNOTSUPP;
    };
    ex.wr_local_inv = [](ibv_qp_ex* qp, uint32_t key) { begin(qp, IBV_WR_LOCAL_INV).invalidate_rkey = key; };
    ex.wr_rdma_read = [](ibv_qp_ex* qp, uint32_t rkey, uint64_t address) {
        begin_rdma(qp, IBV_WR_RDMA_READ, rkey, address);
    };
    ex.wr_rdma_write = [](ibv_qp_ex* qp, uint32_t rkey, uint64_t address) {
        begin_rdma(qp, IBV_WR_RDMA_WRITE, rkey, address);
    };
    ex.wr_rdma_write_imm = [](ibv_qp_ex* qp, uint32_t rkey, uint64_t address, __be32 data) {
        begin_rdma(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address).imm_data = data;
    };
    ex.wr_atomic_cmp_swp = [](ibv_qp_ex* qp, uint32_t rkey, uint64_t address, uint64_t compare,
                              uint64_t swap) {
        begin(qp, IBV_WR_ATOMIC_CMP_AND_SWP).wr.atomic = {address, compare, swap, rkey};
    };
    ex.wr_atomic_fetch_add = [](ibv_qp_ex* qp, uint32_t rkey, uint64_t address, uint64_t add) {
        begin(qp, IBV_WR_ATOMIC_FETCH_AND_ADD).wr.atomic = {address, add, 0, rkey};
    };
    ex.wr_atomic_write = atomic_write;
    ex.wr_bind_mw = [](ibv_qp_ex* qp, ibv_mw* mw, uint32_t rkey, const ibv_mw_bind_info* info) {
        begin(qp, IBV_WR_BIND_MW).bind_mw = {mw, rkey, *info};
    };
}

void add_setters(ibv_qp_ex& ex) {
    ex.wr_set_ud_addr = [](ibv_qp_ex* qp, ibv_ah* ah, uint32_t qpn, uint32_t qkey) {
        latest(qp).wr.wr.ud = {ah, qpn, qkey};
    };
    ex.wr_set_xrc_srqn = [](ibv_qp_ex* qp, uint32_t srqn) { latest(qp).wr.qp_type.xrc.remote_srqn = srqn; };
    ex.wr_set_inline_data_list = set_inline_data_list;
    ex.wr_set_inline_data = [](ibv_qp_ex* qp, void* address, std::size_t length) {
        const ibv_data_buf buffer{address, length};
        set_inline_data_list(qp, 1, &buffer);
    };
    ex.wr_set_sge_list = [](ibv_qp_ex* qp, std::size_t count, const ibv_sge* list) {
        latest(qp).sges.assign(list, list + count);
    };
    ex.wr_set_sge = [](ibv_qp_ex* qp, uint32_t lkey, uint64_t address, uint32_t length) {
        latest(qp).sges = {{address, length, lkey}};
    };
}

uint64_t operations_of(ibv_qp_type type) {
    constexpr uint64_t datagram = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
    constexpr uint64_t connected = datagram | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                                   IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW;
    constexpr uint64_t reliable = connected | IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_RDMA_READ |
                                  IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    switch (type) {
        case IBV_QPT_RC:
            return reliable | IBV_QP_EX_WITH_ATOMIC_WRITE;
        case IBV_QPT_XRC_SEND:
        case IBV_QPT_XRC_RECV:  // programs make both halves from the same attributes
            return reliable;
        case IBV_QPT_UC:
            return connected;
        case IBV_QPT_UD:
            return datagram;
        default:
            return 0;
    }
}

}  // namespace

bool extend(Qp& qp, ibv_qp_type type, uint64_t send_ops_flags) {
    if ((send_ops_flags & ~operations_of(type)) != 0) return false;
    qp.batch = std::make_unique<Batch>();
    qp.wr_start = [](ibv_qp_ex* self) { batch_of(self).building.lock(); };
    qp.wr_complete = complete_batch;
    qp.wr_abort = end_batch;
    add_operations(qp);
    add_setters(qp);
    return true;
}

}  // namespace rnicsim::preload::verbs
