// What a stream sends, in which order, and when its work requests complete. Plain logic, without time or
// memory. Work requests go by their index in the send queue.
#pragma once

#include <array>
#include <optional>

#include "model/abi/abi.h"
#include "model/iwarp/inbound.h"
#include "model/iwarp/negotiation.h"
#include "model/sim/fifo.h"

namespace rnicsim::iwarp {

constexpr bool is_atomic(abi::WqeOpcode opcode) {
    return opcode == abi::WqeOpcode::fetch_add || opcode == abi::WqeOpcode::compare_swap;
}

struct Work {
    abi::WqeOpcode opcode = abi::WqeOpcode::send;
    abi::CompletionStatus fault = abi::CompletionStatus::success;  // known before it starts
    bool fence = false;
    bool solicited = false;
    std::uint32_t length = 0;
    std::uint32_t immediate = 0;  // or the STag to invalidate
    std::uint32_t remote_stag = 0;
    std::uint32_t sink_stag = 0;
    std::uint64_t remote_offset = 0;
    std::uint64_t sink_offset = 0;
    std::uint64_t operand = 0;
    std::uint64_t compare = 0;
};

// One DDP segment. It has either a body or `length` bytes of data.
struct Departure {
    wire::Ddp header;
    wire::RdmapBody body;
    std::uint32_t length = 0;
    bool response = false;
    // Where its data starts: within the work request, or for a response under `stag`.
    std::uint64_t source = 0;
    std::uint32_t stag = 0;
    std::uint32_t wqe = 0;
    bool ends_work = false;  // handed() is due for it
};

class Outbound {
public:
    Outbound() = default;
    Outbound(Depths depths, std::uint32_t first_wqe)
        : depths_(depths), oldest_(first_wqe), next_(first_wqe) {}

    void post(const Work& work);
    // A local operation that is to run now. Nothing else of the queue starts until it has been finished.
    bool has_local() const;
    std::uint32_t take_local();
    // For a local operation, or a work request that has failed on its way.
    void finish(std::uint32_t wqe, abi::CompletionStatus status);

    // Requests and responses take turns, a whole message each.
    bool has_segment() const { return responds() || requests(); }
    Departure take_segment(std::uint32_t longest_ulpdu);
    // TCP has the last segment of a SEND or WRITE, up to that position.
    void handed(std::uint32_t wqe, std::uint64_t position) { entry(wqe).position = position; }
    // The empty message that opens a stream in peer-to-peer mode.
    Departure ready_message(wire::RdmapOpcode opcode);

    // The peer's requests. An atomic's response waits for its result.
    bool takes_request() const { return responses_.size() < depths_.ird; }
    void respond(const wire::ReadRequest& request) { responses_.push({request}); }
    std::uint32_t respond_later(std::uint32_t atomic_id);
    void resolve(std::uint32_t response, std::uint64_t original);

    // The peer's responses. An accepted one is for `wqe`, unless it answers the ready-to-receive message.
    struct Match {
        std::optional<Objection> objection;
        std::optional<std::uint32_t> wqe;
    };
    Match match(const wire::Ddp& read_response, std::uint32_t length) const;
    Match match(const wire::AtomicResponse& response) const;
    void responded(std::uint32_t length, bool last);

    // Removes the oldest work request if it has ended, given the position that TCP's peer has acknowledged.
    std::optional<abi::CompletionStatus> take_completion(std::uint64_t acknowledged);
    // The work request whose segment had that header, unless it has completed.
    std::optional<std::uint32_t> find(const wire::Ddp& header) const;
    bool awaits_response() const { return !awaited_.empty(); }

private:
    static constexpr std::uint64_t not_handed = ~std::uint64_t{0};

    struct Entry {
        Work work;
        std::uint64_t position = not_handed;
        std::uint32_t msn = 0;
        bool finished = false;
    };

    struct Response {
        wire::ReadRequest read;
        std::optional<wire::AtomicResponse> atomic;
        bool known = true;
    };

    Entry& entry(std::uint32_t wqe) { return entries_[wqe - oldest_]; }
    const Entry& entry(std::uint32_t wqe) const { return entries_[wqe - oldest_]; }
    const Work* startable() const;
    bool requests() const;
    bool responds() const;
    Departure take_request(std::uint32_t longest_ulpdu);
    Departure take_response(std::uint32_t longest_ulpdu);
    void cut(Departure& departure, std::uint32_t total, std::uint32_t longest_ulpdu);
    void number(wire::Ddp& header);

    Depths depths_;
    std::array<std::uint32_t, wire::ddp_queues> msn_{1, 1, 1, 1};

    sim::Fifo<Entry> entries_;
    std::uint32_t oldest_ = 0;
    std::uint32_t next_ = 0;
    bool running_local_ = false;
    bool halted_ = false;  // by a work request that has failed
    bool immediate_due_ = false;
    sim::Fifo<std::uint32_t> awaited_;  // READs and atomics
    bool awaits_ready_answer_ = false;
    std::uint32_t answered_ = 0;  // bytes of the oldest of them

    sim::Fifo<Response> responses_;
    std::uint32_t first_response_ = 0;

    enum class Turn : std::uint8_t { request, response };
    Turn turn_ = Turn::response;
    bool within_message_ = false;  // of `turn_`
    std::uint32_t offset_ = 0;
};

}  // namespace rnicsim::iwarp
