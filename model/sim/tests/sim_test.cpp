#include <gtest/gtest.h>

#include <deque>
#include <set>

#include "model/sim/delay_line.h"
#include "model/sim/random.h"
#include "model/sim/rate.h"

namespace rnicsim::sim {
namespace {

using Log = std::vector<std::pair<std::int64_t, int>>;  // when, and what

struct Events : testing::Test {
    void note(int what) { log.emplace_back(scheduler.now().count(), what); }
    void expired() { deliver(expiry); }
    void deliver(int& what) {
        note(what);
        if (reaction) std::exchange(reaction, nullptr)();
    }

    Scheduler scheduler;
    Log log;
    int expiry = -1;
    std::function<void()> reaction;  // to the next delivery or expiry
    Timer timer{scheduler, Callback<>::to<&Events::expired>(this)};
    DelayLine<int> line{scheduler, Callback<int&>::to<&Events::deliver>(this)};
};

TEST_F(Events, RunByTimeAndThenInTheOrderOfScheduling) {
    struct Numbered {
        Events* owner;
        int number;
        void run() const { owner->note(number); }
    };
    Random random(1, "times");
    std::deque<Numbered> events;
    Log expected;
    for (int i = 0; i < 1000; ++i) {
        const auto time = static_cast<std::int64_t>(random.below(50));
        events.push_back({this, i});
        scheduler.at<&Numbered::run>(Time(time), &events.back());
        expected.emplace_back(time, i);
    }
    std::sort(expected.begin(), expected.end());
    scheduler.run_until();
    EXPECT_EQ(log, expected);
    EXPECT_EQ(scheduler.events_run(), 1000U);
}

// Each event schedules others, from within the same picosecond to far beyond the calendar's wheel.
TEST_F(Events, KeepThatOrderHoweverManyAreDueAndHoweverFarAhead) {
    struct Breeder {
        Scheduler& scheduler;
        Random random{2, "delays"};
        std::set<std::pair<Time, int>> expected;
        std::size_t population = 0;
        int born = 0;
        int out_of_order = 0;

        struct Child {
            Breeder* breeder;
            int number;
            void run() const { breeder->ran(number); }
        };
        std::deque<Child> children;

        void breed() {
            while (expected.size() < population) {
                const Time time = scheduler.now() + Time(random.below(std::uint64_t{1} << random.below(28)));
                scheduler.at<&Child::run>(time, &children.emplace_back(Child{this, born}));
                expected.emplace(time, born++);
            }
        }
        void ran(int number) {
            out_of_order += *expected.begin() == std::pair(scheduler.now(), number) ? 0 : 1;
            expected.erase(expected.begin());
            if (born % 500 == 0 || expected.empty()) population = 1 + random.below(1U << random.below(11));
            if (born < 100'000) breed();
        }
    } breeder{.scheduler = scheduler, .population = 1};
    breeder.breed();
    scheduler.run_until();
    EXPECT_EQ(breeder.out_of_order, 0);
    EXPECT_TRUE(breeder.expected.empty());
    EXPECT_GE(scheduler.events_run(), 100'000U);
}

TEST_F(Events, TheClockNeitherSkipsAnEventNorGoesBack) {
    scheduler.at<&Events::expired>(Time(10), this);
    scheduler.run_until(Time(9));
    EXPECT_TRUE(log.empty());
    scheduler.advance_to(Time(99));
    scheduler.advance_to(Time(5));
    scheduler.at<&Events::expired>(Time(3), this);
    scheduler.run_until(Time(10));
    EXPECT_EQ(log, (Log{{10, -1}, {10, -1}}));
}

TEST_F(Events, ATimerExpiresOnceAtItsLastDeadline) {
    for (const int deadline : {50, 20, 80, 30}) timer.set(Time(deadline));
    scheduler.run_until();
    EXPECT_EQ(log, (Log{{30, -1}}));
    EXPECT_FALSE(timer.running());
}

TEST_F(Events, PostponingATimerCostsOneEventInAll) {
    for (int deadline = 1; deadline <= 1000; ++deadline) timer.set(Time(deadline));
    scheduler.run_until();
    EXPECT_EQ(log, (Log{{1000, -1}}));
    EXPECT_EQ(scheduler.events_run(), 2U);
}

TEST_F(Events, AStoppedTimerIsSilentAndItsHandlerMaySetItAgain) {
    timer.set(Time(10));
    timer.stop();
    scheduler.run_until();
    timer.set(Time(20));
    reaction = [this] { timer.set(Time(25)); };
    scheduler.run_until();
    EXPECT_EQ(log, (Log{{20, -1}, {25, -1}}));
}

TEST_F(Events, ADelayLineSortsByTimeAndKeepsTheOrderOfTies) {
    line.push(Time(30), 1);
    line.push(Time(10), 2);
    line.push(Time(30), 3);
    reaction = [this] { line.push(Time(20), 4); };
    scheduler.run_until();
    EXPECT_EQ(log, (Log{{10, 2}, {20, 4}, {30, 1}, {30, 3}}));
}

TEST_F(Events, PassingIsImmediateUnlessSomethingIsAhead) {
    line.pass(Time(0), 1);
    EXPECT_EQ(log, (Log{{0, 1}}));
    line.pass(Time(30), 2);
    line.pass(Time(0), 3);
    reaction = [this] { line.pass(Time(0), 4); };
    scheduler.run_until();
    EXPECT_EQ(log, (Log{{0, 1}, {30, 2}, {30, 3}, {30, 4}}));
}

TEST_F(Events, AClearedDelayLineDeliversOnlyLaterItems) {
    line.push(Time(10), 1);
    line.clear();
    line.push(Time(20), 2);
    scheduler.run_until();
    EXPECT_EQ(log, (Log{{20, 2}}));
}

TEST(Fifo, BehavesAsADequeWhileItGrowsAndWraps) {
    Random random(1, "fifo");
    Fifo<int> fifo;
    std::deque<int> model;
    for (int i = 0; i < 3000; ++i) {
        if (model.empty() || random.chance(0.55)) {
            model.push_back(fifo.push(i));
        } else if (random.chance(0.8)) {
            ASSERT_EQ(fifo.pop(), model.front());
            model.pop_front();
        } else {
            const auto place = static_cast<std::uint32_t>(random.below(model.size()));
            fifo.erase(place);
            model.erase(model.begin() + place);
        }
        ASSERT_EQ(fifo.size(), model.size());
    }
    for (std::uint32_t i = 0; i < fifo.size(); ++i) ASSERT_EQ(fifo[i], model[i]);
}

TEST(Fifo, LetsGoOfWhatIsRemoved) {
    const auto item = std::make_shared<int>();
    Fifo<std::shared_ptr<int>> fifo;
    for (int i = 0; i < 5; ++i) fifo.push(item);
    fifo.erase(2);
    EXPECT_EQ(item.use_count(), 5);
    fifo.clear();
    EXPECT_EQ(item.use_count(), 1);
}

TEST(Random, IsSplitMix64) {
    Random random(0, "");  // the reference implementation's first outputs from state 0
    EXPECT_EQ(random.next(), 0xe220a8397b1dcdafU);
    EXPECT_EQ(random.next(), 0x6e789e6aa1b965f4U);
}

TEST(Random, AStreamDependsOnItsSeedAndNameAlone) {
    EXPECT_EQ(Random(1, "ab").next(), Random(1, "ab").next());
    EXPECT_NE(Random(1, "ab").next(), Random(2, "ab").next());
    EXPECT_NE(Random(1, "ab").next(), Random(1, "ba").next());
}

TEST(Random, StreamsOfSimilarNamesAreIndependent) {
    Random first(1, "host0");
    Random second(1, "host1");
    int both = 0;
    for (int i = 0; i < 100'000; ++i) {
        const bool hit = first.chance(0.1);
        both += second.chance(0.1) && hit ? 1 : 0;
    }
    EXPECT_NEAR(both, 1000, 126);  // four standard deviations
}

TEST(Rate, IsExactWhereItCanBeAndOtherwiseRoundsUp) {
    EXPECT_EQ(Rate(100e9).time_for(0).count(), 0);
    EXPECT_EQ(Rate(100e9).time_for(1ULL << 32).count(), 80LL << 32);
    EXPECT_EQ(Rate(56e9).time_for(1).count(), 143);
    EXPECT_EQ(Rate(56e9).time_for(1'000'000).count(), 142'857'143);
}

}  // namespace
}  // namespace rnicsim::sim
