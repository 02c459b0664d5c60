#include "traces/check/iwarp/mpa.h"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include "traces/check/datagram.h"

namespace rnicsim::check {
namespace {

constexpr std::string_view request_key = "MPA ID Req Frame";
constexpr std::string_view reply_key = "MPA ID Rep Frame";
constexpr std::uint32_t opening_bytes = 20;
constexpr std::uint32_t length_bytes = 2;
constexpr std::uint32_t crc_bytes = 4;
constexpr std::int64_t marker_bytes = 4;
constexpr std::int64_t marker_interval = 512;

bool starts_like_key(Bytes bytes) {
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()),
                                std::min(bytes.size(), request_key.size()));
    return request_key.starts_with(text) || reply_key.starts_with(text);
}

constexpr std::uint32_t bytes_before_crc(std::uint32_t ulpdu) { return (length_bytes + ulpdu + 3) & ~3U; }

// Whether an FPDU may start here, by the versions of DDP and RDMAP and the reserved bits beside them.
bool starts_like_fpdu(Bytes bytes) {
    return bytes.size() >= 4 && (bytes[2] & 0x3f) == 1 && bytes[3] >> 4 == 4;
}

// Whether FPDUs fill a segment. Offloads join several, and siw sends the last one's trailer apart.
bool fpdus_fill(Bytes bytes, std::int64_t length) {
    for (std::int64_t at = 0; at < std::ssize(bytes) && starts_like_fpdu(bytes.subspan(at));) {
        const std::uint32_t ulpdu = big_endian(bytes, at, 2);
        if (at + length_bytes + ulpdu == length) return true;
        at += bytes_before_crc(ulpdu) + crc_bytes;
        if (at == length) return true;
    }
    return false;
}

}  // namespace

void MpaStream::blame(std::uint64_t frame, Rule rule, std::string subject, std::string actual,
                      std::string expected) {
    session_.report(
        session_.violation(side_, frame, rule, std::move(subject), std::move(actual), std::move(expected)));
}

void MpaStream::at_start() {
    begin_unit(Phase::opening);
    from_start_ = true;
}

void MpaStream::begin_unit(Phase phase) {
    phase_ = phase;
    got_ = front_known_ = sent_sum_ = padding_ = 0;
    sum_ = ~0U;
    all_known_ = true;
    began_segment_ = false;
}

void MpaStream::lose_track() {
    phase_ = Phase::searching;
    trusted_ = from_start_ = false;
    rdmap_.lose(side_);
}

void MpaStream::reject(Flaw flaw) {
    blame(frame_, flaw.rule, std::move(flaw.subject), std::move(flaw.actual), std::move(flaw.expected));
    lose_track();
}

void MpaStream::take(Chunk chunk) {
    if (phase_ == Phase::searching && !find_start(chunk)) return;
    if (phase_ == Phase::fpdus && got_ == 0) began_segment_ |= chunk.whole_segment;
    while (chunk.length != 0 && phase_ != Phase::searching) {
        if (phase_ == Phase::opening) {
            read_opening(chunk);
            continue;
        }
        if (!fpdus_begun_) begin_fpdus(chunk);
        const std::int64_t phase = (chunk.position - origin_.value_or(0)) & (marker_interval - 1);
        if (markers_ == true && phase < marker_bytes) {
            read_marker(chunk, phase);
        } else {
            read_fpdu(chunk);
        }
    }
}

bool MpaStream::find_start(const Chunk& chunk) {
    if (!chunk.whole_segment) return false;
    // An upper layer may switch to MPA after an exchange of its own.
    if (!session_.openings[side_] && !fpdus_begun_ && chunk.bytes.size() >= request_key.size() &&
        starts_like_key(chunk.bytes)) {
        begin_unit(Phase::opening);
        return true;
    }
    const std::optional<Session::Opening>& peer = session_.openings[1 - side_];
    if (peer && (origin_ || !peer->wants_markers)) markers_ = peer->wants_markers;
    const bool at_marker = markers_ == true && ((chunk.position - *origin_) & (marker_interval - 1)) == 0;
    const Bytes front =
        chunk.bytes.subspan(at_marker ? std::min<std::size_t>(marker_bytes, chunk.bytes.size()) : 0);
    const bool likely = session_.recognised && starts_like_fpdu(front);
    if (!(fpdus_fill(front, chunk.length) || (!markers_ && find_markers(chunk)) || likely)) return false;
    begin_unit(Phase::fpdus);
    fpdus_begun_ = true;
    tracked_from_ = chunk.position;
    return true;
}

// A segment that is one FPDU shows where the markers are: each holds its own distance from the length field.
bool MpaStream::find_markers(const Chunk& chunk) {
    const Bytes bytes = chunk.bytes;
    const bool leading =
        bytes.size() >= 8 && big_endian(bytes, 0, 4) == 0 && starts_like_fpdu(bytes.subspan(4));
    if (!leading && !starts_like_fpdu(bytes)) return false;
    const std::int64_t plain = bytes_before_crc(big_endian(bytes, leading ? 4 : 0, 2)) + crc_bytes;
    const auto end = std::min<std::int64_t>(leading ? 1 : marker_interval, std::ssize(bytes) - 3);
    // A field of the DDP header can hold its own offset by chance.
    constexpr std::int64_t behind_header = 20;
    for (std::int64_t at = leading ? 0 : behind_header; at < end; at += 4) {
        const std::int64_t markers = (chunk.length - at + marker_interval - 1) / marker_interval;
        if (big_endian(bytes, at, 4) != at || plain + markers * marker_bytes != chunk.length) continue;
        markers_ = true;
        origin_ = chunk.position + at;
        return true;
    }
    return false;
}

Bytes MpaStream::consume(Chunk& chunk, std::int64_t count) {
    count = std::min(count, chunk.length);
    const Bytes known = chunk.bytes.first(std::min<std::size_t>(count, chunk.bytes.size()));
    all_known_ &= std::ssize(known) == count;
    chunk.bytes = chunk.bytes.subspan(known.size());
    chunk.position += count;
    chunk.length -= count;
    return known;
}

void MpaStream::read_opening(Chunk& chunk) {
    if (got_ == 0) frame_ = chunk.frame;
    const std::uint32_t goal =
        got_ < opening_bytes ? opening_bytes : opening_bytes + big_endian(front_, 18, 2);
    const std::int64_t before = chunk.position;
    const Bytes known = consume(chunk, goal - got_);
    if (front_known_ == got_) {
        const std::size_t kept = std::min(known.size(), front_.size() - front_known_);
        std::copy_n(known.begin(), kept, front_.begin() + front_known_);
        front_known_ += static_cast<std::uint32_t>(kept);
    }
    got_ += static_cast<std::uint32_t>(chunk.position - before);
    if (!starts_like_key(Bytes(front_).first(front_known_))) {
        if (from_start_) foreign_start_ = frame_;
        return lose_track();
    }
    if (front_known_ < std::min(got_, opening_bytes)) return lose_track();
    if (got_ == opening_bytes && !accept_opening()) return lose_track();
    if (got_ < opening_bytes || got_ != opening_bytes + big_endian(front_, 18, 2)) return;

    const bool enhanced = front_[17] == 2 && (front_[16] & 0x10) != 0 && front_known_ > opening_bytes;
    session_.openings[side_]->peer_to_peer = enhanced && front_[opening_bytes] >> 7 != 0;
    origin_ = tracked_from_ = chunk.position;
    rdmap_.begin(side_);
    begin_unit(Phase::fpdus);
}

bool MpaStream::accept_opening() {
    session_.recognise();
    opened_at_start_ = from_start_;
    const std::uint8_t flags = front_[16];
    const Session::Opening opening{front_[9] == reply_key[9], (flags & 0x80) != 0, (flags & 0x20) != 0, false,
                                   front_[17]};
    const std::optional<Session::Opening>& peer = session_.openings[1 - side_];
    const std::uint32_t length = big_endian(front_, 18, 2);
    const auto wrong = [&](const char* field, std::uint32_t actual, std::string expected) {
        blame(frame_, Rule::mpa_frame,
              fmt::format("the MPA {}'s {}", opening.reply ? "reply" : "request", field),
              std::to_string(actual), std::move(expected));
        return false;
    };
    if (opening.revision != 1 && opening.revision != 2) return wrong("revision", opening.revision, "1 or 2");
    if (length > 512) return wrong("private data length", length, "at most 512");
    if (opening.revision == 2 && (flags & 0x10) != 0 && length < 4)
        return wrong("private data length", length, "at least 4, for IRD and ORD");
    if (!opening.reply && opening.reject) return wrong("reject flag", 1, "0");
    if (peer && opening.reply && !peer->reply && opening.revision > peer->revision && !opening.reject)
        return wrong("revision", opening.revision, fmt::format("at most the request's, {}", peer->revision));
    if (peer && (peer->reply || !opening.reply)) {
        blame(frame_, Rule::mpa_order, fmt::format("an MPA {}", opening.reply ? "reply" : "request"),
              fmt::format("after the peer's {}", peer->reply ? "reply" : "request"),
              "a request, then a reply");
    }
    session_.openings[side_] = opening;
    if ((flags & 0x40) != 0 || (peer && !session_.crc)) session_.crc = (flags & 0x40) != 0;
    if (session_.summary.state != "closed")
        session_.summary.state = !opening.reply ? "requested" : opening.reject ? "rejected" : "established";
    return true;
}

void MpaStream::begin_fpdus(const Chunk& chunk) {
    fpdus_begun_ = true;
    const std::optional<Session::Opening>& peer = session_.openings[1 - side_];
    if (!chunk.bytes.empty()) first_fpdu_ = chunk.frame;
    early_ = !peer;
    if (peer) markers_ = peer->wants_markers;
    trusted_ = peer.has_value();
    if (!peer && began_segment_) find_markers(chunk);
}

void MpaStream::check_against(const MpaStream& peer) {
    const std::optional<Session::Opening>& own = session_.openings[side_];
    const std::optional<Session::Opening>& other = session_.openings[1 - side_];
    if (!other) return;
    if (foreign_start_ && peer.opened_at_start_ && !own) {
        blame(*std::exchange(foreign_start_, std::nullopt), Rule::mpa_frame, "the start of the stream",
              "not MPA's key", fmt::format("\"{}\"", other->reply ? request_key : reply_key));
    }
    if (!first_fpdu_ || !own) return;
    const std::uint64_t frame = *std::exchange(first_fpdu_, std::nullopt);
    if (own->reject || other->reject) {
        blame(frame, Rule::mpa_order, "an FPDU", "on a rejected connection", "nothing more");
    } else if (early_ && other->reply && !session_.context.drops_frames()) {
        blame(frame, Rule::mpa_order, "the initiator's first FPDU", "before the MPA reply", "after it");
    }
}

void MpaStream::read_marker(Chunk& chunk, std::int64_t phase) {
    const std::int64_t place = chunk.position - phase;
    const Bytes known = consume(chunk, marker_bytes - phase);
    if (known.empty()) return;
    sum_ = crc32_iscsi(const_cast<std::uint8_t*>(known.data()), static_cast<int>(known.size()), sum_);
    for (const std::uint8_t byte : known) marker_ = marker_ << 8 | byte;
    if (chunk.position != place + marker_bytes || !all_known_) return;
    // Its low two bits are reserved, as is its first half.
    const std::int64_t expected = got_ == 0 ? 0 : (place - start_) & 0xffff;
    if ((marker_ & 0xfffc) == expected) return;
    if (trusted_) {
        blame(chunk.frame, Rule::mpa_marker, "a marker's FPDU pointer", std::to_string(marker_ & 0xffff),
              std::to_string(expected));
    }
    lose_track();
}

void MpaStream::read_fpdu(Chunk& chunk) {
    if (got_ == 0) {
        start_ = chunk.position;
        frame_ = chunk.frame;
    }
    // Each run lies within one of: the length, the ULPDU, the padding, the CRC.
    const std::uint32_t data_end = got_ < length_bytes ? length_bytes : length_bytes + ulpdu_length();
    const std::uint32_t crc_start = bytes_before_crc(data_end - length_bytes);
    const std::uint32_t goal = got_ < data_end    ? data_end
                               : got_ < crc_start ? crc_start
                                                  : crc_start + crc_bytes;
    std::int64_t count = goal - got_;
    if (markers_ == true)
        count = std::min(count, marker_interval - ((chunk.position - *origin_) & (marker_interval - 1)));
    const std::int64_t before = chunk.position;
    const Bytes known = consume(chunk, count);
    if (got_ < data_end && front_known_ == got_) {
        const std::size_t kept = std::min(known.size(), front_.size() - front_known_);
        std::copy_n(known.begin(), kept, front_.begin() + front_known_);
        front_known_ += static_cast<std::uint32_t>(kept);
    }
    if (got_ >= crc_start) {
        for (const std::uint8_t byte : known) sent_sum_ = sent_sum_ << 8 | byte;
    } else if (all_known_ && session_.crc != false) {
        sum_ = crc32_iscsi(const_cast<std::uint8_t*>(known.data()), static_cast<int>(known.size()), sum_);
    }
    if (got_ >= data_end && got_ < crc_start) {
        for (const std::uint8_t byte : known) padding_ |= byte;
    }
    got_ += static_cast<std::uint32_t>(chunk.position - before);
    if (front_known_ < std::min(got_, length_bytes)) return lose_track();
    if (got_ == crc_start + crc_bytes) return end_fpdu(chunk);
    // A length that is too long would swallow what follows, and put the blame there.
    if (!trusted_ || chunk.length != 0 || front_known_ < length_bytes + wire::Ddp::untagged_bytes) return;
    std::optional<Flaw> flaw =
        flaw_of_segment(Bytes(front_).first(front_known_).subspan(length_bytes), ulpdu_length());
    if (flaw) reject(std::move(*flaw));
}

void MpaStream::end_fpdu(const Chunk& chunk) {
    const Bytes front = Bytes(front_).first(front_known_).subspan(length_bytes);
    const std::uint32_t expected = __builtin_bswap32(~sum_);
    const bool good_crc = all_known_ && session_.crc != false && sent_sum_ == expected;
    const bool fills_segments = began_segment_ && chunk.length == 0;
    std::optional<Flaw> flaw = flaw_of_segment(front, ulpdu_length());
    const bool bad_crc = all_known_ && session_.crc == true && !good_crc;
    // Markers that are not known yet would spoil the CRC too.
    const bool sound = !flaw && (markers_ || !bad_crc) &&
                       front.size() >= std::min(ulpdu_length(), wire::Ddp::untagged_bytes);
    // Without markers' being known, only a run that would have had one shows that there are none.
    const bool follows =
        start_ - tracked_from_ >= (markers_ ? marker_bytes + 1 : marker_interval + marker_bytes);
    if (!trusted_ && sound && (follows || (markers_ && (good_crc || fills_segments)))) {
        trusted_ = true;
        markers_ = markers_.value_or(false);
    }
    if (good_crc) session_.crc = true;
    if (!trusted_ && !(sound && (good_crc || fills_segments))) {
        if (!sound) return lose_track();
        rdmap_.lose(side_);
        return begin_unit(Phase::fpdus);
    }
    session_.recognise();
    if (bad_crc) {
        blame(chunk.frame, Rule::mpa_crc, "the FPDU's CRC", hex(sent_sum_), hex(expected));
        return lose_track();
    }
    if (flaw) return reject(std::move(*flaw));
    if (padding_ != 0) blame(chunk.frame, Rule::padding, "the FPDU's padding", "not zero", "zero");
    rdmap_.take(side_, frame_, front, ulpdu_length());
    begin_unit(Phase::fpdus);
}

void MpaStream::close(std::uint64_t frame) {
    if (phase_ != Phase::fpdus || !trusted_ || got_ < length_bytes) return;
    blame(frame, Rule::length, "the part of the last FPDU before the FIN", std::to_string(got_),
          std::to_string(bytes_before_crc(ulpdu_length()) + crc_bytes));
    lose_track();
}

}  // namespace rnicsim::check
