#include "traces/check/printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace rnicsim::check {
namespace {

// More would bury the other rules and the summary.
constexpr std::uint64_t most_lines_of_a_rule = 100;

// Of the checker's own text, which is printable ASCII.
std::string json_string(std::string_view text) {
    std::string json = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') json += '\\';
        json += c;
    }
    return json + '"';
}

std::string listed(const std::vector<std::string>& texts) {
    std::string list;
    for (const std::string& text : texts) list.append(list.empty() ? "" : ", ").append(text);
    return list;
}

std::string json_list(std::vector<std::string> texts) {
    for (std::string& text : texts) text = json_string(text);
    return fmt::format("[{}]", listed(texts));
}

template <class T>
std::string json_number(const std::optional<T>& value) {
    return value ? std::to_string(*value) : "null";
}

std::string json_members(const Endpoint& end) {
    return fmt::format(R"("address": "{}", "qp": {}, "port": {})", wire::to_string(end.address),
                       json_number(end.qp), json_number(end.port));
}

std::string json_members(const Tally& t) {
    return fmt::format(
        R"("packets": {}, "messages": {}, "bytes": {}, "retransmissions": {}, "out_of_order": {}, )"
        R"("naks": {}, "rnr_naks": {}, "cnps": {})",
        t.packets, t.messages, t.bytes, t.retransmissions, t.out_of_order, t.naks, t.rnr_naks, t.cnps);
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void add_notes(const Totals& totals, std::vector<std::string>& notes) {
    const auto note = [&notes](std::uint64_t count, std::string_view noun, std::string_view text) {
        if (count != 0) notes.push_back(fmt::format("{} {}", counted(count, noun), text));
    };
    if (totals.roce_frames + totals.iwarp_frames == 0) notes.emplace_back("no frame is of RoCE or iWARP");
    note(totals.cut_off_frames, "frame", "cut off, and checked only as far as captured");
    note(totals.unknown_link_frames, "frame", "of an unknown link type, and not read");
    note(totals.offloaded_checksums, "checksum", "left to a NIC's offload, and not checked");
    note(totals.capture_gaps, "gap", "where a receiver got frames that the capture lacks");
    note(totals.unmatched_responses, "response",
         "not held against requests, which are missing or fit several QPs");
    note(totals.forgotten_connections, "idle connection",
         "forgotten to bound memory, and listed again if seen again");
    note(totals.ignored, "violation", "of ignored rules");
}

[[noreturn]] void refuse_spool() {
    throw std::runtime_error(
        fmt::format("cannot keep the connections in a temporary file: {}", std::strerror(errno)));
}

}  // namespace

Printer::Printer(std::FILE* out, Format format, Locate locate)
    : out_(out), format_(format), locate_(std::move(locate)), connections_(std::tmpfile()) {
    if (!connections_) refuse_spool();
    if (format_ == Format::json) {
        write("{\n  \"version\": 1,\n  \"violations\": [");
    } else {
        add_row({"from frame", "type", "sender", "packets", "messages", "bytes", "retransmissions", "NAKs",
                 "CNPs", "state", "ECE"});
    }
}

void Printer::write(std::string_view text) const { std::fwrite(text.data(), 1, text.size(), out_); }

std::string Printer::place(std::uint64_t number, std::string_view key) const {
    if (!locate_) return fmt::format(R"("{}": {})", key, number);
    const Place where = locate_(number);
    return fmt::format(R"("capture": {}, "{}": {})", json_string(where.capture), key, where.frame);
}

void Printer::found(const Violation& violation) {
    const std::uint64_t count = ++by_rule_[static_cast<std::size_t>(violation.rule)];
    if (format_ == Format::text && count > most_lines_of_a_rule) return;
    const bool first = !std::exchange(any_violation_, true);
    if (format_ == Format::text)
        return write(fmt::format("frame {}: {}\n", violation.frame, to_string(violation)));
    write(fmt::format(R"({}    {{{}, "qp": {}, "rule": "{}", "subject": {}, "actual": {}, "expected": {}, )"
                      R"("source": {{{}}}, "destination": {{{}}}}})",
                      first ? "\n" : ",\n", place(violation.frame, "frame"),
                      json_number(violation.destination.qp), name_of(violation.rule),
                      json_string(violation.subject), json_string(violation.actual),
                      json_string(violation.expected), json_members(violation.source),
                      json_members(violation.destination)));
}

void Printer::ended(const Connection& connection) {
    const bool first = !std::exchange(any_connection_, true);
    const auto& [a, b] = connection.sent;
    if (format_ == Format::json) {
        const std::string text = fmt::format(
            R"({}    {{"transport": "{}", {}, "state": {}, "ece": {}, "messages": {}, "bytes": {}, )"
            R"("retransmissions": {}, "naks": {},{}"ends": [{{{}, {}}},{}         {{{}, {}}}]}})",
            first ? "\n" : ",\n", connection.transport, place(connection.first_frame, "first_frame"),
            connection.state.empty() ? "null" : json_string(connection.state), json_list(connection.ece),
            a.messages + b.messages, a.bytes + b.bytes, a.retransmissions + b.retransmissions,
            a.naks + b.naks, "\n     ", json_members(connection.ends[0]), json_members(a), "\n     ",
            json_members(connection.ends[1]), json_members(b));
        std::fputs(text.c_str(), connections_.get());
        return;
    }
    for (std::size_t side = 0; side < connection.ends.size(); ++side) {
        const Tally& t = connection.sent[side];
        std::array<std::string, columns> row = {
            "",
            "",
            to_string(connection.ends[side]),
            std::to_string(t.packets),
            std::to_string(t.messages),
            std::to_string(t.bytes),
            std::to_string(t.retransmissions),
            t.rnr_naks == 0 ? std::to_string(t.naks) : fmt::format("{} ({} RNR)", t.naks, t.rnr_naks),
            std::to_string(t.cnps)};
        if (side == 0) {
            row[0] = std::to_string(connection.first_frame);
            row[1] = connection.transport;
            row[9] = connection.state.empty() ? "-" : connection.state;
            row[10] = connection.ece.empty() ? "none" : listed(connection.ece);
        }
        add_row(row);
    }
}

void Printer::add_row(const std::array<std::string, columns>& row) {
    for (std::size_t i = 0; i < columns; ++i) {
        widths_[i] = std::max(widths_[i], row[i].size());
        std::fprintf(connections_.get(), "%s\n", row[i].c_str());
    }
}

void Printer::write_table() {
    constexpr std::string_view alignment = "><<>>>>>><<";
    std::array<char, 256> cell{};
    std::string line;
    for (std::size_t i = 0; std::fgets(cell.data(), cell.size(), connections_.get()) != nullptr;
         i = (i + 1) % columns) {
        const std::string_view text(cell.data(), std::strlen(cell.data()) - 1);
        line += alignment[i] == '<' ? fmt::format("{:<{}}  ", text, widths_[i])
                                    : fmt::format("{:>{}}  ", text, widths_[i]);
        if (i + 1 != columns) continue;
        line.erase(line.find_last_not_of(' ') + 1);
        write(std::exchange(line, {}) + '\n');
    }
    write("\n");
}

void Printer::finish(const Totals& totals, std::vector<std::string> notes, bool whole) {
    if (std::fflush(connections_.get()) != 0 || std::ferror(connections_.get()) != 0) refuse_spool();
    std::rewind(connections_.get());
    add_notes(totals, notes);
    const bool json = format_ == Format::json;
    std::vector<std::string> rules;
    for (std::size_t rule = 0; rule < by_rule_.size(); ++rule) {
        if (by_rule_[rule] == 0) continue;
        if (!json && by_rule_[rule] > most_lines_of_a_rule) {
            notes.push_back(fmt::format("only the first {} violations of {} are shown; --json lists all",
                                        most_lines_of_a_rule, rule_names[rule]));
        }
        rules.push_back(json ? fmt::format(R"("{}": {})", rule_names[rule], by_rule_[rule])
                             : fmt::format("{} {}", by_rule_[rule], rule_names[rule]));
    }
    if (json) {
        write("\n  ],\n  \"connections\": [");
        std::array<char, 4096> block{};
        while (const std::size_t size = std::fread(block.data(), 1, block.size(), connections_.get()))
            write({block.data(), size});
        write(fmt::format(
            "\n  ],\n"
            R"(  "totals": {{"frames": {}, "roce_frames": {}, "iwarp_frames": {}, "connections": {}, )"
            R"("violations": {}, "ignored": {}, "cut_off_frames": {}, "unknown_link_frames": {}, )"
            R"("offloaded_checksums": {}, "capture_gaps": {}, "unmatched_responses": {}, )"
            R"("forgotten_connections": {}}},)"
            "\n  \"rules\": {{{}}},\n  \"notes\": {},\n  \"ok\": {}\n}}\n",
            totals.frames, totals.roce_frames, totals.iwarp_frames, totals.connections, totals.violations,
            totals.ignored, totals.cut_off_frames, totals.unknown_link_frames, totals.offloaded_checksums,
            totals.capture_gaps, totals.unmatched_responses, totals.forgotten_connections, listed(rules),
            json_list(notes), whole && totals.violations == 0));
        return;
    }
    if (any_violation_) write("\n");
    if (any_connection_) write_table();
    write(fmt::format("{}: {} of RoCE, {} of iWARP, {} other; {}\n", counted(totals.frames, "frame"),
                      totals.roce_frames, totals.iwarp_frames,
                      totals.frames - totals.roce_frames - totals.iwarp_frames,
                      counted(totals.connections, "connection")));
    for (const std::string& note : notes) write(fmt::format("Note: {}\n", note));
    write(totals.violations != 0
              ? fmt::format("FAILED: {} ({})\n", counted(totals.violations, "violation"), listed(rules))
          : whole ? "OK: no violation\n"
                  : "INCOMPLETE: no violation so far\n");
}

}  // namespace rnicsim::check
