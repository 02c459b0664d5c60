// Synchronous ids that are made from an rdma_addrinfo.
#include <rdma/rdma_verbs.h>

#include <utility>

#include "testbench/exec/preload/cm/id.h"

namespace rnicsim::preload::cm {
namespace {

constexpr int endpoint_timeout_ms = 2000;

// Both keep librdmacm's convention.
int open_passive(Id& id, const rdma_addrinfo& where, ibv_pd* pd, const ibv_qp_init_attr* attr) {
    if (rdma_bind_addr(&id, where.ai_src_addr) != 0) return -1;
    if (pd != nullptr) id.pd = pd;
    if (attr != nullptr) id.request_qp.emplace(*attr).qp_type = id.qp_type;
    return 0;
}

int open_active(Id& id, const rdma_addrinfo& where, ibv_pd* pd, ibv_qp_init_attr* attr) {
    if (rdma_resolve_addr(&id, where.ai_src_addr, where.ai_dst_addr, endpoint_timeout_ms) != 0 ||
        rdma_resolve_route(&id, endpoint_timeout_ms) != 0)
        return -1;
    if (attr == nullptr) return 0;
    attr->qp_type = id.qp_type;
    return rdma_create_qp(&id, pd, attr);
}

}  // namespace

RNICSIM_EXPORT int rdma_create_ep(rdma_cm_id** id, rdma_addrinfo* res, ibv_pd* pd,
                                  ibv_qp_init_attr* qp_init_attr) {
    rdma_cm_id* made = nullptr;
    if (const int error = create_id(nullptr, nullptr, static_cast<rdma_port_space>(res->ai_port_space),
                                    static_cast<ibv_qp_type>(res->ai_qp_type), made))
        return result(error);
    const bool passive = (res->ai_flags & RAI_PASSIVE) != 0;
    if ((passive ? open_passive(own(made), *res, pd, qp_init_attr)
                 : open_active(own(made), *res, pd, qp_init_attr)) != 0) {
        const int error = errno;
        rdma_destroy_ep(made);
        return result(error);
    }
    *id = made;
    return 0;
}

RNICSIM_EXPORT void rdma_destroy_ep(rdma_cm_id* id) {
    if (id->qp != nullptr) rdma_destroy_qp(id);
    if (id->srq != nullptr) rdma_destroy_srq(id);
    rdma_destroy_id(id);
}

RNICSIM_EXPORT int rdma_get_request(rdma_cm_id* listen, rdma_cm_id** id) {
    Id& listener = own(listen);
    if (!listener.synchronous) return result(EINVAL);
    if (const int error = await_outcome(listener, 0)) return result(error);
    if (listener.event->event != RDMA_CM_EVENT_CONNECT_REQUEST) return result(EINVAL);
    rdma_cm_id* child = listener.event->id;
    child->event = std::exchange(listener.event, nullptr);
    std::optional<ibv_qp_init_attr> attr = listener.request_qp;
    if (attr && rdma_create_qp(child, listener.pd, &*attr) != 0) {
        const int error = errno;
        rdma_destroy_id(child);
        return result(error);
    }
    *id = child;
    return 0;
}

}  // namespace rnicsim::preload::cm
