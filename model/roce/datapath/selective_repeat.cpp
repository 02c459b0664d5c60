#include "model/roce/datapath/selective_repeat.h"

#include <algorithm>

#include "model/roce/selective/recovery.h"

namespace rnicsim::roce {
namespace {

StreamSettings settings_for(const nic::Qp& qp, std::uint32_t log_mtu, const nic::Config& config) {
    using wire::SelectiveAck;
    constexpr std::uint32_t longest_report = 1024;
    const std::uint32_t report_bytes = std::min(1U << log_mtu, longest_report);
    return {.window = config.ece.window,
            .paths = (qp.ece & abi::ece_option::multipath) != 0 ? config.ece.paths : 1,
            .max_ranges = (report_bytes - SelectiveAck::header_bytes) / SelectiveAck::range_bytes,
            .first_probe = config.ece.first_probe,
            .report_delay = config.ece.report_delay,
            .report_spacing = config.ack_coalescing};
}

void set_or_stop(sim::Timer& timer, Time deadline) { deadline == never ? timer.stop() : timer.set(deadline); }

}  // namespace

struct SelectiveRepeat::Slot {
    Slot(SelectiveRepeat& block, nic::Qp& its_qp)
        : owner(block),
          qp(its_qp),
          probe_timer(block.scheduler(), sim::Callback<>::to<&Slot::probe>(this)),
          report_timer(block.scheduler(), sim::Callback<>::to<&Slot::report>(this)) {}

    void probe() {
        recovery->probe(owner.now());
        owner.refresh(qp);
    }
    void report() { owner.send_reports(qp); }

    SelectiveRepeat& owner;
    nic::Qp& qp;  // objects never move, and the next QP with this index takes the same place
    std::optional<Recovery> recovery;
    sim::Timer probe_timer;
    sim::Timer report_timer;
    bool waiting = false;  // for the next batch
};

SelectiveRepeat::SelectiveRepeat(nic::Core& core, Sequencer& sequencer)
    : Block(core, "selective_repeat"),
      core_(core),
      sequencer_(sequencer),
      batch_size_(core.config.rx_buffer / 4) {
    sequencer.on_selective(
        sim::Callback<nic::Qp&, const EngineResponse&>::to<&SelectiveRepeat::observe>(this));
}

SelectiveRepeat::~SelectiveRepeat() = default;

void SelectiveRepeat::open(nic::Qp& qp, Psn expected, std::uint32_t log_mtu) {
    constexpr std::uint32_t least_log_mtu = 8;  // the engine's, if software has set none
    log_mtu = std::max(log_mtu, least_log_mtu);
    if (qp.ref.index >= slots_.size()) slots_.resize(qp.ref.index + 1);
    if (!slots_[qp.ref.index]) slots_[qp.ref.index] = std::make_unique<Slot>(*this, qp);
    slot(qp).recovery.emplace(settings_for(qp, log_mtu, core_.config), log_mtu, expected);
    sequencer_.connection(qp).state.selective = true;
}

void SelectiveRepeat::close(const nic::Qp& qp) {
    if (!sequencer_.connection(qp).state.selective) return;
    Slot& own = slot(qp);
    own.recovery.reset();
    own.probe_timer.stop();
    own.report_timer.stop();
    own.waiting = false;
}

void SelectiveRepeat::observe(nic::Qp& qp, const EngineResponse& response) {
    slot(qp).recovery->observe(response);
    refresh(qp);
}

void SelectiveRepeat::refresh(const nic::Qp& qp) {
    Slot& own = slot(qp);
    set_or_stop(own.probe_timer, own.recovery->probe_deadline());
    set_or_stop(own.report_timer, own.recovery->report_deadline());
    Connection& connection = sequencer_.connection(qp);
    connection.scheduler->set_sendable(connection.responses, own.recovery->sendable(Side::responder));
    connection.scheduler->set_sendable(connection.requests, own.recovery->sendable(Side::requester));
}

[[gnu::noinline]] bool SelectiveRepeat::takes_grant(const nic::Qp& qp, Side side) const {
    return slot(qp).recovery->has_transmission(side);
}

[[gnu::noinline]] const Departure* SelectiveRepeat::choose(nic::Qp& qp, Side side,
                                                           const EngineResponse& response,
                                                           nic::Ticket& ticket) {
    Recovery& recovery = *slot(qp).recovery;
    std::optional<std::uint16_t> path;
    if (response.departure) {
        chosen_ = *response.departure;
        path = recovery.depart(side, chosen_, now());
    } else if (recovery.has_transmission(side) && !qp.failed()) {
        const Scoreboard::Transmission transmission = recovery.transmit(side, now());
        chosen_ = transmission.departure;
        path = transmission.path;
        if (transmission.new_loss) sequencer_.governor().note_loss(qp, chosen_.opcode);
        if (chosen_.opcode == Opcode::acknowledge) {
            ++probes_;
            ticket.packet = wire::make_selective_ack(
                context().packets,
                {.responses = side == Side::responder, .probe = true, .serial = chosen_.msn, .path = *path});
        } else {
            info("qp {:#x} repeats {} with PSN {}: the peer does not have it", qp.number(),
                 wire::info(chosen_.opcode).name, chosen_.psn.value());
        }
    }
    observe(qp, response);
    ticket.path = path.value_or(0);
    return path ? &chosen_ : nullptr;
}

bool SelectiveRepeat::passes(const nic::Qp& qp, const wire::PacketPtr& packet) {
    Recovery& recovery = *slot(qp).recovery;
    const auto drop = [&](std::uint64_t& reason, std::string_view why) {
        ++reason;
        info("qp {:#x} {} with PSN {} dropped: {}", qp.number(), wire::info(packet->headers.bth.opcode).name,
             packet->headers.bth.psn.value(), why);
    };
    if (wire::is_selective_ack(packet->headers)) {
        if (wire::read_selective_ack(*packet, incoming_)) {
            recovery.take(incoming_, now());
        } else {
            drop(malformed_, "its length is not that of a report or a probe");
        }
        return false;
    }
    const Fate fate = recovery.sort(packet, now());
    if (fate == Fate::held) ++held_;
    if (fate == Fate::duplicate) drop(duplicates_, "it says nothing new");
    if (fate == Fate::overflows) drop(overflows_, "it lies beyond nic.selective_repeat.window");
    return fate == Fate::passes;
}

[[gnu::noinline]] void SelectiveRepeat::judged(nic::Qp& qp, const wire::Packet& packet, Verdict verdict) {
    slot(qp).recovery->judged(packet, verdict, now());
    release(qp);
}

void SelectiveRepeat::release(nic::Qp& qp) {
    Slot& own = slot(qp);
    while (!own.waiting && own.recovery->has_due()) {
        if (batch_ < batch_size_) {
            nic::Ticket ticket{
                .packet = own.recovery->take_due(), .qp = qp.ref, .port = qp.attributes.port()};
            batch_ += ticket.packet->length();
            core_.receive_buffer.charge(ticket.packet->length());
            neighbours_.receive(ticket);
            continue;
        }
        own.waiting = true;
        waiting_.push(qp.ref);
        if (std::exchange(placing_, true)) return;
        core_.dma.write(now(),
                        {.done = sim::Callback<pcie::Transfer&>::to<&SelectiveRepeat::batch_placed>(this)});
    }
}

void SelectiveRepeat::batch_placed(pcie::Transfer& /*transfer*/) {
    placing_ = false;
    batch_ = 0;
    while (!waiting_.empty() && !placing_) {
        // One that finds the batch full goes to the back, and starts the wait for the next.
        if (nic::Qp* qp = core_.objects.qps.find(waiting_.pop())) {
            slot(*qp).waiting = false;
            release(*qp);
        }
    }
}

void SelectiveRepeat::send_reports(nic::Qp& qp) {
    Recovery& recovery = *slot(qp).recovery;
    bool probed = false;
    while (recovery.report(outgoing_, now())) {
        ++reports_;
        probed = probed || (outgoing_.answer && !outgoing_.responses);
        wire::PacketPtr packet = wire::make_selective_ack(context().packets, outgoing_);
        neighbours_.send_report(qp, packet);
    }
    if (const std::optional<Reply> ack = recovery.last_ack(); probed && ack && !qp.failed())
        neighbours_.offer_ack(qp, *ack);
    refresh(qp);
}

}  // namespace rnicsim::roce
