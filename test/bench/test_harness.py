"""The harness is fair to each contender, and reports no time for a wrong output."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from bench import harness
from bench.harness import Contender, Result, Turn
from bench.models import Array

X = np.arange(1, 101, dtype=np.float32)
EXPECTED = X + X

Kernel = Callable[[Array, Array], object]


def contender(name: str, kernel: Kernel, log: list[str]) -> Contender:
    @contextmanager
    def bind(
        _path: Path, _threads: int, inputs: Sequence[Array], y: Array
    ) -> Iterator[Callable[[], None]]:
        def run() -> None:
            kernel(inputs[0], y)

        log.append(f"+{name}")
        yield run
        log.append(f"-{name}")

    return Contender(name, bind, Path("model"), 1)


def compare(log: list[str], **kernels: Kernel) -> list[Result]:
    contenders = [contender(name, kernel, log) for name, kernel in kernels.items()]
    results = harness.compare(
        contenders, [X], EXPECTED, rounds=2, turn_seconds=0, between_rounds=lambda: log.append("|")
    )
    return list(results.values())


def double(x: Array, y: Array) -> None:
    np.add(x, x, out=y)


def off_by(amount: float) -> Kernel:
    def kernel(x: Array, y: Array) -> None:
        double(x, y)
        y[37] += amount

    return kernel


def right_only_in_call(number: int) -> Kernel:
    calls = itertools.count()
    return lambda x, y: next(calls) == number and np.add(x, x, out=y)


@pytest.mark.parametrize(
    "kernel",
    [
        pytest.param(off_by(0.03), id="one element just past the tolerance"),
        pytest.param(off_by(np.nan), id="one NaN"),
        pytest.param(lambda x, y: double(x[:50], y[:50]), id="half unwritten"),
        pytest.param(right_only_in_call(0), id="written only in the warm-up"),
        pytest.param(right_only_in_call(1), id="right only in the first round"),
    ],
)
def test_a_wrong_output_is_refused(kernel: Kernel) -> None:
    with pytest.raises(harness.WrongOutputError, match="faulty"):
        compare([], sound=double, faulty=kernel)


def test_a_small_error_is_reported_as_a_share_of_the_largest_output() -> None:
    exact, close = compare([], exact=double, close=off_by(0.01))
    assert exact.error == 0
    assert close.error == pytest.approx(0.01 / 200, rel=0.01)


def test_contenders_live_one_at_a_time_and_take_turns_to_lead() -> None:
    log: list[str] = []
    compare(log, a=double, b=double)
    assert " ".join(log) == "+a -a +b -b | +b -b +a -a |"


def test_one_disturbed_round_moves_neither_the_median_nor_the_spread() -> None:
    result = Result([Turn(seconds, 0, EXPECTED) for seconds in (9, 500, 10, 11, 8)])
    assert result.seconds == 10
    assert result.spread == pytest.approx(0.1)
