// The front of the receive pipeline: passes on only intact RoCE packets that a QP here may hear.
#pragma once

#include <array>
#include <vector>

#include "model/nic/blocks/events.h"
#include "model/nic/blocks/gid_unit.h"
#include "model/roce/congestion/governor.h"
#include "model/roce/datapath/icrc_unit.h"

namespace rnicsim::roce {

class Filter : public sim::Block {
public:
    // `next` gets packets in order of arrival, each once its QP's context is on the NIC.
    Filter(nic::Core& core, nic::GidUnit& gids, nic::Events& events, Governor& governor,
           sim::Callback<nic::Ticket&> next);

    template <std::uint8_t Port>
    void receive(wire::PacketPtr& packet) {
        take(packet, Port);
    }

    // Of the datagrams that wait for a management QP.
    void release_held();
    void drop_held() { held_ = {}; }

private:
    void take(wire::PacketPtr& packet, std::uint8_t port);
    bool decode(wire::Packet& packet);
    void checked(const IcrcUnit::Response& response, nic::Ticket& ticket);
    void matched(const nic::GidTable::Response& response, nic::Ticket& ticket);
    void multicast(nic::Ticket& ticket);
    void manage(nic::Ticket& ticket);
    void pass(const nic::Qp& qp, nic::Ticket& ticket);
    void drop(std::uint64_t& reason, const wire::Headers& headers, std::string_view why);

    nic::Core& core_;
    nic::GidUnit& gids_;
    nic::Events& events_;
    Governor& governor_;
    IcrcPort icrc_;
    const Time packet_time_;
    Time next_slot_{};
    sim::DelayLine<nic::Ticket> passed_;
    std::array<std::vector<nic::Ticket>, abi::max_ports> held_;

    std::uint64_t& not_roce_ = counter("not_roce", "Frames of other protocols, ignored");
    std::uint64_t& malformed_ = counter("malformed", "Frames dropped for broken headers or lengths");
    std::uint64_t& icrc_errors_ = counter("icrc_errors", "Packets dropped for a wrong ICRC");
    std::uint64_t& no_gid_ = counter("no_gid", "Packets dropped because no GID entry has their destination");
    std::uint64_t& no_qp_ =
        counter("no_qp", "Packets dropped because no QP that is ready has their number or group");
    std::uint64_t& wrong_qkey_ = counter("wrong_qkey", "Datagrams dropped for a Q_Key not their QP's");
    std::uint64_t& wrong_peer_ =
        counter("wrong_peer", "Packets dropped for an address, service, version or P_Key not their QP's");
};

}  // namespace rnicsim::roce
