// HPCC's topology files: the numbers of nodes, switches and links; the switches; then each link's two nodes,
// rate, delay and loss. Line breaks mean nothing, and what follows the last link is not read.
#include <fmt/core.h>

#include <algorithm>

#include "model/params/text.h"
#include "testbench/fabric/config/routes.h"
#include "testbench/scenario/network.h"

namespace rnicsim::scenario {
namespace {

using fabric::Graph;

constexpr std::uint32_t most_hosts = 1024;
constexpr std::uint32_t most_switches = 2048;
constexpr std::uint32_t most_links = 32768;

bool is_number(std::string_view word) {
    return word.find_first_not_of("0123456789") == std::string_view::npos;
}

class WordStream {
public:
    WordStream(std::string_view text, const Where& source, std::string_view key)
        : source_(source), key_(key) {
        for (std::size_t line = 1; !text.empty(); ++line) {
            std::string_view rest = take_line(text);
            rest = rest.substr(0, std::min(rest.find('#'), rest.find("//")));
            while (!rest.empty()) {
                const std::size_t end = std::min(rest.find_first_of(" \t,;\""), rest.size());
                if (end != 0) words_.push_back({rest.substr(0, end), line});
                rest.remove_prefix(std::min(end + 1, rest.size()));
            }
        }
    }

    std::size_t line() const { return line_; }

    // Gives the next word to the parser, and blames its line for a ValueError.
    template <class Parser>
    auto read(std::string_view what, Parser parser, bool unit = false) {
        if (next_ == words_.size()) refuse(fmt::format("the file ends before {}", what));
        line_ = words_[next_].line;
        std::string word(words_[next_++].text);
        try {
            // "100 Gbps"
            if (unit && !params::has_unit(word) && starts_with_letter(0)) word += words_[next_++].text;
            return parser(word);
        } catch (const params::ValueError& error) {
            refuse(fmt::format("{}: {}", what, error.what()));
        }
    }

    // Whether the word that far ahead is on the present line, and no number.
    bool starts_with_letter(std::size_t ahead) const {
        const std::size_t index = next_ + ahead;
        return index < words_.size() && words_[index].line == line_ && is_text(words_[index].text);
    }
    bool is_number_here(std::size_t ahead) const {
        const std::size_t index = next_ + ahead;
        return index < words_.size() && words_[index].line == line_ && is_number(words_[index].text);
    }

    // A title, or a remark behind a record. A line of text elsewhere may be a damaged record, and is refused.
    void skip_title() {
        while (next_ < words_.size() && is_text(words_[next_].text)) {
            line_ = words_[next_].line;
            skip_remark();
        }
    }
    void skip_remark() {
        if (!starts_with_letter(0)) return;
        while (next_ < words_.size() && words_[next_].line == line_) ++next_;
    }

    [[noreturn]] void refuse(std::string_view message) const { refuse(line_, message); }
    [[noreturn]] void refuse(std::size_t line, std::string_view message) const {
        fail(source_.at_line(line), key_, message);
    }

private:
    struct Word {
        std::string_view text;
        std::size_t line;
    };

    static bool is_text(std::string_view word) {
        return word.substr(0, 2).find_first_of("0123456789") == std::string_view::npos ||
               word.find_first_of("0123456789+-.") != 0;
    }

    const Where& source_;
    std::string_view key_;
    std::vector<Word> words_;
    std::size_t next_ = 0;
    std::size_t line_ = 0;
};

class TopologyReader {
public:
    explicit TopologyReader(WordStream words) : words_(std::move(words)) {}

    TopologyFile read() && {
        read_counts();
        read_switches();
        std::vector<Record> trunks;
        for (std::uint32_t i = 0; i < links_; ++i) {
            Record record = read_link(i);
            if (record.link.a > record.link.b) std::swap(record.link.a, record.link.b);
            if (!graph().is_host(record.link.a)) {
                trunks.push_back(record);
            } else {
                plug(record);
            }
        }
        for (std::uint32_t host = 0; host < graph().hosts; ++host) {
            if (plugs_[host].line == 0) {
                words_.refuse(first_line_,
                              fmt::format("node {} is no switch, and none of the {} links joins it",
                                          graph().file_nodes[host], links_));
            }
            add(plugs_[host]);
        }
        for (const Record& record : trunks) add(record);
        check_paths();
        return std::move(file_);
    }

private:
    struct Record {
        Graph::Link link;
        double loss = 0;
        std::size_t line = 0;
    };

    Graph& graph() { return file_.graph; }

    std::uint32_t read_count(std::string_view what, std::uint32_t least, std::uint32_t most) {
        const std::uint64_t count = words_.read(what, params::parse_integer);
        if (count < least || count > most)
            words_.refuse(fmt::format("{} is {}; valid: {} to {}", what, count, least, most));
        return static_cast<std::uint32_t>(count);
    }

    void read_counts() {
        words_.skip_title();
        nodes_ = read_count("the number of nodes", 1, most_hosts + most_switches);
        first_line_ = words_.line();
        if (words_.is_number_here(3) && words_.starts_with_letter(4))
            words_.refuse(
                "six values make this one of SimAI's files; HPCC's start with nodes, switches and links");
        switches_ = read_count("the number of switches", 0, std::min(nodes_ - 1, most_switches));
        links_ = read_count("the number of links", 1, most_links);
        graph().hosts = nodes_ - switches_;
        if (graph().hosts > most_hosts)
            words_.refuse(fmt::format("{} hosts are too many; the limit is {}", graph().hosts, most_hosts));
        if (switches_ == 0 && nodes_ != 2) words_.refuse("without a switch there must be 2 nodes");
        words_.skip_remark();
    }

    void read_switches() {
        std::vector<bool> is_switch(nodes_);
        for (std::uint32_t i = 0; i < switches_; ++i) {
            const std::uint32_t node =
                read_count(fmt::format("switch {} of {}", i + 1, switches_), 0, nodes_ - 1);
            if (is_switch[node]) {
                words_.refuse(fmt::format("node {} comes twice among the {} switches that line {} announces",
                                          node, switches_, first_line_));
            }
            is_switch[node] = true;
        }
        words_.skip_remark();
        node_of_.resize(nodes_);
        for (const bool switches : {false, true}) {
            for (std::uint32_t number = 0; number < nodes_; ++number) {
                if (is_switch[number] != switches) continue;
                node_of_[number] = static_cast<std::uint32_t>(graph().file_nodes.size());
                graph().file_nodes.push_back(number);
                if (switches) graph().switches.push_back({fmt::format("switch{}", number)});
            }
        }
        plugs_.resize(graph().hosts);
    }

    Record read_link(std::uint32_t index) {
        const auto part = [&](std::string_view name) {
            return fmt::format("the {} of link {} of {}", name, index + 1, links_);
        };
        Record record;
        params::Parameters values;
        values.rate("rate", record.link.rate, {"1Mbps", "1Mbps", "3200Gbps"});
        values.time("delay", record.link.delay, {"0", "0", "100ms"});
        record.link.a = node_of_[read_count(part("first node"), 0, nodes_ - 1)];
        record.line = words_.line();
        record.link.b = node_of_[read_count(part("second node"), 0, nodes_ - 1)];
        words_.read(part("rate"), values.find("rate")->set, true);
        words_.read(part("delay"), values.find("delay")->set, true);
        const std::size_t delay_line = words_.line();
        record.loss = words_.read(part("loss"), [&](const std::string& word) {
            // Otherwise the next link's first node would pass for it.
            if (delay_line == record.line && words_.line() != delay_line && words_.is_number_here(0) &&
                !words_.is_number_here(1) && !words_.is_number_here(2)) {
                words_.refuse(record.line, fmt::format("{} is missing; give 0 for none", part("loss")));
            }
            return params::parse_fraction(word);
        });
        words_.skip_remark();
        if (record.link.a == record.link.b)
            words_.refuse(record.line,
                          fmt::format("node {} is joined to itself", graph().file_nodes[record.link.a]));
        return record;
    }

    void plug(const Record& record) {
        const Graph::Link& link = record.link;
        if (plugs_[link.a].line != 0) {
            words_.refuse(
                record.line,
                fmt::format("node {} is a host and has a link on line {} already; a host can have only one",
                            graph().file_nodes[link.a], plugs_[link.a].line));
        }
        plugs_[link.a] = record;
        if (!graph().is_host(link.b)) return;
        if (switches_ != 0) {
            words_.refuse(record.line, fmt::format("nodes {} and {} are both hosts; one must be a switch",
                                                   graph().file_nodes[link.a], graph().file_nodes[link.b]));
        }
        plugs_[link.b] = {{link.b, link.a, link.rate, link.delay}, record.loss, record.line};
    }

    void add(const Record& record) {
        graph().add(record.link);
        file_.losses.push_back(record.loss);
    }

    void check_paths() {
        if (switches_ == 0) return;
        const fabric::Routes routes(graph());
        const std::uint32_t first = graph().switch_of_host(0);
        for (std::uint32_t host = 1; host < graph().hosts; ++host) {
            if (graph().switch_of_host(host) == first || !routes.ports(first, host).empty()) continue;
            words_.refuse(first_line_, fmt::format("the {} links leave no path from node {} to node {}",
                                                   links_, graph().file_nodes[0], graph().file_nodes[host]));
        }
    }

    WordStream words_;
    std::size_t first_line_ = 0;
    std::uint32_t nodes_ = 0;
    std::uint32_t switches_ = 0;
    std::uint32_t links_ = 0;
    std::vector<std::uint32_t> node_of_;  // by the file's number
    std::vector<Record> plugs_;           // by host
    TopologyFile file_;
};

}  // namespace

TopologyFile parse_hpcc_topology(std::string_view text, const Where& source, std::string_view key) {
    return TopologyReader(WordStream(text, source, key)).read();
}

}  // namespace rnicsim::scenario
