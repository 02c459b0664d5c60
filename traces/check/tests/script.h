// Writes captures of a client and a server by hand, and checks them.
#pragma once

#include <fmt/core.h>

#include <functional>

#include "model/wire/cm.h"
#include "model/wire/codec.h"
#include "model/wire/ddp.h"
#include "model/wire/icrc.h"
#include "model/wire/mpa.h"
#include "model/wire/network.h"
#include "model/wire/tcp.h"
#include "traces/check/checker.h"

namespace rnicsim::check::test {

using Data = std::vector<std::uint8_t>;
using Lines = std::vector<std::string>;
using enum wire::Opcode;

inline constexpr std::size_t client = 0;
inline constexpr std::size_t server = 1;
// In an untagged frame with IPv4.
inline constexpr std::size_t bth_offset = 42;

struct Report : Listener {
    void found(const Violation& v) override {
        violations.push_back(v);
        lines.push_back(fmt::format("{} {} {}", v.frame, name_of(v.rule), v.expected));
    }
    void ended(const Connection& connection) override { connections.push_back(connection); }

    std::vector<Violation> violations;
    Lines lines;  // the frame, the rule and the expected value
    std::vector<Connection> connections;
    Totals totals;
};

class Script {
public:
    using Edit = std::function<void(wire::Headers&)>;

    // RoCE. The client makes the requests.

    void packet(std::size_t side, wire::Opcode opcode, std::uint32_t psn, const Data& payload,
                const Edit& edit = {}) {
        const wire::PacketPtr packet = with(payload);
        wire::Headers& h = packet->headers;
        h.ip = ip(side);
        h.udp.source_port = udp_port;
        h.bth = {.opcode = opcode, .dest_qp = qps[1 - side], .psn = wire::Psn(psn)};
        if (edit) edit(h);
        wire::encode(*packet);
        wire::store_icrc(*packet, wire::compute_icrc(*packet));
        add(*packet);
    }
    // `total` is the DMA length, and `skipped` what a repeated READ leaves out.
    void request(wire::Opcode opcode, std::uint32_t psn, std::uint32_t length, std::uint32_t total = 0,
                 std::uint32_t skipped = 0) {
        packet(client, wire::in_service(opcode, service), psn, Data(length), [&](wire::Headers& h) {
            h.reth = {0x1000 + skipped, 0x77, total};
        });
    }
    void answer(wire::Opcode opcode, std::uint32_t psn, std::uint32_t msn, std::uint32_t length = 0,
                std::uint8_t syndrome = wire::no_credits) {
        packet(server, wire::in_service(opcode, service), psn, Data(length), [&](wire::Headers& h) {
            h.aeth = {static_cast<wire::AckKind>(syndrome >> 5), static_cast<std::uint8_t>(syndrome & 0x1f),
                      msn};
        });
    }
    void ack(std::uint32_t psn, std::uint32_t msn) { answer(acknowledge, psn, msn); }
    void nak(std::uint32_t psn, std::uint32_t msn, std::uint8_t syndrome = 0x60) {
        answer(acknowledge, psn, msn, 0, syndrome);
    }
    // SENDs of one packet, each with its ACK.
    void sends(std::uint32_t psn, std::uint32_t msn, std::uint32_t count) {
        for (std::uint32_t i = 0; i < count; ++i) {
            request(send_only, psn + i, 8);
            ack(psn + i, msn + i);
        }
    }
    void mad(std::size_t side, const Data& bytes) {
        packet(side, wire::in_service(send_only, wire::Service::ud), 0, bytes, [](wire::Headers& h) {
            h.bth.dest_qp = 1;
            h.deth = {0x80010000, 1};
        });
    }
    void cm(std::size_t side, const wire::cm::Message::Body& body, std::uint32_t options = 0) {
        const wire::cm::Mad bytes = wire::cm::encode({transaction, body, options});
        mad(side, Data(bytes.begin(), bytes.end()));
    }
    wire::cm::Req req() const {
        return {.local_id = ids[client], .vendor_id = 0x02524e, .qpn = qps[client], .mtu = 3};
    }
    wire::cm::Rep rep(std::uint32_t psn) const {
        return {.local_id = ids[server],
                .remote_id = ids[client],
                .vendor_id = 0x02524e,
                .qpn = qps[server],
                .starting_psn = psn};
    }
    wire::cm::Rtu rtu() const { return {ids[client], ids[server]}; }
    // Three frames; the path MTU is 1024.
    void connect(std::uint32_t psn, std::uint32_t options = 0) {
        cm(client, req(), options);
        cm(server, rep(psn), options);
        cm(client, rtu());
    }
    // Changes the last frame, and gives it the ICRC that it then needs.
    void tamper(std::size_t offset, std::uint8_t value) {
        Data& frame = frames.back();
        const wire::PacketPtr packet = pool_.from_bytes(frame);
        wire::decode(*packet);
        packet->bytes()[offset] = value;
        wire::store_icrc(*packet, wire::compute_icrc(*packet));
        frame.assign(packet->bytes().begin(), packet->bytes().end());
    }

    // iWARP.

    void segment(std::size_t side, const Data& bytes, std::uint8_t flags = wire::TcpHeader::ack) {
        const wire::PacketPtr packet = with(bytes);
        wire::encode_tcp(*packet, {}, ip(side),
                         {ports[side], ports[1 - side], next[side], next[1 - side], flags});
        next[side] += bytes.size() + ((flags & (wire::TcpHeader::syn | wire::TcpHeader::fin)) != 0 ? 1 : 0);
        add(*packet);
    }
    // In segments of at most `mss`.
    void stream(std::size_t side, const Data& bytes) {
        for (auto at = bytes.begin(); at != bytes.end();) {
            const auto end = at + std::min<std::ptrdiff_t>(mss, bytes.end() - at);
            segment(side, Data(std::exchange(at, end), end));
        }
    }
    // Two frames.
    void syn() {
        segment(client, {}, wire::TcpHeader::syn);
        segment(server, {}, wire::TcpHeader::syn | wire::TcpHeader::ack);
    }
    // Four frames.
    void open(bool crc = true, bool markers = false) {
        syn();
        stream(client, wire::encode_mpa({.markers = markers, .crc = crc, .revision = 1}));
        stream(server, wire::encode_mpa({.reply = true, .markers = markers, .revision = 1}));
        framings.fill(wire::Framing(crc, markers));
    }
    Data fpdu(std::size_t side, const wire::Ddp& header, const Data& body) {
        wire::PacketPtr packet = with(body);
        wire::prepend_ddp(*packet, header);
        packet = framings[side].seal(pool_, std::move(packet));
        return {packet->bytes().begin(), packet->bytes().end()};
    }
    static wire::Ddp untagged(wire::RdmapOpcode opcode, std::uint32_t msn, std::uint32_t offset = 0,
                              bool last = true) {
        return {
            .opcode = opcode, .last = last, .offset = offset, .queue = wire::info(opcode).queue, .msn = msn};
    }
    void send(std::uint32_t msn, std::uint32_t length, std::uint32_t offset = 0, bool last = true) {
        stream(client,
               fpdu(client, untagged(wire::RdmapOpcode::send, msn, offset, last), Data(length, 0x5a)));
    }
    void control(std::size_t side, wire::RdmapOpcode opcode, std::uint32_t msn, const wire::RdmapBody& body) {
        stream(side,
               fpdu(side, untagged(opcode, msn), Data(body.bytes.begin(), body.bytes.begin() + body.size)));
    }
    // Into STag 0x99 at 0x2000.
    void read(std::uint32_t msn, std::uint32_t size) {
        control(client, wire::RdmapOpcode::read_request, msn,
                wire::encode_body(wire::ReadRequest{0x99, 0x2000, size}));
    }
    void tagged(std::size_t side, std::uint64_t offset, std::uint32_t length, bool last = true,
                std::uint32_t stag = 0x99) {
        const auto opcode = side == client ? wire::RdmapOpcode::write : wire::RdmapOpcode::read_response;
        stream(side,
               fpdu(side, {.opcode = opcode, .tagged = true, .last = last, .stag = stag, .offset = offset},
                    Data(length)));
    }

    Report check(const Options& options = {}, std::size_t snapshot = 65536) const {
        Report report;
        Checker checker(report, options);
        for (std::size_t i = 0; i < frames.size(); ++i) {
            checker.take({i + 1, Bytes(frames[i]).first(std::min(snapshot, frames[i].size())),
                          static_cast<std::uint32_t>(frames[i].size())});
        }
        report.totals = checker.finish();
        return report;
    }

    std::vector<Data> frames;
    std::array<std::uint32_t, 2> qps = {0x11, 0x22};
    std::array<std::uint32_t, 2> ids = {0xc1, 0x5e};
    std::uint64_t transaction = 7;
    std::uint16_t udp_port = 0xc001;
    wire::Service service = wire::Service::rc;
    std::array<std::uint16_t, 2> ports = {40000, 7471};
    std::array<std::uint32_t, 2> next = {0xffffff00, 1000};  // the client's wraps soon
    std::array<wire::Framing, 2> framings;
    std::ptrdiff_t mss = 9000;

private:
    static wire::Ip ip(std::size_t side) {
        const auto address = [](std::size_t of) { return wire::network::gid_of(0xc0000202 - of); };
        return {address(side), address(1 - side)};
    }
    wire::PacketPtr with(const Data& payload) {
        wire::PacketPtr packet = pool_.with_payload(payload.size());
        std::copy(payload.begin(), payload.end(), packet->payload());
        return packet;
    }
    void add(const wire::Packet& packet) {
        frames.emplace_back(packet.bytes().begin(), packet.bytes().end());
    }

    wire::PacketPool pool_;
};

}  // namespace rnicsim::check::test
