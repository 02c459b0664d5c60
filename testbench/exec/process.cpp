#include "testbench/exec/process.h"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>
#include <csignal>

#include "model/params/text.h"
#include "testbench/exec/participant.h"

namespace rnicsim::exec {

Flag::Flag(Program& program)
    : program_(program), fd_(checked(eventfd(0, EFD_CLOEXEC), "cannot make an eventfd")) {}

Flag::~Flag() { close(fd_); }

void Flag::set(bool raised) {
    if (std::exchange(raised_, raised) == raised) return;
    if (raised) {
        eventfd_write(fd_, 1);
        return program_.descriptors_changed();
    }
    // The program may have read it, and decides whether it blocks.
    pollfd entry{fd_, POLLIN, 0};
    if (eventfd_t count = 0; poll(&entry, 1, 0) > 0) eventfd_read(fd_, &count);
}

Process::Process(World& world, pid_t pid, Descriptor handle, std::size_t command)
    : world_(world), pid_(pid), handle_(std::move(handle)), command_(command) {
    watch_.emplace(world_.watcher, handle_.get(), [this] { end(); });
}

host::Node& Process::node() const {
    return *world_.bench.system.nodes()[world_.options.commands[command_].host];
}

std::shared_ptr<Image> Process::image_for(const Hello& hello) {
    std::shared_ptr<Image> image = image_.lock();
    if (image && !image->ended() && !hello.fresh) return image;
    if (image) image->end();
    std::erase_if(timers_, [](const auto& timer) { return timer.first != SetTimer::alarm; });
    name_ = hello.name.data();
    image_ = world_.images.emplace_back(std::make_shared<Image>(world_, shared_from_this()));
    return world_.images.back();
}

void Process::kill() const { syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0); }

void Process::end() {
    const std::shared_ptr<Process> self = shared_from_this();
    watch_.reset();
    if (const std::shared_ptr<Image> image = image_.lock()) image->end();
    timers_.clear();
    world_.threads.wake(&timers_);
    judge_exit();
    world_.processes.remove(self);
    ++world_.progress;
    world_.wake_all(cause::signal);
    world_.tell_supervisor();
}

void Process::judge_exit() {
    const bool leader = world_.leaders[command_] == pid_;
    siginfo_t info{};
    // Any other that is a child is an orphan, which nobody else would reap.
    if (waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | (leader ? WNOWAIT : 0)) != 0 ||
        !leader)
        return;
    if (info.si_code == CLD_EXITED && info.si_status == 0) return;
    world_.failures.push_back(fmt::format(
        "{} {}: {} {}", sim::format_time(world_.threads.now()), node().name(),
        params::quote(world_.options.commands[command_].text),
        info.si_code == CLD_EXITED
            ? fmt::format("ended with status {}", info.si_status)
            : fmt::format("was killed by signal {} ({})", info.si_status, strsignal(info.si_status))));
}

TimerState Process::set_timer(const SetTimer& request, Descriptor counter) {
    const auto found = timers_.find(request.id);
    const TimerState before = found == timers_.end() ? TimerState{} : found->second.setting.state;
    if (request.only_ask) return before;
    timers_.erase(request.id);
    if (eventfd_t expiries = 0; counter.readable()) eventfd_read(counter.get(), &expiries);
    if (from_nanoseconds(request.state.deadline) != never)
        timers_[request.id] = {request, std::move(counter)};
    world_.threads.wake(&timers_);
    if (!std::exchange(timing_, true))
        world_.spawn(*this, [self = shared_from_this()] { self->run_timers(); });
    return before;
}

void Process::run_timers() {
    while (!timers_.empty() && !world_.threads.stopped()) {
        const auto due = [](const auto& timer) {
            return from_nanoseconds(timer.second.setting.state.deadline);
        };
        const auto next = std::ranges::min_element(timers_, {}, due);
        if (due(*next) > world_.threads.now()) {
            world_.threads.wait(&timers_, due(*next), "a timer");
            continue;
        }
        fire(next->second);
        TimerState& state = next->second.setting.state;
        state.deadline = std::max<Nanoseconds>(state.deadline, 0) + state.interval;
        if (state.interval == 0 || due(*next) == never) timers_.erase(next);
    }
    timing_ = false;
}

void Process::fire(Timer& timer) {
    if (timer.counter) {
        eventfd_write(timer.counter.get(), 1);
        world_.watcher.wait({});
        return;
    }
    siginfo_t info{};
    info.si_signo = timer.setting.signal;
    info.si_code = SI_TIMER;
    info.si_value = std::bit_cast<sigval>(timer.setting.value);
    syscall(SYS_pidfd_send_signal, handle_.get(), info.si_signo, &info, 0);
    for (Participant* participant : world_.participants) {
        if (&participant->process() == this) participant->wake(cause::signal);
    }
}

bool Image::read(std::uint64_t address, std::span<std::uint8_t> into) {
    const iovec here{into.data(), into.size()};
    const iovec there{std::bit_cast<void*>(address), into.size()};
    return !ended_ && copied(process_vm_readv(pid(), &here, 1, &there, 1, 0), into.size());
}

bool Image::write(std::uint64_t address, Bytes data) {
    const iovec here{const_cast<std::uint8_t*>(data.data()), data.size()};
    const iovec there{std::bit_cast<void*>(address), data.size()};
    return !ended_ && copied(process_vm_writev(pid(), &here, 1, &there, 1, 0), data.size());
}

bool Image::copied(ssize_t result, std::size_t size) {
    if (result < 0 && errno == EPERM && !std::exchange(refused_, true)) {
        world_.warn(*process_,
                    "is out of reach of DMA: it is not dumpable, or kernel.yama.ptrace_scope or a "
                    "container's filter forbids process_vm_readv");
    }
    return result == static_cast<ssize_t>(size);
}

void Image::stir() {
    for (Participant* participant : world_.participants) {
        if (&participant->process() == process_.get()) participant->wake(cause::stir);
    }
}

void Image::descriptors_changed() {
    // Not from here, since that may end a process under the caller's feet.
    if (world_.lockstep) world_.spawn(*process_, [&world = world_] { world.watcher.wait({}); });
}

void Image::flush() const {
    for (const auto& part : parts_) part.second->flush();
}

void Image::leave() {
    if (--calls_ == 0 && ended_) world_.threads.wake(this);
}

void Image::end() {
    if (std::exchange(ended_, true)) return;
    for (const auto& part : parts_) part.second->abandon();
    world_.wake_all(cause::signal);
    world_.spawn(*process_, [this] { release(); });
}

void Image::release() {
    while (calls_ != 0) world_.threads.wait(this, never, "the calls of a program that has ended");
    std::ranges::stable_sort(parts_, std::greater{}, [](const auto& part) { return part.second->rank(); });
    // By index, since one may make another.
    for (std::size_t next = 0; next < parts_.size();) parts_[next++].second->release();
    world_.threads.unwind_if_stopped();
    for (auto& part : std::exchange(parts_, {})) part.second.reset();
    world_.tell_supervisor();
    world_.images.remove_if([this](const auto& image) { return image.get() == this; });
}

}  // namespace rnicsim::exec
