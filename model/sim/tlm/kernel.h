// Joins the Scheduler to the SystemC kernel.
#pragma once

#include <functional>
#include <systemc>

#include "model/sim/context.h"

namespace rnicsim::sim {

// Runs the scheduler's events from one SC_METHOD, ahead of the kernel but never past the kernel's next
// activity. sc_time_stamp() lags meanwhile, so transactions carry the difference as their delay.
class Kernel : public sc_core::sc_module {
public:
    // `run_ahead` bounds the lead over the kernel, which cannot show where an sc_start(duration) will end.
    Kernel(const sc_core::sc_module_name& name, Context& context, Time run_ahead = never);

    Context& context() const { return context_; }

    void set_run_ahead(Time run_ahead) { run_ahead_ = run_ahead; }

    // Whether a call to a Target of this kernel may leave out SystemC's time and phases. Without running
    // ahead it may not, which is how the tests show that the results are the same.
    bool takes_shortcuts() const { return shortcuts_; }

    // The delay to annotate on an outgoing transaction that takes effect at `time`.
    sc_core::sc_time delay_until(Time time) {
        limit_ = unknown;  // the callee may give the kernel something to do
        const auto picoseconds = static_cast<std::uint64_t>(time.count());
        const std::uint64_t instant = rescales_ ? rescale_to_kernel(picoseconds) : picoseconds;
        const std::uint64_t now = simcontext()->time_stamp().value();
        return sc_core::sc_time::from_value(instant > now ? instant - now : 0);
    }
    // The instant that an annotated delay stands for.
    Time time_of(const sc_core::sc_time& delay) const {
        return std::max(context_.scheduler.now(), from_kernel(simcontext()->time_stamp() + delay));
    }
    Time from_kernel(const sc_core::sc_time& time) const {
        const auto ticks = static_cast<std::int64_t>(time.value());
        return rescales_ ? rescale_from_kernel(time.value()) : ticks < 0 ? never : Time(ticks);
    }

    // Calls the hook between events, once every `events` of them: for progress, interrupts and watchdogs.
    void every(std::uint64_t events, std::function<void()> hook);
    // Runs no event after the current one.
    void halt() {
        halted_ = true;
        limit_ = unknown;
    }

    // Held while a call from a socket works on the model, since another process may be the caller.
    class Entry {
    public:
        explicit Entry(Kernel& kernel) : kernel_(kernel) {
            if (!kernel_.running_) kernel_.catch_up();
        }
        ~Entry() {
            if (!kernel_.running_) kernel_.sleep_until_next_event();
        }
        Entry(const Entry&) = delete;
        Entry& operator=(const Entry&) = delete;

    private:
        Kernel& kernel_;
    };

private:
    static constexpr Time unknown{-1};

    SC_HAS_PROCESS(Kernel);
    void run();
    Time horizon() const;
    void catch_up();
    void sleep_until_next_event();
    Time rescale_from_kernel(std::uint64_t ticks) const;
    std::uint64_t rescale_to_kernel(std::uint64_t picoseconds) const;

    Context& context_;
    Time run_ahead_;
    std::uint64_t ticks_per_picosecond_ = 1;
    std::uint64_t picoseconds_per_tick_ = 1;
    sc_core::sc_event wake_;
    std::function<void()> hook_;
    std::uint64_t hook_period_ = 0;
    std::uint64_t until_hook_ = 0;  // without a hook it wraps
    Time limit_ = unknown;          // of the events that may run
    bool rescales_ = false;         // the kernel's resolution is not 1 ps
    bool running_ = false;
    bool halted_ = false;
    bool shortcuts_ = false;
};

// A SystemC kernel of its own for the modules made during its life, so that a process can elaborate again.
// Destroy those modules first.
class Elaboration {
public:
    Elaboration();
    ~Elaboration();
    Elaboration(const Elaboration&) = delete;
    Elaboration& operator=(const Elaboration&) = delete;

    // Makes it the current kernel again, where several are alive.
    void activate();

private:
    sc_core::sc_simcontext* own_;
};

}  // namespace rnicsim::sim
