// Turns the work that a program has sent into the driver's requests.
#include <stdexcept>

#include "testbench/exec/verbs/handlers.h"

namespace rnicsim::exec::verbs {
namespace {

// Each of them starts with an ib_send_wr.
union AnySend {
    ib_send_wr wr;
    ib_rdma_wr rdma;
    ib_atomic_wr atomic;
    ib_ud_wr ud;
    ib_bind_mw_wr bind;
    ib_atomic_write_wr atomic_write;
};

ib_send_wr& head(AnySend& request) { return request.wr; }
ib_recv_wr& head(ib_recv_wr& request) { return request; }

template <class T>
T take(Bytes& bytes) {
    if (bytes.size() < sizeof(T)) throw std::runtime_error("a work request is cut short");
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes = bytes.subspan(sizeof value);
    return value;
}

// A linked list of the driver's requests, with their SGEs.
template <class Work, class Request>
class WorkList {
public:
    template <class Convert>
    WorkList(Bytes bytes, const Convert& convert) {
        // So that they stay where they are.
        requests_.reserve(bytes.size() / sizeof(Work));
        sges_.reserve(bytes.size() / sizeof(ib_sge));
        while (!bytes.empty()) {
            const auto work = take<Work>(bytes);
            auto& wr = head(requests_.emplace_back(convert(work)));
            wr.wr_id = work.wr_id;
            wr.sg_list = sges_.data() + sges_.size();
            wr.num_sge = static_cast<int>(work.sges);
            for (u32 index = 0; index < work.sges; ++index) sges_.push_back(take<ib_sge>(bytes));
            if (requests_.size() > 1) head(requests_[requests_.size() - 2]).next = &wr;
        }
    }

    auto* first() { return requests_.empty() ? nullptr : &head(requests_.front()); }
    // How many come before `bad`; all if that is null.
    u32 before(const void* bad) const {
        return static_cast<u32>(bad != nullptr ? static_cast<const Request*>(bad) - requests_.data()
                                               : std::ssize(requests_));
    }

private:
    std::vector<Request> requests_;
    std::vector<ib_sge> sges_;
};

ib_mw_bind_info bind_info(const Asked& asked, const Binding& binding) {
    return {asked.ib<Mr>(binding.mr), binding.address, binding.length, binding.access};
}

constexpr int known_send_flags = IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED | IB_SEND_INLINE;

AnySend convert_send(const Asked& asked, bool datagram, const SendWork& work) {
    ib_send_wr wr{.opcode = ib_wr_opcode{work.opcode},
                  .send_flags = work.flags & known_send_flags,
                  .ex = {work.immediate},
                  .remote_srqn = work.remote_queue};
    switch (work.opcode) {
        case IB_WR_SEND:
        case IB_WR_SEND_WITH_IMM:
        case IB_WR_SEND_WITH_INV:
        case IB_WR_LOCAL_INV:
            if (!datagram) return {.wr = wr};
            return {.ud = {wr, asked.ib<Ah>(work.ah), work.remote_queue, work.remote_qkey}};
        case IB_WR_RDMA_WRITE:
        case IB_WR_RDMA_WRITE_WITH_IMM:
        case IB_WR_RDMA_READ:
            return {.rdma = {wr, work.remote_address, work.rkey}};
        case IB_WR_ATOMIC_CMP_AND_SWP:
        case IB_WR_ATOMIC_FETCH_AND_ADD:
            return {.atomic = {wr, work.remote_address, work.operand, work.swap, 0, 0, work.rkey}};
        case IB_WR_ATOMIC_WRITE:
            return {.atomic_write = {wr, work.remote_address, work.rkey, work.operand}};
        case IB_WR_BIND_MW:
            return {.bind = {wr, asked.ib<Mw>(work.binding.mw), work.rkey, bind_info(asked, work.binding)}};
        default:
            // In the kernel that number may be an operation which user space does not have.
            wr.opcode = ib_wr_opcode{-1};
            return {.wr = wr};
    }
}

int post_send(const Asked& asked, const bool& whole, u32& posted) {
    ib_qp* qp = asked.ib<Qp>();
    const bool datagram = qp != nullptr && qp->qp_type == IB_QPT_UD;
    WorkList<SendWork, AnySend> list(
        asked.call.tail, [&](const SendWork& work) { return convert_send(asked, datagram, work); });
    if (whole) return rnic_post_send_whole(qp, list.first());
    const ib_send_wr* bad = nullptr;
    const int error = ib_post_send(qp, list.first(), &bad);
    posted = list.before(bad);
    return error;
}

template <class Queue, auto post>
int post_receives(const Asked& asked, const None& /*arguments*/, u32& posted) {
    WorkList<RecvWork, ib_recv_wr> list(asked.call.tail, [](const RecvWork&) { return ib_recv_wr{}; });
    const ib_recv_wr* bad = nullptr;
    const int error = post(asked.ib<Queue>(), list.first(), &bad);
    posted = list.before(bad);
    return error;
}

int bind_mw(const Asked& asked, const BindRequest& request, u32& rkey) {
    ib_mw* mw = asked.ib<Mw>(request.binding.mw);
    const ib_mw_bind bind{request.wr_id, request.flags & known_send_flags, bind_info(asked, request.binding)};
    if (const int error = ib_bind_mw(asked.ib<Qp>(), mw, &bind)) return error;
    rkey = mw->rkey;
    return 0;
}

}  // namespace

void add_posting(Handlers& handlers) {
    handlers.on<PostSend>(post_send);
    handlers.on<PostRecv>(post_receives<Qp, ib_post_recv>);
    handlers.on<PostSrqRecv>(post_receives<Srq, ib_post_srq_recv>);
    handlers.on<BindMw>(bind_mw);
}

}  // namespace rnicsim::exec::verbs
