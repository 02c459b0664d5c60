// What an iWARP peer sends: TCP segments, and in them MPA, DDP and RDMAP.
//
// The input is a byte of settings and then steps. A step is an action, TCP's flags, how far its sequence
// number and its ACK lie from the expected ones, its window, a length of 16 bits, and that much data.
#include <algorithm>
#include <vector>

#include "model/iwarp/deframer.h"
#include "model/iwarp/inbound.h"
#include "model/iwarp/negotiation.h"
#include "model/iwarp/tcp.h"
#include "model/wire/cursor.h"
#include "testbench/fuzz/targets.h"

namespace rnicsim::fuzz {
namespace {

using Buffer = std::vector<std::uint8_t>;

iwarp::Config stream_config(std::uint8_t settings) {
    static const iwarp::Config defaults = [] {
        iwarp::Config config;
        params::Parameters parameters;
        declare(parameters, config);
        return config;
    }();
    iwarp::Config config = defaults;
    config.mpa.crc = (settings & 2) != 0;
    config.mpa.markers = (settings & 4) != 0;
    config.mpa.peer_to_peer = (settings & 8) != 0;
    if ((settings & 16) != 0) config.mpa.revision = 1;
    if ((settings & 32) != 0) config.tcp.window = 1024;
    if ((settings & 64) != 0) config.tcp.congestion = iwarp::TcpConfig::Congestion::dctcp;
    return config;
}

// Reads a stream as a connection does, and keeps the ULPDUs.
class StreamReader {
public:
    StreamReader(const iwarp::MpaConfig& config, bool initiator) : config_(config), initiator_(initiator) {}

    void read(iwarp::ByteStream& stream) {
        if (!deframer_ && !ended_) negotiate(stream);
        while (deframer_ && !ended_) {
            const iwarp::Ulpdu ulpdu = deframer_->next(stream, pool_);
            if (!ulpdu.buffer) return;
            ended_ = ulpdu.flaw != wire::Framing::Flaw::none;
            if (!ended_) take(ulpdus_.emplace_back(ulpdu.bytes, ulpdu.bytes + ulpdu.length));
        }
    }

    bool agrees_with(const StreamReader& other) const {
        return ended_ == other.ended_ && ulpdus_ == other.ulpdus_;
    }

private:
    void negotiate(iwarp::ByteStream& stream) {
        constexpr iwarp::Depths wanted{4, 4};
        const iwarp::MpaResult result = iwarp::take_mpa_frame(stream);
        ended_ = std::holds_alternative<std::string_view>(result);
        const auto* frame = std::get_if<wire::MpaFrame>(&result);
        if (frame == nullptr) return;
        require(wire::decode_mpa(wire::encode_mpa(*frame)) == *frame,
                "an MPA frame is the same after encoding and decoding");
        const iwarp::Negotiator negotiator(config_, 16);
        const iwarp::Negotiator::Outcome outcome =
            initiator_ ? negotiator.conclude(wanted, *frame)
                       : iwarp::Negotiator::Outcome{negotiator.answer(*frame, wanted).terms,
                                                    negotiator.check(*frame)};
        ended_ = !outcome.flaw.empty();
        deframer_.emplace(wire::Framing(outcome.terms.crc, outcome.terms.receive_markers));
    }

    // It goes on after an objection, to reach more.
    void take(const Buffer& ulpdu) {
        const auto length = static_cast<std::uint32_t>(ulpdu.size());
        const std::optional<wire::Ddp> header = wire::decode_ddp(ulpdu.data(), length);
        if (!header || inbound_.check(*header, length - header->size())) return;
        inbound_.advance(*header, length - header->size());
        const Bytes body = Bytes(ulpdu).subspan(header->size());
        using Opcode = wire::RdmapOpcode;
        if (header->opcode == Opcode::read_request) wire::decode_read_request(body.data());
        if (header->opcode == Opcode::atomic_request) wire::decode_atomic_request(body.data()).apply(length);
        if (header->opcode == Opcode::atomic_response) wire::decode_atomic_response(body.data());
        if (header->opcode == Opcode::immediate) wire::decode_immediate(body.data());
        if (header->opcode == Opcode::terminate) wire::describe(wire::decode_terminate(body).code);
    }

    const iwarp::MpaConfig& config_;
    bool initiator_;
    bool ended_ = false;
    wire::PacketPool pool_;
    std::optional<iwarp::Deframer> deframer_;
    iwarp::Inbound inbound_;
    std::vector<Buffer> ulpdus_;
};

class StreamEnd {
public:
    static constexpr std::size_t step_bytes = 7;

    explicit StreamEnd(std::uint8_t settings)
        : config_(stream_config(settings)),
          initiator_((settings & 1) != 0),
          reader_(config_.mpa, initiator_) {
        if (initiator_) {
            tcp_.connect(config_.tcp, mss, own_sequence_);
        } else {
            tcp_.accept(config_.tcp, mss, own_sequence_, {.sequence = peer_sequence_++, .window = 4096});
        }
        transmit();
    }

    // Returns the rest of the input.
    Bytes step(Bytes input) {
        wire::Reader in(input.data());
        const std::uint8_t action = in.u8();
        wire::TcpHeader header{.flags = in.u8()};
        header.sequence = peer_sequence_ + in.raw<std::int8_t>();
        header.acknowledgement = own_sequence_ + in.raw<std::int8_t>();
        header.window = in.u8() * 16;
        const auto length =
            static_cast<std::uint32_t>(std::min<std::size_t>(in.u16(), input.size() - step_bytes));
        now_ += std::chrono::microseconds(1);
        if (action == 'w' && tcp_.state() == iwarp::Tcp::State::established) {
            tcp_.write(pool_.with_payload(std::min(header.window + 1U, tcp_.segment_size())), now_);
        } else if (action == 'c' && tcp_.state() == iwarp::Tcp::State::established) {
            tcp_.close(now_);
        } else if (action == 't' && tcp_.deadline() != never) {
            tcp_.expire(now_ = std::max(now_, tcp_.deadline()));
        } else if (tcp_.state() != iwarp::Tcp::State::closed) {
            if (header.has(wire::TcpHeader::syn)) header.mss = header.window_scale = action;
            receive({.ip = {.traffic_class = action}, .tcp = header, .length = length},
                    input.subspan(step_bytes, length));
        }
        transmit();
        return input.subspan(step_bytes + length);
    }

    void compare_with_one_segment() {
        StreamReader whole(config_.mpa, initiator_);
        iwarp::ByteStream stream;
        const auto length = static_cast<std::uint32_t>(delivered_.size());
        if (length != 0) stream.insert(0, {pool_.from_bytes(delivered_), 0, length});
        whole.read(stream);
        require(whole.agrees_with(reader_), "how a stream is cut into segments does not matter");
    }

private:
    static constexpr std::uint32_t mss = 100;

    void receive(const wire::TcpSegment& segment, Bytes data) {
        tcp_.receive(segment, segments_.emplace_back(exact_packet(segment_pool_, data)), now_);
        iwarp::ByteStream& stream = tcp_.received();
        require(stream.size() <= config_.tcp.window, "TCP holds no more than its window");
        const std::size_t fresh = stream.end() - delivered_.size();
        Buffer waiting(stream.size());
        stream.peek(waiting);
        const Bytes tail = Bytes(waiting).last(fresh);
        delivered_.insert(delivered_.end(), tail.begin(), tail.end());
        reader_.read(stream);
    }

    // The peer learns from each header what is expected of it.
    void transmit() {
        while (tcp_.can_send()) {
            const iwarp::Tcp::Output output = tcp_.send(now_);
            const bool control = output.header.has(wire::TcpHeader::syn | wire::TcpHeader::fin);
            own_sequence_ = output.header.sequence + output.length + (control ? 1 : 0);
        }
        if (const wire::TcpHeader ack = tcp_.send_ack(); tcp_.state() != iwarp::Tcp::State::syn_sent)
            peer_sequence_ = ack.acknowledgement;
    }

    iwarp::Config config_;
    bool initiator_;
    wire::PacketPool pool_;
    wire::PacketPool segment_pool_;
    std::vector<wire::PacketPtr> segments_;
    iwarp::Tcp tcp_;
    StreamReader reader_;
    Buffer delivered_;
    Time now_{};
    // Both wrap soon.
    std::uint32_t own_sequence_ = 0xffffff80;
    std::uint32_t peer_sequence_ = 0xffffffc0;
};

}  // namespace

void stream(Bytes input) {
    if (input.empty()) return;
    StreamEnd end(input[0]);
    for (input = input.subspan(1); input.size() >= StreamEnd::step_bytes;) input = end.step(input);
    end.compare_with_one_segment();
}

}  // namespace rnicsim::fuzz
