// What the IB CM leaves in captures, and scenarios that connect through it.
#include <cstdio>
#include <cstdlib>

#include "cm/tests/roce_end.h"

namespace rnicsim::roce_bench {
namespace {

using testing::HasSubstr;

// A line for each MAD, of those fields that tshark finds in it.
std::string dissect(const std::filesystem::path& capture, std::initializer_list<const char*> fields) {
    std::string command = "tshark -n -r - -Y infiniband.mad -T fields -e _ws.malformed";
    for (const char* field : fields) command += fmt::format(" -e infiniband.{}", field);
    FILE* output =
        popen(fmt::format("{} < '{}' | awk '{{$1 = $1; print}}'", command, capture.string()).c_str(), "r");
    std::string text;
    for (int c = 0; (c = std::fgetc(output)) != EOF;) text += static_cast<char>(c);
    pclose(output);
    return text;
}

TEST_F(RoceCm, TsharkDecodesEveryMessage) {
    std::string folder = testing::TempDir() + "rnicsim-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    captures = folder;
    std::string expected;
    run([&](Host& a, Host& b) {
        End client(a);
        End server(b);
        server.listen();
        client.make();
        client.route();
        client.create_qp();
        client.param.initiator_depth = 2;
        request(client, server);
        b.sleep(5s);
        accept(client, server);
        const std::string req = fmt::format("0x0010 0x10000001 0x1d2f 192.0.2.1 {:#08x} {:#08x} 0x02 0x05\n",
                                            client.qp->qp_num, client.query().rq_psn);
        expected = req + req +
                   fmt::format(
                       "0x0011 0x00000000\n0x0013 0x10000001 {0:#08x} {1:#08x}\n0x0014 0x00000000\n"
                       "0x0015 0x00000000 {0:#08x}\n0x0016 0x00000000\n",
                       server.qp->qp_num, server.query().rq_psn);
        must(rdma_disconnect(client.id));
        server.destroy(server.expect(RDMA_CM_EVENT_DISCONNECTED).id);
        client.destroy(client.expect(RDMA_CM_EVENT_DISCONNECTED).id);
        for (const ib_qp_type type : {IB_QPT_UD, IB_QPT_RC}) {
            client.type = type;
            client.make();
            client.route();
            must(rdma_connect(client.id, &client.param));
            if (type == IB_QPT_RC)
                must(rdma_reject_ece(server.expect(RDMA_CM_EVENT_CONNECT_REQUEST).id, nullptr, 0));
            client.events.take();
        }
    });
    const std::string seen =
        dissect(captures / "host0.pcap",
                {"mad.attributeid", "mad.attributemodifier", "cm.req.serviceid.dport", "cm.req.ip_cm.sip4",
                 "cm.req.localqpn", "cm.req.startpsn", "cm.req.initdepth", "cm.req.pppmtu", "cm.rep.localqpn",
                 "cm.rep.startpsn", "cm.req.remoteqpneecn", "cm.rej.reason"});
    std::filesystem::remove_all(captures);
    EXPECT_THAT(seen, testing::StartsWith(expected + "0x0017 0x00000000\n0x0018 0x00000000\n0x0010 "));
    EXPECT_THAT(seen, testing::EndsWith("\n0x0012 0x00000000 0x0023\n"));
    EXPECT_THAT(seen, testing::Not(HasSubstr("Malformed")));
}

TEST(RoceCmScenario, AWorkloadConnectsWhicheverOfItsMessagesIsLost) {
    for (const auto& [type, from, packet] :
         {std::tuple("rc", 0, 1), {"rc", 1, 1}, {"rc", 0, 2}, {"ud", 0, 1}, {"ud", 1, 1}}) {
        const std::string text = fmt::format(
            "workloads: [{{name: w, kind: bandwidth, op: send, size: 64, count: 3, qp_type: {}, connect: "
            "cm}}]\n"
            "faults: [{{drop: {{from: {}, opcode: UD_SEND_ONLY, qp: 1, packets: [{}]}}}}]\n"
            "expect: {{workloads.w.verified_bytes: 192, sim_time_ns: {{min: 4096000000}}}}",
            type, from, packet);
        EXPECT_THAT(Testbench::from_yaml(text)->run().failures, testing::IsEmpty()) << text;
    }
}

TEST(RoceCmScenario, EachQpTypeMovesVerifiedDataAndSaysWhichOptionsWereInForce) {
    using Names = std::vector<std::string>;
    const Names able{"selective-repeat"};
    const std::vector<std::pair<Names, Names>> rows{
        {{"workloads.w.qp_type=rc"}, able},
        {{"workloads.w.qp_type=xrc"}, able},
        {{"workloads.w.qp_type=uc"}, {}},
        {{"workloads.w.qp_type=ud"}, {}},
        {{"workloads.w.op=write", "workloads.w.roce_version=1"}, able},
        {{"workloads.w.to=0"}, able},
        {{"workloads.w.ece=[]"}, {}},
        {{"hosts.0.nic.ece=[]"}, {}},
        {{"hosts.1.nic.ece=[]"}, {}},
        {{"hosts.1.nic.ece_vendor_id=7"}, {}},
        {{"hosts.0.nic.ece=[selective-repeat, multipath]"}, able},
        {{"nic.ece=[selective-repeat, multipath]"}, {"selective-repeat", "multipath"}},
    };
    for (const auto& [overrides, in_force] : rows) {
        SCOPED_TRACE(overrides.front());
        const auto bench = Testbench::from_yaml(
            "workloads: [{name: w, kind: bandwidth, op: send, size: 4000, count: 30, qps: 3, connect: cm}]",
            overrides);
        const Results results = bench->run();
        EXPECT_THAT(results.failures, testing::IsEmpty());
        EXPECT_EQ(results.workloads.at(0).verified_bytes, 30U * 4000);
        EXPECT_EQ(results.workloads.at(0).ece, in_force);
        EXPECT_EQ(results.totals.data_packets, 30U);
        EXPECT_LT(results.sim_time_ns, 5'000'000U);
    }
}

}  // namespace
}  // namespace rnicsim::roce_bench
