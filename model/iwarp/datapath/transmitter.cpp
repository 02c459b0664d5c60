#include "model/iwarp/datapath/transmitter.h"

#include <cstring>

#include "model/iwarp/datapath/protection.h"

namespace rnicsim::iwarp {
namespace {

using abi::CompletionStatus;
using abi::WqeOpcode;
using nic::Ticket;

// Empty if there is nothing against it.
std::string_view why_not(const nic::Wqe& wqe, Depths depths) {
    const WqeOpcode opcode = wqe.control().opcode();
    if (opcode == WqeOpcode::send_imm || opcode == WqeOpcode::flush || opcode == WqeOpcode::atomic_write)
        return "iWARP lacks its operation";
    if (opcode == WqeOpcode::read && wqe.sge_count > 1) return "on iWARP a READ has one data segment";
    return depths.ord == 0 && (opcode == WqeOpcode::read || is_atomic(opcode)) ? "the connection's ORD is 0"
                                                                               : "";
}

Work work_of(const nic::Wqe& wqe) {
    const abi::SendControl control = wqe.control();
    const WqeOpcode opcode = control.opcode();
    Work work{opcode,
              wqe.fault,
              control.fence(),
              control.solicited(),
              static_cast<std::uint32_t>(wqe.length),
              control.immediate()};
    if (opcode == WqeOpcode::write || opcode == WqeOpcode::write_imm || opcode == WqeOpcode::read ||
        is_atomic(opcode)) {
        work.remote_stag = wqe.first<abi::RemoteSegment>().rkey();
        work.remote_offset = wqe.first<abi::RemoteSegment>().address();
    }
    if (opcode == WqeOpcode::read && wqe.sge_count != 0) {
        work.sink_stag = wqe.sge(0).lkey();
        work.sink_offset = wqe.sge(0).address();
    }
    if (is_atomic(opcode)) {
        work.operand = wqe.second<abi::AtomicSegment>().swap_or_add();
        work.compare = wqe.second<abi::AtomicSegment>().compare();
    }
    return work;
}

}  // namespace

Transmitter::Transmitter(nic::Core& core, nic::Translator& translator, nic::WorkQueues& queues,
                         nic::KeyOperations& keys, Directory& directory, OffloadEngine& engine,
                         Lifecycle& lifecycle)
    : Block(core, "gather"),
      core_(core),
      translator_(translator),
      queues_(queues),
      keys_(keys),
      directory_(directory),
      engine_(engine),
      lifecycle_(lifecycle),
      gather_(core, sim::Callback<Ticket&>::to<&Transmitter::gathered>(this),
              sim::Callback<Ticket&>::to<&Transmitter::unreadable>(this)) {
    keys.on_done(sim::Callback<nic::Qp&, CompletionStatus>::to<&Transmitter::local_done>(this));
    engine.on_grant(sim::Callback<nic::Flow&>::to<&Transmitter::grant>(this));
}

void Transmitter::post(Connection& connection, const nic::Wqe& wqe) {
    Work work{.fault = wqe.fault};
    if (wqe.fault == CompletionStatus::success) {
        work = work_of(wqe);
        if (const std::string_view why = why_not(wqe, connection.terms.depths); !why.empty()) {
            ++unsupported_;
            warn("qp {:#x} send WQE {} refused: {}", connection.qp->number(),
                 connection.qp->send.fetched() - 1, why);
            work.fault = CompletionStatus::local_qp_operation;
        }
    }
    connection.outbound.post(work);
    if (work.fault != CompletionStatus::success) lifecycle_.complete_sends(connection);
    engine_.settle(connection);
}

// The flow may have lost its reason to send since it was offered.
void Transmitter::grant(nic::Flow& flow) {
    Connection& connection = *directory_.connections.find(flow.id);
    if (connection.tcp.can_send()) return repeat(connection);
    if (connection.can_run_local()) {
        run_local(connection);
    } else if (connection.can_gather()) {
        return gather(connection);
    }
    engine_.offer(connection);
    engine_.scheduler_of(connection).granted(0);
}

// A segment that TCP holds already.
void Transmitter::repeat(Connection& connection) {
    Tcp::Output output = connection.tcp.send(now());
    Ticket ticket = OffloadEngine::ticket_for(connection);
    const std::uint32_t reserved = ticket.reserved = output.length + OffloadEngine::segment_overhead;
    engine_.send(connection, std::move(output), std::move(ticket));
    engine_.settle(connection);
    engine_.scheduler_of(connection).granted(reserved);
}

void Transmitter::run_local(Connection& connection) {
    nic::Qp& qp = *connection.qp;
    const std::uint32_t index = connection.local_wqe = connection.outbound.take_local();
    queues_.started(qp, index);
    keys_.run(qp, index, *qp.send.find(index));
}

void Transmitter::local_done(nic::Qp& qp, CompletionStatus status) {
    Connection* connection = directory_.of(qp);
    if (connection == nullptr) return;
    connection->outbound.finish(connection->local_wqe, status);
    lifecycle_.complete_sends(*connection);
    engine_.settle(*connection);
}

void Transmitter::gather(Connection& connection) {
    nic::Qp& qp = *connection.qp;
    wire::PacketPool& pool = context().packets;
    const Departure departure =
        connection.outbound.take_segment(connection.framing.longest_ulpdu(connection.tcp.segment_size()));
    Ticket ticket = OffloadEngine::ticket_for(connection);
    if (departure.body.size != 0) {
        ticket.packet = wire::make_ulpdu(pool, departure.header, departure.body);
    } else {
        ticket.packet =
            context().payload ? pool.with_payload(departure.length) : pool.with_hole(departure.length);
        wire::prepend_ddp(*ticket.packet, departure.header);
    }
    mapping_.restart(core_.qp_cache.touch(qp.ref.index, now()));
    if (!departure.response && departure.source == 0)
        engine_.scheduler_of(connection).hold_requests(core_.wqe_units.take(mapping_.ready));
    if (!(departure.response ? map_response(connection, departure)
                             : map_request(connection, departure, *ticket.packet))) {
        ++faults_;
        engine_.settle(connection);
        return engine_.scheduler_of(connection).granted(0);
    }
    ticket.packet->data = departure.header.opcode != wire::RdmapOpcode::atomic_response;
    ticket.qp = qp.ref;
    ticket.kind = departure.response ? Ticket::Kind::response : Ticket::Kind::request;
    ticket.wqe = departure.wqe;
    ticket.completes = departure.ends_work;
    ticket.reserved = ticket.packet->length() + OffloadEngine::segment_overhead;
    connection.promised += ticket.packet->length();
    if (!departure.response) queues_.started(qp, departure.wqe);
    engine_.offer(connection);
    engine_.scheduler_of(connection).granted(ticket.reserved);
    gather_.start(std::move(ticket), mapping_);
}

bool Transmitter::map_request(Connection& connection, const Departure& departure, wire::Packet& packet) {
    const nic::Qp& qp = *connection.qp;
    const nic::Wqe& wqe = *qp.send.find(departure.wqe);
    if (wqe.control().fence() && departure.source == 0) core_.dma.fence();
    const bool reads = departure.header.opcode == wire::RdmapOpcode::read_request;
    if (wqe.control().inlined()) {
        if (!packet.has_hole()) std::memcpy(packet.payload(), wqe.data + departure.source, departure.length);
        return true;
    }
    if (reads ? translator_.allows(wqe, qp.pd, abi::access::remote_write, 0,
                                   static_cast<std::uint32_t>(wqe.length), mapping_.refused)
              : translator_.map(wqe, qp.pd, 0, departure.source, departure.length, mapping_)) {
        return true;
    }
    warn("qp {:#x} send WQE {} refused: {}{}", qp.number(), departure.wqe,
         translator_.explain(mapping_.refused),
         reads ? "; on iWARP the peer writes a READ's data with that key" : "");
    connection.outbound.finish(departure.wqe, CompletionStatus::local_protection);
    lifecycle_.complete_sends(connection);
    return false;
}

bool Transmitter::map_response(Connection& connection, const Departure& departure) {
    const nic::Qp& qp = *connection.qp;
    const nic::Access access{departure.stag,   qp.pd,      abi::access::remote_read, departure.source,
                             departure.length, qp.number()};
    if (translator_.map(access, mapping_)) return true;
    warn("qp {:#x} READ broken off: {}", qp.number(), translator_.explain(access));
    lifecycle_.refuse(connection, {objection_to(core_.objects, access)});
    return false;
}

// Null if the connection has ended. A flushed request's buffer is software's again, so what was read from it
// must not go out.
Connection* Transmitter::connection_of(Ticket& ticket) {
    const nic::Qp* qp = core_.objects.qps.find(ticket.qp);
    Connection* connection = qp != nullptr ? directory_.of(*qp) : nullptr;
    if (connection != nullptr) return connection;
    ++abandoned_;
    engine_.release(ticket);
    return nullptr;
}

void Transmitter::gathered(Ticket& ticket) {
    Connection* connection = connection_of(ticket);
    if (connection == nullptr) return;
    Tcp& tcp = connection->tcp;
    connection->promised -= ticket.packet->length();
    const std::uint64_t position =
        tcp.write(connection->framing.seal(context().packets, std::move(ticket.packet)), now(),
                  ticket.kind == Ticket::Kind::request ? std::optional(ticket.wqe) : std::nullopt);
    if (ticket.completes) connection->outbound.handed(ticket.wqe, position);
    if (tcp.can_send()) {
        engine_.send(*connection, tcp.send(now()), std::move(ticket));
        return engine_.settle(*connection);
    }
    engine_.settle(*connection);
    engine_.release(ticket);
}

void Transmitter::unreadable(Ticket& ticket) {
    Connection* connection = connection_of(ticket);
    if (connection == nullptr) return;
    ++faults_;
    const bool request = ticket.kind == Ticket::Kind::request;
    warn("qp {:#x}: the data of a {} cannot be read", connection->qp->number(),
         request ? "send WQE" : "peer's READ");
    if (request) {
        lifecycle_.give_up(*connection, Lifecycle::Blame{ticket.wqe, CompletionStatus::local_protection});
    } else {
        lifecycle_.refuse(*connection, {wire::TerminateCode::local_catastrophic});
    }
    engine_.settle(*connection);
    engine_.release(ticket);
}

}  // namespace rnicsim::iwarp
