// What a program asks about the device and its ports.
#include <rnicsim/rdma/ib_cache.h>

#include "testbench/exec/verbs/convert.h"
#include "testbench/exec/verbs/handlers.h"

namespace rnicsim::exec::verbs {
namespace {

int describe_device(const Asked& asked, const None& /*arguments*/, DeviceFacts& facts) {
    const ib_device& device = *asked.device.ib;
    std::memcpy(facts.name, device.name, sizeof facts.name);
    facts.guid = device.node_guid;
    facts.iwarp = device.node_type == RDMA_NODE_RNIC;
    return 0;
}

int query_device(const Asked& asked, const None& /*arguments*/, ibv_device_attr_ex& attr) {
    attr = to_user(*asked.device.ib);
    return 0;
}

int query_port(const Asked& asked, const u32& port, ibv_port_attr& result) {
    ib_port_attr attr{};
    if (const int error = ib_query_port(asked.device.ib, port, &attr)) return error;
    result = to_user(attr, rdma_protocol_roce(asked.device.ib, port));
    return 0;
}

int query_gid(const Asked& asked, const TableIndex& place, ibv_gid_entry& entry) {
    const ib_gid_attr* attr = rdma_get_gid_attr(asked.device.ib, place.port, static_cast<int>(place.index));
    if (IS_ERR(attr)) return PTR_ERR_OR_ZERO(attr);
    entry = {to_user(attr->gid), place.index, place.port, static_cast<u32>(attr->gid_type),
             attr->ndev != nullptr ? static_cast<u32>(attr->ndev->ifindex) : 0};
    rdma_put_gid_attr(attr);
    return 0;
}

int query_gid_table(const Asked& asked, const u64& room, None& /*result*/) {
    ib_device* device = asked.device.ib;
    if (room == 0) return -EINVAL;
    const u64 slots =
        u64{device->phys_port_cnt} * static_cast<u64>(ib_port_immutable_read(device, 1)->gid_tbl_len);
    std::vector<ib_uverbs_gid_entry> entries(std::min(room, slots));
    const ssize_t count = rdma_query_gid_table(device, entries.data(), entries.size());
    if (count < 0) return static_cast<int>(count);
    entries.resize(static_cast<std::size_t>(count));
    for (const ib_uverbs_gid_entry& entry : entries) asked.append(std::bit_cast<ibv_gid_entry>(entry));
    return 0;
}

int query_pkey(const Asked& asked, const TableIndex& place, u16& pkey) {
    if (place.index > 0xffff) return -EINVAL;
    return ib_query_pkey(asked.device.ib, place.port, static_cast<u16>(place.index), &pkey);
}

int read_clock(const Asked& asked, const None& /*arguments*/, u64& cycles) {
    return rnic_read_clock(asked.device.ib, &cycles);
}

}  // namespace

void add_queries(Handlers& handlers) {
    handlers.on<DescribeDevice>(describe_device);
    handlers.on<QueryDevice>(query_device);
    handlers.on<QueryPort>(query_port);
    handlers.on<QueryGid>(query_gid);
    handlers.on<QueryGidTable>(query_gid_table);
    handlers.on<QueryPkey>(query_pkey);
    handlers.on<ReadClock>(read_clock);
}

}  // namespace rnicsim::exec::verbs
