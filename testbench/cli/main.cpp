// The command line. This is the only file that sees CLI11.
#include <fmt/core.h>
#include <rnicsim/testbench.h>
#include <sysc/kernel/sc_externs.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "model/params/text.h"
#include "testbench/cli/commands.h"

namespace rnicsim::cli {
namespace {

constexpr const char* footer = R"(Examples:
  rnicsim run scenario.yaml -o out --trace pcap
  rnicsim run scenario.yaml --set workloads.stream.size=4KiB --set network.rate=200G
  rnicsim run scenario.yaml --log commands,wqes@0,cqes@0
  rnicsim sweep scenario.yaml --vary workloads.stream.size=1KiB,4KiB,64KiB --vary seed=1,2 -o out
  rnicsim exec --on 0 'ib_write_lat -I 220' --on 1 'ib_write_lat -I 220 {host0}'
  rnicsim check capture.pcapng
  rnicsim report out
  rnicsim params nic.pcie

Exit status: 0 fine, 1 the run or check found a failure, 2 bad usage or input, 130 interrupted.)";

void add_run_options(CLI::App* command, RunArguments& arguments) {
    command->add_option("--set", arguments.overrides, "Override a key of the scenario; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    command
        ->add_option("--trace", arguments.traces,
                     "pcap: each host's frames, as DIR/host<N>.pcap. timeline: each work request, for "
                     "Perfetto. wave, vectors, coverage: of each RTL block")
        ->type_name("WORD,...")
        ->allow_extra_args(false)
        ->delimiter(',');
    command
        ->add_option("--trace-hosts", arguments.trace_hosts, "Limit pcap and timeline to these, as in 0,4-7")
        ->type_name("N,...")
        ->allow_extra_args(false)
        ->delimiter(',');
    command
        ->add_option("--trace-window", arguments.trace_window,
                     "And to this time after set-up, as in 10us..50us")
        ->type_name("FROM..UNTIL");
    command->add_flag("--report", arguments.report, "Write DIR/report.html too");
    command
        ->add_option("--log", arguments.log,
                     "A level: info (explains each drop and NAK), warning (default) or off. And what to "
                     "decode: config, "
                     "registers, doorbells, commands, wqes, cqes, events or all; wqes@1 is host 1's alone")
        ->type_name("WORD,...")
        ->allow_extra_args(false)
        ->delimiter(',');
    command->add_flag("--check", arguments.check,
                      "Hold every frame against the protocols' rules; the details go to DIR/check.json");
}

CLI::App* add_run(CLI::App& app, RunArguments& arguments) {
    CLI::App* command = app.add_subcommand("run", "Run a scenario, print a summary and write results.json");
    command->add_option("SCENARIO", arguments.scenario, "A YAML or JSON file")->type_name("")->required();
    command->add_option("-o,--output", arguments.output, "Directory for results and traces (default: out)")
        ->type_name("DIR");
    add_run_options(command, arguments);
    return command;
}

CLI::App* add_exec(CLI::App& app, ExecArguments& arguments) {
    CLI::App* command = app.add_subcommand("exec", "Run unmodified RDMA programs on simulated hosts");
    command
        ->add_option(
            "--on", arguments.commands,
            "Run a shell command on host N, where {host0} is host 0's address. Commands start in the "
            "order given")
        ->type_name("N 'COMMAND'")
        ->allow_extra_args(false)
        ->required();
    command
        ->add_option("-s,--scenario", arguments.run.scenario,
                     "A YAML or JSON file (default: two linked hosts)")
        ->type_name("SCENARIO");
    command
        ->add_option("-o,--output", arguments.run.output,
                     "Directory for results, traces and each host's output")
        ->type_name("DIR");
    command
        ->add_option("--clock", arguments.clock,
                     "sim (default): programs see simulated time, and runs repeat. real: they run freely")
        ->type_name("WORD");
    add_run_options(command, arguments.run);
    return command;
}

CLI::App* add_check(CLI::App& app, CheckArguments& arguments) {
    CLI::App* command = app.add_subcommand("check", "Check a capture of RoCE or iWARP against the protocols");
    command->add_option("CAPTURE", arguments.capture, "A pcap or pcapng file, or - for standard input")
        ->type_name("")
        ->required();
    command->add_flag("--json", arguments.json, "Print JSON instead of text");
    command->add_flag("--complete", arguments.complete,
                      "The capture has every frame as it was sent, so a gap is a violation");
    command->add_option("--ignore", arguments.ignore, "Rules not to report, as in icrc,tcp-checksum")
        ->type_name("RULE,...")
        ->allow_extra_args(false)
        ->delimiter(',');
    return command;
}

CLI::App* add_rtl(CLI::App& app, RtlArguments& arguments) {
    CLI::App* command =
        app.add_subcommand("rtl", "Run one RTL block alone, on random transactions or on vectors");
    command->add_option("BLOCK", arguments.block, "gid_table, ece, qp_engine or icrc")
        ->type_name("")
        ->required();
    command->add_option("--module", arguments.module, "Your own RTL (default: the reference)")
        ->type_name("FILE");
    CLI::Option* count =
        command->add_option("--count", arguments.count, "Transactions (default: 100000)")->type_name("N");
    command->add_option("--vectors", arguments.vectors, "Replay this file from --trace vectors instead")
        ->type_name("FILE")
        ->excludes(count);
    command->add_option("--seed", arguments.seed, "Seeds every random choice (default: 1)")->type_name("N");
    command
        ->add_option("--back-pressure", arguments.back_pressure,
                     "How often transactors hold back (default: 25%)")
        ->type_name("SHARE");
    command->add_option("--set", arguments.overrides, "A parameter of the NIC; may be repeated")
        ->type_name("nic.KEY=VALUE")
        ->allow_extra_args(false);
    command->add_option("--trace", arguments.traces, "wave, vectors or coverage")
        ->type_name("WORD,...")
        ->allow_extra_args(false)
        ->delimiter(',');
    command->add_option("-o,--output", arguments.output, "Directory for traces (default: out)")
        ->type_name("DIR");
    return command;
}

CLI::App* add_sweep(CLI::App& app, SweepArguments& arguments) {
    CLI::App* command = app.add_subcommand(
        "sweep", "Run a scenario for each combination of values; write sweep.csv and report.html");
    const auto repeated = [command](const char* name, std::vector<std::string>& values, const char* form,
                                    const char* help) {
        command->add_option(name, values, help)->type_name(form)->allow_extra_args(false);
    };
    command->add_option("SCENARIO", arguments.scenario, "A YAML or JSON file")->type_name("")->required();
    repeated("--vary", arguments.vary, "KEY=A,B,C",
             "A key and its values; may be repeated (default: the scenario's vary)");
    command
        ->add_option("-o,--output", arguments.output,
                     "Directory for results; a sweep there is resumed (default: out)")
        ->type_name("DIR");
    repeated("--set", arguments.overrides, "KEY=VALUE", "Override a key at every point; may be repeated");
    repeated("--column", arguments.columns, "PATH",
             "List and plot this result too, such as a counter; may be repeated");
    command->add_option("-j,--jobs", arguments.jobs, "Points that run at once (default: one for each core)")
        ->type_name("N");
    command->add_flag("--slurm", arguments.slurm, "Run the points as a Slurm job array, and wait for it");
    repeated("--sbatch", arguments.sbatch_options, "OPTION",
             "For sbatch, as in --sbatch=--time=30; may be repeated");
    return command;
}

CLI::App* add_accuracy(CLI::App& app, AccuracyArguments& arguments) {
    CLI::App* command =
        app.add_subcommand("accuracy", "Print and plot the model against measurements of real hardware");
    command->add_option("NAME", arguments.names, "Only the measurements that start with these")
        ->type_name("");
    command->add_option("-o,--output", arguments.output, "Directory for accuracy.html (default: out)")
        ->type_name("DIR");
    command
        ->add_option("--set", arguments.overrides, "Override a key of nic, host or network; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    return command;
}

// CLI11 would only say that a command is missing.
void check_command(const std::string& word) {
    const std::vector<std::string> commands = {"run",   "exec", "check",    "report",
                                               "sweep", "rtl",  "accuracy", "params"};
    if (word.starts_with('-') || std::find(commands.begin(), commands.end(), word) != commands.end()) return;
    const bool file = word.find_first_of("./") != std::string::npos;
    throw InputError(
        fmt::format("unknown command {}; {}Valid: {}", params::quote(word),
                    file ? "a scenario is run by 'rnicsim run FILE'. " : params::suggestion(word, commands),
                    params::join(commands)));
}

void refuse_extras(const CLI::App& command) {
    const std::vector<std::string> extras = command.remaining();
    const auto extra =
        std::find_if(extras.begin(), extras.end(), [](const std::string& e) { return e != "--"; });
    if (extra == extras.end()) return;
    // A short option is more likely the program's own than a slip for one of exec's.
    if (!extra->starts_with('-') || (command.get_name() == "exec" && !extra->starts_with("--"))) {
        throw InputError(
            fmt::format("unexpected argument {}{}", params::quote(*extra),
                        command.get_name() == "exec" ? "; quote each command, as in --on 0 'rping -s'"
                        : extra->find('=') == std::string::npos ? ""
                        : command.get_name() == "sweep"         ? "; each KEY=A,B,C needs its own --vary"
                                                                : "; each KEY=VALUE needs its own --set"));
    }
    std::vector<std::string> names;
    for (const CLI::Option* option : command.get_options()) {
        if (!option->get_lnames().empty() && !option->get_group().empty())
            names.push_back(option->get_name());
    }
    throw InputError(fmt::format("unknown option {}; {}Valid: {}", params::quote(*extra),
                                 params::suggestion(*extra, names), params::join(names)));
}

int dispatch(int argc, char** argv) {
    CLI::App app("rnicsim: a cycle-approximate simulator of RDMA NICs", "rnicsim");
    app.footer(footer)->allow_extras()->require_subcommand(0, 1);
    app.set_version_flag("--version", "rnicsim " RNICSIM_VERSION);

    RunArguments arguments;
    const CLI::App* run_command = add_run(app, arguments);
    ExecArguments exec_arguments;
    const CLI::App* exec_command = add_exec(app, exec_arguments);
    CheckArguments check_arguments;
    const CLI::App* checker_command = add_check(app, check_arguments);
    std::string directory = "out";
    CLI::App* report_command = app.add_subcommand("report", "Write DIR/report.html for a finished run");
    report_command->add_option("DIR", directory, "The run's output directory (default: out)")->type_name("");
    RtlArguments rtl_arguments;
    const CLI::App* rtl_command = add_rtl(app, rtl_arguments);
    SweepArguments sweep_arguments;
    const CLI::App* sweep_command = add_sweep(app, sweep_arguments);
    AccuracyArguments accuracy_arguments;
    const CLI::App* accuracy_command = add_accuracy(app, accuracy_arguments);
    std::string prefix;
    std::string profile = "cx5-100g";
    bool markdown = false;
    CLI::App* params_command =
        app.add_subcommand("params", "List scenario keys: unit, default, range, meaning");
    params_command->add_option("PREFIX", prefix, "Only the keys that start with this")->type_name("");
    params_command->add_option("--profile", profile, "The defaults and sources of this built-in NIC profile")
        ->type_name("NAME");
    params_command->add_flag("--markdown", markdown, "As Markdown tables");

    if (argc > 1) check_command(argv[1]);
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        throw InputError(fmt::format(
            "{}; see 'rnicsim {}--help'", error.what(),
            app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " "));
    }
    refuse_extras(app);
    refuse_extras(*run_command);
    refuse_extras(*exec_command);
    refuse_extras(*checker_command);
    refuse_extras(*report_command);
    refuse_extras(*rtl_command);
    refuse_extras(*sweep_command);
    refuse_extras(*accuracy_command);
    refuse_extras(*params_command);
    if (accuracy_command->parsed()) return accuracy(accuracy_arguments);
    if (rtl_command->parsed()) return run_rtl(rtl_arguments);
    if (run_command->parsed()) return run(arguments);
    if (exec_command->parsed()) return execute(exec_arguments);
    if (checker_command->parsed()) return check_capture(check_arguments);
    if (report_command->parsed()) return report(directory);
    if (sweep_command->parsed()) return sweep(sweep_arguments);
    if (params_command->parsed()) return list_parameters(prefix, profile, markdown);
    std::fputs(app.help().c_str(), stderr);
    return exit_bad_input;
}

}  // namespace

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void complain(std::string_view message) {
    std::fprintf(stderr, "rnicsim: %s\n", params::printable(message).c_str());
}

}  // namespace rnicsim::cli

extern "C" int sc_main(int argc, char** argv) {
    using namespace rnicsim::cli;
    try {
        const int status = dispatch(argc, argv);
        if (status != exit_ok || (std::fflush(stdout) == 0 && std::ferror(stdout) == 0)) return status;
        complain("cannot write to standard output");
    } catch (const rnicsim::InputError& error) {
        complain(error.what());
        return exit_bad_input;
    } catch (const std::bad_alloc&) {
        complain("out of memory; it grows with QPs, flows and, unless payload is off, the bytes under way");
    } catch (const std::exception& error) {
        complain(error.what());
    }
    return exit_failure;
}

// SystemC's own main would print its banner first.
int main(int argc, char** argv) {
    setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", 0);
    return sc_core::sc_elab_and_sim(argc, argv);
}
