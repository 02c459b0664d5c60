// `rnicsim params`.
#include <fmt/core.h>
#include <rnicsim/testbench.h>

#include <algorithm>

#include "model/nic/config/profiles.h"
#include "model/params/text.h"
#include "model/params/units.h"
#include "testbench/cli/commands.h"
#include "testbench/scenario/catalogue.h"

namespace rnicsim::cli {
namespace {

using scenario::Key;

// "workloads.size" finds "workloads.NAME.size".
std::string without_placeholders(std::string name) {
    for (const std::string_view placeholder : {".NAME.", ".N.", ".ACTION."}) {
        if (const std::size_t at = name.find(placeholder); at != std::string::npos) {
            name.replace(at, placeholder.size(), ".");
        }
    }
    return name;
}

[[noreturn]] void refuse_prefix(std::string_view prefix) {
    std::vector<std::string> prefixes;
    for (const Key& key : scenario::catalogue()) {
        for (std::size_t dot = key.name.find('.'); dot != std::string::npos;
             dot = key.name.find('.', dot + 1)) {
            prefixes.push_back(key.name.substr(0, dot));
        }
        prefixes.push_back(key.name);
    }
    throw InputError(fmt::format("no key starts with {}; {}'rnicsim params' lists them all",
                                 params::quote(prefix), params::suggestion(prefix, prefixes)));
}

// What was fitted to one NIC, or derived from it, is only assumed for another.
void show_profile(std::string_view name, std::vector<Key>& keys) {
    std::vector<std::string> names;
    for (const nic::Profile& each : nic::profiles()) names.emplace_back(each.name);
    const auto place = std::ranges::find(names, params::lower(name));
    if (place == names.end()) {
        throw InputError(fmt::format("no built-in profile {}; {}Valid: {}", params::quote(name),
                                     params::suggestion(name, names), params::join(names)));
    }
    if (place == names.begin()) return;
    const nic::Profile& profile = nic::profiles()[static_cast<std::size_t>(place - names.begin())];
    for (Key& key : keys) {
        if (key.name == "nic.profile") key.default_value = profile.name;
        if (key.name == "network.rate") key.default_value = params::format_rate(profile.port_bits_per_second);
        if (!key.name.starts_with("nic.")) continue;
        if (key.source.starts_with("fitted") || key.source.starts_with("derived"))
            key.source = "assumed: as " + names.front();
        for (const nic::Profile::Value& own : profile.values) {
            if (key.name != fmt::format("nic.{}", own.key)) continue;
            key.default_value = own.value;
            key.source = own.source;
        }
    }
}

std::string scope_of(const Key& key) { return key.scope.empty() ? "" : " (" + key.scope + ")"; }

void print_text(const std::vector<Key>& keys) {
    for (const Key& key : keys) {
        print(fmt::format("{}{}\n    {}\n    unit: {}; default: {}; range: {}\n", key.name, scope_of(key),
                          key.help, key.unit, key.default_value, key.range));
        if (!key.source.empty()) print(fmt::format("    source: {}\n", key.source));
    }
}

void print_markdown(const std::vector<Key>& keys) {
    print(
        "# Parameters\n\n"
        "Every key of a [scenario](scenarios.md). The source says where a default comes from.\n"
        "This page is the output of `rnicsim params --markdown`.\n");
    std::string section;
    for (const Key& key : keys) {
        const std::size_t dot = key.name.find('.');
        const std::string own = dot == std::string::npos ? "Top level" : key.name.substr(0, dot);
        if (own != section) {
            section = own;
            print(fmt::format("\n## {}\n\n| Key | Unit | Default | Range | Meaning | Source |\n", section));
            print("|---|---|---|---|---|---|\n");
        }
        print(fmt::format("| `{}`{} | {} | {} | {} | {} | {} |\n", key.name, scope_of(key), key.unit,
                          key.default_value, key.range, key.help, key.source));
    }
}

}  // namespace

int list_parameters(std::string_view prefix, std::string_view profile, bool markdown) {
    std::vector<Key> keys = scenario::catalogue();
    show_profile(profile, keys);
    std::erase_if(keys, [prefix](const Key& key) {
        return !key.name.starts_with(prefix) && !without_placeholders(key.name).starts_with(prefix);
    });
    if (keys.empty()) refuse_prefix(prefix);
    (markdown ? print_markdown : print_text)(keys);
    return exit_ok;
}

}  // namespace rnicsim::cli
