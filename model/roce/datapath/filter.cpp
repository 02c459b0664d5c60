#include "model/roce/datapath/filter.h"

#include <utility>

#include "model/roce/datapath/service.h"
#include "model/wire/cm.h"
#include "model/wire/codec.h"

namespace rnicsim::roce {

using nic::Ticket;

namespace {

bool hears(const nic::Qp* qp, const Ticket& ticket) {
    return qp != nullptr && qp->state >= abi::QpState::rtr && qp->attributes.port() == (ticket.port != 0);
}

nic::GidEntry addressee(const wire::Headers& headers) {
    nic::GidEntry entry{headers.ip.destination,
                        headers.ethernet.destination,
                        {},
                        headers.roce_v1 ? abi::GidType::roce_v1 : abi::GidType::roce_v2};
    // VLAN 0 only carries a priority.
    if (const std::uint16_t vlan = headers.ethernet.vlan_tci.value_or(0) & 0xfff; vlan != 0)
        entry.vlan_id = vlan;
    return entry;
}

}  // namespace

Filter::Filter(nic::Core& core, nic::GidUnit& gids, nic::Events& events, Governor& governor,
               sim::Callback<Ticket&> next)
    : Block(core, "rx"),
      core_(core),
      gids_(gids),
      events_(events),
      governor_(governor),
      icrc_({}, *this, "icrc", core.config.twin_jitter),
      packet_time_(core.config.time_of(core.config.cycles.rx_packet)),
      passed_(scheduler(), next) {}

[[gnu::flatten, gnu::hot]] void Filter::take(wire::PacketPtr& packet, std::uint8_t port) {
    if (!packet->decoded && !decode(*packet)) return;
    Ticket ticket{.packet = std::move(packet), .port = port};
    icrc_.call<&Filter::checked>([&] { return IcrcUnit::Request{ticket.packet.get(), true}; }, this, ticket);
}

[[gnu::cold, gnu::noinline]] bool Filter::decode(wire::Packet& packet) {
    const wire::DecodeError error = wire::decode(packet);
    if (error == wire::DecodeError::none) return true;
    ++(error == wire::DecodeError::not_roce ? not_roce_ : malformed_);
    info("frame of {} bytes dropped: {}", packet.length(), wire::describe(error));
    return false;
}

void Filter::checked(const IcrcUnit::Response& response, Ticket& ticket) {
    const wire::Headers& headers = ticket.packet->headers;
    if (!response.good) return drop(icrc_errors_, headers, "its ICRC is wrong");
    if (wire::is_multicast(headers.ip.destination)) return multicast(ticket);
    gids_.port().call<&Filter::matched>(
        [&] {
            return nic::GidTable::Request{nic::GidTable::Operation::match, 0, addressee(headers),
                                          ticket.port};
        },
        this, ticket);
}

void Filter::matched(const nic::GidTable::Response& response, Ticket& ticket) {
    const wire::Headers& headers = ticket.packet->headers;
    if (!response.ok)
        return drop(no_gid_, headers, "no GID entry has its address, MAC, VLAN and RoCE version");
    if (headers.bth.dest_qp == abi::management_qpn) return manage(ticket);
    const nic::Qp* qp = core_.objects.qp(headers.bth.dest_qp);
    if (!hears(qp, ticket) || qp->management)
        return drop(no_qp_, headers, "no such QP is ready on this port");
    if (qp->type != abi::QpType::ud && (response.index != qp->attributes.gid_index() ||
                                        !wire::same(headers.ip.source, qp->attributes.dest_gid()))) {
        return drop(wrong_peer_, headers, "the QP is connected between other addresses");
    }
    pass(*qp, ticket);
}

[[gnu::cold, gnu::noinline]] void Filter::multicast(Ticket& ticket) {
    const wire::Headers& headers = ticket.packet->headers;
    const auto group = core_.objects.groups.find(headers.ip.destination);
    if (group == core_.objects.groups.end() || headers.bth.dest_qp != abi::multicast_qpn) {
        return drop(no_qp_, headers, "no QP is attached to its group, or its QP number is not 0xffffff");
    }
    for (const nic::Qp* qp : group->second) {
        Ticket copy = ticket;
        if (hears(qp, copy)) pass(*qp, copy);
    }
}

// Holding datagrams lets a driver put off making its management QP until someone asks for it.
[[gnu::cold, gnu::noinline]] void Filter::manage(Ticket& ticket) {
    // A longer one would overrun its receive, and so let any peer put the QP in error.
    if (ticket.packet->payload_length() > wire::cm::mad_bytes)
        return drop(malformed_, ticket.packet->headers, "it is longer than a MAD");
    const nic::Qp* qp = core_.objects.management_qp(ticket.port);
    const bool holds = events_.holds_for_management();
    if (hears(qp, ticket) && (!holds || qp->state != abi::QpState::rtr)) return pass(*qp, ticket);
    std::vector<Ticket>& held = held_[ticket.port];
    if (!holds || held.size() == abi::held_datagrams)
        return drop(no_qp_, ticket.packet->headers, "the port's management QP is not ready");
    if (held.empty()) events_.want_management(ticket.port);
    held.push_back(std::move(ticket));
}

void Filter::release_held() {
    for (std::uint32_t port = 0; port < held_.size(); ++port) {
        const nic::Qp* qp = core_.objects.management_qp(port);
        if (qp == nullptr || qp->state != abi::QpState::rts || qp->attributes.port() != (port != 0)) continue;
        for (Ticket& ticket : std::exchange(held_[port], {})) pass(*qp, ticket);
    }
}

void Filter::pass(const nic::Qp& qp, Ticket& ticket) {
    const wire::Headers& headers = ticket.packet->headers;
    const wire::Bth& bth = headers.bth;
    if (bth.opcode == wire::Opcode::cnp) return governor_.take_cnp(qp);
    constexpr std::uint16_t full_member = 0x8000;
    const bool mute = qp.type == abi::QpType::xrc_initiator && !wire::info(bth.opcode).response();
    if (wire::service_of(bth.opcode) != service_of(qp.type) || mute || bth.version != 0 ||
        (bth.pkey | full_member) != wire::default_pkey) {
        return drop(wrong_peer_, headers, "its service, transport version or P_Key is not the QP's");
    }
    if (qp.type == abi::QpType::ud && headers.deth.qkey != qp.attributes.qkey()) {
        return drop(wrong_qkey_, headers, "its Q_Key is not the QP's");
    }
    governor_.received(qp, *ticket.packet);
    ticket.qp = qp.ref;
    core_.receive_buffer.charge(ticket.packet->length());
    const Time ready = std::max(core_.qp_cache.touch(qp.ref.index, now()), next_slot_);
    next_slot_ = ready + packet_time_;
    passed_.pass(ready, std::move(ticket));
}

[[gnu::cold, gnu::noinline]] void Filter::drop(std::uint64_t& reason, const wire::Headers& headers,
                                               std::string_view why) {
    ++reason;
    info("packet from {} to qp {:#x} at {}, PSN {}, dropped: {}", wire::to_string(headers.ip.source),
         headers.bth.dest_qp, wire::to_string(headers.ip.destination), headers.bth.psn.value(), why);
}

}  // namespace rnicsim::roce
