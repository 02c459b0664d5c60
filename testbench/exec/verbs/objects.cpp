#include "testbench/exec/verbs/objects.h"

#include <algorithm>

#include "testbench/exec/verbs/device.h"

namespace rnicsim::exec::verbs {

void Object::report(ib_event_type type) {
    if (const auto maker = context.lock())
        maker->events.push({{static_cast<ibv_event_type>(type), cookie}, this});
}

int Cq::destroy() {
    if (const int error = ib_destroy_cq(ib)) return error;
    device.stir_spinners();
    if (channel) {
        channel->events.drop([this](const Cq* each) { return each == this; });
        --channel->users;
    }
    return 0;
}

int Xrcd::destroy() {
    if (users > 0) return -EBUSY;
    if (const int error = shared->handles == 1 ? ib_dealloc_xrcd(ib) : 0) return error;
    --shared->handles;
    return 0;
}

int Srq::destroy() {
    if (const int error = ib_destroy_srq(ib)) return error;
    if (xrcd) --xrcd->users;
    return 0;
}

int Qp::destroy() {
    if (shared->handles.size() == 1) {
        // Nobody may open it while the device destroys it.
        if (xrcd) xrcd->shared->targets.erase(ib->qp_num);
        if (const int error = ib_destroy_qp(ib)) return error;
    }
    std::erase(shared->handles, this);
    if (xrcd) --xrcd->users;
    return 0;
}

void Qp::abandon() {
    for (const ib_gid& group : std::exchange(shared->groups, {})) ib_detach_mcast(ib, &group, 0);
    destroy();
}

Handle Table::add(std::shared_ptr<Object> object) {
    objects_.emplace(++last_, std::move(object));
    return last_;
}

std::shared_ptr<Object> Table::find(Handle handle, Kind kind) const {
    const auto found = objects_.find(handle);
    return found != objects_.end() && found->second->kind == kind ? found->second : nullptr;
}

ib_qp* Table::find_qp(u32 qp_num) const {
    for (const auto& [handle, object] : objects_) {
        if (object->kind != Kind::qp) continue;
        if (ib_qp* qp = static_cast<const Qp&>(*object).ib; qp->qp_num == qp_num) return qp;
    }
    return nullptr;
}

int Table::destroy(Handle handle, Kind kind, EventCounts& taken) {
    const std::shared_ptr<Object> object = find(handle, kind);
    if (!object) return -EINVAL;
    if (const int error = object->destroy()) return error;
    taken = object->taken;
    objects_.erase(handle);
    if (const auto maker = object->context.lock())
        maker->events.drop([&](const Context::Event& each) { return each.about == object.get(); });
    return 0;
}

void Table::release_if_unused() {
    if (users > 0) return;
    std::vector<std::shared_ptr<Object>> left;
    for (auto& [handle, object] : std::exchange(objects_, {})) left.push_back(std::move(object));
    std::stable_sort(left.begin(), left.end(),
                     [](const auto& a, const auto& b) { return a->kind < b->kind; });
    for (const auto& object : left) object->abandon();
}

}  // namespace rnicsim::exec::verbs
