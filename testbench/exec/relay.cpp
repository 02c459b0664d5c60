#include "testbench/exec/relay.h"

#include <fcntl.h>

#include <array>

#include "testbench/exec/protocol.h"

namespace rnicsim::exec {

Relay::Relay(Watcher& watcher, std::function<void(std::string_view)> sink) : sink_(std::move(sink)) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    output_ = Descriptor(ends[0]);
    input_ = Descriptor(ends[1]);
    fcntl(output_.get(), F_SETFL, O_NONBLOCK);
    fcntl(input_.get(), F_SETSIG, output_mark);
    watch_.emplace(
        watcher, output_.get(), [this] { read_some(); }, Watcher::When::always);
}

bool Relay::read_some() {
    constexpr std::size_t longest_line = std::size_t{1} << 20;
    std::array<char, 65536> buffer;
    const ssize_t size = read(output_.get(), buffer.data(), buffer.size());
    if (size < 0) return false;
    for (const char c : std::string_view(buffer.data(), static_cast<std::size_t>(size))) {
        if (c == '\n' || line_.size() == longest_line) sink_(std::exchange(line_, {}));
        if (c != '\n') line_ += c;
    }
    if (size != 0) return true;
    if (!line_.empty()) sink_(std::exchange(line_, {}));
    watch_.reset();
    return false;
}

void Relay::flush() {
    while (read_some()) {
    }
    if (!line_.empty()) sink_(std::exchange(line_, {}));
}

}  // namespace rnicsim::exec
