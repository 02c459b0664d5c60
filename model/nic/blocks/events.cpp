#include "model/nic/blocks/events.h"

#include <utility>

namespace rnicsim::nic {

Events::Events(Core& core, Registers& registers, InterruptLine line)
    : Block(core, "events"), core_(core), line_(line) {
    registers.store(address_low_.data());
    registers.store(address_high_.data());
    registers.store(data_.data());
    registers.store(&pending_);
    registers.store(control_.data(), [this](Registers::Place place) { release(place.element, place.time); });
    registers.store(&port_events_);
    core.pci.written.listen([this](Time time) {
        for (std::uint32_t vector = 0; vector < abi::msix_vectors; ++vector) release(vector, time);
    });
}

void Events::fail() {
    constexpr std::uint32_t err_fatal = 0x33;  // its message code in PCIe
    const abi::pci::DeviceControl control{core_.pci.read(abi::pci::DeviceControl::offset)};
    if (std::exchange(core_.fatal, true) || !control.report_fatal()) return;
    line_(error_address, err_fatal, now() + core_.config.pcie.latency);
}

void Events::port_changed(std::uint32_t port) {
    if (port_events_.enable()) raise_for_port(abi::EventType::port_change, port);
}

void Events::raise_for_port(abi::EventType type, std::uint32_t port) {
    if (Eq* eq = core_.objects.eqs.find(port_events_.eqn())) return raise(*eq, type, port);
    ++lost_;
    warn("a {} event is lost: port_events names eq {}, which does not exist", name(type), port_events_.eqn());
}

[[gnu::noinline]] void Events::raise(Eq& eq, abi::Eqe entry) {
    if (eq.full()) {
        ++lost_;
        fail();
        warn("eq {} is full, so a {} event is lost; reset the device", eq.ref.index, name(entry.type()));
        return;
    }
    ++raised_;
    entry.set_phase(eq.next_phase());
    core_.eqe_probe(eq, entry);
    core_.dma.write(now(), eq.take_slot(abi::Eqe::size), entry.bytes,
                    sim::Callback<pcie::Transfer&>::to<&Events::landed>(this), eq.ref.tag(),
                    pcie::Order::relaxed);
}

void Events::landed(pcie::Transfer& transfer) {
    Eq* eq = core_.objects.eqs.find(Ref::from_tag(transfer.tag));
    if (eq == nullptr) return;
    if (transfer.failed) {
        ++lost_;
        fail();
        warn("eq {} cannot be written at {:#x}; reset the device", eq->ref.index, transfer.address);
        return;
    }
    ++eq->landed;
    interrupt(*eq, now());
}

bool Events::doorbell(Eq& eq, std::uint32_t consumer) {
    if (!eq.consume_to(consumer)) return false;
    eq.armed = true;
    interrupt(eq, now() + core_.config.pcie.latency);
    return true;
}

void Events::interrupt(Eq& eq, Time time) {
    if (!eq.armed || static_cast<std::int32_t>(eq.landed - eq.consumed) <= 0) return;
    eq.armed = false;
    deliver(eq.vector, time);
}

void Events::release(std::uint32_t vector, Time time) {
    if ((pending_.raw >> vector & 1) != 0 && core_.pci.msix().enable()) {
        deliver(vector, time + core_.config.pcie.latency);
    }
}

void Events::refuse(std::uint32_t vector, std::string_view bit) {
    ++refused_;
    warn("MSI-X message of vector {} dropped: set {} in configuration space", vector, bit);
}

void Events::deliver(std::uint32_t vector, Time time) {
    const std::uint32_t bit = 1U << vector;
    const abi::pci::Msix msix = core_.pci.msix();
    if (!msix.enable()) return refuse(vector, "msix.enable");
    if (control_[vector].masked() || msix.function_mask()) {
        pending_.raw |= bit;
        return;
    }
    pending_.raw &= ~bit;
    if (!core_.pci.command().bus_master()) return refuse(vector, "command.bus_master");
    if (core_.faults.strikes(Faults::Kind::lost_interrupt)) return;
    ++interrupts_;
    core_.interrupt_probe(vector);
    line_(std::uint64_t{address_high_[vector].raw} << 32 | address_low_[vector].raw, data_[vector].raw, time);
}

}  // namespace rnicsim::nic
