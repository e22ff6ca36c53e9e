"""A kernel's space of schedules, and strategies that are written in Python."""

from __future__ import annotations

import threading
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Protocol, TypeAlias

from . import _native
from ._arguments import whole
from ._measuring import Measurement, measurement_of
from .errors import CallbackError, InvalidError

Point: TypeAlias = tuple[int, ...]
"""The index of one choice for each decision."""


class Decision(NamedTuple):
    name: str
    choices: tuple[int, ...]
    """Their values, sorted."""
    stage: int
    """A crossover keeps the decisions of one stage together."""


def _point(data: bytes) -> Point:
    return tuple(array("I", data))


class Space:
    """One kernel's schedules. Its methods work only inside the calls of that kernel's search."""

    def __init__(self, handle: _native.Space) -> None:
        self._handle = handle
        self._thread: int | None = threading.get_ident()
        decisions, start, hints, self._template_count = _native.space_describe(handle)
        self.decisions = tuple(
            Decision(name, tuple(each), stage) for name, each, stage in decisions
        )
        self.start = _point(start)
        """The analytic model's point. It is measured, and observed, before the first proposal."""
        self.hints = [_point(hint) for hint in hints]
        """The best records of this kernel and of similar ones, the most promising first."""

    @property
    def exploration(self) -> int:
        """The trials that a strategy which explores and then descends should explore for."""
        return _native.space_exploration(self._live())

    def neighbours(self, point: Sequence[int]) -> list[Point]:
        joined = _point(_native.space_neighbours(self._live(), self._pack([point])))
        return [joined[i : i + len(point)] for i in range(0, len(joined), len(point))]

    def mutate(self, point: Sequence[int], seed: int) -> Point:
        return _point(_native.space_mutate(self._live(), self._pack([point]), seed))

    def predict(self, points: Sequence[Sequence[int]]) -> list[float]:
        """The cost model's seconds for each. A point that makes no schedule gets infinity."""
        seconds = array("d", [0.0]) * len(points)
        _native.space_predict(self._live(), self._pack(points), seconds)
        return list(seconds)

    def templates(self) -> Iterator[Point]:
        """A few dozen points that suit the hardware, the most promising first."""
        for index in range(self._template_count):
            yield _point(_native.space_template(self._live(), index))

    def _live(self) -> _native.Space:
        if self._thread != threading.get_ident():
            raise InvalidError("a space works only during its search, on the thread that tunes")
        return self._handle

    def _pack(self, points: Iterable[Sequence[int]]) -> bytes:
        packed = array("I")
        for point in points:
            choices = [whole("a point's choice", choice, 0, 2**32 - 1) for choice in point]
            if len(choices) != len(self.decisions):
                raise InvalidError(
                    f"a point has {len(choices)} choices, for {len(self.decisions)} decisions"
                )
            packed.extend(choices)
        return packed.tobytes()


class Search(Protocol):
    """The search of one kernel. If it has a method `close`, that is called at its end."""

    def propose(self, capacity: int, /) -> Iterable[Sequence[int]]:
        """Up to `capacity` points to try. To give none ends this search."""

    def observe(self, point: Point, measurement: Measurement, /) -> None:
        """Gets the start, and then every point that it proposed, before it proposes again."""


Strategy: TypeAlias = Callable[[Space, int], Search]
"""Begins the search of a space, with a seed. A class with such a constructor is one."""


class SearchBridge:
    """What the extension calls."""

    def __init__(self, strategy: Strategy, handle: _native.Space, seed: int) -> None:
        self.space = Space(handle)
        try:
            self.search = strategy(self.space, seed)
        except BaseException:
            self.space._thread = None
            raise

    def propose(self, capacity: int) -> tuple[int, bytes]:
        points = list(islice(self.search.propose(capacity), capacity + 1))
        if len(points) > capacity:
            raise CallbackError(f"the strategy proposed more than the {capacity} points asked for")
        return len(points), self.space._pack(points)

    def observe(self, point: bytes, measurement: _native.Measurement) -> None:
        self.search.observe(_point(point), measurement_of(measurement))

    def end(self) -> None:
        self.space._thread = None
        if hasattr(self.search, "close"):
            self.search.close()
