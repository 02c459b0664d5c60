#include "testbench/fabric/network.h"

#include <stdexcept>

#include "testbench/fabric/deadlock.h"
#include "testbench/fabric/switch.h"

namespace rnicsim::fabric {
namespace {

// A search reads every paused queue.
constexpr Time between_searches = std::chrono::microseconds(100);

std::vector<Fault> faults_on(std::uint32_t port, std::span<const Fault> faults) {
    std::vector<Fault> kept;
    for (const Fault& fault : faults) {
        if (fault.port.value_or(fault.changes_link() ? 1 : port) == port) kept.push_back(fault);
    }
    return kept;
}

NetworkConfig laid_out(NetworkConfig config) {
    std::optional<Conflict> conflict = find_shape_conflict(config);
    if (!conflict) {
        config.layout = layout_of(config);
        conflict = find_conflict(config);
    }
    if (conflict)
        throw std::invalid_argument(fmt::format("network.{}: {}", conflict->key, conflict->message));
    return config;
}

}  // namespace

Network::Network(sim::Context& context, std::string name, const NetworkConfig& config,
                 std::span<const Fault> faults, std::span<const wire::Mac> macs, std::uint32_t port)
    : Block(context, std::move(name)),
      plane_{laid_out(config)},
      faults_(faults_on(port, faults)),
      carrier_(context, path(), graph(), faults_, Carrier::Listener::to<&Network::link_changed>(this)),
      senders_(2 * graph().links.size()),
      links_(senders_.size()),
      changes_(scheduler(), sim::Callback<Change&>::to<&Network::reroute>(this)),
      avoided_(graph().links.size()) {
    if (macs.size() != config.hosts) {
        throw std::invalid_argument(fmt::format("{} MAC addresses for {} hosts", macs.size(), config.hosts));
    }
    plane_.routes = &plane_.config.layout->routes();
    plane_.long_pause = sim::Callback<>::to<&Network::look_for_deadlock>(this);
    plane_.seats.resize(config.hosts);
    for (std::uint32_t index = 0; index < graph().switches.size(); ++index) {
        std::uint16_t number = 0;
        for (const auto& each :
             switches_.emplace_back(std::make_unique<Switch>(*this, plane_, index, port - 1))->ports()) {
            senders_[each->channel()] = each.get();
            const std::uint32_t link = each->channel() / 2;
            if (link < config.hosts) plane_.seats[link] = {static_cast<std::uint16_t>(index), number};
            ++number;
        }
    }
    // Without switches, each host's link is one direction of the cable.
    for (std::uint32_t channel = 0; channel < links_.size(); channel += switches_.empty() ? 2 : 1)
        add_link(channel, faults_);
    for (std::uint32_t host = 0; host < config.hosts; ++host) announce(host, macs[host]);
}

Network::~Network() = default;

void Network::add_link(std::uint32_t channel, std::span<const Fault> faults) {
    const Graph::Link& cable = graph().links[channel / 2];
    const std::uint32_t from = channel % 2 == 0 ? cable.a : cable.b;
    // A lone host's link ends at that host, and carries nothing.
    Place place{.channel = channel, .connected = cable.a != cable.b};
    if (graph().is_host(from)) place.sender = from;
    if (graph().is_host(cable.other(from))) place.receiver = cable.other(from);
    links_[channel].emplace(context(), link_path(channel), cable, place, faults, plane_.probe);
    SwitchPort* far = senders_[channel ^ 1];
    if (far != nullptr) links_[channel]->connect(Link::Receiver::to<&SwitchPort::receive>(far));
    if (senders_[channel] != nullptr) senders_[channel]->connect(*links_[channel], far);
}

std::string Network::link_path(std::uint32_t channel) const {
    if (channel / 2 >= graph().hosts) return senders_[channel]->path() + ".link";
    return fmt::format("{}.link{}.{}", path(), channel / 2, channel % 2 == 0 ? "up" : "down");
}

void Network::connect(std::uint32_t host, Link::Receiver receiver) {
    links_.at(switches_.empty() ? 2 * graph().links.at(host).b : 2 * host + 1)->connect(receiver);
}

void Network::send(std::uint32_t host, wire::PacketPtr packet, Time sent) {
    Frame frame{.length = packet->length(), .control = wire::is_mac_control(*packet)};
    frame.packet = std::move(packet);
    const std::uint32_t channel = 2 * host;
    if (plane_.probe.heard())
        plane_.probe(
            {.kind = Event::Kind::sent, .channel = channel, .until = sent, .packet = frame.packet.get()});
    links_[channel]->carry(frame, sent);
}

void Network::announce(std::uint32_t host, const wire::Mac& mac) {
    plane_.stations.learn(mac, static_cast<std::uint16_t>(host));
}

void Network::start() {
    for (auto& link : links_) {
        if (link) link->start();
    }
    carrier_.start();
}

void Network::link_changed(std::uint32_t link, bool up) {
    for (const std::uint32_t channel : {2 * link, 2 * link + 1}) {
        if (senders_[channel] != nullptr) senders_[channel]->set_link(up);
    }
    if (link >= graph().hosts) return changes_.push(now() + plane_.config.reroute_delay, {link, up});
    if (on_carrier_) on_carrier_(link, up);
}

void Network::reroute(Change& change) {
    ++reroutes_;
    avoided_[change.link] = !change.up;
    detours_ = std::make_unique<Routes>(graph(), avoided_);
    plane_.routes = detours_.get();
    const Graph::Link& link = graph().links[change.link];
    info("routes now {} the link between {} and {}", change.up ? "use" : "avoid", graph().name_of(link.a),
         graph().name_of(link.b));
}

void Network::look_for_deadlock() {
    if (now() < next_search_) return;
    next_search_ = now() + between_searches;
    const DeadlockSearch search(senders_);
    if (!search.found()) return;
    next_search_ = never;
    ++deadlocks_;
    const std::string cycle = search.describe(channels());
    if (on_deadlock_) return on_deadlock_(cycle);
    warn("{}", cycle);
}

Totals Network::totals() const {
    Totals totals;
    for (const auto& link : links_) totals.dropped_packets += link ? link->dropped() : 0;
    for (const SwitchPort* port : senders_) {
        if (port == nullptr) continue;
        totals.dropped_packets += port->dropped();
        totals.pause_frames += port->pause_frames();
    }
    return totals;
}

std::vector<Channel> Network::channels() const {
    std::vector<Channel> channels;
    for (std::uint32_t channel = 0; channel < senders_.size(); ++channel) {
        const Graph::Link& link = graph().links[channel / 2];
        const std::uint32_t from = channel % 2 == 0 ? link.a : link.b;
        channels.push_back({senders_[channel] != nullptr ? senders_[channel]->path() : link_path(channel),
                            graph().name_of(from), graph().name_of(link.other(from)), link.rate});
    }
    return channels;
}

}  // namespace rnicsim::fabric
