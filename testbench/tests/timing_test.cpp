// Mechanisms and profiles against arithmetic. `rnicsim accuracy` holds the model against measurements.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rnicsim/testbench.h>

namespace rnicsim {
namespace {

Results run(std::string_view workloads, const std::vector<std::string>& overrides = {}) {
    const std::string text =
        fmt::format("{{payload: off, network: {{topology: star}}, workloads: [{}]}}", workloads);
    Results results = Testbench::from_yaml(text, overrides)->run();
    EXPECT_TRUE(results.ok) << testing::PrintToString(results.failures);
    return results;
}

double latency_ns(std::string_view keys, const std::vector<std::string>& overrides = {}) {
    return run(fmt::format("{{kind: latency, mtu: 1024, count: 20, {}}}", keys), overrides)
        .workloads[0]
        .latency_ns.p50;
}

WorkloadResults bandwidth(std::string_view keys, const std::vector<std::string>& overrides = {}) {
    return run(fmt::format("{{kind: bandwidth, {}}}", keys), overrides).workloads[0];
}

testing::AssertionResult within(double percent, double actual, double expected) {
    if (std::abs(actual / expected - 1) * 100 <= percent) return testing::AssertionSuccess();
    return testing::AssertionFailure() << actual << " is not within " << percent << "% of " << expected;
}

TEST(Timing, AtomicsOnDifferentAddressesOverlap) {
    EXPECT_GT(bandwidth("op: fetch-add, count: 2000, qps: 3").rate_mops,
              2.5 * bandwidth("op: fetch-add, count: 2000").rate_mops);
}

TEST(Timing, EachPacketCostsItsHeadersOnTheWire) {
    for (const unsigned mtu : {256U, 512U, 1024U, 2048U, 4096U}) {
        // 82 bytes a packet, and a RETH a message.
        const double expected = 25.0 * 65536 / (65536.0 / mtu * (mtu + 82) + 16);
        const auto keys = fmt::format("size: 64KiB, count: 100, mtu: {}", mtu);
        EXPECT_TRUE(within(0.3, bandwidth(keys, {"network.rate=25G"}).goodput_gbps, expected)) << mtu;
    }
}

TEST(Timing, ANarrowPcieLinkLimitsTheSenderByCompletionsAndTheReceiverByWrites) {
    const double link = 4 * 8 * 128.0 / 130 * 0.92;
    const char* keys = "size: 64KiB, count: 200";
    EXPECT_TRUE(within(1, bandwidth(keys, {"hosts.0.nic.pcie.lanes=4"}).goodput_gbps, link * 256 / 276));
    EXPECT_TRUE(within(1, bandwidth(keys, {"hosts.1.nic.pcie.lanes=4"}).goodput_gbps, link * 256 / 280));
}

TEST(Timing, ASlowReceiverPausesItsLinkAndHoldsNoMoreThanItsBuffer) {
    const char* workloads =
        "{kind: bandwidth, size: 1MiB, count: 20}, {kind: latency, op: read, from: 2, count: 3, start: 1ms}";
    const Results results = run(workloads, {"network.hosts=3", "hosts.1.nic.pcie.lanes=4"});
    EXPECT_GT(results.counters.at("host1.nic.port.tx_pause_frames"), 0U);
    EXPECT_EQ(results.totals.dropped_packets, 0U);
    // At 26 Gb/s: the NIC's 256 KiB, and less than that again in the switch.
    EXPECT_LT(results.workload("latency").latency_ns.max, 2 * 256 * 1024 * 8 / 26.0);
}

TEST(Timing, WithoutPfcASlowReceiverDrops) {
    const Results results = run("{kind: bandwidth, size: 1MiB, count: 4, timeout: 6}",
                                {"network.pfc=off", "hosts.1.nic.pcie.lanes=4"});
    EXPECT_EQ(results.counters.at("host1.nic.port.tx_pause_frames"), 0U);
    EXPECT_GT(results.counters.at("host1.nic.port.rx_buffer_drops"), 0U);
    EXPECT_EQ(results.totals.dropped_packets, results.counters.at("host1.nic.port.rx_buffer_drops"));
}

TEST(Timing, FewOutstandingReadsLimitBandwidthByTheirRoundTrip) {
    const double link = 16 * 8 * 128.0 / 130 * 0.92;
    const double round_trip_ns = 2 * 180 + 80 + (24 + 512 + 2 * 20) * 8 / link;
    EXPECT_TRUE(within(3, bandwidth("size: 64KiB, count: 200", {"nic.pcie.outstanding_reads=4"}).goodput_gbps,
                       4 * 512 * 8 / round_trip_ns));
}

TEST(Timing, AMessageThatIsNotInlineCostsOnePcieRoundTrip) {
    EXPECT_TRUE(within(2, latency_ns("size: 2") - latency_ns("size: 2, inline: 220"), 2 * 180 + 80));
}

TEST(Timing, AReadCrossesFourLinks) {
    EXPECT_NEAR(latency_ns("op: read", {"network.delay=1025ns"}) - latency_ns("op: read"), 4000, 7);
}

TEST(Timing, AContextMissCostsADmaRead) {
    // Two QPs take turns in a cache of one entry. Only the responder has it, so each READ misses once.
    const char* workload = "{kind: bandwidth, op: read, size: 8, qps: 2, depth: 1, count: 2}";
    const Results warm = run(workload);
    const Results cold = run(workload, {"hosts.1.nic.cache.qp_entries=1"});
    EXPECT_EQ(warm.counters.at("host1.nic.qp_cache.misses"), 0U);
    EXPECT_GE(cold.counters.at("host1.nic.qp_cache.misses"), 2U);
    EXPECT_GT(cold.workloads[0].latency_ns.min, warm.workloads[0].latency_ns.min + 2 * 180 + 80);
}

TEST(Timing, TheWqeUnitsBoundTheMessageRateOfEveryVerbAndTransport) {
    for (const char* transport : {"nic.transport=roce", "nic.transport=iwarp"}) {
        for (const char* op : {"write", "send", "read", "fetch-add"}) {
            const auto keys = fmt::format("op: {}, size: 8, qps: 4, threads: 4, depth: 16, count: 1000", op);
            EXPECT_TRUE(within(
                2, bandwidth(keys, {transport, "nic.wqe_units=3", "nic.cycles.wqe=1500"}).rate_mops, 2))
                << transport << ' ' << op;
        }
    }
}

TEST(Timing, NeitherResponsesNorAMessagesLaterPacketsTakeAWqeUnit) {
    const std::vector<std::string> slow = {"nic.wqe_units=2", "nic.cycles.wqe=2000"};
    EXPECT_TRUE(
        within(3, bandwidth("op: read, size: 8, count: 500, bidirectional: true", slow).rate_mops, 2));
    EXPECT_GT(bandwidth("size: 64KiB, mtu: 1024, count: 50", slow).goodput_gbps, 90);
}

TEST(Timing, AContextMissHoldsItsWqeUnitForADmaRead) {
    const double link = 16 * 8 * 128.0 / 130 * 0.92;
    const double miss_ns = 2 * 180 + 80 + (24 + 376 + 2 * 20) * 8 / link;
    const char* keys = "size: 8, qps: 500, depth: 1, count: 1000";
    EXPECT_TRUE(within(
        3,
        1000 /
            bandwidth(keys, {"nic.wqe_units=1", "nic.cycles.wqe=1000", "nic.cache.qp_entries=1"}).rate_mops,
        1000 + miss_ns));
}

TEST(Timing, RequestsInFlightShareOneRoundTrip) {
    const double round_trip_ns = latency_ns("op: read, size: 64");
    for (const int depth : {1, 2, 4, 8}) {
        const double expected = depth * 1000 / round_trip_ns;
        EXPECT_TRUE(
            within(3, bandwidth(fmt::format("op: read, size: 64, count: 500, depth: {}", depth)).rate_mops,
                   expected))
            << depth;
    }
}

TEST(Timing, QpsShareTheWireByBytesWhateverTheirPacketSize) {
    const Results results =
        run("{name: small, kind: bandwidth, size: 16KiB, mtu: 512, depth: 8, duration: 2ms},"
            "{name: large, kind: bandwidth, size: 16KiB, mtu: 4096, depth: 8, duration: 2ms}");
    EXPECT_TRUE(within(2, results.workload("small").goodput_gbps * (512 + 82) / 512,
                       results.workload("large").goodput_gbps * (4096 + 82) / 4096));
}

// Lumina: a ConnectX-5 takes 4 to 8 us from a gap's detection to the retransmission.
TEST(ConnectX5, ALostPacketDelaysItsMessageByFourToEightMicroseconds) {
    const char* keys = "size: 100KB, mtu: 1024, count: 1";
    const double clean = bandwidth(keys).latency_ns.max;
    const double lossy = bandwidth(keys, {"faults=[{drop: {from: 0, packets: [5]}}]"}).latency_ns.max;
    EXPECT_GT(lossy - clean, 4000);
    EXPECT_LT(lossy - clean, 8000);
}

TEST(Profiles, EachFillsItsPortWithWritesAndReads) {
    for (const auto& [profile, gbps] :
         {std::pair{"cx4lx-25g", 25}, {"cx5-100g", 100}, {"cx6-200g", 200}, {"cx7-400g", 400}}) {
        for (const char* op : {"write", "read"}) {
            const auto keys = fmt::format("op: {}, size: 64KiB, mtu: 4096, count: 400", op);
            const double goodput = bandwidth(keys, {fmt::format("nic.profile={}", profile)}).goodput_gbps;
            EXPECT_TRUE(within(1.5, goodput, gbps * 4096.0 / (4096 + 82))) << profile << ' ' << op;
        }
    }
}

// Lumina: it takes 150 us to ask again.
TEST(Profiles, AConnectX4LxIsSlowToRecoverAReadButNotAWrite) {
    const auto delay_ns = [](std::string_view op, int sender) {
        const auto keys = fmt::format("op: {}, size: 100KB, mtu: 1024, count: 1", op);
        const auto fault = fmt::format("faults=[{{drop: {{from: {}, packets: [5]}}}}]", sender);
        return bandwidth(keys, {"nic.profile=cx4lx-25g", fault}).latency_ns.max -
               bandwidth(keys, {"nic.profile=cx4lx-25g"}).latency_ns.max;
    };
    EXPECT_TRUE(within(5, delay_ns("read", 1), 150'000));
    EXPECT_LT(delay_ns("write", 0), 15'000);
}

}  // namespace
}  // namespace rnicsim
