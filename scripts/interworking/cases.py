"""The programs that run against Linux, and what each run must show beyond its exit status."""

import json
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from interworking.sides import Failure

PINGS = 20
MESSAGES = 200


@dataclass(frozen=True)
class Outcome:
    directory: Path  # the model's output
    server: str  # what the two programs wrote
    client: str
    model_serves: bool


@dataclass(frozen=True)
class Case:
    """In the commands, {} is the server's address."""

    name: str
    server: str
    client: str
    checks: tuple[Callable[[Outcome], None], ...]
    drivers: tuple[str, ...] = ("rxe", "siw")
    ipv6: bool = False
    settings: tuple[str, ...] = ()


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def all_pings(outcome: Outcome) -> None:
    """rping's status is 0 for a server that has had no ping at all."""
    for side, text in (("server", outcome.server), ("client", outcome.client)):
        count = len(re.findall(r"ping data: rdma-ping-\d+", text))
        require(count == PINGS, f"the {side} has shown {count} pings of {PINGS}")


def transfers_complete(outcome: Outcome) -> None:
    for side, text in (("server", outcome.server), ("client", outcome.client)):
        require("data transfers complete" in text, f"the {side} has not completed its transfers")


def bandwidth_reported(outcome: Outcome) -> None:
    require(re.search(rf"^ *\d+ +{MESSAGES} +[\d.]+ +[\d.]+", outcome.client, re.MULTILINE),
            f"the client has not reported {MESSAGES} iterations")


def frames_lost(outcome: Outcome) -> None:
    totals = json.loads((outcome.directory / "results.json").read_text())["totals"]
    require(totals["dropped_packets"] > 0, "no frame was lost")


def roce_packets(capture: Path) -> Iterator[bytes]:
    """From the BTH on, for IPv4."""
    data = capture.read_bytes()
    offset = 24
    while offset < len(data):
        (length,) = struct.unpack_from("=I", data, offset + 8)
        frame = data[offset + 16:offset + 16 + length]
        offset += 16 + length
        if frame[12:14] == b"\x08\x00" and frame[23] == 17 and frame[36:38] == (4791).to_bytes(2, "big"):
            yield frame[42:]


def ece_falls_back(outcome: Outcome) -> None:
    """The options are in a MAD's attribute modifier. They count only if the REP names a vendor."""
    ud_send, request, reply, first_vendor_opcode = 0x64, 0x10, 0x13, 0xC0
    packets = list(roce_packets(outcome.directory / "host0.pcap"))
    mads = {int.from_bytes(packet[36:38]): packet[20:] for packet in packets if packet[0] == ud_send}
    own, linux = (reply, request) if outcome.model_serves else (request, reply)
    require(any(mads[own][20:24]), "the model has offered no options")
    require(not any(mads[linux][20:24]), "Linux has named options")
    vendor, options = mads[reply][39:48:4], mads[reply][20:24]
    require(not (any(vendor) and any(options)), "the REP has agreed on options")
    require(all(packet[0] < first_vendor_opcode for packet in packets), "selective repeat has sent packets")
    results = json.loads((outcome.directory / "results.json").read_text())
    require(results["totals"]["retransmitted_packets"] > 1, "one loss has not led to go-back-N")


def rping(name: str, *checks: Callable[[Outcome], None], drivers: tuple[str, ...] = ("rxe", "siw"),
          ipv6: bool = False, settings: tuple[str, ...] = ()) -> Case:
    options = f"-a {{}} -C {PINGS} -S 9001 -V -v"
    return Case(name, f"rping -s {options}", f"rping -c {options}", (all_pings, *checks), drivers, ipv6,
                settings)


def perftest(program: str, options: str, drivers: tuple[str, ...] = ("rxe", "siw")) -> Case:
    command = f"{program} -R -F -n {MESSAGES} {options}"
    return Case(program, command, command + " {}", (bandwidth_reported,), drivers)


CASES = (
    rping("rping"),
    rping("rping-ipv6", ipv6=True),
    rping("rping-loss", frames_lost, settings=("faults=[{drop: 1%}]",)),
    rping("rping-ece", ece_falls_back, drivers=("rxe",),
          settings=("nic.ece=[selective-repeat, multipath, delay-cc]",
                    "faults=[{drop: {from: 0, packets: [5]}}]")),
    Case("ucmatose", "ucmatose -b {} -c 4", "ucmatose -s {} -c 4", (transfers_complete,)),
    Case("udaddy", "udaddy -b {}", "udaddy -s {}", (transfers_complete,), ("rxe",)),
    perftest("ib_write_bw", "-s 16384"),
    perftest("ib_read_bw", "-s 16384"),
    perftest("ib_send_bw", "-s 16384"),
    perftest("ib_atomic_bw", "", ("rxe",)),
)
