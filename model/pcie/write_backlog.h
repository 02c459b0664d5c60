// The writes that wait for the link, as far as reads must know of them.
#pragma once

#include <rnicsim/time.h>

#include <algorithm>
#include <cstdint>
#include <unordered_map>

namespace rnicsim::pcie {

// A read follows an earlier write if they share a page, or if both are strict. Strict is what the NIC does
// for a peer's requests, whose order the peer may rely on. If all reads waited for all writes, a full receive
// buffer would starve the NIC's own sending. A fenced read follows them all.
enum class Order : std::uint8_t { strict, relaxed, fenced };

class WriteBacklog {
public:
    // A write that will have left the NIC at `sent`.
    [[gnu::noinline]] void add(std::uint64_t address, std::uint32_t length, Order order, Time sent,
                               Time now) {
        if (order == Order::strict) last_strict_ = sent;
        for (auto page = address >> page_shift; page <= (address + length - 1) >> page_shift; ++page)
            last_by_page_[page] = sent;
        if (last_by_page_.size() < tidy_at_) return;
        std::erase_if(last_by_page_, [now](const auto& entry) { return entry.second <= now; });
        tidy_at_ = 2 * last_by_page_.size() + least_pages;
    }

    // When the writes that this read must follow will have left.
    [[gnu::noinline]] Time cleared(std::uint64_t address, std::uint32_t length, Order order) const {
        if (order == Order::fenced) return never;
        Time time = order == Order::strict ? last_strict_ : Time{};
        for (auto page = address >> page_shift; page <= (address + length - 1) >> page_shift; ++page) {
            const auto found = last_by_page_.find(page);
            if (found != last_by_page_.end()) time = std::max(time, found->second);
        }
        return time;
    }

private:
    static constexpr unsigned page_shift = 12;
    static constexpr std::size_t least_pages = 64;

    Time last_strict_{};
    std::unordered_map<std::uint64_t, Time> last_by_page_;
    std::size_t tidy_at_ = least_pages;
};

}  // namespace rnicsim::pcie
