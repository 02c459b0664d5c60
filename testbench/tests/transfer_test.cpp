// The verbs on a network that loses nothing.
#include <algorithm>
#include <set>

#include "testbench/tests/rig.h"

namespace rnicsim::rig {
namespace {

struct Path {
    const char* name;
    const char* scenario;
    unsigned second_host;

    friend std::ostream& operator<<(std::ostream& out, const Path& path) { return out << path.name; }
};

class Operations : public Rig, public testing::WithParamInterface<Path> {
protected:
    Operations() {
        scenario = GetParam().scenario;
        second_host = GetParam().second_host;
    }
};

INSTANTIATE_TEST_SUITE_P(
    Over, Operations,
    testing::Values(
        Path{"Ipv4", "seed: 1", 1},
        Path{"Ipv6", "hosts: {0: {addresses: ['2001:db8::1/64']}, 1: {addresses: ['2001:db8::2/64']}}", 1},
        Path{"Loopback", "seed: 1", 0}),
    testing::PrintToStringParamName());

TEST_P(Operations, SendFillsTheReceive) {
    run([](Peer& a, Peer& b) {
        b.receive({b.at(3, 4000)});
        a.post({IB_WR_SEND, {a.at(1, 2501)}});
        const ib_wc wc = b.received();
        EXPECT_EQ(b.bytes(3, 2501), a.original(1, 2501));
        EXPECT_TRUE(b.untouched(3, 2501));
        EXPECT_EQ(wc.wr_id, 100U);
        EXPECT_EQ(wc.opcode, IB_WC_RECV);
        EXPECT_EQ(wc.byte_len, 2501U);
        EXPECT_EQ(wc.wc_flags, 0);
        EXPECT_EQ(a.sent().opcode, IB_WC_SEND);
    });
}

TEST_P(Operations, WriteTakesNoReceiveAndHasLandedWhenItCompletes) {
    run([](Peer& a, Peer& b) {
        b.receive({b.at(0, 64)});
        a.post({IB_WR_RDMA_WRITE, {a.at(7, 9001)}, b.at(4090)});
        EXPECT_EQ(a.sent().opcode, IB_WC_RDMA_WRITE);
        EXPECT_EQ(b.bytes(4090, 9001), a.original(7, 9001));
        EXPECT_TRUE(b.untouched(4090, 9001));
        EXPECT_EQ(b.receives(0), Lines{});
    });
}

TEST_P(Operations, ImmediateDataComesWithTheReceivesCompletion) {
    for (const u32 length : {5, 3000}) {
        for (const bool writes : {false, true}) {
            run([&](Peer& a, Peer& b) {
                b.receive({b.at(0, 3000)});
                a.post({.opcode = writes ? IB_WR_RDMA_WRITE_WITH_IMM : IB_WR_SEND_WITH_IMM,
                        .local = {a.at(0, length)},
                        .remote = b.at(5000),
                        .immediate = 0x01020304});
                const ib_wc wc = b.received();
                EXPECT_EQ(b.bytes(writes ? 5000 : 0, length), a.original(0, length));
                EXPECT_TRUE(b.untouched(writes ? 5000 : 0, length));
                EXPECT_EQ(wc.opcode, writes ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV);
                EXPECT_EQ(wc.wc_flags, IB_WC_WITH_IMM);
                EXPECT_EQ(wc.ex.imm_data, 0x01020304U);
                EXPECT_EQ(wc.byte_len, length);
                EXPECT_EQ(a.sent().opcode, writes ? IB_WC_RDMA_WRITE : IB_WC_SEND);
            });
        }
    }
}

TEST_P(Operations, ReadFetchesThePeersBytes) {
    run([](Peer& a, Peer& b) {
        a.post({IB_WR_RDMA_READ, {a.at(4095, 5001)}, b.at(9)});
        const ib_wc wc = a.sent();
        EXPECT_EQ(a.bytes(4095, 5001), b.original(9, 5001));
        EXPECT_TRUE(a.untouched(4095, 5001));
        EXPECT_TRUE(b.untouched());
        EXPECT_EQ(wc.opcode, IB_WC_RDMA_READ);
        EXPECT_EQ(wc.byte_len, 5001U);
    });
}

TEST_P(Operations, AtomicsReturnTheOldValue) {
    run([](Peer& a, Peer& b) {
        const auto atomic = [&](ib_wr_opcode opcode, u64 compare_add, u64 swap, ib_wc_opcode completion) {
            a.post({.opcode = opcode,
                    .local = {a.at(3, 8)},
                    .remote = b.at(8),
                    .compare_add = compare_add,
                    .swap = swap});
            const ib_wc wc = a.sent();
            EXPECT_EQ(wc.opcode, completion);
            EXPECT_EQ(wc.byte_len, 8U);
            return a.word(3);
        };
        b.set_word(8, 0xffffffff'fffffffe);
        EXPECT_EQ(atomic(IB_WR_ATOMIC_FETCH_AND_ADD, 0x1'00000005, 0, IB_WC_FETCH_ADD), 0xffffffff'fffffffe);
        EXPECT_EQ(atomic(IB_WR_ATOMIC_CMP_AND_SWP, 3, 9, IB_WC_COMP_SWAP), 0x1'00000003U);
        EXPECT_EQ(atomic(IB_WR_ATOMIC_CMP_AND_SWP, 0x1'00000003, 7, IB_WC_COMP_SWAP), 0x1'00000003U);
        EXPECT_EQ(b.word(8), 7U);
        EXPECT_TRUE(a.untouched(3, 8) && b.untouched(8, 8));
    });
}

using Transfers = Rig;

TEST_F(Transfers, AQpConnectedToItselfStaysOffTheWire) {
    run([&](Peer& a, Peer& /*b*/) {
        a.move_to(IB_QPS_RESET);
        ASSERT_EQ(connect(a, a), 0);
        a.receive({a.at(5000, 2000)});
        a.post({IB_WR_SEND, {a.at(0, 2000)}});
        EXPECT_EQ(a.sends(1), Lines{"0 SUCCESS"});
        EXPECT_EQ(a.bytes(5000, 2000), a.original(0, 2000));
        EXPECT_EQ(counter(a, "port.tx_frames"), 0U);
        EXPECT_EQ(counter(a, "port.loopback_frames"), 3U);
    });
}

TEST_F(Transfers, EachMtuGivesItsNumberOfPackets) {
    for (options.mtu = 256; options.mtu <= 4096; options.mtu *= 2) {
        run([&](Peer& a, Peer& b) {
            a.post({IB_WR_RDMA_WRITE, {a.at(0, 8193)}, b.at(1)});
            a.post({IB_WR_RDMA_READ, {a.at(10000, 8192)}, b.at(2)});
            EXPECT_EQ(a.sends(2), (Lines{"0 SUCCESS", "1 SUCCESS"}));
            EXPECT_EQ(a.bytes(10000, 8192), a.original(1, 8192));
            EXPECT_EQ(counter(a, "tx.tx_data_packets"), 8192 / options.mtu + 2);
            EXPECT_EQ(counter(b, "tx.tx_data_packets"), 8192 / options.mtu);
        });
    }
}

Bytes joined(const Peer& peer, const std::vector<ib_sge>& list) {
    Bytes all;
    for (const ib_sge& sge : list) {
        if (sge.length == 0) continue;
        const Bytes part = peer.bytes(static_cast<u32>(sge.addr - peer.memory.address), sge.length);
        all.insert(all.end(), part.begin(), part.end());
    }
    return all;
}

TEST_F(Transfers, ScatterAndGatherTakeEmptyAndUnalignedSegments) {
    run([](Peer& a, Peer& b) {
        const ib_sge empty{0, 0, 0xbad};
        const std::vector<ib_sge> from = {empty, a.at(4093, 1023), a.at(1, 1),
                                          empty, a.at(9001, 2049), empty};
        const std::vector<ib_sge> to = {b.at(8191, 2), empty, b.at(101, 3000), b.at(20001, 71)};
        const std::vector<ib_sge> back = {a.at(50001, 1025), empty, a.at(40003, 2048)};
        b.receive(to);
        a.post({IB_WR_SEND, from});
        a.post({IB_WR_RDMA_WRITE, from, b.at(30001)});
        a.post({IB_WR_RDMA_READ, back, b.at(30001)});
        EXPECT_EQ(a.sends(3), (Lines{"0 SUCCESS", "1 SUCCESS", "2 SUCCESS"}));
        EXPECT_EQ(b.received().byte_len, 3073U);
        EXPECT_EQ(joined(b, to), joined(a, from));
        EXPECT_EQ(joined(a, back), joined(a, from));
        EXPECT_EQ(b.bytes(3101, 5090), b.original(3101, 5090));
    });
}

TEST_F(Transfers, InlineDataNeedsNoKeyAndItsBufferIsFreeAtOnce) {
    options.mtu = 256;
    for (const u32 length : {100, 801}) {
        run([&](Peer& a, Peer& b) {
            const ib_sge head{a.memory.address + 1, 3, 0xbad};
            const ib_sge tail{a.memory.address + 4, length - 3, 0xbad};
            a.post({IB_WR_RDMA_WRITE, {head, tail}, b.at(0), IB_SEND_INLINE | IB_SEND_SIGNALED});
            std::fill_n(a.memory.bytes.begin(), 1000, 0);
            a.sent();
            EXPECT_EQ(b.bytes(0, length), a.original(1, length));
            EXPECT_TRUE(b.untouched(0, length));
            // A push holds 256 bytes.
            EXPECT_EQ(counter(a, "wqes.pushed"), length < 256 ? 1U : 0U);
            EXPECT_EQ(counter(a, "wqes.fetched"), length < 256 ? 0U : 1U);
        });
    }
}

TEST_F(Transfers, AZeroLengthReadOrWriteSucceedsWhateverItsKeyAndAddress) {
    run([](Peer& a, Peer& b) {
        const ib_sge bad{0x1234, 0, 0xbad};
        b.receive({});
        b.receive({bad});
        a.post_list({{IB_WR_RDMA_WRITE, {bad}, bad},
                     {IB_WR_RDMA_READ, {}, bad},
                     {IB_WR_RDMA_WRITE_WITH_IMM, {}, bad},
                     {IB_WR_SEND, {bad}}});
        EXPECT_EQ(a.sends(4), (Lines{"0 SUCCESS", "1 SUCCESS", "2 SUCCESS", "3 SUCCESS"}));
        EXPECT_EQ(b.received().byte_len, 0U);
        EXPECT_EQ(b.received().byte_len, 0U);
        EXPECT_TRUE(a.untouched() && b.untouched());
    });
}

TEST_F(Transfers, OnlySignalledWorkCompletesAndItFreesTheSlotsBefore) {
    run([](Peer& a, Peer& b) {
        for (u32 i = 0; i < 3 * Peer::depth; ++i) {
            const bool signalled = (i + 1) % Peer::depth == 0;
            a.post({IB_WR_RDMA_WRITE, {a.at(i, 1)}, b.at(i), signalled ? IB_SEND_SIGNALED : 0});
            if (!signalled) continue;
            EXPECT_EQ(a.sends(1), Lines{std::to_string(i) + " SUCCESS"});
        }
        EXPECT_EQ(b.bytes(0, 3 * Peer::depth), a.original(0, 3 * Peer::depth));
    });
}

TEST_F(Transfers, OnlyWithAFenceDoesAWriteSendWhatAReadBrought) {
    for (const bool fenced : {true, false}) {
        run([&](Peer& a, Peer& b) {
            a.post_list({{IB_WR_RDMA_READ, {a.at(0, 3000)}, b.at(0), 0},
                         {IB_WR_RDMA_WRITE,
                          {a.at(2900, 100)},
                          b.at(5000),
                          IB_SEND_SIGNALED | (fenced ? IB_SEND_FENCE : 0)}});
            a.sent();
            EXPECT_EQ(b.bytes(5000, 100), (fenced ? b : a).original(2900, 100));
        });
    }
}

// Its source may be the READ's buffer under another bus address.
TEST_F(Transfers, AFencedWriteWaitsForAReadsDataToLandWhateverItsSource) {
    overrides = {"hosts.0.nic.pcie.lanes=1"};
    run([](Peer& a, Peer& b) {
        constexpr u32 length = 128 * 1024;
        a.post_list(
            {{IB_WR_RDMA_READ, {a.at(0, length)}, b.at(0), 0},
             {IB_WR_RDMA_WRITE, {a.at(2 * length, 8)}, b.at(2 * length), IB_SEND_SIGNALED | IB_SEND_FENCE}});
        ASSERT_TRUE(b.host.wait_for_write(b.memory));
        EXPECT_EQ(a.bytes(length - 100, 100), b.original(length - 100, 100));
        a.sent();
    });
}

TEST_F(Transfers, AtomicsAndReadsSeeTheWorkBeforeThem) {
    options.max_rd_atomic = 2;
    run([](Peer& a, Peer& b) {
        a.set_word(0, 1000);
        std::vector<Work> list = {{IB_WR_RDMA_WRITE, {a.at(0, 8)}, b.at(0), 0}};
        for (u32 i = 1; i <= 10; ++i)
            list.push_back({IB_WR_ATOMIC_FETCH_AND_ADD, {a.at(8 * i, 8)}, b.at(0), 0, 0, 1});
        list.push_back({IB_WR_RDMA_READ, {a.at(88, 8)}, b.at(0)});
        a.post_list(list);
        a.sent();
        for (u32 i = 1; i <= 11; ++i) EXPECT_EQ(a.word(8 * i), 999 + i);
    });
}

TEST_F(Transfers, ALongMessageIsAcknowledgedOnceAnInterval) {
    overrides = {"nic.ack_request_interval=8", "nic.ack_coalescing=0"};
    run([&](Peer& a, Peer& b) {
        a.post({IB_WR_RDMA_WRITE, {a.at(0, 33 * 1024)}, b.at(0)});
        a.sent();
        EXPECT_EQ(counter(b, "replies.acks"), 5U);
    });
}

TEST_F(Transfers, AcksWithinTheCoalescingTimeBecomeOne) {
    for (const bool coalescing : {false, true}) {
        overrides = {coalescing ? "nic.ack_coalescing=30us" : "nic.ack_coalescing=0"};
        run([&](Peer& a, Peer& b) {
            a.host.sleep(30us);
            a.post_list(std::vector<Work>(20, {IB_WR_RDMA_WRITE, {a.at(0, 8)}, b.at(0)}));
            EXPECT_EQ(a.sends(20).back(), "19 SUCCESS");
            // The first leaves at once.
            EXPECT_EQ(counter(b, "replies.acks"), coalescing ? 2U : 20U);
            EXPECT_EQ(counter(b, "replies.merged"), coalescing ? 18U : 0U);
        });
    }
}

// Sends one message, lets its completion and any interrupt come, and gives the receiver's count of those.
int notifications_after_send(Peer& a, Peer& b, int flags = 0) {
    b.receive({b.at(0, 2000)});
    a.post({IB_WR_SEND, {a.at(0, 2000)}, {}, flags});
    EXPECT_EQ(b.receives(1).size(), 1U);
    return b.notifications;
}

TEST_F(Transfers, ArmingGivesOneInterruptForTheNextCompletion) {
    run([&](Peer& a, Peer& b) {
        EXPECT_EQ(notifications_after_send(a, b), 0);
        const std::uint64_t interrupts = counter(b, "events.interrupts");
        ASSERT_EQ(ib_req_notify_cq(b.recv_cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS), 0);
        EXPECT_EQ(notifications_after_send(a, b), 1);
        EXPECT_EQ(notifications_after_send(a, b, IB_SEND_SOLICITED), 1);
        EXPECT_EQ(counter(b, "events.interrupts"), interrupts + 1);
    });
}

TEST_F(Transfers, ArmingForSolicitedWaitsForSuchAMessageOrAnError) {
    run([](Peer& a, Peer& b) {
        ASSERT_EQ(ib_req_notify_cq(b.recv_cq, IB_CQ_SOLICITED), 0);
        EXPECT_EQ(notifications_after_send(a, b), 0);
        EXPECT_EQ(notifications_after_send(a, b, IB_SEND_SOLICITED), 1);
        ASSERT_EQ(ib_req_notify_cq(b.recv_cq, IB_CQ_SOLICITED), 0);
        EXPECT_EQ(notifications_after_send(a, b), 1);
        b.move_to(IB_QPS_ERR);
        b.receive({});
        EXPECT_EQ(b.receives(1), Lines{"103 WR_FLUSH_ERR"});
        EXPECT_EQ(b.notifications, 2);
    });
}

TEST_F(Transfers, ThreadsSetUpConnectionsAtOnceAndTheirAtomicsExcludeEachOther) {
    constexpr unsigned threads = 8;
    std::set<u64> seen;
    const auto add_one = [&](Host& host, Peer& owner) {
        Peer from(host, 3);
        const Peer to(owner.host, 4);
        ASSERT_EQ(connect(from, to), 0);
        const ib_mr* shared =
            ib_reg_user_mr(to.pd, owner.memory.address, 8, owner.memory.address, all_access);
        ASSERT_FALSE(IS_ERR(shared));
        host.sleep(5ms - host.now());
        from.post({IB_WR_ATOMIC_FETCH_AND_ADD,
                   {from.at(0, 8)},
                   {shared->iova, 0, shared->rkey},
                   IB_SEND_SIGNALED,
                   0,
                   1});
        from.sent();
        seen.insert(from.word(0));
        EXPECT_EQ(ib_destroy_qp(from.qp), 0);
        EXPECT_EQ(ib_destroy_qp(to.qp), 0);
    };
    run([&](Peer& a, Peer& b) {
        b.set_word(0, 0);
        for (unsigned i = 0; i < threads; ++i) a.host.spawn([&](Host& host) { add_one(host, b); });
        a.host.sleep(10ms);
        EXPECT_EQ(b.word(0), threads);
        EXPECT_GT(counter(b, "atomics.lock_waits"), 0U);
    });
    EXPECT_EQ(seen.size(), threads);
}

}  // namespace
}  // namespace rnicsim::rig
