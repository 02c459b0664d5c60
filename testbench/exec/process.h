// Real processes on simulated hosts.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "testbench/exec/world.h"

namespace rnicsim::exec {

// A process from its start to its end, whatever programs it loads.
class Process : public std::enable_shared_from_this<Process> {
public:
    // `handle` is a pidfd.
    Process(World& world, pid_t pid, Descriptor handle, std::size_t command);

    pid_t pid() const { return pid_; }
    const Descriptor& handle() const { return handle_; }
    std::size_t command() const { return command_; }
    host::Node& node() const;
    const std::string& name() const { return name_; }
    bool ended() const { return !watch_; }

    // The program of a thread that has said this.
    std::shared_ptr<Image> image_for(const Hello& hello);
    void kill() const;
    TimerState set_timer(const SetTimer& request, Descriptor counter);

private:
    struct Timer {
        SetTimer setting;
        Descriptor counter;
    };

    void end();
    void judge_exit();
    void run_timers();
    void fire(Timer& timer);

    World& world_;
    pid_t pid_;
    Descriptor handle_;
    std::size_t command_;
    std::string name_ = "a program";
    std::optional<Watcher::Watch> watch_;
    std::weak_ptr<Image> image_;
    std::map<std::uint64_t, Timer> timers_;
    bool timing_ = false;
};

// One program in a process, from fork or exec to exec or exit.
class Image final : public Program {
public:
    Image(World& world, std::shared_ptr<Process> process)
        : world_(world), process_(std::move(process)), name_(process_->name()) {}
    ~Image() override { parts_.clear(); }
    Image(const Image&) = delete;
    Image& operator=(const Image&) = delete;

    Host& host() override { return process_->node().host(); }
    pid_t pid() const override { return process_->pid(); }
    const std::string& name() const override { return name_; }
    bool lockstep() const override { return world_.lockstep; }
    bool read(std::uint64_t address, std::span<std::uint8_t> into) override;
    bool write(std::uint64_t address, Bytes data) override;
    void stir() override;
    void descriptors_changed() override;

    bool uses_device() const { return !parts_.empty(); }
    void flush() const;
    // Around each call of a handler.
    void enter() { ++calls_; }
    void leave();
    // Its parts are released once no handler runs.
    void end();
    bool ended() const { return ended_; }

private:
    void release();
    bool copied(ssize_t result, std::size_t size);

    World& world_;
    std::shared_ptr<Process> process_;
    std::string name_;
    unsigned calls_ = 0;
    bool ended_ = false;
    bool refused_ = false;  // access to its memory
};

}  // namespace rnicsim::exec
