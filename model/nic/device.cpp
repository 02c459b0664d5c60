#include "model/nic/device.h"

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "model/iwarp/datapath/iwarp_transport.h"
#include "model/roce/datapath/roce_transport.h"

namespace rnicsim::nic {

namespace reg = abi::reg;
using Done = sim::Callback<pcie::Transfer&>;

namespace {

std::deque<Port> make_ports(Core& core, std::span<const WireOut> wires) {
    std::deque<Port> ports;
    for (unsigned index = 0; index < wires.size(); ++index) ports.emplace_back(core, wires[index], index);
    return ports;
}

std::uint32_t low(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32); }

}  // namespace

Device::Device(sim::Context& context, std::string path, const Setup& setup, pcie::Bus& bus,
               InterruptLine interrupts, std::span<const WireOut> wires)
    : core_(context, std::move(path), setup, bus),
      events_(core_, registers_, interrupts),
      ports_(make_ports(core_, wires)),
      transport_(
          setup.config.speaks_iwarp()
              ? iwarp::make_transport(core_, translator_, queues_, events_, ports_)
              : std::make_unique<roce::RoceTransport>(core_, translator_, queues_, events_, gids_, ports_)),
      resetting_(context.scheduler, sim::Callback<>::to<&Device::clear_gids>(this)) {
    define_registers();
    define_port_registers();
    core_.pci.function_reset.listen([this](Time time) {
        if (ready_) reset(time);  // otherwise the reset under way serves
    });
}

void Device::define_registers() {
    const auto cycles = [this] { return core_.config.cycles_at(core_.now()); };
    registers_.on_read<reg::Id>([] { return reg::Id{abi::device_id}; });
    registers_.on_read<reg::Version>([] { return reg::Version{abi::abi_version}; });
    registers_.on_read<reg::Status>(
        [this] { return reg::Status{0}.set_ready(ready_).set_fatal(core_.fatal); });
    registers_.on_read<reg::ClockLow>([cycles] { return reg::ClockLow{low(cycles())}; });
    registers_.on_read<reg::ClockHigh>([cycles] { return reg::ClockHigh{high(cycles())}; });
    registers_.on_write<reg::Control>([this](reg::Control control, Registers::Place place) {
        if (control.reset()) reset(place.time);
    });
}

// Those of a port that the device lacks read as 0.
void Device::define_port_registers() {
    const auto define = [this]<class Register>(Register /*kind*/, auto value_of) {
        registers_.on_read_element<Register>([this, value_of](std::uint32_t port) {
            return Register{port < ports_.size() ? value_of(port) : 0};
        });
    };
    const Setup& setup = core_.setup;
    define(reg::MacLow(), [&setup](unsigned port) { return low(wire::to_integer(setup.mac_of(port))); });
    define(reg::MacHigh(), [&setup](unsigned port) { return high(wire::to_integer(setup.mac_of(port))); });
    define(reg::PortRate(), [&setup](unsigned) { return low(setup.port_bits_per_second / 1'000'000); });
    define(reg::PortStatus(), [this](unsigned port) {
        return reg::PortStatus().set_mtu(core_.setup.ethernet_mtu).set_link_up(ports_[port].link_up()).raw;
    });
}

void Device::set_link(unsigned port, bool up) {
    if (ports_[port].link_up() == up) return;
    ports_[port].set_link(up);
    events_.port_changed(port);
}

Time Device::config_write(std::uint32_t offset, std::span<const std::uint8_t> data, Time time) {
    const std::uint32_t word = offset & ~3U;
    std::array<std::uint8_t, 4> bytes{};
    config_peek(word, bytes);
    std::copy(data.begin(), data.end(), bytes.begin() + offset % 4);
    const std::uint32_t value = boost::endian::load_little_u32(bytes.data());
    log_.config(time, "write", word, value);
    core_.pci.write(word, value, time + core_.config.pcie.latency);
    return core_.link.mmio_read(time, sizeof value);  // it is not posted
}

Time Device::config_read(std::uint32_t offset, std::span<std::uint8_t> data, Time time) {
    const std::uint32_t word = offset & ~3U;
    log_.config(time, "read", word, core_.pci.read(word));
    config_peek(offset, data);
    return core_.link.mmio_read(time, sizeof word);
}

void Device::config_peek(std::uint32_t offset, std::span<std::uint8_t> data) const {
    for (std::uint8_t& byte : data) {
        byte = static_cast<std::uint8_t>(core_.pci.read(offset & ~3U) >> 8 * (offset % 4));
        ++offset;
    }
}

bool Device::decodes(std::uint64_t offset, std::string_view consequence) {
    if (core_.pci.command().memory_space()) [[likely]] {
        return true;
    }
    ++undecoded_;
    core_.warn("access to {:#x} {}: set command.memory_space in configuration space", offset, consequence);
    return false;
}

// Null unless that range of the BAR is device memory.
std::uint8_t* Device::device_memory(std::uint64_t offset, std::size_t length) const {
    const std::uint64_t address = Core::device_memory_address + offset - abi::device_memory_base;
    return core_.dma.local.holds(address, length) ? core_.dma.local.at(address) : nullptr;
}

// Registers change at once, so that a read always sees earlier writes. What a write sets going waits for
// its arrival.
void Device::mmio_write(std::uint64_t offset, std::span<const std::uint8_t> data, Time time) {
    const Time arrival = core_.link.mmio_write(time, static_cast<std::uint32_t>(data.size()));
    log_.mmio(time, true, offset, data);
    if (!decodes(offset, "is ignored")) return;
    if (!ready_) {
        ++early_writes_;
        return core_.warn("write to {:#x} ignored: wait for status.ready after a reset", offset);
    }
    if (offset >= abi::doorbell_base) return doorbells_.write(offset - abi::doorbell_base, data, arrival);
    if (std::uint8_t* memory = device_memory(offset, data.size())) {
        std::copy(data.begin(), data.end(), memory);
        return;
    }
    for (std::size_t i = 0; i < data.size() && ready_; i += 4) {
        registers_.write(offset + i, boost::endian::load_little_u32(&data[i]), arrival);
    }
}

Time Device::mmio_read(std::uint64_t offset, std::span<std::uint8_t> data, Time time) {
    const bool decoded = decodes(offset, "gives all ones");
    if (decoded && device_memory(offset, data.size()) != nullptr) {
        peek(offset, data);
    } else {
        for (std::size_t i = 0; i < data.size(); i += 4)
            boost::endian::store_little_u32(&data[i], decoded ? registers_.read(offset + i) : ~0U);
    }
    log_.mmio(time, false, offset, data);
    return core_.link.mmio_read(time, static_cast<std::uint32_t>(data.size()));
}

void Device::peek(std::uint64_t offset, std::span<std::uint8_t> data) const {
    if (const std::uint8_t* memory = device_memory(offset, data.size())) {
        std::copy_n(memory, data.size(), data.begin());
        return;
    }
    for (std::size_t i = 0; i < data.size(); i += 4) {
        boost::endian::store_little_u32(&data[i], registers_.peek(offset + i).value_or(0));
    }
}

void Device::reset(Time time) {
    ++resets_;
    ready_ = false;
    core_.bus_master.resetting = true;
    core_.fatal = false;
    command_queue_.reset();
    commands_.reset();
    registers_.reset();
    core_.dma.local.clear();
    resetting_.set(time + core_.config.time_of(core_.config.cycles.reset));
}

void Device::clear_gids() { gids_.reset(sim::Callback<>::to<&Device::drain>(this)); }

// Software may free all memory once the device is ready, so DMA that is under way must end first.
void Device::drain() { core_.dma.write(core_.now(), {.done = Done::to<&Device::writes_sent>(this)}); }

// The last write has yet to cross the link, and a slow memory may hold it up after that.
void Device::writes_sent(pcie::Transfer& /*transfer*/) {
    core_.dma.read(core_.now() + core_.config.pcie.latency + Time(1),
                   {.done = Done::to<&Device::drained>(this)});
}

void Device::drained(pcie::Transfer& /*transfer*/) {
    ready_ = true;
    core_.bus_master.resetting = false;
}

FrameProbe& frame_probe(Device& device, unsigned port) { return device.port(port).probe; }

std::uint64_t progress(const Device& device) { return device.transport().progress(); }

std::vector<std::string> describe_waits(const Device& device) {
    std::vector<std::string> lines;
    device.core().objects.qps.for_each([&](const Qp& qp) {
        const std::uint32_t count = qp.send.posted - qp.send.completed;
        if (count == 0) return;
        lines.push_back(fmt::format("{} qp {:#x}: {} {} for {}", device.core().path(), qp.number(), count,
                                    count == 1 ? "send waits" : "sends wait",
                                    device.transport().describe_wait(qp)));
    });
    return lines;
}

}  // namespace rnicsim::nic
