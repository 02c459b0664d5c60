#include "testbench/bench/system.h"

#include <fmt/core.h>
#include <rnicsim/nic.h>

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <optional>
#include <utility>

#include "model/sim/tlm/kernel.h"
#include "testbench/bench/external_link.h"
#include "testbench/fabric/fabric.h"
#include "testbench/host/machine.h"
#include "testbench/host/real_time.h"

namespace rnicsim::bench {
namespace {

// SystemC's main() prints a banner before sc_main() can object. The user's own setting stands.
[[maybe_unused]] const int no_banner = setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", 0);

// Locally administered: 02:00:00:00:00:01 for host 0. Another simulation may be at the other end of an
// external link, so there it is 02:52 and the end of the host's first address.
wire::Mac mac_of(const scenario::Scenario& scenario, std::size_t host) {
    if (!scenario.network.external) return wire::mac_from_integer(0x020000000001 + host);
    const std::vector<scenario::Address>& addresses = scenario.hosts.front().netdevs.front().addresses;
    const wire::Gid ip = addresses.empty() ? wire::Gid{} : addresses.front().ip;
    return {0x02, 0x52, ip[12], ip[13], ip[14], ip[15]};
}

// Ports count from 0 here, as the NIC has them.
std::vector<wire::Mac> macs_of(const scenario::Scenario& scenario, std::size_t hosts, unsigned port) {
    std::vector<wire::Mac> macs(hosts);
    for (std::size_t host = 0; host < scenario.hosts.size(); ++host)
        macs[host] = nic::Setup{.mac = mac_of(scenario, host)}.mac_of(port);
    return macs;
}

fabric::NetworkConfig network_of(const scenario::Scenario& scenario, unsigned port) {
    fabric::NetworkConfig config = scenario.network;
    if (config.external && port == 0) {
        config.hosts = ExternalLink::seat + 1;
        config.layout = nullptr;
    }
    return config;
}

std::vector<wire::Gid> addresses_of(const scenario::Netdev& netdev) {
    std::vector<wire::Gid> addresses;
    for (const scenario::Address& address : netdev.addresses) addresses.push_back(address.ip);
    return addresses;
}

// All but the first port's own.
std::vector<host::NetdevSetup> further_netdevs(const scenario::HostSetup& setup) {
    std::vector<host::NetdevSetup> netdevs;
    for (const scenario::Netdev& netdev : std::span(setup.netdevs).subspan(1)) {
        netdevs.push_back({.port = netdev.id.port, .addresses = addresses_of(netdev)});
        if (netdev.id.vlan != 0) netdevs.back().vlan = static_cast<std::uint16_t>(netdev.id.vlan);
    }
    return netdevs;
}

// "host0", with "host0.cpu" and "host0.nic" inside.
struct Server : sc_core::sc_module {
    Server(const sc_core::sc_module_name& name, sim::Kernel& kernel, host::Cluster& cluster,
           const scenario::Scenario& scenario, unsigned index)
        : sc_module(name),
          setup(scenario.hosts[index]),
          machine("cpu", kernel, cluster.threads, setup.host),
          nic("nic", kernel,
              {.config = setup.nic,
               .mac = mac_of(scenario, index),
               .port_bits_per_second = scenario.network.layout->host_rate(index),
               .ethernet_mtu = scenario.network.mtu,
               .enabled = false,
               .pfc = scenario.network.pfc}),
          node(cluster, {index, this->name(), machine, machine.memory(), nic, mac_of(scenario, index),
                         setup.driver == scenario::Driver::builtin, addresses_of(setup.netdevs.front()),
                         further_netdevs(setup)}) {
        machine.bar.bind(nic.bar);
        nic.dma.bind(machine.dma);
        nic.msi.bind(machine.msi);
    }

    const scenario::HostSetup& setup;
    host::Machine machine;
    Nic nic;
    host::Node node;
};

// Takes the place of a second port that a host lacks, or of the outside.
struct LooseEnd : sc_core::sc_module {
    explicit LooseEnd(const sc_core::sc_module_name& name) : sc_module(name) {
        rx.register_b_transport(this, &LooseEnd::discard);
        rx.register_nb_transport_fw(this, &LooseEnd::discard_at_once);
    }

    void discard(tlm::tlm_generic_payload& frame, sc_core::sc_time& /*delay*/) {
        frame.set_response_status(tlm::TLM_OK_RESPONSE);
    }
    tlm::tlm_sync_enum discard_at_once(tlm::tlm_generic_payload& frame, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& delay) {
        discard(frame, delay);
        return tlm::TLM_COMPLETED;
    }

    tlm_utils::simple_initiator_socket<LooseEnd> tx{"tx"};
    tlm_utils::simple_target_socket<LooseEnd> rx{"rx"};
};

}  // namespace

struct System::Parts {
    explicit Parts(sim::Context& context) : kernel("kernel", context), real_time(context.scheduler) {}

    void plug_in(const scenario::Scenario& scenario, unsigned port);
    void open_link(const scenario::Scenario& scenario, host::Cluster& cluster);

    sim::Elaboration elaboration;
    sim::Kernel kernel;
    host::RealTime real_time;
    std::deque<fabric::Fabric> networks;  // by port
    std::deque<LooseEnd> loose_ends;
    std::deque<Server> servers;
    std::optional<ExternalLink> external;
};

void System::Parts::plug_in(const scenario::Scenario& scenario, unsigned port) {
    fabric::Fabric& network = networks[port];
    for (std::uint32_t host = 0; host < servers.size(); ++host) {
        Nic& nic = servers[host].nic;
        if (port < nic.ports()) {
            network.attach(host, nic.tx_of(port), nic.rx_of(port));
        } else {
            LooseEnd& end = loose_ends.emplace_back(fmt::format("loose_end{}", host).c_str());
            network.attach(host, end.tx, end.rx);
        }
    }
    const auto set_link = [this, port](std::uint32_t host, bool up) {
        if (port < servers[host].nic.ports()) servers[host].nic.set_link(port, up);
    };
    const bool joined = loose_ends.empty() && (port == 0 || !scenario.network.external);
    if (joined || !scenario.network.layout->graph().switches.empty()) return network.on_carrier(set_link);
    // A cable with nothing at its other end.
    for (std::uint32_t host = 0; host < servers.size(); ++host) set_link(host, false);
}

void System::Parts::open_link(const scenario::Scenario& scenario, host::Cluster& cluster) {
    LooseEnd& end = loose_ends.emplace_back("outside");
    networks.front().attach(ExternalLink::seat, end.tx, end.rx);
    Nic& nic = servers.front().nic;
    external.emplace(scenario.network, networks.front(),
                     ExternalLink::Inside{cluster, servers.front().node, nic::frame_probe(nic.device()),
                                          [&nic](bool up) { nic.set_link(0, up); }});
}

System::System(const scenario::Scenario& scenario, sim::Context& context, host::Cluster& cluster)
    : parts_(std::make_unique<Parts>(context)) {
    cluster.real_time = &parts_->real_time;
    unsigned ports = 1;
    for (const scenario::HostSetup& host : scenario.hosts) ports = std::max(ports, host.nic.ports);
    for (unsigned port = 0; port < ports; ++port) {
        const fabric::NetworkConfig config = network_of(scenario, port);
        parts_->networks.emplace_back(port == 0 ? "network" : "network2", parts_->kernel, config,
                                      scenario.faults, macs_of(scenario, config.hosts, port), port + 1);
        parts_->networks.back().on_deadlock([&threads = cluster.threads](const std::string& cycle) {
            threads.fail(std::make_exception_ptr(host::Failure(cycle)));
        });
    }
    for (unsigned index = 0; index < scenario.hosts.size(); ++index) {
        const std::string name = fmt::format("host{}", index);
        nodes_.push_back(
            &parts_->servers.emplace_back(name.c_str(), parts_->kernel, cluster, scenario, index).node);
    }
    for (unsigned port = 0; port < ports; ++port) parts_->plug_in(scenario, port);
    if (scenario.network.external) parts_->open_link(scenario, cluster);
}

System::~System() {
    // Modules leave the kernel that is current, and leave it fastest in reverse order.
    parts_->elaboration.activate();
    parts_->external.reset();
    while (!parts_->servers.empty()) parts_->servers.pop_back();
}

nic::Device& System::device(std::size_t host) const { return parts_->servers[host].nic.device(); }

sim::Probe<CpuWork, Time>& System::cpu_probe(std::size_t host) const {
    return parts_->servers[host].machine.worked;
}

void System::set_log(std::size_t host, LogTopics topics) { parts_->servers[host].nic.set_log(topics); }

void System::inject(std::size_t host, const DeviceFault& fault) { parts_->servers[host].nic.inject(fault); }

void System::announce(std::uint32_t host, std::uint32_t port, const wire::Mac& mac) {
    parts_->networks[port - 1].announce(host, mac);
}

fabric::Network& System::network(unsigned port) const { return parts_->networks.at(port - 1); }

Results::Totals System::totals() const {
    Results::Totals totals;
    for (const fabric::Fabric& network : parts_->networks) {
        const fabric::Totals own = network.totals();
        totals.dropped_packets += own.dropped_packets;
        totals.pause_frames += own.pause_frames;
    }
    for (const sim::Counter& counter : parts_->kernel.context().counters) {
        if (!counter.block.starts_with("host")) continue;
        if (counter.name == "tx_data_packets") totals.data_packets += counter.value;
        if (counter.name == "retransmitted_packets") totals.retransmitted_packets += counter.value;
        if (counter.name == "icrc_errors" || counter.name == "checksum_errors" ||
            counter.name == "rx_buffer_drops") {
            totals.dropped_packets += counter.value;
        }
        if (counter.name == "tx_pause_frames") totals.pause_frames += counter.value;
    }
    return totals;
}

host::RealTime& System::real_time() const { return parts_->real_time; }

void System::start_faults() {
    for (fabric::Fabric& network : parts_->networks) network.start();
}

void System::run(bool run_ahead, std::uint64_t period, std::function<void()> hook) {
    parts_->elaboration.activate();
    parts_->kernel.set_run_ahead(run_ahead ? never : Time{});
    parts_->real_time.on_heartbeat(hook);
    parts_->kernel.every(period, std::move(hook));
    sc_core::sc_start();
}

void System::halt() { parts_->kernel.halt(); }

}  // namespace rnicsim::bench
