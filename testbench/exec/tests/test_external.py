"""network.external, with scapy, Linux's own stack or a second model at the other end."""

import os
import signal
import socket
import subprocess
import sys
import time

from harness import AS_USER, BUILT, ExecTest

MAC = "02:52:c0:00:02:02"
PEER_MAC = "02:00:00:00:00:01"
HOST = "hosts.0.addresses=[192.0.2.2/24, '2001:db8::2/64']"
SOCKET = "network.external.socket=[own, peer]"
# It keeps a run alive until it is interrupted.
WAITING = "workloads: [{kind: latency, from: 0, to: 0, count: 1, start: 600s}]"


def options(*settings):
    return [f"--set={setting}" for setting in settings]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("it has not happened")
        time.sleep(0.02)


class _LinkedTest(ExecTest):
    def run_arguments(self, *settings):
        (self.directory / "s.yaml").write_text(WAITING)
        return ["run", "s.yaml", "-o", "out", *options(*settings)]

    def bind(self, name="peer", kind=socket.SOCK_DGRAM):
        end = self.enterContext(socket.socket(socket.AF_UNIX, kind))
        end.bind(str(self.directory / name))
        (self.directory / name).chmod(0o777)
        end.settimeout(120)
        return end

    def launch(self, *arguments):
        process = self.start(*arguments)
        wait_until(lambda: (self.directory / "own").exists() or process.poll() is not None)
        return process

    def interrupt(self, process):
        process.send_signal(signal.SIGINT)
        self.finish(process, None)
        return self.results()["counters"]


class ExternalRefusals(_LinkedTest):
    def refusal(self, *settings):
        return self.finish(self.start(*self.run_arguments(*settings)), 2).stderr

    def test_a_scenario_that_cannot_work_is_refused(self):
        for settings, words in (
                ((SOCKET, "payload=off"), "needs real bytes"),
                ((SOCKET, "network.hosts=2"), "there is one host"),
                ((SOCKET, "workloads=[{kind: bandwidth}]"), "with rnicsim exec"),
                ((SOCKET, "network.topology=star"), "there is one host"),
                ((SOCKET, "network.external.tap=tap0"), "either socket"),
                (("network.external.socket=[a]",), "this side's path and the peer's"),
                (("network.external.socket=[a, ./a]",), "must differ"),
                ((f"network.external.socket=[a, {'b' * 108}]",), "can have 107"),
                (("network.external.socket=[missing/a, b]",), "No such file or directory"),
                (("network.external.sokcet=[a, b]",), "socket"),
                (("network.external.tap=a/b",), "not a netdev's name")):
            with self.subTest(settings):
                self.assertIn(words, self.refusal(*settings))

    def test_what_lies_at_a_path_is_not_harmed(self):
        (self.directory / "own").write_text("precious")
        self.assertIn("'own' exists and is not a socket", self.refusal(SOCKET))
        self.assertEqual((self.directory / "own").read_text(), "precious")
        self.bind("taken")
        self.assertIn("in use", self.refusal("network.external.socket=[taken, peer]"))
        self.assertTrue((self.directory / "taken").is_socket())
        self.bind("stream", socket.SOCK_STREAM)
        self.assertIn("stream socket", self.refusal("network.external.socket=[mine, stream]"))

    def test_a_dead_socket_is_replaced_and_the_new_one_removed(self):
        self.bind("own").close()
        self.execute("true", options=options(SOCKET))
        self.assertFalse((self.directory / "own").exists())

    def test_a_second_port_has_no_carrier(self):
        self.bind()
        shown = self.execute("ibv_devinfo", options=options(SOCKET, "nic.ports=2")).stdout
        self.assertRegex(shown, "(?s)PORT_ACTIVE.*PORT_DOWN")


class ExternalFrames(_LinkedTest):
    @classmethod
    def setUpClass(cls):
        from scapy.layers import inet, inet6, l2  # which takes a second
        cls.l2, cls.inet, cls.inet6 = l2, inet, inet6

    def send(self, frame):
        self.peer.sendto(bytes(frame), str(self.directory / "own"))

    def receive(self):
        return self.peer.recv(20000)

    def ether(self, destination=MAC):
        return self.l2.Ether(src=PEER_MAC, dst=destination)

    def who_has(self, address):
        return self.ether("ff:ff:ff:ff:ff:ff") / self.l2.ARP(hwsrc=PEER_MAC, psrc="192.0.2.1", pdst=address)

    def is_at(self):
        return bytes(self.l2.Ether(src=MAC, dst=PEER_MAC)
                     / self.l2.ARP(op=2, hwsrc=MAC, psrc="192.0.2.2", hwdst=PEER_MAC, pdst="192.0.2.1"))

    def solicitation(self, source="2001:db8::1", hop_limit=255):
        return (self.ether("33:33:ff:00:00:02")
                / self.inet6.IPv6(src=source, dst="ff02::1:ff00:2", hlim=hop_limit)
                / self.inet6.ICMPv6ND_NS(tgt="2001:db8::2"))

    def advertisement(self, mac, destination, solicited):
        return bytes(self.l2.Ether(src=MAC, dst=mac)
                     / self.inet6.IPv6(src="2001:db8::2", dst=destination, hlim=255)
                     / self.inet6.ICMPv6ND_NA(R=0, S=solicited, O=1, tgt="2001:db8::2")
                     / self.inet6.ICMPv6NDOptDstLLAddr(lladdr=MAC))

    def ping(self, sequence, data=b"odd"):
        return (self.ether() / self.inet.IP(src="192.0.2.1", dst="192.0.2.2")
                / self.inet.ICMP(id=7, seq=sequence) / data)

    def test_it_answers_for_its_addresses_and_for_nothing_else(self):
        self.peer = self.bind()
        vlan = "hosts.0.vlans=[{id: 5, addresses: [192.0.2.5]}]"
        model = self.launch(*self.run_arguments(SOCKET, HOST, vlan))
        damaged = bytearray(bytes(self.solicitation()))
        damaged[-1] ^= 1
        for ignored in (self.who_has("192.0.2.3"), self.who_has("192.0.2.5"), damaged,
                        self.solicitation(hop_limit=254), bytes(self.who_has("192.0.2.2"))[:-1],
                        b"", b"runt", bytes(17000)):
            self.send(ignored)
        self.send(bytes(self.who_has("192.0.2.2")).ljust(60, b"\0"))
        self.assertEqual(self.receive(), self.is_at())
        self.send(self.solicitation())
        self.assertEqual(self.receive(), self.advertisement(PEER_MAC, "2001:db8::1", 1))
        self.send(self.solicitation("::"))
        self.assertEqual(self.receive(), self.advertisement("33:33:00:00:00:01", "ff02::1", 0))
        self.send(self.ether() / self.l2.Dot1Q(vlan=5) / self.who_has("192.0.2.5").payload)
        tagged = self.l2.Ether(self.receive())
        self.assertEqual((tagged.vlan, tagged.psrc), (5, "192.0.2.5"))
        self.send(self.ping(1))
        self.assertEqual(self.receive()[34:], bytes(self.inet.ICMP(type=0, id=7, seq=1) / b"odd"))
        self.assertEqual(self.interrupt(model)["network.external.dropped_bad_length"], 3)

    def test_a_slow_reader_loses_nothing(self):
        self.peer = self.bind()
        self.launch(*self.run_arguments(SOCKET, HOST))
        for sequence in range(600):
            self.send(self.ping(sequence, bytes(1000)))
        self.assertEqual([int.from_bytes(self.receive()[40:42]) for _ in range(600)], list(range(600)))

    def test_the_link_follows_a_peer_that_comes_late_and_goes(self):
        def state(wanted):
            return f"until ibv_devinfo | grep -q PORT_{wanted}; do sleep 0.05; done; echo {wanted}"

        script = "; ".join(state(wanted) for wanted in ("DOWN", "ACTIVE", "DOWN", "ACTIVE"))
        model = self.launch("exec", "-o", "out", *options(SOCKET, HOST), "--on", "0", f"sh -c '{script}'")
        for _ in range(2):
            self.assertEqual(model.stdout.readline(), "[host0] DOWN\n")
            (self.directory / "peer").unlink(missing_ok=True)
            self.peer = self.bind()
            self.send(self.who_has("192.0.2.2"))
            self.assertEqual(self.receive(), self.is_at())
            self.assertEqual(model.stdout.readline(), "[host0] ACTIVE\n")
            self.peer.close()
        self.finish(model)

    def test_it_asks_until_a_neighbour_answers_and_then_holds_its_request(self):
        self.peer = self.bind()
        solicitation = (self.l2.Ether(src=MAC, dst="33:33:ff:00:00:01")
                        / self.inet6.IPv6(src="2001:db8::2", dst="ff02::1:ff00:1", hlim=255)
                        / self.inet6.ICMPv6ND_NS(tgt="2001:db8::1")
                        / self.inet6.ICMPv6NDOptSrcLLAddr(lladdr=MAC))
        advertisement = (self.ether() / self.inet6.IPv6(src="2001:db8::1", dst="2001:db8::2", hlim=255)
                         / self.inet6.ICMPv6ND_NA(tgt="2001:db8::1"))
        request = (self.l2.Ether(src=MAC, dst="ff:ff:ff:ff:ff:ff")
                   / self.l2.ARP(hwsrc=MAC, psrc="192.0.2.2", pdst="192.0.2.1"))
        reply = self.ether() / self.l2.ARP(op=2, hwsrc=PEER_MAC, psrc="192.0.2.1", pdst="192.0.2.2")
        for address, question, answer in (("192.0.2.1", request, reply),
                                          ("2001:db8::1", solicitation, advertisement)):
            answer = bytes(answer)
            model = self.launch("exec", "-o", "out", *options(SOCKET, HOST), "--on", "0",
                                f"rping -c -a {address}")
            self.assertEqual([self.receive(), self.receive()], [bytes(question)] * 2)
            answered = time.monotonic()
            self.send(answer)
            while (frame := self.receive()) == bytes(question):
                pass
            self.assertGreater(time.monotonic() - answered, 0.39)  # connect_delay
            connect = self.l2.Ether(frame)
            self.assertEqual((connect.dst, connect.payload.dst, connect.dport), (PEER_MAC, address, 4791))
            self.interrupt(model)
            self.peer.close()
            (self.directory / "peer").unlink()
            self.peer = self.bind()


class ExternalModels(_LinkedTest):
    def test_two_simulations_talk_to_each_other(self):
        for transport in ("roce", "iwarp"):
            with self.subTest(transport):
                rping = "rping -a 192.0.2.2 -C 3 -S 60000 -V"
                nic = f"nic.transport={transport}"
                server = self.launch("exec", "--log", "info", *options(SOCKET, HOST, nic), "--on", "0",
                                     f"{rping} -s")
                self.assertTrue(any("listens on" in line for line in server.stderr))
                client = self.execute(f"{rping} -c -v", options=options(
                    "network.external.socket=[peer, own]", "hosts.0.addresses=[192.0.2.1]", nic))
                self.assertEqual(client.stdout.count("ping data"), 3)
                self.finish(server)

    def test_perftest_waits_for_a_peer_that_starts_after_it(self):
        server = self.launch("exec", *options(SOCKET, HOST), "--on", "0", "ib_write_bw -R -F -n 5 -s 64")
        self.assertIn("the port is down; waiting", server.stderr.readline())
        self.bind()
        self.assertTrue(any("Waiting for client" in line for line in server.stdout))
        server.send_signal(signal.SIGINT)
        self.finish(server, None)

    def test_with_a_start_delay_a_server_sends_first_without_peer_to_peer_mode(self):
        self.execute("ucmatose", "ucmatose -s {host0}", options=options(
            "nic.transport=iwarp", "nic.mpa.peer_to_peer=off", "nic.mpa.start_delay=1ms"))

    def test_a_client_copes_with_a_server_that_names_more_reads_than_it_can_take(self):
        command = "ib_read_bw -R -F -n 20 -s 64"
        self.execute(command, command + " {host0}", options=options("hosts.0.nic.max_rd_atomic=64"))


def ask_through_tap(*command):
    """Runs in a network namespace of its own, where Linux pings the model."""
    def ip(line):
        subprocess.run(["ip", *line.split()], check=True)

    def answers(family, protocol, address, request_type, reply_type):
        with socket.socket(family, socket.SOCK_RAW, protocol) as raw:
            raw.settimeout(0.2)
            try:
                raw.sendto(bytes([request_type, 0, 0xFF - request_type, 0xFF, 0, 0, 0, 0]), (address, 0))
                while (reply := raw.recvfrom(200))[1][0] != address or reply[0][-8] != reply_type:
                    pass
            except TimeoutError:
                return False
        return True

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as model:
        try:
            wait_until(lambda: model.poll() is not None or "tap0" in dict(socket.if_nameindex()).values())
            for again in (False, True):
                if again:
                    ip("link delete tap0")
                    ip("tuntap add tap0 mode tap")
                ip("address add 192.0.2.1/24 dev tap0")
                ip("address add 2001:db8::1/64 dev tap0 nodad")
                ip("link set tap0 up")
                wait_until(lambda: answers(socket.AF_INET, socket.IPPROTO_ICMP, "192.0.2.2", 8, 0))
                wait_until(lambda: answers(socket.AF_INET6, socket.IPPROTO_ICMPV6, "2001:db8::2", 128, 129))
        finally:
            model.send_signal(signal.SIGINT)


class ExternalTap(_LinkedTest):
    def test_linux_finds_and_pings_the_host_also_after_the_device_was_made_again(self):
        own_network = ["unshare", "--net", *([] if AS_USER else ["--map-root-user"])]
        environment = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
        trial = [*own_network, "ip", "tuntap", "add", "tap0", "mode", "tap"]
        if subprocess.run(trial, env=environment, check=False).returncode != 0:
            self.skipTest("no tap device can be made in a network namespace here")
        arguments = self.run_arguments("network.external.tap=tap0", HOST)
        subprocess.run([*own_network, sys.executable, "-B", os.path.abspath(__file__), BUILT, *arguments],
                       cwd=self.directory, env=environment, check=True, timeout=600)
        counters = self.results()["counters"]
        self.assertGreaterEqual(counters["host0.neighbours.advertisements"], 4)
        self.assertGreaterEqual(counters["host0.neighbours.echoes"], 4)


if __name__ == "__main__":
    ask_through_tap(*sys.argv[1:])
