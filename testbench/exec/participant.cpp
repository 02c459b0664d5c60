#include "testbench/exec/participant.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "testbench/exec/process.h"

namespace rnicsim::exec {
namespace {

// The least that a wait takes, and the cost of a call of libc that finds nothing. Without it a loop of such
// calls would stop time.
constexpr Time system_call_time = std::chrono::nanoseconds(100);
constexpr unsigned most_timeless_requests = 100;

// What passes each time that a probe meets a spin with a limit.
constexpr Time bounded_spin_time = std::chrono::milliseconds(1);

// Of polls in vain, in a row.
constexpr std::int64_t polls_until_waiting = 64;
constexpr std::int64_t polls_until_dormant = 50'000;

constexpr std::chrono::seconds longest_computation{5};

std::size_t hash_of(const Received& request) {
    const std::string_view bytes(reinterpret_cast<const char*>(request.body.data()), request.body.size());
    return std::hash<std::string_view>{}(bytes) + request.header.op;
}

}  // namespace

void Participant::start(World& world, const std::shared_ptr<Process>& process, std::uint32_t token,
                        Time time) {
    world.spawn(*process,
                [self = std::make_shared<Participant>(world, process, token), time] { self->run(time); });
}

Participant::Participant(World& world, std::shared_ptr<Process> process, std::uint32_t token)
    : world_(world),
      process_(std::move(process)),
      token_(token),
      tid_(process_->pid()),
      status_(tid_, tid_),
      cpu_patience_(longest_computation) {
    world_.participants.push_back(this);
}

Participant::~Participant() {
    // Before they find their channels closed, and complain.
    if (world_.threads.stopped()) world_.workspace.end_processes();
    world_.participants.remove(this);
    world_.tell_supervisor();
}

bool Participant::expects(const Arrival& arrival) const {
    return !image_ && arrival.pid == process_->pid() && arrival.hello.token == token_;
}

void Participant::wake(Causes causes) {
    if ((causes & cause::stir) != 0) {
        ++stirs_;
        polling_.stir();
    }
    causes_ |= causes;
    if ((causes & awaited_) != 0) world_.threads.unblock(*blocked_);
}

std::string Participant::describe() const {
    const std::string who = fmt::format("{}: {}{}", process_->node().name(),
                                        tid_ == process_->pid() ? "" : "a thread of ", process_->name());
    if (state_ == State::dormant)
        return fmt::format("{} keeps polling in vain (since {})", who,
                           sim::format_time(polling_.streak_start()));
    return fmt::format("{} waits for {} (since {})", who, what_, sim::format_time(since_));
}

void Participant::run(Time start) {
    pass(start - world_.threads.now());
    while (await_input()) {
        if (!image_) {
            welcome();
            continue;
        }
        std::optional<Received> request = std::exchange(heard_, false) ? channel_.receive() : std::nullopt;
        try {
            if (request && !serve(*request)) return leave();
        } catch (const std::exception& error) {
            world_.threads.unwind_if_stopped();
            world_.warn(*process_, fmt::format("is killed: {}", error.what()));
            process_->kill();
        }
        if (request) continue;
        // The process is ending or loading another program. The turn lasts until it is clear which.
        std::exchange(image_, nullptr)->end();
        if (!world_.lockstep) return;
        channel_ = {};
        token_ = 0;
        status_ = {process_->pid(), process_->pid()};
    }
}

void Participant::welcome() {
    std::list<Arrival>& arrivals = world_.door.arrivals();
    const auto arrival =
        std::ranges::find_if(arrivals, [this](const Arrival& each) { return expects(each); });
    channel_ = std::move(arrival->channel);
    const Hello hello = arrival->hello;
    arrivals.erase(arrival);
    tid_ = hello.tid;
    status_ = {process_->pid(), tid_};
    image_ = process_->image_for(hello);
    ++world_.progress;
    if (!world_.lockstep) world_.adopt_strangers();
    reply(bytes_of(Welcome{getpid(), process_->node().host().index(), world_.workspace.network(),
                           ++world_.welcomed, world_.lockstep}));
}

bool Participant::serve(Received& request) {
    const RequestHeader& header = request.header;
    const Time spent = from_nanoseconds(header.spent);
    if (header.op == Born::op) {
        // At once, or it would be taken for a stranger.
        const auto born = request.as<Born>();
        // In real time it is enough that the run waits for the process.
        if (const auto process = world_.find_or_add(born.pid, process_->command());
            process && world_.lockstep)
            start(world_, process, born.token, world_.threads.now() + spent);
    }
    pass(spent);
    if (std::exchange(last_request_, world_.threads.now()) != world_.threads.now()) timeless_requests_ = 0;
    if (++timeless_requests_ > most_timeless_requests) pass(system_call_time);
    if (header.released) world_.wake_all(cause::release);
    if (header.transferred) {
        polling_.did(Yield::op, 0, world_.threads.now());
        ++world_.progress;
    }
    switch (header.op) {
        case Bye::op:
            reply(bytes_of(NoReply{}));
            return false;
        case Born::op:
            // The new one goes first.
            world_.threads.sleep({});
            reply(bytes_of(NoReply{}));
            break;
        case Park::op:
            park(request);
            break;
        case Yield::op:
            yield(request);
            break;
        case SetTimer::op:
            request.descriptors.resize(1);
            reply(bytes_of(process_->set_timer(request.as<SetTimer>(), std::move(request.descriptors[0]))));
            break;
        default:
            handle(request);
    }
    return true;
}

// Those who join the thread must find it gone.
void Participant::leave() {
    while (world_.lockstep && status_.sample().state != TaskStatus::State::gone) {
        world_.obey_stop();
        world_.watcher.wait_in_turn(std::chrono::microseconds(20), {});
        // The last thread of a process goes on to run its exit handlers.
        const auto returned = [this](const Arrival& arrival) { return arrival.hello.tid == tid_; };
        if (std::ranges::any_of(world_.door.arrivals(), returned)) break;
    }
    if (world_.lockstep) world_.watcher.wait({});
    world_.wake_all(cause::signal);
}

// `attempt` returns whether it was a poll in vain.
template <typename Attempt>
void Participant::perform(const Received& request, Attempt attempt) {
    const std::size_t hash = hash_of(request);
    // Since its last call the thread may have written what another spins on.
    if (polling_.streak() == 0) stir_neighbours();
    do {
        const bool signalled =
            hold(polling_.hold_before(hash, request.header.spent != 0, world_.threads.now()));
        if (outlived()) return;
        const std::uint64_t stirs = stirs_;
        const Time start = world_.threads.now();
        if (!attempt()) {
            // What takes no time has only asked, perhaps as part of a loop that polls.
            if (world_.threads.now() == start) return;
            if (polling_.streak() != 0) stir_neighbours();
            polling_.did(request.header.op, hash, world_.threads.now());
            ++world_.progress;
            return;
        }
        polling_.found_nothing(hash, world_.threads.now());
        if (stirs != stirs_) polling_.stir();
        if (signalled) return;
    } while (world_.threads.now() < polling_.repeats_until());
}

// Returns whether a signal may have come.
bool Participant::hold(Time longest) {
    if (longest <= Time{}) return false;
    if (polling_.streak() >= polls_until_waiting) state_ = State::polling;
    if (polling_.streak() >= polls_until_dormant && world_.lockstep) state_ = State::dormant;
    causes_ &= ~cause::stir;
    const Causes causes = await(cause::stir | cause::signal | cause::stalemate,
                                state_ == State::dormant ? never : world_.threads.now() + longest);
    state_ = State::calling;
    return (causes & cause::signal) != 0;
}

void Participant::handle(const Received& request) {
    const Service::Handler* handler = world_.service.find(request.header.op);
    if (handler == nullptr) throw std::runtime_error("the simulator does not know its request");
    Call call{*image_, request.tail};
    perform(request, [&] {
        image_->enter();
        const std::unique_ptr<Image, decltype([](Image* image) { image->leave(); })> inside(image_.get());
        call.idle = false;
        call.reply_tail.clear();
        (*handler)(call, request.body, answer_);
        return call.idle;
    });
    reply(answer_, call.reply_tail, call.give);
}

void Participant::yield(const Received& request) {
    const Yield::After after = request.as<Yield>().after;
    if (after == Yield::After::nothing_found) {
        perform(request, [this] {
            pass(system_call_time);
            return true;
        });
    } else {
        stir_neighbours();
        if (after == Yield::After::release) world_.wake_all(cause::release);
        if (after == Yield::After::signal) world_.wake_all(cause::signal);
        world_.threads.sleep({});
    }
    reply(bytes_of(NoReply{}));
}

void Participant::park(Received& request) {
    const auto wish = request.as<Park>();
    if (wish.kind == Park::Kind::bounded_spin) return park_bounded_spin();
    std::deque<Watcher::Watch> watches;
    for (std::size_t i = 0; i < std::min(request.descriptors.size(), request.tail.size() / sizeof(short));
         ++i) {
        short events = 0;
        std::memcpy(&events, &request.tail[i * sizeof events], sizeof events);
        const auto ready = [this] { wake(cause::descriptor); };
        watches.emplace_back(world_.watcher, request.descriptors[i].get(), ready,
                             Watcher::When::between_turns, events);
    }
    if (!watches.empty()) world_.watcher.wait({});
    const bool spins = wish.kind == Park::Kind::spin || wish.kind == Park::Kind::same_spin;
    if (wish.kind != Park::Kind::same_spin) stir_neighbours();
    polling_.did(Park::op, 0, world_.threads.now());

    const std::string_view what(wish.what.data(), strnlen(wish.what.data(), wish.what.size()));
    const Time start = world_.threads.now();
    // A wait that is taken up again at once is the same wait.
    const bool again = woken_by_ != 0 && (woken_by_ & cause::descriptor) == 0 && start == resumed_at_;
    if (std::exchange(what_, what) != what || !again) since_ = start;
    const Time deadline = from_nanoseconds(wish.deadline);
    state_ = wish.kind == Park::Kind::sleep ? State::sleeping : State::waiting;
    const Causes causes = cause::signal | cause::stalemate | cause::descriptor | (spins ? cause::stir : 0) |
                          (wish.kind == Park::Kind::release ? cause::release : 0);
    const std::vector<std::uint64_t> before = values_of(wish.reads);
    do {
        woken_by_ = await(causes, deadline);
    } while (woken_by_ == cause::stir && !before.empty() && values_of(wish.reads) == before);
    state_ = State::calling;
    watches.clear();
    // Before the reply, or a descriptor that the program closes would stay open.
    request.descriptors.clear();
    if (!spins) pass(std::min(start + system_call_time, deadline) - world_.threads.now());
    // Fetching the line that was written is what a poll costs.
    if (spins && (woken_by_ & cause::stir) != 0)
        process_->node().host().platform().charge(CpuWork::poll_hit, 1);
    resumed_at_ = world_.threads.now();
    unprovoked_ = spins && (woken_by_ & cause::stalemate) != 0;
    counting_ = wish.counts;
    reply(bytes_of(Resumed{unprovoked_}));
}

// Empty if one cannot be read.
std::vector<std::uint64_t> Participant::values_of(const SpinReads& reads) const {
    std::vector<std::uint64_t> values(std::min<std::size_t>(reads.count, reads.each.size()));
    if (!values.empty()) image_->flush();
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t size = std::min<std::size_t>(reads.each[i].size, sizeof values[i]);
        if (!image_->read(reads.each[i].address, writable_bytes_of(values[i]).first(size))) return {};
    }
    return values;
}

// The loop ends by itself after a count. In a program that uses the NIC it is more likely a wait than work.
void Participant::park_bounded_spin() {
    bool written = false;
    if (image_->uses_device()) {
        stir_neighbours();
        written = await(cause::stir, world_.threads.now() + bounded_spin_time) != 0;
        if (written) process_->node().host().platform().charge(CpuWork::poll_hit, 1);
        if (!written) world_.lose_repeatability(*process_, "stays in a loop that counts");
    }
    reply(bytes_of(Resumed{!written}));
}

void Participant::stir_neighbours() const {
    for (Participant* other : world_.participants) {
        if (other != this && &other->process_->node() == &process_->node()) other->wake(cause::stir);
    }
}

void Participant::pass(Time duration) const {
    if (duration > Time{}) world_.threads.sleep(duration);
    world_.threads.unwind_if_stopped();
}

// Returns which of them came, or 0 at the deadline.
Causes Participant::await(Causes causes, Time deadline) {
    if ((causes_ & causes) == 0 && deadline > world_.threads.now() && !outlived()) {
        if (state_ != State::calling && state_ != State::free) world_.tell_supervisor();
        blocked_ = world_.threads.current();
        awaited_ = causes;
        deadline_ = deadline;
        world_.threads.block_or_unwind(deadline, "a program");
        awaited_ = 0;
    }
    return std::exchange(causes_, 0) & causes;
}

void Participant::reply(Bytes body, Bytes tail, int give) {
    world_.threads.unwind_if_stopped();
    if (outlived()) return;
    image_->flush();
    causes_ = 0;
    const auto now = std::chrono::duration_cast<std::chrono::nanoseconds>(world_.threads.now());
    channel_.reply(now.count(), body, tail, give);
}

}  // namespace rnicsim::exec
