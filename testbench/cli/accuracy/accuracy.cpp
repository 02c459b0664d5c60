// `rnicsim accuracy`.
#include <fmt/core.h>
#include <rnicsim/testbench.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "model/params/text.h"
#include "testbench/cli/accuracy/measurements.h"
#include "testbench/cli/commands.h"
#include "testbench/cli/output.h"
#include "testbench/cli/terminal.h"
#include "testbench/scenario/scenario.h"
#include "traces/html.h"

namespace rnicsim::cli {
namespace {

constexpr const char* accuracy_page_name = "accuracy.html";

struct Comparison {
    Measurement measurement;
    std::map<std::uint32_t, double> model;

    double error(const Measurement::Point& point) const {
        return 100 * (model.at(point.x) / point.measured - 1);
    }
    bool misses(const Measurement::Point& point) const {
        return measurement.tolerance && !(std::abs(error(point)) <= *measurement.tolerance);
    }
};

std::vector<Measurement> choose_measurements(const std::vector<std::string>& prefixes) {
    std::vector<Measurement> all = measurements();
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Measurement& each : all) names.emplace_back(each.name);
    for (const std::string& prefix : prefixes) {
        if (std::ranges::any_of(names, [&](const std::string& name) { return name.starts_with(prefix); }))
            continue;
        throw InputError(fmt::format("no measurement starts with {}; {}Valid: {}", params::quote(prefix),
                                     params::suggestion(prefix, names), params::join(names)));
    }
    if (prefixes.empty()) return all;
    std::erase_if(all, [&](const Measurement& each) {
        return std::ranges::none_of(prefixes,
                                    [&](const std::string& prefix) { return each.name.starts_with(prefix); });
    });
    return all;
}

Comparison compare_with_model(const Measurement& measurement, const std::vector<std::string>& overrides) {
    Comparison comparison{measurement};
    for (const Measurement::Point& point : measurement.points) comparison.model[point.x] = 0;
    for (const std::uint32_t x : measurement.between) comparison.model[x] = 0;
    for (auto& [x, value] : comparison.model) value = measurement.model(x, overrides);
    return comparison;
}

// The first is the header.
std::vector<traces::html::Row> comparison_rows(const std::vector<Comparison>& comparisons) {
    std::vector<traces::html::Row> rows{
        {"Measurement", "At", "Measured", "Model", "Unit", "Error", "Tolerance", "Verdict"}};
    for (const Comparison& each : comparisons) {
        const Measurement& measurement = each.measurement;
        for (const Measurement::Point& point : measurement.points) {
            const std::optional<double>& tolerance = measurement.tolerance;
            rows.push_back({std::string(measurement.name), fmt::format("{} {}", point.x, measurement.x_unit),
                            fmt::format("{:.4g}", point.measured),
                            fmt::format("{:.4g}", each.model.at(point.x)), std::string(measurement.unit),
                            fmt::format("{:+.1f}%", each.error(point)),
                            tolerance ? fmt::format("{}%", *tolerance) : "",
                            !tolerance           ? "a guide"
                            : each.misses(point) ? "MISSED"
                                                 : "ok"});
        }
    }
    return rows;
}

traces::html::Chart comparison_chart(const Comparison& comparison) {
    const Measurement& measurement = comparison.measurement;
    traces::html::Chart chart{.title = std::string(measurement.title),
                              .x = {std::string(measurement.x_unit)},
                              .y = {std::string(measurement.unit)},
                              .series = {{"measured"}, {"model"}}};
    for (const Measurement::Point& point : measurement.points)
        chart.series[0].points.push_back({static_cast<double>(point.x), point.measured});
    for (const auto& [x, value] : comparison.model)
        chart.series[1].points.push_back({static_cast<double>(x), value});
    const traces::html::Point first = chart.series[1].points.front();
    const traces::html::Point last = chart.series[1].points.back();
    chart.x.logarithmic = last.x > 100 * first.x;
    chart.y.logarithmic = std::max(first.y, last.y) > 100 * std::min(first.y, last.y);
    if (comparison.model.size() == 1) {
        chart.style = traces::html::Style::bars;
        chart.x.ticks = {{first.x, fmt::format("{}", first.x)}};
    }
    return chart;
}

std::string accuracy_page(const std::vector<Comparison>& comparisons, std::string_view verdict,
                          const std::vector<std::string>& overrides) {
    traces::html::Page page("The model against measurements");
    page.callout(verdict);
    page.paragraph(
        "The defaults were fitted to the points that have a tolerance, so they show the fit and not a "
        "prediction.");
    if (!overrides.empty()) page.paragraph("Changed from the defaults: " + params::join(overrides));
    for (const Comparison& each : comparisons) page.chart(comparison_chart(each));
    page.heading("Points");
    const std::vector<traces::html::Row> rows = comparison_rows(comparisons);
    page.table(rows.front(), {rows.begin() + 1, rows.end()});
    page.heading("Sources");
    std::vector<traces::html::Row> sources;
    sources.reserve(comparisons.size());
    for (const Comparison& each : comparisons)
        sources.push_back({std::string(each.measurement.name), std::string(each.measurement.source)});
    page.table({"Measurement", "Source"}, sources);
    return page.text();
}

}  // namespace

int accuracy(const AccuracyArguments& arguments) {
    const std::vector<Measurement> chosen = choose_measurements(arguments.names);
    const scenario::Scenario checked = scenario::load_text("version: 1", {}, {arguments.overrides});
    claim_directory(arguments.output, {accuracy_page_name}, checked.input_files);

    std::vector<Comparison> comparisons;
    std::size_t judged = 0;
    std::size_t missed = 0;
    ProgressBar bar;
    for (const Measurement& measurement : chosen) {
        bar.update(static_cast<double>(comparisons.size()) / static_cast<double>(chosen.size()),
                   measurement.name);
        const Comparison& comparison =
            comparisons.emplace_back(compare_with_model(measurement, arguments.overrides));
        if (measurement.tolerance) judged += measurement.points.size();
        for (const Measurement::Point& point : measurement.points) missed += comparison.misses(point) ? 1 : 0;
    }
    bar.erase();

    const std::string verdict =
        fmt::format("{} of {} points are within their tolerance", judged - missed, judged);
    print(table(comparison_rows(comparisons), "<>>><>><") + verdict + "\n");
    const std::filesystem::path page = std::filesystem::path(arguments.output) / accuracy_page_name;
    write_whole(page, accuracy_page(comparisons, verdict, arguments.overrides));
    print(params::printable("Charts and sources are in " + page.string()) + "\n");
    return missed == 0 ? exit_ok : exit_failure;
}

}  // namespace rnicsim::cli
