#include <rnicsim/rdma/handles.h>

#include "driver_api/core/device.h"

namespace rnicsim {
namespace {

using core::checked;
using core::Cq;
using core::device_of;

int destroy(ib_cq* handle) { return core::destroy(handle, &core::Device::cqs, "ib_destroy_cq"); }

int check_size(const core::Device& device, const char* call, std::int64_t entries) {
    return core::check_ranges(device.log, call, {{"cqe", entries, 1, device.attrs.max_cqe}});
}

int check(const core::Device& device, const ib_cq_init_attr& attr) {
    if (const int error = check_size(device, "ib_create_cq", attr.cqe)) return error;
    if (attr.comp_vector >= static_cast<u32>(device.num_comp_vectors)) {
        return device.log.fail(-EINVAL, "ib_create_cq: comp_vector {} is not below {}", attr.comp_vector,
                               device.num_comp_vectors);
    }
    return (attr.flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION) != 0 ? -EOPNOTSUPP : 0;
}

}  // namespace

ib_cq* ib_create_cq(ib_device* device, ib_comp_handler comp_handler, void (*event_handler)(ib_event*, void*),
                    void* cq_context, const ib_cq_init_attr* cq_attr) {
    if (IS_ERR_OR_NULL(device) || cq_attr == nullptr) return ERR_PTR(-EINVAL);
    auto& owner = static_cast<core::Device&>(*device);
    if (const int error = check(owner, *cq_attr)) return ERR_PTR(error);
    Cq& cq = owner.cqs.take();
    static_cast<ib_cq&>(cq) = {device, comp_handler, event_handler, cq_context,
                               static_cast<int>(cq_attr->cqe)};
    const bool timestamps = (cq_attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION) != 0;
    if (const int error = core::admit(cq, owner.cqs, owner.provider->create_cq(cq, timestamps, cq.hardware)))
        return ERR_PTR(error);
    return &cq;
}

int ib_destroy_cq(ib_cq* cq) {
    core::let_users_go<Cq>(cq);
    return destroy(cq);
}

int ib_resize_cq(ib_cq* cq, int cqe) {
    return core::exclusively<Cq>(cq, "ib_resize_cq", [&](Cq& queue) {
        if (const int error = check_size(device_of(queue), "ib_resize_cq", cqe)) return error;
        if (const int error = queue.hardware->resize(static_cast<u32>(cqe))) return error;
        ++queue.resizes;
        return 0;
    });
}

int rdma_set_cq_moderation(ib_cq* cq, u16 cq_count, u16 cq_period) {
    return core::exclusively<Cq>(cq, "rdma_set_cq_moderation",
                                 [&](Cq& queue) { return queue.hardware->moderate(cq_count, cq_period); });
}

int ib_poll_cq(ib_cq* cq, int num_entries, ib_wc* wc) {
    if (IS_ERR_OR_NULL(cq)) return -EINVAL;
    // A handler that was running when destruction began may finish its polling.
    auto* queue = static_cast<Cq*>(cq);
    const bool usable = queue->running_handlers > 0 || checked<Cq>(cq, "ib_poll_cq") != nullptr;
    const int count = usable && num_entries >= 0 && (wc != nullptr || num_entries == 0)
                          ? queue->hardware->poll({wc, static_cast<std::size_t>(num_entries)})
                          : -EINVAL;
    // Errors cost time too, or a loop that ignores them would stop the simulation's clock.
    device_of(*cq).platform.charge(count > 0 ? CpuWork::poll_hit : CpuWork::poll_empty, 1);
    return count;
}

int ib_req_notify_cq(ib_cq* cq, int flags) {
    if (IS_ERR_OR_NULL(cq)) return -EINVAL;
    auto* queue = static_cast<Cq*>(cq);
    if (!queue->live && queue->running_handlers > 0) return 0;
    if (checked<Cq>(cq, "ib_req_notify_cq") == nullptr) return -EINVAL;
    const int kind = flags & ~IB_CQ_REPORT_MISSED_EVENTS;
    if (kind != IB_CQ_SOLICITED && kind != IB_CQ_NEXT_COMP) {
        return device_of(*cq).log.fail(
            -EINVAL, "ib_req_notify_cq: flags {:#x} must hold either IB_CQ_SOLICITED or IB_CQ_NEXT_COMP",
            flags);
    }
    queue->hardware->arm(kind == IB_CQ_SOLICITED);
    return (flags & IB_CQ_REPORT_MISSED_EVENTS) != 0 && !queue->hardware->empty() ? 1 : 0;
}

bool rnic_wait_cq(ib_cq* cq, Time deadline, std::string_view what) {
    Cq* queue = checked<Cq>(cq, "rnic_wait_cq");
    if (queue == nullptr) return false;
    while (queue->hardware->empty()) {
        const unsigned resizes = queue->resizes;
        if (!queue->hardware->wait_for_entry(deadline, what) || !queue->live) return false;
        // Another thread may have polled what came; only a resize is no reason to return.
        if (queue->resizes == resizes) break;
    }
    return true;
}

bool rnic_cq_is_empty(const ib_cq* cq) {
    const auto* queue = static_cast<const Cq*>(cq);
    return IS_ERR_OR_NULL(cq) || !queue->live || queue->hardware->empty();
}

void detail::destroy_later(ib_cq* cq) {
    cq->comp_handler = nullptr;
    cq->event_handler = nullptr;
    device_of(*cq).destroy_later([cq] { destroy(cq); });
}

}  // namespace rnicsim
