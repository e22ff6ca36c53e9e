"""Finds the build that the Python tests examine, and runs its command."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

# ONNX Runtime, the oracle of many tests, would otherwise report them to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@dataclass(frozen=True)
class Command:
    """The `tensorsched` command."""

    path: Path

    def __call__(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.path, *arguments], capture_output=True, text=True, errors="replace", timeout=300
        )

    def succeed(self, *arguments: str | Path) -> str:
        """The standard output of a call that must succeed."""
        result = self(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def fail(self, *arguments: str | Path) -> str:
        """The message of a call that must fail with one."""
        result = self(*arguments)
        assert result.returncode == 1, result.stderr
        return result.stderr


@pytest.fixture(scope="session")
def build(pytestconfig: pytest.Config) -> Path:
    return Path(os.environ.get("TENSORSCHED_BUILD", pytestconfig.rootpath / "build")).resolve()


@pytest.fixture(scope="session")
def tensorsched(build: Path) -> Command:
    return Command(build / "tools/tensorsched")
