"""Finds the build that the Python tests examine, and gives each test its command."""

import os
import signal
from pathlib import Path

import pytest

from test.project.installation import Installation
from test.tools.cpus import Emulator
from test.tools.support import Shell

# ONNX Runtime, the oracle of many tests, would otherwise report them to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# A shell's background job starts with Ctrl-C ignored, which several tests press.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def build(pytestconfig: pytest.Config) -> Path:
    return Path(os.environ.get("TENSORSCHED_BUILD", pytestconfig.rootpath / "build")).resolve()


@pytest.fixture(scope="session")
def onnxruntime_plugin(build: Path) -> Path:
    library = build / "bindings/onnxruntime/libtensorsched-onnxruntime.so"
    if not library.exists():
        pytest.skip("the build has no plugin for ONNX Runtime: see docs/onnxruntime.md")
    return library


@pytest.fixture(scope="session")
def installed(build: Path, tmp_path_factory: pytest.TempPathFactory) -> Installation:
    return Installation.make(build, tmp_path_factory.mktemp("installed"))


@pytest.fixture
def command(build: Path, tmp_path: Path) -> Shell:
    return Shell(build / "tools/tensorsched", tmp_path)


@pytest.fixture(scope="session")
def emulator(build: Path) -> Emulator:
    return Emulator.cross_compile(build / "aarch64")
