// The requests of one QP and the responses to them, put in the order of their PSNs.
#pragma once

#include <bitset>
#include <limits>
#include <map>

#include "traces/check/roce/packet.h"

namespace rnicsim::check {

// A violation that still lacks its addresses.
struct Finding {
    Violation violation;
    bool by_responder = false;
    bool needs_pairing = false;  // it holds only if the responses are really this QP's
};

// Packets may come in any order, twice or not at all. Only what no such fate explains is a finding.
class Sequence {
public:
    // A PSN that does not wrap.
    using Position = std::int64_t;
    // A `resent` request is new here, since its first copy was lost before the capture point.
    enum class Arrival { in_order, late, resent, repeated };

    explicit Sequence(Context& context) : context_(context) {}
    ~Sequence() { context_.held_requests -= slots_.size(); }
    Sequence(const Sequence&) = delete;
    Sequence& operator=(const Sequence&) = delete;

    // What a connection manager has agreed, before any packet.
    void agree(wire::Psn start, std::uint32_t mtu);
    Arrival request(const RocePacket& packet);
    Arrival response(const RocePacket& packet);
    void finish();
    // The responses so far were another QP's.
    void disown_responses() { claim_.reset(); }
    // The capture has responses from before its first request.
    void note_early_responses() { answered_early_ = true; }

    bool begun() const { return begun_; }
    // The PSN that a new request would have, or the least that it could be.
    wire::Psn next() const { return psn_at(sent()); }
    // Whether a request follows on the one before it in the capture, or on a NAK.
    bool continues(wire::Psn psn) const;
    // Whether the PSN is too far away to belong here.
    bool is_far(wire::Psn psn) const;
    // Whether it lies among the requests that are remembered, or among those of them that have no answer yet.
    bool covers(wire::Psn psn) const;
    bool awaits(wire::Psn psn) const { return covers(psn) && position_of(psn) >= acknowledged_; }
    // Whether nothing is known to be under way: all is acknowledged, or a NAK has come.
    bool may_have_ended() const { return acknowledged_ >= sent() || asked_for_ >= acknowledged_; }
    // Of the latest response that acknowledged something new.
    std::optional<std::uint32_t> msn() const { return last_msn_; }
    std::size_t size() const { return slots_.size(); }

    // For the owner to take.
    std::vector<Finding> findings;

private:
    static constexpr Position nowhere = std::numeric_limits<Position>::min() / 2;

    static constexpr std::size_t answers_kept = 4096;

    struct Slot {
        std::uint64_t frame = 0;
        wire::Reth reth;
        std::uint32_t digest = 0;
        std::uint32_t length = 0;
        wire::Opcode opcode{};
        bool sound = true;
        bool in_order = true;        // false once its opcode has been reported
        bool counted = false;        // `messages` is set
        bool after_gap = false;      // it may be the repeated rest of a READ that was not seen
        bool shortened = false;      // a repeated READ has asked for less than the rest
        std::uint8_t repeats = 0;    // of a READ, up to 2
        std::uint32_t messages = 0;  // that have ended up to here, with this one
        Position restart = nowhere;  // where a READ's first repeat began, if that was answered already

        const wire::OpcodeInfo& info() const { return wire::info(opcode); }
        bool reads() const { return info().operation == wire::Operation::read; }
    };
    using Slots = std::map<Position, Slot>;
    using Entry = Slots::value_type;

    // A response to what has not been seen. The capture may have missed the request.
    struct Claim {
        Finding finding;
        Position position = 0;
        Position sent = 0;
        std::chrono::nanoseconds time{};
        bool may_predate = false;  // the request may have gone before the capture began
        bool plausible = false;    // enough to pass if nothing more comes
    };

    // A request out of line, which may be one with a wrong PSN.
    struct Stray {
        std::uint64_t frame = 0;
        wire::Opcode opcode{};
        Position position = 0;
        Position expected = 0;
        Position span = 1;
        bool passed_over = false;  // the next request went on as if it had had the expected PSN
    };

    static wire::Psn psn_at(Position position) { return wire::Psn(static_cast<std::uint64_t>(position)); }
    static std::string text(Position position) { return std::to_string(psn_at(position).value()); }
    Position position_of(wire::Psn psn) const;
    // A READ takes a PSN for each response, so its end is uncertain while the path MTU is.
    static Position end_of(const Entry& entry, std::uint32_t mtu);
    Position least_end(const Entry& entry) const { return end_of(entry, most_mtu_); }
    Position most_end(const Entry& entry) const { return end_of(entry, least_mtu_); }
    Position sent() const { return slots_.empty() ? first_ : least_end(*slots_.rbegin()); }
    Position most_sent() const { return slots_.empty() ? first_ : most_end(*slots_.rbegin()); }
    void blame(std::uint64_t frame, Rule rule, std::string subject, std::string actual, std::string expected);
    void blame_response(Rule rule, std::string subject, std::string actual, std::string expected);

    // Requests.
    bool check_mtu(const RocePacket& packet);
    Arrival place(const RocePacket& packet, const Entry& entry);
    void check_repeat(const RocePacket& packet, Entry& original, const Entry& repeat);
    bool is_rest_of(const Entry& read, const Entry& rest) const;
    void watch_line(const Entry& entry, Arrival arrival);
    void blame_stray();
    void settle_claim(Position position);
    // Takes the requests in order: those up to `until` in spite of gaps, then those that follow without one.
    void walk(Position until, bool acknowledged);
    void pass_gap(const Entry& entry, bool acknowledged);
    void check_order(const Entry& entry, bool adjacent);
    void trim();

    // Responses.
    // The capture may have begun within a retransmission, so that later requests have gone unseen.
    bool may_lack_later_requests() const;
    void check_sent(const RocePacket& packet, Position position);
    Arrival note_answer(Position position);
    bool check_answer(const RocePacket& packet, Entry& request, Position position);
    bool check_read_response(const RocePacket& packet, Entry& read, Position position);
    void check_early(const RocePacket& ack, const Entry& request);
    void check_msn(const RocePacket& packet, const Entry& request, Position position);

    Context& context_;
    Slots slots_;
    bool begun_ = false;
    bool agreed_ = false;
    Position first_ = 0;
    Position forgotten_ = nowhere;  // all before it
    std::uint32_t least_mtu_ = least_path_mtu;
    std::uint32_t most_mtu_ = largest_path_mtu;

    // The line of requests as the capture has them.
    Position least_next_ = nowhere;
    Position most_next_ = nowhere;
    Position asked_for_ = nowhere;  // by the latest NAK
    std::uint64_t last_request_ = 0;
    bool going_back_ = false;  // the latest request was a retransmission
    unsigned disorders_ = 0;   // up to 3
    std::optional<Stray> stray_;
    Position misnumbered_ = nowhere;  // a stray that was blamed, until it is removed

    // The walk.
    Position walked_ = nowhere;
    Position last_gap_ = nowhere;
    std::uint32_t messages_ = 0;
    Position write_last_ = nowhere;  // the open WRITE's last packet, and its length
    std::uint32_t write_rest_ = 0;
    std::optional<Stray> skip_;  // the latest gap that must hold a message, until an MSN has confirmed it

    // The responder.
    Position acknowledged_ = nowhere;  // all before it
    std::unique_ptr<Claim> claim_;
    bool from_start_ = false;      // the capture has the connection's first request
    bool synchronised_ = false;    // nothing from before the capture is still under way
    bool answered_early_ = false;  // there were responses to requests from before the capture
    bool read_repeated_ = false;
    bool copies_ = false;  // responses have come twice unasked
    std::optional<std::uint32_t> last_msn_;
    // By how much the MSN exceeds `messages_`: `least`, and up to `slack` more.
    struct Offset {
        std::uint32_t least = 0;
        std::int64_t slack = 0;
    };
    std::optional<Offset> offset_;
    Position last_answer_ = nowhere;
    Position answered_ = nowhere;                         // behind the highest READ or atomic response
    std::unique_ptr<std::bitset<answers_kept>> answers_;  // which of those before it have been seen
};

}  // namespace rnicsim::check
