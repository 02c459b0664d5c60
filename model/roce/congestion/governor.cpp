#include "model/roce/congestion/governor.h"

#include <algorithm>
#include <utility>

#include "model/roce/congestion/dcqcn.h"
#include "model/roce/congestion/delay_cc.h"
#include "model/roce/timers.h"
#include "model/sim/rate.h"
#include "model/wire/codec.h"

namespace rnicsim::roce {
namespace {

using nic::Ticket;

constexpr double least_rate = 1000;
// NVIDIA's defaults.
constexpr std::uint8_t cnp_dscp = 48;
constexpr std::uint16_t cnp_priority = 6;

bool is_reliable(const nic::Qp& qp) { return qp.type != abi::QpType::uc && qp.type != abi::QpType::ud; }

// The packet has no network headers yet, and a VLAN tag is left out.
std::uint32_t bytes_on_wire(const nic::Qp& qp, const wire::Packet& packet) {
    const bool ipv4 = qp.type == abi::QpType::ud ? wire::is_ipv4(packet.headers.ip.destination)
                                                 : wire::is_ipv4(qp.attributes.dest_gid());
    return wire::wire_bytes(
        wire::ethernet_header_bytes + (ipv4 ? wire::ipv4_header_bytes : wire::ipv6_header_bytes) +
        wire::udp_header_bytes + wire::bth_bytes + wire::info(packet.headers.bth.opcode).extension_bytes +
        (packet.payload_length() + 3) / 4 * 4 + wire::icrc_bytes);
}

}  // namespace

struct Governor::Pace {
    explicit Pace(Governor& governor)
        : owner(governor), timer(governor.scheduler(), sim::Callback<>::to<&Pace::expired>(this)) {}

    void expired() { owner.review(*this); }

    struct Sample {
        wire::Psn psn;
        Time departure = never;
    };

    // What a move to reset clears.
    struct State {
        Flows flows;
        double limit = 0;
        std::unique_ptr<CongestionControl> algorithm;
        bool connected = false;
        bool ecn_capable = false;
        bool wants_round_trips = false;
        bool repeating = false;
        // The next packet is due when the last has had its time at the present rate.
        std::uint32_t last_bytes = 0;
        Time last_start{};
        Time gap{};
        Time last_ack_request{};
        Time next_cnp{};
        std::optional<Sample> sample;
    } state;

    Governor& owner;
    sim::Timer timer;
};

Governor::Governor(nic::Core& core)
    : Block(core, "congestion"),
      core_(core),
      line_rate_(static_cast<double>(core.setup.port_bits_per_second)) {}

Governor::~Governor() = default;

Governor::Pace& Governor::obtain(const nic::Qp& qp) {
    if (qp.ref.index >= paces_.size()) paces_.resize(qp.ref.index + 1);
    if (!paces_[qp.ref.index]) paces_[qp.ref.index] = std::make_unique<Pace>(*this);
    return *paces_[qp.ref.index];
}

std::unique_ptr<CongestionControl> Governor::make_algorithm(const nic::Qp& qp) const {
    if (qp.type == abi::QpType::ud) return nullptr;
    if ((qp.ece & abi::ece_option::delay_cc) != 0)
        return std::make_unique<DelayCc>(core_.config.delay_cc, line_rate_);
    if (core_.congestion_control)
        return core_.congestion_control({qp.number(), 1U << qp.attributes.log_mtu(), line_rate_});
    return core_.config.dcqcn.enabled ? std::make_unique<Dcqcn>(core_.config.dcqcn, line_rate_) : nullptr;
}

void Governor::configure(const nic::Qp& qp, const Flows& flows) {
    if (!qp.live || qp.state < abi::QpState::rtr || qp.failed()) return;
    const std::uint8_t priority = wire::priority_of(qp.attributes.traffic_class(), qp.attributes.priority());
    for (nic::Flow* flow : {flows.requests, flows.responses}) flows.scheduler->set_priority(*flow, priority);
    const bool controlled =
        core_.config.dcqcn.enabled || core_.congestion_control || (qp.ece & abi::ece_option::delay_cc) != 0;
    if (!controlled && qp.attributes.rate_limit() == 0 && find(qp) == nullptr) return;

    Pace& pace = obtain(qp);
    Pace::State& state = pace.state;
    state.flows = flows;
    const double limit = 1000.0 * qp.attributes.rate_limit();
    state.limit = limit == 0 ? line_rate_ : std::min(limit, line_rate_);
    if (!std::exchange(state.connected, true)) {
        state.algorithm = make_algorithm(qp);
        state.ecn_capable = state.algorithm && (qp.ece & abi::ece_option::delay_cc) == 0;
        state.wants_round_trips = state.algorithm && is_reliable(qp) && state.algorithm->wants_round_trips();
    }
    review(pace);
}

void Governor::clear(const nic::Qp& qp) {
    Pace* pace = find(qp);
    if (pace == nullptr) return;
    if (const Flows& flows = pace->state.flows; flows.scheduler != nullptr)
        flows.requests->held = flows.responses->held = false;
    stop_timing(*pace);
    pace->timer.stop();
    pace->state = {};
}

[[gnu::noinline]] void Governor::charge(Pace& pace, const nic::Qp& qp, Ticket& ticket) {
    Pace::State& state = pace.state;
    if (!state.connected) return;
    // A packet that the scheduler has kept waiting does not put off the next, but idle time is not saved up.
    const Time due = state.last_start + state.gap;
    state.last_start = due <= now() && now() - due < state.gap ? due : now();
    state.last_bytes = bytes_on_wire(qp, *ticket.packet);
    if (ticket.repeated) stop_timing(pace);  // its answer could be to either copy
    if (state.algorithm) {
        const bool selective = (qp.ece & abi::ece_option::selective_repeat) != 0;
        if (ticket.repeated && !state.repeating && !selective)
            note_loss(qp, ticket.packet->headers.bth.opcode);
        state.algorithm->on_send(now(), state.last_bytes);
    }
    state.repeating = ticket.repeated;
    review(pace);
    if (state.flows.requests->held) {
        const bool by_limit = state.gap == sim::Rate(state.limit).time_for(state.last_bytes);
        ++(by_limit ? limit_waits_ : congestion_waits_);
    }
    if (ticket.kind == Ticket::Kind::request && is_reliable(qp) &&
        wire::info(ticket.packet->headers.bth.opcode).payload)
        ask_for_ack(pace, qp, ticket);
}

void Governor::note_loss(const nic::Qp& qp, wire::Opcode opcode) {
    // Only SENDs and WRITEs are timed, so after any other loss delay-cc's window might never grow again.
    const bool timed = wire::info(opcode).payload && !wire::info(opcode).response();
    if (!timed && (qp.ece & abi::ece_option::delay_cc) != 0) return;
    const Pace* pace = find(qp);
    if (pace != nullptr && pace->state.algorithm) pace->state.algorithm->on_loss(now());
}

void Governor::ask_for_ack(Pace& pace, const nic::Qp& qp, Ticket& ticket) {
    Pace::State& state = pace.state;
    wire::Bth& bth = ticket.packet->headers.bth;
    if (state.wants_round_trips && !state.sample && !ticket.repeated) {
        state.sample = {bth.psn};
        ++timing_;
        ticket.timed = true;
        bth.ack_request = true;
    }
    // A slow QP would otherwise time out between the packets that ask.
    const std::uint32_t timeout = qp.attributes.timeout();
    if (state.gap > Time{} && timeout != 0 &&
        now() + state.gap - state.last_ack_request > ack_timeout(timeout) / 4)
        bth.ack_request = true;
    if (bth.ack_request) state.last_ack_request = now();
}

// At the line rate the port does the spacing.
void Governor::review(Pace& pace) {
    Pace::State& state = pace.state;
    double rate = state.limit;
    // In this order, a rate that is no number counts as the least.
    if (state.algorithm) rate = std::min(rate, std::max(least_rate, state.algorithm->rate(now())));
    state.gap = rate < line_rate_ ? sim::Rate(rate).time_for(state.last_bytes) : Time{};
    const Time due = state.last_start + state.gap;
    const bool held = due > now();
    if (held) {
        const Time change = state.algorithm ? state.algorithm->next_change() : never;
        pace.timer.set(change > now() ? std::min(due, change) : due);
    } else {
        pace.timer.stop();
    }
    // Letting one flow go may bring its grant, and with it another review, within the call.
    nic::Flow& requests = *state.flows.requests;
    nic::Flow& responses = *state.flows.responses;
    if (requests.held == held) return;
    responses.held = held;
    state.flows.scheduler->set_held(requests, held);
    state.flows.scheduler->set_held(responses, responses.held);
}

void Governor::set_class(const Pace& pace, wire::Packet& packet) {
    wire::Headers& headers = packet.headers;
    if (headers.bth.opcode == wire::Opcode::cnp) {
        headers.ip.traffic_class = cnp_dscp << 2;
        headers.ethernet.vlan_tci = cnp_priority << 13;
    } else if (pace.state.ecn_capable && packet.data) {
        headers.ip.traffic_class = (headers.ip.traffic_class & ~wire::ecn::mask) | wire::ecn::capable;
    }
}

[[gnu::cold, gnu::noinline]] void Governor::notify(const nic::Qp& qp, const wire::Packet& packet) {
    if (packet.headers.roce_v1) return;  // a GRH has no ECN
    ++marked_;
    if (qp.type == abi::QpType::ud || qp.failed()) return;
    Time& next = obtain(qp).state.next_cnp;
    if (now() < next) return;
    next = now() + core_.config.dcqcn.cnp_interval;
    ++cnps_sent_;
    Ticket ticket{.packet = context().packets.with_payload(0),
                  .qp = qp.ref,
                  .kind = Ticket::Kind::urgent,
                  .port = qp.attributes.port()};
    ticket.packet->headers.bth = {.opcode = wire::Opcode::cnp, .migrated = false, .becn = true};
    send_(ticket);
}

[[gnu::cold, gnu::noinline]] void Governor::take_cnp(const nic::Qp& qp) {
    Pace* pace = find(qp);
    if (pace == nullptr || !pace->state.ecn_capable) {
        ++cnps_ignored_;
        return info("qp {:#x} ignores a CNP: it has no congestion control that uses them", qp.number());
    }
    ++cnps_handled_;
    pace->state.algorithm->on_cnp(now());
    if (context().log_level <= sim::Level::info)
        info("qp {:#x} got a CNP; its rate is {:.3f} Gb/s", qp.number(),
             pace->state.algorithm->rate(now()) / 1e9);
    review(*pace);
}

[[gnu::noinline]] void Governor::departed(const nic::Qp& qp) {
    if (std::optional<Pace::Sample>& sample = find(qp)->state.sample) sample->departure = now();
}

[[gnu::noinline]] void Governor::time_answer(const nic::Qp& qp, const wire::Headers& headers) {
    Pace* pace = find(qp);
    if (pace == nullptr || !pace->state.sample) return;
    const Pace::Sample sample = *pace->state.sample;
    const wire::OpcodeInfo& info = wire::info(headers.bth.opcode);
    if (!info.response() || (info.aeth && headers.aeth.kind != wire::AckKind::ack) ||
        headers.bth.psn.precedes(sample.psn) || sample.departure == never) {
        return;
    }
    stop_timing(*pace);
    ++round_trips_;
    // The peer is taken to start from the same hop limit. Within a rack it does not fall.
    const int switches = static_cast<int>(qp.attributes.hop_limit()) - headers.ip.hop_limit;
    pace->state.algorithm->on_round_trip(now(), now() - sample.departure,
                                         static_cast<unsigned>(std::max(switches, 1)));
    review(*pace);
}

void Governor::stop_timing(Pace& pace) {
    if (std::exchange(pace.state.sample, std::nullopt)) --timing_;
}

}  // namespace rnicsim::roce
