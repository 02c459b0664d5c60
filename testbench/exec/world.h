// What the processes and threads of one run share.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "testbench/bench/inside.h"
#include "testbench/exec/channel.h"
#include "testbench/exec/service.h"
#include "testbench/exec/session.h"
#include "testbench/exec/watcher.h"
#include "testbench/exec/workspace.h"

namespace rnicsim::exec {

class Image;
class Participant;
class Process;

// Why a thread that waits should look again.
using Causes = unsigned;
namespace cause {
inline constexpr Causes stir = 1;        // memory or a CQ may have changed
inline constexpr Causes release = 2;     // of a lock or the like
inline constexpr Causes signal = 4;      // or the end of a thread or a process
inline constexpr Causes descriptor = 8;  // one that it waits for is ready
inline constexpr Causes arrival = 16;    // some thread has said hello
inline constexpr Causes stalemate = 32;  // nothing else can happen
}  // namespace cause

struct World {
    World(const bench::Inside& inside, const SessionOptions& session_options);
    ~World();
    World(const World&) = delete;
    World& operator=(const World&) = delete;

    void wake_all(Causes causes) const;
    // A thread has begun to wait, or something has ended.
    void tell_supervisor() { threads.wake(this); }
    // Starts a thread that the run does not wait for.
    void spawn(const Process& process, std::function<void()> body) const;
    // Null if it has gone already.
    std::shared_ptr<Process> find_or_add(pid_t pid, std::size_t command);
    // Gives a participant to each thread that has said hello without being expected.
    void adopt_strangers();
    // Ends the run, from a thread, if the user has asked for that.
    void obey_stop() const;
    // Warns the first time.
    void lose_repeatability(const Process& process, std::string_view reason);
    // Ends the run, from any context.
    void fail(const std::exception_ptr& error) const;
    void warn(const Process& process, std::string_view message) const;

    bench::Inside bench;
    host::Threads& threads;
    const SessionOptions& options;
    bool lockstep;
    Service service;
    Workspace workspace;
    Watcher watcher;
    Door door;
    std::list<std::shared_ptr<Process>> processes;  // that have not ended
    std::list<std::shared_ptr<Image>> images;       // that have not been released
    std::list<Participant*> participants;
    std::vector<pid_t> leaders;  // of the commands that have started
    std::vector<std::string> failures;
    // Grows whenever a program does something other than wait or poll in vain.
    std::uint64_t progress = 0;
    std::uint32_t welcomed = 0;
    bool repeatable = true;
};

// Saturates at `never`.
Time from_nanoseconds(Nanoseconds time);

}  // namespace rnicsim::exec
