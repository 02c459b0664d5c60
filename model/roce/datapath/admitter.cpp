#include "model/roce/datapath/admitter.h"

namespace rnicsim::roce {
namespace {

using wire::Operation;

std::uint32_t rights_for(const wire::Headers& headers, Operation operation) {
    switch (operation) {
        case Operation::read:
            return abi::access::remote_read;
        case Operation::atomic:
            return abi::access::remote_atomic;
        case Operation::flush:
            // A FLUSH that names neither placement still needs a remote right.
            return (headers.feth.placement & 2) == 0 ? abi::access::flush_global
                   : (headers.feth.placement & 1) == 0
                       ? abi::access::flush_persistent
                       : abi::access::flush_global | abi::access::flush_persistent;
        default:
            return abi::access::remote_write;
    }
}

}  // namespace

void Admitter::rule(const nic::Qp& qp, const Connection::State& state, const wire::Packet& packet,
                    Ruling& ruling) const {
    const wire::OpcodeInfo& info = wire::info(packet.headers.bth.opcode);
    ruling = {.pd = qp.pd, .srq = qp.srq};
    if (info.response() || info.operation == Operation::unknown) return;
    if (qp.type == abi::QpType::xrc_target && !find_srq(qp, packet, ruling)) {
        ruling.admission = Admission::bad_srq;
        return;
    }
    ruling.offset = qp.type == abi::QpType::ud ? abi::header_area : info.first ? 0 : state.received;
    if (needs_receive(info)) ruling.admission = check_receive(qp, packet, ruling);
    if (ruling.admission == Admission::ok && info.operation != Operation::send) {
        ruling.admission = check_memory(qp, state, packet, ruling);
    }
}

[[gnu::noinline]] bool Admitter::find_srq(const nic::Qp& qp, const wire::Packet& packet,
                                          Ruling& ruling) const {
    ruling.srq = objects_.srqs.find(packet.headers.xrc_srq);
    if (ruling.srq == nullptr || ruling.srq->xrc_domain != qp.pd || ruling.srq->failed) return false;
    ruling.pd = ruling.srq->pd;
    // A repeated READ may come while a later message to another SRQ is open.
    return wire::info(packet.headers.bth.opcode).first || !qp.claim ||
           objects_.srqs.find(qp.claim->srq) == ruling.srq;
}

[[gnu::noinline]] Admission Admitter::check_receive(const nic::Qp& qp, const wire::Packet& packet,
                                                    Ruling& ruling) const {
    const nic::WorkQueue& queue = ruling.srq != nullptr ? ruling.srq->queue : qp.recv;
    if (!qp.claim && queue.held.empty()) {
        ruling.awaits_wqe = queue.posted != queue.completed;
        return Admission::no_receive;
    }
    const nic::Wqe& wqe = qp.claim ? qp.claim->wqe : queue.held.front();
    ruling.receive = &wqe;
    if (wqe.fault != CompletionStatus::success) return Admission::bad_receive;
    const wire::OpcodeInfo& info = wire::info(packet.headers.bth.opcode);
    if (info.operation != Operation::send) return Admission::ok;

    const std::uint64_t end = std::uint64_t{ruling.offset} + packet.payload_length();
    if (end > std::min<std::uint64_t>(wqe.length, abi::max_message_size)) return Admission::too_long;
    const std::uint32_t start = info.first ? 0 : ruling.offset;
    if (!translator_.allows(wqe, buffer_pd(qp, ruling), abi::access::local_write, start,
                            static_cast<std::uint32_t>(end - start), ruling.access)) {
        return Admission::bad_receive;
    }
    if (!info.ieth) return Admission::ok;
    ruling.access = {.key = packet.headers.immediate, .pd = ruling.pd, .qpn = qp.number()};
    return keys_.check_invalidate(ruling.access).empty() ? Admission::ok : Admission::bad_invalidate;
}

// The first packet of a WRITE is checked for the whole message.
Admission Admitter::check_memory(const nic::Qp& qp, const Connection::State& state,
                                 const wire::Packet& packet, Ruling& ruling) const {
    const wire::Headers& headers = packet.headers;
    const wire::OpcodeInfo& info = wire::info(headers.bth.opcode);
    const wire::Reth target = info.atomic_eth ? wire::Reth{headers.atomic.address, headers.atomic.rkey, 8}
                              : info.first    ? headers.reth
                                              : wire::Reth{state.write.address + state.received,
                                                        state.write.rkey, packet.payload_length()};
    nic::Access& access = ruling.access;
    access = {target.rkey,    ruling.pd,     rights_for(headers, info.operation),
              target.address, target.length, qp.number()};
    if (info.feth && headers.feth.selectivity != 0) {
        const nic::MemoryKey* key = translator_.usable(access);
        if (key == nullptr) return Admission::access_error;
        access.address = key->spec.address();
        access.length = key->spec.physical() ? 0 : key->spec.length();
    }
    if (access.length == 0) return Admission::ok;
    ruling.key = translator_.find(access);
    return ruling.key != nullptr ? Admission::ok : Admission::access_error;
}

std::string Admitter::explain(const nic::Qp& qp, const wire::Packet& packet, const Ruling& ruling,
                              Verdict verdict) const {
    switch (verdict) {
        case Verdict::bad_opcode:
            return "it is not supported, or cannot follow the packet before";
        case Verdict::bad_length:
            return fmt::format(
                "its {} bytes do not fit its message and the path MTU of {}; is the peer's the same?",
                packet.payload_length(), 1U << qp.attributes.log_mtu());
        case Verdict::not_enabled:
            return "the QP's access flags do not allow it";
        case Verdict::misaligned:
            return fmt::format("address {:#x} is not a multiple of 8", ruling.access.address);
        case Verdict::too_many_reads:
            return fmt::format("max_dest_rd_atomic allows only {} READs and atomics at a time",
                               qp.attributes.max_dest_rd_atomic());
        case Verdict::bad_response:
            return "its opcode or length does not fit the request";
        default:
            break;
    }
    switch (ruling.admission) {
        case Admission::bad_srq:
            return fmt::format("the QP's XRC domain has no working srq {}, or the message began on another",
                               packet.headers.xrc_srq);
        case Admission::bad_invalidate:
            return fmt::format("key {:#x} cannot be invalidated: {}", ruling.access.key,
                               keys_.check_invalidate(ruling.access));
        case Admission::too_long:
            return fmt::format("the message{} is longer than the receive's {} bytes",
                               qp.type == abi::QpType::ud ? ", with its 40-byte header area," : "",
                               ruling.receive->length);
        case Admission::bad_receive:
            if (ruling.receive->fault != CompletionStatus::success) return "the receive WQE is malformed";
            [[fallthrough]];
        case Admission::access_error:
            return translator_.explain(ruling.access);
        default:
            return "its key or its receive changed meanwhile, or its word crosses a page";
    }
}

}  // namespace rnicsim::roce
