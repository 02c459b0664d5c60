// The rest of the receive pipeline: has each packet's access checked, asks the engine, and acts on its
// verdict.
#pragma once

#include "model/roce/datapath/atomic_unit.h"
#include "model/roce/datapath/placer.h"
#include "model/roce/datapath/selective_repeat.h"

namespace rnicsim::roce {

// One packet is with the engine at a time, so each check sees the effects of the packet before.
class Receiver : public sim::Block {
public:
    Receiver(nic::Core& core, nic::Translator& translator, nic::KeyOperations& keys, nic::WorkQueues& queues,
             nic::Events& events, Sequencer& sequencer, SelectiveRepeat& selective);

    void take(nic::Ticket& ticket);
    // Goes on if it has been waiting for a receive WQE.
    void resume();

    std::uint64_t accepted() const { return accepted_; }

private:
    bool rule(const nic::Qp& qp, const wire::Packet& packet);
    void rule_again(const nic::Qp& qp, const wire::Packet& packet);
    void ask(nic::Qp& qp, nic::Ticket& ticket);
    void judged(nic::Qp* qp, const EngineResponse& response, nic::Ticket& ticket);
    void act(nic::Qp& qp, const EngineResponse& response, const wire::PacketPtr& packet);
    void reject(nic::Qp& qp, const EngineResponse& response, const wire::PacketPtr& packet);
    void execute(nic::Qp& qp, const wire::PacketPtr& packet);
    void take_response(nic::Qp& qp, const EngineResponse& response, const wire::PacketPtr& packet);
    void discard(const nic::Qp& qp, Verdict reason, const wire::Packet& packet);
    void refuse(nic::Qp& qp, Verdict verdict, const wire::Packet& packet);
    void break_off(nic::Qp& qp, const wire::Packet& packet);
    bool blames_receive(nic::Qp& qp);

    nic::Core& core_;
    nic::Translator& translator_;
    nic::WorkQueues& queues_;
    nic::Events& events_;
    Sequencer& sequencer_;
    SelectiveRepeat& selective_;
    Admitter admitter_;
    Placer placer_;
    AtomicUnit atomics_;
    sim::Fifo<nic::Ticket> backlog_;
    bool asking_ = false;
    bool stalled_ = false;
    Ruling ruling_;  // on the packet that is with the engine
    bool ruling_holds_ = false;

    std::uint64_t accepted_ =
        own_counter(accepted_, "accepted", "Requests and responses that were next in sequence");
    std::uint64_t& duplicates_ = counter("duplicates", "Requests that had come before");
    std::uint64_t& out_of_sequence_ =
        counter("out_of_sequence", "Packets dropped because an earlier one is missing");
    std::uint64_t& not_ready_ = counter("not_ready", "Requests dropped for want of a receive");
    std::uint64_t& discarded_ = counter("discarded", "UC and UD packets dropped as invalid or not allowed");
    std::uint64_t& stale_ = counter("stale", "Responses to nothing that is outstanding");
    std::uint64_t& wrong_state_ = counter("wrong_state", "Packets dropped because of their QP's state");
    std::uint64_t& refused_ = counter("refused", "Packets that put their QP in error");
    std::uint64_t& wqe_stalls_ = counter("wqe_stalls", "Times that the pipeline waited for a receive WQE");
};

}  // namespace rnicsim::roce
