#include "model/nic/blocks/cache.h"

namespace rnicsim::nic {

Cache::Cache(const Block& parent, std::string_view name, pcie::Link& link, const Config::Caches& config,
             std::uint32_t entries, std::uint32_t entry_bytes)
    : Block(parent, name),
      link_(link),
      ways_(std::min(config.ways, entries)),
      sets_(entries / ways_),
      entry_bytes_(entry_bytes),
      entries_(std::size_t{sets_} * ways_),
      miss_slots_(config.outstanding_misses) {}

Cache::Entry& Cache::promote(std::uint64_t id) {
    const std::uint64_t set = (sim::Random::mix(id) >> 32) * sets_ >> 32;
    Entry* ways = &entries_[set * ways_];
    std::uint32_t way = 0;
    while (ways[way].id != id && way + 1 < ways_) ++way;
    for (; way > 0; --way) std::swap(ways[way], ways[way - 1]);
    return ways[0];
}

Time Cache::look_up(std::uint64_t id, Time after) {
    Entry& entry = promote(id);
    if (entry.id == id) {
        ++hits_;
        latest_ = entry;
        return std::max(after, entry.ready);
    }
    ++misses_;
    Time& slot = miss_slots_[next_slot_];
    next_slot_ = (next_slot_ + 1) % miss_slots_.size();
    const Time start = std::max(after, slot);
    slot = link_.read_after(start, entry_bytes_);
    miss_time_ += static_cast<std::uint64_t>((slot - start).count());
    latest_ = entry = {id, slot};
    return slot;
}

void Cache::install(std::uint64_t id) { latest_ = promote(id) = {id, now()}; }

}  // namespace rnicsim::nic
