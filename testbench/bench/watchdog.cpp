#include "testbench/bench/watchdog.h"

#include <fmt/core.h>

#include <utility>

#include "testbench/host/real_time.h"

namespace rnicsim::bench {
namespace {

constexpr std::size_t most_lines = 40;
constexpr std::chrono::milliseconds look_period{1};

void append(std::vector<std::string>& report, const std::vector<std::string>& lines, std::string_view kind) {
    const std::size_t shown = std::min(lines.size(), most_lines);
    report.insert(report.end(), lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(shown));
    if (shown < lines.size()) report.push_back(fmt::format("and {} more {}", lines.size() - shown, kind));
}

}  // namespace

bool Watchdog::stuck() {
    // The outside may take as long as it likes.
    if (system_.real_time().started()) return false;
    // A look at every NIC of a large network empties the processor's cache.
    if (threads_.now() < next_look_) return false;
    next_look_ = threads_.now() + look_period;
    const std::uint64_t progress = threads_.activity() + device_progress();
    if (std::exchange(progress_, progress) != progress || threads_.any_deadline())
        last_change_ = threads_.now();
    return threads_.now() - last_change_ >= patience;
}

std::uint64_t Watchdog::device_progress() const {
    std::uint64_t progress = 0;
    for (std::size_t host = 0; host < system_.nodes().size(); ++host) {
        progress += nic::progress(system_.device(host));
    }
    return progress;
}

std::vector<std::string> Watchdog::describe() const {
    std::vector<std::string> report;
    append(report, threads_.describe(), "threads");
    for (std::string& line : describe_devices()) report.push_back(std::move(line));
    return report;
}

std::vector<std::string> Watchdog::describe_devices() const {
    std::vector<std::string> queue_pairs;
    for (std::size_t host = 0; host < system_.nodes().size(); ++host) {
        const std::string_view name = system_.nodes()[host]->name();
        for (const std::string& line : nic::describe_waits(system_.device(host))) {
            queue_pairs.push_back(line.starts_with(name) ? line : fmt::format("{}.nic: {}", name, line));
        }
    }
    std::vector<std::string> report;
    append(report, queue_pairs, "QPs");
    return report;
}

}  // namespace rnicsim::bench
