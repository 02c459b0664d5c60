// A host's CPU and memory, as the driver's Platform on one side and TLM sockets on the other.
#pragma once

#include <rnicsim/platform.h>

#include <cstdint>
#include <deque>
#include <systemc>
#include <tlm>
#include <vector>

#include "model/sim/block.h"
#include "model/sim/fifo.h"
#include "model/sim/tlm/initiator.h"
#include "testbench/host/config/config.h"
#include "testbench/host/interrupts.h"
#include "testbench/host/memory.h"
#include "testbench/host/memory_port.h"
#include "testbench/host/threads.h"

namespace rnicsim::host {

// Stop the threads before destroying it.
class Machine final : public sc_core::sc_module, public sim::Block, public Platform {
public:
    tlm::tlm_initiator_socket<> bar;
    tlm::tlm_target_socket<> dma;
    tlm::tlm_target_socket<> msi;

    Machine(const sc_core::sc_module_name& name, sim::Kernel& kernel, Threads& threads, const Config& config);

    Memory& memory() { return memory_; }
    // Fires in the thread that has just done so much work.
    sim::Probe<CpuWork, Time> worked;

    std::uint32_t config_read32(std::uint32_t offset) override;
    void config_write32(std::uint32_t offset, std::uint32_t value) override;
    std::uint32_t mmio_read32(std::uint64_t offset) override;
    void mmio_write(std::uint64_t offset, std::span<const std::uint8_t> data) override;
    DmaBuffer dma_alloc(std::size_t size) override;
    void dma_free(const DmaBuffer& buffer) override;
    AddressSpace& address_space() override { return memory_.current_space(); }
    MsiMessage request_interrupt(std::function<void()> handler) override;
    void free_interrupt(const MsiMessage& message) override;
    void on_device_error(std::function<void()> handler) override { interrupts_.on_error(std::move(handler)); }
    Time now() const override { return Block::now(); }
    void sleep(Time duration) override { threads_.sleep(duration); }
    void charge(CpuWork work, unsigned count) override;
    bool wait_for_write(std::uint64_t bus, std::size_t length, Time deadline, std::string_view what) override;
    bool wait(const void* channel, Time deadline, std::string_view what) override;
    void wake(const void* channel) override { threads_.wake(channel); }
    void defer(std::function<void()> work) override;
    const void* current_thread() const override { return threads_.current(); }
    void spawn(std::string_view thread, std::function<void()> work) override {
        threads_.spawn({path(), std::string(thread), true}, std::move(work));
    }
    void diagnose(std::string_view message) override;

private:
    // Holds the data of one MMIO transaction until it is done.
    struct Access {
        Machine* machine = nullptr;
        std::vector<std::uint8_t> data;
        bool read = false;
        bool posted = false;
        bool done = false;
        sim::Outcome outcome;

        void finish(const sim::Outcome& result);
    };

    Access& new_access(bool read, bool posted);
    // Reads the word, or writes it and waits for the answer.
    std::uint32_t round_trip(std::uint64_t address, std::optional<std::uint32_t> written);
    void issue(Access& access, std::uint64_t offset);
    void run_deferred();

    Threads& threads_;
    Config config_;
    Memory memory_;
    MemoryPort memory_port_;
    Interrupts interrupts_;
    sim::Initiator initiator_;
    std::deque<Access> accesses_;
    std::vector<Access*> free_accesses_;
    sim::Fifo<std::function<void()>> deferred_;
    bool worker_running_ = false;
    std::uint64_t& diagnostics_;
};

}  // namespace rnicsim::host
