// The timing of an on-chip cache of state that lives in host memory.
#pragma once

#include <vector>

#include "model/nic/config/config.h"
#include "model/pcie/link.h"

namespace rnicsim::nic {

// Set-associative and hashed, least recently used out. It holds tags only: a miss takes the time and the
// PCIe bandwidth of a DMA read, while the state itself stays in the model's tables.
class Cache : public sim::Block {
public:
    Cache(const Block& parent, std::string_view name, pcie::Link& link, const Config::Caches& config,
          std::uint32_t entries, std::uint32_t entry_bytes);

    // When the entry can be used, for a lookup that starts at `after`.
    Time touch(std::uint64_t id, Time after) {
        if (latest_.id != id) return look_up(id, after);
        ++hits_;
        return std::max(after, latest_.ready);
    }
    // For state that a command has just carried through the NIC.
    void install(std::uint64_t id);
    // In picoseconds, summed over all misses: how long each has held one of `outstanding_misses`.
    const std::uint64_t& miss_time() const { return miss_time_; }

private:
    struct Entry {
        std::uint64_t id = ~std::uint64_t{0};
        Time ready{};
    };

    Time look_up(std::uint64_t id, Time after);
    // Brings the entry, or else the one to replace, to the front of its set.
    Entry& promote(std::uint64_t id);

    Entry latest_;  // a copy of the last one used, which saves the processor's cache a miss
    std::uint64_t hits_ = own_counter(hits_, "hits", "Lookups that needed no DMA read of their own");
    pcie::Link& link_;
    const std::uint32_t ways_;
    const std::uint32_t sets_;
    const std::uint32_t entry_bytes_;
    std::vector<Entry> entries_;
    std::vector<Time> miss_slots_;  // when each is free again, oldest first from `next_slot_`
    std::size_t next_slot_ = 0;
    std::uint64_t miss_time_ = 0;

    std::uint64_t& misses_ = counter("misses", "Lookups that cost a DMA read");
};

}  // namespace rnicsim::nic
