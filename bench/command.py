"""What the benchmark commands share: their options, their contenders and their tables."""

import argparse
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bench import BUILD, harness, peer, tuning
from bench.harness import Contender, Result
from bench.limits import Limits
from bench.models import Workload
from bench.peers import intel
from bench.runtime import Runtime, TensorschedError

NAME = "tensorsched"

Row = dict[str, str]
Section = Sequence[Row] | str
"""A table, or a paragraph."""

SPEED_LEGEND = (
    f"A speed ratio above 1 means that {NAME} is faster. "
    f"Errors are against {peer.NAME}, as a share of the largest output.\n"
    "Shares are of the limit that binds. One above 100% means that a Winograd form saved "
    "operations, that the weights stayed in a cache, or that other work disturbed the probes.\n"
    "Figures in brackets are of the best round, as the limits are of the best probe."
)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def make_parser(
    description: str | None, tune_seconds: float | None = None
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    option = parser.add_argument
    option("--build", type=Path, default=BUILD, help="the build directory")
    option("--threads", type=count, nargs="+", default=[1, 2], help="the thread counts")
    option("--target", default="host", help="the target to tune for")
    if tune_seconds is not None:
        option("--time", type=float, default=tune_seconds, help="seconds to tune for; 0 for none")
    option("--results", type=Path, help="where tunings are kept; by default, apart for each build")
    option("--rounds", type=count, default=9, help="turns that each side gets")
    option("--turn", type=float, default=0.4, help="seconds that are timed in each turn")
    return parser


class Bench:
    """One run of a benchmark command. Nothing may be compared across runs."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.thread_counts: list[int] = sorted(set(options.threads))
        self.model_directory: Path = options.build / "bench/models"
        self.results: Path = options.results or (
            options.build / "bench/results" / tuning.digest(options.build)
        )
        self.tolerance = harness.TOLERANCE
        self.runtime = Runtime(options.build)
        self._limits = Limits(options.build, self.thread_counts)

    def tune(self, workload: Workload, threads: int, *search: str) -> tuning.Tuning:
        options = [f"--target={self.options.target}", f"--threads={threads}", *search]
        source = workload.path
        if workload.build:
            source = source.with_suffix(".tsp")
            workload.build(self.options.build, source)
        return tuning.tune(self.options.build, source, options, self.results)

    def ours(self, module: Path, threads: int) -> Contender:
        return Contender(NAME, self.runtime.bind, module, threads)

    def theirs(self, workload: Workload, threads: int) -> Contender:
        return Contender(peer.NAME, peer.bind, workload.path, threads)

    def engines(self, workload: Workload, threads: int) -> list[Contender]:
        """The peers that run ONNX files."""
        second = Contender(intel.NAME, intel.bind, workload.path, threads)
        return [self.theirs(workload, threads), second]

    def compare(
        self, contenders: Sequence[Contender], workload: Workload
    ) -> dict[Contender, Result]:
        return harness.compare(
            contenders,
            workload.inputs,
            peer.reference(workload),
            rounds=self.options.rounds,
            turn_seconds=self.options.turn,
            between_rounds=self._limits.probe,
            tolerance=self.tolerance,
        )

    def is_right(self, contender: Contender, workload: Workload) -> bool:
        try:
            harness.take_turn(
                contender, workload.inputs, peer.reference(workload), 0, self.tolerance
            )
        except harness.WrongOutputError:
            return False
        return True

    def speed_columns(self, workload: Workload, threads: int, ours: Result, theirs: Result) -> Row:
        """To be called after the last comparison, when the limits are best known."""
        least_seconds, limit = self._limits.binding(workload, threads)
        return {
            "threads": str(threads),
            f"{NAME}, ms": milliseconds(ours),
            f"{peer.NAME}, ms": milliseconds(theirs),
            "speed ratio": f"{theirs.seconds / ours.seconds:.2f}",
            "limit": limit if least_seconds else "",
            "our share": _share(least_seconds, ours),
            "their share": _share(least_seconds, theirs),
            "error": f"{ours.error:.1e}",
        }

    def share(self, workload: Workload, threads: int, result: Result) -> str:
        """Of the limit that binds. The same holds as for `speed_columns`."""
        return _share(self._limits.binding(workload, threads)[0], result)

    def conditions(self) -> str:
        """The machine, and the limits and method of any comparison, to stand under the tables."""
        machine = f"{_cpu_name()}; target {self.options.target}; {peer.NAME} {peer.VERSION}."
        if not any(self._limits.bytes_per_second.values()):
            return machine
        limits = [
            {
                "threads": str(threads),
                "FMA peak, GFLOP/s": f"{self._limits.operations_per_second[threads] / 1e9:.1f}",
                "memory, GB/s": f"{self._limits.bytes_per_second[threads] / 1e9:.1f}",
            }
            for threads in self.thread_counts
        ]
        return (
            f"{markdown(limits)}\n\n{machine}\n"
            f"Times are the median of {self.options.rounds} interleaved rounds, ± half their "
            "interquartile range, and include one call from Python.\n"
            f"Every output was within {self.tolerance:.0e} of {peer.NAME}'s, as a share of its "
            "largest element."
        )


def _share(least_seconds: float, result: Result) -> str:
    if not least_seconds:
        return ""
    return f"{least_seconds / result.seconds:.0%} ({least_seconds / result.best_seconds:.0%})"


def milliseconds(result: Result) -> str:
    return f"{result.seconds * 1e3:#.4g} ± {result.spread:.1%}"


def _cpu_name() -> str:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return name[1] if name else "An unnamed CPU"


def markdown(rows: Sequence[Mapping[str, str]]) -> str:
    """A table whose headings are the rows' keys."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def run(options: argparse.Namespace, measure: Callable[[Bench], Sequence[Section]]) -> None:
    """Prints all the sections that `measure` returns, or an error and none of them."""
    try:
        bench = Bench(options)
        sections = measure(bench)
    except (OSError, TensorschedError, harness.WrongOutputError) as error:
        sys.exit(f"no results: {error}")
    texts = (each if isinstance(each, str) else markdown(each) for each in sections)
    print(*texts, bench.conditions(), sep="\n\n")
