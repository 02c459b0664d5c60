// All RoCE packets.
#pragma once

#include "traces/check/roce/flows.h"
#include "traces/check/roce/handshakes.h"

namespace rnicsim::check {

class RoceTraffic {
public:
    explicit RoceTraffic(Context& context)
        : context_(context), flows_(context), handshakes_(context, flows_) {}

    void take(const Datagram& datagram);
    void finish();

private:
    // The datagrams from one address to one QP. Their PSNs mean nothing to a receiver.
    struct Datagrams {
        Connection summary;
        std::uint64_t first_seen = 0;
        std::uint64_t last_seen = 0;
    };

    void count_datagram(const RocePacket& packet);
    void end(const FlowKey& key);

    Context& context_;
    Flows flows_;
    Handshakes handshakes_;
    std::map<FlowKey, Datagrams> datagrams_;
};

}  // namespace rnicsim::check
