// Gives every NIC a congestion control of its own making, and runs a 4-to-1 incast with it and without.
#include <rnicsim/congestion.h>
#include <rnicsim/testbench.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>

using namespace rnicsim;

namespace {

// A CNP takes a sixteenth off the rate, which otherwise climbs at a steady pace.
class Aimd : public CongestionControl {
public:
    explicit Aimd(double line_rate) : line_rate_(line_rate), rate_after_cut_(line_rate) {}

    double rate(Time now) override {
        const double seconds = std::chrono::duration<double>(now - last_cut_).count();
        return std::min(rate_after_cut_ + climb * seconds, line_rate_);
    }

    void on_cnp(Time now) override {
        rate_after_cut_ = std::max(rate(now) * 15 / 16, line_rate_ / 100);
        last_cut_ = now;
    }

private:
    static constexpr double climb = 1e13;  // bits per second, each second

    double line_rate_;
    double rate_after_cut_;
    Time last_cut_{};
};

Results run(const char* title, const CongestionControlFactory& factory) {
    std::string scenario = "payload: off\nnetwork: {topology: star, hosts: 5, ecn: on}\nworkloads:\n";
    for (const std::string host : {"1", "2", "3", "4"})
        scenario.append("- {kind: bandwidth, to: 0, count: 500, name: f" + host)
            .append(", from: " + host + "}\n");
    const auto bench = Testbench::from_yaml(scenario);
    for (std::size_t host = 0; host < bench->host_count(); ++host)
        set_congestion_control(bench->host(host).nic(), factory);

    RunOptions options;
    options.check = true;  // holds every frame against the protocols' rules
    Results results = bench->run(options);
    std::printf("%-4s %5llu pause frames; Gb/s:", title,
                static_cast<unsigned long long>(results.totals.pause_frames));
    for (const WorkloadResults& flow : results.workloads) std::printf(" %.1f", flow.goodput_gbps);
    std::printf("\n");
    return results;
}

}  // namespace

extern "C" int sc_main(int /*argc*/, char** /*argv*/) {
    const Results none = run("none", [](const CongestedQp& /*qp*/) { return nullptr; });
    const Results aimd =
        run("AIMD", [](const CongestedQp& qp) { return std::make_unique<Aimd>(qp.line_rate); });
    const bool busy = std::all_of(aimd.workloads.begin(), aimd.workloads.end(),
                                  [](const WorkloadResults& flow) { return flow.goodput_gbps > 22; });
    return none.ok && aimd.ok && busy && 10 * aimd.totals.pause_frames < none.totals.pause_frames ? 0 : 1;
}
