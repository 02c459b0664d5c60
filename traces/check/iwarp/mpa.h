// One direction of MPA: its request or reply, then FPDUs. It keeps headers only.
#pragma once

#include "traces/check/iwarp/rdmap.h"

namespace rnicsim::check {

// Where the boundaries are lost, it looks for an FPDU at the start of each TCP segment, and reports nothing
// until it is sure of them again.
class MpaStream {
public:
    MpaStream(Session& session, Rdmap& rdmap, std::size_t side)
        : session_(session), rdmap_(rdmap), side_(side) {}

    // The next chunk has the connection's first byte.
    void at_start();
    bool opening() const { return phase_ == Phase::opening; }
    void take(Chunk chunk);
    // A FIN has come behind all that was taken.
    void close(std::uint64_t frame);
    // Once both directions are known, what is wrong between this one and the peer's request or reply.
    void check_against(const MpaStream& peer);

private:
    enum class Phase : std::uint8_t { searching, opening, fpdus };

    void blame(std::uint64_t frame, Rule rule, std::string subject, std::string actual, std::string expected);
    void begin_unit(Phase phase);
    void lose_track();
    void reject(Flaw flaw);
    bool find_start(const Chunk& chunk);
    bool find_markers(const Chunk& chunk);
    // Takes up to `count` bytes off the chunk, and returns those of them that are known.
    Bytes consume(Chunk& chunk, std::int64_t count);
    void read_opening(Chunk& chunk);
    bool accept_opening();
    void begin_fpdus(const Chunk& chunk);
    void read_marker(Chunk& chunk, std::int64_t phase);
    void read_fpdu(Chunk& chunk);
    void end_fpdu(const Chunk& chunk);
    std::uint32_t ulpdu_length() const { return std::uint32_t{front_[0]} << 8 | front_[1]; }

    Session& session_;
    Rdmap& rdmap_;
    std::size_t side_;
    Phase phase_ = Phase::searching;
    bool from_start_ = false;  // the opening in hand is the stream's first bytes
    bool trusted_ = false;     // the boundaries are certain
    std::optional<bool> markers_;
    std::optional<std::int64_t> origin_;          // where the first marker would be
    std::int64_t tracked_from_ = 0;               // since when boundaries have followed from each other
    std::optional<std::uint64_t> foreign_start_;  // the frame of first bytes that were not MPA's
    bool opened_at_start_ = false;
    std::optional<std::uint64_t> first_fpdu_;  // its frame, until that has been judged
    bool fpdus_begun_ = false;
    bool early_ = false;  // it came before the peer's request or reply

    // The request, reply or FPDU in hand.
    std::array<std::uint8_t, 72> front_{};  // room for the length, a DDP header and an Atomic Request
    std::uint32_t front_known_ = 0;
    std::uint32_t got_ = 0;  // without markers
    std::int64_t start_ = 0;
    std::uint64_t frame_ = 0;
    bool began_segment_ = false;
    bool all_known_ = true;
    std::uint32_t sum_ = 0;
    std::uint32_t sent_sum_ = 0;
    std::uint32_t marker_ = 0;
    std::uint8_t padding_ = 0;  // its bytes' bits together
};

}  // namespace rnicsim::check
