// The end of the transmit pipeline: source address from the GID table, headers, ICRC, and out to the port.
#pragma once

#include "model/nic/blocks/gid_unit.h"
#include "model/nic/blocks/port.h"
#include "model/roce/datapath/icrc_unit.h"
#include "model/roce/datapath/sequencer.h"
#include "model/roce/datapath/service.h"

namespace rnicsim::roce {

class Framer : public sim::Block {
public:
    Framer(nic::Core& core, nic::GidUnit& gids, std::deque<nic::Port>& ports, Sequencer& sequencer);

    // From a QP's attributes or from a datagram_segment.
    template <class Path>
    static void route(const Path& path, nic::Ticket& ticket) {
        wire::Headers& headers = ticket.packet->headers;
        headers.ethernet.destination = path.dest_mac();
        headers.ethernet.vlan_tci = static_cast<std::uint16_t>(path.priority() << 13);
        headers.ip.destination = path.dest_gid();
        headers.ip.traffic_class = static_cast<std::uint8_t>(path.traffic_class());
        headers.ip.hop_limit = static_cast<std::uint8_t>(path.hop_limit());
        headers.ip.flow_label = path.flow_label();
        headers.udp.source_port = static_cast<std::uint16_t>(path.udp_source_port());
        headers.bth.dest_qp = path.dest_qpn();
        ticket.gid_index = static_cast<std::uint16_t>(path.gid_index());
    }

    // The packet has its payload and its transport headers, in their RC form. A datagram has been routed.
    void frame(nic::Ticket& ticket);
    // Gives back what the packet held, whether it was sent or dropped.
    void release(nic::Ticket& ticket);

private:
    void address(const nic::GidTable::Response& response, nic::Ticket& ticket);
    void seal(const IcrcUnit::Response& response, nic::Ticket& ticket);
    void abandon(nic::Ticket& ticket);
    void lack_source(nic::Ticket& ticket, std::string_view entry);

    nic::Objects& objects_;
    nic::GidUnit& gids_;
    std::array<nic::Port*, abi::max_ports> ports_{};
    Sequencer& sequencer_;
    IcrcPort icrc_;

    std::uint64_t data_packets_ =
        own_counter(data_packets_, "tx_data_packets", "Requests and READ responses sent, repeats included");
    std::uint64_t repeated_ =
        own_counter(repeated_, "retransmitted_packets", "Those of them that had been sent before");
    std::uint64_t& no_source_ = counter("no_source_gid", "Packets dropped for want of a usable source GID");
    std::uint64_t& abandoned_ = counter("abandoned", "Packets dropped because their QP failed or was reset");
};

}  // namespace rnicsim::roce
