// Making and destroying QPs, and their multicast groups.
#include <rnicsim/rdma/handles.h>

#include <algorithm>

#include "driver_api/core/device.h"

namespace rnicsim {
namespace {

using core::belongs;
using core::checked;
using core::Cq;
using core::device_of;
using core::Pd;
using core::Qp;
using core::Srq;
using core::Xrcd;

constexpr const char* create = "ib_create_qp";

// As in Linux, what a type has no use for is ignored.
void drop_unused(ib_pd*& pd, ib_qp_init_attr& attr) {
    if (attr.qp_type == IB_QPT_XRC_TGT) {
        pd = nullptr;
        attr.send_cq = nullptr;
        attr.cap = {};
    } else {
        attr.xrcd = nullptr;
    }
    if (attr.qp_type == IB_QPT_XRC_TGT || attr.qp_type == IB_QPT_XRC_INI) {
        attr.recv_cq = nullptr;
        attr.srq = nullptr;
    }
    if (attr.recv_cq == nullptr || attr.srq != nullptr) attr.cap.max_recv_wr = attr.cap.max_recv_sge = 0;
}

bool has_its_objects(const core::Device& device, const ib_qp_init_attr& attr) {
    if (attr.qp_type == IB_QPT_XRC_TGT) return belongs<Xrcd>(device, attr.xrcd, create, "xrcd");
    if (!belongs<Cq>(device, attr.send_cq, create, "send_cq")) return false;
    if (attr.qp_type == IB_QPT_XRC_INI) return true;
    return belongs<Cq>(device, attr.recv_cq, create, "recv_cq") &&
           (attr.srq == nullptr || belongs<Srq>(device, attr.srq, create, "srq"));
}

int check(const core::Device& device, const ib_qp_init_attr& attr) {
    constexpr std::array types{IB_QPT_GSI, IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_XRC_INI, IB_QPT_XRC_TGT};
    if (std::find(types.begin(), types.end(), attr.qp_type) == types.end() || attr.create_flags != 0) {
        return device.log.fail(-EOPNOTSUPP,
                               "{}: qp_type must be GSI, RC, UC, UD, XRC_INI or XRC_TGT, and create_flags 0",
                               create);
    }
    if (device.iwarp != nullptr && attr.qp_type != IB_QPT_RC)
        return device.log.fail(-EOPNOTSUPP, "{}: iWARP has only RC QPs", create);
    if (!has_its_objects(device, attr)) return -EINVAL;
    if (attr.srq != nullptr && attr.srq->srq_type != IB_SRQT_BASIC)
        return device.log.fail(-EINVAL, "{}: an XRC SRQ serves only the targets of its domain", create);
    return core::check_ranges(
        device.log, create,
        {{"port_num", attr.port_num, 1, device.phys_port_cnt, attr.qp_type == IB_QPT_GSI},
         {"max_send_wr", attr.cap.max_send_wr, 0, device.attrs.max_qp_wr},
         {"max_recv_wr", attr.cap.max_recv_wr, 0, device.attrs.max_qp_wr},
         {"max_send_sge", attr.cap.max_send_sge, 0, device.attrs.max_send_sge},
         {"max_recv_sge", attr.cap.max_recv_sge, 0, device.attrs.max_recv_sge}});
}

template <class Private, class Public>
auto* use_hardware(Qp& qp, Public* handle) {
    return handle != nullptr ? qp.uses.add(static_cast<Private*>(handle))->hardware.get() : nullptr;
}

ib_qp* make(core::Device& device, ib_pd* pd, const ib_qp_init_attr& attr) {
    Qp& qp = device.qps.take();
    static_cast<ib_qp&>(qp) = {.device = &device,
                               .pd = pd,
                               .send_cq = attr.send_cq,
                               .recv_cq = attr.recv_cq,
                               .srq = attr.srq,
                               .xrcd = attr.xrcd,
                               .event_handler = attr.event_handler,
                               .qp_context = attr.qp_context,
                               .port = attr.qp_type == IB_QPT_GSI ? attr.port_num : 0,
                               .qp_type = attr.qp_type};
    qp.attr.cap = attr.cap;
    qp.signalling = attr.sq_sig_type;
    const core::Provider::QpRequest request{qp,
                                            qp.attr.cap,
                                            pd != nullptr ? qp.uses.add(static_cast<Pd*>(pd))->number
                                                          : qp.uses.add(static_cast<Xrcd*>(qp.xrcd))->number,
                                            use_hardware<Cq>(qp, qp.send_cq),
                                            use_hardware<Cq>(qp, qp.recv_cq),
                                            use_hardware<Srq>(qp, qp.srq),
                                            qp.signalling == IB_SIGNAL_ALL_WR};
    if (const int error = core::admit(qp, device.qps, device.provider->create_qp(request, qp.hardware)))
        return ERR_PTR(error);
    qp.qp_num = qp.qp_type == IB_QPT_GSI ? 1 : qp.number;
    return &qp;
}

int set_membership(ib_qp* handle, const ib_gid* gid, bool member, const char* call) {
    if (gid == nullptr) return -EINVAL;
    return core::exclusively<Qp>(handle, call, [&, group = *gid](Qp& qp) {
        const core::Log& log = device_of(qp).log;
        if (qp.qp_type != IB_QPT_UD) return log.fail(-EINVAL, "{}: QP {:#x} is not a UD QP", call, qp.number);
        if (!core::multicast_mac(group))
            return log.fail(-EINVAL, "{}: the GID is no multicast address", call);
        const auto place = std::find_if(qp.groups.begin(), qp.groups.end(), [&](const ib_gid& each) {
            return std::equal(each.raw, std::end(each.raw), group.raw);
        });
        if ((place != qp.groups.end()) == member)
            return member ? 0
                          : log.fail(-EINVAL, "{}: QP {:#x} is not attached to this group", call, qp.number);
        if (const int error = qp.hardware->set_membership(group, member)) return error;
        if (member) {
            qp.groups.push_back(group);
        } else {
            qp.groups.erase(place);
        }
        return 0;
    });
}

}  // namespace

ib_qp* ib_create_qp(ib_pd* pd, ib_qp_init_attr* init_attr) {
    if (init_attr == nullptr) return ERR_PTR(-EINVAL);
    const bool without_pd = pd == nullptr && init_attr->qp_type == IB_QPT_XRC_TGT;
    if (without_pd ? IS_ERR_OR_NULL(init_attr->xrcd) : checked<Pd>(pd, create) == nullptr)
        return ERR_PTR(-EINVAL);
    core::Device& device = without_pd ? device_of(*init_attr->xrcd) : device_of(*pd);
    ib_qp_init_attr attr = *init_attr;
    drop_unused(pd, attr);
    if (const int error = check(device, attr)) return ERR_PTR(error);
    ib_qp* qp = make(device, pd, attr);
    if (!IS_ERR(qp)) init_attr->cap = static_cast<Qp*>(qp)->attr.cap;
    return qp;
}

int ib_destroy_qp(ib_qp* qp) {
    constexpr const char* call = "ib_destroy_qp";
    if (IS_ERR_OR_NULL(qp)) return -EINVAL;
    core::Device& device = device_of(*qp);
    // A handler may be about to modify the QP, so it gets to finish before the lock is taken.
    if (!core::wait_for_handlers(device, static_cast<Qp*>(qp)->running_handlers))
        return core::refuse_busy_handler(*static_cast<Qp*>(qp), call);
    return core::exclusively<Qp>(qp, call, [&](Qp& pair) {
        if (!pair.groups.empty()) {
            return device.log.fail(-EBUSY, "{}: QP {:#x} is attached to a multicast group; detach it first",
                                   call, pair.number);
        }
        if (const int error = retire(pair, device.qps, call)) return error;
        pair.av_sgid_attr = nullptr;
        pair.source.reset();
        if (pair.on_end) std::exchange(pair.on_end, nullptr)();
        return 0;
    });
}

int ib_attach_mcast(ib_qp* qp, const ib_gid* gid, u16 /*lid*/) {
    return set_membership(qp, gid, true, "ib_attach_mcast");
}

int ib_detach_mcast(ib_qp* qp, const ib_gid* gid, u16 /*lid*/) {
    return set_membership(qp, gid, false, "ib_detach_mcast");
}

void detail::destroy_later(ib_qp* qp) {
    qp->event_handler = nullptr;
    device_of(*qp).destroy_later([qp] {
        // Nobody is left to detach it, as when a program ends on Linux.
        const std::vector<ib_gid> groups = static_cast<Qp*>(qp)->groups;
        for (const ib_gid& group : groups) ib_detach_mcast(qp, &group, 0);
        ib_destroy_qp(qp);
    });
}

}  // namespace rnicsim
