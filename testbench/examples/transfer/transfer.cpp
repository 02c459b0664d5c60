// One RDMA WRITE between two simulated hosts, through the verbs, checked at the receiver.
#include <rnicsim/rdma/handles.h>
#include <rnicsim/rdma/ib_verbs.h>
#include <rnicsim/testbench.h>

#include <algorithm>
#include <iostream>
#include <random>
#include <system_error>

using namespace rnicsim;

namespace {

constexpr std::uint32_t message_bytes = 1 << 20;

// Verbs return a negative errno, as in Linux.
void check(int result, const char* what) {
    if (result < 0) throw std::system_error(-result, std::generic_category(), what);
}

// What one side needs: memory that the NIC may use, and a queue pair.
struct Endpoint {
    explicit Endpoint(Host& host) : buffer(host.alloc(message_bytes)), pd(ib_alloc_pd(host.device(), 0)) {
        check(pd.error(), "ib_alloc_pd");

        mr = MrHandle{ib_reg_user_mr(pd.get(), buffer.address, buffer.size(), buffer.address,
                                     IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)};
        check(mr.error(), "ib_reg_user_mr");

        const ib_cq_init_attr cq_attr{.cqe = 16};
        cq = CqHandle{ib_create_cq(host.device(), nullptr, nullptr, nullptr, &cq_attr)};
        check(cq.error(), "ib_create_cq");

        ib_qp_init_attr qp_attr{
            .send_cq = cq.get(),
            .recv_cq = cq.get(),
            .cap = {.max_send_wr = 8, .max_recv_wr = 8, .max_send_sge = 1, .max_recv_sge = 1},
            .qp_type = IB_QPT_RC};
        qp = QpHandle{ib_create_qp(pd.get(), &qp_attr)};
        check(qp.error(), "ib_create_qp");
    }

    Buffer buffer;
    PdHandle pd;
    MrHandle mr;
    CqHandle cq;
    QpHandle qp;
};

void write(Endpoint& from, const Endpoint& to) {
    ib_sge data{.addr = from.buffer.address, .length = message_bytes, .lkey = from.mr->lkey};
    const ib_rdma_wr request{
        .wr = {.sg_list = &data, .num_sge = 1, .opcode = IB_WR_RDMA_WRITE, .send_flags = IB_SEND_SIGNALED},
        .remote_addr = to.buffer.address,
        .rkey = to.mr->rkey};
    check(ib_post_send(from.qp.get(), &request.wr, nullptr), "ib_post_send");

    ib_wc completion{};
    while (ib_poll_cq(from.cq.get(), 1, &completion) == 0) rnic_wait_cq(from.cq.get());
    if (completion.status != IB_WC_SUCCESS) throw std::runtime_error(ib_wc_status_msg(completion.status));
}

// Runs in simulated time: each call that blocks lets the hardware work.
void transfer(Host& here, Host& there) {
    Endpoint sender(here);
    const Endpoint receiver(there);
    check(connect_rc({here, sender.qp.get()}, {there, receiver.qp.get()}), "connect_rc");
    std::ranges::generate(sender.buffer.bytes, std::minstd_rand());

    const Time start = here.now();
    write(sender, receiver);
    const std::chrono::duration<double, std::micro> took = here.now() - start;

    if (!std::ranges::equal(sender.buffer.bytes, receiver.buffer.bytes)) {
        throw std::runtime_error("the receiver holds other bytes than were sent");
    }
    std::cout << "verified " << message_bytes << " bytes, written in " << took.count() << " us\n";
}

}  // namespace

extern "C" int sc_main(int /*argc*/, char** /*argv*/) {
    try {
        auto bench = Testbench::from_yaml("network: {topology: direct, rate: 100Gbps}");
        bench->host(0).spawn([&](Host& host) { transfer(host, bench->host(1)); });
        RunOptions options;
        options.check = true;  // holds every frame against the protocols' rules
        const Results results = bench->run(options);
        for (const std::string& failure : results.failures) std::cerr << failure << '\n';
        return results.ok ? 0 : 1;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
