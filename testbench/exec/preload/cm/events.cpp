// Event channels, and what the library does about an event before the program sees it.
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "testbench/exec/preload/cm/id.h"

namespace rnicsim::preload::cm {
namespace {

// While it exists, the id that it came for cannot be destroyed.
struct Event : rdma_cm_event {
    explicit Event(Id& to) : rdma_cm_event{&to}, owner(to) { ++owner.unacknowledged; }
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;
    ~Event() {
        const std::lock_guard guard(lock);
        if (--owner.unacknowledged == 0) owner.acknowledged.notify_all();
    }

    Id& owner;
    ucm::PrivateData data{};
};

void let_go(Channel* channel) {
    {
        const std::lock_guard guard(lock);
        if (--channel->users != 0) return;
    }
    call(ucm::CloseChannel{{}, channel->handle});
    close(channel->fd);
    delete channel;
}

// As with a file in Linux, a thread that waits on a channel goes on waiting when another destroys it.
class ChannelUse {
public:
    explicit ChannelUse(Channel* channel) : channel_(channel) {
        const std::lock_guard guard(lock);
        ++channel_->users;
    }
    ChannelUse(const ChannelUse&) = delete;
    ChannelUse& operator=(const ChannelUse&) = delete;
    // Closing is a cancellation point.
    ~ChannelUse() noexcept(false) { let_go(channel_); }

private:
    Channel* channel_;
};

void fill(Event& event, const ucm::Event& report) {
    const ucm::Terms& terms = report.terms;
    event.event = static_cast<rdma_cm_event_type>(report.type);
    event.status = report.status;
    event.data = terms.data;
    const void* data = terms.data.length != 0 ? event.data.bytes.data() : nullptr;
    if (event.owner.datagrams()) {
        event.param.ud = {data, terms.data.length, report.path, terms.qp_num, report.qkey};
    } else {
        event.param.conn = {.private_data = data,
                            .private_data_len = terms.data.length,
                            .responder_resources = terms.responder_resources,
                            .initiator_depth = terms.initiator_depth,
                            .flow_control = terms.flow_control,
                            .retry_count = terms.retry_count,
                            .rnr_retry_count = terms.rnr_retry_count,
                            .srq = terms.srq,
                            .qp_num = terms.qp_num};
    }
}

bool take_request(Event& event, const ucm::Taken& taken) {
    Id& child = adopt_request(event.owner, taken.event.child);
    child.learn(taken.route);
    child.peer_ece = taken.event.terms.ece;
    child.responder_resources = taken.event.terms.responder_resources;
    child.initiator_depth = taken.event.terms.initiator_depth;
    event.listen_id = &event.owner;
    event.id = &child;
    if (child.verbs != nullptr && (!event.owner.synchronous || rdma_migrate_id(&child, nullptr) == 0))
        return true;
    rdma_destroy_id(&child);
    return false;
}

void take_response(Event& event, ucm::Ece peer) {
    Id& id = event.owner;
    id.peer_ece = peer;
    if (id.qp == nullptr) return;
    event.status = result(conclude_connection(id));
    id.failed = event.status != 0;
    event.event = id.failed ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
}

// False if the program is not to see it.
bool act_on(Event& event, const ucm::Taken& taken) {
    Id& id = event.owner;
    switch (event.event) {
        case RDMA_CM_EVENT_ADDR_RESOLVED:
        case RDMA_CM_EVENT_ROUTE_RESOLVED:
            id.learn(taken.route);
            return true;
        case RDMA_CM_EVENT_CONNECT_REQUEST:
            return take_request(event, taken);
        case RDMA_CM_EVENT_CONNECT_RESPONSE:
            take_response(event, taken.event.terms.ece);
            return true;
        case RDMA_CM_EVENT_REJECTED:
            move_qp(id, IBV_QPS_ERR);
            return !id.failed;
        case RDMA_CM_EVENT_DISCONNECTED:
            return !id.failed;
        case RDMA_CM_EVENT_MULTICAST_JOIN:
        case RDMA_CM_EVENT_MULTICAST_ERROR:
            return enter_group(id, taken.event.group, event);
        default:
            return true;
    }
}

// Null if another thread has destroyed the id meanwhile, or the event is not for the program.
std::unique_ptr<Event> receive(const ucm::Taken& taken) {
    std::unique_ptr<Event> event;
    {
        const std::lock_guard guard(lock);
        if (Id* id = find_id(taken.event.id)) event = std::make_unique<Event>(*id);
    }
    if (!event) {
        if (taken.event.child != 0) call(ucm::DestroyId{{}, taken.event.child});
        return nullptr;
    }
    fill(*event, taken.event);
    return act_on(*event, taken) ? std::move(event) : nullptr;
}

int next_event(Channel& channel, rdma_cm_event*& event) {
    const ChannelUse use(&channel);
    for (;;) {
        const ucm::Taken taken = call(ucm::TakeEvent{{}, channel.handle});
        if (taken.error != 0) {
            const int error =
                taken.error == EAGAIN ? await_readable(channel.fd, "an rdma_cm event") : taken.error;
            if (error != 0) return error;
        } else if (std::unique_ptr<Event> received = receive(taken)) {
            event = received.release();
            return 0;
        }
    }
}

}  // namespace

void drop_event(Id& id) { delete static_cast<Event*>(std::exchange(id.event, nullptr)); }

int await_outcome(Id& id, int error) {
    if (error != 0 || !id.synchronous) return error;
    drop_event(id);
    if (const int failure = next_event(*static_cast<Channel*>(id.channel), id.event)) return failure;
    return id.event->event == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED : std::abs(id.event->status);
}

RNICSIM_EXPORT rdma_event_channel* rdma_create_event_channel() {
    if (device() == nullptr) return nullptr;
    Extras extras;
    const ucm::Handle handle = call(ucm::OpenChannel{}, extras).handle;
    if (extras.fd >= 0) return new Channel{{extras.fd}, handle};
    call(ucm::CloseChannel{{}, handle});
    errno = EMFILE;
    return nullptr;
}

RNICSIM_EXPORT void rdma_destroy_event_channel(rdma_event_channel* channel) {
    let_go(static_cast<Channel*>(channel));
}

RNICSIM_EXPORT int rdma_get_cm_event(rdma_event_channel* channel, rdma_cm_event** event) {
    if (channel == nullptr || event == nullptr) return result(EINVAL);
    return result(next_event(*static_cast<Channel*>(channel), *event));
}

RNICSIM_EXPORT int rdma_ack_cm_event(rdma_cm_event* event) {
    if (event == nullptr) return result(EINVAL);
    delete static_cast<Event*>(event);
    return 0;
}

}  // namespace rnicsim::preload::cm
