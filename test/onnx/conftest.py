"""The fixture with which the importer's tests try a model."""

import pytest

from test.onnx.support import Trial
from test.tools.support import Shell


@pytest.fixture
def trial(command: Shell) -> Trial:
    return Trial(command)
