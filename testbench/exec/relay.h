#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "testbench/exec/descriptor.h"
#include "testbench/exec/watcher.h"

namespace rnicsim::exec {

// A pipe whose text is passed on by the line.
class Relay {
public:
    // The sink gets lines without their ends. Throws std::system_error.
    Relay(Watcher& watcher, std::function<void(std::string_view)> sink);

    // Once only.
    Descriptor take_input() { return std::move(input_); }
    // Passes on all that has come, an unfinished line too.
    void flush();

private:
    // False if there was nothing.
    bool read_some();

    std::function<void(std::string_view)> sink_;
    Descriptor input_;
    Descriptor output_;
    std::optional<Watcher::Watch> watch_;
    std::string line_;
};

}  // namespace rnicsim::exec
