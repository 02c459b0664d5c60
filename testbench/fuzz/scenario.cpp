// A scenario with its units. Null bytes part the input: the scenario, any file that it names, and --set
// arguments.
#include "testbench/scenario/scenario.h"

#include <rnicsim/testbench.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <string>

#include "testbench/fuzz/targets.h"

namespace rnicsim::fuzz {
namespace {

// While a scenario loads.
std::optional<std::string> named_file;

std::string_view take_part(std::string_view& text) {
    const std::string_view part = text.substr(0, text.find('\0'));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return part;
}

}  // namespace

void scenarios(Bytes input) {
    std::string_view rest = as_text(input);
    const std::string_view text = take_part(rest);
    named_file = take_part(rest);
    scenario::LoadOptions options;
    while (!rest.empty()) options.overrides.emplace_back(take_part(rest));
    try {
        scenario::load_text(text, "", options);
    } catch (const InputError& error) {
        check_message(error.what());
    }
    named_file.reset();
}

// The linker sends fopen() here, so that no name that the fuzzer makes up opens a real file.
extern "C" std::FILE* __real_fopen(const char* path, const char* mode);
extern "C" std::FILE* __wrap_fopen(const char* path, const char* mode) {
    return named_file ? fmemopen(named_file->data(), named_file->size(), "r") : __real_fopen(path, mode);
}

}  // namespace rnicsim::fuzz
