"""Lets these tests import the package as the build tree has it."""

import os
import sys
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("TENSORSCHED_BUILD", Path(__file__).parents[2] / "build")).resolve()
if not (BUILD / "bindings/python").exists():
    pytest.skip("the build lacks -Dpython=true", allow_module_level=True)
sys.path.insert(0, str(BUILD / "bindings/python"))
