// One process that runs on a simulated host, as the handlers of its requests see it.
#pragma once

#include <rnicsim/host.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <typeindex>
#include <vector>

#include "testbench/exec/message.h"

namespace rnicsim::exec {

// What a family of requests keeps for a process. A forked child starts with none, and exec() ends them.
class ProgramPart {
public:
    ProgramPart() = default;
    // Must not block or use the driver: after Ctrl-C or a deadlock it comes without release().
    virtual ~ProgramPart() = default;
    ProgramPart(const ProgramPart&) = delete;
    ProgramPart& operator=(const ProgramPart&) = delete;

    // The process has just gone, or loaded another program: its memory is not to be touched. Must not block.
    virtual void abandon() {}
    // It has gone, and none of its requests is under way. May block. All parts are released, those
    // of higher rank first, before any is destroyed.
    virtual void release() = 0;
    virtual int rank() const { return 0; }
    // Comes before each reply, for writes to the process that were held back.
    virtual void flush() {}
};

// Outlives its parts.
class Program {
public:
    Program() = default;
    virtual ~Program() = default;
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;

    virtual Host& host() = 0;
    virtual pid_t pid() const = 0;
    // As "ib_write_bw".
    virtual const std::string& name() const = 0;
    // With `--clock real` the process runs beside the simulator, so writes to it may not be held back.
    virtual bool lockstep() const = 0;

    // False if some of the range is not mapped so, or the process has gone. Neither takes simulated time.
    virtual bool read(std::uint64_t address, std::span<std::uint8_t> into) = 0;
    virtual bool write(std::uint64_t address, Bytes data) = 0;

    // The NIC has written to the process's memory or to one of its CQs: threads that spin look again, at
    // this very time. Cheap, and for any context.
    virtual void stir() = 0;

    // Made at first use, as T(Program&).
    template <std::derived_from<ProgramPart> T>
    T& part() {
        for (const auto& [type, made] : parts_) {
            if (type == typeid(T)) return static_cast<T&>(*made);
        }
        auto made = std::make_unique<T>(*this);
        return static_cast<T&>(*parts_.emplace_back(typeid(T), std::move(made)).second);
    }

    // A Flag has been raised.
    virtual void descriptors_changed() = 0;

protected:
    std::vector<std::pair<std::type_index, std::unique_ptr<ProgramPart>>> parts_;
};

// A real descriptor for an event channel, which is readable exactly while the flag is raised.
class Flag {
public:
    // Throws std::system_error, which ends the calling process alone.
    explicit Flag(Program& program);
    ~Flag();
    Flag(const Flag&) = delete;
    Flag& operator=(const Flag&) = delete;

    // For Call::give.
    int fd() const { return fd_; }
    // For any context.
    void set(bool raised);

private:
    Program& program_;
    int fd_;
    bool raised_ = false;
};

}  // namespace rnicsim::exec
