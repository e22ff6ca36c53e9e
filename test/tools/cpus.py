"""The AArch64 CPUs that qemu emulates for the tests, and a runner cross-compiled for them."""

import fcntl
import platform
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from test.project.support import ROOT

MODELS = {
    "neon": "neoverse-n1",
    "sve128": "max,sve-default-vector-length=16",
    "sve256": "max,sve-default-vector-length=32",
    "sve512": "max,sve-default-vector-length=64",
    "sve2048": "max,sve-default-vector-length=256",
    "a64fx": "a64fx",
}
LENGTHS = ["sve128", "sve256", "sve512"]

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86-64 code")


def on_x86(*values: object) -> object:
    """A case of a parametrised test."""
    return pytest.param(*values, marks=needs_x86)


def has_sve() -> bool:
    """Whether this machine does."""
    return "sve" in Path("/proc/cpuinfo").read_text().split()


@dataclass(frozen=True)
class Emulator:
    program: Path

    @staticmethod
    def cross_compile(directory: Path) -> "Emulator":
        options = [f"--cross-file={ROOT}/tools/aarch64.ini", "-Ddebug=false", "--werror"]
        with directory.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Tests may run in several processes.
            if not (directory / "build.ninja").exists():
                subprocess.run(["meson", "setup", directory, ROOT, *options], check=True)
            subprocess.run(["ninja", "-C", directory], check=True)
        return Emulator(directory / "tools/tensorsched-runner")

    def runner(self, cpu: str) -> str:
        """The option."""
        words = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", MODELS[cpu], self.program]
        return "--runner=" + shlex.join(map(str, words))
