// Completion queues and their channels.
#include <array>

#include "testbench/exec/verbs/convert.h"
#include "testbench/exec/verbs/handlers.h"

namespace rnicsim::exec::verbs {
namespace {

int create_channel(const Asked& asked, const None& /*arguments*/, Made& made) {
    const auto channel = std::make_shared<Channel>(asked.process.make_flag());
    asked.call.give = channel->events.fd();
    made.handle = asked.add(channel);
    return 0;
}

int get_cq_event(const Asked& asked, const None& /*arguments*/, u64& cookie) {
    const auto channel = asked.find<Channel>(asked.subject);
    if (!channel) return -EINVAL;
    const std::optional<Cq*> cq = channel->events.pop();
    if (!cq) return -EAGAIN;
    ++(*cq)->taken.completions;
    cookie = (*cq)->cookie;
    return 0;
}

void on_completion(ib_cq* /*queue*/, void* context) {
    auto* cq = static_cast<Cq*>(context);
    if (cq->channel) cq->channel->events.push(cq);
}

void on_cq_event(ib_event* event, void* context) { static_cast<Cq*>(context)->report(event->event); }

int create_cq(const Asked& asked, const CqShape& shape, Made& made) {
    const auto cq = std::make_shared<Cq>(asked.device);
    cq->cookie = shape.cookie;
    cq->channel = asked.find<Channel>(shape.channel);
    if (shape.channel != 0 && !cq->channel) return -EINVAL;
    const ib_cq_init_attr attr{shape.entries, shape.vector,
                               shape.timestamps ? u32{IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION} : 0};
    ib_cq* queue = ib_create_cq(asked.device.ib, on_completion, on_cq_event, cq.get(), &attr);
    if (const int error = asked.add(queue, made.handle, cq)) return error;
    if (cq->channel) ++cq->channel->users;
    made.number = static_cast<u32>(queue->cqe);
    return 0;
}

int resize_cq(const Asked& asked, const int& entries, int& result) {
    ib_cq* cq = asked.ib<Cq>();
    if (const int error = ib_resize_cq(cq, entries)) return error;
    result = cq->cqe;
    return 0;
}

int moderate_cq(const Asked& asked, const ibv_moderate_cq& moderation, None& /*result*/) {
    return rdma_set_cq_moderation(asked.ib<Cq>(), moderation.cq_count, moderation.cq_period);
}

int poll_cq(const Asked& asked, const u32& room, None& /*result*/) {
    std::array<ib_wc, most_polled> polled;
    const int count =
        ib_poll_cq(asked.ib<Cq>(), static_cast<int>(std::min(room, most_polled)), polled.data());
    if (count < 0) return count;
    for (const ib_wc& wc : std::span(polled.data(), static_cast<std::size_t>(count)))
        asked.append(Completion{to_user(wc), wc.timestamp});
    if (count > 0) return 0;
    // The poll took time, in which a completion may have come or the CQ gone.
    const auto cq = asked.find<Cq>(asked.subject);
    asked.call.idle = cq && rnic_cq_is_empty(cq->ib);
    if (asked.call.idle) asked.device.await(*cq, asked.process);
    return 0;
}

int notify_cq(const Asked& asked, const bool& solicited_only, None& /*result*/) {
    return ib_req_notify_cq(asked.ib<Cq>(), solicited_only ? IB_CQ_SOLICITED : IB_CQ_NEXT_COMP);
}

}  // namespace

void add_completions(Handlers& handlers) {
    handlers.on<CreateChannel>(create_channel);
    handlers.on<GetCqEvent>(get_cq_event);
    handlers.on<CreateCq>(create_cq);
    handlers.on<ResizeCq>(resize_cq);
    handlers.on<ModerateCq>(moderate_cq);
    handlers.on<PollCq>(poll_cq);
    handlers.on<NotifyCq>(notify_cq);
}

}  // namespace rnicsim::exec::verbs
