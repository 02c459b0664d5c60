#include "model/sim/tlm/initiator.h"

#include <sysc/kernel/sc_spawn.h>

namespace rnicsim::sim {
namespace {

void describe(const Request& request, tlm::tlm_generic_payload& payload) {
    static unsigned char no_bytes = TLM_BYTE_DISABLED;  // targets only read it
    const auto length = static_cast<unsigned>(request.data.size());
    payload.set_command(request.command);
    payload.set_address(request.address);
    payload.set_data_ptr(request.data.data());
    payload.set_data_length(length);
    payload.set_streaming_width(length);
    payload.set_byte_enable_ptr(request.length_only ? &no_bytes : nullptr);
    payload.set_byte_enable_length(request.length_only ? 1 : 0);
    payload.set_dmi_allowed(false);
    payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

}  // namespace

struct Initiator::Transaction : tlm::tlm_generic_payload {
    explicit Transaction(tlm::tlm_mm_interface* manager) : tlm_generic_payload(manager) {
        set_extension(extension);
    }

    PacketExtension* extension = new PacketExtension;  // the payload owns it
    Callback<const Outcome&> done;
    std::uint64_t tag = 0;
    Time time{};
};

Initiator::Initiator(Kernel& kernel, tlm::tlm_initiator_socket<>& socket, CallStyle style)
    : kernel_(kernel),
      socket_(socket),
      style_(style),
      responses_(kernel.context().scheduler, Callback<Transaction*&>::to<&Initiator::respond>(this)) {
    socket.bind(*this);
    if (style == CallStyle::blocking) {
        queued_ = std::make_unique<sc_core::sc_event>();
        sc_core::sc_spawn([this] { blocking_thread(); });
    }
}

Initiator::~Initiator() = default;

void Initiator::issue(const Request& request, Time time) {
    // A packet travels in an extension, which only a whole transaction has.
    if (!request.packet && neighbour() != nullptr) return call_neighbour(request, time);
    enqueue(request, time);
}

void Initiator::find_neighbour() {
    looked_ = true;
    auto* target = dynamic_cast<Target*>(socket_.operator->());
    if (style_ == CallStyle::non_blocking && target != nullptr && &target->kernel_ == &kernel_)
        neighbour_ = target;
}

// What begin(), the target's nb_transport_fw() and finish() come to.
void Initiator::call_neighbour(const Request& request, Time time) {
    describe(request, call_);
    time = std::max(time, kernel_.context().scheduler.now());
    requesting_ = &call_;
    ++unfinished_;
    time += neighbour_->access(call_, time);
    requesting_ = nullptr;
    const Outcome outcome{call_.is_response_ok(), call_.is_dmi_allowed(), time, request.tag};
    if (!outcome.ok && refusal_) refusal_(call_);
    --unfinished_;
    if (request.done) request.done(outcome);
    if (!waiting_.empty()) drain();
}

[[gnu::noinline]] void Initiator::enqueue(const Request& request, Time time) {
    Transaction& transaction = allocate();
    describe(request, transaction);
    transaction.extension->packet = request.packet;
    transaction.done = request.done;
    transaction.tag = request.tag;
    transaction.time = time;
    ++unfinished_;

    if (style_ == CallStyle::blocking) {
        waiting_.push(&transaction);
        queued_->notify(kernel_.delay_until(Time{}));
    } else if (requesting_ == nullptr && waiting_.empty()) {
        begin(transaction);
        if (!waiting_.empty()) drain();
    } else {
        waiting_.push(&transaction);
    }
}

Initiator::Transaction& Initiator::allocate() {
    if (free_.empty()) {
        transactions_.push_back(std::make_unique<Transaction>(static_cast<tlm::tlm_mm_interface*>(this)));
        transactions_.back()->extension->origin = &kernel_.context();
        free_.push_back(transactions_.back().get());
    }
    Transaction& transaction = *free_.back();
    free_.pop_back();
    transaction.acquire();
    return transaction;
}

void Initiator::free(tlm::tlm_generic_payload* payload) {
    auto* transaction = static_cast<Transaction*>(payload);
    transaction->reset();
    transaction->extension->packet.reset();
    free_.push_back(transaction);
}

void Initiator::drain() {
    while (requesting_ == nullptr && !waiting_.empty()) begin(*waiting_.pop());
}

void Initiator::begin(Transaction& transaction) {
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    sc_core::sc_time delay = kernel_.delay_until(std::max(transaction.time, request_ended_));
    requesting_ = &transaction;
    const tlm::tlm_sync_enum status = socket_->nb_transport_fw(transaction, phase, delay);
    if (status == tlm::TLM_ACCEPTED) return;
    requesting_ = nullptr;
    const Time time = transaction.done || status == tlm::TLM_UPDATED ? kernel_.time_of(delay) : Time{};
    if (status == tlm::TLM_UPDATED) {
        request_ended_ = time;
        if (phase != tlm::BEGIN_RESP) return;
        phase = tlm::END_RESP;
        socket_->nb_transport_fw(transaction, phase, delay);
    }
    finish(transaction, time);
}

// The standard forbids a forward call from in here, so all that follows goes through the scheduler.
tlm::tlm_sync_enum Initiator::nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                              sc_core::sc_time& delay) {
    if (phase != tlm::END_REQ && phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;
    const Kernel::Entry entry(kernel_);
    const Time time = kernel_.time_of(delay);
    if (requesting_ == &payload) {  // a response implies the end of the request
        requesting_ = nullptr;
        request_ended_ = time;
        kernel_.context().scheduler.at<&Initiator::drain>(time, this);
    }
    if (phase == tlm::END_REQ) return tlm::TLM_ACCEPTED;
    responses_.push(time, static_cast<Transaction*>(&payload));
    return tlm::TLM_COMPLETED;
}

void Initiator::respond(Transaction*& transaction) {
    finish(*transaction, kernel_.context().scheduler.now());
}

void Initiator::finish(Transaction& transaction, Time time) {
    const Outcome outcome{transaction.is_response_ok(), transaction.is_dmi_allowed(), time, transaction.tag};
    const Callback<const Outcome&> done = transaction.done;
    if (!outcome.ok && refusal_) refusal_(transaction);
    transaction.release();
    --unfinished_;
    if (done) done(outcome);
}

void Initiator::blocking_thread() {
    for (;;) {
        while (waiting_.empty()) sc_core::wait(*queued_);
        Transaction& transaction = *waiting_.pop();
        sc_core::sc_time delay = kernel_.delay_until(transaction.time);
        socket_->b_transport(transaction, delay);
        const Kernel::Entry entry(kernel_);
        finish(transaction, kernel_.time_of(delay));
    }
}

void Initiator::invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) {
    if (invalidate_) invalidate_(first, last);
}

}  // namespace rnicsim::sim
