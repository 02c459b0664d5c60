#include "testbench/bench/recording/host_follower.h"

#include "testbench/workloads/workload.h"

namespace rnicsim::recording {
namespace {

constexpr std::string_view success = "success";

bool brings_data_back(abi::WqeOpcode opcode) {
    return opcode == abi::WqeOpcode::read || opcode == abi::WqeOpcode::compare_swap ||
           opcode == abi::WqeOpcode::fetch_add;
}

bool measures(const Group& group, Time time) {
    return group.workload == nullptr || group.workload->measures(time);
}

}  // namespace

HostFollower::HostFollower(Ledger& ledger, const nic::Core& core, const fabric::Layout& layout,
                           std::uint32_t host, std::deque<HostFollower>& all)
    : ledger_(ledger),
      core_(core),
      layout_(layout),
      host_(host),
      all_(all),
      receive_buffer_(ledger.sampler.add_level([&core] { return core.receive_buffer.used(); })),
      tx_latency_(core.config.time_of(core.config.cycles.tx_latency)),
      rx_latency_(core.config.time_of(core.config.cycles.rx_latency)) {}

HostFollower::Track& HostFollower::track(std::uint32_t qp_index) {
    if (qp_index >= tracks_.size()) tracks_.resize(qp_index + 1);
    return tracks_[qp_index];
}

HostFollower::Track* HostFollower::sender_of(const nic::Ticket& ticket) {
    const bool of_a_wqe =
        ticket.kind == nic::Ticket::Kind::request && (ticket.reserved != 0 || ticket.repeated);
    if (!of_a_wqe || ticket.qp.index >= tracks_.size()) return nullptr;
    Track& sender = tracks_[ticket.qp.index];
    return sender.epoch == ticket.qp.epoch ? &sender : nullptr;
}

// Of the first journey from that index on.
std::uint32_t HostFollower::place_of(const Track& track, std::uint32_t index) {
    if (track.on_nic.empty()) return 0;
    // Most packets are of the oldest journey, or of one with no gap before it.
    const std::uint32_t gapless = index - track.on_nic.front()->index;
    if (static_cast<std::int32_t>(gapless) <= 0) return 0;
    if (gapless < track.on_nic.size() && track.on_nic[gapless]->index == index) return gapless;
    std::uint32_t low = 0;
    for (std::uint32_t high = track.on_nic.size(); low < high;) {
        const std::uint32_t middle = (low + high) / 2;
        if (static_cast<std::int32_t>(track.on_nic[middle]->index - index) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

Journey* HostFollower::find(const Track& track, std::uint32_t index) {
    const std::uint32_t place = place_of(track, index);
    return place < track.on_nic.size() && track.on_nic[place]->index == index ? track.on_nic[place].get()
                                                                              : nullptr;
}

void HostFollower::count_payload(Track& track, std::uint64_t& counter, std::uint64_t bytes) {
    const std::uint64_t before = std::max(track.bytes_sent, track.bytes_done);
    counter += bytes;
    if (track.group != nullptr) track.group->payload_bytes += std::max(counter, before) - before;
}

void HostFollower::worked(CpuWork work, Time duration, const void* thread) {
    if (work == CpuWork::poll_empty) return;
    if (work == CpuWork::post_send) {
        constexpr std::uint32_t most_posts = 1 << 16;  // a post that is refused rings no doorbell
        if (posts_.size() == most_posts) posts_.drop();
        posts_.push({now(), duration});
    }
    // Threads mostly take turns, so the search starts at the last one.
    std::size_t left = threads_.size();
    for (; left != 0 && threads_[latest_thread_].id != thread; --left)
        latest_thread_ = latest_thread_ + 1 == threads_.size() ? 0 : latest_thread_ + 1;
    if (left == 0) {
        latest_thread_ = threads_.size();
        threads_.push_back({thread});
    }
    std::uint64_t& busy = threads_[latest_thread_].busy;
    busy += static_cast<std::uint64_t>(duration.count());
    if (ledger_.sampler.started()) {
        busiest_thread_ = std::max(busiest_thread_, busy);
    } else if (work != CpuWork::post_send) {
        busy = 0;  // set-up
    }
}

void HostFollower::unlocked(std::uint64_t lock, Time held) {
    if (lock >= locks_.size()) locks_.resize(lock + 1);
    locks_[lock] += static_cast<std::uint64_t>(held.count());
    busiest_lock_ = std::max(busiest_lock_, locks_[lock]);
}

void HostFollower::rung(Time issued) {
    while (!posts_.empty() && posts_.front().end < issued) posts_.drop();
    post_ = !posts_.empty() && posts_.front().end == issued ? posts_.pop() : Post{issued};
}

void HostFollower::posted(const nic::Qp& qp) {
    Track& own = track(qp.ref.index);
    if (own.epoch != qp.ref.epoch || own.posted - own.open != qp.send.completed) {
        while (!own.ended.empty()) finish(own.ended.pop(), qp.ref.index, "not polled");
        own.completions_reaped = own.completions_made;
        abandon(qp.ref.index, "reset");
        own.epoch = qp.ref.epoch;
        own.posted = own.requested = qp.send.completed;
        own.peer.reset();
    }
    if (own.open == 0 && !qp.management && ledger_.groups.front().workload == nullptr)
        own.group = &ledger_.groups.front();
    const std::uint32_t count = qp.send.posted - own.posted;
    own.open += count;
    if (own.group != nullptr) ledger_.open(count, post_.end - post_.duration, now());
    while (own.posted != qp.send.posted) begin(own, own.posted++);
}

void HostFollower::begin(Track& track, std::uint32_t index) {
    const Time start = post_.end - post_.duration;
    const int rank =
        track.group != nullptr && measures(*track.group, start) ? track.group->sample.draw() : -1;
    const bool traced = ledger_.timeline && ledger_.filter.takes(host_) && !ledger_.filter.over(start);
    if (rank < 0 && !traced) return;
    Journey& journey = *track.on_nic.push(std::make_unique<Journey>());
    journey.index = index;
    journey.rank = rank;
    journey.traced = traced;
    journey.start = journey.cursor = start;
    journey.spend(Stage::post, post_.end);
    journey.spend(Stage::doorbell, now());
}

void HostFollower::fetching(const nic::Qp& qp, Time context_known) {
    Track& own = track(qp.ref.index);
    for (std::uint32_t place = place_of(own, own.requested); place < own.on_nic.size(); ++place) {
        Journey& journey = *own.on_nic[place];
        if (static_cast<std::int32_t>(journey.index - qp.send.requested) >= 0) break;
        journey.spend(Stage::fetch_queue, now());
        journey.spend(Stage::context_miss, context_known);
    }
    own.requested = qp.send.requested;
}

void HostFollower::fetched(const nic::Qp& qp) {
    Track& own = track(qp.ref.index);
    own.requested = qp.send.requested;
    Journey* journey = find(own, qp.send.fetched() - 1);
    if (journey == nullptr) return;
    journey->spend(Stage::wqe_fetch, now());
    const nic::Wqe& wqe = qp.send.held.back();
    if (wqe.fault != abi::CompletionStatus::success) return;
    journey->fetched = true;
    journey->opcode = wqe.control().opcode();
    journey->bytes = wqe.length;
}

void HostFollower::gathered(const nic::Ticket& ticket, Time granted, Time known) {
    const Track* sender = sender_of(ticket);
    if (Journey* journey = sender != nullptr ? find(*sender, ticket.wqe) : nullptr)
        journey->gathered.push({granted, known, std::max(known, now())});
}

void HostFollower::departed(const nic::Ticket& ticket, Time until) {
    ledger_.tick(now());
    // Packets are pooled, so this one's earlier life was a frame that got lost.
    if (!ledger_.flights.empty()) {
        const auto stale = ledger_.flights.find(ticket.packet.get());
        if (stale != ledger_.flights.end()) land(*stale->second.journey);
    }
    Track* sender = sender_of(ticket);
    if (sender == nullptr) return;
    if (!ticket.repeated) count_payload(*sender, sender->bytes_sent, ticket.packet->payload_length());
    if (Journey* journey = find(*sender, ticket.wqe)) leave(*journey, ticket, until);
}

void HostFollower::leave(Journey& journey, const nic::Ticket& ticket, Time until) {
    journey.spend(Stage::serialising, std::min(journey.last_bit, now()));
    const Time entered = now() - tx_latency_;
    const Journey::Gathered stamps =
        journey.gathered.empty() ? Journey::Gathered{entered, entered, entered} : journey.gathered.pop();
    journey.spend(ticket.repeated ? Stage::recovery : Stage::send_queue, stamps.granted);
    journey.spend(Stage::context_miss, stamps.known);
    journey.spend(Stage::payload_dma, stamps.done);
    journey.spend(Stage::tx_pipeline, std::min(stamps.done + tx_latency_, now()));
    journey.spend(Stage::port_queue, now());

    land(journey);
    journey.first_bit = now();
    journey.last_bit = until;
    journey.arrival = never;
    journey.wire_bytes = wire::wire_bytes(ticket.packet->length());
    if (!ticket.repeated) journey.bytes_sent += ticket.packet->payload_length();
    if (until == now() || (journey.bytes_sent < journey.bytes && !brings_data_back(journey.opcode))) return;
    journey.under_way = ticket.packet.get();
    ledger_.flights[journey.under_way] = {&journey, host_, ticket.qp.index};
}

void HostFollower::land(Journey& journey) {
    if (journey.under_way != nullptr) ledger_.flights.erase(std::exchange(journey.under_way, nullptr));
}

void HostFollower::arrived(const wire::Packet& packet, Time last_bit) {
    ledger_.tick(now());
    ledger_.sampler.show(receive_buffer_, core_.receive_buffer.used());
    if (const std::optional<wire::Pause> pause = wire::pause_of(packet)) return obey(*pause, last_bit);
    if (ledger_.flights.empty()) return;
    const auto found = ledger_.flights.find(&packet);
    if (found == ledger_.flights.end()) return;
    const Ledger::Flight flight = found->second;
    land(*flight.journey);
    if (flight.journey->wire_bytes != wire::wire_bytes(packet.length()) || flight.host == host_) return;
    flight.journey->arrival = last_bit;
    all_[flight.host].tracks_[flight.qp_index].peer = host_;
}

void HostFollower::obey(const wire::Pause& pause, Time time) {
    paused_ += std::max(std::min(paused_until(), time) - pause_counted_, Time{});
    pause_counted_ = time;
    const sim::Rate rate(static_cast<double>(core_.setup.port_bits_per_second));
    for (unsigned priority = 0; priority < wire::priorities; ++priority) {
        if (pause.names(priority))
            pauses_[priority] =
                time + rate.time_for(std::uint64_t{pause.quanta[priority]} * wire::pause_quantum_bytes);
    }
}

// The last packet's arrival was seen. The reply's way is reckoned from the links, and the responder gets what
// is left in between.
void HostFollower::come_back(Journey& journey, const Track& track) {
    if (journey.first_bit == never) return journey.spend(Stage::send_queue, now());
    journey.spend(Stage::serialising, std::min(journey.last_bit, now()));
    Time received = now() - rx_latency_;
    Time reply_flight{};
    if (track.peer && journey.first_bit != journey.last_bit) {
        constexpr std::uint32_t ack_wire_bytes = 86;
        const fabric::Path path = layout_.path(host_, *track.peer);
        const Time unloaded =
            journey.first_bit + core_.config.port_latency + path.time_for(journey.wire_bytes);
        journey.spend(Stage::flight, std::min({unloaded, journey.arrival, now()}));
        if (journey.arrival != never) journey.spend(Stage::switch_queue, std::min(journey.arrival, now()));
        received -= core_.config.port_latency;
        reply_flight = all_[*track.peer].core_.config.port_latency + path.time_for(ack_wire_bytes);
        if (brings_data_back(journey.opcode))
            reply_flight += sim::Rate(static_cast<double>(path.rate)).time_for(journey.bytes);
    }
    journey.spend(Stage::responder, received - reply_flight);
    journey.spend(Stage::reply_flight, received);
    journey.spend(Stage::rx_pipeline, now());
}

void HostFollower::retired(const nic::Qp& qp, abi::CompletionStatus status) {
    Track& own = track(qp.ref.index);
    if (own.open == 0) return;
    --own.open;
    if (own.group != nullptr) ledger_.close(1, now());
    const nic::Wqe& wqe = qp.send.held.front();
    const bool good = status == abi::CompletionStatus::success;
    if (good) count_payload(own, own.bytes_done, wqe.length);
    const std::uint64_t completion = own.completions_made;
    if (good && wqe.control().signalled()) ++own.completions_made;
    if (own.on_nic.empty() || own.on_nic.front()->index != qp.send.completed) return;

    std::unique_ptr<Journey> journey = own.on_nic.pop();
    land(*journey);
    if (!good) return finish(std::move(journey), qp.ref.index, name(status));
    come_back(*journey, own);
    // Only a workload tells of its polls.
    if (own.group == nullptr || own.group->workload == nullptr)
        return finish(std::move(journey), qp.ref.index, success);
    journey->completion = completion;
    own.ended.push(std::move(journey));
}

void HostFollower::reaped(std::span<const ib_wc> completions) {
    for (const ib_wc& wc : completions) {
        if (wc.status != IB_WC_SUCCESS || (wc.opcode & IB_WC_RECV) != 0) continue;
        ledger_.sampler.tick(now());
        const std::uint32_t index = wc.qp->qp_num - nic::Qp::first_number;
        Track& own = track(index);
        own.completions_reaped = std::min(own.completions_reaped + 1, own.completions_made);
        while (!own.ended.empty() && own.ended.front()->completion < own.completions_reaped) {
            own.ended.front()->spend(Stage::completion, now());
            finish(own.ended.pop(), index, success);
        }
    }
}

void HostFollower::flushed(const nic::Qp& qp) {
    Track& own = track(qp.ref.index);
    abandon(qp.ref.index, name(abi::CompletionStatus::flushed));
    own.posted = own.requested = qp.send.posted;
}

void HostFollower::abandon(std::uint32_t qp_index, std::string_view status) {
    Track& own = tracks_[qp_index];
    if (own.group != nullptr) ledger_.close(own.open, now());
    own.open = 0;
    while (!own.on_nic.empty()) finish(own.on_nic.pop(), qp_index, status);
}

void HostFollower::give_up() {
    for (std::uint32_t index = 0; index < tracks_.size(); ++index) {
        Track& own = tracks_[index];
        while (!own.ended.empty()) finish(own.ended.pop(), index, "not polled");
        while (!own.on_nic.empty()) finish(own.on_nic.pop(), index, "unfinished");
    }
}

void HostFollower::finish(std::unique_ptr<Journey> journey, std::uint32_t qp_index, std::string_view status) {
    land(*journey);
    Group* group = tracks_[qp_index].group;
    if (status == success && group != nullptr && measures(*group, now())) group->sample.keep(*journey);
    if (!journey->traced || !ledger_.filter.begun(now())) return;
    const bool named = group != nullptr && group->workload != nullptr;
    ledger_.timeline->write({.host = host_,
                             .qp = qp_index + nic::Qp::first_number,
                             .index = journey->index,
                             .bytes = journey->bytes,
                             .operation = journey->fetched ? name(journey->opcode) : "unread",
                             .workload = named ? std::string_view(group->workload->spec().name) : "",
                             .status = status,
                             .start = journey->start,
                             .end = std::max(journey->cursor, now()),
                             .spans = journey->spans});
}

}  // namespace rnicsim::recording
