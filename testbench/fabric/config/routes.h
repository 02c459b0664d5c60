// The shortest paths between switches, counted in links.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "testbench/fabric/config/graph.h"

namespace rnicsim::fabric {

// Routes lead to switches that have hosts and not to each host, which keeps the tables small.
class Routes {
public:
    // `down` is empty, or has a flag for each link.
    explicit Routes(const Graph& graph, const std::vector<bool>& down = {});

    // The ports of switch `from` that lie on a shortest path to a host on another switch. Empty if none does.
    std::span<const std::uint16_t> ports(std::uint32_t from, std::uint32_t host) const {
        return groups_[table_[std::size_t{from} * targets_ + target_of_host_[host]]];
    }

    // Whether flooded frames cross the link. Those that do form a tree.
    bool floods(std::uint32_t link) const { return floods_[link]; }

private:
    using Group = std::vector<std::uint16_t>;
    using GroupNumbers = std::map<Group, std::uint32_t>;

    void span_tree(const Graph& graph, const std::vector<bool>& usable);
    void route_to(std::uint32_t goal, std::uint32_t target, const Graph& graph,
                  const std::vector<bool>& usable, GroupNumbers& known);

    std::uint32_t targets_ = 0;
    std::vector<std::uint16_t> target_of_host_;
    std::vector<std::uint32_t> table_;  // by switch and target: one of `groups_`
    std::vector<Group> groups_;         // of ports; few differ, so they stay in the processor's cache
    std::vector<bool> floods_;
};

}  // namespace rnicsim::fabric
