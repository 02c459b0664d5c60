#include "model/nic/blocks/gid_table.h"

namespace rnicsim::nic {
namespace {

// A tag with VLAN 0 only carries a priority, so it counts as none.
bool matches(const GidEntry& entry, const GidEntry& wanted) {
    return entry.type == wanted.type && wire::same(entry.gid, wanted.gid) &&
           wire::same(entry.mac, wanted.mac) && entry.vlan_id.value_or(0) == wanted.vlan_id.value_or(0);
}

}  // namespace

GidTable::Response GidTable::handle(const Request& request) {
    if (request.operation == Operation::match) return match(request.port, request.entry);
    if (request.operation == Operation::clear_all) {
        for (auto& table : tables_) table.clear();
        last_match_ = {};
        return {true};
    }
    if (request.port >= tables_.size() || request.index >= size_) [[unlikely]] {
        return {};
    }
    Entries& entries = tables_[request.port];
    if (request.operation == Operation::store) {
        if (request.index >= entries.size()) entries.resize(request.index + 1);
        entries[request.index] = request.entry;
        last_match_ = {};
    }
    return {true, request.index, request.index < entries.size() ? entries[request.index] : GidEntry{}};
}

GidTable::Response GidTable::match(std::uint32_t port, const GidEntry& wanted) {
    if (!last_match_.ok || port != last_port_ || !matches(last_match_.entry, wanted)) [[unlikely]] {
        search(port, wanted);
    }
    return last_match_;
}

[[gnu::noinline]] void GidTable::search(std::uint32_t port, GidEntry wanted) {
    last_port_ = port;
    last_match_ = {};
    for (std::uint32_t i = 0; port < tables_.size() && i < tables_[port].size(); ++i) {
        if (!matches(tables_[port][i], wanted)) continue;
        last_match_ = {true, i, tables_[port][i]};
        return;
    }
}

}  // namespace rnicsim::nic
