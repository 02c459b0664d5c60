// All TCP connections. Those that prove to carry MPA are checked.
#pragma once

#include <map>
#include <memory>

#include "traces/check/context.h"
#include "traces/check/datagram.h"

namespace rnicsim::check {

class TcpConnections {
public:
    explicit TcpConnections(Context& context);
    ~TcpConnections();

    void take(const Datagram& datagram);
    void finish();

private:
    struct State;
    struct Entry {
        std::unique_ptr<State> state;
        std::uint64_t last_seen = 0;
    };
    // By the lower end first, with both ports as the id.
    using Table = std::map<FlowKey, Entry>;

    Entry& entry_of(const FlowKey& key, const FlowKey& path);
    void end(Table& table, const FlowKey& key);

    Context& context_;
    // Apart, so that other traffic displaces no iWARP connection.
    Table iwarp_;
    Table others_;
};

}  // namespace rnicsim::check
