#include "testbench/exec/cm/translate.h"

#include <rnicsim/rdma/ib_sa.h>

#include <algorithm>

#include "testbench/exec/verbs/convert.h"

namespace rnicsim::exec::ucm {
namespace {

using verbs::to_user;

ibv_sa_path_rec user_record_of(const sa_path_rec& path) {
    constexpr u8 exactly = 2;
    return {.dgid = to_user(path.dgid),
            .sgid = to_user(path.sgid),
            .flow_label = path.flow_label,
            .hop_limit = path.hop_limit,
            .traffic_class = path.traffic_class,
            .reversible = path.reversible,
            .numb_path = path.numb_path,
            .pkey = path.pkey,
            .sl = path.sl,
            .mtu_selector = exactly,
            .mtu = path.mtu,
            .rate_selector = exactly,
            .rate = path.rate,
            .packet_life_time_selector = exactly,
            .packet_life_time = path.packet_life_time};
}

PrivateData copy_of(const void* data, u8 length) {
    PrivateData copy{data != nullptr ? length : u8{0}};
    std::copy_n(static_cast<const u8*>(data), copy.length, copy.bytes.begin());
    return copy;
}

}  // namespace

Route route_of(rdma_cm_id& id) {
    ib_gid own{};
    ib_gid peer{};
    rdma_read_gids(&id, &own, &peer);
    const sa_path_rec* path = id.route.path_rec;
    return {.source = id.route.addr.src_addr,
            .destination = id.route.addr.dst_addr,
            .sgid = to_user(own),
            .dgid = to_user(peer),
            .port = static_cast<u8>(id.port_num),
            .has_path = path != nullptr,
            .path = path != nullptr ? user_record_of(*path) : ibv_sa_path_rec{}};
}

Event event_of(const rdma_cm_id& id, const rdma_cm_event& event) {
    Event result{.type = event.event, .status = event.status};
    if (id.qp_type == IB_QPT_UD) {
        const rdma_ud_param& ud = event.param.ud;
        result.terms = {.qp_num = ud.qp_num, .data = copy_of(ud.private_data, ud.private_data_len)};
        result.path = to_user(ud.ah_attr);
        result.qkey = ud.qkey;
        if (event.event == RDMA_CM_EVENT_MULTICAST_JOIN || event.event == RDMA_CM_EVENT_MULTICAST_ERROR)
            result.group = reinterpret_cast<std::uintptr_t>(ud.private_data);
        return result;
    }
    const rdma_conn_param& conn = event.param.conn;
    result.terms = {.qp_num = conn.qp_num,
                    .responder_resources = conn.responder_resources,
                    .initiator_depth = conn.initiator_depth,
                    .flow_control = conn.flow_control,
                    .retry_count = conn.retry_count,
                    .rnr_retry_count = conn.rnr_retry_count,
                    .srq = conn.srq,
                    .ece = {event.ece.vendor_id, event.ece.attr_mod},
                    .data = copy_of(conn.private_data, conn.private_data_len)};
    return result;
}

rdma_conn_param param_of(const Terms& terms) {
    return {.private_data = terms.data.bytes.data(),
            .private_data_len = terms.data.length,
            .responder_resources = terms.responder_resources,
            .initiator_depth = terms.initiator_depth,
            .flow_control = terms.flow_control,
            .retry_count = terms.retry_count,
            .rnr_retry_count = terms.rnr_retry_count,
            .srq = terms.srq,
            .qp_num = terms.qp_num};
}

}  // namespace rnicsim::exec::ucm
