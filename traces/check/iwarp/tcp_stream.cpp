#include "traces/check/iwarp/tcp_stream.h"

#include <fmt/core.h>

namespace rnicsim::check {
namespace {

// For segments behind a gap, over all connections.
constexpr std::size_t most_held_bytes = 32 << 20;
constexpr std::size_t piece_overhead = 128;

}  // namespace

bool TcpStream::syn(std::uint32_t sequence) {
    if (begun_) return initial_ ? initial_ == sequence : position_of(sequence) + 1 == next_;
    begun_ = true;
    initial_ = sequence;
    next_ = highest_ = acknowledged_ = std::int64_t{sequence} + 1;
    mpa.at_start();
    return true;
}

void TcpStream::segment(std::uint32_t sequence, Bytes bytes, std::uint32_t length, bool fin) {
    // An empty segment's number may be one too low, as a probe's is.
    if (!begun_ && length == 0) return;
    if (!std::exchange(begun_, true)) next_ = highest_ = acknowledged_ = sequence;
    const std::int64_t position = position_of(sequence);
    settle_claim(position, length + (fin ? 1 : 0));
    if (fin && !fin_) fin_.emplace(position + length, session_.context.frame);
    if (length != 0) {
        last_data_ = session_.context.now();
        // As in Wireshark, a segment that fills a gap counts: the first copy was lost before this point.
        if (position < highest_) ++session_.summary.sent[side_].retransmissions;
        highest_ = std::max(highest_, position + length);
        const Chunk chunk{position, bytes, length, session_.context.frame, true};
        if (position <= next_) {
            deliver(chunk);
        } else {
            hold(chunk);
        }
    }
    // Other traffic is not worth the memory, once its first bytes have shown that it is not MPA.
    drain(!session_.recognised && !mpa.opening() ? highest_ : acknowledged_);
}

void TcpStream::settle_claim(std::int64_t position, std::uint32_t length) {
    if (!claim_ || position < highest_) return;
    const Context& context = session_.context;
    if (position + length < claim_->position && (length == 0 || context.time < claim_->time)) return;
    // On a lossy path this may be the repeat of a segment that the capture has missed.
    const bool excused = context.time < claim_->time || context.drops_frames() ||
                         session_.summary.sent[side_].retransmissions != 0;
    if (length != 0 && position + 1 < claim_->position && !excused) {
        session_.report(std::move(claim_->violation));
        acknowledged_ = next_;
    }
    claim_.reset();
}

void TcpStream::deliver(Chunk chunk) {
    const std::int64_t seen = next_ - chunk.position;
    if (seen >= chunk.length) return;
    if (seen > 0) {
        chunk = {next_, chunk.bytes.subspan(std::min<std::size_t>(seen, chunk.bytes.size())),
                 chunk.length - seen, chunk.frame};
    }
    next_ += chunk.length;
    mpa.take(chunk);
}

void TcpStream::hold(const Chunk& chunk) {
    const auto [at, created] = held_.try_emplace(chunk.position);
    Piece& piece = at->second;
    if (piece.length >= chunk.length) return;
    const std::size_t before = created ? 0 : piece.bytes.size() + piece_overhead;
    piece = {{chunk.bytes.begin(), chunk.bytes.end()}, static_cast<std::uint32_t>(chunk.length), chunk.frame};
    held_bytes_ += piece.bytes.size() + piece_overhead - before;
    session_.context.held_bytes += piece.bytes.size() + piece_overhead - before;
}

void TcpStream::drain(std::int64_t until) {
    Context& context = session_.context;
    while (!held_.empty()) {
        const auto& [position, piece] = *held_.begin();
        if (position > next_) {
            if (position > until && context.held_bytes <= most_held_bytes) return;
            if (position <= acknowledged_ && session_.recognised) ++context.totals.capture_gaps;
            deliver({next_, {}, position - next_, piece.frame});
        }
        deliver({position, piece.bytes, piece.length, piece.frame, true});
        held_bytes_ -= piece.bytes.size() + piece_overhead;
        context.held_bytes -= piece.bytes.size() + piece_overhead;
        held_.erase(held_.begin());
    }
    if (fin_ && fin_->first == next_) mpa.close(fin_->second);
}

void TcpStream::acknowledge(std::uint32_t number) {
    if (!begun_) return;
    Context& context = session_.context;
    const std::int64_t position = position_of(number);
    acknowledged_ = std::max(acknowledged_, position);
    drain(acknowledged_);
    // A FIN takes a number too, even one that the capture lacks.
    const std::int64_t sent = std::max(highest_, fin_ ? fin_->first : 0);
    if (position > next_ + 1) rdmap_.lose(side_);
    if (position <= sent + 1) return;
    if (claim_ || !initial_ || !session_.recognised || context.last_unreadable > last_data_) return;
    claim_ = std::make_unique<Claim>(Claim{
        session_.violation(1 - side_, context.frame, Rule::ack_unsent, "the TCP acknowledgement number",
                           std::to_string(number),
                           fmt::format("at most {}", static_cast<std::uint32_t>(sent + (fin_ ? 1 : 0)))),
        position, context.time});
    if (context.options.complete) session_.report(std::move(std::exchange(claim_, nullptr)->violation));
}

void TcpStream::finish() {
    drain(highest_);
    // Only its sender's later segments could have shown that it was not sent.
    if (claim_) ++session_.context.totals.capture_gaps;
}

}  // namespace rnicsim::check
