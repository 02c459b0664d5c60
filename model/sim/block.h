#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "model/sim/context.h"
#include "model/sim/random.h"

namespace rnicsim::sim {

// A named part of the model, with time, counters, a log and randomness. It needs no SystemC header;
// only parts with sockets are modules as well.
class Block {
public:
    Block(Context& context, std::string path) : context_(context), path_(std::move(path)) {}
    Block(const Block& parent, std::string_view name);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;

    Context& context() const { return context_; }
    Scheduler& scheduler() const { return context_.scheduler; }
    Time now() const { return context_.scheduler.now(); }
    const std::string& path() const { return path_; }

    // Both texts must be literals.
    std::uint64_t& counter(std::string_view name, std::string_view help) const;
    // The same for a member, which saves a cache miss. Returns the 0 that initialises it.
    std::uint64_t own_counter(const std::uint64_t& value, std::string_view name, std::string_view help) const;
    Random random(std::string_view purpose) const;

    template <class... Args>
    void info(fmt::format_string<Args...> format, Args&&... args) const {
        if (context_.log_level <= Level::info) log(Level::info, format, fmt::make_format_args(args...));
    }
    template <class... Args>
    void warn(fmt::format_string<Args...> format, Args&&... args) const {
        if (context_.log_level <= Level::warning) log(Level::warning, format, fmt::make_format_args(args...));
    }

protected:
    ~Block() = default;

private:
    void log(Level level, fmt::string_view format, fmt::format_args args) const;

    Context& context_;
    std::string path_;
};

}  // namespace rnicsim::sim
