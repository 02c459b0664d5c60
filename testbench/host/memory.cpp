#include "testbench/host/memory.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace rnicsim::host {
namespace {

constexpr std::uint64_t bus_page = 4096;

std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

// Ends a watch even if its thread is unwound.
class Memory::Watcher {
public:
    Watcher(Memory& memory, Allocation& allocation, const Allocation::Watch& watch)
        : memory_(memory), allocation_(allocation), thread_(watch.thread) {
        allocation.watches.push_back(watch);
    }
    ~Watcher() {
        std::erase_if(allocation_.watches, [this](const auto& watch) { return watch.thread == thread_; });
        memory_.release_if_unused(allocation_);
    }
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;

private:
    Memory& memory_;
    Allocation& allocation_;
    Threads::Thread* thread_;
};

Memory::Scope::Scope(Memory& memory, AddressSpace& space)
    : memory_(memory), thread_(memory.threads_.current()) {
    memory_.scopes_[thread_] = &space;
}

Memory::Scope::~Scope() { memory_.scopes_.erase(thread_); }

Memory::Memory(Threads& threads, std::uint64_t page_size, std::function<void(const Allocation&)> revoke)
    : threads_(threads), page_size_(page_size), revoke_(std::move(revoke)) {}

Memory::~Memory() {
    for (const auto& entry : allocations_) {
        if (entry.second->data != nullptr) backing_.give_back(entry.second->data, entry.second->size);
    }
}

AddressSpace& Memory::current_space() {
    const auto scope = scopes_.find(threads_.current());
    return scope != scopes_.end() ? *scope->second : *this;
}

Allocation* Memory::allocate(std::size_t size, bool user) {
    Allocation* allocation = place(size, user);
    if (allocation == nullptr) return nullptr;
    allocation->data = backing_.take(allocation->size);
    if (allocation->data != nullptr) return allocation;
    next_bus_ = allocation->bus;
    allocations_.erase(next_bus_);
    return nullptr;
}

Allocation* Memory::attach(std::shared_ptr<ProcessMemory> process, std::uint64_t address, std::size_t size) {
    Allocation* allocation = place(size, true);
    if (allocation == nullptr) return nullptr;
    allocation->process = std::move(process);
    allocation->process_address = address;
    return allocation;
}

Allocation* Memory::place(std::size_t size, bool user) {
    if (size >= virtual_base) return nullptr;
    const std::uint64_t alignment = user ? page_size_ : bus_page;
    const std::uint64_t bus = round_up(next_bus_, alignment);
    size = round_up(std::max<std::size_t>(size, 1), user ? page_size_ : 1);
    if (bus + size >= virtual_base) return nullptr;
    // The gap turns an overrun into an error.
    next_bus_ = bus + size + bus_page;
    auto allocation = std::make_unique<Allocation>(
        Allocation{.bus = bus, .size = size, .user = user, .direct_write = user});
    return allocations_.emplace_hint(allocations_.end(), bus, std::move(allocation))->second.get();
}

bool Memory::free(std::uint64_t bus, bool user) {
    Allocation* allocation = find(bus, 1);
    if (allocation == nullptr || allocation->bus != bus || allocation->user != user || allocation->freed) {
        return false;
    }
    allocation->freed = true;
    written(*allocation, bus, allocation->size);  // nobody waits for memory that is gone
    release_if_unused(*allocation);
    return true;
}

void Memory::release_if_unused(Allocation& allocation) {
    if (!allocation.freed || allocation.pins != 0 || !allocation.watches.empty()) return;
    revoke_(allocation);
    if (allocation.data != nullptr) backing_.give_back(allocation.data, allocation.size);
    allocations_.erase(allocations_.find(allocation.bus));
}

Allocation* Memory::find(std::uint64_t bus, std::uint64_t length) const {
    const auto after = allocations_.upper_bound(bus);
    if (after == allocations_.begin()) return nullptr;
    Allocation& allocation = *std::prev(after)->second;
    const std::uint64_t offset = bus - allocation.bus;
    return offset <= allocation.size && length <= allocation.size - offset ? &allocation : nullptr;
}

Allocation* Memory::find_virtual(std::uint64_t address, std::uint64_t length) const {
    Allocation* allocation = find(bus_address(address), length);
    return allocation != nullptr && allocation->user && !allocation->freed && allocation->process == nullptr
               ? allocation
               : nullptr;
}

bool Memory::watch(Allocation& allocation, std::uint64_t bus, std::size_t length, Time deadline,
                   std::string_view what, bool unwind) {
    if (std::exchange(allocation.direct_write, false)) revoke_(allocation);
    const Watcher watcher(*this, allocation, {bus, bus + length, threads_.current()});
    return unwind ? threads_.block_or_unwind(deadline, what) : threads_.block(deadline, what);
}

std::optional<PinnedPages> Memory::pin(std::uint64_t address, std::uint64_t length) {
    PinnedPages pinned{.page_shift = static_cast<unsigned>(std::countr_zero(page_size_))};
    if (length == 0) return pinned;
    Allocation* allocation = find_virtual(address, length);
    if (allocation == nullptr) return std::nullopt;
    ++allocation->pins;
    const std::uint64_t first = bus_address(address) / page_size_;
    const std::uint64_t last = (bus_address(address) + length - 1) / page_size_;
    pinned.pages.reserve(last - first + 1);
    for (std::uint64_t page = first; page <= last; ++page) pinned.pages.push_back(page * page_size_);
    return pinned;
}

void Memory::unpin(std::uint64_t address, std::uint64_t length) {
    Allocation* allocation = find(bus_address(address), length);
    if (length == 0 || allocation == nullptr || allocation->pins == 0) return;
    // Freed memory is revoked when it is released, which a watch may put off.
    if (--allocation->pins == 0 && (!allocation->freed || !allocation->watches.empty())) revoke_(*allocation);
    release_if_unused(*allocation);
}

bool Memory::read(std::uint64_t address, std::span<std::uint8_t> into) {
    if (into.empty()) return true;
    const Allocation* allocation = find_virtual(address, into.size());
    if (allocation == nullptr) return false;
    std::copy_n(allocation->at(bus_address(address)), into.size(), into.begin());
    return true;
}

}  // namespace rnicsim::host
