"""The fixture with which the importer's tests try a model."""

from pathlib import Path

import pytest

from test.conftest import Command
from test.onnx.support import Trial


@pytest.fixture
def trial(tensorsched: Command, tmp_path: Path) -> Trial:
    return Trial(tensorsched, tmp_path)
