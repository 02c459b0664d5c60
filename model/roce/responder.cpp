#include "model/roce/responder.h"

#include <algorithm>
#include <array>
#include <utility>

namespace rnicsim::roce {
namespace {

using wire::AckKind;
using wire::NakCode;
using wire::Operation;

bool runs_once(Operation operation) {
    return operation == Operation::atomic || operation == Operation::flush ||
           operation == Operation::atomic_write;
}

// It takes one of the responder's resources until its response has gone.
bool is_answered(Operation operation) { return operation == Operation::read || runs_once(operation); }

std::uint32_t access_needed(const Arrival& packet, Operation operation) {
    switch (operation) {
        case Operation::flush:
            return packet.flush_rights;
        case Operation::write:
        case Operation::atomic_write:
            return abi::access::remote_write;
        case Operation::read:
            return abi::access::remote_read;
        case Operation::atomic:
            return abi::access::remote_atomic;
        default:
            return 0;
    }
}

NakCode nak_code(Verdict verdict, Admission admission) {
    if (verdict != Verdict::not_admitted) return NakCode::invalid_request;
    if (admission == Admission::access_error) return NakCode::remote_access;
    return admission == Admission::bad_receive ? NakCode::remote_operational : NakCode::invalid_request;
}

}  // namespace

void Responder::receive(const Arrival& packet, EngineResponse& out) {
    const wire::OpcodeInfo& info = wire::info(packet.opcode);
    if (!attributes_.reliable()) [[unlikely]] {
        receive_unreliable(packet, info, out);
    } else if (packet.psn.precedes(expected_)) {
        out.verdict = Verdict::duplicate;
        repeat(packet, info, out);
    } else if (packet.psn != expected_) [[unlikely]] {
        out.verdict = Verdict::gap;
        if (!std::exchange(nak_sent_, true)) nak(expected_, NakCode::sequence_error, out);
    } else if (out.verdict = validate(packet, info); out.verdict == Verdict::accepted) [[likely]] {
        accept(packet, info, out);
    } else if (out.verdict == Verdict::not_ready) {
        nak_sent_ = true;
        reply(expected_, AckKind::rnr_nak, attributes_.min_rnr_timer, out);
    } else {
        failed_ = true;
        nak(expected_, nak_code(out.verdict, packet.admission), out);
    }
}

// Any packet that starts a message is in sequence. Only a receive that is at fault fails the QP.
[[gnu::noinline]] void Responder::receive_unreliable(const Arrival& packet, const wire::OpcodeInfo& info,
                                                     EngineResponse& out) {
    if (info.first || packet.psn != expected_) open_message_ = Operation::unknown;
    expected_ = packet.psn + 1;
    const bool broken = !info.first && open_message_ == Operation::unknown;
    out.verdict = broken ? Verdict::gap : validate(packet, info);
    if (out.verdict == Verdict::accepted) return follow_message(packet, info);
    open_message_ = Operation::unknown;
    failed_ = out.verdict == Verdict::not_admitted && packet.admission != Admission::access_error;
    if (!failed_) out.reason = std::exchange(out.verdict, Verdict::discarded);
}

Verdict Responder::validate(const Arrival& packet, const wire::OpcodeInfo& info) const {
    if (info.operation == Operation::unknown) return Verdict::bad_opcode;
    if (open_message_ != (info.first ? Operation::unknown : info.operation)) return Verdict::bad_opcode;
    if (!length_is_valid(packet, info)) return Verdict::bad_length;
    const std::uint32_t needed = access_needed(packet, info.operation);
    if ((attributes_.access & needed) != needed) return Verdict::not_enabled;
    if (is_answered(info.operation) && unanswered() >= attributes_.max_dest_rd_atomic)
        return Verdict::too_many_reads;
    const bool word = info.atomic_eth || info.operation == Operation::atomic_write;
    if (word && packet.target.address % 8 != 0) return Verdict::misaligned;
    if (packet.admission == Admission::no_receive) return Verdict::not_ready;
    return packet.admission == Admission::ok ? Verdict::accepted : Verdict::not_admitted;
}

bool Responder::length_is_valid(const Arrival& packet, const wire::OpcodeInfo& info) const {
    const std::uint32_t length = packet.payload_length;
    if (info.operation == Operation::atomic_write) return length == 8 && packet.target.length == 8;
    if (info.reth && !info.feth && packet.target.length > abi::max_message_size) return false;
    if (!info.payload) return length == 0;
    if (info.last ? length > attributes_.mtu() : length != attributes_.mtu()) return false;
    if (!info.first && length == 0) return false;
    if (info.operation != Operation::write) return true;
    const std::uint32_t remaining = info.first ? packet.target.length : write_remaining_;
    return info.last ? length == remaining : length < remaining;
}

std::uint32_t Responder::unanswered() const {
    std::uint32_t count = 0;
    for (std::uint32_t i = 0; i < owed_.size(); ++i) count += owed_[i].repeated ? 0 : 1;
    return count;
}

void Responder::follow_message(const Arrival& packet, const wire::OpcodeInfo& info) {
    open_message_ = info.last ? Operation::unknown : info.operation;
    if (info.operation == Operation::write) {
        write_remaining_ = (info.first ? packet.target.length : write_remaining_) - packet.payload_length;
    }
}

void Responder::accept(const Arrival& packet, const wire::OpcodeInfo& info, EngineResponse& out) {
    nak_sent_ = false;
    follow_message(packet, info);
    if (info.last) msn_ = (msn_ + 1) & Psn::mask;
    if (!is_answered(info.operation)) {
        expected_ = expected_ + 1;
        if (packet.ack_request) reply(packet.psn, AckKind::ack, wire::no_credits, out);
        return;
    }
    owe(packet, info);
}

[[gnu::noinline]] void Responder::owe(const Arrival& packet, const wire::OpcodeInfo& info) {
    held_.reset();  // this request's response says as much
    if (info.operation == Operation::read) {
        expected_ = owed_.push(read_response(packet)).end;
        return;
    }
    expected_ = expected_ + 1;
    while (atomics_.size() >= attributes_.max_dest_rd_atomic) atomics_.pop();
    atomics_.push(owed_.push({.psn = packet.psn, .end = expected_, .msn = msn_, .atomic = info.atomic_eth}));
}

Responder::Response Responder::read_response(const Arrival& packet) const {
    return {.psn = packet.psn,
            .end = packet.psn + attributes_.packets_for(packet.target.length),
            .msn = msn_,
            .remaining = packet.target.length,
            .rkey = packet.target.rkey,
            .pd = packet.pd,
            .value = packet.target.address,
            .ready = true};
}

// A duplicate may be a stray copy from long ago, so one that cannot be served is dropped, not refused.
[[gnu::cold, gnu::noinline]] void Responder::repeat(const Arrival& packet, const wire::OpcodeInfo& info,
                                                    EngineResponse& out) {
    if (info.operation == Operation::read) {
        const bool allowed = packet.admission == Admission::ok && length_is_valid(packet, info) &&
                             (attributes_.access & abi::access::remote_read) != 0;
        if (allowed && attributes_.packets_for(packet.target.length) <= expected_.since(packet.psn)) {
            owe_again(read_response(packet));
        }
    } else if (runs_once(info.operation)) {
        for (std::uint32_t i = atomics_.size(); i-- > 0;) {
            if (atomics_[i].psn != packet.psn) continue;
            if (atomics_[i].ready) owe_again(atomics_[i]);  // else the first answer is still to come
            break;
        }
    } else if (packet.ack_request) {
        reply(expected_ - 1, AckKind::ack, wire::no_credits, out);
    }
}

// The requester has gone back and repeats all that follows, so the new answer goes last
// and what was left of the old one is not worth sending. But a later atomic that still runs will be
// answered only once, so that must stay behind.
void Responder::owe_again(Response response) {
    response.repeated = true;
    for (std::uint32_t i = 0; i < owed_.size(); ++i) {
        if (owed_[i].end != response.end || !owed_[i].ready) continue;
        owed_.erase(i);
        break;
    }
    if (owed_.size() >= 2U * attributes_.max_dest_rd_atomic) return;
    std::uint32_t place = 0;
    while (place < owed_.size() && (owed_[place].ready || owed_[place].psn.precedes(response.psn))) ++place;
    owed_.push(response);
    for (std::uint32_t i = owed_.size() - 1; i > place; --i) std::swap(owed_[i], owed_[i - 1]);
}

[[gnu::noinline]] void Responder::grant(EngineResponse& out) {
    if (!can_send()) return;
    // The middle, first, last and only packet.
    constexpr std::array read_opcodes = {Opcode::read_response_middle, Opcode::read_response_first,
                                         Opcode::read_response_last, Opcode::read_response_only};
    Response& response = owed_.front();
    const bool last = response.psn + 1 == response.end;
    const std::uint32_t length = std::min(response.remaining, attributes_.mtu());
    out.departure = Departure{
        .opcode = response.atomic ? Opcode::atomic_acknowledge
                                  : read_opcodes[(response.started ? 0U : 1U) + (last ? 2U : 0U)],
        .repeated = response.repeated,
        .psn = response.psn,
        .length = length,
        .msn = response.msn,
        .rkey = response.rkey,
        .value = response.value,
        .pd = response.pd,
    };
    response.started = true;
    response.psn = response.psn + 1;
    response.remaining -= length;
    response.value += length;
    if (last) owed_.pop();
    if (owed_.empty()) out.reply = std::exchange(held_, std::nullopt);
}

void Responder::finish_atomic(const AtomicResult& result) {
    for (sim::Fifo<Response>* list : {&owed_, &atomics_}) {
        for (std::uint32_t i = 0; i < list->size(); ++i) {
            Response& response = (*list)[i];
            if (response.ready || response.psn != result.psn) continue;
            response.value = result.original;
            response.ready = true;
        }
    }
}

void Responder::fault(const ResponseFault& fault, EngineResponse& out) {
    if (held_ && held_->fatal() && held_->psn.precedes(fault.psn)) return;  // the requester stops at that one
    sim::Fifo<Response> earlier;
    while (!owed_.empty()) {
        if (const Response response = owed_.pop(); !fault.psn.precedes(response.end)) earlier.push(response);
    }
    owed_ = std::move(earlier);
    held_.reset();
    failed_ = true;
    if (attributes_.reliable()) nak(fault.psn, fault.code, out);
}

[[gnu::cold, gnu::noinline]] void Responder::drop_responses() {
    owed_.clear();
    held_.reset();
}

[[gnu::cold, gnu::noinline]] void Responder::nak(Psn psn, NakCode code, EngineResponse& out) {
    reply(psn, AckKind::nak, static_cast<std::uint8_t>(code), out);
}

void Responder::reply(Psn psn, AckKind kind, std::uint8_t code, EngineResponse& out) {
    const Reply reply{psn, {kind, code, msn_}};
    if (owed_.empty()) {
        out.reply = reply;
    } else if (!held_ || reply.supersedes(*held_)) {
        held_ = reply;
    }
}

}  // namespace rnicsim::roce
