#include "testbench/exec/cm/session.h"

#include <algorithm>

#include "testbench/exec/cm/translate.h"

namespace rnicsim::exec::ucm {

// With the pid in it, what a forked child has inherited is none of its own.
Handle Session::next_handle() { return Handle{static_cast<std::uint32_t>(program_.pid())} << 32U | ++made_; }

void Session::release() {
    while (!ids_.empty()) destroy_id(ids_.begin()->first);
}

Handle Session::open_channel(int& descriptor) {
    const Handle handle = next_handle();
    descriptor = channels_.try_emplace(handle, program_).first->second.flag.fd();
    return handle;
}

int Session::close_channel(Handle channel) {
    if (channels_.erase(channel) == 0) return -EBADF;
    const auto uses_it = [channel](const auto& entry) { return entry.second.channel == channel; };
    for (auto left = ids_.end(); (left = std::find_if(ids_.begin(), ids_.end(), uses_it)) != ids_.end();)
        destroy_id(left->first);
    return 0;
}

void Session::put(Handle channel, const Event& event) {
    const auto found = channels_.find(channel);
    if (found == channels_.end()) return;
    found->second.events.push_back(event);
    found->second.flag.set(true);
}

template <class Wanted>
std::deque<Event> Session::withdraw(Handle channel, const Wanted& wanted) {
    std::deque<Event> taken;
    const auto found = channels_.find(channel);
    if (found == channels_.end()) return taken;
    std::deque<Event>& events = found->second.events;
    std::copy_if(events.begin(), events.end(), std::back_inserter(taken), wanted);
    std::erase_if(events, wanted);
    found->second.flag.set(!events.empty());
    return taken;
}

int Session::take_event(Handle channel, Event& event, Route& route) {
    const auto found = channels_.find(channel);
    if (found == channels_.end()) return -EBADF;
    std::deque<Event>& events = found->second.events;
    if (events.empty()) return -EAGAIN;
    event = events.front();
    events.pop_front();
    found->second.flag.set(!events.empty());
    if (Id* listener = event.child != 0 ? find(event.id) : nullptr) ++listener->backlog;
    const Id* subject = find(event.child != 0 ? event.child : event.id);
    if (subject != nullptr && subject->cm != nullptr) route = route_of(*subject->cm);
    return 0;
}

void Session::drop_events_of_group(const Id& id, std::uint64_t group) {
    withdraw(id.channel, [&](const Event& event) { return event.id == id.handle && event.group == group; });
}

Session::Id& Session::add_id(Handle channel, rdma_cm_id& cm) {
    const Handle handle = next_handle();
    Id& id = ids_.emplace(handle, Id{*this, handle, channel, &cm}).first->second;
    cm.context = &id;
    return id;
}

int Session::create_id(Handle channel, rdma_ucm_port_space space, ib_qp_type type, Handle& made) {
    if (!channels_.contains(channel)) return -EBADF;
    rdma_cm_id* cm = rdma_create_id(rdma_dev_net(program_.host().device()), on_event, nullptr, space, type);
    if (!IS_ERR(cm)) made = add_id(channel, *cm).handle;
    return PTR_ERR_OR_ZERO(cm);
}

Session::Id* Session::find(Handle handle) {
    const auto found = ids_.find(handle);
    return found != ids_.end() ? &found->second : nullptr;
}

int Session::destroy_id(Handle handle) {
    // The node keeps the id's memory for its handler.
    const auto node = ids_.extract(handle);
    if (node.empty()) return -ENOENT;
    const Id& id = node.mapped();
    rdma_destroy_id(id.cm);
    for (const Event& unseen : withdraw(id.channel, [&](const Event& event) { return event.id == handle; })) {
        if (unseen.child != 0) destroy_id(unseen.child);
    }
    return 0;
}

int Session::migrate(Handle handle, Handle channel) {
    Id* id = find(handle);
    if (id == nullptr) return -ENOENT;
    if (!channels_.contains(channel)) return -EBADF;
    const Handle old = std::exchange(id->channel, channel);
    for (const Event& event : withdraw(old, [&](const Event& each) { return each.id == handle; })) {
        if (Id* child = find(event.child)) child->channel = channel;
        put(channel, event);
    }
    return 0;
}

// A result other than 0 destroys `cm`.
int Session::on_event(rdma_cm_id* cm, rdma_cm_event* event) {
    Id& id = *static_cast<Id*>(cm->context);
    Event report = event_of(*cm, *event);
    report.id = id.handle;
    if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        if (id.backlog == 0) return -ENOMEM;
        --id.backlog;
        Id& child = id.session.add_id(id.channel, *cm);
        child.heard = false;
        report.child = child.handle;
    }
    if (id.heard) id.session.put(id.channel, report);
    if (event->event != RDMA_CM_EVENT_DEVICE_REMOVAL) return 0;
    // The removal does not wait for the program.
    id.cm = nullptr;
    return -ENODEV;
}

}  // namespace rnicsim::exec::ucm
