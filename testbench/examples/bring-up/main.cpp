// Runs the C driver on two hosts, and has one write to the other.
// Usage: bring-up [log | FAULT]...
#include <rnicsim/nic.h>
#include <rnicsim/testbench.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <iostream>

#include "driver.h"

namespace {

using rnicsim::DeviceFault;
using rnicsim::Host;

constexpr std::string_view message = "the first bytes to cross the wire";

void check(int result, const nic& device) {
    if (result != 0) throw std::runtime_error(device.error);
}

void open(nic& device, Host& host) {
    const std::array<std::uint8_t, 4> address = {192, 0, 2, static_cast<std::uint8_t>(host.index() + 1)};
    device.platform = rnicsim::c_view(host.platform());
    check(nic_open(&device, address.data()), device);
}

void transfer(nic& from, nic& to, Host& host) {
    check(nic_connect(&from, &to.self), from);
    check(nic_connect(&to, &from.self), to);
    std::memcpy(from.buffer.cpu, message.data(), message.size());
    const rnicsim::Time start = host.now();
    check(nic_write(&from, &to.self, message.size()), from);
    const std::chrono::duration<double, std::micro> took = host.now() - start;
    if (static_cast<const char*>(to.buffer.cpu) != message) throw std::runtime_error("other bytes arrived");
    std::cout << "verified " << message.size() << " bytes, completed in " << took.count() << " us\n";
}

void apply_option(std::string_view option, Host& host) {
    if (option == "log") return host.nic().set_log(rnicsim::log_topic::all);
    const auto* name = std::find(DeviceFault::names.begin(), DeviceFault::names.end(), option);
    if (name == DeviceFault::names.end()) {
        throw std::invalid_argument("an argument is `log` or a fault, such as `lost-interrupt`");
    }
    const auto kind = static_cast<DeviceFault::Kind>(name - DeviceFault::names.begin());
    host.nic().inject({.kind = kind, .count = 1, .skip = 0});
}

}  // namespace

extern "C" int sc_main(int argc, char** argv) {
    try {
        std::array<nic, 2> devices{};
        auto bench = rnicsim::Testbench::from_yaml("host: {driver: none}");
        for (int i = 1; i < argc; ++i) apply_option(argv[i], bench->host(0));
        bench->host(0).spawn([&](Host& host) {
            open(devices[0], host);
            open(devices[1], bench->host(1));
            transfer(devices[0], devices[1], host);
        });
        rnicsim::RunOptions options;
        options.check = true;  // holds every frame against the protocols' rules
        const rnicsim::Results results = bench->run(options);
        for (const std::string& failure : results.failures) std::cerr << failure << '\n';
        return results.ok ? 0 : 1;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
