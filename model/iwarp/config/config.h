#pragma once

#include <rnicsim/time.h>

#include <cstdint>

#include "model/params/parameters.h"

namespace rnicsim::iwarp {

// The kinds of ready-to-receive message (RFC 6581), as bits.
namespace ready_by {
inline constexpr std::uint8_t write = 1;
inline constexpr std::uint8_t read = 2;
inline constexpr std::uint8_t send = 4;
}  // namespace ready_by

// Meanings, ranges and defaults are in declare().
struct MpaConfig {
    std::uint32_t revision = 0;
    bool crc = false;
    bool markers = false;
    bool peer_to_peer = false;
    std::uint8_t ready_messages = 0;
    Time timeout{};
    Time start_delay{};
};

struct TcpConfig {
    enum class Congestion : std::uint8_t { newreno, dctcp };

    std::uint32_t window = 0;
    std::uint32_t send_buffer = 0;
    std::uint32_t initial_window = 0;
    Congestion congestion = Congestion::newreno;
    std::uint32_t ack_segments = 0;
    Time ack_delay{};
    Time initial_rto{};
    Time min_rto{};
    Time max_rto{};
    std::uint32_t retries = 0;
    Time linger{};
};

struct Config {
    MpaConfig mpa;
    TcpConfig tcp;
};

// Keys start with `mpa.` or `tcp.`.
void declare(params::Parameters& parameters, Config& config);

}  // namespace rnicsim::iwarp
