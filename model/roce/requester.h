// The sending half of a QP: segmentation and, on a reliable one, acknowledgement and go-back-N.
#pragma once

#include "model/roce/attributes.h"
#include "model/roce/transactions.h"
#include "model/sim/fifo.h"

namespace rnicsim::roce {

class Requester {
public:
    explicit Requester(const Attributes& attributes) : attributes_(attributes) {}

    // Only while no work is outstanding.
    void start_at(Psn psn);
    Psn next_psn() const { return Psn(next_); }
    bool can_send() const;
    // While held, only work that has begun goes on.
    void hold(bool held, EngineResponse& out);
    bool has_begun_work() const { return running_local_ || (!work_.empty() && begun(work_.front())); }
    // Forgets all work after a failure; the PSNs go on.
    void abandon();

    // A failure shows as `out.error`; only abandon() may follow.
    void post(const Post& post, EngineResponse& out);
    void grant(EngineResponse& out);
    void receive(const Arrival& packet, EngineResponse& out);
    void expire(const Expiry& expiry, EngineResponse& out);
    void fault(const SendFault& fault, EngineResponse& out);
    void finish_local(const LocalResult& result, EngineResponse& out);
    void sent(const Departed& sent, EngineResponse& out);

private:
    // A PSN that does not wrap: queued work may span more than 24 bits, though what is in flight cannot.
    using Sequence = std::uint64_t;

    struct Work {
        Sequence first = 0;
        Sequence end = 0;
        Post post;
        bool fetches = false;  // only its own response completes it; an ACK does not
        bool done = false;     // a local operation has been carried out

        bool atomic() const {
            return post.opcode == abi::WqeOpcode::compare_swap || post.opcode == abi::WqeOpcode::fetch_add;
        }
        bool local() const { return first == end; }
    };

    enum class Waiting : std::uint8_t { nothing, ack, rnr, rewind };

    void receive_ack(Sequence sequence, const wire::Aeth& aeth, EngineResponse& out);
    void receive_rnr_nak(std::uint8_t code, EngineResponse& out);
    void receive_data(Sequence sequence, const Arrival& packet, EngineResponse& out);
    bool fits(const Work& work, const Arrival& packet) const;
    bool acknowledge_before(Sequence end, EngineResponse& out);
    void advance_to(Sequence sequence, EngineResponse& out);
    void retire(EngineResponse& out);
    void pass_done_work();
    bool begun(const Work& work) const { return work.local() ? work.done : work.first < sent_end_; }
    void go_back(Setback cause, EngineResponse& out);
    bool spend_retry(EngineResponse& out);
    void move_cursor(std::uint32_t position);
    void wait_for(Waiting what, EngineResponse& out, std::uint8_t code = 0);
    void fail_if_due(EngineResponse& out) const;
    bool paused() const { return waiting_ == Waiting::rnr || waiting_ == Waiting::rewind; }

    const Attributes& attributes_;
    sim::Fifo<Work> work_;
    std::uint32_t oldest_wqe_ = 0;
    std::uint32_t cursor_ = 0;                    // the work that holds `next_`
    std::uint32_t fetches_ = 0;                   // READs and atomics before the cursor
    std::optional<std::uint32_t> running_local_;  // its WQE
    bool held_ = false;
    bool abandoned_ = false;

    Sequence unacknowledged_ = 0;
    Sequence next_ = 0;
    Sequence sent_end_ = 0;      // past all that was ever sent
    Sequence awaited_end_ = 0;   // past the last packet that asked for an answer
    Sequence repeated_end_ = 0;  // past all that was sent before the last setback
    Sequence posted_end_ = 0;

    std::uint8_t retries_ = 0;
    std::uint8_t rnr_retries_ = 0;
    bool gone_back_ = false;  // and no progress since: further signs of the same loss are ignored
    Waiting waiting_ = Waiting::nothing;
    std::uint16_t timer_generation_ = 0;
};

}  // namespace rnicsim::roce
