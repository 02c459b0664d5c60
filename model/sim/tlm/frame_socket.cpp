#include "model/sim/tlm/frame_socket.h"

namespace rnicsim::sim {
namespace {

constexpr unsigned longest_frame = 16384;

}  // namespace

FrameSender::FrameSender(Kernel& kernel, tlm::tlm_initiator_socket<>& socket, CallStyle style)
    : kernel_(kernel), scheduler_(kernel.context().scheduler), initiator_(kernel, socket, style) {}

void FrameSender::send(wire::PacketPtr&& packet, Time arrival) {
    if (!direct_ || !kernel_.takes_shortcuts() || packet->length() > longest_frame)
        return issue(packet, arrival);
    direct_(std::move(packet), std::max(arrival, scheduler_.now()));
}

[[gnu::cold, gnu::noinline]] void FrameSender::issue(wire::PacketPtr& packet, Time arrival) {
    if (const auto* receiver = direct_ ? nullptr : dynamic_cast<FrameReceiver*>(initiator_.neighbour()))
        direct_ = receiver->handler_;
    const std::span<std::uint8_t> bytes = packet->bytes();
    initiator_.issue({.command = tlm::TLM_WRITE_COMMAND, .data = bytes, .packet = std::move(packet)},
                     arrival);
}

FrameReceiver::FrameReceiver(Kernel& kernel, tlm::tlm_target_socket<>& socket, Handler handler)
    : Target(kernel, socket), context_(kernel.context()), handler_(handler) {}

Time FrameReceiver::access(tlm::tlm_generic_payload& payload, Time arrival) {
    const std::span<const std::uint8_t> bytes(payload.get_data_ptr(), payload.get_data_length());
    const unsigned width = payload.get_streaming_width();  // many initiators leave it at 0
    if (!payload.is_write()) {
        payload.set_response_status(tlm::TLM_COMMAND_ERROR_RESPONSE);
    } else if (payload.get_byte_enable_ptr() != nullptr) {
        payload.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
    } else if (bytes.size() > longest_frame || (width != 0 && width < bytes.size())) {
        payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
    } else {
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
        // Another simulation's packet goes back to a pool that may die before we are done with it.
        const auto* extension = payload.get_extension<PacketExtension>();
        const bool ours = extension != nullptr && extension->origin == &context_ && extension->packet &&
                          extension->packet->bytes().data() == bytes.data();
        handler_(ours ? wire::PacketPtr(extension->packet) : context_.packets.from_bytes(bytes), arrival);
    }
    return {};
}

}  // namespace rnicsim::sim
