"""Random graphs match ONNX Runtime, under every kind of plan and under random schedules."""

import os
import sys
from collections.abc import Callable
from random import Random

import numpy as np
import onnx
import pytest

import test.python.conftest  # noqa: F401  # It finds the package.
from test.onnx.random_layers import random_graph

import tensorsched as ts  # isort: skip

CPU = os.environ.get("TENSORSCHED_CPU", "host")
TARGETS = {
    "host": ["host"],
    "neon": ["aarch64", "graviton2"],
    "sve128": ["aarch64-sve", "graviton4"],
    "sve256": ["aarch64-sve", "graviton3"],
    "sve512": ["aarch64-sve", "a64fx"],
    "cuda": ["cuda-sm80", "cuda-sm90"],
}
FUSIONS = ["solved", "solved", "solved", "discovered", "discovered", "greedy", "none"]


def seeds() -> range:
    bounds = os.environ.get("TENSORSCHED_SEEDS", "1-12").split("-")
    return range(int(bounds[0]), int(bounds[-1]) + 1)


@pytest.fixture
def run(command, request) -> Callable:
    """Runs a module's bytes on a list of inputs."""
    if CPU == "host":
        return lambda code, inputs: ts.Module.from_bytes(code).run(inputs)
    option = "--emulate" if CPU == "cuda" else request.getfixturevalue("emulator").runner(CPU)

    def emulate(code, inputs):
        (command.directory / "m.tsm").write_bytes(code)
        names = [each["name"] for each in command.json("inspect", "m.tsm")["inputs"]]
        return command.run(dict(zip(names, inputs, strict=True)), option)

    return emulate


class LatestWins:
    """A measurer by which each new candidate is the fastest, so the module has random schedules."""

    def __init__(self, run: Callable) -> None:
        self.run = run
        self.seen: dict[bytes, tuple[float, list]] = {}

    def __call__(self, trial: ts.Trial) -> list[float]:
        if trial.code not in self.seen:
            self.seen[trial.code] = 0.8 ** len(self.seen), self.run(trial.code, trial.inputs)
        seconds, results = self.seen[trial.code]
        for output, result in zip(trial.outputs, results, strict=True):
            output[...] = result
        return [seconds * 1e-3 * share for share in (0.999, 1, 1.001)]


def assert_nothing_went_wrong(now: ts.Progress) -> None:
    """The tuner would pass over a wrong kernel, and so hide it."""
    assert not now.notice
    if now.measurement and now.measurement.outcome != ts.Outcome.MEASURED:
        pytest.fail(f"{now.kernel}: {now.measurement}")


def assert_match(found, expected, source: str) -> None:
    for ours, value in zip(found, expected, strict=True):
        label = f"{value.name} of {source}"
        assert (ours.dtype, ours.shape) == (value.array.dtype, value.shape), label
        if value.error:
            np.testing.assert_allclose(ours, value.array, 0, 8 * value.error, err_msg=label)
        else:
            np.testing.assert_array_equal(ours, value.array, label)


@pytest.mark.parametrize("seed", seeds())
def test_a_random_graph_matches_onnx_runtime(seed, run, tmp_path):
    print(f"\ntrying seed {seed}", file=sys.stderr)
    model, inputs, expected = random_graph(seed).finish()
    onnx.save(model, tmp_path / "m.onnx")
    program, random = ts.import_onnx(model), Random(seed)
    assert_match(program.interpret(inputs), expected, "the interpreter")
    options = {
        "target": random.choice(TARGETS[CPU]),
        "threads": 1 if CPU == "cuda" else random.randint(1, 3),
        "fusion": random.choice(FUSIONS),
        "trials": random.choice([0, 8, 16] if CPU == "host" else [0, 0, 8]),
    }
    print(tmp_path / "m.onnx", options, file=sys.stderr)
    if options["trials"]:
        options |= {"strategy": "random", "seed": seed, "measurer": LatestWins(run)}
    module = ts.tune(program, compilers=1, monitor=assert_nothing_went_wrong, **options)
    assert_match(run(bytes(module), list(inputs.values())), expected, "the module")
