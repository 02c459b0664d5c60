// Between rdma_cm's structures and those of the messages.
#pragma once

#include <rnicsim/rdma/rdma_cm.h>

#include "testbench/exec/cm/messages.h"

namespace rnicsim::exec::ucm {

Route route_of(rdma_cm_id& id);
// Without its handles.
Event event_of(const rdma_cm_id& id, const rdma_cm_event& event);
// The result points into the terms.
rdma_conn_param param_of(const Terms& terms);

}  // namespace rnicsim::exec::ucm
