"""Runs `rnicsim exec` for tests, as a user who is not root. RNICSIM names the program."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILT = Path(os.environ["RNICSIM"]).resolve()
NOBODY = 65534
AS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if os.getuid() == 0 else []


@functools.cache
def _reachable_copy() -> tempfile.TemporaryDirectory[str]:
    holder = tempfile.TemporaryDirectory()
    root = Path(holder.name)
    root.chmod(0o755)
    (root / "bin").mkdir()
    shutil.copy(BUILT, root / "bin")
    for folder in ("lib/rnicsim", "exec-programs"):
        if (BUILT.parents[1] / folder).is_dir():
            shutil.copytree(BUILT.parents[1] / folder, root / folder)
    return holder


@functools.cache
def tree() -> Path:
    """The build tree, or a copy of what is needed if the user cannot reach it."""
    if subprocess.run([*AS_USER, "test", "-x", str(BUILT)], check=False).returncode == 0:
        return BUILT.parents[1]
    return Path(_reachable_copy().name)


def program(name: str) -> str:
    """The path of what was built from programs/NAME.cpp."""
    return str(tree() / "exec-programs" / name)


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    def host(self, index: int) -> str:
        """What a host wrote to standard output and then to standard error, without prefixes."""
        prefix = f"[host{index}] "
        lines = (self.stdout + self.stderr).splitlines(keepends=True)
        return "".join(line.removeprefix(prefix) for line in lines if line.startswith(prefix))


class ExecTest(unittest.TestCase):
    """Each test has a working directory of its own, `self.directory`, with TMPDIR in `self.temporary`."""

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = self.directory / "tmp"
        self.temporary.mkdir()
        if AS_USER:
            for path in (self.directory, self.temporary):
                os.chown(path, NOBODY, NOBODY)

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        """Starts rnicsim with these arguments."""
        process = subprocess.Popen(
            [*AS_USER, str(tree() / "bin" / BUILT.name), *arguments], cwd=self.directory,
            env=os.environ | {"TMPDIR": str(self.temporary), "HOME": str(self.directory)},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            text=True, errors="replace")
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], status: int | None = 0, timeout: float = 300) -> Run:
        """Waits for it, and checks its exit status unless that is None."""
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            process.terminate()
            self.fail("it did not end:\n" + "".join(process.communicate(timeout=30)))
        if status is not None:
            self.assertEqual(process.returncode, status, "\n" + stdout + stderr)
        return Run(process.returncode, stdout, stderr)

    def execute(self, *commands: str | tuple[int, str], options: tuple[str, ...] | list[str] = (),
                status: int | None = 0, timeout: float = 300) -> Run:
        """Runs the first command on host 0, the next on host 1 and so on; or give (host, command)."""
        arguments = ["exec", *options]
        for index, command in enumerate(commands):
            host, text = (index, command) if isinstance(command, str) else command
            arguments += ["--on", str(host), text]
        return self.finish(self.start(*arguments), status, timeout)

    def results(self, output: str = "out") -> Any:
        """results.json of a run with `-o out`."""
        return json.loads((self.directory / output / "results.json").read_text())
