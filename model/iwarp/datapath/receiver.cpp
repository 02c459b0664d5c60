#include "model/iwarp/datapath/receiver.h"

#include <boost/endian/conversion.hpp>

#include "model/iwarp/datapath/protection.h"

namespace rnicsim::iwarp {
namespace {

using abi::CompletionStatus;
using wire::RdmapOpcode;
using Code = wire::TerminateCode;

const nic::WorkQueue& receives_of(const nic::Qp& qp) { return qp.srq != nullptr ? qp.srq->queue : qp.recv; }
bool has_receive(const nic::Qp& qp) { return qp.claim || !receives_of(qp).held.empty(); }
bool receive_is_on_its_way(const nic::Qp& qp) {
    return !has_receive(qp) && receives_of(qp).posted != receives_of(qp).completed;
}

}  // namespace

Receiver::Receiver(nic::Core& core, nic::Translator& translator, nic::KeyOperations& keys,
                   nic::WorkQueues& queues, AtomicUnit& atomics, Lifecycle& lifecycle)
    : Block(core, "receiver"),
      core_(core),
      translator_(translator),
      keys_(keys),
      queues_(queues),
      atomics_(atomics),
      lifecycle_(lifecycle) {}

void Receiver::drain(Connection& connection) {
    while (connection.streaming()) {
        const bool again = connection.stalled.buffer != nullptr;
        Ulpdu ulpdu = again ? std::move(connection.stalled)
                            : connection.deframer.next(connection.tcp.received(), context().packets);
        if (!ulpdu.buffer) return;
        if (take(connection, ulpdu)) continue;
        wqe_stalls_ += again ? 0 : 1;
        connection.stalled = std::move(ulpdu);
        if (!std::exchange(connection.listed, true)) stalled_.push_back(connection.ref);
        return;
    }
}

bool Receiver::take(Connection& connection, const Ulpdu& ulpdu) {
    const std::optional<wire::Ddp> header = wire::decode_ddp(ulpdu.bytes, ulpdu.length);
    if (ulpdu.flaw == wire::Framing::Flaw::crc) {
        ++crc_errors_;
        refuse_framing(connection, Code::bad_crc, "its CRC is wrong");
    } else if (ulpdu.flaw == wire::Framing::Flaw::marker) {
        refuse_framing(connection, Code::bad_framing, "a marker does not point to its start");
    } else if (!header) {
        refuse_framing(connection, Code::bad_framing, "it is shorter than a DDP header");
    } else {
        const Segment segment{connection,
                              *connection.qp,
                              ulpdu,
                              *header,
                              ulpdu.bytes + header->size(),
                              ulpdu.length - header->size()};
        if (const auto objection = connection.inbound.check(*header, segment.length)) {
            refuse(segment, objection->code, objection->reason);
            return true;
        }
        if (!header->tagged && header->queue == wire::send_queue && receive_is_on_its_way(segment.qp))
            return false;
        ++accepted_;
        connection.may_send = true;
        dispatch(segment);
        connection.inbound.advance(*header, segment.length);
    }
    return true;
}

void Receiver::dispatch(const Segment& segment) {
    const RdmapOpcode opcode = segment.header.opcode;
    if (opcode == RdmapOpcode::terminate)
        return lifecycle_.terminated(segment.connection,
                                     wire::decode_terminate({segment.body, segment.length}));
    if (segment.connection.phase == Connection::Phase::awaiting_ready) return take_ready_message(segment);
    mapping_.restart(now());
    switch (opcode) {
        case RdmapOpcode::write:
            return take_write(segment);
        case RdmapOpcode::read_request:
            return take_read_request(segment);
        case RdmapOpcode::read_response:
            return take_read_response(segment);
        case RdmapOpcode::atomic_request:
            return take_atomic_request(segment);
        case RdmapOpcode::atomic_response:
            return take_atomic_response(segment);
        default:
            return take_send(segment);
    }
}

// It uses no receive and no key, whatever STags it has.
void Receiver::take_ready_message(const Segment& segment) {
    Connection& connection = segment.connection;
    const bool reads = segment.header.opcode == RdmapOpcode::read_request;
    const wire::ReadRequest read = reads ? wire::decode_read_request(segment.body) : wire::ReadRequest{};
    if (segment.header.opcode != connection.terms.ready_message || !segment.header.last ||
        (reads ? read.size : segment.length) != 0) {
        return refuse(segment, Code::no_ready_message,
                      "it is not the ready-to-receive message that the reply picked");
    }
    if (reads) connection.outbound.respond(read);
    lifecycle_.establish(connection);
}

// A Send, or Immediate Data.
void Receiver::take_send(const Segment& segment) {
    nic::Qp& qp = segment.qp;
    const wire::Ddp& header = segment.header;
    const wire::RdmapInfo& info = wire::info(header.opcode);
    if (!has_receive(qp)) {
        ++not_ready_;
        return refuse(segment, Code::no_buffer, "no receive is posted, and iWARP has no RNR");
    }
    if (qp.srq != nullptr && !qp.claim) queues_.shared().claim(*qp.srq, qp);
    const nic::Wqe& wqe = qp.claim ? qp.claim->wqe : qp.recv.held.front();
    if (wqe.fault != CompletionStatus::success)
        return fail_receive(segment, wqe.fault, Code::ddp_catastrophic, "the receive WQE is malformed");
    abi::Cqe entry = abi::Cqe().set_solicited(info.solicited);
    if (info.body_bytes != 0) {
        entry.set_recv_opcode(abi::RecvOpcode::write_imm).set_immediate(wire::decode_immediate(segment.body));
        return queues_.complete_receive(qp, entry.set_byte_count(segment.connection.inbound.write_length()));
    }
    const std::uint64_t end = header.offset + segment.length;
    if (end > std::min<std::uint64_t>(wqe.length, abi::max_message_size)) {
        return fail_receive(segment, CompletionStatus::local_length, Code::too_long,
                            fmt::format("the message is longer than the receive's {} bytes", wqe.length));
    }
    if (!translator_.map(wqe, qp.srq != nullptr ? qp.srq->pd : qp.pd, abi::access::local_write, header.offset,
                         segment.length, mapping_)) {
        return fail_receive(segment, CompletionStatus::local_protection, Code::ddp_catastrophic,
                            translator_.explain(mapping_.refused));
    }
    if (header.last && info.invalidates) {
        const std::string_view why =
            keys_.check_invalidate({.key = header.stag, .pd = qp.pd, .qpn = qp.number()});
        if (!why.empty()) {
            return fail_receive(segment, CompletionStatus::remote_invalid_request, Code::cannot_invalidate,
                                fmt::format("key {:#x} cannot be invalidated: {}", header.stag, why));
        }
        keys_.invalidate(header.stag);
        entry.set_recv_opcode(abi::RecvOpcode::send_invalidate).set_immediate(header.stag);
    }
    place(segment, pcie::Order::strict);
    if (header.last) queues_.complete_receive(qp, entry.set_byte_count(static_cast<std::uint32_t>(end)));
}

void Receiver::take_write(const Segment& segment) {
    const nic::Access access{segment.header.stag,   segment.qp.pd,  abi::access::remote_write,
                             segment.header.offset, segment.length, segment.qp.number()};
    if (permits(segment, access) && translator_.map(access, mapping_)) place(segment, pcie::Order::strict);
}

void Receiver::take_read_request(const Segment& segment) {
    const wire::ReadRequest read = wire::decode_read_request(segment.body);
    if (admits_request(segment) &&
        permits(segment, {read.source_stag, segment.qp.pd, abi::access::remote_read, read.source_offset,
                          read.size, segment.qp.number()})) {
        segment.connection.outbound.respond(read);
    }
}

void Receiver::take_atomic_request(const Segment& segment) {
    const wire::AtomicRequest atomic = wire::decode_atomic_request(segment.body);
    const nic::Access access{atomic.stag,   segment.qp.pd,      abi::access::remote_atomic,
                             atomic.offset, sizeof atomic.data, segment.qp.number()};
    if (atomic.operation != wire::AtomicRequest::fetch_add &&
        atomic.operation != wire::AtomicRequest::compare_swap)
        return refuse(segment, Code::unexpected_opcode, "its operation is unknown");
    if (!admits_request(segment) || !permits(segment, access)) return;
    // A window or a badly made region may be aligned in its key but not on the bus.
    if (atomic.offset % access.length != 0 || !translator_.map(access, mapping_) ||
        mapping_.pieces.size() != 1)
        return refuse(segment, Code::stream_catastrophic,
                      fmt::format("its word at {:#x} is not aligned", atomic.offset));
    atomics_.execute(segment.connection, atomic, access, mapping_);
}

void Receiver::take_read_response(const Segment& segment) {
    Outbound& outbound = segment.connection.outbound;
    const nic::Qp& qp = segment.qp;
    const Outbound::Match match = outbound.match(segment.header, segment.length);
    if (match.objection) return refuse(segment, match.objection->code, match.objection->reason);
    if (match.wqe) {
        const nic::Access access{segment.header.stag, qp.pd, abi::access::remote_write, segment.header.offset,
                                 segment.length};
        if (!translator_.map(access, mapping_))
            return fail_send(segment, {*match.wqe, CompletionStatus::local_protection},
                             translator_.explain(access));
        place(segment, pcie::Order::relaxed);
        const nic::Wqe& wqe = *qp.send.find(*match.wqe);
        if (segment.header.last && wqe.control().invalidate()) {
            const std::uint32_t key = wqe.sge_count != 0 ? wqe.sge(0).lkey() : 0;
            if (const auto why = keys_.check_invalidate({.key = key, .pd = qp.pd, .qpn = qp.number()});
                !why.empty())
                return fail_send(segment, {*match.wqe, CompletionStatus::memory_management}, why);
            keys_.invalidate(key);
        }
    }
    outbound.responded(segment.length, segment.header.last);
    if (segment.header.last) lifecycle_.complete_sends(segment.connection);
}

void Receiver::take_atomic_response(const Segment& segment) {
    Outbound& outbound = segment.connection.outbound;
    const wire::AtomicResponse response = wire::decode_atomic_response(segment.body);
    const Outbound::Match match = outbound.match(response);
    if (match.objection) return refuse(segment, match.objection->code, match.objection->reason);
    const std::uint32_t wqe = match.wqe.value_or(0);
    if (!translator_.map(*segment.qp.send.find(wqe), segment.qp.pd, abi::access::local_write, 0,
                         sizeof response.original, mapping_))
        return fail_send(segment, {wqe, CompletionStatus::local_protection},
                         translator_.explain(mapping_.refused));
    const wire::PacketPtr word = context().packets.with_payload(sizeof response.original);
    boost::endian::store_little_u64(word->payload(), response.original);
    scatter_.write(segment.qp, mapping_, word, pcie::Order::relaxed);
    outbound.responded(0, true);
    lifecycle_.complete_sends(segment.connection);
}

bool Receiver::admits_request(const Segment& segment) {
    if (segment.connection.outbound.takes_request()) return true;
    refuse(segment, Code::no_buffer,
           fmt::format("the connection's IRD allows only {} READs and atomics at a time",
                       segment.connection.terms.depths.ird));
    return false;
}

// iw_cm gives a QP no atomic right, so for atomics the region alone decides.
bool Receiver::permits(const Segment& segment, const nic::Access& access) {
    if (access.length != 0 && access.rights != abi::access::remote_atomic &&
        (segment.qp.attributes.access() & access.rights) == 0) {
        refuse(segment, Code::access_rights, "the QP's access flags do not allow it");
        return false;
    }
    if (translator_.allows(access)) return true;
    refuse(segment, objection_to(core_.objects, access), translator_.explain(access));
    return false;
}

void Receiver::place(const Segment& segment, pcie::Order order) {
    const wire::PacketPtr& buffer = segment.ulpdu.buffer;
    if (buffer->has_hole()) return scatter_.write(segment.qp, mapping_, buffer, order);
    // Markers leave no room for a hole on the wire.
    if (!context().payload)
        return scatter_.write(segment.qp, mapping_, context().packets.with_hole(segment.length), order);
    scatter_.write(segment.qp, mapping_, buffer, order,
                   static_cast<std::uint32_t>(segment.body - buffer->payload()));
}

void Receiver::refuse(const Segment& segment, Code code, std::string_view why) {
    ++refused_;
    const wire::Ddp& header = segment.header;
    const wire::RdmapInfo& info = wire::info(header.opcode);
    warn("qp {:#x} {} refused with Terminate {}: {}", segment.qp.number(),
         info.name.empty() ? fmt::format("opcode {:#x}", static_cast<unsigned>(header.opcode))
                           : std::string(info.name),
         wire::describe(code), why);
    wire::Terminate terminate{code, header, static_cast<std::uint16_t>(segment.ulpdu.length)};
    if (header.opcode == RdmapOpcode::read_request && !header.tagged && segment.length >= info.body_bytes)
        terminate.read = wire::decode_read_request(segment.body);
    lifecycle_.refuse(segment.connection, terminate);
}

void Receiver::refuse_framing(Connection& connection, Code code, std::string_view why) {
    ++refused_;
    warn("qp {:#x} FPDU refused with Terminate {}: {}", connection.qp->number(), wire::describe(code), why);
    lifecycle_.refuse(connection, {code});
}

void Receiver::fail_receive(const Segment& segment, CompletionStatus status, Code code,
                            std::string_view why) {
    queues_.complete_receive(segment.qp, abi::Cqe().set_status(status));
    refuse(segment, code, why);
}

void Receiver::fail_send(const Segment& segment, Lifecycle::Blame blame, std::string_view why) {
    ++refused_;
    warn("qp {:#x} send WQE {} cannot take its response: {}", segment.qp.number(), blame.wqe, why);
    lifecycle_.give_up(segment.connection, blame);
}

}  // namespace rnicsim::iwarp
