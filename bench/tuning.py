"""Runs `tensorsched tune`, and watches what it costs."""

import hashlib
import json
import math
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from bench.cache import remembered
from bench.runtime import TensorschedError

_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class Tuning:
    module: Path
    trials: int
    seconds: float
    median_trial_ms: float | None
    peak_bytes: int
    best_ms: Sequence[float]
    """The best time before the first trial and after each. It needs --history."""


def _high_water_mark(process: psutil.Process) -> int:
    """The most bytes that a process has had resident, or 0 if it has ended."""
    try:
        status = Path(f"/proc/{process.pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    mark = re.search(r"^VmHWM:\s*(\d+) kB", status, re.MULTILINE)
    return int(mark[1]) * 1024 if mark else 0


def watch(command: Sequence[str | Path]) -> tuple[bytes, int]:
    """Runs a command, and gives its standard output and the peak memory of its process tree.

    The peak is a sum of high-water marks, so a spike between two samples still counts, and samples
    can be too rare to disturb the trials. It errs high: shared pages count once for each process.
    """
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        root = psutil.Process(process.pid)
        while process.returncode is None:
            peak = max(peak, sum(map(_high_water_mark, [root, *root.children(recursive=True)])))
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=_SAMPLE_SECONDS)
    if process.returncode != 0:
        raise TensorschedError(f"{command[0]} ended with status {process.returncode}")
    return output, peak


def budget(seconds: float) -> str:
    """The option for a search of this length. With no seconds, the analytic start is kept."""
    return f"--time={seconds:g}" if seconds else "--trials=0"


def digest(build: Path) -> str:
    """Tells builds apart, so that one is never credited with another's results."""
    hashed = hashlib.sha256()
    for name in ("tensorsched", "tensorsched-compiler", "tensorsched-runner", "tensorsched-solver"):
        program = build / "tools" / name
        hashed.update(program.read_bytes() if program.exists() else b"")
    return hashed.hexdigest()[:12]


def best_times(summary: dict[str, Any]) -> list[float]:
    """The sum of the kernels' best times, from their starts onwards."""
    best = {kernel["name"]: kernel["start_ms"] or math.inf for kernel in summary["kernels"]}
    times = [sum(best.values())]
    for trial in summary["history"]:
        if trial["outcome"] == "measured":
            best[trial["kernel"]] = min(best[trial["kernel"]], trial["ms"])
        times.append(sum(best.values()))
    return times


def tune(build: Path, model: Path, options: Sequence[str], directory: Path) -> Tuning:
    """Tunes into `directory`, unless that holds the result of the same options already."""
    name = model.stem + "".join(option.replace("--", ",", 1) for option in options)
    module = directory / f"{name}.tsm"

    def search() -> dict[str, Any]:
        command = [build / "tools/tensorsched", "tune", model, "-o", module, "--json"]
        output, peak = watch([*map(str, command), *options])
        report = json.loads(output)
        if report["interrupted"]:
            raise TensorschedError(f"{module}: the search was interrupted; run this again")
        return {**report, "peak_bytes": peak}

    summary = remembered(directory / f"{name}.json", search)
    return Tuning(
        module,
        summary["trials"],
        summary["tune_seconds"],
        summary["median_trial_ms"],
        summary["peak_bytes"],
        best_times(summary) if "history" in summary else [],
    )
