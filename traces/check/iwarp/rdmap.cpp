#include "traces/check/iwarp/rdmap.h"

#include <fmt/core.h>

namespace rnicsim::check {
namespace {

using wire::Ddp;
using wire::RdmapOpcode;

constexpr std::size_t most_open_requests = 1 << 19;  // of all connections

std::string field_of(const Ddp& ddp, std::string_view field) {
    return fmt::format("the {} of a {}", field, wire::info(ddp.opcode).name);
}

}  // namespace

std::optional<Flaw> flaw_of_segment(Bytes front, std::uint32_t length) {
    const std::uint32_t size = !front.empty() && front[0] >> 7 == 0 ? Ddp::untagged_bytes : Ddp::tagged_bytes;
    if (length < size)
        return Flaw{Rule::length, "the ULPDU length", std::to_string(length),
                    fmt::format("at least {}", size)};
    const std::optional<Ddp> ddp = wire::decode_ddp(front.data(), static_cast<std::uint32_t>(front.size()));
    if (!ddp) return {};
    const auto wrong = [](std::string subject, std::uint32_t actual, std::uint32_t expected) {
        return Flaw{Rule::ddp_header, std::move(subject), std::to_string(actual), std::to_string(expected)};
    };
    const wire::RdmapInfo& info = wire::info(ddp->opcode);
    if (ddp->version != 1) return wrong("the DDP version", ddp->version, 1);
    if (ddp->rdmap_version != 1) return wrong("the RDMAP version", ddp->rdmap_version, 1);
    if (info.name.empty())
        return Flaw{Rule::ddp_header, "the RDMAP opcode", std::to_string(static_cast<int>(ddp->opcode)),
                    "0 to 11"};
    if (ddp->tagged != info.tagged) return wrong(field_of(*ddp, "tagged flag"), ddp->tagged, info.tagged);
    if (!ddp->tagged && ddp->queue != info.queue)
        return wrong(field_of(*ddp, "queue number"), ddp->queue, info.queue);
    // DDP may split any message, but the parts must add up.
    const std::uint64_t end = ddp->offset + length - size;
    if (info.body_bytes != 0 && (ddp->last ? end != info.body_bytes : end >= info.body_bytes)) {
        return Flaw{Rule::length, field_of(*ddp, ddp->last ? "length" : "length before its last segment"),
                    std::to_string(end), fmt::format("{}{}", ddp->last ? "" : "less than ", info.body_bytes)};
    }
    return {};
}

void Rdmap::begin(std::size_t side) {
    sides_[side].whole = true;
    for (Lane& lane : sides_[side].lanes) lane = {.known = true, .next = {.msn = 1}};
}

void Rdmap::lose(std::size_t side) {
    sides_[side].whole = false;
    sides_[side].has_sent = true;
    sides_[side].lanes = {};
    forget_requests();
}

void Rdmap::forget_requests() {
    for (Side& side : sides_) {
        session_.context.held_requests -= side.reads.size() + side.atomics.size();
        side.reads.clear();
        side.atomics.clear();
    }
}

void Rdmap::blame(Rule rule, std::string subject, std::string actual, std::string expected) {
    session_.report(
        session_.violation(side_, frame_, rule, std::move(subject), std::move(actual), std::move(expected)));
}

void Rdmap::take(std::size_t side, std::uint64_t frame, Bytes front, std::uint32_t length) {
    side_ = side;
    frame_ = frame;
    const std::optional<Ddp> ddp = wire::decode_ddp(front.data(), static_cast<std::uint32_t>(front.size()));
    if (!ddp) return lose(side);
    length -= ddp->size();
    // Of a message in several segments, only the data is followed.
    const bool alone = ddp->last && ddp->offset == 0;
    const Bytes body = alone ? front.subspan(ddp->size()) : Bytes();
    if (std::exchange(sides_[side].terminated, false)) {
        blame(Rule::terminate, fmt::format("a {}", wire::info(ddp->opcode).name),
              "after its sender's Terminate", "nothing more");
    }
    count(*ddp, body, length);
    if (!check_lane(*ddp, length)) return lose(side);
    if (body.size() < wire::info(ddp->opcode).body_bytes) return lose(side);
    if (ddp->opcode == RdmapOpcode::terminate && alone) {
        constexpr std::uint32_t control_bytes = 4;
        if (length < control_bytes)
            blame(Rule::length, field_of(*ddp, "length"), std::to_string(length), "at least 4");
        if (body.size() >= control_bytes) check_terminate(body);
    }
    if (!matches_requests()) return;
    if (ddp->opcode == RdmapOpcode::read_response) check_read_response(*ddp, length);
    if (ddp->opcode == RdmapOpcode::atomic_response) check_atomic_response(body);
    if (!ddp->tagged && ddp->queue == wire::request_queue) note_request(*ddp, body);
}

bool Rdmap::check_lane(const Ddp& ddp, std::uint32_t length) {
    const std::size_t index =
        !ddp.tagged ? ddp.queue : wire::ddp_queues + (ddp.opcode == RdmapOpcode::write ? 0 : 1);
    Lane& lane = sides_[side_].lanes[index];
    const Lane was = std::exchange(lane, {true, !ddp.last, ddp});
    lane.next.offset = ddp.last ? 0 : ddp.offset + length;
    lane.next.msn += ddp.last ? 1 : 0;
    // The STag and offset of an empty tagged segment mean nothing.
    if (ddp.tagged && length == 0) {
        lane.next = was.next;
        lane.open &= was.open;
        return true;
    }
    if (!was.known) return true;
    if (!ddp.tagged && ddp.msn != was.next.msn) {
        blame(Rule::msn_order, field_of(ddp, "MSN"), std::to_string(ddp.msn), std::to_string(was.next.msn));
    } else if (was.open && ddp.opcode != was.next.opcode) {
        blame(Rule::opcode_order, "the opcode within a message", std::string(wire::info(ddp.opcode).name),
              std::string(wire::info(was.next.opcode).name));
    } else if (ddp.tagged && was.open && ddp.stag != was.next.stag) {
        blame(Rule::ddp_offset, field_of(ddp, "STag within the message"), hex(ddp.stag), hex(was.next.stag));
    } else if (ddp.tagged && was.open && ddp.offset != was.next.offset) {
        blame(Rule::ddp_offset, field_of(ddp, "tagged offset"), hex(ddp.offset), hex(was.next.offset));
    } else if (!ddp.tagged && ddp.offset != was.next.offset) {
        blame(Rule::ddp_offset, field_of(ddp, "message offset"), std::to_string(ddp.offset),
              std::to_string(was.next.offset));
    } else {
        return true;
    }
    return false;
}

void Rdmap::count(const Ddp& ddp, Bytes body, std::uint32_t length) {
    Side& side = sides_[side_];
    Tally& tally = session_.summary.sent[side_];
    const auto& opening = session_.openings;
    // In peer-to-peer mode the initiator's first message only says that it is ready.
    const bool ready = !std::exchange(side.has_sent, true) && opening[1 - side_] &&
                       opening[1 - side_]->reply && opening[1 - side_]->peer_to_peer;
    const bool after_write = std::exchange(side.after_write, ddp.opcode == RdmapOpcode::write);
    const wire::RdmapInfo& info = wire::info(ddp.opcode);
    switch (ddp.opcode) {
        case RdmapOpcode::read_response:
        case RdmapOpcode::atomic_response:
            return;
        case RdmapOpcode::terminate:
            tally.naks += ddp.last ? 1 : 0;
            side.terminated = ddp.last;
            return;
        case RdmapOpcode::immediate:
        case RdmapOpcode::immediate_solicited:
            if (after_write) return;
            break;
        case RdmapOpcode::read_request:
            if (body.size() >= info.body_bytes) tally.bytes += wire::decode_read_request(body.data()).size;
            break;
        case RdmapOpcode::atomic_request:
            tally.bytes += ddp.last ? 8 : 0;
            break;
        default:
            tally.bytes += length;
    }
    tally.messages += ddp.last && !ready ? 1 : 0;
}

void Rdmap::note_request(const Ddp& ddp, Bytes body) {
    if (session_.context.held_requests >= most_open_requests) return lose(side_);
    ++session_.context.held_requests;
    if (ddp.opcode == RdmapOpcode::read_request) {
        sides_[side_].reads.push_back(wire::decode_read_request(body.data()));
    } else {
        sides_[side_].atomics.push_back(wire::decode_atomic_request(body.data()).id);
    }
}

void Rdmap::check_read_response(const Ddp& ddp, std::uint32_t length) {
    std::list<wire::ReadRequest>& reads = sides_[1 - side_].reads;
    if (reads.empty()) {
        blame(Rule::read_response, "a Read Response", "unasked", "a Read Request before it");
    } else if (wire::ReadRequest& read = reads.front(); length != 0 && ddp.stag != read.sink_stag) {
        blame(Rule::read_response, field_of(ddp, "STag"), hex(ddp.stag), hex(read.sink_stag));
    } else if (length != 0 && ddp.offset != read.sink_offset) {
        blame(Rule::read_response, field_of(ddp, "tagged offset"), hex(ddp.offset), hex(read.sink_offset));
    } else if (ddp.last ? length != read.size : length > read.size) {
        blame(Rule::read_response, field_of(ddp, ddp.last ? "last segment's length" : "segment's length"),
              std::to_string(length), fmt::format("{}{}", ddp.last ? "" : "at most ", read.size));
    } else {
        read.sink_offset += length;
        read.size -= length;
        if (ddp.last) {
            reads.pop_front();
            --session_.context.held_requests;
        }
        return;
    }
    lose(side_);
}

void Rdmap::check_atomic_response(Bytes body) {
    std::list<std::uint32_t>& atomics = sides_[1 - side_].atomics;
    const std::uint32_t id = wire::decode_atomic_response(body.data()).id;
    if (!atomics.empty() && atomics.front() == id) {
        atomics.pop_front();
        --session_.context.held_requests;
        return;
    }
    blame(Rule::atomic_response, "the request id of an Atomic Response", hex(id),
          atomics.empty() ? "an Atomic Request before it" : hex(atomics.front()));
    lose(side_);
}

void Rdmap::check_terminate(Bytes body) {
    // Of RDMAP, DDP and MPA.
    constexpr std::array<unsigned, 3> highest_type = {2, 3, 0};
    const unsigned layer = body[0] >> 4;
    const unsigned type = body[0] & 0xfU;
    if (layer >= highest_type.size()) {
        blame(Rule::terminate, "a Terminate's layer", std::to_string(layer), "0 to 2");
    } else if (type > highest_type[layer]) {
        blame(Rule::terminate, fmt::format("a Terminate's error type for layer {}", layer),
              std::to_string(type), fmt::format("at most {}", highest_type[layer]));
    }
}

}  // namespace rnicsim::check
