// The program's side of librdmacm's objects. Helpers return 0 or a positive errno.
#pragma once

#include <rdma/rdma_cma.h>

#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "testbench/exec/cm/messages.h"
#include "testbench/exec/preload/client.h"

namespace rnicsim::preload::cm {

namespace ucm = exec::ucm;

// The host's one device, as all of a process's ids share it.
struct Device {
    ibv_context* context = nullptr;
    ibv_pd* pd = nullptr;
    ibv_xrcd* xrcd = nullptr;
    std::uint8_t most_responder_resources = 0;
    std::uint8_t most_initiator_depth = 0;
};

// Null, with errno, if there is none.
Device* device();
// The same for the domain of XRC objects that are given none.
ibv_xrcd* shared_xrcd();

struct Channel : rdma_event_channel {
    ucm::Handle handle = 0;
    unsigned users = 1;  // its owner, and the threads that wait on it
};

struct Group {
    sockaddr_storage address{};
    void* context = nullptr;
    bool send_only = false;
    std::uint64_t number = 0;
    std::optional<ibv_gid> attached;
};

struct Id : rdma_cm_id {
    bool datagrams() const { return qp_type == IBV_QPT_UD; }
    void learn(const ucm::Route& known);

    ucm::Handle handle = 0;
    bool synchronous = false;  // its channel is its own, and its calls wait for their events
    bool failed = false;       // the program has had a CONNECT_ERROR, and hears no more of the connection
    ibv_sa_path_rec path{};
    ucm::Ece own_ece{};
    ucm::Ece peer_ece{};
    // As a request has asked for them.
    std::uint8_t responder_resources = 0;
    std::uint8_t initiator_depth = 0;
    std::optional<ibv_qp_init_attr> request_qp;  // what rdma_get_request makes for a listener's requests

    // Under the lock.
    unsigned unacknowledged = 0;
    std::condition_variable acknowledged;
    std::vector<Group> groups;
    std::uint64_t joins = 0;
};

// Never held during a request.
inline std::mutex lock;

inline Id& own(rdma_cm_id* id) { return *static_cast<Id*>(id); }
inline ucm::Handle handle_of(rdma_event_channel* channel) { return static_cast<Channel*>(channel)->handle; }

// librdmacm's convention: 0, or -1 with errno.
inline int result(int error) {
    if (error == 0) return 0;
    errno = error;
    return -1;
}

// Empty unless it is of IPv4 or IPv6.
std::optional<sockaddr_storage> stored(const sockaddr* address);
std::vector<ucm::InterfaceAddress> host_addresses();

// Without a channel the id is synchronous.
int create_id(rdma_event_channel* channel, void* context, rdma_port_space space, ibv_qp_type type,
              rdma_cm_id*& made);
// The id that the host has made for a request.
Id& adopt_request(const Id& listener, ucm::Handle handle);
// Under the lock. Null if it has been destroyed.
Id* find_id(ucm::Handle handle);
// Ends a call: a synchronous id waits for the event that follows, and keeps it in id.event.
int await_outcome(Id& id, int error);
void drop_event(Id& id);

// These leave an id without a QP alone.
int move_qp(Id& id, ibv_qp_state state);
int connect_qp(Id& id, std::optional<std::uint8_t> responder_resources = {},
               std::optional<std::uint8_t> initiator_depth = {});
// What follows from a CONNECT_RESPONSE for an id that has a QP.
int conclude_connection(Id& id);
// Asks for ECE options. A device without ECE is no error.
int choose_ece(ibv_qp* qp, ucm::Ece wanted);
// Attaches the id's QP for a MULTICAST_JOIN, and finishes the event. False if the group has been left.
bool enter_group(Id& id, std::uint64_t number, rdma_cm_event& event);

}  // namespace rnicsim::preload::cm
