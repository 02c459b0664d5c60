// Starts the commands in order, and stays until all has ended or nothing can go on.
#include "testbench/exec/session.h"

#include <fmt/core.h>
#include <sys/personality.h>
#include <sys/resource.h>

#include <algorithm>
#include <deque>
#include <set>

#include "testbench/bench/watchdog.h"
#include "testbench/exec/addresses.h"
#include "testbench/exec/participant.h"
#include "testbench/exec/process.h"
#include "testbench/exec/relay.h"
#include "testbench/scenario/reader.h"

namespace rnicsim::exec {
namespace {

constexpr std::chrono::milliseconds supervisor_tick{1};
// A command that sleeps no longer than this after its start is still getting ready.
constexpr std::chrono::milliseconds start_up_time{20};
// The next command starts then even if the earlier ones never wait.
constexpr std::chrono::seconds longest_start_up{10};
// On the real clock, programs count as waiting when so many looks in a row find them so.
constexpr unsigned real_looks = 10;
// Before a deadlock is reported, the outside world gets this many chances of this length to end it.
constexpr unsigned last_chances = 20;
constexpr std::chrono::milliseconds chance_length{25};

SessionOptions prepared(SessionOptions options, const scenario::Scenario& scenario) {
    for (Command& command : options.commands) {
        if (command.host >= scenario.hosts.size())
            throw InputError("--on: " + scenario::no_such_host(command.host, scenario.hosts.size()));
        command.text = insert_addresses(command.text, scenario);
    }
#ifndef __x86_64__
    if (options.clock == Clock::sim)
        throw InputError("--clock sim needs an x86-64 machine; use --clock real");
#endif
    return options;
}

// Each thread and each event channel of the programs takes descriptors here.
void raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

class Session::Supervisor {
public:
    Supervisor(const bench::Inside& inside, SessionOptions options);

private:
    using State = Participant::State;

    void run();
    void prepare_hosts();
    void launch(std::size_t index);
    void let_start_up();
    bool all_wait(Time ready_by) const;
    bool any(State state) const;
    bool over() const {
        return world_.processes.empty() && world_.images.empty() && world_.participants.empty();
    }
    void tick();
    bool stalled();
    bool revive();
    void report_deadlock();
    void finish(Results& results);

    SessionOptions options_;
    World world_;
    host::Threads& threads_;
    std::deque<Relay> relays_;
    Time next_tick_{};
    std::uint64_t progress_ = 0;
    Time last_progress_{};
    std::vector<std::string> waits_;  // at a deadlock
};

Session::Supervisor::Supervisor(const bench::Inside& inside, SessionOptions options)
    : options_(prepared(std::move(options), inside.scenario)),
      world_(inside, options_),
      threads_(inside.threads) {
    raise_descriptor_limit();
    // For the programs: addresses appear in their output and their packets.
    if (world_.lockstep) personality(ADDR_NO_RANDOMIZE);
    add_addresses(world_.service, inside.system);
    add_verbs(world_.service);
    add_cm(world_.service);
    inside.finish = [this](Results& results) { finish(results); };
    threads_.spawn({"exec", "the supervisor"}, [this] { run(); });
}

void Session::Supervisor::run() {
    world_.bench.cluster.booted.wait("the drivers to probe");
    prepare_hosts();
    for (std::size_t index = 0; index < options_.commands.size(); ++index) {
        if (index != 0) let_start_up();
        launch(index);
    }
    while (!over()) {
        tick();
        if (world_.lockstep && stalled() && !revive()) report_deadlock();
    }
}

void Session::Supervisor::prepare_hosts() {
    std::set<std::size_t> hosts;
    for (const Command& command : options_.commands) hosts.insert(command.host);
    for (const std::size_t host : hosts) {
        const std::filesystem::path directory = world_.workspace.directory() / fmt::format("host{}", host);
        create_directory(directory);
        for (const Service::HostHook& hook : world_.service.host_hooks())
            hook(world_.bench.system.nodes()[host]->host(), directory);
    }
}

void Session::Supervisor::launch(std::size_t index) {
    const Command& command = options_.commands[index];
    const auto relay = [&](Stream stream) {
        const auto write = [this, &command, stream](std::string_view line) {
            options_.write(command.host, stream, line);
        };
        return relays_.emplace_back(world_.watcher, write).take_input();
    };
    const Descriptor output = relay(Stream::output);
    const Descriptor errors = relay(Stream::errors);
    world_.leaders.push_back(world_.workspace.launch(command.text, index, output.get(), errors.get()));
    const std::shared_ptr<Process> process = world_.find_or_add(world_.leaders.back(), index);
    checked(process ? 0 : -1, "cannot watch a process, which needs Linux 5.3");
    Participant::start(world_, process, 0, threads_.now());
}

void Session::Supervisor::let_start_up() {
    const Time start = threads_.now();
    for (unsigned looks = 0;
         looks < (world_.lockstep ? 1 : real_looks) && threads_.now() < start + longest_start_up;) {
        const Time due = next_tick_;
        tick();
        looks = !all_wait(start + start_up_time) ? 0 : looks + (world_.lockstep || next_tick_ != due ? 1 : 0);
    }
}

bool Session::Supervisor::all_wait(Time ready_by) const {
    const auto waits = [&](const Participant* participant) {
        if (participant->state() == State::sleeping) return participant->deadline() > ready_by;
        return participant->state() != State::calling;
    };
    const auto asleep = [](const std::shared_ptr<Process>& process) { return all_asleep(process->pid()); };
    return std::ranges::all_of(world_.participants, waits) &&
           (world_.lockstep || std::ranges::all_of(world_.processes, asleep));
}

bool Session::Supervisor::any(State state) const {
    return std::ranges::count(world_.participants, state, &Participant::state) != 0;
}

// Waits until a thread has begun to wait, or for a while.
void Session::Supervisor::tick() {
    threads_.wait(&world_, std::max(next_tick_, threads_.now()), "the programs");
    threads_.unwind_if_stopped();
    if (threads_.now() < next_tick_) return;
    next_tick_ = threads_.now() + supervisor_tick;
    world_.obey_stop();
    if (!world_.lockstep) return;
    // A thread without a turn lives in real time, which simulated time must not outrun.
    const bool paced = any(State::free);
    world_.watcher.wait(paced ? supervisor_tick : std::chrono::milliseconds{});
    world_.adopt_strangers();
    if (paced) return;
    const Time idle = world_.bench.context.scheduler.next_time() - threads_.now();
    next_tick_ = threads_.now() + std::clamp<Time>(idle, supervisor_tick, std::chrono::seconds(1));
}

// Whether nothing has happened for long, and nothing is due.
bool Session::Supervisor::stalled() {
    const std::uint64_t progress = world_.progress + world_.bench.watchdog.device_progress();
    const bool due = threads_.any_deadline();
    if (std::exchange(progress_, progress) != progress || due || any(State::free))
        last_progress_ = threads_.now();
    if (due && threads_.now() + supervisor_tick >= next_tick_) {
        // It may be waiting for a time as well.
        for (Participant* participant : world_.participants) {
            if (participant->state() == State::dormant) participant->wake(cause::stalemate);
        }
    }
    return threads_.now() - last_progress_ >= bench::Watchdog::patience;
}

// A signal or data may come from outside, and what looked like a spin may have been none.
bool Session::Supervisor::revive() {
    for (unsigned chance = 0; chance < last_chances; ++chance) {
        world_.obey_stop();
        if (!world_.watcher.wait(chance_length)) world_.wake_all(cause::stalemate);
        world_.adopt_strangers();
        threads_.sleep(supervisor_tick);
        threads_.unwind_if_stopped();
        if (!stalled()) return true;
    }
    return false;
}

void Session::Supervisor::report_deadlock() {
    for (const Participant* participant : world_.participants) {
        if (!participant->awaits_child()) waits_.push_back(participant->describe());
    }
    for (std::string& line : world_.bench.watchdog.describe_devices()) waits_.push_back(std::move(line));
    throw host::Failure("deadlock: the programs wait, and nothing is left to happen");
}

void Session::Supervisor::finish(Results& results) {
    world_.workspace.end_processes();
    for (Relay& relay : relays_) relay.flush();
    results.failures.insert(results.failures.begin(), world_.failures.begin(), world_.failures.end());
    results.failures.insert(results.failures.end(), waits_.begin(), waits_.end());
}

Session::Session(Testbench& bench, SessionOptions options)
    : supervisor_(std::make_unique<Supervisor>(bench::Inside::of(bench), std::move(options))) {}

Session::~Session() = default;

}  // namespace rnicsim::exec
