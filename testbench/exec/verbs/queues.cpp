// QPs, SRQs, XRC domains and address handles.
#include <fcntl.h>
#include <rnicsim/driver.h>
#include <rnicsim/rdma/ece.h>

#include "testbench/exec/verbs/convert.h"
#include "testbench/exec/verbs/handlers.h"

namespace rnicsim::exec::verbs {
namespace {

int open_xrcd(const Asked& asked, const XrcdName& name, Made& made) {
    auto& known = asked.device.xrc_domains;
    const std::pair file(name.device, name.inode);
    std::erase_if(known,
                  [](const auto& each) { return each.second.expired() || each.second.lock()->handles == 0; });
    const auto xrcd = std::make_shared<Xrcd>();
    if (name.shared && known.contains(file)) {
        if ((name.open_flags & O_EXCL) != 0) return -EINVAL;
        xrcd->shared = known[file].lock();
    } else {
        if (name.shared && (name.open_flags & O_CREAT) == 0) return -EAGAIN;
        ib_xrcd* domain = ib_alloc_xrcd(asked.device.ib);
        if (IS_ERR(domain)) return PTR_ERR_OR_ZERO(domain);
        xrcd->shared = std::make_shared<SharedXrcd>(SharedXrcd{domain});
        if (name.shared) known[file] = xrcd->shared;
    }
    ++xrcd->shared->handles;
    return asked.add(xrcd->shared->ib, made.handle, xrcd);
}

int create_srq(const Asked& asked, const SrqShape& shape, MadeSrq& result) {
    const auto srq = std::make_shared<Srq>();
    srq->cookie = shape.cookie;
    srq->xrcd = asked.find<Xrcd>(shape.xrcd);
    ib_srq_init_attr init{
        .event_handler = [](ib_event* event, void* self) { static_cast<Srq*>(self)->report(event->event); },
        .srq_context = srq.get(),
        .attr = std::bit_cast<ib_srq_attr>(shape.attr),
        .srq_type = shape.xrcd != 0 ? IB_SRQT_XRC : IB_SRQT_BASIC,
        .ext = {asked.ib<Cq>(shape.cq), {asked.ib<Xrcd>(shape.xrcd)}}};
    if (const int error = asked.add(ib_create_srq(asked.ib<Pd>(), &init), result.made.handle, srq))
        return error;
    if (srq->xrcd) ++srq->xrcd->users;
    result.made.number = srq->ib->ext.xrc.srq_num;
    result.attr = std::bit_cast<ibv_srq_attr>(init.attr);
    return 0;
}

int modify_srq(const Asked& asked, const SrqChange& change, None& /*result*/) {
    auto attr = std::bit_cast<ib_srq_attr>(change.attr);
    return ib_modify_srq(asked.ib<Srq>(), &attr, change.mask);
}

int query_srq(const Asked& asked, const None& /*arguments*/, ibv_srq_attr& result) {
    ib_srq_attr attr{};
    const int error = ib_query_srq(asked.ib<Srq>(), &attr);
    result = std::bit_cast<ibv_srq_attr>(attr);
    return error;
}

void on_qp_event(ib_event* event, void* shared) {
    for (Qp* handle : static_cast<SharedQp*>(shared)->handles) handle->report(event->event);
}

Made add_qp_handle(const Asked& asked, std::shared_ptr<SharedQp> shared, std::shared_ptr<Xrcd> xrcd,
                   u64 cookie) {
    const auto qp = std::make_shared<Qp>();
    qp->ib = shared->ib;
    qp->cookie = cookie;
    shared->handles.push_back(qp.get());
    if (xrcd) {
        ++xrcd->users;
        xrcd->shared->targets[qp->ib->qp_num] = shared;
    }
    qp->shared = std::move(shared);
    qp->xrcd = std::move(xrcd);
    return {asked.add(qp), qp->ib->qp_num};
}

int create_qp(const Asked& asked, const QpShape& shape, MadeQp& result) {
    if (shape.type == IB_QPT_GSI || (shape.srq != 0 && asked.ib<Srq>(shape.srq) == nullptr)) return -EINVAL;
    const auto shared = std::make_shared<SharedQp>();
    const auto xrcd = shape.type == IB_QPT_XRC_TGT ? asked.find<Xrcd>(shape.xrcd) : nullptr;
    ib_qp_init_attr init{.event_handler = on_qp_event,
                         .qp_context = shared.get(),
                         .send_cq = asked.ib<Cq>(shape.send_cq),
                         .recv_cq = asked.ib<Cq>(shape.recv_cq),
                         .srq = asked.ib<Srq>(shape.srq),
                         .xrcd = asked.ib<Xrcd>(shape.xrcd),
                         .cap = std::bit_cast<ib_qp_cap>(shape.cap),
                         .sq_sig_type = shape.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
                         .qp_type = ib_qp_type{shape.type},
                         .create_flags = shape.create_flags};
    shared->ib = ib_create_qp(asked.ib<Pd>(shape.pd), &init);
    if (IS_ERR(shared->ib)) return PTR_ERR_OR_ZERO(shared->ib);
    result = {add_qp_handle(asked, shared, xrcd, shape.cookie), std::bit_cast<ibv_qp_cap>(init.cap)};
    return 0;
}

int open_qp(const Asked& asked, const TargetName& name, Made& made) {
    const auto xrcd = asked.find<Xrcd>(asked.subject);
    if (!xrcd || !xrcd->shared->targets.contains(name.qp_num)) return -EINVAL;
    made = add_qp_handle(asked, xrcd->shared->targets[name.qp_num].lock(), xrcd, name.cookie);
    return 0;
}

int modify_qp(const Asked& asked, const QpChange& change, None& /*result*/) {
    ib_qp* qp = asked.ib<Qp>();
    if (qp == nullptr) return -EINVAL;
    // As in Linux, what half of an XRC pair has no use for is ignored.
    int mask = change.mask;
    if (qp->qp_type == IB_QPT_XRC_INI) mask &= ~(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
    if (qp->qp_type == IB_QPT_XRC_TGT) mask &= ~(IB_QP_MAX_QP_RD_ATOMIC | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY);
    ib_qp_attr attr = to_kernel(change.attr);
    return ib_modify_qp(qp, &attr, mask);
}

int query_qp(const Asked& asked, const None& /*arguments*/, ibv_qp_attr& result) {
    ib_qp_attr attr{};
    const int error = ib_query_qp(asked.ib<Qp>(), &attr, ~0, nullptr);
    result = to_user(attr);
    return error;
}

int query_ece(const Asked& asked, const None& /*arguments*/, ::ibv_ece& result) {
    ibv_ece ece{};
    const int error = ibv_query_ece(asked.ib<Qp>(), &ece);
    result = std::bit_cast<::ibv_ece>(ece);
    return -error;
}

int set_ece(const Asked& asked, const ::ibv_ece& wanted, ::ibv_ece& result) {
    auto ece = std::bit_cast<ibv_ece>(wanted);
    const int error = ibv_set_ece(asked.ib<Qp>(), &ece);
    result = std::bit_cast<::ibv_ece>(ece);
    return -error;
}

int set_membership(const Asked& asked, const Membership& change, None& /*result*/) {
    const auto qp = asked.find<Qp>(asked.subject);
    if (!qp) return -EINVAL;
    const ib_gid group = to_kernel(change.group);
    if (const int error = (change.member ? ib_attach_mcast : ib_detach_mcast)(qp->ib, &group, 0))
        return error;
    std::erase_if(qp->shared->groups,
                  [&](const ib_gid& each) { return std::memcmp(each.raw, group.raw, sizeof group) == 0; });
    if (change.member) qp->shared->groups.push_back(group);
    return 0;
}

int create_ah(const Asked& asked, const ibv_ah_attr& attr, Made& made) {
    rdma_ah_attr path = to_kernel(attr);
    return asked.add<Ah>(rdma_create_ah(asked.ib<Pd>(), &path, RDMA_CREATE_AH_SLEEPABLE), made.handle);
}

// An ibv_wc does not say on which VLAN the datagram came, so each netdev's is tried.
int path_from_wc(const Asked& asked, const Arrival& arrival, ibv_ah_attr& result) {
    const auto grh = std::bit_cast<ib_grh>(arrival.grh);
    const std::vector<net_device*> netdevs = asked.device.host.driver()->net().netdevs();
    for (const net_device* netdev : netdevs) {
        const ib_wc wc{.wc_flags = static_cast<int>(arrival.wc_flags & IB_WC_GRH) | IB_WC_WITH_VLAN,
                       .vlan_id = rnic_wire_vlan(*netdev)};
        rdma_ah_attr path{};
        const int error = ib_init_ah_attr_from_wc(asked.device.ib, arrival.port, &wc, &grh, &path);
        if (error == -ENOENT) continue;
        result = to_user(path);
        rdma_destroy_ah_attr(&path);
        return error;
    }
    return -ENOENT;
}

}  // namespace

void add_queues(Handlers& handlers) {
    handlers.on<OpenXrcd>(open_xrcd);
    handlers.on<CreateSrq>(create_srq);
    handlers.on<ModifySrq>(modify_srq);
    handlers.on<QuerySrq>(query_srq);
    handlers.on<CreateQp>(create_qp);
    handlers.on<OpenQp>(open_qp);
    handlers.on<ModifyQp>(modify_qp);
    handlers.on<QueryQp>(query_qp);
    handlers.on<QueryEce>(query_ece);
    handlers.on<SetEce>(set_ece);
    handlers.on<SetMembership>(set_membership);
    handlers.on<CreateAh>(create_ah);
    handlers.on<PathFromWc>(path_from_wc);
}

}  // namespace rnicsim::exec::verbs
