"""`rnicsim check` and `--check`, as users run them. RNICSIM names the program."""

import gzip
import json
import os
import socket
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

RNICSIM = os.environ["RNICSIM"]
GOLDEN = Path(__file__).resolve().parents[2] / "golden"
ROCE = GOLDEN / "rxe-write-read.pcap"
IWARP = GOLDEN / "siw-crc-p2p-write-read.pcap"
# Each writes and reads 5001 bytes.
BOTH = [("RC", 2, 10002), ("iWARP", 2, 10002)]


def frames_of(capture):
    data = capture.read_bytes()
    offset, frames = 24, []
    while offset < len(data):
        length = struct.unpack_from("<I", data, offset + 8)[0]
        frames.append(data[offset + 16:offset + 16 + length])
        offset += 16 + length
    return frames


def pcap(frames, link=1, order="<"):
    header = struct.pack(order + "IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link)
    return header + b"".join(struct.pack(order + "IIII", 0, 0, len(f), len(f)) + f for f in frames)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)


def tunnelled(protocol, header, frame):
    length = 20 + len(header) + len(frame)
    ip = struct.pack(">BBHIBBHII", 0x45, 0, length, 0, 64, protocol, 0, 0xC6336401, 0xC6336402)
    return frame[:12] + b"\x08\x00" + ip + header + frame


def damaged(frames, number):
    """With a bit of that frame's payload flipped."""
    frame = bytearray(frames[number - 1])
    frame[100] ^= 1
    return frames[:number - 1] + [bytes(frame)] + frames[number:]


def sums(report):
    return [(c["transport"], c["messages"], c["bytes"]) for c in report["connections"]]


def found(report):
    return [(v["frame"], v["rule"]) for v in report["violations"]]


class Case(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def rnicsim(self, status, *arguments, **options):
        done = subprocess.run([RNICSIM, *arguments], cwd=self.dir, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, status, done.stdout[-2000:] + done.stderr)
        return done

    def file(self, data, name="capture"):
        (self.dir / name).write_bytes(data)
        return self.dir / name

    def check(self, capture, *arguments, status=0):
        capture = self.file(capture) if isinstance(capture, bytes) else capture
        return json.loads(self.rnicsim(status, "check", capture, "--json", *arguments).stdout)

    def tool(self, *command):
        """What it writes to the file `made`."""
        subprocess.run(command, cwd=self.dir, check=True, capture_output=True)
        return self.dir / "made"


class Files(Case):
    frames = frames_of(ROCE) + frames_of(IWARP)

    def test_what_editcap_writes(self):
        source = self.file(pcap(damaged(self.frames, 12)), "source")
        for options in ("-F pcapng -a 3:remark --capture-comment text", "-F nsecpcap", "-F modpcap",
                        "-C 14 -L -T rawip"):
            with self.subTest(options):
                report = self.check(self.tool("editcap", *options.split(), source, "made"), status=1)
                self.assertEqual((found(report), sums(report)), ([(12, "icrc")], BOTH))

    def test_cut_off_frames_are_followed_by_their_headers(self):
        report = self.check(self.tool("editcap", "-s", "140", self.file(pcap(self.frames), "source"), "made"))
        self.assertEqual(sums(report), BOTH)
        self.assertEqual(report["totals"]["cut_off_frames"], sum(len(frame) > 140 for frame in self.frames))

    def test_link_layers(self):
        arp = bytes(12) + b"\x08\x06" + bytes(46)
        for name, link, wrap in [
            ("VLAN", 1, lambda f: f[:12] + b"\x81\x00\x60\x05" + f[12:]),
            ("two VLANs", 1, lambda f: f[:12] + b"\x88\xa8\x00\x07\x81\x00\x60\x05" + f[12:]),
            ("padding and FCS", 1, lambda f: f.ljust(60, b"\0") + b"\xde\xad\xbe\xef"),
            ("declared FCS", 0x24000001, lambda f: f + b"\xde\xad\xbe\xef"),
            ("cooked", 113, lambda f: struct.pack(">HHH8s", 0, 1, 6, f[6:12]) + f[12:]),
            ("cooked 2", 276, lambda f: f[12:14] + struct.pack(">HIHBB8s", 0, 2, 1, 0, 6, f[6:12]) + f[14:]),
            ("ERSPAN II", 1, lambda f: tunnelled(47, b"\x10\x00\x88\xbe" + bytes(4) + b"\x10" + bytes(7), f)),
            ("VXLAN", 1, lambda f: tunnelled(17, struct.pack(">HHHHQ", 9, 4789, 16 + len(f), 0, 8 << 56), f)),
        ]:
            with self.subTest(name):
                report = self.check(pcap(map(wrap, [arp] + damaged(self.frames, 12)), link), status=1)
                self.assertEqual((found(report), sums(report)), ([(13, "icrc")], BOTH))

    def test_mergecap_joins_different_link_types(self):
        raw = self.file(pcap([frame[14:] for frame in frames_of(IWARP)], 101), "raw")
        self.assertEqual(sums(self.check(self.tool("mergecap", "-w", "made", ROCE, raw))), BOTH)

    def test_all_linux_captures_joined_have_only_the_oddities(self):
        joined = self.tool("mergecap", "-a", "-w", "made", *sorted(GOLDEN.glob("*.pcap")))
        report = self.check(joined, status=1)
        self.assertEqual(report["rules"], {"read-restart": 1, "terminate": 2})

    def test_big_endian_files_and_several_sections(self):
        def section(frames, order):
            return (block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)
                    + block(1, struct.pack(order + "HHI", 1, 0, 0), order) + block(0x777, b"unknown", order)
                    + b"".join(block(3, struct.pack(order + "I", len(f)) + f, order) for f in frames))

        self.assertEqual(sums(self.check(pcap(self.frames, order=">"))), BOTH)
        sections = section(self.frames[:9], ">") + section(self.frames[9:], "<")
        self.assertEqual(sums(self.check(sections)), BOTH)

    def test_gzip_and_a_pipe(self):
        data = pcap(self.frames)
        packed = self.file(gzip.compress(data[:999]) + gzip.compress(data[999:]))
        self.assertEqual(sums(self.check(packed)), BOTH)
        with subprocess.Popen(["cat", packed], stdout=subprocess.PIPE) as cat:
            self.assertIn("2 connections", self.rnicsim(0, "check", "-", stdin=cat.stdout).stdout)

    def test_a_truncated_end_is_a_note(self):
        next_generation = self.tool("editcap", "-F", "pcapng", ROCE, "made").read_bytes()
        for data in (ROCE.read_bytes(), next_generation):
            self.assertEqual(self.check(data[:-9])["notes"], ["the file breaks off after frame 16"])

    def test_what_cannot_be_read_is_status_2_with_the_cause(self):
        data = pcap(self.frames)
        packed = gzip.compress(data)
        for content, cause in [
            (b"", "it is empty"),
            (b"workloads: []\n" * 9, "neither a pcap nor a pcapng file"),
            (b"\n" * 99, "neither a pcap nor a pcapng file"),
            (pcap(self.frames, 105), "its link type is 105"),
            (pcap(self.frames[:3]) + b"\xff" * 999, "damaged after frame 3"),
            (packed[:-8] + bytes(8), "compressed data is damaged"),
        ]:
            with self.subTest(cause):
                done = self.rnicsim(2, "check", self.file(content))
                self.assertRegex(done.stderr, f"cannot read .*capture: .*{cause}")
                self.assertNotIn("OK", done.stdout)
        self.assertIn("absent: No such file", self.rnicsim(2, "check", "absent").stderr)
        self.assertIn("Is a directory", self.rnicsim(2, "check", ".").stderr)


class Output(Case):
    def test_text_has_violations_connections_and_a_verdict(self):
        lines = self.rnicsim(1, "check", GOLDEN / "rxe-lost-read-response.pcap").stdout.splitlines()
        self.assertRegex(lines[0],
                         r"^frame 17: 192.0.2.1 qp 0x1c > 192.0.2.2 qp 0x1c: read-restart: .*, expected a")
        self.assertEqual(lines[3].split(), "1 RC 192.0.2.2 qp 0x1c 7 2 10002 1 0 0 closed none".split())
        self.assertEqual(lines[-1], "FAILED: 1 violation (1 read-restart)")

    def test_json_names_frame_qp_rule_and_expected_value(self):
        frames = frames_of(ROCE)
        sent = frames[4][-4:]
        frames[4] = frames[4][:-4] + b"\x12\x34\x56\x78"
        report = self.check(pcap(frames), status=1)
        violation, = report["violations"]
        self.assertEqual([violation[key] for key in ("frame", "qp", "rule", "actual", "expected")],
                         [5, 0x17, "icrc", "0x12345678", hex(int.from_bytes(sent, "big"))])
        self.assertFalse(report["ok"])

    def test_text_leaves_a_flood_of_one_rule_to_json(self):
        capture = self.file(pcap(damaged(frames_of(ROCE), 4)[3:4] * 150))
        text = self.rnicsim(1, "check", capture).stdout
        self.assertEqual(text.count(": icrc: "), 100)
        self.assertIn("150 violations", text)
        self.assertEqual(len(self.check(capture, status=1)["violations"]), 150)

    def test_rules_can_be_ignored_by_name(self):
        capture = GOLDEN / "siw-too-long.pcap"
        self.assertEqual(self.check(capture, "--ignore", "icrc,terminate")["totals"]["ignored"], 1)
        refusal = self.rnicsim(2, "check", capture, "--ignore", "terminat").stderr
        self.assertIn("did you mean 'terminate'", refusal)

    def test_a_missing_frame_is_a_violation_only_in_a_complete_capture(self):
        frames = frames_of(ROCE)
        del frames[4]
        self.assertEqual(self.check(pcap(frames))["totals"]["capture_gaps"], 1)
        self.assertEqual(found(self.check(pcap(frames), "--complete", status=1)), [(5, "psn-order")])

    def test_a_capture_without_rdma_says_so(self):
        self.assertEqual(self.check(pcap([]))["notes"], ["no frame is of RoCE or iWARP"])

    def test_the_manual_lists_every_rule(self):
        valid = self.rnicsim(2, "check", ROCE, "--ignore", "?").stderr.split("alid: ")[1]
        manual = (GOLDEN.parents[1] / "docs/check.md").read_text()
        for rule in valid.strip().split(", "):
            self.assertIn(f"| `{rule}` |", manual)


FAULTS = "faults: [{drop: 1%, at: 1ns}, {duplicate: 1%}, {reorder: 1%}]\n"
MIX = """
network: {topology: star, hosts: 3, mtu: 1500}
workloads:
  - {name: a, kind: bandwidth, op: write, from: 0, to: 1, size: 5000, count: 60, qps: 3, KEYS}
  - {name: b, kind: bandwidth, op: read, from: 1, to: 0, size: 5000, count: 60, KEYS}
  - {name: c, kind: bandwidth, op: send, from: 2, to: 0, size: 5000, count: 60, KEYS}
  - {name: d, kind: bandwidth, op: fetch-add, from: 0, to: 2, size: 8, count: 60, KEYS}
"""
VARIANTS = {
    "go-back-N, across the wrap": MIX.replace("KEYS", "timeout: 8, start_psn: 0xffffc0"),
    "multipath": "nic: {ece: [selective-repeat, multipath]}" + MIX.replace("KEYS", "timeout: 8, connect: cm"),
    "iWARP": "nic: {transport: iwarp, mpa: {markers: true}}" + MIX.replace(", KEYS", ""),
}


class Runs(Case):
    def run_checked(self, text, *arguments):
        done = self.rnicsim(0, "run", self.file(text.encode(), "s.yaml"), "--check", *arguments)
        self.assertIn(" 0 violations", done.stdout)
        return [json.loads((self.dir / "out" / name).read_text()) for name in ("check.json", "results.json")]

    def test_lossy_runs_are_clean_live_and_at_every_port(self):
        for name, text in VARIANTS.items():
            with self.subTest(name):
                live, results = self.run_checked(text + FAULTS, "--trace", "pcap")
                self.assertEqual(results["check"]["connections"], 6)
                captures = [self.dir / f"out/host{host}.pcap" for host in range(3)]
                merged = self.tool("mergecap", "-w", "made", *captures)
                # Host 0 takes part in every connection.
                for report in live, self.check(captures[0]), self.check(merged):
                    self.assertEqual(sum(c["messages"] for c in report["connections"]), 240)
                    self.assertEqual(sum(c["bytes"] for c in report["connections"]), 180 * 5000 + 60 * 8)
                    self.assertEqual(report["notes"], [])
                self.assertEqual(live["connections"][0]["ece"], results["workloads"]["a"]["ece"])
                frames = frames_of(captures[0])
                for start in range(len(frames) // 5, len(frames), len(frames) // 5):
                    self.check(pcap(frames[start:]))

    def test_retransmissions_are_those_that_the_nics_count(self):
        live, results = self.run_checked(
            "workloads: [{name: w, kind: bandwidth, size: 16KiB, count: 100, timeout: 8}]\n" + FAULTS)
        counted = results["totals"]["retransmitted_packets"]
        self.assertGreater(counted, 0)
        self.assertEqual(live["connections"][0]["retransmissions"], counted)

    def test_a_fault_that_corrupts_shows_only_in_its_receivers_capture(self):
        self.run_checked("workloads: [{name: w, kind: bandwidth, size: 16KiB, count: 5}]\n"
                         "faults: [{corrupt: {from: 0, packets: [3]}}]\n", "--trace", "pcap")
        self.assertEqual(found(self.check(self.dir / "out/host1.pcap", status=1)), [(3, "icrc")])

    def test_a_peer_outside_fails_the_run_with_its_violation(self):
        self.file(b"network: {external: {socket: [own, peer]}}\n", "s.yaml")
        peer = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        peer.bind(str(self.dir / "peer"))
        command = [RNICSIM, "exec", "-s", "s.yaml", "-o", "out", "--check", "--trace", "pcap",
                   "--on", "0", "touch up; until [ -e sent ]; do sleep 0.1; done; sleep 0.3"]
        with subprocess.Popen(command, cwd=self.dir, stderr=subprocess.PIPE, text=True) as process:
            while process.poll() is None and not (self.dir / "up").exists():
                time.sleep(0.02)
            for _ in range(5):
                peer.sendto(b"\2\0\0\0\0\1" + damaged(frames_of(ROCE), 4)[3][6:], str(self.dir / "own"))
                time.sleep(0.05)
            self.file(b"", "sent")
            self.assertRegex(process.communicate()[1], r"frame \d+ of host0.pcap: .* qp 0x17: icrc: ")
        self.assertEqual(process.returncode, 1)
        live = json.loads((self.dir / "out/check.json").read_text())
        self.assertEqual(found(live), found(self.check(self.dir / "out/host0.pcap", status=1)))

    def test_checking_changes_no_result_with_or_without_payload(self):
        for name, text in VARIANTS.items():
            with self.subTest(name):
                live, results = self.run_checked("payload: off\n" + text)
                self.assertEqual(sum(c["messages"] for c in live["connections"]), 240)
                self.rnicsim(0, "run", "s.yaml")
                del results["check"]
                self.assertEqual(results, json.loads((self.dir / "out/results.json").read_text()))
                self.assertFalse((self.dir / "out/check.json").exists())
