#include <fmt/core.h>
#include <rnicsim/rdma/ib_events.h>
#include <rnicsim/testbench.h>

#include <deque>
#include <utility>

#include "model/params/text.h"
#include "testbench/bench/inside.h"
#include "testbench/bench/judge.h"
#include "testbench/bench/log.h"
#include "testbench/bench/recording/recorder.h"
#include "testbench/bench/rtl.h"
#include "testbench/bench/system.h"
#include "testbench/bench/timeline.h"
#include "testbench/bench/watchdog.h"
#include "testbench/workloads/workload.h"

namespace rnicsim {
namespace {

// A few milliseconds of host time.
constexpr std::uint64_t events_between_checks = 16384;

sim::Context& configure(sim::Context& context, const scenario::Scenario& scenario) {
    context.seed = scenario.seed;
    context.payload = scenario.payload == scenario::Payload::verify;
    return context;
}

}  // namespace

class Testbench::Impl {
public:
    explicit Impl(scenario::Scenario scenario);
    ~Impl() { threads_.stop(); }
    Impl(const Impl&) = delete;
    Impl& operator=(const Impl&) = delete;

    Results run(const RunOptions& options);

private:
    friend Testbench;
    friend bench::Inside;
    enum class Ending { starved, finished, stopped, stuck, rtl_failed };

    struct DeviceWatch : ib_event_handler {
        Impl* bench = nullptr;
        std::uint32_t host = 0;
    };

    void watch_device(Host& host);
    void warn_of_leaks();
    void boot(host::Node& node);
    void run_workload(workloads::Workload& workload);
    void start_faults();
    void select_log(const std::vector<LogSelection>& selections);
    void end(Ending ending);
    void check(const RunOptions& options);
    double fraction_done() const;
    Time end_time() const;
    Results snapshot() const;
    void explain_ending(Results& results) const;
    void rethrow_or_report(Results& results) const;

    scenario::Scenario scenario_;
    sim::Context context_;
    host::Threads threads_;
    host::Cluster cluster_;
    host::Latch set_up_;
    std::unique_ptr<recording::Recorder> recorder_;
    std::deque<DeviceWatch> watches_;
    bench::System system_;
    bench::Rtl rtl_{scenario_, context_, [this] { end(Ending::rtl_failed); }};
    bench::Watchdog watchdog_;
    bench::Timeline timeline_;
    workloads::Environment environment_;
    std::vector<std::unique_ptr<workloads::Workload>> workloads_;
    std::function<void(Results&)> finish_;
    bool started_ = false;
    Ending ending_ = Ending::starved;
};

Testbench::Impl::Impl(scenario::Scenario scenario)
    : scenario_(std::move(scenario)),
      threads_(context_.scheduler, [this] { end(Ending::finished); }),
      cluster_(threads_, scenario_.hosts.size()),
      set_up_(threads_, scenario_.workloads.size()),
      system_(scenario_, configure(context_, scenario_), cluster_),
      watchdog_(system_, threads_),
      timeline_(context_, scenario_.events, system_, threads_,
                [this](std::uint32_t host) {
                    for (const auto& workload : workloads_) workload->suspect_device(host);
                }),
      environment_{context_, scenario_, threads_, system_.nodes()} {
    for (const scenario::Workload& spec : scenario_.workloads) {
        workloads_.push_back(workloads::make_workload(environment_, spec));
    }
    if (!scenario_.expectations.empty()) bench::check_paths(scenario_.expectations, snapshot());
    for (host::Node* node : system_.nodes()) {
        threads_.spawn({node->name(), "the driver's probe"}, [this, node] { boot(*node); });
    }
    for (const auto& workload : workloads_) {
        workload->spawn(workload->spec().from, "set-up", nullptr,
                        [this, &workload] { run_workload(*workload); });
    }
}

void Testbench::Impl::boot(host::Node& node) {
    node.boot();
    if (!workloads_.empty() && node.host().device() != nullptr) watch_device(node.host());
    if (cluster_.booted.arrive() && workloads_.empty()) start_faults();
}

void Testbench::Impl::watch_device(Host& host) {
    const auto notice = [](ib_event_handler* handler, ib_event* event) {
        const auto& watch = *static_cast<DeviceWatch*>(handler);
        if (event->event != IB_EVENT_DEVICE_FATAL || watch.bench->threads_.stopped()) return;
        for (const auto& workload : watch.bench->workloads_) workload->lose_device(watch.host);
    };
    DeviceWatch& watch = watches_.emplace_back(DeviceWatch{{}, this, host.index()});
    INIT_IB_EVENT_HANDLER(&watch, host.device(), notice);
    ib_register_event_handler(&watch);
}

// A thread that is cut short has had no chance to put its references.
void Testbench::Impl::warn_of_leaks() {
    if (ending_ != Ending::finished || threads_.exception() || context_.log_level == sim::Level::off) return;
    for (host::Node* node : system_.nodes()) {
        for (const std::string& line : node->leaks())
            context_.log({sim::Level::warning, threads_.now(), node->name(), line});
    }
}

void Testbench::Impl::run_workload(workloads::Workload& workload) {
    cluster_.booted.wait("the drivers to probe");
    workload.warn_of_unused_keys();
    workload.set_up();
    if (set_up_.arrive()) start_faults();
    set_up_.wait("the other workloads to be set up");
    threads_.sleep(workload.spec().start);
    workload.run();
}

void Testbench::Impl::start_faults() {
    recorder_->end_set_up();
    system_.start_faults();
    timeline_.start();
}

Results Testbench::Impl::run(const RunOptions& options) {
    if (started_) throw std::logic_error("a Testbench runs once; build another for the next run");
    select_log(options.log_topics);
    rtl_.open(options.rtl_traces);
    recorder_ = std::make_unique<recording::Recorder>(
        recording::Recorder::Run{context_, scenario_, system_, threads_, workloads_}, options);
    started_ = true;
    bench::connect_log(context_, options, threads_);
    system_.run(options.run_ahead, events_between_checks, [this, &options] { check(options); });

    Results results = snapshot();
    explain_ending(results);
    rtl_.finish(ending_ == Ending::finished, results);
    timeline_.report_unreached();
    warn_of_leaks();
    context_.log_level = sim::Level::off;
    recorder_->stop(results);
    // Now, while what the threads refer to in the caller is still there.
    threads_.stop();
    rethrow_or_report(results);
    if (finish_) finish_(results);
    const bool broke_off = !results.partial && (ending_ != Ending::finished || threads_.exception());
    bench::judge_errors(scenario_.expectations, results);
    if (!results.partial && ending_ != Ending::rtl_failed)
        bench::judge_expectations(scenario_.expectations, results);
    results.ok = results.failures.empty();
    recorder_->describe(results, broke_off);
    return results;
}

void Testbench::Impl::select_log(const std::vector<LogSelection>& selections) {
    std::vector<LogTopics> topics(scenario_.hosts.size());
    for (const LogSelection& selection : selections) {
        if (selection.host.value_or(0) >= topics.size()) {
            throw InputError(fmt::format("log_topics: there is no host {}: network.hosts is {}",
                                         selection.host.value_or(0), topics.size()));
        }
        for (std::size_t host = 0; host < topics.size(); ++host) {
            if (selection.host.value_or(host) == host) topics[host] |= selection.topics;
        }
    }
    for (std::size_t host = 0; host < topics.size(); ++host) {
        if (topics[host] != log_topic::none) system_.set_log(host, topics[host]);
    }
}

void Testbench::Impl::end(Ending ending) {
    if (ending_ == Ending::starved) ending_ = ending;
    system_.halt();
}

void Testbench::Impl::check(const RunOptions& options) {
    if (watchdog_.stuck()) end(Ending::stuck);
    try {
        if (options.progress && !options.progress({fraction_done(), threads_.now()})) end(Ending::stopped);
    } catch (...) {
        // SystemC would turn it into a report of its own.
        threads_.fail(std::current_exception());
    }
}

double Testbench::Impl::fraction_done() const {
    double sum = 0;
    for (const auto& workload : workloads_) sum += workload->fraction_done();
    return workloads_.empty() ? 0 : sum / static_cast<double>(workloads_.size());
}

// Timers that were stopped leave events behind, which carry a starved run's clock far beyond its end.
Time Testbench::Impl::end_time() const {
    return ending_ == Ending::starved ? context_.scheduler.last_activity() : threads_.now();
}

Results Testbench::Impl::snapshot() const {
    Results results;
    results.seed = scenario_.seed;
    results.sim_time_ns =
        static_cast<std::uint64_t>(std::chrono::duration_cast<std::chrono::nanoseconds>(end_time()).count());
    for (const auto& workload : workloads_) results.workloads.push_back(workload->results());
    results.totals = system_.totals();
    results.cosim = rtl_.counts();
    for (const sim::Counter& counter : context_.counters) {
        results.counters[fmt::format("{}.{}", counter.block, counter.name)] += counter.value;
    }
    return results;
}

void Testbench::Impl::explain_ending(Results& results) const {
    const std::string time = sim::format_time(end_time());
    if (ending_ == Ending::stopped) {
        results.partial = true;
        results.failures.push_back(fmt::format("{} the run was stopped; the results are partial", time));
    } else if (ending_ == Ending::starved || ending_ == Ending::stuck) {
        results.failures.push_back(ending_ == Ending::starved
                                       ? fmt::format("{} the run is stuck: nothing is left to happen", time)
                                       : fmt::format("{} the run is stuck: no progress for {} s", time,
                                                     bench::Watchdog::patience.count()));
        for (std::string& line : watchdog_.describe()) results.failures.push_back(std::move(line));
    }
}

void Testbench::Impl::rethrow_or_report(Results& results) const {
    try {
        if (threads_.exception()) std::rethrow_exception(threads_.exception());
    } catch (const host::Failure& failure) {
        results.failures.push_back(fmt::format("{} {}", sim::format_time(threads_.now()), failure.what()));
    }
}

std::unique_ptr<Testbench> Testbench::from_yaml(std::string_view text,
                                                const std::vector<std::string>& overrides) {
    return bench::Inside::build(scenario::load_text(text, {}, {overrides}), {}, overrides);
}

std::unique_ptr<Testbench> Testbench::from_file(const std::filesystem::path& path,
                                                const std::vector<std::string>& overrides) {
    return bench::Inside::build(scenario::load_file(path, {overrides}), path, overrides);
}

std::unique_ptr<Testbench> bench::Inside::build(scenario::Scenario scenario,
                                                const std::filesystem::path& file,
                                                const std::vector<std::string>& overrides) {
    auto impl = std::make_unique<Testbench::Impl>(std::move(scenario));
    if (!file.empty()) impl->rtl_.came_from(file, overrides);
    return std::unique_ptr<Testbench>(new Testbench(std::move(impl)));
}

bench::Inside bench::Inside::of(Testbench& bench) {
    Testbench::Impl& impl = *bench.impl_;
    return {impl.scenario_,
            impl.context_,
            impl.threads_,
            impl.cluster_,
            impl.system_,
            impl.watchdog_,
            [&impl] { impl.end(Testbench::Impl::Ending::stopped); },
            impl.finish_};
}

Testbench::Testbench(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Testbench::~Testbench() = default;

std::size_t Testbench::host_count() const { return impl_->system_.nodes().size(); }

std::size_t Testbench::workload_count() const { return impl_->workloads_.size(); }

Host& Testbench::host(std::size_t index) {
    if (index < host_count()) return impl_->system_.nodes()[index]->host();
    throw std::out_of_range(fmt::format("there is no host {}: network.hosts is {}", index, host_count()));
}

std::uint64_t Testbench::counter(std::string_view name) const {
    for (const sim::Counter& counter : impl_->context_.counters) {
        if (name.size() == counter.block.size() + 1 + counter.name.size() &&
            name.starts_with(counter.block) && name[counter.block.size()] == '.' &&
            name.ends_with(counter.name)) {
            return counter.value;
        }
    }
    throw std::out_of_range(fmt::format("there is no counter {}", params::quote(name)));
}

Results Testbench::run(const RunOptions& options) { return impl_->run(options); }

}  // namespace rnicsim
