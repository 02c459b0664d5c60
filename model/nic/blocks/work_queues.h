// The life of WQEs on the NIC: fetched or pushed, held while the transport works on them, completed.
#pragma once

#include "model/nic/blocks/completions.h"
#include "model/nic/blocks/shared_queues.h"
#include "model/nic/blocks/transport.h"

namespace rnicsim::nic {

class WorkQueues : public sim::Block {
public:
    WorkQueues(Core& core, Completions& completions, Events& events);
    void attach(Transport& transport) { transport_ = &transport; }
    SharedQueues& shared() { return shared_; }

    // Software has posted up to `producer`. False if that is more than the queue holds.
    bool announce(Qp& qp, WorkQueue& queue, std::uint32_t producer);
    // A send WQE that came by MMIO. If it cannot be used at once it serves as a doorbell.
    bool push(Qp& qp, wire::PacketPtr buffer, std::uint32_t size);
    // The transport has begun this send, which makes room to fetch another.
    void started(Qp& qp, std::uint32_t index);

    // These end the oldest WQE of a queue, or the one that the QP has claimed from an SRQ.
    // The entry says all but which WQE it is.
    void complete_send(Qp& qp, abi::CompletionStatus status);
    void complete_receive(Qp& qp, abi::Cqe entry);
    // Flushes a claimed WQE, so that the SRQ's owner gets its buffer back.
    void release_claim(Qp& qp);

    // Enters the sqe state, where every send is flushed.
    void flush_sends(Qp& qp);
    // Enters the error state, where every WQE is flushed.
    void flush(Qp& qp);
    // The same, with an event and the transport told, for a failure that no completion reports.
    void fail(Qp& qp);

private:
    bool follows(const Qp& qp, const WorkQueue& queue) const {
        return core_.follower != nullptr && &queue == &qp.send;
    }
    void fetch(Qp& qp, WorkQueue& queue);
    void read_ahead(Qp& qp, WorkQueue& queue);
    void sends_arrived(pcie::Transfer& transfer);
    void receives_arrived(pcie::Transfer& transfer);
    void take_batch(pcie::Transfer& transfer, WorkQueue Qp::*which);
    void take(Qp& qp, WorkQueue& queue, Wqe wqe, std::uint32_t room);
    void retire(Qp& qp, WorkQueue& queue, const abi::Cqe* entry);
    void flush(Qp& qp, WorkQueue& queue);
    void cq_broke(Cq& cq);
    void srq_fetched(Srq& srq);

    Core& core_;
    Completions& completions_;
    Events& events_;
    Transport* transport_ = nullptr;
    SharedQueues shared_;

    std::uint64_t& fetched_ = counter("fetched", "WQEs read by DMA");
    std::uint64_t& pushed_ = counter("pushed", "WQEs taken from a push, with no DMA read");
    std::uint64_t& malformed_ = counter("malformed", "WQEs that broke the layout or could not be read");
    std::uint64_t& flushed_ = counter("flushed", "WQEs flushed by a QP in error");
};

}  // namespace rnicsim::nic
