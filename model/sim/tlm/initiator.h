#pragma once

#include <memory>
#include <span>
#include <tlm>
#include <vector>

#include "model/sim/callback.h"
#include "model/sim/delay_line.h"
#include "model/sim/tlm/target.h"

namespace rnicsim::sim {

enum class CallStyle { non_blocking, blocking };

// Carries the packet behind a transaction's data, and keeps it alive. Targets may ignore it.
struct PacketExtension : tlm::tlm_extension<PacketExtension> {
    wire::PacketPtr packet;
    const Context* origin = nullptr;

    tlm::tlm_extension_base* clone() const override { return new PacketExtension(*this); }
    void copy_from(const tlm::tlm_extension_base& other) override {
        *this = static_cast<const PacketExtension&>(other);
    }
};

struct Outcome {
    bool ok = false;
    bool dmi_allowed = false;
    Time time{};  // of the response; may lie ahead
    std::uint64_t tag = 0;
};

struct Request {
    tlm::tlm_command command = tlm::TLM_IGNORE_COMMAND;
    std::uint64_t address = 0;
    std::span<std::uint8_t> data;  // valid until `done`
    bool length_only = false;      // all byte enables are off
    wire::PacketPtr packet;
    Callback<const Outcome&> done;  // optional; may run before issue() returns
    std::uint64_t tag = 0;
};

// The initiator side of the base protocol, for blocks that cannot wait. Requests go out in order.
// Non-blocking calls follow all four phases and the exclusion rules; blocking ones come from a thread.
class Initiator : public tlm::tlm_bw_transport_if<>, private tlm::tlm_mm_interface {
public:
    using Refusal = Callback<const tlm::tlm_generic_payload&>;

    // Binds itself to the socket. Construct it within the socket's module.
    Initiator(Kernel& kernel, tlm::tlm_initiator_socket<>& socket, CallStyle style = CallStyle::non_blocking);
    ~Initiator() override;

    void issue(const Request& request, Time time);
    // The other end, if it shares the kernel and a request made now would go straight to it.
    Target* neighbour() {
        if (!kernel_.takes_shortcuts() || !idle()) return nullptr;
        if (!looked_) [[unlikely]] {
            find_neighbour();
        }
        return neighbour_;
    }
    // No request is waiting or under way.
    bool idle() const { return unfinished_ == 0; }
    void on_invalidate(Callback<std::uint64_t, std::uint64_t> handler) { invalidate_ = handler; }
    // Called for each error response.
    void on_refusal(Refusal handler) { refusal_ = handler; }

    tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) override;

private:
    struct Transaction;

    void free(tlm::tlm_generic_payload* payload) override;
    void find_neighbour();
    void call_neighbour(const Request& request, Time time);
    void enqueue(const Request& request, Time time);
    Transaction& allocate();
    void drain();
    void begin(Transaction& transaction);
    void respond(Transaction*& transaction);
    void finish(Transaction& transaction, Time time);
    void blocking_thread();

    Kernel& kernel_;
    tlm::tlm_initiator_socket<>& socket_;
    std::size_t unfinished_ = 0;
    Target* neighbour_ = nullptr;
    bool looked_ = false;
    CallStyle style_;
    tlm::tlm_generic_payload call_;  // to the neighbour
    Callback<std::uint64_t, std::uint64_t> invalidate_;
    Refusal refusal_;
    std::vector<std::unique_ptr<Transaction>> transactions_;
    std::vector<Transaction*> free_;
    Fifo<Transaction*> waiting_;
    const tlm::tlm_generic_payload* requesting_ = nullptr;  // between BEGIN_REQ and END_REQ
    Time request_ended_{};
    DelayLine<Transaction*> responses_;
    std::unique_ptr<sc_core::sc_event> queued_;
};

}  // namespace rnicsim::sim
