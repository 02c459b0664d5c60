"""The two ends of the link. Each runs one command at a time, and keeps its output in a file."""

import json
import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1]
PATIENCE = 120  # seconds, for one command
BOOT_PATIENCE = 1800  # the first boot fetches the kernel and builds siw


class Failure(Exception):
    pass


def wait_until(condition: Callable[[], object], what: str, seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited {seconds} s for {what}")
        time.sleep(0.05)


def end(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Guest:
    """A shell in Linux. Its sockets lie in `sockets`, whose path must be short."""

    name = "Linux"
    addresses = ("192.0.2.1", "2001:db8::1")

    def __init__(self, driver: str, kernel: str | None, sockets: Path, directory: Path) -> None:
        self._log = directory / f"{driver}-guest.log"
        self._start = 0
        command = [str(SCRIPTS / "linux-guest"), "--driver", driver, "--stdin", "--timeout", "7200",
                   "--link", f"{sockets}/guest,{sockets}/model",
                   "--console", str(directory / f"{driver}-console.log"),
                   *(["--kernel", kernel] if kernel else []), "bash"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log,
                                             bufsize=0)

    def boot(self) -> None:
        # rdma_cm finds an IPv6 neighbour only from a link-local address.
        self.start("ip address add fe80::1/64 dev eth0 nodad")
        wait_until(lambda: self.status() is not None, "the guest to boot", BOOT_PATIENCE)
        if self.status() != 0:
            raise Failure(f"the guest has not come up:\n{self.output()}")

    def start(self, command: str, serves: bool = False) -> None:
        self._start = self._log.stat().st_size
        listening = ("until rdma resource show cm_id | grep -q LISTEN || [ -z \"$(jobs -rp)\" ]; "
                     "do sleep 0.2; done; echo @listening; ")
        script = f"{command} </dev/null 2>&1 & {listening if serves else ''}wait $!; "
        assert self._process.stdin
        try:
            self._process.stdin.write(script.encode() + b"printf '\\n@status %d\\n' $?\n")
        except BrokenPipeError:
            pass  # status() tells

    def listens(self) -> bool:
        return "@listening" in self.output()

    def status(self) -> int | None:
        last = self.output().rpartition("\n@status ")
        return int(last[2]) if last[1] and last[2].endswith("\n") else self._process.poll()

    def output(self) -> str:
        with self._log.open("rb") as log:
            log.seek(self._start)
            return log.read().decode(errors="replace")

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        end(self._process)


class Model:
    """One run of `rnicsim exec`."""

    name = "the model"
    addresses = ("192.0.2.2", "2001:db8::2")

    def __init__(self, rnicsim: Path, driver: str, settings: tuple[str, ...], sockets: Path,
                 directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        scenario = directory / "scenario.json"
        scenario.write_text(json.dumps({
            "nic": {"transport": "roce" if driver == "rxe" else "iwarp"},
            "network": {"mtu": 1500, "external": {"socket": [f"{sockets}/model", f"{sockets}/guest"]}},
            "hosts": {"0": {"addresses": [f"{self.addresses[0]}/24", f"{self.addresses[1]}/64"]}}}, indent=1))
        self._command = [str(rnicsim), "exec", "-s", str(scenario), "-o", str(directory / "out"), "--clock",
                         "real", "--trace", "pcap", "--log", "info", *(f"--set={s}" for s in settings)]
        self._check = [str(rnicsim), "check", "--json", str(directory / "out/host0.pcap")]
        self._log = directory / "model.log"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, command: str, serves: bool = False) -> None:
        with self._log.open("wb") as log:
            log.write(f"$ {shlex.join([*self._command, '--on', '0', command])}\n".encode())
            log.flush()
            self._process = subprocess.Popen([*self._command, "--on", "0", command],
                                             stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def listens(self) -> bool:
        return "listens on" in self._log.read_text(errors="replace")

    def status(self) -> int | None:
        return self._process.poll() if self._process else None

    def output(self) -> str:
        return self._log.read_text(errors="replace").replace("[host0] ", "")

    def check_frames(self) -> None:
        """Only its own: Linux breaks some rules."""
        report = json.loads(subprocess.run(self._check, stdout=subprocess.PIPE, check=False).stdout)
        if not report["connections"]:
            raise Failure("the capture shows no connection")
        for violation in report["violations"]:
            if violation["source"]["address"] not in Guest.addresses:
                raise Failure(f"the model's frame {violation['frame']} breaks the rule {violation['rule']}")

    def stop(self) -> None:
        if self._process:
            end(self._process)


Side = Guest | Model
