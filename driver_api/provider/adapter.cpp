// What the device can do, in the terms of the verbs.
#include "driver_api/provider/adapter.h"

#include <limits>

#include "driver_api/provider/connections.h"

namespace rnicsim::provider {
namespace {

constexpr u32 min_page_shift = 12;
constexpr u32 max_page_shift = 30;
constexpr int unlimited = std::numeric_limits<int>::max();

constexpr u64 capabilities = IB_DEVICE_UD_AV_PORT_ENFORCE | IB_DEVICE_CURR_QP_STATE_MOD |
                             IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
                             IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_MEM_WINDOW | IB_DEVICE_XRC |
                             IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_MEM_WINDOW_TYPE_2B |
                             IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_FLUSH_PERSISTENT | IB_DEVICE_ATOMIC_WRITE;

ib_device_attr attributes_of(const abi::DeviceLimits& limits) {
    return {
        .max_mr_size = u64{abi::max_key_pages} << min_page_shift,
        .page_size_cap = (u64{2} << max_page_shift) - (u64{1} << min_page_shift),
        .vendor_id = abi::device_id >> 16U,
        .vendor_part_id = abi::device_id,
        .hw_ver = abi::abi_version,
        .max_qp = static_cast<int>(limits.max_qps()),
        .max_qp_wr = 1 << abi::max_log_queue_size,
        .device_cap_flags = capabilities,
        .kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
        .max_send_sge = abi::max_sges,
        .max_recv_sge = abi::max_sges,
        .max_sge_rd = abi::max_sges,
        .max_cq = static_cast<int>(limits.max_cqs()),
        .max_cqe = 1 << abi::max_log_cq_size,
        .max_mr = static_cast<int>(limits.max_keys()),
        .max_pd = static_cast<int>(abi::CreateQp{}.set_pd(~0U).pd()),
        .max_qp_rd_atom = static_cast<int>(limits.max_rd_atomic()),
        .max_qp_init_rd_atom = static_cast<int>(limits.max_rd_atomic()),
        .atomic_cap = IB_ATOMIC_HCA,
        .max_mw = static_cast<int>(limits.max_keys()),
        .max_mcast_grp = unlimited,
        .max_mcast_qp_attach = static_cast<int>(limits.max_qps()),
        .max_total_mcast_qp_attach = unlimited,
        .max_ah = unlimited,
        .max_srq = static_cast<int>(limits.max_srqs()),
        .max_srq_wr = 1 << abi::max_log_queue_size,
        .max_srq_sge = abi::max_sges,
        .max_fast_reg_page_list_len = abi::max_fast_pages,
        .max_pkeys = 1,
        .timestamp_mask = ~u64{0},
        .hca_core_clock = limits.clock_khz(),
        .cq_caps = {static_cast<u16>(abi::ModerateCq{}.set_count(~0U).count()),
                    static_cast<u16>(abi::ModerateCq{}.set_period(~0U).period())},
        .max_dm_size = abi::device_memory_size,
    };
}

ib_device_attr for_iwarp(ib_device_attr attrs) {
    attrs.device_cap_flags &=
        ~u64{IB_DEVICE_UD_AV_PORT_ENFORCE | IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_XRC |
             IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_FLUSH_PERSISTENT | IB_DEVICE_ATOMIC_WRITE};
    attrs.max_sge_rd = 1;
    attrs.max_mcast_grp = attrs.max_mcast_qp_attach = attrs.max_total_mcast_qp_attach = attrs.max_ah = 0;
    attrs.max_pkeys = 0;
    return attrs;
}

}  // namespace

Adapter::Adapter(Platform& host, core::BaseDevice& owner, const core::Log& device_log)
    : Function(host, owner, device_log) {}

Adapter::~Adapter() = default;

ib_device_attr Adapter::attributes() const {
    return is_iwarp() ? for_iwarp(attributes_of(limits)) : attributes_of(limits);
}

Connections* Adapter::open_connections() {
    if (is_iwarp())
        connections_ = std::make_unique<Connections>(*this, static_cast<core::BaseDevice&>(device));
    return connections_.get();
}

int Adapter::read_clock(u64& cycles) {
    const u32 before = bar.read<abi::reg::ClockHigh>().value();
    const u32 low = bar.read<abi::reg::ClockLow>().value();
    const u32 high = bar.read<abi::reg::ClockHigh>().value();
    if (dead()) return -EIO;
    // If the low word has wrapped meanwhile, it was 0 at some moment of this call.
    cycles = u64{high} << 32U | (high == before ? low : 0);
    return 0;
}

}  // namespace rnicsim::provider
