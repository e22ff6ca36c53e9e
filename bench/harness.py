"""Times contenders in turns, and gives no time unless every output is right."""

import mmap
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.models import Array

TOLERANCE = 1e-4
"""The error allowed in any element, as a share of the largest expected one."""

Bind = Callable[[Path, int, Sequence[Array], Array], AbstractContextManager[Callable[[], None]]]


class WrongOutputError(Exception):
    """A contender's output differs from the reference."""


@dataclass(frozen=True)
class Contender:
    """A file and the engine that runs it, whose threads live only inside `bind`."""

    name: str
    bind: Bind
    path: Path
    threads: int


@dataclass(frozen=True)
class Turn:
    """What one contender did in one round."""

    seconds: float
    error: float
    output: Array


@dataclass(frozen=True)
class Result:
    """A contender's turns, of which each counts once however many runs fitted in it."""

    turns: Sequence[Turn]

    @property
    def seconds(self) -> float:
        return statistics.median(turn.seconds for turn in self.turns)

    @property
    def best_seconds(self) -> float:
        """The best turn's median: the one that other work on the machine disturbed least."""
        return min(turn.seconds for turn in self.turns)

    @property
    def spread(self) -> float:
        """Half the interquartile range, as a share of the median."""
        low, high = np.quantile([turn.seconds for turn in self.turns], [0.25, 0.75])
        return float(high - low) / 2 / self.seconds

    @property
    def error(self) -> float:
        return max(turn.error for turn in self.turns)

    def against_fastest(self, peers: Iterable["Result"]) -> float:
        """This speed over that of the fastest peer."""
        return min(peer.seconds for peer in peers) / self.seconds


def _page_aligned(array: Array) -> Array:
    memory = mmap.mmap(-1, array.nbytes, flags=mmap.MAP_PRIVATE)
    copy = np.frombuffer(memory, array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _median_seconds(run: Callable[[], None], duration: float) -> float:
    times = [time.perf_counter()]
    while len(times) < 2 or times[-1] - times[0] < duration:
        run()
        times.append(time.perf_counter())
    return float(np.median(np.diff(times)))


def _await_quiet() -> None:
    """Some libraries' threads spin for a while after their last call, in the next side's turn."""
    nap = 0.004
    for _ in range(250):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 4:
            return


def take_turn(
    contender: Contender,
    inputs: Sequence[Array],
    expected: Array,
    duration: float,
    tolerance: float,
) -> Turn:
    inputs, output = [_page_aligned(x) for x in inputs], _page_aligned(expected)
    _await_quiet()
    with contender.bind(contender.path, contender.threads, inputs, output) as run:
        _median_seconds(run, duration / 2)
        # What is compared must come from the runs that were timed, not from the warm-up.
        output.fill(np.nan)
        seconds = _median_seconds(run, duration)
    error = float(np.abs(output - expected).max() / np.abs(expected).max())
    if not error <= tolerance:
        raise WrongOutputError(
            f"{contender.path}: {contender.name} on {contender.threads} threads is off by "
            f"{error:.1e} of the largest output, where {tolerance:.0e} is allowed"
        )
    return Turn(seconds, error, output)


def compare(
    contenders: Sequence[Contender],
    inputs: Sequence[Array],
    expected: Array,
    *,
    rounds: int,
    turn_seconds: float,
    between_rounds: Callable[[], None],
    tolerance: float = TOLERANCE,
) -> dict[Contender, Result]:
    """Gives each contender one turn in each round. The order rotates, so that none always leads."""
    turns: dict[Contender, list[Turn]] = {contender: [] for contender in contenders}
    for number in range(rounds):
        first = number % len(contenders)
        for contender in (*contenders[first:], *contenders[:first]):
            turn = take_turn(contender, inputs, expected, turn_seconds, tolerance)
            turns[contender].append(turn)
        between_rounds()
    return {contender: Result(taken) for contender, taken in turns.items()}
