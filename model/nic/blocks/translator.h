// Checks memory keys and turns the addresses in work requests into bus addresses.
#pragma once

#include <boost/container/small_vector.hpp>

#include <string>

#include "model/nic/blocks/core.h"

namespace rnicsim::nic {

struct Access {
    std::uint32_t key = 0;
    std::uint32_t pd = 0;
    std::uint32_t rights = 0;  // bits of abi::access; none for a local read
    std::uint64_t address = 0;
    std::uint64_t length = 0;
    std::uint32_t qpn = 0;  // through which a peer asks
};

// Contiguous pieces of host memory, and when the NIC knows them.
struct Mapping {
    struct Piece {
        std::uint64_t address;
        std::uint32_t length;
    };

    boost::container::small_vector<Piece, 2> pieces;
    Time ready{};
    Access refused;

    void restart(Time time) {
        pieces.clear();
        ready = time;
    }
};

class Translator : public sim::Block {
public:
    explicit Translator(Core& core);

    // Whatever its range.
    const MemoryKey* usable(const Access& access) const;
    // Null unless the key allows the access, which is of some bytes.
    const MemoryKey* find(const Access& access) const;
    // Costs no time. An access of no bytes is always allowed, whatever its key.
    bool allows(const Access& access) const { return access.length == 0 || find(access) != nullptr; }
    // Why an access is not allowed, as "rkey 0x2c01 covers 0x1000..0x1fff, request ends at 0x2003".
    std::string explain(const Access& access) const;

    // These add to the mapping, or set its `refused` and return false.
    bool map(const Access& access, Mapping& mapping);
    bool map(const Wqe& wqe, std::uint32_t pd, std::uint32_t rights, std::uint64_t offset,
             std::uint32_t length, Mapping& mapping);
    // For a part of an access that find() has just allowed.
    void map(const MemoryKey& key, const Access& access, Mapping& mapping);
    // Whether map() would succeed.
    bool allows(const Wqe& wqe, std::uint32_t pd, std::uint32_t rights, std::uint64_t offset,
                std::uint32_t length, Access& refused) const;

    // For a key that is new or has changed: what the caches hold of it no longer counts.
    void renew(MemoryKey& key) { key_cache_.install(key.serial = ++serials_); }

    const Cache& key_cache() const { return key_cache_; }
    const Cache& translation_cache() const { return translation_cache_; }

private:
    void map_any(const MemoryKey& key, Access access, Mapping& mapping);
    void map_pages(const MemoryKey& key, const Access& access, Mapping& mapping);

    Objects& objects_;
    const unsigned log_group_;
    Cache key_cache_;
    Cache translation_cache_;
    std::uint64_t serials_ = 0;
};

}  // namespace rnicsim::nic
