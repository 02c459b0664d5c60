// The handlers of programs' requests.
#pragma once

#include <cstring>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <vector>

#include "testbench/exec/message.h"
#include "testbench/exec/program.h"

namespace rnicsim::exec {

// One request under way.
struct Call {
    Program& program;
    Bytes tail;  // not aligned
    std::vector<std::uint8_t> reply_tail;
    // A copy of this descriptor goes with the reply.
    int give = -1;
    // Set it when a poll found nothing. A thread that keeps doing so is held until Program::stir(), and
    // the handler may then run again for the same request.
    bool idle = false;
};

// A handler runs in a thread of the caller's host, one for each thread of the program, so it may call the
// driver and block, and others may run meanwhile. It must return within bounded simulated time: a wait
// without end belongs in the program, on a Flag. A std::exception from it kills that process alone.
class Service {
public:
    using Handler = std::function<void(Call&, Bytes request, std::vector<std::uint8_t>& reply)>;
    using HostHook = std::function<void(Host&, const std::filesystem::path& directory)>;

    // As on<AllocPd>([](Call& call, const AllocPd& request) { return Made{...}; }).
    template <Request R, typename F>
    void on(F handler) {
        handlers_.at(R::op) = [handler](Call& call, Bytes bytes, std::vector<std::uint8_t>& out) {
            R request;
            if (bytes.size() != sizeof request) throw std::runtime_error("a request has the wrong size");
            std::memcpy(&request, bytes.data(), sizeof request);
            const typename R::Reply reply = handler(call, request);
            out.assign(bytes_of(reply).begin(), bytes_of(reply).end());
        };
    }

    // Runs in a thread of each host that has a command, after the probe and before any program. The directory
    // is the library's host_directory(): empty, private, and removed after the run.
    void on_host(HostHook hook) { host_hooks_.push_back(std::move(hook)); }

    // Null if there is none.
    const Handler* find(Op op) const { return op < op_limit && handlers_[op] ? &handlers_[op] : nullptr; }
    const std::vector<HostHook>& host_hooks() const { return host_hooks_; }

private:
    std::vector<Handler> handlers_{op_limit};
    std::vector<HostHook> host_hooks_;
};

void add_verbs(Service& service);
void add_cm(Service& service);

}  // namespace rnicsim::exec
