#include "testbench/exec/participant.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "testbench/exec/process.h"

namespace rnicsim::exec {
namespace {

// The least that a wait takes, and the cost of a call of libc that finds nothing. Without it a loop of such
// calls would stop time.
constexpr Time system_call_time = std::chrono::nanoseconds(100);

// A thread that polls in vain is held until something changes, but only for so long, since it may have other
// things to do. Holds grow with each poll after the first few.
constexpr std::int64_t polls_not_held = 4;
constexpr Time hold_step = std::chrono::nanoseconds(250);
constexpr Time longest_hold = std::chrono::milliseconds(1);
constexpr std::int64_t polls_until_waiting = 64;
constexpr std::int64_t polls_until_dormant = 50'000;
constexpr std::size_t most_vain_polls = 1024;

constexpr std::chrono::seconds longest_computation{5};

std::size_t hash_of(const Received& request) {
    const std::string_view bytes(reinterpret_cast<const char*>(request.body.data()), request.body.size());
    return std::hash<std::string_view>{}(bytes) + request.header.op;
}

}  // namespace

void Participant::start(World& world, const std::shared_ptr<Process>& process, std::uint32_t token, Time time) {
    world.spawn(*process, [self = std::make_shared<Participant>(world, process, token), time] { self->run(time); });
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
    world_.participants.remove(this);
    world_.tell_supervisor();
}

bool Participant::expects(const Arrival& arrival) const {
    return !image_ && arrival.pid == process_->pid() && arrival.hello.token == token_;
}

void Participant::wake(Causes causes) {
    if ((causes & cause::stir) != 0) vain_polls_.clear();
    causes_ |= causes;
    if ((causes & awaited_) != 0) world_.threads.unblock(*blocked_);
}

std::string Participant::describe() const {
    const std::string who = fmt::format("{}: {}{}", process_->node().name(),
                                        tid_ == process_->pid() ? "" : "a thread of ", process_->name());
    if (state_ == State::dormant) return fmt::format("{} keeps polling in vain (since {})", who, sim::format_time(streak_start_));
    return fmt::format("{} waits for {} (since {})", who, what_, sim::format_time(since_));
}

void Participant::run(Time start) {
    pass(start - world_.threads.now());
    while (await_input()) {
        if (!image_) {
            welcome();
            continue;
        }
        std::optional<Received> request = channel_.socket().readable() ? channel_.receive() : std::nullopt;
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
    const auto arrival = std::ranges::find_if(arrivals, [this](const Arrival& each) { return expects(each); });
    channel_ = std::move(arrival->channel);
    const Hello hello = arrival->hello;
    arrivals.erase(arrival);
    tid_ = hello.tid;
    status_ = {process_->pid(), tid_};
    image_ = process_->image_for(hello);
    ++world_.progress;
    if (!world_.lockstep) world_.adopt_strangers();
    reply(bytes_of(Welcome{getpid(), process_->node().host().index(), world_.workspace.network(), world_.lockstep}));
}

bool Participant::serve(Received& request) {
    const RequestHeader& header = request.header;
    const Time spent = from_nanoseconds(header.spent);
    if (header.op == Born::op) {
        // At once, or it would be taken for a stranger.
        const auto born = request.as<Born>();
        if (const auto process = world_.find_or_add(born.pid, process_->command()))
            start(world_, process, born.token, world_.threads.now() + spent);
    }
    pass(spent);
    if (header.released) world_.wake_all(cause::release);
    if (header.transferred) {
        streak_ = 0;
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
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    if (world_.lockstep) world_.watcher.wait({});
    world_.wake_all(cause::signal);
}

// `poll` returns whether it was in vain.
template <typename Poll>
void Participant::poll_once(const Received& request, Poll poll) {
    const std::size_t hash = hash_of(request);
    // Since its last call the thread may have written what another spins on.
    if (streak_ == 0) stir_neighbours();
    if (std::ranges::find(vain_polls_, hash) != vain_polls_.end() || vain_polls_.size() == most_vain_polls)
        hold(request.header.spent != 0);
    if (outlived()) return;
    vain_polls_.push_back(hash);
    if (poll()) {
        if (streak_++ == 0) streak_start_ = world_.threads.now();
        return;
    }
    if (std::exchange(streak_, 0) != 0) stir_neighbours();
    vain_polls_.clear();
    ++world_.progress;
}

void Participant::hold(bool reads_clock) {
    Time longest = std::min(hold_step * (streak_ - polls_not_held), longest_hold);
    // It may be waiting for a time, and must not overshoot that by much.
    if (reads_clock) longest = std::min(longest, (world_.threads.now() - streak_start_) / 64);
    vain_polls_.clear();
    if (longest <= Time{}) return;
    if (streak_ >= polls_until_waiting) state_ = State::polling;
    if (streak_ >= polls_until_dormant && world_.lockstep) state_ = State::dormant;
    causes_ &= ~cause::stir;
    await(cause::stir | cause::signal | cause::stalemate,
          state_ == State::dormant ? never : world_.threads.now() + longest);
    state_ = State::calling;
}

void Participant::handle(const Received& request) {
    const Service::Handler* handler = world_.service.find(request.header.op);
    if (handler == nullptr) throw std::runtime_error("the simulator does not know its request");
    Call call{*image_, request.tail};
    poll_once(request, [&] {
        image_->enter();
        const std::unique_ptr<Image, decltype([](Image* image) { image->leave(); })> inside(image_.get());
        (*handler)(call, request.body, answer_);
        return call.idle;
    });
    reply(answer_, call.reply_tail, call.give);
}

void Participant::yield(const Received& request) {
    const Yield::After after = request.as<Yield>().after;
    if (after == Yield::After::nothing_found) {
        poll_once(request, [this] {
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
    std::deque<Watcher::Watch> watches;
    for (std::size_t i = 0; i < std::min(request.descriptors.size(), request.tail.size() / sizeof(short)); ++i) {
        short events = 0;
        std::memcpy(&events, &request.tail[i * sizeof events], sizeof events);
        const auto ready = [this] { wake(cause::descriptor); };
        watches.emplace_back(world_.watcher, request.descriptors[i].get(), ready, Watcher::When::between_turns, events);
    }
    if (!watches.empty()) world_.watcher.wait({});
    if (wish.kind != Park::Kind::same_spin) stir_neighbours();
    streak_ = 0;
    vain_polls_.clear();

    const bool spins = wish.kind == Park::Kind::spin || wish.kind == Park::Kind::same_spin;
    const std::string_view what(wish.what.data(), strnlen(wish.what.data(), wish.what.size()));
    const Time start = world_.threads.now();
    if (std::exchange(what_, what) != what || (woken_by_ & ~(cause::stalemate | cause::signal)) != 0 || woken_by_ == 0) since_ = start;
    const Time deadline = from_nanoseconds(wish.deadline);
    state_ = wish.kind == Park::Kind::sleep ? State::sleeping : State::waiting;
    woken_by_ = await(cause::signal | cause::stalemate | cause::descriptor | (spins ? cause::stir : 0) |
                                (wish.kind == Park::Kind::release ? cause::release : 0),
                            deadline);
    state_ = State::calling;
    watches.clear();
    // Before the reply, or a descriptor that the program closes would stay open.
    request.descriptors.clear();
    if (!spins) pass(std::min(start + system_call_time, deadline) - world_.threads.now());
    unprovoked_ = spins && woken_by_ == cause::stalemate;
    reply(bytes_of(Resumed{unprovoked_}));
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
