"""A stored trace gives the same code in a new process. As a script, this file is that process."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import tensorsched as ts

TARGETS = ["x86-64-v3", "x86-64-v4", "aarch64", "aarch64-sve", "cuda-sm80"]


def submitted(target: str, database: str, trials: int) -> list[str]:
    """The digests of the code that a tuning times, of which each new one is the fastest."""
    digests: dict[str, float] = {}

    def measure(trial: ts.Trial) -> list[float]:
        np.matmul(*trial.inputs, out=trial.outputs[0])
        digest = hashlib.sha256(trial.code).hexdigest()
        return [digests.setdefault(digest, 1e-3 / 2 ** len(digests))] * 5

    program = ts.program(c=ts.input("a", (9, 20)) @ ts.input("b", (20, 24)))
    options = {"trials": trials, "threads": 1, "strategy": "random", "seed": trials}
    ts.tune(program, target=target, db=database, measurer=measure, **options)
    return list(digests)


def test_a_stored_trace_gives_the_same_bytes_in_a_new_process(tmp_path):
    database = str(tmp_path / "r.db")
    first = {target: submitted(target, database, 2) for target in TARGETS}
    package = {"PYTHONPATH": str(Path(ts.__file__).parents[1])}
    printed = subprocess.check_output(
        [sys.executable, __file__, database], env=os.environ | package
    )
    for target, again in json.loads(printed).items():
        _start, winner = first[target]
        assert winner in again, target


if __name__ == "__main__":
    print(json.dumps({target: submitted(target, sys.argv[1], 1) for target in TARGETS}))
