#include "testbench/host/node.h"

#include <fmt/core.h>
#include <rnicsim/nic.h>
#include <rnicsim/rdma/gid_handle.h>
#include <rnicsim/rdma/ib_cm.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <new>
#include <stdexcept>
#include <utility>

#include "model/params/text.h"

namespace rnicsim {
namespace {

// Hosts are all on one link, so the prefix length is only checked.
wire::Gid parse_address(std::string_view text) {
    const std::size_t slash = text.find('/');
    const std::optional<wire::Gid> ip = wire::parse_ip(text.substr(0, slash));
    bool valid = ip.has_value();
    if (valid && slash != std::string_view::npos) {
        unsigned length = 0;
        const char* end = text.data() + text.size();
        const auto parsed = std::from_chars(text.data() + slash + 1, end, length);
        valid = parsed.ec == std::errc{} && parsed.ptr == end && length <= (wire::is_ipv4(*ip) ? 32 : 128);
    }
    if (valid) return *ip;
    throw std::invalid_argument(
        fmt::format("{} is not an address such as 192.0.2.1/24 or 2001:db8::1/64", params::quote(text)));
}

wire::Mac parse_mac(std::string_view text) {
    if (const std::optional<wire::Mac> mac = wire::parse_mac(text)) return *mac;
    throw std::invalid_argument(
        fmt::format("{} is not a MAC address such as 02:00:00:00:01:07", params::quote(text)));
}

std::string refusal(std::string_view host, const wire::Gid& address, int error) {
    return fmt::format("{} cannot take the address {}: {}", host, wire::to_string(address),
                       error == -ENOSPC ? "its GID table is full (nic.gid_entries)" : std::strerror(-error));
}

// Enough for a link's interrupt, even if it is lost.
constexpr Time link_timeout = std::chrono::milliseconds(5);

}  // namespace

namespace host {

Node::Node(Cluster& cluster, NodeSetup setup)
    : cluster_(cluster),
      setup_(std::move(setup)),
      net_([this](const net_device& via, const wire::Gid& address) { return resolve(via, address); }) {
    cluster.nodes.push_back(this);
    for (unsigned port = 0; port < setup_.nic.ports(); ++port) {
        wire::Mac mac = setup_.mac;
        mac[2] += port;  // as NicOptions::mac says
        net_.add_port(port + 1, mac);
    }
    configure({.addresses = setup_.addresses});
    for (const NetdevSetup& netdev : setup_.netdevs) configure(netdev);
    if (setup_.driver) driver_.emplace(setup_.platform, "rnic0", net_);
}

void Node::configure(const NetdevSetup& setup) {
    net_device* ndev = &named(fmt::format("eth{}", setup.port - 1));
    if (setup.vlan) ndev = net_.add_vlan(*ndev, *setup.vlan);
    int error = PTR_ERR_OR_ZERO(ndev);
    if (error == 0 && setup.mac) error = net_.set_mac(*ndev, *setup.mac);
    for (const wire::Gid& address : setup.addresses) {
        if (error == 0) error = net_.add_address(*ndev, address);
    }
    finish(error, fmt::format("set up its netdevs on port {}", setup.port));
}

void Node::boot() {
    if (!driver_) return;
    if (const int error = driver_->probe()) {
        throw Failure(
            fmt::format("{}: the driver could not probe the NIC: {}", name(), std::strerror(-error)));
    }
    rnic_start_ib_cm(driver_->device());
    const int error = driver_->settle();
    for (net_device* ndev : net_.netdevs()) {
        for (const wire::Gid& address : ndev->addresses) {
            if (error != 0 && gid_index(address, ndev->port, 2, ndev) < 0)
                throw Failure(refusal(name(), address, error));
        }
    }
    cluster_.threads.spawn({name(), "the driver's monitor", true}, [this] { driver_->monitor(); });
}

// Stands for ARP and neighbour discovery, which take no time between simulated hosts.
std::optional<wire::Mac> Node::resolve(const net_device& via, const wire::Gid& address) {
    if (outside_ && via.port == 1) return outside_(via, address);
    if (const auto known = cluster_.neighbours.find(address); known != cluster_.neighbours.end()) {
        if (const auto mac = known->second->answer(via, address)) return mac;
    }
    for (Node* node : cluster_.nodes) {
        if (const auto mac = node->answer(via, address)) {
            cluster_.neighbours[address] = node;
            return mac;
        }
    }
    return std::nullopt;
}

std::optional<wire::Mac> Node::answer(const net_device& asker, const wire::Gid& address) const {
    const net_device* owner = net_.owner(asker, address);
    if (owner == nullptr || !owner->up || !owner->carrier) return std::nullopt;
    return owner->dev_addr;
}

std::vector<wire::Gid> Node::addresses(unsigned port) const {
    std::vector<wire::Gid> found;
    for (const net_device* ndev : net_.netdevs()) {
        if (ndev->port == port) found.insert(found.end(), ndev->addresses.begin(), ndev->addresses.end());
    }
    return found;
}

int Node::gid_index(const wire::Gid& address, unsigned port, unsigned roce_version, net_device* ndev) {
    if (roce_version != 1 && roce_version != 2) return -1;
    const auto gid = std::bit_cast<ib_gid>(address);
    const ib_gid_type type = roce_version == 1 ? IB_GID_TYPE_ROCE : IB_GID_TYPE_ROCE_UDP_ENCAP;
    const GidHandle attr{rdma_find_gid_by_port(host_.device(), &gid, type, port, ndev)};
    return attr ? attr->index : -1;
}

std::vector<std::string> Node::leaks() const {
    if (!driver_) return {};
    std::vector<std::string> lines = driver_->gid_references(false);
    for (const std::string& line : driver_->cm_ids()) lines.push_back("never destroyed: " + line);
    return lines;
}

net_device& Node::named(std::string_view netdev) const {
    if (net_device* ndev = net_.find(netdev)) return *ndev;
    std::string names;
    for (const net_device* ndev : net_.netdevs()) names.append(" ").append(params::printable(ndev->name));
    throw std::invalid_argument(
        fmt::format("{} has no netdev {}; it has:{}", name(), params::quote(netdev), names));
}

net_device& Node::changeable(std::string_view netdev) {
    host_.sleep({});  // throws outside a thread, before anything has changed
    return named(netdev);
}

void Node::finish(int error, std::string_view change) {
    if (error != 0)
        throw std::invalid_argument(fmt::format("{} cannot {}: {}", name(), change, std::strerror(-error)));
    if (driver_) driver_->settle();
}

}  // namespace host

Buffer Buffer::slice(std::size_t offset, std::size_t length) const {
    if (offset > size() || length > size() - offset) {
        throw std::out_of_range(
            fmt::format("{} bytes at offset {} do not fit a buffer of {} bytes", length, offset, size()));
    }
    return {address + offset, bytes.subspan(offset, length)};
}

unsigned Host::index() const { return node_.setup_.index; }

void Host::spawn(std::function<void(Host&)> body, std::string name) {
    ++node_.spawned_;
    name = name.empty() ? fmt::format("thread {}", node_.spawned_)
                        : fmt::format("thread {}", params::quote(name));
    node_.cluster_.threads.spawn({node_.name(), std::move(name)}, [this, run = std::move(body)] {
        node_.cluster_.booted.wait("the drivers to probe");
        run(*this);
    });
}

ib_device* Host::device() { return node_.driver_ ? node_.driver_->device() : nullptr; }

Driver* Host::driver() { return node_.driver_ ? &*node_.driver_ : nullptr; }

Platform& Host::platform() { return node_.setup_.platform; }

Nic& Host::nic() { return node_.setup_.nic; }

Time Host::now() const { return node_.cluster_.threads.now(); }

void Host::sleep(Time duration) {
    node_.cluster_.threads.sleep(duration);
    node_.cluster_.threads.unwind_if_stopped();
}

void Host::add_address(std::string_view address, std::string_view netdev) {
    const wire::Gid ip = parse_address(address);
    net_device& ndev = node_.changeable(netdev);
    if (const int error = node_.net_.add_address(ndev, ip)) {
        throw std::invalid_argument(error == -EEXIST
                                        ? fmt::format("{} already has {}", node_.name(), wire::to_string(ip))
                                        : refusal(node_.name(), ip, error));
    }
    if (!rdma_protocol_roce(device(), ndev.port)) return;
    const int error = driver()->settle();
    // The error may be that of another thread's address, and another thread may have been given ours.
    if (node_.gid_index(ip, ndev.port, 2, &ndev) >= 0 || node_.net_.remove_address(ndev, ip) != 0) return;
    driver()->settle();
    throw std::invalid_argument(refusal(node_.name(), ip, error != 0 ? error : -ENOSPC));
}

void Host::remove_address(std::string_view address, std::string_view netdev) {
    const wire::Gid ip = parse_address(address);
    sleep({});  // throws outside a thread, before anything has changed
    for (net_device* ndev : netdev.empty() ? node_.net_.netdevs() : std::vector{&node_.named(netdev)}) {
        if (node_.net_.remove_address(*ndev, ip) == 0) return node_.finish(0, {});
    }
    throw std::invalid_argument(fmt::format("{} does not have {}", node_.name(), wire::to_string(ip)));
}

net_device* Host::add_vlan(std::string_view netdev, unsigned id) {
    net_device* vlan = node_.net_.add_vlan(node_.changeable(netdev), id);
    node_.finish(PTR_ERR_OR_ZERO(vlan), fmt::format("add VLAN {} to {}", id, params::quote(netdev)));
    return vlan;
}

net_device* Host::add_macvlan(std::string_view netdev, std::string_view name, std::string_view mac) {
    net_device* upper = node_.net_.add_macvlan(node_.changeable(netdev), name, parse_mac(mac));
    node_.finish(PTR_ERR_OR_ZERO(upper),
                 fmt::format("add the netdev {} with the MAC {}", params::quote(name), mac));
    return upper;
}

void Host::remove_netdev(std::string_view netdev) {
    node_.finish(node_.net_.unregister(node_.changeable(netdev)), "remove " + params::quote(netdev));
}

void Host::set_mac(std::string_view netdev, std::string_view mac) {
    node_.finish(node_.net_.set_mac(node_.changeable(netdev), parse_mac(mac)),
                 fmt::format("give {} the MAC {}", params::quote(netdev), mac));
}

void Host::set_up(std::string_view netdev, bool up) {
    net_device& ndev = node_.changeable(netdev);
    const bool moves_link = ndev.lower == nullptr && ndev.up != up;
    if (moves_link) nic().set_link(ndev.port - 1, up);
    node_.finish(node_.net_.set_up(ndev, up), fmt::format("bring {} up", params::quote(netdev)));
    const Time deadline = now() + link_timeout;
    while (moves_link && device() != nullptr && ndev.carrier != up) {
        if (!platform().wait(&node_.net_, deadline, "the driver to see its link change")) return;
    }
}

net_device* Host::netdev(std::string_view name) { return node_.net_.find(name); }

std::vector<std::string> Host::addresses(std::string_view netdev) const {
    std::vector<std::string> texts;
    for (const net_device* ndev : netdev.empty() ? node_.net_.netdevs() : std::vector{&node_.named(netdev)}) {
        for (const wire::Gid& ip : ndev->addresses) texts.push_back(wire::to_string(ip));
    }
    return texts;
}

std::string Host::address() const {
    const std::vector<std::string> all = addresses();
    return all.empty() ? "" : all.front();
}

int Host::gid_index(std::string_view address, unsigned port, unsigned roce_version) {
    const std::vector<wire::Gid> ips =
        address.empty() ? node_.addresses(port) : std::vector{parse_address(address)};
    return ips.empty() ? -1 : node_.gid_index(ips.front(), port, roce_version);
}

Buffer Host::alloc(std::size_t size) {
    const host::Allocation* allocation = node_.setup_.memory.allocate(size, true);
    if (allocation == nullptr) throw std::bad_alloc();
    return {host::Memory::virtual_address(allocation->bus), {allocation->data, size}};
}

void Host::free(const Buffer& buffer) {
    const host::Allocation* allocation = node_.setup_.memory.find_virtual(buffer.address, 1);
    if (allocation == nullptr || allocation->data != buffer.bytes.data() ||
        !node_.setup_.memory.free(host::Memory::bus_address(buffer.address), true)) {
        throw std::invalid_argument(fmt::format("{} cannot free {:#x}: none of its buffers starts there",
                                                node_.name(), buffer.address));
    }
}

bool Host::wait_for_write(const Buffer& range, Time deadline) {
    const std::uint64_t bus = host::Memory::bus_address(range.address);
    host::Allocation* allocation = node_.setup_.memory.find_virtual(range.address, range.size());
    // Hosts number their memory alike, so only the pointer shows a buffer to be another host's.
    if (allocation == nullptr || allocation->at(bus) != range.bytes.data()) {
        throw std::invalid_argument(fmt::format(
            "{} cannot wait for a write to {:#x}: it is not in its buffers", node_.name(), range.address));
    }
    return node_.setup_.memory.watch(*allocation, bus, range.size(), deadline, "a write to its buffer",
                                     true) &&
           node_.setup_.memory.find_virtual(range.address, range.size()) != nullptr;
}

}  // namespace rnicsim
