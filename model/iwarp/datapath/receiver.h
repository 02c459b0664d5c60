// The receive pipeline behind TCP: checks each DDP segment, places its data and completes what it ends.
#pragma once

#include "model/iwarp/datapath/atomic_unit.h"
#include "model/nic/blocks/key_operations.h"
#include "model/nic/blocks/scatter.h"

namespace rnicsim::iwarp {

// Nothing of a segment reaches memory before its CRC, its headers and its whole range have passed.
class Receiver : public sim::Block {
public:
    Receiver(nic::Core& core, nic::Translator& translator, nic::KeyOperations& keys, nic::WorkQueues& queues,
             AtomicUnit& atomics, Lifecycle& lifecycle);

    // Takes the FPDUs that TCP has ready, until one has to wait for a receive WQE.
    void drain(Connection& connection);
    // The connections that have come to wait since the last call.
    void take_stalled(std::vector<nic::Ref>& into) { std::swap(into, stalled_); }

    std::uint64_t accepted() const { return accepted_; }

private:
    struct Segment {
        Connection& connection;
        nic::Qp& qp;
        const Ulpdu& ulpdu;
        wire::Ddp header;
        const std::uint8_t* body;
        std::uint32_t length;  // of the body
    };

    // False if it has to wait.
    bool take(Connection& connection, const Ulpdu& ulpdu);
    void dispatch(const Segment& segment);
    void take_ready_message(const Segment& segment);
    void take_send(const Segment& segment);
    void take_write(const Segment& segment);
    void take_read_request(const Segment& segment);
    void take_atomic_request(const Segment& segment);
    void take_read_response(const Segment& segment);
    void take_atomic_response(const Segment& segment);

    bool admits_request(const Segment& segment);
    bool permits(const Segment& segment, const nic::Access& access);
    void place(const Segment& segment, pcie::Order order);
    void refuse(const Segment& segment, wire::TerminateCode code, std::string_view why);
    void refuse_framing(Connection& connection, wire::TerminateCode code, std::string_view why);
    void fail_receive(const Segment& segment, abi::CompletionStatus status, wire::TerminateCode code,
                      std::string_view why);
    void fail_send(const Segment& segment, Lifecycle::Blame blame, std::string_view why);

    nic::Core& core_;
    nic::Translator& translator_;
    nic::KeyOperations& keys_;
    nic::WorkQueues& queues_;
    AtomicUnit& atomics_;
    Lifecycle& lifecycle_;
    nic::Mapping mapping_;
    nic::Scatter scatter_{core_, queues_};
    std::vector<nic::Ref> stalled_;

    std::uint64_t& accepted_ = counter("accepted", "DDP segments whose headers were in order");
    std::uint64_t& crc_errors_ = counter("crc_errors", "FPDUs with a wrong CRC");
    std::uint64_t& not_ready_ = counter("not_ready", "Messages that found no receive");
    std::uint64_t& refused_ = counter("refused", "FPDUs that ended their stream, for these or other reasons");
    std::uint64_t& wqe_stalls_ = counter("wqe_stalls", "Times that a connection waited for a receive WQE");
};

}  // namespace rnicsim::iwarp
