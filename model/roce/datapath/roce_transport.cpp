#include "model/roce/datapath/roce_transport.h"

namespace rnicsim::roce {

RoceTransport::RoceTransport(nic::Core& core, nic::Translator& translator, nic::WorkQueues& queues,
                             nic::Events& events, nic::GidUnit& gids, std::deque<nic::Port>& ports)
    : keys_(core, translator),
      sequencer_(core, queues, events),
      selective_(core, sequencer_),
      framer_(core, gids, ports, sequencer_),
      transmitter_(core, translator, queues, keys_, sequencer_, framer_, selective_),
      acknowledger_(core, sequencer_, transmitter_),
      receiver_(core, translator, keys_, queues, events, sequencer_, selective_),
      filter_(core, gids, events, sequencer_.governor(),
              sim::Callback<nic::Ticket&>::to<&Receiver::take>(&receiver_)) {
    queues.attach(*this);
    selective_.attach({sim::Callback<nic::Qp&, const Reply&>::to<&Acknowledger::offer>(&acknowledger_),
                       sim::Callback<nic::Qp&, wire::PacketPtr&>::to<&Acknowledger::send>(&acknowledger_),
                       sim::Callback<nic::Ticket&>::to<&Receiver::take>(&receiver_)});
    sequencer_.governor().on_cnp(sim::Callback<nic::Ticket&>::to<&Framer::frame>(&framer_));
    using Received = sim::Callback<wire::PacketPtr&>;
    const std::array received = {Received::to<&Filter::receive<0>>(&filter_),
                                 Received::to<&Filter::receive<1>>(&filter_)};
    for (std::size_t i = 0; i < ports.size(); ++i) {
        ports[i].attach(sim::Callback<nic::Ticket&>::to<&Framer::release>(&framer_), received.at(i));
    }
}

void RoceTransport::modify(nic::Qp& qp, const abi::QpAttributes& change,
                           sim::Callback<const Modified&> done) {
    modify_done_ = done;
    log_mtu_ = ((change.mask() & abi::qp_mask::log_mtu) != 0 ? change : qp.attributes).log_mtu();
    sequencer_.open(qp);
    sequencer_.send(qp, Modify{change, qp.type}, Sequencer::Handler::to<&RoceTransport::modified>(this));
}

void RoceTransport::modified(nic::Qp* qp, const EngineResponse& response, nic::Ticket& /*ticket*/) {
    if (qp == nullptr) return;  // the device was reset, and the command with it
    if (response.state == QpState::reset) {
        selective_.close(*qp);
        sequencer_.clear(*qp);
    }
    const bool connects = response.state == QpState::rtr && qp->state == QpState::init;
    if (connects && (qp->ece & abi::ece_option::selective_repeat) != 0)
        selective_.open(*qp, response.recv_psn, log_mtu_);
    modify_done_({response.verdict == Verdict::accepted, response.state, response.send_psn.value(),
                  response.recv_psn.value(), response.draining});
    sequencer_.open(*qp);
}

// The engine may hold a later state than the QP shows, so it is told in any case.
void RoceTransport::forget(nic::Qp& qp) {
    sequencer_.open(qp);
    sequencer_.send(qp, Modify{abi::QpAttributes().set_mask(abi::qp_mask::state).set_state(QpState::reset)});
    selective_.close(qp);
    sequencer_.clear(qp);
}

void RoceTransport::send_fetched(nic::Qp& qp, const nic::Wqe& wqe) {
    Post post{.fault = wqe.fault};
    if (wqe.fault == CompletionStatus::success) {
        post = {wqe.control().opcode(), wqe.control().fence(), static_cast<std::uint32_t>(wqe.length)};
    }
    post.wqe = qp.send.fetched() - 1;
    sequencer_.post(qp, post);
}

std::string RoceTransport::describe_wait(const nic::Qp& qp) const {
    const abi::QpAttributes& attributes = qp.attributes;
    if (qp.state == QpState::sqd) return "the QP to return from SQD to RTS";
    if (qp.type == abi::QpType::uc || qp.type == abi::QpType::ud) return "the port to send";
    const std::string peer =
        fmt::format("qp {:#x} at {}", attributes.dest_qpn(), wire::to_string(attributes.dest_gid()));
    if (sequencer_.connection(qp).state.setback == Setback::rnr_nak) {
        return fmt::format("a receive to be posted on {} (RNR NAKs; rnr_retry {}{})", peer,
                           attributes.rnr_retry(), attributes.rnr_retry() == 7 ? " never gives up" : "");
    }
    return fmt::format("an answer from {}{}", peer,
                       attributes.timeout() == 0 ? " (timeout 0 never retries)" : "");
}

}  // namespace rnicsim::roce
