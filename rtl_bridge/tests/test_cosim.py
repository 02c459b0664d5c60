"""Co-simulation as its user sees it, through the program. ctest runs these."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "scripts"))

from rtlcheck.workshop import BLOCKS, Variant, Workshop, settings  # noqa: E402

BUILD = Path(os.environ["RNICSIM_BUILD_DIR"])
TRAFFIC = HERE / "traffic.yaml"
STREAM = "workloads: [{name: stream, kind: bandwidth, size: 4KiB, mtu: 1024, count: 50, timeout: 6}]\n"


class Case(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="rnicsim ")))
        (self.scratch / "s.yaml").write_text(STREAM)

    def rnicsim(self, *arguments, status=0, program=BUILD / "bin/rnicsim", **environment):
        done = subprocess.run([program, *arguments], cwd=self.scratch, text=True, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, env={**os.environ, **environment}, timeout=300)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def results(self, *assignments, scenario="s.yaml", status=0):
        self.rnicsim("run", scenario, *settings(assignments), status=status)
        return json.loads((self.scratch / "out/results.json").read_text())


def every_block(choice):
    return [f"nic.rtl.{block}={choice}" for block in BLOCKS]


class Input(Case):
    """These need no Verilator."""

    def test_bad_choices_are_refused_with_their_cause(self):
        for assignments, message in [
            (["nic.rtl.icrc=shadow", "payload=off"], "payload: off"),
            (["nic.rtl.icrc=shadw"], "did you mean 'shadow'"),
            (["nic.rtl.crc=shadow"], "did you mean 'icrc'"),
            (["nic.rtl.icrc={module: none.so}"], "there is no file"),
            (["nic.rtl.icrc={module: s.yaml}"], "nic.rtl.icrc: cannot load the module"),
            (["nic.rtl.ece={back_pressure: 100%}"], "0% to 90%"),
            (["nic.rtl.qp_engine={mode: replace, keep_going: true}"], "keep_going needs mode shadow"),
            (["nic.rtl.qp_engine=shadow", "nic.ack_request_interval=3"], "powers of two"),
            (["expect.cosim.icrc.compared=1"], "no result is named"),
        ]:
            with self.subTest(assignments):
                self.assertIn(message, self.rnicsim("run", "s.yaml", *settings(assignments), status=2))

    def test_without_the_reference_the_message_names_verilator(self):
        for command in (["run", "s.yaml", "--set", "nic.rtl.ece=replace"], ["rtl", "ece"]):
            output = self.rnicsim(*command, status=2, RNICSIM_RTL_PATH=self.scratch)
            self.assertIn("without Verilator", output)

    def test_a_wave_needs_rtl(self):
        self.assertIn("traces of RTL blocks", self.rnicsim("run", "s.yaml", "--trace", "wave", status=2))
        self.assertFalse((self.scratch / "out").exists())

    def test_off_is_the_model_alone(self):
        self.assertEqual(self.results(*every_block("off")), self.results())


class Reference(Case):
    def test_shadows_change_nothing_and_see_every_packet(self):
        model = self.results(scenario=TRAFFIC)
        shadowed = self.results(*every_block("shadow"), scenario=TRAFFIC)
        cosim = shadowed.pop("cosim")
        self.assertEqual(model.pop("cosim"), {})
        self.assertEqual(shadowed, model)
        self.assertEqual([cosim[block]["mismatches"] for block in BLOCKS], [0] * 4)
        for block in ("gid_table", "qp_engine", "icrc"):
            self.assertGreater(cosim[block]["compared"], 1.9 * model["totals"]["data_packets"], block)

    def test_replacements_carry_the_traffic_under_back_pressure_and_repeatably(self):
        choices = every_block("{mode: replace, back_pressure: 40%}")
        self.assertEqual(self.results(*choices, scenario=TRAFFIC), self.results(*choices, scenario=TRAFFIC))

    def test_the_cycles_of_a_replacement_take_simulated_time(self):
        read = "workloads=[{name: r, kind: latency, op: read, size: 4KiB, mtu: 4096, count: 5}]"
        model, replaced = (self.results(read, "nic.clock=1GHz", *more)["workloads"]["r"]["latency_ns"]["p50"]
                           for more in ([], ["nic.rtl.icrc=replace"]))
        # A request of 2 beats and a response of 65 pass two units each, which have 2 stages.
        self.assertAlmostEqual(replaced - model, 2 * (2 + 65) + 4 * 2, delta=4)

    def test_a_qp_beyond_the_rtl_stays_in_the_model_and_is_counted(self):
        deep = "workloads=[{name: w, kind: bandwidth, size: 64, depth: 1024, count: 2000, post_list: 64}]"
        for mode in ("shadow", "replace"):
            results = self.results(deep, "network.delay=50us", f"nic.rtl.qp_engine={mode}")
            self.assertEqual(results["cosim"]["qp_engine"]["qps_in_model"], 1)
            self.assertEqual(results["workloads"]["w"]["verified_bytes"], 2000 * 64)

    def test_an_engine_in_rtl_offers_no_selective_repeat(self):
        for choice, options in (("ece=replace", ["selective-repeat"]),
                                ("qp_engine=shadow", ["selective-repeat"]),
                                ("qp_engine=replace", [])):
            results = self.results("workloads.stream.ece=[selective-repeat]", f"nic.rtl.{choice}")
            self.assertEqual(results["workloads"]["stream"]["ece"], options)

    def test_a_block_that_nothing_reaches_fails_the_run(self):
        results = self.results("network={topology: star, hosts: 3}", "hosts.2.nic.rtl.icrc=shadow", status=1)
        self.assertIn("nic.rtl.icrc: no transaction reached", results["failures"][0])

    def test_a_module_that_nothing_reaches_fails_the_run_though_others_are_busy(self):
        shutil.copy(BUILD / "lib/rnicsim/rnicsim_rtl_icrc.so", self.scratch / "mine.so")
        star = ["network={topology: star, hosts: 3}", "nic.rtl.icrc=shadow"]
        self.results(*star)
        results = self.results(*star, "hosts.2.nic.rtl.icrc={module: mine.so}", status=1)
        self.assertRegex(results["failures"][0], "no transaction reached '.*mine.so'")

    def test_a_timed_fault_catches_a_replacement_at_most_a_message_apart(self):
        race = ["workloads.stream.count=200",
                "faults=[{at: 50us, remove_address: {host: 1, address: 10.0.0.2}}]",
                "expect={workloads.stream.errors.RETRY_EXC_ERR: 1}"]
        model = self.results(*race)["workloads"]["stream"]
        replaced = self.results(*race, *every_block("replace"))["workloads"]["stream"]
        # The RTL delays the traffic and the removal by under 100 ns; a message takes 350 ns on the wire.
        self.assertAlmostEqual(replaced["messages"], model["messages"], delta=1)
        self.assertEqual(replaced["verified_bytes"], 4096 * replaced["messages"])

    def test_the_traces_of_an_earlier_run_are_set_aside(self):
        self.rnicsim("run", "s.yaml", *settings(every_block("shadow")), "--trace", "wave,vectors")
        out = self.scratch / "out"
        traces = sorted(out.glob("host*"))
        self.assertEqual(len(traces), 2 * 5 * 2)
        (out / "host0.mine.vec").touch()
        self.assertIn("earlier run's RTL traces", self.rnicsim("run", "s.yaml"))
        self.assertEqual(sorted(file.name for file in out.glob("host*")),
                         ["host0.mine.vec", *(f"{file.name}.old" for file in traces)])

    def test_a_table_larger_than_the_rtl_is_refused(self):
        output = self.rnicsim("run", "s.yaml", *settings(["nic.rtl.gid_table=shadow", "nic.gid_entries=512"]),
                              status=2)
        self.assertIn("nic.gid_entries is 512, but the RTL holds 256", output)

    def test_recorded_vectors_replay_and_waves_are_fst(self):
        self.rnicsim("run", TRAFFIC, *settings(every_block("shadow")), "--trace", "vectors")
        for block, name in zip(BLOCKS, ("gid_table", "ece", "qp_engine", "rx.icrc")):
            vectors = self.scratch / f"out/host1.nic.{name}.vec"
            output = self.rnicsim("rtl", block, "--vectors", vectors, "--seed", "7")
            self.assertRegex(output, rf"{block} +{len(vectors.read_text().splitlines()) - 1} +0 ")
        self.rnicsim("run", "s.yaml", "--set", "nic.rtl.icrc=replace", "--trace", "wave")
        wave = (self.scratch / "out/host0.nic.tx.icrc.fst").read_bytes()
        # FST's header block: its type, its length, the first and the last time.
        self.assertEqual(wave[:9], b"\0" + (329).to_bytes(8, "big"))
        self.assertGreater(int.from_bytes(wave[17:25], "big"), 10_000_000)

    def test_vectors_written_by_hand_are_judged(self):
        head = "\ufeffrnicsim-vectors 1 gid_table entries=8 ports=1\r\n# a comment\r\n\r\n"
        store = "1 operation=store index=5 gid=10.0.0.1 mac=0x020000000001 type=roce_v2 -> ok=1\r\n"
        match = "9 operation=match gid=10.0.0.1 mac=0x020000000001 type=roce_v2 -> ok=1 gid=10.0.0.1 " \
                "mac=0x020000000001 type=roce_v2 index="
        for text, status, message in [
            (head + store + match + "5", 0, "OK"),
            (head + store + match + "6", 1, "transaction 2: index is 5 in the RTL and 6 in the model"),
            (head, 1, "holds no transaction"),
            (head + store + match + "65536", 2, "v.vec:5: index: '65536' does not fit in 16 bits"),
            (head + "1 operaton=load -> ok=1", 2, "v.vec:4: unknown field 'operaton'"),
            (head + "1 operation=load", 2, "v.vec:4: a line is"),
            ("rnicsim-vectors 1 ece\n", 2, "for 'ece', not gid_table"),
            ("", 2, "v.vec:1: vectors start with"),
        ]:
            with self.subTest(message):
                (self.scratch / "v.vec").write_bytes(text.encode())
                self.assertIn(message, self.rnicsim("rtl", "gid_table", "--vectors", "v.vec", status=status))


class Faulty(Case):
    VARIANTS = [
        Variant("wrong_crc", "icrc", "icrc.sv", "32'hedb88320", "32'h82f63b78"),
        Variant("answers_unasked", "ece", "ece.sv", "takes_job && !command_q.valid;", "1'b0;"),
        Variant("never_answers", "gid_table", "gid_table.sv",
                "rsp_valid_o <= 1'b1;", "rsp_valid_o <= 1'b0;"),
        Variant("drops_valid", "gid_table", "gid_table.sv", "else if (rsp_ready_i) begin", "else begin"),
        Variant("awaits_ready", "ece", "ece.sv", "|| !rsp_valid_o || rsp_ready_i", "|| rsp_ready_i"),
        Variant("asserts", "icrc", "icrc.sv", "place_q.left <= 30);", "place_q.left <= 3);"),
        Variant("narrow_port", "icrc", "icrc.sv", "[63:0]  out_tkeep_o", "[31:0]  out_tkeep_o"),
    ]

    @classmethod
    def setUpClass(cls):
        workshop = Workshop(BUILD)
        cls.addClassCleanup(workshop.scratch.cleanup)
        modules = workshop.modules(cls.VARIANTS)
        cls.modules = {each.name: (each.block, str(file)) for each, file in zip(cls.VARIANTS, modules)}

    def choose(self, name, **more):
        block, module = self.modules[name]
        return f"nic.rtl.{block}={json.dumps({'module': module, **more})}"

    def test_a_mismatch_stops_the_run_and_says_how_to_see_it_again(self):
        results = self.results(self.choose("wrong_crc"), status=1)
        self.assertRegex(results["failures"][0],
                         r"^[\d.]+us host0\.nic\.tx\.icrc: mismatch in transaction 1: "
                         r"icrc is \w+ in the RTL and \w+ in the model$")
        self.assertGreaterEqual(results["cosim"]["icrc"]["mismatches"], 1)
        self.assertEqual(results["workloads"]["stream"]["messages"], 0)
        command = shlex.split(results["failures"][-1].removeprefix("  to reproduce: "))
        self.assertIn(results["failures"][0], self.rnicsim(*command[1:], status=1))

    def test_a_replacement_s_wrong_answers_reach_the_wire(self):
        for mode, errors in (("shadow", []), ("replace", ["RETRY_EXC_ERR", "WR_FLUSH_ERR"])):
            choice = self.choose("wrong_crc", mode=mode, keep_going=True)
            results = self.results(f"hosts.0.{choice}", status=1)
            self.assertEqual(sorted(results["workloads"]["stream"]["errors"]), errors)
            self.assertGreater(results["cosim"]["icrc"]["mismatches"], 8)

    def test_hangs_protocol_errors_and_assertions_fail_the_run(self):
        for name, message in [("never_answers", "gid_table: the RTL hangs: no response for 20000 cycles"),
                              ("answers_unasked", "rsp_valid_o is high, but nothing was asked for"),
                              ("drops_valid", "rsp_valid_o fell before rsp_ready_i"),
                              ("asserts", r"icrc\.sv:\d+: Assertion failed in .*FrameHoldsItsIcrc")]:
            for mode in ("shadow", "replace"):
                with self.subTest(name, mode=mode):
                    results = self.results(self.choose(name, mode=mode, back_pressure="50%"), status=1)
                    self.assertRegex(results["failures"][0], message)

    def test_a_valid_that_waits_for_ready_hangs_under_back_pressure(self):
        module = self.modules["awaits_ready"][1]
        self.rnicsim("rtl", "ece", "--module", module, "--count", "1000", "--back-pressure", "0%")
        self.assertIn("the RTL hangs", self.rnicsim("rtl", "ece", "--module", module, status=1))

    def test_a_report_lists_the_transactions_before(self):
        module = self.modules["drops_valid"][1]
        output = self.rnicsim("rtl", "gid_table", "--module", module, "--back-pressure", "1%", status=1)
        failed = int(re.search(r"transaction (\d+) is open", output)[1])
        listed = re.findall(r"(?m)^ +(\d+) at .* -> ", output)
        self.assertEqual(list(map(int, listed)), list(range(failed - 8, failed)))

    def test_a_module_that_does_not_fit_is_refused(self):
        module = self.modules["narrow_port"][1]
        for arguments, message in [
            (["icrc", "--module", module], "32 bits; it must be an output of 64 bits"),
            (["ece", "--module", module], "built with BLOCK icrc, not ece"),
            (["icrc", "--module", self.modules["asserts"][1], "--trace", "wave"], "NO_WAVE"),
            (["icrc", "--trace", "coverage"], "counts no coverage"),
        ]:
            self.assertIn(message, self.rnicsim("rtl", *arguments, status=2))


class Installed(Case):
    def test_an_outside_project_puts_its_own_rtl_in_a_nic(self):
        def run(*command):
            self.rnicsim(*command[1:], program=command[0])

        run("cmake", "--install", BUILD, "--prefix", self.scratch / "first place")
        prefix = (self.scratch / "first place").rename(self.scratch / "moved")
        project = shutil.copytree(prefix / "share/rnicsim/examples/own-rtl", self.scratch / "own")
        run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", project / "build", "-j2")
        program = prefix / "bin/rnicsim"
        run(program, "rtl", "icrc", "--module", project / "build/serial_icrc.so", "--count", "1000")
        run(program, "run", project / "scenario.yaml", "--check")
        cosim = json.loads((self.scratch / "out/results.json").read_text())["cosim"]
        self.assertEqual(sorted(cosim), ["icrc", "qp_engine"])
