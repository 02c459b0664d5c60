// One direction of a TCP connection: puts its segments in order for MPA.
#pragma once

#include <map>

#include "traces/check/iwarp/mpa.h"

namespace rnicsim::check {

class TcpStream {
public:
    TcpStream(Session& session, Rdmap& rdmap, std::size_t side)
        : mpa(session, rdmap, side), session_(session), rdmap_(rdmap), side_(side) {}
    ~TcpStream() { session_.context.held_bytes -= held_bytes_; }
    TcpStream(const TcpStream&) = delete;
    TcpStream& operator=(const TcpStream&) = delete;

    // False if the stream began with another number, so that the ports are in use again.
    bool syn(std::uint32_t sequence);
    // `bytes` may be cut off.
    void segment(std::uint32_t sequence, Bytes bytes, std::uint32_t length, bool fin);
    // By the peer. What it has acknowledged will not come again.
    void acknowledge(std::uint32_t number);
    void finish();

    MpaStream mpa;

private:
    struct Piece {
        std::vector<std::uint8_t> bytes;
        std::uint32_t length = 0;
        std::uint64_t frame = 0;
    };

    // An acknowledgement of what has not been seen. The capture may have missed it.
    struct Claim {
        Violation violation;
        std::int64_t position = 0;
        std::chrono::nanoseconds time{};
    };

    std::int64_t position_of(std::uint32_t number) const {
        return next_ + static_cast<std::int32_t>(number - static_cast<std::uint32_t>(next_));
    }
    void settle_claim(std::int64_t position, std::uint32_t length);
    void deliver(Chunk chunk);
    void hold(const Chunk& chunk);
    // Passes on what is held, and gives up on what is missing before `until`.
    void drain(std::int64_t until);

    Session& session_;
    Rdmap& rdmap_;
    std::size_t side_;
    bool begun_ = false;
    std::optional<std::uint32_t> initial_;
    std::int64_t next_ = 0;  // for MPA
    std::int64_t highest_ = 0;
    std::int64_t acknowledged_ = 0;
    std::uint64_t last_data_ = 0;
    std::optional<std::pair<std::int64_t, std::uint64_t>> fin_;  // its place and frame
    std::map<std::int64_t, Piece> held_;
    std::size_t held_bytes_ = 0;
    std::unique_ptr<Claim> claim_;
};

}  // namespace rnicsim::check
