// The MPA exchange.
#include "model/iwarp/datapath/lifecycle.h"

namespace rnicsim::iwarp {

using abi::ConnectionStatus;
using abi::EventType;
using Phase = Connection::Phase;

Lifecycle::Lifecycle(nic::Core& core, Directory& directory, OffloadEngine& engine, nic::WorkQueues& queues,
                     nic::Events& events)
    : Block(core, "connections"),
      directory_(directory),
      engine_(engine),
      queues_(queues),
      events_(events),
      qp_cache_(core.qp_cache),
      timeout_(core.config.iwarp.mpa.timeout),
      start_delay_(core.config.iwarp.mpa.start_delay),
      negotiator_(core.config.iwarp.mpa, core.config.max_rd_atomic),
      waiting_(scheduler(), sim::Callback<>::to<&Lifecycle::waits_due>(this)),
      starts_(scheduler(), sim::Callback<nic::Ref&>::to<&Lifecycle::start_due>(this)) {}

void Lifecycle::connect(Connection& connection, nic::Qp& qp, Depths wanted,
                        std::span<const std::uint8_t> private_data) {
    wire::MpaFrame request = negotiator_.request(wanted);
    request.private_data.assign(private_data.begin(), private_data.end());
    connection.request = wire::encode_mpa(request);
    connection.terms.depths = wanted;
    connection.phase = Phase::connecting;
    directory_.bind(connection, qp);
    wait(connection);
}

void Lifecycle::await_request(Connection& connection) {
    connection.phase = Phase::awaiting_request;
    wait(connection);
}

void Lifecycle::exchange(Connection& connection) {
    if (connection.phase == Phase::connecting && connection.tcp.state() == Tcp::State::established) {
        write_frame(connection, std::exchange(connection.request, {}));
        connection.phase = Phase::awaiting_reply;
    }
    if (connection.phase != Phase::awaiting_request && connection.phase != Phase::awaiting_reply) return;
    if (connection.phase == Phase::awaiting_reply && holds_reply(connection)) return;
    MpaResult result = take_mpa_frame(connection.tcp.received());
    if (const auto* flaw = std::get_if<std::string_view>(&result)) return refuse_frame(connection, *flaw);
    auto* frame = std::get_if<wire::MpaFrame>(&result);
    if (frame == nullptr) return;
    connection.mpa_deadline = never;
    if (connection.phase == Phase::awaiting_request) return take_request(connection, std::move(*frame));
    take_reply(connection, std::move(*frame));
}

// A peer that has closed, as after a reject, needs no more time.
bool Lifecycle::holds_reply(Connection& connection) {
    Tcp& tcp = connection.tcp;
    if (start_delay_ == Time{} || tcp.received().size() == 0) return false;
    if (tcp.peer_closed() || tcp.failure() != Tcp::Failure::none) return false;
    if (connection.start == never) starts_.push(connection.start = now() + start_delay_, connection.ref);
    return now() < connection.start;
}

void Lifecycle::start_due(nic::Ref& ref) {
    Connection* connection = directory_.connections.find(ref);
    if (connection == nullptr) return;
    if (connection->phase == Phase::awaiting_reply) exchange(*connection);
    if (connection->phase == Phase::open) connection->may_send = true;
    engine_.settle(*connection);
}

void Lifecycle::take_request(Connection& connection, wire::MpaFrame frame) {
    if (const std::string_view flaw = negotiator_.check(frame); !flaw.empty())
        return refuse_frame(connection, flaw);
    // stop_listening resets those that it has not announced.
    const Listener& listener = *directory_.listeners.find(connection.listener.value_or(nic::Ref{}));
    connection.terms.depths = negotiator_.depths_of(frame);
    connection.peer_frame = std::move(frame);
    connection.phase = Phase::announced;
    connection.cookie = listener.spec.cookie();
    connection.eq = listener.eq;
    ++connection.eq->users;
    raise(connection, EventType::connection_request);
}

void Lifecycle::take_reply(Connection& connection, wire::MpaFrame frame) {
    const wire::MpaFrame& reply = connection.peer_frame = std::move(frame);
    if (reply.reply && reply.reject) {
        ++rejected_;
        info("{}: the peer has rejected the connection", connection.route.describe());
        connection.tcp.close(now());
        return end(connection, ConnectionStatus::rejected);
    }
    const Negotiator::Outcome outcome = negotiator_.conclude(connection.terms.depths, reply);
    connection.terms = outcome.terms;
    connection.framing = {outcome.terms.crc, outcome.terms.send_markers};
    if (!outcome.flaw.empty()) return refuse_frame(connection, outcome.flaw, outcome.terminate);
    start_stream(connection);
    if (const auto opcode = connection.terms.ready_message) {
        const Departure message = connection.outbound.ready_message(*opcode);
        write_ulpdu(connection, message.header, message.body);
    }
    connection.may_send = true;
    connection.phase = Phase::open;
    ++established_;
    raise(connection, EventType::connection_reply);
}

void Lifecycle::refuse_frame(Connection& connection, std::string_view flaw,
                             std::optional<wire::TerminateCode> code) {
    ++bad_frames_;
    warn("{}: MPA {} refused: {}", connection.route.describe(),
         connection.phase == Phase::awaiting_reply ? "reply" : "request", flaw);
    if (code) {
        send_terminate(connection, {*code});
    } else {
        engine_.abort(connection);
    }
    end(connection, ConnectionStatus::bad_mpa);
}

void Lifecycle::accept(Connection& connection, nic::Qp& qp, Depths wanted,
                       std::span<const std::uint8_t> private_data) {
    Negotiator::Answer answer = negotiator_.answer(connection.peer_frame, wanted);
    answer.reply.private_data.assign(private_data.begin(), private_data.end());
    write_frame(connection, wire::encode_mpa(answer.reply));
    leave_backlog(connection);
    directory_.bind(connection, qp);
    connection.terms = answer.terms;
    connection.framing = {answer.terms.crc, answer.terms.send_markers};
    start_stream(connection);
    connection.phase = Phase::awaiting_ready;
    if (answer.terms.ready_message) return wait(connection);
    // RFC 5044 has the responder wait for an FPDU. siw does not, and so its clients may never send one.
    if (start_delay_ != Time{}) starts_.push(now() + start_delay_, connection.ref);
    establish(connection);
}

void Lifecycle::reject(Connection& connection, std::span<const std::uint8_t> private_data) {
    wire::MpaFrame reply = negotiator_.answer(connection.peer_frame, {}).reply;
    reply.reject = true;
    reply.private_data.assign(private_data.begin(), private_data.end());
    write_frame(connection, wire::encode_mpa(reply));
    connection.tcp.close(now());
    leave_backlog(connection);
    end(connection, ConnectionStatus::rejected);
}

void Lifecycle::establish(Connection& connection) {
    connection.phase = Phase::open;
    connection.mpa_deadline = never;
    ++established_;
    raise(connection, EventType::connection_established);
}

void Lifecycle::start_stream(Connection& connection) {
    const Terms& terms = connection.terms;
    nic::Qp& qp = *connection.qp;
    connection.deframer = Deframer({terms.crc, terms.receive_markers});
    connection.outbound = {terms.depths, qp.send.completed};
    qp.state = abi::QpState::rts;
    qp.attributes.set_max_rd_atomic(terms.depths.ord).set_max_dest_rd_atomic(terms.depths.ird);
    qp.attributes.set_port(connection.route.port != 0);
    qp_cache_.install(qp.ref.index);
}

void Lifecycle::write_frame(Connection& connection, std::span<const std::uint8_t> frame) {
    while (!frame.empty()) {
        const auto length =
            static_cast<std::uint32_t>(std::min<std::size_t>(frame.size(), connection.tcp.segment_size()));
        wire::PacketPtr segment = context().packets.with_payload(length);
        std::copy_n(frame.begin(), length, segment->payload());
        connection.tcp.write(std::move(segment), now());
        frame = frame.subspan(length);
    }
}

void Lifecycle::write_ulpdu(Connection& connection, const wire::Ddp& header, const wire::RdmapBody& body) {
    wire::PacketPool& pool = context().packets;
    connection.tcp.write(connection.framing.seal(pool, wire::make_ulpdu(pool, header, body)), now());
}

void Lifecycle::wait(Connection& connection) {
    connection.mpa_deadline = now() + timeout_;
    waits_.push({connection.ref, connection.mpa_deadline});
    if (!waiting_.running()) waiting_.set(connection.mpa_deadline);
}

void Lifecycle::waits_due() {
    bool expired = false;
    for (; !waits_.empty(); waits_.pop()) {
        const Wait oldest = waits_.front();
        Connection* connection = directory_.connections.find(oldest.connection);
        if (connection == nullptr || connection->mpa_deadline != oldest.deadline) continue;
        if (oldest.deadline > now()) break;
        expired = true;
        ++timeouts_;
        warn("{}: no MPA {} within nic.mpa.timeout", connection->route.describe(),
             connection->phase == Phase::awaiting_request ? "request"
             : connection->phase == Phase::awaiting_ready ? "ready-to-receive message"
                                                          : "reply");
        abort(*connection, ConnectionStatus::timed_out);
        engine_.settle(*connection);
    }
    if (!waits_.empty()) waiting_.set(waits_.front().deadline);
    if (!expired) scheduler().nothing_happened();
}

void Lifecycle::leave_backlog(Connection& connection) {
    const std::optional<nic::Ref> own = std::exchange(connection.listener, std::nullopt);
    if (Listener* listener = own ? directory_.listeners.find(*own) : nullptr) --listener->pending;
}

}  // namespace rnicsim::iwarp
