#include "testbench/host/memory_port.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "testbench/host/process_memory.h"

namespace rnicsim::host {
namespace {

void transfer(const tlm::tlm_generic_payload& payload, std::uint8_t* memory, unsigned length,
              const unsigned char* enables) {
    if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return;
    std::uint8_t* to = payload.is_write() ? memory : payload.get_data_ptr();
    const std::uint8_t* from = payload.is_write() ? payload.get_data_ptr() : memory;
    const unsigned period = payload.get_byte_enable_length();
    if (enables == nullptr || period == 0) {
        std::memcpy(to, from, length);
        return;
    }
    if (period == 1 && enables[0] == TLM_BYTE_DISABLED) return;
    for (unsigned i = 0; i < length; ++i) {
        if (enables[i % period] == TLM_BYTE_ENABLED) to[i] = from[i];
    }
}

// False if the process has unmapped or protected the range.
bool transfer_in_process(const tlm::tlm_generic_payload& payload, const Allocation& allocation,
                         unsigned length, const unsigned char* enables) {
    if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return true;
    ProcessMemory& process = *allocation.process;
    const std::uint64_t address = allocation.process_address + (payload.get_address() - allocation.bus);
    if (enables == nullptr) {
        const std::span bytes(payload.get_data_ptr(), length);
        return payload.is_write() ? process.write(address, bytes) : process.read(address, bytes);
    }
    std::vector<std::uint8_t> copy(length);
    if (!process.read(address, copy)) return false;
    transfer(payload, copy.data(), length, enables);
    return payload.is_read() || process.write(address, copy);
}

}  // namespace

MemoryPort::MemoryPort(sim::Kernel& kernel, tlm::tlm_target_socket<>& socket, const sim::Block& host,
                       Memory& memory)
    : Target(kernel, socket),
      socket_(socket),
      host_(host),
      memory_(memory),
      unmapped_(host.counter("unmapped_dma", "DMA accesses refused because no memory is at that address")) {}

Time MemoryPort::access(tlm::tlm_generic_payload& payload, Time /*time*/) {
    const std::uint64_t bus = payload.get_address();
    const unsigned length = payload.get_data_length();
    const Allocation* allocation = memory_.find(bus, length);
    if (allocation == nullptr || !allocation->on_bus()) {
        refuse(payload, allocation == nullptr ? "no memory is mapped there"
                                              : "that buffer is neither registered nor mapped for DMA");
    } else if (payload.get_streaming_width() < length) {
        payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
    } else if (allocation->process != nullptr) {
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
        if (!transfer_in_process(payload, *allocation, length, payload.get_byte_enable_ptr()))
            refuse(payload, "the program has ended, or has unmapped or protected that registered memory");
    } else {
        transfer(payload, allocation->at(bus), length, payload.get_byte_enable_ptr());
        if (payload.is_write()) memory_.written(*allocation, bus, length);
        payload.set_dmi_allowed(payload.is_read() || allocation->direct_write);
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }
    return {};
}

void MemoryPort::refuse(tlm::tlm_generic_payload& payload, std::string_view reason) {
    ++unmapped_;
    host_.warn("DMA {} of {} bytes at {:#x} refused: {}", payload.is_write() ? "write" : "read",
               payload.get_data_length(), payload.get_address(), reason);
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

bool MemoryPort::get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi) {
    const Allocation* allocation = memory_.find(payload.get_address(), 1);
    dmi.set_start_address(allocation != nullptr ? allocation->bus : payload.get_address());
    dmi.set_end_address(allocation != nullptr ? allocation->bus + allocation->size - 1
                                              : payload.get_address());
    if (allocation == nullptr || !allocation->on_bus() || allocation->process != nullptr) {
        dmi.allow_read_write();  // a refusal names the access that is refused
        return false;
    }
    if (payload.is_write() && !allocation->direct_write) {
        dmi.allow_write();
        return false;
    }
    dmi.set_dmi_ptr(allocation->data);
    dmi.set_granted_access(allocation->direct_write ? tlm::tlm_dmi::DMI_ACCESS_READ_WRITE
                                                    : tlm::tlm_dmi::DMI_ACCESS_READ);
    granted_ = true;
    return true;
}

void MemoryPort::revoke(const Allocation& allocation) {
    // Before the first grant the socket may not even be bound.
    if (granted_) socket_->invalidate_direct_mem_ptr(allocation.bus, allocation.bus + allocation.size - 1);
}

unsigned MemoryPort::transport_dbg(tlm::tlm_generic_payload& payload) {
    const std::uint64_t bus = payload.get_address();
    const Allocation* allocation = memory_.find(bus, 1);
    if (allocation == nullptr) return 0;
    const auto length = static_cast<unsigned>(
        std::min<std::uint64_t>(payload.get_data_length(), allocation->bus + allocation->size - bus));
    if (allocation->process != nullptr)
        return transfer_in_process(payload, *allocation, length, nullptr) ? length : 0;
    if (length != 0) transfer(payload, allocation->at(bus), length, nullptr);
    return length;
}

}  // namespace rnicsim::host
