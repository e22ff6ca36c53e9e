"""Measurements, and measurers that are written in Python."""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from statistics import median
from typing import NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._modules import Module
from ._tensors import Array, port_of
from .errors import CallbackError


class Outcome(IntEnum):
    MEASURED = 0
    REFUSED = 1
    """The point makes no valid schedule, or it did not compile."""
    CRASHED = 2
    TIMED_OUT = 3
    WRONG_RESULT = 4
    OUT_OF_RESOURCES = 5
    DEVICE_LOST = 6
    CANCELLED = 7


@dataclass(frozen=True)
class Measurement:
    outcome: Outcome
    samples: Sequence[float] = ()
    """Seconds for each run; at least one if it was measured."""
    message: str = ""
    """The cause of any other outcome."""

    @property
    def seconds(self) -> float:
        """The median of the samples, or infinity if it was not measured."""
        return median(self.samples) if self.outcome == Outcome.MEASURED else float("inf")


def measurement_of(raw: _native.Measurement) -> Measurement:
    return Measurement(Outcome(raw[0]), tuple(raw[1]), raw[2] or "")


@dataclass(frozen=True)
class Trial:
    """One candidate kernel to run. It owns its memory, so it may be kept."""

    code: bytes
    """A module with that one kernel, as `Module.save` would write it."""
    inputs: list[Array]
    outputs: list[Array]
    """A run's results must be left in these, for the library to compare with the reference."""
    threads: int
    timeout_seconds: float
    best_seconds: float | None
    """The time to beat: a clear loser needs few samples."""

    @cached_property
    def module(self) -> Module:
        return Module.from_bytes(self.code)


Result: TypeAlias = Sequence[float] | Measurement


class Measurer(ABC):
    """Times candidates in place of the runner program. A plain function of a trial serves too."""

    capacity = 1
    """The trials that may be in flight at once."""

    @abstractmethod
    def __call__(self, trial: Trial) -> Result | futures.Future[Result]:
        """Runs the trial, and gives seconds for each run, or a measurement, or a future of either.

        A future that outlasts the trial's timeout or the tuning is cancelled.
        """


class Helpers(NamedTuple):
    """How the library reaches compilers and runners that are elsewhere."""

    directory: str | None
    compilers: int
    runners: Sequence[str]


class Cluster(ABC):
    """A measurer that runs the library's own compilers and runners on other machines."""

    @abstractmethod
    def _serve(self, cores: int | None, target: str) -> AbstractContextManager[Helpers]:
        """Holds the machines for one tuning, whose trials each need that many cores."""


# ---- What the extension calls ----

_Buffers: TypeAlias = list[tuple["_native.Port", bytearray]]


class _Flight(NamedTuple):
    handle: _native.Trial
    inputs: _Buffers
    outputs: _Buffers

    def finish(self, result: Result) -> None:
        try:
            done = (
                result if isinstance(result, Measurement) else Measurement(Outcome.MEASURED, result)
            )
            samples = array("d", list(done.samples)).tobytes()
        except TypeError:
            raise CallbackError(
                f"a measurer must give a list of seconds or a Measurement, and gave {result!r}"
            ) from None
        inputs, outputs = ([data for _, data in side] for side in (self.inputs, self.outputs))
        message = done.message.replace("\0", " ").encode(errors="replace")
        _native.trial_finish(self.handle, inputs, outputs, done.outcome, samples, message)


def _arrays(buffers: _Buffers) -> list[Array]:
    ports = [port_of(raw) for raw, _ in buffers]
    return [
        np.frombuffer(data, port.dtype).reshape(port.shape)
        for port, (_, data) in zip(ports, buffers, strict=True)
    ]


class MeasurerBridge:
    """A ts_measurer. It knows each trial in flight by its address."""

    def __init__(self, measure: Callable[[Trial], Result | futures.Future[Result]]) -> None:
        self.measure = measure
        self.flights: dict[int, tuple[_Flight, futures.Future[Result]]] = {}

    def submit(
        self,
        address: int,
        handle: _native.Trial,
        code: bytes,
        inputs: _Buffers,
        outputs: _Buffers,
        threads: int,
        timeout_seconds: float,
        best_seconds: float,
    ) -> None:
        flight = _Flight(handle, inputs, outputs)
        result = self.measure(
            Trial(
                code,
                _arrays(inputs),
                _arrays(outputs),
                threads,
                timeout_seconds,
                best_seconds or None,
            )
        )
        if isinstance(result, futures.Future):
            self.flights[address] = flight, result
        else:
            flight.finish(result)

    def poll(self, seconds: float) -> None:
        waiting = [future for _, future in self.flights.values()]
        futures.wait(waiting, seconds, futures.FIRST_COMPLETED)
        for address, (flight, future) in list(self.flights.items()):
            if future.done():
                flight.finish(future.result())
                del self.flights[address]

    def cancel(self, address: int) -> None:
        if address in self.flights:
            self.flights.pop(address)[1].cancel()
