#include "traces/check/roce/traffic.h"

#include "model/wire/codec.h"

namespace rnicsim::check {
namespace {

// A well-known service, such as DNS, may answer a client that happens to have RoCE's port. But scapy's
// packets come from port 53 too, so the default P_Key or a plausible BTH decides for RoCE.
bool is_another_service(const Datagram& datagram) {
    constexpr std::uint32_t first_user_port = 1024;
    constexpr std::uint32_t default_partition = 0x7fff;
    const Bytes udp = datagram.payload;
    if (datagram.kind == Datagram::Kind::grh || udp.size() < wire::udp_header_bytes + 4) return false;
    if (big_endian(udp, 0, 2) >= first_user_port || big_endian(udp, 6, 2) == 0) return false;
    const Bytes bth = udp.subspan(wire::udp_header_bytes);
    const bool plausible = !wire::info(static_cast<wire::Opcode>(bth[0])).name.empty() &&
                           (bth[1] & 0xf) == 0 && datagram.length % 4 == 0;
    return !plausible && (big_endian(bth, 2, 2) & default_partition) != default_partition;
}

}  // namespace

void RoceTraffic::take(const Datagram& datagram) {
    if (is_another_service(datagram)) return;
    ++context_.totals.roce_frames;
    const std::optional<RocePacket> packet = read_roce(context_, datagram);
    if (!packet || !packet->sound) context_.last_unreadable = context_.now();
    if (!packet) return;
    if (!packet->info().deth) {
        flows_.take(*packet);
    } else if (packet->key.id == 1) {
        handshakes_.take(*packet);
    } else {
        count_datagram(*packet);
    }
}

void RoceTraffic::count_datagram(const RocePacket& packet) {
    const auto [at, created] = datagrams_.try_emplace(packet.key);
    Connection& summary = at->second.summary;
    if (created) {
        summary = {"UD",
                   context_.frame,
                   {{{packet.key.source, packet.source_qp}, {packet.key.destination, packet.key.id}}}};
        at->second.first_seen = context_.now();
    }
    at->second.last_seen = context_.now();
    if (summary.ends[0].qp != packet.source_qp) summary.ends[0].qp.reset();
    ++summary.sent[0].packets;
    ++summary.sent[0].messages;
    summary.sent[0].bytes += packet.length;
    for (const FlowKey& key : surplus(datagrams_, context_.options.most_flows)) {
        ++context_.totals.forgotten_connections;
        end(key);
    }
}

void RoceTraffic::end(const FlowKey& key) {
    context_.end(datagrams_.at(key).summary);
    datagrams_.erase(key);
}

void RoceTraffic::finish() {
    flows_.finish();
    handshakes_.finish();
    const auto age = [](const Datagrams& each) { return each.first_seen; };
    for (const FlowKey& key : oldest(datagrams_, datagrams_.size(), age)) end(key);
}

}  // namespace rnicsim::check
