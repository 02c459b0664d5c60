// The data path's way to the QP engine, and what it keeps for each QP beside the engine's own context.
#pragma once

#include <deque>

#include "model/nic/blocks/send_scheduler.h"
#include "model/nic/blocks/ticket.h"
#include "model/nic/blocks/twin.h"
#include "model/nic/blocks/work_queues.h"
#include "model/roce/congestion/governor.h"
#include "model/roce/qp_engine.h"

namespace rnicsim::roce {

class Sequencer;

struct Connection {
    Connection(Sequencer& owner, std::uint32_t qp_index);

    // What a move to reset clears.
    struct State {
        std::uint16_t timer_generation = 0;
        Setback setback = Setback::none;  // the latest, until a WQE completes
        std::optional<Reply> held_reply;
        Time next_ack{};
        std::uint32_t responses_under_way = 0;  // between the scheduler and the wire
        wire::Reth write;                       // the incoming WRITE
        std::uint32_t received = 0;             // bytes of the incoming message
        bool established = false;
        bool selective = false;  // selective repeat is in force
        bool told_of_mismatch = false;
    } state;

    nic::SendScheduler* scheduler = nullptr;
    nic::Flow requests;
    nic::Flow responses;
    sim::Timer engine_timer;
    sim::Timer reply_timer;

private:
    void engine_timer_expired();
    void reply_timer_expired();

    Sequencer& owner_;
    std::uint32_t index_;
};

// Sends requests to the engine and carries out the part of each response that any request may cause:
// timers, completions, replies, failure, and whether the QP has something to send.
class Sequencer : public sim::Block {
public:
    using Input = decltype(EngineRequest::input);
    // Runs before the common part. The QP is null if it has been reset or destroyed meanwhile.
    using Handler = sim::Callback<nic::Qp*, const EngineResponse&, nic::Ticket&>;

    Sequencer(nic::Core& core, nic::WorkQueues& queues, nic::Events& events);
    // `offer` takes the engine's ACKs and NAKs; `due` runs when a connection's reply_timer expires.
    void on_reply(sim::Callback<nic::Qp&, const Reply&> offer, sim::Callback<nic::Qp&> due);
    // For a QP with selective repeat, this decides whether it has something to send.
    void on_selective(sim::Callback<nic::Qp&, const EngineResponse&> observe) { observe_ = observe; }

    void send(nic::Qp& qp, const Input& input, Handler handler = {}, nic::Ticket ticket = {});
    // The same, in a form that the compiler can see through.
    template <auto Method, class Kind, class T>
    void send(nic::Qp& qp, const Kind& input, T* caller, nic::Ticket& ticket) {
        const nic::Ref ref = ticket.qp = qp.ref;
        const bool answered = engine_.try_at_once([&](QpEngine& engine) {
            const EngineResponse response = engine.handle(ref.index, input);
            (caller->*Method)(&qp, response, ticket);
            if (qp.ref.epoch == ref.epoch) apply(qp, response);
        });
        if (!answered) send(qp, input, Handler::to<Method>(caller), std::move(ticket));
    }
    void post(nic::Qp& qp, const Post& post);
    bool answers_at_once() const { return engine_.answers_at_once(); }
    // Overrules the engine, which took a response whose data cannot be placed. Earlier WQEs succeed.
    void fail_send(nic::Qp& qp, std::uint32_t wqe, CompletionStatus status);
    // Fails the QP on a request that the engine has accepted, with an event here and a NAK to the peer.
    void break_off(nic::Qp& qp, const ResponseFault& fault);

    Connection& connection(const nic::Qp& qp) { return *connections_[qp.ref.index]; }
    const Connection& connection(const nic::Qp& qp) const { return *connections_[qp.ref.index]; }
    // Each port has its own, so that a paused port holds up no other.
    std::deque<nic::SendScheduler>& schedulers() { return schedulers_; }
    nic::SendScheduler& scheduler_at(unsigned port) { return *scheduler_by_port_[port]; }
    nic::SendScheduler& scheduler_of(const nic::Qp& qp) { return *connection(qp).scheduler; }
    Governor& governor() { return governor_; }
    // Call it whenever the QP's port may have changed.
    void open(const nic::Qp& qp);
    void clear(const nic::Qp& qp);

    static std::uint32_t qp_index(const nic::Flow& flow) { return flow.id / 2; }
    static Side side(const nic::Flow& flow) { return static_cast<Side>(flow.id % 2); }

    std::uint64_t completed() const { return completed_; }

private:
    friend struct Connection;

    struct Note {
        Handler handler;
        nic::Ticket ticket;
    };

    void respond(const EngineResponse& response, Note& note);
    void apply(nic::Qp& qp, const EngineResponse& response);
    void take_news(nic::Qp& qp, const EngineResponse& response);
    void complete(nic::Qp& qp, std::uint32_t successes, CompletionStatus error);
    void set_timer(Connection& connection, const EngineResponse& response);
    Time spread(Time timeout);
    void report_setback(const nic::Qp& qp, const EngineResponse& response);

    nic::Core& core_;
    nic::WorkQueues& queues_;
    nic::Events& events_;
    std::deque<nic::SendScheduler> schedulers_;
    std::array<nic::SendScheduler*, abi::max_ports> scheduler_by_port_{};
    sim::Owned<Connection> connections_;
    nic::TwinPort<QpEngine, Note> engine_;
    sim::Callback<nic::Qp&, const Reply&> offer_reply_;
    sim::Callback<nic::Qp&> reply_due_;
    sim::Callback<nic::Qp&, const EngineResponse&> observe_;
    Governor governor_{core_};
    sim::Random spread_ = random("timeouts");

    std::uint64_t& completed_ = counter("completed", "Send WQEs that succeeded");
    std::uint64_t& failed_ = counter("failed", "Send WQEs that put their QP in error");
    std::uint64_t& timeouts_ = counter("timeouts", "Expiries of the ACK timer");
    std::uint64_t& sequence_naks_ = counter("sequence_naks", "Sequence-error NAKs acted on");
    std::uint64_t& implied_naks_ =
        counter("implied_naks", "Lost READ or atomic responses noticed from later ones");
    std::uint64_t& rnr_naks_ = counter("rnr_naks", "RNR NAKs acted on");
};

}  // namespace rnicsim::roce
