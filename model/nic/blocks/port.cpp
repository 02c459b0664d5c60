#include "model/nic/blocks/port.h"

#include "model/wire/ethernet.h"

namespace rnicsim::nic {

Port::Port(Core& core, WireOut wire, unsigned index)
    : Block(core, index == 0 ? "port" : "port2"),
      rate_(static_cast<double>(core.setup.port_bits_per_second)),
      mtu_(core.setup.ethernet_mtu),
      mac_(core.setup.mac_of(index)),
      pfc_(core.setup.pfc),
      buffer_(core.receive_buffer),
      follower_(core.follower),
      port_latency_(core.config.port_latency),
      tx_latency_(core.config.time_of(core.config.cycles.tx_latency)),
      rx_latency_(core.config.time_of(core.config.cycles.rx_latency)),
      wire_(wire),
      sending_(scheduler(), sim::Callback<>::to<&Port::send_next>(this)),
      refreshing_(scheduler(), sim::Callback<>::to<&Port::announce_pause>(this)),
      loopback_(scheduler(), sim::Callback<Ticket&>::to<&Port::loop_back>(this)),
      arrivals_(scheduler(), sim::Callback<wire::PacketPtr&>::to<&Port::arrive>(this)),
      captures_(scheduler(), sim::Callback<wire::PacketPtr&>::to<&Port::capture>(this)),
      pauses_(scheduler(), sim::Callback<wire::Pause&>::to<&Port::pause>(this)) {
    if (pfc_) core.receive_buffer.on_congestion(sim::Callback<bool>::to<&Port::congestion_changed>(this));
}

void Port::attach(sim::Callback<Ticket&> sent, sim::Callback<wire::PacketPtr&> received) {
    sent_ = sent;
    received_ = received;
}

void Port::set_link(bool up) {
    link_up_ = up;
    ++link_changes_;
    info("the link is {}", up ? "up" : "down");
    for (Level& level : levels_) level.paused_until = {};
    if (up && pausing_) pause_due_ = true;
    schedule();
}

void Port::transmit(Ticket&& ticket) {
    const Time ready = now() + tx_latency_;
    const wire::Ethernet& ethernet = ticket.packet->headers.ethernet;
    if (wire::same(ethernet.destination, ethernet.source)) return turn_round(ready, ticket);
    const unsigned priority = wire::priority_of(ticket.packet->headers);
    Level& level = levels_[priority];
    waiting_ |= 1U << priority;
    sim::Fifo<Waiting>& queue = ticket.kind == Ticket::Kind::urgent ? level.urgent : level.ordinary;
    if (queue.emplace(ready, std::move(ticket)); queue.size() == 1) schedule();
}

[[gnu::noinline]] void Port::turn_round(Time ready, Ticket& ticket) {
    loopback_.push(ready, std::move(ticket));
}

void Port::schedule() {
    Time ready = never;
    sim::Reads reads;
    for (unsigned rest = waiting_; rest != 0; rest &= rest - 1) {
        const Level& level = levels_[std::countr_zero(rest)];
        ready = std::min(ready, level.ready());
        if (!level.ordinary.empty())
            reads = {&level.ordinary.front(), level.ordinary.front().ticket.packet.get()};
    }
    sending_.set(pause_due_ ? idle_ : std::max(ready, idle_), reads);
}

Ticket Port::take_next() {
    unsigned priority = wire::highest_priority(waiting_);
    while (levels_[priority].ready() > now()) --priority;
    Level& level = levels_[priority];
    const bool urgent = !level.urgent.empty() && level.urgent.front().ready <= now();
    sim::Fifo<Waiting>& queue = urgent ? level.urgent : level.ordinary;
    Ticket ticket = std::move(queue.front().ticket);
    queue.drop();
    if (level.urgent.empty() && level.ordinary.empty()) waiting_ &= ~(1U << priority);
    return ticket;
}

[[gnu::flatten, gnu::hot]] void Port::send_next() {
    if (pause_due_) return send_pause();
    Ticket ticket = take_next();
    const std::uint32_t length = ticket.packet->length();
    idle_ = now() + rate_.time_for(wire::wire_bytes(length));
    schedule();
    if (wire::is_multicast(ticket.packet->headers.ethernet.destination)) hear_own(*ticket.packet);
    if (follower_ != nullptr) follower_->departed(ticket, idle_);
    send(std::move(ticket.packet), length);
    sent_(ticket);
}

[[gnu::cold, gnu::noinline]] void Port::hear_own(const wire::Packet& multicast) {
    ++loopback_frames_;
    arrivals_.push(now() + rx_latency_, context().packets.clone(multicast));
}

void Port::send(wire::PacketPtr&& packet, std::uint32_t length) {
    if (!link_up_) [[unlikely]] {
        ++tx_link_down_;
        return info("frame of {} bytes not sent: the link is down", length);
    }
    ++tx_frames_;
    tx_bytes_ += length;
    probe(now(), Direction::transmit, *packet);
    wire_(std::move(packet), idle_ + port_latency_);
}

void Port::loop_back(Ticket& ticket) {
    ++loopback_frames_;
    if (follower_ != nullptr) follower_->departed(ticket, now());
    probe(now(), Direction::loopback, *ticket.packet);
    arrivals_.push(now() + rx_latency_, std::move(ticket.packet));
    sent_(ticket);
}

[[gnu::flatten, gnu::hot]] void Port::receive(wire::PacketPtr&& packet, Time arrival) {
    if (!link_up_) [[unlikely]] {
        ++rx_link_down_;
        return info("frame of {} bytes not received: the link is down", packet->length());
    }
    ++rx_frames_;
    rx_bytes_ += packet->length();
    if (follower_ != nullptr) follower_->arrived(*packet, arrival);
    if (probe.heard()) captures_.push(arrival, packet);
    if (!packet->decoded && take_pause(*packet, arrival)) return;
    arrivals_.push(arrival + port_latency_ + rx_latency_, std::move(packet));
}

[[gnu::noinline]] bool Port::take_pause(const wire::Packet& packet, Time arrival) {
    const auto pause = wire::pause_of(packet);
    if (pause) pauses_.push(arrival + port_latency_, *pause);
    return pause.has_value();
}

[[gnu::flatten, gnu::hot]] void Port::arrive(wire::PacketPtr& packet) {
    if (wire::exceeds_mtu(*packet, mtu_)) {
        ++rx_oversize_;
        info("frame of {} bytes dropped: the Ethernet MTU is {}", packet->length(), mtu_);
    } else if (!pfc_ && buffer_.full()) {
        ++rx_buffer_drops_;
        info("frame of {} bytes dropped: the receive buffer is full", packet->length());
    } else {
        received_(packet);  // with PFC, the headroom is taken to be enough for any link
    }
}

void Port::congestion_changed(bool congested) {
    info("the receive buffer {}", congested ? "is full: pausing the link" : "has room: resuming the link");
    pausing_ = congested;
    refreshing_.stop();
    announce_pause();
}

void Port::announce_pause() {
    pause_due_ = true;
    schedule();
}

// It goes ahead of all else, and cannot be paused itself. All priorities share the receive buffer.
[[gnu::cold, gnu::noinline]] void Port::send_pause() {
    pause_due_ = false;
    ++tx_pause_frames_;
    if (pausing_)
        refreshing_.set(now() + rate_.time_for(wire::longest_pause / 2 * wire::pause_quantum_bytes));
    wire::PacketPtr frame =
        wire::make_pause(context().packets, mac_, pausing_ ? wire::longest_pause : 0, wire::all_priorities);
    const std::uint32_t length = frame->length();
    idle_ = now() + rate_.time_for(wire::wire_bytes(length));
    schedule();
    send(std::move(frame), length);
}

void Port::pause(wire::Pause& pause) {
    ++rx_pause_frames_;
    for (unsigned priority = 0; priority < wire::priorities; ++priority) {
        if (!pause.names(priority)) continue;
        const Time time = rate_.time_for(std::uint64_t{pause.quanta[priority]} * wire::pause_quantum_bytes);
        levels_[priority].paused_until = now() + time;
        if (context().log_level <= sim::Level::info)
            info("PFC frame: priority {} paused for {}", priority, sim::format_time(time));
    }
    schedule();
}

}  // namespace rnicsim::nic
