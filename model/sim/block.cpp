#include "model/sim/block.h"

namespace rnicsim::sim {

Block::Block(const Block& parent, std::string_view name)
    : Block(parent.context_, fmt::format("{}.{}", parent.path_, name)) {}

std::uint64_t& Block::counter(std::string_view name, std::string_view help) const {
    std::uint64_t& value = context_.counts.emplace_back();
    value = own_counter(value, name, help);
    return value;
}

std::uint64_t Block::own_counter(const std::uint64_t& value, std::string_view name,
                                 std::string_view help) const {
    context_.counters.push_back({path_, name, help, value});
    return 0;
}

Random Block::random(std::string_view purpose) const {
    return {context_.seed, fmt::format("{}.{}", path_, purpose)};
}

void Block::log(Level level, fmt::string_view format, fmt::format_args args) const {
    const std::string message = fmt::vformat(format, args);
    context_.log({level, now(), path_, message});
}

}  // namespace rnicsim::sim
