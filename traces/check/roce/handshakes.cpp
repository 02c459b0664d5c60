#include "traces/check/roce/handshakes.h"

#include <fmt/core.h>

namespace rnicsim::check {
namespace {

namespace cm = wire::cm;

constexpr std::size_t client = 0;
constexpr std::size_t server = 1;
constexpr std::uint32_t own_vendor = 0x02524e;
constexpr std::array<const char*, 3> own_options = {"selective-repeat", "multipath", "delay-cc"};

std::vector<std::string> name_options(std::uint32_t vendor, std::uint32_t options) {
    if (options == 0) return {};
    if (vendor != own_vendor) return {fmt::format("vendor {:#08x} options {:#010x}", vendor, options)};
    std::vector<std::string> names;
    for (std::size_t bit = 0; bit < own_options.size(); ++bit) {
        if ((options >> bit & 1) != 0) names.emplace_back(own_options[bit]);
    }
    return names;
}

}  // namespace

FlowKey Handshakes::Found::flow() const {
    const std::uint32_t qp = handshake->offers[1 - side]->qp;
    return side == client ? FlowKey{key->source, key->destination, qp} : key->reversed(qp);
}

Violation Handshakes::violation(Rule rule, std::string subject, std::string actual,
                                std::string expected) const {
    return {context_.frame,
            rule,
            std::move(subject),
            std::move(actual),
            std::move(expected),
            {packet_->key.source, packet_->source_qp},
            {packet_->key.destination, packet_->key.id}};
}

void Handshakes::compare(std::string_view field, std::uint64_t actual, std::uint64_t expected) {
    if (actual == expected) return;
    context_.report(violation(Rule::cm_mismatch, fmt::format("the {}'s {}", cm::name(message_), field),
                              hex(actual), hex(expected)));
}

void Handshakes::take(const RocePacket& packet) {
    packet_ = &packet;
    if (speakers_.size() < context_.options.most_flows)
        speakers_.insert({packet.key.source, packet.key.destination});
    const auto malformed = [this](std::string subject, std::uint32_t actual, const char* expected) {
        context_.last_unreadable = context_.now();
        context_.report(violation(Rule::cm_format, std::move(subject), std::to_string(actual), expected));
    };
    if (packet.length != cm::mad_bytes) return malformed("the MAD's length", packet.length, "256");
    // All that is followed lies in front of the paths and the private data.
    constexpr std::size_t needed_bytes = 76;
    if (packet.payload.size() < needed_bytes) {
        context_.last_unreadable = context_.now();
        return;
    }
    cm::Mad mad{};
    std::copy(packet.payload.begin(), packet.payload.end(), mad.begin());
    const cm::Flaw flaw = cm::decode(mad, message_);
    if (flaw == cm::Flaw::version) {
        return mad[0] != 1 ? malformed("the MAD's base version", mad[0], "1")
                           : malformed("the MAD's class version", mad[2], "2");
    }
    const std::uint32_t attribute = big_endian(mad, 16, 2);
    if (flaw == cm::Flaw::method && attribute >= 0x10)
        return malformed("the MAD's method", mad[3], "3 (Send)");
    if (flaw != cm::Flaw::none) return;
    std::visit(
        [this](const auto& body) {
            if constexpr (requires { on(body); }) on(body);
        },
        message_.body);
    for (const FlowKey& key : surplus(handshakes_, context_.options.most_flows)) end(key);
}

Handshakes::Found Handshakes::find(std::uint32_t local_id, std::uint32_t remote_id) {
    const FlowKey& path = packet_->key;
    const std::array keys = {FlowKey{path.source, path.destination, local_id}, path.reversed(remote_id)};
    // Both hosts may have chosen the same id, so one whose other id fits too comes first.
    Found found;
    for (const std::size_t side : {server, client}) {
        const auto at = handshakes_.find(keys[side]);
        if (at == handshakes_.end()) continue;
        const std::optional<Offer>& reply = at->second.offers[server];
        found = {&at->first, &at->second, side};
        if (reply && reply->id == (side == client ? remote_id : local_id)) break;
    }
    if (found.handshake != nullptr) found.handshake->last_seen = context_.now();
    return found;
}

Handshakes::Handshake& Handshakes::open(const FlowKey& key) {
    Handshake& handshake =
        handshakes_.try_emplace(key, Handshake{context_.frame, context_.now()}).first->second;
    handshake.last_seen = context_.now();
    return handshake;
}

void Handshakes::on(const cm::Req& req) {
    const FlowKey key{packet_->key.source, packet_->key.destination, req.local_id};
    const Offer offer{message_.transaction,        req.local_id,  req.qpn,
                      wire::Psn(req.starting_psn), req.vendor_id, message_.modifier};
    if (open(key).offers[client].value_or(offer) != offer) end(key);
    Handshake& handshake = open(key);
    if (handshake.offers[client]) {
        handshake.request_repeated = true;
        return;
    }
    handshake.offers[client] = offer;
    const bool xrc = req.transport == cm::Transport::extended && req.extended_transport == cm::extended_xrc;
    handshake.service = xrc                                  ? wire::Service::xrc
                        : req.transport == cm::Transport::uc ? wire::Service::uc
                                                             : wire::Service::rc;
    if (req.mtu >= 1 && req.mtu <= 5) {
        handshake.mtu = 128U << req.mtu;
    } else {
        context_.report(
            violation(Rule::cm_format, "the REQ's path MTU code", std::to_string(req.mtu), "1 to 5"));
    }
    // The capture has begun between a REQ and its repeat.
    handshake.offers[server].reset();
}

void Handshakes::on(const cm::Rep& rep) {
    const FlowKey key = packet_->key.reversed(rep.remote_id);
    Handshake& handshake = open(key);
    if (handshake.premature) context_.report(*std::exchange(handshake.premature, std::nullopt));
    const Offer offer{message_.transaction,
                      rep.local_id,
                      handshake.service == wire::Service::xrc && rep.eecn != 0 ? rep.eecn : rep.qpn,
                      wire::Psn(rep.starting_psn),
                      rep.vendor_id,
                      message_.modifier};
    handshake.early_reply.reset();
    if (!handshake.offers[client]) {
        handshake.early_reply = violation(Rule::cm_order, "the REP", "before its REQ", "after it");
        handshake.offers[server] = offer;
    } else if (const std::optional<Offer>& first = handshake.offers[server]) {
        handshake.several_replies |= first->id != offer.id;
        if (first->id != offer.id) return;
        compare("QP number, when repeated,", offer.qp, first->qp);
        compare("starting PSN, when repeated,", offer.psn.value(), first->psn.value());
    } else {
        compare("transaction id", offer.transaction, handshake.offers[client]->transaction);
        if (handshake.rejected[server] && !handshake.request_repeated)
            context_.report(
                violation(Rule::cm_order, "the REP", "after its sender's REJ", "not after a REJ"));
        handshake.offers[server] = offer;
        agree(key, handshake);
    }
}

void Handshakes::agree(const FlowKey& key, const Handshake& handshake) {
    const Offer& request = *handshake.offers[client];
    const Offer& reply = *handshake.offers[server];
    const std::uint32_t options = request.vendor != reply.vendor || reply.vendor == 0 ? 0
                                  : reply.vendor == own_vendor ? request.options & reply.options
                                                               : reply.options;
    flows_.connect(
        {{{{{key.source, key.destination, reply.qp}, reply.psn}, {key.reversed(request.qp), request.psn}}},
         handshake.service,
         handshake.mtu,
         handshake.first_seen,
         handshake.first_frame,
         name_options(reply.vendor, options),
         (options & 1) != 0});
}

bool Handshakes::follows_reply(const Found& found, std::uint32_t local_id, std::uint32_t remote_id) {
    if (found.handshake == nullptr || !found.handshake->offers[client]) return false;
    Handshake& handshake = *found.handshake;
    if (const std::optional<Offer>& reply = handshake.offers[server]) {
        const std::uint32_t id = found.side == client ? remote_id : local_id;
        if (!handshake.several_replies && found.side == client)
            compare("remote communication id", id, reply->id);
        return id == reply->id;
    }
    if (handshake.early_reply) {
        context_.report(*std::exchange(handshake.early_reply, std::nullopt));
        handshake.offers[client].reset();
    } else if (!handshake.premature && found.side == client &&
               context_.last_unreadable < handshake.first_seen) {
        handshake.premature = violation(Rule::cm_order, fmt::format("the {}", cm::name(message_)),
                                        "before any REP", "after one");
    }
    return false;
}

void Handshakes::on(const cm::Rtu& rtu) {
    const Found found = find(rtu.local_id, rtu.remote_id);
    if (!follows_reply(found, rtu.local_id, rtu.remote_id)) return;
    if (found.side == server) {
        context_.report(violation(Rule::cm_order, "the RTU", "from the server", "from the client"));
        return;
    }
    compare("transaction id", message_.transaction, found.handshake->offers[client]->transaction);
    flows_.set_state(found.flow(), "established");
}

void Handshakes::on(const cm::Rej& rej) {
    const Found found = find(rej.local_id, rej.remote_id);
    if (found.handshake == nullptr) return;
    Handshake& handshake = *found.handshake;
    if (!handshake.offers[server]) {
        handshake.rejected[found.side] |= found.side == client || rej.answered == cm::Answered::req;
    } else if (handshake.offers[client] && (found.side == client || rej.answered != cm::Answered::req)) {
        // A server also rejects a stale copy of the REQ, which leaves the connection as it is.
        flows_.set_state(found.flow(), "rejected");
    }
}

void Handshakes::on(const cm::Dreq& dreq) {
    const Found found = find(dreq.local_id, dreq.remote_id);
    if (found.handshake == nullptr || !found.handshake->offers[client])
        return flows_.set_state({packet_->key.source, packet_->key.destination, dreq.remote_qpn}, "closed");
    // A late copy must not close the QP's next connection.
    const bool first = !found.handshake->disconnects[client] && !found.handshake->disconnects[server];
    found.handshake->disconnects[found.side] = message_.transaction;
    if (!follows_reply(found, dreq.local_id, dreq.remote_id)) return;
    compare("remote QP number", dreq.remote_qpn, found.flow().id);
    if (first) flows_.set_state(found.flow(), "closed");
    if (found.handshake->premature) context_.report(*std::exchange(found.handshake->premature, std::nullopt));
}

void Handshakes::on(const cm::Drep& drep) {
    const Found found = find(drep.local_id, drep.remote_id);
    if (!follows_reply(found, drep.local_id, drep.remote_id)) return;
    Handshake& handshake = *found.handshake;
    if (const std::optional<std::uint64_t>& request = handshake.disconnects[1 - found.side]) {
        // Where both have disconnected at once, Linux answers with the transaction that it has at hand.
        if (!handshake.disconnects[found.side]) compare("transaction id", message_.transaction, *request);
    } else if (!handshake.premature && context_.last_unreadable < handshake.first_seen) {
        handshake.premature =
            violation(Rule::cm_order, "the DREP", "before any DREQ of its peer", "after one");
    }
}

void Handshakes::end(const FlowKey& key) {
    const Handshake& handshake = handshakes_.at(key);
    const bool both_ways =
        speakers_.contains({key.source, key.destination}) && speakers_.contains(key.reversed(0));
    if (handshake.premature && both_ways && !context_.drops_frames()) context_.report(*handshake.premature);
    const bool rejected = handshake.rejected[client] || handshake.rejected[server];
    // Without the server's direction, the connection shows as a flow of its own.
    if (handshake.offers[client] && !handshake.offers[server] && (rejected || !handshake.premature)) {
        context_.end({.transport = transport_of(handshake.service),
                      .first_frame = handshake.first_frame,
                      .ends = {{{key.source, handshake.offers[client]->qp}, {key.destination}}},
                      .state = rejected ? "rejected" : "requested"});
    }
    handshakes_.erase(key);
}

void Handshakes::finish() {
    const auto age = [](const Handshake& handshake) { return handshake.first_seen; };
    for (const FlowKey& key : oldest(handshakes_, handshakes_.size(), age)) end(key);
}

}  // namespace rnicsim::check
