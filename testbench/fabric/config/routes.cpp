#include "testbench/fabric/config/routes.h"

#include <algorithm>

namespace rnicsim::fabric {
namespace {

constexpr std::uint32_t unreached = ~0U;

std::uint32_t neighbour(const Graph& graph, std::uint32_t from, std::uint32_t link) {
    return graph.links[link].other(graph.node_of_switch(from)) - graph.hosts;
}

// Breadth first. Gives each unreached switch its distance, and calls `found` with the link that led to it.
template <class Found>
void explore(const Graph& graph, const std::vector<bool>& usable, std::uint32_t start,
             std::vector<std::uint32_t>& distance, Found found) {
    std::vector<std::uint32_t> queue{start};
    distance[start] = 0;
    for (std::size_t i = 0; i < queue.size(); ++i) {
        for (const std::uint32_t link : graph.switches[queue[i]].links) {
            if (!usable[link]) continue;
            const std::uint32_t next = neighbour(graph, queue[i], link);
            if (distance[next] != unreached) continue;
            distance[next] = distance[queue[i]] + 1;
            queue.push_back(next);
            found(link);
        }
    }
}

}  // namespace

Routes::Routes(const Graph& graph, const std::vector<bool>& down) : floods_(graph.links.size()) {
    if (graph.switches.empty()) return;
    std::vector<bool> usable(graph.links.size());
    for (std::size_t link = graph.hosts; link < usable.size(); ++link)
        usable[link] = down.empty() || !down[link];
    span_tree(graph, usable);

    std::vector<std::uint32_t> goals;
    for (std::uint32_t host = 0; host < graph.hosts; ++host) {
        const auto known = std::find(goals.begin(), goals.end(), graph.switch_of_host(host));
        target_of_host_.push_back(static_cast<std::uint16_t>(known - goals.begin()));
        if (known == goals.end()) goals.push_back(graph.switch_of_host(host));
    }
    targets_ = static_cast<std::uint32_t>(goals.size());
    table_.resize(graph.switches.size() * targets_);
    GroupNumbers numbers;
    for (std::uint32_t target = 0; target < targets_; ++target)
        route_to(goals[target], target, graph, usable, numbers);
}

void Routes::span_tree(const Graph& graph, const std::vector<bool>& usable) {
    std::fill_n(floods_.begin(), graph.hosts, true);
    std::vector<std::uint32_t> distance(graph.switches.size(), unreached);
    // From the last, which in the built-in topologies is at the top.
    for (auto root = static_cast<std::uint32_t>(distance.size()); root-- > 0;) {
        if (distance[root] == unreached)
            explore(graph, usable, root, distance, [this](std::uint32_t link) { floods_[link] = true; });
    }
}

void Routes::route_to(std::uint32_t goal, std::uint32_t target, const Graph& graph,
                      const std::vector<bool>& usable, GroupNumbers& known) {
    std::vector<std::uint32_t> distance(graph.switches.size(), unreached);
    explore(graph, usable, goal, distance, [](std::uint32_t /*link*/) {});
    Group nearer;
    for (std::uint32_t from = 0; from < distance.size(); ++from) {
        const std::vector<std::uint32_t>& links = graph.switches[from].links;
        nearer.clear();
        for (std::size_t port = 0; port < links.size(); ++port) {
            if (usable[links[port]] && distance[neighbour(graph, from, links[port])] < distance[from])
                nearer.push_back(static_cast<std::uint16_t>(port));
        }
        const auto [group, fresh] = known.try_emplace(nearer, static_cast<std::uint32_t>(groups_.size()));
        if (fresh) groups_.push_back(nearer);
        table_[std::size_t{from} * targets_ + target] = group->second;
    }
}

}  // namespace rnicsim::fabric
