#include "model/nic/blocks/gather.h"

namespace rnicsim::nic {

void Gather::start(Ticket&& ticket, const Mapping& mapping) {
    const std::uint64_t number = first_job_ + jobs_.size();
    const Job& job = jobs_.emplace(std::move(ticket), core_.now(), mapping.ready,
                                   static_cast<std::uint32_t>(mapping.pieces.size()));
    const auto order = job.ticket.kind == Ticket::Kind::request ? pcie::Order::relaxed : pcie::Order::strict;
    std::uint32_t offset = 0;
    for (const Mapping::Piece& piece : mapping.pieces) {
        core_.dma.read(mapping.ready,
                       {piece.address, piece.length, offset, job.ticket.packet,
                        sim::Callback<pcie::Transfer&>::to<&Gather::arrived>(this), number, order});
        offset += piece.length;
    }
    if (has_finished_job()) [[unlikely]] {
        advance();
    }
}

[[gnu::flatten, gnu::hot]] void Gather::arrived(pcie::Transfer& transfer) {
    Job& job = jobs_[static_cast<std::uint32_t>(transfer.tag - first_job_)];
    --job.reads;
    job.failed = job.failed || transfer.failed;
    advance();
}

void Gather::advance() {
    while (has_finished_job()) {
        Job job = jobs_.pop();
        ++first_job_;
        if (job.failed) {
            unreadable_(job.ticket);
        } else {
            if (core_.follower != nullptr) core_.follower->gathered(job.ticket, job.granted, job.ready);
            gathered_.pass(job.ready, std::move(job.ticket));
        }
    }
}

}  // namespace rnicsim::nic
