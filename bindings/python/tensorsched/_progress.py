"""What a tuning reports as it goes, and the ways to stop it."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import TypeAlias

from tqdm.auto import tqdm

from . import _native
from ._measuring import Measurement, measurement_of

logger = logging.getLogger("tensorsched")


@dataclass(frozen=True)
class Progress:
    kernels: int
    """The distinct ones: equal kernels are tuned once."""
    trials: int
    seconds: float
    best_seconds: float | None
    """The sum of the kernels' best times, once all have one."""
    measurement: Measurement | None
    """Of the trial that has just ended. Without one, the call is only a chance to stop."""
    kernel: str | None
    trial_seconds: float
    notice: str | None
    """For the user, such as that a runner was lost. It is also logged."""


Monitor: TypeAlias = Callable[[Progress], object]


@contextmanager
def bar(shown: bool | None, seconds: float | None, trials: int | None) -> Iterator[Monitor]:
    """A progress bar on standard error. If `shown` is None, only a terminal gets it."""
    bounded = bool(seconds or trials)
    with tqdm(
        desc="tuning",
        total=1 if bounded else None,
        bar_format="{l_bar}{bar}| {elapsed}{postfix}" if bounded else "{desc}: {elapsed}{postfix}",
        disable=None if shown is None else not shown,
        miniters=0,
    ) as line:

        def show(now: Progress) -> None:
            best = f", {now.best_seconds * 1e3:.4g} ms" if now.best_seconds else ""
            line.set_postfix_str(f"{now.trials} trials{best}", refresh=False)
            shares = (now.seconds / seconds if seconds else 0, now.trials / trials if trials else 0)
            line.update(min(max(shares), 1) - line.n)

        yield show


class MonitorBridge:
    """What the extension calls, after each trial and about 20 times a second."""

    def __init__(self, *monitors: Monitor | None) -> None:
        self.monitors = [monitor for monitor in monitors if monitor is not None]
        self.interrupted = False

    def __call__(
        self,
        kernels: int,
        trials: int,
        seconds: float,
        best: float,
        raw: _native.Measurement | None,
        kernel: str | None,
        trial_seconds: float,
        notice: str | None,
    ) -> bool:
        if notice:
            logger.warning("%s", notice)
        measurement = measurement_of(raw) if raw else None
        now = Progress(
            kernels, trials, seconds, best or None, measurement, kernel, trial_seconds, notice
        )
        return any(monitor(now) for monitor in self.monitors) or self.interrupted

    @contextmanager
    def catching_interrupt(self) -> Iterator[None]:
        """The first Ctrl-C ends the search in good order, wherever it lands. A second raises."""
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def note(number: int, frame: FrameType | None) -> None:
            self.interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
