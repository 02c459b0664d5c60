#include "model/roce/datapath/placer.h"

#include <boost/endian/conversion.hpp>

#include "model/wire/codec.h"

namespace rnicsim::roce {
namespace {

using wire::Operation;

abi::Cqe describe(const nic::Qp& qp, const wire::Headers& headers, std::uint32_t length) {
    const wire::OpcodeInfo& info = wire::info(headers.bth.opcode);
    abi::Cqe entry;
    entry.set_recv_opcode(info.operation == Operation::write ? abi::RecvOpcode::write_imm
                          : info.imm                         ? abi::RecvOpcode::send_imm
                          : info.ieth                        ? abi::RecvOpcode::send_invalidate
                                                             : abi::RecvOpcode::send);
    entry.set_byte_count(length).set_immediate(info.imm || info.ieth ? headers.immediate : 0);
    entry.set_solicited(headers.bth.solicited).set_source_qpn(qp.attributes.dest_qpn());
    if (!info.deth) return entry;
    entry.set_source_qpn(headers.deth.source_qp).set_source_mac(headers.ethernet.source);
    entry.set_network(headers.roce_v1                    ? abi::NetworkType::roce_v1
                      : wire::is_ipv4(headers.ip.source) ? abi::NetworkType::ipv4
                                                         : abi::NetworkType::ipv6);
    if (const auto tag = headers.ethernet.vlan_tci) {
        entry.set_has_vlan(true).set_vlan_id(*tag & 0xfffU).set_priority(*tag >> 13U);
    }
    return entry;
}

}  // namespace

void Placer::place_request(nic::Qp& qp, Connection::State& state, const wire::PacketPtr& packet,
                           const Ruling& ruling) {
    const wire::Headers& headers = packet->headers;
    const wire::OpcodeInfo& info = wire::info(headers.bth.opcode);
    if (info.first) state.write = headers.reth;
    state.received = ruling.offset + packet->payload_length();
    if (info.operation == Operation::write) {
        nic::Access access = ruling.access;
        access.length = packet->payload_length();
        mapping_.restart(core_.now());
        if (access.length != 0) translator_.map(*ruling.key, access, mapping_);
        scatter_.write(qp, mapping_, packet, pcie::Order::strict);
    }
    if (needs_receive(info)) use_receive(qp, state.received, packet, ruling);
}

[[gnu::noinline]] void Placer::use_receive(nic::Qp& qp, std::uint32_t received, const wire::PacketPtr& packet,
                                           const Ruling& ruling) {
    const wire::Headers& headers = packet->headers;
    const wire::OpcodeInfo& info = wire::info(headers.bth.opcode);
    if (info.deth) {
        const auto area = wire::header_area(*packet);
        const wire::PacketPtr header = core_.context().packets.with_payload(abi::header_area);
        std::copy(area.begin(), area.end(), header->payload());
        place(qp, *ruling.receive, buffer_pd(qp, ruling), 0, header, pcie::Order::strict);
    }
    if (info.operation == Operation::send)
        place(qp, *ruling.receive, buffer_pd(qp, ruling), ruling.offset, packet, pcie::Order::strict);
    claim(qp, ruling);
    if (info.ieth) keys_.invalidate(headers.immediate);
    if (info.last) queues_.complete_receive(qp, describe(qp, headers, received));
}

std::optional<nic::Access> Placer::place_response(nic::Qp& qp, const EngineResponse& response,
                                                  wire::PacketPtr packet) {
    if (wire::info(packet->headers.bth.opcode).atomic_ack_eth) {
        const std::uint64_t original = packet->headers.atomic_original;
        packet = core_.context().packets.with_payload(sizeof original);
        boost::endian::store_little_u64(packet->payload(), original);
    }
    if (place(qp, *qp.send.find(response.wqe), qp.pd, response.offset, packet, pcie::Order::relaxed))
        return std::nullopt;
    return mapping_.refused;
}

void Placer::fail_receive(nic::Qp& qp, const Ruling& ruling, CompletionStatus status) {
    claim(qp, ruling);
    queues_.complete_receive(qp, abi::Cqe().set_status(status));
}

void Placer::claim(nic::Qp& qp, const Ruling& ruling) {
    if (ruling.srq != nullptr && !qp.claim) queues_.shared().claim(*ruling.srq, qp);
}

bool Placer::place(const nic::Qp& qp, const nic::Wqe& wqe, std::uint32_t pd, std::uint32_t offset,
                   const wire::PacketPtr& data, pcie::Order order) {
    mapping_.restart(core_.now());
    if (!translator_.map(wqe, pd, abi::access::local_write, offset, data->payload_length(), mapping_))
        return false;
    scatter_.write(qp, mapping_, data, order);
    return true;
}

}  // namespace rnicsim::roce
