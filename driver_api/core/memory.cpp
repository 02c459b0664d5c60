// Protection domains, memory regions and windows.
#include <rnicsim/rdma/handles.h>

#include "driver_api/core/device.h"

namespace rnicsim {
namespace {

using core::checked;
using core::device_of;
using core::Mr;
using core::Mw;
using core::Pd;

int check(const core::Device& device, const core::Region& region, const char* call) {
    if (const int error = check_access(device.log, region.access, call)) return error;
    if (region.length == 0 || region.length > device.attrs.max_mr_size) {
        return device.log.fail(-EINVAL, "{}: length {} is not within 1..{}", call, region.length,
                               device.attrs.max_mr_size);
    }
    if (region.start + region.length < region.start || region.iova + region.length < region.iova) {
        return device.log.fail(-EINVAL, "{}: the range wraps around the address space", call);
    }
    return 0;
}

int reregister(Mr& mr, const core::Region& region, bool translate, Pd& pd) {
    core::Uses uses;
    uses.add(&pd);
    const int error =
        static_cast<core::HardwareRegion&>(*mr.hardware).modify(region, translate, mr.page_size);
    if (error == 0) {
        std::swap(mr.uses, uses);
        mr.region = region;
        mr.pd = &pd;
        mr.iova = region.iova;
        mr.length = region.length;
    }
    uses.release();
    return error;
}

// Only the device knows which windows are bound to a region.
void let_windows_go(ib_mr* mr) {
    if (!IS_ERR_OR_NULL(mr) && device_of(*mr).doomed_windows > 0) device_of(*mr).finish_destroying();
}

int deallocate(ib_pd* handle) { return core::destroy(handle, &core::Device::pds, "ib_dealloc_pd"); }
int deregister(ib_mr* handle) { return core::destroy(handle, &core::Device::mrs, "ib_dereg_mr"); }

ib_pd* make_pd(ib_device* device, bool with_dma_key) {
    if (IS_ERR_OR_NULL(device)) return ERR_PTR(-EINVAL);
    auto& owner = static_cast<core::Device&>(*device);
    // Numbers are never used twice, so that no key of an old PD can pass for one of a new PD.
    if (owner.next_pd > static_cast<u32>(owner.attrs.max_pd)) return ERR_PTR(-ENOMEM);
    Pd& pd = owner.pds.take();
    pd.device = device;
    pd.number = owner.next_pd++;
    if (const int error = with_dma_key ? owner.provider->create_dma_key(pd.number, pd.hardware) : 0) {
        owner.pds.retire(pd);
        return ERR_PTR(error);
    }
    if (with_dma_key) pd.local_dma_lkey = pd.hardware->number();
    pd.live = true;
    return &pd;
}

}  // namespace

int core::check_access(const Log& log, int access, const char* call) {
    constexpr int known = (IB_ACCESS_FLUSH_PERSISTENT * 2 - 1) | IB_ACCESS_OPTIONAL;
    if ((access & ~known) != 0)
        return log.fail(-EINVAL, "{}: unknown access flags {:#x}", call, access & ~known);
    if ((access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)) != 0 &&
        (access & IB_ACCESS_LOCAL_WRITE) == 0) {
        return log.fail(-EINVAL, "{}: remote write and atomic access need IB_ACCESS_LOCAL_WRITE", call);
    }
    return (access & (IB_ACCESS_ON_DEMAND | IB_ZERO_BASED)) != 0 ? -EOPNOTSUPP : 0;
}

Mr& core::take_region(Pd& pd, ib_mr_type type) {
    Mr& mr = device_of(pd).mrs.take();
    static_cast<ib_mr&>(mr) = {.device = pd.device, .pd = &pd, .type = type};
    mr.uses.add(&pd);
    return mr;
}

ib_mr* core::admit_region(Mr& mr, int outcome) {
    if (const int error = core::admit(mr, device_of(mr).mrs, outcome)) return ERR_PTR(error);
    mr.lkey = mr.rkey = mr.number;
    return &mr;
}

ib_pd* ib_alloc_pd(ib_device* device, unsigned flags) {
    if (flags != 0 && !IS_ERR_OR_NULL(device)) return ERR_PTR(-EOPNOTSUPP);
    return make_pd(device, true);
}

ib_pd* rnic_alloc_user_pd(ib_device* device) { return make_pd(device, false); }

int ib_dealloc_pd(ib_pd* pd) {
    core::let_users_go<Pd>(pd);
    return deallocate(pd);
}

ib_mr* ib_reg_user_mr(ib_pd* pd, u64 start, u64 length, u64 virt_addr, int mr_access_flags) {
    Pd* domain = checked<Pd>(pd, "ib_reg_user_mr");
    if (domain == nullptr) return ERR_PTR(-EINVAL);
    const core::Device& device = device_of(*domain);
    const core::Region region{domain->number, start, length, virt_addr, mr_access_flags};
    if (const int error = check(device, region, "ib_reg_user_mr")) return ERR_PTR(error);
    Mr& mr = take_region(*domain, IB_MR_TYPE_USER);
    mr.region = region;
    mr.iova = virt_addr;
    mr.length = length;
    return admit_region(mr, device.provider->create_region(region, mr.page_size, mr.hardware));
}

int ib_rereg_user_mr(ib_mr* mr, int flags, u64 start, u64 length, u64 virt_addr, int mr_access_flags,
                     ib_pd* pd) {
    constexpr const char* call = "ib_rereg_user_mr";
    let_windows_go(mr);
    return core::exclusively<Mr>(mr, call, [&](Mr& old) {
        const core::Device& device = device_of(old);
        if (old.type != IB_MR_TYPE_USER)
            return device.log.fail(-EINVAL, "{}: MR {:#x} is not from ib_reg_user_mr", call, old.number);
        if (flags <= 0 || flags >= IB_MR_REREG_ACCESS * 2)
            return device.log.fail(-EINVAL, "{}: flags {:#x} must be IB_MR_REREG bits", call, flags);
        ib_pd* domain = (flags & IB_MR_REREG_PD) != 0 ? pd : old.pd;
        if (!core::belongs<Pd>(device, domain, call, "pd")) return -EINVAL;
        const bool translate = (flags & IB_MR_REREG_TRANS) != 0;
        core::Region region = translate ? core::Region{0, start, length, virt_addr} : old.region;
        region.pd = static_cast<Pd*>(domain)->number;
        region.access = (flags & IB_MR_REREG_ACCESS) != 0 ? mr_access_flags : old.region.access;
        if (const int error = check(device, region, call)) return error;
        return reregister(old, region, translate, *static_cast<Pd*>(domain));
    });
}

ib_mr* ib_alloc_mr(ib_pd* pd, ib_mr_type mr_type, u32 max_num_sg) {
    Pd* domain = checked<Pd>(pd, "ib_alloc_mr");
    if (domain == nullptr) return ERR_PTR(-EINVAL);
    const core::Device& device = device_of(*domain);
    if (mr_type != IB_MR_TYPE_MEM_REG)
        return ERR_PTR(device.log.fail(-EINVAL, "ib_alloc_mr: mr_type must be IB_MR_TYPE_MEM_REG"));
    if (const int error =
            core::check_ranges(device.log, "ib_alloc_mr",
                               {{"max_num_sg", max_num_sg, 1, device.attrs.max_fast_reg_page_list_len}}))
        return ERR_PTR(error);
    Mr& mr = take_region(*domain, mr_type);
    mr.page_size = 1U << std::countr_zero(device.attrs.page_size_cap);
    mr.max_pages = max_num_sg;
    return admit_region(mr, device.provider->create_fast_region(domain->number, max_num_sg, mr.hardware));
}

int ib_dereg_mr(ib_mr* mr) {
    let_windows_go(mr);
    return deregister(mr);
}

ib_mw* ib_alloc_mw(ib_pd* pd, ib_mw_type type) {
    Pd* domain = checked<Pd>(pd, "ib_alloc_mw");
    if (domain == nullptr) return ERR_PTR(-EINVAL);
    core::Device& device = device_of(*domain);
    if (const int error =
            core::check_ranges(device.log, "ib_alloc_mw", {{"type", type, IB_MW_TYPE_1, IB_MW_TYPE_2}}))
        return ERR_PTR(error);
    Mw& mw = device.mws.take();
    static_cast<ib_mw&>(mw) = {.device = &device, .pd = pd, .type = type};
    mw.uses.add(domain);
    if (const int error =
            core::admit(mw, device.mws, device.provider->create_window(domain->number, type, mw.hardware)))
        return ERR_PTR(error);
    mw.rkey = mw.number;
    return &mw;
}

int ib_dealloc_mw(ib_mw* mw) { return core::destroy(mw, &core::Device::mws, "ib_dealloc_mw"); }

void detail::destroy_later(ib_pd* pd) {
    device_of(*pd).destroy_later([pd] { deallocate(pd); });
}

void detail::destroy_later(ib_mr* mr) {
    device_of(*mr).destroy_later([mr] { deregister(mr); });
}

void detail::destroy_later(ib_mw* mw) {
    core::Device& device = device_of(*mw);
    ++device.doomed_windows;
    device.destroy_later([&device, mw] {
        ib_dealloc_mw(mw);
        --device.doomed_windows;
    });
}

}  // namespace rnicsim
