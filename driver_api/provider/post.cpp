// Writing WQEs and announcing them.
#include "driver_api/provider/key.h"
#include "driver_api/provider/qp.h"
#include "driver_api/provider/segments.h"

namespace rnicsim::provider {

// What the provider knows of an ib_wr_opcode.
struct Operation {
    enum class Data { none, sges, sges_or_inline };

    const char* name = nullptr;
    abi::WqeOpcode opcode{};
    unsigned qp_types = 0;
    Data data = Data::none;

    bool local() const { return opcode >= abi::WqeOpcode::local_invalidate; }
};

namespace {

using Data = Operation::Data;
using Wqe = abi::WqeOpcode;

constexpr u32 unit_size = 16;
// A push is made of whole write-combining buffers.
constexpr u32 push_granule = 64;

constexpr unsigned bit(ib_qp_type type) { return 1U << static_cast<unsigned>(type); }
// An iWARP QP counts as a type of its own.
constexpr unsigned iwarp = 1U << 31U;
constexpr unsigned reliable = bit(IB_QPT_RC) | bit(IB_QPT_XRC_INI) | iwarp;
constexpr unsigned connected = reliable | bit(IB_QPT_UC);
constexpr unsigned any_type = connected | bit(IB_QPT_UD) | bit(IB_QPT_GSI);

constexpr auto operations = [] {
    std::array<Operation, IB_WR_REG_MR + 1> table{};
    table[IB_WR_RDMA_WRITE] = {"RDMA_WRITE", Wqe::write, connected, Data::sges_or_inline};
    table[IB_WR_RDMA_WRITE_WITH_IMM] = {"RDMA_WRITE_WITH_IMM", Wqe::write_imm, connected,
                                        Data::sges_or_inline};
    table[IB_WR_SEND] = {"SEND", Wqe::send, any_type, Data::sges_or_inline};
    table[IB_WR_SEND_WITH_IMM] = {"SEND_WITH_IMM", Wqe::send_imm, any_type & ~iwarp, Data::sges_or_inline};
    table[IB_WR_RDMA_READ] = {"RDMA_READ", Wqe::read, reliable, Data::sges};
    table[IB_WR_RDMA_READ_WITH_INV] = {"RDMA_READ_WITH_INV", Wqe::read, iwarp, Data::sges};
    table[IB_WR_ATOMIC_CMP_AND_SWP] = {"ATOMIC_CMP_AND_SWP", Wqe::compare_swap, reliable, Data::sges};
    table[IB_WR_ATOMIC_FETCH_AND_ADD] = {"ATOMIC_FETCH_AND_ADD", Wqe::fetch_add, reliable, Data::sges};
    table[IB_WR_LOCAL_INV] = {"LOCAL_INV", Wqe::local_invalidate, connected};
    table[IB_WR_BIND_MW] = {"BIND_MW", Wqe::bind_window, connected};
    table[IB_WR_SEND_WITH_INV] = {"SEND_WITH_INV", Wqe::send_invalidate, reliable, Data::sges_or_inline};
    table[IB_WR_FLUSH] = {"FLUSH", Wqe::flush, bit(IB_QPT_RC)};
    table[IB_WR_ATOMIC_WRITE] = {"ATOMIC_WRITE", Wqe::atomic_write, bit(IB_QPT_RC)};
    table[IB_WR_REG_MR] = {"REG_MR", Wqe::register_key, connected};
    return table;
}();

// Null for an unknown opcode.
const Operation* operation_of(ib_wr_opcode opcode) {
    const auto index = static_cast<std::size_t>(opcode == core::wr_bind_type_1 ? IB_WR_BIND_MW : opcode);
    return index < operations.size() && operations[index].name != nullptr ? &operations[index] : nullptr;
}

constexpr u32 round_up(u32 value, u32 step) { return (value + step - 1) / step * step; }

// The request of which `wr` is the first member.
template <class Request>
const Request& whole(const ib_send_wr& wr) {
    return reinterpret_cast<const Request&>(wr);
}

template <class Request>
u8* append_remote(u8* to, const Request& request) {
    return append(to, abi::RemoteSegment{}.set_address(request.remote_addr).set_rkey(request.rkey));
}

template <class Request>
u8* append_atomic(u8* to, const Request& request, u64 operand, u64 compare = 0) {
    return append(append_remote(to, request),
                  abi::AtomicSegment{}.set_swap_or_add(operand).set_compare(compare));
}

u8* append_flush(u8* to, const ib_flush_wr& request) {
    return append(append_remote(to, request), abi::FlushSegment{}
                                                  .set_length(request.length)
                                                  .set_visibility((request.type & IB_FLUSH_GLOBAL) != 0)
                                                  .set_persistent((request.type & IB_FLUSH_PERSISTENT) != 0)
                                                  .set_whole_region(request.level == IB_FLUSH_MR));
}

u8* append_target(u8* to, const ib_send_wr& wr) {
    switch (wr.opcode) {
        case IB_WR_RDMA_WRITE:
        case IB_WR_RDMA_WRITE_WITH_IMM:
        case IB_WR_RDMA_READ:
        case IB_WR_RDMA_READ_WITH_INV:
            return append_remote(to, *rdma_wr(&wr));
        case IB_WR_ATOMIC_CMP_AND_SWP:
            return append_atomic(to, *atomic_wr(&wr), atomic_wr(&wr)->swap, atomic_wr(&wr)->compare_add);
        case IB_WR_ATOMIC_FETCH_AND_ADD:
            return append_atomic(to, *atomic_wr(&wr), atomic_wr(&wr)->compare_add);
        case IB_WR_ATOMIC_WRITE:
            return append_atomic(to, whole<ib_atomic_write_wr>(wr), whole<ib_atomic_write_wr>(wr).value);
        case IB_WR_FLUSH:
            return append_flush(to, whole<ib_flush_wr>(wr));
        default:
            return to;
    }
}

int append_registration(const ib_qp& qp, const ib_reg_wr& request, u8*& end) {
    const auto* region = static_cast<FastRegion*>(core::checked_region(qp, request));
    if (region == nullptr) return -EINVAL;
    end = append(end, abi::CreateKey{}
                          .set_address(request.mr->iova)
                          .set_length(request.mr->length)
                          .set_page_list(region->list().bus())
                          .set_access(to_device_access(request.access))
                          .set_page_shift(ceil_log2(request.mr->page_size)));
    return 0;
}

int append_bind(const ib_qp& qp, const ib_bind_mw_wr& request, u8*& end) {
    if (const int error = core::check_bind(qp, request)) return error;
    const ib_mw_bind_info& info = request.bind_info;
    const int rights = info.mw_access_flags & ~(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_MW_BIND);
    end = append(end, abi::BindSegment{}
                          .set_address(info.addr)
                          .set_length(info.length)
                          .set_region_key(info.mr != nullptr ? info.mr->lkey : 0)
                          .set_access(to_device_access(rights))
                          .set_zero_based((rights & IB_ZERO_BASED) != 0));
    return 0;
}

u32 immediate_of(const ib_send_wr& wr, Wqe opcode) {
    switch (opcode) {
        case Wqe::send_imm:
        case Wqe::write_imm:
            return be32_to_cpu(wr.ex.imm_data);
        case Wqe::send_invalidate:
        case Wqe::local_invalidate:
            return wr.ex.invalidate_rkey;
        case Wqe::register_key:
            return reg_wr(&wr)->key;
        case Wqe::bind_window:
            return (whole<ib_bind_mw_wr>(wr).mw->rkey & ~0xffU) | (whole<ib_bind_mw_wr>(wr).rkey & 0xffU);
        default:
            return 0;
    }
}

}  // namespace

int Qp::write_headers(const ib_send_wr& wr, const Operation& operation, u8*& end) const {
    if (operation.local()) [[unlikely]] {
        if (operation.opcode == Wqe::register_key) return append_registration(owner_, *reg_wr(&wr), end);
        return operation.opcode == Wqe::bind_window ? append_bind(owner_, whole<ib_bind_mw_wr>(wr), end) : 0;
    }
    if (core::sends_datagrams(owner_.qp_type)) {
        const ib_ud_wr& request = *ud_wr(&wr);
        const rdma_ah_attr* path = core::checked_path(owner_, request);
        if (path == nullptr) return -EINVAL;
        abi::DatagramSegment segment;
        segment.set_dest_qpn(request.remote_qpn).set_qkey(request.remote_qkey);
        end = append(end, set_path(segment, *path, owner_.qp_num, request.remote_qpn));
    } else if (owner_.qp_type == IB_QPT_XRC_INI) {
        end = append(end, abi::XrcSegment{}.set_srqn(wr.remote_srqn));
    }
    end = append_target(end, wr);
    return 0;
}

int Qp::write_inline(const ib_send_wr& wr, u8* to, u32& length) const {
    AddressSpace& space = adapter_.platform.address_space();
    for (const ib_sge& sge : sges_of(wr)) {
        if (sge.length > cap_.max_inline_data - length) {
            return adapter_.log.fail(-EINVAL,
                                     "ib_post_send: QP {:#x}: the inline data exceeds max_inline_data, {}",
                                     qpn_, cap_.max_inline_data);
        }
        if (sge.length > 0 && !space.read(sge.addr, {to + length, sge.length})) {
            return adapter_.log.fail(
                -EFAULT, "ib_post_send: QP {:#x}: the inline data at {:#x} is not mapped", qpn_, sge.addr);
        }
        length += sge.length;
    }
    return 0;
}

int Qp::write_data(const ib_send_wr& wr, const u8* limit, abi::SendControl& control, u8*& end) const {
    const auto room = static_cast<u32>((limit - end) / abi::DataSegment::size);
    if (const int error =
            check_sges(adapter_.log, "ib_post_send: QP", qpn_, wr, std::min(room, cap_.max_send_sge)))
        return error;
    if ((wr.send_flags & IB_SEND_INLINE) == 0) {
        end = append_sges(end, sges_of(wr));
        control.set_sge_count(static_cast<u32>(wr.num_sge));
        return 0;
    }
    u32 length = 0;
    if (const int error = write_inline(wr, end, length)) return error;
    end += length;
    control.set_inlined(true).set_inline_length(length);
    return 0;
}

int Qp::check_operation(const ib_send_wr& wr, const Operation* operation) const {
    const core::Log& log = adapter_.log;
    if (operation == nullptr) [[unlikely]] {
        return log.fail(-EINVAL, "ib_post_send: QP {:#x}: unknown opcode {}", qpn_, int{wr.opcode});
    }
    const bool on_iwarp = adapter_.is_iwarp();
    if ((operation->qp_types & (on_iwarp ? iwarp : bit(owner_.qp_type))) == 0) [[unlikely]] {
        return log.fail(-EINVAL, "ib_post_send: QP {:#x}: {} has no IB_WR_{}", qpn_,
                        on_iwarp ? "iWARP" : "a QP of its type", operation->name);
    }
    if (on_iwarp && operation->opcode == Wqe::read && wr.num_sge > 1) [[unlikely]] {
        return log.fail(-EINVAL, "ib_post_send: QP {:#x}: an iWARP READ has one SGE at most", qpn_);
    }
    if ((wr.send_flags & IB_SEND_INLINE) != 0 && operation->data == Data::sges) [[unlikely]] {
        return log.fail(-EINVAL, "ib_post_send: QP {:#x}: only a SEND or WRITE can be inline", qpn_);
    }
    return 0;
}

int Qp::write_send_wqe(const ib_send_wr& wr, u32& size) {
    const Operation* operation = operation_of(wr.opcode);
    if (const int error = check_operation(wr, operation)) return error;
    u8* const wqe = send_->ring.slot(send_->posted);
    u8* end = wqe + abi::SendControl::size;
    abi::SendControl control;
    if (const int error = write_headers(wr, *operation, end)) return error;
    if (operation->data != Data::none) {
        if (const int error = write_data(wr, wqe + send_->ring.stride(), control, end)) return error;
    }
    size = static_cast<u32>(end - wqe);
    // Keeps what an earlier WQE left in the slot out of a push.
    std::fill(end, wqe + round_up(size, push_granule), 0);
    control.set_opcode(operation->opcode)
        .set_signalled(signal_all_ || (wr.send_flags & IB_SEND_SIGNALED) != 0)
        .set_solicited((wr.send_flags & IB_SEND_SOLICITED) != 0)
        .set_fence((wr.send_flags & IB_SEND_FENCE) != 0)
        .set_invalidate(wr.opcode == IB_WR_RDMA_READ_WITH_INV)
        .set_index(send_->posted)
        .set_qpn(qpn_)
        .set_units(round_up(size, unit_size) / unit_size)
        .set_immediate(immediate_of(wr, operation->opcode));
    abi::store(wqe, control);
    return 0;
}

int Qp::post_send(const ib_send_wr*& wr, bool whole) {
    if (adapter_.dead()) return -EIO;
    WorkQueue& queue = *send_;
    const u32 first = queue.posted;
    u32 size = 0;
    int error = 0;
    for (; wr != nullptr; wr = wr->next) {
        error = queue.full() ? -ENOMEM : write_send_wqe(*wr, size);
        if (error != 0) break;
        queue.add(wr->wr_id);
    }
    if (error != 0 && whole) queue.posted = first;
    if (queue.posted - first == 1 && size <= abi::push_size) {
        adapter_.bar.push({queue.ring.slot(first), round_up(size, push_granule)});
    } else if (queue.posted != first) {
        adapter_.bar.ring(abi::SendDoorbell{}.set_qpn(qpn_).set_producer(queue.posted));
    }
    return error;
}

int Qp::post_recv(const ib_recv_wr*& wr) {
    if (adapter_.dead()) return -EIO;
    WorkQueue& queue = *recv_;
    const u32 first = queue.posted;
    int error = 0;
    for (; wr != nullptr; wr = wr->next) {
        error = queue.full() ? -ENOMEM
                             : check_sges(adapter_.log, "ib_post_recv: QP", qpn_, *wr, cap_.max_recv_sge);
        if (error != 0) break;
        write_recv_wqe(queue.ring.slot(queue.posted), *wr);
        queue.add(wr->wr_id);
    }
    if (queue.posted != first)
        adapter_.bar.ring(abi::RecvDoorbell{}.set_qpn(qpn_).set_producer(queue.posted));
    return error;
}

}  // namespace rnicsim::provider
