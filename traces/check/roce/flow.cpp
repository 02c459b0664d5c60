#include "traces/check/roce/flow.h"

namespace rnicsim::check {
namespace {

constexpr std::uint64_t settled_break_packets = 64;

void count_request(Tally& tally, const RocePacket& packet, Sequence::Arrival arrival) {
    ++tally.packets;
    tally.retransmissions += arrival >= Sequence::Arrival::resent ? 1 : 0;
    if (arrival == Sequence::Arrival::repeated) return;
    tally.out_of_order += arrival == Sequence::Arrival::late ? 1 : 0;
    tally.messages += packet.info().last ? 1 : 0;
    tally.bytes += packet.bytes();
}

void move_all(std::vector<Finding>& from, std::vector<Finding>& to) {
    std::move(from.begin(), from.end(), std::back_inserter(to));
    from.clear();
}

}  // namespace

Flow::Flow(Context& context, const RocePacket& first)
    : key(first.key),
      service(wire::service_of(first.opcode)),
      source_port(first.source_port),
      first_psn(first.psn),
      first_frame(context.frame),
      first_seen(context.now()),
      last_seen(context.now()),
      context_(context),
      sequence_(context) {}

std::optional<std::pair<std::uint64_t, std::uint64_t>> Flow::broke() const {
    if (!break_) return {};
    return std::pair(break_->time, break_->frame);
}

bool Flow::may_be_answered_by(wire::Psn psn) const {
    if (!break_ || partner == nullptr) return sequence_->covers(psn);
    // A READ's first response has the request's PSN.
    return psn.since(break_->from) <= break_->until.since(break_->from);
}

void Flow::note_break(const RocePacket& packet) {
    const bool starts = packet.info().first;
    // A NAK may have asked for any PSN.
    const bool in_line = sequence_->continues(packet.psn) && !sequence_->is_far(packet.psn);
    if (!break_) {
        const bool may_begin = starts && may_be_reused && sequence_->may_have_ended();
        if (managed || !sequence_->begun() || (in_line && !may_begin)) return;
        break_ = Break{.time = context_.now(),
                       .frame = context_.frame,
                       .from = packet.psn,
                       .until = packet.psn,
                       .was_next = sequence_->next(),
                       .old_msn = sequence_->msn(),
                       .old_requests = static_cast<std::uint32_t>(sequence_->size()),
                       .after_gaps = context_.drops_frames(),
                       .before = tally};
    }
    Break& open = *break_;
    const bool again = open.since.packets != 0 && !open.until.precedes(packet.psn);
    if (packet.psn.precedes(open.from)) open.from = packet.psn;
    if (!again) open.until = packet.psn;
    open.starts += starts ? 1 : 0;
    count_request(open.since, packet, again ? Sequence::Arrival::repeated : Sequence::Arrival::in_order);
}

void Flow::hold(Finding finding) {
    if (!break_->held) break_->held = std::move(finding);
    sequence_.emplace(context_);
}

void Flow::request(const RocePacket& packet, Outcome& outcome) {
    last_request = context_.now();
    if (!sequence_->begun()) first_request_ = last_request;
    const bool far = !managed && sequence_->begun() && sequence_->is_far(packet.psn);
    if (far && break_ && !(break_->held && packet.psn.since(break_->was_next) <= break_->since.packets)) {
        // An earlier break is another matter, unless this packet comes back from it.
        if (break_->held) {
            outcome.restarted = true;
            return;
        }
        break_.reset();
    }
    // No response will ever tell, and old packets have had their time to interfere.
    if (break_ && service == wire::Service::uc && break_->since.packets >= settled_break_packets) {
        outcome.restarted = break_->held.has_value();
        if (outcome.restarted) return;
        break_.reset();
    }
    note_break(packet);
    if (far) {
        hold({{context_.frame, Rule::psn_order, packet.its("PSN"), std::to_string(packet.psn.value()),
               std::to_string(sequence_->next().value())}});
    }
    Sequence::Arrival arrival = sequence_->request(packet);
    // Where nothing is lost, a new connection shows the start of its first message.
    const bool doubt = break_ && (break_->starts != 0 || !context_.options.complete);
    if (doubt && !sequence_->findings.empty()) {
        hold(std::move(sequence_->findings.front()));
        arrival = sequence_->request(packet);
    }
    move_all(sequence_->findings, outcome.findings);
    count_request(tally, packet, arrival);
}

Sequence::Arrival Flow::response(const RocePacket& packet, Outcome& outcome) {
    const bool matched = break_ && may_be_answered_by(packet.psn);
    if (sequence_->covers(packet.psn)) first_request_.reset();
    const Sequence::Arrival arrival = sequence_->response(packet);
    if (packet.aeth.kind == wire::AckKind::nak && packet.aeth.code != 0) may_be_reused = true;
    if (break_) judge_break(packet, matched, outcome);
    move_all(sequence_->findings, outcome.findings);
    return arrival;
}

void Flow::judge_break(const RocePacket& response, bool matched, Outcome& outcome) {
    Break& open = *break_;
    const bool counts = response.info().aeth && response.aeth.kind == wire::AckKind::ack;
    const std::uint32_t msn = response.aeth.msn;
    const bool anew = open.starts != 0 && msn <= open.starts;
    if (!sequence_->findings.empty()) {
        const bool about_msn = sequence_->findings.front().violation.rule == Rule::msn_order;
        if (about_msn && !anew && !open.held && !is_murky()) return;
        hold(std::move(sequence_->findings.front()));
    }
    if (!counts || !(matched || open.held)) return;
    const bool goes_on = open.old_msn
                             ? ((msn - *open.old_msn) & wire::Psn::mask) <= open.starts + open.old_requests
                             : msn <= open.starts + open.old_requests;
    if (!open.held) {
        // Further back than the sequence remembers, only the MSN can tell.
        if (anew && !goes_on && !sequence_->covers(response.psn)) {
            outcome.restarted = true;
        } else if (!response.psn.precedes(open.was_next)) {
            break_.reset();
        }
    } else if (anew || !goes_on || is_murky()) {
        outcome.restarted = matched;
    } else if (matched || (!may_be_reused && !response.psn.precedes(open.was_next))) {
        outcome.findings.push_back(std::move(*open.held));
        break_.reset();
    }
}

Tally Flow::restart(std::uint64_t since) {
    Tally before = tally;
    const bool spans = break_ && last_request >= since;
    if (spans) {
        before = break_->before;
        tally = break_->since;
    } else {
        tally = {};
    }
    if (!spans || !break_->held) sequence_.emplace(context_);
    break_.reset();
    may_be_reused = true;
    selective = multipath = false;
    state = {};
    agreed_ece.reset();
    return before;
}

void Flow::finish(Outcome& outcome) {
    sequence_->finish();
    if (break_ && break_->held) {
        outcome.restarted = break_->starts != 0;
        // No new connection begins within a message.
        if (!outcome.restarted && !may_be_reused && !is_murky())
            outcome.findings.push_back(std::move(*break_->held));
    }
    if (!break_ || !may_be_reused) move_all(sequence_->findings, outcome.findings);
    sequence_->findings.clear();
}

}  // namespace rnicsim::check
