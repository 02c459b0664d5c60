// A listener and a connection, as the device holds them.
#pragma once

#include <string>

#include "model/iwarp/deframer.h"
#include "model/iwarp/outbound.h"
#include "model/iwarp/tcp.h"
#include "model/nic/blocks/objects.h"

namespace rnicsim::iwarp {

// The headers of a connection's outgoing frames.
struct Route {
    wire::Ethernet ethernet;
    wire::Ip ip;
    std::uint16_t local_port = 0;
    std::uint16_t remote_port = 0;
    std::uint8_t port = 0;  // Ethernet's

    static Route of(const abi::Connection& spec);
    static Route back(const wire::TcpSegment& segment, std::uint8_t port);
    // As "192.0.2.1:7471 with 192.0.2.2:49152".
    std::string describe() const;
};

struct Listener : nic::Object {
    abi::Connection spec;
    nic::Eq* eq = nullptr;
    std::uint32_t pending = 0;  // connections that count towards its backlog
};

struct Connection : nic::Object {
    enum class Phase : std::uint8_t {
        connecting,
        awaiting_reply,
        awaiting_request,
        announced,
        awaiting_ready,  // accepted in peer-to-peer mode
        open,
        closing,   // this side's FIN has yet to be answered
        finished,  // software has had its last event, though TCP may linger
    };

    Phase phase = Phase::finished;
    Route route;
    Tcp tcp;

    // Software has its handle from connect or connection_request until destroy_connection. So long `eq` is
    // set.
    nic::Eq* eq = nullptr;
    std::uint32_t cookie = 0;
    std::optional<nic::Ref> listener;
    abi::ConnectionStatus status = abi::ConnectionStatus::ok;
    wire::TerminateCode terminate{};

    wire::MpaFrame peer_frame;
    std::vector<std::uint8_t> request;  // until TCP is up
    Terms terms;
    Time mpa_deadline = never;
    Time start = never;  // the end of nic.mpa.start_delay

    nic::Qp* qp = nullptr;
    wire::Framing framing;
    Outbound outbound;
    bool may_send = false;       // a responder sends no FPDU before it has had one
    std::uint32_t promised = 0;  // bytes that are being gathered
    std::uint32_t local_wqe = 0;
    Deframer deframer;
    Inbound inbound;
    Ulpdu stalled;        // it waits for a receive WQE to be fetched
    bool listed = false;  // among the stalled

    bool streaming() const { return phase == Phase::open || phase == Phase::awaiting_ready; }
    bool can_gather() const {
        return streaming() && may_send && outbound.has_segment() && tcp.has_room(promised);
    }
    bool can_run_local() const { return streaming() && outbound.has_local(); }
};

}  // namespace rnicsim::iwarp
