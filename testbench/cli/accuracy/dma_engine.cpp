#include "testbench/cli/accuracy/dma_engine.h"

#include "model/pcie/link.h"
#include "model/sim/delay_line.h"

namespace rnicsim::cli {
namespace {

// It stores and forwards: each transfer is copied between a buffer at the link and the card's memory.
// Each direction has a channel for that, and the two share the memory.
class DmaEngine : sim::Block {
public:
    DmaEngine(sim::Context& context, const pcie::Config& config, DmaTest test, std::uint32_t bytes)
        : Block(context, "engine"), link_(*this, config), test_(test), bytes_(bytes) {}

    // Each worker does one round after the other. Returns when the last has ended.
    Time run(std::uint32_t workers, std::uint32_t rounds) {
        rounds_left_ = rounds;
        for (std::uint32_t i = 0; i < workers; ++i) steps_.push(now(), Step::next_round);
        scheduler().run_until();
        return now();
    }

private:
    enum class Step { next_round, copy_out, write, next_read, read, copy_in };

    // These four are fitted to the measurements, and describe that card alone.
    static constexpr Time command_time = std::chrono::nanoseconds(135);
    static constexpr Time copy_set_up = std::chrono::nanoseconds(6);
    const sim::Rate channel_rate_{60e9};
    const sim::Rate memory_rate_{100e9};

    Time copy(Time& channel_idle) {
        channel_idle = std::max(channel_idle, now()) + copy_set_up + channel_rate_.time_for(bytes_);
        memory_idle_ = std::max(memory_idle_, now()) + copy_set_up + memory_rate_.time_for(bytes_);
        return std::max(channel_idle, memory_idle_);
    }

    void take(Step& step) {
        switch (step) {
            case Step::next_round:
                if (rounds_left_ == 0) return;
                --rounds_left_;
                return steps_.push(now() + command_time,
                                   test_ == DmaTest::read ? Step::read : Step::copy_out);
            case Step::copy_out:
                return steps_.push(copy(out_idle_), Step::write);
            case Step::write:
                link_.write(0, bytes_);
                return steps_.push(link_.writes_sent(),
                                   test_ == DmaTest::write ? Step::next_round : Step::next_read);
            case Step::next_read:
                return steps_.push(now() + command_time, Step::read);
            case Step::read:
                return steps_.push(link_.read(0, bytes_), Step::copy_in);
            case Step::copy_in:
                return steps_.push(copy(in_idle_), Step::next_round);
        }
    }

    pcie::Link link_;
    const DmaTest test_;
    const std::uint32_t bytes_;
    std::uint32_t rounds_left_ = 0;
    Time out_idle_{};
    Time in_idle_{};
    Time memory_idle_{};
    sim::DelayLine<Step> steps_{scheduler(), sim::Callback<Step&>::to<&DmaEngine::take>(this)};
};

double engine_ns(const pcie::Config& config, DmaTest test, std::uint32_t bytes, std::uint32_t workers,
                 std::uint32_t rounds) {
    sim::Context context;
    const Time time = DmaEngine(context, config, test, bytes).run(workers, rounds);
    return std::chrono::duration<double, std::nano>(time).count();
}

}  // namespace

double dma_gbps(const pcie::Config& config, DmaTest test, std::uint32_t bytes) {
    constexpr std::uint32_t workers = 64;  // enough to keep the link busy
    constexpr std::uint32_t rounds = 5000;
    return 8.0 * bytes * rounds / engine_ns(config, test, bytes, workers, rounds);
}

double dma_latency_ns(const pcie::Config& config, DmaTest test, std::uint32_t bytes) {
    return engine_ns(config, test, bytes, 1, 1);
}

}  // namespace rnicsim::cli
