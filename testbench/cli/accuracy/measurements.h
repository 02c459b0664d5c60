// Published measurements of real hardware, and how the model is set up to repeat each.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rnicsim::cli {

struct Measurement {
    struct Point {
        std::uint32_t x = 0;  // bytes, or QPs
        double measured = 0;
    };
    // Each override is KEY=VALUE, as for --set.
    using Model = std::function<double(std::uint32_t x, const std::vector<std::string>& overrides)>;

    std::string_view name;
    std::string_view title;
    std::string_view source;
    std::string_view x_unit;
    std::string_view unit;
    std::optional<double> tolerance;  // in percent; a guide has none
    Model model;
    std::vector<Point> points;
    std::vector<std::uint32_t> between;  // where the model alone is drawn
};

std::vector<Measurement> measurements();

}  // namespace rnicsim::cli
