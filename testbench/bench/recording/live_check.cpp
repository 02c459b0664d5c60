#include "testbench/bench/recording/live_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "traces/write_failure.h"

namespace rnicsim::recording {
namespace {

// The checker gets a frame's port and its number there as one number.
constexpr unsigned frame_number_bits = 48;
constexpr std::size_t most_violations_shown = 10;
// The NICs' own state is larger, so the checker need not forget any connection.
constexpr std::size_t most_live_flows = 1 << 22;

}  // namespace

LiveCheck::LiveCheck(const scenario::Scenario& scenario, std::filesystem::path file)
    : external_(scenario.network.external.has_value()), path_(std::move(file)) {
    if (!path_.empty()) {
        file_.reset(std::fopen(path_.c_str(), "we"));
        if (!file_) throw traces::write_failure(path_, errno);
        printer_.emplace(file_.get(), check::Printer::Format::json,
                         [this](std::uint64_t number) { return locate(number); });
    }
    const bool resets = std::ranges::any_of(scenario.workloads, [](const scenario::Workload& workload) {
        return workload.kind == scenario::Kind::random;
    });
    check::Listener& listener = *this;
    checker_.emplace(
        listener,
        check::Options{.complete = !external_, .reuses_qps = resets, .most_flows = most_live_flows});
}

void LiveCheck::attach(const scenario::Scenario& scenario, const bench::System& system) {
    for (std::size_t host = 0; host < scenario.hosts.size(); ++host) {
        for (unsigned port = 0; port < scenario.hosts[host].nic.ports; ++port) {
            nic::frame_probe(system.device(host), port)
                .listen([this, index = ports_.size()](Time time, nic::Direction direction,
                                                      const wire::Packet& packet) {
                    take(index, time, direction, packet);
                });
            ports_.push_back({scenario::capture_name(host, port + 1)});
        }
    }
}

void LiveCheck::take(std::size_t port, Time time, nic::Direction direction, const wire::Packet& packet) {
    const std::uint64_t number = std::uint64_t{port} << frame_number_bits | ++ports_[port].frames;
    if (!checker_ || (direction == nic::Direction::receive && (!external_ || packet.damaged))) return;
    checker_->take(
        {.number = number,
         .bytes = packet.has_hole() ? packet.bytes().first(packet.payload_offset()) : packet.bytes(),
         .length = packet.length(),
         .time = std::chrono::floor<std::chrono::nanoseconds>(time)});
}

check::Printer::Place LiveCheck::locate(std::uint64_t number) const {
    return {ports_[number >> frame_number_bits].capture,
            number & ((std::uint64_t{1} << frame_number_bits) - 1)};
}

void LiveCheck::found(const check::Violation& violation) {
    if (printer_) printer_->found(violation);
    if (failures_.size() == most_violations_shown) return;
    const check::Printer::Place place = locate(violation.frame);
    failures_.push_back(fmt::format("frame {} of {}: {}", place.frame, place.capture, to_string(violation)));
}

void LiveCheck::ended(const check::Connection& connection) {
    if (printer_) printer_->ended(connection);
}

void LiveCheck::finish(Results& results) {
    const check::Totals totals = checker_->finish();
    checker_.reset();
    results.check = {totals.roce_frames + totals.iwarp_frames, totals.connections, totals.violations};
    results.failures.insert(results.failures.end(), failures_.begin(), failures_.end());
    if (totals.violations > failures_.size())
        results.failures.push_back(
            fmt::format("and {} more violations", totals.violations - failures_.size()));
    if (!printer_) return;
    try {
        printer_->finish(totals, {}, !results.partial);
        if (std::fflush(file_.get()) != 0 || std::ferror(file_.get()) != 0)
            throw traces::write_failure(path_, errno);
    } catch (const std::runtime_error& error) {
        results.failures.emplace_back(error.what());
    }
}

}  // namespace rnicsim::recording
