#pragma once

#include <rnicsim/host.h>
#include <rnicsim/rdma/ib_verbs.h>

#include "model/wire/address.h"

namespace rnicsim::host {

struct CmEnd {
    const QpEnd& end;
    wire::Gid address;
    // On RoCE, what the QP would be given by hand: its rights, and what no CM message carries.
    ib_qp_attr wishes;
};

// connect_qps through rdma_cm, from `active` to a listener at `passive`. UD QPs must be in RTS already, and
// only look each other up. The ids last until the connection ends, either QP is reset or destroyed, or the
// device goes.
int connect_through_cm(const CmEnd& active, const CmEnd& passive, const ConnectOptions& options);

}  // namespace rnicsim::host
