"""Finds the build that the Python tests examine."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build(pytestconfig: pytest.Config) -> Path:
    return Path(os.environ.get("TENSORSCHED_BUILD", pytestconfig.rootpath / "build")).resolve()
