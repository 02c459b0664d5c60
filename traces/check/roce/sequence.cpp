// The requests' side of a Sequence.
#include "traces/check/roce/sequence.h"

#include <fmt/core.h>

#include <bit>

namespace rnicsim::check {
namespace {

constexpr Sequence::Position far_psns = 1 << 20;
// How many requests are remembered: at most, and once they are acknowledged.
constexpr std::size_t most_slots = 8192;
constexpr std::size_t settled_slots = 32;
// Of all QPs. From half of it on, acknowledged requests go at once.
constexpr std::size_t most_slots_in_all = 1 << 18;

std::string name_of(wire::Opcode opcode) { return std::string(wire::info(opcode).name); }

}  // namespace

void Sequence::agree(wire::Psn start, std::uint32_t mtu) {
    begun_ = agreed_ = from_start_ = synchronised_ = true;
    first_ = least_next_ = most_next_ = acknowledged_ = start.value();
    offset_ = Offset{};
    if (mtu != 0) least_mtu_ = most_mtu_ = mtu;
}

Sequence::Position Sequence::position_of(wire::Psn psn) const {
    const Position from = slots_.empty() ? first_ : slots_.rbegin()->first;
    // One READ can take half of all PSNs.
    const Position middle = from + (sent() - from) / 2;
    const Position ahead = psn.since(psn_at(middle));
    return middle + (ahead < wire::Psn::half_range ? ahead : ahead - wire::Psn::mask - 1);
}

Sequence::Position Sequence::end_of(const Entry& entry, std::uint32_t mtu) {
    const Slot& slot = entry.second;
    if (!slot.reads() || !slot.sound || slot.reth.length == 0) return entry.first + 1;
    return entry.first + (Position{slot.reth.length} + mtu - 1) / mtu;
}

bool Sequence::continues(wire::Psn psn) const {
    const Position position = position_of(psn);
    return (position >= least_next_ && position <= most_next_) || position == asked_for_;
}

bool Sequence::is_far(wire::Psn psn) const {
    const Position position = position_of(psn);
    return position > most_sent() + far_psns ||
           position < (slots_.empty() ? first_ : slots_.begin()->first) - far_psns;
}

bool Sequence::covers(wire::Psn psn) const {
    const Position position = position_of(psn);
    return !slots_.empty() && position >= slots_.begin()->first && position < most_sent();
}

bool Sequence::may_lack_later_requests() const {
    return !from_start_ && sent() - first_ <= static_cast<Position>(most_slots);
}

void Sequence::blame(std::uint64_t frame, Rule rule, std::string subject, std::string actual,
                     std::string expected) {
    findings.push_back({{frame, rule, std::move(subject), std::move(actual), std::move(expected)}});
}

Sequence::Arrival Sequence::request(const RocePacket& packet) {
    if (!std::exchange(begun_, true)) first_ = least_next_ = most_next_ = packet.psn.value();
    const Position position = position_of(packet.psn);
    if (agreed_ && position < first_) {
        blame(context_.frame, Rule::psn_order, packet.its("PSN"), text(position),
              fmt::format("{} or later, as the connection manager agreed", text(first_)));
        context_.last_unreadable = context_.now();
        return Arrival::in_order;
    }
    const Entry entry{position, Slot{context_.frame, packet.reth, packet.digest, packet.length, packet.opcode,
                                     packet.sound && check_mtu(packet)}};
    if (context_.options.complete && position > most_sent() && context_.last_unreadable <= last_request_) {
        blame(context_.frame, Rule::psn_order, packet.its("PSN"), text(position), text(sent()));
        offset_.reset();
        disorders_ = 3;
    }
    settle_claim(position);
    const Arrival arrival = place(packet, entry);
    watch_line(entry, arrival);
    last_request_ = context_.now();
    walk(nowhere, false);
    trim();
    return arrival;
}

bool Sequence::check_mtu(const RocePacket& packet) {
    const bool full = !packet.info().last;
    if (packet.length <= most_mtu_ && (!full || packet.length >= least_mtu_)) {
        least_mtu_ = std::max(least_mtu_, std::bit_ceil(packet.length));
        if (full) most_mtu_ = packet.length;
        return true;
    }
    const char* bound = !full ? "at most " : least_mtu_ != most_mtu_ ? "at least " : "";
    blame(context_.frame, Rule::path_mtu, packet.its("payload length"), std::to_string(packet.length),
          fmt::format("{}{}", bound, full ? least_mtu_ : most_mtu_));
    findings.back().by_responder = findings.back().needs_pairing = packet.info().response();
    return false;
}

Sequence::Arrival Sequence::place(const RocePacket& packet, const Entry& entry) {
    const Position position = entry.first;
    if (position < forgotten_) return Arrival::repeated;
    const bool newest = slots_.empty() || position > slots_.rbegin()->first;
    auto after = newest ? slots_.end() : slots_.upper_bound(position);
    if (after != slots_.begin()) {
        Entry& before = *std::prev(after);
        if (position < least_end(before) || is_rest_of(before, entry)) {
            check_repeat(packet, before, entry);
            return Arrival::repeated;
        }
    }
    if (after != slots_.end() && after->first < least_end(entry)) {
        // The READ whose rest was seen first.
        if (!is_rest_of(entry, *after)) {
            blame(context_.frame, Rule::psn_reuse, packet.its("last PSN"), text(least_end(entry) - 1),
                  fmt::format("less than {}, which frame {} has", text(after->first), after->second.frame));
        }
        return Arrival::repeated;
    }
    slots_.insert(after, entry);
    ++context_.held_requests;
    if (newest) return Arrival::in_order;
    return position == asked_for_ || (going_back_ && position == least_next_) ? Arrival::resent
                                                                              : Arrival::late;
}

// A requester may ask again for any part of a READ that starts with a packet.
bool Sequence::is_rest_of(const Entry& read, const Entry& rest) const {
    const wire::Reth& whole = read.second.reth;
    const wire::Reth& part = rest.second.reth;
    if (!read.second.reads() || rest.second.opcode != read.second.opcode || part.rkey != whole.rkey)
        return false;
    const std::uint64_t skipped = part.address - whole.address;
    if (skipped >= whole.length || part.length > whole.length - skipped) return false;
    for (std::uint64_t mtu = least_mtu_; mtu <= most_mtu_; mtu *= 2) {
        const bool whole_packets = skipped + part.length == whole.length || part.length % mtu == 0;
        if (skipped == static_cast<std::uint64_t>(rest.first - read.first) * mtu && whole_packets)
            return true;
    }
    return false;
}

void Sequence::check_repeat(const RocePacket& packet, Entry& original, const Entry& repeat) {
    Slot& was = original.second;
    const Slot& is = repeat.second;
    if (!was.sound || !is.sound) return;
    const bool same_place = original.first == repeat.first;
    if (is_rest_of(original, repeat)) {
        was.restart = was.repeats == 0 && !same_place && repeat.first < answered_ ? repeat.first : nowhere;
        was.repeats = was.repeats == 0 ? 1 : 2;
        read_repeated_ = true;
        was.shortened |= is.reth.address + is.reth.length != was.reth.address + was.reth.length;
        return;
    }
    const auto differs = [&](std::string subject, std::string actual, const std::string& expected) {
        blame(is.frame, Rule::psn_reuse, std::move(subject), std::move(actual),
              fmt::format("{}, as at first", expected));
    };
    const auto range = [](const wire::Reth& reth) {
        return fmt::format("{} bytes at {:#x} with rkey {:#x}", reth.length, reth.address, reth.rkey);
    };
    const std::string where = fmt::format("the repeated PSN {}", text(repeat.first));
    if (!same_place && !is.reads()) {
        blame(is.frame, Rule::psn_order, packet.its("PSN"), text(repeat.first),
              fmt::format("{}, behind the responses to the READ at {}", text(least_end(original)),
                          text(original.first)));
    } else if (was.opcode != is.opcode) {
        differs("the opcode of " + where, name_of(is.opcode), name_of(was.opcode));
    } else if (was.length != is.length) {
        differs("the payload length of " + where, std::to_string(is.length), std::to_string(was.length));
    } else if (!same_place || was.reth != is.reth) {
        const auto skipped = static_cast<std::uint32_t>(repeat.first - original.first) * most_mtu_;
        differs("the range of " + where, range(is.reth),
                range({was.reth.address + skipped, was.reth.rkey, was.reth.length - skipped}));
    } else if (was.digest != is.digest) {
        differs("an extension header of " + where, "changed", "the same");
    }
}

void Sequence::watch_line(const Entry& entry, Arrival arrival) {
    const Position position = entry.first;
    if (position < least_next_ || position > most_next_) {
        disorders_ = std::min(disorders_ + 1, 3U);
        if (disorders_ == 1 && arrival != Arrival::resent && asked_for_ == nowhere &&
            least_next_ == most_next_) {
            stray_ = Stray{entry.second.frame, entry.second.opcode, position, least_next_,
                           least_end(entry) - position};
        } else if (disorders_ == 2 && stray_ && position == stray_->expected + stray_->span &&
                   asked_for_ == nowhere) {
            stray_->passed_over = true;
        } else {
            stray_.reset();
        }
    } else if (stray_ && !stray_->passed_over) {
        stray_.reset();
    }
    going_back_ = arrival >= Arrival::resent;
    least_next_ = least_end(entry);
    most_next_ = most_end(entry);
}

// One wrong PSN is likelier than that a packet got far out of order just where the capture missed another.
void Sequence::blame_stray() {
    const Stray stray = *std::exchange(stray_, std::nullopt);
    blame(stray.frame, Rule::psn_order, "the PSN of " + name_of(stray.opcode), text(stray.position),
          text(stray.expected));
    findings.back().needs_pairing = true;
    misnumbered_ = stray.position;
}

void Sequence::settle_claim(Position position) {
    if (!claim_ || position < claim_->sent) return;
    const bool out_of_order_in_file = context_.time < claim_->time;
    if (position < claim_->position && out_of_order_in_file) return;
    // Where packets are often repeated, this may be the repeat of one that the capture has missed.
    const bool excused =
        out_of_order_in_file || claim_->may_predate || disorders_ > 2 || context_.drops_frames();
    if (position <= claim_->position && !excused) findings.push_back(std::move(claim_->finding));
    claim_.reset();
}

void Sequence::walk(Position until, bool acknowledged) {
    if (slots_.empty() || walked_ == slots_.rbegin()->first) return;
    for (auto at = slots_.upper_bound(walked_); at != slots_.end(); ++at) {
        const Entry* before = walked_ == nowhere ? nullptr : &*std::prev(at);
        const bool adjacent = before == nullptr
                                  ? at->first == first_
                                  : at->first == least_end(*before) && at->first == most_end(*before);
        if (!adjacent && at->first > until) return;
        if (!adjacent) pass_gap(*at, acknowledged);
        check_order(*at, adjacent);
        Slot& slot = at->second;
        messages_ += slot.info().last ? 1 : 0;
        slot.messages = messages_;
        slot.counted = true;
        walked_ = at->first;
    }
}

void Sequence::pass_gap(const Entry& entry, bool acknowledged) {
    Position least = first_;
    Position most = first_;
    if (walked_ != nowhere) {
        const Entry& before = *slots_.find(walked_);
        least = least_end(before);
        most = most_end(before);
    }
    last_gap_ = entry.first;
    const bool certain = entry.first > most;
    const Slot& slot = entry.second;
    const bool stray = stray_ && stray_->passed_over && stray_->expected == least;
    if (acknowledged && stray && !context_.drops_frames()) {
        blame_stray();
    } else if (acknowledged && certain) {
        ++context_.totals.capture_gaps;
    }
    // Within what may be a READ's responses, this may be the rest of that READ.
    if (entry.first < most) offset_.reset();
    if (!offset_) return;
    const int messages = certain && slot.info().first && !slot.reads() ? 1 : 0;
    offset_->least += messages;
    offset_->slack += entry.first - least - messages;
    if (messages != 0 && acknowledged && !stray) skip_ = Stray{slot.frame, slot.opcode, entry.first, least};
}

void Sequence::check_order(const Entry& entry, bool adjacent) {
    const auto at = slots_.find(entry.first);
    Slot& slot = at->second;
    const wire::OpcodeInfo& info = slot.info();
    slot.after_gap = !adjacent;
    const Slot* before = adjacent && walked_ != nowhere ? &std::prev(at)->second : nullptr;
    const bool open = before != nullptr && !before->info().last;
    const bool known = adjacent && (before != nullptr ? before->in_order : agreed_);
    if (known && (open ? info.first || info.operation != before->info().operation : !info.first)) {
        blame(
            slot.frame, Rule::opcode_order, "the opcode at PSN " + text(entry.first), name_of(slot.opcode),
            open ? fmt::format("a Middle or Last to go on from {}", before->info().name) : "a First or Only");
        slot.in_order = false;
        write_last_ = nowhere;
        offset_.reset();
    } else if (write_last_ != nowhere && slot.sound) {
        const bool ends = entry.first == write_last_;
        const bool inside = info.operation == wire::Operation::write && !info.first;
        if (entry.first <= write_last_ && (!inside || info.last != ends)) {
            blame(slot.frame, Rule::write_length, "the opcode at PSN " + text(entry.first),
                  name_of(slot.opcode),
                  fmt::format("a {} packet, since the DMA length ends at PSN {}", ends ? "Last" : "Middle",
                              text(write_last_)));
            slot.in_order = false;
            offset_.reset();
        } else if (ends && slot.length != write_rest_) {
            blame(slot.frame, Rule::write_length, "the payload length of " + name_of(slot.opcode),
                  std::to_string(slot.length), std::to_string(write_rest_));
        }
    }
    if (entry.first >= write_last_ || !slot.in_order) write_last_ = nowhere;
    if (info.operation == wire::Operation::write && info.first && !info.last && slot.sound && slot.in_order) {
        write_last_ = entry.first + (slot.reth.length - 1) / slot.length;
        write_rest_ = (slot.reth.length - 1) % slot.length + 1;
    }
}

void Sequence::trim() {
    // Its PSN is still to come.
    if (misnumbered_ > walked_) context_.held_requests -= slots_.erase(misnumbered_);
    misnumbered_ = nowhere;
    const std::size_t least = context_.held_requests > most_slots_in_all / 2 ? 2 : settled_slots;
    const std::size_t most = context_.held_requests > most_slots_in_all ? least : most_slots;
    while (slots_.size() > least) {
        const Position second = std::next(slots_.begin())->first;
        if (second > acknowledged_ && slots_.size() <= most) break;
        // The walk needs the slot that it has reached.
        if (walked_ < second) walk(second, false);
        forgotten_ = second;
        slots_.erase(slots_.begin());
        --context_.held_requests;
    }
}

void Sequence::finish() {
    if (!context_.drops_frames()) {
        if (claim_ && !claim_->plausible) findings.push_back(std::move(claim_->finding));
        if (stray_ && acknowledged_ == stray_->expected + stray_->span && stray_->position > acknowledged_ &&
            !slots_.contains(stray_->expected)) {
            blame_stray();
        }
    }
    claim_.reset();
    walk(sent(), false);
}

}  // namespace rnicsim::check
