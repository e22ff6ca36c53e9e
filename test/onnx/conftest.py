"""The fixtures with which the importer's tests try a model."""

from pathlib import Path

import pytest

from test.onnx.library import Library
from test.onnx.support import AnyLengthTrial, Trial
from test.tools.cpus import LENGTHS
from test.tools.support import Shell


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.definition.get_closest_marker("on_every_target"):
        metafunc.parametrize("trial", ["host", "neon", *LENGTHS, "cuda"], indirect=True)


@pytest.fixture
def trial(command: Shell, request: pytest.FixtureRequest) -> Trial:
    cpu = getattr(request, "param", "host")
    if cpu == "host":
        return Trial(command)
    if cpu == "cuda":
        return Trial(command, ["--target=cuda-sm80"], ["--emulate"])
    runner = request.getfixturevalue("emulator").runner(cpu)
    if cpu in LENGTHS:
        return AnyLengthTrial(command, ["--target=aarch64-sve"], [runner])
    return Trial(command, ["--target=aarch64"], [runner])


@pytest.fixture(scope="session")
def library(build: Path) -> Library:
    return Library(build)
