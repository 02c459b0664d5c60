// Shares out the NIC's own memory, which lies in the BAR.
#include <algorithm>

#include "driver_api/provider/key.h"

namespace rnicsim::provider {
namespace {

// One write-combining buffer.
constexpr u64 memory_block = 64;
constexpr u32 memory_page_shift = 12;

constexpr u64 align_up(u64 value, u64 unit) { return (value + unit - 1) / unit * unit; }

class MemoryRegion final : public Key<core::HardwareObject> {
public:
    MemoryRegion(Adapter& adapter, u64 length)
        : Key(adapter),
          pages_(adapter.platform, ceil_log2((length >> memory_page_shift) + 1), ceil_log2(sizeof(u64))) {}

    int set_up(const core::Region& region, u64 address) {
        if (!pages_.allocated()) return -ENOMEM;
        for (u32 page = 0; page < pages_.size(); ++page, address += u64{1} << memory_page_shift)
            std::memcpy(pages_.slot(page), &address, sizeof address);
        return create(abi::CreateKey{}
                          .set_length(region.length)
                          .set_page_list(pages_.bus())
                          .set_pd(region.pd)
                          .set_access(to_device_access(region.access))
                          .set_page_shift(memory_page_shift));
    }

private:
    Ring pages_;
};

class Memory final : public core::HardwareMemory {
public:
    Memory(Adapter& adapter, u64 start) : adapter_(adapter), start_(start) {}

    u32 number() const override { return static_cast<u32>(start_); }
    int destroy() override {
        adapter_.device_memory.erase(start_);
        return 0;
    }

    int write(u64 offset, std::span<const u8> from) override {
        if (adapter_.dead()) return -EIO;
        while (!from.empty()) {
            const std::size_t size = std::min(from.size(), memory_block - offset % memory_block);
            adapter_.platform.mmio_write(in_bar(offset), from.first(size));
            offset += size;
            from = from.subspan(size);
        }
        return 0;
    }

    int read(u64 offset, std::span<u8> into) override {
        for (std::size_t done = 0; done < into.size(); done += sizeof(u32)) {
            const u32 word = adapter_.platform.mmio_read32(in_bar(offset + done));
            std::memcpy(&into[done], &word, sizeof word);
        }
        return adapter_.dead() ? -EIO : 0;
    }

    int create_region(const core::Region& region, std::unique_ptr<core::HardwareObject>& key) override {
        auto made = std::make_unique<MemoryRegion>(adapter_, region.length);
        const int error =
            made->set_up(region, (u64{abi::device_memory_space} << 32U) + start_ + region.start);
        if (error == 0) key = std::move(made);
        return error;
    }

private:
    u64 in_bar(u64 offset) const { return abi::device_memory_base + start_ + offset; }

    Adapter& adapter_;
    u64 start_;
};

}  // namespace

int Adapter::create_memory(u64 length, u64 alignment, std::unique_ptr<core::HardwareMemory>& memory) {
    length = align_up(length, memory_block);
    u64 start = 0;
    for (const auto& [taken, size] : device_memory) {
        if (start + length <= taken) break;
        start = align_up(taken + size, alignment);
    }
    if (start + length > abi::device_memory_size) return -ENOMEM;
    auto made = std::make_unique<Memory>(*this, start);
    // Its last user may have been another program.
    if (const int error = made->write(0, std::vector<u8>(length))) return error;
    device_memory.emplace(start, length);
    memory = std::move(made);
    return 0;
}

}  // namespace rnicsim::provider
