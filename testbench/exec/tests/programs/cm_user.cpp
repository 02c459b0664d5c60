// Uses librdmacm as Debian's programs do not, and prints what it sees.
//     cm_user serve|ADDRESS library|own|refuse|die   one connection, with a QP of the library's or its own
//     cm_user alone ADDRESS                          both ends in one process
//     cm_user fork ADDRESS                           a parent listens, and its child calls
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <rdma/rsocket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

void must(int outcome, int line = __builtin_LINE()) {
    if (outcome == 0) return;
    std::printf("line %d: %d, %s\n", line, outcome, std::strerror(errno));
    std::exit(1);
}

void show(const char* what, long outcome) {
    std::printf("%s: %s\n", what, outcome == 0 ? "0" : strerrorname_np(errno));
}

struct Seen {
    rdma_cm_id* id;
    rdma_cm_event_type type;
};

Seen next(rdma_event_channel* channel) {
    rdma_cm_event* event = nullptr;
    must(rdma_get_cm_event(channel, &event));
    if (event->event > RDMA_CM_EVENT_ROUTE_RESOLVED || event->status != 0) {
        const rdma_conn_param& said = event->param.conn;
        std::printf("%s %d '%.*s'\n", rdma_event_str(event->event) + std::strlen("RDMA_CM_EVENT_"),
                    event->status, said.private_data_len,
                    said.private_data_len != 0 ? static_cast<const char*>(said.private_data) : "");
    }
    const Seen seen{event->id, event->event};
    must(rdma_ack_cm_event(event));
    return seen;
}

rdma_addrinfo* address_of(const char* node) {
    const rdma_addrinfo hints{.ai_flags = node == nullptr ? RAI_PASSIVE : 0};
    rdma_addrinfo* found = nullptr;
    must(rdma_getaddrinfo(node, "7000", &hints, &found));
    return found;
}

rdma_cm_id* make_id(rdma_event_channel* channel) {
    rdma_cm_id* id = nullptr;
    must(rdma_create_id(channel, &id, nullptr, RDMA_PS_TCP));
    return id;
}

rdma_cm_id* listen_on(rdma_event_channel* channel, int backlog = 0) {
    rdma_cm_id* id = make_id(channel);
    must(rdma_bind_addr(id, address_of(nullptr)->ai_src_addr));
    must(rdma_listen(id, backlog));
    return id;
}

rdma_cm_id* route_to(rdma_event_channel* channel, const char* node, std::uint8_t service = 0) {
    rdma_cm_id* id = make_id(channel);
    must(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &service, sizeof service));
    must(rdma_resolve_addr(id, nullptr, address_of(node)->ai_dst_addr, 100));
    next(channel);
    must(rdma_resolve_route(id, 100));
    next(channel);
    return id;
}

ibv_qp* make_qp(rdma_cm_id* id, bool own) {
    ibv_qp_init_attr attr{.cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
    if (!own) {
        must(rdma_create_qp(id, nullptr, &attr));
        return id->qp;
    }
    attr.send_cq = attr.recv_cq = ibv_create_cq(id->verbs, 2, nullptr, nullptr, 0);
    return ibv_create_qp(id->pd, &attr);
}

void bring_up(rdma_cm_id* id, ibv_qp* qp) {
    for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
        ibv_qp_attr attr{.qp_state = state};
        int mask = 0;
        must(rdma_init_qp_attr(id, &attr, &mask));
        must(ibv_modify_qp(qp, &attr, mask));
    }
}

ibv_ece follow_peer(rdma_cm_id* id, ibv_qp* qp) {
    ibv_ece ece{};
    must(rdma_get_remote_ece(id, &ece));
    std::printf("peer's ece %#x %#x\n", ece.vendor_id, ece.options);
    must(ibv_set_ece(qp, &ece));
    bring_up(id, qp);
    return ece;
}

void show_ece(ibv_qp* qp) {
    ibv_ece ece{};
    std::printf("in force %#x\n", ibv_query_ece(qp, &ece) == 0 ? ece.options & 0xff : 0);
}

void serve(std::string_view how) {
    rdma_event_channel* channel = rdma_create_event_channel();
    listen_on(channel);
    rdma_cm_id* id = next(channel).id;
    if (how == "refuse") return must(rdma_reject_ece(id, "no", 2));
    ibv_qp* qp = make_qp(id, how == "own");
    if (how == "own") {
        ibv_ece accepted = follow_peer(id, qp);
        must(rdma_set_local_ece(id, &accepted));
    }
    rdma_conn_param param{.private_data = "pong", .private_data_len = 4, .qp_num = qp->qp_num};
    must(rdma_accept(id, &param));
    next(channel);
    show_ece(qp);
    next(channel);
    rdma_disconnect(id);
}

void call(const char* node, std::string_view how) {
    rdma_event_channel* channel = rdma_create_event_channel();
    rdma_cm_id* id = route_to(channel, node);
    ibv_qp* qp = make_qp(id, how == "own");
    if (ibv_ece offer{}; how == "own") {
        must(ibv_query_ece(qp, &offer));
        must(rdma_set_local_ece(id, &offer));
    }
    rdma_conn_param param{.private_data = "ping", .private_data_len = 4, .qp_num = qp->qp_num};
    must(rdma_connect(id, &param));
    if (next(channel).type == RDMA_CM_EVENT_REJECTED) return;
    if (how == "own") {
        follow_peer(id, qp);
        must(rdma_establish(id));
    }
    show_ece(qp);
    if (how == "die") std::raise(SIGKILL);
    must(rdma_disconnect(id));
    next(channel);
}

bool readable(const rdma_event_channel* channel, int timeout_ms = 0) {
    pollfd wanted{channel->fd, POLLIN};
    return rpoll(&wanted, 1, timeout_ms) == 1;
}

rdma_cm_id* request(rdma_event_channel* channel, const char* node, std::uint8_t service = 0) {
    rdma_cm_id* id = route_to(channel, node, service);
    make_qp(id, false);
    must(rdma_connect(id, nullptr));
    return id;
}

void show_refusals(rdma_cm_id* bound) {
    rdma_cm_id* id = make_id(nullptr);
    int wide = 0;
    rdma_addrinfo* found = nullptr;
    show("bind to a taken port", rdma_bind_addr(id, rdma_get_local_addr(bound)));
    show("bind to a stranger's address", rdma_bind_addr(id, address_of("192.0.2.9")->ai_dst_addr));
    show("connect without a route", rdma_connect(id, nullptr));
    show("resolve a silent address", rdma_resolve_addr(id, nullptr, address_of("192.0.2.9")->ai_dst_addr, 5));
    show("an option of the wrong size",
         rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &wide, sizeof wide));
    show("an unknown option", rdma_set_option(id, RDMA_OPTION_ID, 99, &wide, sizeof wide));
    show("rsocket", rsocket(AF_INET, SOCK_STREAM, 0));
    std::printf("a bad address: %s\n",
                gai_strerror(rdma_getaddrinfo("no address", nullptr, nullptr, &found)));
    must(rdma_destroy_id(id));
}

void stay_alone(const char* node) {
    rdma_event_channel* near = rdma_create_event_channel();
    rdma_event_channel* first = rdma_create_event_channel();
    rdma_event_channel* second = rdma_create_event_channel();
    rdma_cm_id* listener = listen_on(first, 1);
    show_refusals(listener);
    rdma_cm_event* none = nullptr;
    must(fcntl(first->fd, F_SETFL, O_NONBLOCK));
    show("an empty channel", rdma_get_cm_event(first, &none));

    rdma_cm_id* active = request(near, node, 0x20);
    std::printf("readable %d\n", readable(first, 100));
    std::puts("beyond the backlog");
    request(near, node);
    next(near);
    must(rdma_migrate_id(listener, second));
    std::printf("after moving %d %d\n", readable(first), readable(second));

    rdma_cm_id* passive = next(second).id;
    std::printf("port %d, class %#x\n", ntohs(rdma_get_src_port(passive)),
                passive->route.path_rec->traffic_class);
    ibv_srq_init_attr shared{.attr = {.max_wr = 2, .max_sge = 1}};
    must(rdma_create_srq(passive, nullptr, &shared));
    must(make_qp(passive, false)->srq != passive->srq);
    must(rdma_accept(passive, nullptr));
    // The client has not looked at its channel, so no RTU has come.
    must(rdma_notify(passive, IBV_EVENT_COMM_EST));
    next(second);
    next(near);
    char text[2][8] = {"shared"};
    ibv_mr* region = rdma_reg_msgs(active, text, sizeof text);
    must(rdma_post_recv(passive, nullptr, text[1], sizeof text[1], region));
    must(rdma_post_send(active, nullptr, text[0], sizeof text[0], region, 0));
    ibv_wc completion{};
    must(rdma_get_recv_comp(passive, &completion) != 1);
    std::printf("received %s\n", text[1]);
    rdma_destroy_ep(passive);
    next(near);

    std::puts("a listener goes");
    request(near, node);
    must(!readable(second, 100));
    must(rdma_destroy_id(listener));
    std::printf("readable %d\n", readable(second));
    next(near);
}

void share_with_child(const char* node) {
    rdma_event_channel* channel = rdma_create_event_channel();
    rdma_cm_id* listener = listen_on(channel);
    if (fork() == 0) {
        rdma_cm_event* event = nullptr;
        show("the parent's channel", rdma_get_cm_event(channel, &event));
        show("the parent's id", rdma_destroy_id(listener));
        rdma_destroy_event_channel(channel);
        rdma_event_channel* own = rdma_create_event_channel();
        request(own, node);
        rdma_cm_event* outcome = nullptr;
        must(rdma_get_cm_event(own, &outcome));
        _exit(outcome->event == RDMA_CM_EVENT_ESTABLISHED ? 0 : 1);
    }
    rdma_cm_id* id = next(channel).id;
    make_qp(id, false);
    must(rdma_accept(id, nullptr));
    int status = 0;
    must(wait(&status) < 0);
    must(status);
    next(channel);
    next(channel);
}

}  // namespace

int main(int count, char** words) {
    if (count != 3) return 2;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    const std::string_view role = words[1];
    if (role == "alone") {
        stay_alone(words[2]);
    } else if (role == "fork") {
        share_with_child(words[2]);
    } else if (role == "serve") {
        serve(words[2]);
    } else {
        call(words[1], words[2]);
    }
}
