#include <algorithm>
#include <cstring>

#include "testbench/exec/preload/cm/id.h"

namespace rnicsim::preload::cm {
namespace {

template <class Wanted>
std::optional<Group> remove_group(Id& id, const Wanted& wanted) {
    const std::lock_guard guard(lock);
    const auto found = std::find_if(id.groups.begin(), id.groups.end(), wanted);
    if (found == id.groups.end()) return {};
    const Group group = *found;
    id.groups.erase(found);
    return group;
}

int join_group(Id& id, const sockaddr* given, bool send_only, void* context) {
    const std::optional<sockaddr_storage> address = stored(given);
    if (!address) return EINVAL;
    std::uint64_t number = 0;
    {
        const std::lock_guard guard(lock);
        number = ++id.joins;
        id.groups.push_back({*address, context, send_only, number});
    }
    const int error = call(ucm::Join{{}, id.handle, *address, send_only, number}).error;
    if (error != 0) remove_group(id, [number](const Group& group) { return group.number == number; });
    return await_outcome(id, error);
}

}  // namespace

bool enter_group(Id& id, std::uint64_t number, rdma_cm_event& event) {
    const ibv_gid& gid = event.param.ud.ah_attr.grh.dgid;
    {
        const std::lock_guard guard(lock);
        const auto group = std::find_if(id.groups.begin(), id.groups.end(),
                                        [number](const Group& each) { return each.number == number; });
        if (group == id.groups.end()) return false;
        event.param.ud.private_data = group->context;
        if (event.status != 0 || id.qp == nullptr || group->send_only) return true;
        group->attached = gid;
    }
    event.status = result(ibv_attach_mcast(id.qp, &gid, 0));
    if (event.status != 0) event.event = RDMA_CM_EVENT_MULTICAST_ERROR;
    return true;
}

RNICSIM_EXPORT int rdma_join_multicast(rdma_cm_id* id, sockaddr* addr, void* context) {
    return result(join_group(own(id), addr, false, context));
}

RNICSIM_EXPORT int rdma_join_multicast_ex(rdma_cm_id* id, rdma_cm_join_mc_attr_ex* mc_join_attr,
                                          void* context) {
    constexpr std::uint32_t needed = RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS;
    const rdma_cm_join_mc_attr_ex& attr = *mc_join_attr;
    if ((attr.comp_mask & ~needed) != 0) return result(EOPNOTSUPP);
    if (attr.comp_mask != needed || attr.join_flags >= RDMA_MC_JOIN_FLAG_RESERVED) return result(EINVAL);
    return result(
        join_group(own(id), attr.addr, attr.join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER, context));
}

RNICSIM_EXPORT int rdma_leave_multicast(rdma_cm_id* id, sockaddr* addr) {
    const std::optional<sockaddr_storage> address = stored(addr);
    if (!address) return result(EINVAL);
    const std::optional<Group> group = remove_group(own(id), [&](const Group& each) {
        return std::memcmp(&each.address, &*address, sizeof *address) == 0;
    });
    if (!group) return result(EADDRNOTAVAIL);
    if (group->attached && id->qp != nullptr) ibv_detach_mcast(id->qp, &*group->attached, 0);
    return result(call(ucm::Leave{{}, own(id).handle, *address, group->number}).error);
}

}  // namespace rnicsim::preload::cm
