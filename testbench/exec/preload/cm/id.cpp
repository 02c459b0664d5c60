// The device, and an id from its making to its route.
#include "testbench/exec/preload/cm/id.h"

#include <unistd.h>

#include <fcntl.h>
#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <utility>

namespace rnicsim::preload::cm {
namespace {

// Never destroyed, since threads may use ids while the process exits.
std::map<ucm::Handle, Id*>& all_ids() {
    static auto* ids = new std::map<ucm::Handle, Id*>;
    return *ids;
}

Id& enlist(ucm::Handle handle, const rdma_cm_id& fields) {
    auto* id = new Id{fields};
    id->handle = handle;
    const std::lock_guard guard(lock);
    return *(all_ids()[handle] = id);
}

std::mutex device_lock;

int open_device(Device& made) {
    ibv_device** list = attached() ? ibv_get_device_list(nullptr) : nullptr;
    if (list == nullptr) return ENODEV;
    made = {list[0] != nullptr ? ibv_open_device(list[0]) : nullptr};
    ibv_free_device_list(list);
    if (made.context == nullptr) return ENODEV;
    ibv_device_attr limits{};
    int error = ibv_query_device(made.context, &limits);
    if (error == 0 && (made.pd = ibv_alloc_pd(made.context)) == nullptr) error = errno;
    if (error != 0) ibv_close_device(made.context);
    made.most_responder_resources = static_cast<std::uint8_t>(std::min(limits.max_qp_rd_atom, 0xff));
    made.most_initiator_depth = static_cast<std::uint8_t>(std::min(limits.max_qp_init_rd_atom, 0xff));
    return error;
}

void await_acknowledgements(Id& id) {
    std::unique_lock guard(lock);
    id.acknowledged.wait(guard, [&] { return id.unacknowledged == 0; });
}

__be16 port_of(const sockaddr_storage& address) {
    sockaddr_in either{};  // the port lies at the same place in both families
    std::memcpy(&either, &address, sizeof either);
    return address.ss_family == AF_INET || address.ss_family == AF_INET6 ? either.sin_port : 0;
}

template <class Value>
int set_option(rdma_cm_id* id, ucm::Option option, const void* given, std::size_t length) {
    Value value{};
    if (length != sizeof value) return EINVAL;
    if (given == nullptr) return EFAULT;
    std::memcpy(&value, given, sizeof value);
    return call(ucm::SetOption{{}, own(id).handle, option, value}).error;
}

}  // namespace

Device* device() {
    static Device shared;
    // A forked child opens its own, since the parent's ends with the parent.
    static pid_t owner = 0;
    const std::lock_guard guard(device_lock);
    if (owner != getpid() && result(open_device(shared)) != 0) return nullptr;
    owner = getpid();
    return &shared;
}

ibv_xrcd* shared_xrcd() {
    Device* shared = device();
    if (shared == nullptr) return nullptr;
    const std::lock_guard guard(device_lock);
    ibv_xrcd_init_attr anonymous{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
    if (shared->xrcd == nullptr) shared->xrcd = ibv_open_xrcd(shared->context, &anonymous);
    return shared->xrcd;
}

void Id::learn(const ucm::Route& known) {
    route.addr.src_storage = known.source;
    route.addr.dst_storage = known.destination;
    if (known.has_path) {
        path = known.path;
        route.path_rec = &path;
        route.num_paths = 1;
    }
    const Device* shared = known.port != 0 ? device() : nullptr;
    if (shared == nullptr) return;
    route.addr.addr.ibaddr = {known.sgid, known.dgid, 0xffff};
    port_num = known.port;
    if (verbs == nullptr) pd = shared->pd;
    verbs = shared->context;
}

std::optional<sockaddr_storage> stored(const sockaddr* address) {
    if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) return {};
    sockaddr_storage copy{};
    std::memcpy(&copy, address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
    return copy;
}

int create_id(rdma_event_channel* channel, void* context, rdma_port_space space, ibv_qp_type type,
              rdma_cm_id*& made) {
    const bool synchronous = channel == nullptr;
    if (synchronous && (channel = rdma_create_event_channel()) == nullptr) return errno;
    const ucm::Made reply = call(ucm::CreateId{{}, handle_of(channel), space, type});
    if (reply.error != 0) {
        if (synchronous) rdma_destroy_event_channel(channel);
        return reply.error;
    }
    Id& id = enlist(reply.handle, {.channel = channel, .context = context, .ps = space, .qp_type = type});
    id.synchronous = synchronous;
    made = &id;
    return 0;
}

Id& adopt_request(const Id& listener, ucm::Handle handle) {
    return enlist(handle, {.channel = listener.channel,
                           .context = listener.context,
                           .ps = listener.ps,
                           .qp_type = listener.qp_type});
}

Id* find_id(ucm::Handle handle) {
    const auto found = all_ids().find(handle);
    return found != all_ids().end() ? found->second : nullptr;
}

RNICSIM_EXPORT ibv_context** rdma_get_devices(int* num_devices) {
    const Device* shared = device();
    if (num_devices != nullptr) *num_devices = shared != nullptr ? 1 : 0;
    return shared != nullptr ? new ibv_context* [2] { shared->context, nullptr } : nullptr;
}

RNICSIM_EXPORT void rdma_free_devices(ibv_context** list) { delete[] list; }

RNICSIM_EXPORT int rdma_create_id(rdma_event_channel* channel, rdma_cm_id** id, void* context,
                                  rdma_port_space ps) {
    const bool datagrams = ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB;
    return result(create_id(channel, context, ps, datagrams ? IBV_QPT_UD : IBV_QPT_RC, *id));
}

RNICSIM_EXPORT int rdma_destroy_id(rdma_cm_id* id) {
    if (const int error = call(ucm::DestroyId{{}, own(id).handle}).error) return result(error);
    const std::unique_ptr<Id> doomed(&own(id));
    {
        const std::lock_guard guard(lock);
        all_ids().erase(doomed->handle);
    }
    drop_event(*doomed);
    await_acknowledgements(*doomed);
    if (doomed->synchronous) rdma_destroy_event_channel(id->channel);
    return 0;
}

RNICSIM_EXPORT int rdma_migrate_id(rdma_cm_id* id, rdma_event_channel* channel) {
    Id& moved = own(id);
    const bool synchronous = channel == nullptr;
    if (synchronous && moved.synchronous) return result(EINVAL);
    if (synchronous && (channel = rdma_create_event_channel()) == nullptr) return -1;
    if (const int error = call(ucm::Migrate{{}, moved.handle, handle_of(channel)}).error) {
        if (synchronous) rdma_destroy_event_channel(channel);
        return result(error);
    }
    if (moved.synchronous) {
        drop_event(moved);
        rdma_destroy_event_channel(id->channel);
    }
    moved.synchronous = synchronous;
    id->channel = channel;
    await_acknowledgements(moved);
    return 0;
}

RNICSIM_EXPORT int rdma_set_option(rdma_cm_id* id, int level, int optname, void* optval, size_t optlen) {
    using ucm::Option;
    if (level == RDMA_OPTION_IB && optname == RDMA_OPTION_IB_PATH) return result(EOPNOTSUPP);
    switch (level == RDMA_OPTION_ID ? optname : -1) {
        case RDMA_OPTION_ID_TOS:
            return result(set_option<std::uint8_t>(id, Option::type_of_service, optval, optlen));
        case RDMA_OPTION_ID_REUSEADDR:
            return result(set_option<int>(id, Option::reuse_address, optval, optlen));
        case RDMA_OPTION_ID_AFONLY:
            return result(set_option<int>(id, Option::one_family, optval, optlen));
        case RDMA_OPTION_ID_ACK_TIMEOUT:
            return result(set_option<std::uint8_t>(id, Option::ack_timeout, optval, optlen));
        default:
            return result(ENOSYS);
    }
}

RNICSIM_EXPORT int rdma_bind_addr(rdma_cm_id* id, sockaddr* addr) {
    const std::optional<sockaddr_storage> address = stored(addr);
    if (!address) return result(EINVAL);
    const ucm::Routed reply = call(ucm::Bind{{}, own(id).handle, *address});
    if (reply.error == 0) own(id).learn(reply.route);
    return result(reply.error);
}

RNICSIM_EXPORT int rdma_resolve_addr(rdma_cm_id* id, sockaddr* src_addr, sockaddr* dst_addr, int timeout_ms) {
    const std::optional<sockaddr_storage> source =
        src_addr != nullptr ? stored(src_addr) : sockaddr_storage{};
    const std::optional<sockaddr_storage> destination = stored(dst_addr);
    if (!source || !destination) return result(EINVAL);
    // Before the request, since another thread may take the event at once.
    const sockaddr_storage before = std::exchange(id->route.addr.dst_storage, *destination);
    const int error = call(ucm::ResolveAddress{{}, own(id).handle, *source, *destination, timeout_ms}).error;
    if (error == 0) return result(await_outcome(own(id), 0));
    id->route.addr.dst_storage = before;
    return result(error);
}

RNICSIM_EXPORT int rdma_resolve_route(rdma_cm_id* id, int timeout_ms) {
    return result(await_outcome(own(id), call(ucm::ResolveRoute{{}, own(id).handle, timeout_ms}).error));
}

RNICSIM_EXPORT __be16 rdma_get_src_port(rdma_cm_id* id) { return port_of(id->route.addr.src_storage); }
RNICSIM_EXPORT __be16 rdma_get_dst_port(rdma_cm_id* id) { return port_of(id->route.addr.dst_storage); }

}  // namespace rnicsim::preload::cm
