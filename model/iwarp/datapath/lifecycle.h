// A connection from the MPA exchange to its end: its QP's state, its events, and the ways in which it closes.
#pragma once

#include "model/iwarp/datapath/offload_engine.h"
#include "model/nic/blocks/work_queues.h"
#include "model/sim/delay_line.h"

namespace rnicsim::iwarp {

// None of these frees a connection. The caller ends with OffloadEngine::settle().
class Lifecycle : public sim::Block {
public:
    // A send WQE to complete with an error.
    struct Blame {
        std::uint32_t wqe = 0;
        abi::CompletionStatus status{};
    };

    Lifecycle(nic::Core& core, Directory& directory, OffloadEngine& engine, nic::WorkQueues& queues,
              nic::Events& events);

    const Negotiator& negotiator() const { return negotiator_; }

    // Setting up.
    void connect(Connection& connection, nic::Qp& qp, Depths wanted,
                 std::span<const std::uint8_t> private_data);
    void await_request(Connection& connection);
    // Goes on with the MPA exchange, as far as TCP allows.
    void exchange(Connection& connection);
    void accept(Connection& connection, nic::Qp& qp, Depths wanted,
                std::span<const std::uint8_t> private_data);
    void reject(Connection& connection, std::span<const std::uint8_t> private_data);
    // The ready-to-receive message has come.
    void establish(Connection& connection);

    // Completes the sends that have ended.
    void complete_sends(Connection& connection);
    // Ends the connection if TCP has failed or the peer has closed. Whatever came before has been consumed.
    void watch(Connection& connection);

    // Ending.
    void close(Connection& connection);
    // For what the peer has sent: the QP gets an event.
    void refuse(Connection& connection, const wire::Terminate& terminate);
    // For a failure on this side, or for software.
    void give_up(Connection& connection, std::optional<Blame> blame = {});
    void terminated(Connection& connection, const wire::Terminate& terminate);
    void abort(Connection& connection, abi::ConnectionStatus status);
    // Software gives up the handle.
    void disown(Connection& connection);

    std::uint64_t progress() const { return completed_ + established_ + closed_; }

private:
    struct Wait {
        nic::Ref connection;
        Time deadline{};
    };

    bool holds_reply(Connection& connection);
    void start_due(nic::Ref& ref);
    void take_request(Connection& connection, wire::MpaFrame frame);
    void take_reply(Connection& connection, wire::MpaFrame frame);
    void refuse_frame(Connection& connection, std::string_view flaw,
                      std::optional<wire::TerminateCode> code = {});
    void start_stream(Connection& connection);
    void write_frame(Connection& connection, std::span<const std::uint8_t> frame);
    void write_ulpdu(Connection& connection, const wire::Ddp& header, const wire::RdmapBody& body);
    void wait(Connection& connection);
    void waits_due();
    void leave_backlog(Connection& connection);

    void complete_handed(Connection& connection, std::optional<Blame> blame);
    void send_terminate(Connection& connection, const wire::Terminate& terminate);
    void report_to_qp(const Connection& connection);
    void release_qp(Connection& connection);
    void lose(Connection& connection);
    void end(Connection& connection, abi::ConnectionStatus status);
    void raise(const Connection& connection, abi::EventType type);

    Directory& directory_;
    OffloadEngine& engine_;
    nic::WorkQueues& queues_;
    nic::Events& events_;
    nic::Cache& qp_cache_;
    const Time timeout_;
    const Time start_delay_;
    Negotiator negotiator_;
    // All waits are equally long, so one timer serves them in order.
    sim::Fifo<Wait> waits_;
    sim::Timer waiting_;
    sim::DelayLine<nic::Ref> starts_;
    std::uint64_t completed_ = 0;

    std::uint64_t& established_ = counter("established", "Connections whose MPA exchange succeeded");
    std::uint64_t& rejected_ = counter("rejected", "Connects that TCP refused or the MPA reply rejected");
    std::uint64_t& bad_frames_ = counter("bad_frames", "MPA requests and replies that could not be accepted");
    std::uint64_t& timeouts_ = counter("timeouts", "Connections given up for want of an answer");
    std::uint64_t& lost_ = counter("lost", "Connections that the peer reset, or closed out of turn");
    std::uint64_t& aborted_ = counter("aborted", "Connections reset for software or a failed QP");
    std::uint64_t& closed_ = counter("closed", "Connections closed in order");
    std::uint64_t& terminates_sent_ = counter("terminates_sent", "Terminate messages sent");
    std::uint64_t& terminates_received_ = counter("terminates_received", "Terminate messages received");
};

}  // namespace rnicsim::iwarp
