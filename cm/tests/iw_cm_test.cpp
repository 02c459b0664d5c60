// iw_cm and the rules for iWARP QPs, on a provider that only records. Expected values are Linux's, and where
// Linux asserts those of docs/cm.md.
#include <fmt/core.h>
#include <rnicsim/driver.h>
#include <rnicsim/rdma/cm_handles.h>

#include <cstring>

#include "cm/iw/id.h"
#include "cm/tests/simulation.h"
#include "driver_api/core/qp_transitions.h"

namespace rnicsim::cm_test {
namespace {

using testing::HasSubstr;

// All that happened, in order, as words.
class Trace {
public:
    void add(std::string_view word) { text_.append(text_.empty() ? "" : " ").append(word); }
    std::string take() { return std::exchange(text_, {}); }

private:
    std::string text_;
};

class FakeQp final : public core::HardwareQp {
public:
    explicit FakeQp(Trace& trace) : trace_(trace) {}

    u32 number() const override { return 0; }
    int destroy() override { return 0; }
    int modify(const ib_qp_attr& attr, int /*mask*/) override {
        if (error != 0) return error;
        state = attr.qp_state;
        trace_.add(fmt::format("qp:{}", core::name(state)));
        return 0;
    }
    int query(ib_qp_attr& attr) override {
        attr.qp_state = state;
        return 0;
    }
    int query_ece(ibv_ece& /*ece*/) override { return -EOPNOTSUPP; }
    int set_ece(ibv_ece& /*ece*/) override { return -EOPNOTSUPP; }
    int set_membership(const ib_gid& /*group*/, bool /*member*/) override { return -EOPNOTSUPP; }
    int post_send(const ib_send_wr*& /*wr*/, bool /*whole*/) override { return -EOPNOTSUPP; }
    int post_recv(const ib_recv_wr*& /*wr*/) override { return -EOPNOTSUPP; }

    ib_qp_state state = IB_QPS_RTS;
    int error = 0;

private:
    Trace& trace_;
};

// How far an id has come.
enum Stage { fresh, used, listening, requested, accepting, sent, established, closing, destroyed };
constexpr std::array stage_names{"fresh", "used",        "listening", "requested", "accepting",
                                 "sent",  "established", "closing",   "destroyed"};

class IwCm : public Simulation, public core::IwarpProvider {
protected:
    ib_qp* iw_get_qp(u32 qpn) override { return qpn >= 1 && qpn <= qps.size() ? qps[qpn - 1] : nullptr; }
    int iw_create_listen(iw_cm_id& /*id*/, int backlog) override {
        last_backlog = backlog;
        return note("listen");
    }
    int iw_connect(iw_cm_id& /*id*/, const iw_cm_conn_param& param) override {
        last_param = param;
        return note("connect");
    }
    int iw_destroy_listen(iw_cm_id& /*id*/) override { return note("unlisten"); }
    int iw_accept(iw_cm_id& /*id*/, const iw_cm_conn_param& param) override {
        last_param = param;
        return note("accept");
    }
    int iw_reject(iw_cm_id& /*id*/, const void* /*data*/, u8 length) override {
        return note(fmt::format("reject:{}", length));
    }
    void iw_drop_request(void* /*provider_data*/) override { note("drop"); }

    int note(std::string_view call) {
        trace.add(call);
        if (during_call) std::exchange(during_call, {})();
        return std::exchange(provider_error, 0);
    }

    void with_provider(const std::function<void()>& body) {
        run([&] {
            device().iwarp = this;
            body();
            for (const auto& [number, id] : std::map(manager().ids)) {
                if (id->busy()) raise(id, id->passive ? IW_CM_EVENT_ESTABLISHED : IW_CM_EVENT_CONNECT_REPLY);
                if (id->state != IW_CM_STATE_DESTROYING) iw_destroy_cm_id(id);
            }
        });
    }

    core::Device& device() const { return *static_cast<core::Device*>(host(0).device()); }
    cm::iw::Manager& manager() const { return device().client<cm::iw::Manager>(); }

    static int on_event(iw_cm_id* id, iw_cm_event* event) {
        constexpr std::array names{"", "REQUEST", "REPLY", "ESTABLISHED", "DISCONNECT", "CLOSE"};
        IwCm& self = *static_cast<IwCm*>(id->context);
        self.trace.add(names.at(event->event));
        self.last_id = id;
        return self.handler ? self.handler(id, *event) : 0;
    }

    iw_cm_id* create() { return iw_create_cm_id(&device(), on_event, this); }

    // With a new QP.
    iw_cm_conn_param* param() {
        core::Qp& qp = device().qps.take();
        qp.device = &device();
        qp.live = true;
        qp.hardware = std::make_unique<FakeQp>(trace);
        qps.push_back(&qp);
        param_ = {.qpn = static_cast<u32>(qps.size())};
        return &param_;
    }
    FakeQp& last_qp() const { return static_cast<FakeQp&>(*qps.back()->hardware); }

    static int queue(iw_cm_id* id, iw_cm_event event) { return id->event_handler(id, &event); }
    int raise(iw_cm_id* id, iw_cm_event_type type, int status = 0) const {
        const int result = queue(id, {type, status});
        pause(1us);
        return result;
    }

    iw_cm_id* reach(Stage stage) {
        iw_cm_id* id = create();
        if (stage == used) provider_error = -EADDRINUSE;
        if (stage >= used && stage <= accepting) iw_cm_listen(id, 0);
        if (stage == requested || stage == accepting) {
            raise(id, IW_CM_EVENT_CONNECT_REQUEST);
            id = last_id;
        }
        if (stage == accepting) iw_cm_accept(id, param());
        if (stage >= sent) iw_cm_connect(id, param());
        if (stage >= established) raise(id, IW_CM_EVENT_CONNECT_REPLY);
        if (stage == closing) iw_cm_disconnect(id, 0);
        if (stage == destroyed) {
            id->add_ref(id);  // as a provider would have
            iw_destroy_cm_id(id);
        }
        trace.take();
        return id;
    }

    void raise_later(iw_cm_id* id, iw_cm_event_type type, int status = 0) {
        host(0).spawn([=](Host& here) {
            here.sleep(10us);
            queue(id, {type, status});
        });
    }

    // The result, the state, what the provider and the handler saw, and "!" for a diagnostic.
    std::string outcome(int result, iw_cm_id* id) {
        Trace all;
        all.add(result == 0 ? "0" : strerrorname_np(-result));
        all.add(cm::iw::name(rnic_iw_cm_state(id)));
        if (const std::string seen = trace.take(); !seen.empty()) all.add(seen);
        if (!warnings().empty()) all.add("!");
        return all.take();
    }

    Trace trace;
    std::vector<core::Qp*> qps;
    int provider_error = 0;  // of its next call
    std::function<void()> during_call;
    std::function<int(iw_cm_id*, iw_cm_event&)> handler;
    iw_cm_id* last_id = nullptr;
    int last_backlog = 0;
    iw_cm_conn_param last_param{};

private:
    iw_cm_conn_param param_{};
};

using Row = std::array<const char*, stage_names.size()>;

TEST_F(IwCm, EveryCallInEveryState) {
    struct Case {
        const char* name;
        std::function<int(iw_cm_id*)> call;
        Row expected;
    };
    const auto destroy = [](iw_cm_id* id) {
        iw_destroy_cm_id(id);
        return 0;
    };
    // clang-format off
    const std::vector<Case> cases{
        {"listen", [](iw_cm_id* id) { return iw_cm_listen(id, 1); },
         {"0 LISTEN listen", "EINVAL IDLE !", "EINVAL LISTEN !", "EINVAL CONN_RECV !", "EINVAL CONN_RECV !",
          "EINVAL CONN_SENT !", "EINVAL ESTABLISHED !", "EINVAL CLOSING !", "EINVAL DESTROYING !"}},
        {"connect", [&](iw_cm_id* id) { return iw_cm_connect(id, param()); },
         {"0 CONN_SENT connect", "EINVAL IDLE !", "EINVAL LISTEN !", "EINVAL CONN_RECV !", "EINVAL CONN_RECV !",
          "EINVAL CONN_SENT !", "EINVAL ESTABLISHED !", "EINVAL CLOSING !", "EINVAL DESTROYING !"}},
        {"accept", [&](iw_cm_id* id) { return iw_cm_accept(id, param()); },
         {"EINVAL IDLE !", "EINVAL IDLE !", "EINVAL LISTEN !", "0 CONN_RECV accept", "EINVAL CONN_RECV !",
          "EINVAL CONN_SENT !", "EINVAL ESTABLISHED !", "EINVAL CLOSING !", "EINVAL DESTROYING !"}},
        {"reject", [](iw_cm_id* id) { return iw_cm_reject(id, "no", 2); },
         {"EINVAL IDLE !", "EINVAL IDLE !", "EINVAL LISTEN !", "0 IDLE reject:2", "EINVAL CONN_RECV !",
          "EINVAL CONN_SENT !", "EINVAL ESTABLISHED !", "EINVAL CLOSING !", "EINVAL DESTROYING !"}},
        {"disconnect", [](iw_cm_id* id) { return iw_cm_disconnect(id, 0); },
         {"0 IDLE", "0 IDLE", "EINVAL LISTEN !", "0 CONN_RECV", "0 CLOSING ESTABLISHED qp:SQD",
          "0 CLOSING REPLY qp:SQD", "0 CLOSING qp:SQD", "0 CLOSING", "EINVAL DESTROYING !"}},
        {"abrupt disconnect", [](iw_cm_id* id) { return iw_cm_disconnect(id, 1); },
         {"0 IDLE", "0 IDLE", "EINVAL LISTEN !", "0 CONN_RECV", "0 CLOSING ESTABLISHED qp:ERR",
          "0 CLOSING REPLY qp:ERR", "0 CLOSING qp:ERR", "0 CLOSING", "EINVAL DESTROYING !"}},
        {"destroy", destroy,
         {"0 DESTROYING", "0 DESTROYING", "0 DESTROYING unlisten", "0 DESTROYING reject:0",
          "0 DESTROYING ESTABLISHED qp:ERR", "0 DESTROYING REPLY qp:ERR", "0 DESTROYING qp:ERR", "0 DESTROYING",
          "0 DESTROYING !"}},
    };
    // clang-format on
    with_provider([&] {
        for (const Case& each : cases) {
            for (int stage = fresh; stage <= destroyed; ++stage) {
                iw_cm_id* id = reach(static_cast<Stage>(stage));
                // A call that waits sees this event, and one that does not returns before it.
                if (stage == accepting) raise_later(id, IW_CM_EVENT_ESTABLISHED);
                if (stage == sent) raise_later(id, IW_CM_EVENT_CONNECT_REPLY);
                const int result = each.call(id);
                EXPECT_EQ(outcome(result, id), each.expected[stage])
                    << each.name << ", " << stage_names[stage];
                pause(20us);
            }
        }
    });
}

TEST_F(IwCm, EveryEventInEveryState) {
    struct Case {
        iw_cm_event_type event;
        int status;
        Row expected;
    };
    // An id that was never used has no room for events.
    // clang-format off
    const std::vector<Case> cases{
        {IW_CM_EVENT_CONNECT_REQUEST, 0,
         {"ENOMEM IDLE", "0 IDLE reject:0", "0 LISTEN REQUEST", "0 CONN_RECV reject:0", "0 CONN_RECV reject:0",
          "0 CONN_SENT reject:0", "0 ESTABLISHED reject:0", "0 CLOSING reject:0", "0 DESTROYING drop"}},
        {IW_CM_EVENT_CONNECT_REQUEST, -EIO,
         {"ENOMEM IDLE", "0 IDLE drop !", "0 LISTEN drop !", "0 CONN_RECV drop !", "0 CONN_RECV drop !",
          "0 CONN_SENT drop !", "0 ESTABLISHED drop !", "0 CLOSING drop !", "0 DESTROYING drop !"}},
        {IW_CM_EVENT_CONNECT_REPLY, 0,
         {"ENOMEM IDLE", "0 IDLE !", "0 LISTEN !", "0 CONN_RECV !", "0 CONN_RECV !", "0 ESTABLISHED REPLY",
          "0 ESTABLISHED !", "0 CLOSING !", "0 DESTROYING"}},
        {IW_CM_EVENT_CONNECT_REPLY, -ECONNREFUSED,
         {"ENOMEM IDLE", "0 IDLE !", "0 LISTEN !", "0 CONN_RECV !", "0 CONN_RECV !", "0 IDLE REPLY",
          "0 ESTABLISHED !", "0 CLOSING !", "0 DESTROYING"}},
        {IW_CM_EVENT_ESTABLISHED, 0,
         {"ENOMEM IDLE", "0 IDLE !", "0 LISTEN !", "0 ESTABLISHED ESTABLISHED", "0 ESTABLISHED ESTABLISHED",
          "0 CONN_SENT !", "0 ESTABLISHED !", "0 CLOSING !", "0 DESTROYING"}},
        {IW_CM_EVENT_DISCONNECT, 0,
         {"ENOMEM IDLE", "0 IDLE", "0 LISTEN", "0 CONN_RECV", "0 CONN_RECV", "0 CONN_SENT", "0 CLOSING",
          "0 CLOSING", "0 DESTROYING"}},
        {IW_CM_EVENT_CLOSE, 0,
         {"ENOMEM IDLE", "0 IDLE !", "0 LISTEN !", "0 CONN_RECV !", "0 CONN_RECV !", "0 CONN_SENT !",
          "0 IDLE CLOSE", "0 IDLE CLOSE", "0 DESTROYING"}},
        {iw_cm_event_type{6}, 0,
         {"ENOMEM IDLE", "0 IDLE !", "0 LISTEN !", "0 CONN_RECV !", "0 CONN_RECV !", "0 CONN_SENT !",
          "0 ESTABLISHED !", "0 CLOSING !", "0 DESTROYING"}},
    };
    // clang-format on
    with_provider([&] {
        for (const Case& each : cases) {
            for (int stage = fresh; stage <= destroyed; ++stage) {
                iw_cm_id* id = reach(static_cast<Stage>(stage));
                const int result = raise(id, each.event, each.status);
                EXPECT_EQ(outcome(result, id), each.expected[stage])
                    << "event " << each.event << " with " << each.status << ", " << stage_names[stage];
            }
        }
    });
}

TEST_F(IwCm, InitQpAttrWritesOnlyWhatLinuxWritesForEveryRequestInEveryState) {
    using Bytes = std::array<u8, sizeof(ib_qp_attr)>;
    const auto bytes_of = [](const ib_qp_attr& attr) {
        Bytes bytes{};
        std::memcpy(bytes.data(), &attr, sizeof attr);
        return bytes;
    };
    with_provider([&] {
        for (int stage = fresh; stage <= destroyed; ++stage) {
            iw_cm_id* id = reach(static_cast<Stage>(stage));
            const iw_cm_state state = rnic_iw_cm_state(id);
            const Time start = now();
            for (int wanted = -1; wanted <= IB_QPS_ERR + 1; ++wanted) {
                SCOPED_TRACE(fmt::format("{}, qp_state {}", stage_names[stage], wanted));
                ib_qp_attr attr;
                std::memset(&attr, 0xa5, sizeof attr);
                attr.qp_state = ib_qp_state{wanted};
                ib_qp_attr expected;
                std::memcpy(&expected, &attr, sizeof attr);
                int mask = 0x7fff0000;
                const bool works = stage != listening && stage != closing && stage != destroyed &&
                                   wanted >= 1 && wanted <= 3;
                if (works && wanted != 3) expected.qp_access_flags = 0x6;
                EXPECT_EQ(iw_cm_init_qp_attr(id, &attr, &mask), works ? 0 : -EINVAL);
                EXPECT_EQ(mask, !works ? 0x7fff0000 : wanted == 3 ? 0 : 0x9);
                EXPECT_EQ(bytes_of(attr), bytes_of(expected));
            }
            EXPECT_EQ(rnic_iw_cm_state(id), state);
            EXPECT_EQ(now(), start);
            EXPECT_EQ(trace.take(), "");
            EXPECT_EQ(warnings().empty(), stage != destroyed);
        }
    });
}

TEST_F(IwCm, FailedCallsLeaveTheStatesThatLinuxLeaves) {
    with_provider([&] {
        iw_cm_conn_param unknown{.qpn = 999};
        iw_cm_id* id = reach(fresh);
        EXPECT_EQ(outcome(iw_cm_connect(id, &unknown), id), "EINVAL IDLE !");
        EXPECT_EQ(outcome(iw_cm_connect(id, param()), id), "EINVAL IDLE !") << "it has had its one try";

        id = reach(fresh);
        provider_error = -EHOSTUNREACH;
        iw_cm_conn_param again = *param();
        EXPECT_EQ(outcome(iw_cm_connect(id, &again), id), "EHOSTUNREACH IDLE connect");
        EXPECT_EQ(outcome(iw_cm_disconnect(id, 0), id), "0 IDLE") << "it does not wait";
        id = reach(fresh);
        EXPECT_EQ(outcome(iw_cm_connect(id, &again), id), "0 CONN_SENT connect") << "the QP was released";
        iw_cm_id* rival = reach(fresh);
        EXPECT_EQ(outcome(iw_cm_connect(rival, &again), rival), "EINVAL IDLE !");

        id = reach(requested);
        EXPECT_EQ(outcome(iw_cm_accept(id, &unknown), id), "EINVAL CONN_RECV !");
        provider_error = -ECONNRESET;
        EXPECT_EQ(outcome(iw_cm_accept(id, param()), id), "ECONNRESET IDLE accept");

        id = reach(requested);
        provider_error = -EIO;
        EXPECT_EQ(outcome(iw_cm_reject(id, nullptr, 0), id), "EIO IDLE reject:0");

        id = reach(established);
        last_qp().error = -EIO;
        EXPECT_EQ(outcome(iw_cm_disconnect(id, 0), id), "0 CLOSING") << "even though the modify fails";
        id = reach(established);
        ASSERT_EQ(ib_destroy_qp(qps.back()), 0);
        EXPECT_EQ(outcome(iw_cm_disconnect(id, 0), id), "EINVAL CLOSING");

        id = reach(sent);
        raise_later(id, IW_CM_EVENT_CONNECT_REPLY, -ETIMEDOUT);
        const int result = iw_cm_disconnect(id, 0);
        EXPECT_EQ(outcome(result, id), "0 IDLE REPLY");
    });
}

TEST_F(IwCm, NonZeroResultDestroysTheIdThatWasPassedIn) {
    with_provider([&] {
        iw_cm_id* listener = reach(listening);
        iw_cm_id* connecting = reach(sent);
        iw_cm_id* connected = reach(established);
        handler = [](iw_cm_id* /*id*/, iw_cm_event& /*event*/) { return 1; };
        raise(listener, IW_CM_EVENT_CONNECT_REQUEST);
        EXPECT_EQ(outcome(0, last_id), "0 DESTROYING REQUEST reject:0");
        EXPECT_EQ(rnic_iw_cm_state(listener), IW_CM_STATE_LISTEN);
        raise(connecting, IW_CM_EVENT_CONNECT_REPLY);
        EXPECT_EQ(outcome(0, connecting), "0 DESTROYING REPLY qp:ERR");
        raise(connected, IW_CM_EVENT_CLOSE);
        EXPECT_EQ(outcome(0, connected), "0 DESTROYING CLOSE");

        handler = [&](iw_cm_id* id, iw_cm_event& /*event*/) { return iw_cm_accept(id, param()) + 1; };
        raise(listener, IW_CM_EVENT_CONNECT_REQUEST);
        EXPECT_EQ(outcome(0, last_id), "0 DESTROYING REQUEST accept qp:ERR");
        EXPECT_EQ(manager().ids.size(), 1U);
    });
}

TEST_F(IwCm, BacklogBoundsUndeliveredRequestsAndNotUnansweredOnes) {
    with_provider([&] {
        for (const auto& [backlog, room] : {std::pair{0, 256}, std::pair{3, 3}}) {
            iw_cm_id* listener = create();
            ASSERT_EQ(iw_cm_listen(listener, backlog), 0);
            EXPECT_EQ(last_backlog, room);
            for (int round = 0; round < 2; ++round) {
                int taken = 0;
                while (queue(listener, {IW_CM_EVENT_CONNECT_REQUEST}) == 0) ++taken;
                EXPECT_EQ(taken, room);
                pause();
            }
        }
        trace.take();
        iw_cm_id* id = create();
        EXPECT_EQ(outcome(iw_cm_listen(id, -1), id), "EINVAL IDLE !");
    });
}

TEST_F(IwCm, ChildInheritsFromItsListenerAndEventsCarryCopies) {
    with_provider([&] {
        iw_cm_id* listener = reach(listening);
        std::string data = "hello";
        handler = [&](iw_cm_id* id, iw_cm_event& event) {
            EXPECT_NE(id, listener);
            EXPECT_EQ(id->device, listener->device);
            EXPECT_EQ(id->provider_data, &data);
            EXPECT_EQ(std::string(static_cast<char*>(event.private_data), event.private_data_len), "hello");
            EXPECT_EQ(std::pair(event.ord, event.ird), (std::pair<u8, u8>(3, 5)));
            return 0;
        };
        queue(listener, {IW_CM_EVENT_CONNECT_REQUEST, 0, {}, {}, data.data(), &data, 5, 3, 5});
        data[0] = 'j';
        pause();
        EXPECT_EQ(outcome(0, last_id), "0 CONN_RECV REQUEST");
        handler = {};

        iw_cm_conn_param given{"x", 1, 7, 9, param()->qpn};
        EXPECT_EQ(iw_cm_accept(last_id, &given), 0);
        EXPECT_EQ(std::pair(last_param.ord, last_param.ird), std::pair(7U, 9U));
        for (const auto type : {IW_CM_EVENT_ESTABLISHED, IW_CM_EVENT_DISCONNECT, IW_CM_EVENT_CLOSE})
            EXPECT_EQ(queue(last_id, {type}), 0);
        EXPECT_EQ(queue(last_id, {IW_CM_EVENT_CLOSE}), -ENOMEM);
        pause();
        EXPECT_EQ(outcome(0, last_id), "0 IDLE accept ESTABLISHED CLOSE");
    });
}

TEST_F(IwCm, DestroyWaitsForARunningHandlerAndNoneRunsAfterIt) {
    with_provider([&] {
        iw_cm_id* listener = reach(listening);
        handler = [&](iw_cm_id* /*id*/, iw_cm_event& /*event*/) {
            pause(50us);
            trace.add("returns");
            return 0;
        };
        queue(listener, {IW_CM_EVENT_CONNECT_REQUEST});
        raise(listener, IW_CM_EVENT_CONNECT_REQUEST);
        iw_destroy_cm_id(listener);
        pause();
        EXPECT_EQ(trace.take(), "REQUEST returns drop unlisten");
    });
}

TEST_F(IwCm, ReplyMayDestroyTheIdBeforeConnectReturns) {
    with_provider([&] {
        iw_cm_id* id = reach(fresh);
        handler = [](iw_cm_id* /*id*/, iw_cm_event& /*event*/) { return 1; };
        during_call = [&] { raise(id, IW_CM_EVENT_CONNECT_REPLY, -ECONNRESET); };
        const int result = iw_cm_connect(id, param());
        EXPECT_EQ(outcome(result, id), "0 DESTROYING connect REPLY");
        EXPECT_TRUE(manager().ids.empty());
    });
}

TEST_F(IwCm, WhatWouldHangLinuxInAHandlerIsDiagnosed) {
    with_provider([&] {
        iw_cm_id* listener = reach(listening);
        iw_cm_id* other = reach(sent);
        handler = [&](iw_cm_id* id, iw_cm_event& /*event*/) {
            for (iw_cm_id* own : {id, listener}) {
                iw_destroy_cm_id(own);
                EXPECT_THAT(warnings(), HasSubstr("must return non-zero instead"));
            }
            EXPECT_EQ(iw_cm_disconnect(other, 0), -EINVAL);
            EXPECT_THAT(warnings(), HasSubstr("a handler cannot wait"));
            iw_destroy_cm_id(other);
            EXPECT_THAT(warnings(), HasSubstr("it is broken off"));
            return 0;
        };
        raise(listener, IW_CM_EVENT_CONNECT_REQUEST);
        EXPECT_EQ(outcome(0, other), "0 DESTROYING REQUEST qp:ERR");
        EXPECT_EQ(outcome(0, last_id), "0 CONN_RECV");
    });
}

TEST_F(IwCm, IdLivesUntilTheProvidersLastReferenceWhichDestroyDoesNotAwait) {
    with_provider([&] {
        iw_cm_id* id = reach(destroyed);
        EXPECT_EQ(manager().ids.size(), 1U);
        EXPECT_THAT(host(0).driver()->cm_ids(), testing::IsEmpty());
        id->rem_ref(id);
        EXPECT_TRUE(manager().ids.empty());
        id->rem_ref(id);
        EXPECT_THAT(warnings(), HasSubstr("nobody holds a reference"));
    });
}

TEST_F(IwCm, HandleSilencesItsIdAtOnceAndDestroysItLater) {
    with_provider([&] {
        iw_cm_id* id = reach(sent);
        raise_later(id, IW_CM_EVENT_CONNECT_REPLY);
        const Time start = now();
        { const IwCmIdHandle owner{id}; }
        EXPECT_EQ(now(), start);
        pause();
        EXPECT_EQ(outcome(0, id), "0 DESTROYING qp:ERR");
    });
}

TEST_F(IwCm, OnRoceAnIdGivesAttributesButCannotListenAndALeakNamesItsPlace) {
    final_warnings =
        testing::ContainsRegex("never destroyed: 1 iw_cm id in IDLE, made at .*iw_cm_test.cpp:[0-9]+");
    run([&] {
        iw_cm_id* id = create();
        ib_qp_attr attr{.qp_state = IB_QPS_INIT};
        int mask = 0;
        EXPECT_EQ(iw_cm_init_qp_attr(id, &attr, &mask), 0);
        EXPECT_EQ(iw_cm_init_qp_attr(id, nullptr, &mask), -EINVAL);
        EXPECT_EQ(iw_cm_init_qp_attr(nullptr, &attr, &mask), -EINVAL);
        EXPECT_EQ(iw_cm_listen(id, 0), -EOPNOTSUPP);
        EXPECT_THAT(warnings(), HasSubstr("set nic.transport to iwarp"));
        EXPECT_EQ(PTR_ERR(iw_create_cm_id(nullptr, on_event, this)), -EINVAL);
    });
}

TEST_F(IwCm, QpStatesFollowSiw) {
    // By the present state; in each row by the state that is asked for, from RESET to ERR.
    const std::vector<std::pair<ib_qp_state, const char*>> rows{
        {IB_QPS_RESET, "RESET INIT INIT EINVAL RESET RESET ERR"},
        {IB_QPS_INIT, "RESET INIT INIT EINVAL INIT INIT ERR"},
        {IB_QPS_RTS, "RTS RTS RTS RTS SQD SQE ERR"},
        {IB_QPS_SQD, "RESET INIT SQD SQD SQD SQD ERR"},
        {IB_QPS_SQE, "SQE SQE SQE SQE SQE SQE ERR"},
        {IB_QPS_ERR, "ERR ERR ERR ERR ERR ERR ERR"}};
    with_provider([&] {
        param();
        for (const auto& [from, expected] : rows) {
            Trace reached;
            for (int wanted = IB_QPS_RESET; wanted <= IB_QPS_ERR; ++wanted) {
                last_qp().state = from;
                ib_qp_attr attr{.qp_state = ib_qp_state{wanted}};
                // Bits that the transition table would refuse are ignored.
                const int result = ib_modify_qp(qps.back(), &attr, IB_QP_STATE | IB_QP_QKEY | IB_QP_AV);
                reached.add(result == 0 ? core::name(last_qp().state) : strerrorname_np(-result));
            }
            EXPECT_EQ(reached.take(), expected) << core::name(from);
        }
        EXPECT_THAT(warnings(), testing::AllOf(HasSubstr("only a connect or an accept leads to RTS"),
                                               HasSubstr("stays in ERR")));
    });
}

TEST(IwCmRejectMessage, NeedsANegativeErrno) {
    EXPECT_STREQ(iwcm_reject_msg(-ECONNRESET), "reset by remote host");
    EXPECT_STREQ(iwcm_reject_msg(-ECONNREFUSED), "refused by remote application");
    EXPECT_STREQ(iwcm_reject_msg(-ETIMEDOUT), "setup timeout");
    for (const int other : {0, ECONNRESET, ECONNREFUSED, ETIMEDOUT, -EINVAL})
        EXPECT_STREQ(iwcm_reject_msg(other), "unrecognized reason");
}

}  // namespace
}  // namespace rnicsim::cm_test
