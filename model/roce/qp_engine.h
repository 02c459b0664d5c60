// The QP state machine and sequencing for every QP of a NIC, as plain logic.
#pragma once

#include "model/roce/requester.h"
#include "model/roce/responder.h"
#include "model/sim/owned.h"

namespace rnicsim::roce {

class QpEngine {
public:
    using Request = EngineRequest;
    using Response = EngineResponse;

    explicit QpEngine(std::uint32_t ack_request_interval) : ack_request_interval_(ack_request_interval) {}

    // A QP that was never named is in the reset state.
    EngineResponse handle(const EngineRequest& request);
    // The same, for a caller that knows the kind of its input.
    template <class Input>
    EngineResponse handle(std::uint32_t qp, const Input& input) {
        EngineResponse out;
        Context& context = context_of(qp);
        step(context, input, out);
        report(context, out);
        return out;
    }

private:
    struct Context {
        QpState state = QpState::reset;
        bool draining = false;
        Attributes attributes;
        Requester requester{attributes};
        Responder responder{attributes};

        bool sends() const { return state == QpState::rts || state == QpState::sqd; }
        bool receives() const { return state >= QpState::rtr && state != QpState::error; }
    };

    Context& context_of(std::uint32_t qp) {
        return qp < contexts_.size() && contexts_[qp] ? *contexts_[qp] : fresh_context(qp);
    }
    Context& fresh_context(std::uint32_t qp);
    EngineResponse handle(std::uint32_t qp, const Modify& request);
    void modify(std::uint32_t qp, const Modify& request, EngineResponse& out);
    static void step(Context& context, const Grant& grant, EngineResponse& out);
    static void step(Context& context, const Arrival& packet, EngineResponse& out);
    static void step(Context& context, const Post& post, EngineResponse& out);
    static void step(Context& context, const Expiry& expiry, EngineResponse& out);
    static void step(Context& context, const Departed& sent, EngineResponse& out);
    static void step(Context& context, const LocalResult& result, EngineResponse& out);
    static void step(Context& context, const AtomicResult& result, EngineResponse& out);
    static void step(Context& context, const SendFault& fault, EngineResponse& out);
    static void step(Context& context, const ResponseFault& fault, EngineResponse& out);
    static void step(Context& context, const Abort& abort, EngineResponse& out);
    static void settle(Context& context, EngineResponse& out);
    static void report(Context& context, EngineResponse& out);

    std::uint32_t ack_request_interval_;
    sim::Owned<Context> contexts_;
};

}  // namespace rnicsim::roce
