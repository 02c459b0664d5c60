// A machine with its software: what stands behind the public Host.
#pragma once

#include <rnicsim/driver.h>
#include <rnicsim/host.h>

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "model/wire/address.h"
#include "testbench/host/memory.h"
#include "testbench/host/threads.h"

namespace rnicsim::host {

class Node;
class RealTime;

// What the hosts of one testbench share.
struct Cluster {
    Cluster(Threads& all_threads, std::size_t hosts) : threads(all_threads), booted(all_threads, hosts) {}

    Threads& threads;
    Latch booted;
    RealTime* real_time = nullptr;  // idle until it is started
    std::vector<Node*> nodes;
    // Who last answered for an address, and is asked first.
    std::map<wire::Gid, Node*> neighbours;
};

// A port's own netdev, or a VLAN on it.
struct NetdevSetup {
    unsigned port = 1;
    std::optional<std::uint16_t> vlan;
    std::optional<wire::Mac> mac;
    std::vector<wire::Gid> addresses;
};

struct NodeSetup {
    unsigned index = 0;
    std::string_view name;  // must outlive the node
    Platform& platform;
    Memory& memory;
    Nic& nic;
    wire::Mac mac{};
    bool driver = true;
    std::vector<wire::Gid> addresses;  // of eth0
    std::vector<NetdevSetup> netdevs;
};

class Node {
public:
    Node(Cluster& cluster, NodeSetup setup);

    Host& host() { return host_; }
    std::string_view name() const { return setup_.name; }
    RealTime& real_time() const { return *cluster_.real_time; }
    const NetStack& net() const { return net_; }
    // Port 1's neighbours are not simulated, and this finds them.
    void ask_outside(NetStack::Resolver resolver) { outside_ = std::move(resolver); }

    // Blocks. Probes the device, which takes the addresses. Throws Failure.
    void boot();
    // Of the port's netdevs, its own first.
    std::vector<wire::Gid> addresses(unsigned port) const;
    // Of the address's entry, or -1.
    int gid_index(const wire::Gid& address, unsigned port = 1, unsigned roce_version = 2,
                  net_device* ndev = nullptr);
    // A line for each place where a program, and not one of its QPs or address handles, still holds a GID,
    // or has made ids of a connection manager that still exist.
    std::vector<std::string> leaks() const;

private:
    friend Host;

    void configure(const NetdevSetup& setup);
    std::optional<wire::Mac> resolve(const net_device& via, const wire::Gid& address);
    std::optional<wire::Mac> answer(const net_device& asker, const wire::Gid& address) const;
    // These throw std::invalid_argument.
    net_device& named(std::string_view netdev) const;
    net_device& changeable(std::string_view netdev);
    void finish(int error, std::string_view change);

    Cluster& cluster_;
    NodeSetup setup_;
    NetStack net_;
    NetStack::Resolver outside_;
    std::optional<Driver> driver_;
    Host host_{*this};
    unsigned spawned_ = 0;
};

}  // namespace rnicsim::host
