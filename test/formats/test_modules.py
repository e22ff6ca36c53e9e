"""Modules and targets' files of version 1 open whole, and the modules run."""

import platform
import shutil

import numpy as np
import pytest

from test.formats.samples import SAMPLES, pattern, product_case
from test.tools.cpus import needs_x86, on_x86
from test.tools.support import Shell, layer


def take(command: Shell, name: str) -> None:
    shutil.copy(SAMPLES / f"{name}.tsm", command.directory / "m.tsm")


def assert_is_network(command: Shell, *options: str, rows: int = 5) -> None:
    x = pattern(rows, 8)
    (y,) = command.run({"x": x}, *options)
    np.testing.assert_array_equal(y, np.maximum(x @ pattern(8, 12), 0) @ pattern(12, 6))


@pytest.mark.parametrize("name", [on_x86("x86-64"), "aarch64", "cuda-sm80"])
def test_a_module_runs(command: Shell, name: str, request: pytest.FixtureRequest) -> None:
    take(command, name)
    options = ["--emulate"] if name == "cuda-sm80" else []
    if name == "aarch64" and platform.machine() != "aarch64":
        options = [request.getfixturevalue("emulator").runner("neon")]
    assert_is_network(command, *options)


def test_a_module_with_tensor_maps_runs(command: Shell) -> None:
    take(command, "cuda-sm90a")
    inputs, y = product_case()
    np.testing.assert_array_equal(command.run(inputs, "--emulate")[0], y)


@needs_x86
def test_a_module_with_a_range_runs_at_each_size(command: Shell) -> None:
    take(command, "ranges")
    assert command.json("inspect", "m.tsm")["dims"] == [{"name": "rows", "least": 1, "most": 5}]
    for rows in range(1, 6):
        assert_is_network(command, rows=rows)


def test_a_module_keeps_its_description(command: Shell) -> None:
    take(command, "x86-64")
    module = command.json("inspect", "m.tsm")
    assert (module["target"], module["threads"], module["trials"]) == ("x86-64", 2, 4)
    assert module["inputs"] == [{"name": "x", "type": "f32", "shape": [5, 8]}]
    assert module["outputs"] == [{"name": "y", "type": "f32", "shape": [5, 6]}]
    keys = ["name", "nodes", "operations", "trials", "ms", "checked"]
    assert [[kernel[key] for key in keys] for kernel in module["kernels"]] == [
        ["r", ["first", "relu"], 1020, 3, pytest.approx(8.08941e-5), True],
        ["y", ["second"], 720, 1, pytest.approx(5.11e-5), True],
    ]
    assert module["kernels"][0]["trace"].startswith("tensorsched-trace 1\ndecide t2.vectors ")


def test_a_newer_module_is_refused(command: Shell) -> None:
    newer = bytearray((SAMPLES / "x86-64.tsm").read_bytes())
    newer[8] = 99
    (command.directory / "m.tsm").write_bytes(newer)
    assert "has format version 99, and" in command.failure("inspect", "m.tsm")


def test_a_targets_file_gives_its_target(command: Shell) -> None:
    command.tune(layer(2, 3, 4), "--trials=0", f"--target={SAMPLES}/board.json")
    module = command.json("inspect", "m.tsm")
    assert (module["target"], module["threads"]) == ("board", 8)
    assert set(module["features"]) == {"I8MM", "SVE", "SVE-256"}
    caches = np.array([65536, 524288, 8388608], "<u8").tobytes()
    assert caches in (command.directory / "m.tsm").read_bytes()


def test_a_newer_targets_file_is_refused_for_its_version_and_not_its_keys(command: Shell) -> None:
    (command.directory / "m.onnx").write_bytes(layer())
    (command.directory / "new.json").write_text('{"added": 1, "version": 99}')
    message = command.failure("tune", "m.onnx", "-o", "m.tsm", "--target=new.json")
    assert '"version" is newer' in message
