// The ports' GID tables as plain logic, behind the narrow interface that its RTL twin shares.
#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>

#include "model/abi/abi.h"
#include "model/wire/address.h"

namespace rnicsim::nic {

struct GidEntry {
    wire::Gid gid{};
    wire::Mac mac{};
    std::optional<std::uint16_t> vlan_id;
    abi::GidType type{};  // 0: empty

    bool empty() const { return type == abi::GidType{}; }
};

class GidTable {
public:
    // A load is a lookup by software.
    enum class Operation : std::uint8_t { lookup, match, clear_all, store, load };

    struct Request {
        Operation operation = Operation::lookup;
        std::uint32_t index = 0;  // lookup, store, load
        GidEntry entry;           // match, store; storing an empty one clears
        std::uint32_t port = 0;
    };

    struct Response {
        bool ok = false;  // the index exists, or something matched
        std::uint32_t index = 0;
        GidEntry entry;
    };

    GidTable(std::uint32_t size, std::uint32_t ports) : size_(size), tables_(ports) {}

    Response handle(const Request& request);

private:
    // Up to the highest index ever stored. The usual few lie in place, which saves cache misses.
    using Entries = boost::container::small_vector<GidEntry, 4>;

    Response match(std::uint32_t port, const GidEntry& wanted);
    void search(std::uint32_t port, GidEntry wanted);

    Response last_match_;  // most packets are for the same address as the one before
    std::uint32_t last_port_ = 0;
    std::uint32_t size_;
    boost::container::small_vector<Entries, 1> tables_;  // by port
};

}  // namespace rnicsim::nic
