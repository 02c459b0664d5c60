#include "model/roce/datapath/sequencer.h"

#include "model/roce/timers.h"

namespace rnicsim::roce {
namespace {

// A packet in the middle of a message brings none.
bool has_news(const nic::Qp& qp, const EngineResponse& response) {
    return response.timer != TimerAction::keep || response.completed > 0 ||
           response.setback != Setback::none || response.error != CompletionStatus::success ||
           response.reply || response.state != qp.state || response.drained;
}

}  // namespace

Connection::Connection(Sequencer& owner, std::uint32_t qp_index)
    : requests{2 * qp_index + static_cast<std::uint32_t>(Side::requester)},
      responses{.id = 2 * qp_index + static_cast<std::uint32_t>(Side::responder), .responds = true},
      engine_timer(owner.scheduler(), sim::Callback<>::to<&Connection::engine_timer_expired>(this)),
      reply_timer(owner.scheduler(), sim::Callback<>::to<&Connection::reply_timer_expired>(this)),
      owner_(owner),
      index_(qp_index) {}

void Connection::engine_timer_expired() {
    owner_.send(*owner_.core_.objects.qps.find(index_), Expiry{state.timer_generation});
}

void Connection::reply_timer_expired() { owner_.reply_due_(*owner_.core_.objects.qps.find(index_)); }

Sequencer::Sequencer(nic::Core& core, nic::WorkQueues& queues, nic::Events& events)
    : Block(core, "requester"),
      core_(core),
      queues_(queues),
      events_(events),

      engine_(QpEngine(core.config.ack_request_interval), core, "qp_engine", core.config.twin_jitter) {
    schedulers_.emplace_back(core, core.config);
    if (core.config.ports > 1) schedulers_.emplace_back(core, core.config, "scheduler2");
    for (std::size_t port = 0; port < schedulers_.size(); ++port)
        scheduler_by_port_[port] = &schedulers_[port];
}

void Sequencer::on_reply(sim::Callback<nic::Qp&, const Reply&> offer, sim::Callback<nic::Qp&> due) {
    offer_reply_ = offer;
    reply_due_ = due;
}

void Sequencer::open(const nic::Qp& qp) {
    while (connections_.size() <= qp.ref.index) {
        connections_.push_back(
            std::make_unique<Connection>(*this, static_cast<std::uint32_t>(connections_.size())));
    }
    Connection& own = connection(qp);
    own.scheduler = &schedulers_[qp.attributes.port() ? 1 : 0];
    governor_.configure(qp, {own.scheduler, &own.requests, &own.responses});
}

void Sequencer::clear(const nic::Qp& qp) {
    Connection& cleared = connection(qp);
    cleared.state = {};
    governor_.clear(qp);
    cleared.engine_timer.stop();
    cleared.reply_timer.stop();
    cleared.scheduler->remove(cleared.requests);
    cleared.scheduler->remove(cleared.responses);
}

[[gnu::noinline]] void Sequencer::send(nic::Qp& qp, const Input& input, Handler handler, nic::Ticket ticket) {
    ticket.qp = qp.ref;
    engine_.call({qp.ref.index, input}, decltype(engine_)::Handler::to<&Sequencer::respond>(this),
                 {handler, std::move(ticket)});
}

[[gnu::flatten, gnu::hot]] void Sequencer::post(nic::Qp& qp, const Post& post) {
    Connection& own = connection(qp);
    bool wakes = false;
    const bool answered = engine_.try_at_once([&](QpEngine& engine) {
        const EngineResponse response = engine.handle(qp.ref.index, post);
        wakes = response.can_request && !has_news(qp, response) && !own.state.selective &&
                response.can_respond == own.responses.sendable;
        if (!wakes) apply(qp, response);
    });
    // Nothing else was to be done, and by now the engine is free for the grant that this may bring.
    if (wakes) own.scheduler->set_sendable(own.requests, true);
    if (!answered) send(qp, post);
}

void Sequencer::respond(const EngineResponse& response, Note& note) {
    const nic::Ref ref = note.ticket.qp;
    if (note.handler) note.handler(core_.objects.qps.find(ref), response, note.ticket);
    // The handler may have reset the QP.
    if (nic::Qp* qp = core_.objects.qps.find(ref)) apply(*qp, response);
}

void Sequencer::apply(nic::Qp& qp, const EngineResponse& response) {
    Connection& own = connection(qp);
    if (has_news(qp, response)) take_news(qp, response);
    if (own.state.selective) return observe_(qp, response);
    own.scheduler->set_sendable(own.responses, response.can_respond);
    own.scheduler->set_sendable(own.requests, response.can_request);
}

[[gnu::noinline]] void Sequencer::take_news(nic::Qp& qp, const EngineResponse& response) {
    Connection& own = connection(qp);
    if (response.timer != TimerAction::keep) set_timer(own, response);
    if (response.completed > 0) own.state.setback = Setback::none;
    if (response.setback != Setback::none) {
        own.state.setback = response.setback;
        report_setback(qp, response);
    }
    complete(qp, response.completed, response.error);
    // A request that the data path gave up on must not be acknowledged.
    if (response.reply && (!qp.failed() || response.state == QpState::error))
        offer_reply_(qp, *response.reply);
    if (!qp.failed() && response.state != qp.state) {
        if (response.state == QpState::error) queues_.flush(qp);
        if (response.state == QpState::sqe) queues_.flush_sends(qp);
    }
    if (response.drained && qp.attributes.notify_drained()) {
        events_.raise(*qp.async_eq, abi::EventType::send_queue_drained, qp.number());
    }
}

void Sequencer::complete(nic::Qp& qp, std::uint32_t successes, CompletionStatus error) {
    for (; successes > 0 && !qp.failed(); --successes) {
        ++completed_;
        queues_.complete_send(qp, CompletionStatus::success);
    }
    if (error == CompletionStatus::success || qp.failed()) return;
    ++failed_;
    warn("qp {:#x} stops sending: send WQE {} failed with {}", qp.number(), qp.send.completed, name(error));
    queues_.complete_send(qp, error);
}

[[gnu::cold, gnu::noinline]] void Sequencer::fail_send(nic::Qp& qp, std::uint32_t wqe,
                                                       CompletionStatus status) {
    complete(qp, wqe - qp.send.completed, status);
    queues_.flush(qp);
    send(qp, Abort{});
}

[[gnu::cold, gnu::noinline]] void Sequencer::break_off(nic::Qp& qp, const ResponseFault& fault) {
    if (!qp.failed()) {
        const bool access = fault.code == wire::NakCode::remote_access;
        events_.raise(*qp.async_eq, access ? abi::EventType::qp_access_error : abi::EventType::qp_fatal,
                      qp.number());
        queues_.flush(qp);
    }
    send(qp, fault);
}

void Sequencer::set_timer(Connection& own, const EngineResponse& response) {
    own.state.timer_generation = response.timer_generation;
    switch (response.timer) {
        case TimerAction::ack_timeout:
            return own.engine_timer.set(now() + spread(ack_timeout(response.timer_code)));
        case TimerAction::rnr_wait:
            return own.engine_timer.set(now() + rnr_wait(response.timer_code));
        case TimerAction::rewind:
            return own.engine_timer.set(now() +
                                        core_.config.time_of(response.setback == Setback::missing_response
                                                                 ? core_.config.cycles.reread
                                                                 : core_.config.cycles.rewind));
        default:
            return own.engine_timer.stop();
    }
}

Time Sequencer::spread(Time timeout) {
    const double most = core_.config.timeout_spread;
    return most == 0 ? timeout
                     : timeout + std::chrono::duration_cast<Time>(timeout * most * spread_.uniform());
}

[[gnu::cold, gnu::noinline]] void Sequencer::report_setback(const nic::Qp& qp,
                                                            const EngineResponse& response) {
    switch (response.setback) {
        case Setback::sequence_nak:
            ++sequence_naks_;
            return info("qp {:#x} goes back: the peer missed a packet", qp.number());
        case Setback::missing_response:
            ++implied_naks_;
            return info("qp {:#x} goes back: a READ or atomic response was lost", qp.number());
        case Setback::rnr_nak:
            ++rnr_naks_;
            if (response.timer != TimerAction::rnr_wait) return;
            return info("qp {:#x} waits {}: the peer has no receive posted, and its min_rnr_timer is {}",
                        qp.number(), sim::format_time(rnr_wait(response.timer_code)), response.timer_code);
        default:
            ++timeouts_;
            return info("qp {:#x} goes back: no acknowledgement within {} (timeout {})", qp.number(),
                        sim::format_time(ack_timeout(qp.attributes.timeout())), qp.attributes.timeout());
    }
}

}  // namespace rnicsim::roce
