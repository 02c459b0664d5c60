#include "testbench/scenario/reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/params/text.h"
#include "testbench/scenario/catalogue.h"

namespace rnicsim::scenario {
namespace {

// The keys that may stand in the map at this prefix.
std::vector<std::string> keys_under(const params::Parameters& parameters, std::string_view prefix) {
    std::vector<std::string> keys;
    for (const params::Parameter& parameter : parameters.all()) {
        if (!parameter.key.starts_with(prefix)) continue;
        const std::string rest = parameter.key.substr(prefix.size());
        std::string key = rest.substr(0, rest.find('.'));
        if (std::find(keys.begin(), keys.end(), key) == keys.end()) keys.push_back(std::move(key));
    }
    return keys;
}

// Slips of YAML syntax and of indentation turn up as unknown keys.
std::string likely_cause(const Node& entry) {
    if (entry.key.find_first_of(":=") != std::string::npos) {
        return "A key is followed by a colon and a space, as in 'size: 64KiB'. ";
    }
    std::vector<std::string> homes;
    for (const Key& key : catalogue()) {
        if (key.name == entry.key || key.name.ends_with("." + entry.key)) {
            homes.push_back(key.name + (key.scope.empty() ? "" : " (" + key.scope + ")"));
        }
    }
    return homes.empty() ? "" : fmt::format("Elsewhere there is {}. ", params::join(homes, " and "));
}

// Within braces, `delay: 1,5us` is the value 1 and a key "5us" without a value.
void check_commas(const Node& map) {
    for (std::size_t i = 1; i < map.children.size(); ++i) {
        const Node& before = map.children[i - 1];
        const Node& entry = map.children[i];
        if (!map.is_map() || entry.type != Node::Type::empty || before.text.empty()) continue;
        if (entry.key.find_first_of("0123456789") != 0 || entry.where.line() != before.where.line()) continue;
        before.fail(fmt::format(
            "{} has a comma, which ends the value; write numbers like 1.5 or 1500, and lists in []",
            params::quote(before.text + "," + entry.key)));
    }
}

class MapReader {
public:
    explicit MapReader(const params::Parameters& parameters) : parameters_(parameters) {}

    void read(const Node& map, const std::string& prefix) const {
        const std::vector<std::string> keys = keys_under(parameters_, prefix);
        check_commas(map);
        for (const Node& entry : map.map("a map with keys among " + params::join(keys))) {
            const std::string key = prefix + entry.key;
            if (const params::Parameter* parameter = parameters_.find(key)) {
                assign(entry, *parameter);
            } else if (std::find(keys.begin(), keys.end(), entry.key) != keys.end()) {
                read(entry, key + ".");
            } else {
                entry.fail(fmt::format("unknown key; {}{}Valid here: {}", params::suggestion(entry.key, keys),
                                       likely_cause(entry), params::join(keys)));
            }
        }
    }

private:
    void assign(const Node& entry, const params::Parameter& parameter) const {
        if (!parameter.set) return;
        if (parameter.unit == "list")
            return blame(entry, [&] { parameter.set(read_list(entry, parameter.range)); });
        const std::string& text =
            entry.scalar(fmt::format("one value ({}: {})", parameter.unit, parameter.range));
        blame(entry, [&] { parameter.set(text); });
    }

    const params::Parameters& parameters_;
};

}  // namespace

void declare_structure(params::Parameters& parameters, std::string_view key, std::string_view unit,
                       std::string_view default_value, std::string_view range, std::string_view help) {
    parameters.add({std::string(key), std::string(unit), std::string(default_value), std::string(range),
                    std::string(help)});
}

void read_keys(const Node& map, const params::Parameters& parameters) { MapReader(parameters).read(map, ""); }

std::string read_list(const Node& node, const std::string& valid) {
    if (!node.is_list()) return node.scalar(fmt::format("a list, as in [] or [{}]", valid));
    std::vector<std::string> items;
    items.reserve(node.children.size());
    for (const Node& item : node.children) items.push_back(item.scalar("one of " + valid));
    return params::join(items);
}

void conflict(const Node& map, std::initializer_list<std::string_view> keys, std::string_view message) {
    const Node* culprit = nullptr;
    for (const std::string_view key : keys) {
        const Node* given = map.find(key);
        if (given != nullptr && given->where.is_argument()) given->fail(message);
        if (culprit == nullptr) culprit = given;
    }
    if (culprit != nullptr) culprit->fail(message);
    fail(map.where, fmt::format("{}.{}", map.path, *keys.begin()), message);
}

std::string no_such_host(std::uint64_t host, std::size_t hosts) {
    return fmt::format("there is no host {}: network.hosts is {}, so the hosts are 0 to {}", host, hosts,
                       hosts - 1);
}

void check_host(const Node& map, std::string_view key, std::uint64_t host, std::size_t hosts) {
    if (host >= hosts) conflict(map, {key}, no_such_host(host, hosts));
}

std::filesystem::path Files::resolve(const Node& name) const {
    const std::string& text = name.scalar("a file name");
    if (text.empty() || text.find('\0') != std::string::npos) name.fail("is not a file name");
    std::filesystem::path beside = base_ / text;
    // A shell completes names from the working directory.
    std::error_code ignored;
    if (name.where.is_argument() && !exists(beside, ignored) && std::filesystem::exists(text, ignored))
        return text;
    return beside;
}

Files::Text Files::read(const Node& name, std::size_t limit) {
    const std::filesystem::path path = resolve(name);
    const Where source = Where::file(path.string());
    try {
        Text file{decode(read_file(path, limit), source, limit), source};
        read_.push_back(path);
        return file;
    } catch (const params::ValueError& error) {
        name.fail(fmt::format("{} (file names are relative to the scenario)", error.what()));
    }
}

}  // namespace rnicsim::scenario
