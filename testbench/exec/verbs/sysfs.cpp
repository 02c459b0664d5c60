#include "testbench/exec/verbs/sysfs.h"

#include <fmt/core.h>
#include <rnicsim/rdma/ib_cache.h>

#include <fstream>

#include "testbench/exec/verbs/convert.h"

namespace rnicsim::exec::verbs {
namespace {

namespace fs = std::filesystem;

// By renaming, since a program may be reading the old one.
void put_line(const fs::path& file, std::string_view text) {
    fs::create_directories(file.parent_path());
    const fs::path fresh = file.parent_path() / ".new";
    if (!(std::ofstream(fresh) << text << std::endl))
        throw std::runtime_error(fmt::format("cannot write {}", fresh.string()));
    fs::rename(fresh, file);
}

// As "fe80:0000:0000:0000".
std::string in_groups(Bytes bytes) {
    std::string text;
    for (std::size_t i = 0; i < bytes.size(); i += 2)
        text += fmt::format("{}{:02x}{:02x}", i == 0 ? "" : ":", bytes[i], bytes[i + 1]);
    return text;
}

void write_gid(ib_device& device, u32 port, int index, const fs::path& folder) {
    const std::string name = std::to_string(index);
    const std::array files{folder / "gids" / name, folder / "gid_attrs/types" / name,
                           folder / "gid_attrs/ndevs" / name};
    const ib_gid_attr* held = rdma_get_gid_attr(&device, port, index);
    if (IS_ERR(held)) {
        if (!fs::exists(files[0])) return;
        for (const fs::path& file : files) fs::remove(file);
        return;
    }
    const ib_gid_attr attr = *held;
    rdma_put_gid_attr(held);
    put_line(files[0], in_groups(attr.gid.raw));
    put_line(files[1], attr.gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP ? "RoCE v2" : "IB/RoCE v1");
    if (attr.ndev != nullptr) put_line(files[2], attr.ndev->name);
}

void write_port(ib_device& device, u32 port, const fs::path& folder) {
    ib_port_state state = IB_PORT_DOWN;
    ib_get_cached_port_state(&device, port, &state);
    put_line(folder / "state", state == IB_PORT_ACTIVE ? "4: ACTIVE" : "1: DOWN");
    put_line(folder / "phys_state", state == IB_PORT_ACTIVE ? "5: LinkUp" : "3: Disabled");
    put_line(folder / "link_layer", "Ethernet");
    put_line(folder / "lid", "0x0");
    if (u16 pkey = 0; ib_query_pkey(&device, port, 0, &pkey) == 0)
        put_line(folder / "pkeys/0", fmt::format("{:#06x}", pkey));
    for (int index = 0; index < ib_port_immutable_read(&device, port)->gid_tbl_len; ++index)
        write_gid(device, port, index, folder);
}

void write_identity(const ib_device& device, const fs::path& root, const fs::path& folder) {
    const ibv_device_attr attr = to_user(device).orig_attr;
    put_line(folder / "node_type", device.node_type == RDMA_NODE_RNIC ? "4: RNIC" : "1: CA");
    put_line(folder / "node_guid", in_groups(bytes_of(attr.node_guid)));
    put_line(folder / "sys_image_guid", in_groups(bytes_of(attr.sys_image_guid)));
    put_line(folder / "node_desc", device.name);
    put_line(folder / "fw_ver", attr.fw_ver);
    put_line(folder / "board_id", "rnicsim");
    put_line(folder / "device/vendor", fmt::format("{:#06x}", attr.vendor_id));
    put_line(folder / "device/device", fmt::format("{:#06x}", attr.vendor_part_id & 0xffffU));
    put_line(folder / "device/numa_node", "-1");
    put_line(folder / "device/local_cpus", "ffffffff,ffffffff");
    // Programs give this name to `ip`, which knows only real interfaces.
    fs::create_directories(folder / "device/net/lo");
    put_line(root / "sys/class/infiniband_verbs/uverbs0/ibdev", device.name);
    // UCX passes over a device unless this is a character device that it may read and write.
    fs::create_directories(root / "dev/infiniband");
    fs::create_symlink("/dev/null", root / "dev/infiniband/uverbs0");
}

}  // namespace

void write_sysfs(ib_device& device, const fs::path& root) {
    const fs::path folder = root / "sys/class/infiniband" / device.name;
    if (!fs::exists(folder)) write_identity(device, root, folder);
    for (u32 port = 1; port <= device.phys_port_cnt; ++port)
        write_port(device, port, folder / "ports" / std::to_string(port));
}

}  // namespace rnicsim::exec::verbs
