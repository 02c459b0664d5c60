// Gives the values of a map to the parameters that were declared for it.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/params/parameters.h"
#include "testbench/scenario/tree.h"

namespace rnicsim::scenario {

// Declares a key that read_keys() accepts and leaves to its caller.
void declare_structure(params::Parameters& parameters, std::string_view key, std::string_view unit,
                       std::string_view default_value, std::string_view range, std::string_view help);

void read_keys(const Node& map, const params::Parameters& parameters);

// A list of words, or a single one, as text with commas between them.
std::string read_list(const Node& node, const std::string& valid);

// Calls a function that may throw ValueError, and blames the node for it.
template <typename Function>
auto blame(const Node& node, Function function) {
    try {
        return function();
    } catch (const params::ValueError& error) {
        node.fail(error.what());
    }
}

// Blames one of the keys whose values conflict: one from --set if there is one, else the first that was
// given.
[[noreturn]] void conflict(const Node& map, std::initializer_list<std::string_view> keys,
                           std::string_view message);

std::string no_such_host(std::uint64_t host, std::size_t hosts);
// Fails unless the host exists.
void check_host(const Node& map, std::string_view key, std::uint64_t host, std::size_t hosts);

// Finds and reads the files that a scenario names.
class Files {
public:
    struct Text {
        std::string text;
        Where source;
    };

    explicit Files(std::filesystem::path base) : base_(std::move(base)) {}

    std::filesystem::path resolve(const Node& name) const;
    Text read(const Node& name, std::size_t limit = max_file_bytes);
    const std::vector<std::filesystem::path>& all_read() const { return read_; }

private:
    std::filesystem::path base_;
    std::vector<std::filesystem::path> read_;
};

}  // namespace rnicsim::scenario
