// Memory on the NIC itself. The CPU reaches it through the BAR, and DMA without crossing the link.
#pragma once

#include <cstdint>
#include <vector>

namespace rnicsim::pcie {

class LocalMemory {
public:
    // DMA finds it at `address`.
    LocalMemory(std::uint64_t address, std::uint32_t size) : address_(address), size_(size) {}

    bool holds(std::uint64_t address, std::size_t length) const {
        const std::uint64_t offset = address - address_;
        return offset < size_ && length <= size_ - offset;
    }
    // It must hold that address. Few NICs use the memory, so it is made when first asked for.
    std::uint8_t* at(std::uint64_t address) const {
        bytes_.resize(size_);
        return &bytes_[address - address_];
    }
    void clear() { bytes_.clear(); }

private:
    std::uint64_t address_;
    std::uint32_t size_;
    mutable std::vector<std::uint8_t> bytes_;
};

}  // namespace rnicsim::pcie
