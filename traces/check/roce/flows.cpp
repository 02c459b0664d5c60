#include "traces/check/roce/flows.h"

namespace rnicsim::check {
namespace {

using Pairing = Flow::Pairing;

// Bounds the work for one packet.
constexpr int most_candidates = 1024;

}  // namespace

void Flows::take(const RocePacket& packet) {
    if (packet.opcode == wire::Opcode::cnp) {
        if (const auto found = flows_.find(packet.key); found != flows_.end()) ++found->second.tally.cnps;
        return;
    }
    Flow& flow = flow_of(packet);
    flow.last_seen = context_.now();
    if (flow.partner != nullptr) flow.partner->last_seen = context_.now();
    if (wire::service_of(packet.opcode) != flow.service) {
        context_.last_unreadable = context_.now();
        report(flow, {{context_.frame, Rule::header, "the opcode", std::string(packet.info().name),
                       "one of " + std::string(transport_of(flow.service))}});
    } else if (packet.info().response()) {
        take_response(flow, packet);
    } else {
        take_request(flow, packet);
    }
    forget_surplus();
}

Flow& Flows::flow_of(const RocePacket& packet) {
    const auto found = flows_.find(packet.key);
    if (found != flows_.end()) {
        Flow& flow = found->second;
        if (flow.managed || flow.service == wire::service_of(packet.opcode)) return flow;
        context_.reuses_qps = true;
        end(packet.key);
    }
    return flows_.try_emplace(packet.key, context_, packet).first->second;
}

void Flows::take_request(Flow& flow, const RocePacket& packet) {
    flow.may_be_reused |= context_.reuses_qps;
    Flow::Outcome outcome;
    flow.request(packet, outcome);
    if (std::exchange(outcome.restarted, false)) {
        restart(flow);
        flow.request(packet, outcome);
    }
    if (flow.tally.packets == 1) flow.source_port = packet.source_port;
    flow.multipath |= packet.source_port != flow.source_port;
    const bool needs_partner = flow.partner == nullptr || (flow.unsettled_since() && !flow.managed);
    if (needs_partner && flow.service != wire::Service::uc && unpaired_.insert(flow.key).second)
        last_unpaired_ = context_.now();
    settle(flow, outcome);
}

void Flows::take_response(Flow& flow, const RocePacket& packet) {
    ++flow.tally.packets;
    flow.tally.naks += packet.nak() ? 1 : 0;
    flow.tally.rnr_naks += packet.nak() && packet.aeth.kind == wire::AckKind::rnr_nak ? 1 : 0;
    if (packet.selective()) {
        if (flow.managed && !flow.selective) {
            return report(
                flow, {{context_.frame, Rule::syndrome, packet.its("syndrome"), hex(0x40U | packet.aeth.code),
                        "an ACK or NAK, since selective repeat was not agreed"}});
        }
        flow.selective = true;
        constexpr std::uint8_t about_responses_or_probe = 3;
        if ((packet.aeth.code & about_responses_or_probe) != 0 || flow.pairing < Pairing::inferred) return;
    } else if (!flow.managed) {
        find_partner(flow, packet);
    }
    if (flow.partner == nullptr || !flow.partner->sequence().begun()) {
        ++context_.totals.unmatched_responses;
        return;
    }
    Flow& requester = *flow.partner;
    Flow::Outcome outcome;
    const Sequence::Arrival arrival = requester.response(packet, outcome);
    flow.tally.retransmissions += arrival == Sequence::Arrival::repeated ? 1 : 0;
    flow.tally.out_of_order += arrival == Sequence::Arrival::late ? 1 : 0;
    settle(requester, outcome);
    if (!unpaired_.empty() && requester.pairing >= Pairing::inferred && !requester.unsettled_since())
        unpaired_.erase(requester.key);
}

// The partner is the one flow in the other direction that has sent this PSN. Of several, the UDP source
// port may tell, since both ends usually derive it from their two QP numbers.
void Flows::find_partner(Flow& responder, const RocePacket& packet) {
    Flow* const present = responder.pairing >= Pairing::inferred ? responder.partner : nullptr;
    const bool fits = present != nullptr && present->sequence().covers(packet.psn);
    if (fits && present->last_request >= last_unpaired_) return;

    const FlowKey hosts = responder.key.reversed(0);
    std::array<Flow*, 2> best{};  // of all, and of those with the same port
    std::array<int, 2> count{};
    auto at = unpaired_.lower_bound(hosts);
    for (int i = 0; i < most_candidates && at != unpaired_.end() && at->compare_hosts(hosts) == 0;
         ++i, ++at) {
        Flow& flow = flows_.at(*at);
        if (flow.managed || flow.service != responder.service || !flow.may_be_answered_by(packet.psn))
            continue;
        // A QP gets a new peer only after it has fallen silent towards the old one.
        const std::uint64_t begun = flow.unsettled_since().value_or(flow.first_seen);
        if (present != nullptr && &flow != present &&
            std::max(present->last_request, responder.first_seen) > begun)
            continue;
        if (flow.pairing >= Pairing::inferred && &flow != present && responder.first_seen < begun &&
            present == nullptr)
            continue;
        if (&flow == present && !context_.reuses_qps) return;
        for (std::size_t rank = 0; rank <= (flow.source_port == packet.source_port ? 1U : 0U); ++rank) {
            best[rank] = &flow;
            ++count[rank];
        }
    }
    const bool searched_all = at == unpaired_.end() || at->compare_hosts(hosts) != 0;
    Flow* const chosen = count[1] == 1 ? best[1] : count[0] == 1 && searched_all ? best[0] : nullptr;
    if (chosen == nullptr) {
        if (count[0] != 0 && present != nullptr && !present->unsettled_since()) unpair(responder);
        Flow* const lone = count[0] == 0 && responder.partner == nullptr ? only_flow(hosts) : nullptr;
        if (lone != nullptr && lone->partner == nullptr && lone->service == responder.service &&
            lone->sequence().begun() && only_flow(responder.key) != nullptr) {
            pair(responder, *lone, Pairing::tentative);
        }
    } else if (chosen != present) {
        if (responder.first_seen < chosen->first_seen) chosen->sequence().note_early_responses();
        const bool untouched =
            present == nullptr && chosen->pairing < Pairing::inferred && !context_.reuses_qps;
        const bool sure =
            untouched && (context_.options.complete || chosen->source_port == packet.source_port);
        pair(responder, *chosen, sure && count[0] == 1 ? Pairing::sure : Pairing::inferred);
    }
}

Flow* Flows::only_flow(const FlowKey& hosts) {
    const auto between = [&](auto at) { return at != flows_.end() && at->first.compare_hosts(hosts) == 0; };
    const auto first = flows_.lower_bound({hosts.source, hosts.destination, 0});
    return between(first) && !between(std::next(first)) ? &first->second : nullptr;
}

// Another flow with nearly the same PSNs, whose responses may have been taken for this one's.
bool Flows::has_rival(const Flow& flow) const {
    constexpr std::uint32_t near = 1 << 14;
    const FlowKey hosts{flow.key.source, flow.key.destination, 0};
    for (auto at = flows_.lower_bound(hosts); at != flows_.end() && at->first.compare_hosts(hosts) == 0;
         ++at) {
        const Flow& other = at->second;
        if (&other == &flow || other.managed || !other.sequence().begun()) continue;
        if ((other.sequence().next() + near).since(flow.sequence().next()) < 2 * near) return true;
    }
    return false;
}

void Flows::pair(Flow& a, Flow& b, Pairing pairing) {
    if (a.partner != &b) {
        unpair(a);
        unpair(b);
    }
    a.partner = &b;
    b.partner = &a;
    a.pairing = b.pairing = pairing;
    for (Flow* flow : {&a, &b}) {
        if (pairing == Pairing::tentative) continue;
        if (!flow->unsettled_since()) unpaired_.erase(flow->key);
        if (flow->if_paired) report(*flow, *std::exchange(flow->if_paired, std::nullopt));
    }
}

void Flows::unpair(Flow& flow) {
    for (Flow* each : {flow.partner, &flow}) {
        if (each == nullptr || each->partner == nullptr) continue;
        each->partner = nullptr;
        each->pairing = Pairing::none;
        each->if_paired.reset();
        each->sequence().disown_responses();
    }
}

void Flows::settle(Flow& flow, Flow::Outcome& outcome) {
    if (outcome.restarted) restart(flow);
    for (Finding& finding : outcome.findings) {
        if (finding.needs_pairing && flow.partner == nullptr) continue;
        if (finding.needs_pairing && flow.pairing == Pairing::tentative) {
            if (!flow.if_paired) flow.if_paired = std::move(finding);
        } else if (finding.needs_pairing && flow.pairing == Pairing::inferred && has_rival(flow)) {
            unpair(flow);
        } else {
            report(flow, std::move(finding));
        }
    }
}

void Flows::report(const Flow& flow, Finding finding) {
    Violation& violation = finding.violation;
    violation.source = {flow.key.source};
    if (flow.partner != nullptr) violation.source.qp = flow.partner->key.id;
    violation.destination = {flow.key.destination, flow.key.id};
    if (finding.by_responder) std::swap(violation.source, violation.destination);
    context_.report(violation);
}

Connection Flows::describe(const Flow& flow) const {
    const Flow* const partner = flow.partner;
    Connection connection{.transport = transport_of(flow.service),
                          .first_frame = flow.first_frame,
                          .ends = {{{flow.key.source}, {flow.key.destination, flow.key.id}}},
                          .sent = {flow.tally},
                          .state = flow.state};
    if (partner != nullptr) connection.ends[0].qp = partner->key.id;
    if (partner != nullptr && partner != &flow) connection.sent[1] = partner->tally;
    if (flow.agreed_ece) {
        connection.ece = *flow.agreed_ece;
    } else if (flow.selective || (partner != nullptr && partner->selective)) {
        connection.ece = {"selective-repeat"};
        if (flow.multipath || (partner != nullptr && partner->multipath))
            connection.ece.emplace_back("multipath");
    }
    return connection;
}

void Flows::restart(Flow& flow) {
    context_.reuses_qps = true;
    const auto [time, frame] = flow.broke().value_or(std::pair(context_.now(), context_.frame));
    Connection old = describe(flow);
    old.sent[0] = flow.restart(time);
    flow.first_frame = frame;
    flow.first_seen = time;
    if (Flow* partner = flow.partner; partner != nullptr && partner != &flow && partner->first_seen < time) {
        old.sent[1] = partner->restart(time);
        partner->first_frame = frame;
        partner->first_seen = time + 1;
    } else {
        old.ends[0].qp.reset();
        old.sent[1] = {};
    }
    context_.end(old);
}

void Flows::end(const FlowKey& key) {
    const auto found = flows_.find(key);
    if (found == flows_.end()) return;
    Flow* first = &found->second;
    for (Flow* flow : {first, first->partner == first ? nullptr : first->partner}) {
        if (flow == nullptr) continue;
        Flow::Outcome outcome;
        flow->finish(outcome);
        settle(*flow, outcome);
        if (flow->if_paired && only_flow(flow->key) != nullptr && only_flow(flow->partner->key) != nullptr)
            report(*flow, std::move(*flow->if_paired));
    }
    if (first->partner != nullptr && first->partner->first_seen < first->first_seen) first = first->partner;
    context_.end(describe(*first));
    for (const FlowKey& each : {first->key, first->partner != nullptr ? first->partner->key : first->key}) {
        unpaired_.erase(each);
        flows_.erase(each);
    }
}

void Flows::connect(const Agreement& agreement) {
    std::array<Flow*, 2> both{};
    // A direction can be ahead of a REP that was lost on the way.
    for (const Agreement::Direction& direction : agreement.directions) {
        const auto found = flows_.find(direction.key);
        if (found == flows_.end()) continue;
        const Flow& flow = found->second;
        const bool older_partner =
            flow.partner != nullptr && flow.partner->first_seen < agreement.request_time;
        if (flow.first_seen < agreement.request_time || older_partner || flow.managed) end(direction.key);
    }
    for (std::size_t side = 0; side < both.size(); ++side) {
        const Agreement::Direction& direction = agreement.directions[side];
        const auto [at, created] = flows_.try_emplace(direction.key, context_, RocePacket{direction.key});
        Flow& flow = *(both[side] = &at->second);
        if (!created && side == 0 && flow.first_psn == direction.start && !context_.drops_frames()) {
            report(flow, {{flow.first_frame, Rule::cm_order, "the client's first request", "before the REP",
                           "after it"}});
        }
        if (!flow.sequence().begun()) flow.sequence().agree(direction.start, agreement.mtu);
        flow.service = agreement.service;
        flow.first_frame = agreement.request_frame;
        flow.first_seen = agreement.request_time + side;
        flow.managed = true;
        flow.selective = agreement.selective;
        flow.state = "requested";
        flow.agreed_ece = agreement.ece;
    }
    pair(*both[0], *both[1], Pairing::sure);
    forget_surplus();
}

void Flows::set_state(const FlowKey& key, std::string_view state) {
    const auto found = flows_.find(key);
    const bool lives = state == "established";
    if (found == flows_.end() || (lives && !found->second.managed)) return;
    for (Flow* flow : {&found->second, found->second.partner}) {
        if (flow == nullptr) continue;
        flow->state = state;
        flow->managed = lives;
    }
}

void Flows::forget_surplus() {
    for (const FlowKey& key : surplus(flows_, context_.options.most_flows)) {
        context_.totals.forgotten_connections += flows_.count(key);
        end(key);
    }
}

void Flows::finish() {
    for (const FlowKey& key : oldest(flows_, flows_.size(), [](const Flow& flow) { return flow.first_seen; }))
        end(key);
}

}  // namespace rnicsim::check
