// Queue pairs, multicast groups and address handles.
#include "testbench/exec/preload/verbs/qp.h"

namespace rnicsim::preload::verbs {
namespace {

// Programs leave anything in the fields that their QP's type or their comp_mask does not name.
ibv_qp named_objects(ibv_context* context, const ibv_qp_init_attr_ex& attr) {
    ibv_qp qp{
        .context = context, .qp_context = attr.qp_context, .state = IBV_QPS_RESET, .qp_type = attr.qp_type};
    if (attr.qp_type == IBV_QPT_XRC_RECV) return qp;
    if ((attr.comp_mask & IBV_QP_INIT_ATTR_PD) != 0) qp.pd = attr.pd;
    qp.send_cq = attr.send_cq;
    if (attr.qp_type == IBV_QPT_XRC_SEND) return qp;
    qp.recv_cq = attr.recv_cq;
    qp.srq = attr.srq;
    return qp;
}

ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attr) {
    constexpr unsigned known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
                               IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    const auto has = [&](unsigned bits) { return (attr->comp_mask & bits) != 0; };
    auto qp = std::make_unique<Qp>();
    if (has(~known) ||
        (has(IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) && !extend(*qp, attr->qp_type, attr->send_ops_flags)))
        return refuse_to_make(EOPNOTSUPP);

    ibv_qp& base = qp->qp_base = named_objects(context, *attr);
    qp->signal_all = attr->sq_sig_all != 0;
    const auto [error, result] = ask<CreateQp>(
        context, {.cookie = address_of(&base),
                  .type = attr->qp_type,
                  .pd = handle_in(context, base.pd),
                  .xrcd = has(IBV_QP_INIT_ATTR_XRCD) ? handle_in(context, static_cast<Xrcd*>(attr->xrcd)) : 0,
                  .send_cq = handle_in(context, base.send_cq),
                  .recv_cq = handle_in(context, base.recv_cq),
                  .srq = handle_in(context, base.srq),
                  .cap = attr->cap,
                  .create_flags = has(IBV_QP_INIT_ATTR_CREATE_FLAGS) ? attr->create_flags : 0,
                  .signal_all = qp->signal_all});
    if (error != 0) return nullptr;
    base.handle = result.made.handle;
    base.qp_num = result.made.number;
    attr->cap = result.cap;
    qp->max_inline_data = result.cap.max_inline_data;
    return &qp.release()->qp_base;
}

ibv_qp* open_qp(ibv_context* context, ibv_qp_open_attr* attr) {
    constexpr unsigned needed = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
    if (attr->comp_mask >= IBV_QP_OPEN_ATTR_RESERVED) return refuse_to_make(EOPNOTSUPP);
    if ((attr->comp_mask & needed) != needed || attr->qp_type != IBV_QPT_XRC_RECV || attr->xrcd == nullptr ||
        attr->xrcd->context != context)
        return refuse_to_make(EINVAL);
    auto qp = std::make_unique<Qp>();
    const auto [error, made] =
        ask<OpenQp>(static_cast<Xrcd*>(attr->xrcd), {address_of(&qp->qp_base), attr->qp_num});
    if (error != 0) return nullptr;
    qp->qp_base = {
        .context = context,
        .qp_context = (attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT) != 0 ? attr->qp_context : nullptr,
        .handle = made.handle,
        .qp_num = made.number,
        .state = IBV_QPS_UNKNOWN,
        .qp_type = IBV_QPT_XRC_RECV};
    return &qp.release()->qp_base;
}

int modify_qp_rate_limit(ibv_qp* qp, ibv_qp_rate_limit_attr* attr) {
    if (attr->comp_mask != 0) return refuse(EINVAL);
    if (attr->max_burst_sz != 0 || attr->typical_pkt_sz != 0) return refuse(EOPNOTSUPP);
    return ask<ModifyQp>(qp, {{.rate_limit = attr->rate_limit}, IBV_QP_RATE_LIMIT}).error;
}

}  // namespace

void add_qp_operations(verbs_context& operations) {
    operations.create_qp_ex = create_qp_ex;
    operations.open_qp = open_qp;
    operations.modify_qp_rate_limit = modify_qp_rate_limit;
}

RNICSIM_EXPORT ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
    ibv_qp_init_attr& given = *qp_init_attr;
    ibv_qp_init_attr_ex attr{given.qp_context, given.send_cq,    given.recv_cq,       given.srq, given.cap,
                             given.qp_type,    given.sq_sig_all, IBV_QP_INIT_ATTR_PD, pd};
    ibv_qp* qp = create_qp_ex(pd->context, &attr);
    given.cap = attr.cap;
    return qp;
}

RNICSIM_EXPORT ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) { return Qp::of(qp).batch ? &Qp::of(qp) : nullptr; }

RNICSIM_EXPORT int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
    const int error = ask<ModifyQp>(qp, {*attr, attr_mask}).error;
    if (error == 0 && (attr_mask & IBV_QP_STATE) != 0) qp->state = attr->qp_state;
    return error;
}

RNICSIM_EXPORT int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask, ibv_qp_init_attr* init_attr) {
    const auto [error, result] = ask<QueryQp>(qp);
    if (error != 0) return error;
    *attr = result;
    if ((attr_mask & IBV_QP_STATE) != 0) qp->state = result.qp_state;
    if (init_attr != nullptr)
        *init_attr = {qp->qp_context, qp->send_cq, qp->recv_cq,          qp->srq,
                      result.cap,     qp->qp_type, Qp::of(qp).signal_all};
    return 0;
}

// Selective repeat places packets as they come.
RNICSIM_EXPORT int ibv_query_qp_data_in_order(ibv_qp* /*qp*/, ibv_wr_opcode /*op*/, std::uint32_t /*flags*/) {
    return 0;
}

RNICSIM_EXPORT int ibv_destroy_qp(ibv_qp* qp) {
    const auto [error, taken] = ask<Destroy>(qp, Kind::qp);
    if (error != 0) return error;
    await_acknowledged(qp, qp->events_completed, taken.asynchronous);
    delete &Qp::of(qp);
    return 0;
}

RNICSIM_EXPORT int ibv_query_ece(ibv_qp* qp, ibv_ece* ece) {
    if (qp == nullptr || ece == nullptr) return refuse(EINVAL);
    const auto [error, result] = ask<QueryEce>(qp);
    if (error == 0) *ece = result;
    return error;
}

RNICSIM_EXPORT int ibv_set_ece(ibv_qp* qp, ibv_ece* ece) {
    if (qp == nullptr || ece == nullptr) return refuse(EINVAL);
    const auto [error, result] = ask<SetEce>(qp, *ece);
    if (error == 0) *ece = result;
    return error;
}

RNICSIM_EXPORT int ibv_attach_mcast(ibv_qp* qp, const ibv_gid* gid, std::uint16_t /*lid*/) {
    return ask<SetMembership>(qp, {*gid, true}).error;
}

RNICSIM_EXPORT int ibv_detach_mcast(ibv_qp* qp, const ibv_gid* gid, std::uint16_t /*lid*/) {
    return ask<SetMembership>(qp, {*gid, false}).error;
}

RNICSIM_EXPORT ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* attr) {
    const auto [error, made] = ask<CreateAh>(pd, *attr);
    return error != 0 ? nullptr : new ibv_ah{pd->context, pd, made.handle};
}

RNICSIM_EXPORT int ibv_init_ah_from_wc(ibv_context* context, std::uint8_t port_num, ibv_wc* wc, ibv_grh* grh,
                                       ibv_ah_attr* ah_attr) {
    Arrival arrival{.wc_flags = wc->wc_flags, .port = port_num};
    // A receive buffer need not be aligned.
    if ((wc->wc_flags & IBV_WC_GRH) != 0)
        std::memcpy(&arrival.grh, static_cast<void*>(grh), sizeof arrival.grh);
    const auto [error, path] = ask<PathFromWc>(context, arrival);
    if (error != 0) return -1;
    *ah_attr = path;
    return 0;
}

RNICSIM_EXPORT ibv_ah* ibv_create_ah_from_wc(ibv_pd* pd, ibv_wc* wc, ibv_grh* grh, std::uint8_t port_num) {
    ibv_ah_attr attr{};
    return ibv_init_ah_from_wc(pd->context, port_num, wc, grh, &attr) == 0 ? ibv_create_ah(pd, &attr)
                                                                           : nullptr;
}

RNICSIM_EXPORT int ibv_destroy_ah(ibv_ah* ah) { return destroy(ah, Kind::ah); }

}  // namespace rnicsim::preload::verbs
