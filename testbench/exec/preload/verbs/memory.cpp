// Domains, regions, windows and device memory.
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "testbench/exec/preload/verbs/objects.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

struct ibv_buf;

namespace rnicsim::preload::verbs {
namespace {

struct Td : ibv_td {
    std::atomic<unsigned> parents{0};
};

// A parent domain has the handle of its protection domain, and the simulator knows no difference.
struct Pd : ibv_pd {
    Pd* protection = nullptr;  // of a parent domain
    Td* td = nullptr;
    std::atomic<unsigned> parents{0};
};

ibv_td* alloc_td(ibv_context* context, ibv_td_init_attr* attr) {
    if (attr->comp_mask != 0) return refuse_to_make(EINVAL);
    return new Td{{context}};
}

int dealloc_td(ibv_td* td) {
    if (static_cast<Td*>(td)->parents != 0) return refuse(EBUSY);
    delete static_cast<Td*>(td);
    return 0;
}

// Its allocators are for queues in the program's memory, and the driver has none there.
ibv_pd* alloc_parent_domain(ibv_context* context, ibv_parent_domain_init_attr* attr) {
    constexpr unsigned known =
        IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT;
    if (attr->pd == nullptr || attr->pd->context != context || (attr->comp_mask & ~known) != 0)
        return refuse_to_make(EINVAL);
    auto* parent = new Pd{*attr->pd, static_cast<Pd*>(attr->pd), static_cast<Td*>(attr->td)};
    ++parent->protection->parents;
    if (parent->td != nullptr) ++parent->td->parents;
    return parent;
}

ibv_mr* register_region(ibv_pd* pd, void* address, const Region& region) {
    const auto [error, made] = ask<RegMr>(pd, region);
    if (error != 0) return nullptr;
    return new ibv_mr{pd->context, pd, address, region.length, made.handle, made.number, made.number};
}

ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type) {
    const auto [error, made] = ask<AllocMw>(pd, type);
    return error != 0 ? nullptr : new ibv_mw{pd->context, pd, made.number, made.handle, type};
}

int copy_to_dm(ibv_dm* dm, std::uint64_t offset, const void* from, std::size_t length) {
    if (length > exec::most_tail_bytes) return refuse(EINVAL);
    Extras extras{.tail = {static_cast<const std::uint8_t*>(from), length}};
    return ask<CopyToDm>(dm, offset, extras).error;
}

int copy_from_dm(void* into, ibv_dm* dm, std::uint64_t offset, std::size_t length) {
    Extras extras{.reply_tail = {static_cast<std::uint8_t*>(into), length}};
    return ask<CopyFromDm>(dm, {offset, length}, extras).error;
}

ibv_dm* make_dm(ibv_context* context, Handle handle) {
    return new ibv_dm{context, copy_to_dm, copy_from_dm, IBV_DM_MASK_HANDLE, handle};
}

ibv_dm* alloc_dm(ibv_context* context, ibv_alloc_dm_attr* attr) {
    const auto [error, made] = ask<AllocDm>(context, *attr);
    return error != 0 ? nullptr : make_dm(context, made.handle);
}

ibv_mr* reg_dm_mr(ibv_pd* pd, ibv_dm* dm, std::uint64_t offset, std::size_t length, unsigned access) {
    if (dm == nullptr) return refuse_to_make(EINVAL);
    return register_region(pd, nullptr,
                           {offset, length, 0, static_cast<int>(access), handle_in(pd->context, dm)});
}

Import::Reply import_object(ibv_context* context, Handle handle, Kind kind) {
    const ibv_pd named{context, handle};
    return ask<Import>(&named, kind);
}

}  // namespace

void add_memory_operations(verbs_context& operations) {
    operations.alloc_td = alloc_td;
    operations.dealloc_td = dealloc_td;
    operations.alloc_parent_domain = alloc_parent_domain;
    operations.context.ops.alloc_mw = alloc_mw;
    operations.context.ops.dealloc_mw = [](ibv_mw* mw) { return destroy(mw, Kind::mw); };
    operations.alloc_dm = alloc_dm;
    operations.free_dm = [](ibv_dm* dm) { return destroy(dm, Kind::dm); };
    operations.reg_dm_mr = reg_dm_mr;
}

RNICSIM_EXPORT ibv_pd* ibv_alloc_pd(ibv_context* context) {
    const auto [error, made] = ask<AllocPd>(context);
    return error != 0 ? nullptr : new Pd{{context, made.handle}};
}

RNICSIM_EXPORT int ibv_dealloc_pd(ibv_pd* pd) {
    auto* domain = static_cast<Pd*>(pd);
    if (domain->parents != 0) return refuse(EBUSY);
    if (domain->protection == nullptr) return destroy(domain, Kind::pd);
    --domain->protection->parents;
    if (domain->td != nullptr) --domain->td->parents;
    delete domain;
    return 0;
}

RNICSIM_EXPORT ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                                        unsigned access) {
    return register_region(pd, addr, {address_of(addr), length, iova, static_cast<int>(access)});
}

RNICSIM_EXPORT ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                                       int access) {
    return register_region(pd, addr, {address_of(addr), length, iova, access});
}

RNICSIM_EXPORT ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, std::size_t length, int access) {
    return register_region(pd, addr, {address_of(addr), length, address_of(addr), access});
}

RNICSIM_EXPORT int ibv_rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* addr, std::size_t length,
                                int access) {
    const bool translate = (flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0;
    if ((flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) != 0 || (translate && (addr == nullptr || length == 0)) ||
        (access != 0 && (flags & IBV_REREG_MR_CHANGE_ACCESS) == 0)) {
        errno = EINVAL;
        return IBV_REREG_MR_ERR_INPUT;
    }
    ibv_mr changed = *mr;
    if ((flags & IBV_REREG_MR_CHANGE_PD) != 0) changed.pd = pd;
    if (translate) {
        changed.addr = addr;
        changed.length = length;
    }
    const Region region{address_of(changed.addr), changed.length, address_of(changed.addr), access};
    if (ask<ReregMr>(mr, {flags, handle_in(mr->context, changed.pd), region}).error != 0)
        return IBV_REREG_MR_ERR_CMD;
    *mr = changed;
    return 0;
}

RNICSIM_EXPORT int ibv_dereg_mr(ibv_mr* mr) { return destroy(mr, Kind::mr); }

RNICSIM_EXPORT ibv_pd* ibv_import_pd(ibv_context* context, std::uint32_t pd_handle) {
    return import_object(context, pd_handle, Kind::pd).error != 0 ? nullptr : new Pd{{context, pd_handle}};
}

RNICSIM_EXPORT ibv_mr* ibv_import_mr(ibv_pd* pd, std::uint32_t mr_handle) {
    const auto [error, mr] = import_object(pd->context, mr_handle, Kind::mr);
    return error != 0 ? nullptr : new ibv_mr{pd->context, pd, nullptr, mr.length, mr_handle, mr.key, mr.key};
}

RNICSIM_EXPORT ibv_dm* ibv_import_dm(ibv_context* context, std::uint32_t dm_handle) {
    return import_object(context, dm_handle, Kind::dm).error != 0 ? nullptr : make_dm(context, dm_handle);
}

RNICSIM_EXPORT void ibv_unimport_pd(ibv_pd* pd) { delete static_cast<Pd*>(pd); }
RNICSIM_EXPORT void ibv_unimport_mr(ibv_mr* mr) { delete mr; }
RNICSIM_EXPORT void ibv_unimport_dm(ibv_dm* dm) { delete dm; }

// These three came after rdma-core 44, and its later tools need them. A buffer's handle is its address.
RNICSIM_EXPORT void* ibv_alloc_buf(ibv_pd* /*pd*/, std::size_t size, ibv_buf** buf) {
    void* memory = nullptr;
    if (const int error = posix_memalign(&memory, static_cast<std::size_t>(getpagesize()), size))
        return refuse_to_make(error);
    *buf = static_cast<ibv_buf*>(memory);
    return memory;
}

RNICSIM_EXPORT void ibv_free_buf(ibv_buf* buf) { std::free(buf); }

RNICSIM_EXPORT ibv_mr* ibv_reg_buf_mr(ibv_pd* pd, ibv_buf* /*buf*/, void* addr, std::size_t length,
                                      int access) {
    return ibv_reg_mr(pd, addr, length, access);
}

// DMA follows the process's addresses, so a fork takes nothing away from it.
RNICSIM_EXPORT int ibv_fork_init() { return 0; }
RNICSIM_EXPORT ibv_fork_status ibv_is_fork_initialized() { return IBV_FORK_UNNEEDED; }

}  // namespace rnicsim::preload::verbs
