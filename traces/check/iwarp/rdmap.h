// The DDP segments of both directions, and the RDMAP messages that they make.
#pragma once

#include <list>

#include "model/wire/ddp.h"
#include "traces/check/iwarp/session.h"

namespace rnicsim::check {

struct Flaw {
    Rule rule{};
    std::string subject;
    std::string actual;
    std::string expected;
};

// What is wrong with a segment on its own. `front` is the known start of a ULPDU of that length.
std::optional<Flaw> flaw_of_segment(Bytes front, std::uint32_t length);

class Rdmap {
public:
    explicit Rdmap(Session& session) : session_(session) {}
    ~Rdmap() { forget_requests(); }
    Rdmap(const Rdmap&) = delete;
    Rdmap& operator=(const Rdmap&) = delete;

    // That side's segments follow from the first on.
    void begin(std::size_t side);
    // A segment without a flaw of its own.
    void take(std::size_t side, std::uint64_t frame, Bytes front, std::uint32_t length);
    // Some of that side's segments will not be seen.
    void lose(std::size_t side);

private:
    // The messages of one untagged queue, or of one tagged opcode.
    struct Lane {
        bool known = false;
        bool open = false;
        wire::Ddp next;
    };

    struct Side {
        std::array<Lane, wire::ddp_queues + 2> lanes;
        std::list<wire::ReadRequest> reads;  // what is left of each that awaits its response
        std::list<std::uint32_t> atomics;
        bool whole = false;  // none of its segments is missing
        bool terminated = false;
        bool has_sent = false;
        bool after_write = false;
    };

    void blame(Rule rule, std::string subject, std::string actual, std::string expected);
    bool check_lane(const wire::Ddp& ddp, std::uint32_t length);
    void count(const wire::Ddp& ddp, Bytes body, std::uint32_t length);
    void note_request(const wire::Ddp& ddp, Bytes body);
    void check_read_response(const wire::Ddp& ddp, std::uint32_t length);
    void check_atomic_response(Bytes body);
    void check_terminate(Bytes body);
    bool matches_requests() const { return sides_[0].whole && sides_[1].whole; }
    void forget_requests();

    Session& session_;
    std::array<Side, 2> sides_;
    // Of the segment in hand.
    std::size_t side_ = 0;
    std::uint64_t frame_ = 0;
};

}  // namespace rnicsim::check
