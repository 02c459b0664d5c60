// The keys of kind random, and which of its choices go together.
#include "testbench/scenario/mix.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/params/text.h"
#include "testbench/scenario/sections.h"

namespace rnicsim::scenario {
namespace {

constexpr std::uint64_t most_planned_bytes = std::uint64_t{256} << 20;

// To name what is wanted leaves out the rest; to name only what is not wanted keeps the rest.
void read_group(const Node& node, WeightGroup& group) {
    std::vector<WeightGroup::Entry> given = group.entries;
    params::Parameters parameters;
    for (WeightGroup::Entry& entry : given)
        parameters.integer(entry.name, entry.weight, {"0", "0", "1000000"});
    read_keys(node, parameters);
    const auto wanted = [](const WeightGroup::Entry& entry) { return entry.weight != 0; };
    if (std::any_of(given.begin(), given.end(), wanted)) {
        group.entries = given;
        return;
    }
    for (WeightGroup::Entry& entry : group.entries) {
        if (node.find(entry.name) != nullptr) entry.weight = 0;
    }
    if (std::none_of(group.entries.begin(), group.entries.end(), wanted))
        node.fail("every weight is 0, which leaves nothing to draw; give one of them 1 or more");
}

}  // namespace

Mix::Mix()
    : op{{"op",
          "The operation of each work request",
          {{"send", 3},
           {"send-imm", 2},
           {"write", 3},
           {"write-imm", 2},
           {"read", 3},
           {"fetch-add", 2},
           {"compare-swap", 2},
           {"atomic-write", 1},
           {"flush", 1},
           {"bind", 2}}}},
      size{{"size",
            "The length of each message",
            {{"zero", 1}, {"tiny", 2}, {"small", 4}, {"boundary", 4}, {"large", 3}}}},
      alignment{{"alignment",
                 "Where each buffer starts",
                 {{"byte", 4}, {"word", 1}, {"line", 1}, {"page", 1}, {"straddle", 1}}}},
      qp_type{{"qp_type", "The service of each connection", {{"rc", 6}, {"uc", 1}, {"ud", 1}, {"xrc", 2}}}},
      state{{"state",
             "How the state of each connection's QPs is changed",
             {{"none", 4}, {"drain", 2}, {"error", 2}, {"reset", 1}}}},
      address{{"address",
               "How the hosts' addresses change with each connection",
               {{"none", 6}, {"add", 1}, {"fresh", 1}}}},
      ece{{"ece",
           "The ECE options that each connection asks for",
           {{"none", 4}, {"selective-repeat", 2}, {"multipath", 1}, {"delay-cc", 1}}}},
      error{{"error",
             "The error that ends each connection",
             {{"none", 10},
              {"local-key", 3},
              {"remote-key", 1},
              {"remote-range", 1},
              {"remote-rights", 1},
              {"misaligned-atomic", 1},
              {"receive-key", 1},
              {"short-receive", 1},
              {"no-receive", 1},
              {"dead-peer", 1},
              {"lost-address", 1}}}} {}

bool Mix::allows(QpType type, Op value) const {
    if (iwarp && (type != QpType::rc || among(value, {Op::send_imm, Op::atomic_write, Op::flush})))
        return false;
    if (among(value, {Op::send, Op::send_imm})) return true;
    if (among(value, {Op::write, Op::write_imm, Op::bind})) return type != QpType::ud;
    if (among(value, {Op::atomic_write, Op::flush})) return can_read && type == QpType::rc;
    return can_read && is_reliable(type);
}

bool Mix::allows(QpType /*type*/, State value) const {
    // On iWARP SQD closes the connection, and a QP that has failed stays in ERR.
    return !iwarp || !among(value, {State::drain, State::reset});
}

bool Mix::allows(QpType type, Error value, Op victim) const {
    if (!allows(type, victim) || victim == Op::bind) return false;
    if (value == Error::local_key) return !among(victim, {Op::atomic_write, Op::flush});
    const bool atomic = among(victim, {Op::fetch_add, Op::compare_swap});
    const bool sends = among(victim, {Op::send, Op::send_imm});
    const bool bad_key = among(value, {Error::remote_key, Error::remote_range, Error::remote_rights});
    // There a SEND or WRITE has completed before the peer has looked at it.
    if (iwarp) return bad_key && (atomic || victim == Op::read);
    if (!is_reliable(type)) return false;
    if (bad_key) return !sends;
    if (value == Error::misaligned_atomic) return atomic;
    if (among(value, {Error::receive_key, Error::short_receive})) return sends;
    if (value == Error::no_receive) return sends || victim == Op::write_imm;
    return value != Error::none && times_out;
}

bool Mix::allows(QpType type) const {
    return !op.possible([&](Op value) { return allows(type, value); }).empty();
}

bool Mix::allows(QpType type, Error value) const {
    return value == Error::none ||
           !op.possible([&](Op victim) { return allows(type, value, victim); }).empty();
}

void declare_mix(params::Parameters& p, Workload& w) {
    p.integer("count", w.count, {"1000", "1", "1e12", "Operations, over all connections", ""});
    p.size("size", w.size, {"16KiB", "8", "16MiB", "The largest message", ""});
    p.integer("depth", w.depth, {"24", "1", "1024", "The most operations on one connection", ""});
    p.integer("qps", w.qps, {"4", "1", "64", "Connections at a time", ""});
    Mix defaults;
    for (const WeightGroup* group : defaults.groups()) {
        std::vector<std::string> weights;
        for (const WeightGroup::Entry& entry : group->entries)
            weights.push_back(fmt::format("{}: {}", entry.name, entry.weight));
        declare_structure(p, fmt::format("weights.{}", group->key), "map", params::join(weights),
                          "0 to 1000000 each", group->help);
    }
}

void read_mix(const Node& node, const Scenario& scenario, Workload& w) {
    const auto mix = std::make_shared<Mix>();
    const Node* weights = node.find("weights");
    for (WeightGroup* group : mix->groups()) {
        const Node* given = weights != nullptr ? weights->find(group->key) : nullptr;
        if (given == nullptr) continue;
        if (among<std::string_view>(group->key, {"qp_type", "ece"}) && node.find(group->key) != nullptr) {
            conflict(node, {group->key},
                     fmt::format("fixes what weights.{} would draw; give one of the two", group->key));
        }
        read_group(*given, *group);
    }
    if (node.find("qkey") != nullptr)
        conflict(node, {"qkey"}, "each connection draws its own; remove the key");
    if (node.find("qp_type") != nullptr) mix->qp_type.only(w.connection.type);
    mix->iwarp = scenario.hosts[w.from].nic.speaks_iwarp();
    mix->can_read = w.connection.max_rd_atomic != 0;
    mix->times_out = w.connection.timeout != 0;
    mix->lossy = !scenario.faults.empty() || !scenario.network.pfc;
    mix->draws_mtu = node.find("mtu") == nullptr;

    const std::vector<QpType> types = mix->qp_type.possible([&](QpType type) { return mix->allows(type); });
    if (types.empty()) {
        conflict(node, {"weights", "qp_type", "max_rd_atomic"},
                 fmt::format("none of these QP types can do any of these operations{}; give a weight to send "
                             "and to rc",
                             mix->iwarp ? " on iWARP" : ""));
    }
    if (!mix->times_out && !std::all_of(types.begin(), types.end(), is_reliable)) {
        conflict(
            node, {"timeout"},
            "with timeout 0 UC and UD would wait for a lost message for ever; give 1 to 31, or qp_type rc");
    }
    if (std::uint64_t{w.size} * w.depth * w.qps > most_planned_bytes) {
        conflict(node, {"size", "depth", "qps"},
                 fmt::format("size x depth x qps is more than the limit of {}; lower one of them",
                             params::format_size(most_planned_bytes)));
    }
    w.mix = mix;
}

}  // namespace rnicsim::scenario
