#include <gtest/gtest.h>

#include "model/pcie/dma.h"

namespace rnicsim::pcie {
namespace {

using namespace std::chrono_literals;

struct Root : sim::Block {
    explicit Root(sim::Context& context) : Block(context, "nic") {}
};

// Generation 1 on 4 lanes carries a byte a nanosecond.
struct Pcie : testing::Test {
    static double ns(Time time) { return static_cast<double>(time.count()) / 1000; }
    Link idle_link() { return {root, config}; }

    sim::Context context;
    Root root{context};
    Config config{.gen = 1,
                  .lanes = 4,
                  .max_payload = 256,
                  .max_read_request = 512,
                  .request_overhead = 24,
                  .completion_overhead = 20,
                  .outstanding_reads = 32,
                  .latency = 100ns,
                  .memory_latency = 50ns};
};

TEST_F(Pcie, TheRateFollowsGenerationLanesAndLinkOverhead) {
    const auto serialisation = [this] {
        return ns(idle_link().write(0, 232) - config.latency);
    };                                                                        // 256 bytes
    const std::array<double, 5> on_four_lanes = {256, 128, 65, 32.5, 16.25};  // 8b/10b, then 128b/130b
    for (config.gen = 1; config.gen <= 5; ++config.gen) {
        EXPECT_NEAR(serialisation(), on_four_lanes[config.gen - 1], 0.0015);
    }
    config.gen = 1;
    config.lanes = 16;
    EXPECT_EQ(serialisation(), 64);
    config.link_overhead = 0.5;
    EXPECT_EQ(serialisation(), 128);
}

TEST_F(Pcie, AWriteCostsAHeaderForEachMaximumPayload) {
    EXPECT_EQ(ns(idle_link().write(0, 1024)), 1024 + 4 * 24 + 100);
    config.max_payload = 512;
    config.request_overhead = 30;
    EXPECT_EQ(ns(idle_link().write(0, 1024)), 1024 + 2 * 30 + 100);
}

TEST_F(Pcie, UnalignedTransfersCostWholeWordsAndSplitAtBoundaries) {
    EXPECT_EQ(ns(idle_link().write(1, 1)), 4 + 24 + 100);
    EXPECT_EQ(ns(idle_link().write(3, 2)), 8 + 24 + 100);
    EXPECT_EQ(ns(idle_link().write(255, 2)), 8 + 2 * 24 + 100);
    EXPECT_EQ(ns(idle_link().read(511, 2)), 24 + 100 + 50 + 2 * (4 + 20) + 100);
}

TEST_F(Pcie, AReadIsARequestTheMemoryAndItsCompletions) {
    EXPECT_EQ(ns(idle_link().read(0, 512)), 24 + 100 + 50 + 512 + 2 * 20 + 100);
    config.memory_latency = 1us;
    config.completion_overhead = 12;
    EXPECT_EQ(ns(idle_link().read(0, 64)), 24 + 100 + 1000 + 64 + 12 + 100);
}

TEST_F(Pcie, ReadRequestsOverlapAndTakeUpstreamBandwidth) {
    Link link = idle_link();
    EXPECT_EQ(ns(link.read(0, 4096)), 24 + 100 + 50 + 4096 + 16 * 20 + 100);
    EXPECT_EQ(ns(link.write(0, 4)), 8 * 24 + 28 + 100);
    config.max_read_request = 128;
    EXPECT_EQ(ns(idle_link().read(0, 4096)), 24 + 100 + 50 + 4096 + 32 * 20 + 100);
}

TEST_F(Pcie, WithOneTagEachRequestIsARoundTripThatWritesMayPass) {
    config.outstanding_reads = 1;
    Link link = idle_link();
    EXPECT_EQ(ns(link.read(0, 3 * 512)), 3 * (24 + 100 + 50 + 512 + 2 * 20 + 100));
    EXPECT_EQ(ns(link.write(0, 4)), 3 * 24 + 28 + 100);
}

TEST_F(Pcie, AReadQueuesBehindWrites) {
    Link link = idle_link();
    link.write(0, 256);
    EXPECT_EQ(ns(link.read(0, 4)), 280 + 24 + 100 + 50 + 24 + 100);
}

TEST_F(Pcie, AReadThatPassesWritesWaitsForTheQueueAndDelaysLaterOnes) {
    config.write_queue = 500;
    Link link = idle_link();
    link.write(0, 4096);
    constexpr int rest = 24 + 100 + 50 + 24 + 100;
    EXPECT_EQ(ns(link.read(0, 4, 0ns)), 500 + rest);
    EXPECT_EQ(ns(link.read(0, 4, 2us)), 2000 + rest);
    EXPECT_EQ(ns(link.read(0, 4, 0ns)), 2024 + rest);
    EXPECT_EQ(ns(link.write(0, 4)), 16 * 280 + 3 * 24 + 28 + 100);
}

TEST_F(Pcie, MmioWritesArePostedAndReadsFlushDmaWrites) {
    Link link = idle_link();
    EXPECT_EQ(ns(link.mmio_write(1us, 8)), 1000 + 32 + 100);
    EXPECT_EQ(ns(link.mmio_write(1us, 8)), 1000 + 64 + 100);
    EXPECT_EQ(ns(link.mmio_read(1us, 4)), 1000 + 64 + 24 + 100 + 24 + 100);
    const Time landed = link.write(0, 4096);
    EXPECT_EQ(ns(link.mmio_read(2us, 4) - landed), 24);
}

TEST_F(Pcie, AnMmioWriteIsATlpForEachCacheLineAndIsNotOvertaken) {
    EXPECT_EQ(ns(idle_link().mmio_write(1us, 256)), 1000 + 4 * (24 + 64) + 100);
    config.mmio_line_time = 500ns;
    EXPECT_EQ(ns(idle_link().mmio_write(1us, 64)), 1000 + 24 + 64 + 100);
    Link link = idle_link();
    EXPECT_EQ(ns(link.mmio_write(1us, 256)), 1000 + 3 * 500 + 100);
    EXPECT_EQ(ns(link.mmio_write(1us, 8)), 1000 + 3 * 500 + 100);
    EXPECT_GT(ns(link.mmio_read(1us, 4)), 1000 + 3 * 500 + 2 * 100);
}

// github.com/pcie-bench/data, NFP-6000 on a Xeon E5-2630 v4, in Gb/s. Its engine limits smaller transfers.
TEST_F(Pcie, StreamsOnGeneration3x8AsPcieBenchMeasured) {
    params::Parameters defaults;
    declare(defaults, config);
    config.gen = 3;
    config.lanes = 8;
    config.max_read_request = 4096;
    for (const auto& [size, read_rate] : {std::pair{512U, 55.03}, {1024U, 55.41}, {2048U, 55.58}}) {
        constexpr int count = 10'000;
        Link writing = idle_link();
        Link reading = idle_link();
        for (int i = 1; i < count; ++i) {
            writing.write(0, size);
            reading.read(0, size);
        }
        EXPECT_NEAR(8.0 * size * count / ns(writing.write(0, size)) / 53.01, 1, 0.01);
        EXPECT_NEAR(8.0 * size * count / ns(reading.read(0, size)) / read_rate, 1, 0.05);
    }
}

struct Ordering : Pcie, Bus {
    void read(Transfer& transfer) override {
        if (transfer.length != 0) std::copy_n(&memory.at(transfer.address), transfer.length, transfer.data());
        transfer.finish();
    }
    void write(Transfer& transfer) override {
        std::copy_n(transfer.data(), transfer.length, &memory.at(transfer.address));
        transfer.finish();
    }
    void finished(Transfer& transfer) {
        tags.push_back(transfer.tag);
        times.push_back(ns(context.scheduler.now()));
        if (transfer.length != 0) last_byte = transfer.data()[transfer.length - 1];
    }
    void fill(Time not_before, std::size_t length, std::uint8_t value) {
        dma.write(not_before, 0, std::vector<std::uint8_t>(length, value), done, value);
    }

    std::array<std::uint8_t, 8192> memory{};
    Link link{root, config};
    Dma dma{link, *this};
    sim::Callback<Transfer&> done = sim::Callback<Transfer&>::to<&Ordering::finished>(this);
    std::vector<std::uint64_t> tags;
    std::vector<double> times;
    int last_byte = -1;
};

TEST_F(Ordering, AWriteTakesEffectOnArrivalAndWaitsForADelayedOneBeforeIt) {
    fill(1us, 256, 1);
    fill(0us, 4, 2);
    context.scheduler.run_until(1379ns);
    EXPECT_EQ(memory[0], 0);
    context.scheduler.run_until();
    EXPECT_EQ(times, (std::vector<double>{1000 + 280 + 100, 1000 + 280 + 28 + 100}));
    EXPECT_EQ(memory[3], 2);
    EXPECT_EQ(memory[4], 1);
}

TEST_F(Ordering, AReadSeesAWriteThatHadNotEvenStarted) {
    fill(5us, 4096, 7);
    dma.read(0us, 4095, 1, done, 8);
    context.scheduler.run_until();
    EXPECT_EQ(tags, (std::vector<std::uint64_t>{7, 8}));
    EXPECT_EQ(last_byte, 7);
}

TEST_F(Ordering, AReadPassesAWriteOnlyToAnotherPageAndUnlessBothAreStrict) {
    using enum Order;
    const std::vector<std::uint8_t> bytes(4096);
    for (const std::uint64_t address : {4095, 4096}) {
        for (const auto& [of_write, of_read] :
             {std::pair{strict, strict}, {strict, relaxed}, {relaxed, strict}, {relaxed, relaxed}}) {
            tags.clear();
            dma.write(0us, 0, bytes, done, 1, of_write);
            dma.read(0us, address, 2, done, 2, of_read);
            context.scheduler.run_until();
            const bool follows = address == 4095 || (of_write == strict && of_read == strict);
            EXPECT_EQ(tags.at(0), follows ? 1U : 2U);
        }
    }
}

TEST_F(Ordering, AfterAFenceNoReadPassesAnEarlierWrite) {
    dma.write(1us, 0, std::vector<std::uint8_t>(4096), done, 1, Order::relaxed);
    dma.fence();
    dma.read(0us, 4096, 2, done, 2, Order::relaxed);
    dma.read(0us, 4096, 2, done, 3, Order::relaxed);
    context.scheduler.run_until();
    EXPECT_EQ(tags, (std::vector<std::uint64_t>{1, 2, 3}));
}

TEST_F(Ordering, ReadsAndTheirFenceFinishInTheOrderOfTheCalls) {
    dma.read(1us, 0, 4096, done, 1);
    dma.read(0us, 0, 4, done, 2);
    dma.read(0us, {.done = done, .tag = 3});
    context.scheduler.run_until();
    ASSERT_EQ(tags, (std::vector<std::uint64_t>{1, 2, 3}));
    EXPECT_EQ(times[2], times[1]);
}

TEST_F(Ordering, AWriteFenceFinishesWhenEarlierWritesHaveLeft) {
    fill(1us, 256, 1);
    dma.write(0us, {.done = done, .tag = 2});
    context.scheduler.run_until();
    EXPECT_EQ(tags, (std::vector<std::uint64_t>{2, 1}));
    EXPECT_EQ(times, (std::vector<double>{1280, 1380}));
}

}  // namespace
}  // namespace rnicsim::pcie
