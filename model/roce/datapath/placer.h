// Puts the data of accepted packets into host memory, and completes the receives that they use.
#pragma once

#include "model/nic/blocks/scatter.h"
#include "model/roce/datapath/admitter.h"

namespace rnicsim::roce {

class Placer {
public:
    Placer(nic::Core& core, nic::Translator& translator, nic::KeyOperations& keys, nic::WorkQueues& queues)
        : core_(core), translator_(translator), keys_(keys), queues_(queues) {}

    // A SEND or WRITE whose ruling is `ok`.
    void place_request(nic::Qp& qp, Connection::State& state, const wire::PacketPtr& packet,
                       const Ruling& ruling);
    // The data of a READ or atomic, or else the access that was refused.
    std::optional<nic::Access> place_response(nic::Qp& qp, const EngineResponse& response,
                                              wire::PacketPtr packet);
    // Ends the ruling's receive with an error.
    void fail_receive(nic::Qp& qp, const Ruling& ruling, CompletionStatus status);

private:
    void use_receive(nic::Qp& qp, std::uint32_t received, const wire::PacketPtr& packet,
                     const Ruling& ruling);
    void claim(nic::Qp& qp, const Ruling& ruling);
    bool place(const nic::Qp& qp, const nic::Wqe& wqe, std::uint32_t pd, std::uint32_t offset,
               const wire::PacketPtr& data, pcie::Order order);

    nic::Core& core_;
    nic::Translator& translator_;
    nic::KeyOperations& keys_;
    nic::WorkQueues& queues_;
    nic::Mapping mapping_;
    nic::Scatter scatter_{core_, queues_};
};

}  // namespace rnicsim::roce
