// The simulated machines and the network between them. The one part of the testbench that knows SystemC.
#pragma once

#include <rnicsim/results.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "model/nic/observer.h"
#include "model/sim/context.h"
#include "testbench/host/node.h"
#include "testbench/scenario/scenario.h"

namespace rnicsim::fabric {
class Network;
}

namespace rnicsim::bench {

class System {
public:
    System(const scenario::Scenario& scenario, sim::Context& context, host::Cluster& cluster);
    // Stop the threads first.
    ~System();
    System(const System&) = delete;
    System& operator=(const System&) = delete;

    const std::vector<host::Node*>& nodes() const { return nodes_; }
    nic::Device& device(std::size_t host) const;
    sim::Probe<CpuWork, Time>& cpu_probe(std::size_t host) const;
    void set_log(std::size_t host, LogTopics topics);
    void inject(std::size_t host, const DeviceFault& fault);
    // Lets the switch know where the address now is. Ports count from 1.
    void announce(std::uint32_t host, std::uint32_t port, const wire::Mac& mac);
    // Throws std::out_of_range for port 2 if no NIC has one.
    fabric::Network& network(unsigned port = 1) const;
    Results::Totals totals() const;
    host::RealTime& real_time() const;

    // The times of faults count from here.
    void start_faults();
    // Until halt() or the last event. Calls the hook between events, once every `period` of them,
    // and while it waits for real time.
    void run(bool run_ahead, std::uint64_t period, std::function<void()> hook);
    void halt();

private:
    struct Parts;

    std::unique_ptr<Parts> parts_;
    std::vector<host::Node*> nodes_;
};

}  // namespace rnicsim::bench
