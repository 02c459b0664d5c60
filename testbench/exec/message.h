// What passes between a program's preloaded library and the simulator.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace rnicsim::exec {

// Each family numbers its requests from its base.
using Op = std::uint16_t;
inline constexpr Op runtime_ops = 0x000;
inline constexpr Op verbs_ops = 0x100;
inline constexpr Op cm_ops = 0x200;
inline constexpr Op op_limit = 0x300;

using Bytes = std::span<const std::uint8_t>;

// Of what may follow a request or a reply.
inline constexpr std::size_t most_tail_bytes = std::size_t{16} << 20;

// A plain struct that names its number and its reply:
//     struct AllocPd { static constexpr Op op = verbs_ops + 1; using Reply = Made; std::uint32_t context; };
template <typename T>
concept Request = std::is_trivially_copyable_v<T> && std::is_trivially_copyable_v<typename T::Reply> &&
    std::convertible_to<decltype(T::op), Op>;

struct NoReply {};

template <typename T>
Bytes bytes_of(const T& value) {
    return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

template <typename T>
std::span<std::uint8_t> writable_bytes_of(T& value) {
    return {reinterpret_cast<std::uint8_t*>(&value), sizeof value};
}

}  // namespace rnicsim::exec
