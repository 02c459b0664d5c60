#include "model/iwarp/config/config.h"

namespace rnicsim::iwarp {
namespace {

void declare_mpa(params::Parameters& p, MpaConfig& c) {
    using namespace ready_by;
    p.integer("mpa.revision", c.revision,
              {"2", "1", "2", "iWARP: highest MPA revision; 2 adds IRD, ORD and peer-to-peer mode",
               "standard: RFC 6581"});
    p.flag("mpa.crc", c.crc,
           {"on", "", "", "Ask for CRC-32C; it is used if either side asks", "standard: RFC 5044"});
    p.flag("mpa.markers", c.markers, {"off", "", "", "Ask the peer to send markers", "assumed"});
    p.flag("mpa.peer_to_peer", c.peer_to_peer,
           {"on", "", "", "Ask for peer-to-peer mode, without which the passive side cannot send first",
            "assumed"});
    p.choice<std::uint8_t>(
        "mpa.ready_messages", c.ready_messages,
        {{"write", write},
         {"read", read},
         {"send", send},
         {"write-or-read", write | read},
         {"any", write | read | send}},
        {"write-or-read", "", "", "Ready-to-receive messages to offer and to pick from", "assumed"});
    p.time("mpa.timeout", c.timeout,
           {"10s", "1us", "1000s", "Longest wait for an MPA request, reply or ready-to-receive message",
            "derived: siw's wait for a reply"});
    p.time(
        "mpa.start_delay", c.start_delay,
        {"0ns", "0ns", "5s",
         "For siw: if not 0, either side may send its first FPDU this long after the MPA reply", "assumed"});
}

void declare_tcp(params::Parameters& p, TcpConfig& c) {
    p.size("tcp.window", c.window, {"256KiB", "1KiB", "256MiB", "iWARP: TCP's receive window", "assumed"});
    p.size("tcp.send_buffer", c.send_buffer,
           {"512KiB", "1KiB", "256MiB", "Unacknowledged bytes that a connection may hold", "assumed"});
    p.integer("tcp.initial_window", c.initial_window,
              {"10", "1", "65536", "Congestion window at the start, in segments", "standard: RFC 6928"});
    p.choice(
        "tcp.congestion", c.congestion,
        {{"newreno", TcpConfig::Congestion::newreno}, {"dctcp", TcpConfig::Congestion::dctcp}},
        {"newreno", "", "", "Congestion control; dctcp uses ECN if the peer does", "standard: RFC 6582"});
    p.integer("tcp.ack_segments", c.ack_segments,
              {"2", "1", "64", "Segments that are acknowledged without delay", "standard: RFC 5681"});
    p.time("tcp.ack_delay", c.ack_delay, {"1us", "0ns", "500ms", "Longest delay of an ACK", "assumed"});
    p.time("tcp.initial_rto", c.initial_rto,
           {"1ms", "1us", "60s", "Retransmission timeout until a round trip has been measured", "assumed"});
    p.time("tcp.min_rto", c.min_rto, {"250us", "1us", "60s", "Least retransmission timeout", "assumed"});
    p.time("tcp.max_rto", c.max_rto, {"1s", "1us", "120s", "Greatest retransmission timeout", "assumed"});
    p.integer("tcp.retries", c.retries,
              {"12", "0", "255", "Timeouts in a row that a connection survives", "assumed"});
    p.time("tcp.linger", c.linger,
           {"10ms", "1us", "240s",
            "Longest wait for the peer's FIN after a close, and the length of TIME-WAIT", "assumed"});
}

}  // namespace

void declare(params::Parameters& parameters, Config& config) {
    declare_mpa(parameters, config.mpa);
    declare_tcp(parameters, config.tcp);
}

}  // namespace rnicsim::iwarp
