// rdma_cm on RoCE while its messages are lost, repeated and delayed.
#include <set>

#include "cm/tests/roce_end.h"

namespace rnicsim::roce_bench {
namespace {

enum class Course { accept, accept_slowly, establish_slowly, reject, both_disconnect, sidr };

// Serves whatever comes, until the network has long been silent. Returns how many connections carried data.
int serve(End& server, const End& client, Course course) {
    int verified = 0;
    std::set<rdma_cm_id*> open;
    while (server.events.has_mail(1300s)) {
        const Notice notice = server.events.take();
        if (notice.event != RDMA_CM_EVENT_CONNECT_REQUEST && !open.contains(notice.id)) continue;
        server.id = notice.id;
        if (notice.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
            if (course == Course::accept_slowly) server.host.sleep(10s);
            // One UD QP serves all.
            if (course != Course::reject && (course != Course::sidr || server.qp == nullptr)) {
                server.create_qp();
                server.receive();
            }
            if (course != Course::reject && rdma_accept(server.id, &server.param) == 0) {
                open.insert(notice.id);
            } else {
                server.destroy(server.id);
            }
        } else if (notice.event == RDMA_CM_EVENT_ESTABLISHED) {
            if (course != Course::both_disconnect) continue;
            verified += server.gets(client) ? 1 : 0;
            must(rdma_disconnect(server.id));
        } else {
            if (notice.event == RDMA_CM_EVENT_DISCONNECTED) verified += server.gets(client) ? 1 : 0;
            EXPECT_TRUE(notice.event != RDMA_CM_EVENT_DISCONNECTED || notice.status == 0);
            server.destroy(server.id);
            open.erase(notice.id);
        }
    }
    if (course == Course::sidr) return server.gets(client, 100) ? 1 : 0;
    EXPECT_THAT(open, testing::IsEmpty());
    return verified;
}

void call(End& client, Course course) {
    client.create_qp(course != Course::establish_slowly);
    must(rdma_connect(client.id, &client.param));
    if (course == Course::reject) {
        EXPECT_EQ(client.expect(RDMA_CM_EVENT_REJECTED).status, 28);
        return;
    }
    if (course == Course::sidr) return client.send(100, client.expect(RDMA_CM_EVENT_ESTABLISHED).param.ud);
    if (course == Course::establish_slowly) {
        client.expect(RDMA_CM_EVENT_CONNECT_RESPONSE);
        client.host.sleep(10s);
        client.bring_up();
        must(rdma_establish(client.id));
    } else {
        client.expect(RDMA_CM_EVENT_ESTABLISHED);
    }
    client.send();
    must(rdma_disconnect(client.id));
    EXPECT_EQ(client.expect(RDMA_CM_EVENT_DISCONNECTED).status, 0);
    must(rdma_disconnect(client.id));
}

class CmFault : public RoceCm, public testing::WithParamInterface<Course> {};

TEST_P(CmFault, EachMessageLostDuplicatedOrDelayedEndsWell) {
    const Course course = GetParam();
    const std::string sound = scenario;
    // Delays add up. They reach past the next message, past a retry, and past the whole connection.
    for (const auto& [fault, delay, times] : {std::tuple("drop", "", 1),
                                              {"duplicate", "", 1},
                                              {"reorder", ", delay: 200us", 1},
                                              {"reorder", ", delay: 1s", 5},
                                              {"reorder", ", delay: 1s", 20}}) {
        for (const int sender : {0, 1}) {
            int number = 0;
            for (u64 struck = 1; struck != 0;) {
                const std::string rule =
                    fmt::format("\n- {}: {{from: {}, opcode: UD_SEND_ONLY, qp: 1, packets: [{}]{}}}", fault,
                                sender, ++number, delay);
                scenario = sound + "\nfaults:";
                for (int i = 0; i < times; ++i) scenario += rule;
                SCOPED_TRACE(fmt::format("{} times{}", times, rule));
                with_route(
                    [&](End& client, End& server) {
                        client.host.spawn([&](Host& /*host*/) { call(client, course); });
                        EXPECT_EQ(serve(server, client, course), course == Course::reject ? 0 : 1);
                    },
                    course == Course::sidr ? IB_QPT_UD : IB_QPT_RC);
                struck = 0;
                for (const auto& [name, value] : results.counters) {
                    if (name.ends_with("by_fault") || name.ends_with(".duplicated") ||
                        name.ends_with(".reordered"))
                        struck += value;
                }
            }
            EXPECT_GT(number, 1);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(, CmFault,
                         testing::Values(Course::accept, Course::accept_slowly, Course::establish_slowly,
                                         Course::reject, Course::both_disconnect, Course::sidr));

}  // namespace
}  // namespace rnicsim::roce_bench
