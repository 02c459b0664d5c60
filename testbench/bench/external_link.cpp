#include "testbench/bench/external_link.h"

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "model/wire/cm.h"
#include "model/wire/codec.h"
#include "model/wire/ethernet.h"
#include "model/wire/tcp.h"
#include "testbench/host/real_time.h"

namespace rnicsim::bench {
namespace {

using namespace std::chrono_literals;

constexpr Time between_looks = 20ms;
constexpr Time between_drains = 200us;
// How far the frames that have been read may reach ahead on the link.
constexpr Time read_ahead = 10us;
constexpr std::size_t longest_backlog = 16384;
// Longer than TCP's least timeout, so that a last segment can be repeated.
constexpr Time quiet_time = 300ms;
constexpr Time longest_linger = 3s;

// A SYN, a REQ or a SIDR_REQ.
bool requests_connection(wire::Packet& packet) {
    if (wire::TcpSegment segment; wire::decode_tcp(packet, segment) == wire::DecodeError::none)
        return segment.tcp.has(wire::TcpHeader::syn) && !segment.tcp.has(wire::TcpHeader::ack);
    wire::cm::Message message;
    return wire::decode(packet) == wire::DecodeError::none && packet.headers.bth.dest_qp == 1 &&
           wire::cm::decode({packet.payload(), packet.payload_length()}, message) == wire::cm::Flaw::none &&
           (std::holds_alternative<wire::cm::Req>(message.body) ||
            std::holds_alternative<wire::cm::SidrReq>(message.body));
}

}  // namespace

ExternalLink::ExternalLink(const fabric::NetworkConfig& config, fabric::Network& network, Inside inside)
    : Block(network, "external"),
      device_(FrameDevice::open(*config.external)),
      network_(network),
      inside_(std::move(inside)),
      rate_(static_cast<double>(config.rate)),
      connect_delay_(config.connect_delay),
      outlet_(network, seat, [this](const wire::Packet& packet) { write(packet); }),
      neighbours_(context(), fmt::format("{}.neighbours", inside_.node.name()), inside_.cluster.threads,
                  inside_.node.net(), [this](wire::PacketPtr packet) { send_for_host(std::move(packet)); }),
      looking_(scheduler(), sim::Callback<>::to<&ExternalLink::look_for_peer>(this)),
      reading_(scheduler(), sim::Callback<>::to<&ExternalLink::listen>(this)),
      draining_(scheduler(), sim::Callback<>::to<&ExternalLink::drain>(this)),
      requests_in_(scheduler(), sim::Callback<Bytes&>::to<&ExternalLink::let_in>(this)),
      requests_out_(scheduler(), sim::Callback<Bytes&>::to<&ExternalLink::let_out>(this)) {
    inside_.frames.listen([this](Time, nic::Direction direction, const wire::Packet& packet) {
        if (direction == nic::Direction::receive) neighbours_.receive(packet);
    });
    inside_.node.ask_outside([this](const net_device& via, const wire::Gid& address) {
        return neighbours_.resolve(via, address);
    });
    network.on_carrier([this](std::uint32_t /*host*/, bool up) {
        cable_ = up;
        inside_.set_carrier(peer_ && cable_);
    });
    peer_ = device_->has_peer();
    inside_.set_carrier(peer_);
    listen();
    looking_.set(between_looks);
    inside_.cluster.real_time->start();
    inside_.cluster.threads.spawn({inside_.node.name(), "the link to the outside"}, [this] { linger(); });
}

void ExternalLink::listen() {
    inside_.cluster.real_time->watch(device_->descriptor(), [this] { read(); });
}

void ExternalLink::read() {
    while (wire_free_ <= now() + read_ahead) {
        const ssize_t result = ::read(device_->descriptor(), buffer_.data(), buffer_.size());
        if (result < 0 && (errno == EAGAIN || errno == EINTR)) return;
        if (result < 0) {  // a tap device has been deleted
            inside_.cluster.real_time->forget(device_->descriptor());
            return set_peer(false);
        }
        const auto length = static_cast<std::uint32_t>(result);
        wire_free_ = std::max(wire_free_, now()) + rate_.time_for(wire::wire_bytes(length));
        if (length < wire::ethernet_header_bytes || length > longest_frame) {
            ++bad_lengths_;
            info("datagram dropped: a frame has {} to {} bytes", wire::ethernet_header_bytes, longest_frame);
            continue;
        }
        // A peer that has just started need not wait for the next look.
        if (!peer_) set_peer(device_->has_peer());
        ++rx_frames_;
        last_frame_ = now();
        const auto frame = std::span(buffer_).first(length);
        if (holds(frame)) {
            requests_in_.push(wire_free_ + connect_delay_, {frame.begin(), frame.end()});
        } else {
            outlet_.send(frame, wire_free_);
        }
    }
    inside_.cluster.real_time->forget(device_->descriptor());
    reading_.set(wire_free_);
}

// The host's own stack is not modelled, so its frames take no turn on the NIC's port.
void ExternalLink::send_for_host(wire::PacketPtr packet) {
    if (!peer_ || !cable_) return;
    inside_.frames(now(), nic::Direction::transmit, *packet);
    network_.send(0, std::move(packet), now());
}

// Programs such as perftest count on their server's listen being quicker than their client's connect. That
// holds between like machines, but not between a model and an emulator.
bool ExternalLink::holds(std::span<const std::uint8_t> frame) const {
    return connect_delay_ != Time{} && frame.size() < 2 * wire::cm::mad_bytes &&
           requests_connection(*context().packets.from_bytes(frame));
}

void ExternalLink::write(const wire::Packet& packet) {
    Bytes frame(packet.bytes().begin(), packet.bytes().end());
    if (holds(frame)) return requests_out_.push(now() + connect_delay_, std::move(frame));
    let_out(frame);
}

void ExternalLink::let_out(Bytes& frame) {
    if (backlog_.size() == longest_backlog) {
        ++overflows_;
        return info("frame of {} bytes dropped: {} wait for the peer", frame.size(), longest_backlog);
    }
    backlog_.push_back(std::move(frame));
    if (!draining_.running()) drain();
}

void ExternalLink::drain() {
    for (; !backlog_.empty(); backlog_.pop_front()) {
        const FrameDevice::Sent sent = device_->send(backlog_.front());
        // A peer that reads nothing, as a guest that is booting, is asked less and less often.
        if (sent == FrameDevice::Sent::later) {
            const Time stalled = now() - std::max(last_frame_, Time{});
            return draining_.set(now() + std::clamp(stalled / 4, between_drains, between_looks));
        }
        if (sent == FrameDevice::Sent::no_peer) return set_peer(false);
        ++tx_frames_;
        last_frame_ = now();
    }
}

void ExternalLink::look_for_peer() {
    set_peer(device_->has_peer());
    looking_.set(now() + between_looks);
}

void ExternalLink::set_peer(bool present) {
    if (!present) unheard_ += std::exchange(backlog_, {}).size();
    if (std::exchange(peer_, present) == present) return;
    info("the peer {}", present ? "is there" : "has gone");
    if (present) {
        listen();
    } else {
        ++peer_losses_;
        neighbours_.forget_all();
    }
    inside_.set_carrier(peer_ && cable_);
}

// A real NIC outlives its programs, and their peers wait for what it still has to send and acknowledge.
void ExternalLink::linger() {
    host::Threads& threads = inside_.cluster.threads;
    const auto pause = [&threads] { threads.block_or_unwind(threads.now() + between_looks, "the outside"); };
    do pause();
    while (threads.foreground() > 1);
    const Time limit = now() + longest_linger;
    do pause();
    while (peer_ && now() < limit &&
           (!backlog_.empty() || !requests_out_.empty() || now() < last_frame_ + quiet_time));
}

}  // namespace rnicsim::bench
