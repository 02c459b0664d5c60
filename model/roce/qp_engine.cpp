#include "model/roce/qp_engine.h"

#include <algorithm>
#include <array>

namespace rnicsim::roce {
namespace {

namespace mask = abi::qp_mask;

struct Transition {
    QpState from;
    QpState to;
    std::uint32_t frozen;  // attributes that traffic already depends on
};

constexpr std::uint32_t connection = mask::port | mask::log_mtu | mask::recv_psn | mask::dest_qpn;
constexpr std::uint32_t receiving = connection | mask::max_dest_rd_atomic;
constexpr std::uint32_t sending = receiving | mask::send_psn | mask::max_rd_atomic;
constexpr std::array<Transition, 9> transitions = {{
    {QpState::reset, QpState::init, 0},
    {QpState::init, QpState::init, 0},
    {QpState::init, QpState::rtr, mask::port},
    {QpState::rtr, QpState::rts, receiving},
    {QpState::rts, QpState::rts, sending},
    {QpState::rts, QpState::sqd, sending},
    {QpState::sqd, QpState::sqd, connection | mask::send_psn},
    {QpState::sqd, QpState::rts, sending},
    {QpState::sqe, QpState::rts, sending},
}};

bool is_legal(QpState from, QpState to, std::uint32_t changed) {
    if (to == QpState::reset || to == QpState::error) return (changed & ~mask::state) == 0;
    return std::any_of(transitions.begin(), transitions.end(), [&](const Transition& t) {
        return t.from == from && t.to == to && (t.frozen & changed) == 0;
    });
}

void apply(const abi::QpAttributes& change, Attributes& attributes) {
    const auto take = [&](std::uint32_t bit, std::uint8_t& field, std::uint32_t value) {
        if ((change.mask() & bit) != 0) field = static_cast<std::uint8_t>(value);
    };
    take(mask::log_mtu, attributes.log_mtu, change.log_mtu());
    take(mask::access, attributes.access, change.access());
    take(mask::timeout, attributes.timeout, change.timeout());
    take(mask::retry_count, attributes.retry_count, change.retry_count());
    take(mask::rnr_retry, attributes.rnr_retry, change.rnr_retry());
    take(mask::min_rnr_timer, attributes.min_rnr_timer, change.min_rnr_timer());
    take(mask::max_rd_atomic, attributes.max_rd_atomic, change.max_rd_atomic());
    take(mask::max_dest_rd_atomic, attributes.max_dest_rd_atomic, change.max_dest_rd_atomic());
}

}  // namespace

EngineResponse QpEngine::handle(const EngineRequest& request) {
    return std::visit([&](const auto& input) { return handle(request.qp, input); }, request.input);
}

EngineResponse QpEngine::handle(std::uint32_t qp, const Modify& request) {
    EngineResponse out;
    modify(qp, request, out);
    report(context_of(qp), out);
    return out;
}

void QpEngine::report(Context& context, EngineResponse& out) {
    settle(context, out);
    out.state = context.state;
    out.draining = context.draining;
    out.can_request = context.sends() && context.requester.can_send();
    out.can_respond = context.responder.can_send();
    if (!context.sends()) out.timer = TimerAction::stop;
}

// The changes of state that no Modify asks for.
void QpEngine::settle(Context& context, EngineResponse& out) {
    if (out.error != CompletionStatus::success && !context.attributes.reliable()) {
        context.requester.abandon();
        context.state = QpState::sqe;
    } else if (out.error != CompletionStatus::success) {
        context.responder.drop_responses();
        context.state = QpState::error;
    } else if (context.responder.failed()) {
        context.state = QpState::error;
    }
    if (!context.draining) return;
    out.drained = context.state == QpState::sqd && !context.requester.has_begun_work();
    context.draining = context.state == QpState::sqd && !out.drained;
}

[[gnu::cold, gnu::noinline]] QpEngine::Context& QpEngine::fresh_context(std::uint32_t qp) {
    if (qp >= contexts_.size()) contexts_.resize(qp + 1);
    contexts_[qp] = std::make_unique<Context>();
    contexts_[qp]->attributes.ack_request_interval = ack_request_interval_;
    return *contexts_[qp];
}

void QpEngine::modify(std::uint32_t qp, const Modify& request, EngineResponse& out) {
    const abi::QpAttributes& change = request.attributes;
    Context* context = &context_of(qp);
    const bool moves = (change.mask() & mask::state) != 0;
    const QpState target = moves ? change.state() : context->state;
    if (change.mask() != 0 && !is_legal(context->state, target, change.mask())) {
        out.verdict = Verdict::wrong_state;
        return;
    }
    if (moves && target == QpState::reset) context = &fresh_context(qp);
    if (moves && target == QpState::error) context->responder.drop_responses();
    if (context->state == QpState::rts && target == QpState::sqd) context->draining = true;
    if (context->state == QpState::reset) context->attributes.type = request.type;
    context->state = target;
    apply(change, context->attributes);
    if ((change.mask() & mask::send_psn) != 0) context->requester.start_at(Psn(change.send_psn()));
    if ((change.mask() & mask::recv_psn) != 0) context->responder.start_at(Psn(change.recv_psn()));
    if (context->sends()) context->requester.hold(target == QpState::sqd, out);
    out.verdict = Verdict::accepted;
    out.send_psn = context->requester.next_psn();
    out.recv_psn = context->responder.expected_psn();
}

void QpEngine::step(Context& context, const Grant& grant, EngineResponse& out) {
    if (grant.side == Side::responder) return context.responder.grant(out);
    if (context.sends()) context.requester.grant(out);
}

void QpEngine::step(Context& context, const Post& post, EngineResponse& out) {
    if (context.sends()) context.requester.post(post, out);
}

void QpEngine::step(Context& context, const Expiry& expiry, EngineResponse& out) {
    if (context.sends()) context.requester.expire(expiry, out);
}

void QpEngine::step(Context& context, const Departed& sent, EngineResponse& out) {
    if (context.sends()) context.requester.sent(sent, out);
}

void QpEngine::step(Context& context, const LocalResult& result, EngineResponse& out) {
    if (context.sends()) context.requester.finish_local(result, out);
}

void QpEngine::step(Context& context, const SendFault& fault, EngineResponse& out) {
    if (context.sends()) context.requester.fault(fault, out);
}

void QpEngine::step(Context& context, const AtomicResult& result, EngineResponse& /*out*/) {
    context.responder.finish_atomic(result);
}

void QpEngine::step(Context& context, const ResponseFault& fault, EngineResponse& out) {
    if (context.receives() || context.responder.failed()) context.responder.fault(fault, out);
}

void QpEngine::step(Context& context, const Abort& /*abort*/, EngineResponse& /*out*/) {
    context.responder.drop_responses();
    if (context.state != QpState::reset) context.state = QpState::error;
}

void QpEngine::step(Context& context, const Arrival& packet, EngineResponse& out) {
    const bool response = wire::info(packet.opcode).response();
    if (response ? !context.sends() || !context.attributes.reliable() : !context.receives()) [[unlikely]] {
        out.verdict = Verdict::wrong_state;
    } else if (response) {
        context.requester.receive(packet, out);
    } else {
        context.responder.receive(packet, out);
    }
}

}  // namespace rnicsim::roce
