#!/usr/bin/python3
"""Writes a fuzz target's first inputs, most of them made from the golden captures and the examples."""

import argparse
import gzip
import math
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
CAPTURES = sorted((HERE.parents[1] / "traces/golden").glob("*.pcap"))
EXAMPLES = HERE.parent / "examples"
SYN, ACK = 0x02, 0x10


def frames_of(capture: Path) -> Iterator[bytes]:
    data, at = capture.read_bytes(), 24
    while at < len(data):
        (length,) = struct.unpack_from("<I", data, at + 8)
        yield data[at + 16:at + 16 + length]
        at += 16 + length


def frames() -> Iterator[bytes]:
    for capture in CAPTURES:
        yield from (frame for frame in frames_of(capture) if len(frame) < 512)
    # The captures have none of these: ARP, a ping, a neighbour solicitation and a pause frame.
    macs, ipv4, ipv6 = "020000000002 020000000001", "c0000201 c0000202", "20010db8" + "00" * 11
    for text in ("0806 0001 0800 06 04 0001 020000000001 c0000201 000000000000 c0000202",
                 f"0800 4500 0020 0000 0000 4001 0000 {ipv4} 0800 0000 0001 0001 61626364",
                 f"86dd 60000000 0020 3aff {ipv6}01 {ipv6}02 8700 0000 00000000 {ipv6}02 0101 020000000001",
                 "8808 0101 0001" + "ffff" * 8):
        yield bytes.fromhex(macs + text)


def stream() -> Iterator[bytes]:
    """Each direction of each iWARP capture over IPv4, as the steps of stream.cpp."""
    for capture in (path for path in CAPTURES if path.name.startswith("siw") and "ipv6" not in path.name):
        steps: dict[bytes, bytes] = {}
        for frame in frames_of(capture):
            if frame[12:14] != b"\x08\x00" or frame[23] != 6:
                continue
            source, flags = frame[26:30], frame[47]
            data = frame[34 + 4 * (frame[46] >> 4):14 + int.from_bytes(frame[16:18], "big")]
            # Whoever gets the SYN's answer is the initiator.
            steps.setdefault(source, bytes([flags & ACK != 0]))
            if flags != SYN:
                steps[source] += struct.pack(">BBbbBH", 0, flags, 0, 0, 255, len(data)) + data
        yield from steps.values()


def imports() -> Iterator[bytes]:
    return (path.read_bytes() for path in sorted((HERE / "seeds/imports").iterdir()))


def scenarios() -> Iterator[bytes]:
    files = [path for path in EXAMPLES.rglob("*") if path.parent.name in ("data", "deadlock")]
    for example in sorted(EXAMPLES.rglob("*.yaml")):
        text = b"".join(line for line in example.read_bytes().splitlines(True) if not line.startswith(b"#"))
        named = next((path.read_bytes() for path in files if path.name.encode() in text), b"")
        yield b"\0".join([text, named, b"seed=2"])
    # The examples use few of the keys, so each is also set to its default.
    for row in (HERE.parents[1] / "docs/parameters.md").read_text().splitlines():
        if key := re.match(r"\| `([^`]+)`[^|]*\|[^|]*\| ([^,|]*)", row):
            setting = f"{key[1]}={key[2].strip()}".replace(".NAME.", ".w.").replace(".N.", ".0.")
            yield b"workloads: [{name: w, kind: bandwidth}]\0\0" + setting.encode()


def captures() -> Iterator[bytes]:
    """Each capture as pcap and as pcapng, after the byte of settings of captures.cpp."""
    def block(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    start = block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)) + block(1, struct.pack("<II", 1, 0))
    for capture in CAPTURES:
        packets = (block(6, struct.pack("<5I", 0, 0, 0, len(f), len(f)) + f) for f in frames_of(capture))
        yield b"\1" + capture.read_bytes()
        yield b"\3" + start + b"".join(packets)
    yield b"\0" + gzip.compress(CAPTURES[0].read_bytes(), mtime=0)


def main() -> None:
    makers: list[Callable[[], Iterator[bytes]]] = [frames, stream, captures, imports, scenarios]
    by_name = {maker.__name__: maker for maker in makers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=by_name)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--most", type=int, default=10000, help="write an even sample of no more than that")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    seeds = list(by_name[arguments.target]())
    for number, seed in enumerate(seeds[::math.ceil(len(seeds) / arguments.most)]):
        (arguments.folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
