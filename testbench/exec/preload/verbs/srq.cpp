// Shared receive queues and XRC domains.
#include <sys/stat.h>

#include "testbench/exec/preload/verbs/objects.h"

namespace rnicsim::preload::verbs {
namespace {

struct Srq : ibv_srq {
    bool xrc;
    std::uint32_t number;
};

ibv_xrcd* open_xrcd(ibv_context* context, ibv_xrcd_init_attr* attr) {
    if (attr->comp_mask >= IBV_XRCD_INIT_ATTR_RESERVED) return refuse_to_make(EOPNOTSUPP);
    if (attr->comp_mask != (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)) return refuse_to_make(EINVAL);
    struct stat file {};
    if (attr->fd != -1 && fstat(attr->fd, &file) != 0) return nullptr;
    const auto [error, made] =
        ask<OpenXrcd>(context, {attr->fd != -1, file.st_dev, file.st_ino, attr->oflags});
    return error != 0 ? nullptr : new Xrcd{{context}, made.handle};
}

ibv_srq* create_srq_ex(ibv_context* context, ibv_srq_init_attr_ex* attr) {
    const auto has = [&](unsigned bits) { return (attr->comp_mask & bits) == bits; };
    const ibv_srq_type type = has(IBV_SRQ_INIT_ATTR_TYPE) ? attr->srq_type : IBV_SRQT_BASIC;
    const bool xrc = type == IBV_SRQT_XRC;
    if (attr->comp_mask >= IBV_SRQ_INIT_ATTR_TM || (type != IBV_SRQT_BASIC && !xrc))
        return refuse_to_make(EOPNOTSUPP);
    if (!has(IBV_SRQ_INIT_ATTR_PD) || attr->pd == nullptr) return refuse_to_make(EINVAL);
    if (xrc && (!has(IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ) || attr->xrcd == nullptr))
        return refuse_to_make(EINVAL);

    auto srq = std::make_unique<Srq>();
    SrqShape shape{address_of(static_cast<ibv_srq*>(srq.get())), attr->attr};
    if (xrc) {
        shape.xrcd = handle_in(attr->pd->context, static_cast<Xrcd*>(attr->xrcd));
        shape.cq = handle_in(attr->pd->context, attr->cq);
    }
    const auto [error, result] = ask<CreateSrq>(attr->pd, shape);
    if (error != 0) return nullptr;
    *srq = {{context, attr->srq_context, attr->pd, result.made.handle}, xrc, result.made.number};
    attr->attr = result.attr;
    return srq.release();
}

int get_srq_num(ibv_srq* srq, std::uint32_t* number) {
    const Srq& queue = *static_cast<Srq*>(srq);
    if (!queue.xrc) return refuse(EOPNOTSUPP);
    *number = queue.number;
    return 0;
}

}  // namespace

void add_srq_operations(verbs_context& operations) {
    operations.open_xrcd = open_xrcd;
    operations.close_xrcd = [](ibv_xrcd* xrcd) { return destroy(static_cast<Xrcd*>(xrcd), Kind::xrcd); };
    operations.create_srq_ex = create_srq_ex;
    operations.get_srq_num = get_srq_num;
}

RNICSIM_EXPORT ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr) {
    ibv_srq_init_attr_ex attr{srq_init_attr->srq_context, srq_init_attr->attr, IBV_SRQ_INIT_ATTR_PD,
                              IBV_SRQT_BASIC, pd};
    ibv_srq* srq = create_srq_ex(pd->context, &attr);
    srq_init_attr->attr = attr.attr;
    return srq;
}

RNICSIM_EXPORT int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* srq_attr, int srq_attr_mask) {
    return ask<ModifySrq>(srq, {*srq_attr, srq_attr_mask}).error;
}

RNICSIM_EXPORT int ibv_query_srq(ibv_srq* srq, ibv_srq_attr* srq_attr) {
    const auto [error, attr] = ask<QuerySrq>(srq);
    if (error == 0) *srq_attr = attr;
    return error;
}

RNICSIM_EXPORT int ibv_destroy_srq(ibv_srq* srq) {
    const auto [error, taken] = ask<Destroy>(srq, Kind::srq);
    if (error != 0) return error;
    await_acknowledged(srq, srq->events_completed, taken.asynchronous);
    delete static_cast<Srq*>(srq);
    return 0;
}

}  // namespace rnicsim::preload::verbs
