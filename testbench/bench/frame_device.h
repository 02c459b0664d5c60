// Something of the real machine's that carries Ethernet frames: a Unix datagram socket or a tap device.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "testbench/fabric/config/config.h"

namespace rnicsim::bench {

// Nothing here blocks. Read frames from descriptor(), one at a time.
class FrameDevice {
public:
    enum class Sent { done, later, no_peer };

    // Throws InputError.
    static std::unique_ptr<FrameDevice> open(const fabric::External& external);

    virtual ~FrameDevice();
    FrameDevice(const FrameDevice&) = delete;
    FrameDevice& operator=(const FrameDevice&) = delete;

    int descriptor() const { return descriptor_; }
    // Sends nothing to find out. The descriptor keeps its number, but may have been opened again.
    virtual bool has_peer() = 0;
    virtual Sent send(std::span<const std::uint8_t> frame) = 0;

protected:
    explicit FrameDevice(int descriptor) : descriptor_(descriptor) {}

private:
    int descriptor_;
};

}  // namespace rnicsim::bench
