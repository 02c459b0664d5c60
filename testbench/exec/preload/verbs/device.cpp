// The device list, contexts and asynchronous events.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>

#include "testbench/exec/preload/verbs/objects.h"

namespace rnicsim::preload::verbs {
namespace {

struct Device {
    ibv_device device;
    // libmlx5 and libefa look behind an ibv_device to recognise their own.
    std::byte zeroes[256];
    std::uint64_t guid;
};

// What a context's cmd_fd holds, so that it can be passed to ibv_import_device.
struct Ticket {
    static constexpr std::uint64_t valid = 0x726e696373696d01;

    std::uint64_t magic;
    std::uint32_t host;
    std::uint32_t context;
    std::uint32_t origin;
};

// A path that needs no redirection serves every way of reading it.
void set_sysfs_path(char (&path)[IBV_SYSFS_PATH_MAX], const char* folder, const char* name) {
    for (const char* root : {host_directory(), ""}) {
        if (std::snprintf(path, sizeof path, "%s/sys/class/%s/%s", root, folder, name) < int{sizeof path})
            return;
    }
}

// Null if the host has none. Programs compare these pointers, and keep them after the list is freed.
ibv_device* the_device() {
    static Device only;
    static std::mutex filling;
    if (!attached()) return nullptr;
    const auto [error, facts] = call(DescribeDevice{});
    if (error != 0) return nullptr;
    const std::lock_guard lock(filling);
    ibv_device& device = only.device;
    if (device.name[0] != 0) return &device;
    only.guid = facts.guid;
    device.node_type = facts.iwarp ? IBV_NODE_RNIC : IBV_NODE_CA;
    device.transport_type = facts.iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
    std::memcpy(device.name, facts.name, sizeof device.name);
    std::strcpy(device.dev_name, "uverbs0");
    set_sysfs_path(device.dev_path, "infiniband_verbs", "uverbs0");
    set_sysfs_path(device.ibdev_path, "infiniband", facts.name);
    return &device;
}

// With a ticket of zeroes the context is a new one.
ibv_context* open_context(ibv_device* device, const Ticket& shared) {
    Extras extras;
    const auto [error, opened] = call(OpenDevice{{shared.context}}, extras);
    if (error != 0) return refuse_to_make(error);
    auto* made = new Context{opened.context, shared.context != 0 ? shared.origin : opened.context};
    verbs_context& extended = made->extended;
    extended.sz = sizeof extended;
    extended.context = {.device = device,
                        .cmd_fd = -1,
                        .async_fd = extras.fd,
                        .num_comp_vectors = opened.comp_vectors,
                        .abi_compat = __VERBS_ABI_IS_EXTENDED};
    add_query_operations(extended);
    add_memory_operations(extended);
    add_cq_operations(extended);
    add_srq_operations(extended);
    add_qp_operations(extended);
    add_post_operations(extended);
    return &extended.context;
}

bool issue_ticket(ibv_context* context) {
    const Context& own = Context::of(context);
    const Ticket ticket{Ticket::valid, host_index(), own.number, own.origin};
    context->cmd_fd = memfd_create("uverbs0", MFD_CLOEXEC);
    return context->cmd_fd >= 0 && pwrite(context->cmd_fd, &ticket, sizeof ticket, 0) == sizeof ticket;
}

enum class About { cq, qp, srq, port };

About about(ibv_event_type type) {
    switch (type) {
        case IBV_EVENT_CQ_ERR:
            return About::cq;
        case IBV_EVENT_QP_FATAL:
        case IBV_EVENT_QP_REQ_ERR:
        case IBV_EVENT_QP_ACCESS_ERR:
        case IBV_EVENT_COMM_EST:
        case IBV_EVENT_SQ_DRAINED:
        case IBV_EVENT_PATH_MIG:
        case IBV_EVENT_PATH_MIG_ERR:
        case IBV_EVENT_QP_LAST_WQE_REACHED:
            return About::qp;
        case IBV_EVENT_SRQ_ERR:
        case IBV_EVENT_SRQ_LIMIT_REACHED:
            return About::srq;
        default:
            return About::port;
    }
}

}  // namespace

RNICSIM_EXPORT ibv_device** ibv_get_device_list(int* num_devices) {
    ibv_device* device = the_device();
    if (num_devices != nullptr) *num_devices = device != nullptr ? 1 : 0;
    return new ibv_device* [2] { device, nullptr };
}

RNICSIM_EXPORT void ibv_free_device_list(ibv_device** list) { delete[] list; }

RNICSIM_EXPORT const char* ibv_get_device_name(ibv_device* device) { return device->name; }

RNICSIM_EXPORT int ibv_get_device_index(ibv_device* /*device*/) { return 0; }

RNICSIM_EXPORT __be64 ibv_get_device_guid(ibv_device* device) {
    return reinterpret_cast<Device*>(device)->guid;
}

RNICSIM_EXPORT ibv_context* ibv_open_device(ibv_device* device) {
    ibv_context* context = open_context(device, {});
    if (context == nullptr || (issue_ticket(context) && context->async_fd >= 0)) return context;
    ibv_close_device(context);
    return refuse_to_make(EMFILE);
}

RNICSIM_EXPORT ibv_context* ibv_import_device(int cmd_fd) {
    Ticket ticket{};
    ibv_device* device = the_device();
    if (device == nullptr || pread(cmd_fd, &ticket, sizeof ticket, 0) != sizeof ticket ||
        ticket.magic != Ticket::valid || ticket.host != host_index())
        return refuse_to_make(EINVAL);
    ibv_context* context = open_context(device, ticket);
    if (context != nullptr) context->cmd_fd = cmd_fd;
    return context;
}

RNICSIM_EXPORT int ibv_close_device(ibv_context* context) {
    ask<CloseDevice>(context);
    close(context->cmd_fd);
    close(context->async_fd);
    delete &Context::of(context);
    return 0;
}

RNICSIM_EXPORT int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
    AsyncEvent taken{};
    if (!take_event<GetAsyncEvent>(context, context->async_fd, "an asynchronous event", taken)) return -1;
    *event = {.event_type = taken.type};
    switch (about(taken.type)) {
        case About::cq:
            event->element.cq = reinterpret_cast<ibv_cq*>(taken.element);
            break;
        case About::qp:
            event->element.qp = reinterpret_cast<ibv_qp*>(taken.element);
            break;
        case About::srq:
            event->element.srq = reinterpret_cast<ibv_srq*>(taken.element);
            break;
        case About::port:
            event->element.port_num = static_cast<int>(taken.element);
    }
    return 0;
}

RNICSIM_EXPORT void ibv_ack_async_event(ibv_async_event* event) {
    const auto& element = event->element;
    switch (about(event->event_type)) {
        case About::cq:
            return acknowledge(element.cq, element.cq->async_events_completed, 1);
        case About::qp:
            return acknowledge(element.qp, element.qp->events_completed, 1);
        case About::srq:
            return acknowledge(element.srq, element.srq->events_completed, 1);
        case About::port:
            return;
    }
}

}  // namespace rnicsim::preload::verbs
