// Reads the payloads of outgoing packets from host memory.
#pragma once

#include "model/nic/blocks/ticket.h"
#include "model/nic/blocks/translator.h"

namespace rnicsim::nic {

// Packets leave it in the order in which they came; their cache misses and DMA reads overlap.
class Gather {
public:
    // Each packet goes to one of the two handlers.
    Gather(Core& core, sim::Callback<Ticket&> gathered, sim::Callback<Ticket&> unreadable)
        : core_(core), unreadable_(unreadable), gathered_(core.scheduler(), gathered) {}

    // Without pieces the packet only keeps its place.
    void start(Ticket&& ticket, const Mapping& mapping = {});

private:
    struct Job {
        Ticket ticket;
        Time granted{};
        Time ready{};
        std::uint32_t reads = 0;  // still under way
        bool failed = false;
    };

    void arrived(pcie::Transfer& transfer);
    bool has_finished_job() const { return !jobs_.empty() && jobs_.front().reads == 0; }
    void advance();

    Core& core_;
    sim::Callback<Ticket&> unreadable_;
    sim::Fifo<Job> jobs_;
    std::uint64_t first_job_ = 0;
    sim::DelayLine<Ticket> gathered_;
};

}  // namespace rnicsim::nic
