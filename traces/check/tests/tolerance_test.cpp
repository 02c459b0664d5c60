// What networks and capture points do to correct traffic, none of which is a violation.
#include <gtest/gtest.h>
#include <malloc.h>

#include <filesystem>
#include <map>

#include "traces/check/capture.h"
#include "traces/check/tests/script.h"

namespace rnicsim::check::test {
namespace {

const std::filesystem::path golden = RNICSIM_SOURCE_DIR "/traces/golden";

void load(Script& script, const std::filesystem::path& file) {
    const std::unique_ptr<Capture> capture = Capture::open(std::fopen(file.c_str(), "rb"));
    for (Frame frame; capture->next(frame);)
        script.frames.emplace_back(frame.bytes.begin(), frame.bytes.end());
}

// Each connection as its transport and, over both ends, its messages, bytes, retransmissions and NAKs.
Lines sums(const Report& report) {
    Lines lines = report.lines;
    for (const Connection& c : report.connections) {
        const auto& [a, b] = c.sent;
        lines.push_back(fmt::format("{} {} {} {} {}", c.transport, a.messages + b.messages, a.bytes + b.bytes,
                                    a.retransmissions + b.retransmissions, a.naks + b.naks));
    }
    return lines;
}

// The figures follow from the commands that made the captures.
TEST(Linux, CapturesHaveOnlyTheKnownOddities) {
    const std::string swapped = "9 terminate at most 0";
    const std::map<std::string, Lines> expected = {
        {"rxe-bad-rkey", {"RC 1 64 0 1"}},
        {"rxe-compare-swap", {"RC 5 40 0 0"}},
        {"rxe-fetch-add", {"RC 5 40 0 0"}},
        {"rxe-lost-ack", {"RC 1 5001 5 0"}},
        {"rxe-lost-read-response",
         {"17 read-restart a First or Only, since the READ was repeated from there", "RC 2 10002 5 0"}},
        {"rxe-rc-pingpong", {"RC 4 14000 0 0"}},
        {"rxe-reject", {"RC 0 0 0 0"}},
        {"rxe-rnr-exhausted", {"RC 1 64 2 3"}},
        {"rxe-rnr-nak", {"RC 1 64 3 3"}},
        {"rxe-rping", {"RC 12 384 0 0"}},
        {"rxe-rping-ipv6", {"RC 12 384 0 0"}},
        {"rxe-sequence-nak", {"RC 2 7000 3 1"}},
        {"rxe-too-long", {"RC 1 128 0 1"}},
        {"rxe-uc-pingpong", {"UC 2 7000 0 0", "UC 2 7000 0 0"}},
        {"rxe-ud-pingpong", {"UD 2 514 0 0", "UD 2 514 0 0"}},
        {"rxe-write-imm", {"RC 1 5001 0 0"}},
        {"rxe-write-read", {"RC 2 10002 0 0"}},
        {"siw-bad-rkey", {"iWARP 1 64 0 1"}},
        {"siw-crc-p2p-write-read", {"iWARP 2 10002 0 0"}},
        {"siw-no-receive", {swapped, "iWARP 1 64 0 1"}},
        {"siw-reject", {"iWARP 0 0 0 0"}},
        {"siw-rping", {"iWARP 12 384 0 0"}},
        {"siw-rping-ipv6", {"iWARP 12 384 0 0"}},
        {"siw-too-long", {swapped, "iWARP 1 128 0 1"}},
        {"siw-write-read", {"iWARP 2 10002 0 0"}},
    };
    for (const auto& [name, lines] : expected) {
        Script script;
        load(script, golden / (name + ".pcap"));
        EXPECT_EQ(sums(script.check()), lines) << name;
        EXPECT_EQ(sums(script.check({.complete = true})), lines) << name;
    }
}

TEST(Linux, NoPartOrViewOfACaptureHasAnotherViolation) {
    for (const auto& entry : std::filesystem::directory_iterator(golden)) {
        if (entry.path().extension() != ".pcap") continue;
        SCOPED_TRACE(entry.path().stem());
        Options options;
        options.ignored.set(static_cast<std::size_t>(Rule::terminate),
                            entry.path().stem().string().starts_with("siw"));
        // Where the first READ is cut away, rxe's oddity is a response without a First.
        for (const Rule rule : {Rule::read_restart, Rule::read_response})
            options.ignored.set(static_cast<std::size_t>(rule),
                                entry.path().stem() == "rxe-lost-read-response");
        Script script;
        load(script, entry.path());
        const std::vector<Data> all = script.frames;
        for (auto from = all.begin(); from != all.end(); ++from) {
            for (auto to = from + 1; to <= all.end(); to += all.end() - to > 3 ? 3 : 1) {
                script.frames.assign(from, to);
                ASSERT_EQ(script.check(options).lines, Lines{})
                    << from - all.begin() << ".." << to - all.begin();
                if (to == all.end()) break;
            }
        }
        script.frames = all;
        for (std::size_t snapshot = 0; snapshot < 180; ++snapshot)
            ASSERT_EQ(script.check(options, snapshot).lines, Lines{}) << "cut off at " << snapshot;
        for (const bool first : {false, true}) {
            script.frames = all;
            std::erase_if(script.frames,
                          [&](const Data& frame) { return (frame[11] == all[0][11]) == first; });
            ASSERT_LT(script.frames.size(), all.size());
            EXPECT_EQ(script.check(options).lines, Lines{}) << "one direction";
        }
        for (const std::size_t lag : {0, 1, 3}) {
            script.frames.clear();
            for (std::size_t i = 0; i < all.size() + lag; ++i) {
                if (i < all.size()) script.frames.push_back(all[i]);
                if (i >= lag) script.frames.push_back(all[i - lag]);
            }
            EXPECT_EQ(script.check(options).lines, Lines{}) << "copies after " << lag;
        }
    }
}

struct Story {
    const char* name;
    Lines sums;
    void (*write)(Script& s);
};

// clang-format off
const auto stories = std::to_array<Story>({
    {"lost before the capture point", {"RC 1 520 2 1"}, [](Script& s) {
        s.request(send_first, 5, 256); s.request(send_last, 7, 8); s.nak(6, 0);
        s.request(send_middle, 6, 256); s.request(send_last, 7, 8); s.ack(7, 1); }},
    {"reordered, with a stale ACK", {"RC 3 24 0 0"}, [](Script& s) {
        s.connect(5); for (const unsigned psn : {7, 5, 6}) s.request(send_only, psn, 8); s.ack(7, 3); s.ack(5, 1); }},
    {"missed by the capture", {"RC 4 32 0 0"}, [](Script& s) { s.sends(5, 1, 2); s.ack(8, 4); s.sends(9, 5, 2); }},
    {"its last packet missed at the end", {"RC 0 256 0 0"}, [](Script& s) { s.request(write_first, 5, 256, 300); s.ack(5, 0); s.ack(6, 1); }},
    {"PSN and MSN wrap", {"RC 6 48 0 0"}, [](Script& s) { s.sends(0xfffffd, 0xfffffe, 6); }},
    {"begins within a retransmission", {"RC 4 32 0 0"}, [](Script& s) {
        s.request(send_only, 5, 8); s.ack(7, 900); s.request(send_only, 6, 8); s.request(send_only, 7, 8); s.sends(8, 901, 1); }},
    {"a duplicate READ is answered with the present MSN", {"RC 2 72 2 0"}, [](Script& s) {
        s.connect(5); s.request(read_request, 5, 0, 64); s.answer(read_response_only, 5, 1, 64); s.sends(6, 2, 1);
        s.request(read_request, 5, 0, 64); s.answer(read_response_only, 5, 2, 64); }},
    {"a READ counts at its end, and is repeated in part", {"RC 1 3000 2 0"}, [](Script& s) {
        s.connect(5); s.request(read_request, 5, 0, 3000); s.answer(read_response_first, 5, 0, 1024);
        s.answer(read_response_middle, 6, 0, 1024); s.answer(read_response_last, 7, 1, 952);
        s.request(read_request, 6, 0, 1024, 1024); s.answer(read_response_only, 6, 1, 1024); }},
    {"a READ of 2 GiB takes half of the PSNs", {"RC 2 2147483656 0 0"}, [](Script& s) {
        s.request(read_request, 5, 0, 1U << 31); s.answer(read_response_first, 5, 1, 256);
        s.answer(read_response_last, 0x800004, 1, 256); s.sends(0x800005, 2, 1); }},
    {"FLUSH and ATOMIC WRITE on XRC", {"XRC 2 8 0 0"}, [](Script& s) {
        s.service = wire::Service::xrc; s.request(flush, 5, 0, 4096); s.answer(read_response_only, 5, 1);
        s.request(atomic_write, 6, 8, 8); s.answer(read_response_only, 6, 2); }},
    {"UC loses the end of one message and the start of the next", {"UC 1 264 0 0"}, [](Script& s) {
        s.service = wire::Service::uc; s.request(write_first, 5, 256, 300); s.request(send_last, 8, 8); }},
    {"QP numbers used again with a far PSN", {"RC 3 24 0 0", "RC 2 16 0 0"}, [](Script& s) { s.sends(5, 1, 3); s.sends(0x700000, 1, 2); }},
    {"with a near PSN", {"RC 3 24 0 0", "RC 2 16 0 0"}, [](Script& s) { s.sends(5, 1, 3); s.sends(20, 1, 2); }},
    {"with the same PSN", {"RC 3 24 0 0", "RC 2 12 0 0"}, [](Script& s) {
        s.sends(5, 1, 3); s.request(write_only, 5, 4, 4); s.ack(5, 1); s.sends(6, 2, 1); }},
    {"with the same PSN, after a long life", {"RC 100 800 0 0", "RC 2 16 0 0"}, [](Script& s) { s.sends(5, 1, 100); s.sends(5, 1, 2); }},
    {"with the next PSN, after a fatal NAK", {"RC 3 24 0 1", "RC 1 8 0 0"}, [](Script& s) {
        s.sends(5, 1, 2); s.request(send_only, 7, 8); s.nak(7, 2, 0x62); s.sends(8, 1, 1); }},
    {"by the connection manager", {"RC 2 16 0 0", "RC 1 8 0 0"}, [](Script& s) {
        s.connect(5); s.sends(5, 1, 2); ++s.ids[client]; s.connect(5); s.sends(5, 1, 1); }},
    {"two QPs with the same PSNs, told apart by their ports", {"RC 1 8 0 0", "RC 1 264 0 0"}, [](Script& s) {
        s.request(send_only, 5, 8); s.qps = {0x33, 0x44}; ++s.udp_port; s.request(send_first, 5, 256); s.request(send_last, 6, 8);
        s.ack(5, 0); s.ack(6, 1); s.qps = {0x11, 0x22}; --s.udp_port; s.ack(5, 1); }},
    {"the CM repeats itself", {"RC 1 8 0 0"}, [](Script& s) {
        s.cm(client, s.req()); s.connect(5); s.sends(5, 1, 1); s.cm(server, s.rep(5)); s.cm(client, s.rtu()); }},
    {"FPDUs in segments of one byte", {"iWARP 2 1203 0 0"}, [](Script& s) { s.mss = 1; s.open(true, true); s.send(1, 1200); s.send(2, 3); }},
    {"FPDUs packed into one segment", {"iWARP 40 4000 0 0"}, [](Script& s) {
        s.open(true, true); Data all;
        for (unsigned msn = 1; msn <= 40; ++msn) {
            for (const std::uint8_t byte : s.fpdu(client, Script::untagged(wire::RdmapOpcode::send, msn), Data(100))) all.push_back(byte);
        }
        s.stream(client, all); }},
    {"segments reordered and repeated in other sizes", {"iWARP 1 300 3 0"}, [](Script& s) {
        s.open(); const std::uint32_t start = s.next[client]; s.mss = 100; s.send(1, 300); std::swap(s.frames[4], s.frames[6]);
        s.next[client] = start; s.mss = 9000; s.send(1, 300); }},
    {"a Read Request missed by the capture", {"iWARP 1 8 0 0"}, [](Script& s) {
        s.open(); s.read(1, 8); s.frames.pop_back(); s.tagged(server, 0x2000, 8); s.send(1, 8); }},
    {"mid-connection with markers", {"iWARP 3 3000 0 0"}, [](Script& s) {
        s.open(true, true); s.send(1, 77); s.frames.clear(); for (const unsigned msn : {2, 3, 4}) s.send(msn, 1000); }},
    {"TCP ports used again", {"iWARP 1 8 0 0", "iWARP 1 9 0 0"}, [](Script& s) { s.open(); s.send(1, 8); s.open(false); s.send(1, 9); }},
    {"a DNS answer to RoCE's port", {}, [](Script& s) {
        s.udp_port = 53; s.request(send_only, 5, 8); s.frames[0][41] = 1;
        wire::Writer(&s.frames[0][bth_offset]).u32(0x12348180); }},
    {"other TCP traffic, damaged", {}, [](Script& s) { s.syn(); s.stream(client, Data(100, 'A')); s.frames[2][60] ^= 1; s.stream(server, Data(9, 'M')); }},
});
// clang-format on

TEST(Tolerance, CorrectTrafficIsSummedUpWithoutAViolation) {
    for (const Story& story : stories) {
        Script script;
        story.write(script);
        EXPECT_EQ(sums(script.check()), story.sums) << story.name;
    }
}

TEST(Tolerance, IwarpIsFoundInMidConnectionThoughNoSegmentIsOneFpdu) {
    const auto send = [](Script& script, std::uint32_t msn) {
        return script.fpdu(client, Script::untagged(wire::RdmapOpcode::send, msn), Data(1000));
    };
    Script joined;
    Script split;
    split.mss = 1020;  // all but the CRC
    for (const std::uint32_t msn : {40, 42, 45}) {
        Data both = send(joined, msn);
        std::ranges::copy(send(joined, msn + 1), std::back_inserter(both));
        joined.stream(client, both);
        for (const std::uint32_t each : {msn, msn + 1}) split.stream(client, send(split, each));
    }
    EXPECT_EQ(joined.check().lines, Lines{"3 msn-order 44"});
    EXPECT_EQ(split.check().lines, Lines{"9 msn-order 44"});
}

TEST(Tolerance, ChecksumsLeftToTheNicAreNoted) {
    Script script;
    script.open();
    script.send(1, 8);
    Data& frame = script.frames.back();
    frame[24] = frame[25] = 0;
    // The pseudo-header's sum: both addresses, the protocol and the length.
    const std::uint32_t sum = 2 * 0xc000 + 0x0201 + 0x0202 + 6 + 52;
    wire::Writer(&frame[50]).u16((sum & 0xffff) + (sum >> 16));
    const Report report = script.check();
    EXPECT_EQ(sums(report), Lines{"iWARP 1 8 0 0"});
    EXPECT_EQ(report.totals.offloaded_checksums, 2U);
}

TEST(Tolerance, TheSummaryHasStateOptionsAndCnps) {
    Script script;
    script.connect(5, 0x10000005);
    script.packet(server, cnp, 0, {});
    Connection connection = script.check().connections.at(0);
    EXPECT_EQ(connection.state, "established");
    EXPECT_EQ(connection.ece, (Lines{"selective-repeat", "delay-cc"}));
    EXPECT_EQ(connection.sent[server].cnps, 1U);
    script.cm(client, wire::cm::Dreq{script.ids[client], script.ids[server], script.qps[server]});
    EXPECT_EQ(script.check().connections.at(0).state, "closed");
}

TEST(Tolerance, IdleConnectionsAreForgottenAndTakenUpAgain) {
    Script script;
    for (std::uint32_t round = 0; round < 2; ++round) {
        for (std::uint32_t i = 0; i < 20; ++i) {
            script.qps = {0x100 + i, 0x200 + i};
            script.sends(1000 * i + 2 * round, 1 + 2 * round, 2);
        }
    }
    const Report report = script.check({.most_flows = 8});
    EXPECT_EQ(sums(report), Lines(40, "RC 2 16 0 0"));
    EXPECT_GE(report.totals.forgotten_connections, 36U);
}

// No request is ever acknowledged, no gap closes and no connection ends.
TEST(Memory, DoesNotGrowWithTheCapture) {
    if (mallinfo2().uordblks == 0) GTEST_SKIP() << "a sanitizer has replaced malloc";
    struct Deaf : Listener {
        void found(const Violation& /*violation*/) override {}
        void ended(const Connection& /*connection*/) override {}
    } listener;
    Checker checker(listener, {.most_flows = 64});
    Script script;
    std::array<std::size_t, 2> peaks{};
    constexpr std::uint32_t half = 20000;
    for (std::uint32_t i = 0; i < 2 * half; ++i) {
        script.qps[server] = 0x22;
        script.request(send_only, 2 * i, 8);
        script.qps[server] = 0x100 + i;
        script.request(send_only, 0, 8);
        ++script.ids[client];
        script.cm(client, script.req());
        script.ports = {static_cast<std::uint16_t>(i), 7471};
        script.send(1, 8);
        script.ports[server] = 80;
        script.segment(client, Data(8));
        for (const Data& frame : std::exchange(script.frames, {})) checker.take({i, frame});
        if (i % 256 == 0) peaks[i / half] = std::max(peaks[i / half], mallinfo2().uordblks);
    }
    EXPECT_LT(peaks[1], peaks[0] + 16 * half);
}

}  // namespace
}  // namespace rnicsim::check::test
