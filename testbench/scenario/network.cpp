#include "testbench/scenario/network.h"

#include <fmt/core.h>
#include <net/if.h>
#include <sys/un.h>

#include <algorithm>
#include <array>

#include "model/params/text.h"
#include "testbench/fabric/config/layout.h"

namespace rnicsim::scenario {
namespace {

using fabric::Graph;
using fabric::Topology;

std::string read_socket_path(const Node& name, const Files& files) {
    // A socket need not exist yet, so only where its name was given can say where it lies.
    const std::filesystem::path beside = files.resolve(name);
    std::string path =
        (name.where.is_argument() ? std::filesystem::path(name.text) : beside).lexically_normal().string();
    if (constexpr std::size_t longest = sizeof(sockaddr_un::sun_path) - 1; path.size() > longest) {
        name.fail(fmt::format("{} has {} bytes, and a socket's path can have {}; choose a shorter one",
                              params::quote(path), path.size(), longest));
    }
    return path;
}

fabric::External read_external(const Node& map, const Files& files) {
    const Node* socket = map.find("socket");
    const Node* tap = map.find("tap");
    if ((socket == nullptr) == (tap == nullptr)) map.fail("give either socket: [OWN, PEER] or tap: NAME");
    if (tap != nullptr) {
        const std::string& name = tap->scalar("a netdev's name, such as tap0");
        if (name.empty() || name.size() >= IFNAMSIZ || params::printable(name) != name ||
            name.find_first_of("/:% ") != std::string::npos) {
            tap->fail(fmt::format("{} is not a netdev's name: up to {} bytes, without /, :, % or spaces",
                                  params::quote(name), IFNAMSIZ - 1));
        }
        return {.tap = name};
    }
    constexpr std::string_view wanted = "this side's path and the peer's, as in [model.sock, guest.sock]";
    const std::vector<Node>& ends = socket->list(wanted);
    if (ends.size() != 2) socket->fail(fmt::format("give {}", wanted));
    fabric::External external{read_socket_path(ends[0], files), read_socket_path(ends[1], files)};
    if (external.own_socket == external.peer_socket) socket->fail("the two paths must differ");
    return external;
}

void lead_outside(const Node& section, const Files& files, fabric::NetworkConfig& network) {
    const Node* map = section.find("external");
    if (map == nullptr || map->children.empty()) return;
    network.external = read_external(*map, files);
    const auto check = [&section](std::string_view key, bool agrees) {
        if (const Node* given = section.find(key); given != nullptr && !agrees)
            given->fail("with network.external there is one host, whose link leads outside; remove this key");
    };
    check("topology", network.topology == Topology::direct);
    check("hosts", network.hosts == 1);
    network.hosts = 1;
}

// A real peer takes milliseconds to answer, and Linux delays an ACK for up to 200 of them.
void adapt_to_real_time(iwarp::Config& config) {
    config.mpa.start_delay = std::chrono::milliseconds(250);
    iwarp::TcpConfig& tcp = config.tcp;
    tcp.initial_rto = std::chrono::seconds(1);
    tcp.min_rto = std::chrono::milliseconds(250);
    tcp.max_rto = std::chrono::seconds(4);
    tcp.linger = std::chrono::seconds(10);
}

TopologyFile read_topology_file(const Node& map, Files& files) {
    params::Parameters keys;
    keys.add({"file"});
    keys.add({"format", "choice", "hpcc", "hpcc", "", "",
              [](std::string_view text) { params::choose(text, {"hpcc"}); }});
    read_keys(map, keys);
    const Node* name = map.find("file");
    if (name == nullptr) conflict(map, {"file"}, "is missing; name a topology file");
    const Files::Text file = files.read(*name);
    return parse_hpcc_topology(file.text, file.source, name->path);
}

// The file has the last word, so keys that would say otherwise are refused.
void adopt(const Graph& graph, const Node& section, fabric::NetworkConfig& network) {
    const auto check = [&section](std::string_view key, bool agrees, const std::string& found) {
        if (const Node* given = section.find(key); given != nullptr && !agrees)
            given->fail(fmt::format("the topology file has {}; remove this key, or change the file", found));
    };
    check("hosts", network.hosts == graph.hosts, fmt::format("{} hosts", graph.hosts));
    std::uint64_t fastest = 0;
    for (std::size_t i = 0; i < graph.links.size(); ++i) {
        const Graph::Link& link = graph.links[i];
        check("delay", link.delay == network.delay, "a link of " + params::format_time(link.delay));
        if (i >= graph.hosts) continue;
        check("rate", link.rate == network.rate, "a host link of " + params::format_rate(link.rate));
        fastest = std::max(fastest, link.rate);
    }
    network.topology = Topology::file;
    network.hosts = graph.hosts;
    network.rate = fastest;
    network.delay = graph.links.front().delay;
}

std::uint32_t read_node(const Node& item, const Graph& graph) {
    const std::string name = params::lower(params::tidy(item.scalar("a name such as leaf0")));
    std::vector<std::string> names;
    for (std::uint32_t node = 0; node < graph.hosts + graph.switches.size(); ++node) {
        if (names.emplace_back(graph.name_of(node)) == name) return node;
        if (!graph.file_nodes.empty() && std::to_string(graph.file_nodes[node]) == name) return node;
    }
    item.fail(fmt::format("there is no switch or host {}; {}The names run from {} to {}",
                          params::quote(item.text), params::suggestion(name, names), names.front(),
                          names.back()));
}

}  // namespace

void declare_network(params::Parameters& p, fabric::NetworkConfig& network) {
    p.choice(
        "topology", network.topology,
        {{"direct", Topology::direct},
         {"star", Topology::star},
         {"leaf-spine", Topology::leaf_spine},
         {"fat-tree", Topology::fat_tree}},
        {"direct", "", "", "A cable, one switch, two tiers or three; or {file: NAME, format: hpcc}", ""});
    fabric::declare(p, network);
    p.describe_default("rate", "the profile's");
    declare_structure(p, "external.socket", "list", "none", "[OWN, PEER]",
                      "Host 0's link is a Unix datagram socket that binds OWN and sends to PEER");
    declare_structure(p, "external.tap", "name", "none", "a netdev's name", "Or it is this tap device");
    p.time("external.connect_delay", network.connect_delay,
           {"400ms", "0ns", "10s",
            "How long that link holds a connection request, for a slow server to listen", "assumed"});
}

void read_network(const Node* section, Files& files, fabric::NetworkConfig& network,
                  std::vector<fabric::Fault>& faults) {
    std::optional<TopologyFile> file;
    if (section != nullptr) {
        const std::uint64_t default_rate = network.rate;
        params::Parameters parameters;
        declare_network(parameters, network);
        network.rate = default_rate;
        Node keys = *section;
        if (const Node* topology = section->find("topology"); topology != nullptr && topology->is_map()) {
            file = read_topology_file(*topology, files);
            std::erase_if(keys.children, [](const Node& entry) { return entry.key == "topology"; });
        }
        read_keys(keys, parameters);
        if (file) adopt(file->graph, *section, network);
        lead_outside(*section, files, network);
        if (const auto found = fabric::find_shape_conflict(network))
            conflict(*section, {found->key}, found->message);
    }
    for (std::uint32_t link = 0; file && link < file->losses.size(); ++link) {
        if (file->losses[link] > 0) faults.push_back({.probability = file->losses[link], .link = link});
    }
    network.layout = std::make_shared<const fabric::Layout>(
        file ? std::move(file->graph) : fabric::make_graph(network), network);
}

void adapt_defaults(nic::Config& nic, const fabric::NetworkConfig& network) {
    nic.dcqcn.enabled = network.ecn;
    // Senders that lose packets to one another would otherwise time out, and collide again, in step.
    if (!network.pfc) nic.timeout_spread = 0.1;
    if (network.external) adapt_to_real_time(nic.iwarp);

    // Of the slowest link of each kind: a full packet one way, and its ACK back.
    constexpr std::uint64_t packet_and_ack = 4178 + 86;
    const Graph& graph = network.layout->graph();
    std::array<Time, 2> slowest{};
    for (const Graph::Link& link : graph.links) {
        const Time turn = 2 * link.delay + Time(packet_and_ack * 8'000'000'000'000 / link.rate);
        Time& kind = slowest[graph.is_host(link.a) ? 0 : 1];
        kind = std::max(kind, turn);
    }
    nic.delay_cc.target = 2 * slowest[0] + 2 * network.switch_delay + std::chrono::microseconds(6);
    nic.delay_cc.per_switch = slowest[1] + 2 * network.switch_delay;
}

std::vector<std::uint32_t> read_links_between(const Node& list, const Graph& graph) {
    constexpr std::string_view wanted = "a link's two ends, as in [leaf0, spine1]";
    const std::vector<Node>& ends = list.list(wanted);
    if (ends.size() != 2) list.fail(fmt::format("give {}", wanted));
    const std::uint32_t a = read_node(ends[0], graph);
    const std::uint32_t b = read_node(ends[1], graph);
    std::vector<std::uint32_t> links;
    std::vector<std::string> neighbours;
    for (std::uint32_t i = 0; i < graph.links.size(); ++i) {
        const Graph::Link& link = graph.links[i];
        if (link.a != a && link.b != a) continue;
        if (link.other(a) == b) links.push_back(i);
        neighbours.push_back(graph.name_of(link.other(a)));
    }
    if (!links.empty()) return links;
    constexpr std::size_t most_shown = 16;
    if (neighbours.size() > most_shown) neighbours.erase(neighbours.begin(), neighbours.end() - most_shown);
    list.fail(fmt::format("no link joins {0} and {1}; those of {0} lead to {2}{3}", graph.name_of(a),
                          graph.name_of(b), neighbours.size() == most_shown ? "..., " : "",
                          params::join(neighbours)));
}

}  // namespace rnicsim::scenario
