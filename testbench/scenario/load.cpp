#include <fmt/core.h>
#include <rnicsim/testbench.h>

#include <cstring>

#include "model/params/text.h"
#include "testbench/scenario/sections.h"
#include "testbench/scenario/settings.h"

namespace rnicsim::scenario {
namespace {

void check_version(std::string_view text) {
    if (params::parse_integer(text) == 1) return;
    throw params::ValueError(
        fmt::format("{} is not a scenario version that this rnicsim reads; valid: 1", params::quote(text)));
}

void declare_top_level(params::Parameters& p, Scenario& scenario) {
    p.add({"version", "integer", "1", "1", "Version of the scenario format", "", check_version});
    p.integer("seed", scenario.seed, {"1", "", "", "Seeds every random choice", ""});
    p.choice(
        "payload", scenario.payload, {{"verify", Payload::verify}, {"off", Payload::off}},
        {"verify", "", "", "Move real bytes and check them, or only lengths; the timing is the same", ""});
}

// YAML 1.1 tools read `off` as a flag and write it back as `false`.
void restore_payload_off(Node& root) {
    Node* payload = root.find("payload");
    if (payload != nullptr && params::lower(payload->text) == "false") payload->text = "off";
}

Node read_tree(std::string_view bytes, const Where& source, const LoadOptions& options) {
    Node root = parse_yaml(decode(bytes, source), source);
    if (root.type == Node::Type::empty) root = {.type = Node::Type::map, .where = source.at_line(1)};
    root.map("a scenario, which is a map with keys such as network and workloads");
    expand_dotted_keys(root);
    for (const std::string& assignment : options.overrides) apply_override(root, assignment);
    restore_payload_off(root);
    assign_paths(root);
    return root;
}

// The usual advice, to raise network.hosts, does not hold for a link to the outside.
void read_all_workloads(const Node& workloads, Files& files, Scenario& scenario) {
    try {
        read_workloads(workloads, files, scenario);
    } catch (const InputError& error) {
        if (!scenario.network.external || std::strstr(error.what(), "network.hosts") == nullptr) throw;
        workloads.fail(
            "with network.external there is only host 0, and a workload can only loop back (from: 0, to: 0); "
            "to talk to the outside, run a program with rnicsim exec");
    }
}

Scenario load(std::string_view bytes, const Where& source, const std::filesystem::path& base,
              const LoadOptions& options) {
    const Node root = read_tree(bytes, source, options);
    // A later version's keys would otherwise be reported as unknown.
    if (const Node* version = root.find("version"))
        blame(*version, [&] { check_version(version->scalar("1")); });

    Scenario scenario;
    params::Parameters parameters;
    declare_top_level(parameters, scenario);
    for (const char* section : {"nic", "host", "hosts", "network", "workloads", "faults", "expect", "vary"}) {
        parameters.add({section});
    }
    read_keys(root, parameters);

    Files files(base);
    const HostSetup shared = read_machines(root, files, scenario);
    if (scenario.network.external && scenario.payload == Payload::off)
        root.find("payload")->fail("the peer of network.external needs real bytes; use verify");
    if (const Node* faults = root.find("faults")) read_faults(*faults, scenario);
    const Node* workloads = root.find("workloads");
    if (workloads != nullptr) read_all_workloads(*workloads, files, scenario);
    if (options.require_workloads && scenario.workloads.empty()) {
        fail(workloads != nullptr ? workloads->where : root.where, "workloads",
             "there is nothing to run; add one, as in 'workloads: [{name: stream, kind: bandwidth}]'");
    }
    if (const Node* expect = root.find("expect")) read_expectations(*expect, scenario);
    if (const Node* vary = root.find("vary")) {
        for (const Node* item : vary->items("a list of lines like '- workloads.stream.size=4KiB,64KiB'"))
            scenario.vary.push_back(item->scalar("KEY=A,B,C"));
    }
    scenario.input_files = files.all_read();
    scenario.settings = settings_in_force(root, parameters, scenario, shared);
    return scenario;
}

}  // namespace

Scenario load_file(const std::filesystem::path& path, const LoadOptions& options) {
    std::string bytes;
    try {
        bytes = read_file(path);
    } catch (const params::ValueError& error) {
        fail({}, "", error.what());
    }
    // A pipe lies in no directory that its author meant.
    std::error_code ignored;
    const bool piped = !is_regular_file(path, ignored) || path == "/dev/stdin";
    Scenario scenario = load(bytes, Where::file(path.string()), piped ? "" : path.parent_path(), options);
    scenario.input_files.push_back(path);
    return scenario;
}

Scenario load_text(std::string_view text, const std::filesystem::path& base_directory,
                   const LoadOptions& options) {
    return load(text, Where::file("<scenario>"), base_directory, options);
}

void list_keys(std::vector<Key>& keys, std::string_view prefix, const params::Parameters& parameters,
               std::string_view scope) {
    for (const params::Parameter& p : parameters.all()) {
        keys.push_back({std::string(prefix) + p.key, std::string(scope), p.unit, p.default_value, p.range,
                        p.help, p.source});
    }
}

std::vector<Key> catalogue() {
    std::vector<Key> keys;
    Scenario scenario;
    params::Parameters top_level;
    declare_top_level(top_level, scenario);
    list_keys(keys, "", top_level);
    keys.push_back({"vary", "", "list", "none", "each KEY=A,B,C",
                    "What rnicsim sweep varies if it is given no --vary; rnicsim run ignores it"});
    list_machine_keys(keys);
    list_workload_keys(keys);
    list_fault_keys(keys);
    keys.push_back({"expect.PATH", "", "number", "none", "a value, {min}, {max} or both",
                    "What the result at PATH in results.json must be"});
    return keys;
}

}  // namespace rnicsim::scenario
