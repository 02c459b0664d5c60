// For each rule, captures that break it and nothing else.
#include <gtest/gtest.h>

#include <set>

#include "traces/check/tests/script.h"

namespace rnicsim::check::test {
namespace {

using wire::RdmapOpcode;
namespace cm = wire::cm;

struct Breach {
    const char* name;
    // The one violation: its frame, its rule and the expected value. A checksum's value is tested below.
    std::string_view line;
    void (*write)(Script& s);
    bool complete = false;
};

// clang-format off
const auto roce_breaches = std::to_array<Breach>({
    {"IPv4 checksum", "1 ip-checksum", [](Script& s) { s.sends(5, 1, 1); s.frames[0][24] ^= 1; }},
    {"UDP checksum", "1 udp-checksum", [](Script& s) { s.sends(5, 1, 1); s.frames[0][41] = 1; }},
    {"payload bit", "3 icrc", [](Script& s) { s.sends(5, 1, 3); s.frames[2][bth_offset + 13] ^= 1; }},
    {"PSN bit", "3 icrc", [](Script& s) { s.sends(5, 1, 3); s.frames[2][bth_offset + 10] ^= 1; }},
    {"from scapy's port, with its checksum", "1 icrc", [](Script& s) {
        s.udp_port = 53; s.request(send_only, 5, 8); s.frames[0][41] = 1; s.frames[0].back() ^= 1; }},
    {"UDP length", "1 length 32", [](Script& s) { s.request(send_only, 5, 8); s.tamper(39, 36); }},
    {"frame shorter than IP says", "1 length at most 28", [](Script& s) {
        s.request(send_only, 5, 8); s.frames[0].resize(s.frames[0].size() - 4); }},
    {"no room for a RETH", "1 length at least 32", [](Script& s) {
        s.request(send_only, 5, 8); s.tamper(bth_offset, 0x0a); }},
    {"ACK with a payload", "2 length 0", [](Script& s) { s.request(send_only, 5, 8); s.answer(acknowledge, 5, 1, 4); }},
    {"empty Last", "2 length at least 1", [](Script& s) { s.request(send_first, 5, 256); s.request(send_last, 6, 0); }},
    {"READ beyond 2 GiB", "1 length at most 2147483648", [](Script& s) { s.request(read_request, 5, 0, 0x80000001); }},
    {"pad in a First", "1 padding 0", [](Script& s) { s.request(send_first, 5, 256); s.tamper(bth_offset + 1, 0x10); }},
    {"pad without payload", "1 padding 0", [](Script& s) { s.request(send_only, 5, 0); s.tamper(bth_offset + 1, 0x20); }},
    {"transport version", "1 header 0", [](Script& s) { s.request(send_only, 5, 8); s.tamper(bth_offset + 1, 1); }},
    {"reserved opcode", "1 header one of RC, UC, UD or XRC, or a CNP", [](Script& s) {
        s.request(send_only, 5, 8); s.tamper(bth_offset, 0x1f); }},
    {"UC on an RC connection", "4 header one of RC", [](Script& s) {
        s.connect(5); s.service = wire::Service::uc; s.request(send_only, 5, 8); }},
    {"First of no MTU", "1 path-mtu the path MTU: 256, 512, 1024, 2048 or 4096", [](Script& s) {
        s.request(send_first, 5, 1000); s.request(send_last, 6, 8); s.ack(6, 1); }},
    {"Middle unlike its First", "2 path-mtu 1024", [](Script& s) {
        s.request(send_first, 5, 1024); s.request(send_middle, 6, 512); s.request(send_last, 7, 8); s.ack(7, 1); }},
    {"beyond the agreed MTU", "4 path-mtu at most 1024", [](Script& s) { s.connect(5); s.request(send_only, 5, 1028); }},
    {"WRITE Only", "1 write-length 12", [](Script& s) { s.request(write_only, 5, 8, 12); s.ack(5, 1); }},
    {"WRITE's last bytes", "2 write-length 44", [](Script& s) {
        s.request(write_first, 5, 256, 300); s.request(write_last, 6, 40); s.ack(6, 1); }},
    {"WRITE ends early", "2 write-length a Middle packet, since the DMA length ends at PSN 7", [](Script& s) {
        s.request(write_first, 5, 256, 600); s.request(write_last, 6, 88); s.ack(6, 1); s.sends(7, 2, 2); }},
    {"Middle after Only", "3 opcode-order a First or Only", [](Script& s) {
        s.sends(5, 1, 1); s.request(send_middle, 6, 256); s.request(send_last, 7, 8); s.ack(7, 2); }},
    {"First within a message", "2 opcode-order a Middle or Last to go on from RC_SEND_FIRST", [](Script& s) {
        s.request(send_first, 5, 256); s.request(send_first, 6, 256); s.request(send_last, 7, 8); s.ack(7, 1); }},
    {"SEND ends as WRITE, out of order", "2 opcode-order a Middle or Last to go on from RC_SEND_MIDDLE", [](Script& s) {
        s.request(send_first, 5, 256); s.request(write_last, 7, 8); s.request(send_middle, 6, 256); s.ack(6, 0); }},
    {"Last as the very first", "4 opcode-order a First or Only", [](Script& s) { s.connect(5); s.request(send_last, 5, 8); }},
    {"UC Middle after Only", "2 opcode-order a First or Only", [](Script& s) {
        s.service = wire::Service::uc; s.request(send_only, 5, 8); s.request(send_middle, 6, 256); }},
    {"before the agreed PSN", "4 psn-order 5 or later, as the connection manager agreed", [](Script& s) {
        s.connect(5); s.request(send_only, 4, 8); }},
    {"skip that both ends make", "5 psn-order 7", [](Script& s) { s.sends(5, 1, 2); s.sends(9, 3, 2); }},
    {"skip at the agreed start", "4 psn-order 5", [](Script& s) { s.connect(5); s.sends(6, 1, 2); }},
    {"one wrong PSN", "2 psn-order 6", [](Script& s) {
        s.request(send_first, 5, 256); s.request(send_middle, 60, 256); s.request(send_last, 7, 8); s.ack(7, 1); }},
    {"one PSN twice", "3 psn-order 7", [](Script& s) {
        s.request(send_first, 5, 256); s.request(send_middle, 6, 256); s.request(send_middle, 6, 256);
        s.request(send_last, 8, 8); s.ack(8, 1); }},
    {"a READ's PSN", "4 psn-order 5", [](Script& s) {
        s.connect(5); s.request(read_request, 105, 0, 1100); s.answer(read_response_first, 5, 1, 1024);
        s.answer(read_response_last, 6, 1, 76); }},
    {"a step back that both ends make", "3 psn-order 501 or later", [](Script& s) { s.sends(500, 1, 1); s.sends(400, 2, 1); }},
    {"one far PSN", "5 psn-order 7", [](Script& s) {
        s.sends(5, 1, 2); s.request(send_only, 0x400000, 8); s.ack(7, 3); s.sends(8, 4, 2); }},
    {"the last PSN", "3 psn-order 6", [](Script& s) { s.sends(5, 1, 1); s.request(send_only, 60, 8); s.ack(6, 2); }},
    {"within a READ's PSNs", "5 psn-order 8, behind the responses to the READ at 5", [](Script& s) {
        s.connect(5); s.request(read_request, 5, 0, 3000); s.request(send_only, 6, 8); }},
    {"any gap, where nothing is lost", "2 psn-order 6", [](Script& s) {
        s.request(send_first, 5, 256); s.request(send_last, 7, 8); }, true},
    {"repeat with another length", "4 psn-reuse 8, as at first", [](Script& s) {
        s.request(send_only, 5, 8); s.request(send_only, 6, 8); s.nak(5, 0); s.request(send_only, 5, 12); }},
    {"PSN that does not advance", "7 psn-reuse 8, as at first", [](Script& s) {
        s.sends(5, 1, 3); s.request(send_only, 7, 12); s.ack(7, 3); }},
    {"READ repeated from a wrong address", "5 psn-reuse 1976 bytes at 0x1400 with rkey 0x77, as at first", [](Script& s) {
        s.connect(5); s.request(read_request, 5, 0, 3000); s.request(read_request, 6, 0, 1976); }},
    {"MSN stands still", "6 msn-order 3", [](Script& s) { s.sends(5, 1, 2); s.sends(7, 2, 3); }},
    {"MSN goes back", "6 msn-order 3", [](Script& s) { s.sends(5, 1, 2); s.sends(7, 1, 1); s.sends(8, 4, 2); }},
    {"MSN counts packets", "7 msn-order 1", [](Script& s) {
        s.connect(5); s.request(send_first, 5, 1024); s.request(send_middle, 6, 1024); s.request(send_last, 7, 8); s.ack(7, 3); }},
    {"MSN in mid-connection", "4 msn-order 0", [](Script& s) { s.sends(5, 0xffffff, 1); s.sends(6, 1, 1); }},
    {"ACK at the end", "3 ack-unsent at most 5", [](Script& s) { s.sends(5, 1, 1); s.ack(6, 2); }},
    {"ACK ahead of its request", "3 ack-unsent at most 5", [](Script& s) { s.sends(5, 1, 1); s.ack(6, 2); s.sends(6, 2, 2); }},
    {"the first ACK", "2 ack-unsent at most 5", [](Script& s) { s.request(send_only, 5, 8); s.ack(900, 1); s.sends(6, 2, 1); }},
    {"the only ACK", "2 ack-unsent at most 5", [](Script& s) { s.request(send_only, 5, 8); s.ack(900, 1); }},
    {"ACK before any request", "4 ack-unsent none before a request", [](Script& s) { s.connect(5); s.ack(5, 1); }},
    {"RNR NAK", "3 ack-unsent at most 5", [](Script& s) { s.sends(5, 1, 1); s.nak(6, 1, 0x21); }},
    {"far NAK that is obeyed", "3 ack-unsent at most 5", [](Script& s) {
        s.sends(5, 1, 1); s.nak(0x400000, 1); s.request(send_only, 0x400000, 8); }, true},
    {"reserved NAK code", "2 syndrome an ACK, an RNR NAK, or a NAK with code 0 to 3", [](Script& s) {
        s.request(send_only, 5, 8); s.nak(5, 0, 0x69); }},
    {"report without the option", "5 syndrome an ACK or NAK, since selective repeat was not agreed", [](Script& s) {
        s.connect(5); s.request(send_only, 5, 8); s.answer(acknowledge, 5, 0, 4, 0x40); }},
    {"short response", "2 read-response 64", [](Script& s) { s.request(read_request, 5, 0, 64); s.answer(read_response_only, 5, 1, 60); }},
    {"response's last bytes", "3 read-response 44", [](Script& s) {
        s.request(read_request, 5, 0, 300); s.answer(read_response_first, 5, 1, 256); s.answer(read_response_last, 6, 1, 48); }},
    {"response ends early", "6 read-response a Middle", [](Script& s) {
        s.connect(5); s.request(read_request, 5, 0, 3000); s.answer(read_response_first, 5, 1, 1024);
        s.answer(read_response_last, 6, 1, 1024); }},
    {"response goes on", "6 read-response a Last or Only", [](Script& s) {
        s.connect(5); s.request(read_request, 5, 0, 2048); s.answer(read_response_first, 5, 1, 1024);
        s.answer(read_response_middle, 6, 1, 1024); }},
    {"response without a First", "2 read-response a First or Only", [](Script& s) {
        s.request(read_request, 5, 0, 300); s.answer(read_response_middle, 5, 1, 256); s.answer(read_response_last, 6, 1, 44); }},
    {"second First", "6 read-response a Middle or Last", [](Script& s) {
        s.connect(5); s.request(read_request, 5, 0, 3000); s.answer(read_response_first, 5, 1, 1024);
        s.answer(read_response_first, 6, 1, 1024); }},
    {"response to a SEND", "2 read-response a plain acknowledgement", [](Script& s) {
        s.request(send_only, 5, 8); s.answer(read_response_only, 5, 1, 8); }},
    {"response to nothing", "3 read-response at most 5", [](Script& s) { s.sends(5, 1, 1); s.answer(read_response_only, 6, 2, 8); }},
    {"repeated READ answered from Last", "5 read-restart a First or Only, since the READ was repeated from there", [](Script& s) {
        s.request(read_request, 5, 0, 300); s.answer(read_response_first, 5, 1, 256); s.answer(read_response_last, 6, 1, 44);
        s.request(read_request, 6, 0, 44, 256); s.answer(read_response_last, 6, 1, 44); }},
    {"atomic's answer to a WRITE", "2 atomic-response a plain acknowledgement", [](Script& s) {
        s.request(write_only, 5, 8, 8); s.answer(atomic_acknowledge, 5, 1); }},
    {"READ response to an atomic", "2 atomic-response an atomic acknowledgement", [](Script& s) {
        s.request(fetch_add, 5, 0); s.answer(read_response_only, 5, 1, 8); }},
    {"short MAD", "1 cm-format 256", [](Script& s) { s.mad(client, Data(200)); }},
    {"class version", "1 cm-format 2", [](Script& s) { s.cm(client, s.req()); s.tamper(bth_offset + 22, 1); }},
    {"RTU without REP", "3 cm-order after one", [](Script& s) {
        s.cm(client, s.req()); s.cm(server, cm::Rej{0, s.ids[client]}); s.cm(client, s.rtu()); }},
    {"RTU before REP", "2 cm-order after one", [](Script& s) { s.connect(5); std::swap(s.frames[1], s.frames[2]); }},
    {"REP before REQ", "1 cm-order after it", [](Script& s) { s.connect(5); std::swap(s.frames[0], s.frames[1]); }},
    {"REP after REJ", "3 cm-order not after a REJ", [](Script& s) {
        s.cm(client, s.req()); s.cm(server, cm::Rej{0, s.ids[client]}); s.cm(server, s.rep(5)); }},
    {"RTU from the server", "3 cm-order from the client", [](Script& s) {
        s.cm(client, s.req()); s.cm(server, s.rep(5)); s.cm(server, cm::Rtu{s.ids[server], s.ids[client]}); }},
    {"request before REP", "2 cm-order after it", [](Script& s) {
        s.cm(client, s.req()); s.request(send_only, 5, 8); s.cm(server, s.rep(5)); s.ack(5, 1); }},
    {"DREP without DREQ", "4 cm-order after one", [](Script& s) { s.connect(5); s.cm(client, cm::Drep{s.rtu()}); }},
    {"REP's transaction", "2 cm-mismatch 0x7", [](Script& s) { s.cm(client, s.req()); ++s.transaction; s.cm(server, s.rep(5)); }},
    {"RTU's id", "3 cm-mismatch 0x5e", [](Script& s) {
        s.cm(client, s.req()); s.cm(server, s.rep(5)); s.cm(client, cm::Rtu{s.ids[client], 1}); }},
    {"DREQ's QP", "4 cm-mismatch 0x22", [](Script& s) { s.connect(5); s.cm(client, cm::Dreq{s.ids[client], s.ids[server], 0x11}); }},
});

const auto iwarp_breaches = std::to_array<Breach>({
    {"TCP checksum", "5 tcp-checksum", [](Script& s) { s.open(); s.send(1, 8); s.frames[4][50] ^= 1; s.read(1, 0); s.tagged(server, 0, 0); }},
    {"checksum of the SYN", "1 tcp-checksum", [](Script& s) { s.open(); s.frames[0][50] ^= 1; }},
    {"TCP's ACK", "6 ack-unsent at most 4294967093", [](Script& s) { s.open(); s.send(1, 8); s.next[client] += 9; s.segment(server, {}); s.next[client] -= 9; s.send(2, 8); }},
    {"request's key", "3 mpa-frame \"MPA ID Req Frame\"", [](Script& s) {
        s.syn(); s.stream(client, Data(20, 'x')); s.stream(server, wire::encode_mpa({.reply = true, .revision = 1})); }},
    {"reply's key", "4 mpa-frame \"MPA ID Rep Frame\"", [](Script& s) {
        s.syn(); s.stream(client, wire::encode_mpa({.revision = 1})); s.stream(server, Data(20, 'x')); }},
    {"revision", "3 mpa-frame 1 or 2", [](Script& s) { s.syn(); s.stream(client, wire::encode_mpa({.revision = 3})); }},
    {"private data", "3 mpa-frame at most 512", [](Script& s) {
        s.syn(); s.stream(client, wire::encode_mpa({.revision = 1, .private_data = Data(513)})); }},
    {"two requests", "4 mpa-order a request, then a reply", [](Script& s) {
        s.syn(); for (const std::size_t side : {client, server}) s.stream(side, wire::encode_mpa({.revision = 1})); }},
    {"FPDU before the reply", "4 mpa-order after it", [](Script& s) {
        s.syn(); s.stream(client, wire::encode_mpa({.revision = 1})); s.send(1, 8);
        s.stream(server, wire::encode_mpa({.reply = true, .revision = 1})); }},
    {"FPDU after a reject", "5 mpa-order nothing more", [](Script& s) {
        s.syn(); s.stream(client, wire::encode_mpa({.revision = 1}));
        s.stream(server, wire::encode_mpa({.reply = true, .reject = true, .revision = 1})); s.send(1, 8); }},
    {"CRC", "5 mpa-crc", [](Script& s) {
        s.open(); Data f = s.fpdu(client, Script::untagged(RdmapOpcode::send, 1), Data(8)); f[22] ^= 1; s.stream(client, f); s.send(2, 8); }},
    {"marker", "5 mpa-marker 508", [](Script& s) {
        s.open(false, true); Data f = s.fpdu(client, Script::untagged(RdmapOpcode::send, 1), Data(600)); f[515] ^= 4;
        s.stream(client, f); s.send(2, 600); }},
    {"FPDU's padding", "5 padding zero", [](Script& s) {
        s.open(false); Data f = s.fpdu(client, Script::untagged(RdmapOpcode::send, 1), Data(1)); f[22] = 1; s.stream(client, f); }},
    {"ULPDU shorter than a header", "5 length at least 18", [](Script& s) { s.open(false); s.stream(client, {0, 2, 0x41, 0x43, 0, 0, 0, 0}); }},
    {"short Read Request", "5 length 28", [](Script& s) { s.open(); s.control(client, RdmapOpcode::read_request, 1, {{}, 24}); }},
    {"Read Request's length field", "5 length 28", [](Script& s) {
        s.open(false); Data f = s.fpdu(client, Script::untagged(RdmapOpcode::read_request, 1), Data(28)); f[0] = 4;
        s.stream(client, f); s.tagged(server, 0, 0); }},
    {"FIN within an FPDU", "5 length 32", [](Script& s) {
        s.open(); Data f = s.fpdu(client, Script::untagged(RdmapOpcode::send, 1), Data(8)); f.resize(24);
        s.segment(client, f, wire::TcpHeader::fin | wire::TcpHeader::ack); }},
    {"DDP version", "5 ddp-header 1", [](Script& s) {
        s.open(); s.stream(client, s.fpdu(client, {.opcode = RdmapOpcode::send, .version = 2, .msn = 1}, Data(8))); s.send(2, 8); }},
    {"queue", "5 ddp-header 0", [](Script& s) { s.open(); s.stream(client, s.fpdu(client, {.opcode = RdmapOpcode::send, .queue = 1, .msn = 1}, {})); }},
    {"untagged Write", "5 ddp-header 1", [](Script& s) { s.open(); s.stream(client, s.fpdu(client, {.opcode = RdmapOpcode::write}, Data(8))); }},
    {"first MSN", "5 msn-order 1", [](Script& s) { s.open(); s.send(0, 8); s.send(1, 8); }},
    {"MSN skips", "6 msn-order 2", [](Script& s) { s.open(); s.send(1, 8); s.send(3, 8); s.send(3, 8); }},
    {"MSN in mid-connection", "2 msn-order 41", [](Script& s) { s.send(40, 8); s.send(42, 8); }},
    {"opcode changes", "6 opcode-order Send", [](Script& s) {
        s.open(); s.send(1, 8, 0, false); s.stream(client, s.fpdu(client, Script::untagged(RdmapOpcode::send_solicited, 1, 8), Data(8))); }},
    {"message offset", "6 ddp-offset 100", [](Script& s) { s.open(); s.send(1, 100, 0, false); s.send(1, 8, 104); s.send(2, 8); }},
    {"tagged offset", "6 ddp-offset 0x2010", [](Script& s) { s.open(); s.tagged(client, 0x2000, 16, false); s.tagged(client, 0x2020, 8); }},
    {"Read Response unasked", "5 read-response a Read Request before it", [](Script& s) { s.open(); s.tagged(server, 0x2000, 8); }},
    {"Read Response's STag", "6 read-response 0x99", [](Script& s) { s.open(); s.read(1, 8); s.tagged(server, 0x2000, 8, true, 0x98); }},
    {"Read Response's offset", "6 read-response 0x2000", [](Script& s) { s.open(); s.read(1, 8); s.tagged(server, 0, 8); }},
    {"Read Response's length", "7 read-response 4", [](Script& s) {
        s.open(); s.read(1, 20); s.tagged(server, 0x2000, 16, false); s.tagged(server, 0x2010, 8); }},
    {"Atomic Response's id", "6 atomic-response 0x3", [](Script& s) {
        s.open(); s.control(client, RdmapOpcode::atomic_request, 1, wire::encode_body(wire::AtomicRequest{.id = 3}));
        s.control(server, RdmapOpcode::atomic_response, 1, wire::encode_body(wire::AtomicResponse{4})); }},
    {"Terminate's layer", "5 terminate 0 to 2", [](Script& s) { s.open(); s.control(server, RdmapOpcode::terminate, 1, {{0x30}, 4}); }},
    {"after a Terminate", "6 terminate nothing more", [](Script& s) {
        s.open(); s.control(client, RdmapOpcode::terminate, 1, {{0x12, 2}, 4}); s.send(1, 8); }},
});
// clang-format on

void expect_just_one(std::span<const Breach> breaches) {
    for (const Breach& breach : breaches) {
        Script script;
        breach.write(script);
        const Report report = script.check({.complete = breach.complete});
        Lines lines = report.lines;
        const bool without_value = std::ranges::count(breach.line, ' ') == 1;
        if (without_value && !lines.empty()) lines[0].erase(lines[0].rfind(' '));
        EXPECT_EQ(lines, Lines{std::string(breach.line)}) << breach.name;
    }
}

TEST(Rules, EachBreachOfRoceIsOneViolation) { expect_just_one(roce_breaches); }

TEST(Rules, EachBreachOfIwarpIsOneViolation) { expect_just_one(iwarp_breaches); }

TEST(Rules, EveryRuleHasABreach) {
    std::set<std::string_view> untested(rule_names.begin(), rule_names.end());
    for (const auto breaches :
         {std::span<const Breach>(roce_breaches), std::span<const Breach>(iwarp_breaches)}) {
        for (const Breach& breach : breaches) {
            const std::string_view rest = breach.line.substr(breach.line.find(' ') + 1);
            untested.erase(rest.substr(0, rest.find(' ')));
        }
    }
    EXPECT_EQ(untested, std::set<std::string_view>{});
}

TEST(Rules, AChecksumIsExpectedToBeWhatItsSenderComputed) {
    const auto expect_restored = [](Script& script, std::size_t offset, std::size_t size) {
        Data& frame = script.frames.back();
        std::uint32_t sent = 0;
        for (std::size_t i = 0; i < size; ++i) sent = sent << 8 | frame[offset + i];
        frame[offset] ^= 0x40;
        const Report report = script.check();
        frame[offset] ^= 0x40;
        ASSERT_EQ(report.violations.size(), 1U);
        EXPECT_EQ(report.violations[0].expected, fmt::format("{:#x}", sent));
    };
    Script script;
    script.request(send_only, 5, 7);
    expect_restored(script, 24, 2);
    expect_restored(script, script.frames.back().size() - 4, 4);
    script.open();
    script.send(1, 7);
    expect_restored(script, 50, 2);
}

TEST(Rules, AViolationNamesBothEndsOfItsFrame) {
    Script script;
    script.sends(5, 1, 1);
    script.ack(9, 1);
    EXPECT_EQ(
        to_string(script.check().violations.at(0)),
        "192.0.2.1 qp 0x22 > 192.0.2.2 qp 0x11: ack-unsent: the PSN that RC_ACKNOWLEDGE acknowledges is 9, "
        "expected at most 5");
}

TEST(Rules, AnIgnoredRuleIsOnlyCounted) {
    Script script;
    script.sends(5, 1, 2);
    script.frames[0].back() ^= 1;
    Options options;
    options.ignored.set(static_cast<std::size_t>(Rule::icrc));
    const Report report = script.check(options);
    EXPECT_EQ(report.lines, Lines{});
    EXPECT_EQ(report.totals.ignored, 1U);
    EXPECT_EQ(report.connections.at(0).sent[client].messages, 2U);
}

}  // namespace
}  // namespace rnicsim::check::test
