"""The model against published measurements, and the profiles. RNICSIM names the program."""

import re

from test_program import Case


def rows_of(output):
    """The table's rows as (name, measured, model, verdict)."""
    cells = [re.split(r"  +", line) for line in output.split("\n\n")[0].splitlines()[1:]]
    return [(row[0], float(row[2]), float(row[3]), row[-1]) for row in cells]


class Accuracy(Case):
    def test_every_point_is_within_its_tolerance_and_is_plotted(self):
        output = self.rnicsim(0, "accuracy").stdout
        rows = rows_of(output)
        for name, measured, model, verdict in rows:
            if name == "send-latency":
                self.assertEqual(verdict, "a guide")
                continue
            tolerance = 0.10 if name.startswith(("pcie", "qp")) else 0.03 if "latency" in name else 0.05
            self.assertAlmostEqual(model / measured, 1, delta=tolerance, msg=name)
        self.assertIn("\n67 of 67 points are within", output)
        page = (self.out / "accuracy.html").read_text()
        self.assertEqual(page.count("<canvas"), len({row[0] for row in rows}))
        self.assertIn("github.com/pcie-bench/data", page)

    def test_a_slower_pcie_link_misses_the_tolerances(self):
        output = self.rnicsim(1, "accuracy", "read-", "pcie-read-l", "--set", "nic.pcie.latency=400ns").stdout
        rows = rows_of(output)
        self.assertEqual({row[0] for row in rows},
                         {"read-latency", "read-latency-loopback", "pcie-read-latency"})
        self.assertEqual({row[3] for row in rows}, {"MISSED"})

    def test_bad_input_is_named_before_anything_runs(self):
        self.assertIn("did you mean 'qp-count'", self.rnicsim(2, "accuracy", "qp-cuont").stderr)
        self.assertIn("nic.pcie.gen", self.rnicsim(2, "accuracy", "--set", "nic.pcie.gen=9").stderr)
        self.assertIn("did you mean 'cx6-200g'", self.rnicsim(2, "params", "--profile", "cx6-200").stderr)
        self.assertFalse(self.out.exists())

    def test_a_profile_lists_the_values_in_force_and_claims_no_fit(self):
        self.assertIn("source: fitted", self.rnicsim(0, "params", "nic.").stdout)
        for profile in ("cx4lx-25g", "cx6-200g", "cx7-400g", "iwarp-100g"):
            self.assertNotIn("source: fitted", self.rnicsim(0, "params", "nic.", "--profile", profile).stdout)
        listed = self.rnicsim(0, "params", "nic.pcie.gen", "--profile", "cx7-400g").stdout
        self.assertRegex(listed, r"default: 5;.*\n.*source: derived")
