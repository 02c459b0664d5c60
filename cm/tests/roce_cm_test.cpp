// rdma_cm on RoCE: connections, UD and multicast.
#include "cm/tests/roce_end.h"

namespace rnicsim::roce_bench {
namespace {

using testing::HasSubstr;

TEST_F(RoceCm, AConnectionFromRequestToTimeWait) {
    warns = true;
    with_route([](End& client, End& server) {
        const Bytes data(197, 'x');
        client.create_qp();
        client.param = {data.data(), 57, 3, 5, 1, 200, 2};
        EXPECT_EQ(rdma_connect(client.id, &client.param), -EINVAL);
        client.param.private_data_len = 2;
        const Notice asked = request(client, server);
        EXPECT_EQ(asked.data, padded("xx", 56));
        const rdma_conn_param& conn = asked.param.conn;
        EXPECT_EQ(std::tuple(conn.responder_resources, conn.initiator_depth, conn.retry_count, conn.qp_num),
                  std::tuple(5, 3, 7, client.qp->qp_num));
        EXPECT_EQ(SocketAddress(server.id->route.addr.dst_addr).text(),
                  SocketAddress(client.id->route.addr.src_addr).text());
        EXPECT_EQ(SocketAddress(server.id->route.addr.src_addr).text(), "192.0.2.2:7471");

        server.param = {data.data(), 196, 4, 0xff, 0, 0, 6};
        EXPECT_EQ(accept(client, server).data, Bytes(196, 'x'));
        const ib_qp_attr a = client.query();
        const ib_qp_attr b = server.query();
        EXPECT_EQ(std::tuple(a.max_rd_atomic, a.max_dest_rd_atomic, a.rnr_retry, a.retry_cnt, a.timeout),
                  std::tuple(4, 3, 6, 7, 17));
        EXPECT_EQ(std::tuple(b.max_rd_atomic, b.max_dest_rd_atomic, b.rnr_retry, b.retry_cnt, b.timeout),
                  std::tuple(3, 4, 2, 7, 17));
        EXPECT_NE(a.sq_psn, b.sq_psn);
        const u32 label = (31U * SocketAddress(client.id->route.addr.src_addr).port() + port) & 0xfffff;
        EXPECT_EQ(std::tuple(a.ah_attr.grh.flow_label, b.ah_attr.grh.flow_label), std::tuple(label, label));
        exchange_data(client, server);

        must(rdma_disconnect(client.id));
        server.expect(RDMA_CM_EVENT_DISCONNECTED);
        EXPECT_EQ(std::tuple(client.query().qp_state, server.query().qp_state),
                  std::tuple(IB_QPS_ERR, IB_QPS_RTS));
        must(rdma_disconnect(server.id));
        EXPECT_EQ(client.expect(RDMA_CM_EVENT_DISCONNECTED).status, 0);
        client.expect(RDMA_CM_EVENT_TIMEWAIT_EXIT);
        server.expect(RDMA_CM_EVENT_TIMEWAIT_EXIT);
    });
}

TEST_F(RoceCm, TheAddressChoosesGidPortAndVlan) {
    struct Row {
        const char* from;
        const char* to;
        const char* netdev;
        ib_gid_type gid_type;
        ib_qp_type qp_type;
    };
    overrides = {"nic.ports=2", "network.mtu=1500"};
    for (const Row& row : {Row{"198.51.100.1", "198.51.100.2", "eth1", IB_GID_TYPE_ROCE_UDP_ENCAP, IB_QPT_RC},
                           {"2001:db8::1", "2001:db8::2", "eth0.7", IB_GID_TYPE_ROCE_UDP_ENCAP, IB_QPT_UC},
                           {"198.51.100.1", "198.51.100.2", "eth0", IB_GID_TYPE_ROCE, IB_QPT_RC}}) {
        SCOPED_TRACE(row.netdev);
        run([&](Host& a, Host& b) {
            for (Host* host : {&a, &b}) {
                host->add_vlan("eth0", 7);
                host->add_address(host == &a ? row.from : row.to, row.netdev);
            }
            End client(a, row.qp_type);
            End server(b, row.qp_type);
            server.listen(row.to);
            must(rnic_set_gid_type(client.make(), row.gid_type));
            rdma_set_service_type(client.id, 0x68);
            must(rdma_bind_addr(client.id, SocketAddress(row.from, 0).get()));
            client.route(row.to);
            client.create_qp();
            request(client, server);
            accept(client, server);
            exchange_data(client, server);
            for (const End* end : {&client, &server}) {
                EXPECT_EQ(end->qp->av_sgid_attr, end->id->route.addr.dev_addr.sgid_attr);
                EXPECT_EQ(end->qp->av_sgid_attr->ndev->name, row.netdev);
                EXPECT_EQ(end->qp->av_sgid_attr->gid_type, row.gid_type);
                EXPECT_EQ(end->query().path_mtu, IB_MTU_1024);
                EXPECT_EQ(end->query().ah_attr.grh.traffic_class, 0x68);
            }
        });
    }
}

TEST_F(RoceCm, ARefusalCarriesItsPositiveReason) {
    run([](Host& a, Host& b) {
        End client(a);
        End server(b);
        const auto refusal = [&](const std::function<void()>& answer) {
            client.make();
            client.route();
            client.create_qp();
            must(rdma_connect(client.id, &client.param));
            if (answer) server.expect(RDMA_CM_EVENT_CONNECT_REQUEST);
            if (answer) answer();
            Notice notice = client.expect(RDMA_CM_EVENT_REJECTED);
            EXPECT_EQ(client.query().qp_state, IB_QPS_ERR);
            return fmt::format("{} {} {} {}", notice.status, rdma_reject_msg(client.id, notice.status),
                               notice.data.size(), notice.data.at(0));
        };
        EXPECT_EQ(refusal({}), "8 invalid service ID 148 0");
        EXPECT_LT(a.now(), 2ms);
        server.listen();
        EXPECT_EQ(refusal([&] { must(rdma_reject(server.id, "\7", 1, 28)); }), "28 consumer defined 148 7");
        EXPECT_EQ(refusal([&] { server.destroy(server.id); }), "28 consumer defined 148 0");
        EXPECT_EQ(refusal([&] { must(rdma_reject_ece(server.id, "\5", 1)); }),
                  "35 vendor option is not supported 148 5");
        client.type = IB_QPT_UC;
        EXPECT_EQ(refusal({}), "28 consumer defined 148 0");
    });
}

TEST_F(RoceCm, AnAddressThatGoesLeavesThePeerUnreachable) {
    with_route([](End& client, End& server) {
        client.create_qp();
        request(client, server);
        server.host.remove_address("192.0.2.2");
        must(rdma_reject(server.id, nullptr, 0, 28));
        EXPECT_EQ(client.expect(RDMA_CM_EVENT_UNREACHABLE).status, -ETIMEDOUT);
    });
}

TEST_F(RoceCm, RemovingTheDeviceDisconnectsThePeer) {
    with_route([](End& client, End& server) {
        client.create_qp();
        request(client, server);
        accept(client, server);
        client.host.spawn(
            [&](Host& /*host*/) { client.destroy(client.expect(RDMA_CM_EVENT_DEVICE_REMOVAL).id); });
        EXPECT_THAT(client.host.driver()->remove(), testing::IsEmpty());
        server.expect(RDMA_CM_EVENT_DISCONNECTED);
    });
}

TEST_F(RoceCm, DisconnectingBeforeTheReplyIsAConnectError) {
    warns = true;
    with_route([](End& client, End& server) {
        client.create_qp();
        request(client, server);
        must(rdma_disconnect(client.id));
        server.create_qp();
        must(rdma_accept(server.id, &server.param));
        EXPECT_EQ(client.expect(RDMA_CM_EVENT_CONNECT_ERROR).status, -EINVAL);
        server.expect(RDMA_CM_EVENT_REJECTED);
    });
    EXPECT_THAT(log, testing::Not(HasSubstr("ibv_set_ece")));
}

TEST_F(RoceCm, AHostConnectsToItself) {
    run([](Host& a, Host& /*b*/) {
        End client(a);
        End server(a);
        server.listen();
        client.make();
        client.route("192.0.2.1");
        client.create_qp();
        request(client, server);
        accept(client, server);
        exchange_data(client, server);
    });
}

TEST_F(RoceCm, ALinkThatComesBackInTimeCostsOneRetry) {
    scenario += "\nfaults: [{at: 10ms, link_down: 0}, {at: 1s, link_up: 0}]";
    with_route([](End& client, End& server) {
        client.create_qp();
        client.host.sleep(20ms);
        must(rdma_connect(client.id, &client.param));
        server.expect(RDMA_CM_EVENT_CONNECT_REQUEST);
        accept(client, server);
        EXPECT_LT(std::chrono::abs(client.host.now() - 20ms - 4608ms), 2ms);
    });
}

TEST_F(RoceCm, ADeviceThatDiesLeavesBothEndsATimeout) {
    warns = true;
    scenario += "\nfaults: [{at: 10ms, function_reset: 1}]";
    with_route([](End& client, End& server) {
        client.create_qp(false);
        request(client, server);
        server.create_qp();
        must(rdma_accept(server.id, &server.param));
        client.expect(RDMA_CM_EVENT_CONNECT_RESPONSE);
        client.host.sleep(20ms);
        must(rdma_establish(client.id));
        must(rdma_disconnect(client.id));
        EXPECT_EQ(client.expect(RDMA_CM_EVENT_DISCONNECTED).status, -ETIMEDOUT);
        EXPECT_EQ(server.expect(RDMA_CM_EVENT_UNREACHABLE).status, -ETIMEDOUT);
    });
}

// More than QP 1 holds at once, in either direction.
TEST_F(RoceCm, ManyRequestsAtOnceNeedNoRetry) {
    constexpr u32 count = 600;
    with_route([](End& client, End& server) {
        std::vector<rdma_cm_id*> ids;
        for (u32 i = 0; i < count; ++i) {
            ids.push_back(client.make());
            client.route();
        }
        for (rdma_cm_id* id : ids) {
            ++client.param.qp_num;
            must(rdma_connect(id, &client.param));
        }
        for (u32 i = 0; i < count; ++i) {
            server.param.qp_num = server.expect(RDMA_CM_EVENT_CONNECT_REQUEST).param.conn.qp_num;
            must(rdma_accept(server.id, &server.param));
        }
        for (u32 i = 0; i < count; ++i)
            must(rdma_establish(client.expect(RDMA_CM_EVENT_CONNECT_RESPONSE).id));
        for (u32 i = 0; i < count; ++i) server.expect(RDMA_CM_EVENT_ESTABLISHED);
        EXPECT_LT(client.host.now(), 1s);
    });
}

// UD

TEST_F(RoceCm, SidrFindsAUdQp) {
    with_route(
        [](End& client, End& server) {
            client.create_qp();
            client.param = {"hello", 5};
            EXPECT_EQ(request(client, server).data, padded("hello", 180));
            server.create_qp();
            server.param = {"here", 4};
            must(rdma_accept(server.id, &server.param));
            const Notice reply = client.expect(RDMA_CM_EVENT_ESTABLISHED);
            EXPECT_EQ(reply.data, padded("here", 136));
            EXPECT_EQ(reply.param.ud.qkey, 0x01234567U);
            server.receive();
            client.send(1000, reply.param.ud);
            EXPECT_TRUE(server.gets(client, 1000));

            client.make();
            client.route();
            request(client, server);
            must(rdma_reject(server.id, nullptr, 0, 28));
            EXPECT_EQ(client.expect(RDMA_CM_EVENT_UNREACHABLE).status, IB_SIDR_REJECT);
        },
        IB_QPT_UD);
}

TEST_F(RoceCm, MulticastReachesFullMembersUntilTheyLeave) {
    scenario =
        "hosts: {0: {addresses: [192.0.2.1, '2001:db8::1']}, 1: {addresses: [192.0.2.2, '2001:db8::2']}}";
    for (const auto& [address, type] : {std::pair("239.1.2.3", IB_GID_TYPE_ROCE_UDP_ENCAP),
                                        {"ff0e::1234", IB_GID_TYPE_ROCE_UDP_ENCAP},
                                        {"239.1.2.3", IB_GID_TYPE_ROCE}}) {
        SCOPED_TRACE(address);
        run([group = address, gid_type = type](Host& a, Host& b) {
            const auto join = [&](End& end, int state) {
                must(rnic_set_gid_type(end.make(), gid_type));
                end.resolve(group);
                end.create_qp();
                end.receive();
                must(rdma_join_multicast(end.id, SocketAddress(group, 0).get(), 1 << state, &end));
                const rdma_ud_param way = end.expect(RDMA_CM_EVENT_MULTICAST_JOIN).param.ud;
                EXPECT_EQ(way.private_data, &end);
                return way;
            };
            End sender(a, IB_QPT_UD);
            End stays(b, IB_QPT_UD);
            End leaves(b, IB_QPT_UD);
            const rdma_ud_param way = join(sender, SENDONLY_FULLMEMBER_JOIN);
            join(stays, FULLMEMBER_JOIN);
            join(leaves, FULLMEMBER_JOIN);
            rdma_leave_multicast(leaves.id, SocketAddress(group, 0).get());
            sender.send(500, way);
            EXPECT_TRUE(stays.gets(sender, 500));
            EXPECT_FALSE(leaves.gets(sender, 500) || sender.gets(sender, 500));
        });
    }
}

}  // namespace
}  // namespace rnicsim::roce_bench
