// The packets from one address to one QP: requests of its peer, and responses to its own.
#pragma once

#include "traces/check/roce/sequence.h"

namespace rnicsim::check {

// Without a connection manager nothing announces that a QP number is used again. So after a break in the
// line of PSNs, a contradiction waits for the responder: if its MSN has begun anew, so has the connection.
class Flow {
public:
    // How well it is known that `partner` is the same connection's other direction.
    enum class Pairing : std::uint8_t { none, tentative, inferred, sure };
    // What a packet has brought about.
    struct Outcome {
        std::vector<Finding> findings;
        bool restarted = false;  // the owner is to call restart()
    };

    Flow(Context& context, const RocePacket& first);

    void request(const RocePacket& packet, Outcome& outcome);
    // A response to this flow's requests, which came in the partner.
    Sequence::Arrival response(const RocePacket& packet, Outcome& outcome);
    void finish(Outcome& outcome);
    // Keeps what has come since `since`, and returns the tally of what came before.
    Tally restart(std::uint64_t since);

    Sequence& sequence() { return *sequence_; }
    const Sequence& sequence() const { return *sequence_; }
    // When and in which frame the line of PSNs broke, while that may yet prove a new connection.
    std::optional<std::pair<std::uint64_t, std::uint64_t>> broke() const;
    // When its present run of requests began, while they may prove to be for another QP than the partner.
    std::optional<std::uint64_t> unsettled_since() const { return break_ ? break_->time : first_request_; }
    bool may_be_answered_by(wire::Psn psn) const;

    FlowKey key;
    wire::Service service;
    std::uint16_t source_port;
    wire::Psn first_psn;
    std::uint64_t first_frame;
    std::uint64_t first_seen;
    std::uint64_t last_seen = 0;
    std::uint64_t last_request = 0;
    Tally tally;
    Flow* partner = nullptr;
    Pairing pairing = Pairing::none;
    std::optional<Finding> if_paired;  // waits for a tentative pairing to hold

    bool managed = false;        // a connection manager has opened it, and not closed it
    bool may_be_reused = false;  // so that even a request in line may begin a new connection
    bool selective = false;
    bool multipath = false;
    std::string_view state;
    std::optional<std::vector<std::string>> agreed_ece;

private:
    struct Break {
        std::uint64_t time = 0;
        std::uint64_t frame = 0;
        wire::Psn from;  // the least PSN since
        wire::Psn until;
        wire::Psn was_next;
        std::optional<std::uint32_t> old_msn;
        std::uint32_t old_requests = 0;
        std::uint32_t starts = 0;  // of messages since, repeated ones included
        bool after_gaps = false;
        Tally before;
        Tally since;  // as if all of it were new
        std::optional<Finding> held;
    };

    // Stale and missing packets can then fake any evidence about the break.
    bool is_murky() const {
        return (may_be_reused && !context_.options.complete) || break_->after_gaps || context_.cuts_headers;
    }
    void note_break(const RocePacket& packet);
    void hold(Finding finding);
    void judge_break(const RocePacket& response, bool matched, Outcome& outcome);

    Context& context_;
    std::optional<Sequence> sequence_;
    std::optional<Break> break_;
    std::optional<std::uint64_t> first_request_;  // until a response has matched
};

}  // namespace rnicsim::check
