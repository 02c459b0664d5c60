#include "testbench/bench/recording/meters.h"

#include <cmath>
#include <map>

#include "model/nic/device.h"
#include "testbench/bench/recording/statistics.h"
#include "testbench/fabric/network.h"
#include "testbench/workloads/workload.h"

namespace rnicsim::recording {
namespace {

using traces::Record;

constexpr std::size_t most_curves = 5;
constexpr std::size_t most_rows = 12;

double picoseconds(Time time) { return static_cast<double>(time.count()); }

// Keeps the record small.
std::vector<double> rounded(std::vector<double> values, double factor = 1) {
    for (double& value : values) value = std::round(value * factor * 1e4) / 1e4;
    return values;
}

// Those that are not 0, in falling order.
template <class T, class Measure>
std::vector<const T*> ranked(const std::vector<T>& items, Measure measure) {
    std::vector<const T*> order;
    for (const T& item : items) {
        if (measure(item) > 0) order.push_back(&item);
    }
    std::stable_sort(order.begin(), order.end(),
                     [&](const T* a, const T* b) { return measure(*a) > measure(*b); });
    return order;
}

}  // namespace

std::string name_of(const Group& group) {
    return group.workload != nullptr ? group.workload->spec().name : "all work requests";
}

Meters::Meters(Ledger& ledger, const sim::Context& context, const scenario::Scenario& scenario,
               const bench::System& system, const std::deque<HostFollower>& hosts)
    : sampler_(ledger.sampler) {
    for (const sim::Counter& each : context.counters)
        counters_.emplace(fmt::format("{}.{}", each.block, each.name), &each.value);
    unsigned ports = 1;
    for (const scenario::HostSetup& host : scenario.hosts) ports = std::max(ports, host.nic.ports);
    for (unsigned port = 1; port <= ports; ++port) add_network(system.network(port), port, hosts);
    for (std::uint32_t host = 0; host < hosts.size(); ++host)
        add_host(host, system.device(host), hosts[host]);
    for (const Group& group : ledger.groups)
        payloads_.push_back({name_of(group), sampler_.add_sum({{&group.payload_bytes}})});
    add_events(context);
    counters_ = {};
}

// Null for a block that this NIC or network lacks.
const std::uint64_t* Meters::counter(std::string_view block, std::string_view name) const {
    const auto found = counters_.find(fmt::format("{}.{}", block, name));
    return found == counters_.end() ? nullptr : found->second;
}

void Meters::add(std::string_view kind, std::string name, std::vector<Sampler::Term> terms, double gbps) {
    std::erase_if(terms, [](const Sampler::Term& term) { return term.counter == nullptr; });
    if (!terms.empty())
        resources_.push_back({kind, std::move(name), sampler_.add_sum(std::move(terms)), gbps});
}

void Meters::add_host(std::uint32_t host, const nic::Device& device, const HostFollower& follower) {
    const nic::Core& core = device.core();
    const nic::Config& config = core.config;
    const auto own = [&](std::string_view name) { return counter(core.path(), name); };
    const auto named = [host](std::string_view what) { return fmt::format("host{} {}", host, what); };

    constexpr std::uint64_t many = 1'000'000;
    const double byte_time = picoseconds(core.link.rate().time_for(many)) / many;
    add("pcie_upstream", named("PCIe, NIC to memory"), {{own("pcie.upstream_bytes"), byte_time}});
    add("pcie_downstream", named("PCIe, memory to NIC"), {{own("pcie.downstream_bytes"), byte_time}});
    // A read holds its tag for a round trip and its data, not counting any wait for the link.
    const double tags = config.pcie.outstanding_reads;
    add("pcie_reads", named("PCIe outstanding reads"),
        {{own("pcie.read_requests"),
          picoseconds(2 * config.pcie.latency + config.pcie.memory_latency) / tags},
         {own("pcie.downstream_bytes"), byte_time / tags}});

    const double tx_time = picoseconds(config.time_of(config.cycles.tx_packet));
    add("tx_pipeline", named("transmit pipeline"), {{own("scheduler.grants"), tx_time}});
    add("tx_pipeline", named("transmit pipeline of port 2"), {{own("scheduler2.grants"), tx_time}});
    add("wqe_units", named("WQE units"), {{&core.wqe_units.busy_time(), 1.0 / config.wqe_units}});
    std::vector<Sampler::Term> received;
    for (const char* name :
         {"port.rx_frames", "port.loopback_frames", "port2.rx_frames", "port2.loopback_frames"})
        received.push_back({own(name), picoseconds(config.time_of(config.cycles.rx_packet))});
    add("rx_pipeline", named("receive pipeline"), std::move(received));
    add("atomic_unit", named("atomic unit, busiest address"), {{&follower.busiest_lock()}});
    add("cpu", named("CPU, busiest thread"), {{&follower.busiest_thread()}});

    for (const auto& [name, cache] : {std::pair{"QP", &core.qp_cache},
                                      {"CQ", &core.cq_cache},
                                      {"key", &device.translator().key_cache()},
                                      {"translation", &device.translator().translation_cache()}}) {
        add("cache_misses", named(fmt::format("{} cache misses", name)),
            {{&cache->miss_time(), 1.0 / config.cache.outstanding_misses}});
    }
    queues_.push_back({named("receive buffer"), follower.receive_buffer()});
}

void Meters::add_network(fabric::Network& network, unsigned port, const std::deque<HostFollower>& hosts) {
    const std::vector<fabric::Channel> channels = network.channels();
    std::vector<std::uint64_t>& bytes = queue_bytes_.emplace_back(channels.size());
    std::vector<Sampler::Id> levels(channels.size());
    bool switched = false;
    for (std::size_t i = 0; i < channels.size(); ++i) {
        const fabric::Channel& channel = channels[i];
        const std::string ends =
            fmt::format("{} to {}{}", channel.from, channel.to, port == 2 ? ", port 2" : "");
        const auto rate = static_cast<double>(channel.rate);
        const double byte_time = 8e12 / rate;
        levels[i] = sampler_.add_level([&level = bytes[i]] { return level; });
        if (const std::uint64_t* sent = counter(channel.path, "tx_wire_bytes")) {
            switched = true;
            add("link", "link " + ends, {{sent, byte_time}}, rate / 1e9);
            queues_.push_back({ends, levels[i]});
            pausable_.push_back(
                {ends, counter(channel.path, "rx_pause_frames"), counter(channel.path, "paused_ns")});
        } else if (i % 2 == 0 && i / 2 < hosts.size()) {
            const std::string block = fmt::format("host{}.nic.port{}", i / 2, port == 2 ? "2" : "");
            const double overhead = wire::wire_bytes(wire::min_frame_bytes) - wire::min_frame_bytes;
            add("link", "link " + ends,
                {{counter(block, "tx_bytes"), byte_time},
                 {counter(block, "tx_frames"), overhead * byte_time}},
                rate / 1e9);
            if (port == 1)
                pausable_.push_back({ends, counter(block, "rx_pause_frames"), nullptr, &hosts[i / 2]});
        }
    }
    if (!switched) return;
    network.probe().listen([&sampler = sampler_, &bytes, levels](const fabric::Event& event) {
        if (event.kind != fabric::Event::Kind::queued && event.kind != fabric::Event::Kind::sent) return;
        bytes[event.channel] = event.queue_bytes;
        sampler.show(levels[event.channel], event.queue_bytes);
    });
}

void Meters::add_events(const sim::Context& context) {
    std::map<std::string, std::vector<Sampler::Term>> sums;
    for (const sim::Counter& each : context.counters) {
        // The receiving NIC counts each mark again.
        const bool marks = each.name == "ecn_marked" && each.block.starts_with("network");
        const char* name = counts_drops(each)                     ? "drops"
                           : each.name == "tx_pause_frames"       ? "PFC frames"
                           : marks                                ? "ECN marks"
                           : each.name == "retransmitted_packets" ? "retransmissions"
                                                                  : nullptr;
        if (name != nullptr) sums[name].push_back({&each.value});
    }
    for (auto& [name, terms] : sums) events_.push_back({name, sampler_.add_sum(std::move(terms))});
}

// For each picosecond. The last step has a length of its own.
std::vector<double> Meters::rates(Sampler::Id gauge) const {
    std::vector<double> values = sampler_.values(gauge);
    Time left = sampler_.length();
    for (double& value : values) {
        value /= picoseconds(&value == &values.back() ? left : sampler_.step());
        left -= sampler_.step();
    }
    return values;
}

// Work is counted when it is booked, so what does not fit into a step is done in the next.
std::vector<double> Meters::shares(const Resource& resource) const {
    std::vector<double> values = rates(resource.gauge);
    double backlog = 0;
    for (double& value : values) {
        backlog += value;
        value = std::min(backlog, 1.0);
        backlog -= value;
    }
    return values;
}

void Meters::describe_resources(Record& record) const {
    const auto busy = [this](const Resource& resource) { return sampler_.total(resource.gauge); };
    std::map<std::string_view, std::size_t> seen;
    for (const Resource* resource : ranked(resources_, busy)) {
        const std::size_t place = seen[resource->kind]++;
        const double share = std::min(busy(*resource) / (1000 * record.active_ns), 1.0);
        if (resource->gbps != 0 && place < most_curves)
            record.link_gbps.push_back({resource->name, rounded(shares(*resource), resource->gbps)});
        // A second of its kind shows whether the first stands out.
        if (record.resources.size() == most_rows || place > (share >= 0.5 ? 1U : 0U)) continue;
        record.resources.push_back({std::string(resource->kind), resource->name, share});
        const bool telling = record.utilisation.empty() || (place == 0 && share >= 0.05);
        if (telling && record.utilisation.size() < most_curves)
            record.utilisation.push_back({resource->name, rounded(shares(*resource))});
    }
}

void Meters::describe_pauses(Record& record) const {
    const auto paused_ns = [](const Pausable& link) {
        return link.host != nullptr        ? nanoseconds(link.host->paused())
               : link.paused_ns != nullptr ? static_cast<double>(*link.paused_ns)
                                           : 0;
    };
    for (const Pausable* link : ranked(pausable_, paused_ns)) {
        if (link->frames != nullptr && record.pauses.size() < most_rows)
            record.pauses.push_back({link->link, *link->frames, paused_ns(*link)});
    }
}

void Meters::describe(Record& record) const {
    describe_resources(record);
    describe_pauses(record);
    constexpr double gbps_per_byte_per_ps = 8000;
    for (const Named& payload : payloads_)
        record.workload_gbps.push_back({payload.name, rounded(rates(payload.gauge), gbps_per_byte_per_ps)});
    const auto total = [this](const Named& named) { return sampler_.total(named.gauge); };
    for (const Named* queue : ranked(queues_, total)) {
        if (record.queue_bytes.size() < most_curves)
            record.queue_bytes.push_back({queue->name, sampler_.values(queue->gauge)});
    }
    for (const Named& events : events_) {
        if (total(events) > 0) record.events.push_back({events.name, sampler_.values(events.gauge)});
    }
}

}  // namespace rnicsim::recording
