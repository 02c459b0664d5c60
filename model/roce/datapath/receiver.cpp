#include "model/roce/datapath/receiver.h"

namespace rnicsim::roce {
namespace {

using nic::Ticket;
using wire::Operation;

Arrival arrival_of(const wire::Packet& packet, const Ruling& ruling) {
    constexpr Opcode reserved{0x1f};
    const wire::Headers& headers = packet.headers;
    const wire::OpcodeInfo& info = wire::info(headers.bth.opcode);
    return {
        .opcode = info.operation == Operation::unknown
                      ? reserved
                      : wire::in_service(headers.bth.opcode, wire::Service::rc),
        .ack_request = headers.bth.ack_request,
        .admission = ruling.admission,
        .psn = headers.bth.psn,
        .payload_length = packet.payload_length(),
        .target = info.atomic_eth ? wire::Reth{headers.atomic.address} : headers.reth,
        .aeth = headers.aeth,
        .pd = ruling.pd,
        .flush_rights = ruling.access.rights,
    };
}

std::string name_of(Opcode opcode) {
    const std::string_view name = wire::info(opcode).name;
    return name.empty() ? fmt::format("opcode {:#x}", static_cast<unsigned>(opcode)) : std::string(name);
}

}  // namespace

Receiver::Receiver(nic::Core& core, nic::Translator& translator, nic::KeyOperations& keys,
                   nic::WorkQueues& queues, nic::Events& events, Sequencer& sequencer,
                   SelectiveRepeat& selective)
    : Block(core, "receiver"),
      core_(core),
      translator_(translator),
      queues_(queues),
      events_(events),
      sequencer_(sequencer),
      selective_(selective),
      admitter_(core.objects, translator, keys),
      placer_(core, translator, keys, queues),
      atomics_(core, translator, sequencer) {}

[[gnu::flatten, gnu::hot]] void Receiver::take(Ticket& ticket) {
    nic::Qp* qp = core_.objects.qps.find(ticket.qp);
    if (!asking_ && backlog_.empty() && qp != nullptr && !sequencer_.connection(*qp).state.selective &&
        rule(*qp, *ticket.packet)) [[likely]] {
        ask(*qp, ticket);
    } else {
        backlog_.push(std::move(ticket));
    }
    if (!backlog_.empty()) resume();
}

[[gnu::noinline]] void Receiver::resume() {
    while (!asking_ && !backlog_.empty()) {
        nic::Qp* qp = core_.objects.qps.find(backlog_.front().qp);
        if (qp == nullptr) {
            ++wrong_state_;
            core_.receive_buffer.refund(backlog_.pop().packet->length());
            continue;
        }
        if (sequencer_.connection(*qp).state.selective && !selective_.passes(*qp, backlog_.front().packet)) {
            core_.receive_buffer.refund(backlog_.pop().packet->length());
            selective_.refresh(*qp);
            continue;
        }
        if (!rule(*qp, *backlog_.front().packet)) {
            wqe_stalls_ += std::exchange(stalled_, true) ? 0 : 1;
            return;
        }
        Ticket ticket = backlog_.pop();
        ask(*qp, ticket);
    }
}

// False if the packet must wait for its receive to be fetched.
bool Receiver::rule(const nic::Qp& qp, const wire::Packet& packet) {
    admitter_.rule(qp, sequencer_.connection(qp).state, packet, ruling_);
    return !ruling_.awaits_wqe;
}

[[gnu::cold, gnu::noinline]] void Receiver::rule_again(const nic::Qp& qp, const wire::Packet& packet) {
    rule(qp, packet);
}

void Receiver::ask(nic::Qp& qp, Ticket& ticket) {
    stalled_ = false;
    asking_ = true;
    ruling_holds_ = sequencer_.answers_at_once();
    sequencer_.send<&Receiver::judged>(qp, arrival_of(*ticket.packet, ruling_), this, ticket);
}

void Receiver::judged(nic::Qp* qp, const EngineResponse& response, Ticket& ticket) {
    if (qp == nullptr || qp->failed()) [[unlikely]] {
        ++wrong_state_;
    } else {
        // Keys and queues may have changed while the engine had the packet.
        if (!ruling_holds_) rule_again(*qp, *ticket.packet);
        act(*qp, response, ticket.packet);
        if (sequencer_.connection(*qp).state.selective)
            selective_.judged(*qp, *ticket.packet, response.verdict);
    }
    core_.receive_buffer.refund(ticket.packet->length());
    asking_ = false;
    if (!backlog_.empty()) resume();
}

void Receiver::act(nic::Qp& qp, const EngineResponse& response, const wire::PacketPtr& packet) {
    if (response.verdict == Verdict::acknowledged) return;
    if (response.verdict != Verdict::accepted) return reject(qp, response, packet);
    ++accepted_;
    if (wire::info(packet->headers.bth.opcode).response()) return take_response(qp, response, packet);
    execute(qp, packet);
}

[[gnu::cold, gnu::noinline]] void Receiver::reject(nic::Qp& qp, const EngineResponse& response,
                                                   const wire::PacketPtr& packet) {
    const wire::Bth& bth = packet->headers.bth;
    const auto drop = [&](std::uint64_t& reason, std::string_view why) {
        ++reason;
        info("qp {:#x} {} with PSN {} dropped: {}", qp.number(), wire::info(bth.opcode).name, bth.psn.value(),
             why);
    };
    switch (response.verdict == Verdict::discarded ? response.reason : response.verdict) {
        case Verdict::duplicate:
            return drop(duplicates_, "it is a duplicate");
        case Verdict::gap:
            return drop(out_of_sequence_, "an earlier packet is missing");
        case Verdict::not_ready:
            return drop(not_ready_, "no receive is posted");
        case Verdict::stale:
            if (wire::is_selective_ack(packet->headers) &&
                !std::exchange(sequencer_.connection(qp).state.told_of_mismatch, true))
                warn(
                    "qp {:#x}: its peer has selective repeat in force and it has not; set the same ECE "
                    "options on both",
                    qp.number());
            return drop(stale_, "it answers nothing that is outstanding");
        case Verdict::wrong_state:
            return drop(wrong_state_, "the QP is not ready for it");
        default:
            if (response.verdict != Verdict::discarded) return refuse(qp, response.verdict, *packet);
            discard(qp, response.reason, *packet);
    }
}

[[gnu::cold, gnu::noinline]] void Receiver::discard(const nic::Qp& qp, Verdict reason,
                                                    const wire::Packet& packet) {
    ++discarded_;
    warn("qp {:#x} {} dropped with its message: {}", qp.number(), name_of(packet.headers.bth.opcode),
         admitter_.explain(qp, packet, ruling_, reason));
}

void Receiver::execute(nic::Qp& qp, const wire::PacketPtr& packet) {
    Connection::State& state = sequencer_.connection(qp).state;
    if (ruling_.admission == Admission::access_error && qp.type == abi::QpType::uc) {
        state.write = {};  // so that the rest of the message has no key either
        return discard(qp, Verdict::not_admitted, *packet);
    }
    if (ruling_.admission != Admission::ok) return break_off(qp, *packet);
    if (!std::exchange(state.established, true) && qp.state == QpState::rtr && qp.type != abi::QpType::ud) {
        events_.raise(*qp.async_eq, abi::EventType::communication_established, qp.number());
    }
    switch (wire::info(packet->headers.bth.opcode).operation) {
        case Operation::send:
        case Operation::write:
            return placer_.place_request(qp, state, packet, ruling_);
        case Operation::read:
            return;  // the engine will ask for its packets
        default:
            if (!atomics_.execute(qp, *packet, ruling_.access)) break_off(qp, *packet);
    }
}

[[gnu::noinline]] void Receiver::take_response(nic::Qp& qp, const EngineResponse& response,
                                               const wire::PacketPtr& packet) {
    const std::optional<nic::Access> refused = placer_.place_response(qp, response, packet);
    if (!refused) return;
    ++refused_;
    warn("qp {:#x} send WQE {} cannot take its response: {}", qp.number(), response.wqe,
         translator_.explain(*refused));
    sequencer_.fail_send(qp, response.wqe, CompletionStatus::local_protection);
}

// The engine has put the QP in error. Software hears of it from the receive at fault, or else by an event.
void Receiver::refuse(nic::Qp& qp, Verdict verdict, const wire::Packet& packet) {
    ++refused_;
    warn("qp {:#x} {} refused: {}", qp.number(), name_of(packet.headers.bth.opcode),
         admitter_.explain(qp, packet, ruling_, verdict));
    if (verdict == Verdict::bad_response || (verdict == Verdict::not_admitted && blames_receive(qp))) return;
    const bool invalid = verdict == Verdict::bad_opcode || verdict == Verdict::not_enabled ||
                         ruling_.admission == Admission::bad_srq;
    events_.raise(*qp.async_eq, invalid ? abi::EventType::qp_request_error : abi::EventType::qp_access_error,
                  qp.number());
}

// The engine has accepted a request that can no longer be carried out.
[[gnu::cold, gnu::noinline]] void Receiver::break_off(nic::Qp& qp, const wire::Packet& packet) {
    ++refused_;
    warn("qp {:#x} {} broken off: {}", qp.number(), name_of(packet.headers.bth.opcode),
         admitter_.explain(qp, packet, ruling_, Verdict::not_admitted));
    if (blames_receive(qp)) queues_.flush(qp);
    sequencer_.break_off(qp, {packet.headers.bth.psn, ruling_.admission == Admission::access_error
                                                          ? wire::NakCode::remote_access
                                                          : wire::NakCode::remote_operational});
}

// Completes the packet's receive with the ruling's error, if it has one.
bool Receiver::blames_receive(nic::Qp& qp) {
    if (ruling_.receive == nullptr) return false;
    CompletionStatus status = ruling_.receive->fault;
    if (status == CompletionStatus::success) {
        status = ruling_.admission == Admission::too_long         ? CompletionStatus::local_length
                 : ruling_.admission == Admission::access_error   ? CompletionStatus::local_access
                 : ruling_.admission == Admission::bad_invalidate ? CompletionStatus::remote_invalid_request
                                                                  : CompletionStatus::local_protection;
    }
    placer_.fail_receive(qp, ruling_, status);
    return true;
}

}  // namespace rnicsim::roce
