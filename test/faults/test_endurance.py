"""A long tuning keeps its memory flat. TENSORSCHED_TRIALS gives its length."""

import os
import re
import subprocess
from collections import defaultdict
from contextlib import suppress

import psutil
import pytest
from onnx.helper import make_node

from test.tools.support import Shell, model, random

TRIALS = int(os.environ.get("TENSORSCHED_TRIALS", "0"))
MIB = 1 << 20
PARTS = 10


def tiny_layers(count: int = 24) -> bytes:
    """One tiny kernel has only about a thousand schedules that differ in their code."""
    nodes = [make_node("MatMul", [f"x{i}", f"w{i}"], [f"y{i}"]) for i in range(count)]
    inputs = {f"x{i}": [13, 24 + i] for i in range(count)}
    weights = {f"w{i}": random(24 + i, 29) for i in range(count)}
    return model(nodes, inputs, [f"y{i}" for i in range(count)], weights)


@pytest.mark.skipif(not TRIALS, reason="takes minutes: set TENSORSCHED_TRIALS=10000")
def test_the_second_half_of_a_tuning_takes_no_more_memory_than_the_first(command: Shell) -> None:
    (command.directory / "m.onnx").write_bytes(tiny_layers())
    options = [f"--trials={TRIALS}", f"--explore={TRIALS}", "--threads=1", "--db=r.db"]
    peaks: dict[str, list[int]] = defaultdict(lambda: [0] * PARTS)
    arguments = [command.program, "tune", "m.onnx", "-o", "m.tsm", *options]
    with psutil.Popen(arguments, cwd=command.directory, stderr=subprocess.PIPE, text=True) as tuner:
        for line in tuner.stderr:
            if progress := re.search(r"(\d+) trials of", line):
                part = (int(progress[1]) - 1) * PARTS // TRIALS
                with suppress(psutil.NoSuchProcess):
                    for process in [tuner, *tuner.children()]:
                        sizes = peaks[process.name()]
                        sizes[part] = max(sizes[part], process.memory_info().rss)
                print(line.strip(), {name: sizes[part] // MIB for name, sizes in peaks.items()})
    assert tuner.returncode == 0
    assert f"trials: {TRIALS})" in line
    assert {"tensorsched", "tensorsched-compiler", "tensorsched-runner"} <= set(peaks)
    for name, sizes in peaks.items():
        print(name, "MiB in each tenth:", [size // MIB for size in sizes])
        assert max(sizes[PARTS // 2 :]) <= 1.1 * max(sizes[: PARTS // 2]) + 4 * MIB, name
