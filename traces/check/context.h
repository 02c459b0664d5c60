// What the parts of a checker share.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "traces/check/checker.h"

namespace rnicsim::check {

struct Context {
    Listener& listener;
    Options options;
    Totals totals;
    // Of the frame in hand.
    std::uint64_t frame = 0;
    std::chrono::nanoseconds time{};
    // When a frame last came that may have meant something to its receiver, but could not be followed.
    std::uint64_t last_unreadable = 0;
    bool cuts_headers = false;
    bool reuses_qps = options.reuses_qps;
    // What all connections hold together, which each keeps within bounds.
    std::size_t held_requests = 0;
    std::size_t held_bytes = 0;

    // Counts frames, and so orders them.
    std::uint64_t now() const { return totals.frames; }
    // From then on, a frame's absence proves nothing.
    bool drops_frames() const { return (totals.capture_gaps != 0 && !options.complete) || cuts_headers; }
    // The frame in hand is cut off before all that is needed.
    void miss_headers() {
        last_unreadable = now();
        cuts_headers = true;
    }

    // A frame with a wrong checksum is followed only if that rule is ignored.
    bool ignores(Rule rule) const { return options.ignored[static_cast<std::size_t>(rule)]; }

    void report(const Violation& violation) {
        if (ignores(violation.rule)) {
            ++totals.ignored;
        } else {
            ++totals.violations;
            listener.found(violation);
        }
    }
    void end(const Connection& connection) {
        ++totals.connections;
        listener.ended(connection);
    }
};

// Two addresses and a number that tells their connections apart.
struct FlowKey {
    wire::Gid source{};
    wire::Gid destination{};
    std::uint32_t id = 0;

    FlowKey reversed(std::uint32_t other_id) const { return {destination, source, other_id}; }
    int compare_hosts(const FlowKey& other) const {
        const int order = std::memcmp(source.data(), other.source.data(), source.size());
        return order != 0 ? order : std::memcmp(destination.data(), other.destination.data(), source.size());
    }
    bool operator<(const FlowKey& other) const {
        const int order = compare_hosts(other);
        return order != 0 ? order < 0 : id < other.id;
    }
};

// The keys of a map's `count` entries with the least `age`, in that order.
template <class Map, class Age>
std::vector<FlowKey> oldest(const Map& map, std::size_t count, Age age) {
    std::vector<std::pair<std::uint64_t, const FlowKey*>> all;
    all.reserve(map.size());
    for (const auto& [key, value] : map) all.emplace_back(age(value), &key);
    std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<FlowKey> keys;
    for (std::size_t i = 0; i < std::min(count, all.size()); ++i) keys.push_back(*all[i].second);
    return keys;
}

// The keys to forget of a map that has outgrown `most`. They go in batches, which spreads the search's cost.
template <class Map>
std::vector<FlowKey> surplus(const Map& map, std::size_t most) {
    if (map.size() <= most) return {};
    return oldest(map, map.size() / 4 + 1, [](const auto& value) { return value.last_seen; });
}

std::string hex(std::uint64_t value);

}  // namespace rnicsim::check
