// Protection domains, memory regions, windows and bus addresses. Part of <rnicsim/rdma/ib_verbs.h>.
#pragma once

#include <rnicsim/rdma/ib_work.h>

#include <cstddef>

namespace rnicsim {

struct ib_device;

struct ib_pd {
    u32 local_dma_lkey;  // a key for local access by bus address
    u32 flags;
    ib_device* device;
};

// `flags` must be 0.
ib_pd* ib_alloc_pd(ib_device* device, unsigned flags);
// Not in Linux. As a PD of user space it has no local_dma_lkey, which would reach every pinned page.
ib_pd* rnic_alloc_user_pd(ib_device* device);
// -EBUSY while a region, window, QP, SRQ or address handle uses it.
int ib_dealloc_pd(ib_pd* pd);

enum ib_access_flags : int {
    IB_ACCESS_LOCAL_WRITE = 1 << 0,
    IB_ACCESS_REMOTE_WRITE = 1 << 1,
    IB_ACCESS_REMOTE_READ = 1 << 2,
    IB_ACCESS_REMOTE_ATOMIC = 1 << 3,
    IB_ACCESS_MW_BIND = 1 << 4,
    IB_ZERO_BASED = 1 << 5,
    IB_ACCESS_ON_DEMAND = 1 << 6,
    IB_ACCESS_HUGETLB = 1 << 7,
    IB_ACCESS_FLUSH_GLOBAL = 1 << 8,
    IB_ACCESS_FLUSH_PERSISTENT = 1 << 9,
    IB_ACCESS_RELAXED_ORDERING = 1 << 20,
    IB_ACCESS_OPTIONAL = 0x3ff << 20,  // hints, which a device may ignore
};

// Regions

enum ib_mr_type : int { IB_MR_TYPE_MEM_REG, IB_MR_TYPE_SG_GAPS, IB_MR_TYPE_DM, IB_MR_TYPE_USER };
enum ib_mr_rereg_flags : int { IB_MR_REREG_TRANS = 1, IB_MR_REREG_PD = 1 << 1, IB_MR_REREG_ACCESS = 1 << 2 };

struct ib_mr {
    ib_device* device;
    ib_pd* pd;
    u32 lkey;
    u32 rkey;
    u64 iova;
    u64 length;
    unsigned page_size;
    ib_mr_type type;
};

// Pins `length` bytes at `start` in the calling thread's address space. Work requests name the first of them
// `virt_addr`, which usually equals `start` and must have the same offset within a page.
ib_mr* ib_reg_user_mr(ib_pd* pd, u64 start, u64 length, u64 virt_addr, int mr_access_flags);
// Changes what `flags` names, and ignores the other arguments. The keys stay; an error changes nothing.
int ib_rereg_user_mr(ib_mr* mr, int flags, u64 start, u64 length, u64 virt_addr, int mr_access_flags,
                     ib_pd* pd);
// -EBUSY while a window is bound to it.
int ib_dereg_mr(ib_mr* mr);

// Memory on the device, as libibverbs has it

struct ib_dm {
    ib_device* device;
    u64 length;
};

struct ib_dm_alloc_attr {
    u64 length;
    u32 alignment;  // its base-2 logarithm
};

// Zeroed. -ENOMEM: the device has no such room left.
ib_dm* ib_alloc_dm(ib_device* device, const ib_dm_alloc_attr* attr);
// -EBUSY while a region uses it.
int ib_free_dm(ib_dm* dm);
// By MMIO, so offset and length are multiples of 4.
int ib_memcpy_to_dm(ib_dm* dm, u64 dm_offset, const void* host_addr, std::size_t length);
int ib_memcpy_from_dm(void* host_addr, ib_dm* dm, u64 dm_offset, std::size_t length);
// Work requests name its first byte 0, and `access` must hold IB_ZERO_BASED.
ib_mr* ib_reg_dm_mr(ib_pd* pd, ib_dm* dm, u64 dm_offset, u64 length, int access);

// Bus addresses. Where Linux takes a kernel pointer, these take an address of the calling thread's space.

enum dma_data_direction : int { DMA_BIDIRECTIONAL, DMA_TO_DEVICE, DMA_FROM_DEVICE, DMA_NONE };
inline constexpr u64 DMA_MAPPING_ERROR = ~u64{0};

// Pins a buffer, which must be contiguous on the bus, and returns its bus address.
u64 ib_dma_map_single(ib_device* dev, u64 cpu_addr, std::size_t size, dma_data_direction direction);
void ib_dma_unmap_single(ib_device* dev, u64 addr, std::size_t size, dma_data_direction direction);
inline int ib_dma_mapping_error(ib_device* /*dev*/, u64 dma_addr) {
    return dma_addr == DMA_MAPPING_ERROR ? -ENOMEM : 0;
}

// A list is a plain array of these.
struct scatterlist {
    u64 address;
    unsigned length;
    u64 dma_address;
    unsigned dma_length;
};

inline void sg_init_table(scatterlist* sgl, unsigned nents) {
    for (unsigned index = 0; index < nents; ++index) sgl[index] = {};
}
inline void sg_set_buf(scatterlist* sg, u64 buf, unsigned buflen) { *sg = {buf, buflen, 0, 0}; }
inline u64& sg_dma_address(scatterlist* sg) { return sg->dma_address; }
inline unsigned& sg_dma_len(scatterlist* sg) { return sg->dma_length; }
// Returns `nents`, or 0 with nothing mapped.
int ib_dma_map_sg(ib_device* dev, scatterlist* sg, int nents, dma_data_direction direction);
void ib_dma_unmap_sg(ib_device* dev, scatterlist* sg, int nents, dma_data_direction direction);

// Fast registration: allocate once; then map, post IB_WR_REG_MR, use and invalidate, any number of times.

// A region of at most `max_num_sg` pages. `mr_type` must be IB_MR_TYPE_MEM_REG.
ib_mr* ib_alloc_mr(ib_pd* pd, ib_mr_type mr_type, u32 max_num_sg);
// Takes the longest start of a mapped list that has no gap and fits, and sets `iova` (to the first bus
// address) and `length`. Returns the number of whole elements taken. `sg_offset` may be null: it says where
// to begin in the first element, and comes back as how much of the next element was taken.
int ib_map_mr_sg(ib_mr* mr, scatterlist* sg, int sg_nents, unsigned* sg_offset, unsigned page_size);

// The low byte of a key is its owner's to choose.
inline void ib_update_fast_reg_key(ib_mr* mr, u8 newkey) {
    mr->lkey = (mr->lkey & ~0xffU) | newkey;
    mr->rkey = (mr->rkey & ~0xffU) | newkey;
}
constexpr u32 ib_inc_rkey(u32 rkey) { return (rkey & ~0xffU) | static_cast<u8>(rkey + 1); }

// Windows, as libibverbs has them

enum ib_mw_type : int { IB_MW_TYPE_1 = 1, IB_MW_TYPE_2 = 2 };

struct ib_mw {
    ib_device* device;
    ib_pd* pd;
    u32 rkey;
    ib_mw_type type;
};

struct ib_mw_bind {
    u64 wr_id;
    int send_flags;
    ib_mw_bind_info bind_info;
};

ib_mw* ib_alloc_mw(ib_pd* pd, ib_mw_type type);
int ib_dealloc_mw(ib_mw* mw);
// Posts the bind of a type 1 window and gives `mw->rkey` its next value. Length 0 unbinds and needs no
// region. A type 2 window is bound by IB_WR_BIND_MW.
int ib_bind_mw(ib_qp* qp, ib_mw* mw, const ib_mw_bind* mw_bind);

}  // namespace rnicsim
