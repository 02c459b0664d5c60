// Our driver's answers to the tables in kernel/, against those that Linux gave.
#include <arpa/inet.h>
#include <rnicsim/driver.h>
#include <rnicsim/rdma/iw_cm.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <sstream>

#include "cm/tests/simulation.h"

namespace rnicsim::cm_test {
namespace {

Host* side = nullptr;

void side_settle() {
    side->driver()->settle();
    side->sleep(1ms);
}

void side_parse_ipv6(const char* text, u8* bytes) { EXPECT_EQ(inet_pton(AF_INET6, text, bytes), 1) << text; }
void side_format_ipv6(const u8* bytes, char* text, socklen_t room) { inet_ntop(AF_INET6, bytes, text, room); }
net_device* side_netdev(const char* name) { return side->netdev(name); }
const char* side_name(const net_device* netdev) { return netdev->name.c_str(); }
net_device* side_read_netdev(const ib_gid_attr* attr) { return rdma_read_gid_attr_ndev_rcu(attr); }
int side_state(const iw_cm_id* id) { return rnic_iw_cm_state(id); }

const char* side_name_of_index(u32 index) {
    for (const net_device* netdev : side->driver()->net().netdevs()) {
        if (netdev->ifindex == static_cast<int>(index)) return side_name(netdev);
    }
    return "none";
}

}  // namespace

#include "cm/tests/kernel/calls.h"

namespace {

// The few forms of `ip` that the tables use.
void change_netdevs(const std::string& command) {
    std::istringstream in(command);
    const Lines word{std::istream_iterator<std::string>(in), {}};
    const std::string action = word.at(1) + " " + word.at(2);
    if (action == "address add") {
        // Not Host::add_address, which takes an address back if the table is full.
        const std::string text = word.at(3).substr(0, word.at(3).find('/'));
        IpAddress address{};
        side_parse_ipv6((text.find(':') == std::string::npos ? "::ffff:" + text : text).c_str(),
                        address.data());
        EXPECT_EQ(side->driver()->net().add_address(*side->netdev(word.at(5)), address), 0);
    } else if (action == "address delete") {
        side->remove_address(word.at(3), word.at(5));
    } else if (action == "link add" && word.back() == "macvlan") {
        side->add_macvlan(word.at(4), word.at(6), word.at(8));
    } else if (action == "link add") {
        side->add_vlan(word.at(4), std::stoi(word.back()));
    } else if (action == "link delete") {
        side->remove_netdev(word.at(3));
    } else if (word.at(4) == "address") {
        side->set_mac(word.at(3), word.at(5));
    } else {
        side->set_up(word.at(3), word.at(4) == "up");
    }
}

std::string text_of(const std::string& path) {
    std::ifstream file(RNICSIM_SOURCE_DIR "/" + path);
    return {std::istreambuf_iterator<char>(file), {}};
}

struct Row {
    int line = 0;
    std::string call;
    std::string linux_answer;
    std::string own_answer;
    std::string difference;  // its name in the manual
};

// "CALL -> ANSWER", and beneath it where ours differs "    (NAME) -> ANSWER".
std::vector<Row> rows_of(const std::string& table) {
    std::vector<Row> rows;
    std::istringstream in(text_of("cm/tests/kernel/" + table));
    int line = 0;
    for (std::string text; ++line, std::getline(in, text);) {
        if (text.empty() || text[0] == '#') continue;
        const std::size_t arrow = std::min(text.find(" -> "), text.size());
        const std::string left = text.substr(0, arrow);
        const std::string right = text.substr(std::min(arrow + 4, text.size()));
        if (left.starts_with("    (") && !rows.empty()) {
            rows.back().difference = left.substr(5, left.size() - 6);
            rows.back().own_answer = right;
        } else {
            rows.push_back({line, left, right, right});
        }
    }
    return rows;
}

class Kernel : public Simulation {
protected:
    Kernel() {
        scenario = R"(hosts: {0: {addresses: [192.0.2.1/24, "2001:db8::1/64"]}})";
        final_warnings = testing::_;  // each refusal has one
    }

    void compare(const std::string& table) {
        const std::vector<Row> rows = rows_of(table);
        const std::string manual = text_of("docs/kernel.md");
        ASSERT_FALSE(rows.empty());
        run([&] {
            side = &host(0);
            begin_calls(side->device());
            for (const Row& row : rows) {
                SCOPED_TRACE(table + ":" + std::to_string(row.line) + ": " + row.call);
                if (row.call.starts_with("ip ")) change_netdevs(row.call);
                std::string line = row.call;
                EXPECT_STREQ(answer_to(line.data()), row.own_answer.c_str());
                if (row.difference.empty()) continue;
                EXPECT_NE(row.own_answer, row.linux_answer);
                EXPECT_NE(manual.find("| " + row.difference + " |"), std::string::npos)
                    << "docs/kernel.md does not list " << row.difference;
            }
        });
    }
};

TEST_F(Kernel, TheGidTableAnswersAsLinuxDid) {
    overrides = {"nic.ports=2", "hosts.0.port2.addresses=[]", "nic.gid_entries=16"};
    compare("gid-table.txt");
}

TEST_F(Kernel, IwCmAnswersAsLinuxDid) {
    overrides = {"nic.transport=iwarp", "nic.max_rd_atomic=128"};
    compare("iw-cm.txt");
}

}  // namespace
}  // namespace rnicsim::cm_test
