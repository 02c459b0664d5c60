#pragma once

#include <filesystem>

namespace rnicsim {
struct ib_device;
}

namespace rnicsim::exec::verbs {

// Writes, or brings up to date, what programs read about a device in sys/ and dev/ under `root`.
// Throws std::exception.
void write_sysfs(ib_device& device, const std::filesystem::path& root);

}  // namespace rnicsim::exec::verbs
