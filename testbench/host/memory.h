// A host's memory: allocations on the bus, and the address space that its threads share.
#pragma once

#include <rnicsim/platform.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "testbench/host/backing.h"
#include "testbench/host/threads.h"

namespace rnicsim::host {

class ProcessMemory;

// Contiguous on the bus. Addresses are never used again, so a stale one is always caught.
struct Allocation {
    struct Watch {
        std::uint64_t begin;
        std::uint64_t end;
        Threads::Thread* thread;
    };

    std::uint64_t bus = 0;
    std::size_t size = 0;
    std::uint8_t* data = nullptr;
    bool user = false;         // it has virtual addresses too
    bool freed = false;        // and is kept only for its pins and watches
    bool direct_write = true;  // the device may write through DMI, unseen
    std::size_t pins = 0;
    std::vector<Watch> watches;
    std::shared_ptr<ProcessMemory> process;  // holds the bytes in place of `data`,
    std::uint64_t process_address = 0;       // from this address on

    // As behind an IOMMU, the device reaches a program's memory only while some of it is pinned.
    bool on_bus() const { return !user || pins != 0; }
    std::uint8_t* at(std::uint64_t address) const { return data + (address - bus); }
};

class Memory final : public AddressSpace {
public:
    // While it lasts, the thread that made it is in another address space.
    class Scope {
    public:
        Scope(Memory& memory, AddressSpace& space);
        ~Scope();
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        Memory& memory_;
        const Threads::Thread* thread_;
    };

    // `revoke` withdraws DMI from an allocation.
    Memory(Threads& threads, std::uint64_t page_size, std::function<void(const Allocation&)> revoke);
    ~Memory() override;
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    static std::uint64_t virtual_address(std::uint64_t bus) { return bus + virtual_base; }
    static std::uint64_t bus_address(std::uint64_t address) { return address - virtual_base; }

    std::uint64_t page_size() const { return page_size_; }
    // That of the calling thread.
    AddressSpace& current_space();

    // Null when there is no memory. User memory takes whole pages.
    Allocation* allocate(std::size_t size, bool user);
    // Gives bus addresses to a process's pages. It counts as user memory.
    Allocation* attach(std::shared_ptr<ProcessMemory> process, std::uint64_t address, std::size_t size);
    // False unless such an allocation starts there.
    bool free(std::uint64_t bus, bool user);
    // The allocation that holds the whole range, or null.
    Allocation* find(std::uint64_t bus, std::uint64_t length) const;
    // The same for a virtual range that is mapped.
    Allocation* find_virtual(std::uint64_t address, std::uint64_t length) const;

    // Blocks until written() touches the range or it is freed (true), or the deadline (false).
    // `unwind`: see block_or_unwind.
    bool watch(Allocation& allocation, std::uint64_t bus, std::size_t length, Time deadline,
               std::string_view what, bool unwind);
    void written(const Allocation& allocation, std::uint64_t bus, std::size_t length) {
        for (const Allocation::Watch& watch : allocation.watches) {
            if (bus < watch.end && watch.begin < bus + length) threads_.unblock(*watch.thread);
        }
        if (on_written) on_written();
    }
    // Called by written(), which sees every write of the device to the driver's memory.
    std::function<void()> on_written;

    std::optional<PinnedPages> pin(std::uint64_t address, std::uint64_t length) override;
    void unpin(std::uint64_t address, std::uint64_t length) override;
    bool read(std::uint64_t address, std::span<std::uint8_t> into) override;

private:
    // Above every bus address, so that one kind taken for the other finds nothing.
    static constexpr std::uint64_t virtual_base = std::uint64_t{1} << 46;
    class Watcher;

    Allocation* place(std::size_t size, bool user);
    void release_if_unused(Allocation& allocation);

    Threads& threads_;
    std::uint64_t page_size_;
    std::function<void(const Allocation&)> revoke_;
    Backing backing_;
    std::map<std::uint64_t, std::unique_ptr<Allocation>> allocations_;
    std::map<const Threads::Thread*, AddressSpace*> scopes_;
    std::uint64_t next_bus_ = std::uint64_t{1} << 32;
};

}  // namespace rnicsim::host
