"""librdmacm under `rnicsim exec`: Debian's programs, and programs/cm_user.cpp for what they leave out."""

import re
import subprocess
import unittest

from harness import BUILT, ExecTest, program

IWARP = ["--set", "nic.profile=iwarp-100g"]


class CmTools(ExecTest):
    def test_rping_checks_its_data_on_both_transports(self):
        # With -q the QP is the program's own, and it calls rdma_establish, which iWARP refuses.
        for extra, options in [("", []), ("-q", []), ("", IWARP)]:
            with self.subTest(extra=extra, options=options):
                run = self.execute(f"rping -s -C 5 -V {extra}", f"rping -c -a {{host0}} -C 5 -V -v {extra}",
                                   options=["--check", *options])
                self.assertEqual(re.findall(r"ping data: rdma-ping-(\d)", run.host(1)), list("01234"))

    @unittest.skipUnless((BUILT.parents[1] / "lib/rnicsim/rnicsim_rtl_icrc.so").exists(), "built without RTL")
    def test_rping_runs_with_an_rtl_block(self):
        run = self.execute("rping -s -C 2", "rping -c -a {host0} -C 2 -V",
                           options=["--set", "nic.rtl.icrc=shadow"])
        self.assertRegex(run.stdout, r"(?m)^icrc +[1-9]\d* +0 ")
        self.assertNotIn("workload", run.stdout)

    def test_rping_uses_a_scenarios_addresses(self):
        options = ["--set", "hosts.0.addresses=[192.0.2.1/24, 2001:db8::1/64]",
                   "--set", "hosts.1.addresses=[192.0.2.2/24, 2001:db8::2/64]"]
        for address in ("192.0.2.1", "2001:db8::1"):
            with self.subTest(address):
                run = self.execute(f"rping -s -a {address} -C 2", f"rping -c -a {address} -C 2 -V -v",
                                   options=options)
                self.assertIn("rdma-ping-1", run.host(1))

    def test_ucmatose_moves_its_ids_to_another_channel(self):
        run = self.execute("ucmatose -c 3 -m", "ucmatose -c 3 -m -t 32 -s {host0}")
        for host in (0, 1):
            self.assertRegex(run.host(host), "(?s)data transfers complete.*migrating to new.*return status 0")

    def test_udaddy(self):
        run = self.execute("udaddy -c 2", "udaddy -c 2 -s {host0}")
        for host in (0, 1):
            self.assertRegex(run.host(host), "(?s)data transfers complete.*return status 0")

    def test_mckey_receives_from_a_member_that_only_sends(self):
        run = self.execute("mckey -m 233.252.0.1 -b {host0}", "mckey -m 233.252.0.1 -b {host1} -s -o")
        self.assertRegex(run.host(0), "(?s)joined dgid: ::ffff:233.252.0.1.*data transfers complete")

    def test_synchronous_ids(self):
        for server, client, options in [("rdma_server", "rdma_client", []),
                                        ("rdma_server", "rdma_client", IWARP),
                                        ("rdma_xserver -c x", "rdma_xclient -c x", [])]:
            with self.subTest(server, options=options):
                run = self.execute(server, client + " -s {host0}", options=options)
                self.assertIn("end 0", run.host(0))
                self.assertIn("end 0", run.host(1))

    def test_a_client_without_a_server_is_rejected(self):
        run = self.execute((1, "rping -c -a {host0} -C 1"), status=1)
        self.assertIn("RDMA_CM_EVENT_REJECTED, error 8", run.host(1))

    def test_fi_pingpong(self):
        command = "fi_pingpong -p verbs -e msg -I 10 -S 4096 -c"
        run = self.execute(command, command + " {host0}")
        self.assertNotIn("further warnings", run.stderr)
        for host in (0, 1):
            self.assertRegex(run.host(host), r"(?m)^4k +10 +=10 +80k ")


class CmPerftest(ExecTest):
    def figures(self, command, options=()):
        run = self.execute(command, command + " {host0}", options=options)
        self.assertNotRegex(run.stderr, r"(?m)^(?!\[host\d\]).+", "the simulator warns")
        report = run.host(1)
        self.assertRegex(report, r"rdma_cm QPs\s*: ON")
        return [float(word) for word in re.search(r"(?m)^ *\d+ +\d+ +([\d.\s]+)$", report)[1].split()]

    def test_bandwidth_stays_below_the_links(self):
        for tool, options in [("write", []), ("read", []), ("send", []), ("write", IWARP)]:
            with self.subTest(tool, options=options):
                average = self.figures(f"ib_{tool}_bw -R -n 50 -s 65536 --report_gbits", options)[1]
                self.assertTrue(80 < average < 100, average)

    def test_bandwidth_with_several_qps_and_with_events(self):
        for tool in ("write", "read", "send", "atomic"):
            # perftest has no -e for writes.
            extra = "-q 4" if tool == "write" else "-q 4 -e"
            with self.subTest(tool):
                size = "" if tool == "atomic" else "-s 16384"
                _, gbps, mops = self.figures(f"ib_{tool}_bw -R -n 50 --report_gbits {size} {extra}")
                self.assertTrue(mops > 0.5 if tool == "atomic" else 70 < gbps < 100, (gbps, mops))

    def test_latency_is_microseconds_and_longer_with_events(self):
        for tool in ("write", "read", "send", "atomic"):
            with self.subTest(tool):
                polled = self.figures(f"ib_{tool}_lat -R -n 50")[2]
                self.assertTrue(0.5 < polled < 4, polled)
                if tool != "write":
                    self.assertGreater(self.figures(f"ib_{tool}_lat -R -n 50 -e")[2], polled + 1)


class CmLibrary(ExecTest):
    def connect(self, server, client, *settings, status=0):
        user = program("cm_user")
        run = self.execute(f"{user} serve {server}", f"{user} {{host0}} {client}", status=status,
                           options=[f"--set={each}" for each in settings])
        return run.host(0), run.host(1)

    def test_ece_leaves_in_force_what_both_nics_offer(self):
        both = "nic.ece=[selective-repeat, multipath]"
        for settings, options in [([both], "0x3"), ([both, "hosts.0.nic.ece=[selective-repeat]"], "0x1"),
                                  (["hosts.0.nic.ece=[]"], "0"), (["hosts.1.nic.ece=[]"], "0"),
                                  (["hosts.1.nic.ece_vendor_id=7"], "0")]:
            with self.subTest(settings):
                self.assertEqual(self.connect("library", "library", *settings), (
                    f"CONNECT_REQUEST 0 'ping'\nESTABLISHED 0 ''\nin force {options}\nDISCONNECTED 0 ''\n",
                    f"ESTABLISHED 0 'pong'\nin force {options}\nDISCONNECTED 0 ''\n"))

    def test_ece_on_the_programs_own_qps(self):
        server, client = self.connect("own", "own", "hosts.1.nic.ece=[selective-repeat, multipath]")
        self.assertIn("peer's ece 0x2524e 0x10000003\nESTABLISHED 0 ''\nin force 0x1\n", server)
        self.assertIn("CONNECT_RESPONSE 0 'pong'\npeer's ece 0x2524e 0x10000001\nin force 0x1\n", client)

    def test_a_refusal_for_ece_has_reason_35(self):
        self.assertEqual(self.connect("refuse", "library")[1], "REJECTED 35 'no'\n")

    def test_the_peer_of_a_killed_program_is_disconnected(self):
        for settings in ([], IWARP[1:]):
            with self.subTest(settings):
                server, _ = self.connect("library", "die", *settings, status=1)
                self.assertIn("\nDISCONNECTED 0 ''\n", server)

    def test_a_child_cannot_harm_its_parents_ids_and_makes_its_own(self):
        for clock in ("sim", "real"):
            with self.subTest(clock):
                run = self.execute(program("cm_user") + " fork {host0}", options=["--clock", clock])
                self.assertEqual(run.host(0), "the parent's channel: EBADF\nthe parent's id: ENOENT\n"
                                              "CONNECT_REQUEST 0 ''\nESTABLISHED 0 ''\nDISCONNECTED 0 ''\n")

    def test_channels_options_and_refusals(self):
        run = self.execute(program("cm_user") + " alone {host0}")
        self.assertEqual(run.stdout.replace("[host0] ", ""), """\
bind to a taken port: EADDRNOTAVAIL
bind to a stranger's address: EADDRNOTAVAIL
connect without a route: EINVAL
resolve a silent address: ETIMEDOUT
an option of the wrong size: EINVAL
an unknown option: ENOSYS
rsocket: EOPNOTSUPP
a bad address: Name or service not known
an empty channel: EAGAIN
readable 1
beyond the backlog
REJECTED 28 ''
after moving 0 1
CONNECT_REQUEST 0 ''
port 7000, class 0x20
ESTABLISHED 0 ''
ESTABLISHED 0 ''
received shared
DISCONNECTED 0 ''
a listener goes
readable 0
REJECTED 28 ''
""")

    def test_every_export_that_takes_an_object_is_ours(self):
        def functions(library):
            listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
            return set(re.findall(r"(?m) [TW] (\w+)", listing))

        needed = subprocess.check_output(["ldd", program("cm_user")], text=True)
        real = re.search(r"librdmacm\S* => (\S+)", needed)[1]
        ours, = (BUILT.parents[1] / "lib/rnicsim").glob("*preload.so")
        self.assertEqual(functions(real) - functions(ours), {"rdma_event_str"})
