#include "testbench/exec/addresses.h"

#include <fmt/core.h>
#include <rnicsim/testbench.h>

#include <algorithm>
#include <charconv>

#include "testbench/exec/protocol.h"
#include "testbench/scenario/reader.h"

namespace rnicsim::exec {
namespace {

std::vector<wire::Gid> addresses_of(const host::Node& node) {
    std::vector<wire::Gid> all = node.addresses(1);
    for (const wire::Gid& address : node.addresses(2)) all.push_back(address);
    return all;
}

}  // namespace

std::string insert_addresses(std::string_view text, const scenario::Scenario& scenario) {
    constexpr std::string_view opening = "{host";
    std::string result;
    for (std::size_t at = 0; (at = text.find(opening)) != std::string_view::npos;) {
        // The shell's ${host0} is left alone.
        const bool variable = text.substr(0, at).ends_with('$');
        result += text.substr(0, at);
        text.remove_prefix(at + opening.size());
        std::size_t host = 0;
        const auto [end, error] = std::from_chars(text.begin(), text.end(), host);
        if (variable || error != std::errc{} || end == text.end() || *end != '}') {
            result += opening;
            continue;
        }
        if (host >= scenario.hosts.size())
            throw InputError(fmt::format("--on: {{host{}}}: {}", host,
                                         scenario::no_such_host(host, scenario.hosts.size())));
        const std::vector<scenario::Address>& addresses = scenario.hosts[host].netdevs.front().addresses;
        if (addresses.empty())
            throw InputError(fmt::format("--on: {{host{0}}}: hosts.{0}.addresses is empty", host));
        result += wire::to_string(addresses.front().ip);
        text = {end + 1, text.end()};
    }
    return result += text;
}

void add_addresses(Service& service, const bench::System& system) {
    service.on<FindOwner>([&system](Call& /*call*/, const FindOwner& request) {
        for (host::Node* node : system.nodes()) {
            if (std::ranges::count(addresses_of(*node), request.address) != 0)
                return Owner{static_cast<std::int32_t>(node->host().index())};
        }
        return Owner{};
    });
    service.on<FindAddress>([&system](Call& /*call*/, const FindAddress& request) {
        if (request.host >= system.nodes().size()) return Ip{};
        const std::vector<wire::Gid> all = addresses_of(*system.nodes()[request.host]);
        const auto ipv4 = std::ranges::find_if(all, wire::is_ipv4);
        return ipv4 != all.end() ? *ipv4 : all.empty() ? Ip{} : all.front();
    });
}

}  // namespace rnicsim::exec
