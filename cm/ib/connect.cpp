// Making a connection: REQ, MRA, REP and RTU.
#include <bit>
#include <cstdlib>

#include "cm/ib/agent.h"
#include "driver_api/core/addresses.h"

namespace rnicsim {
namespace cm::ib {
namespace {

using core::to_address;
using core::to_gid;
using mad::Answered;

constexpr u32 max_24_bits = 0xffffff;
constexpr u8 max_exponent = 31;

// The exponent of a round trip plus the peer's delay, rounded up if the two are close.
u8 ack_timeout(int round_trip, int delay) {
    const int close = std::abs(round_trip - delay) <= 1 ? 1 : 0;
    return static_cast<u8>(std::min<int>(std::max(round_trip, delay) + close, max_exponent));
}

mad::Path on_the_wire(const sa_path_rec& path) {
    const bool routed = path.hop_limit > 1;
    const u16 lid = routed ? 0xffff : 0;
    return {.local_lid = lid,
            .remote_lid = lid,
            .local_gid = to_address(path.sgid),
            .remote_gid = to_address(path.dgid),
            .flow_label = be32_to_cpu(path.flow_label),
            .rate = path.rate,
            .traffic_class = path.traffic_class,
            .hop_limit = path.hop_limit,
            .sl = path.sl,
            .subnet_local = !routed,
            .ack_timeout = ack_timeout(path.packet_life_time + 1, ack_delay)};
}

int check(const Id& id, const ib_cm_req_param& param) {
    constexpr const char* call = "ib_send_cm_req";
    const core::Log& log = id.agent->device.log;
    if (param.primary_path == nullptr || param.alternate_path != nullptr)
        return log.fail(-EINVAL, "{}: it needs a primary path, and RoCE has no alternate one", call);
    if (param.qp_type != IB_QPT_RC && param.qp_type != IB_QPT_UC && param.qp_type != IB_QPT_XRC_INI)
        return log.fail(-EINVAL, "{}: qp_type must be RC, UC or XRC_INI", call);
    const sa_path_rec& path = *param.primary_path;
    return core::check_ranges(
        log, call,
        {{"the path's mtu", path.mtu, IB_MTU_256, IB_MTU_4096},
         {"the path's sl", path.sl, 0, 15},
         {"the path's flow_label", be32_to_cpu(path.flow_label), 0, 0xfffff},
         {"the path's packet_life_time", path.packet_life_time, 0, max_exponent},
         {"remote_cm_response_timeout", param.remote_cm_response_timeout, 0, max_exponent},
         {"local_cm_response_timeout", param.local_cm_response_timeout, 0, max_exponent},
         {"retry_count", param.retry_count, 0, 7},
         {"rnr_retry_count", param.rnr_retry_count, 0, 7},
         {"max_cm_retries", param.max_cm_retries, 0, 15}});
}

mad::Req make_req(const Id& id, const ib_cm_req_param& param) {
    const bool xrc = param.qp_type == IB_QPT_XRC_INI;
    mad::Req req{.local_id = id.number(),
                 .vendor_id = param.ece.vendor_id,
                 .service_id = be64_to_cpu(param.service_id),
                 .ca_guid = std::bit_cast<mad::Bytes<8>>(id.device->node_guid),
                 .qpn = param.qp_num,
                 .initiator_depth = param.initiator_depth,
                 .remote_response_timeout = param.remote_cm_response_timeout,
                 .transport = xrc                          ? mad::Transport::extended
                              : param.qp_type == IB_QPT_UC ? mad::Transport::uc
                                                           : mad::Transport::rc,
                 .flow_control = param.flow_control != 0,
                 .starting_psn = param.starting_psn,
                 .local_response_timeout = param.local_cm_response_timeout,
                 .pkey = be16_to_cpu(param.primary_path->pkey),
                 .mtu = param.primary_path->mtu,
                 .max_retries = param.max_cm_retries,
                 .extended_transport = xrc ? mad::extended_xrc : u8{0},
                 .primary = on_the_wire(*param.primary_path)};
    if (xrc) return req;  // its target sends no requests
    req.responder_resources = param.responder_resources;
    req.retry_count = param.retry_count;
    req.rnr_retry = param.rnr_retry_count;
    req.srq = param.srq != 0;
    return req;
}

void refuse(Agent& agent, const Arrival& arrival, u32 peer_id, Answered answered, ib_cm_rej_reason reason,
            u32 own_id = 0) {
    agent.answer(arrival, mad::Rej{own_id, peer_id, answered, static_cast<u16>(reason)});
}

// A peer that offers a QP again has lost the connection that this end still has with it.
bool ends_stale_connection(Agent& agent, const RemoteKey& qp) {
    const auto old = agent.by_remote_qp.find(qp);
    if (old == agent.by_remote_qp.end()) return false;
    ib_send_cm_dreq(old->second, nullptr, 0);
    return true;
}

// The type of the receiver's QP.
std::optional<ib_qp_type> qp_type_of(const mad::Req& req) {
    if (req.transport == mad::Transport::rc) return IB_QPT_RC;
    if (req.transport == mad::Transport::uc) return IB_QPT_UC;
    if (req.transport == mad::Transport::extended && req.extended_transport == mad::extended_xrc)
        return IB_QPT_XRC_TGT;
    return std::nullopt;
}

std::optional<ib_cm_rej_reason> fault_of(Agent& agent, const Arrival& arrival, const mad::Req& req) {
    const auto guid = std::bit_cast<be64>(req.ca_guid);
    const rdma_ah_attr& back = arrival.back.attr();
    if (agent.in_time_wait({guid, req.local_id}) || ends_stale_connection(agent, {guid, req.qpn}))
        return IB_CM_REJ_STALE_CONN;
    if (!agent.listeners.contains(cpu_to_be64(req.service_id))) return IB_CM_REJ_INVALID_SERVICE_ID;
    if (!qp_type_of(req)) return IB_CM_REJ_INVALID_TRANSPORT_TYPE;
    if (req.primary.remote_gid != to_address(arrival.back.source()->gid) ||
        req.primary.local_gid != to_address(back.grh.dgid))
        return IB_CM_REJ_INVALID_GID;
    if (req.mtu < IB_MTU_256 || req.mtu > iboe_get_mtu(agent.device.ethernet_mtu(back.port_num)))
        return IB_CM_REJ_INVALID_MTU;
    return std::nullopt;
}

void establish(Id& id, ib_cm_event_type event, const Arrival* arrival) {
    id.agent->stop_timer(id);
    id.state = IB_CM_ESTABLISHED;
    id.agent->report(id, event, arrival);
}

}  // namespace

sa_path_rec path_of(const mad::Req& req, const Route& back) {
    const mad::Path& theirs = req.primary;
    sa_path_rec path{.dgid = to_gid(theirs.local_gid),
                     .sgid = to_gid(theirs.remote_gid),
                     .service_id = cpu_to_be64(req.service_id),
                     .flow_label = cpu_to_be32(theirs.flow_label),
                     .hop_limit = back.attr().grh.hop_limit,
                     .traffic_class = theirs.traffic_class,
                     .reversible = 1,
                     .numb_path = 1,
                     .pkey = cpu_to_be16(req.pkey),
                     .sl = theirs.sl,
                     .mtu = req.mtu,
                     .rate = theirs.rate,
                     .packet_life_time = static_cast<u8>(std::max(theirs.ack_timeout - 1, 0)),
                     .roce = {.route_resolved = true},
                     .rec_type = sa_conv_gid_to_pathrec_type(back.source()->gid_type)};
    std::memcpy(path.roce.dmac, back.attr().roce.dmac, sizeof path.roce.dmac);
    return path;
}

void receive(Agent& agent, const Arrival& arrival, const mad::Req& req) {
    const auto guid = std::bit_cast<be64>(req.ca_guid);
    if (const auto known = agent.by_remote_id.find({guid, req.local_id}); known != agent.by_remote_id.end()) {
        if (known->second->state == IB_CM_MRA_REQ_SENT) agent.repeat(*known->second);
        return;
    }
    if (const auto fault = fault_of(agent, arrival, req))
        return refuse(agent, arrival, req.local_id, Answered::req, *fault);

    const Id& listener = *agent.listeners.at(cpu_to_be64(req.service_id));
    Id& id = agent.create_child(listener, arrival, req.local_id);
    sa_path_rec path = path_of(req, arrival.back);
    Route::along(agent.device, path, arrival.back.source(), id.route);
    id.timeout = duration_of(req.local_response_timeout);
    id.max_retries = req.max_retries;
    id.terms = {.qp_type = qp_type_of(req).value_or(IB_QPT_RC),
                .remote_qpn = req.qpn,
                .sq_psn = req.starting_psn,
                .path_mtu = req.mtu,
                .responder_resources = req.initiator_depth,
                .initiator_depth = req.responder_resources,
                .retry_count = req.retry_count,
                .rnr_retry_count = req.rnr_retry,
                .ack_timeout = static_cast<u8>(path.packet_life_time + 1)};
    id.state = IB_CM_REQ_RCVD;
    agent.remember_peer(id, guid);
    agent.report(id, IB_CM_REQ_RECEIVED, &arrival, &listener);
}

void receive(Agent& agent, const Arrival& arrival, const mad::Mra& mra) {
    const bool of_req = mra.answered == Answered::req;
    Id* id = agent.find(mra.remote_id, of_req ? 0 : mra.local_id);
    if (id == nullptr || mra.answered > Answered::rep ||
        id->state != (of_req ? IB_CM_REQ_SENT : IB_CM_REP_SENT))
        return;
    id->state = of_req ? IB_CM_MRA_REQ_RCVD : IB_CM_MRA_REP_RCVD;
    id->interval = duration_of(mra.service_timeout) + duration_of(id->terms.ack_timeout);
    agent.set_timer(*id, id->interval);
    agent.report(*id, IB_CM_MRA_RECEIVED, &arrival);
}

void receive(Agent& agent, const Arrival& arrival, const mad::Rep& rep) {
    Id* id = agent.find(rep.remote_id);
    if (id == nullptr) return;
    if (!id->awaits_rep()) {
        const bool answered = id->is({IB_CM_ESTABLISHED, IB_CM_MRA_REP_SENT});
        if (answered && id->remote_number() == rep.local_id &&
            !std::holds_alternative<mad::Rep>(id->last.body))
            agent.repeat(*id);
        return;
    }
    const auto guid = std::bit_cast<be64>(rep.ca_guid);
    Terms& terms = id->terms;
    const u32 qpn = terms.qp_type == IB_QPT_XRC_INI ? rep.eecn : rep.qpn;
    if (agent.by_remote_id.contains({guid, rep.local_id})) return;
    if (ends_stale_connection(agent, {guid, qpn}))
        return refuse(agent, arrival, rep.local_id, Answered::rep, IB_CM_REJ_STALE_CONN, rep.remote_id);

    agent.stop_timer(*id);
    id->remote_id = cpu_to_be32(rep.local_id);
    terms.remote_qpn = qpn;
    terms.sq_psn = rep.starting_psn;
    // perftest's server names its own device's depths, whatever the REQ said.
    const ib_device_attr& limits = agent.device.attrs;
    terms.responder_resources = static_cast<u8>(std::min<int>(rep.initiator_depth, limits.max_qp_rd_atom));
    terms.initiator_depth =
        static_cast<u8>(std::min<int>(rep.responder_resources, limits.max_qp_init_rd_atom));
    terms.rnr_retry_count = rep.rnr_retry;
    terms.ack_timeout = ack_timeout(terms.ack_timeout, rep.target_ack_delay);
    id->state = IB_CM_REP_RCVD;
    agent.remember_peer(*id, guid);
    agent.report(*id, IB_CM_REP_RECEIVED, &arrival);
}

void receive(Agent& agent, const Arrival& arrival, const mad::Rtu& rtu) {
    Id* id = agent.find(rtu.remote_id, rtu.local_id);
    if (id != nullptr && id->awaits_rtu()) establish(*id, IB_CM_RTU_RECEIVED, &arrival);
}

}  // namespace cm::ib

using namespace cm::ib;

int ib_send_cm_req(ib_cm_id* cm_id, ib_cm_req_param* param) {
    constexpr const char* call = "ib_send_cm_req";
    Id* id = checked(cm_id, call);
    if (id == nullptr || param == nullptr || id->state != IB_CM_IDLE) return -EINVAL;
    if (const int error = check(*id, *param)) return error;
    mad::Req req = make_req(*id, *param);
    if (!fill(*id, call, req.private_data, param->private_data, param->private_data_len)) return -EINVAL;
    sa_path_rec& path = *param->primary_path;
    if (const int error = aim(*id, call, path, param->ppath_sgid_attr)) return error;
    id->service_id = param->service_id;
    id->timeout = 2 * duration_of(path.packet_life_time) + duration_of(param->remote_cm_response_timeout);
    id->max_retries = param->max_cm_retries;
    id->terms = {.qp_type = param->qp_type,
                 .local_qpn = param->qp_num & max_24_bits,
                 .rq_psn = param->starting_psn & max_24_bits,
                 .path_mtu = path.mtu,
                 .responder_resources = param->responder_resources,
                 .initiator_depth = param->initiator_depth,
                 .retry_count = param->retry_count,
                 .ack_timeout = std::min<u8>(path.packet_life_time + 1, max_exponent)};
    id->state = IB_CM_REQ_SENT;
    id->agent->ask(*id, req, param->ece.attr_mod);
    return 0;
}

int ib_send_cm_mra(ib_cm_id* cm_id, u8 service_timeout, const void* private_data, u8 private_data_len) {
    constexpr const char* call = "ib_send_cm_mra";
    Id* id = checked(cm_id, call);
    if (id == nullptr || !id->is({IB_CM_REQ_RCVD, IB_CM_REP_RCVD})) return -EINVAL;
    const bool of_req = id->state == IB_CM_REQ_RCVD;
    mad::Mra mra{id->number(), id->remote_number(), of_req ? Answered::req : Answered::rep, service_timeout};
    if (!fill(*id, call, mra.private_data, private_data, private_data_len)) return -EINVAL;
    id->state = of_req ? IB_CM_MRA_REQ_SENT : IB_CM_MRA_REP_SENT;
    id->last = {id->transaction, mra};
    if ((service_timeout & IB_CM_MRA_FLAG_DELAY) == 0) id->agent->repeat(*id);
    return 0;
}

int ib_send_cm_rep(ib_cm_id* cm_id, ib_cm_rep_param* param) {
    constexpr const char* call = "ib_send_cm_rep";
    Id* id = checked(cm_id, call);
    if (id == nullptr || param == nullptr || !id->owes_rep()) return -EINVAL;
    const bool xrc = id->terms.qp_type == IB_QPT_XRC_TGT;
    mad::Rep rep{.local_id = id->number(),
                 .remote_id = id->remote_number(),
                 .vendor_id = param->ece.vendor_id,
                 .qpn = xrc ? 0 : param->qp_num,
                 .eecn = xrc ? param->qp_num : 0,
                 .starting_psn = param->starting_psn,
                 .responder_resources = param->responder_resources,
                 .initiator_depth = xrc ? u8{0} : param->initiator_depth,
                 .target_ack_delay = ack_delay,
                 .failover = param->failover_accepted,
                 .flow_control = !xrc && param->flow_control != 0,
                 .rnr_retry = param->rnr_retry_count,
                 .srq = xrc || param->srq != 0,
                 .ca_guid = std::bit_cast<mad::Bytes<8>>(id->device->node_guid)};
    if (!fill(*id, call, rep.private_data, param->private_data, param->private_data_len)) return -EINVAL;
    id->terms.local_qpn = param->qp_num & max_24_bits;
    id->terms.rq_psn = param->starting_psn & max_24_bits;
    id->terms.responder_resources = param->responder_resources;
    id->terms.initiator_depth = param->initiator_depth;
    id->state = IB_CM_REP_SENT;
    id->agent->ask(*id, rep, param->ece.attr_mod);
    return 0;
}

int ib_send_cm_rtu(ib_cm_id* cm_id, const void* private_data, u8 private_data_len) {
    constexpr const char* call = "ib_send_cm_rtu";
    Id* id = checked(cm_id, call);
    if (id == nullptr || !id->owes_rtu()) return -EINVAL;
    mad::Rtu rtu{id->number(), id->remote_number()};
    if (!fill(*id, call, rtu.private_data, private_data, private_data_len)) return -EINVAL;
    id->state = IB_CM_ESTABLISHED;
    id->agent->tell(*id, rtu);
    return 0;
}

int ib_cm_notify(ib_cm_id* cm_id, ib_event_type event) {
    Id* id = checked(cm_id, "ib_cm_notify");
    if (id == nullptr || event != IB_EVENT_COMM_EST) return -EINVAL;
    if (!id->awaits_rtu()) return id->state == IB_CM_ESTABLISHED ? -EISCONN : -EINVAL;
    establish(*id, IB_CM_USER_ESTABLISHED, nullptr);
    return 0;
}

}  // namespace rnicsim
