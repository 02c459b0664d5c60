// The front of the transmit pipeline: turns the scheduler's grants into packets and gathers their payload.
#pragma once

#include "model/nic/blocks/gather.h"
#include "model/nic/blocks/key_operations.h"
#include "model/roce/datapath/framer.h"
#include "model/roce/datapath/selective_repeat.h"

namespace rnicsim::roce {

class Transmitter : public sim::Block {
public:
    Transmitter(nic::Core& core, nic::Translator& translator, nic::WorkQueues& queues,
                nic::KeyOperations& keys, Sequencer& sequencer, Framer& framer, SelectiveRepeat& selective);

    // An ACK or NAK, which passes other QPs' packets but none of its own QP's responses.
    void send_reply(nic::Qp& qp, wire::PacketPtr packet);

private:
    void grant(nic::Flow& flow);
    void granted(nic::Qp* qp, const EngineResponse& response, nic::Ticket& ticket);
    bool make_request(nic::Qp& qp, const Departure& departure, nic::Ticket& ticket);
    void refuse(nic::Qp& qp, std::uint32_t wqe);
    bool make_response(nic::Qp& qp, const Departure& departure, nic::Ticket& ticket);
    wire::PacketPtr new_packet(const nic::Qp& qp, const Departure& departure, std::uint32_t payload_length);
    void run_local(nic::Qp& qp, std::uint32_t index);
    void local_done(nic::Qp& qp, CompletionStatus status) { sequencer_.send(qp, LocalResult{status}); }
    void unreadable(nic::Ticket& ticket);

    nic::Core& core_;
    nic::Translator& translator_;
    nic::WorkQueues& queues_;
    nic::KeyOperations& keys_;
    Sequencer& sequencer_;
    Framer& framer_;
    SelectiveRepeat& selective_;
    nic::Mapping mapping_;
    nic::Gather gather_;

    std::uint64_t& faults_ = counter("faults", "Packets not sent because their payload could not be read");
};

}  // namespace rnicsim::roce
