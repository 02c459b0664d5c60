// Writes the payloads of incoming packets to host memory. They take room in the receive buffer until then.
#pragma once

#include "model/nic/blocks/translator.h"
#include "model/nic/blocks/work_queues.h"

namespace rnicsim::nic {

class Scatter {
public:
    Scatter(Core& core, WorkQueues& queues) : core_(core), queues_(queues) {}

    // Fills the mapping from `offset` of the payload on. The QP fails if memory cannot be reached.
    void write(const Qp& qp, const Mapping& mapping, const wire::PacketPtr& data, pcie::Order order,
               std::uint32_t offset = 0) {
        for (const Mapping::Piece& piece : mapping.pieces) {
            core_.receive_buffer.charge(piece.length);
            core_.dma.write(mapping.ready, {piece.address, piece.length, offset, data,
                                            sim::Callback<pcie::Transfer&>::to<&Scatter::written>(this),
                                            qp.ref.tag(), order});
            offset += piece.length;
        }
    }

private:
    void written(pcie::Transfer& transfer) {
        core_.receive_buffer.refund(transfer.length);
        if (!transfer.failed) return;
        if (Qp* qp = core_.objects.qps.find(Ref::from_tag(transfer.tag))) queues_.fail(*qp);
    }

    Core& core_;
    WorkQueues& queues_;
};

}  // namespace rnicsim::nic
