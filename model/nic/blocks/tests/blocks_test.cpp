#include <gtest/gtest.h>

#include <numeric>

#include "model/nic/blocks/send_scheduler.h"
#include "model/nic/blocks/translator.h"
#include "model/nic/blocks/twin.h"
#include "model/nic/blocks/wqe_parser.h"

namespace rnicsim::nic {
namespace {

using namespace std::chrono_literals;
using abi::CompletionStatus;
using abi::WqeOpcode;

// The link carries a byte a nanosecond.
Setup round_numbers() {
    Config config = default_config();
    config.pcie = {1, 4, 256, 512, 24, 20, 0, 256, 8192, 100ns, 50ns};
    config.cache.ways = 4;
    config.cache.outstanding_misses = 2;
    config.cache.pages_per_entry = 2;
    config.tx_buffer = 32768;
    return {config};
}

constexpr Time read_time(int bytes) { return 1ns * (24 + 100 + 50 + bytes + 20 + 100); }

struct Blocks : testing::Test, pcie::Bus {
    void read(pcie::Transfer& transfer) override { transfer.finish(); }
    void write(pcie::Transfer& transfer) override { transfer.finish(); }

    std::uint64_t counter(const std::string& name) const {
        for (const sim::Counter& known : context.counters) {
            if (known.block + "." + std::string(known.name) == "nic." + name) return known.value;
        }
        throw std::out_of_range(name);
    }

    sim::Context context;
    Core core{context, "nic", round_numbers(), *this};
};

struct Caching : Blocks {
    bool hits(std::uint64_t id) {
        const std::uint64_t before = counter("cache.hits");
        cache.touch(id, 0ns);
        return counter("cache.hits") > before;
    }

    Cache cache{core, "cache", core.link, core.config.cache, 4, 64};
};

TEST_F(Caching, AMissCostsADmaReadThatLaterLookupsShare) {
    EXPECT_EQ(cache.touch(1, 1us), 1us + read_time(64));
    EXPECT_EQ(cache.touch(1, 1us), 1us + read_time(64));
    EXPECT_EQ(cache.touch(1, 9us), 9us);
    EXPECT_EQ(counter("pcie.read_requests"), 1U);
    EXPECT_EQ(counter("pcie.downstream_bytes"), 64U + 20);
}

TEST_F(Caching, TheLeastRecentlyUsedEntryMakesRoom) {
    for (const int id : {1, 2, 3, 4}) cache.install(id);
    EXPECT_TRUE(hits(1));
    EXPECT_FALSE(hits(5));
    for (const int id : {1, 3, 4, 5}) EXPECT_TRUE(hits(id)) << id;
    EXPECT_FALSE(hits(2));
}

TEST_F(Caching, MissesBeyondTheLimitWaitForAnEarlierOne) {
    EXPECT_EQ(cache.touch(1, 0ns), read_time(64));
    EXPECT_EQ(cache.touch(2, 0ns), read_time(64) + 84ns);
    EXPECT_EQ(cache.touch(3, 0ns), 2 * read_time(64));
}

struct Scheduling : Blocks {
    Scheduling() { scheduler.on_grant(sim::Callback<Flow&>::to<&Scheduling::send>(this)); }

    void send(Flow& flow) {
        sent[flow.id] += sizes[flow.id];
        scheduler.granted(sizes[flow.id]);
        if (draining) scheduler.release(sizes[flow.id]);
    }

    SendScheduler scheduler{core, core.config};
    std::array<Flow, 3> flows{{{0}, {1}, {2}}};
    std::array<std::uint32_t, 3> sizes{100, 4096, 9000};
    std::array<double, 3> sent{};
    bool draining = true;
};

TEST_F(Scheduling, FlowsGetEqualBytesWhateverTheirPacketSize) {
    for (Flow& flow : flows) scheduler.set_sendable(flow, true);
    context.scheduler.run_until(100us);
    EXPECT_GT(sent[0], 1e6);
    for (const double bytes : sent) EXPECT_NEAR(bytes, sent[0], core.config.scheduler_quantum + 9000);
}

TEST_F(Scheduling, AFlowSavesNoCreditWhileItHasNothingToSend) {
    scheduler.set_sendable(flows[1], true);
    for (Time time = 1us; time <= 100us; time += 1us) {
        scheduler.set_sendable(flows[0], true);
        scheduler.set_sendable(flows[0], false);
        context.scheduler.run_until(time);
    }
    sent = {};
    scheduler.set_sendable(flows[0], true);
    context.scheduler.run_until(110us);
    EXPECT_NEAR(sent[0], sent[1], 2 * core.config.scheduler_quantum);
}

TEST_F(Scheduling, GrantsKeepThePipelinesPaceAndStopAtAFullBuffer) {
    draining = false;
    scheduler.set_sendable(flows[1], true);
    context.scheduler.run_until();
    EXPECT_EQ(sent[1], 32768);
    EXPECT_EQ(context.scheduler.now(), 7 * core.config.time_of(core.config.cycles.tx_packet));
    scheduler.release(4096);
    context.scheduler.run_until();
    EXPECT_EQ(sent[1], 32768 + 4096);
}

// A key for 0x10100..0x130ff, on four pages of which the middle two are adjacent.
struct Translating : Blocks {
    using Pieces = std::vector<std::pair<std::uint64_t, std::uint32_t>>;

    Translating() {
        key.key = 0x101;
        key.spec.set_address(0x10100).set_length(0x3000).set_page_shift(12).set_pd(5);
        key.spec.set_access(abi::access::remote_read);
        key.pages = {0x9000, 0x4000, 0x5000, 0x2000};
    }
    static Access read_of(std::uint64_t address, std::uint64_t length) {
        return {0x101, 5, abi::access::remote_read, address, length};
    }
    Pieces pieces() const {
        Pieces all;
        for (const Mapping::Piece& piece : mapping.pieces) all.emplace_back(piece.address, piece.length);
        return all;
    }

    Translator translator{core};
    MemoryKey& key = core.objects.keys.create();
    Mapping mapping;
};

TEST_F(Translating, ScatteredPagesGivePiecesAndAdjacentOnesMerge) {
    ASSERT_TRUE(translator.map(read_of(0x10100, 0x3000), mapping));
    EXPECT_EQ(pieces(), (Pieces{{0x9100, 0xf00}, {0x4000, 0x2000}, {0x2000, 0x100}}));
    EXPECT_EQ(counter("translation_cache.misses"), 2U);
}

TEST_F(Translating, TheTranslationIsReadOnlyOnceTheKeyIsKnown) {
    ASSERT_TRUE(translator.map(read_of(0x10100, 1), mapping));
    EXPECT_EQ(mapping.ready, read_time(64) + read_time(16));
}

TEST_F(Translating, BoundsHoldToTheByteAndAgainstOverflow) {
    EXPECT_TRUE(translator.allows(read_of(0x130ff, 1)));
    EXPECT_FALSE(translator.allows(read_of(0x130ff, 2)));
    EXPECT_FALSE(translator.allows(read_of(0x100ff, 2)));
    EXPECT_FALSE(translator.allows(read_of(0x10200, ~0ULL)));
    EXPECT_FALSE(translator.allows(read_of(~0ULL, 0x10200)));
    EXPECT_EQ(translator.explain(read_of(0x130ff, 2)),
              "rkey 0x101 covers 0x10100..0x130ff, request ends at 0x13100");
    key.spec.set_physical(true);
    EXPECT_TRUE(translator.allows(read_of(~0ULL, 1)));
    EXPECT_FALSE(translator.allows(read_of(~0ULL, 2)));
}

TEST_F(Translating, KeyDomainAndRightsMustMatchUnlessNoBytesMove) {
    for (Access access : {Access{0x102, 5, 0}, Access{0, 5, 0}, Access{0x101, 6, 0},
                          Access{0x101, 5, abi::access::remote_write}}) {
        access.address = 0x10100;
        EXPECT_TRUE(translator.allows(access));
        access.length = 1;
        EXPECT_FALSE(translator.map(access, mapping));
    }
    EXPECT_TRUE(mapping.pieces.empty());
}

TEST_F(Translating, ARangeOfAMessageSpansItsSegmentsAndSkipsEmptyOnes) {
    std::array<std::uint8_t, 48> segments{};
    abi::store(&segments[0], abi::DataSegment().set_lkey(0x101).set_address(0x10100).set_length(10));
    abi::store(&segments[32], abi::DataSegment().set_lkey(0x101).set_address(0x13000).set_length(10));
    ASSERT_TRUE(translator.map({.data = segments.data(), .sge_count = 3}, 5, 0, 7, 8, mapping));
    EXPECT_EQ(pieces(), (Pieces{{0x9107, 3}, {0x2000, 5}}));
}

// Every 16 bytes behind the control segment read as a data segment of the given length.
struct Parsing : testing::Test {
    static abi::SendControl control(WqeOpcode opcode, std::uint32_t units, std::uint32_t sges) {
        return abi::SendControl()
            .set_opcode(opcode)
            .set_units(units)
            .set_sge_count(sges)
            .set_qpn(0x11)
            .set_index(2);
    }
    CompletionStatus parse(const abi::SendControl& first, std::uint32_t length = 8,
                           std::uint32_t room = 1024) {
        for (std::size_t at = 16; at < slot.size(); at += 16)
            abi::store(&slot[at], abi::DataSegment().set_length(length));
        abi::store(slot.data(), first);
        wqe = {.bytes = slot.data()};
        const std::string_view flaw = parse_send_wqe(wqe, room, Qp{}, 0x10002);
        EXPECT_EQ(flaw.empty(), wqe.fault == CompletionStatus::success);
        return wqe.fault;
    }

    std::array<std::uint8_t, 1024> slot{};
    Wqe wqe;
};

TEST_F(Parsing, DataFollowsTheSegmentsThatTheOpcodeNeeds) {
    for (const auto& [opcode, header] :
         {std::pair{WqeOpcode::send_imm, 16}, {WqeOpcode::read, 32}, {WqeOpcode::compare_swap, 48}}) {
        EXPECT_EQ(parse(control(opcode, header / 16 + 2, 2), 4), CompletionStatus::success);
        EXPECT_EQ(wqe.data - wqe.bytes, header);
        EXPECT_EQ(wqe.length, 8U);
    }
    EXPECT_EQ(parse(control(WqeOpcode::write, 4, 0).set_inlined(true).set_inline_length(32)),
              CompletionStatus::success);
    EXPECT_EQ(wqe.length, 32U);
}

TEST_F(Parsing, AWrongFormIsAnOperationError) {
    const std::vector<abi::SendControl> malformed = {
        control(WqeOpcode::send, 2, 1).set_qpn(0x12),
        control(WqeOpcode::send, 2, 1).set_index(3),
        control(WqeOpcode{99}, 3, 1),
        control(WqeOpcode::write, 1, 0),
        control(WqeOpcode::send, 2, 2),
        control(WqeOpcode::send, 65, 1),
        control(WqeOpcode::send, 32, abi::max_sges + 1),
        control(WqeOpcode::read, 3, 0).set_inlined(true),
        control(WqeOpcode::write, 4, 0).set_inlined(true).set_inline_length(33),
    };
    for (const abi::SendControl& first : malformed) {
        EXPECT_EQ(parse(first), CompletionStatus::local_qp_operation) << &first - malformed.data();
    }
}

TEST_F(Parsing, AWrongLengthIsALengthError) {
    EXPECT_EQ(parse(control(WqeOpcode::send, 3, 2), 0x40000000), CompletionStatus::success);
    EXPECT_EQ(parse(control(WqeOpcode::send, 3, 2), 0x80000000), CompletionStatus::local_length);
    EXPECT_EQ(parse(control(WqeOpcode::fetch_add, 4, 1), 4), CompletionStatus::local_length);
}

TEST_F(Parsing, AReceivesSegmentsMustFitItsSlot) {
    abi::store(slot.data(), abi::RecvControl().set_sge_count(2));
    wqe.bytes = slot.data();
    EXPECT_EQ(parse_recv_wqe(wqe, 48), "");
    EXPECT_NE(parse_recv_wqe(wqe, 32), "");
    EXPECT_EQ(wqe.fault, CompletionStatus::local_qp_operation);
}

struct Negator {
    using Request = int;
    using Response = int;
    static int handle(int request) { return -request; }
};

struct Twins : Blocks {
    using Port = TwinPort<Negator, int>;

    void call() {
        const int number = calls++;
        port->call(number, Port::Handler::to<&Twins::answered>(this), int{number});
    }
    void answered(const int& response, int& note) {
        EXPECT_EQ(response, -note);
        if (calls < 500) call();
        answers.push_back(note);  // after the call, so that a nested answer would show
    }

    std::optional<Port> port;
    int calls = 0;
    std::vector<int> answers;
};

TEST_F(Twins, AnswerInOrderUnderBackPressureAndCallsFromHandlers) {
    std::vector<int> expected(500);
    std::iota(expected.begin(), expected.end(), 0);
    for (const Time jitter : {0ns, 100ns}) {
        port.emplace(Negator{}, core, "twin", jitter);
        answers.clear();
        for (calls = 0; calls < 50;) call();
        context.scheduler.run_until();
        EXPECT_EQ(answers, expected);
        EXPECT_EQ(context.scheduler.now() > 0ns, jitter > 0ns);
    }
}

}  // namespace
}  // namespace rnicsim::nic
