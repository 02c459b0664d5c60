#include "testbench/exec/world.h"

#include <sys/syscall.h>

#include <algorithm>

#include "testbench/exec/participant.h"
#include "testbench/exec/process.h"

namespace rnicsim::exec {
namespace {

bool choose_lockstep(host::RealTime& real_time, Clock clock) {
    if (clock == Clock::real) real_time.start();
    return !real_time.started();
}

}  // namespace

World::World(const bench::Inside& inside, const SessionOptions& session_options)
    : bench(inside),
      threads(inside.threads),
      options(session_options),
      lockstep(choose_lockstep(inside.system.real_time(), options.clock)),
      watcher(inside.system.real_time()),
      door(watcher, workspace.directory() / socket_name, [this](const std::exception_ptr& error) {
          if (error) return fail(error);
          wake_all(cause::arrival);
          if (!lockstep) adopt_strangers();
      }) {}

World::~World() = default;

void World::wake_all(Causes causes) const {
    for (Participant* participant : participants) participant->wake(causes);
}

void World::spawn(const Process& process, std::function<void()> body) const {
    threads.spawn({process.node().name(), "a program", true}, std::move(body));
}

std::shared_ptr<Process> World::find_or_add(pid_t pid, std::size_t command) {
    const auto found = std::ranges::find(processes, pid, &Process::pid);
    if (found != processes.end()) return *found;
    Descriptor handle(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    if (!handle || command >= leaders.size()) return nullptr;
    return processes.emplace_back(std::make_shared<Process>(*this, pid, std::move(handle), command));
}

void World::adopt_strangers() {
    for (const Arrival& arrival : door.arrivals()) {
        const auto expects = [&](const Participant* other) { return other->expects(arrival); };
        if (std::ranges::any_of(participants, expects)) continue;
        if (const auto process = find_or_add(arrival.pid, arrival.hello.command))
            Participant::start(*this, process, arrival.hello.token, threads.now());
    }
    door.arrivals().remove_if([this](const Arrival& arrival) {
        return std::ranges::find(processes, arrival.pid, &Process::pid) == processes.end();
    });
}

void World::obey_stop() const {
    if (!options.stop_requested()) return;
    bench.stop();
    for (;;) threads.block_or_unwind(never, "the end of the run");
}

void World::warn(const Process& process, std::string_view message) const {
    if (bench.context.log_level == sim::Level::off) return;
    const std::string line = process.name() + " " + std::string(message);
    bench.context.log({sim::Level::warning, threads.now(), process.node().name(), line});
}

void World::lose_repeatability(const Process& process, std::string_view reason) {
    if (std::exchange(repeatable, false))
        warn(process, std::string(reason) + "; time goes on without it, so the run may not repeat exactly");
}

void World::fail(const std::exception_ptr& error) const {
    if (threads.current() != nullptr) std::rethrow_exception(error);
    threads.fail(error);
}

Time from_nanoseconds(Nanoseconds time) {
    constexpr Nanoseconds limit = std::chrono::duration_cast<std::chrono::nanoseconds>(never).count() / 2;
    return time > limit ? never : Time(std::chrono::nanoseconds(std::max<Nanoseconds>(time, 0)));
}

}  // namespace rnicsim::exec
