#include "testbench/exec/preload/verbs/perftest.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "testbench/exec/preload/runtime.h"

namespace rnicsim::preload::verbs {
namespace {

// perftest allows inline data on this part, and does nothing else for it.
constexpr std::uint32_t part_with_inline_data = 1824;

bool is_perftest() {
    const std::string_view name = program_invocation_short_name;
    return name.starts_with("ib_") && (name.ends_with("_lat") || name.ends_with("_bw"));
}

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
    return is_perftest() && was_asked_to_inline() ? part_with_inline_data : real;
}

bool awaits_link(unsigned looks) {
    constexpr unsigned most_looks = 3000;
    constexpr useconds_t between_looks = 20'000;
    if (!is_perftest() || lockstep() || looks == most_looks) return false;
    if (looks == 0) std::fputs("rnicsim: the port is down; waiting up to a minute for its link\n", stderr);
    usleep(between_looks);
    return true;
}

}  // namespace rnicsim::preload::verbs
