// The memory of a real process, as an address space of a simulated host.
#pragma once

#include <rnicsim/platform.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <utility>

namespace rnicsim::host {

class Memory;
struct Allocation;

// It follows addresses, not pages: what the process unmaps is gone, pinned or not.
// Make it with std::make_shared, since its pins keep it alive.
class ProcessMemory final : public AddressSpace, public std::enable_shared_from_this<ProcessMemory> {
public:
    struct Process {
        pid_t pid;
        // False if some of the range is not mapped so.
        std::function<bool(std::uint64_t, std::span<std::uint8_t>)> read;
        std::function<bool(std::uint64_t, std::span<const std::uint8_t>)> write;
    };

    ProcessMemory(Memory& memory, Process process) : memory_(memory), process_(std::move(process)) {}

    // The process has ended. Writes now vanish, and reads fail.
    void detach() { process_.reset(); }

    // Whether the whole range is mapped, and with these rights.
    bool allows(std::uint64_t address, std::uint64_t length, bool writing) const;
    bool write(std::uint64_t address, std::span<const std::uint8_t> from) {
        return !process_ || process_->write(address, from);
    }

    std::optional<PinnedPages> pin(std::uint64_t address, std::uint64_t length) override;
    void unpin(std::uint64_t address, std::uint64_t length) override;
    bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
        return process_ && process_->read(address, into);
    }

private:
    Memory& memory_;
    std::optional<Process> process_;
    // By address and length.
    std::map<std::pair<std::uint64_t, std::uint64_t>, Allocation*> pinned_;
};

}  // namespace rnicsim::host
