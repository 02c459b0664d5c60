// What the preloaded librdmacm asks of a host's rdma_cm. As under Linux, the host never sees an id's QP.
#pragma once

#include <infiniband/sa.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>

#include "testbench/exec/message.h"

namespace rnicsim::exec::ucm {

// Of a channel or an id. Never 0, and of no use in another process.
using Handle = std::uint64_t;

struct Outcome {
    int error;  // 0 or a positive errno
};

struct Made : Outcome {
    Handle handle;
};

// What is known of an id's two ends.
struct Route {
    sockaddr_storage source;
    sockaddr_storage destination;
    ibv_gid sgid;
    ibv_gid dgid;
    std::uint8_t port;  // 0 while it has no device
    bool has_path;
    ibv_sa_path_rec path;
};

struct Routed : Outcome {
    Route route;
};

struct Ece {
    std::uint32_t vendor;
    std::uint32_t options;
};

struct PrivateData {
    std::uint8_t length;
    std::array<std::uint8_t, 255> bytes;
};

// What one end says to the other.
struct Terms {
    std::uint32_t qp_num;
    std::uint8_t responder_resources;
    std::uint8_t initiator_depth;
    std::uint8_t flow_control;
    std::uint8_t retry_count;
    std::uint8_t rnr_retry_count;
    std::uint8_t srq;
    Ece ece;
    PrivateData data;
};

struct Event {
    Handle id;     // for a request, the listener
    Handle child;  // a request's new id
    int type;
    int status;
    Terms terms;
    // For UD.
    ibv_ah_attr path;
    std::uint32_t qkey;
    std::uint64_t group;  // as given to Join
};

template <Op number, typename Answer = Outcome>
struct Ask {
    static constexpr Op op = cm_ops + number;
    using Reply = Answer;
};

// Its descriptor comes with the reply.
struct OpenChannel : Ask<0, Made> {};

// Destroys the ids that still use it.
struct CloseChannel : Ask<1> {
    Handle channel;
};

struct Taken : Routed {
    Event event;
};

// EAGAIN if there is none. The route is the child's if there is one.
struct TakeEvent : Ask<2, Taken> {
    Handle channel;
};

struct CreateId : Ask<3, Made> {
    Handle channel;
    int port_space;
    int qp_type;
};

struct DestroyId : Ask<4> {
    Handle id;
};

// Its waiting events go with it.
struct Migrate : Ask<5> {
    Handle id;
    Handle channel;
};

enum class Option { type_of_service, reuse_address, one_family, ack_timeout };

struct SetOption : Ask<6> {
    Handle id;
    Option option;
    int value;
};

struct Bind : Ask<7, Routed> {
    Handle id;
    sockaddr_storage address;
};

struct Listen : Ask<8, Routed> {
    Handle id;
    int backlog;
};

struct ResolveAddress : Ask<9> {
    Handle id;
    sockaddr_storage source;  // may be AF_UNSPEC
    sockaddr_storage destination;
    int timeout_ms;
};

struct ResolveRoute : Ask<10> {
    Handle id;
    int timeout_ms;
};

struct QpStep : Outcome {
    ibv_qp_attr attr;
    int mask;
};

struct PlanQpStep : Ask<11, QpStep> {
    Handle id;
    ibv_qp_state state;
};

struct Connect : Ask<12> {
    Handle id;
    Terms terms;
};

struct Accept : Ask<13> {
    Handle id;
    Terms terms;
};

// Answers a CONNECT_RESPONSE.
struct Establish : Ask<14> {
    Handle id;
};

struct Reject : Ask<15> {
    Handle id;
    bool for_ece;
    PrivateData data;
};

struct Disconnect : Ask<16> {
    Handle id;
};

struct Notify : Ask<17> {
    Handle id;
    int event;
};

struct Join : Ask<18> {
    Handle id;
    sockaddr_storage address;
    bool send_only;
    std::uint64_t group;  // not 0
};

struct Leave : Ask<19> {
    Handle id;
    sockaddr_storage address;
    std::uint64_t group;
};

struct InterfaceAddress {
    std::array<char, IF_NAMESIZE> name;
    int index;
    bool up;
    bool running;
    sockaddr_storage address;
};

struct Listed : Outcome {
    InterfaceAddress entry;
};

// One of the addresses of the host's netdevs; ENOENT beyond the last.
struct GetAddress : Ask<20, Listed> {
    unsigned position;
};

}  // namespace rnicsim::exec::ucm
