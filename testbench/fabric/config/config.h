// What a scenario says about the network. No SystemC.
#pragma once

#include <rnicsim/time.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/params/parameters.h"
#include "model/wire/opcode.h"
#include "model/wire/psn.h"

namespace rnicsim::fabric {

class Layout;

enum class Topology { direct, star, leaf_spine, fat_tree, file };

// Where host 0's link leaves the simulation: a Unix datagram socket, or else a tap device.
struct External {
    std::string own_socket;
    std::string peer_socket;
    std::string tap;
};

// Meanings, ranges and defaults are in declare().
struct NetworkConfig {
    Topology topology = Topology::direct;
    std::uint32_t hosts = 0;
    std::uint64_t rate = 0;
    Time delay{};
    Time switch_delay{};
    std::uint32_t mtu = 0;
    bool pfc = true;
    std::uint64_t switch_buffer = 0;
    // 0 in these four leaves the value to be derived.
    std::uint32_t leaves = 0;
    std::uint32_t spines = 0;
    std::uint32_t radix = 0;
    std::uint64_t uplink_rate = 0;
    Time reroute_delay{};
    bool ecn = false;
    std::uint64_t ecn_min = 0;
    std::uint64_t ecn_max = 0;
    double ecn_probability = 0;
    std::optional<External> external;
    Time connect_delay{};  // on that link
    // Not a key: the largest nic.port_latency of any host, which the PFC headroom must cover.
    Time host_port_latency{};
    // Links, routes and distances (layout.h). A loaded scenario always has it.
    std::shared_ptr<const Layout> layout;
};

// Keys are relative to `network.`. The topology is not among them.
void declare(params::Parameters& parameters, NetworkConfig& config);
NetworkConfig default_network();

struct Conflict {
    std::string key;  // relative to `network.`
    std::string message;
};

// The first combination of values that cannot work: of those that give the shape, and then, once the
// configuration has its layout, of the others.
std::optional<Conflict> find_shape_conflict(const NetworkConfig& config);
std::optional<Conflict> find_conflict(const NetworkConfig& config);

// Selects among the frames that hosts transmit; each host counts its own. Without `opcode`, only data
// packets.
struct Match {
    std::optional<std::uint32_t> from;
    std::optional<wire::Opcode> opcode;  // see wire::parse_opcode
    std::optional<std::uint32_t> qp;     // the destination QP in the BTH
    std::optional<wire::Psn> psn;
    // Which of the matching packets, from 1, in any order. Empty: all, or with `psn` the first.
    std::vector<std::uint64_t> packets;
};

enum class FaultKind { drop, corrupt, duplicate, reorder, link_down, link_up };

// As in a scenario: "drop", "link_down".
std::string_view name_of(FaultKind kind);

struct Fault {
    FaultKind kind = FaultKind::drop;
    // When a link changes, counted from Fabric::start(). The other kinds apply from then on.
    Time at{};

    double probability = 1;
    // Empty: every frame but pause frames, on every link and in both directions.
    std::optional<Match> match;
    // How long `reorder` holds a frame back.
    Time delay = std::chrono::microseconds(3);

    // Whose link goes down or up.
    std::uint32_t host = 0;
    // Or the link that it is confined to, as an index into Graph::links.
    std::optional<std::uint32_t> link;
    // The NIC port, 1 or 2, on whose network it strikes. Empty: port 1 for a link's change, else both.
    std::optional<std::uint32_t> port;

    std::uint32_t changed_link() const { return link.value_or(host); }
    bool changes_link() const { return kind == FaultKind::link_down || kind == FaultKind::link_up; }
};

}  // namespace rnicsim::fabric
