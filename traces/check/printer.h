// Writes what a checker finds, as text or JSON, in memory that does not grow with it.
#pragma once

#include <functional>

#include "traces/check/checker.h"
#include "traces/check/file.h"

namespace rnicsim::check {

// Violations are written as they come. Connections wait in a temporary file; without one, the constructor
// throws std::runtime_error.
class Printer : public Listener {
public:
    enum class Format { text, json };
    // Of a frame, where there are several captures.
    struct Place {
        std::string capture;
        std::uint64_t frame = 0;
    };
    using Locate = std::function<Place(std::uint64_t number)>;

    Printer(std::FILE* out, Format format, Locate locate = {});

    void found(const Violation& violation) override;
    void ended(const Connection& connection) override;
    // `notes` come before those that the totals give. Unless `whole`, the verdict is not "OK".
    void finish(const Totals& totals, std::vector<std::string> notes = {}, bool whole = true);

private:
    static constexpr std::size_t columns = 11;

    std::string place(std::uint64_t number, std::string_view key) const;
    void add_row(const std::array<std::string, columns>& row);
    void write_table();
    void write(std::string_view text) const;

    std::FILE* out_;
    Format format_;
    Locate locate_;
    File connections_;
    bool any_violation_ = false;
    bool any_connection_ = false;
    std::array<std::uint64_t, rule_names.size()> by_rule_{};
    std::array<std::size_t, columns> widths_{};
};

}  // namespace rnicsim::check
