// The responses' side of a Sequence.
#include <fmt/core.h>

#include "traces/check/roce/sequence.h"

namespace rnicsim::check {
namespace {

// How far one 24-bit number lies ahead of another; negative if behind.
std::int64_t lead_of(std::uint32_t value, std::uint32_t other) {
    const std::int64_t ahead = (value - other) & wire::Psn::mask;
    return ahead < wire::Psn::half_range ? ahead : ahead - wire::Psn::mask - 1;
}

}  // namespace

void Sequence::blame_response(Rule rule, std::string subject, std::string actual, std::string expected) {
    findings.push_back(
        {{context_.frame, rule, std::move(subject), std::move(actual), std::move(expected)}, true, true});
}

Sequence::Arrival Sequence::response(const RocePacket& packet) {
    if (packet.selective()) {
        check_sent(packet, position_of(highest_reported(packet)));
        return Arrival::in_order;
    }
    const Position position = position_of(packet.psn);
    if (packet.nak()) {
        // A sequence error names the first PSN that has not arrived.
        const bool gap = packet.aeth.kind == wire::AckKind::nak && packet.aeth.code == 0;
        check_sent(packet, gap ? position - 1 : position);
        asked_for_ = position;
        if (position <= most_sent()) acknowledged_ = std::max(acknowledged_, position);
        return Arrival::in_order;
    }

    const bool plain = packet.info().operation == wire::Operation::ack;
    const auto after = slots_.upper_bound(position);
    Entry* request = after == slots_.begin() ? nullptr : &*std::prev(after);
    if (request != nullptr && position >= most_end(*request)) request = nullptr;
    if (request == nullptr) {
        check_sent(packet, position);
        answered_early_ |= position < first_;
        if (position >= most_sent()) return Arrival::in_order;
    }
    const bool fits = request != nullptr && (plain || check_answer(packet, *request, position));
    const Arrival arrival = plain ? Arrival::in_order : note_answer(position);
    walk(position, true);
    if (fits && plain && position < first_) check_early(packet, *request);
    if (fits && packet.info().aeth && position < least_end(*request)) check_msn(packet, *request, position);
    acknowledged_ = std::max(acknowledged_, position + 1);
    trim();
    return arrival;
}

void Sequence::check_sent(const RocePacket& packet, Position position) {
    const Rule rule = packet.info().operation == wire::Operation::read_response ? Rule::read_response
                      : packet.info().atomic_ack_eth                            ? Rule::atomic_response
                                                                                : Rule::ack_unsent;
    const auto accuse = [&](std::string expected) {
        blame_response(rule, fmt::format("the PSN that {} acknowledges", packet.info().name), text(position),
                       std::move(expected));
    };
    // An ACK of the PSN before the first acknowledges nothing, and only gives credits.
    if (agreed_ && position < first_ - (rule == Rule::ack_unsent ? 1 : 0))
        return accuse(fmt::format("{} or later, as the connection manager agreed", text(first_)));
    // A responder that goes on like that is still answering what the capture came too late for.
    if (claim_ && claim_->may_predate && position >= most_sent() && position != claim_->position)
        claim_->plausible = true;
    if (position < most_sent() || claim_ || context_.last_unreadable > last_request_) return;
    accuse(slots_.empty() ? "none before a request" : fmt::format("at most {}", text(most_sent() - 1)));
    const bool open = !slots_.empty() && !slots_.rbegin()->second.info().last;
    // An MSN that the known requests explain speaks against unseen ones.
    const bool explained =
        packet.info().aeth && !packet.selective() && !open && !slots_.empty() &&
        (offset_ ? lead_of(packet.aeth.msn, messages_ + offset_->least) <= 0 : packet.aeth.msn <= messages_);
    const bool may_predate = may_lack_later_requests() && (!explained || disorders_ != 0 || answered_early_);
    if (context_.options.complete && !may_predate && !slots_.empty()) return;
    const Position lead = position - most_sent();
    const bool ends_message = open && (write_last_ == nowhere || position <= write_last_);
    const bool has_history =
        may_predate && lead < Position{answers_kept} && packet.aeth.msn > messages_ + lead + 1;
    claim_ = std::make_unique<Claim>(Claim{std::move(findings.back()), position, most_sent(), context_.time,
                                           may_predate, ends_message || has_history});
    findings.pop_back();
}

Sequence::Arrival Sequence::note_answer(Position position) {
    last_answer_ = position;
    if (!answers_) answers_ = std::make_unique<std::bitset<answers_kept>>();
    const auto size = static_cast<Position>(answers_->size());
    const auto seen = [&](Position at) {
        return (*answers_)[static_cast<std::uint64_t>(at) % answers_->size()];
    };
    if (position < answered_) {
        if (position < answered_ - size || seen(position)) {
            // Copies that no repeated request explains are the network's or the capture's.
            copies_ |= !read_repeated_;
            return Arrival::repeated;
        }
        seen(position) = true;
        return Arrival::late;
    }
    for (Position at = std::max(answered_, position - size); at < position; ++at) seen(at) = false;
    seen(position) = true;
    answered_ = position + 1;
    return Arrival::in_order;
}

bool Sequence::check_answer(const RocePacket& packet, Entry& request, Position position) {
    using wire::Operation;
    const Slot& slot = request.second;
    const Operation asked = slot.info().operation;
    const bool atomic = packet.info().atomic_ack_eth;
    // While the path MTU is uncertain, this may answer a later request that was not seen.
    const bool certain = position < least_end(request) || context_.options.complete || slots_.size() == 1;
    if (!slot.sound || !packet.sound || (!certain && packet.info().first)) return false;
    if (atomic ? asked == Operation::atomic : asked == Operation::read)
        return atomic || check_read_response(packet, request, position);
    const bool empty = asked == Operation::flush || asked == Operation::atomic_write;
    if (empty && !atomic && packet.info().first && packet.length == 0) return true;
    const char* expected = empty                        ? "an empty READ response"
                           : asked == Operation::read   ? "a READ response"
                           : asked == Operation::atomic ? "an atomic acknowledgement"
                                                        : "a plain acknowledgement";
    blame_response(atomic || asked == Operation::atomic ? Rule::atomic_response : Rule::read_response,
                   fmt::format("the answer to {} at PSN {}", slot.info().name, text(position)),
                   std::string(packet.info().name), expected);
    return false;
}

bool Sequence::check_read_response(const RocePacket& packet, Entry& read, Position position) {
    Slot& slot = read.second;
    const wire::OpcodeInfo& info = packet.info();
    if (!check_mtu(packet)) return false;
    const auto wrong = [&](Rule rule, const char* expected) {
        blame_response(rule,
                       fmt::format("the response at PSN {} to a READ of {} bytes at PSN {}", text(position),
                                   slot.reth.length, text(read.first)),
                       std::string(info.name), expected);
        return false;
    };
    if (position >= most_end(read)) {
        check_sent(packet, position);
        return false;
    }
    const bool starts = position == read.first;
    const bool may_be_rest = slot.after_gap || !slot.counted ||
                             (read.first == first_ && !agreed_ && (answered_early_ || disorders_ != 0));
    if (starts && !info.first && !may_be_rest) return wrong(Rule::read_response, "a First or Only");
    // A response may begin anew only where the request was repeated, which the capture may have missed.
    if (!starts && info.first && slot.repeats == 0 &&
        (context_.options.complete || (position == answered_ && synchronised_ && !context_.drops_frames()))) {
        return wrong(Rule::read_response, "a Middle or Last");
    }
    if (position == slot.restart) {
        slot.restart = nowhere;
        // It is no straggler of the first answer if that has been seen whole.
        bool whole = answered_ >= most_end(read) && answered_ - read.first <= Position{answers_kept};
        for (Position at = read.first; whole && at < most_end(read); ++at)
            whole = (*answers_)[static_cast<std::uint64_t>(at) % answers_->size()];
        // Nor of an earlier repeat, if those are all known.
        const bool knows_repeats =
            (from_start_ || (synchronised_ && disorders_ <= 1)) && !context_.drops_frames();
        if (!info.first && position != last_answer_ + 1 && whole && knows_repeats && !copies_)
            return wrong(Rule::read_restart, "a First or Only, since the READ was repeated from there");
    }
    if (!info.last) return position + 1 < least_end(read) || wrong(Rule::read_response, "a Last or Only");

    const auto index = static_cast<std::uint64_t>(position - read.first);
    for (std::uint64_t mtu = least_mtu_; mtu <= most_mtu_; mtu *= 2) {
        if (index * mtu + packet.length == slot.reth.length || (slot.shortened && packet.length == mtu))
            return true;
    }
    const std::uint64_t rest = slot.reth.length - index * least_mtu_;
    if (rest > most_mtu_) return wrong(Rule::read_response, starts ? "a First" : "a Middle");
    blame_response(Rule::read_response, packet.its("payload length"), std::to_string(packet.length),
                   std::to_string(rest));
    return false;
}

// A request from before the first may be a stale copy, but not if the responder counts it as a new message.
void Sequence::check_early(const RocePacket& ack, const Entry& request) {
    if (!from_start_ || !offset_ || acknowledged_ < sent() || context_.drops_frames()) return;
    if (lead_of(ack.aeth.msn, messages_ + offset_->least) <= offset_->slack) return;
    blame(request.second.frame, Rule::psn_order, fmt::format("the PSN of {}", request.second.info().name),
          text(request.first), fmt::format("{} or later", text(sent())));
    findings.back().needs_pairing = true;
}

// An MSN counts at least the messages up to its PSN. It may count all that were sent: the answer to a
// duplicate, or one that waited, has the responder's present count.
void Sequence::check_msn(const RocePacket& packet, const Entry& request, Position position) {
    const Slot& slot = request.second;
    if (!slot.counted || request.first < last_gap_) return;
    const std::uint32_t msn = packet.aeth.msn;
    const bool plain = packet.info().operation == wire::Operation::ack;
    const bool unfinished = slot.reads() && (position + 1 < most_end(request) || plain);
    const std::uint32_t least = slot.messages - (unfinished ? 1 : 0);
    const std::int64_t unwalked = most_sent() - least_end(*slots_.find(walked_));
    const bool blind = context_.last_unreadable > last_request_ || context_.drops_frames() || claim_ ||
                       (may_lack_later_requests() && (answered_early_ || disorders_ != 0));
    const std::int64_t spread =
        std::int64_t{messages_ - least} + (walked_ == slots_.rbegin()->first ? 0 : unwalked);

    const bool advances = position >= acknowledged_;
    if (msn <= messages_ && last_gap_ == nowhere && disorders_ == 0) from_start_ |= plain || msn == messages_;
    synchronised_ |= from_start_;
    if (advances && last_msn_ && lead_of(msn, *last_msn_) > 0) synchronised_ = true;
    if (advances) last_msn_ = msn;
    if (!offset_) {
        if (synchronised_ || plain)
            offset_ = Offset{msn - least - static_cast<std::uint32_t>(spread), spread};
        if (blind && !plain) offset_.reset();
        return;
    }
    const std::uint32_t lowest = least + offset_->least;
    const std::int64_t lead = lead_of(msn, lowest);
    const std::int64_t range = spread + offset_->slack;
    const std::optional<Stray> skip = std::exchange(skip_, std::nullopt);
    if (lead >= 0 && lead <= range) {
        const std::int64_t rise = blind ? 0 : std::max<std::int64_t>(lead - spread, 0);
        offset_->least += static_cast<std::uint32_t>(rise);
        offset_->slack = std::min(offset_->slack, lead) - rise;
        return;
    }
    if (lead > 0 && (blind || !synchronised_) && !plain) return;
    offset_.reset();
    if (range >= wire::Psn::half_range) return;
    if (lead == -1 && skip) {
        // The responder has counted no message in the gap, so none was sent.
        --context_.totals.capture_gaps;
        blame(skip->frame, Rule::psn_order, fmt::format("the PSN of {}", wire::info(skip->opcode).name),
              text(skip->position), text(skip->expected));
        findings.back().needs_pairing = true;
        return;
    }
    const auto number = [](std::int64_t value) { return std::to_string(value & wire::Psn::mask); };
    blame_response(Rule::msn_order,
                   fmt::format("the MSN of {} at PSN {}", packet.info().name, text(position)), number(msn),
                   range == 0 ? number(lowest) : number(lowest) + " to " + number(lowest + range));
}

}  // namespace rnicsim::check
