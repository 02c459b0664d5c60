// Completion queues, plain and extended, and their channels.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "testbench/exec/preload/verbs/objects.h"

namespace rnicsim::preload::verbs {
namespace {

struct Channel : ibv_comp_channel {
    Handle handle;
};

// An ibv_cq_ex starts as an ibv_cq does.
struct Cq : ibv_cq_ex {
    std::mutex polling{};  // from ibv_start_poll to ibv_end_poll
    Completion current{};
};

Cq& whole(ibv_cq_ex* cq) { return *static_cast<Cq*>(cq); }

// Cuts `into` to what came. Returns 0 or an errno.
template <class Queue>
int poll_into(Queue* cq, std::span<Completion>& into) {
    Extras extras{.reply_tail = {reinterpret_cast<std::uint8_t*>(into.data()), into.size_bytes()}};
    const int error = ask<PollCq>(cq, static_cast<std::uint32_t>(into.size()), extras).error;
    into = into.first(extras.reply_tail.size() / sizeof(Completion));
    return error;
}

int poll_cq(ibv_cq* cq, int num_entries, ibv_wc* wc) {
    std::array<Completion, most_polled> buffer;
    int count = 0;
    while (count < num_entries) {
        std::span polled(buffer.data(),
                         std::min(buffer.size(), static_cast<std::size_t>(num_entries - count)));
        if (const int error = poll_into(cq, polled)) return count > 0 ? count : -error;
        for (const Completion& each : polled) wc[count++] = each.wc;
        if (polled.size() < buffer.size()) break;
    }
    return count;
}

int next_poll(ibv_cq_ex* cq) {
    std::span polled(&whole(cq).current, 1);
    if (const int error = poll_into(cq, polled)) return error;
    if (polled.empty()) return ENOENT;
    cq->status = polled[0].wc.status;
    cq->wr_id = polled[0].wc.wr_id;
    return 0;
}

int start_poll(ibv_cq_ex* cq, ibv_poll_cq_attr* attr) {
    if (attr != nullptr && attr->comp_mask != 0) return EINVAL;
    whole(cq).polling.lock();
    const int error = next_poll(cq);
    if (error != 0) whole(cq).polling.unlock();
    return error;
}

void add_readers(ibv_cq_ex& queue) {
    queue.start_poll = start_poll;
    queue.next_poll = next_poll;
    queue.end_poll = [](ibv_cq_ex* cq) { whole(cq).polling.unlock(); };
    queue.read_opcode = [](ibv_cq_ex* cq) { return whole(cq).current.wc.opcode; };
    queue.read_vendor_err = [](ibv_cq_ex* cq) { return whole(cq).current.wc.vendor_err; };
    queue.read_byte_len = [](ibv_cq_ex* cq) { return whole(cq).current.wc.byte_len; };
    queue.read_imm_data = [](ibv_cq_ex* cq) { return whole(cq).current.wc.imm_data; };
    queue.read_qp_num = [](ibv_cq_ex* cq) { return whole(cq).current.wc.qp_num; };
    queue.read_src_qp = [](ibv_cq_ex* cq) { return whole(cq).current.wc.src_qp; };
    queue.read_wc_flags = [](ibv_cq_ex* cq) { return whole(cq).current.wc.wc_flags; };
    queue.read_slid = [](ibv_cq_ex* cq) -> std::uint32_t { return whole(cq).current.wc.slid; };
    queue.read_sl = [](ibv_cq_ex* cq) { return whole(cq).current.wc.sl; };
    queue.read_dlid_path_bits = [](ibv_cq_ex* cq) { return whole(cq).current.wc.dlid_path_bits; };
    queue.read_completion_ts = [](ibv_cq_ex* cq) { return whole(cq).current.timestamp; };
}

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attr) {
    constexpr unsigned known = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD;
    constexpr std::uint64_t readable =
        std::uint64_t{IBV_WC_STANDARD_FLAGS} | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
    const unsigned flags = (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0 ? attr->flags : 0;
    if ((attr->comp_mask & ~known) != 0) return refuse_to_make(EINVAL);
    if ((attr->wc_flags & ~readable) != 0 || (flags & ~unsigned{IBV_CREATE_CQ_ATTR_SINGLE_THREADED}) != 0)
        return refuse_to_make(EOPNOTSUPP);

    auto cq = std::make_unique<Cq>();
    const auto [error, made] =
        ask<CreateCq>(context, {address_of(static_cast<ibv_cq_ex*>(cq.get())), attr->cqe, attr->comp_vector,
                                handle_in(context, static_cast<Channel*>(attr->channel)),
                                (attr->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP) != 0});
    if (error != 0) return nullptr;
    static_cast<ibv_cq_ex&>(*cq) = {context, attr->channel, attr->cq_context, made.handle,
                                    static_cast<int>(made.number)};
    add_readers(*cq);
    if (attr->channel != nullptr) __atomic_add_fetch(&attr->channel->refcnt, 1, __ATOMIC_RELAXED);
    return cq.release();
}

int modify_cq(ibv_cq* cq, ibv_modify_cq_attr* attr) {
    return attr->attr_mask == IBV_CQ_ATTR_MODERATE ? ask<ModerateCq>(cq, attr->moderate).error
                                                   : refuse(EINVAL);
}

}  // namespace

void add_cq_operations(verbs_context& operations) {
    operations.context.ops.poll_cq = poll_cq;
    operations.context.ops.req_notify_cq = [](ibv_cq* cq, int solicited_only) {
        return ask<NotifyCq>(cq, solicited_only != 0).error;
    };
    operations.create_cq_ex = create_cq_ex;
    operations.modify_cq = modify_cq;
}

RNICSIM_EXPORT ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
    Extras extras;
    const auto [error, made] = ask<CreateChannel>(context, {}, extras);
    if (error != 0) return nullptr;
    auto* channel = new Channel{{context, extras.fd, 0}, made.handle};
    if (extras.fd >= 0) return channel;
    destroy(channel, Kind::channel);
    return refuse_to_make(EMFILE);
}

RNICSIM_EXPORT int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
    const int fd = channel->fd;
    if (const int error = destroy(static_cast<Channel*>(channel), Kind::channel)) return error;
    close(fd);
    return 0;
}

RNICSIM_EXPORT ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context,
                                     ibv_comp_channel* channel, int comp_vector) {
    ibv_cq_init_attr_ex attr{static_cast<unsigned>(cqe), cq_context, channel,
                             static_cast<unsigned>(comp_vector)};
    return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

RNICSIM_EXPORT int ibv_resize_cq(ibv_cq* cq, int cqe) {
    const auto [error, entries] = ask<ResizeCq>(cq, cqe);
    if (error == 0) cq->cqe = entries;
    return error;
}

RNICSIM_EXPORT int ibv_destroy_cq(ibv_cq* cq) {
    const auto [error, taken] = ask<Destroy>(cq, Kind::cq);
    if (error != 0) return error;
    await_acknowledged(cq, cq->comp_events_completed, taken.completions);
    await_acknowledged(cq, cq->async_events_completed, taken.asynchronous);
    if (cq->channel != nullptr) __atomic_sub_fetch(&cq->channel->refcnt, 1, __ATOMIC_RELAXED);
    delete &whole(reinterpret_cast<ibv_cq_ex*>(cq));
    return 0;
}

RNICSIM_EXPORT int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** cq_context) {
    std::uint64_t cookie = 0;
    if (!take_event<GetCqEvent>(static_cast<Channel*>(channel), channel->fd, "a completion event", cookie))
        return -1;
    *cq = reinterpret_cast<ibv_cq*>(cookie);
    *cq_context = (*cq)->cq_context;
    return 0;
}

RNICSIM_EXPORT void ibv_ack_cq_events(ibv_cq* cq, unsigned nevents) {
    acknowledge(cq, cq->comp_events_completed, nevents);
}

}  // namespace rnicsim::preload::verbs
