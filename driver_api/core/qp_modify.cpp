// Changing and reading a QP's attributes.
#include <algorithm>
#include <utility>

#include "driver_api/core/device.h"
#include "driver_api/core/iwarp.h"
#include "driver_api/core/qp_transitions.h"

namespace rnicsim {
namespace {

using core::Device;
using core::device_of;
using core::Qp;

constexpr u32 max_24_bits = 0xffffff;

int check_transition(const Qp& qp, const ib_qp_attr& attr, int mask) {
    const ib_qp_state from = (mask & IB_QP_CUR_STATE) != 0 ? attr.cur_qp_state : qp.attr.qp_state;
    // Linux 6.12's table has a rate limit only for raw packet QPs. Here any move to RTS takes one.
    if (attr.qp_state == IB_QPS_RTS) mask &= ~IB_QP_RATE_LIMIT;
    std::string fault = core::transition_fault(from, attr.qp_state, qp.qp_type, mask);
    if (fault.empty() && (mask & IB_QP_ALT_PATH) != 0) fault = "RoCE has no alternate path";
    if (fault.empty()) return 0;
    return device_of(qp).log.fail(-EINVAL, "ib_modify_qp: QP {:#x} from {} to {}: {}", qp.number,
                                  core::name(from), core::name(attr.qp_state), fault);
}

int check_values(const Qp& qp, const ib_qp_attr& attr, int mask, std::string_view who) {
    constexpr int ignored_access = IB_ACCESS_OPTIONAL | IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT;
    const Device& device = device_of(qp);
    const ib_device_attr& limits = device.attrs;
    const auto has = [&](int bit) { return (mask & bit) != 0; };
    if (const int error = has(IB_QP_AV) ? core::check_path(device, who, attr.ah_attr) : 0) return error;
    return core::check_ranges(
        device.log, who,
        {{"qp_access_flags", attr.qp_access_flags & ~ignored_access, 0, IB_ZERO_BASED - 1,
          has(IB_QP_ACCESS_FLAGS)},
         {"pkey_index", attr.pkey_index, 0, limits.max_pkeys - 1, has(IB_QP_PKEY_INDEX)},
         {"port_num", attr.port_num, 1, device.phys_port_cnt, has(IB_QP_PORT)},
         {"port_num (which only a move to INIT changes)", attr.port_num, qp.port, qp.port,
          has(IB_QP_PORT) && attr.qp_state != IB_QPS_INIT},
         {"ah_attr.port_num (the QP's port)", attr.ah_attr.port_num, qp.port, qp.port, has(IB_QP_AV)},
         {"path_mtu (an ib_mtu that fits the Ethernet MTU)", attr.path_mtu, IB_MTU_256,
          iboe_get_mtu(device.ethernet_mtu(qp.port)), has(IB_QP_PATH_MTU)},
         {"dest_qp_num", attr.dest_qp_num, 0, max_24_bits, has(IB_QP_DEST_QPN)},
         {"timeout", attr.timeout, 0, 31, has(IB_QP_TIMEOUT)},
         {"retry_cnt", attr.retry_cnt, 0, 7, has(IB_QP_RETRY_CNT)},
         {"rnr_retry", attr.rnr_retry, 0, 7, has(IB_QP_RNR_RETRY)},
         {"min_rnr_timer", attr.min_rnr_timer, 0, 31, has(IB_QP_MIN_RNR_TIMER)},
         {"max_rd_atomic", attr.max_rd_atomic, 0, limits.max_qp_init_rd_atom, has(IB_QP_MAX_QP_RD_ATOMIC)},
         {"max_dest_rd_atomic", attr.max_dest_rd_atomic, 0, limits.max_qp_rd_atom,
          has(IB_QP_MAX_DEST_RD_ATOMIC)}});
}

void cut_psn(const Qp& qp, u32& psn) {
    if (psn > max_24_bits)
        device_of(qp).log.warn("ib_modify_qp: QP {:#x}: PSN {:#x} is cut to 24 bits", qp.number, psn);
    psn &= max_24_bits;
}

void remember(Qp& qp, const ib_qp_attr& attr, int mask) {
    if (attr.qp_state == IB_QPS_RESET) qp.attr = {.cap = qp.attr.cap};
    const auto keep = [&](int bit, auto field) {
        if ((mask & bit) != 0) qp.attr.*field = attr.*field;
    };
    qp.attr.qp_state = attr.qp_state;
    keep(IB_QP_ACCESS_FLAGS, &ib_qp_attr::qp_access_flags);
    keep(IB_QP_PORT, &ib_qp_attr::port_num);
    keep(IB_QP_AV, &ib_qp_attr::ah_attr);
    keep(IB_QP_DEST_QPN, &ib_qp_attr::dest_qp_num);
    keep(IB_QP_EN_SQD_ASYNC_NOTIFY, &ib_qp_attr::en_sqd_async_notify);
    keep(IB_QP_PATH_MTU, &ib_qp_attr::path_mtu);
    keep(IB_QP_PATH_MIG_STATE, &ib_qp_attr::path_mig_state);
    qp.attr.ah_attr.grh.sgid_attr = nullptr;  // a query hands out no reference
    if ((mask & IB_QP_PORT) != 0) qp.port = attr.port_num;
}

// The device moves UC and UD QPs to SQE unseen, and would take a change within RTS for the way back.
int refresh_state(Qp& qp, const ib_qp_attr& attr, int mask) {
    const bool unreliable = qp.qp_type == IB_QPT_UC || core::sends_datagrams(qp.qp_type);
    const bool sending = qp.attr.qp_state == IB_QPS_RTS || qp.attr.qp_state == IB_QPS_SQD;
    const bool stops =
        (mask & IB_QP_STATE) != 0 && (attr.qp_state == IB_QPS_RESET || attr.qp_state == IB_QPS_ERR);
    return unreliable && sending && !stops ? qp.hardware->query(qp.attr) : 0;
}

// Adds what the device needs and the verbs leave unsaid.
void complete(const Qp& qp, ib_qp_attr& attr, int& mask) {
    if ((mask & IB_QP_RQ_PSN) != 0) cut_psn(qp, attr.rq_psn);
    if ((mask & IB_QP_SQ_PSN) != 0) cut_psn(qp, attr.sq_psn);
    if ((mask & IB_QP_DEST_QPN) == 0) attr.dest_qp_num = qp.attr.dest_qp_num;
    if (attr.qp_state != IB_QPS_INIT) mask &= ~IB_QP_PORT;
    if (qp.qp_type == IB_QPT_GSI && attr.qp_state == IB_QPS_INIT) {
        attr.port_num = qp.port;
        mask |= IB_QP_PORT;
    }
    if (core::sends_datagrams(qp.qp_type) && (mask & IB_QP_PORT) != 0) {
        attr.path_mtu = std::max(iboe_get_mtu(device_of(qp).ethernet_mtu(attr.port_num)), IB_MTU_256);
        mask |= IB_QP_PATH_MTU;
    }
}

int modify(Qp& qp, ib_qp_attr attr, int mask) {
    const std::string who = fmt::format("ib_modify_qp: QP {:#x}", qp.number);
    if (const int error = refresh_state(qp, attr, mask)) return error;
    if ((mask & IB_QP_STATE) == 0)
        attr.qp_state = (mask & IB_QP_CUR_STATE) != 0 ? attr.cur_qp_state : qp.attr.qp_state;
    if (const int error = check_transition(qp, attr, mask)) return error;
    if (const int error = check_values(qp, attr, mask, who)) return error;
    complete(qp, attr, mask);
    GidHandle source;
    if ((mask & IB_QP_AV) != 0) {
        if (const int error = core::resolve_path(*qp.device, attr.ah_attr, source, who)) return error;
    }

    const int error = qp.hardware->modify(attr, mask);
    if (error == -ESTALE) {
        if (const int failure = qp.hardware->query(qp.attr)) return failure;
        return device_of(qp).log.fail(-EINVAL, "{} cannot go to {}: the device has it in {}{}", who,
                                      core::name(attr.qp_state), core::name(qp.attr.qp_state),
                                      qp.attr.sq_draining != 0 ? ", still draining" : "");
    }
    if (error != 0) return error;
    remember(qp, attr, mask);
    if (source) qp.source = std::move(source);
    qp.av_sgid_attr = qp.source.get();
    if (attr.qp_state == IB_QPS_RESET && qp.on_end) std::exchange(qp.on_end, nullptr)();
    return 0;
}

}  // namespace

int ib_modify_qp(ib_qp* qp, ib_qp_attr* qp_attr, int qp_attr_mask) {
    if (qp_attr == nullptr) return -EINVAL;
    return core::exclusively<Qp>(qp, "ib_modify_qp", [&](Qp& pair) {
        return device_of(pair).iwarp != nullptr ? core::modify_iwarp_qp(pair, *qp_attr, qp_attr_mask)
                                                : modify(pair, *qp_attr, qp_attr_mask);
    });
}

int ib_query_qp(ib_qp* qp, ib_qp_attr* qp_attr, int /*qp_attr_mask*/, ib_qp_init_attr* qp_init_attr) {
    if (qp_attr == nullptr) return -EINVAL;
    return core::exclusively<Qp>(qp, "ib_query_qp", [&](Qp& pair) {
        if (const int error = pair.hardware->query(pair.attr)) return error;
        *qp_attr = pair.attr;
        qp_attr->cur_qp_state = pair.attr.qp_state;
        if (qp_init_attr != nullptr) {
            *qp_init_attr = {qp->event_handler, qp->qp_context,  qp->send_cq, qp->recv_cq, qp->srq, qp->xrcd,
                             pair.attr.cap,     pair.signalling, qp->qp_type, 0,           qp->port};
        }
        return 0;
    });
}

}  // namespace rnicsim
