#pragma once

#include <map>
#include <unordered_map>

#include "driver_api/core/provider.h"
#include "driver_api/provider/function.h"

namespace rnicsim::provider {

class Connections;
class Cq;
class Qp;
class Srq;

// One NIC: what all its queues share.
class Adapter final : public core::Provider, public Function {
public:
    Adapter(Platform& host, core::BaseDevice& owner, const core::Log& device_log);
    ~Adapter() override;

    // These three are for after probe(). Only an iWARP device has connections; another gives null.
    ib_device_attr attributes() const;
    bool is_iwarp() const { return limits.transport() == abi::Transport::iwarp; }
    Connections* open_connections();

    int create_dma_key(u32 pd, std::unique_ptr<core::HardwareObject>& key) override;
    int create_region(const core::Region& region, unsigned& page_size,
                      std::unique_ptr<core::HardwareObject>& key) override;
    int create_fast_region(u32 pd, u32 max_pages, std::unique_ptr<core::HardwareObject>& key) override;
    int create_window(u32 pd, ib_mw_type type, std::unique_ptr<core::HardwareObject>& key) override;
    int create_memory(u64 length, u64 alignment, std::unique_ptr<core::HardwareMemory>& memory) override;
    int create_cq(ib_cq& cq, bool timestamps, std::unique_ptr<core::HardwareCq>& hardware) override;
    int create_srq(const SrqRequest& request, std::unique_ptr<core::HardwareSrq>& hardware) override;
    int create_qp(const QpRequest& request, std::unique_ptr<core::HardwareQp>& hardware) override;
    int read_clock(u64& cycles) override;

    // A command on an object that exists.
    int run_on(u32 handle, abi::CommandOpcode opcode, std::span<u8> body = {}) {
        return commands.run(opcode, handle, body);
    }

    // Drop a destroyed queue and its undelivered events, which would otherwise hit the next with its number.
    void forget(const Cq& cq);
    void forget(const Qp& qp);
    void forget(const Srq& srq);

    std::unordered_map<u32, Cq*> cqs;
    std::unordered_map<u32, Qp*> qps;
    std::unordered_map<u32, Srq*> srqs;
    std::map<u64, u64> device_memory;  // what is taken: lengths by offset
    core::Mutex ece_window;

private:
    void deliver(const abi::Eqe& event) override;
    void flush_queues() override;

    std::unique_ptr<Connections> connections_;
    bool named_inline_limit_ = false;
};

// Null if there is none.
template <class Queue>
Queue* find(const std::unordered_map<u32, Queue*>& queues, u32 number) {
    const auto found = queues.find(number);
    return found != queues.end() ? found->second : nullptr;
}

}  // namespace rnicsim::provider
