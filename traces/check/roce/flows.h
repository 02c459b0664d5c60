// All connected QPs. A packet names only the QP that it goes to, so the two directions must be paired.
#pragma once

#include <set>

#include "traces/check/roce/flow.h"

namespace rnicsim::check {

inline std::string_view transport_of(wire::Service service) {
    return service == wire::Service::rc ? "RC" : service == wire::Service::uc ? "UC" : "XRC";
}

// What a REQ and its REP have settled.
struct Agreement {
    struct Direction {
        FlowKey key;
        wire::Psn start;
    };

    std::array<Direction, 2> directions;  // the client's first
    wire::Service service{};
    std::uint32_t mtu = 0;  // 0 if it is none of the five
    std::uint64_t request_time = 0;
    std::uint64_t request_frame = 0;
    std::vector<std::string> ece;
    bool selective = false;
};

class Flows {
public:
    explicit Flows(Context& context) : context_(context) {}

    // Of RC, UC or XRC, or a CNP.
    void take(const RocePacket& packet);
    void connect(const Agreement& agreement);
    // Any state but "established" ends the connection manager's hold on it.
    void set_state(const FlowKey& key, std::string_view state);
    void finish();

private:
    Flow& flow_of(const RocePacket& packet);
    void take_request(Flow& flow, const RocePacket& packet);
    void take_response(Flow& flow, const RocePacket& packet);
    void find_partner(Flow& responder, const RocePacket& packet);
    Flow* only_flow(const FlowKey& hosts);
    bool has_rival(const Flow& flow) const;
    void pair(Flow& a, Flow& b, Flow::Pairing pairing);
    void unpair(Flow& flow);
    void settle(Flow& flow, Flow::Outcome& outcome);
    void report(const Flow& flow, Finding finding);
    void restart(Flow& flow);
    Connection describe(const Flow& flow) const;
    void end(const FlowKey& key);
    void forget_surplus();

    Context& context_;
    std::map<FlowKey, Flow> flows_;
    std::set<FlowKey> unpaired_;  // have requests, and may need a partner
    std::uint64_t last_unpaired_ = 0;
};

}  // namespace rnicsim::check
