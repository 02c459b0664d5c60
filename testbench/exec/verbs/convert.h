// Between the structures of libibverbs and the kernel's, whose constants mostly agree.
#pragma once

#include <rnicsim/rdma/ib_verbs.h>

#include "testbench/exec/verbs/messages.h"

namespace rnicsim::exec::verbs {

ib_gid to_kernel(const ibv_gid& gid);
rdma_ah_attr to_kernel(const ibv_ah_attr& attr);
ib_qp_attr to_kernel(const ibv_qp_attr& attr);

ibv_gid to_user(const ib_gid& gid);
ibv_ah_attr to_user(const rdma_ah_attr& attr);
ibv_qp_attr to_user(const ib_qp_attr& attr);
ibv_wc to_user(const ib_wc& wc);
ibv_device_attr_ex to_user(const ib_device& device);
ibv_port_attr to_user(const ib_port_attr& attr, bool roce);

}  // namespace rnicsim::exec::verbs
