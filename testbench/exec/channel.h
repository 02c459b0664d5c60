// The simulator's end of the connections to programs.
#pragma once

#include <sys/types.h>

#include <cstring>
#include <filesystem>
#include <functional>
#include <list>
#include <optional>
#include <stdexcept>
#include <vector>

#include "testbench/exec/descriptor.h"
#include "testbench/exec/protocol.h"
#include "testbench/exec/watcher.h"

namespace rnicsim::exec {

struct Received {
    RequestHeader header;
    Bytes body;
    Bytes tail;
    std::vector<Descriptor> descriptors;

    // Throws std::runtime_error.
    template <Request R>
    R as() const {
        R request;
        if (header.op != R::op || body.size() != sizeof request)
            throw std::runtime_error("a request is malformed");
        std::memcpy(&request, body.data(), sizeof request);
        return request;
    }
};

// To one thread.
class Channel {
public:
    Channel() = default;
    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

    const Descriptor& socket() const { return socket_; }
    // Blocks. Nothing once the thread has gone. The bytes last until the next call.
    std::optional<Received> receive();
    // A thread that has gone shows at the next receive().
    void reply(Nanoseconds now, Bytes body, Bytes tail = {}, int give = -1) const;

private:
    Descriptor socket_;
    std::vector<std::uint8_t> buffer_;
};

// A thread that has said hello, and waits for its welcome.
struct Arrival {
    Channel channel;
    pid_t pid = 0;
    Hello hello;
};

// Where threads connect.
class Door {
public:
    // With an error if a thread cannot be let in.
    using Arrived = std::function<void(const std::exception_ptr&)>;

    // Throws std::system_error.
    Door(Watcher& watcher, const std::filesystem::path& path, Arrived arrived);

    std::list<Arrival>& arrivals() { return arrivals_; }

private:
    void admit();

    Descriptor listener_;
    Arrived arrived_;
    Watcher::Watch watch_;
    std::list<Arrival> arrivals_;
};

}  // namespace rnicsim::exec
