// Follows the RoCE and iWARP connections in a sequence of frames, and reports what breaks the protocols.
#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/wire/address.h"
#include "traces/check/rules.h"

namespace rnicsim::check {

using Bytes = std::span<const std::uint8_t>;

inline constexpr std::uint32_t ethernet_link = 1;

struct Frame {
    std::uint64_t number = 0;                 // only handed back, in what is reported
    Bytes bytes;                              // may be cut off
    std::uint32_t length = 0;                 // on the wire
    std::uint32_t link_type = ethernet_link;  // as capture files number them
    std::chrono::nanoseconds time{};
};

struct Endpoint {
    wire::Gid address{};
    std::optional<std::uint32_t> qp;    // RoCE, where the frames show it
    std::optional<std::uint16_t> port;  // iWARP
};

struct Violation {
    std::uint64_t frame = 0;
    Rule rule{};
    std::string subject;  // what is wrong, as "the PSN of RC_ACKNOWLEDGE"
    std::string actual;
    std::string expected;
    Endpoint source;  // of that frame
    Endpoint destination;
};

// What one end has sent.
struct Tally {
    std::uint64_t packets = 0;
    std::uint64_t messages = 0;  // its requests, each counted once
    std::uint64_t bytes = 0;     // that they move
    std::uint64_t retransmissions = 0;
    std::uint64_t out_of_order = 0;  // first seen after a later packet
    std::uint64_t naks = 0;          // with RNR NAKs; on iWARP, Terminates
    std::uint64_t rnr_naks = 0;
    std::uint64_t cnps = 0;
};

struct Connection {
    std::string_view transport;  // RC, UC, UD, XRC or iWARP
    std::uint64_t first_frame = 0;
    std::array<Endpoint, 2> ends;  // the one that began comes first
    std::array<Tally, 2> sent;
    std::string_view state;  // requested, rejected, established or closed; empty if the frames do not say
    std::vector<std::string> ece;
};

struct Totals {
    std::uint64_t frames = 0;
    std::uint64_t roce_frames = 0;
    std::uint64_t iwarp_frames = 0;
    std::uint64_t connections = 0;
    std::uint64_t violations = 0;
    std::uint64_t ignored = 0;  // violations of rules that are switched off
    // What limits the check.
    std::uint64_t cut_off_frames = 0;
    std::uint64_t unknown_link_frames = 0;
    std::uint64_t offloaded_checksums = 0;
    std::uint64_t capture_gaps = 0;         // a receiver got what the capture lacks
    std::uint64_t unmatched_responses = 0;  // their connection's requests are not known
    std::uint64_t forgotten_connections = 0;
};

struct Options {
    // Every frame that was sent is there, in the order of sending. Then a gap is no loss.
    bool complete = false;
    // QP numbers are known to be used again without a connection manager, which is otherwise learnt.
    bool reuses_qps = false;
    std::bitset<rule_names.size()> ignored;
    // Beyond that many directions of connections, the longest idle are summed up and forgotten.
    std::size_t most_flows = 32768;
};

// A violation comes as soon as it is certain, which may be some frames later.
class Listener {
public:
    virtual ~Listener() = default;
    virtual void found(const Violation& violation) = 0;
    virtual void ended(const Connection& connection) = 0;
};

class Checker {
public:
    explicit Checker(Listener& listener, const Options& options = {});
    ~Checker();
    Checker(const Checker&) = delete;
    Checker& operator=(const Checker&) = delete;

    // Takes any bytes.
    void take(const Frame& frame);
    // Settles what is open and ends every connection. Call it once.
    Totals finish();

private:
    struct Parts;

    std::unique_ptr<Parts> parts_;
};

// As "192.0.2.1 qp 0x11" or "[2001:db8::1]:7471".
std::string to_string(const Endpoint& endpoint);
// All but the frame's number, in a line.
std::string to_string(const Violation& violation);

}  // namespace rnicsim::check
