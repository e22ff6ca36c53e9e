"""The fixtures with which the importer's tests try a model."""

from pathlib import Path

import pytest

from test.onnx.library import Library
from test.onnx.support import Trial
from test.tools.support import Shell


@pytest.fixture
def trial(command: Shell) -> Trial:
    return Trial(command)


@pytest.fixture(scope="session")
def library(build: Path) -> Library:
    return Library(build)
