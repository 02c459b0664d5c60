// The whole NIC without its sockets: the blocks, wired together, and the BAR in front of them.
#pragma once

#include "model/nic/blocks/command_queue.h"
#include "model/nic/blocks/doorbells.h"
#include "model/nic/blocks/gid_unit.h"
#include "model/nic/blocks/port.h"
#include "model/nic/device_log.h"

namespace rnicsim::nic {

class Device {
public:
    // There is a wire for each port.
    Device(sim::Context& context, std::string path, const Setup& setup, pcie::Bus& bus,
           InterruptLine interrupts, std::span<const WireOut> wires);

    // Accesses that the CPU starts at `time`: whole aligned words within the BAR.
    void mmio_write(std::uint64_t offset, std::span<const std::uint8_t> data, Time time);
    // Returns when the CPU has the data.
    Time mmio_read(std::uint64_t offset, std::span<std::uint8_t> data, Time time);
    // A read for debuggers, without effect or time.
    void peek(std::uint64_t offset, std::span<std::uint8_t> data) const;

    // The same for 1, 2 or 4 aligned bytes of configuration space. Both return when the CPU has the answer.
    Time config_write(std::uint32_t offset, std::span<const std::uint8_t> data, Time time);
    Time config_read(std::uint32_t offset, std::span<std::uint8_t> data, Time time);
    void config_peek(std::uint32_t offset, std::span<std::uint8_t> data) const;

    void set_link(unsigned port, bool up);
    void inject(const DeviceFault& fault) { core_.faults.inject(fault); }
    void set_congestion_control(CongestionControlFactory factory) {
        core_.congestion_control = std::move(factory);
    }
    void set_log(LogTopics topics) { log_.show(topics); }
    void set_follower(Follower* follower) { core_.follower = follower; }

    Port& port(unsigned index) { return ports_[index]; }
    const Core& core() const { return core_; }
    const Translator& translator() const { return translator_; }
    const Transport& transport() const { return *transport_; }

private:
    void define_registers();
    void define_port_registers();
    bool decodes(std::uint64_t offset, std::string_view consequence);
    std::uint8_t* device_memory(std::uint64_t offset, std::size_t length) const;
    void reset(Time time);
    void clear_gids();
    void drain();
    void writes_sent(pcie::Transfer& transfer);
    void drained(pcie::Transfer& transfer);

    Core core_;
    DeviceLog log_{core_};
    Registers registers_{core_};
    Translator translator_{core_};
    Events events_;
    Completions completions_{core_, events_};
    WorkQueues queues_{core_, completions_, events_};
    Doorbells doorbells_{core_, queues_, completions_, events_};
    GidUnit gids_{core_, registers_};
    EceUnit ece_{core_, registers_};
    std::deque<Port> ports_;
    std::unique_ptr<Transport> transport_;
    Commands commands_{core_, translator_, queues_, *transport_, ece_};
    CommandQueue command_queue_{core_, registers_, commands_, events_};
    sim::Timer resetting_;
    bool ready_ = true;

    std::uint64_t& resets_ = core_.counter("resets", "Resets of the device");
    std::uint64_t& early_writes_ = core_.counter("early_writes", "Writes ignored during a reset");
    std::uint64_t& undecoded_ = core_.counter("undecoded", "BAR accesses while memory space was off");
};

}  // namespace rnicsim::nic
