// One rdma_cm server and client, the same code on RoCE and on iWARP. The server names a buffer in its private
// data; the client reads it and disconnects.
#include <rnicsim/rdma/cm_handles.h>
#include <rnicsim/testbench.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <iostream>
#include <system_error>
#include <vector>

using namespace rnicsim;

namespace {

constexpr u16 port = 7471;
constexpr unsigned long timeout_ms = 2000;
constexpr std::string_view greeting = "hello from the server";

struct Offer {
    u64 address;
    u32 rkey;
    u32 length;
};

void check(int result, const char* what) {
    if (result < 0) throw std::system_error(-result, std::generic_category(), what);
}

// Hands events from the handler to a thread, as librdmacm's event channel does.
class Channel {
public:
    struct Event {
        rdma_cm_id* id;
        rdma_cm_event_type type;
        std::vector<u8> private_data;
    };

    explicit Channel(Host& host) : host_(host) {}

    CmIdHandle create_id() {
        CmIdHandle id{rdma_create_id(rdma_dev_net(host_.device()), handler, this, RDMA_PS_TCP, IB_QPT_RC)};
        check(id.error(), "rdma_create_id");
        return id;
    }

    Event expect(rdma_cm_event_type type) {
        while (events_.empty()) host_.platform().wait(this, never, rdma_event_msg(type));
        Event event = std::move(events_.front());
        events_.pop_front();
        if (event.type != type) throw std::runtime_error(rdma_event_msg(event.type));
        return event;
    }

private:
    static int handler(rdma_cm_id* id, rdma_cm_event* event) {
        auto& self = *static_cast<Channel*>(id->context);
        const auto* data = static_cast<const u8*>(event->param.conn.private_data);
        self.events_.push_back({id, event->event, {data, data + event->param.conn.private_data_len}});
        self.host_.platform().wake(&self);
        return 0;
    }

    Host& host_;
    std::deque<Event> events_;
};

struct Resources {
    Resources(Host& host, int access) : buffer(host.alloc(4096)), pd(ib_alloc_pd(host.device(), 0)) {
        check(pd.error(), "ib_alloc_pd");
        mr = MrHandle{ib_reg_user_mr(pd.get(), buffer.address, buffer.size(), buffer.address, access)};
        check(mr.error(), "ib_reg_user_mr");
        const ib_cq_init_attr attr{.cqe = 4};
        cq = CqHandle{ib_create_cq(host.device(), nullptr, nullptr, nullptr, &attr)};
        check(cq.error(), "ib_create_cq");
    }

    // The id's handle owns the QP, and rdma_cm moves it from state to state.
    void create_qp(const CmIdHandle& id) const {
        ib_qp_init_attr attr{
            .send_cq = cq.get(), .recv_cq = cq.get(), .cap = {1, 1, 1, 1}, .qp_type = IB_QPT_RC};
        check(rdma_create_qp(id.get(), pd.get(), &attr), "rdma_create_qp");
    }

    Buffer buffer;
    PdHandle pd;
    MrHandle mr;
    CqHandle cq;
};

void serve(Host& host) {
    Channel channel(host);
    const Resources own(host, IB_ACCESS_REMOTE_READ);
    std::ranges::copy(greeting, own.buffer.bytes.begin());
    const CmIdHandle listener = channel.create_id();
    check(rdma_bind_addr(listener.get(), SocketAddress("0.0.0.0", port).get()), "rdma_bind_addr");
    check(rdma_listen(listener.get(), 1), "rdma_listen");

    const CmIdHandle id{channel.expect(RDMA_CM_EVENT_CONNECT_REQUEST).id};
    own.create_qp(id);
    const Offer offer{own.buffer.address, own.mr->rkey, greeting.size()};
    rdma_conn_param param{.private_data = &offer, .private_data_len = sizeof offer, .responder_resources = 1};
    check(rdma_accept(id.get(), &param), "rdma_accept");
    channel.expect(RDMA_CM_EVENT_ESTABLISHED);
    channel.expect(RDMA_CM_EVENT_DISCONNECTED);
    check(rdma_disconnect(id.get()), "rdma_disconnect");
}

std::string read(const Resources& own, ib_qp* qp, const Offer& offer) {
    ib_sge sink{own.buffer.address, offer.length, own.mr->lkey};
    const ib_rdma_wr request{
        {.sg_list = &sink, .num_sge = 1, .opcode = IB_WR_RDMA_READ}, offer.address, offer.rkey};
    check(ib_post_send(qp, &request.wr, nullptr), "ib_post_send");
    ib_wc completion{};
    while (ib_poll_cq(own.cq.get(), 1, &completion) == 0) rnic_wait_cq(own.cq.get());
    if (completion.status != IB_WC_SUCCESS) throw std::runtime_error(ib_wc_status_msg(completion.status));
    return {own.buffer.bytes.begin(), own.buffer.bytes.begin() + offer.length};
}

void visit(Host& host, const std::string& server) {
    host.sleep(std::chrono::milliseconds(1));  // until the server listens
    Channel channel(host);
    // iWARP places a READ's data as it does a WRITE's, so the buffer needs the remote right too.
    const bool iwarp = rdma_protocol_iwarp(host.device(), 1);
    const Resources own(host, IB_ACCESS_LOCAL_WRITE | (iwarp ? IB_ACCESS_REMOTE_WRITE : 0));

    const Time start = host.now();
    const CmIdHandle id = channel.create_id();
    check(rdma_resolve_addr(id.get(), nullptr, SocketAddress(server, port).get(), timeout_ms),
          "rdma_resolve_addr");
    channel.expect(RDMA_CM_EVENT_ADDR_RESOLVED);
    check(rdma_resolve_route(id.get(), timeout_ms), "rdma_resolve_route");
    channel.expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
    own.create_qp(id);
    rdma_conn_param param{.initiator_depth = 1, .retry_count = 7};
    check(rdma_connect(id.get(), &param), "rdma_connect");
    // RoCE pads private data with zeros, so there may be more than was sent.
    const std::vector<u8> answer = channel.expect(RDMA_CM_EVENT_ESTABLISHED).private_data;
    const std::chrono::duration<double, std::micro> took = host.now() - start;
    Offer offer{};
    if (answer.size() < sizeof offer) throw std::runtime_error("the server has made no offer");
    std::memcpy(&offer, answer.data(), sizeof offer);

    const std::string text = read(own, id->qp, offer);
    if (text != greeting) throw std::runtime_error("the client has read other bytes than were offered");
    std::cout << (iwarp ? "iWARP" : "RoCE") << ": connected in " << took.count() << " us, read '" << text
              << "'\n";
    check(rdma_disconnect(id.get()), "rdma_disconnect");
    channel.expect(RDMA_CM_EVENT_DISCONNECTED);
}

}  // namespace

extern "C" int sc_main(int /*argc*/, char** /*argv*/) {
    try {
        for (const std::string transport : {"roce", "iwarp"}) {
            auto bench = Testbench::from_yaml("nic: {transport: " + transport + "}");
            bench->host(1).spawn(serve);
            bench->host(0).spawn([&](Host& host) { visit(host, bench->host(1).address()); });
            RunOptions options;
            options.check = true;  // holds every frame against the protocols' rules
            const Results results = bench->run(options);
            for (const std::string& failure : results.failures) std::cerr << failure << '\n';
            if (!results.ok) return 1;
        }
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
