// Moves bytes between the NIC and host memory at the times that the link gives, in PCIe's order.
#pragma once

#include "model/pcie/link.h"
#include "model/pcie/local_memory.h"
#include "model/pcie/write_backlog.h"
#include "model/sim/delay_line.h"

namespace rnicsim::pcie {

struct Transfer {
    std::uint64_t address = 0;
    std::uint32_t length = 0;
    std::uint32_t offset = 0;  // into the buffer's payload
    wire::PacketPtr buffer;    // a hole moves no bytes, in the same time
    sim::Callback<Transfer&> done;
    std::uint64_t tag = 0;
    Order order = Order::strict;
    bool failed = false;
    bool local = false;  // it is done, in the NIC's own memory

    std::uint8_t* data() const { return buffer->has_hole() ? nullptr : buffer->payload() + offset; }
    const wire::Packet* packet_to_read() const { return buffer.get(); }
    void finish() {
        if (done) done(*this);
    }
};

// Host memory. It carries transfers out in order and finishes each, within the call or later.
// One that is local or of length 0 only keeps its place in that order.
class Bus {
public:
    virtual ~Bus() = default;
    virtual void read(Transfer& transfer) = 0;
    virtual void write(Transfer& transfer) = 0;
};

// Writes take effect in the order of the calls, and reads finish in theirs. A read sees the earlier writes to
// its bus addresses, and those that its Order names.
class Dma {
public:
    Dma(Link& link, Bus& bus, LocalMemory local_memory = {0, 0});

    LocalMemory local;

    // With length 0 it finishes once all earlier writes have left the NIC.
    void write(Time not_before, Transfer transfer);
    // With length 0 it finishes once all earlier reads have.
    void read(Time not_before, Transfer transfer);

    // Later reads see all earlier writes, also to memory that has two bus addresses.
    void fence() { fence_due_ = true; }

    // Writes a copy of a descriptor.
    void write(Time not_before, std::uint64_t address, std::span<const std::uint8_t> bytes,
               sim::Callback<Transfer&> done = {}, std::uint64_t tag = 0, Order order = Order::strict);
    // Reads into a new buffer.
    void read(Time not_before, std::uint64_t address, std::uint32_t length, sim::Callback<Transfer&> done,
              std::uint64_t tag = 0, Order order = Order::strict);

private:
    void start_write(Transfer& transfer);
    void start_read(Transfer& transfer);
    void write_locally(Transfer transfer);
    void read_locally(Transfer transfer);
    void land(Transfer& transfer) { bus_.write(transfer); }
    void fetch(Transfer& transfer) { bus_.read(transfer); }
    void finish(Transfer& transfer) { transfer.finish(); }

    Link& link_;
    Bus& bus_;
    Time last_write_start_{};
    bool fence_due_ = false;
    sim::DelayLine<Transfer> waiting_writes_;
    sim::DelayLine<Transfer> waiting_reads_;
    sim::DelayLine<Transfer> writes_;
    sim::DelayLine<Transfer> reads_;
    sim::DelayLine<Transfer> fences_;
    WriteBacklog backlog_;
};

}  // namespace rnicsim::pcie
