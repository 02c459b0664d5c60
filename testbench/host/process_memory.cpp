#include "testbench/host/process_memory.h"

#include <bit>
#include <cstdlib>
#include <fstream>
#include <string>

#include "testbench/host/memory.h"

namespace rnicsim::host {

bool ProcessMemory::allows(std::uint64_t address, std::uint64_t length, bool writing) const {
    const std::uint64_t end = address + length;
    if (!process_ || end < address) return false;
    std::ifstream maps("/proc/" + std::to_string(process_->pid) + "/maps");
    // A process may hide its map. Its bad ranges then fail at their first DMA.
    if (!maps) return true;
    // Each line starts as "7f00-7f10 rw-p", in rising order.
    for (std::string line; address < end && std::getline(maps, line);) {
        char* rest = nullptr;
        const std::uint64_t first = std::strtoull(line.c_str(), &rest, 16);
        const std::uint64_t last = std::strtoull(rest + 1, &rest, 16);
        if (last <= address) continue;
        if (first > address || rest[1] != 'r' || (writing && rest[2] != 'w')) return false;
        address = last;
    }
    return address >= end;
}

std::optional<PinnedPages> ProcessMemory::pin(std::uint64_t address, std::uint64_t length) {
    const std::uint64_t page = memory_.page_size();
    PinnedPages pinned{.page_shift = static_cast<unsigned>(std::countr_zero(page))};
    if (length == 0) return pinned;
    if (!allows(address, length, false)) return std::nullopt;
    auto place = pinned_.find({address, length});
    if (place == pinned_.end()) {
        Allocation* made =
            memory_.attach(shared_from_this(), address - address % page, address % page + length);
        if (made == nullptr) return std::nullopt;
        place = pinned_.emplace(std::pair(address, length), made).first;
    }
    Allocation& allocation = *place->second;
    ++allocation.pins;
    for (std::uint64_t offset = 0; offset < allocation.size; offset += page)
        pinned.pages.push_back(allocation.bus + offset);
    return pinned;
}

void ProcessMemory::unpin(std::uint64_t address, std::uint64_t length) {
    const auto place = pinned_.find({address, length});
    if (place == pinned_.end() || --place->second->pins != 0) return;
    const std::uint64_t bus = place->second->bus;
    pinned_.erase(place);
    memory_.free(bus, true);  // which may destroy this
}

}  // namespace rnicsim::host
