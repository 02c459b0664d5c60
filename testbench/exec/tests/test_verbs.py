"""libibverbs under `rnicsim exec`: Debian's own programs, and cases that none of them has."""

import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import AS_USER, BUILT, ExecTest, program, tree

SCRIPTS = Path(__file__).resolve().parents[3] / "scripts"
CLONE_NEWNET = 0x40000000


def leave_the_network():
    """For programs that look at every interface. Where it is not allowed, options keep them to loopback."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return [name for _, kind, name in map(str.split, listing.splitlines()) if kind in "TW"]


class VerbsExports(ExecTest):
    # They take no device, context or object, so the real library serves them.
    HARMLESS = re.compile(r"ibv_\w+_str|ibv_rate_to_\w+|\w+_to_ibv_rate|ibv_copy_\w+_kern"
                          r"|ibv_(do|dont)fork_range|ibv_(get|read)_sysfs_\w+|ibv_register_driver")

    def test_no_public_call_of_the_real_library_can_get_our_objects(self):
        ctypes.CDLL("libibverbs.so.1")
        real = re.search(r"/\S*libibverbs\.so\S*", Path("/proc/self/maps").read_text())[0]
        public = {name.partition("@")[0] for name in exports(real) if "PRIVATE" not in name}
        self.assertIn("ibv_resize_cq", public)
        ours = set(exports(next((tree() / "lib/rnicsim").glob("*preload*.so"))))
        self.assertEqual({name for name in public - ours if not self.HARMLESS.fullmatch(name)}, set())


class VerbsTools(ExecTest):
    def test_devices_and_their_attributes(self):
        run = self.execute("ibv_devices", "ibv_devinfo -v")
        self.assertRegex(run.host(0), r"rnic0\s+[0-9a-f]{16}")
        for line in (r"hca_id:\s+rnic0", r"board_id:\s+rnicsim", r"state:\s+PORT_ACTIVE",
                     r"active_mtu:\s+4096", r"link_layer:\s+Ethernet",
                     r"GID\[  3\]:\s+::ffff:127\.77\.0\.2, RoCE v2"):
            self.assertRegex(run.host(1), line)

    def test_an_iwarp_device_says_so(self):
        run = self.execute("ibv_devinfo -v", options=["--set", "nic.profile=iwarp-100g"])
        self.assertRegex(run.host(0), r"transport:\s+iWARP")

    def test_sysfs_has_the_gid_table(self):
        port = "/sys/class/infiniband/rnic0/ports/1"
        run = self.execute(f"cat {port}/gids/3 {port}/gid_attrs/types/3 {port}/state")
        self.assertEqual(run.host(0), "0000:0000:0000:0000:0000:ffff:7f4d:0001\nRoCE v2\n4: ACTIVE\n")

    def test_pingpongs(self):
        # -c checks the data, -e waits for events, -N builds requests, -j uses device memory, -t timestamps.
        for tool, options in (("rc", "-c"), ("rc", "-e -N -t"), ("rc", "-j -c"), ("uc", "-c"),
                              ("ud", "-c -s 1024"), ("srq", "-c -e"), ("xsrq", "")):
            with self.subTest(tool=tool, options=options):
                command = f"ibv_{tool}_pingpong -g 3 -n 100 {options}"
                run = self.execute(command, command + " {host0}")
                for host in (0, 1):
                    self.assertRegex(run.host(host), "success" if tool == "xsrq" else "100 iters in")
                    self.assertNotIn("invalid data", run.host(host))


class VerbsPerftest(ExecTest):
    ITERATIONS = 100

    def measure(self, tool, options):
        """The client's row of figures, after those of size and iterations."""
        command = f"{tool} -x 3 -n {self.ITERATIONS} {options}"
        run = self.execute(command, command + " {host0}")
        row = re.search(r"^ *\d+ +(\d+) +([\d. \t]+)$", run.host(1), re.MULTILINE)
        self.assertIsNotNone(row, run.host(1))
        self.assertEqual(int(row[1]), self.ITERATIONS * (4 if "-q 4" in options else 1))
        return [float(figure) for figure in row[2].split()]

    def test_latency(self):
        for operation in ("write", "read", "send", "atomic"):
            with self.subTest(operation):
                polled = self.measure(f"ib_{operation}_lat", "")[2]
                self.assertTrue(0.5 < polled < 3, polled)
                if operation != "write":  # which watches memory, and has no -e
                    self.assertGreater(self.measure(f"ib_{operation}_lat", "-e")[2], polled + 1)

    def test_data_goes_inline_only_when_asked(self):
        # It saves the NIC's read of the data, which is a PCIe round trip.
        self.assertLess(self.measure("ib_write_lat", "-I 220")[2], self.measure("ib_write_lat", "")[2] - 0.2)

    def test_bandwidth(self):
        for operation in ("write", "read", "send", "atomic"):
            for options in ("", "-q 4") + (("-e",) if operation != "write" else ()):
                with self.subTest(operation=operation, options=options):
                    size = "" if operation == "atomic" else "-s 16384"
                    _, gbps, mops = self.measure(f"ib_{operation}_bw", f"--report_gbits {size} {options}")
                    self.assertTrue(mops > 1 if operation == "atomic" else 70 < gbps < 100, (gbps, mops))


class VerbsUcx(ExecTest):
    ONLY_THE_NIC = "env UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rnic0:1"

    def test_rc_verbs(self):
        leave_the_network()
        # The last is of UCX's upper layer, which sets its connections up over UD.
        for test in ("am_lat -x rc_verbs -d rnic0:1", "put_bw -x rc_verbs -d rnic0:1", "tag_lat"):
            with self.subTest(test):
                command = f"{self.ONLY_THE_NIC} ucx_perftest -t {test} -n 200 -w 10"
                self.assertRegex(self.execute(command, command + " {host0}").host(1), r"Final:\s+200\s")


class VerbsCases(ExecTest):
    def holds(self, case, clocks=("sim",)):
        for clock in clocks:
            with self.subTest(clock):
                run = self.execute(f"{program('verbs_cases')} {case}", options=["--clock", clock])
                self.assertIn(f"{case} holds", run.host(0))

    def test_a_bad_pointer_is_an_error_for_that_program_alone(self):
        pingpong = "ibv_rc_pingpong -g 3 -c -n 300"
        culprit = f"{program('verbs_cases')} bad-pointers"
        run = self.execute((0, pingpong), (1, pingpong + " {host0}"), (0, culprit))
        self.assertIn("bad-pointers holds", run.host(0))
        self.assertIn("300 iters in", run.host(0))

    def test_descriptors_are_readable_exactly_while_events_wait(self):
        self.holds("descriptors", ("sim", "real"))

    def test_a_killed_program_loses_its_objects_and_its_peer_runs_out_of_retries(self):
        self.holds("killed-peer", ("sim", "real"))

    def test_a_program_hears_of_its_port_its_gids_and_a_failed_device(self):
        (self.directory / "faults.yaml").write_text("""faults:
  - {at: 10ms, link_down: 0}
  - {at: 20ms, link_up: 0}
  - {at: 30ms, add_address: {host: 0, address: 192.0.2.1/24}}
  - {at: 40ms, function_reset: 0}
""")
        run = self.execute(f"{program('verbs_cases')} device-events", options=["-s", "faults.yaml"])
        self.assertIn("device-events holds", run.host(0))

    def test_a_poll_that_nothing_can_end_is_reported(self):
        run = self.execute(f"{program('verbs_cases')} endless-poll", status=1)
        self.assertIn("deadlock", run.stderr)

    def test_a_batch_is_posted_whole_or_not_at_all(self):
        self.holds("batches")

    def test_ece_is_narrowed_and_fixed_at_rtr(self):
        self.holds("ece")

    def test_an_empty_gid_slot_reads_as_zero_in_the_old_call_only(self):
        self.holds("empty-gid")

    def test_an_xrc_target_lasts_until_its_last_handle_has_gone(self):
        self.holds("shared-xrc")

    def test_what_the_device_lacks_is_eopnotsupp(self):
        self.holds("unsupported")


class VerbsPyverbs(ExecTest):
    # The device has no raw packet QPs, on-demand paging, dma-buf or tag matching.
    MAY_SKIP = re.compile(r"raw_qp|test_(flow|rss_traffic|odp|tag_matching)\.|DmaBuf|huge_page")

    def test_the_suite_of_rdma_core(self):
        leave_the_network()
        shutil.copytree(SCRIPTS / "lib", self.directory / "scripts/lib")
        script = shutil.copy(SCRIPTS / "pyverbs-suite", self.directory / "scripts")
        settings = {"RNICSIM": str(tree() / "bin" / BUILT.name), "TMPDIR": str(self.temporary)}
        run = subprocess.run([*AS_USER, script], cwd=self.directory, env=os.environ | settings, text=True,
                             stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                             timeout=1000, check=False)
        self.assertEqual(run.returncode, 0, run.stdout)
        self.assertIn("Ran 170 tests", run.stdout)
        # Each test's report starts with its name, and its full name in brackets.
        reports = re.split(r"(?m)^\[host0\] test\w* (?=\(tests\.)", run.stdout)[1:]
        skipped = [report.split()[0] for report in reports if re.search(r"skipped ['\"]", report)]
        self.assertIn(f"OK (skipped={len(skipped)})", run.stdout)
        self.assertEqual([name for name in skipped if not self.MAY_SKIP.search(name)], [])
        self.assertGreaterEqual(170 - len(skipped), 120)
