#include "model/roce/requester.h"

#include <algorithm>
#include <array>
#include <utility>

namespace rnicsim::roce {
namespace {

constexpr std::uint8_t unlimited_rnr_retries = 7;

// By WQE opcode: the middle, first, last and only packet of a message.
constexpr std::array<std::array<Opcode, 4>, 10> packet_opcodes = {{
    {Opcode::send_middle, Opcode::send_first, Opcode::send_last, Opcode::send_only},
    {Opcode::send_middle, Opcode::send_first, Opcode::send_last_imm, Opcode::send_only_imm},
    {Opcode::write_middle, Opcode::write_first, Opcode::write_last, Opcode::write_only},
    {Opcode::write_middle, Opcode::write_first, Opcode::write_last_imm, Opcode::write_only_imm},
    {Opcode::read_request, Opcode::read_request, Opcode::read_request, Opcode::read_request},
    {Opcode::compare_swap, Opcode::compare_swap, Opcode::compare_swap, Opcode::compare_swap},
    {Opcode::fetch_add, Opcode::fetch_add, Opcode::fetch_add, Opcode::fetch_add},
    {Opcode::send_middle, Opcode::send_first, Opcode::send_last_invalidate, Opcode::send_only_invalidate},
    {Opcode::flush, Opcode::flush, Opcode::flush, Opcode::flush},
    {Opcode::atomic_write, Opcode::atomic_write, Opcode::atomic_write, Opcode::atomic_write},
}};

bool fetches(abi::WqeOpcode opcode) {
    using enum abi::WqeOpcode;
    return opcode == read || opcode == compare_swap || opcode == fetch_add || opcode == flush ||
           opcode == atomic_write;
}

CompletionStatus status_of(wire::NakCode code) {
    switch (code) {
        case wire::NakCode::invalid_request:
            return CompletionStatus::remote_invalid_request;
        case wire::NakCode::remote_access:
            return CompletionStatus::remote_access;
        case wire::NakCode::remote_operational:
            return CompletionStatus::remote_operation;
        default:
            return CompletionStatus::bad_response;
    }
}

}  // namespace

void Requester::start_at(Psn psn) {
    unacknowledged_ = next_ = sent_end_ = awaited_end_ = repeated_end_ = posted_end_ = psn.value();
}

void Requester::hold(bool held, EngineResponse& out) {
    held_ = held;
    fail_if_due(out);
}

[[gnu::cold, gnu::noinline]] void Requester::abandon() {
    work_.clear();
    cursor_ = fetches_ = 0;
    running_local_.reset();
    held_ = false;
    abandoned_ = true;
    start_at(Psn(sent_end_));
}

void Requester::post(const Post& post, EngineResponse& out) {
    if (std::exchange(abandoned_, false)) oldest_wqe_ = post.wqe;
    const Sequence first = posted_end_;
    const bool local = static_cast<std::size_t>(post.opcode) >= packet_opcodes.size();
    if (!local) posted_end_ += attributes_.packets_for(post.length);
    work_.emplace(first, posted_end_, post, fetches(post.opcode));
    fail_if_due(out);
}

bool Requester::can_send() const {
    if (paused() || cursor_ == work_.size() || running_local_) return false;
    const Work& work = work_[cursor_];
    if (work.post.fault != CompletionStatus::success || (held_ && !begun(work))) return false;
    if (work.post.fence && (work.post.opcode == abi::WqeOpcode::local_invalidate ? cursor_ : fetches_) > 0) {
        return false;
    }
    if (work.fetches && fetches_ >= attributes_.max_rd_atomic) return false;
    return (work.fetches ? work.end : next_ + 1) - unacknowledged_ <= Psn::half_range;
}

void Requester::grant(EngineResponse& out) {
    if (!can_send()) [[unlikely]] {
        return;
    }
    const Work& work = work_[cursor_];
    if (work.local()) [[unlikely]] {
        running_local_ = oldest_wqe_ + cursor_;
        out.departure = Departure{.wqe = *running_local_, .local = true};
        return;
    }
    const auto position = static_cast<std::uint32_t>(next_ - work.first);
    const std::uint32_t offset = position << attributes_.log_mtu;
    const bool last = work.fetches || next_ + 1 == work.end;
    const Departure& packet = out.departure.emplace(Departure{
        .opcode = packet_opcodes[static_cast<std::size_t>(work.post.opcode)]
                                [(position == 0 ? 1U : 0U) + (last ? 2U : 0U)],
        .ack_request =
            attributes_.reliable() && (last || (position + 1) % attributes_.ack_request_interval == 0),
        .repeated = next_ < sent_end_,
        .psn = Psn(next_),
        .wqe = oldest_wqe_ + cursor_,
        .offset = offset,
        .length = last ? work.post.length - offset : attributes_.mtu(),
        .completes = last && !attributes_.reliable(),
    });

    next_ = last ? work.end : next_ + 1;
    sent_end_ = std::max(sent_end_, next_);
    if (work.fetches) ++fetches_;
    if (last) {
        ++cursor_;
        pass_done_work();
    }
    if (packet.ack_request) {
        awaited_end_ = next_;
        if (waiting_ == Waiting::nothing) wait_for(Waiting::ack, out);
    }
}

// A local operation runs once, however often the packets around it are repeated.
void Requester::pass_done_work() {
    while (cursor_ < work_.size() && work_[cursor_].done) ++cursor_;
}

void Requester::finish_local(const LocalResult& result, EngineResponse& out) {
    if (!running_local_) return;
    Work& work = work_[*std::exchange(running_local_, std::nullopt) - oldest_wqe_];
    work.post.fault = result.status;
    work.done = result.status == CompletionStatus::success;
    pass_done_work();
    if (work_.front().done) retire(out);
    fail_if_due(out);
}

void Requester::sent(const Departed& sent, EngineResponse& out) {
    while (sent.wqe - oldest_wqe_ < cursor_) advance_to(work_.front().end, out);
    fail_if_due(out);
}

[[gnu::noinline]] void Requester::receive(const Arrival& packet, EngineResponse& out) {
    const Sequence sequence = unacknowledged_ + packet.psn.since(Psn(unacknowledged_));
    if (sequence >= sent_end_) {
        out.verdict = Verdict::stale;
        return;
    }
    if (packet.opcode == Opcode::acknowledge) {
        receive_ack(sequence, packet.aeth, out);
    } else {
        receive_data(sequence, packet, out);
    }
    fail_if_due(out);
}

void Requester::receive_ack(Sequence sequence, const wire::Aeth& aeth, EngineResponse& out) {
    if (aeth.kind == wire::AckKind::reserved) {
        out.verdict = Verdict::stale;
        return;
    }
    out.verdict = Verdict::acknowledged;
    const bool positive = aeth.kind == wire::AckKind::ack;
    const auto code = static_cast<wire::NakCode>(aeth.code);
    if (!acknowledge_before(positive ? sequence + 1 : sequence, out)) {
        // The ACK of a repeated packet names the responder's newest PSN, so it proves no further loss.
        if (!positive || unacknowledged_ >= repeated_end_) go_back(Setback::missing_response, out);
    } else if (aeth.kind == wire::AckKind::rnr_nak) {
        receive_rnr_nak(aeth.code, out);
    } else if (!positive && code == wire::NakCode::sequence_error) {
        go_back(Setback::sequence_nak, out);
    } else if (!positive) {
        out.error = status_of(code);
    }
}

void Requester::receive_rnr_nak(std::uint8_t code, EngineResponse& out) {
    if (waiting_ == Waiting::rnr) return;
    out.setback = Setback::rnr_nak;
    if (attributes_.rnr_retry != unlimited_rnr_retries && rnr_retries_++ >= attributes_.rnr_retry) {
        out.error = CompletionStatus::rnr_retry_exceeded;
        return;
    }
    retries_ = 0;  // the peer is evidently alive
    move_cursor(0);
    wait_for(Waiting::rnr, out, code);
}

void Requester::receive_data(Sequence sequence, const Arrival& packet, EngineResponse& out) {
    if (!acknowledge_before(sequence, out)) {
        out.verdict = Verdict::gap;
        go_back(Setback::missing_response, out);
        return;
    }
    const Work& work = work_.front();
    if (!fits(work, packet)) {
        out.verdict = Verdict::bad_response;
        out.error = CompletionStatus::bad_response;
        return;
    }
    out.verdict = Verdict::accepted;
    out.wqe = oldest_wqe_;
    out.offset = static_cast<std::uint32_t>(sequence - work.first) << attributes_.log_mtu;
    advance_to(sequence + 1, out);
}

// First and Middle are alike here: the answer to a repeated READ may begin with either.
bool Requester::fits(const Work& work, const Arrival& packet) const {
    const wire::OpcodeInfo& info = wire::info(packet.opcode);
    if (info.operation == wire::Operation::atomic_ack) return work.atomic();
    // The answer to a FLUSH or an ATOMIC WRITE is that to an empty READ.
    const bool last = unacknowledged_ + 1 == work.end;
    const auto offset = static_cast<std::uint32_t>(unacknowledged_ - work.first) << attributes_.log_mtu;
    return work.fetches && !work.atomic() && info.last == last &&
           packet.payload_length == (last ? work.post.length - offset : attributes_.mtu());
}

// False if a READ or atomic is in the way: the responder is past it, so its response was lost.
bool Requester::acknowledge_before(Sequence end, EngineResponse& out) {
    while (unacknowledged_ < end) {
        if (work_.front().fetches) return false;
        advance_to(std::min(end, work_.front().end), out);
    }
    return true;
}

// Within the oldest work, or to its end.
void Requester::advance_to(Sequence sequence, EngineResponse& out) {
    unacknowledged_ = sequence;
    next_ = std::max(next_, sequence);
    retries_ = rnr_retries_ = 0;
    gone_back_ = false;
    if (sequence == work_.front().end) retire(out);
    if (waiting_ != Waiting::rewind) wait_for(awaited_end_ > sequence ? Waiting::ack : Waiting::nothing, out);
}

// The oldest work, and the local operations behind it that have only been waiting for their turn.
void Requester::retire(EngineResponse& out) {
    do {
        const Work work = work_.pop();
        ++oldest_wqe_;
        ++out.completed;
        if (cursor_ > 0) {
            --cursor_;
            if (work.fetches) --fetches_;
        }
    } while (!work_.empty() && work_.front().done);
}

void Requester::go_back(Setback cause, EngineResponse& out) {
    if (gone_back_ || waiting_ == Waiting::rnr) return;
    out.setback = cause;
    if (!spend_retry(out)) return;
    gone_back_ = true;
    move_cursor(0);
    if (waiting_ != Waiting::rewind) wait_for(Waiting::rewind, out);
}

void Requester::expire(const Expiry& expiry, EngineResponse& out) {
    if (expiry.generation != timer_generation_) return;  // restarted while this was on its way
    const Waiting waited = std::exchange(waiting_, Waiting::nothing);
    if (waited != Waiting::ack) return;
    out.setback = Setback::timeout;
    if (!spend_retry(out)) return;
    gone_back_ = false;
    move_cursor(0);
}

bool Requester::spend_retry(EngineResponse& out) {
    if (retries_++ < attributes_.retry_count) return true;
    out.error = CompletionStatus::retry_exceeded;
    return false;
}

void Requester::fault(const SendFault& fault, EngineResponse& out) {
    const std::uint32_t position = fault.wqe - oldest_wqe_;
    if (position >= work_.size()) return;  // an earlier copy got through
    work_[position].post.fault = fault.status;
    if (position < cursor_) move_cursor(position);
    fail_if_due(out);
}

void Requester::move_cursor(std::uint32_t position) {
    cursor_ = position;
    next_ = std::max(unacknowledged_, work_[position].first);
    awaited_end_ = std::min(awaited_end_, next_);
    repeated_end_ = sent_end_;
    fetches_ = 0;
    for (std::uint32_t i = 0; i < position; ++i) fetches_ += work_[i].fetches ? 1 : 0;
}

void Requester::wait_for(Waiting what, EngineResponse& out, std::uint8_t code) {
    if (what == Waiting::ack && attributes_.timeout == 0) what = Waiting::nothing;
    constexpr std::array actions = {TimerAction::stop, TimerAction::ack_timeout, TimerAction::rnr_wait,
                                    TimerAction::rewind};
    waiting_ = what;
    out.timer = actions[static_cast<std::size_t>(what)];
    out.timer_code = what == Waiting::ack ? attributes_.timeout : code;
    out.timer_generation = ++timer_generation_;
}

// Work that cannot be done fails only after all before it has completed.
void Requester::fail_if_due(EngineResponse& out) const {
    if (out.error != CompletionStatus::success || work_.empty()) return;
    const Work& work = work_.front();
    if (held_ && !begun(work)) return;
    out.error = work.post.fault;
    if (out.error == CompletionStatus::success && work.fetches && attributes_.max_rd_atomic == 0) {
        out.error = CompletionStatus::local_qp_operation;  // it could never start
    }
}

}  // namespace rnicsim::roce
