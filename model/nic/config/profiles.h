// The built-in NIC profiles.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace rnicsim::nic {

// Where a NIC departs from the defaults of Config.
struct Profile {
    struct Value {
        std::string_view key;
        std::string_view value;
        std::string_view source;  // as that of a default
    };

    std::string_view name;
    std::uint64_t port_bits_per_second;  // the default of network.rate
    std::vector<Value> values;
};

// The first is the default, and departs in nothing.
std::span<const Profile> profiles();

}  // namespace rnicsim::nic
