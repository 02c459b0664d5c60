#include "testbench/host/real_time.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <ctime>
#include <thread>

namespace rnicsim::host {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class RealTimeTest : public testing::Test {
protected:
    void SetUp() override { real_time.start(); }
    void TearDown() override { close(descriptor); }

    void run() {
        while (!done) scheduler.run_next();
    }
    void finish() { done = true; }
    void beat() { scheduler.at<&RealTimeTest::beat>(scheduler.now() + 3us, this); }
    void dawdle() {
        std::this_thread::sleep_for(30ms);
        mark = Clock::now();
    }
    void finish_at(Time time) { scheduler.at<&RealTimeTest::finish>(time, this); }
    void dawdle_at(Time time) { scheduler.at<&RealTimeTest::dawdle>(time, this); }

    Clock::time_point mark = Clock::now();
    sim::Scheduler scheduler;
    RealTime real_time{scheduler};
    int descriptor = eventfd(0, EFD_NONBLOCK);
    bool done = false;
};

TEST_F(RealTimeTest, AnIdleSimulationSleepsAndItsHeartBeats) {
    unsigned beats = 0;
    real_time.on_heartbeat([&beats] { ++beats; });
    const std::clock_t cpu = std::clock();
    finish_at(200ms);
    run();
    EXPECT_GE(Clock::now() - mark, 199ms);
    EXPECT_LT(std::clock() - cpu, CLOCKS_PER_SEC / 10);
    EXPECT_GE(beats, 3U);
}

TEST_F(RealTimeTest, DenseEventsDoNotOutrunTheClock) {
    beat();
    finish_at(30ms);
    run();
    EXPECT_GE(Clock::now() - mark, 29ms);
}

TEST_F(RealTimeTest, LostTimeIsNotMadeUp) {
    dawdle_at(1ms);
    finish_at(21ms);
    run();
    EXPECT_GE(Clock::now() - mark, 19ms);
}

TEST_F(RealTimeTest, InputIsServedUntilTheDescriptorIsForgotten) {
    unsigned calls = 0;
    real_time.watch(descriptor, [&] {
        if (++calls < 3) return;
        real_time.forget(descriptor);
        finish_at(scheduler.now() + 5ms);
    });
    const std::jthread writer([this] {
        std::this_thread::sleep_for(10ms);
        eventfd_write(descriptor, 1);
    });
    run();
    EXPECT_EQ(calls, 3U);
    EXPECT_GE(Clock::now() - mark, 14ms);
}

TEST_F(RealTimeTest, ANewDescriptorDoesNotInheritTheInputOfOneThatHadItsNumber) {
    const int other = eventfd(1, EFD_NONBLOCK);
    ASSERT_GT(other, descriptor);  // so that it is served second
    eventfd_write(descriptor, 1);
    unsigned calls = 0;
    real_time.watch(other, [&calls] { ++calls; });
    real_time.watch(descriptor, [&] {
        real_time.forget(descriptor);
        real_time.forget(other);
        const int quiet = eventfd(0, EFD_NONBLOCK);
        dup2(quiet, other);
        close(quiet);
        real_time.watch(other, [&calls] { ++calls; });
        finish_at(scheduler.now() + 1ms);
    });
    run();
    EXPECT_EQ(calls, 0U);
    close(other);
}

}  // namespace
}  // namespace rnicsim::host
