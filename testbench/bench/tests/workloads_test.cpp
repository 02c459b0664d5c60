#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rnicsim/testbench.h>
#include <unistd.h>

#include <fstream>

#include "testbench/host/memory.h"

namespace rnicsim {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::array<const char*, 3> moves{"send", "write", "read"};
constexpr std::array<const char*, 5> all_ops{"send", "write", "read", "fetch-add", "compare-swap"};

// One workload, named w.
std::unique_ptr<Testbench> build(std::string_view keys, std::string_view rest = "") {
    return Testbench::from_yaml(fmt::format("workloads: [{{name: w, {}}}]\n{}", keys, rest));
}

Results run(std::string_view keys, std::string_view rest = "") {
    return build(keys, rest)->run({.log_level = LogLevel::off});
}

WorkloadResults run_well(std::string_view keys, std::string_view rest = "") {
    const Results results = run(keys, rest);
    EXPECT_THAT(results.failures, IsEmpty()) << keys;
    EXPECT_EQ(results.workload("w").verified_bytes, results.workload("w").bytes) << keys;
    return results.workload("w");
}

std::uint64_t sum(const Results& results, std::string_view part) {
    std::uint64_t total = 0;
    int found = 0;
    for (const auto& counter : results.counters) {
        if (counter.first.find(part) == std::string::npos) continue;
        total += counter.second;
        ++found;
    }
    EXPECT_NE(found, 0) << part;
    return total;
}

// A flow-size distribution, uniform from 0 to `largest`.
class SizesFile {
public:
    explicit SizesFile(int largest) : path_(fmt::format("{}sizes{}.txt", testing::TempDir(), getpid())) {
        std::ofstream(path_) << "0 0\n" << largest << " 100\n";
    }
    ~SizesFile() { std::filesystem::remove(path_); }
    std::string keys(std::string_view more) const {
        return fmt::format("kind: flows, sizes: '{}', {}", path_, more);
    }

private:
    std::string path_;
};

TEST(Bandwidth, EveryOperationCompletesAndVerifiesItsCount) {
    for (const char* op : all_ops) {
        for (const char* shape :
             {"depth: 8", "qps: 5, threads: 2, depth: 3, qp_order: random", "to: 0, depth: 8",
              "post_list: 4, signal_every: 6, depth: 8", "warmup: 9", "warmup: 5us"}) {
            const WorkloadResults w =
                run_well(fmt::format("kind: bandwidth, op: {}, size: 8, count: 53, {}", op, shape));
            EXPECT_EQ(w.messages, 53) << op << shape;
            EXPECT_EQ(w.bytes, 53 * 8) << op << shape;
        }
        const std::string both =
            fmt::format("kind: bandwidth, op: {}, size: 8, count: 53, bidirectional: true", op);
        EXPECT_EQ(run_well(both).messages, 2 * 53);
    }
}

TEST(Bandwidth, MessagesOfAnySizeVerify) {
    for (const char* op : moves) {
        for (const int size : {0, 1, 4097, 100'000}) {
            const std::string keys =
                fmt::format("kind: bandwidth, op: {}, size: {}, count: 9, depth: 2", op, size);
            EXPECT_EQ(run_well(keys).bytes, 9 * size);
        }
    }
}

TEST(Bandwidth, SlotsThatGiveBackTheirPagesVerifyWhenUsedAgain) {
    EXPECT_EQ(run_well("kind: bandwidth, size: 1MiB, depth: 65, count: 130").messages, 130);
}

TEST(Bandwidth, SmallMessagesGoAtThePaceOfThePostingThreads) {
    const char* keys = "kind: bandwidth, size: 64, count: 4000, signal_every: 100";
    EXPECT_NEAR(run_well(keys).rate_mops, 1000.0 / 140, 0.07);
    EXPECT_NEAR(run_well(keys, "host: {post_cost: 1us}").rate_mops, 1, 0.01);
    EXPECT_NEAR(run_well(fmt::format("{}, qps: 4, threads: 4", keys), "host: {post_cost: 1us}").rate_mops, 4,
                0.04);
}

TEST(Bandwidth, DepthBoundsWhatIsUnderWay) {
    // A round trip on the wire alone takes 100 us.
    const WorkloadResults w =
        run_well("kind: bandwidth, size: 8, count: 60, depth: 3, qps: 2", "network: {delay: 50us}");
    EXPECT_NEAR(w.rate_mops, 3 * 2 / 100.0, 0.003);
    EXPECT_NEAR(w.latency_ns.p50, 102'000, 2000);
}

TEST(Bandwidth, ADurationEndsWithASignalledMessage) {
    // Posts begin at 0 to 99 us. One more follows, since 100 is no multiple of 7.
    const Results results =
        run("kind: bandwidth, size: 8, duration: 99.5us, signal_every: 7", "host: {post_cost: 1us}");
    EXPECT_THAT(results.failures, IsEmpty());
    EXPECT_EQ(results.totals.data_packets, 101);
}

TEST(Bandwidth, ADurationCountsOnlyWhatCompletesWithinIt) {
    // Draining the deep queue of large messages takes far longer than the duration.
    for (const char* keys : {"op: write", "op: send", "op: write, signal_every: 10", "qp_type: uc"}) {
        const Results results =
            Testbench::from_yaml(
                fmt::format("workloads: [{{name: large, kind: bandwidth, size: 64KiB, duration: 300us, {0}}},"
                            " {{name: small, kind: bandwidth, size: 4KiB, duration: 300us, {0}}}]",
                            keys))
                ->run();
        double sum = 0;
        for (const WorkloadResults& w : results.workloads) {
            EXPECT_DOUBLE_EQ(w.goodput_gbps, 8 * static_cast<double>(w.bytes) / 300'000) << keys;
            EXPECT_EQ(w.verified_bytes, w.bytes) << keys;
            sum += w.goodput_gbps;
        }
        EXPECT_THAT(sum, AllOf(testing::Gt(85), testing::Lt(100))) << keys;
    }
}

TEST(Bandwidth, StartDelaysTheRunButNotItsFigures) {
    const Results early = run("kind: bandwidth, count: 4");
    const Results late = run("kind: bandwidth, count: 4, start: 3ms");
    EXPECT_EQ(late.sim_time_ns - early.sim_time_ns, 3'000'000);
    EXPECT_DOUBLE_EQ(late.workload("w").goodput_gbps, early.workload("w").goodput_gbps);
}

TEST(Bandwidth, AHealthyStreamOfSendsMeetsNoRnr) {
    for (const char* shape : {"depth: 1", "depth: 128, post_list: 32", "depth: 4, qps: 16, threads: 4"}) {
        const std::string keys =
            fmt::format("kind: bandwidth, op: send, size: 8, count: 600, rnr_retry: 0, {}", shape);
        EXPECT_EQ(run_well(keys).messages, 600);
    }
}

TEST(Bandwidth, DataStillOnTheRespondersPcieLinkIsNotCalledWrong) {
    const char* slow = "hosts: {1: {nic: {pcie: {latency: 20us}}}}";
    EXPECT_EQ(run_well("kind: bandwidth, size: 1000, count: 20, depth: 2", slow).verified_bytes, 20'000);
}

TEST(Bandwidth, AnAtomicWhoseWriteQueuesBehindOtherTrafficIsNotCalledWrong) {
    const char* yaml = R"(
hosts: {1: {nic: {pcie: {lanes: 1}}}}
workloads:
  - {name: bulk, kind: bandwidth, size: 64KiB, count: 4}
  - {name: atomic, kind: bandwidth, op: fetch-add, count: 1, start: 3us})";
    Results real = Testbench::from_yaml(yaml)->run();
    EXPECT_THAT(real.failures, IsEmpty());
    EXPECT_EQ(Testbench::from_yaml(yaml, {"payload=off"})->run().sim_time_ns, real.sim_time_ns);
}

TEST(Latency, APingPongCountsHalfAndARoundTripWhole) {
    for (const char* op : all_ops) {
        const std::string keys =
            fmt::format("kind: latency, op: {}, size: 8, count: 20, warmup: 4, qps: 2", op);
        const WorkloadResults near = run_well(keys, "network: {delay: 1us}");
        const WorkloadResults far = run_well(keys, "network: {delay: 11us}");
        const bool ping_pong = std::string_view(op) == "send" || std::string_view(op) == "write";
        EXPECT_NEAR(far.latency_ns.p50 - near.latency_ns.p50, ping_pong ? 10'000 : 20'000, 10) << op;
        EXPECT_EQ(near.messages, 20);
    }
}

TEST(Latency, OnePostAndOnePollLieOnThePath) {
    for (const char* op : {"send", "write", "read"}) {
        const std::string keys =
            fmt::format("kind: latency, op: {}, duration: 200us, qps: 3, qp_order: random", op);
        const double fast = run_well(keys, "host: {post_cost: 1us, poll_cost: 1us}").latency_ns.min;
        const double slow =
            run_well(keys, "host: {post_cost: 2us, poll_cost: 5us, post_recv_cost: 1us}").latency_ns.min;
        EXPECT_NEAR(slow - fast, 1000 + 4000, 10) << op;
    }
}

TEST(Latency, InliningSavesAReadOfHostMemory) {
    const char* keys = "kind: latency, size: 32, count: 5";
    EXPECT_LT(run_well(fmt::format("{}, inline: 32", keys)).latency_ns.min + 100,
              run_well(fmt::format("{}, inline: 31", keys)).latency_ns.min);
}

TEST(Flows, CarryTheOfferedLoad) {
    const SizesFile sizes(20'000);
    for (const char* op : moves) {
        // Each of 3 hosts starts a flow of 10 kB every 4 us on average.
        const WorkloadResults w =
            run_well(sizes.keys(fmt::format("op: {}, load: 20%, duration: 600us, qps: 2", op)),
                     "network: {topology: star, hosts: 3}");
        EXPECT_NEAR(static_cast<double>(w.messages), 450, 70) << op;
        EXPECT_NEAR(static_cast<double>(w.bytes) / static_cast<double>(w.messages), 10'000, 1000) << op;
    }
}

TEST(Flows, WaitForRoomAndCountTheWaitAsLatency) {
    // 250 flows a host arrive within 1 us, and each takes 140 ns to post.
    const SizesFile sizes(100);
    const WorkloadResults w =
        run_well(sizes.keys("load: 100%, duration: 1us, qps: 1"), "network: {delay: 100us}");
    EXPECT_NEAR(static_cast<double>(w.messages), 500, 70);
    EXPECT_GT(w.latency_ns.max, 2 * 200'000);
}

// The keys of every operation that each other type of QP has.
std::vector<std::string> other_services() {
    std::vector<std::string> all{"qp_type: ud, size: 1000", "qp_type: uc, op: send, size: 9000",
                                 "qp_type: uc, op: write, size: 9000"};
    for (const char* op : all_ops)
        all.push_back(
            fmt::format("qp_type: xrc, op: {}, size: {}", op, std::string_view(op).size() > 5 ? 8 : 9000));
    return all;
}

constexpr std::array<const char*, 3> unreliable{"qp_type: ud", "qp_type: uc, op: send",
                                                "qp_type: uc, op: write"};

TEST(QpTypes, AHealthyRunDeliversAndVerifiesEverything) {
    for (const std::string& service : other_services()) {
        for (const char* shape :
             {"kind: bandwidth, depth: 4",
              "kind: bandwidth, qps: 5, threads: 2, depth: 3, qp_order: random, warmup: 9",
              "kind: bandwidth, to: 0, post_list: 4, signal_every: 6, depth: 8, warmup: 5us",
              "kind: latency, qps: 2, warmup: 3"}) {
            const WorkloadResults w = run_well(fmt::format("{}, {}, count: 150", service, shape));
            EXPECT_EQ(std::pair(w.messages, w.lost_messages), std::pair(150UL, 0UL)) << service << shape;
        }
        EXPECT_EQ(run_well(service + ", kind: bandwidth, bidirectional: true, count: 40").messages, 80)
            << service;
    }
}

TEST(QpTypes, FlowsAreTheSameOnEach) {
    const SizesFile sizes(4096);
    const auto flows = [&](std::string_view service) {
        const WorkloadResults w =
            run_well(sizes.keys(fmt::format("{}, duration: 100us, qps: 2, depth: 4", service)),
                     "network: {topology: star, hosts: 3}");
        return std::tuple(w.messages, w.bytes, w.lost_messages);
    };
    const auto reference = flows("qp_type: rc");
    EXPECT_GT(std::get<0>(reference), 400);
    for (const char* service : unreliable) EXPECT_EQ(flows(service), reference) << service;
    for (const char* op : moves) EXPECT_EQ(flows(fmt::format("qp_type: xrc, op: {}", op)), reference) << op;
}

TEST(QpTypes, DatagramsFillTheLinkHoweverLongItIs) {
    // Each carries 4096 bytes in 4190 on the link: 82 as on RC, 8 of DETH and 4 of immediate data.
    const WorkloadResults w =
        run_well("kind: bandwidth, qp_type: ud, count: 3000, depth: 32", "network: {delay: 100us}");
    const double nanoseconds = 3000 * 4190 * 8 / 100.0 + 100'000;
    EXPECT_NEAR(w.goodput_gbps, 3000 * 4096 * 8 / nanoseconds, 0.5);
}

TEST(QpTypes, ASlowReceiverLosesNothing) {
    for (const char* service : unreliable) {
        for (const char* slow : {"host: {post_recv_cost: 30us}", "host: {poll_cost: 50us}",
                                 "nic: {pcie: {lanes: 1, gen: 1}}", "nic: {pcie: {latency: 20us}}"}) {
            const WorkloadResults w = run_well(
                fmt::format("kind: bandwidth, {}, size: 4096, count: 600, signal_every: 7, depth: 16",
                            service),
                fmt::format("hosts: {{1: {{{}}}}}", slow));
            EXPECT_EQ(std::pair(w.messages, w.lost_messages), std::pair(600UL, 0UL))
                << service << ' ' << slow;
        }
    }
}

TEST(QpTypes, NoMessageBeatsTheDoorbellOfItsReceive) {
    const SizesFile sizes(250);
    for (const char* service : unreliable) {
        const WorkloadResults w =
            run_well(sizes.keys(fmt::format("{}, duration: 2us, qps: 1, depth: 2", service)),
                     "hosts: {1: {nic: {pcie: {latency: 8us}}}}");
        EXPECT_GT(w.messages, 80) << service;
        EXPECT_EQ(w.lost_messages, 0) << service;
    }
}

TEST(QpTypes, AMessageIsLostWithAnyOfItsPackets) {
    // Three packets a message: the first, middle and last of three of them, and then the very last.
    for (const char* op : {"send", "write"}) {
        const WorkloadResults w =
            run_well(fmt::format("kind: bandwidth, qp_type: uc, op: {}, size: 9000, count: 20", op),
                     "faults: [{drop: {from: 0, packets: [4, 11, 18, 60]}}]");
        EXPECT_EQ(std::tuple(w.messages, w.bytes, w.lost_messages), std::tuple(16UL, 16 * 9000UL, 4UL)) << op;
    }
}

TEST(QpTypes, ALateDatagramCountsAndACopyDoesNot) {
    const Results results =
        run("kind: bandwidth, qp_type: ud, count: 300",
            "faults: [{duplicate: {packets: [5]}}, {reorder: {packets: [9], delay: 1ms}}]");
    const WorkloadResults& w = results.workload("w");
    EXPECT_EQ(std::tuple(w.messages, w.verified_bytes, w.lost_messages),
              std::tuple(300UL, 300 * 4096UL, 0UL));
    EXPECT_GT(w.latency_ns.max, 1'000'000);
    EXPECT_EQ(results.counters.at("workloads.w.stray_messages"), 1);
}

TEST(QpTypes, APingPongGoesOnAfterLosingEitherHalf) {
    for (const char* service : unreliable) {
        const WorkloadResults w =
            run_well(fmt::format("kind: latency, {}, count: 10", service),
                     "faults: [{drop: {from: 0, packets: [2]}}, {drop: {from: 1, packets: [9]}}]");
        EXPECT_EQ(std::pair(w.messages, w.lost_messages), std::pair(8UL, 2UL)) << service;
        EXPECT_LT(w.latency_ns.max, 5000) << service;
    }
}

TEST(QpTypes, ASenderKeepsItsPaceThroughAnOutage) {
    // 100 us of the link hold 298 datagrams.
    const WorkloadResults w = run_well("kind: bandwidth, qp_type: ud, duration: 400us",
                                       "faults: [{at: 100us, link_down: 1}, {at: 200us, link_up: 1}]");
    EXPECT_NEAR(static_cast<double>(w.lost_messages), 298, 10);
    EXPECT_NEAR(static_cast<double>(w.messages), 3 * 298, 20);
}

TEST(QpTypes, UnderAnyFaultsEveryMessageArrivesOrIsLostAndPayloadChangesNothing) {
    const SizesFile sizes(4096);
    for (const char* service : unreliable) {
        const int size = std::string_view(service).ends_with("ud") ? 100 : 3000;
        const std::string pair = fmt::format("size: {}, mtu: 1024, count: 400, qps: 2, kind: ", size);
        for (const std::string& kind : {pair + "bandwidth, depth: 4, signal_every: 3", pair + "latency",
                                        sizes.keys("duration: 100us, qps: 2, depth: 3")}) {
            const std::string keys = fmt::format("{}, {}, timeout: 3", kind, service);
            const std::uint64_t all = run_well(keys).messages;
            for (const std::string faults : {"faults: [{drop: 100%}]\n",
                                             "faults: [{drop: 5%}, {corrupt: 3%}, {duplicate: 9%}, {reorder: "
                                             "9%}, {reorder: {probability: 3%, delay: 60us}}]\n"}) {
                Results real = run(keys, faults);
                ASSERT_THAT(real.failures, IsEmpty()) << keys << faults;
                EXPECT_EQ(real.workload("w").messages + real.workload("w").lost_messages, all)
                    << keys << faults;
                EXPECT_GT(real.workload("w").lost_messages, 0) << keys << faults;
                real.workloads[0].verified_bytes = 0;
                EXPECT_EQ(run(keys, faults + "payload: off").to_json(), real.to_json()) << keys << faults;
            }
        }
    }
}

TEST(QpTypes, XrcRepairsLossesAndEndsOnADeadLink) {
    const SizesFile sizes(20'000);
    for (const std::string& kind :
         {std::string("kind: bandwidth, size: 9000, count: 100"), std::string("kind: latency, count: 100"),
          sizes.keys("duration: 200us, qps: 2")}) {
        const std::string keys = kind + ", qp_type: xrc, op: send, timeout: 4";
        EXPECT_EQ(run_well(keys, "faults: [{drop: 2%}]").bytes, run_well(keys).bytes) << kind;
        const Results dead = run(
            keys, "faults: [{at: 20us, link_down: 1}]\nexpect: {workloads.w.errors.RETRY_EXC_ERR: {min: 1}}");
        EXPECT_THAT(dead.failures, IsEmpty()) << kind;
    }
}

// Keeps changing one byte of the only buffer that a workload has on this host.
void spoil(Host& host, std::size_t offset) {
    const auto& memory = dynamic_cast<host::Memory&>(host.platform().address_space());
    host::Allocation* buffer = nullptr;
    while (buffer == nullptr) {
        host.sleep(1us);
        for (std::uint64_t page = 0; page < 20'000 && buffer == nullptr; ++page) {
            buffer = memory.find_virtual(host::Memory::virtual_address((1ULL << 32) + page * 4096), 1);
        }
    }
    for (const Time end = host.now() + 400us; host.now() < end; host.sleep(10ns)) buffer->data[offset] = 0x5a;
}

TEST(Verification, OneWrongByteFailsTheRunAndIsLocated) {
    for (const char* op : moves) {
        auto bench = build(fmt::format("kind: bandwidth, op: {}, size: 9000, count: 9, depth: 1", op));
        bench->host(std::string_view(op) == "read" ? 0 : 1).spawn([](Host& host) { spoil(host, 100); });
        const Results results = bench->run();
        EXPECT_FALSE(results.ok);
        EXPECT_THAT(results.failures,
                    ElementsAre(AllOf(HasSubstr("workload 'w': wrong data in message 1 "),
                                      HasSubstr("offset 100 of 9000 bytes, 0x5a instead"))));
        EXPECT_EQ(results.workload("w").verified_bytes, 0);
    }
}

TEST(Verification, AnAtomicWithTheWrongResultFailsTheRun) {
    auto bench = build("kind: bandwidth, op: fetch-add, count: 9");
    bench->host(1).spawn([](Host& host) { spoil(host, 0); });
    EXPECT_THAT(bench->run().failures, ElementsAre(HasSubstr("it returned 0x5a instead of 0x0")));
}

TEST(Workloads, PayloadOffAndRunAheadOffChangeNoTimeOrCount) {
    const SizesFile sizes(50'000);
    std::vector<std::string> all{sizes.keys("duration: 100us, timeout: 4")};
    for (const char* op : all_ops) {
        const int size = std::string_view(op).size() > 5 ? 8 : 9000;
        for (const char* kind : {"bandwidth", "latency"}) {
            all.push_back(fmt::format("kind: {}, op: {}, size: {}, count: 30, timeout: 4", kind, op, size));
        }
    }
    const std::string network = "network: {topology: star, hosts: 3}\nfaults: [{drop: 1%}, {corrupt: 1%}]\n";
    for (const std::string& keys : all) {
        Results real = run(keys, network);
        ASSERT_THAT(real.failures, IsEmpty()) << keys;
        const RunOptions in_step{.log_level = LogLevel::off, .run_ahead = false};
        EXPECT_EQ(build(keys, network)->run(in_step).to_json(), real.to_json()) << keys;
        EXPECT_NE(std::exchange(real.workloads[0].verified_bytes, 0), 0);
        EXPECT_EQ(run(keys, network + "payload: off").to_json(), real.to_json()) << keys;
    }
}

// Frames go from switch to switch directly unless a fault bears on their link, even one that never begins.
TEST(Workloads, TheShortcutBetweenSwitchesChangesNoTimeOrCount) {
    const std::string keys = "kind: pattern, pattern: all-to-all, size: 64KiB";
    const std::string network = "payload: off\nnetwork: {topology: fat-tree, hosts: 16}\n";
    const Results direct = run(keys, network);
    Results by_link = run(keys, network + "faults: [{at: 10s, drop: 1%}]");
    ASSERT_THAT(direct.failures, IsEmpty());
    const auto of_faults = [&](const auto& counter) { return !direct.counters.contains(counter.first); };
    EXPECT_GT(std::erase_if(by_link.counters, of_faults), 0);
    EXPECT_EQ(by_link.to_json(), direct.to_json());
}

// Generation 3 on 8 lanes carries 63.02 Gb/s, of which 92% are TLPs. For 4096 bytes each way, 16 writes and
// 8 read requests go upstream with 24 bytes of overhead each.
TEST(Workloads, BothDirectionsShareANarrowSlotHoweverFullTheReceiveBuffer) {
    const double most = 2 * 63.02 * 0.92 * 4096 / (4096 + 24 * 24);
    for (const char* op : moves) {
        for (const char* transport : {"roce", "iwarp"}) {
            const Results results = run(
                fmt::format("kind: bandwidth, op: {}, size: 1MiB, count: 100, depth: 16, bidirectional: true",
                            op),
                fmt::format("payload: off\nnic: {{transport: {}, pcie: {{lanes: 8}}}}\nnetwork.mtu: 4156",
                            transport));
            EXPECT_NEAR(results.workload("w").goodput_gbps / most, 0.975, 0.025) << op << " " << transport;
        }
    }
}

TEST(Workloads, EndWithTheirErrorsWhenALinkDies) {
    const SizesFile sizes(50'000);
    std::vector<std::string> all;
    for (const char* op : moves) {
        all.push_back(sizes.keys(fmt::format("op: {}, duration: 300us, qps: 2", op)));
        all.push_back(fmt::format("kind: latency, op: {}, count: 1000", op));
        all.push_back(
            fmt::format("kind: bandwidth, op: {}, count: 1000, signal_every: 5, bidirectional: true", op));
    }
    for (const std::string& keys : all) {
        const Results results = run(keys + ", timeout: 2", "faults: [{at: 50us, link_down: 1}]");
        EXPECT_THAT(results.failures, ElementsAre(HasSubstr("with RETRY_EXC_ERR"))) << keys;
        EXPECT_GT(results.workload("w").messages, 0) << keys;
        if (keys.starts_with("kind: flows")) {
            EXPECT_GT(sum(results, "abandoned_flows"), 0) << keys;
        }
    }
}

TEST(Workloads, AFailedQpGetsNoMorePosts) {
    const Results results =
        run("kind: bandwidth, count: 100, depth: 8, timeout: 2", "faults: [{drop: 100%}]");
    EXPECT_THAT(results.workload("w").errors,
                ElementsAre(testing::Pair("RETRY_EXC_ERR", 1), testing::Pair("WR_FLUSH_ERR", 7)));
    EXPECT_EQ(results.workload("w").messages, 0);
}

TEST(Workloads, TheLoaderAcceptsNoNicThatIsTooSmallForThem) {
    for (const char* keys :
         {"kind: bandwidth, op: read", "kind: bandwidth, op: send, bidirectional: true, qps: 3, threads: 2",
          "kind: bandwidth, qp_type: uc, to: 0", "kind: bandwidth, qp_type: xrc, qps: 2, bidirectional: true",
          "kind: latency, qp_type: xrc, op: read", "kind: latency, qp_type: ud"}) {
        for (const std::string limit : {"max_qps", "max_cqs", "max_keys", "max_srqs"}) {
            std::unique_ptr<Testbench> bench;
            for (int most = 1; bench == nullptr && most < 10; ++most) {
                try {
                    bench = build(fmt::format("{}, size: 8, count: 4", keys),
                                  fmt::format("nic: {{{}: {}}}", limit, most));
                } catch (const InputError& error) {
                    EXPECT_THAT(error.what(),
                                AllOf(HasSubstr("<scenario>:1"), HasSubstr("raise nic." + limit)));
                }
            }
            ASSERT_NE(bench, nullptr) << keys << ' ' << limit;
            EXPECT_THAT(bench->run().failures, IsEmpty()) << keys << ' ' << limit;
        }
    }
}

}  // namespace
}  // namespace rnicsim
