#include "model/nic/blocks/command_queue.h"

#include <cstring>

namespace rnicsim::nic {

using Done = sim::Callback<pcie::Transfer&>;

CommandQueue::CommandQueue(Core& core, Registers& registers, Commands& commands, Events& events)
    : Block(core, "command_queue"),
      core_(core),
      commands_(commands),
      events_(events),
      running_(scheduler(), sim::Callback<>::to<&CommandQueue::run>(this)) {
    registers.store(&base_low_);
    registers.store(&base_high_);
    registers.store(&log_size_);
    registers.store(&head_);
    registers.store(&tail_, [this](Registers::Place place) { next(place.time); });
}

void CommandQueue::reset() {
    ++epoch_;
    busy_ = false;
    running_.stop();
}

void CommandQueue::next(Time not_before) {
    if (busy_ || core_.fatal || head_.raw == tail_.raw) return;
    if (log_size_.raw > abi::max_log_commands || tail_.raw - head_.raw > 1U << log_size_.raw) {
        events_.fail();
        warn(
            "command_tail {} and command_head {} do not fit command_log_size {} (at most {}); reset the "
            "device",
            tail_.raw, head_.raw, log_size_.raw, abi::max_log_commands);
        return;
    }
    busy_ = true;
    core_.dma.read(not_before, slot_address(), abi::command_size, Done::to<&CommandQueue::fetched>(this),
                   epoch_);
}

std::uint64_t CommandQueue::slot_address() const {
    const std::uint64_t slot = head_.raw & ((1U << log_size_.raw) - 1);
    return (std::uint64_t{base_high_.raw} << 32 | base_low_.raw) + slot * abi::command_size;
}

bool CommandQueue::goes_on(const pcie::Transfer& transfer) {
    if (transfer.tag != epoch_) return false;
    if (transfer.failed) {
        events_.fail();
        warn("the command at {:#x} cannot be reached; reset the device", transfer.address);
    }
    return !transfer.failed;
}

void CommandQueue::fetched(pcie::Transfer& transfer) {
    if (!goes_on(transfer)) return;
    core_.command_probe({transfer.data(), abi::command_size}, false);
    if (core_.faults.strikes(Faults::Kind::command_timeout)) return;
    command_.header = abi::load<abi::CommandHeader>(transfer.data());
    std::memcpy(command_.body.data(), transfer.data() + abi::CommandHeader::size, command_.body.size());
    running_.set(now() + core_.config.time_of(core_.config.cycles.command));
}

void CommandQueue::run() {
    if (core_.faults.strikes(Faults::Kind::command_error)) return ran(core_.faults.command_status());
    commands_.run(command_, sim::Callback<abi::CommandStatus>::to<&CommandQueue::ran>(this));
}

// Software may free memory once a command is done, so reads that are under way must end first.
void CommandQueue::ran(abi::CommandStatus status) {
    ++run_;
    if (status != abi::CommandStatus::ok) report(status);
    command_.header.set_status(status).set_done(true);
    core_.dma.read(now(), {.done = Done::to<&CommandQueue::drained>(this), .tag = epoch_});
}

// A correct driver may find the device full, an object busy, or a QP just ended by its iWARP peer.
void CommandQueue::report(abi::CommandStatus status) {
    ++failed_;
    const abi::CommandOpcode opcode = command_.header.opcode();
    const bool overtaken = opcode == abi::CommandOpcode::modify_qp &&
                           status == abi::CommandStatus::bad_state && core_.config.speaks_iwarp();
    if (status == abi::CommandStatus::no_resources || status == abi::CommandStatus::in_use || overtaken) {
        info("{} failed: {}", name(opcode), name(status));
    } else if (name(opcode).empty()) {
        warn("command {:#x} failed: {}", static_cast<unsigned>(opcode), name(status));
    } else {
        warn("{} with handle {:#x} failed: {}", name(opcode), command_.header.handle(), name(status));
    }
}

void CommandQueue::drained(pcie::Transfer& transfer) {
    if (!goes_on(transfer)) return;
    std::array<std::uint8_t, abi::command_size> entry{};
    abi::store(entry.data(), command_.header);
    std::memcpy(entry.data() + abi::CommandHeader::size, command_.body.data(), command_.body.size());
    core_.command_probe(entry, true);
    core_.dma.write(now(), slot_address(), entry, Done::to<&CommandQueue::written>(this), epoch_);
}

void CommandQueue::written(pcie::Transfer& transfer) {
    if (!goes_on(transfer)) return;
    ++head_.raw;
    busy_ = false;
    next(now());
}

}  // namespace rnicsim::nic
