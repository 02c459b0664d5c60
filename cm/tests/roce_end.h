// The two ends of a connection through rdma_cm on RoCE, as a program would drive them.
#pragma once

#include <fmt/core.h>
#include <rnicsim/rdma/ece.h>

#include <numeric>

#include "cm/tests/roce_bench.h"

namespace rnicsim::roce_bench {

inline constexpr u16 port = 7471;
inline constexpr u32 vendor = 0x02524e;
inline constexpr u32 repeat = ece_version_1 | ece_selective_repeat;
inline constexpr u32 message_size = 9000;

struct Notice : rdma_cm_event {
    rdma_cm_id* id = nullptr;
    Bytes data;
};

// One host's side of the connections of a test. It destroys the ids that are left.
class End {
public:
    explicit End(Host& owner, ib_qp_type qp_type = IB_QPT_RC)
        : host(owner), events(owner), type(qp_type), memory_(owner.alloc(std::size_t{2} * message_size)) {
        pd = must(ib_alloc_pd(host.device(), 0));
        mr_ = must(ib_reg_user_mr(pd, memory_.address, memory_.size(), memory_.address,
                                  IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ));
        const ib_cq_init_attr size{.cqe = 16};
        cq_ = must(ib_create_cq(host.device(), nullptr, nullptr, nullptr, &size));
        std::iota(memory_.bytes.begin(), memory_.bytes.begin() + message_size, host.index() + 1);
    }
    End(const End&) = delete;
    End& operator=(const End&) = delete;
    ~End() {
        while (!ids_.empty()) destroy(ids_.back());
    }

    rdma_cm_id* make() {
        const auto handler = [](rdma_cm_id* from, rdma_cm_event* event) {
            auto& end = *static_cast<End*>(from->context);
            if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) end.ids_.push_back(from);
            end.events.put(
                {*event, from, bytes_at(event->param.conn.private_data, event->param.conn.private_data_len)});
            return 0;
        };
        const auto space = type == IB_QPT_UD ? RDMA_PS_UDP : RDMA_PS_TCP;
        id = must(rdma_create_id(rdma_dev_net(host.device()), handler, this, space, type));
        return ids_.emplace_back(id);
    }
    void destroy(rdma_cm_id* doomed) {
        if (doomed->qp != nullptr) rdma_destroy_qp(doomed);
        rdma_destroy_id(doomed);
        std::erase(ids_, doomed);
    }
    // Its id becomes the present one.
    Notice expect(rdma_cm_event_type wanted) {
        Notice notice = events.take();
        id = notice.id;
        if (notice.event == wanted) return notice;
        throw std::runtime_error(fmt::format("host {}: {} with status {}, not {}", host.index(),
                                             rdma_event_msg(notice.event), notice.status,
                                             rdma_event_msg(wanted)));
    }

    void listen(std::string_view address = "0.0.0.0") {
        must(rdma_bind_addr(make(), SocketAddress(address, port).get()));
        must(rdma_listen(id, 0));
    }
    void resolve(std::string_view address) {
        must(rdma_resolve_addr(id, nullptr, SocketAddress(address, port).get(), 1000));
        expect(RDMA_CM_EVENT_ADDR_RESOLVED);
    }
    void route(std::string_view address = "192.0.2.2") {
        resolve(address);
        must(rdma_resolve_route(id, 1000));
        expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
    }

    void create_qp(bool of_rdma_cm = true) {
        ib_qp_init_attr init{.send_cq = cq_, .recv_cq = cq_, .cap = {4, 4, 1, 1}, .qp_type = type};
        if (of_rdma_cm) must(rdma_create_qp(id, pd, &init));
        qp = of_rdma_cm ? id->qp : must(ib_create_qp(pd, &init));
        param.qp_num = qp->qp_num;
    }
    void bring_up() const {
        for (const ib_qp_state state : {IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS}) {
            ib_qp_attr attr{.qp_state = state};
            int mask = 0;
            must(rdma_init_qp_attr(id, &attr, &mask));
            must(ib_modify_qp(qp, &attr, mask));
        }
    }
    ib_qp_attr query() const {
        ib_qp_attr attr{};
        must(ib_query_qp(qp, &attr, 0, nullptr));
        return attr;
    }
    // The option bits in force; none without ECE.
    u32 options() const {
        ibv_ece ece{};
        return ibv_query_ece(qp, &ece) == 0 ? ece.options & (ece_version_1 - 1) : 0;
    }

    void receive() const {
        std::fill_n(&memory_.bytes[message_size], message_size, 0);
        ib_sge sge = half(1, message_size);
        const ib_recv_wr wr{nullptr, 0, &sge, 1};
        must(ib_post_recv(qp, &wr, nullptr));
    }
    void send(u32 length = message_size, rdma_ud_param to = {}) const {
        ib_sge sge = half(0, length);
        ib_ah* ah = type == IB_QPT_UD ? must(rdma_create_ah(pd, &to.ah_attr, 0)) : nullptr;
        const ib_ud_wr wr{{.sg_list = &sge, .num_sge = 1, .opcode = IB_WR_SEND}, ah, to.qp_num, to.qkey};
        must(ib_post_send(qp, &wr.wr, nullptr));
        EXPECT_TRUE(completes());
        if (ah != nullptr) must(rdma_destroy_ah(ah, 0));
    }
    void read(const End& peer) const {
        std::fill_n(&memory_.bytes[message_size], message_size, 0);
        ib_sge sge = half(1, message_size);
        const ib_rdma_wr wr{
            {.sg_list = &sge, .num_sge = 1, .opcode = IB_WR_RDMA_READ}, peer.memory_.address, peer.mr_->rkey};
        must(ib_post_send(qp, &wr.wr, nullptr));
    }
    // Waits for a receive or READ, and compares what it has brought.
    bool gets(const End& sender, u32 length = message_size) const {
        const u8* got = &memory_.bytes[message_size + (type == IB_QPT_UD ? IB_GRH_BYTES : 0)];
        return completes() && std::equal(got, got + length, sender.memory_.bytes.begin());
    }

    Host& host;
    Mailbox<Notice> events;
    ib_qp_type type;
    ib_pd* pd = nullptr;
    rdma_cm_id* id = nullptr;
    ib_qp* qp = nullptr;
    rdma_conn_param param{
        .responder_resources = 4, .initiator_depth = 4, .retry_count = 7, .rnr_retry_count = 7};

private:
    ib_sge half(u32 which, u32 length) const {
        return {memory_.address + u64{which} * message_size, length, mr_->lkey};
    }
    bool completes() const {
        ib_wc wc{};
        return rnic_wait_cq(cq_, host.now() + 1ms) && ib_poll_cq(cq_, 1, &wc) == 1 &&
               wc.status == IB_WC_SUCCESS;
    }

    Buffer memory_;
    ib_mr* mr_ = nullptr;
    ib_cq* cq_ = nullptr;
    std::vector<rdma_cm_id*> ids_;
};

inline Notice request(End& client, End& server) {
    must(rdma_connect(client.id, &client.param));
    return server.expect(RDMA_CM_EVENT_CONNECT_REQUEST);
}

// From the request on, with QPs of rdma_cm's.
inline Notice accept(End& client, End& server) {
    server.create_qp();
    must(rdma_accept(server.id, &server.param));
    Notice reply = client.expect(RDMA_CM_EVENT_ESTABLISHED);
    server.expect(RDMA_CM_EVENT_ESTABLISHED);
    return reply;
}

inline void exchange_data(const End& client, const End& server) {
    for (const auto& [from, to] : {std::pair(&client, &server), std::pair(&server, &client)}) {
        to->receive();
        from->send();
        EXPECT_TRUE(to->gets(*from));
        if (from->type != IB_QPT_RC) continue;
        from->read(*to);
        EXPECT_TRUE(from->gets(*to));
    }
}

class RoceCm : public Bench {
protected:
    // The server listens, and the client has a route to it.
    void with_route(const std::function<void(End& client, End& server)>& body, ib_qp_type type = IB_QPT_RC) {
        run([&](Host& a, Host& b) {
            End client(a, type);
            End server(b, type);
            server.listen();
            client.make();
            client.route();
            body(client, server);
        });
    }
};

}  // namespace rnicsim::roce_bench
