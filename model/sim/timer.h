#pragma once

#include "model/sim/callback.h"
#include "model/sim/scheduler.h"

namespace rnicsim::sim {

// A deadline that can be moved or stopped. Moving it later costs no event until the earlier one is due.
// It must outlive the run, like any target of an event.
class Timer {
public:
    Timer(Scheduler& scheduler, Callback<> expired) : scheduler_(scheduler), expired_(expired) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;

    void set(Time deadline, Reads reads = {}) {
        deadline_ = std::max(deadline, scheduler_.now());
        if (deadline_ < scheduled_) {
            scheduled_ = deadline_;
            scheduler_.at<&Timer::check>(deadline_, this, reads);
        }
    }
    void stop() { deadline_ = never; }
    bool running() const { return deadline_ != never; }
    Time deadline() const { return deadline_; }

private:
    void check() {
        // An event before `scheduled_` is one that an earlier deadline has replaced.
        if (scheduler_.now() >= scheduled_) {
            scheduled_ = never;
            if (deadline_ <= scheduler_.now()) {
                deadline_ = never;
                return expired_();
            }
            set(deadline_);
        }
        scheduler_.nothing_happened();
    }

    Scheduler& scheduler_;
    Callback<> expired_;
    Time deadline_ = never;
    Time scheduled_ = never;
};

}  // namespace rnicsim::sim
