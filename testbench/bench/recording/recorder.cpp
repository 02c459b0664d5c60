#include "testbench/bench/recording/recorder.h"

#include "model/nic/device.h"
#include "model/params/text.h"
#include "testbench/bench/recording/bottleneck.h"
#include "testbench/bench/recording/live_check.h"
#include "testbench/bench/recording/meters.h"
#include "testbench/bench/recording/statistics.h"
#include "testbench/workloads/workload.h"
#include "traces/pcap_writer.h"

namespace rnicsim::recording {

struct Recorder::Parts {
    Parts(const Run& watched, const RunOptions& options)
        : run(watched), ledger(TraceFilter(options.trace_limits, watched.scenario.hosts.size())) {}

    void open_traces(const RunOptions& options);
    void follow();

    Run run;
    Ledger ledger;
    std::deque<traces::PcapWriter> captures;
    std::optional<LiveCheck> check;
    std::deque<HostFollower> hosts;
    std::optional<Meters> meters;
};

void Recorder::Parts::open_traces(const RunOptions& options) {
    struct Tap {
        nic::FrameProbe& probe;
        traces::PcapWriter& capture;
    };
    std::vector<Tap> taps;
    const std::filesystem::path& directory = options.pcap_directory;
    try {
        if (!directory.empty()) std::filesystem::create_directories(directory);
        for (std::size_t host = 0; !directory.empty() && host < run.scenario.hosts.size(); ++host) {
            for (unsigned port = 0; ledger.filter.takes(host) && port < run.scenario.hosts[host].nic.ports;
                 ++port) {
                taps.push_back({nic::frame_probe(run.system.device(host), port),
                                captures.emplace_back(directory / scenario::capture_name(host, port + 1))});
            }
        }
        if (!options.timeline_file.empty()) ledger.timeline.emplace(options.timeline_file);
        if (options.check) check.emplace(run.scenario, options.check_file);
    } catch (const std::runtime_error& error) {
        throw InputError(params::printable(error.what()));
    }
    if (check) check->attach(run.scenario, run.system);
    for (const Tap& tap : taps) {
        tap.probe.listen([&filter = ledger.filter, &capture = tap.capture](Time time, nic::Direction,
                                                                           const wire::Packet& packet) {
            if (filter.begun(time) && !filter.over(time)) capture.write(time, packet);
        });
    }
}

void Recorder::Parts::follow() {
    for (std::uint32_t host = 0; host < run.scenario.hosts.size(); ++host) {
        nic::Device& device = run.system.device(host);
        HostFollower& follower =
            hosts.emplace_back(ledger, device.core(), *run.scenario.network.layout, host, hosts);
        device.set_follower(&follower);
        run.system.cpu_probe(host).listen([&follower, &threads = run.threads](CpuWork work, Time duration) {
            follower.worked(work, duration, threads.current());
        });
    }
    for (const auto& workload : run.workloads) {
        Group& group = ledger.groups.emplace_back(Group{workload.get()});
        workload->posting.listen(
            [this, &group](std::uint32_t host, std::uint32_t qp) { hosts[host].posting(qp, group); });
        workload->reaped.listen([this](std::uint32_t host, std::span<const ib_wc> completions) {
            hosts[host].reaped(completions);
        });
    }
    if (ledger.groups.empty()) ledger.groups.emplace_back();
}

Recorder::Recorder(const Run& run, const RunOptions& options)
    : parts_(std::make_unique<Parts>(run, options)) {
    parts_->open_traces(options);
    if (options.record || parts_->ledger.timeline) parts_->follow();
    if (options.record)
        parts_->meters.emplace(parts_->ledger, run.context, run.scenario, run.system, parts_->hosts);
}

Recorder::~Recorder() = default;

void Recorder::end_set_up() { parts_->ledger.filter.end_set_up(parts_->run.threads.now()); }

void Recorder::stop(Results& results) {
    Ledger& ledger = parts_->ledger;
    for (std::size_t host = 0; host < parts_->hosts.size(); ++host) {
        parts_->run.system.device(host).set_follower(nullptr);
        parts_->hosts[host].give_up();
    }
    // With fewer frames in a step, a steady stream would look ragged.
    constexpr std::uint64_t frames_per_step = 32;
    constexpr std::uint32_t frame_bytes = 4096;
    ledger.sampler.finish(workloads::time_on_link(parts_->run.scenario, frames_per_step * frame_bytes));
    const auto close = [&results](auto& trace) {
        try {
            trace.close();
        } catch (const std::runtime_error& error) {
            results.failures.emplace_back(error.what());
        }
    };
    for (traces::PcapWriter& capture : parts_->captures) close(capture);
    if (ledger.timeline) close(*ledger.timeline);
    if (parts_->check) parts_->check->finish(results);
}

void Recorder::describe(Results& results, bool broke_off) const {
    if (!parts_->meters) return;
    const Ledger& ledger = parts_->ledger;
    const Run& run = parts_->run;
    constexpr std::size_t most_failures = 10;
    traces::Record record{.failures = results.failures};
    if (record.failures.size() > most_failures) record.failures.resize(most_failures);
    for (std::size_t i = 0; i < ledger.groups.size(); ++i) {
        const Group& group = ledger.groups[i];
        traces::Record::Workload& workload = record.workloads.emplace_back();
        if (group.workload != nullptr) workload = summarise(*group.workload, results.workloads[i]);
        workload.name = name_of(group);
        group.sample.describe(workload);
        if (i < 3) record.title += i == 0 ? workload.name : ", " + workload.name;
    }
    if (ledger.groups.size() > 3) record.title += ", ...";
    if (const Sampler& sampler = ledger.sampler; sampler.started() && sampler.length() > ledger.idle) {
        record.start_ns = nanoseconds(sampler.start() - std::min(ledger.filter.origin(), sampler.start()));
        record.length_ns = nanoseconds(sampler.length());
        record.active_ns = nanoseconds(sampler.length() - ledger.idle);
        record.step_ns = nanoseconds(sampler.step());
        parts_->meters->describe(record);
    }
    record.drops = drops_by_reason(run.context);
    record.caches = cache_statistics(run.context);
    for (const scenario::Setting& setting : run.scenario.settings)
        record.settings.push_back({setting.key, setting.value, setting.given});
    if (broke_off) {
        record.bottleneck_kind = "none";
        record.bottleneck = "none is named, since the run broke off";
    } else {
        name_bottleneck(record, results, run.scenario);
    }
    results.bottleneck = record.bottleneck;
    results.record = traces::record_json(record);
}

}  // namespace rnicsim::recording
