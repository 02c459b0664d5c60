#include "testbench/exec/verbs/convert.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <limits>

namespace rnicsim::exec::verbs {
namespace {

// UCX passes all ones, and real providers take the low bits.
constexpr u32 flow_label_mask = 0xfffff;

// A program may leave any value in a field that it does not use, and loading that as an enum is undefined.
template <class To, class From>
To same_number(const From& field) {
    static_assert(sizeof(To) == sizeof(From));
    To number{};
    std::memcpy(&number, &field, sizeof number);
    return number;
}

ibv_device_attr basic_attributes(const ib_device& device) {
    const ib_device_attr& attrs = device.attrs;
    constexpr std::int64_t most = std::numeric_limits<int>::max();
    ibv_device_attr attr{
        .node_guid = device.node_guid,
        .sys_image_guid = attrs.sys_image_guid,
        .max_mr_size = attrs.max_mr_size,
        .page_size_cap = attrs.page_size_cap,
        .vendor_id = attrs.vendor_id,
        .vendor_part_id = attrs.vendor_part_id,
        .hw_ver = attrs.hw_ver,
        .max_qp = attrs.max_qp,
        .max_qp_wr = attrs.max_qp_wr,
        .device_cap_flags = static_cast<unsigned>(attrs.device_cap_flags),
        .max_sge = std::min(attrs.max_send_sge, attrs.max_recv_sge),
        .max_sge_rd = attrs.max_sge_rd,
        .max_cq = attrs.max_cq,
        .max_cqe = attrs.max_cqe,
        .max_mr = attrs.max_mr,
        .max_pd = attrs.max_pd,
        .max_qp_rd_atom = attrs.max_qp_rd_atom,
        .max_res_rd_atom =
            static_cast<int>(std::min(std::int64_t{attrs.max_qp} * attrs.max_qp_rd_atom, most)),
        .max_qp_init_rd_atom = attrs.max_qp_init_rd_atom,
        .atomic_cap = static_cast<ibv_atomic_cap>(attrs.atomic_cap),
        .max_mw = attrs.max_mw,
        .max_mcast_grp = attrs.max_mcast_grp,
        .max_mcast_qp_attach = attrs.max_mcast_qp_attach,
        .max_total_mcast_qp_attach = attrs.max_total_mcast_qp_attach,
        .max_ah = attrs.max_ah,
        .max_srq = attrs.max_srq,
        .max_srq_wr = attrs.max_srq_wr,
        .max_srq_sge = attrs.max_srq_sge,
        .max_pkeys = attrs.max_pkeys,
        .phys_port_cnt = static_cast<u8>(device.phys_port_cnt),
    };
    std::snprintf(attr.fw_ver, sizeof attr.fw_ver, "%u.0.0", attrs.hw_ver);
    return attr;
}

// The fields that have the same name and meaning on both sides.
template <class To, class From>
To common_qp_attributes(const From& from) {
    To to{};
    to.qp_state = same_number<decltype(to.qp_state)>(from.qp_state);
    to.cur_qp_state = same_number<decltype(to.cur_qp_state)>(from.cur_qp_state);
    to.path_mtu = same_number<decltype(to.path_mtu)>(from.path_mtu);
    to.path_mig_state = same_number<decltype(to.path_mig_state)>(from.path_mig_state);
    to.qkey = from.qkey;
    to.rq_psn = from.rq_psn;
    to.sq_psn = from.sq_psn;
    to.dest_qp_num = from.dest_qp_num;
    to.qp_access_flags = same_number<decltype(to.qp_access_flags)>(from.qp_access_flags);
    to.cap = std::bit_cast<decltype(to.cap)>(from.cap);
    to.pkey_index = from.pkey_index;
    to.en_sqd_async_notify = from.en_sqd_async_notify;
    to.sq_draining = from.sq_draining;
    to.max_rd_atomic = from.max_rd_atomic;
    to.max_dest_rd_atomic = from.max_dest_rd_atomic;
    to.min_rnr_timer = from.min_rnr_timer;
    to.port_num = static_cast<u8>(from.port_num);
    to.timeout = from.timeout;
    to.retry_cnt = from.retry_cnt;
    to.rnr_retry = from.rnr_retry;
    to.rate_limit = from.rate_limit;
    return to;
}

}  // namespace

ib_gid to_kernel(const ibv_gid& gid) { return std::bit_cast<ib_gid>(gid); }

ibv_gid to_user(const ib_gid& gid) { return std::bit_cast<ibv_gid>(gid); }

rdma_ah_attr to_kernel(const ibv_ah_attr& attr) {
    rdma_ah_attr path{.sl = attr.sl,
                      .static_rate = attr.static_rate,
                      .port_num = attr.port_num,
                      .type = RDMA_AH_ATTR_TYPE_ROCE};
    const ibv_global_route& grh = attr.grh;
    const ib_gid destination = to_kernel(grh.dgid);
    if (attr.is_global != 0)
        rdma_ah_set_grh(&path, &destination, grh.flow_label & flow_label_mask, grh.sgid_index, grh.hop_limit,
                        grh.traffic_class);
    return path;
}

ibv_ah_attr to_user(const rdma_ah_attr& attr) {
    const ib_global_route& grh = attr.grh;
    return {.grh = {to_user(grh.dgid), grh.flow_label, grh.sgid_index, grh.hop_limit, grh.traffic_class},
            .sl = attr.sl,
            .static_rate = attr.static_rate,
            .is_global = (attr.ah_flags & IB_AH_GRH) != 0,
            .port_num = static_cast<u8>(attr.port_num)};
}

ib_qp_attr to_kernel(const ibv_qp_attr& attr) {
    auto converted = common_qp_attributes<ib_qp_attr>(attr);
    converted.ah_attr = to_kernel(attr.ah_attr);
    return converted;
}

ibv_qp_attr to_user(const ib_qp_attr& attr) {
    auto converted = common_qp_attributes<ibv_qp_attr>(attr);
    converted.ah_attr = to_user(attr.ah_attr);
    return converted;
}

ibv_wc to_user(const ib_wc& wc) {
    ibv_wc converted{.wr_id = wc.wr_id,
                     .status = static_cast<ibv_wc_status>(wc.status),
                     .opcode = static_cast<ibv_wc_opcode>(wc.opcode),
                     .vendor_err = wc.vendor_err,
                     .byte_len = wc.byte_len,
                     .qp_num = wc.qp != nullptr ? wc.qp->qp_num : 0,
                     .src_qp = wc.src_qp,
                     .wc_flags = static_cast<unsigned>(wc.wc_flags & (IB_WC_GRH | IB_WC_WITH_IMM)),
                     .pkey_index = wc.pkey_index,
                     .sl = wc.sl};
    converted.imm_data = wc.ex.imm_data;
    if ((wc.wc_flags & IB_WC_WITH_INVALIDATE) != 0) converted.wc_flags |= IBV_WC_WITH_INV;
    // UCX drops a datagram unless `sl` names its header as ConnectX does: 0 a GRH, 1 IPv6, 2 IPv4.
    if ((wc.wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE) != 0)
        converted.sl = wc.network_hdr_type == RDMA_NETWORK_IPV4   ? 2
                       : wc.network_hdr_type == RDMA_NETWORK_IPV6 ? 1
                                                                  : 0;
    return converted;
}

ibv_device_attr_ex to_user(const ib_device& device) {
    const ib_device_attr& attrs = device.attrs;
    ibv_device_attr_ex attr{
        .orig_attr = basic_attributes(device),
        .completion_timestamp_mask = attrs.timestamp_mask,
        .hca_core_clock = attrs.hca_core_clock,
        .device_cap_flags_ex = attrs.device_cap_flags,
        .cq_mod_caps = {attrs.cq_caps.max_cq_moderation_count, attrs.cq_caps.max_cq_moderation_period},
        .max_dm_size = attrs.max_dm_size,
        .phys_port_cnt_ex = device.phys_port_cnt};
    if (device.node_type != RDMA_NODE_RNIC) {
        attr.packet_pacing_caps = {1, std::numeric_limits<u32>::max(),
                                   1U << IBV_QPT_RC | 1U << IBV_QPT_UC | 1U << IBV_QPT_UD};
    }
    return attr;
}

ibv_port_attr to_user(const ib_port_attr& attr, bool roce) {
    return {.state = static_cast<ibv_port_state>(attr.state),
            .max_mtu = static_cast<ibv_mtu>(attr.max_mtu),
            .active_mtu = static_cast<ibv_mtu>(attr.active_mtu),
            .gid_tbl_len = attr.gid_tbl_len,
            .port_cap_flags = IBV_PORT_CM_SUP | (attr.ip_gids ? u32{IBV_PORT_IP_BASED_GIDS} : 0U),
            .max_msg_sz = attr.max_msg_sz,
            .pkey_tbl_len = attr.pkey_tbl_len,
            .max_vl_num = 1,
            .active_width = attr.active_width,
            .active_speed = static_cast<u8>(std::min<int>(attr.active_speed, IB_SPEED_NDR)),
            .phys_state = attr.phys_state,
            .link_layer = IBV_LINK_LAYER_ETHERNET,
            .flags = static_cast<u8>(roce ? IBV_QPF_GRH_REQUIRED : 0)};
}

}  // namespace rnicsim::exec::verbs
