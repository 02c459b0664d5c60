#include "traces/check/checker.h"

#include <fmt/core.h>

#include "model/wire/tcp.h"
#include "traces/check/context.h"
#include "traces/check/datagram.h"
#include "traces/check/iwarp/connections.h"
#include "traces/check/roce/traffic.h"

namespace rnicsim::check {

struct Checker::Parts {
    Parts(Listener& listener, const Options& options) : context{listener, options} {}

    Context context;
    RoceTraffic roce{context};
    TcpConnections iwarp{context};
};

Checker::Checker(Listener& listener, const Options& options)
    : parts_(std::make_unique<Parts>(listener, options)) {}

Checker::~Checker() = default;

void Checker::take(const Frame& frame) {
    Context& context = parts_->context;
    ++context.totals.frames;
    context.frame = frame.number;
    context.time = frame.time;
    Datagram datagram;
    switch (dissect(frame, datagram)) {
        case Content::roce:
            return parts_->roce.take(datagram);
        case Content::tcp:
            return parts_->iwarp.take(datagram);
        case Content::cut_off:
            ++context.totals.cut_off_frames;
            return context.miss_headers();
        case Content::unknown_link:
            ++context.totals.unknown_link_frames;
            return;
        case Content::other:
            return;
    }
}

Totals Checker::finish() {
    parts_->roce.finish();
    parts_->iwarp.finish();
    return parts_->context.totals;
}

std::string hex(std::uint64_t value) { return fmt::format("{:#x}", value); }

std::string to_string(const Endpoint& endpoint) {
    if (endpoint.port) return wire::to_string(endpoint.address, *endpoint.port);
    return wire::to_string(endpoint.address) + (endpoint.qp ? " qp " + hex(*endpoint.qp) : "");
}

std::string to_string(const Violation& violation) {
    return fmt::format("{} > {}: {}: {} is {}, expected {}", to_string(violation.source),
                       to_string(violation.destination), name_of(violation.rule), violation.subject,
                       violation.actual, violation.expected);
}

}  // namespace rnicsim::check
