// The attributes of the device and its ports, and their GID and P_Key tables.
#include <endian.h>

#include <algorithm>

#include "testbench/exec/preload/verbs/objects.h"
#include "testbench/exec/preload/verbs/perftest.h"

#undef ibv_query_port

namespace rnicsim::preload::verbs {
namespace {

// The program's structure may be of an older or a newer libibverbs.
template <class Reply>
int copy_sized(const Reply& reply, void* to, std::size_t size) {
    if (reply.error != 0) return reply.error;
    std::memset(to, 0, size);
    std::memcpy(to, &reply.result, std::min(size, sizeof reply.result));
    return 0;
}

int query_device_ex(ibv_context* context, const ibv_query_device_ex_input* /*input*/,
                    ibv_device_attr_ex* attr, std::size_t size) {
    return copy_sized(ask<QueryDevice>(context), attr, size);
}

int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attr, std::size_t size) {
    for (unsigned looks = 0;; ++looks) {
        const QueryPort::Reply reply = ask<QueryPort>(context, port);
        if (reply.error != 0 || reply.result.state != IBV_PORT_DOWN || !awaits_link(looks))
            return copy_sized(reply, attr, size);
    }
}

int query_rt_values(ibv_context* context, ibv_values_ex* values) {
    if (values->comp_mask >= IBV_VALUES_MASK_RESERVED) return refuse(EINVAL);
    if (values->comp_mask == 0) return 0;
    const auto [error, cycles] = ask<ReadClock>(context);
    if (error == 0) values->raw_clock = {0, static_cast<long>(cycles)};
    return error;
}

// The older calls give an empty slot as zeroes.
bool query_slot(ibv_context* context, std::uint8_t port, unsigned index, ibv_gid_entry& entry) {
    const QueryGid::Reply reply = ask<QueryGid>(context, {port, index});
    entry = reply.result;
    return reply.error == 0 || reply.error == ENODATA;
}

}  // namespace

void add_query_operations(verbs_context& operations) {
    operations.query_device_ex = query_device_ex;
    operations.query_port = query_port;
    operations.query_rt_values = query_rt_values;
}

RNICSIM_EXPORT int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
    const int error = copy_sized(ask<QueryDevice>(context), device_attr, sizeof *device_attr);
    if (error == 0) device_attr->vendor_part_id = part_id_to_tell(device_attr->vendor_part_id);
    return error;
}

RNICSIM_EXPORT int ibv_query_port(ibv_context* context, std::uint8_t port_num,
                                  _compat_ibv_port_attr* port_attr) {
    return copy_sized(ask<QueryPort>(context, port_num), port_attr, offsetof(ibv_port_attr, port_cap_flags2));
}

RNICSIM_EXPORT int ibv_query_gid(ibv_context* context, std::uint8_t port_num, int index, ibv_gid* gid) {
    ibv_gid_entry entry{};
    if (!query_slot(context, port_num, static_cast<unsigned>(index), entry)) return -1;
    *gid = entry.gid;
    return 0;
}

// Private to rdma-core, whose own tools use it. The type is 1 for RoCE v2, and otherwise 0.
RNICSIM_EXPORT int ibv_query_gid_type(ibv_context* context, std::uint8_t port_num, unsigned index,
                                      int* type) {
    ibv_gid_entry entry{};
    if (!query_slot(context, port_num, index, entry)) return -1;
    *type = entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 1 : 0;
    return 0;
}

RNICSIM_EXPORT int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port_num, std::uint32_t gid_index,
                                     ibv_gid_entry* entry, std::uint32_t flags, std::size_t entry_size) {
    if (flags != 0) return refuse(EINVAL);
    return copy_sized(ask<QueryGid>(context, {port_num, gid_index}), entry, entry_size);
}

RNICSIM_EXPORT ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries,
                                            std::size_t max_entries, std::uint32_t flags,
                                            std::size_t entry_size) {
    if (flags != 0 || entry_size != sizeof *entries) return -refuse(EINVAL);
    const std::size_t room = std::min(max_entries, exec::most_tail_bytes / entry_size);
    Extras extras{.reply_tail = {reinterpret_cast<std::uint8_t*>(entries), room * entry_size}};
    if (const int error = ask<QueryGidTable>(context, room, extras).error) return -error;
    return static_cast<ssize_t>(extras.reply_tail.size() / entry_size);
}

RNICSIM_EXPORT int ibv_query_pkey(ibv_context* context, std::uint8_t port_num, int index, __be16* pkey) {
    const auto [error, value] = ask<QueryPkey>(context, {port_num, static_cast<unsigned>(index)});
    if (error != 0) return -1;
    *pkey = htobe16(value);
    return 0;
}

RNICSIM_EXPORT int ibv_get_pkey_index(ibv_context* context, std::uint8_t port_num, __be16 pkey) {
    __be16 found = 0;
    for (int index = 0; ibv_query_pkey(context, port_num, index, &found) == 0; ++index) {
        if (found == pkey) return index;
    }
    return -1;
}

}  // namespace rnicsim::preload::verbs
