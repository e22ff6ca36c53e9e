"""Gives each test of the plugin an engine in a directory of its own."""

import pytest

from test.onnxruntime.support import Engine


@pytest.fixture
def engine(build, command, onnxruntime_plugin):
    return Engine(build, command)
