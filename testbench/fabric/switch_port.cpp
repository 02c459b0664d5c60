#include "testbench/fabric/switch_port.h"

#include <utility>

#include "testbench/fabric/switch.h"

namespace rnicsim::fabric {
namespace {

constexpr std::string_view no_route = "dropped_no_route";
constexpr std::string_view buffer_full = "dropped_buffer_full";
constexpr std::string_view no_room = "the buffer is full, or nearly";

std::uint64_t rate_of(const Plane& plane, std::uint32_t channel) {
    return plane.config.layout->graph().links[channel / 2].rate;
}

// A faster port marks at the same delay, and so at a longer queue.
std::uint64_t scaled(std::uint64_t bytes, const Plane& plane, std::uint32_t channel) {
    return static_cast<std::uint64_t>(static_cast<unsigned __int128>(bytes) * rate_of(plane, channel) /
                                      plane.config.rate);
}

}  // namespace

SwitchPort::SwitchPort(Switch& owner, std::size_t number, std::uint32_t channel, const wire::Mac& mac,
                       const BufferPlan::Limits& limits)
    : Block(owner, fmt::format("port{}", number)),
      plane_(owner.plane_),
      pipeline_(scheduler(), sim::Callback<Frame&>::to<&SwitchPort::forward>(this)),
      switch_(owner),
      rate_(static_cast<double>(rate_of(plane_, channel))),
      next_frame_(scheduler(), sim::Callback<>::to<&SwitchPort::serve>(this)),
      ecn_min_(plane_.config.ecn ? scaled(plane_.config.ecn_min, plane_, channel) : ~std::uint64_t{0}),
      ecn_max_(scaled(plane_.config.ecn_max, plane_, channel)),
      limits_(limits),
      channel_(channel),
      mac_(mac),
      renewal_(scheduler(), sim::Callback<>::to<&SwitchPort::renew_pause>(this)) {}

void SwitchPort::connect(Link& out, SwitchPort* peer) {
    out_ = &out;
    peer_ = peer;
    if (peer != nullptr) peer_delay_ = out.fixed_delay().value_or(never);
}

void SwitchPort::set_link(bool up) {
    link_up_ = up;
    for (Level& level : levels_) level.paused_until = std::min(level.paused_until, now());
    if (up && pausing() != 0) pause_due_ = true;
    schedule();
}

void SwitchPort::receive(Frame& frame, Time arrival) {
    // A pause frame ends in the MAC, ahead of the pipeline.
    const Time delay = frame.control ? Time{} : plane_.config.switch_delay;
    pipeline_.push(arrival + delay, std::move(frame));
}

[[gnu::flatten, gnu::hot]] void SwitchPort::forward(Frame& frame) {
    // Frames mostly go where the last went, and then its misses overlap those of the route.
    for (const void* line : last_egress_->sending_lines()) __builtin_prefetch(line);
    if (frame.control) return obey_pause(*frame.packet);
    if (peer_ == nullptr && !admit(frame)) return;
    if (frame.host == Frame::flooded) return flood(frame);
    SwitchPort* egress = switch_.route(frame);
    if (egress == nullptr) return drop(no_route_, frame, {no_route, "no working link leads there"});
    if (peer_ == nullptr && egress->peer_ == nullptr) {
        // Between its own hosts the switch is a bridge.
        if (egress == this)
            return drop(no_route_, frame, {no_route, "that address is on the port it came from"});
    } else if (frame.ip_offset != 0) {
        if (frame.hop_limit <= 1)
            return drop(expired_, frame, {"dropped_hop_limit", "its hop limit is used up"});
        --frame.hop_limit;
        frame.changed = true;
    }
    last_egress_ = egress;
    egress->enqueue(frame, *this);
}

bool SwitchPort::admit(Frame& frame) {
    if (frame.length > plane_.config.mtu && wire::exceeds_mtu(*frame.packet, plane_.config.mtu)) {
        drop(oversize_, frame, {"dropped_oversize", "it exceeds network.mtu"});
        return false;
    }
    if (frame.length < wire::ethernet_header_bytes) {
        drop(no_route_, frame, {no_route, "it has no whole Ethernet header"});
        return false;
    }
    look_up(frame);
    classify(frame);
    if (frame.host != Frame::flooded && plane_.seats[frame.host].switch_index != switch_.index_)
        frame.flow = hash_flow(frame);
    return true;
}

void SwitchPort::look_up(Frame& frame) {
    Stations& stations = plane_.stations;
    const wire::Mac source = wire::source_of(*frame.packet);
    if (stations.changes() != known_changes_ || !wire::same(source, last_source_)) [[unlikely]] {
        // A host's link has that host's number.
        if (stations.learn(source, static_cast<std::uint16_t>(channel_ / 2)))
            info("learned {}", wire::to_string(source));
        last_source_ = source;
    }
    const wire::Mac destination = wire::destination_of(*frame.packet);
    if (stations.changes() != known_changes_ || !wire::same(destination, last_destination_)) [[unlikely]] {
        last_destination_ = destination;
        last_host_ = stations.find(destination).value_or(Frame::flooded);
    }
    known_changes_ = stations.changes();
    frame.host = last_host_;
}

[[gnu::noinline]] void SwitchPort::flood(const Frame& frame) {
    if (plane_.seats.size() == 1) return drop(no_route_, frame, {no_route, "there is no other host"});
    if (!plane_.routes->floods(channel_ / 2))
        return drop(no_route_, frame, {no_route, "its link has left the tree that floods follow"});
    ++(wire::is_multicast(wire::destination_of(*frame.packet)) ? multicast_ : unknown_);
    std::uint32_t* copies = nullptr;
    for (const auto& egress : switch_.ports_) {
        if (egress.get() == this || !plane_.routes->floods(egress->channel_ / 2)) continue;
        if (egress->can_transmit(frame)) {
            Frame copy = frame;
            egress->transmit(copy);
        } else if (copies != nullptr || switch_.reserve(frame.length)) {
            if (copies == nullptr) copies = switch_.start_copies();
            ++*copies;
            egress->hold({frame, this, copies});
        } else {
            egress->drop(egress->buffer_full_, frame, {buffer_full, no_room});
        }
    }
    if (copies != nullptr) charge(frame);
}

[[gnu::noinline]] void SwitchPort::obey_pause(const wire::Packet& packet) {
    const std::optional<wire::Pause> pause = wire::pause_of(packet);
    if (!pause) return;
    ++rx_pauses_;
    if (!plane_.config.pfc) return;
    Time held_until = pause_counted_until_;
    for (std::uint8_t priority = 0; priority < wire::priorities; ++priority) {
        Time& until = levels_[priority].paused_until;
        held_until = std::max(held_until, until);
        if (!pause->names(priority)) continue;
        info("priority {} paused by its peer for {} quanta", priority, pause->quanta[priority]);
        until = now() + time_of_quanta(pause->quanta[priority]);
        unpaused_from_ = std::max(unpaused_from_, until);
        plane_.probe({Event::Kind::paused, priority, channel_, until, queued_});
    }
    time_paused_ += std::min(held_until, now()) - pause_counted_until_;
    pause_counted_until_ = now();
    paused_ns_ = static_cast<std::uint64_t>(time_paused_ / std::chrono::nanoseconds(1));
    serve();
}

void SwitchPort::charge(const Frame& frame) {
    const std::uint64_t own = levels_[frame.priority].charged += frame.length;
    charged_ += frame.length;
    const unsigned before = pausing();
    if (own > limits_.priority && (full_priorities_ >> frame.priority & 1) == 0) {
        ++priority_pauses_;
        info("pausing priority {} of its peer: {} such bytes from it are queued", frame.priority, own);
        full_priorities_ |= 1U << frame.priority;
    }
    if (charged_ > limits_.port && !port_full_) {
        ++port_pauses_;
        info("pausing all priorities of its peer: {} bytes from it are queued", charged_);
        port_full_ = true;
    }
    if (pausing() != before) announce_pause();
}

void SwitchPort::refund(std::uint8_t priority, std::uint32_t bytes) {
    const std::uint64_t own = levels_[priority].charged -= bytes;
    charged_ -= bytes;
    const unsigned before = pausing();
    if (before == 0) return;
    if (own <= limits_.priority / 2) full_priorities_ &= ~(1U << priority);
    if (charged_ <= limits_.port / 2) port_full_ = false;
    if (pausing() == before) return;
    info("resuming its peer: {} bytes from it are queued", charged_);
    announce_pause();
}

[[gnu::noinline]] void SwitchPort::announce_pause() {
    pause_due_ = true;
    renewal_.stop();
    serve();
}

void SwitchPort::renew_pause() {
    announce_pause();
    if (peer_ != nullptr) plane_.long_pause();
}

void SwitchPort::enqueue(Frame& frame, SwitchPort& ingress) {
    if (can_transmit(frame)) return transmit(frame);
    if (!switch_.reserve(frame.length)) return drop(buffer_full_, frame, {buffer_full, no_room});
    const Frame charged{.length = frame.length, .priority = frame.priority};
    hold({std::move(frame), &ingress});
    ingress.charge(charged);
}

void SwitchPort::hold(Queued&& queued) {
    const unsigned priority = queued.frame.priority;
    Level& level = levels_[priority];
    level.bytes += queued.frame.length;
    queued_ += queued.frame.length;
    peak_queue_ = std::max(peak_queue_, queued_);
    if (plane_.probe.heard()) publish(Event::Kind::queued, queued.frame);
    level.queue.extend() = std::move(queued);
    if (level.queue.size() != 1) return;
    waiting_ |= 1U << priority;
    schedule();
}

// Pause frames go ahead of data, and cannot be paused themselves.
[[gnu::flatten, gnu::hot]] void SwitchPort::serve() {
    if (now() >= busy_until_) {
        unsigned open = waiting_;
        while (open != 0 && levels_[wire::highest_priority(open)].paused_until > now())
            open &= ~(1U << wire::highest_priority(open));
        if (pause_due_) {
            send_pause();
        } else if (open != 0) {
            send_queued(wire::highest_priority(open));
        }
    }
    schedule();
}

void SwitchPort::schedule() {
    Time ready = pause_due_ ? Time{} : never;
    sim::Reads reads;
    for (unsigned rest = waiting_; rest != 0; rest &= rest - 1) {
        const Level& level = levels_[std::countr_zero(rest)];
        ready = std::min(ready, level.paused_until);
        reads.item = &level.queue.front();
    }
    next_frame_.set(std::max(ready, busy_until_), reads);
}

[[gnu::noinline]] void SwitchPort::send_pause() {
    pause_due_ = false;
    const unsigned paused = pausing();
    const unsigned resumed = std::exchange(announced_, paused) & ~paused;
    if ((paused | resumed) == 0) return;  // it ended before there was a chance to tell
    ++tx_pauses_;
    if (resumed != 0) last_resume_ = now();
    if (paused != 0) renewal_.set(now() + time_of_quanta(wire::longest_pause / 2));
    Frame frame{
        .packet = wire::make_pause(context().packets, mac_, wire::longest_pause,
                                   static_cast<std::uint8_t>(paused), static_cast<std::uint8_t>(resumed)),
        .length = wire::min_frame_bytes,
        .control = true};
    transmit(frame);
}

void SwitchPort::send_queued(unsigned priority) {
    Level& level = levels_[priority];
    Queued next = level.queue.pop();
    const std::uint32_t bytes = next.frame.length;
    level.bytes -= bytes;
    queued_ -= bytes;
    if (level.queue.empty()) {
        waiting_ &= ~(1U << priority);
    } else if (peer_ == nullptr) {
        // Its host is about to read it, and in a long queue it has left the processor's cache.
        wire::prefetch(level.queue.front().frame.packet.get());
    }
    if (level.bytes > ecn_min_) mark(next.frame, level.bytes);
    transmit(next.frame);
    if (next.copies != nullptr && !switch_.drop_copy(next.copies)) return;
    switch_.release(bytes);
    next.ingress->refund(static_cast<std::uint8_t>(priority), bytes);
}

// Marking as the packet leaves tells the sender of the queue as it is now, not as it was.
[[gnu::noinline]] void SwitchPort::mark(Frame& frame, std::uint64_t behind) {
    if (frame.ecn == 0 || frame.ecn == wire::ecn::congestion) return;
    if (behind <= ecn_max_) {
        const double share =
            static_cast<double>(behind - ecn_min_) / static_cast<double>(ecn_max_ - ecn_min_);
        if (!switch_.marking_.chance(share * plane_.config.ecn_probability)) return;
    }
    ++marked_;
    frame.ecn = wire::ecn::congestion;
    frame.changed = true;
    publish(Event::Kind::marked, frame);
}

void SwitchPort::transmit(Frame& frame) {
    const std::uint32_t bytes = wire::wire_bytes(frame.length);
    ++tx_frames_;
    tx_bytes_ += bytes;
    busy_until_ = now() + rate_.time_for(bytes);
    if (plane_.probe.heard()) publish(Event::Kind::sent, frame);
    if (peer_delay_ != never) return peer_->receive(frame, busy_until_ + peer_delay_);
    out_->carry(frame, busy_until_);
}

Time SwitchPort::time_of_quanta(std::uint32_t quanta) const {
    return rate_.time_for(std::uint64_t{quanta} * wire::pause_quantum_bytes);
}

[[gnu::noinline]] void SwitchPort::publish(Event::Kind kind, const Frame& frame,
                                           std::string_view reason) const {
    plane_.probe({kind, frame.priority, channel_, busy_until_, queued_, frame.packet.get(), reason});
}

[[gnu::cold, gnu::noinline]] void SwitchPort::drop(std::uint64_t& counter, const Frame& frame,
                                                   const Reason& reason) {
    ++counter;
    publish(Event::Kind::dropped, frame, reason.counter);
    if (context().log_level > sim::Level::info) return;
    info("dropped {} for {}: {}", describe_frame(*frame.packet),
         wire::to_string(wire::destination_of(*frame.packet)), reason.words);
}

}  // namespace rnicsim::fabric
