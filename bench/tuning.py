"""Runs `tensorsched tune`, and watches what it costs."""

import json
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.runtime import TensorschedError

_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class Tuning:
    module: Path
    trials: int
    seconds: float
    median_trial_ms: float | None
    peak_bytes: int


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


def tune(build: Path, model: Path, target: str, threads: int, seconds: float) -> Tuning:
    """Writes the module beside the model. With no seconds, it holds the analytic start."""
    module = model.with_name(f"{model.stem}-{target}-{threads}t-{seconds:g}s.tsm")
    budget = ["--time", str(seconds)] if seconds else ["--trials", "0"]
    options = ["--target", target, "--threads", str(threads), *budget, "--json"]
    output, peak = watch([build / "tools/tensorsched", "tune", model, "-o", module, *options])
    summary = json.loads(output)
    return Tuning(
        module, summary["trials"], summary["tune_seconds"], summary["median_trial_ms"], peak
    )
