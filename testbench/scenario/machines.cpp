// The sections `nic`, `host`, `network` and `hosts`.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/nic/config/profiles.h"
#include "model/params/text.h"
#include "testbench/scenario/network.h"
#include "testbench/scenario/sections.h"

namespace rnicsim::scenario {
namespace {

std::vector<std::string> profile_names() {
    std::vector<std::string> names;
    for (const nic::Profile& profile : nic::profiles()) names.emplace_back(profile.name);
    return names;
}

void declare_nic(params::Parameters& p, nic::Config& config) {
    declare_structure(p, "profile", "name", nic::profiles().front().name,
                      params::join(profile_names()) + ", or a file",
                      "The values that the other nic keys start from");
    nic::declare(p, config);
    declare_rtl(p);
}

void declare_host(params::Parameters& p, HostSetup& host) {
    host::declare(p, host.host);
    p.choice("driver", host.driver, {{"builtin", Driver::builtin}, {"none", Driver::none}},
             {"builtin", "", "", "With none, your own driver takes the host's Platform", ""});
}

void declare_one_host(params::Parameters& p) {
    declare_structure(p, "nic", "map", "none", "the keys of nic", "Overrides nic for host N");
    declare_structure(p, "host", "map", "none", "the keys of host", "Overrides host for host N");
    declare_netdevs(p);
}

const nic::Profile* find_profile(const Node& name) {
    const std::string word = params::lower(params::tidy(name.scalar("a profile's name or a file name")));
    for (const nic::Profile& profile : nic::profiles()) {
        if (profile.name == word) return &profile;
    }
    return nullptr;
}

[[noreturn]] void unknown_profile(const Node& name, std::string_view otherwise) {
    const std::vector<std::string> names = profile_names();
    name.fail(fmt::format("unknown profile {}; {}Valid: {}{}", params::quote(name.text),
                          params::suggestion(name.text, names), params::join(names), otherwise));
}

// A built-in profile, and the keys of a profile file that starts from it.
struct Profile {
    const nic::Profile* built_in = &nic::profiles().front();
    std::optional<Node> file;
    std::optional<Node> rate;  // the file's, which is no key of `nic`
};

Node read_profile_file(const Node& name, Files& files) {
    std::error_code ignored;
    if (name.text.find_first_of("./") == std::string::npos && !exists(files.resolve(name), ignored)) {
        unknown_profile(name, ", or a file");
    }
    const Files::Text file = files.read(name);
    Node keys = parse_yaml(file.text, file.source);
    if (keys.type == Node::Type::empty)
        fail(file.source, "", "the profile is empty; give keys such as 'pcie: {gen: 4}'");
    expand_dotted_keys(keys);
    // A scenario's nic section may be copied into a file as it is.
    if (keys.children.size() == 1 && keys.find("nic") != nullptr) keys = Node(keys.children.front());
    keys.path = "nic";
    assign_paths(keys);
    return keys;
}

Profile read_profile(const Node* name, Files& files) {
    if (name == nullptr) return {};
    if (const nic::Profile* built_in = find_profile(*name)) return {built_in};
    Profile profile{.file = read_profile_file(*name, files)};
    if (const Node* base = profile.file->find("profile")) {
        profile.built_in = find_profile(*base);
        if (profile.built_in == nullptr) unknown_profile(*base, " (a profile file cannot name another file)");
    }
    if (const Node* rate = profile.file->find("rate")) {
        profile.rate = *rate;
        std::erase_if(profile.file->children, [](const Node& entry) { return entry.key == "rate"; });
    }
    return profile;
}

const Node* child(const Node* map, std::string_view key) { return map != nullptr ? map->find(key) : nullptr; }

// Later layers override earlier ones.
HostSetup read_host(const Profile& profile, const Node& root, const Node* own, Files& files,
                    const Scenario& scenario) {
    const fabric::NetworkConfig& network = scenario.network;
    HostSetup host;
    params::Parameters nic_keys;
    declare_nic(nic_keys, host.nic);
    adapt_defaults(host.nic, network);
    for (const nic::Profile::Value& set : profile.built_in->values) nic_keys.find(set.key)->set(set.value);
    for (const Node* layer : {profile.file ? &*profile.file : nullptr, root.find("nic"), child(own, "nic")}) {
        if (layer != nullptr) read_keys(*layer, nic_keys);
        if (layer != nullptr) read_rtl(*layer, files, scenario, host);
    }
    narrow_to_rtl(host);
    params::Parameters host_keys;
    declare_host(host_keys, host);
    for (const Node* layer : {root.find("host"), child(own, "host")}) {
        if (layer != nullptr) read_keys(*layer, host_keys);
    }
    return host;
}

fabric::NetworkConfig default_network(const Profile& profile) {
    fabric::NetworkConfig network;
    params::Parameters parameters;
    declare_network(parameters, network);
    network.rate = profile.built_in->port_bits_per_second;
    if (const std::optional<Node>& rate = profile.rate) {
        blame(*rate, [&] { parameters.find("rate")->set(rate->scalar("a rate such as 100Gbps")); });
    }
    return network;
}

// Each host's entry in `hosts`, or null.
std::vector<const Node*> host_entries(const Node* section, std::size_t hosts) {
    std::vector<const Node*> entries(hosts);
    if (section == nullptr) return entries;
    params::Parameters keys;
    declare_one_host(keys);
    for (const Node& entry :
         section->map("a map such as {0: {addresses: [192.0.2.1]}} (the number of hosts is "
                      "network.hosts)")) {
        if (entry.key.empty() || entry.key.find_first_not_of("0123456789") != std::string::npos) {
            entry.fail(
                fmt::format("unknown key; valid here: the numbers of hosts, 0 to {}. What all hosts share "
                            "goes under host or nic",
                            hosts - 1));
        }
        const std::uint64_t index = blame(entry, [&] { return params::parse_integer(entry.key); });
        check_host(*section, entry.key, index, hosts);
        if (entries[index] != nullptr) {
            entry.fail(
                fmt::format("repeated key; host {} is also set at {}", index, entries[index]->where.text()));
        }
        read_keys(entry, keys);
        entries[index] = &entry;
    }
    return entries;
}

}  // namespace

HostSetup read_machines(const Node& root, Files& files, Scenario& scenario) {
    const Profile profile = read_profile(child(root.find("nic"), "profile"), files);
    const Node* network = root.find("network");
    scenario.network = default_network(profile);
    read_network(network, files, scenario.network, scenario.faults);
    HostSetup common = read_host(profile, root, nullptr, files, scenario);

    const std::vector<const Node*> entries = host_entries(root.find("hosts"), scenario.network.hosts);
    for (const Node* own : entries) {
        if (const Node* own_profile = child(child(own, "nic"), "profile")) {
            scenario.hosts.push_back(read_host(read_profile(own_profile, files), root, own, files, scenario));
        } else {
            scenario.hosts.push_back(own != nullptr ? read_host(profile, root, own, files, scenario)
                                                    : common);
        }
        scenario.network.host_port_latency =
            std::max(scenario.network.host_port_latency, scenario.hosts.back().nic.port_latency);
    }
    read_netdevs(entries, scenario.hosts);
    if (const auto found = fabric::find_conflict(scenario.network)) {
        conflict(network != nullptr ? *network : root, {found->key}, found->message);
    }
    return common;
}

void list_machine_keys(std::vector<Key>& keys) {
    HostSetup host;
    fabric::NetworkConfig network;
    std::array<params::Parameters, 4> sections;
    declare_nic(sections[0], host.nic);
    declare_host(sections[1], host);
    declare_one_host(sections[2]);
    declare_network(sections[3], network);
    list_keys(keys, "nic.", sections[0]);
    list_rtl_keys(keys);
    list_keys(keys, "host.", sections[1]);
    list_keys(keys, "hosts.N.", sections[2]);
    list_netdev_keys(keys);
    list_keys(keys, "network.", sections[3]);
}

}  // namespace rnicsim::scenario
