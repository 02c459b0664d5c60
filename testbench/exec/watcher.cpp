#include "testbench/exec/watcher.h"

#include <algorithm>

namespace rnicsim::exec {

Watcher::Watch::Watch(Watcher& watcher, int fd, std::function<void()> ready, When when, short events)
    : watcher_(watcher),
      serial_(++watcher.last_serial_),
      wanted_{fd, events, 0},
      when_(when),
      ready_(std::move(ready)) {
    watcher_.watches_[serial_] = this;
    if (watcher_.real_time_.started()) watcher_.real_time_.watch(fd, ready_);
}

Watcher::Watch::~Watch() {
    watcher_.watches_.erase(serial_);
    watcher_.real_time_.forget(wanted_.fd);
}

bool Watcher::serve(std::chrono::microseconds longest, When least, std::span<pollfd> others) {
    polled_.clear();
    serials_.clear();
    for (const auto& [serial, watch] : watches_) {
        if (watch->when_ < least) continue;
        polled_.push_back(watch->wanted_);
        serials_.push_back(serial);
    }
    polled_.insert(polled_.end(), others.begin(), others.end());
    const timespec span{longest.count() / 1'000'000, longest.count() % 1'000'000 * 1000};
    ppoll(polled_.data(), polled_.size(), &span, nullptr);
    std::ranges::copy(std::span(polled_).last(others.size()), others.begin());

    bool any = false;
    for (std::size_t i = 0; i < serials_.size(); ++i) {
        const auto found = polled_[i].revents == 0 ? watches_.end() : watches_.find(serials_[i]);
        if (found == watches_.end()) continue;
        // A copy, since it may end its own watch.
        const std::function<void()> ready = found->second->ready_;
        ready();
        any = true;
    }
    return any;
}

}  // namespace rnicsim::exec
