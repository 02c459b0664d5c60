// The rest of librdmacm's exports, up to rdma-core 65, so that the real library never sees one of our
// objects. Only rdma_event_str is left to it.
#include <poll.h>
#include <sys/select.h>

#include <cerrno>

#include "testbench/exec/preload/client.h"

// Programs use these two on ordinary descriptors as well.
RNICSIM_EXPORT int rpoll(pollfd* fds, nfds_t count, int timeout_ms) { return poll(fds, count, timeout_ms); }

RNICSIM_EXPORT int rselect(int count, fd_set* readable, fd_set* writable, fd_set* failed, timeval* timeout) {
    return select(count, readable, writable, failed, timeout);
}

// -1 as a long is also -1 as an int, and the arguments are the caller's to remove.
#define RNICSIM_CM_REFUSE(name)  \
    RNICSIM_EXPORT long name() { \
        errno = EOPNOTSUPP;      \
        return -1;               \
    }

RNICSIM_CM_REFUSE(raccept)
RNICSIM_CM_REFUSE(rbind)
RNICSIM_CM_REFUSE(rclose)
RNICSIM_CM_REFUSE(rconnect)
RNICSIM_CM_REFUSE(repoll_create)
RNICSIM_CM_REFUSE(repoll_ctl)
RNICSIM_CM_REFUSE(repoll_wait)
RNICSIM_CM_REFUSE(rfcntl)
RNICSIM_CM_REFUSE(rgetpeername)
RNICSIM_CM_REFUSE(rgetsockname)
RNICSIM_CM_REFUSE(rgetsockopt)
RNICSIM_CM_REFUSE(riomap)
RNICSIM_CM_REFUSE(riounmap)
RNICSIM_CM_REFUSE(riowrite)
RNICSIM_CM_REFUSE(rlisten)
RNICSIM_CM_REFUSE(rread)
RNICSIM_CM_REFUSE(rreadv)
RNICSIM_CM_REFUSE(rrecv)
RNICSIM_CM_REFUSE(rrecvfrom)
RNICSIM_CM_REFUSE(rrecvmsg)
RNICSIM_CM_REFUSE(rsend)
RNICSIM_CM_REFUSE(rsendmsg)
RNICSIM_CM_REFUSE(rsendto)
RNICSIM_CM_REFUSE(rsetsockopt)
RNICSIM_CM_REFUSE(rshutdown)
RNICSIM_CM_REFUSE(rsocket)
RNICSIM_CM_REFUSE(rwrite)
RNICSIM_CM_REFUSE(rwritev)
RNICSIM_CM_REFUSE(rdma_query_addrinfo)
RNICSIM_CM_REFUSE(rdma_resolve_addrinfo)
RNICSIM_CM_REFUSE(rdma_write_cm_event)
