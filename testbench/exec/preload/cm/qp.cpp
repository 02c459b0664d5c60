// The QP, SRQ and CQs that the library makes for an id.
#include <rdma/rdma_verbs.h>

#include <cstring>
#include <utility>

#include "testbench/exec/preload/cm/id.h"

namespace rnicsim::preload::cm {
namespace {

int unless_unsupported(int error) { return error == EOPNOTSUPP ? 0 : error; }

// Moves the QP as the host's rdma_cm says.
int take_step(const Id& id, ibv_qp* qp, ibv_qp_state state, std::optional<std::uint8_t> depth = {}) {
    ucm::QpStep step = call(ucm::PlanQpStep{{}, id.handle, state});
    if (depth) step.attr.max_dest_rd_atomic = step.attr.max_rd_atomic = *depth;
    return step.error != 0 ? step.error : ibv_modify_qp(qp, &step.attr, step.mask);
}

int read_ece(Id& id, ibv_qp* qp) {
    ibv_ece ece{};
    const int error = ibv_query_ece(qp, &ece);
    id.own_ece = {ece.vendor_id, ece.options};
    return unless_unsupported(error);
}

// A client offers what its QP has. A server answers with what its QP accepts of that.
int offer_ece(Id& id, ibv_qp* qp) {
    if (const int error = read_ece(id, qp)) return error;
    if (id.peer_ece.vendor == 0) return 0;
    const bool same_vendor = id.peer_ece.vendor == id.own_ece.vendor;
    const int error = choose_ece(qp, {id.own_ece.vendor, same_vendor ? id.peer_ece.options : 0});
    return error != 0 ? error : read_ece(id, qp);
}

int prepare_qp(Id& id, ibv_qp* qp) {
    int error = offer_ece(id, qp);
    if (error == 0) error = take_step(id, qp, IBV_QPS_INIT);
    if (error != 0 || !id.datagrams()) return error;
    ibv_qp_attr attr{.qp_state = IBV_QPS_RTR};
    error = ibv_modify_qp(qp, &attr, IBV_QP_STATE);
    attr.qp_state = IBV_QPS_RTS;
    return error != 0 ? error : ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

// Gives `wanted` the id's CQ if it has none, and makes that first if there are requests to complete.
int provide_cq(rdma_cm_id* id, ibv_cq*& wanted, ibv_cq*& cq, ibv_comp_channel*& channel, std::uint32_t size) {
    if (wanted != nullptr) return 0;
    if (cq == nullptr && size != 0) {
        if ((channel = ibv_create_comp_channel(id->verbs)) == nullptr) return errno;
        if ((cq = ibv_create_cq(id->verbs, static_cast<int>(size), id, channel, 0)) == nullptr) return errno;
    }
    wanted = cq;
    return 0;
}

template <class Object>
void destroy_both(Object*& first, Object*& second, int (*destroy)(Object*)) {
    if (first != nullptr) destroy(first);
    if (second != nullptr && second != first) destroy(second);
    first = second = nullptr;
}

void destroy_cqs(rdma_cm_id* id) {
    // An XRC SRQ completes on the id's CQ.
    if (id->qp_type == IBV_QPT_XRC_RECV && id->srq != nullptr) return;
    destroy_both(id->recv_cq, id->send_cq, ibv_destroy_cq);
    destroy_both(id->recv_cq_channel, id->send_cq_channel, ibv_destroy_comp_channel);
}

// Makes an optional field of an extended attribute valid, and null if it was not given.
template <class Object>
void claim_field(std::uint32_t& mask, std::uint32_t bit, Object*& field) {
    if ((mask & bit) == 0) field = nullptr;
    mask |= bit;
}

int provide_xrcd(std::uint32_t& mask, std::uint32_t bit, ibv_xrcd*& xrcd) {
    claim_field(mask, bit, xrcd);
    return xrcd != nullptr || (xrcd = shared_xrcd()) != nullptr ? 0 : errno;
}

int make_qp(Id& id, ibv_qp_init_attr_ex& attr) {
    int error =
        id.qp_type == IBV_QPT_XRC_RECV ? provide_xrcd(attr.comp_mask, IBV_QP_INIT_ATTR_XRCD, attr.xrcd) : 0;
    if (error == 0)
        error = provide_cq(&id, attr.recv_cq, id.recv_cq, id.recv_cq_channel, attr.cap.max_recv_wr);
    if (error == 0)
        error = provide_cq(&id, attr.send_cq, id.send_cq, id.send_cq_channel, attr.cap.max_send_wr);
    if (error != 0) return error;
    if (attr.srq == nullptr) attr.srq = id.srq;
    ibv_qp* qp = ibv_create_qp_ex(id.verbs, &attr);
    if (qp == nullptr) return errno;
    error = prepare_qp(id, qp);
    if (error != 0) {
        ibv_destroy_qp(qp);
        return error;
    }
    id.pd = attr.pd;
    id.qp = qp;
    return 0;
}

int make_srq(Id& id, ibv_srq_init_attr_ex& attr) {
    if (attr.srq_type == IBV_SRQT_XRC) {
        if (const int error = provide_xrcd(attr.comp_mask, IBV_SRQ_INIT_ATTR_XRCD, attr.xrcd)) return error;
        claim_field(attr.comp_mask, IBV_SRQ_INIT_ATTR_CQ, attr.cq);
        if (const int error = provide_cq(&id, attr.cq, id.recv_cq, id.recv_cq_channel, attr.attr.max_wr))
            return error;
    }
    id.srq = ibv_create_srq_ex(id.verbs, &attr);
    return id.srq != nullptr ? 0 : errno;
}

bool differ(const ibv_cq* own_cq, const ibv_cq* given) {
    return own_cq != nullptr && given != nullptr && own_cq != given;
}

}  // namespace

int choose_ece(ibv_qp* qp, ucm::Ece wanted) {
    ibv_ece ece{wanted.vendor, wanted.options, 0};
    return unless_unsupported(ibv_set_ece(qp, &ece));
}

int move_qp(Id& id, ibv_qp_state state) {
    ibv_qp_attr attr{.qp_state = state};
    return id.qp != nullptr ? ibv_modify_qp(id.qp, &attr, IBV_QP_STATE) : 0;
}

int connect_qp(Id& id, std::optional<std::uint8_t> responder_resources,
               std::optional<std::uint8_t> initiator_depth) {
    if (id.qp == nullptr) return 0;
    // INIT once more, for the rights that follow from the peer's message.
    int error = take_step(id, id.qp, IBV_QPS_INIT);
    if (error == 0) error = take_step(id, id.qp, IBV_QPS_RTR, responder_resources);
    return error != 0 ? error : take_step(id, id.qp, IBV_QPS_RTS, initiator_depth);
}

RNICSIM_EXPORT int rdma_init_qp_attr(rdma_cm_id* id, ibv_qp_attr* qp_attr, int* qp_attr_mask) {
    const ucm::QpStep step = call(ucm::PlanQpStep{{}, own(id).handle, qp_attr->qp_state});
    if (step.error != 0) return result(step.error);
    *qp_attr = step.attr;
    *qp_attr_mask = step.mask;
    return 0;
}

RNICSIM_EXPORT int rdma_create_qp_ex(rdma_cm_id* id, ibv_qp_init_attr_ex* qp_init_attr) {
    ibv_qp_init_attr_ex& attr = *qp_init_attr;
    if (id->qp != nullptr || id->verbs == nullptr) return result(EINVAL);
    claim_field(attr.comp_mask, IBV_QP_INIT_ATTR_PD, attr.pd);
    if (attr.pd == nullptr) attr.pd = id->pd;
    if (attr.pd->context != id->verbs || differ(id->recv_cq, attr.recv_cq) ||
        differ(id->send_cq, attr.send_cq))
        return result(EINVAL);
    const ibv_qp_init_attr_ex given = attr;
    const int error = make_qp(own(id), attr);
    if (error != 0) {
        // So that the caller can try again with less.
        attr = given;
        destroy_cqs(id);
    }
    return result(error);
}

RNICSIM_EXPORT int rdma_create_qp(rdma_cm_id* id, ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
    ibv_qp_init_attr& plain = *qp_init_attr;
    ibv_qp_init_attr_ex attr{plain.qp_context, plain.send_cq,    plain.recv_cq,       plain.srq, plain.cap,
                             plain.qp_type,    plain.sq_sig_all, IBV_QP_INIT_ATTR_PD, pd};
    const int outcome = rdma_create_qp_ex(id, &attr);
    plain = {attr.qp_context, attr.send_cq, attr.recv_cq, attr.srq, attr.cap, attr.qp_type, attr.sq_sig_all};
    return outcome;
}

RNICSIM_EXPORT void rdma_destroy_qp(rdma_cm_id* id) {
    if (ibv_qp* qp = std::exchange(id->qp, nullptr)) ibv_destroy_qp(qp);
    destroy_cqs(id);
}

RNICSIM_EXPORT int rdma_create_srq_ex(rdma_cm_id* id, ibv_srq_init_attr_ex* attr) {
    if (id->srq != nullptr || id->verbs == nullptr || (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) == 0)
        return result(EINVAL);
    claim_field(attr->comp_mask, IBV_SRQ_INIT_ATTR_PD, attr->pd);
    if (attr->pd == nullptr) attr->pd = id->pd;
    const int error = make_srq(own(id), *attr);
    if (error != 0 && id->qp == nullptr) destroy_cqs(id);
    return result(error);
}

RNICSIM_EXPORT int rdma_create_srq(rdma_cm_id* id, ibv_pd* pd, ibv_srq_init_attr* attr) {
    ibv_srq_init_attr_ex extended{attr->srq_context, attr->attr,
                                  IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
                                  id->qp_type == IBV_QPT_XRC_RECV ? IBV_SRQT_XRC : IBV_SRQT_BASIC, pd};
    const int outcome = rdma_create_srq_ex(id, &extended);
    attr->attr = extended.attr;
    return outcome;
}

RNICSIM_EXPORT void rdma_destroy_srq(rdma_cm_id* id) {
    if (ibv_srq* srq = std::exchange(id->srq, nullptr)) ibv_destroy_srq(srq);
    if (id->qp == nullptr || id->qp_type == IBV_QPT_XRC_RECV) destroy_cqs(id);
}

}  // namespace rnicsim::preload::cm
