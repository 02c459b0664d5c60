"""The record of a run, its report and its timeline. RNICSIM names the program."""

import html
import json
import re
import shutil
import struct
import unittest

from test_program import SHORT, Case, frames_in
from test_studies import ODD, STUDIES, browse, read_rows

STAR = {"topology": "star", "hosts": 3}
IWARP = {"profile": "iwarp-100g"}


class ReportCase(Case):
    def record(self, workload, *arguments, status=0, **sections):
        scenario = {"payload": "off", "workloads": [{"name": "w", "kind": "bandwidth", **workload}],
                    **sections}
        self.summary = self.run_scenario(status, json.dumps(scenario), *arguments).stdout
        return json.loads((self.out / "record.json").read_text())

    def breakdown(self, rank, workload, **sections):
        breakdowns = self.record(workload, **sections)["workloads"][0]["breakdowns"]
        return next(each for each in breakdowns if each["of"] == rank)

    def timeline(self):
        """Each request's event, with its stages."""
        requests = []
        for event in json.loads((self.out / "timeline.json").read_text())["traceEvents"]:
            if event["ph"] == "X":
                event["start"] = round(1000 * event["ts"])
                event["end"] = round(1000 * (event["ts"] + event["dur"]))
                if event["cat"] == "request":
                    requests.append(event | {"stages": []})
                else:
                    requests[-1]["stages"].append(event)
        return requests


class Breakdown(ReportCase):
    def test_the_parts_add_up_to_the_latency_in_the_results(self):
        for workload, sections in [
            ({"size": "20KiB"}, {}),
            ({"size": 64, "post_list": 8, "signal_every": 16, "qps": 3, "warmup": 50}, {"network": STAR}),
            ({"op": "send", "size": 32, "inline": 64, "bidirectional": True}, {}),
            ({"op": "read", "size": "9KiB", "to": 0}, {}),
            ({"op": "fetch-add"}, {}),
            ({"kind": "latency", "op": "read"}, {"network": {"topology": "fat-tree", "hosts": 16}}),
            ({"size": "20KiB", "timeout": 5, "qp_type": "xrc"}, {"faults": [{"drop": "2%"}]}),
            ({"size": "20KiB", "connect": "cm"}, {}),
            ({"size": "20KiB"}, {"nic": IWARP, "faults": [{"drop": "1%"}]}),
            ({"op": "read", "size": "20KiB"}, {"nic": IWARP}),
        ]:
            with self.subTest(workload=workload, sections=sections):
                own = self.record(workload | {"count": 200}, **sections)["workloads"][0]
                results = self.results()["workloads"]["w"]
                self.assertEqual(own["followed"], results["messages"])
                self.assertEqual([each["of"] for each in own["breakdowns"]], ["mean", "p50", "p99"])
                for each in own["breakdowns"]:
                    self.assertGreaterEqual(min(each["stages_ns"].values()), 0)
                    self.assertAlmostEqual(sum(each["stages_ns"].values()),
                                           results["latency_ns"].get(each["of"], each["latency_ns"]),
                                           delta=0.501)
                self.assertEqual(own["breakdowns"][0]["stages_ns"]["recovery"] > 0, "faults" in sections)

    # A cycle is 1 ns, and a byte takes 1 ns on PCIe (5 GT/s * 8/10 * 2 lanes) and on the wire.
    ROUND = {"host": {"post_cost": "100ns", "poll_cost": "30ns"},
             "network": {"topology": "star", "rate": "8Gbps", "delay": "1us", "switch_delay": "300ns"},
             "nic": {"clock": "1GHz", "port_latency": "50ns",
                     "cycles": {"doorbell": 20, "tx_latency": 110, "rx_latency": 120, "completion": 25},
                     "pcie": {"gen": 2, "lanes": 2, "link_overhead": "0%", "latency": "200ns",
                              "memory_latency": "80ns"}}}

    def test_each_stage_of_a_lone_write_is_what_arithmetic_gives(self):
        stages = self.breakdown("p50", {"size": 256, "depth": 1, "count": 101}, **self.ROUND)["stages_ns"]
        frame = 14 + 20 + 8 + 12 + 16 + 256 + 4 + 24
        ack = 14 + 20 + 8 + 12 + 4 + 4 + 24
        expected = dict.fromkeys(stages, 0) | {
            "post": 100,
            "doorbell": (24 + 64) + 200 + 20,
            "payload_dma": 24 + 200 + 80 + (20 + 256) + 200,
            "tx_pipeline": 110,
            "serialising": frame,
            "flight": 50 + 1000 + 300 + frame + 1000,
            "responder": 50 + 120 + (24 + 256) + 110,
            "reply_flight": ack + 50 + 1000 + 300 + ack + 1000,
            "rx_pipeline": 50 + 120,
            "completion": 25 + (24 + 64) + 200 + 30}
        self.assertEqual({name: round(time) for name, time in stages.items()}, expected)

    def test_a_list_is_fetched_and_a_cold_translation_costs_a_read(self):
        stages = self.breakdown("p50", {"size": 256, "post_list": 2, "count": 2}, **self.ROUND)["stages_ns"]
        self.assertAlmostEqual(stages["post"], 130)
        self.assertAlmostEqual(stages["doorbell"], (24 + 8) + 200 + 20)
        self.assertAlmostEqual(stages["wqe_fetch"], 24 + 200 + 80 + (20 + 2 * 64) + 200, delta=0.1)
        self.assertAlmostEqual(stages["context_miss"], 24 + 200 + 80 + (20 + 32 * 8) + 200, delta=0.1)

    def test_an_incast_waits_in_the_switch_on_either_transport(self):
        # All that the round trip does not hold lies in one queue, which drains at 100 Gb/s.
        senders = [{"name": f"w{host}", "kind": "bandwidth", "from": host, "to": 0, "size": "8KiB",
                    "depth": 8,
                    "count": 400} for host in (1, 2)]
        for nic in ({}, IWARP):
            with self.subTest(nic):
                record = self.record({}, network=STAR, nic=nic, workloads=senders)
                stages = record["workloads"][0]["breakdowns"][1]["stages_ns"]
                self.assertEqual(max(stages, key=stages.get), "switch_queue")
                queue = next(each for each in record["queue_bytes"] if each["name"] == "switch to host0")
                depth = sorted(queue["values"])[len(queue["values"]) // 2]
                self.assertAlmostEqual(stages["switch_queue"] / (depth * 8 / 100), 1, delta=0.25)


class Bottleneck(ReportCase):
    def test_each_limit_is_named(self):
        narrow = {"nic": {"pcie": {"lanes": 4}}}
        for kind, name, workload, sections in [
            ("link", "link host0 to host1", {}, {}),
            ("link", "link host1 to host0", {"op": "read"}, {"nic": IWARP}),
            ("link", "link switch to host0", {"kind": "pattern", "pattern": "incast", "size": "1MB"},
             {"network": STAR}),
            ("pcie_downstream", "host0 PCIe, memory to NIC", {}, {"hosts": {0: narrow}}),
            ("pcie_upstream", "host1 PCIe, NIC to memory", {}, {"hosts": {1: narrow}}),
            ("pcie_upstream", "host1 PCIe, NIC to memory", {}, {"nic": IWARP, "hosts": {1: narrow}}),
            ("pcie_reads", "host0 PCIe outstanding reads", {}, {"nic": {"pcie": {"outstanding_reads": 4}}}),
            ("tx_pipeline", "host0 transmit", {}, {"hosts": {0: {"nic": {"cycles": {"tx_packet": 1000}}}}}),
            ("rx_pipeline", "host1 receive", {}, {"hosts": {1: {"nic": {"cycles": {"rx_packet": 1000}}}}}),
            ("wqe_units", "host0 WQE units", {"size": 64, "qps": 8, "threads": 8, "count": 4000}, {}),
            ("atomic_unit", "host1 atomic unit", {"op": "fetch-add"}, {}),
            ("atomic_unit", "host1 atomic unit", {"op": "fetch-add"}, {"nic": IWARP}),
            ("cpu", "host0 CPU", {"size": 64, "count": 3000}, {}),
            ("cache_misses", "QP cache misses",
             {"size": 64, "qps": 64, "depth": 1, "threads": 4, "count": 2000},
             {"nic": {"cache": {"qp_entries": 4, "outstanding_misses": 1}}}),
            ("window", "the window", {"size": "4KiB", "depth": 2}, {}),
            ("window", "the round trip", {"kind": "latency"}, {}),
            ("offered_load", "waits for each other",
             {"kind": "pattern", "pattern": "ring-allreduce", "size": "4KiB"}, {"network": STAR}),
            ("rate_limit", "the rate limit", {"rate_limit": "10Gbps"}, {}),
            ("loss_recovery", "loss recovery", {"timeout": 8}, {"faults": [{"drop": "5%"}]}),
        ]:
            with self.subTest(kind=kind, workload=workload, sections=sections):
                count = {} if "pattern" in workload else {"count": 200}
                record = self.record(count | workload, **sections)
                self.assertEqual(record["bottleneck_kind"], kind, record["bottleneck"])
                self.assertIn(name, record["bottleneck"].split(";")[0])
                self.assertIn(f"\nBottleneck: {record['bottleneck']}\n", self.summary)

    def test_the_study_is_bound_by_pcie_and_its_figures_are_what_arithmetic_gives(self):
        self.rnicsim(0, "run", STUDIES / "pcie-bound.yaml", "--report")
        self.assertIn("Bottleneck: host1 PCIe, NIC to memory", (self.out / "report.html").read_text())
        record = json.loads((self.out / "record.json").read_text())
        goodput = self.results()["workloads"]["stream"]["goodput_gbps"]
        busy = {each["name"]: each["utilisation"] for each in record["resources"]}
        slot = 4 * 8 * 128 / 130 * 0.92 * 256 / 280
        self.assertAlmostEqual(busy["host1 PCIe, NIC to memory"], goodput / slot, delta=0.005)
        link = next(share for name, share in busy.items() if name.startswith("link"))
        self.assertAlmostEqual(link, goodput / 100 * (4096 + 83) / 4096, delta=0.005)
        curve = record["workload_gbps"][0]["values"]
        self.assertAlmostEqual(sum(curve) / len(curve) / goodput, 1, delta=0.02)
        paused = {each["link"]: each["paused_ns"] / record["length_ns"] for each in record["pauses"]}
        self.assertAlmostEqual(paused["switch to host1"], 1 - link, delta=0.08)

    def test_idle_time_between_workloads_does_not_count(self):
        bursts = [{"name": f"w{start}", "kind": "bandwidth", "count": 50, "start": f"{start}ms"}
                  for start in (1, 90)]
        record = self.record({}, workloads=bursts)
        self.assertEqual(record["bottleneck_kind"], "link")
        self.assertAlmostEqual(record["start_ns"], 1e6, delta=1)
        self.assertAlmostEqual(record["active_ns"] / (100 * 65536 * 8 / 98), 1, delta=0.03)


class Report(ReportCase):
    def test_a_long_run_keeps_a_bounded_and_fair_sample(self):
        record = self.record({"size": 64, "count": 100000, "depth": 16})
        own = record["workloads"][0]
        self.assertTrue(1800 < own["followed"] < 4400, own["followed"])
        self.assertLess((self.out / "record.json").stat().st_size, 64 << 10)
        self.assertTrue(50 <= len(record["utilisation"][0]["values"]) <= 100)
        median = self.results()["workloads"]["w"]["latency_ns"]["p50"]
        self.assertAlmostEqual(own["breakdowns"][1]["latency_ns"] / median, 1, delta=0.02)

    def test_drops_caches_slowdown_and_settings_agree_with_the_other_files(self):
        (self.dir / "sizes.txt").write_text("100 0\n50000 100\n")
        flows = {"kind": "flows", "sizes": "sizes.txt", "duration": "200us", "timeout": 5}
        record = self.record(flows, "--set", "hosts.1.nic.pcie.lanes=8", network=STAR,
                             faults=[{"drop": "1%"}, {"corrupt": "1%"}])
        counters = self.results()["counters"]

        def total(suffix):
            return sum(value for path, value in counters.items() if path.endswith(suffix))

        drops = {each["reason"]: each["count"] for each in record["drops"]}
        self.assertEqual(drops["dropped_by_fault"] + drops["icrc_errors"],
                         self.results()["totals"]["dropped_packets"])
        self.assertEqual(drops["out_of_sequence"], total(".out_of_sequence"))
        self.assertEqual(len(record["caches"]), 4)
        for cache in record["caches"]:
            self.assertEqual((cache["hits"], cache["misses"]),
                             (total(cache["name"] + ".hits"), total(cache["name"] + ".misses")))
        largest = sorted(float(row["slowdown"]) for row in read_rows(self.out / "flows.csv")
                         if int(row["bytes"]) > 32768)
        self.assertEqual(record["workloads"][0]["slowdown"][-1]["flows"], len(largest))
        self.assertAlmostEqual(record["workloads"][0]["slowdown"][-1]["p50"],
                               largest[(len(largest) - 1) // 2], 3)
        settings = {each["key"]: (each["value"], each["given"]) for each in record["settings"]}
        keys = ("hosts.1.nic.pcie.lanes", "nic.pcie.lanes", "faults[1].corrupt", "workloads.w.sizes",
                "workloads.w.mtu")
        self.assertEqual([settings[key] for key in keys],
                         [("8", True), ("16", False), ("1%", True), ("sizes.txt", True), ("4KiB", False)])

    def test_the_curves_count_each_mark_and_pause_frame_once(self):
        record = self.record({"kind": "pattern", "pattern": "incast"},
                             network=STAR | {"hosts": 9, "ecn": True})
        marks = self.results()["counters"]["network.switch.port0.ecn_marked"]
        self.assertEqual({each["name"]: sum(each["values"]) for each in record["events"]},
                         {"ECN marks": marks, "PFC frames": self.results()["totals"]["pause_frames"]})

    def test_what_is_no_finished_run_is_refused(self):
        self.assertIn("no such directory", self.rnicsim(2, "report", "out").stderr)
        self.run_scenario(0, SHORT)
        self.assertIn("not a directory", self.rnicsim(2, "report", "s.yaml").stderr)
        self.assertIn("no results.json", self.rnicsim(2, "report", ".").stderr)
        record = self.out / "record.json"
        good = record.read_text()
        for text, message in [(good[:500], "damaged"), ("[]", "damaged"),
                              (good.replace('"drops"', '"x"'), "'drops'"),
                              (good.replace('"version":1', '"version":2'), "version 2")]:
            record.write_text(text)
            self.assertIn(message, self.rnicsim(2, "report", "out").stderr)
        record.unlink()
        self.assertIn("run the scenario again", self.rnicsim(2, "report", "out").stderr)
        self.assertEqual(sorted(self.files()), ["results.json"])

    def test_an_earlier_report_and_timeline_are_set_aside(self):
        self.run_scenario(0, SHORT, "--report", "--trace", "timeline")
        page = self.files()["report.html"]
        self.run_scenario(0, SHORT)
        self.assertEqual(sorted(self.files()),
                         ["record.json", "report.html.old", "results.json", "timeline.json.old"])
        self.rnicsim(0, "report", "out")
        self.assertEqual(self.files()["report.html"], page)

    def test_the_summary_lines_up_wide_and_combining_characters(self):
        names = ["ascii", "\u6570\u636e\u6d41\u91cf\u5927", "e\u0301te\u0301"]
        scenario = {"workloads": [{"name": name, "kind": "bandwidth", "count": 1} for name in names]}
        lines = self.run_scenario(0, json.dumps(scenario, ensure_ascii=False)).stdout.splitlines()[1:4]
        for line, name, cells in zip(lines, names, (5, 10, 3), strict=True):
            self.assertTrue(line.startswith(name + " " * (10 - cells + 2 + len("messages") - 1) + "1 "), line)

    @unittest.skipUnless(shutil.which("chromium"), "chromium is not installed")
    def test_a_browser_draws_every_chart_and_names_stay_text(self):
        self.record({"name": ODD, "kind": "pattern", "pattern": "incast", "size": "2MB", "timeout": 5},
                    "--trace",
                    "timeline", network=STAR, faults=[{"drop": "0.5%"}])
        self.assertEqual({each["args"]["workload"] for each in self.timeline()}, {ODD})
        self.rnicsim(0, "report", "out")
        page = browse(self.out / "report.html", self.dir)
        canvases = re.findall(r'<canvas role="img" aria-label="[^"]*"([^>]*)>', page)
        self.assertEqual(["data-drawn" in each for each in canvases], [True] * 10)
        self.assertIn(f"<figcaption>{html.escape(ODD, quote=False)}: slowdown by flow size<", page)
        self.assertNotRegex(page, r"<[a-z]+ (src|href)=")


class Timeline(ReportCase):
    def test_every_request_is_a_slice_that_its_stages_fill(self):
        for nic in ({}, IWARP):
            with self.subTest(nic):
                self.record({"size": "20KiB", "count": 60, "depth": 4, "qps": 2}, "--trace", "timeline",
                            nic=nic)
                requests = self.timeline()
                self.assertEqual([(each["name"], each["args"]["bytes"], each["args"]["status"])
                                  for each in requests],
                                 [("write", 20480, "success")] * 60)
                self.assertAlmostEqual(max(each["end"] - each["start"] for each in requests),
                                       self.results()["workloads"]["w"]["latency_ns"]["max"], delta=1)
                free = {}
                for each in requests:
                    self.assertEqual([each["start"]] + [stage["end"] for stage in each["stages"]],
                                     [stage["start"] for stage in each["stages"]] + [each["end"]])
                    self.assertEqual((each["stages"][0]["name"], each["stages"][-1]["name"]),
                                     ("post", "completion"))
                    self.assertLessEqual(free.get(each["tid"], 0), each["start"])
                    free[each["tid"]] = each["end"]
                self.assertEqual(len(free), 8)

    def test_requests_that_fail_say_so(self):
        self.record({"count": 3, "timeout": 4, "retry_count": 1}, "--trace", "timeline", status=1,
                    faults=[{"drop": "100%"}])
        self.assertEqual([each["args"]["status"] for each in self.timeline()],
                         ["retry_exceeded", "flushed", "flushed"])

    def test_traces_can_be_limited_to_hosts_and_a_window(self):
        workload = {"size": "4KiB", "count": 300, "depth": 4, "bidirectional": True}
        self.record(workload, "--trace", "timeline,pcap")
        everything, frames, results = self.timeline(), frames_in(self.out / "host1.pcap"), self.results()
        origin = min(each["start"] for each in everything)
        self.record(workload, "--trace", "timeline,pcap", "--trace-hosts", "1", "--trace-window",
                    "20us..50us")
        self.assertEqual(self.results(), results)
        self.assertEqual([each["start"] for each in self.timeline()],
                         [each["start"] for each in everything if each["pid"] == 2
                          and each["end"] >= origin + 20000 and each["start"] <= origin + 50000])
        self.assertNotIn("host0.pcap", self.files())
        capture = self.out / "host1.pcap"
        self.assertAlmostEqual(frames_in(capture) / frames, 30000 / (everything[-1]["end"] - origin),
                               delta=0.02)
        self.assertAlmostEqual(struct.unpack_from("=I", capture.read_bytes(), 28)[0], origin + 20500,
                               delta=501)

    def test_bad_limits_are_refused(self):
        for arguments, message in [
            (["--trace-hosts", "0"], "give one of those"),
            (["--trace", "pcap", "--trace-hosts", "0-2"], "no host 2"),
            (["--trace", "pcap", "--trace-hosts", "1-0"], "ends before"),
            (["--trace", "pcap", "--trace-hosts", "a"], "as in 0,4-7"),
            (["--trace", "timeline", "--trace-window", "5us"], "10us..50us"),
            (["--trace", "timeline", "--trace-window", "5..7"], "unit"),
            (["--trace", "timeline", "--trace-window", "5us..1us"], "ends before"),
        ]:
            with self.subTest(arguments):
                self.assertIn(message, self.run_scenario(2, SHORT, *arguments).stderr)
        self.assertFalse(self.out.exists())
