// Listening, connecting and disconnecting.
#include <algorithm>

#include "testbench/exec/preload/cm/id.h"

namespace rnicsim::preload::cm {
namespace {

// What a null conn_param stands for.
constexpr rdma_conn_param default_param{.responder_resources = RDMA_MAX_RESP_RES,
                                        .initiator_depth = RDMA_MAX_INIT_DEPTH,
                                        .retry_count = 7,
                                        .rnr_retry_count = 7};

ucm::PrivateData data_at(const void* data, std::uint8_t length) {
    ucm::PrivateData copy{data != nullptr ? length : std::uint8_t{0}};
    std::copy_n(static_cast<const std::uint8_t*>(data), copy.length, copy.bytes.begin());
    return copy;
}

// A depth of 0xff stands for as much as the device has, but no more than `offered`.
bool settle_depth(std::uint8_t& depth, std::uint8_t offered, std::uint8_t most) {
    if (depth == RDMA_MAX_RESP_RES) depth = std::min(offered, most);
    return depth <= most;
}

int make_terms(const Id& id, const rdma_conn_param* given, bool passive, ucm::Terms& terms) {
    const Device* shared = id.verbs != nullptr ? device() : nullptr;
    if (shared == nullptr || (given == nullptr && id.qp == nullptr && id.ps == RDMA_PS_TCP)) return EINVAL;
    const rdma_conn_param& param = given != nullptr ? *given : default_param;
    terms = {.qp_num = id.qp != nullptr ? id.qp->qp_num : param.qp_num,
             .responder_resources = param.responder_resources,
             .initiator_depth = param.initiator_depth,
             .flow_control = param.flow_control,
             .retry_count = param.retry_count,
             .rnr_retry_count = param.rnr_retry_count,
             .srq = id.qp != nullptr ? id.qp->srq != nullptr : param.srq != 0,
             // A REP repeats the REQ's vendor.
             .ece = {passive ? id.peer_ece.vendor : id.own_ece.vendor, id.own_ece.options},
             .data = data_at(param.private_data, param.private_data_len)};
    const bool fits = settle_depth(terms.responder_resources, passive ? id.responder_resources : 0xff,
                                   shared->most_responder_resources) &&
                      settle_depth(terms.initiator_depth, passive ? id.initiator_depth : 0xff,
                                   shared->most_initiator_depth);
    return fits || id.datagrams() ? 0 : EINVAL;
}

int accept_request(Id& id, const rdma_conn_param* param) {
    ucm::Terms terms{};
    if (const int error = make_terms(id, param, true, terms)) return error;
    if (id.datagrams()) return call(ucm::Accept{{}, id.handle, terms}).error;
    if (const int error = connect_qp(id, terms.responder_resources, terms.initiator_depth)) return error;
    const int error = call(ucm::Accept{{}, id.handle, terms}).error;
    if (error != 0) move_qp(id, IBV_QPS_ERR);
    return await_outcome(id, error);
}

int reject_request(rdma_cm_id* id, bool for_ece, const void* data, std::uint8_t length) {
    return result(call(ucm::Reject{{}, own(id).handle, for_ece, data_at(data, length)}).error);
}

}  // namespace

int conclude_connection(Id& id) {
    const bool answered = id.peer_ece.vendor != 0;
    int error = answered && id.peer_ece.vendor != id.own_ece.vendor
                    ? EINVAL
                    : choose_ece(id.qp, {id.own_ece.vendor, answered ? id.peer_ece.options : 0});
    if (error == 0) error = connect_qp(id);
    if (error == 0) error = call(ucm::Establish{{}, id.handle}).error;
    if (error != 0) move_qp(id, IBV_QPS_ERR);
    return error;
}

RNICSIM_EXPORT int rdma_listen(rdma_cm_id* id, int backlog) {
    const ucm::Routed reply = call(ucm::Listen{{}, own(id).handle, backlog});
    if (reply.error == 0) own(id).learn(reply.route);
    return result(reply.error);
}

RNICSIM_EXPORT int rdma_connect(rdma_cm_id* id, rdma_conn_param* conn_param) {
    ucm::Connect request{{}, own(id).handle};
    if (const int error = make_terms(own(id), conn_param, false, request.terms)) return result(error);
    return result(await_outcome(own(id), call(request).error));
}

RNICSIM_EXPORT int rdma_accept(rdma_cm_id* id, rdma_conn_param* conn_param) {
    return result(accept_request(own(id), conn_param));
}

RNICSIM_EXPORT int rdma_establish(rdma_cm_id* id) {
    return result(id->qp != nullptr ? EINVAL : call(ucm::Establish{{}, own(id).handle}).error);
}

RNICSIM_EXPORT int rdma_reject(rdma_cm_id* id, const void* private_data, uint8_t private_data_len) {
    return reject_request(id, false, private_data, private_data_len);
}

RNICSIM_EXPORT int rdma_reject_ece(rdma_cm_id* id, const void* private_data, uint8_t private_data_len) {
    return reject_request(id, true, private_data, private_data_len);
}

RNICSIM_EXPORT int rdma_notify(rdma_cm_id* id, ibv_event_type event) {
    return result(call(ucm::Notify{{}, own(id).handle, event}).error);
}

RNICSIM_EXPORT int rdma_disconnect(rdma_cm_id* id) {
    if (id->verbs == nullptr) return result(EINVAL);
    const bool iwarp = id->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
    if (const int error = move_qp(own(id), iwarp ? IBV_QPS_SQD : IBV_QPS_ERR)) return result(error);
    return result(await_outcome(own(id), call(ucm::Disconnect{{}, own(id).handle}).error));
}

RNICSIM_EXPORT int rdma_set_local_ece(rdma_cm_id* id, ibv_ece* ece) {
    if (id == nullptr || id->qp != nullptr || ece == nullptr || ece->vendor_id == 0 || ece->comp_mask != 0)
        return result(EINVAL);
    own(id).own_ece = {ece->vendor_id, ece->options};
    return 0;
}

RNICSIM_EXPORT int rdma_get_remote_ece(rdma_cm_id* id, ibv_ece* ece) {
    if (id == nullptr || id->qp != nullptr || ece == nullptr) return result(EINVAL);
    *ece = {own(id).peer_ece.vendor, own(id).peer_ece.options, 0};
    return 0;
}

}  // namespace rnicsim::preload::cm
