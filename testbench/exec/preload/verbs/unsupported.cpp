// The rest of libibverbs' calls that take an object, which the real library would take for one of its own.
#include <cerrno>

#include "testbench/exec/preload/client.h"

// No argument is looked at. The label keeps this from clashing with the call's real declaration.
#define RNICSIM_UNSUPPORTED(type, name, result)         \
    RNICSIM_EXPORT type refuse_##name() __asm__(#name); \
    type refuse_##name() {                              \
        errno = EOPNOTSUPP;                             \
        return result;                                  \
    }

RNICSIM_UNSUPPORTED(void*, ibv_reg_dmabuf_mr, nullptr)
RNICSIM_UNSUPPORTED(int, ibv_resolve_eth_l2_from_gid, EOPNOTSUPP)

// Those that came after rdma-core 44, up to 65.
RNICSIM_UNSUPPORTED(void*, ibv_alloc_dmah, nullptr)
RNICSIM_UNSUPPORTED(void*, ibv_create_comp_cntr, nullptr)
RNICSIM_UNSUPPORTED(void*, ibv_reg_mr_ex, nullptr)
RNICSIM_UNSUPPORTED(int, ibv_dm_export_dmabuf_fd, -1)
RNICSIM_UNSUPPORTED(int, ibv_export_buf_dmabuf_fd, -1)
RNICSIM_UNSUPPORTED(int, _ibv_query_comp_cntr_caps, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_dealloc_dmah, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_destroy_comp_cntr, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_inc_comp_cntr, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_inc_err_comp_cntr, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_qp_attach_comp_cntr, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_query_port_speed, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_read_comp_cntr, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_read_err_comp_cntr, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_set_comp_cntr, EOPNOTSUPP)
RNICSIM_UNSUPPORTED(int, ibv_set_err_comp_cntr, EOPNOTSUPP)
