// ECE through rdma_cm.
#include <optional>

#include "cm/tests/roce_end.h"

namespace rnicsim::roce_bench {
namespace {

using testing::HasSubstr;

struct Pairing {
    const char* name;
    std::vector<std::string> overrides;
    std::optional<rdma_ucm_ece> asked;  // in place of the device's offer
    rdma_ucm_ece in_req;
    rdma_ucm_ece in_rep;
    u32 in_force;
};

std::vector<Pairing> pairings() {
    constexpr u32 more = repeat | ece_delay_cc | 0x100;
    constexpr u32 later = 2U << 28U | ece_selective_repeat | 0x800;
    return {
        {"both able", {}, {}, {vendor, repeat}, {vendor, repeat}, ece_selective_repeat},
        {"only the client able", {"hosts.1.nic.ece=[]"}, {}, {vendor, repeat}, {vendor, 0}, 0},
        {"only the server able", {"hosts.0.nic.ece=[]"}, {}, {0, 0}, {0, repeat}, 0},
        {"neither able", {"nic.ece=[]"}, {}, {0, 0}, {0, 0}, 0},
        {"partly overlapping", {}, {{vendor, more}}, {vendor, more}, {vendor, repeat}, ece_selective_repeat},
        {"nothing asked", {}, {{vendor, ece_version_1}}, {vendor, ece_version_1}, {vendor, ece_version_1}, 0},
        {"different vendors", {"hosts.0.nic.ece_vendor_id=0x15b3"}, {}, {0x15b3, repeat}, {0x15b3, 0}, 0},
        {"a later version", {}, {{vendor, later}}, {vendor, later}, {vendor, repeat}, ece_selective_repeat},
    };
}

void expect_outcome(const Pairing& pairing, const Notice& req, const Notice& rep, const End& client,
                    const End& server) {
    EXPECT_EQ(std::tuple(req.ece.vendor_id, req.ece.attr_mod),
              std::tuple(pairing.in_req.vendor_id, pairing.in_req.attr_mod));
    EXPECT_EQ(std::tuple(rep.ece.vendor_id, rep.ece.attr_mod),
              std::tuple(pairing.in_rep.vendor_id, pairing.in_rep.attr_mod));
    EXPECT_EQ(std::tuple(client.options(), server.options()), std::tuple(pairing.in_force, pairing.in_force));
    exchange_data(client, server);
}

TEST_F(RoceCm, EachEcePairingWithQpsOfRdmaCm) {
    for (Pairing& pairing : pairings()) {
        SCOPED_TRACE(pairing.name);
        overrides = pairing.overrides;
        with_route([&](End& client, End& server) {
            client.create_qp();
            must(pairing.asked ? rdma_connect_ece(client.id, &client.param, &*pairing.asked)
                               : rdma_connect(client.id, &client.param));
            const Notice req = server.expect(RDMA_CM_EVENT_CONNECT_REQUEST);
            expect_outcome(pairing, req, accept(client, server), client, server);
        });
    }
}

TEST_F(RoceCm, EachEcePairingWithTheCallersQps) {
    const auto offer = [](const End& end) {
        ibv_ece ece{};
        if (ibv_query_ece(end.qp, &ece) == 0) must(rdma_set_local_ece(end.id, &ece));
    };
    const auto follow_peer = [](const End& end) {
        ibv_ece own{};
        ibv_ece remote{};
        must(rdma_get_remote_ece(end.id, &remote));
        if (ibv_query_ece(end.qp, &own) != 0 || remote.vendor_id == 0) return;
        own.options = remote.vendor_id == own.vendor_id ? remote.options : 0;
        must(ibv_set_ece(end.qp, &own));
    };
    for (const Pairing& pairing : pairings()) {
        SCOPED_TRACE(pairing.name);
        overrides = pairing.overrides;
        with_route([&](End& client, End& server) {
            client.create_qp(false);
            offer(client);
            ibv_ece asked{vendor, pairing.in_req.attr_mod};
            if (pairing.asked) must(rdma_set_local_ece(client.id, &asked));
            const Notice req = request(client, server);
            server.create_qp(false);
            follow_peer(server);
            offer(server);
            server.bring_up();
            must(rdma_accept(server.id, &server.param));
            const Notice rep = client.expect(RDMA_CM_EVENT_CONNECT_RESPONSE);
            follow_peer(client);
            client.bring_up();
            must(rdma_establish(client.id));
            server.expect(RDMA_CM_EVENT_ESTABLISHED);
            expect_outcome(pairing, req, rep, client, server);
        });
    }
}

TEST_F(RoceCm, EitherEndCanDeclineOnAQpOfRdmaCm) {
    enum Way { client_sets, server_sets, server_accepts_with };
    for (const Way way : {client_sets, server_sets, server_accepts_with}) {
        with_route([way](End& client, End& server) {
            ibv_ece nothing{vendor};
            rdma_ucm_ece reply{vendor, 0};
            client.create_qp();
            if (way == client_sets) must(ibv_set_ece(client.qp, &nothing));
            request(client, server);
            server.create_qp();
            if (way == server_sets) must(ibv_set_ece(server.qp, &nothing));
            must(way == server_accepts_with ? rdma_accept_ece(server.id, &server.param, &reply)
                                            : rdma_accept(server.id, nullptr));
            client.expect(RDMA_CM_EVENT_ESTABLISHED);
            EXPECT_EQ(client.options() | server.options(), 0U) << way;
            exchange_data(client, server);
        });
    }
}

// A server that always chooses selective repeat must not have it alone.
TEST_F(RoceCm, AServersChoiceIsNarrowedToTheRequest) {
    for (const Pairing& pairing : pairings()) {
        for (const bool on_qp : {true, false}) {
            SCOPED_TRACE(fmt::format("{}, by {}", pairing.name, on_qp ? "ibv_set_ece" : "rdma_accept_ece"));
            overrides = pairing.overrides;
            with_route([&](End& client, End& server) {
                rdma_ucm_ece asked = pairing.in_req;
                client.create_qp();
                must(rdma_connect_ece(client.id, &client.param, &asked));
                server.expect(RDMA_CM_EVENT_CONNECT_REQUEST);
                server.create_qp();
                ibv_ece choice{vendor, repeat};
                rdma_ucm_ece reply{vendor, repeat};
                if (on_qp) ibv_set_ece(server.qp, &choice);
                must(on_qp ? rdma_accept(server.id, &server.param)
                           : rdma_accept_ece(server.id, &server.param, &reply));
                client.expect(RDMA_CM_EVENT_ESTABLISHED);
                EXPECT_EQ(std::tuple(client.options(), server.options()),
                          std::tuple(pairing.in_force, pairing.in_force));
                exchange_data(client, server);
            });
        }
    }
}

// As a kernel from before ECE, or one of its users, whose fields stay 0.
TEST_F(RoceCm, APeerThatKnowsNothingOfEceGetsPlainRoce) {
    warns = true;
    for (const u32 replied_vendor : {0U, 0x15b3U}) {
        with_route([&](End& client, End& server) {
            client.create_qp();
            request(client, server);
            server.create_qp(false);
            server.bring_up();
            rdma_ucm_ece reply{replied_vendor, 0};
            must(rdma_accept_ece(server.id, &server.param, &reply));
            if (replied_vendor != 0) {
                EXPECT_EQ(client.expect(RDMA_CM_EVENT_CONNECT_ERROR).status, -1);
                EXPECT_EQ(client.query().qp_state, IB_QPS_ERR);
                server.expect(RDMA_CM_EVENT_REJECTED);
                return;
            }
            client.expect(RDMA_CM_EVENT_ESTABLISHED);
            EXPECT_EQ(client.options() | server.options(), 0U);
            exchange_data(client, server);
        });
    }
    EXPECT_THAT(log, HasSubstr("the peer's REP has the ECE vendor 0x15b3, not the REQ's 0x2524e"));
}

TEST_F(RoceCm, LibrdmacmsCallsFailWithErrno) {
    warns = true;
    with_route([](End& client, End& /*server*/) {
        const auto invalid = [](int result) { return result == -1 && std::exchange(errno, 0) == EINVAL; };
        ibv_ece ece{7, 7, 7};
        EXPECT_TRUE(invalid(rdma_set_local_ece(client.id, &ece)));
        must(rdma_get_remote_ece(client.id, &ece));
        EXPECT_EQ(ece.vendor_id | ece.options | ece.comp_mask, 0U);
        EXPECT_TRUE(invalid(rdma_set_local_ece(client.id, &ece)));
        ece.vendor_id = vendor;
        EXPECT_TRUE(invalid(rdma_set_local_ece(nullptr, &ece)));
        EXPECT_TRUE(invalid(rdma_set_local_ece(client.id, nullptr)));
        EXPECT_TRUE(invalid(rdma_get_remote_ece(client.id, nullptr)));
        EXPECT_TRUE(invalid(rdma_establish(client.id)));
        EXPECT_TRUE(invalid(rdma_reject_ece(client.id, nullptr, 0)));
        must(rdma_set_local_ece(client.id, &ece));
        client.create_qp();
        EXPECT_TRUE(invalid(rdma_set_local_ece(client.id, &ece)));
        EXPECT_TRUE(invalid(rdma_get_remote_ece(client.id, &ece)));
        EXPECT_TRUE(invalid(rdma_establish(client.id)));
    });
}

}  // namespace
}  // namespace rnicsim::roce_bench
