// Memory on the NIC, and regions of it.
#include <rnicsim/rdma/ib_verbs.h>

#include "driver_api/core/device.h"

namespace rnicsim {
namespace {

using core::Dm;

int check_within(const Dm& dm, u64 offset, u64 length, const char* call) {
    if (offset <= dm.length && length <= dm.length - offset) return 0;
    return core::device_of(dm).log.fail(-EINVAL,
                                        "{}: {} bytes at offset {} do not lie within the {} allocated", call,
                                        length, offset, dm.length);
}

template <class Copy>
int copy_words(ib_dm* handle, u64 offset, std::size_t length, const char* call, const Copy& copy) {
    return core::exclusively<Dm>(handle, call, [&](Dm& dm) {
        if (const int error = check_within(dm, offset, length, call)) return error;
        if ((offset | length) % sizeof(u32) != 0)
            return core::device_of(dm).log.fail(-EINVAL, "{}: offset and length must be multiples of 4",
                                                call);
        return copy(*dm.hardware);
    });
}

}  // namespace

ib_dm* ib_alloc_dm(ib_device* device, const ib_dm_alloc_attr* attr) {
    if (IS_ERR_OR_NULL(device) || attr == nullptr) return ERR_PTR(-EINVAL);
    auto& owner = static_cast<core::Device&>(*device);
    const u64 limit = owner.attrs.max_dm_size;
    if (attr->length == 0 || attr->length > limit || attr->alignment >= std::bit_width(limit)) {
        return ERR_PTR(
            owner.log.fail(-EINVAL, "ib_alloc_dm: length and alignment must be within 1..{} bytes", limit));
    }
    Dm& dm = owner.dms.take();
    static_cast<ib_dm&>(dm) = {device, attr->length};
    const int outcome = owner.provider->create_memory(attr->length, u64{1} << attr->alignment, dm.hardware);
    if (const int error = core::admit(dm, owner.dms, outcome)) return ERR_PTR(error);
    return &dm;
}

int ib_free_dm(ib_dm* dm) {
    core::let_users_go<Dm>(dm);
    return core::destroy(dm, &core::Device::dms, "ib_free_dm");
}

int ib_memcpy_to_dm(ib_dm* dm, u64 dm_offset, const void* host_addr, std::size_t length) {
    return copy_words(dm, dm_offset, length, "ib_memcpy_to_dm", [&](core::HardwareMemory& memory) {
        return memory.write(dm_offset, {static_cast<const u8*>(host_addr), length});
    });
}

int ib_memcpy_from_dm(void* host_addr, ib_dm* dm, u64 dm_offset, std::size_t length) {
    return copy_words(dm, dm_offset, length, "ib_memcpy_from_dm", [&](core::HardwareMemory& memory) {
        return memory.read(dm_offset, {static_cast<u8*>(host_addr), length});
    });
}

ib_mr* ib_reg_dm_mr(ib_pd* pd, ib_dm* dm, u64 dm_offset, u64 length, int access) {
    constexpr const char* call = "ib_reg_dm_mr";
    auto* domain = core::checked<core::Pd>(pd, call);
    if (domain == nullptr) return ERR_PTR(-EINVAL);
    core::Device& device = core::device_of(*domain);
    if (!core::belongs<Dm>(device, dm, call, "dm")) return ERR_PTR(-EINVAL);
    Dm& memory = *static_cast<Dm*>(dm);
    if ((access & IB_ZERO_BASED) == 0)
        return ERR_PTR(device.log.fail(-EINVAL, "{}: access must hold IB_ZERO_BASED", call));
    if (const int error = core::check_access(device.log, access & ~IB_ZERO_BASED, call))
        return ERR_PTR(error);
    if (const int error = check_within(memory, dm_offset, length, call)) return ERR_PTR(error);

    core::Mr& mr = core::take_region(*domain, IB_MR_TYPE_DM);
    mr.uses.add(&memory);
    mr.length = length;
    return core::admit_region(
        mr, memory.hardware->create_region({domain->number, dm_offset, length, 0, access}, mr.hardware));
}

}  // namespace rnicsim
