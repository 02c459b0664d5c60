#include "testbench/scenario/scenario.h"

#include <gmock/gmock.h>
#include <rnicsim/testbench.h>

#include <cstdlib>
#include <fstream>

#include "testbench/fabric/config/layout.h"

namespace rnicsim::scenario {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

class Loader : public testing::Test {
protected:
    Loader() {
        std::string pattern = testing::TempDir() + "scenario-XXXXXX";
        directory = mkdtemp(pattern.data());
        write("sizes.txt", "0 0\n1000 12.3\n5000 100\n");
    }
    ~Loader() override { std::filesystem::remove_all(directory); }

    void write(const std::string& name, const std::string& text) const {
        std::ofstream(directory / name, std::ios::binary) << text;
    }
    Scenario load(const std::string& text, const Strings& overrides = {}) const {
        write("s.yaml", text);
        return load_file(directory / "s.yaml", {overrides});
    }
    std::string refusal(const std::string& text, const Strings& overrides = {}) const {
        try {
            load(text, overrides);
        } catch (const InputError& error) {
            return error.what();
        }
        return "accepted";
    }
    // Each case is the text, then what its message must hold.
    void expect_refused(const std::vector<Strings>& cases) const {
        for (const Strings& c : cases) {
            const std::string message = refusal(c[0]);
            for (std::size_t i = 1; i < c.size(); ++i)
                EXPECT_THAT(message, HasSubstr(c[i])) << c[0].substr(0, 200);
        }
    }
    static std::string stream(const std::string& keys) {
        return "workloads: [{name: w, kind: bandwidth, " + keys + "}]\n";
    }

    std::filesystem::path directory;
    const std::string flows = "workloads: [{name: f, kind: flows, sizes: sizes.txt}]\n";
};

TEST_F(Loader, DefaultsAreThoseOfTheInterface) {
    const Scenario s =
        load("workloads: [{kind: bandwidth}, {kind: latency}, {name: a, kind: latency, op: fetch-add}]");
    const Workload& w = s.workloads.at(0);
    EXPECT_EQ(std::tuple(w.name, w.op, w.from, w.to, w.size, w.count, w.duration, w.depth),
              std::tuple("bandwidth"s, Op::write, 0U, 1U, 65536U, 1000UL, Time{}, 128U));
    const Connection& c = w.connection;
    EXPECT_EQ(std::tuple(c.mtu, c.timeout, c.retry_count, c.rnr_retry, c.min_rnr_timer, c.max_rd_atomic),
              std::tuple(4096U, 14U, 7U, 7U, 12U, 16U));
    EXPECT_EQ(s.workloads.at(1).size, 2U);
    EXPECT_EQ(s.workloads.at(2).size, 8U);
    EXPECT_EQ(s.network.rate, 100'000'000'000U);
    EXPECT_EQ(wire::to_string(s.hosts.at(1).netdevs.at(0).addresses.at(0).ip), "10.0.0.2");
}

// Hosts are nodes 1, 2 and 4. The two switches have two links between them.
const std::string topology =
    "5 2 5\n3 0\n0 1 100Gbps 0.001ms 0\n2 0 25Gbps 1000ns 0\n3 0 400Gbps 2us 0.01\n"
    "0 3 400Gbps 2us 0.000000\n3 4 100Gbps 1us 0\n";
const std::string from_file = "network: {topology: {file: t.txt, format: HPCC}}\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

TEST_F(Loader, ATopologyFileReadsTheSameHoweverItWasKept) {
    for (const std::string& text :
         {topology, replaced(topology, "\n", "\r\n"), replaced(topology, " ", "\t"),
          replaced(topology, "\n", " "), replaced(topology, "\n", "\n\n"),
          replaced(topology, "\n", "  # 1 2\n"), replaced(topology, " ", ", "),
          replaced(topology, "Gbps", " Gb/s"), replaced(topology, "\n", " rack 7\n"),
          "Our lab, 2 racks\n" + topology,
          topology + "0 9 1Gbps 1us 0\nFirst line: total node #, switch node #\n"}) {
        write("t.txt", text);
        const Scenario s = load(from_file);
        const fabric::Layout& layout = *s.network.layout;
        ASSERT_EQ(s.hosts.size(), 3) << text;
        EXPECT_EQ(std::tuple(layout.host_of_node(4), layout.host_of_node(3), layout.host_of_node(5)),
                  std::tuple(2U, std::nullopt, std::nullopt));
        EXPECT_EQ(layout.node_of_host(0), 1);
        const fabric::Path path = layout.path(1, 2);
        EXPECT_EQ(std::tuple(path.links, path.delay, path.rate),
                  std::tuple(3U, 4us + 620ns, 25'000'000'000U));
        EXPECT_EQ(path.time_for(1000), path.delay + 320ns + 20ns + 80ns);
        ASSERT_EQ(s.faults.size(), 1);
        EXPECT_EQ(std::tuple(s.faults[0].link, s.faults[0].probability), std::tuple(3U, 0.01));
    }
}

TEST_F(Loader, ADamagedTopologyFileIsRefusedWithItsLine) {
    const auto with = [](const std::string& from, const std::string& to) {
        return replaced(topology, from, to);
    };
    for (const Strings& c : std::vector<Strings>{
             {"", "ends before the number of nodes"},
             {with("5 2 5", "5 2 6"), "t.txt:7", "ends before the first node of link 6 of 6"},
             {with("5 2 5", "5 2 4"), "t.txt:1", "node 4 is no switch, and none of the 4 links"},
             {with("5 2 5", "5 8 1 2 5 A100"), "t.txt:1", "SimAI"},
             {with("5 2 5", "2000 2 5"), "t.txt:1", "the limit is 1024"},
             {with("\n3 0\n", "\n3 3\n"), "t.txt:2", "node 3 comes twice"},
             {with("3 4 ", "3 5 "), "t.txt:7", "valid: 0 to 4"},
             {with("3 4 ", "3 2 "), "t.txt:7", "has a link on line 4 already"},
             {with("3 4 ", "3 3 "), "t.txt:7", "joined to itself"},
             {with("0 1 ", "4 1 "), "t.txt:3", "both hosts"},
             {with("25Gbps", "25"), "t.txt:4", "the rate of link 2"},
             {with("25Gbps", "fast"), "t.txt:4", "the rate of link 2 of 5: 'fast'"},
             {with("1000ns 0", "1000ns"), "t.txt:4", "the loss of link 2 of 5 is missing"},
             {with("0.01", "2"), "t.txt:5", "the loss of link 3"},
             {"4 2 2\n0 1\n0 2 1Gbps 1us 0\n1 3 1Gbps 1us 0\n", "t.txt:1",
              "no path from node 2 to node 3"}}) {
        write("t.txt", c[0]);
        for (std::size_t i = 1; i < c.size(); ++i) EXPECT_THAT(refusal(from_file), HasSubstr(c[i])) << c[0];
    }
}

TEST_F(Loader, TheShapeOfANetworkAndTheLinksThatFaultsNameAreChecked) {
    write("t.txt", topology);
    const std::string leaves = "network: {topology: leaf-spine, hosts: 16}\n";
    expect_refused({{"network: {topology: {format: hpcc}}", "network.topology.file", "is missing"},
                    {"network: {topology: {file: t.txt, format: htsim}}", "network.topology.format", "hpcc"},
                    {"network: {topology: {file: t.txt}, hosts: 4}", "network.hosts", "has 3 hosts"},
                    {"network: {topology: {file: t.txt}, rate: 100G}", "network.rate", "25Gbps"},
                    {"network: {topology: star, spines: 2}", "network.spines", "leaf-spine only"},
                    {"network: {topology: leaf-spine, leaves: 3}", "network.leaves", "too many"},
                    {"network: {topology: fat-tree, radix: 5}", "network.radix", "odd"},
                    {"network: {topology: fat-tree, radix: 4, hosts: 17}", "network.radix", "holds 16"},
                    {"network: {ecn_min: 1MB}", "network.ecn_min", "ecn_max"},
                    {leaves + "faults: [{link_down: [leaf0, spin1]}]", "did you mean 'spine1'"},
                    {leaves + "faults: [{link_down: [leaf0, leaf1]}]", "no link joins", "spine3"},
                    {leaves + "faults: [{link_down: [leaf0]}]", "two ends"},
                    {leaves + "faults: [{drop: {between: [leaf0, spine0], from: 1}}]", "probability alone"}});
    // The file's own lossy link comes first.
    const Scenario s =
        load(from_file + "faults: [{link_down: [0, switch3]}, {link_up: {between: [host2, 3]}}]");
    ASSERT_EQ(s.faults.size(), 4);
    EXPECT_EQ(std::tuple(s.faults[1].link, s.faults[2].link, s.faults[3].link), std::tuple(3U, 4U, 2U));
}

TEST_F(Loader, HpccsOwnTopologiesLoadAsTheyAre) {
    const std::string folder = RNICSIM_SOURCE_DIR "/../shared/samples/hpcc/";
    if (!std::filesystem::exists(folder)) GTEST_SKIP() << "other simulators' files are not at hand";
    const auto file = [&](const char* name) { return "network.topology.file=" + folder + name; };
    EXPECT_EQ(load(from_file, {file("topology.txt")}).hosts.size(), 65);
    const Scenario fat = load(from_file, {file("fat.txt")});
    EXPECT_EQ(fat.hosts.size(), 320);
    EXPECT_EQ(fat.network.layout->path(0, 319).links, 6);
}

TEST_F(Loader, ADcqcnPresetYieldsToTheKeysBesideIt) {
    const Scenario s = load(
        "network: {ecn: on}\nnic: {dcqcn: {gain: 50%, preset: paper}}\n"
        "hosts: {1: {nic: {dcqcn: {preset: vendor, enabled: off}}}}");
    const auto values = [&s](std::size_t host) {
        const nic::DcqcnConfig& c = s.hosts.at(host).nic.dcqcn;
        return std::tuple(c.enabled, c.gain, c.cnp_interval, c.additive_increase);
    };
    EXPECT_EQ(values(0), std::tuple(true, 0.5, 50us, 40'000'000U));
    EXPECT_EQ(values(1), std::tuple(false, 0.5, 4us, 5'000'000U));
}

TEST_F(Loader, PathMtuIsTheLargestThatLeaves96BytesForHeaders) {
    EXPECT_EQ(load("network: {mtu: 4192}\n" + stream("")).workloads[0].connection.mtu, 4096U);
    EXPECT_EQ(load("network: {mtu: 4191}\n" + stream("")).workloads[0].connection.mtu, 2048U);
    EXPECT_EQ(load("network: {mtu: 1500}\n" + stream("")).workloads[0].connection.mtu, 1024U);
}

TEST_F(Loader, FilesReadTheSameHoweverTheyWereSaved) {
    const std::string ascii = "network:\r\n  delay: 2us\r\n";
    std::string little = "\xff\xfe";
    std::string big = "\xfe\xff";
    for (const char c : ascii) {
        little += {c, '\0'};
        big += {'\0', c};
    }
    for (const std::string& text :
         {ascii, "\xef\xbb\xbf" + ascii, little, big, "network:\r  delay: 2\xb5s\r"s,
          "network.delay: 2 \u00b5s"s, "network:\n\u00a0\u00a0delay:\u00a02us"s,
          "{\n\t\"network\":{\n\t\t\"delay\":\"2us\"}\n}\n"s, "---\nnetwork:\n\t\n  delay:\t2us\t# x\n...\n"s,
          "network: {delay: 2us}\n---\n"s}) {
        EXPECT_EQ(load(text).network.delay, 2us) << text;
    }
}

TEST_F(Loader, OwnKeysWinOverMergedOnes) {
    const Scenario s =
        load("workloads:\n- &a {name: a, kind: BandWidth, size: 1, qps: 3}\n- {name: b, <<: *a, size: 2}");
    EXPECT_EQ(std::tuple(s.workloads.at(1).name, s.workloads[1].size, s.workloads[1].qps),
              std::tuple("b"s, 2U, 3U));
}

TEST_F(Loader, ProfileThenNicThenHostOverrideInTurn) {
    write("p.yaml", "pcie: {gen: 4, lanes: 8}\nmax_qps: 5\n");
    const Scenario s = load("nic: {pcie: {lanes: 4}, profile: p.yaml}\nhosts: {1: {nic: {pcie.gen: 5}}}");
    EXPECT_EQ(std::tuple(s.hosts[0].nic.pcie.gen, s.hosts[0].nic.pcie.lanes), std::tuple(4U, 4U));
    EXPECT_EQ(std::tuple(s.hosts[1].nic.pcie.gen, s.hosts[1].nic.pcie.lanes, s.hosts[1].nic.max_qps),
              std::tuple(5U, 4U, 5U));
    write("p.yaml", "\npcie: {gen: 9}\n");
    EXPECT_THAT(refusal("nic: {profile: p.yaml}"), HasSubstr("p.yaml:2: nic.pcie.gen"));
    write("p.yaml", "profile: p.yaml\n");
    EXPECT_THAT(refusal("nic: {profile: p.yaml}"), HasSubstr("cannot name another file"));
}

TEST_F(Loader, ARouteUsesTheFirstFamilyThatBothEndsHave) {
    const Scenario s =
        load("hosts: {0: {addresses: [192.0.2.1/24, 'fd00::1/64']}, 1: {addresses: [fd00::2]}}");
    EXPECT_EQ(wire::to_string(find_route(s.hosts[0], s.hosts[1]).value().source), "fd00::1");
}

TEST_F(Loader, AMistakeIsNamedWithFileLineKeyAndRemedy) {
    expect_refused({
        {"seed: 1\nnetwork:\n  rtae: 1G", "s.yaml:3: network.rtae", "did you mean 'rate'", "switch_delay"},
        {"rate: 1G", "s.yaml:1: rate", "network.rate"},
        {"seed: 1\nseed: 2", "s.yaml:2: seed", "repeated", "s.yaml:1"},
        {"nic: {pcie: {gen: 4}}\nnic.pcie.gen: 3", "s.yaml:2", "repeated"},
        {"hosts: {0: {}, 00: {}}", "repeated"},
        {"network:\n  delay: 1Gbps", "s.yaml:2: network.delay", "ns, us"},
        {"network:\n  delay:\nseed: 1", "s.yaml:2: network.delay", "no value"},
        {"network: {delay: 1,5us}", "comma"},
        {"network: {delay:1us}", "colon and a space"},
        {"network: [1]", "expected a map"},
        {"seed: [1]", "found a list"},
        {"hosts: 8", "network.hosts"},
        {"version: 2\nnew_key: 1", "s.yaml:1: version", "valid: 1"},
        {"nic: {profile: cx5-10g}", "did you mean 'cx5-100g'"},
        {"\nnic: {profile: none.yaml}", "s.yaml:2: nic.profile", "No such file"},
        {"workloads:\n- name: w\n  kind: latency\n  retry_count: 8", "s.yaml:4: workloads.w.retry_count",
         "0 to 7"},
        {"workloads: [{name: w}]", "workloads.w.kind", "bandwidth, latency, flows"},
        {"network:\n\trate: 1G", "s.yaml:2", "tab"},
        {"seed: 1\n---\nseed: 2", "s.yaml:3", "second"},
        {"seed: \"1\nfoo: 2\n", "never closed"},
        {"network: {rate: 1G\nseed: 1\n", "closing bracket", "s.yaml:1"},
        {"```yaml\nseed: 1\n```", "s.yaml:1", "code fence"},
        {"seed: !include x", "tag"},
        {"seed: 1\n\x04"
         "seed: 2",
         "s.yaml:2", "control character"},
        {"\"\\e[2J{}\": 1", "\\x1b[2J{}"},
        {",", "s.yaml:1"},
    });
}

TEST_F(Loader, ImpossibleCombinationsAreRefused) {
    expect_refused({
        {"network: {hosts: 3}", "network.hosts", "star"},
        {"hosts: {2: {}}", "hosts.2", "0 to 1"},
        {stream("to: 2"), "workloads.w.to", "0 to 1"},
        {stream("count: 1, duration: 1ms"), "exclude"},
        {stream("op: fetch-add, size: 4"), "w.size", "8 bytes"},
        {stream("op: read, inline: 8"), "w.inline"},
        {stream("inline: 993"), "992"},
        {stream("depth: 8, signal_every: 9"), "w.signal_every", "at least 9"},
        {stream("depth: 8, post_list: 9"), "w.post_list"},
        {stream("depth: 8, post_list: 5, signal_every: 6"), "at least 10"},
        {stream("threads: 2"), "w.threads"},
        {"network: {mtu: 1500}\n" + stream("mtu: 2048"), "w.mtu", "at most 1024"},
        {stream("max_rd_atomic: 17"), "at most 16"},
        {stream("op: read, max_rd_atomic: 0"), "at least 1"},
        {"nic: {max_qps: 5}\n" + stream("qps: 3, to: 0"), "6 QPs"},
        {stream("size: 1GiB, count: 9"), "8GiB", "payload: off"},
        {"payload: off\n" + stream("size: 1GiB, count: 65"), "64GiB"},
        {"workloads: [{kind: latency}, {kind: latency}]", "name of its own"},
        {"workloads: [{name: a.b, kind: latency}]", "result path"},
        {"workloads: [{kind: latency, depth: 2}]", "one message"},
        {"workloads: [{kind: latency, size: 0}]", "at least 1"},
        {"hosts: {0: {addresses: [10.0.0.2]}}", "host 1 has the address"},
        {"hosts: {0: {addresses: [10.0.0.9/33]}}", "0 to 32"},
        {"hosts: {0: {addresses: [224.0.0.1]}}", "unicast"},
        {"hosts: {0: {addresses: [fd00::1]}}\n" + stream(""), "family"},
        {"hosts: {1: {host: {driver: none}}}\n" + stream(""), "host 1", "builtin"},
        {"network: {hosts: 1}\n" + flows, "network.hosts"},
        {"faults: [{drop: {from: 2}}]", "faults[0].drop.from"},
        {"faults: [{at: 1us, link_down: 2}]", "faults[0].link_down"},
        {"faults: [{at: 1us}]", "does nothing"},
        {"faults: [{drop: {packets: [0]}}]", "from 1"},
    });
    for (const char* keys :
         {"depth: 8, post_list: 4, signal_every: 8", "size: 1GiB, count: 8", "inline: 992"}) {
        EXPECT_EQ(refusal(stream(keys)), "accepted");
    }
}

TEST_F(Loader, EachTypeOfQpRefusesWhatItCannotDo) {
    expect_refused({
        {stream("qp_type: uc, op: read"), "s.yaml:1: workloads.w.op", "send or write", "rc or xrc"},
        {stream("qp_type: uc, op: fetch-add"), "w.op", "send or write"},
        {stream("qp_type: ud, op: write"), "w.op", "give op send"},
        {stream("qp_type: ud, size: 1025, mtu: 1024"), "w.size", "at most 1024"},
        {"workloads: [{kind: flows, sizes: sizes.txt, qp_type: ud}]", "flows.sizes", "5000 bytes"},
        {stream("qp_type: uc, timeout: 0"), "w.timeout", "1 to 31"},
        {stream("qkey: 5"), "w.qkey", "qp_type ud"},
        {stream("qp_type: rd"), "w.qp_type", "rc, uc, ud, xrc"},
        {stream("roce_version: 3"), "w.roce_version", "1 to 2"},
    });
    const Workload datagrams = load(stream("qp_type: UD, mtu: 512")).workloads.at(0);
    EXPECT_EQ(std::tuple(datagrams.op, datagrams.size), std::tuple(Op::send, 512U));
}

TEST_F(Loader, PortsAndVlansHaveAddressesOfTheirOwn) {
    const std::string hosts =
        "nic: {ports: 2}\nhosts: {0: {vlans: [{id: 7, port: 2, addresses: [192.0.2.1, 192.0.2.3]}]},"
        " 1: {vlans: [{id: 7, port: 2, addresses: 192.0.2.2}]}}\n";
    const auto route = [&](const std::string& keys) {
        const Scenario s = load(hosts + stream(keys));
        const Route found = find_route(s.hosts[0], s.hosts[1], s.workloads.at(0).connection).value();
        return wire::to_string(found.source) + " " + wire::to_string(found.destination);
    };
    EXPECT_EQ(route("port: 1"), "10.0.0.1 10.0.0.2");
    EXPECT_EQ(route("port: 2"), "172.16.0.1 172.16.0.2");
    EXPECT_EQ(route("port: 2, vlan: 7"), "192.0.2.1 192.0.2.2");
    EXPECT_EQ(route("port: 2, vlan: 7, from_address: 192.0.2.3"), "192.0.2.3 192.0.2.2");
    expect_refused({
        {stream("port: 2"), "w.port", "nic.ports"},
        {hosts + stream("vlan: 7"), "s.yaml:3: workloads.w.vlan", "eth0, eth1, eth1.7"},
        {hosts + stream("from_address: 192.0.2.1"), "w.from_address", "10.0.0.1"},
        {"hosts: {0: {addresses: [fd00::1, 10.0.0.1]}}\n" + stream("from_address: 'fd00::1'"), "same family"},
        {"hosts: {0: {port2: {addresses: [192.0.2.1]}}}", "hosts.0.port2", "nic.ports"},
        {"hosts: {0: {vlans: [{id: 5}, {id: 5}]}}", "vlans[1].id", "eth0.5 already"},
        {"hosts: {0: {vlans: [{id: 4095}]}}", "1 to 4094"},
        {"hosts: {0: {vlans: [{addresses: [192.0.2.1]}]}}", "id: is missing"},
        {"nic: {gid_entries: 4}\nhosts: {0: {vlans: [{id: 5, addresses: [192.0.2.1]}]}}", "6 GIDs"},
        {"faults: [{link_down: {host: 0, port: 2}}]", "link_down.port", "nic.ports"},
        {"faults: [{drop: {probability: 1%, port: 2}}]", "drop.port", "nic.ports"},
    });
}

TEST_F(Loader, EventsAreRehearsedInOrderOfTime) {
    const Scenario s = load(R"(faults:
      - {at: 3us, remove_address: {host: 1, address: 192.0.2.1}}
      - {at: 2us, add_vlan: {host: 1, vlan: 9}, add_address: {host: 1, vlan: 9, address: 192.0.2.1/24}}
      - {at: 1us, command_error: {host: 0, skip: 2, status: bad_parameter}})");
    ASSERT_EQ(s.events.size(), 4);
    EXPECT_EQ(std::tuple(s.events[0].fault.count, s.events[0].fault.skip, s.events[0].fault.status),
              std::tuple(1U, 2U, 2));
    EXPECT_EQ(std::tuple(s.events[3].at, s.events[3].netdev.name()), std::tuple(Time(3us), "eth0.9"s));
    const std::string remove = "remove_address: {host: 0, address: 10.0.0.1}}";
    expect_refused({
        {"faults:\n- {at: 2us, " + remove + "\n- {at: 1us, " + remove,
         "s.yaml:2: faults[0].remove_address.address", "at 2us"},
        {"hosts: {0: {addresses: [fd00::1]}}\nfaults: [{netdev_down: 0}, {remove_address: {host: 0, address: "
         "'fd00::1'}}]",
         "does not have fd00::1"},
        {"faults: [{add_address: {host: 0, address: 10.0.0.2}}]", "host 1 has the address"},
        {"faults: [{add_address: {host: 0, vlan: 3, address: 192.0.2.1}}]", "add_address.vlan", "no VLAN 3"},
        {"faults: [{add_address: {address: 192.0.2.1}}]", "add_address.host: is missing"},
        {"faults: [{add_address: 192.0.2.1}]", "host, port, vlan, address"},
        {"faults: [{add_vlan: {host: 0, vlan: 3}}, {add_vlan: {host: 0, vlan: 3}}]", "faults[1]", "already"},
        {"faults: [{remove_vlan: {host: 0, vlan: 0}}]", "1 to 4094"},
        {"faults: [{set_mac: {host: 0, mac: '01:00:5e:00:00:01'}}]", "unicast"},
        {"faults: [{add_vlan: {host: 0, vlan: 3}, netdev_down: 0, netdev_up: {host: 0, vlan: 3}}]",
         "eth0 of host 0 is down"},
        {"faults: [{function_reset: 2}]", "faults[0].function_reset", "0 to 1"},
        {"faults: [{netdev_up: {host: 0, port: 2}}]", "nic.ports"},
        {"faults: [{command_error: {host: 0, status: ok}}]", "no-resources"},
        {"faults: [{drop: 1}]", "faults[0].drop", "100%"},
    });
}

TEST_F(Loader, AProfileFileGivesTheDefaultRate) {
    write("fast.yaml", "rate: 200Gbps\npcie: {gen: 4}\n");
    EXPECT_EQ(load("nic: {profile: fast.yaml}").network.rate, 200'000'000'000);
    EXPECT_EQ(load("nic: {profile: fast.yaml}\nnetwork: {rate: 25G}").network.rate, 25'000'000'000);
    write("fast.yaml", "\nrate: quick\n");
    EXPECT_THAT(refusal("nic: {profile: fast.yaml}"), HasSubstr("fast.yaml:2"));
}

TEST_F(Loader, HarmlessSpellingsPass) {
    EXPECT_EQ(refusal("nic: {transport: RoCE, ece: []}\nnetwork: {ecn: off}\n" +
                      stream("qp_type: RC, connect: manual")),
              "accepted");
}

TEST_F(Loader, FilesBeyondTheLimitsAreRefused) {
    std::string laughs = "a0: &a0 [x, x]\n";
    for (int i = 1; i < 28; ++i) {
        const std::string last = "*a" + std::to_string(i - 1);
        laughs += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" + last + ", " + last + "]\n";
    }
    expect_refused({{laughs, "aliases"},
                    {"a: &a [*a]", "alias"},
                    {"a: " + std::string(500'000, '['), "limit of 32"},
                    {"#" + std::string(1 << 20, 'x'), "1MiB"}});
    EXPECT_THROW(load_file("/dev/zero"), InputError);
    EXPECT_THROW(load_file(directory), InputError);
}

TEST_F(Loader, OverridesEditTheScenarioAndTakeTheBlame) {
    const std::string text = stream("count: 5") + "expect: {workloads.w.messages: {min: 1, max: 9}}";
    const Scenario s = load(text, {"workloads.w.duration=1ms", "nic.pcie={gen: 4}", "faults.0.drop=1%",
                                   "workloads.w.warmup=2us", "expect.workloads.w.messages.max=7"});
    EXPECT_EQ(std::tuple(s.workloads[0].count, s.workloads[0].duration, s.workloads[0].warmup_time),
              std::tuple(0UL, Time(1ms), Time(2us)));
    EXPECT_EQ(s.hosts[0].nic.pcie.gen, 4U);
    EXPECT_EQ(s.faults.at(0).probability, 0.01);
    EXPECT_EQ(std::tuple(s.expectations.at(0).min, s.expectations[0].max), std::tuple(1.0, 7.0));
    EXPECT_THAT(refusal(text, {"workloads.x.size=1"}),
                AllOf(HasSubstr("--set 'workloads.x.size=1'"), HasSubstr("'w'")));
    EXPECT_THAT(refusal(stream("signal_every: 9"), {"workloads.w.depth=4"}),
                HasSubstr("--set 'workloads.w.depth=4'"));
    EXPECT_THAT(refusal(text, {"seed"}), HasSubstr("KEY=VALUE"));
    EXPECT_THAT(refusal(text, {"seed="}), HasSubstr("no value"));
}

TEST_F(Loader, FaultsSelectByShareOrByMatch) {
    const Scenario s = load(
        "faults: [{drop: {from: 0, packets: [3, 7]}}, {reorder: {probability: 2%, delay: 5us}}, {at: 50us, "
        "link_down: 1}]");
    EXPECT_THAT(s.faults.at(0).match.value().packets, testing::ElementsAre(3, 7));
    EXPECT_EQ(std::tuple(s.faults.at(1).match.has_value(), s.faults[1].probability, s.faults[1].delay),
              std::tuple(false, 0.02, Time(5us)));
    EXPECT_EQ(std::tuple(s.faults.at(2).kind, s.faults[2].at, s.faults[2].host),
              std::tuple(fabric::FaultKind::link_down, Time(50us), 1U));
}

TEST_F(Loader, OnlyResultsThatCanExistCanBeExpected) {
    const std::string start = stream("") + "expect:\n  ";
    expect_refused({{start + "workloads.x.bytes: 1", "s.yaml:3", "'w'"},
                    {start + "workloads.w.goodput: 1", "goodput_gbps"},
                    {start + "workloads.w.errors.RETRY_ERR: 1", "RETRY_EXC_ERR"},
                    {start + "workloads.w.latency_ns: {min: 1}", "p99"},
                    {start + "totals.data_packets.x: 1", "nothing under"},
                    {start + "totals.data_packets: {min: 2, max: 1}", "above max"},
                    {start + "totals.data_packets: {mni: 2}", "'min'"},
                    {start + "workloads.w.goodput_gbps: 90Gbps", "unit is in its name"}});
    const Scenario s =
        load(start + "workloads.w.errors: {RETRY_EXC_ERR: 1}\n  workloads.w.latency_ns.max: {max: 9}");
    EXPECT_EQ(s.expectations.at(0).path, "workloads.w.errors.RETRY_EXC_ERR");
    EXPECT_EQ(std::tuple(s.expectations.at(1).min, s.expectations[1].max), std::tuple(std::nullopt, 9.0));
}

TEST_F(Loader, ADistributionReadsTheSameHoweverItWasKept) {
    const std::vector<std::pair<std::uint64_t, double>> clean = {{0, 0}, {1000, 0.123}, {5000, 1}};
    for (const char* text :
         {"0 0\n1000 12.3\n5000 100", "\ufeff0\t0\r\n\r\n1000\t12.3\r\n5000\t100\r\n",
          "size,cdf\n0,0\n1000, 12.3\n\"5000\",\"100\"\n,\n", "# x\n0;0%\n1e3;12.3 % # y\n5kB;100%\n",
          "0 0\n1000 12.3 mice, up to 1 kB\n5000 100 <- all\n",
          "0 0\n1000 0.123\n5000 1.0\n\nMeasured in 2010.\n3 racks were used\n"}) {
        write("sizes.txt", text);
        std::vector<std::pair<std::uint64_t, double>> points;
        const Scenario s = load(flows);
        for (const SizePoint& point : s.workloads[0].sizes)
            points.emplace_back(point.bytes, point.cumulative);
        EXPECT_EQ(points, clean) << text;
    }
}

TEST_F(Loader, ADoubtfulDistributionIsRefusedWithItsLine) {
    for (const Strings& c : std::vector<Strings>{{"0 0\n10 50\n20 97", ":3", "must be 100"},
                                                 {"0 0\n30 50\n20 100", ":3", "size falls"},
                                                 {"0 0\n10 50\n20 40\n30 100", ":3", "share falls"},
                                                 {"0 0\n1,000 50\n2000 100", ":2", "comma"},
                                                 {"0;0\n10;97,5\n20;100", ":2", "comma"},
                                                 {"0 0\n10 1 50\n20 100", ":2", "3 values"},
                                                 {"0 0\n10 1 S0\n20 100", ":2", "3 values"},
                                                 {"0 0\nl0 50\n20 100", ":2", "not a size"},
                                                 {"0 0\nand so on\n20 100", ":2", "between the points"},
                                                 {"0 0\n50 2000", ":2", "above 100"},
                                                 {"0 0\n3e9 100", ":2", "2GiB"},
                                                 {"nothing", "", "no points"}}) {
        write("sizes.txt", c[0]);
        EXPECT_THAT(refusal(flows), AllOf(HasSubstr("sizes.txt" + c[1]), HasSubstr(c[2])));
    }
}

}  // namespace
}  // namespace rnicsim::scenario
