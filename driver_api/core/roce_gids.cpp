#include "driver_api/core/roce_gids.h"

#include <functional>
#include <utility>

#include "driver_api/core/addresses.h"
#include "driver_api/core/base_device.h"
#include "driver_api/core/route.h"

namespace rnicsim::core {
namespace {

using Change = NetStack::Change;

constexpr std::string_view earlier_changes = "the GID table to follow earlier changes of netdevs";

}  // namespace

int RoceGids::scan() {
    const Lock lock(device_.platform, working_, earlier_changes);
    if (!lock) return -EINTR;
    for (net_device* ndev : std::vector(device_.net.netdevs())) {
        GidTable* table = roce_table(*ndev);
        if (const int error = table != nullptr ? add_netdev(*table, *ndev) : 0) return error;
    }
    return 0;
}

void RoceGids::queue(Change change, net_device& ndev, const IpAddress& address) {
    if (roce_table(ndev) == nullptr) return;
    queue_.push_back({change, &ndev, address});
    if (queue_.size() == 1) device_.defer([this] { drain(); });
}

int RoceGids::settle() {
    drain();
    return std::exchange(error_, 0);
}

void RoceGids::drain() {
    const Lock lock(device_.platform, working_, earlier_changes);
    while (lock && !queue_.empty()) {
        const Work work = queue_.front();
        queue_.pop_front();
        apply(*roce_table(*work.ndev), work);
    }
}

void RoceGids::apply(GidTable& table, const Work& work) {
    net_device& ndev = *work.ndev;
    switch (work.change) {
        case Change::mac:
            ib_cache_gid_del_all_netdev_gids(table, &ndev);
            [[fallthrough]];
        case Change::registered:
        case Change::up:
            add_netdev(table, ndev);
            break;
        case Change::unregistered:
            ib_cache_gid_del_all_netdev_gids(table, &ndev);
            if (ndev.lower != nullptr) add_addresses(table, *ndev.lower);
            break;
        case Change::address_added:
            add_address(table, ndev, work.address);
            break;
        case Change::address_removed:
            for (const ib_gid_type type : table.types)
                ib_cache_gid_del(table, to_gid(work.address), type, &ndev);
            break;
        case Change::down:
            break;
    }
}

int RoceGids::add_netdev(GidTable& table, net_device& ndev) {
    const int error = ndev.registered && ndev.lower == nullptr ? add_default_gids(table, ndev) : 0;
    add_addresses(table, ndev);
    return error;
}

void RoceGids::add_addresses(GidTable& table, net_device& ndev) {
    std::vector<IpAddress> addresses = ndev.addresses;
    // Linux lists IPv6 addresses with the newest first, and the link-local ones last.
    const auto ipv6 = std::stable_partition(addresses.begin(), addresses.end(), is_ipv4_mapped);
    std::reverse(ipv6, addresses.end());
    std::stable_partition(ipv6, addresses.end(), std::not_fn(is_link_local));
    for (const IpAddress& address : addresses) add_address(table, ndev, address);
}

void RoceGids::add_address(GidTable& table, net_device& ndev, const IpAddress& address) {
    for (const ib_gid_type type : table.types) {
        const int error = ndev.registered ? ib_cache_gid_add(table, to_gid(address), type, &ndev) : 0;
        if (error_ == 0) error_ = error;
    }
}

GidTable* RoceGids::roce_table(const net_device& ndev) const {
    GidTable* table = table_of(&device_, ndev.port);
    return table != nullptr && table->is_roce() ? table : nullptr;
}

}  // namespace rnicsim::core
