#pragma once

#include <cstdint>

namespace rnicsim::preload::verbs {

// The vendor_part_id that this program is told. perftest ignores -I on a device that it does not know, so
// with that option, and only then, it gets one that it knows.
std::uint32_t part_id_to_tell(std::uint32_t real);

// perftest gives up on a port that is down, as one is until a peer outside has started. On the real clock
// this sleeps a little for it and says to look again, for a minute in all. `looks` is how often it has said
// so.
bool awaits_link(unsigned looks);

}  // namespace rnicsim::preload::verbs
