// What the blocks of one simulation share. There is no global state beyond SystemC's own.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "model/sim/probe.h"
#include "model/sim/scheduler.h"
#include "model/wire/packet.h"

namespace rnicsim::sim {

// `info` explains ordinary protocol events (a drop, a NAK); `warning` is misuse or failure.
enum class Level { info, warning, off };

struct LogRecord {
    Level level;
    Time time;
    std::string_view block;
    std::string_view message;
};

// As "12.480us".
std::string format_time(Time time);
// As "12.480us host0.nic: qp 0x11 ...".
std::string to_string(const LogRecord& record);

struct Counter {
    std::string block;      // as "host0.nic.port"
    std::string_view name;  // as "tx_frames"
    std::string_view help;
    const std::uint64_t& value;
};

class Seam;

// Must outlive the blocks that use it.
struct Context {
    std::uint64_t seed = 1;
    bool payload = true;  // false: payloads are holes
    Level log_level = Level::warning;

    Scheduler scheduler;
    wire::PacketPool packets;
    std::deque<Counter> counters;
    std::deque<std::uint64_t> counts;  // their values, close together for the processor's cache
    std::vector<Seam*> seams;
    Probe<const LogRecord&> log;
};

}  // namespace rnicsim::sim
