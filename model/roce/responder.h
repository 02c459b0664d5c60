// The receiving half of a QP: sequence and validity checks, and the order of what it sends back.
#pragma once

#include "model/roce/attributes.h"
#include "model/roce/transactions.h"
#include "model/sim/fifo.h"

namespace rnicsim::roce {

class Responder {
public:
    explicit Responder(const Attributes& attributes) : attributes_(attributes) {}

    void start_at(Psn psn) { expected_ = psn; }
    Psn expected_psn() const { return expected_; }
    bool can_send() const { return !owed_.empty() && owed_.front().ready; }
    // It accepts nothing more, but still sends what it owes, and then its NAK.
    bool failed() const { return failed_; }

    void receive(const Arrival& packet, EngineResponse& out);
    void grant(EngineResponse& out);
    void finish_atomic(const AtomicResult& result);
    void fault(const ResponseFault& fault, EngineResponse& out);
    void drop_responses();

private:
    // What is left to send for a READ, or for a request that runs once: an atomic, ATOMIC WRITE or FLUSH.
    struct Response {
        Psn psn;
        Psn end;
        std::uint32_t msn = 0;
        std::uint32_t remaining = 0;
        std::uint32_t rkey = 0;
        std::uint32_t pd = 0;
        std::uint64_t value = 0;  // the next address, or the atomic's result
        bool atomic = false;
        bool ready = false;
        bool started = false;
        bool repeated = false;
    };

    void receive_unreliable(const Arrival& packet, const wire::OpcodeInfo& info, EngineResponse& out);
    Verdict validate(const Arrival& packet, const wire::OpcodeInfo& info) const;
    bool length_is_valid(const Arrival& packet, const wire::OpcodeInfo& info) const;
    std::uint32_t unanswered() const;
    void accept(const Arrival& packet, const wire::OpcodeInfo& info, EngineResponse& out);
    void owe(const Arrival& packet, const wire::OpcodeInfo& info);
    void follow_message(const Arrival& packet, const wire::OpcodeInfo& info);
    void repeat(const Arrival& packet, const wire::OpcodeInfo& info, EngineResponse& out);
    void owe_again(Response response);
    Response read_response(const Arrival& packet) const;
    void nak(Psn psn, wire::NakCode code, EngineResponse& out);
    void reply(Psn psn, wire::AckKind kind, std::uint8_t code, EngineResponse& out);

    const Attributes& attributes_;
    Psn expected_;
    std::uint32_t msn_ = 0;
    wire::Operation open_message_ = wire::Operation::unknown;
    std::uint32_t write_remaining_ = 0;
    bool nak_sent_ = false;  // one NAK a gap; what follows is dropped in silence
    bool failed_ = false;
    sim::Fifo<Response> owed_;
    std::optional<Reply> held_;    // must not pass the responses before it
    sim::Fifo<Response> atomics_;  // the newest results, so that a repeated atomic is not run again
};

}  // namespace rnicsim::roce
