"""Gives each test the command, in an empty directory."""

from pathlib import Path

import pytest

from test.tools.support import Shell


@pytest.fixture
def command(build: Path, tmp_path: Path) -> Shell:
    return Shell(build / "tools/tensorsched", tmp_path)
