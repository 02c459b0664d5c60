// Protection domains, regions, windows and device memory.
#include <fmt/core.h>

#include "testbench/exec/verbs/handlers.h"
#include "testbench/host/process_memory.h"

namespace rnicsim::exec::verbs {
namespace {

// Pinning asks only whether memory can be read.
int check_writable(const Asked& asked, const Region& region) {
    constexpr int writing = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_MW_BIND;
    if ((region.access & writing) == 0 || (region.access & IB_ACCESS_ON_DEMAND) != 0 ||
        asked.process.memory().allows(region.address, region.length, true))
        return 0;
    asked.device.host.platform().diagnose(
        fmt::format("{} cannot register {} bytes at {:#x}: they are not all mapped and writable",
                    asked.call.program.name(), region.length, region.address));
    return -EFAULT;
}

int alloc_pd(const Asked& asked, const None& /*arguments*/, Made& made) {
    return asked.add<Pd>(rnic_alloc_user_pd(asked.device.ib), made.handle);
}

int reg_mr(const Asked& asked, const Region& region, Made& made) {
    if (const int error = region.dm == 0 ? check_writable(asked, region) : 0) return error;
    ib_pd* pd = asked.ib<Pd>();
    ib_mr* mr = region.dm == 0
                    ? ib_reg_user_mr(pd, region.address, region.length, region.iova, region.access)
                    : ib_reg_dm_mr(pd, asked.ib<Dm>(region.dm), region.address, region.length, region.access);
    if (const int error = asked.add<Mr>(mr, made.handle)) return error;
    made.number = mr->lkey;
    return 0;
}

int rereg_mr(const Asked& asked, const RegionChange& change, None& /*result*/) {
    const Region& region = change.region;
    if (const int error = check_writable(asked, region)) return error;
    return ib_rereg_user_mr(asked.ib<Mr>(), change.flags, region.address, region.length, region.iova,
                            region.access, asked.ib<Pd>(change.pd));
}

int alloc_mw(const Asked& asked, const int& type, Made& made) {
    ib_mw* mw = ib_alloc_mw(asked.ib<Pd>(), ib_mw_type{type});
    if (const int error = asked.add<Mw>(mw, made.handle)) return error;
    made.number = mw->rkey;
    return 0;
}

int alloc_dm(const Asked& asked, const ibv_alloc_dm_attr& attr, Made& made) {
    const ib_dm_alloc_attr wanted{attr.length, attr.log_align_req};
    return attr.comp_mask != 0 ? -EINVAL : asked.add<Dm>(ib_alloc_dm(asked.device.ib, &wanted), made.handle);
}

int copy_to_dm(const Asked& asked, const u64& offset, None& /*result*/) {
    return ib_memcpy_to_dm(asked.ib<Dm>(), offset, asked.call.tail.data(), asked.call.tail.size());
}

int copy_from_dm(const Asked& asked, const Extent& extent, None& /*result*/) {
    if (extent.length > asked.device.ib->attrs.max_dm_size) return -EINVAL;
    std::vector<u8> bytes(extent.length);
    if (const int error = ib_memcpy_from_dm(bytes.data(), asked.ib<Dm>(), extent.offset, bytes.size()))
        return error;
    asked.call.reply_tail = std::move(bytes);
    return 0;
}

int import_object(const Asked& asked, const Kind& kind, Imported& imported) {
    if (!asked.context->table->find(asked.subject, kind)) return -ENOENT;
    if (const ib_mr* mr = asked.ib<Mr>()) imported = {mr->length, mr->lkey};
    return 0;
}

}  // namespace

void add_memory(Handlers& handlers) {
    handlers.on<AllocPd>(alloc_pd);
    handlers.on<RegMr>(reg_mr);
    handlers.on<ReregMr>(rereg_mr);
    handlers.on<AllocMw>(alloc_mw);
    handlers.on<AllocDm>(alloc_dm);
    handlers.on<CopyToDm>(copy_to_dm);
    handlers.on<CopyFromDm>(copy_from_dm);
    handlers.on<Import>(import_object);
}

}  // namespace rnicsim::exec::verbs
