#include "model/iwarp/outbound.h"

#include <algorithm>

namespace rnicsim::iwarp {
namespace {

using abi::CompletionStatus;
using abi::WqeOpcode;
using wire::Ddp;
using wire::RdmapOpcode;
using Code = wire::TerminateCode;

// Some NICs refuse STag 0 even in an empty message.
constexpr std::uint32_t unused_stag = 1;

bool is_local(WqeOpcode opcode) {
    return opcode == WqeOpcode::local_invalidate || opcode == WqeOpcode::register_key ||
           opcode == WqeOpcode::bind_window;
}

bool is_answered(WqeOpcode opcode) { return opcode == WqeOpcode::read || is_atomic(opcode); }
bool is_write(WqeOpcode opcode) { return opcode == WqeOpcode::write || opcode == WqeOpcode::write_imm; }

RdmapOpcode send_opcode(const Work& work) {
    if (work.opcode == WqeOpcode::send)
        return work.solicited ? RdmapOpcode::send_solicited : RdmapOpcode::send;
    return work.solicited ? RdmapOpcode::send_solicited_invalidate : RdmapOpcode::send_invalidate;
}

wire::AtomicRequest atomic_request(const Work& work, std::uint32_t id) {
    constexpr std::uint64_t all = ~std::uint64_t{0};
    using wire::AtomicRequest;
    if (work.opcode == WqeOpcode::fetch_add)
        return {AtomicRequest::fetch_add, id, work.remote_stag, work.remote_offset, work.operand, 0, 0, all};
    return {AtomicRequest::compare_swap,
            id,
            work.remote_stag,
            work.remote_offset,
            work.operand,
            all,
            work.compare,
            all};
}

}  // namespace

void Outbound::post(const Work& work) { entries_.push({work}); }

// The next work request, unless something holds it back.
const Work* Outbound::startable() const {
    if (running_local_ || halted_ || next_ - oldest_ == entries_.size()) return nullptr;
    const Work& work = entry(next_).work;
    if (work.fault != CompletionStatus::success) return nullptr;
    if (work.fence && (work.opcode == WqeOpcode::local_invalidate ? next_ != oldest_ : awaits_response()))
        return nullptr;
    const std::uint32_t outstanding = awaited_.size() + (awaits_ready_answer_ ? 1 : 0);
    return is_answered(work.opcode) && outstanding >= depths_.ord ? nullptr : &work;
}

bool Outbound::has_local() const {
    const Work* work = startable();
    return work != nullptr && is_local(work->opcode);
}

std::uint32_t Outbound::take_local() {
    running_local_ = true;
    return next_++;
}

void Outbound::finish(std::uint32_t wqe, CompletionStatus status) {
    Entry& own = entry(wqe);
    own.finished = true;
    own.work.fault = status;
    running_local_ = running_local_ && wqe + 1 != next_;
    if (status == CompletionStatus::success) return;
    halted_ = true;
    if (turn_ == Turn::request) {
        within_message_ = immediate_due_ = false;
        offset_ = 0;
    }
}

bool Outbound::requests() const {
    if (within_message_) return turn_ == Turn::request;
    const Work* work = startable();
    return work != nullptr && !is_local(work->opcode);
}

bool Outbound::responds() const {
    if (within_message_) return turn_ == Turn::response;
    return !responses_.empty() && responses_.front().known;
}

Departure Outbound::take_segment(std::uint32_t longest_ulpdu) {
    if (!within_message_)
        turn_ = responds() && (turn_ == Turn::request || !requests()) ? Turn::response : Turn::request;
    Departure departure = turn_ == Turn::request ? take_request(longest_ulpdu) : take_response(longest_ulpdu);
    within_message_ = !departure.header.last || immediate_due_;
    return departure;
}

void Outbound::cut(Departure& departure, std::uint32_t total, std::uint32_t longest_ulpdu) {
    departure.length = std::min(total - offset_, longest_ulpdu - departure.header.size());
    departure.header.offset += offset_;
    departure.header.last = offset_ + departure.length == total;
    departure.source += offset_;
    offset_ = departure.header.last ? 0 : offset_ + departure.length;
}

void Outbound::number(Ddp& header) {
    if (header.tagged) return;
    header.msn = msn_[header.queue];
    if (header.last) ++msn_[header.queue];
}

Departure Outbound::take_request(std::uint32_t longest_ulpdu) {
    Entry& own = entry(next_);
    const Work& work = own.work;
    Departure departure{.wqe = next_};
    Ddp& header = departure.header;
    if (immediate_due_) {
        immediate_due_ = false;
        header = Ddp::of(work.solicited ? RdmapOpcode::immediate_solicited : RdmapOpcode::immediate);
        departure.body = wire::encode_immediate(work.immediate);
    } else if (is_write(work.opcode)) {
        header = {.tagged = true, .stag = work.remote_stag, .offset = work.remote_offset};
        cut(departure, work.length, longest_ulpdu);
        immediate_due_ = header.last && work.opcode == WqeOpcode::write_imm;
    } else if (work.opcode == WqeOpcode::read) {
        header = Ddp::of(RdmapOpcode::read_request);
        departure.body = wire::encode_body(wire::ReadRequest{work.sink_stag, work.sink_offset, work.length,
                                                             work.remote_stag, work.remote_offset});
    } else if (is_atomic(work.opcode)) {
        header = Ddp::of(RdmapOpcode::atomic_request);
        departure.body = wire::encode_body(atomic_request(work, next_));
    } else {
        header = Ddp::of(send_opcode(work));
        if (work.opcode == WqeOpcode::send_invalidate) header.stag = work.immediate;
        cut(departure, work.length, longest_ulpdu);
    }
    number(header);
    own.msn = header.msn;
    if (!header.last || immediate_due_) return departure;
    departure.ends_work = !is_answered(work.opcode);
    if (is_answered(work.opcode)) awaited_.push(next_);
    ++next_;
    return departure;
}

Departure Outbound::take_response(std::uint32_t longest_ulpdu) {
    const Response& response = responses_.front();
    const wire::ReadRequest& read = response.read;
    Departure departure{.response = true, .source = read.source_offset, .stag = read.source_stag};
    if (response.atomic) {
        departure.header = Ddp::of(RdmapOpcode::atomic_response);
        departure.body = wire::encode_body(*response.atomic);
        number(departure.header);
    } else {
        departure.header = {.opcode = RdmapOpcode::read_response,
                            .tagged = true,
                            .stag = read.sink_stag,
                            .offset = read.sink_offset};
        cut(departure, read.size, longest_ulpdu);
    }
    if (departure.header.last) {
        responses_.pop();
        ++first_response_;
    }
    return departure;
}

Departure Outbound::ready_message(RdmapOpcode opcode) {
    Departure departure{Ddp::of(opcode)};
    if (opcode == RdmapOpcode::write) departure.header.stag = unused_stag;
    if (opcode == RdmapOpcode::read_request) {
        departure.body =
            wire::encode_body(wire::ReadRequest{.sink_stag = unused_stag, .source_stag = unused_stag});
        awaits_ready_answer_ = true;
    }
    number(departure.header);
    return departure;
}

std::uint32_t Outbound::respond_later(std::uint32_t atomic_id) {
    responses_.push({{}, wire::AtomicResponse{atomic_id}, false});
    return first_response_ + responses_.size() - 1;
}

void Outbound::resolve(std::uint32_t response, std::uint64_t original) {
    Response& own = responses_[response - first_response_];
    if (own.atomic) own.atomic->original = original;
    own.known = true;
}

Outbound::Match Outbound::match(const Ddp& read_response, std::uint32_t length) const {
    constexpr Work ready_read{WqeOpcode::read};
    const Work* work = awaits_ready_answer_ ? &ready_read
                       : awaits_response()  ? &entry(awaited_.front()).work
                                            : nullptr;
    if (work == nullptr || work->opcode != WqeOpcode::read)
        return {Objection{Code::unexpected_opcode, "no READ awaits it"}};
    if (length != 0 && work->length != 0 && read_response.stag != work->sink_stag)
        return {Objection{Code::tagged_invalid_stag, "its STag is not the one that the READ named"}};
    const std::uint32_t missing = work->length - answered_;
    if (length > missing || (read_response.last && length != missing) ||
        (length != 0 && read_response.offset != work->sink_offset + answered_)) {
        return {Objection{Code::tagged_bounds, "its offset or length does not fit the READ"}};
    }
    if (awaits_ready_answer_) return {};
    return {{}, awaited_.front()};
}

Outbound::Match Outbound::match(const wire::AtomicResponse& response) const {
    if (awaits_ready_answer_ || !awaits_response() || !is_atomic(entry(awaited_.front()).work.opcode))
        return {Objection{Code::unexpected_opcode, "no atomic awaits it"}};
    if (response.id != awaited_.front())
        return {Objection{Code::stream_catastrophic, "its request id is not that of the oldest atomic"}};
    return {{}, awaited_.front()};
}

void Outbound::responded(std::uint32_t length, bool last) {
    answered_ = last ? 0 : answered_ + length;
    if (!last) return;
    if (awaits_ready_answer_) {
        awaits_ready_answer_ = false;
    } else {
        entry(awaited_.pop()).finished = true;
    }
}

std::optional<CompletionStatus> Outbound::take_completion(std::uint64_t acknowledged) {
    if (entries_.empty()) return {};
    const Entry& oldest = entries_.front();
    const CompletionStatus status = oldest.work.fault;
    if (status == CompletionStatus::success && !oldest.finished &&
        (oldest.position == not_handed || oldest.position > acknowledged)) {
        return {};
    }
    // After a failure the stream is over, so what is left of that work request does not matter.
    if (status != CompletionStatus::success) {
        halted_ = true;
        awaited_.clear();
    }
    entries_.pop();
    ++oldest_;
    return status;
}

std::optional<std::uint32_t> Outbound::find(const Ddp& header) const {
    for (std::uint32_t i = 0; i < entries_.size() && i <= next_ - oldest_; ++i) {
        const Work& work = entries_[i].work;
        const std::uint32_t queue = is_answered(work.opcode) ? wire::request_queue : wire::send_queue;
        const bool named = header.tagged
                               ? header.opcode == RdmapOpcode::write && is_write(work.opcode) &&
                                     header.stag == work.remote_stag &&
                                     header.offset - work.remote_offset < work.length
                               : header.queue == queue && header.msn != 0 && header.msn == entries_[i].msn;
        if (named) return oldest_ + i;
    }
    return {};
}

}  // namespace rnicsim::iwarp
