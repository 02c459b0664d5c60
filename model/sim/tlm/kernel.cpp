#include "model/sim/tlm/kernel.h"

#include <cmath>

namespace rnicsim::sim {

Kernel::Kernel(const sc_core::sc_module_name& name, Context& context, Time run_ahead)
    : sc_module(name), context_(context), run_ahead_(run_ahead) {
    const double picoseconds = sc_core::sc_get_time_resolution().to_seconds() * 1e12;
    if (picoseconds >= 1) {
        picoseconds_per_tick_ = static_cast<std::uint64_t>(std::llround(picoseconds));
    } else {
        ticks_per_picosecond_ = static_cast<std::uint64_t>(std::llround(1 / picoseconds));
    }
    rescales_ = picoseconds_per_tick_ != ticks_per_picosecond_;
    SC_METHOD(run);
    sensitive << wake_;
}

void Kernel::every(std::uint64_t events, std::function<void()> hook) {
    hook_ = std::move(hook);
    hook_period_ = until_hook_ = events;
}

void Kernel::run() {
    Scheduler& scheduler = context_.scheduler;
    wake_.cancel();
    running_ = true;
    shortcuts_ = run_ahead_ > Time{} && !rescales_;
    for (limit_ = unknown; !halted_ && limit_ == unknown;) {
        limit_ = horizon();
        while (scheduler.next_time() <= limit_) {
            scheduler.run_next();
            if (--until_hook_ == 0) [[unlikely]] {
                until_hook_ = hook_period_;
                hook_();
            }
        }
    }
    running_ = shortcuts_ = false;
    sleep_until_next_event();
}

Time Kernel::horizon() const {
    const Time now = from_kernel(simcontext()->time_stamp());
    const Time lead = std::min(run_ahead_, from_kernel(sc_core::sc_time_to_pending_activity(simcontext())));
    return now + std::min(lead, never - now - Time(1));  // short of `never`, which means no event
}

void Kernel::catch_up() { context_.scheduler.advance_to(from_kernel(simcontext()->time_stamp())); }

void Kernel::sleep_until_next_event() {
    if (halted_ || context_.scheduler.empty()) return;
    wake_.notify(delay_until(context_.scheduler.next_time()));
}

Time Kernel::rescale_from_kernel(std::uint64_t ticks) const {
    constexpr auto most = static_cast<std::uint64_t>(never.count());
    const std::uint64_t units = std::min(ticks / ticks_per_picosecond_, most / picoseconds_per_tick_);
    return Time(static_cast<std::int64_t>(units * picoseconds_per_tick_));
}

// Rounds up, so that the kernel never wakes us before an event is due.
std::uint64_t Kernel::rescale_to_kernel(std::uint64_t picoseconds) const {
    return (picoseconds + picoseconds_per_tick_ - 1) / picoseconds_per_tick_ * ticks_per_picosecond_;
}

// SystemC makes a new default kernel on demand while both of its pointers are null.
Elaboration::Elaboration() {
    sc_core::sc_curr_simcontext = nullptr;
    own_ = sc_core::sc_get_curr_simcontext();
}

Elaboration::~Elaboration() {
    sc_core::sc_simcontext* other =
        sc_core::sc_curr_simcontext == own_ ? nullptr : sc_core::sc_curr_simcontext;
    activate();
    // The kernel frees cancelled notifications only as it looks for its next one.
    sc_core::sc_time next;
    own_->next_time(next);
    delete own_;
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = other;
}

void Elaboration::activate() { sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = own_; }

}  // namespace rnicsim::sim
