"""What `rnicsim exec` does for any program: time, order, sockets, and every way to end."""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

from harness import ExecTest, program

REAL = ["--clock", "real"]


def python(source):
    return "/usr/bin/python3 -ISc " + shlex.quote(source)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Commands(ExecTest):
    def test_lines_get_prefixes_and_logs_have_none(self):
        run = self.execute("echo one; echo two >&2; printf '{0} %%s'",
                           "echo {host0} {host1} ${host0}{hostile}",
                           options=["-o", "out"])
        self.assertEqual(run.stdout, "[host0] one\n[host0] {0} %s\n[host1] 127.77.0.1 127.77.0.2 {hostile}\n")
        self.assertEqual(run.stderr, "[host0] two\n")
        log = (self.directory / "out/host0.log").read_text()
        self.assertEqual(sorted(log.splitlines()), ["one", "two", "{0} %s"])
        self.assertTrue(self.results()["ok"])

    def test_no_file_is_written_unless_asked_for(self):
        self.execute("true")
        self.assertEqual(list(self.directory.rglob("*")), [self.temporary])

    def test_a_failed_command_fails_the_run_and_the_others_go_on(self):
        for clock in ("sim", "real"):
            run = self.execute("exit 3", "echo fine", options=["--clock", clock, "-o", "out"], status=1)
            self.assertIn("host0: 'exit 3' ended with status 3", run.stderr)
            self.assertEqual(run.host(1), "fine\n")
            self.assertFalse(self.results()["ok"])

    def test_bad_usage_names_the_cause_and_starts_nothing(self):
        for arguments, cause in [
            (["--on", "2", "true"], "no host 2"),
            (["--on", "x", "true"], "'x' is not a host's number"),
            (["--on", "0", "echo {host7}"], "{host7}"),
            (["--on", "0", " "], "the command is empty"),
            (["--on", "0", "echo", "more"], "quote each command"),
            (["--clock", "rael"], "real"),
            (["--set", "network.rat=1G"], "rate"),
            (["-s", "missing.yaml"], "missing.yaml"),
            (["--set", "payload=off"], "real bytes"),
            (["--trace", "pcab"], "pcap"),
        ]:
            with self.subTest(arguments):
                run = self.finish(self.start("exec", "--on", "0", "touch started", *arguments), status=2)
                self.assertIn(cause, run.stderr)
                self.assertEqual(list(self.directory.rglob("*")), [self.temporary])

    def test_the_run_waits_for_a_daemon(self):
        for clock in ("sim", "real"):
            run = self.execute(program("waits") + " daemon", options=["--clock", clock])
            self.assertEqual(run.host(0), "still here\n")

    def test_the_run_ends_when_its_reader_has_gone(self):
        process = self.start("exec", "--on", "0", "while :; do echo x; sleep 1; done")
        process.stdout.close()
        self.assertEqual(process.wait(timeout=120), 130)

    def test_a_command_starts_once_the_earlier_ones_wait(self):
        slow = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; echo ready; sleep 1; echo late"
        for clock in ("sim", "real"):
            run = self.execute(slow, "echo second", options=["--clock", clock])
            self.assertEqual(run.stdout.split()[1], "ready")
        self.assertEqual(self.execute(slow, "echo second").stdout.split()[1::2], ["ready", "second", "late"])

    def test_background_workloads_faults_and_traces_work_as_in_run(self):
        (self.directory / "scenario.yaml").write_text(
            "network: {topology: star, hosts: 4}\nfaults: [{drop: {from: 1, packets: [5]}}]\n"
            "workloads: [{name: noise, kind: bandwidth, from: 2, to: 3, count: 10}]\n")
        self.execute("ib_write_bw -x 3 -n 10 -s 4096", "ib_write_bw -x 3 -n 10 -s 4096 {host0}",
                     options=["-s", "scenario.yaml", "-o", "out", "--trace", "pcap"])
        results = self.results()
        self.assertEqual(results["workloads"]["noise"]["messages"], 10)
        self.assertEqual(results["totals"]["dropped_packets"], 1)
        self.assertGreater(results["totals"]["retransmitted_packets"], 0)
        self.assertGreater((self.directory / "out/host0.pcap").stat().st_size, 10 * 4096)


class VirtualTime(ExecTest):
    def test_every_wait_ends_at_its_time_and_does_so_again(self):
        first, second = (self.execute(program("waits")) for _ in range(2))
        self.assertEqual(first.stderr, "")
        self.assertEqual(first.stdout, second.stdout)
        times = dict(line.split() for line in first.host(0).splitlines())
        self.assertEqual(len(times), 33)
        for name, microseconds in times.items():
            with self.subTest(name):
                self.assertAlmostEqual(float(microseconds), 1005, delta=5)

    def test_an_hour_passes_at_once_and_timeout_fires_on_time(self):
        run = self.execute("date +%s; timeout 3600 sleep 7200; echo $?; date +%s", timeout=120)
        start, status, end = map(int, run.host(0).split())
        self.assertEqual((status, end - start), (124, 3600))

    def test_the_real_clock_is_real(self):
        before = time.time()
        run = self.execute("date +%s.%N; sleep 0.2; date +%s.%N", options=REAL)
        start, end = map(float, run.host(0).split())
        self.assertTrue(before <= start <= end - 0.2 <= time.time())

    def test_python_has_threads_and_children(self):
        run = self.execute(python(
            "import subprocess, threading, time\n"
            "t = threading.Thread(target=time.sleep, args=[50]); start = time.monotonic(); t.start()\n"
            "print(subprocess.check_output('sleep 20; echo child', shell=True, text=True), end='')\n"
            "t.join(); print(round(time.monotonic() - start))"))
        self.assertEqual((run.host(0), run.stderr), ("child\n50\n", ""))

    def test_a_pipeline_stays_in_lockstep(self):
        run = self.execute("seq 100000 | sed -n p | cat | sort -rn | (sleep 1; sed -n 1p)")
        self.assertEqual((run.host(0), run.stderr), ("100000\n", ""))

    def test_a_program_keeps_its_own_handler_for_faults(self):
        self.assertEqual(self.execute(program("waits") + " own-handler; echo $?").host(0), "42\n")

    def test_a_program_with_address_sanitizer_runs(self):
        source = "#include <time.h>\nint main(void) { return time(0) != 1735689600; }\n"
        subprocess.run(["gcc", "-fsanitize=address", "-xc", "-", "-o", self.directory / "checked"],
                       input=source, text=True, check=True)
        self.assertEqual(self.execute("./checked").stderr, "")

    def test_a_program_without_the_library_runs_with_a_warning(self):
        run = self.execute("env -u LD_PRELOAD sleep 1; echo done")
        self.assertEqual(run.host(0), "done\n")
        self.assertIn("may not repeat exactly", run.stderr)


class Sockets(ExecTest):
    SERVER = python(
        "import socket\n"
        "s = socket.socket(); s.bind(('', 5000)); s.listen(); c, peer = s.accept()\n"
        "print(c.getsockname()[0], peer[0], c.recv(9).decode())\n"
        "import os; inode = str(os.fstat(s.fileno()).st_ino)\n"
        "print(*[row.split()[1] for row in open('/proc/net/tcp') if row.split()[9] == inode])")

    def client(self, address, text):
        return python(f"import socket; socket.create_connection(('{address}', 5000)).send(b'{text}')")

    def check_server(self, output, seen):
        first, kernel = output.splitlines()
        self.assertEqual(first, seen)
        self.assertEqual(socket.inet_ntoa(bytes.fromhex(kernel[:8])[::-1]).split(".")[0], "127")

    def test_each_host_has_its_own_ports_and_its_own_localhost(self):
        run = self.execute(self.SERVER, self.SERVER, (0, self.client("{host1}", "far")),
                           (0, self.client("127.0.0.1", "near")))
        self.check_server(run.host(0), "127.77.0.1 127.77.0.1 near")
        self.check_server(run.host(1), "127.77.0.2 127.77.0.1 far")

    def test_addresses_of_the_scenario_never_reach_the_kernel(self):
        options = ["--set", "hosts.0.addresses=[192.0.2.1/24]", "--set", "hosts.1.addresses=[192.0.2.2/24]"]
        for clock in ("sim", "real"):
            run = self.execute(self.SERVER, self.client("{host0}", "hello"),
                               options=[*options, "--clock", clock])
            self.check_server(run.host(0), "192.0.2.1 192.0.2.2 hello")

    def test_an_address_of_no_host_is_unreachable(self):
        with socket.create_server(("127.255.0.9", 0)) as outside:
            attempt = f"socket.socket().connect_ex({outside.getsockname()})"
            source = f"import socket, errno; print(errno.errorcode[{attempt}])"
            self.assertEqual(self.execute(python(source)).host(0), "ENETUNREACH\n")

    def test_a_run_keeps_clear_of_the_sockets_that_earlier_ones_left(self):
        # A run first tries the range that its process id points to, of 8128 with 2048 addresses each.
        pid = int(subprocess.check_output(["sh", "-c", "echo $$"]))
        taken = [0x7f010001 + (pid + ahead) % 8128 * 2048 for ahead in range(300)]
        for address in taken:
            self.enterContext(socket.create_server((socket.inet_ntoa(address.to_bytes(4, "big")), 0)))
        kernel = self.execute(self.SERVER, self.client("{host0}", "hello")).host(0).splitlines()[1]
        self.assertNotIn(int.from_bytes(bytes.fromhex(kernel[:8]), "little"), taken)

    def test_simulations_share_a_machine(self):
        # Each server listens before any client starts.
        gate = "touch ready$$; until [ $(ls ready* | wc -l) = 3 ]; do sleep 0.05; done; "
        runs = [self.start("exec", *REAL, "--on", "0", self.SERVER,
                           "--on", "1", gate + self.client("{host0}", n)) for n in range(3)]
        for n, process in enumerate(runs):
            self.check_server(self.finish(process).host(0), f"127.77.0.1 127.77.0.2 {n}")


class Mishaps(ExecTest):
    def test_the_peer_of_a_program_that_has_gone_runs_out_of_retries(self):
        for how, complaint in [("crash", "signal 11"), ("kill", "signal 9"), ("leak", ""), ("exec", "")]:
            for clock in ("sim", "real"):
                with self.subTest(how=how, clock=clock):
                    run = self.execute(f"rm -f writer victim; exec {program('mishaps')} {how}",
                                       program("mishaps") + " write", options=["--clock", clock],
                                       status=1 if complaint else 0)
                    self.assertEqual(run.host(1), "transport retry counter exceeded after good writes\n")
                    self.assertIn(complaint, run.stderr)

    def test_memory_that_was_unmapped_harms_nobody_else(self):
        run = self.execute(program("mishaps") + " unmap", program("mishaps") + " write",
                           (0, program("mishaps") + " register-unmapped"))
        # Pinned pages would take the writes too, until the program ends.
        self.assertEqual(run.host(1), "transport retry counter exceeded after good writes\n")
        self.assertIn("has unmapped", run.stderr)
        self.assertEqual(run.host(0), "Bad address\n")

    def test_what_a_program_leaks_is_there_for_the_next(self):
        hoard = program("mishaps") + " hoard"
        self.assertEqual(self.execute(f"{hoard}; sleep 0.01; {hoard}").host(0), "got it\nrefused\n" * 2)

    def test_a_long_search_is_no_deadlock(self):
        self.execute(program("waits") + " search")

    def test_a_deadlock_says_who_waits_for_what(self):
        run = self.execute("ib_write_lat", program("waits") + " for-ever",
                           (1, program("mishaps") + " poll"), status=1)
        self.assertIn("deadlock", run.stderr)
        self.assertIn("host0: ib_write_lat waits for a connection to its socket", run.stderr)
        self.assertIn("host1: waits waits for a write to the memory that it spins on", run.stderr)
        self.assertIn("host1: mishaps keeps polling", run.stderr)
        self.assertIn("Waiting for client", run.host(0))
        self.assertEqual(list(self.temporary.iterdir()), [])


class Stopping(ExecTest):
    def start_busy(self, clock, escape=""):
        command = f"{escape} sleep 9999999 & echo $! $$; while :; do :; done"
        process = self.start("exec", "--clock", clock, "--on", "0", command)
        return process, [int(pid) for pid in process.stdout.readline().split()[1:]]

    def test_ctrl_c_leaves_nothing(self):
        for clock in ("sim", "real"):
            process, pids = self.start_busy(clock, "setsid")
            self.assertEqual([is_alive(pid) for pid in pids], [True, True])
            process.send_signal(signal.SIGINT)
            self.assertIn("stopped", self.finish(process, status=130).stderr)
            self.assertFalse(any(map(is_alive, pids)))
            self.assertEqual(list(self.directory.rglob("*")), [self.temporary])

    def test_nor_does_killing_the_simulator(self):
        process, pids = self.start_busy("real")
        process.kill()
        deadline = time.monotonic() + 60
        while any(map(is_alive, pids)) or any(self.temporary.iterdir()):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def test_other_users_have_no_way_in(self):
        process, _ = self.start_busy("real")
        (private,) = self.temporary.iterdir()
        self.assertEqual(stat.S_IMODE(private.stat().st_mode), 0o700)
        links = set()
        for fd in Path(f"/proc/{process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # it was closed meanwhile
                links.add(os.readlink(fd))

        def own(table, column):
            rows = [row.split() for row in Path("/proc/net", table).read_text().splitlines()[1:]]
            return [row for row in rows if f"socket:[{row[column]}]" in links]

        self.assertEqual({row[7] for row in own("unix", 6) if len(row) > 7}, {str(private / "socket")})
        self.assertEqual(own("tcp", 9) + own("udp", 9), [])


class Figures(ExecTest):
    """perftest against the workload that does the same."""

    def pair(self, command, *options):
        run = self.execute(f"{command} -x 3", f"{command} -x 3 {{host0}}", options=options)
        self.assertNotIn("may not repeat", run.stderr)
        return run

    def perftest(self, command, *options):
        run = self.pair(command, *options)
        row = re.findall(r"^ *\d+ +\d+ +[\d. \t]+$", run.host(1), re.M)[-1]
        return [float(figure) for figure in row.split()]

    def workload(self, **keys):
        scenario = {"workloads": [{"name": "w", "count": 1000, **keys}]}
        (self.directory / "same.yaml").write_text(json.dumps(scenario))
        self.finish(self.start("run", "same.yaml", "-o", "same"))
        return self.results("same")["workloads"]["w"]

    def test_latency_agrees_within_3_percent(self):
        for op, inline in [("write", 220), ("send", 220), ("read", 0)]:
            with self.subTest(op):
                typical = self.perftest(f"ib_{op}_lat -s 8" + (f" -I {inline}" if inline else ""))[4]
                expected = self.workload(kind="latency", op=op, size=8, inline=inline)["latency_ns"]["p50"]
                self.assertAlmostEqual(typical * 1000 / expected, 1, delta=0.03)

    def test_bandwidth_agrees_within_3_percent(self):
        for op, size in [("write", 65536), ("read", 4096), ("send", 64)]:
            with self.subTest(op):
                rate = self.perftest(f"ib_{op}_bw -n 1000 -s {size} -Q 1")[4]
                expected = self.workload(kind="bandwidth", op=op, size=size)["rate_mops"]
                self.assertAlmostEqual(rate / expected, 1, delta=0.03)

    def test_atomics_on_64_addresses_agree_within_3_percent(self):
        expected = self.workload(kind="bandwidth", op="fetch-add", size=8, qps=64, depth=1)["rate_mops"]
        self.assertAlmostEqual(self.perftest("ib_atomic_bw -n 1000")[4] / expected, 1, delta=0.03)

    def test_a_workload_on_the_same_link_takes_half_of_it(self):
        # perftest's first packet comes after a second.
        noise = "{name: noise, kind: bandwidth, from: 1, to: 0, size: 64KiB, start: 999ms, duration: 4ms}"
        (self.directory / "busy.yaml").write_text(f"workloads: [{noise}]")
        command = "ib_write_bw -n 100"
        share = self.perftest(command, "-s", "busy.yaml")[4] / self.perftest(command)[4]
        self.assertAlmostEqual(share, 0.5, delta=0.05)

    def test_ten_runs_have_the_same_output_results_and_packets(self):
        def outcome():
            run = self.pair("ib_write_lat -I 220 -n 50", "-o", "out", "--trace", "pcap", "--check")
            return run.stdout, self.results(), (self.directory / "out/host0.pcap").read_bytes()

        first = outcome()
        self.assertGreaterEqual(first[1]["totals"]["data_packets"], 100)
        for _ in range(9):
            self.assertEqual(outcome(), first)
