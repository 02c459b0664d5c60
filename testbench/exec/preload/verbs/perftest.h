#pragma once

#include <cstdint>

namespace rnicsim::preload::verbs {

// The vendor_part_id that this program is told. perftest ignores -I on a device that it does not know, so
// with that option, and only then, it gets one that it knows.
std::uint32_t part_id_to_tell(std::uint32_t real);

}  // namespace rnicsim::preload::verbs
