#include "model/roce/datapath/transmitter.h"

#include <boost/endian/conversion.hpp>
#include <cstring>

namespace rnicsim::roce {
namespace {

using nic::Ticket;

// What a packet takes in the transmit buffer and of its QP's share beyond its payload: about its headers.
constexpr std::uint32_t packet_overhead = 82;
constexpr std::uint32_t word_bytes = 8;

void fill_request_headers(const nic::Wqe& wqe, const Departure& departure, wire::Headers& headers) {
    const wire::OpcodeInfo& info = wire::info(departure.opcode);
    const abi::SendControl control = wqe.control();
    headers.bth.solicited =
        control.solicited() && info.last && (info.imm || info.operation == wire::Operation::send);
    if (info.imm || info.ieth) headers.immediate = control.immediate();
    if (!info.reth && !info.atomic_eth) return;
    const auto remote = wqe.first<abi::RemoteSegment>();
    if (info.atomic_eth) {
        const auto operands = wqe.second<abi::AtomicSegment>();
        const bool compares = departure.opcode == Opcode::compare_swap;
        headers.atomic = {remote.address(), remote.rkey(), operands.swap_or_add(),
                          compares ? operands.compare() : 0};
        return;
    }
    headers.reth = {remote.address() + departure.offset, remote.rkey(),
                    static_cast<std::uint32_t>(wqe.length) - departure.offset};
    if (departure.opcode == Opcode::atomic_write) headers.reth.length = word_bytes;
    if (departure.opcode == Opcode::flush) {
        const auto flush = wqe.second<abi::FlushSegment>();
        headers.reth.length = flush.length();
        headers.feth = {
            static_cast<std::uint8_t>((flush.visibility() ? 1 : 0) | (flush.persistent() ? 2 : 0)),
            static_cast<std::uint8_t>(flush.whole_region() ? 1 : 0)};
    }
}

[[gnu::noinline]] void fill_service_headers(const nic::Qp& qp, const nic::Wqe& wqe, Ticket& ticket) {
    wire::Headers& headers = ticket.packet->headers;
    if (qp.type == abi::QpType::xrc_initiator) headers.xrc_srq = wqe.service<abi::XrcSegment>().srqn();
    if (qp.type != abi::QpType::ud) return;
    constexpr std::uint32_t own_qkey = 0x80000000;
    const auto datagram = wqe.service<abi::DatagramSegment>();
    Framer::route(datagram, ticket);
    headers.deth = {(datagram.qkey() & own_qkey) != 0 ? qp.attributes.qkey() : datagram.qkey(),
                    qp.wire_number()};
}

[[gnu::cold, gnu::noinline]] void pass_up(nic::SendScheduler& scheduler) { scheduler.granted(0); }

}  // namespace

Transmitter::Transmitter(nic::Core& core, nic::Translator& translator, nic::WorkQueues& queues,
                         nic::KeyOperations& keys, Sequencer& sequencer, Framer& framer,
                         SelectiveRepeat& selective)
    : Block(core, "gather"),
      core_(core),
      translator_(translator),
      queues_(queues),
      keys_(keys),
      sequencer_(sequencer),
      framer_(framer),
      selective_(selective),
      gather_(core, sim::Callback<Ticket&>::to<&Framer::frame>(&framer),
              sim::Callback<Ticket&>::to<&Transmitter::unreadable>(this)) {
    keys.on_done(sim::Callback<nic::Qp&, CompletionStatus>::to<&Transmitter::local_done>(this));
    for (nic::SendScheduler& each : sequencer.schedulers()) {
        each.on_grant(sim::Callback<nic::Flow&>::to<&Transmitter::grant>(this));
    }
}

[[gnu::flatten, gnu::hot]] void Transmitter::grant(nic::Flow& flow) {
    const Side side = Sequencer::side(flow);
    nic::Qp& qp = *core_.objects.qps.find(Sequencer::qp_index(flow));
    Ticket ticket{.kind = side == Side::requester ? Ticket::Kind::request : Ticket::Kind::response,
                  .port = qp.attributes.port()};
    if (sequencer_.connection(qp).state.selective && selective_.takes_grant(qp, side)) [[unlikely]] {
        // A turn that is not the engine's still passes through it, as a query, to keep its place in the
        // order.
        return sequencer_.send(qp, Modify{.type = qp.type},
                               Sequencer::Handler::to<&Transmitter::granted>(this), std::move(ticket));
    }
    sequencer_.send<&Transmitter::granted>(qp, Grant{side}, this, ticket);
}

void Transmitter::granted(nic::Qp* qp, const EngineResponse& response, Ticket& ticket) {
    nic::SendScheduler& send_scheduler = sequencer_.scheduler_at(ticket.port);
    if (qp == nullptr) return pass_up(send_scheduler);
    const bool request = ticket.kind == Ticket::Kind::request;
    Connection& connection = sequencer_.connection(*qp);
    const Departure* chosen = response.departure ? &*response.departure : nullptr;
    if (connection.state.selective) [[unlikely]] {
        chosen = selective_.choose(*qp, request ? Side::requester : Side::responder, response, ticket);
    } else {
        send_scheduler.set_sendable(request ? connection.requests : connection.responses,
                                    request ? response.can_request : response.can_respond);
    }
    if (chosen == nullptr) return pass_up(send_scheduler);

    const Departure& departure = *chosen;
    const bool probe = ticket.packet != nullptr;
    mapping_.restart(core_.qp_cache.touch(qp->ref.index, now()));
    if (request && !probe && departure.offset == 0)
        send_scheduler.hold_requests(core_.wqe_units.take(mapping_.ready));
    if (departure.local) {
        run_local(*qp, departure.wqe);
        return pass_up(send_scheduler);
    }
    if (probe && !request) ++connection.state.responses_under_way;
    if (!probe && !(request ? make_request(*qp, departure, ticket) : make_response(*qp, departure, ticket))) {
        return pass_up(send_scheduler);
    }
    ticket.repeated = departure.repeated;
    ticket.completes = departure.completes;
    ticket.wqe = departure.wqe;
    ticket.reserved = ticket.packet->payload_length() + packet_overhead;
    ticket.priority = connection.requests.priority;
    sequencer_.governor().granted(*qp, ticket);
    send_scheduler.granted(ticket.reserved);
    gather_.start(std::move(ticket), mapping_);
    if (request && !probe) queues_.started(*qp, departure.wqe);
}

[[gnu::cold, gnu::noinline]] void Transmitter::run_local(nic::Qp& qp, std::uint32_t index) {
    const nic::Wqe* wqe = qp.send.find(index);
    if (wqe == nullptr) return;  // flushed meanwhile
    keys_.run(qp, index, *wqe);
    queues_.started(qp, index);
}

wire::PacketPtr Transmitter::new_packet(const nic::Qp& qp, const Departure& departure,
                                        std::uint32_t payload_length) {
    wire::PacketPool& pool = context().packets;
    // An ATOMIC WRITE's word is an operand, so it is real even with `payload: off`. So is a MAD.
    wire::PacketPtr packet = departure.opcode == Opcode::atomic_write ? pool.with_payload(word_bytes)
                             : context().payload || qp.management     ? pool.with_payload(payload_length)
                                                                      : pool.with_hole(payload_length);
    packet->data = departure.opcode != Opcode::atomic_acknowledge && !qp.management;
    packet->headers.bth.opcode = departure.opcode;
    packet->headers.bth.psn = departure.psn;
    packet->headers.bth.ack_request = departure.ack_request;
    return packet;
}

bool Transmitter::make_request(nic::Qp& qp, const Departure& departure, Ticket& ticket) {
    const nic::Wqe* wqe = qp.send.find(departure.wqe);
    if (wqe == nullptr) return false;  // flushed meanwhile
    if (wqe->control().fence() && departure.offset == 0) core_.dma.fence();
    const std::uint32_t length = wire::info(departure.opcode).payload ? departure.length : 0;
    ticket.packet = new_packet(qp, departure, length);
    fill_request_headers(*wqe, departure, ticket.packet->headers);
    if (qp.type != abi::QpType::rc) fill_service_headers(qp, *wqe, ticket);
    if (departure.opcode == Opcode::atomic_write) {
        boost::endian::store_little_u64(ticket.packet->payload(),
                                        wqe->second<abi::AtomicSegment>().swap_or_add());
        return true;
    }
    if (wqe->control().inlined()) {
        if (!ticket.packet->has_hole())
            std::memcpy(ticket.packet->payload(), wqe->data + departure.offset, length);
        return true;
    }
    if (translator_.map(*wqe, qp.pd, 0, departure.offset, length, mapping_)) return true;
    refuse(qp, departure.wqe);
    return false;
}

[[gnu::cold, gnu::noinline]] void Transmitter::refuse(nic::Qp& qp, std::uint32_t wqe) {
    ++faults_;
    warn("qp {:#x} send WQE {} refused: {}", qp.number(), wqe, translator_.explain(mapping_.refused));
    sequencer_.send(qp, SendFault{wqe});
}

[[gnu::noinline]] bool Transmitter::make_response(nic::Qp& qp, const Departure& departure, Ticket& ticket) {
    if (!translator_.map({departure.rkey, departure.pd, abi::access::remote_read, departure.value,
                          departure.length, qp.number()},
                         mapping_)) {
        ++faults_;
        // The first copy may have arrived after all, and then software was free to withdraw the key.
        if (departure.repeated && sequencer_.connection(qp).state.selective) {
            info("qp {:#x} READ response not repeated: {}", qp.number(),
                 translator_.explain(mapping_.refused));
            return false;
        }
        warn("qp {:#x} READ broken off: {}", qp.number(), translator_.explain(mapping_.refused));
        sequencer_.break_off(qp, {departure.psn, wire::NakCode::remote_access});
        return false;
    }
    ticket.packet = new_packet(qp, departure, departure.length);
    ticket.packet->headers.aeth.msn = departure.msn;
    ticket.packet->headers.atomic_original = departure.value;
    Connection::State& state = sequencer_.connection(qp).state;
    ++state.responses_under_way;
    if (state.held_reply && Reply{departure.psn}.supersedes(*state.held_reply)) state.held_reply.reset();
    return true;
}

void Transmitter::send_reply(nic::Qp& qp, wire::PacketPtr packet) {
    Ticket ticket{.packet = std::move(packet),
                  .qp = qp.ref,
                  .kind = Ticket::Kind::urgent,
                  .port = qp.attributes.port()};
    Connection::State& state = sequencer_.connection(qp).state;
    if (state.responses_under_way == 0) return framer_.frame(ticket);
    ++state.responses_under_way;
    ticket.kind = Ticket::Kind::response;
    gather_.start(std::move(ticket));
}

void Transmitter::unreadable(Ticket& ticket) {
    if (nic::Qp* qp = core_.objects.qps.find(ticket.qp)) {
        ++faults_;
        if (ticket.kind == Ticket::Kind::request) {
            sequencer_.send(*qp, SendFault{ticket.wqe});
        } else {
            sequencer_.break_off(*qp, {ticket.packet->headers.bth.psn});
        }
    }
    ticket.completes = false;
    framer_.release(ticket);
}

}  // namespace rnicsim::roce
