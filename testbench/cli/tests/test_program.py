"""The rnicsim program, run as users run it. RNICSIM names it."""

import fcntl
import json
import os
import pty
import resource
import signal
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

RNICSIM = os.environ["RNICSIM"]
ROOT = Path(__file__).resolve().parents[3]
SHARED = ROOT.parent / "shared" / "scenarios"

SHORT = "workloads: [{name: w, kind: bandwidth, size: 8KiB, count: 20}]\n"
ENDLESS = "payload: off\nworkloads: [{name: w, kind: bandwidth, size: 64, duration: 3600s}]\n"


def frames_in(capture):
    """Counts the records of a pcap file, which must end with a whole one."""
    data = capture.read_bytes()
    offset, frames = 24, 0
    while offset < len(data):
        offset += 16 + struct.unpack_from("=I", data, offset + 8)[0]
        frames += 1
    assert offset == len(data), "the last record is cut short"
    return frames


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)
        self.out = self.dir / "out"

    def rnicsim(self, status, *arguments, **options):
        done = subprocess.run([RNICSIM, *arguments], cwd=self.dir, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def run_scenario(self, status, text, *arguments):
        (self.dir / "s.yaml").write_text(text)
        return self.rnicsim(status, "run", "s.yaml", *arguments)

    def start(self, text, *arguments, **options):
        (self.dir / "s.yaml").write_text(text)
        options.setdefault("stdout", subprocess.PIPE)
        process = self.enterContext(
            subprocess.Popen([RNICSIM, "run", "s.yaml", *arguments], cwd=self.dir, text=True, **options))
        self.addCleanup(process.kill)
        return process

    def results(self):
        return json.loads((self.out / "results.json").read_text())

    def files(self):
        return {path.name: path.read_bytes() for path in self.out.iterdir()}


class Usage(Case):
    def test_version_is_one_line_without_a_banner(self):
        done = self.rnicsim(0, "--version")
        self.assertRegex(done.stdout + done.stderr, r"\Arnicsim \d+\.\d+\.\d+\n\Z")

    def test_bad_usage_is_status_2_and_says_what_is_valid(self):
        for arguments, message in [
            ([], "params"),
            (["rnu"], "did you mean 'run'"),
            (["sweep"], "see 'rnicsim sweep --help'"),
            (["run"], "SCENARIO"),
            (["run", "absent.yaml"], "absent.yaml"),
            (["run", "s.yaml", "--tarce", "pcap"], "did you mean '--trace'"),
            (["run", "s.yaml", "--trace", "pcap,wav"], "did you mean 'wave'"),
            (["run", "s.yaml", "--log", "loud"], "info, warning, off"),
            (["run", "s.yaml", "--log", "wqe"], "did you mean 'wqes'"),
            (["run", "s.yaml", "--log", "wqes@x"], "wqes@1"),
            (["run", "s.yaml", "--log", "off,cqes"], "would hide"),
            (["run", "s.yaml", "--set", "seed=1", "payload=off"], "its own --set"),
            (["params", "nic.pice"], "'nic.pcie'"),
        ]:
            with self.subTest(arguments):
                done = self.rnicsim(2, *arguments)
                self.assertIn(message, done.stderr)
                self.assertEqual(done.stdout, "")
        self.assertFalse(self.out.exists())

    def test_params_lists_only_keys_with_the_prefix(self):
        listing = self.rnicsim(0, "params", "nic.pcie").stdout
        self.assertIn("nic.pcie.lanes", listing)
        self.assertNotIn("network.", listing)

    def test_the_parameter_manual_is_current(self):
        self.assertEqual(self.rnicsim(0, "params", "--markdown").stdout,
                         (ROOT / "docs" / "parameters.md").read_text(),
                         "run: build/bin/rnicsim params --markdown > docs/parameters.md")

    def test_a_scenario_may_come_through_a_pipe(self):
        self.rnicsim(0, "run", "--set", "faults=[{drop: 0%}, {corrupt: 0%}]", "/dev/stdin", input=SHORT)
        self.assertEqual(self.results()["workloads"]["w"]["messages"], 20)


class Output(Case):
    def test_bad_input_leaves_earlier_output_untouched(self):
        self.run_scenario(0, SHORT, "--trace", "pcap")
        before = self.files()
        for text in ["", SHORT + "sede: 1", SHORT + "expect: {counters.nothing: 1}"]:
            self.assertRegex(self.run_scenario(2, text, "--trace", "pcap").stderr, r"s\.yaml:\d")
        self.assertEqual(self.files(), before)

    def test_two_runs_give_the_same_bytes_and_another_seed_does_not(self):
        runs = []
        for seed in (5, 5, 6):
            self.run_scenario(0, SHORT + "faults: [{drop: 3%}]", "--trace", "pcap", "--set", f"seed={seed}")
            runs.append(self.files())
        self.assertEqual(sorted(runs[0]), ["host0.pcap", "host1.pcap", "record.json", "results.json"])
        self.assertEqual(runs[0], runs[1])
        self.assertNotEqual(runs[0]["host0.pcap"], runs[2]["host0.pcap"])

    def test_earlier_captures_are_set_aside(self):
        self.run_scenario(0, SHORT, "--trace", "pcap")
        capture = self.files()["host0.pcap"]
        self.run_scenario(0, SHORT)
        self.assertEqual(sorted(self.files()),
                         ["host0.pcap.old", "host1.pcap.old", "record.json", "results.json"])
        self.assertEqual(self.files()["host0.pcap.old"], capture)

    def test_a_second_port_has_captures_of_its_own(self):
        self.run_scenario(0, SHORT + "nic: {ports: 2}", "--trace", "pcap", "--set", "workloads.w.port=2")
        self.assertEqual(frames_in(self.out / "host1.pcap"), 0)
        self.assertGreater(frames_in(self.out / "host1-port2.pcap"), 40)
        self.run_scenario(0, SHORT, "--trace", "pcap")
        self.assertIn("host1-port2.pcap.old", self.files())
        self.assertNotIn("host1-port2.pcap", self.files())

    def test_the_decoded_log_is_whole_and_of_the_hosts_asked_for(self):
        done = self.run_scenario(0, SHORT, "--log", "cqes@0", "--set", "workloads.w.count=30")
        self.assertEqual([" host0.nic" in line for line in done.stderr.splitlines()], [True] * 30)
        self.assertEqual(self.run_scenario(0, SHORT, "--log", "cqes@1,wqes@1").stderr, "")
        self.assertRegex(self.run_scenario(0, SHORT, "--log", "commands").stderr, r"host1.*create_qp")
        self.assertIn("no host 2", self.run_scenario(2, SHORT, "--log", "all@2").stderr)

    def test_an_unusable_directory_is_refused_before_the_run(self):
        for directory in ["s.yaml", "s.yaml/below", ""]:
            self.assertIn("output directory", self.run_scenario(2, ENDLESS, "-o", directory).stderr)

    def test_results_that_cannot_be_written_whole_are_not_written(self):
        (self.dir / "s.yaml").write_text(SHORT)
        done = self.rnicsim(1, "run", "s.yaml",
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512)))
        self.assertIn("cannot write", done.stderr)
        self.assertIn("163840", done.stdout)
        self.assertEqual(self.files(), {})

    def test_an_input_is_never_overwritten(self):
        (self.dir / "results.json").write_text(SHORT)
        self.assertIn("is an input", self.rnicsim(2, "run", "results.json", "-o", ".").stderr)
        self.assertEqual((self.dir / "results.json").read_text(), SHORT)


class Outcomes(Case):
    def test_a_good_run_prints_its_table_and_nothing_else(self):
        done = self.run_scenario(0, SHORT + "expect: {workloads.w.verified_bytes: 163840}")
        self.assertRegex(done.stdout, r"\nw +20 +163840 ")
        self.assertIn("out/results.json", done.stdout)
        self.assertEqual(done.stderr, "")

    def test_a_missed_expectation_is_status_1(self):
        done = self.run_scenario(1, SHORT + "expect: {workloads.w.goodput_gbps: {min: 101}}")
        self.assertIn("MISSED", done.stdout)
        self.assertIn("s.yaml:2", done.stdout)
        self.assertFalse(self.results()["ok"])

    def test_an_error_completion_is_status_1_unless_expected(self):
        dead_link = SHORT + "faults: [{drop: 100%}]\n"
        self.assertIn("RETRY_EXC_ERR", self.run_scenario(1, dead_link).stdout)
        self.run_scenario(0, dead_link + "expect: {workloads.w.errors.RETRY_EXC_ERR: 1}")

    def test_lost_messages_are_shown_and_are_no_failure(self):
        lossy = SHORT + "faults: [{drop: {packets: [3]}}]"
        done = self.run_scenario(0, lossy, "--set", "workloads.w.qp_type=uc")
        self.assertIn("1 lost", done.stdout)
        self.assertEqual(self.results()["workloads"]["w"]["lost_messages"], 1)

    def test_a_stuck_run_is_status_1_and_says_who_waits(self):
        done = self.run_scenario(1, SHORT + "faults: [{drop: 100%}]", "--set", "workloads.w.timeout=0")
        self.assertRegex(done.stdout, r"host0.*waits for")


class Signals(Case):
    def start_traffic(self, **options):
        process = self.start(ENDLESS, "--trace", "pcap", **options)
        capture = self.out / "host1.pcap"
        while not capture.exists() or capture.stat().st_size < 100_000:
            self.assertIsNone(process.poll())
            time.sleep(0.005)
        return process

    def test_a_stopped_run_leaves_valid_partial_results(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start_traffic()
            process.send_signal(number)
            self.assertIn("partial", process.communicate()[0])
            self.assertEqual(process.returncode, 130)
            results = self.results()
            self.assertEqual((results["partial"], results["ok"]), (True, False))
            self.assertGreater(results["workloads"]["w"]["messages"], 0)
            self.assertGreater(frames_in(self.out / "host0.pcap"), results["workloads"]["w"]["messages"])
            (self.out / "host1.pcap").unlink()

    def test_another_signal_ends_a_run_that_cannot_finish_stopping(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        process = self.start_traffic(stdout=writer)
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.01)
        self.assertEqual(process.returncode, -signal.SIGINT)

    def test_a_killed_run_leaves_no_results_that_could_pass_for_its_own(self):
        self.run_scenario(0, SHORT)
        earlier = self.files()["results.json"]
        process = self.start_traffic()
        process.kill()
        process.wait()
        self.assertFalse((self.out / "results.json").exists())
        self.assertEqual((self.out / "results.json.old").read_bytes(), earlier)


class Terminal(Case):
    def test_a_terminal_gets_a_progress_bar_and_standard_output_does_not(self):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        process = self.start(ENDLESS, stderr=slave, env={**os.environ, "TERM": "xterm"})
        os.close(slave)
        seen = b""
        while b"simulated" not in seen:
            seen += os.read(master, 1000)
        self.assertRegex(seen, rb"\r +0% \[")
        process.send_signal(signal.SIGINT)
        self.assertNotIn("% [", process.communicate()[0])

    def test_control_characters_in_a_file_name_are_escaped(self):
        name = "\x1b[2J.yaml"
        (self.dir / name).write_text(SHORT + "expect: {totals.data_packets: 0}")
        done = self.rnicsim(1, "run", name, "-o", "\x1b[2J")
        self.assertNotIn("\x1b", done.stdout + done.stderr)
        self.assertIn("\\x1b[2J.yaml:2", done.stdout)


@unittest.skipUnless(SHARED.is_dir(), "the reference scenarios are absent")
class SharedScenarios(Case):
    def test_each_runs_as_it_is_and_meets_its_expectations(self):
        scenarios = sorted(SHARED.glob("*.yaml"))
        self.assertTrue(scenarios)
        for scenario in scenarios:
            with self.subTest(scenario.name):
                self.rnicsim(0, "run", scenario)
                self.assertTrue(self.results()["ok"])
