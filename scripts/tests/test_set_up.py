"""The scripts' set-up step, with nothing on PATH but stand-ins for the package tools and the build."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1]


class SetUp(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="rnicsim ")))
        self.scripts = shutil.copytree(SCRIPTS, self.scratch / "a checkout/scripts")
        self.bin = self.scratch / "bin"
        self.bin.mkdir()
        for tool in ("bash", "basename", "dirname", "env", "grep", "nproc", "readlink", "sed", "true"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        for tool in ("apt-get", "cmake", "ctest", "invoke-rc.d", "update-rc.d"):
            self.stand_in(tool)
        self.stand_in("sudo", 'exec "$@"')
        self.user(0)
        self.missing()

    def stand_in(self, name, body="", logged=True):
        log = f'echo "{name} $*" >>"{self.scratch}/calls"' if logged else ""
        (self.bin / name).write_text(f"#!/usr/bin/env bash\n{log}\n{body}\n")
        (self.bin / name).chmod(0o755)

    def user(self, uid):
        self.stand_in("id", f"echo {uid}", logged=False)

    def missing(self, *packages):
        is_missing = f'[[ " {" ".join(packages)} " == *" ${{*: -1}} "* ]]'
        self.stand_in("dpkg-query", f"{is_missing} && echo not-installed || echo installed", logged=False)

    def run_script(self, name, *arguments, status=0, **environment):
        (self.scratch / "calls").write_text("")
        done = subprocess.run([self.scripts / name, *arguments], cwd="/", capture_output=True, text=True,
                              stdin=subprocess.DEVNULL, env={"PATH": str(self.bin), **environment})
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def calls(self, tool):
        return [line for line in (self.scratch / "calls").read_text().splitlines() if line.split()[0] == tool]

    def installed(self):
        return [package for call in self.calls("apt-get")
                for package in call.partition("--no-install-recommends")[2].split()]

    def test_nothing_missing_means_no_apt_and_no_sudo(self):
        self.user(1000)
        self.run_script("test")
        self.assertEqual(self.calls("apt-get") + self.calls("sudo"), [])
        self.assertEqual(len(self.calls("ctest")), 1)

    def test_only_what_is_missing_is_named_and_installed_after_an_update(self):
        self.missing("libisal-dev", "tshark")
        self.assertIn("installing libisal-dev tshark\n", self.run_script("test").stderr)
        self.assertRegex(self.calls("apt-get")[0], " update$")
        self.assertEqual(self.installed(), ["libisal-dev", "tshark"])
        self.assertEqual(self.calls("sudo"), [])

    def test_daemons_that_come_with_a_package_are_stopped_and_those_that_were_there_are_not(self):
        self.missing("slurmd", "tshark")
        self.run_script("test")
        self.assertEqual(self.calls("invoke-rc.d") + self.calls("update-rc.d"),
                         ["invoke-rc.d --quiet slurmd stop", "update-rc.d slurmd disable"])

    def test_building_needs_nothing_of_tests_or_linters(self):
        self.missing("cmake", "tshark", "clang-tidy", "verilator")
        self.run_script("build")
        self.assertEqual(self.installed(), ["cmake", "verilator"])
        self.assertIn("-DRNICSIM_TESTS:BOOL=OFF", self.calls("cmake")[0])

    def test_an_ordinary_user_installs_through_sudo(self):
        self.user(1000)
        self.missing("cmake")
        self.run_script("build")
        self.assertRegex(self.calls("sudo")[-1], "=noninteractive apt-get .* install .* cmake$")

    def test_without_rights_the_command_for_root_is_given(self):
        self.user(1000)
        self.missing("cmake")
        self.stand_in("sudo", "exit 1")
        said = self.run_script("build", status=1).stderr
        self.assertIn("apt-get install --no-install-recommends cmake", said)
        self.assertEqual(self.calls("apt-get") + self.calls("cmake"), [])

    def test_a_failed_installation_stops_the_build_unless_it_is_verilator(self):
        self.stand_in("apt-get", "exit 100")
        self.missing("cmake")
        self.run_script("build", status=1)
        self.assertEqual(self.calls("cmake"), [])
        self.missing("verilator")
        self.assertIn("without Verilator", self.run_script("build").stderr)

    def test_another_system_is_told_what_to_provide(self):
        (self.bin / "apt-get").unlink()
        self.assertRegex(self.run_script("build").stderr, r"not a Debian system.*\n.*libsystemc-dev")
        self.assertEqual(len(self.calls("cmake")), 2)

    def test_the_set_up_can_be_turned_off(self):
        self.missing("cmake")
        self.run_script("build", RNICSIM_NO_SETUP="1")
        self.assertEqual(self.calls("apt-get"), [])

    def test_arguments_go_to_ctest_and_its_status_comes_back(self):
        self.stand_in("ctest", "exit 8")
        self.run_script("test", "--preset", "sanitize", "-R", "wire", status=8)
        self.assertRegex(self.calls("ctest")[0], r"--preset sanitize -j \d+ -R wire$")

    def test_help_and_bad_usage_install_nothing(self):
        self.missing("cmake")
        for name in ("build", "demo", "test", "lint", "benchmark", "tune"):
            self.assertRegex(self.run_script(name, "--help").stdout, f"^Usage: scripts/{name} ")
            self.assertEqual(self.calls("apt-get"), [])
        for name, *arguments in (["build", "--fast"], ["test", "--preset"], ["lint", "spelling"]):
            self.run_script(name, *arguments, status=2)
            self.assertEqual(self.calls("apt-get"), [])
