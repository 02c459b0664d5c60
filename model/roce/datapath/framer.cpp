#include "model/roce/datapath/framer.h"

#include "model/wire/codec.h"

namespace rnicsim::roce {

using nic::Ticket;

Framer::Framer(nic::Core& core, nic::GidUnit& gids, std::deque<nic::Port>& ports, Sequencer& sequencer)
    : Block(core, "tx"),
      objects_(core.objects),
      gids_(gids),
      sequencer_(sequencer),
      icrc_({}, *this, "icrc", core.config.twin_jitter) {
    for (std::size_t i = 0; i < ports.size(); ++i) ports_.at(i) = &ports[i];
}

[[gnu::flatten, gnu::hot]] void Framer::frame(Ticket& ticket) {
    const nic::Qp* qp = objects_.qps.find(ticket.qp);
    // A flushed request's buffer is software's again, so what was read from it must not go out.
    if (qp == nullptr || (qp->flushes(qp->send) && ticket.kind == Ticket::Kind::request)) {
        return abandon(ticket);
    }
    if (qp->type != abi::QpType::ud) route(qp->attributes, ticket);
    if (ticket.path != 0) {
        constexpr unsigned first_dynamic_port = 0xc000;
        std::uint16_t& port = ticket.packet->headers.udp.source_port;
        port = static_cast<std::uint16_t>((port + ticket.path) | first_dynamic_port);
    }
    wire::Bth& bth = ticket.packet->headers.bth;
    if (bth.opcode != Opcode::cnp) bth.opcode = wire::in_service(bth.opcode, service_of(qp->type));
    sequencer_.governor().stamp(*qp, *ticket.packet);
    gids_.port().call<&Framer::address>(
        [&] {
            return nic::GidTable::Request{
                nic::GidTable::Operation::lookup, ticket.gid_index, {}, ticket.port};
        },
        this, ticket);
}

void Framer::address(const nic::GidTable::Response& response, Ticket& ticket) {
    const nic::GidEntry& source = response.entry;
    wire::Packet& packet = *ticket.packet;
    wire::Headers& headers = packet.headers;
    headers.roce_v1 = source.type == abi::GidType::roce_v1;
    if (source.empty() ||
        (!headers.roce_v1 && wire::is_ipv4(source.gid) != wire::is_ipv4(headers.ip.destination))) {
        return lack_source(ticket, source.empty() ? "empty" : "not an address of the peer's family");
    }
    headers.ethernet.source = source.mac;
    headers.ip.source = source.gid;
    if (source.vlan_id) {
        *headers.ethernet.vlan_tci |= *source.vlan_id;
    } else {
        headers.ethernet.vlan_tci.reset();
    }
    wire::encode(packet);
    icrc_.call<&Framer::seal>([&] { return IcrcUnit::Request{&packet}; }, this, ticket);
}

void Framer::seal(const IcrcUnit::Response& response, Ticket& ticket) {
    wire::store_icrc(*ticket.packet, response.icrc);
    if (ticket.packet->data) {
        ++data_packets_;
        repeated_ += ticket.repeated ? 1 : 0;
    }
    nic::Port& port = *ports_[ticket.port];
    port.transmit(std::move(ticket));
}

[[gnu::cold, gnu::noinline]] void Framer::abandon(Ticket& ticket) {
    ++abandoned_;
    release(ticket);
}

[[gnu::cold, gnu::noinline]] void Framer::lack_source(Ticket& ticket, std::string_view entry) {
    ++no_source_;
    info("qp {:#x} packet dropped: GID entry {} is {}", ticket.qp.index + nic::Qp::first_number,
         ticket.gid_index, entry);
    release(ticket);
}

[[gnu::flatten, gnu::hot]] void Framer::release(Ticket& ticket) {
    const bool awaited = ticket.kind == Ticket::Kind::response || ticket.timed || ticket.completes;
    if (nic::Qp* qp = awaited ? objects_.qps.find(ticket.qp) : nullptr) {
        if (ticket.kind == Ticket::Kind::response) --sequencer_.connection(*qp).state.responses_under_way;
        if (ticket.timed) sequencer_.governor().departed(*qp);
        if (ticket.completes) sequencer_.send(*qp, Departed{ticket.wqe});
    }
    if (ticket.reserved != 0) sequencer_.scheduler_at(ticket.port).release(ticket.reserved, ticket.priority);
}

}  // namespace rnicsim::roce
