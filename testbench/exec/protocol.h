// The framing of messages, and the requests that keep programs in simulated time.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "testbench/exec/message.h"

namespace rnicsim::exec {

// In the environment of programs: the run's private directory, and which command they descend from.
inline constexpr const char* directory_variable = "RNICSIM_EXEC_DIRECTORY";
inline constexpr const char* command_variable = "RNICSIM_EXEC_COMMAND";
// In that directory.
inline constexpr const char* socket_name = "socket";
inline constexpr const char* cpuinfo_name = "cpuinfo";

// The pipes for the programs' output have this for F_GETSIG, which nothing else uses them for.
inline constexpr int output_mark = 63;

// Simulated time, or a span of it.
using Nanoseconds = std::int64_t;
inline constexpr Nanoseconds no_deadline = std::numeric_limits<Nanoseconds>::max();

// With one message. Linux allows 253.
inline constexpr std::size_t most_descriptors = 250;
// A run's range of loopback addresses: a power of two above the most hosts.
inline constexpr std::uint32_t network_size = 2048;

// Each thread has a stream socket of its own. A header, a body and a tail go each way in turn.
struct RequestHeader {
    Nanoseconds spent = 0;  // on reading the clock, since the last reply
    std::uint32_t body = 0;
    std::uint32_t tail = 0;
    Op op = 0;
    bool released = false;     // a lock, a semaphore or a condition, for which another thread may wait
    bool transferred = false;  // data through a descriptor
};

struct ReplyHeader {
    Nanoseconds now = 0;
    std::uint32_t body = 0;
    std::uint32_t tail = 0;
};

struct Welcome {
    std::int32_t simulator = 0;
    std::uint32_t host = 0;
    std::uint32_t network = 0;  // host N's real sockets use this address plus N + 1
    std::uint32_t ordinal = 0;  // of the program, in this run
    bool lockstep = false;
};

// The first request on every socket.
struct Hello {
    static constexpr Op op = runtime_ops + 1;
    using Reply = Welcome;
    std::int32_t tid = 0;
    std::uint32_t command = 0;
    std::uint32_t token = 0;  // that of Born
    bool fresh = false;       // after fork or exec
    std::array<char, 64> name{};
};

// The last one of a thread that leaves its process alive.
struct Bye {
    static constexpr Op op = runtime_ops + 2;
    using Reply = NoReply;
};

// A new process, or with a token a new thread, is about to say hello.
struct Born {
    static constexpr Op op = runtime_ops + 3;
    using Reply = NoReply;
    std::int32_t pid = 0;
    std::uint32_t token = 0;
};

struct Resumed {
    bool unprovoked = false;  // only because nothing else can happen
};

// All that a spin reads. With none listed, any write may end it.
struct SpinReads {
    struct Read {
        std::uint64_t address = 0;
        std::uint64_t size = 0;  // up to 8
    };
    std::array<Read, 6> each{};
    std::uint64_t count = 0;
};

// Gives up the turn until there is reason to look again. The tail has the poll events of each descriptor.
struct Park {
    static constexpr Op op = runtime_ops + 4;
    using Reply = Resumed;
    enum class Kind : std::uint8_t { sleep, descriptors, release, spin, same_spin, bounded_spin };
    Nanoseconds deadline = no_deadline;
    Kind kind = Kind::sleep;
    bool counts = false;  // a spin that may also be a search or a computation
    std::array<char, 62> what{};
    SpinReads reads;
};

// A wait that the report of a deadlock leaves out, since it has the child's.
inline constexpr const char* child_wait = "a child process";

// Lets others run.
struct Yield {
    static constexpr Op op = runtime_ops + 5;
    using Reply = NoReply;
    enum class After : std::uint8_t { nothing_found, clock_reads, release, signal };
    After after = After::nothing_found;
};

struct TimerState {
    Nanoseconds deadline = no_deadline;
    Nanoseconds interval = 0;
};

// Answers with the earlier state. An expiry counts in the eventfd that comes along, or else sends the signal.
struct SetTimer {
    static constexpr Op op = runtime_ops + 6;
    using Reply = TimerState;
    static constexpr std::uint64_t alarm = 0;  // the one that survives exec
    std::uint64_t id = alarm;
    TimerState state;
    std::uint64_t value = 0;
    std::int32_t signal = 0;
    bool only_ask = false;
};

// IPv4 is mapped into IPv6.
using Ip = std::array<std::uint8_t, 16>;

struct Owner {
    std::int32_t host = -1;
};

struct FindOwner {
    static constexpr Op op = runtime_ops + 7;
    using Reply = Owner;
    Ip address{};
};

// Zeros if the host has none. An IPv4 address is preferred.
struct FindAddress {
    static constexpr Op op = runtime_ops + 8;
    using Reply = Ip;
    std::uint32_t host = 0;
};

}  // namespace rnicsim::exec
