// The table that a run prints.
#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "model/params/text.h"
#include "testbench/cli/terminal.h"

namespace rnicsim::cli {
namespace {

using Row = std::vector<std::string>;

// In a terminal's cells: two for a wide character, none for a combining one. The text is valid UTF-8.
std::size_t width_of(std::string_view text) {
    static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t before = uselocale(unicode);
    std::size_t width = 0;
    for (std::mbstate_t state{}; !text.empty();) {
        wchar_t character = 0;
        const std::size_t length = std::max<std::size_t>(params::utf8_length(text), 1);
        const bool known = std::mbrtowc(&character, text.data(), length, &state) == length;
        width += known && wcwidth(character) >= 0 ? static_cast<std::size_t>(wcwidth(character)) : 1;
        text.remove_prefix(length);
        state = {};
    }
    uselocale(before);
    return width;
}

Row workload_row(const WorkloadResults& w) {
    Row errors;
    for (const auto& [status, count] : w.errors) errors.push_back(fmt::format("{} {}", count, status));
    if (w.lost_messages != 0) errors.push_back(fmt::format("{} lost", w.lost_messages));
    const auto latency = [&w](double ns) { return w.messages == 0 ? "-" : readable_time(ns); };
    return {params::printable(w.name),
            std::to_string(w.messages),
            std::to_string(w.bytes),
            fmt::format("{:.{}f}", w.goodput_gbps, w.goodput_gbps < 1 ? 4 : 2),
            fmt::format("{:.4f}", w.rate_mops),
            latency(w.latency_ns.p50),
            latency(w.latency_ns.p99),
            errors.empty() ? "none" : params::join(errors)};
}

std::string coverage_report(const WorkloadResults& w) {
    if (!w.coverage) return "";
    constexpr std::size_t width = 100;
    const std::size_t bins = w.coverage->hits.size();
    const Row holes = w.coverage->holes();
    std::string text = fmt::format("coverage of {}: {} of {} reachable bins{}", params::printable(w.name),
                                   bins - holes.size(), bins, holes.empty() ? "" : "; the holes are");
    std::size_t column = width;
    for (const std::string& hole : holes) {
        if (column + hole.size() >= width) {
            text += '\n';
            column = 0;
        }
        text += "  " + hole;
        column += 2 + hole.size();
    }
    return text + "\n\n";
}

std::string expectation_table(const std::vector<ExpectationOutcome>& outcomes) {
    if (outcomes.empty()) return "";
    std::vector<Row> rows = {{"expectation", "expected", "actual", "verdict"}};
    for (const ExpectationOutcome& e : outcomes) {
        rows.push_back({params::printable(e.path), e.expected, e.actual, e.met ? "met" : "MISSED"});
    }
    return table(rows, "<<<<");
}

}  // namespace

std::string table(const std::vector<Row>& rows, std::string_view alignment) {
    std::vector<std::size_t> widths(alignment.size());
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
    }
    std::string text;
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string padding(widths[i] - width_of(row[i]), ' ');
            text += (alignment[i] == '<' ? row[i] + padding : padding + row[i]) + "  ";
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text + '\n';
}

std::string cosim_table(const std::map<std::string, CosimResults>& cosim) {
    if (cosim.empty()) return "";
    std::vector<Row> rows = {{"RTL", "compared", "mismatches", "cycles", "QPs in the model"}};
    for (const auto& [name, block] : cosim) {
        rows.push_back({name, std::to_string(block.compared), std::to_string(block.mismatches),
                        std::to_string(block.cycles), std::to_string(block.qps_in_model)});
    }
    return table(rows, "<>>>>");
}

std::string check_summary(const CheckResults& check) {
    const auto counted = [](std::uint64_t count, std::string_view noun) {
        return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
    };
    return fmt::format("Protocol check: {}, {}, {}", counted(check.frames, "frame"),
                       counted(check.connections, "connection"), counted(check.violations, "violation"));
}

std::string summary(const Results& results) {
    std::vector<Row> rows = {
        {"workload", "messages", "bytes", "Gb/s", "Mops", "latency p50", "p99", "errors"}};
    for (const WorkloadResults& workload : results.workloads) rows.push_back(workload_row(workload));
    std::string text = results.workloads.empty() ? "" : table(rows, "<>>>>>><");
    const Results::Totals& totals = results.totals;
    text += fmt::format("{} simulated: {} data packets, {} retransmitted, {} dropped, {} pause frames\n",
                        readable_time(static_cast<double>(results.sim_time_ns)), totals.data_packets,
                        totals.retransmitted_packets, totals.dropped_packets, totals.pause_frames);
    if (results.check) text += check_summary(*results.check) + "\n";
    if (!results.bottleneck.empty()) text += fmt::format("Bottleneck: {}\n", results.bottleneck);
    text += '\n';
    for (const WorkloadResults& workload : results.workloads) text += coverage_report(workload);
    text += cosim_table(results.cosim);
    if (!results.partial) text += expectation_table(results.expectations);
    if (results.ok) return text + "OK\n";
    text += results.partial ? "INTERRUPTED: the results are partial\n" : "FAILED\n";
    for (const std::string& failure : results.failures)
        text += fmt::format("  {}\n", params::printable(failure));
    return text;
}

}  // namespace rnicsim::cli
