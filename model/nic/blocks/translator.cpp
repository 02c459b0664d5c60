#include "model/nic/blocks/translator.h"

#include <bit>

namespace rnicsim::nic {
namespace {

bool is_remote(const Access& access) {
    return (access.rights & ~(abi::access::local_write | abi::access::window_bind)) != 0;
}

bool covers(const abi::CreateKey& spec, const Access& access) {
    if (spec.physical()) return access.length - 1 <= ~access.address;
    const std::uint64_t offset = access.address - spec.address();
    return access.address >= spec.address() && offset <= spec.length() &&
           access.length <= spec.length() - offset;
}

std::uint64_t group_id(const MemoryKey& key, std::uint64_t group) {
    return key.serial * abi::max_key_pages + group;
}

// Calls `visit` for each data segment's share of the range, until it returns false.
template <class Visit>
bool for_each_access(const Wqe& wqe, Access access, std::uint64_t offset, std::uint64_t length, Visit visit) {
    for (std::uint32_t i = 0; i < wqe.sge_count && length > 0; ++i) {
        const abi::DataSegment sge = wqe.sge(i);
        if (offset >= sge.length()) {
            offset -= sge.length();
            continue;
        }
        access.key = sge.lkey();
        access.address = sge.address() + offset;
        access.length = std::min(length, sge.length() - offset);
        if (!visit(access)) return false;
        length -= access.length;
        offset = 0;
    }
    return true;
}

}  // namespace

Translator::Translator(Core& core)
    : Block(core, "translator"),
      objects_(core.objects),
      log_group_(static_cast<unsigned>(std::countr_zero(core.config.cache.pages_per_entry))),
      key_cache_(core, "key_cache", core.link, core.config.cache, core.config.cache.key_entries,
                 Core::small_context_bytes),
      translation_cache_(core, "translation_cache", core.link, core.config.cache,
                         core.config.cache.translation_entries, 8 * core.config.cache.pages_per_entry) {}

const MemoryKey* Translator::usable(const Access& access) const {
    const MemoryKey* key = objects_.key(access.key);
    if (key == nullptr || !key->valid || key->spec.pd() != access.pd ||
        (key->spec.access() & access.rights) != access.rights) {
        return nullptr;
    }
    if (!key->window()) return key;
    return is_remote(access) && (key->spec.kind() == abi::KeyKind::window_1 || key->qpn == access.qpn)
               ? key
               : nullptr;
}

const MemoryKey* Translator::find(const Access& access) const {
    const MemoryKey* key = usable(access);
    return key != nullptr && covers(key->spec, access) ? key : nullptr;
}

[[gnu::noinline]] std::string Translator::explain(const Access& access) const {
    const std::string name = fmt::format("{} {:#x}", is_remote(access) ? "rkey" : "lkey", access.key);
    const MemoryKey* key = objects_.key_slot(access.key);
    if (key == nullptr) return name + " does not exist";
    if (key->key != access.key) return fmt::format("{} is stale: that key is now {:#x}", name, key->key);
    if (!key->valid) return name + " has been invalidated, or was never registered or bound";
    const abi::CreateKey& spec = key->spec;
    if (spec.pd() != access.pd) {
        return fmt::format("{} belongs to PD {}, the QP to PD {}", name, spec.pd(), access.pd);
    }
    if (key->window() && !is_remote(access)) return name + " is a window, which only peers can use";
    if (const std::uint32_t missing = access.rights & ~spec.access(); missing != 0) {
        constexpr std::array rights = {"local write", "remote write", "remote read",     "remote atomic",
                                       "window bind", "global flush", "persistent flush"};
        return fmt::format("{} was registered without {} access", name, rights.at(std::countr_zero(missing)));
    }
    if (usable(access) == nullptr) return fmt::format("{} is a window bound to qp {:#x}", name, key->qpn);
    if (spec.physical()) return name + " ends with the bus, and the request goes beyond";
    if (spec.length() == 0) return name + " covers no bytes";
    const bool before = access.address < spec.address();
    return fmt::format("{} covers {:#x}..{:#x}, request {} at {:#x}", name, spec.address(),
                       spec.address() + spec.length() - 1, before ? "starts" : "ends",
                       before ? access.address : access.address + access.length - 1);
}

bool Translator::map(const Access& access, Mapping& mapping) {
    if (access.length == 0) return true;
    const MemoryKey* key = find(access);
    if (key == nullptr) {
        mapping.refused = access;
        return false;
    }
    map(*key, access, mapping);
    return true;
}

void Translator::map(const MemoryKey& key, const Access& access, Mapping& mapping) {
    mapping.ready = key_cache_.touch(key.serial, mapping.ready);
    const std::uint32_t shift = key.spec.page_shift();
    const std::uint64_t page = (access.address >> shift) - (key.spec.address() >> shift);
    const std::uint64_t offset = access.address & ((std::uint64_t{1} << shift) - 1);
    if (key.window() || key.spec.physical() || (offset + access.length - 1) >> shift != 0)
        return map_any(key, access, mapping);
    // One page of a region, as for most packets.
    mapping.ready = translation_cache_.touch(group_id(key, page >> log_group_), mapping.ready);
    mapping.pieces.push_back({key.pages[page] + offset, static_cast<std::uint32_t>(access.length)});
}

[[gnu::noinline]] void Translator::map_any(const MemoryKey& key, Access access, Mapping& mapping) {
    if (key.window()) {
        access.address += key.region_address - key.spec.address();
        mapping.ready = key_cache_.touch(key.region->serial, mapping.ready);
        map_pages(*key.region, access, mapping);
    } else if (key.spec.physical()) {
        mapping.pieces.push_back({access.address, static_cast<std::uint32_t>(access.length)});
    } else {
        map_pages(key, access, mapping);
    }
}

void Translator::map_pages(const MemoryKey& key, const Access& access, Mapping& mapping) {
    const std::uint32_t shift = key.spec.page_shift();
    const std::uint64_t page_mask = (std::uint64_t{1} << shift) - 1;
    const std::uint64_t start = access.address - (key.spec.address() & ~page_mask);
    const std::uint64_t end = start + access.length;
    const Time key_known = mapping.ready;
    for (std::uint64_t group = start >> shift >> log_group_; group <= (end - 1) >> shift >> log_group_;
         ++group) {
        const Time known = translation_cache_.touch(group_id(key, group), key_known);
        mapping.ready = std::max(mapping.ready, known);
    }
    for (std::uint64_t at = start; at < end;) {
        const auto length = static_cast<std::uint32_t>(std::min(end, (at | page_mask) + 1) - at);
        const std::uint64_t address = key.pages[at >> shift] + (at & page_mask);
        if (at != start && mapping.pieces.back().address + mapping.pieces.back().length == address) {
            mapping.pieces.back().length += length;
        } else {
            mapping.pieces.push_back({address, length});
        }
        at += length;
    }
}

bool Translator::map(const Wqe& wqe, std::uint32_t pd, std::uint32_t rights, std::uint64_t offset,
                     std::uint32_t length, Mapping& mapping) {
    return for_each_access(wqe, {.pd = pd, .rights = rights}, offset, length,
                           [&](const Access& access) { return map(access, mapping); });
}

bool Translator::allows(const Wqe& wqe, std::uint32_t pd, std::uint32_t rights, std::uint64_t offset,
                        std::uint32_t length, Access& refused) const {
    return for_each_access(wqe, {.pd = pd, .rights = rights}, offset, length, [&](const Access& access) {
        refused = access;
        return allows(access);
    });
}

}  // namespace rnicsim::nic
