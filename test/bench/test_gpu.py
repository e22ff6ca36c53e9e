"""The GPU benchmark, over the fake driver and with NumPy in the place of cuBLAS's library."""

import os
import subprocess
import sys

import numpy as np
import pytest

from test.tools.support import layer, random

# The fake GPU's pointers are the host's. cuBLAS's matrices are column-major.
PROGRAM = """
import ctypes, numpy as np
from bench import gpu
from bench.peers import cublas

def matrix(pointer, kind, leading, rows, columns):
    dtype = np.dtype({0: "f4", 2: "f2"}[kind])
    memory = (ctypes.c_char * (leading * columns * dtype.itemsize)).from_address(pointer.value)
    return np.frombuffer(memory, dtype).reshape(columns, leading).T[:rows]

class Library:
    def __getattr__(self, name):
        return lambda *arguments: 0

    def cublasGemmEx(self, handle, turn_a, turn_b, m, n, k, alpha, *rest):
        product = matrix(*rest[0:3], m, k).astype("f4") @ matrix(*rest[3:6], k, n)
        matrix(*rest[7:10], m, n)[:] = product * FACTOR

cublas._load = Library
gpu.main()
"""


@pytest.fixture
def measure(build, tmp_path, pytestconfig):
    def run(*arguments, factor=1):
        options = [f"--build={build}", f"--results={tmp_path}", "--time=0", "--rounds=1"]
        return subprocess.run(
            [sys.executable, "-c", f"FACTOR = {factor}{PROGRAM}", *arguments, *options],
            cwd=pytestconfig.rootpath,
            env=os.environ | {"LD_LIBRARY_PATH": str(build / "test/runtime")},
            capture_output=True,
            text=True,
        )

    return run


def test_chains_and_models_get_their_rows(measure, tmp_path):
    (tmp_path / "layer.onnx").write_bytes(layer())
    np.savez(tmp_path / "layer.npz", x=random(13, 37))
    result = measure("24x16x32x8", "--repeats=2", f"--models={tmp_path}/layer.onnx")
    assert result.returncode == 0, result.stderr
    for row in ("24x16x32x8 | float16", "24x16x32x8 | float32", "layer | 0"):
        assert f"\n| {row} |" in result.stdout


def test_a_wrong_product_gets_no_time(measure):
    result = measure("24x16x8", "--types=float32", "--repeats=1", factor=1.001)
    assert result.returncode == 1
    assert "cuBLAS's 24x16x8 has an error of 1.0e-03" in result.stderr
    assert "| 24x16x8" not in result.stdout
