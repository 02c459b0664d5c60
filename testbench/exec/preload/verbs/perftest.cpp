#include "testbench/exec/preload/verbs/perftest.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace rnicsim::preload::verbs {
namespace {

// perftest allows inline data on this part, and does nothing else for it.
constexpr std::uint32_t part_with_inline_data = 1824;

bool is_inline_option(std::string_view word) {
    if (word.starts_with("--")) return word.starts_with("--inline_s");
    return word.starts_with('-') && word.find('I') != std::string_view::npos;
}

bool was_asked_to_inline() {
    std::FILE* words = std::fopen("/proc/self/cmdline", "re");
    if (words == nullptr) return false;
    char* word = nullptr;
    std::size_t room = 0;
    bool found = false;
    while (!found && getdelim(&word, &room, '\0', words) > 0) found = is_inline_option(word);
    std::free(word);
    std::fclose(words);
    return found;
}

}  // namespace

std::uint32_t part_id_to_tell(std::uint32_t real) {
    const std::string_view name = program_invocation_short_name;
    const bool perftest = name.starts_with("ib_") && (name.ends_with("_lat") || name.ends_with("_bw"));
    return perftest && was_asked_to_inline() ? part_with_inline_data : real;
}

}  // namespace rnicsim::preload::verbs
