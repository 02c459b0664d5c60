// What docs/programming.md and docs/registers.md promise to a driver.
#include <gmock/gmock.h>

#include "model/nic/tests/driver.h"

namespace rnicsim::test {
namespace {

using namespace abi;
using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;
using Op = CommandOpcode;
using Status = CommandStatus;

// Two drivers whose QPs are connected.
std::vector<std::string> connected(const std::function<void(Driver&, Driver&)>& program,
                                   std::uint32_t log_cq_size = 6) {
    return drive({}, [&](Driver& a, Driver& b) {
        bring_up(a, b, log_cq_size);
        program(a, b);
    });
}

Bytes all_registers(Driver& driver) {
    Bytes bytes(reg::MsixPending::offset + 4);
    EXPECT_EQ(driver.board.debug_read(0, bytes), bytes.size());
    std::fill_n(&bytes[reg::ClockLow::offset], 8, 0);  // the clock never stops
    return bytes;
}

Bytes part(const Bytes& bytes, std::ptrdiff_t offset, std::ptrdiff_t size) {
    return {bytes.begin() + offset, bytes.begin() + offset + size};
}

TEST(Registers, DescribeTheDevice) {
    drive({}, [](Driver& a, Driver&) {
        EXPECT_EQ(a.read<reg::Id>().raw, device_id);
        EXPECT_EQ(a.board.now() / 1ns, 2 * 180 + 3);  // and 48 bytes at 14.5 GB/s
        EXPECT_EQ(a.read<reg::Status>().raw, 1U);
        EXPECT_EQ(a.read<reg::MacHigh>().raw, 0x0200U);
        EXPECT_EQ(a.read<reg::MacLow>().raw, 1U);
        EXPECT_EQ(a.read<reg::PortRate>().mbps(), 100'000U);
        EXPECT_EQ(a.read<reg::PortStatus>().raw, 0x10000U + 9000);
        EXPECT_TRUE(a.read<reg::MsixControl>(msix_vectors - 1).masked());
    });
}

TEST(Registers, IgnoreReservedBitsAndWrongAccesses) {
    drive({}, [](Driver& a, Driver&) {
        a.write(reg::GidMacHigh{0xffffffff});
        EXPECT_EQ(a.read<reg::GidMacHigh>().raw, 0xffffU);
        a.write(reg::CommandHead{5});
        EXPECT_EQ(a.read<reg::CommandHead>().raw, 0U);
        EXPECT_EQ(a.read<reg::Control>().raw, 0U);
        EXPECT_EQ(a.read_word(doorbell_base), 0U);
        EXPECT_EQ(a.board.counter("registers.bad_accesses"), 3U);
    });
}

TEST(Reset, RestoresEveryRegisterAndIgnoresWritesMeanwhile) {
    drive({.parameters = {{"twin_jitter", "10us"}, {"cycles.reset", "0"}}}, [](Driver& a, Driver&) {
        const Bytes at_power_up = all_registers(a);
        for (int i = 0; i < 5; ++i) {
            a.start();
            a.write(reg::GidCommand().set_operation(GidOperation::load));  // answered during the reset
            a.write(reg::Control().set_reset(true));
            a.write(reg::CommandBaseLow{64});
            EXPECT_FALSE(a.read<reg::Status>().ready());
            a.await("the reset", [&] { return a.read<reg::Status>().ready(); });
            EXPECT_TRUE(all_registers(a) == at_power_up);
        }
        EXPECT_TRUE(a.gid_command(GidOperation::load, 0));
        EXPECT_EQ(a.read<reg::GidAttributes>().raw, 0U);
    });
}

TEST(Commands, RunInOrderWhenTheQueueIsFull) {
    connected([](Driver& a, Driver&) {
        const std::uint32_t head = a.read<reg::CommandHead>().raw;
        std::vector<std::uint64_t> slots;
        for (int i = 0; i < 4; ++i) slots.push_back(a.submit(Op::destroy_key, a.key, {}));
        a.await("the commands", [&] { return a.read<reg::CommandHead>().raw == head + 4; });
        for (const std::uint64_t slot : slots) {
            EXPECT_EQ(load<CommandHeader>(a.board.at(slot)).status(),
                      slot == slots[0] ? Status::ok : Status::bad_handle);
        }
    });
}

TEST(Commands, EachMistakeHasItsStatus) {
    drive({.parameters = {{"max_qps", "1"}}}, [](Driver& a, Driver&) {
        a.start();
        EXPECT_EQ(a.run(Op::query_device), Status::ok);
        EXPECT_EQ(load<DeviceLimits>(a.board.at(a.last_command + CommandHeader::size)).max_qps(), 1U);
        const auto modify = [](std::uint32_t mask) { return QpAttributes().set_mask(mask); };
        const std::vector<std::tuple<Op, std::uint32_t, Bytes, Status>> mistakes = {
            {Op{99}, 0, {}, Status::bad_opcode},
            {Op::create_eq, 0, join(CreateEq(a.eq_spec).set_vector(msix_vectors)), Status::bad_parameter},
            {Op::create_cq, 0, join(CreateCq(a.cq_spec).set_log_size(23)), Status::bad_parameter},
            {Op::create_qp, 0, join(CreateQp(a.qp_spec).set_log_send_stride(5)), Status::bad_parameter},
            {Op::create_key, 0, join(CreateKey(a.key_spec).set_page_shift(11)), Status::bad_parameter},
            {Op::create_key, 0, join(CreateKey(a.key_spec).set_address(~0ULL - 9)), Status::bad_parameter},
            {Op::modify_qp, a.qpn, join(modify(qp_mask::log_mtu).set_log_mtu(13)), Status::bad_parameter},
            {Op::modify_qp, a.qpn, join(modify(qp_mask::path).set_gid_index(256)), Status::bad_parameter},
            {Op::create_cq, 0, join(CreateCq(a.cq_spec).set_eqn(9)), Status::bad_handle},
            {Op::destroy_key, a.key + 1, {}, Status::bad_handle},
            {Op::query_qp, 1, {}, Status::bad_handle},
            {Op::modify_qp, a.qpn, join(modify(qp_mask::state).set_state(QpState::rts)), Status::bad_state},
            {Op::create_qp, 0, join(a.qp_spec), Status::no_resources},
            {Op::destroy_cq, a.cq.number, {}, Status::in_use},
            {Op::destroy_eq, a.eq.number, {}, Status::in_use},
            {Op::free_context, a.page, {}, Status::in_use},
            {Op::create_key, 0, join(CreateKey(a.key_spec).set_page_list(0)), Status::dma_error},
        };
        for (const auto& [opcode, handle, body, status] : mistakes) {
            EXPECT_EQ(name(a.run(opcode, handle, body)), name(status)) << name(opcode);
        }
        // None of them left a reference behind.
        EXPECT_EQ(a.run(Op::destroy_qp, a.qpn), Status::ok);
        EXPECT_EQ(a.run(Op::destroy_cq, a.cq.number), Status::ok);
        EXPECT_EQ(a.run(Op::destroy_eq, a.eq.number), Status::ok);
        EXPECT_EQ(a.run(Op::free_context, a.page), Status::ok);
    });
}

TEST(Commands, AnUnreachableOrOverrunQueueIsFatalUntilReset) {
    drive({}, [](Driver& a, Driver&) {
        for (const std::uint32_t tail : {1, 2}) {  // the queue has one entry, at address 0
            a.write(reg::CommandTail{tail});
            a.await("the failure", [&] { return a.read<reg::Status>().fatal(); });
            a.reset();
            EXPECT_FALSE(a.read<reg::Status>().fatal());
        }
        EXPECT_EQ(a.board.counter("dma.errors"), 1U);
    });
}

TEST(QpStates, OnlyTheManualsTransitionsAreAllowed) {
    drive({}, [](Driver& a, Driver&) {
        using enum QpState;
        a.start();
        const std::vector<QpState> states = {reset, init, rtr, rts, error};
        const std::vector<std::pair<QpState, QpState>> steps = {
            {reset, init}, {init, init}, {init, rtr}, {rtr, rts}, {rts, rts}};
        for (const QpState from : states) {
            for (const QpState to : states) {
                for (auto state = states.begin(); a.move_to(*state) == Status::ok && *state != from;) ++state;
                const bool legal = to == reset || to == error ||
                                   std::count(steps.begin(), steps.end(), std::pair(from, to)) != 0;
                EXPECT_EQ(a.move_to(to), legal ? Status::ok : Status::bad_state)
                    << name(from) << " to " << name(to);
                EXPECT_EQ(a.query().state(), legal ? to : from);
            }
        }
    });
}

TEST(QpStates, ErrorFlushesEarlierAndLaterWorkAndResetStartsAgain) {
    connected([](Driver& a, Driver& b) {
        a.post_receive();
        a.move_to(QpState::error);
        a.post(a.wqe(WqeOpcode::write, b, 8));
        for (const bool receive : {true, false}) {
            const Cqe entry = a.next_completion();
            EXPECT_EQ(entry.status(), CompletionStatus::flushed);
            EXPECT_EQ(entry.receive(), receive);
        }
        a.move_to(QpState::reset);
        a.sends = a.receives = 0;
        a.connect(b);
        expect_transfers(a, b);
        EXPECT_EQ(a.query().send_psn(), (0xfffffaU + 3 * 9 + 1) & 0xffffff);
    });
}

TEST(Doorbells, APushInAnyPiecesSavesTheFetch) {
    connected([](Driver& a, Driver& b) {
        for (const std::ptrdiff_t piece : {64, 8, 4}) {
            Bytes wqe = a.wqe(WqeOpcode::write, b, 100);
            a.write_wqe(Bytes(64, 0xff));  // a fetch would fail
            wqe.resize(64);
            for (std::ptrdiff_t at = 0; at < 64; at += piece) {
                a.board.write(a.doorbells() + push_offset + at, part(wqe, at, piece));
            }
            EXPECT_EQ(a.next_completion().status(), CompletionStatus::success);
        }
        EXPECT_EQ(a.board.counter("wqes.fetched"), 0U);
        EXPECT_EQ(a.board.counter("doorbells.refused"), 0U);
    });
}

TEST(Doorbells, APushStandsForTheWqesBeforeIt) {
    connected([](Driver& a, Driver& b) {
        a.write_wqe(a.wqe(WqeOpcode::write, b, 1));
        const Bytes second = a.wqe(WqeOpcode::write, b, 2);
        a.write_wqe(second);
        a.board.write(a.doorbells() + push_offset, second);
        EXPECT_EQ(a.next_completion().byte_count(), 1U);
        EXPECT_EQ(a.next_completion().byte_count(), 2U);
    });
}

TEST(Doorbells, WrongOnesAreCountedAndHaveNoEffect) {
    connected([](Driver& a, Driver& b) {
        const Bytes one_send = join(SendDoorbell().set_qpn(a.qpn).set_producer(1));
        const std::uint64_t other_page = a.make(Op::alloc_context);
        a.board.write(doorbell_base + other_page * doorbell_page_size, one_send);
        a.board.write(doorbell_base + 99 * doorbell_page_size, one_send);
        a.board.write(a.doorbells() + 0x28, one_send);
        a.board.write(a.doorbells(), part(one_send, 0, 4));
        a.board.write(a.doorbells() + push_offset + 8, one_send);
        a.ring(SendDoorbell().set_qpn(a.qpn + 1).set_producer(1));
        a.ring(SendDoorbell().set_qpn(a.qpn).set_producer((1 << Driver::log_slots) + 1));
        a.ring(RecvDoorbell().set_qpn(a.qpn).set_producer(0xffffffff));
        a.ring(CqDoorbell().set_cqn(a.cq.number).set_consumer(1));
        a.ring(EqDoorbell().set_eqn(a.eq.number).set_consumer(1));
        a.ring(SendDoorbell().set_qpn(a.make(Op::create_qp, join(a.qp_spec))).set_producer(1));
        expect_transfers(a, b);
        EXPECT_EQ(a.board.counter("doorbells.refused"), 11U);
    });
}

TEST(Wqes, AMalformedOneFailsInItsTurnAndTheRestAreFlushed) {
    const auto warnings = connected([](Driver& a, Driver& b) {
        a.write_wqe(a.wqe(WqeOpcode::write, b, 5000));
        a.write_wqe(Bytes(64));
        a.post(a.wqe(WqeOpcode::write, b, 8));
        EXPECT_EQ(a.next_completion().status(), CompletionStatus::success);
        EXPECT_EQ(a.next_completion().status(), CompletionStatus::local_qp_operation);
        EXPECT_EQ(a.next_completion().status(), CompletionStatus::flushed);
        EXPECT_EQ(a.query().state(), QpState::error);
    });
    EXPECT_THAT(warnings, Contains(HasSubstr("first.nic.wqes: qp 0x11 send WQE 1 refused")));
}

TEST(Completions, ThePhaseTurnsAtEachWrap) {
    connected(
        [](Driver& a, Driver& b) {
            for (std::uint32_t i = 0; i < 40; ++i) {  // the send queue and the EQ wrap too
                a.ring_cq(CqArm::any);
                a.post(a.wqe(WqeOpcode::write, b, i));
                EXPECT_EQ(a.next_event().handle(), a.cq.number);
                EXPECT_EQ(a.next_completion().byte_count(), i);
            }
            EXPECT_EQ(a.board.interrupts.size(), 40U);
        },
        1);
}

TEST(Completions, OverflowKeepsTheEntriesAndFailsTheQp) {
    connected(
        [](Driver& a, Driver& b) {
            for (int i = 0; i < 3; ++i) a.post(a.wqe(WqeOpcode::write, b, 8));
            EXPECT_EQ(a.next_event().type(), EventType::cq_error);
            const Eqe second = a.next_event();
            EXPECT_EQ(second.type(), EventType::qp_fatal);
            EXPECT_EQ(second.handle(), a.qpn);
            EXPECT_EQ(a.next_completion().wqe_index(), 0U);
            EXPECT_EQ(a.next_completion().wqe_index(), 1U);
            EXPECT_EQ(a.query().state(), QpState::error);
        },
        1);
}

TEST(Completions, ArmingGivesOneEventForAMatchingEntry) {
    connected([](Driver& a, Driver& b) {
        const auto events_after_send = [&](bool solicited) {
            b.post_receive();
            Bytes wqe = a.wqe(WqeOpcode::send, b, 8);
            store(wqe.data(), load<SendControl>(wqe.data()).set_solicited(solicited));
            a.post(wqe);
            a.board.wait(10us);
            return b.board.counter("events.raised");
        };
        b.ring_cq(CqArm::solicited);
        EXPECT_EQ(events_after_send(false), 0U);
        EXPECT_EQ(events_after_send(true), 1U);
        EXPECT_EQ(events_after_send(true), 1U);
        b.ring_cq(CqArm::any);  // three entries wait
        b.board.wait(10us);
        EXPECT_EQ(b.board.counter("events.raised"), 2U);
        EXPECT_EQ(b.board.interrupts.size(), 1U);  // the EQ has not been armed again
        b.next_event();
        b.await("the second interrupt", [&] { return b.board.interrupts.size() == 2; });
        b.ring_cq(CqArm::any);  // the same three, which have had their event
        b.board.wait(10us);
        EXPECT_EQ(b.board.counter("events.raised"), 2U);
        EXPECT_EQ(events_after_send(false), 3U);
    });
}

TEST(Interrupts, AMaskedVectorIsPendingUntilUnmasked) {
    connected([](Driver& a, Driver& b) {
        a.write(reg::MsixControl().set_masked(true), Driver::vector);
        a.ring_cq(CqArm::any);
        a.post(a.wqe(WqeOpcode::write, b, 8));
        a.await("the pending bit", [&] { return a.read<reg::MsixPending>().raw == 1U << Driver::vector; });
        EXPECT_TRUE(a.board.interrupts.empty());
        a.write(reg::MsixControl().set_masked(false), Driver::vector);
        EXPECT_EQ(a.read<reg::MsixPending>().raw, 0U);
        ASSERT_EQ(a.board.interrupts.size(), 1U);
        EXPECT_EQ(a.board.interrupts[0].address, 0x7'fee0'0000U);
        EXPECT_EQ(a.board.interrupts[0].bytes, (Bytes{0x11, 0x22, 0x33, 0x44}));
    });
}

TEST(GidTable, StoresLoadsAndClearsThroughTheWindow) {
    drive({}, [](Driver& a, Driver& b) {
        const auto window = [&] { return part(all_registers(a), reg::GidValue::offset, 28); };
        EXPECT_TRUE(a.store_gid(255, {a.address.gid, a.address.mac, 100}));
        const Bytes stored = window();
        EXPECT_FALSE(a.store_gid(256, b.address));
        EXPECT_TRUE(a.gid_command(GidOperation::load, 255));
        EXPECT_EQ(window(), stored);
        EXPECT_TRUE(a.gid_command(GidOperation::clear, 255));
        EXPECT_TRUE(a.gid_command(GidOperation::load, 255));
        EXPECT_EQ(window(), Bytes(28));
        EXPECT_FALSE(a.gid_command(GidOperation::store, 0));  // no type
        EXPECT_FALSE(a.gid_command(GidOperation{}, 0));
    });
}

TEST(GidTable, GivesFramesTheirSourceAddressMacAndVlan) {
    for (const std::uint8_t vlan : {100, 0}) {  // a tag with VLAN 0 only carries the priority
        drive({}, [vlan](Driver& a, Driver& b) {
            a.gid_index = 7;
            a.address.mac = {2, 3, 4, 5, 6, 7};
            a.address.gid[15] = 77;
            a.address.vlan = b.address.vlan = vlan;
            bring_up(a, b);
            expect_transfers(a, b);
            const Bytes frame = a.board.frames.at(0).bytes;
            EXPECT_EQ(part(frame, 6, 12), (Bytes{2, 3, 4, 5, 6, 7, 0x81, 0, 3 << 5, vlan, 8, 0}));
            EXPECT_EQ(part(frame, 18 + 12, 4), (Bytes{192, 0, 2, 77}));
        });
    }
}

TEST(GidTable, AClearedEntryCarriesNoTraffic) {
    connected([](Driver& a, Driver& b) {
        a.gid_command(GidOperation::clear, 0);
        a.post(a.wqe(WqeOpcode::write, b, 8));
        b.post(b.wqe(WqeOpcode::write, a, 8));
        a.board.wait(10us);
        EXPECT_TRUE(a.board.frames.empty());
        EXPECT_EQ(a.board.counter("port.rx_frames"), 1U);
        EXPECT_EQ(a.board.counter("receiver.accepted"), 0U);
    });
}

TEST(Loopback, APathToItsOwnMacNeverReachesTheWire) {
    drive({}, [](Driver& a, Driver&) {
        a.start();
        a.connect(a);
        a.put(a.buffer + 100, {1, 2, 3});
        Bytes wqe = a.wqe(WqeOpcode::read, a, 3);
        store(&wqe[SendControl::size], RemoteSegment().set_address(a.buffer + 100).set_rkey(a.key));
        a.post(wqe);
        EXPECT_EQ(a.next_completion().status(), CompletionStatus::success);
        EXPECT_EQ(a.get(a.buffer, 4), (Bytes{1, 2, 3, 0}));
        EXPECT_TRUE(a.board.frames.empty());
    });
}

}  // namespace
}  // namespace rnicsim::test
