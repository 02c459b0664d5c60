// What rdma_cm does alike on RoCE and on iWARP, and the workloads that connect through it.
#include <fmt/core.h>

#include <cstring>

#include "cm/rdma/id.h"
#include "cm/tests/peers.h"

namespace rnicsim::cm_test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string source_of(const rdma_cm_id* id) { return SocketAddress(id->route.addr.src_addr).text(); }
std::string destination_of(const rdma_cm_id* id) { return SocketAddress(id->route.addr.dst_addr).text(); }

SocketAddress link_local(const net_device& owner, const net_device& via, u16 port) {
    SocketAddress address("::", port);
    sockaddr_in6 raw{
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_scope_id = static_cast<u32>(via.ifindex)};
    std::memcpy(&raw.sin6_addr, rnic_link_local(owner.dev_addr).data(), sizeof raw.sin6_addr);
    std::memcpy(&address.storage, &raw, sizeof raw);
    return address;
}

class RdmaCm : public Peers, public testing::WithParamInterface<std::string> {
protected:
    RdmaCm() { overrides = {"nic.transport=" + GetParam()}; }
    bool iwarp() const { return GetParam() == "iwarp"; }
};

INSTANTIATE_TEST_SUITE_P(On, RdmaCm, testing::Values("roce", "iwarp"),
                         [](const auto& each) { return each.param; });

TEST_P(RdmaCm, TwoIdsShareAPortOnlyAsLinuxAllows) {
    enum Option { plain, reuse, one_family, other_space };
    struct Case {
        const char* first;
        const char* second;
        Option option;
        int result;
    };
    const std::vector<Case> cases{
        {"192.0.2.1", "192.0.2.1", plain, -EADDRINUSE},  {"192.0.2.1", "192.0.2.1", reuse, 0},
        {"192.0.2.1", "192.0.2.1", other_space, 0},      {"192.0.2.1", "198.51.100.1", plain, 0},
        {"192.0.2.1", "0.0.0.0", plain, -EADDRNOTAVAIL}, {"0.0.0.0", "192.0.2.1", plain, -EADDRNOTAVAIL},
        {"0.0.0.0", "::", plain, -EADDRNOTAVAIL},        {"0.0.0.0", "::", one_family, 0}};
    play([&] {
        for (const Case& each : cases) {
            rdma_cm_id* first = create(0);
            rdma_cm_id* second = create(0, each.option == other_space ? RDMA_PS_UDP : RDMA_PS_TCP);
            for (rdma_cm_id* id : {first, second}) {
                check(rdma_set_reuseaddr(id, each.option == reuse));
                if (each.option == one_family) check(rdma_set_afonly(id, 1));
            }
            check(rdma_bind_addr(first, SocketAddress(each.first, service).get()));
            EXPECT_EQ(rdma_bind_addr(second, SocketAddress(each.second, service).get()), each.result)
                << each.first << " and " << each.second << ", option " << each.option;
            if (each.option == reuse) {
                EXPECT_EQ(rdma_listen(second, 0), -EADDRINUSE);
            }
            destroy(first);
            if (each.result != 0) {
                EXPECT_EQ(second->device, nullptr);
                EXPECT_EQ(rdma_bind_addr(second, SocketAddress(each.second, service).get()), 0);
            }
            destroy(second);
        }
    });
}

TEST_P(RdmaCm, BindingPicksAFreePortAndOnlyAnAddressGivesADeviceAndAGid) {
    play([&] {
        check(rdma_bind_addr(create(0), SocketAddress("192.0.2.1", 32768).get()));
        rdma_cm_id* any = create(0);
        check(rdma_listen(any, 0));
        EXPECT_EQ(source_of(any), "0.0.0.0:32769");
        EXPECT_EQ(any->device, nullptr);

        rdma_cm_id* id = create(0);
        check(rdma_bind_addr(id, SocketAddress("198.51.100.1", 0).get()));
        EXPECT_EQ(id->device, host(0).device());
        EXPECT_EQ(id->port_num, 1U);
        EXPECT_EQ(id->route.addr.dev_addr.bound_dev_if, host(0).netdev("eth0.7")->ifindex);
        EXPECT_EQ(id->route.addr.dev_addr.sgid_attr->index, iwarp() ? 0 : host(0).gid_index("198.51.100.1"));
        const auto its_reference = testing::Contains(HasSubstr("by rdma_cm id 3"));
        host(0).remove_address("198.51.100.1");
        EXPECT_THAT(host(0).driver()->gid_references(), its_reference);
        destroy(id);
        EXPECT_THAT(host(0).driver()->gid_references(), testing::Not(its_reference));
        EXPECT_THAT(events, IsEmpty());
    });
}

TEST_P(RdmaCm, MisuseIsRefusedWithItsCause) {
    play([&] {
        const auto refused = [&](int result, int error, const char* cause) {
            EXPECT_EQ(result, error) << cause;
            EXPECT_THAT(warnings(), HasSubstr(cause));
        };
        SocketAddress peer("192.0.2.2", service);
        rdma_cm_id* id = create(0);
        refused(rdma_bind_addr(id, peer.get()), -EADDRNOTAVAIL,
                "no netdev has the address of 192.0.2.2:7471");
        refused(rdma_bind_addr(id, SocketAddress("host", 1).get()), -EAFNOSUPPORT, "AF_INET or AF_INET6");
        refused(rdma_bind_addr(id, SocketAddress("fe80::1", 1).get()), -EINVAL, "sin6_scope_id");
        refused(rdma_resolve_addr(id, SocketAddress("::", 0).get(), peer.get(), 1), -EINVAL, "IP version");
        refused(rdma_resolve_route(id, 1), -EINVAL, "is in IDLE; this call follows ADDR_RESOLVED");
        refused(rdma_connect(id, &usual), -EINVAL, "follows ROUTE_RESOLVED");
        refused(rdma_accept(id, &usual), -EINVAL, "follows CONNECT_REQUEST");
        refused(rdma_reject(id, nullptr, 0, 28), -EINVAL, "follows CONNECT_REQUEST");
        refused(verbs(0).equip(id), -EINVAL, "needs a device first");
        EXPECT_EQ(rdma_disconnect(id), -EINVAL);
        refused(rdma_listen(create(0, rdma_ucm_port_space{7}), 0), -EPROTONOSUPPORT, "no port space");

        id = resolve();
        refused(verbs(0).equip(id), -EINVAL, "has a QP already");
        refused(rdma_listen(id, 0), -EINVAL, "is in ROUTE_RESOLVED");
        destroy(id);
        refused(rdma_listen(id, 0), -EINVAL, "has been destroyed");
        rdma_destroy_id(id);
        EXPECT_THAT(warnings(), HasSubstr("has been destroyed"));

        handler = [&](rdma_cm_id* own, rdma_cm_event& /*event*/) {
            rdma_destroy_id(own);
            return 0;
        };
        resolve();
        EXPECT_THAT(warnings(), HasSubstr("must return non-zero instead"));
    });
}

TEST_P(RdmaCm, AnAddressIsAskedForUntilTheTimeout) {
    play([&] {
        SocketAddress absent("192.0.2.9", service);
        rdma_cm_id* id = create(0);
        const Time start = now();
        check(rdma_resolve_addr(id, nullptr, absent.get(), 20));
        EXPECT_EQ(next(id, RDMA_CM_EVENT_ADDR_ERROR).status, -ETIMEDOUT);
        EXPECT_EQ(now() - start, 20ms);

        check(rdma_resolve_addr(id, nullptr, absent.get(), 5000));
        rdma_cm_id* cancelled = create(0);
        check(rdma_resolve_addr(cancelled, nullptr, absent.get(), 5000));
        pause();
        destroy(cancelled);
        host(1).add_address("192.0.2.9/24");
        next(id, RDMA_CM_EVENT_ADDR_RESOLVED);
        EXPECT_EQ(std::memcmp(id->route.addr.dev_addr.dst_dev_addr, host(1).netdev()->dev_addr.data(), 6), 0);
        pause(6s);
        EXPECT_THAT(events, IsEmpty());

        host(0).remove_address("2001:db8::1");
        EXPECT_EQ(rdma_resolve_addr(create(0), nullptr, SocketAddress("2001:db8::2", 1).get(), 1),
                  -ENETUNREACH);
        EXPECT_THAT(warnings(), HasSubstr("to reach [2001:db8::2]:1 from"));
    });
}

TEST_P(RdmaCm, AWildcardListenerIsReachedOnEveryKindOfAddress) {
    play([&] {
        struct Case {
            SocketAddress to;
            std::size_t server;
            const char* source;
        };
        const std::vector<Case> cases{
            {{"192.0.2.2", service}, 1, "192.0.2.1:"},
            {{"2001:db8::2", service}, 1, "[2001:db8::1]:"},
            {{"198.51.100.2", service}, 1, "198.51.100.1:"},
            {link_local(*host(1).netdev(), *host(0).netdev(), service), 1, "[fe80::"},
            {{"192.0.2.1", service}, 0, "192.0.2.1:"},
            {{"127.0.0.1", service}, 0, "192.0.2.1:"}};
        listen({"::", service}, 0);
        listen({"::", service}, 1);
        u8 mark = 0;
        for (const Case& each : cases) {
            SCOPED_TRACE(each.to.text());
            rdma_cm_id* active = resolve(each.to);
            const rdma_cm_id* passive = connect(active, each.server);
            EXPECT_THAT(source_of(active), StartsWith(each.source));
            EXPECT_EQ(destination_of(passive), source_of(active));
            EXPECT_EQ(source_of(passive), destination_of(active));
            verbs(each.server).memory.bytes[0] = ++mark;
            check(verbs(0).post(active->qp, IB_WR_RDMA_READ, verbs(each.server), 1));
            EXPECT_EQ(verbs(0).completion(), "SUCCESS");
            EXPECT_EQ(verbs(0).memory.bytes[0], mark);
        }
    });
}

TEST_P(RdmaCm, PrivateDataAndDepthsCrossAndDisconnectFlushesBothEnds) {
    play([&] {
        listen();
        rdma_cm_id* active = resolve();
        rdma_conn_param param{"ping", 4, 3, 5, 0, 7, 7};
        check(rdma_connect(active, &param));
        const Event request = next(nullptr, RDMA_CM_EVENT_CONNECT_REQUEST);
        EXPECT_EQ(request.data, iwarp() ? "ping" : "ping" + std::string(52, '\0'));
        EXPECT_EQ(request.param.conn.responder_resources, 5);
        EXPECT_EQ(request.param.conn.initiator_depth, 3);

        rdma_cm_id* passive = request.id;
        check(verbs(1).equip(passive));
        for (int count = 0; count < 2; ++count) check(verbs(1).receive(passive->qp));
        check(verbs(0).receive(active->qp));
        param = {"pong!", 5, 5, 3, 0, 7, 7};
        check(rdma_accept(passive, &param));
        EXPECT_THAT(next(active, RDMA_CM_EVENT_ESTABLISHED).data, StartsWith("pong!"));
        next(passive, RDMA_CM_EVENT_ESTABLISHED);
        EXPECT_EQ(query(active->qp).max_rd_atomic, 5);
        EXPECT_EQ(query(active->qp).max_dest_rd_atomic, 3);
        check(verbs(0).post(active->qp, IB_WR_SEND, verbs(1), 8));
        EXPECT_EQ(verbs(0).completion() + verbs(1).completion(), "SUCCESSSUCCESS");

        check(rdma_disconnect(active));
        EXPECT_EQ(next(passive, RDMA_CM_EVENT_DISCONNECTED).status, 0);
        check(rdma_disconnect(passive));
        EXPECT_EQ(next(active, RDMA_CM_EVENT_DISCONNECTED).status, 0);
        EXPECT_EQ(verbs(0).completion(), "WR_FLUSH_ERR");
        EXPECT_EQ(verbs(1).completion(), "WR_FLUSH_ERR");
    });
}

TEST_P(RdmaCm, OnlyAnApplicationsRejectHasData) {
    play([&] {
        rdma_cm_id* active = resolve();
        check(rdma_connect(active, &usual));
        Event event = next(active, RDMA_CM_EVENT_REJECTED);
        EXPECT_EQ(event.status, iwarp() ? -ECONNRESET : 8);
        EXPECT_FALSE(event.consumer_reject);

        listen();
        active = resolve();
        check(rdma_reject(request(active), "busy", 4, 28));
        event = next(active, RDMA_CM_EVENT_REJECTED);
        EXPECT_EQ(event.status, iwarp() ? -ECONNREFUSED : 28);
        EXPECT_TRUE(event.consumer_reject);
        EXPECT_THAT(event.data, StartsWith("busy"));
        EXPECT_STREQ(rdma_reject_msg(active, event.status),
                     iwarp() ? "refused by remote application" : "consumer defined");
    });
}

TEST_P(RdmaCm, AClientMayLiveInItsHandlersAndEndIdsByTheirResult) {
    play([&] {
        int requests = 0;
        handler = [&](rdma_cm_id* id, rdma_cm_event& event) {
            switch (event.event) {
                case RDMA_CM_EVENT_ADDR_RESOLVED:
                    return rdma_resolve_route(id, 1000);
                case RDMA_CM_EVENT_ROUTE_RESOLVED:
                    return verbs(0).equip(id) + rdma_connect_locked(id, &usual);
                case RDMA_CM_EVENT_CONNECT_REQUEST:
                    return ++requests == 1 ? -ENOMEM : verbs(1).equip(id) + rdma_accept(id, &usual);
                case RDMA_CM_EVENT_ESTABLISHED:
                    return id->device == host(0).device() ? rdma_disconnect(id) : 0;
                default:
                    rdma_destroy_qp(id);
                    return 1;
            }
        };
        listen();
        for (int attempt = 0; attempt < 2; ++attempt) {
            check(rdma_resolve_addr(create(0), nullptr, SocketAddress("192.0.2.2", service).get(), 1000));
            pause(5ms);
        }
        std::array<std::string, 2> seen;
        for (const Event& event : events)
            seen[event.id->device == host(1).device()] += fmt::format("{},", int{event.event});
        EXPECT_THAT(seen, ElementsAre("0,2,8,0,2,9,10,", "4,4,9,10,"));
        EXPECT_THAT(host(0).driver()->cm_ids(), IsEmpty());
        EXPECT_THAT(host(1).driver()->cm_ids(), ElementsAre(StartsWith("1 rdma_cm id in LISTEN")));
    });
}

TEST_P(RdmaCm, ANewMacIsAnAddressChangeAndListenersFollowIt) {
    play([&] {
        listen();
        rdma_cm_id* bound = listen({"192.0.2.2", service + 1});
        host(1).set_mac("eth0", "02:00:00:00:09:09");
        next(bound, RDMA_CM_EVENT_ADDR_CHANGE);
        pause();
        EXPECT_THAT(events, IsEmpty());
        connect(resolve());
        connect(resolve({"192.0.2.2", service + 1}));
    });
}

TEST_P(RdmaCm, RemovalTellsEachIdOfTheDeviceAndReportsThoseThatStay) {
    play([&] {
        listen();
        rdma_cm_id* active = resolve();
        rdma_cm_id* passive = connect(active);
        rdma_cm_id* obedient = resolve();
        rdma_cm_id* stubborn = resolve();
        const rdma_cm_id* unbound = create(0);
        handler = [&](rdma_cm_id* id, rdma_cm_event& /*event*/) { return id == obedient ? 1 : 0; };
        host(0).spawn([&](Host& /*host*/) {
            next(active, RDMA_CM_EVENT_DEVICE_REMOVAL);
            destroy(active);
        });
        EXPECT_THAT(
            host(0).driver()->remove(),
            ElementsAre(ContainsRegex("1 rdma_cm id in DEVICE_REMOVAL, made at .*peers.h:[0-9]+ in create"),
                        HasSubstr("1 reference taken by rdma_cm id 3")));
        EXPECT_THAT(warnings(), HasSubstr("leak at removal"));
        next(stubborn, RDMA_CM_EVENT_DEVICE_REMOVAL);
        next(passive, RDMA_CM_EVENT_DISCONNECTED);
        for (const Event& event : events) EXPECT_NE(event.id, unbound);
    });
}

TEST_P(RdmaCm, AHandleTakesItsQpAndConnectionWithIt) {
    play([&] {
        listen();
        rdma_cm_id* active = resolve();
        rdma_cm_id* passive = connect(active);
        std::erase(ids, active);
        const Time start = now();
        { const CmIdHandle owner{active}; }
        EXPECT_EQ(now(), start);
        next(passive, RDMA_CM_EVENT_DISCONNECTED);
        EXPECT_EQ(ib_destroy_cq(verbs(0).cq), 0);
        EXPECT_THAT(events, IsEmpty());

        std::erase(ids, passive);
        EXPECT_EQ(CmIdHandle{passive}.reset(), 0);
        EXPECT_EQ(ib_destroy_cq(verbs(1).cq), 0);
    });
}

TEST_P(RdmaCm, ConnectRcGoesThroughItAndLeavesNoLeak) {
    play([&] {
        ib_qp* near = verbs(0).qp();
        ib_qp* far = verbs(1).qp();
        check(connect_rc({host(0), near}, {.host = host(1), .qp = far, .address = "2001:db8::2"},
                         {.max_rd_atomic = 4, .cm = !iwarp()}));
        EXPECT_EQ(query(far).max_rd_atomic, 4);
        verbs(0).memory.bytes[0] = 42;
        check(verbs(1).post(far, IB_WR_RDMA_READ, verbs(0), 1));
        EXPECT_EQ(verbs(1).completion(), "SUCCESS");
        EXPECT_EQ(verbs(1).memory.bytes[0], 42);
        EXPECT_EQ(connect_rc({host(0), verbs(0).qp()},
                             {.host = host(1), .qp = verbs(1).qp(), .address = "192.0.2.9"}, {.cm = true}),
                  -EADDRNOTAVAIL);
    });
}

TEST_P(RdmaCm, ConnectRcKeepsNoIdBeyondItsQps) {
    play([&] {
        const auto ids_on = [&](std::size_t index) { return rdma_dev_net(host(index).device())->ids.size(); };
        ib_qp* near = verbs(0).qp();
        ib_qp* far = verbs(1).qp();
        check(connect_rc({host(0), near}, {host(1), far}, {.cm = true}));
        // The peer would refuse a QP that it takes for connected still.
        for (int round = 0; round < (iwarp() ? 0 : 2); ++round) {
            ib_qp_attr reset{.qp_state = IB_QPS_RESET};
            for (ib_qp* qp : {near, far}) check(ib_modify_qp(qp, &reset, IB_QP_STATE));
            check(connect_rc({host(0), near}, {host(1), far}, {.cm = true}));
        }
        EXPECT_EQ(ids_on(0) + ids_on(1), 2U);
        check(ib_destroy_qp(near));
        host(0).sleep(std::chrono::milliseconds(1));
        EXPECT_EQ(ids_on(0) + ids_on(1), 0U);
    });
}

// Workloads

class CmWorkloads : public Simulation {
protected:
    // Whatever it has, it must move and verify.
    WorkloadResults moved(const std::string& workload, const std::string& rest) {
        SCOPED_TRACE(workload + " with " + rest);
        scenario = fmt::format("{{workloads: [{{{}}}], {}}}", workload, rest);
        WorkloadResults results = run().workloads.at(0);
        EXPECT_THAT(results.errors, IsEmpty());
        EXPECT_GT(results.bytes, 0U);
        EXPECT_EQ(results.verified_bytes, results.bytes);
        return results;
    }

    const std::string flows = "kind: flows, sizes: " RNICSIM_SOURCE_DIR
                              "/testbench/examples/data/flow-sizes.txt, duration: 200us, qps: 2";
};

TEST_F(CmWorkloads, EveryKindAndOperationRunsOnIwarpWithAndWithoutLoss) {
    for (const std::string faults : {"[]", "[{drop: 1%}]"}) {
        const std::string rest = "nic: {transport: iwarp}, network: {mtu: 1500}, faults: " + faults;
        for (const std::string op : {"send", "write", "read", "fetch-add", "compare-swap"}) {
            const bool atomic = op.size() > 5;
            const std::string keys =
                fmt::format("op: {}, size: {}, count: 100, qps: 2", op, atomic ? 8 : 5000);
            EXPECT_EQ(moved("kind: bandwidth, bidirectional: true, depth: 8, " + keys, rest).messages, 200U);
            EXPECT_EQ(moved("kind: latency, " + keys, rest).messages, 100U);
            if (!atomic) moved(flows + ", op: " + op, rest);
        }
    }
}

TEST_F(CmWorkloads, OnIwarpNoSendOutrunsItsReceiveAndNoWriteIsJudgedBeforeItIsPlaced) {
    for (const std::string slow :
         {"host: {post_recv_cost: 2us}", "nic: {pcie: {latency: 20us}}", "nic: {pcie: {gen: 1, lanes: 1}}"}) {
        const std::string rest = "nic: {transport: iwarp}, hosts: {1: {" + slow + "}}";
        moved("kind: bandwidth, op: send, size: 64, count: 300, depth: 16, signal_every: 8, post_list: 2",
              rest);
        moved("kind: bandwidth, op: write, size: 4KiB, count: 100, depth: 4", rest);
        moved("kind: latency, op: send, count: 10", rest);
        moved(flows + ", op: send", rest);
        moved(flows + ", op: write", rest);
    }
}

// The small WRITEs complete while they wait behind the large one, and then land nanoseconds apart.
TEST_F(CmWorkloads, OnIwarpAWriteIsJudgedBeforeTheNextOneOverwritesIt) {
    moved(
        "name: small, kind: bandwidth, size: 64, count: 20, depth: 1, start: 30us}, "
        "{name: large, kind: bandwidth, size: 256KiB, count: 1",
        "nic: {transport: iwarp}, hosts: {1: {nic: {pcie: {lanes: 4}}}}");
}

TEST_F(CmWorkloads, OnRoceEveryServiceConnectsAndGetsTheDevicesOffer) {
    for (const std::string type : {"rc", "uc", "ud", "xrc"}) {
        const std::string keys =
            "kind: bandwidth, op: send, size: 1KiB, count: 20, qps: 2, connect: cm, qp_type: " + type;
        EXPECT_EQ(moved(keys, "seed: 1").ece,
                  type == "rc" || type == "xrc" ? Lines{"selective-repeat"} : Lines{})
            << type;
    }
    const std::string keys = "kind: bandwidth, op: read, size: 4KiB, count: 10, connect: cm";
    EXPECT_THAT(moved(keys + ", ece: []", "seed: 1").ece, IsEmpty());
    EXPECT_THAT(moved(keys, "hosts: {1: {nic: {ece: []}}}").ece, IsEmpty());
    moved(keys + ", roce_version: 1, to: 0", "seed: 1");
    moved(flows + ", connect: cm", "network: {topology: star, hosts: 3}");
    // One request, and 4096 / 256 responses, for each READ.
    scenario = "workloads: [{" + keys + ", mtu: 256}]";
    const u64 small = run().totals.data_packets;
    scenario = "workloads: [{" + keys + ", mtu: 4096}]";
    EXPECT_EQ(small - run().totals.data_packets, 10U * 15);
}

TEST_F(CmWorkloads, KeysThatDoNotApplyAreNamed) {
    const std::string iwarp = "nic: {transport: iwarp}";
    const std::vector<std::array<std::string, 3>> cases{
        {iwarp, "connect: manual", "only the connection manager can connect an iWARP QP"},
        {iwarp, "qp_type: ud", "iWARP has only RC QPs"},
        {iwarp, "timeout: 8", "timeout: does not apply to iWARP: TCP's timer"},
        {iwarp, "rnr_retry: 0", "it has no RNR NAK"},
        {iwarp, "start_psn: 1", "it has no PSNs"},
        {iwarp, "ece: [selective-repeat]", "iWARP carries no ECE"},
        {"hosts: {1: {" + iwarp + "}}", "op: send", "host 1 speaks iWARP and host 0 RoCE"},
        {"seed: 1", "connect: cm, start_psn: 1", "the connection manager picks the PSNs"}};
    for (const auto& each : cases) {
        const std::string text =
            fmt::format("{{{}, workloads: [{{kind: bandwidth, {}}}]}}", each[0], each[1]);
        EXPECT_THAT([&] { Testbench::from_yaml(text); },
                    testing::ThrowsMessage<InputError>(HasSubstr(each[2])));
    }
    final_warnings = HasSubstr("mtu is RoCE's path MTU and has no effect on iWARP");
    moved("kind: bandwidth, count: 1, mtu: 4096", iwarp + ", network: {mtu: 1500}");
}

}  // namespace
}  // namespace rnicsim::cm_test
