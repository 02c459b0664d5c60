"""The DPI library, as C sees it and under Verilator. RNICSIM_BUILD_DIR names the build."""

import ctypes
import os
import shutil
import subprocess
import tempfile
import unittest
from ctypes import byref, c_int, c_uint, c_uint64
from pathlib import Path

BUILD = Path(os.environ["RNICSIM_BUILD_DIR"])
RC, UC = 2, 3
WRITE_IMM, SEND, READ, FETCH_ADD = 1, 2, 4, 6
MICROSECOND = 1_000_000


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Calls(Case):
    """Two models, each of which is the other's design."""

    def setUp(self):
        super().setUp()
        self.library = ctypes.CDLL(str(BUILD / "lib/librnicsim_dpi.so"))
        self.library.rnicsim_error.restype = self.library.rnicsim_status_name.restype = ctypes.c_char_p
        self.block = ctypes.create_string_buffer(16384)
        self.models = [self.call("create", b"", 1 - host) for host in (0, 1)]
        for model in self.models:
            self.addCleanup(self.call, "destroy", model)
        self.memory = [(c_uint64(), c_uint()) for _ in self.models]
        numbers = [c_uint(), c_uint()]
        for host, model in enumerate(self.models):
            self.call("allocate", model, host, c_uint64(8192), *map(byref, self.memory[host]))
            self.assertEqual(self.call("create_qp", model, host, RC, byref(numbers[host])), 0)
        for host, model in enumerate(self.models):
            self.call("connect", model, 0, numbers[1 - host], 0xfffffe, 1024, 4)

    def call(self, name, *arguments):
        result = getattr(self.library, f"rnicsim_{name}")(*arguments)
        if result < 0:
            raise ValueError(self.library.rnicsim_error().decode())
        return result

    def post(self, opcode, length, operand=0, offset=0):
        address = c_uint64(self.memory[0][0].value + offset)
        self.call("post_send", self.models[0], 0, c_uint64(7), opcode, address, length, *self.memory[1],
                  c_uint64(operand), c_uint64(0))

    def exchange(self):
        for _ in range(20):
            for model, other in (self.models, self.models[::-1]):
                self.call("advance", model, c_uint64(MICROSECOND))
                while length := self.call("receive_frame", model, self.block):
                    self.call("send_frame", other, self.block, length)

    def poll(self, host):
        fields = [c_uint64(), c_int(), c_int(), c_uint(), c_uint()]
        found = self.call("poll", self.models[host], 0, *map(byref, fields))
        return [field.value for field in fields] if found else None

    def read(self, host, length, offset=0):
        address = c_uint64(self.memory[host][0].value + offset)
        self.call("read_memory", self.models[host], host, address, self.block, length)
        return self.block.raw[:length]

    def test_data_and_completions_cross_the_link(self):
        data = bytes(range(250)) * 12
        self.call("write_memory", self.models[0], 0, self.memory[0][0], data, len(data))
        self.call("post_receive", self.models[1], 0, c_uint64(9), c_uint64(0), 0)
        self.post(WRITE_IMM, len(data), 0x01020304)
        self.post(FETCH_ADD, 8, 1, 4096)
        self.assertIsNone(self.poll(0))
        self.exchange()
        self.assertEqual([self.poll(0)[:3], self.poll(0)[:3], self.poll(0)], [[7, 0, 1], [7, 0, 4], None])
        self.assertEqual(self.poll(1), [9, 0, 129, len(data), 0x01020304])
        self.assertEqual(self.read(0, 8, 4096), data[:8])
        self.assertEqual(self.read(1, len(data)), b"\1" + data[1:])

    def test_a_silent_design_uses_up_the_retries(self):
        self.post(SEND, 8)
        self.call("send_frame", self.models[0], bytes(range(200)), 200)
        self.call("advance", self.models[0], c_uint64(5000 * MICROSECOND))
        self.assertEqual(self.call("frames_waiting", self.models[0]), 1 + 7)
        self.assertEqual(self.library.rnicsim_status_name(self.poll(0)[1]), b"RETRY_EXC_ERR")

    def test_a_wrong_call_gives_its_reason_and_the_model_goes_on(self):
        model, address = self.models[0], self.memory[0][0]
        scenario = self.folder / "s.yaml"
        scenario.write_text("workloads: [{kind: bandwidth}]")
        self.assertEqual(self.call("create_qp", model, 0, UC, byref(c_uint())), 1)
        for words, *call in [
                ("nowhere.yaml", "create", b"nowhere.yaml", 1),
                ("remove workloads", "create", bytes(scenario), 1),
                ("cannot be host 2", "create", b"", 2), ("no model 0", "advance", 0, c_uint64(1)),
                ("cannot advance", "advance", model, c_uint64(-1)),
                ("not 13", "send_frame", model, self.block, 13),
                ("not -1", "send_frame", model, self.block, -1),
                ("no.pcap", "capture", model, bytes(self.folder / "missing/no.pcap")),
                ("is the design", "create_qp", model, 1, RC, byref(c_uint())),
                ("RNICSIM_RC", "create_qp", model, 0, 9, byref(c_uint())),
                ("no QP 5", "connect", model, 5, 1, 0, 256, 4),
                ("already", "connect", model, 0, 1, 0, 256, 4),
                ("not 1000", "connect", model, 1, 1, 0, 1000, 4),
                ("not connected", "post_receive", model, 1, c_uint64(0), address, 8),
                ("one allocation", "read_memory", model, 0, address, self.block, 8193)]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                self.call(*call)
        self.assertRaisesRegex(ValueError, "no opcode 7", self.post, 7, 8)
        for _ in range(256):
            self.post(READ, 8)
        self.assertRaisesRegex(ValueError, "full", self.post, READ, 8)
        self.exchange()
        self.assertEqual(self.poll(0)[:4], [7, 0, 2, 8])


class Example(Case):
    def run_here(self, *command):
        done = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def test_it_builds_against_the_installed_package_and_gets_its_messages_back(self):
        self.run_here("cmake", "--install", BUILD, "--prefix", "prefix")
        shutil.copytree(self.folder / "prefix/share/rnicsim/examples/dpi", self.folder / "own")
        self.run_here("cmake", "-S", "own", "-B", "build", "-G", "Ninja",
                      f"-DCMAKE_PREFIX_PATH={self.folder}/prefix")
        self.run_here("cmake", "--build", "build")
        output = self.run_here("build/verilated/echo_tb", "+scenario=own/scenario.yaml", "+pcap=link.pcap")
        self.assertIn("8 messages came back", output)
        # Each message and its echo, with 58 bytes of headers.
        self.assertGreater((self.folder / "link.pcap").stat().st_size, 2 * sum(63 + 31 * m for m in range(8)))
        self.assertRegex(self.run_here("prefix/bin/rnicsim", "check", "link.pcap"), r" 1 connection\nOK")
