// Finds the memory and the receive that a request is for, and whether it may use them. Changes nothing.
#pragma once

#include "model/nic/blocks/key_operations.h"
#include "model/roce/datapath/sequencer.h"

namespace rnicsim::roce {

inline bool needs_receive(const wire::OpcodeInfo& info) {
    return info.operation == wire::Operation::send || info.imm;
}

struct Ruling {
    Admission admission = Admission::ok;
    bool awaits_wqe = false;  // the receive is posted but not yet fetched: ask again later
    std::uint32_t pd = 0;
    nic::Srq* srq = nullptr;
    const nic::Wqe* receive = nullptr;
    std::uint32_t offset = 0;             // of the payload in the receive
    nic::Access access;                   // by the request's own key, or the one that was refused
    const nic::MemoryKey* key = nullptr;  // that allows `access`, unless that is of no bytes
};

// A receive's buffers belong to the PD of its queue.
inline std::uint32_t buffer_pd(const nic::Qp& qp, const Ruling& ruling) {
    return ruling.srq != nullptr ? ruling.srq->pd : qp.pd;
}

class Admitter {
public:
    Admitter(nic::Objects& objects, const nic::Translator& translator, const nic::KeyOperations& keys)
        : objects_(objects), translator_(translator), keys_(keys) {}

    // The ruling's pointers hold only until the queues or keys next change.
    void rule(const nic::Qp& qp, const Connection::State& state, const wire::Packet& packet,
              Ruling& ruling) const;
    // Why the engine gave a verdict against the packet.
    std::string explain(const nic::Qp& qp, const wire::Packet& packet, const Ruling& ruling,
                        Verdict verdict) const;

private:
    bool find_srq(const nic::Qp& qp, const wire::Packet& packet, Ruling& ruling) const;
    Admission check_receive(const nic::Qp& qp, const wire::Packet& packet, Ruling& ruling) const;
    Admission check_memory(const nic::Qp& qp, const Connection::State& state, const wire::Packet& packet,
                           Ruling& ruling) const;

    nic::Objects& objects_;
    const nic::Translator& translator_;
    const nic::KeyOperations& keys_;
};

}  // namespace rnicsim::roce
