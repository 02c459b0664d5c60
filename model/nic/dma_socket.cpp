#include "model/nic/dma_socket.h"

#include <cstring>

namespace rnicsim::nic {

DmaSocket::DmaSocket(sim::Kernel& kernel, std::string path, tlm::tlm_initiator_socket<>& socket,
                     sim::CallStyle style)
    : Block(kernel.context(), std::move(path)),
      ends_(scheduler(), sim::Callback<pcie::Transfer&>::to<&DmaSocket::finish>(this)),
      kernel_(kernel),
      socket_(socket),
      initiator_(kernel, socket, style) {
    initiator_.on_invalidate(sim::Callback<std::uint64_t, std::uint64_t>::to<&DmaSocket::invalidate>(this));
}

[[gnu::flatten, gnu::hot]] void DmaSocket::read(pcie::Transfer& transfer) {
    access(tlm::TLM_READ_COMMAND, transfer);
}

[[gnu::flatten, gnu::hot]] void DmaSocket::write(pcie::Transfer& transfer) {
    access(tlm::TLM_WRITE_COMMAND, transfer);
}

void DmaSocket::access(tlm::tlm_command command, pcie::Transfer& transfer) {
    if (busy_ || !waiting_.empty()) return wait(command, transfer);
    const Region& region = recent_[command];
    // Most transfers go where the last one went, and cost no time there.
    if (transfer.failed || transfer.local || !region.holds(transfer) || transfer.length == 0 ||
        region.latency != Time{} || !ends_.is_clear(now()))
        return start(command, transfer);
    copy(command, region, transfer);
    transfer.finish();
}

[[gnu::noinline]] void DmaSocket::wait(tlm::tlm_command command, pcie::Transfer& transfer) {
    waiting_.emplace(command, std::move(transfer));
}

[[gnu::noinline]] void DmaSocket::start(tlm::tlm_command command, pcie::Transfer& transfer) {
    if (transfer.length == 0 || transfer.failed || transfer.local)
        return ends_.pass(now(), std::move(transfer));
    for (const Region& region : regions_[command]) {
        if (!region.holds(transfer)) continue;
        recent_[command] = region;
        copy(command, region, transfer);
        return ends_.pass(now() + region.latency, std::move(transfer));
    }
    issue(command, transfer);
}

void DmaSocket::copy(tlm::tlm_command command, const Region& region, const pcie::Transfer& transfer) {
    std::uint8_t* data = transfer.data();
    if (data == nullptr) return;
    std::uint8_t* memory = region.memory + (transfer.address - region.first);
    const bool reading = command == tlm::TLM_READ_COMMAND;
    std::memcpy(reading ? data : memory, reading ? memory : data, transfer.length);
}

void DmaSocket::issue(tlm::tlm_command command, pcie::Transfer& transfer) {
    std::uint8_t* data = transfer.data();
    if (data == nullptr && no_bytes_.size() < transfer.length) no_bytes_.resize(transfer.length);
    const sim::Request request{.command = command,
                               .address = transfer.address,
                               .data = {data != nullptr ? data : no_bytes_.data(), transfer.length},
                               .length_only = data == nullptr,
                               .done = sim::Callback<const sim::Outcome&>::to<&DmaSocket::answered>(this)};
    busy_ = true;
    current_ = {command, std::move(transfer)};
    initiator_.issue(request, now());
}

void DmaSocket::answered(const sim::Outcome& outcome) {
    pcie::Transfer transfer = std::move(current_.transfer);
    if (!outcome.ok) {
        ++errors_;
        transfer.failed = true;
        warn("the host refused a DMA {} of {} bytes at {:#x}; is that memory mapped?",
             current_.command == tlm::TLM_READ_COMMAND ? "read" : "write", transfer.length, transfer.address);
    } else if (outcome.dmi_allowed) {
        ask_for_dmi(current_.command, transfer.address);
    }
    busy_ = false;
    ends_.pass(outcome.time, std::move(transfer));
    if (std::exchange(draining_, true)) return;
    while (!busy_ && !waiting_.empty()) {
        Waiting next = waiting_.pop();
        start(next.command, next.transfer);
    }
    draining_ = false;
}

void DmaSocket::ask_for_dmi(tlm::tlm_command command, std::uint64_t address) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    tlm::tlm_dmi dmi;
    if (!socket_->get_direct_mem_ptr(payload, dmi)) return;
    if (command == tlm::TLM_WRITE_COMMAND && !dmi.is_write_allowed()) return;
    const auto region = [&](bool allowed, const sc_core::sc_time& latency) {
        if (!allowed) return Region{};
        return Region{dmi.get_start_address(), dmi.get_end_address(), dmi.get_dmi_ptr(),
                      kernel_.from_kernel(latency)};
    };
    regions_[tlm::TLM_READ_COMMAND][next_region_] = region(dmi.is_read_allowed(), dmi.get_read_latency());
    regions_[tlm::TLM_WRITE_COMMAND][next_region_] = region(dmi.is_write_allowed(), dmi.get_write_latency());
    next_region_ = (next_region_ + 1) % most_regions;
    recent_ = {};
}

void DmaSocket::invalidate(std::uint64_t first, std::uint64_t last) {
    recent_ = {};
    for (auto& regions : regions_) {
        for (Region& region : regions) {
            if (region.first <= last && region.last >= first) region = {};
        }
    }
}

}  // namespace rnicsim::nic
