"""The workload kind random, through the program. RNICSIM names it; RNICSIM_RANDOM_SEEDS=N runs more seeds."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SEEDS = range(1, 1 + int(os.environ.get("RNICSIM_RANDOM_SEEDS", "1")))
FAULTS = "faults=[{drop: 1%}, {duplicate: 1%}, {reorder: 1%}, {corrupt: 0.5%}]"
OUTAGE = "faults=[{at: 200us, link_down: 0}, {at: 2ms, link_up: 0}]"
IWARP = "nic.profile=iwarp-100g"
ALL_ECE = "nic.ece=[selective-repeat, multipath, delay-cc]"
BLOCKS = ("gid_table", "ece", "qp_engine", "icrc")


def run(keys, *settings):
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "s.yaml")
        scenario.write_text(f"workloads: [{{kind: random, {keys}}}]")
        command = [os.environ["RNICSIM"], "run", scenario, "-o", folder, "--log", "off"]
        command += [f"--set={each}" for each in settings]
        done = subprocess.run(command, capture_output=True, text=True)
        results = Path(folder, "results.json")
        return done, json.loads(results.read_text()) if results.exists() else None


class Case(unittest.TestCase):
    def passes(self, keys, *settings):
        done, results = run(keys, *settings)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return results["workloads"]["random"]

    def assert_same_operations(self, first, second):
        # A NIC with RTL may offer fewer ECE options.
        def summary(workload):
            hits = workload["coverage"]["hits"]
            return workload["bytes"], {name: hits[name] for name in hits if not name.startswith("ece/")}

        self.assertEqual(summary(first), summary(second))


class Model(Case):
    def test_every_operation_is_checked_under_all_conditions(self):
        conditions = [("", [ALL_ECE]), ("to: 0", []), ("", [FAULTS, ALL_ECE]), ("", [IWARP]),
                      ("", [IWARP, FAULTS]), ("to: 0", [IWARP]), ("connect: cm", [ALL_ECE]),
                      ("roce_version: 1, depth: 200, qps: 1", ["nic.twin_jitter=100ns"]),
                      ("", ["network.topology=star", OUTAGE])]
        for seed in SEEDS:
            for keys, settings in conditions:
                with self.subTest(seed=seed, keys=keys, settings=settings):
                    workload = self.passes(f"count: 2000, {keys}", f"seed={seed}", *settings)
                    self.assertGreater(workload["verified_bytes"], 1_000_000)
                    self.assertEqual(workload["errors"], {})

    def test_count_is_exact_and_weights_decide_the_shares(self):
        workload = self.passes("count: 4001, qp_type: rc, weights: {op: {write: 3, read: 1}, size: {tiny: 1},"
                               "state: {none: 1}, error: {none: 1}}")
        hits = workload["coverage"]["hits"]
        self.assertEqual(workload["messages"], 4001)
        self.assertEqual({name for name in hits if name.count("/") == 2},
                         {"write/RTS/SUCCESS", "read/RTS/SUCCESS"})
        # Five standard deviations of the binomial distribution.
        self.assertAlmostEqual(hits["read/RTS/SUCCESS"], 1000, delta=137)

    def test_a_group_with_only_zeros_keeps_its_other_weights(self):
        hits = self.passes("count: 1, weights: {op: {read: 0}}")["coverage"]["hits"]
        self.assertIn("write/RTS/SUCCESS", hits)
        self.assertNotIn("read/RTS/SUCCESS", hits)

    def test_each_error_gives_the_status_that_infiniband_names(self):
        for error, op, status in [
                ("local-key", "write", "LOC_PROT_ERR"), ("remote-key", "read", "REM_ACCESS_ERR"),
                ("remote-range", "write", "REM_ACCESS_ERR"), ("remote-rights", "fetch-add", "REM_ACCESS_ERR"),
                ("misaligned-atomic", "compare-swap", "REM_INV_REQ_ERR"),
                ("receive-key", "send", "REM_OP_ERR"),
                ("short-receive", "send", "REM_INV_REQ_ERR"), ("no-receive", "send", "RNR_RETRY_EXC_ERR"),
                ("dead-peer", "write", "RETRY_EXC_ERR"), ("lost-address", "read", "RETRY_EXC_ERR")]:
            with self.subTest(error):
                coverage = self.passes(f"count: 20, depth: 1, qp_type: rc, weights: {{op: {{{op}: 1}},"
                                       f"state: {{none: 1}}, error: {{{error}: 1}}}}")["coverage"]
                self.assertEqual(coverage["hits"][f"{op}/RTS/{status}"], 20)
                self.assertEqual([name for name in coverage["missed"] if name.count("/") == 2], [])

    def test_timing_does_not_change_what_is_drawn(self):
        self.assert_same_operations(
            self.passes("count: 1000"),
            self.passes("count: 1000", "nic.twin_jitter=300ns", "network.delay=20us", "payload=off"))

    def test_holes_are_named(self):
        done, results = run("count: 50")
        coverage = results["workloads"]["random"]["coverage"]
        self.assertEqual(coverage["missed"], [name for name, count in coverage["hits"].items() if count == 0])
        self.assertGreater(coverage["holes"], 0)
        for name in coverage["missed"]:
            self.assertIn(name, done.stdout)

    def test_an_error_that_was_not_injected_fails_the_run(self):
        done, results = run("qps: 1, qp_type: rc, depth: 1000, count: 5000, weights: {op: {write: 1}}",
                            "faults=[{drop: 100%}]")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, "connection 1 of thread 1 .* with RETRY_EXC_ERR instead of SUCCESS")
        self.assertEqual(results["workloads"]["random"]["errors"], {"RETRY_EXC_ERR": 1})

    def test_bad_input_names_its_cause(self):
        for keys, words in [("weights: {op: {wirte: 1}}", "'write'"), ("weights: {ops: {}}", "'op'"),
                            ("weights: {op: {read: -1}}", "weights.op.read"), ("weights: {op: 3}", "a map"),
                            ("weights: {address: {none: 0, add: 0, fresh: 0}}", "nothing to draw"),
                            ("qp_type: ud, weights: {op: {read: 1}}", "none of these QP types"),
                            ("qp_type: rc, weights: {qp_type: {uc: 1}}", "one of the two"),
                            ("timeout: 0", "for ever"), ("size: 16MiB", "size x depth x qps")]:
            with self.subTest(keys):
                done, _ = run(keys)
                self.assertEqual(done.returncode, 2)
                self.assertIn(words, done.stderr)


class Rtl(Case):
    def test_rtl_in_either_mode_runs_the_same_operations(self):
        keys = "count: 1000, size: 4KiB, depth: 8"
        alone = self.passes(keys)
        for mode in ("shadow", "replace"):
            with self.subTest(mode):
                self.assert_same_operations(
                    alone, self.passes(keys, *[f"nic.rtl.{block}={mode}" for block in BLOCKS]))
