// The exchanges of InfiniBand's connection manager.
#pragma once

#include "model/wire/cm.h"
#include "traces/check/roce/flows.h"

namespace rnicsim::check {

class Handshakes {
public:
    Handshakes(Context& context, Flows& flows) : context_(context), flows_(flows) {}

    // A datagram for QP 1.
    void take(const RocePacket& packet);
    void finish();

private:
    // What a REQ or a REP says of its sender.
    struct Offer {
        std::uint64_t transaction = 0;
        std::uint32_t id = 0;
        std::uint32_t qp = 0;
        wire::Psn psn;  // that it expects first
        std::uint32_t vendor = 0;
        std::uint32_t options = 0;

        bool operator==(const Offer&) const = default;
    };

    // Arrays have the client first.
    struct Handshake {
        std::uint64_t first_frame = 0;
        std::uint64_t first_seen = 0;
        std::uint64_t last_seen = 0;
        std::array<std::optional<Offer>, 2> offers;
        wire::Service service{};
        std::uint32_t mtu = 0;
        bool request_repeated = false;
        bool several_replies = false;  // a repeated REQ was taken for a new one
        std::array<bool, 2> rejected{};
        std::array<std::optional<std::uint64_t>, 2> disconnects;  // their transactions
        // A message whose cause is missing, which counts only if the capture has that direction.
        std::optional<Violation> premature;
        std::optional<Violation> early_reply;  // counts if the client goes on without another
    };

    struct Found {
        const FlowKey* key = nullptr;
        Handshake* handshake = nullptr;
        std::size_t side = 0;  // of the sender

        // Of the packets from that side. Both offers are known.
        FlowKey flow() const;
    };

    Violation violation(Rule rule, std::string subject, std::string actual, std::string expected) const;
    void compare(std::string_view field, std::uint64_t actual, std::uint64_t expected);
    Found find(std::uint32_t local_id, std::uint32_t remote_id);
    Handshake& open(const FlowKey& key);
    // Whether the message, which needs a REP before it, has one.
    bool follows_reply(const Found& found, std::uint32_t local_id, std::uint32_t remote_id);
    void on(const wire::cm::Req& req);
    void on(const wire::cm::Rep& rep);
    void on(const wire::cm::Rtu& rtu);
    void on(const wire::cm::Rej& rej);
    void on(const wire::cm::Dreq& dreq);
    void on(const wire::cm::Drep& drep);
    void agree(const FlowKey& key, const Handshake& handshake);
    void end(const FlowKey& key);

    Context& context_;
    Flows& flows_;
    std::map<FlowKey, Handshake> handshakes_;  // from client to server, by the client's id
    std::set<FlowKey> speakers_;               // directions in which MADs were seen
    // In hand.
    const RocePacket* packet_ = nullptr;
    wire::cm::Message message_;
};

}  // namespace rnicsim::check
