"""From a model or a program to a module."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from numbers import Real
from time import monotonic
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from . import _native
from ._arguments import Path, count, whole
from ._measuring import Cluster, Helpers, MeasurerBridge, Result, Trial
from ._modules import Module
from ._programs import Dims, Model, Program, import_onnx
from ._progress import Monitor, MonitorBridge, bar
from ._searching import SearchBridge, Strategy
from .errors import InvalidError

_T = TypeVar("_T")
_STRATEGIES = {name: name for name in ("hybrid", "evolutionary", "droplet", "random", "template")}
_FUSIONS = {
    "solved": _native.FUSION_SOLVED,
    "greedy": _native.FUSION_GREEDY,
    "none": _native.FUSION_NONE,
    "discovered": _native.FUSION_DISCOVERED,
}


class Options(TypedDict, total=False):
    """The keywords of `tune`, which are the command's flags. None means the default."""

    time: float | None
    """The budget in seconds. With none of either kind, it stops gaining within two minutes."""
    trials: int | None
    """The budget of measurements for the whole model. 0 keeps the analytic start, untimed."""
    threads: int | None
    target: Path | None
    seed: int | None
    db: Path | None
    """A database of records to resume from and add to."""
    strategy: Literal["hybrid", "evolutionary", "droplet", "random", "template"] | Strategy | None
    measurer: Callable[[Trial], Result | Future[Result]] | Cluster | None
    runners: Sequence[str] | None
    """Shell commands that each start tensorsched-runner, on any machine."""
    compilers: int | None
    explore: int | None
    fusion: Literal["solved", "greedy", "none", "discovered"] | None
    concurrent: int | None
    winograd: bool | None
    superopt: bool | None
    bf16: bool | None
    tf32: bool | None
    progress: bool | None
    """Whether to show a bar on standard error. By default a terminal gets one."""
    monitor: Monitor | None
    """Gets each `Progress`, and returns something true to end the search."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended the search. `module` is the best that had been found."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        self.module = module


def _choose(option: str, name: object, choices: Mapping[str, _T]) -> _T:
    if not isinstance(name, str) or name not in choices:
        raise InvalidError(f"{option} must be one of {', '.join(choices)}, and is {name!r}")
    return choices[name]


def _check_options(options: Options) -> dict[str, Any]:
    """Those that are not None."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(
            f'there is no option "{name}"; there are {", ".join(Options.__annotations__)}'
        )
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    time = given.get("time", 1)
    if not isinstance(time, Real) or not 0 < float(time) < math.inf:
        raise InvalidError(f"time must be a positive number of seconds, and is {time!r}")
    if isinstance(given.get("runners"), str):
        raise TypeError("runners must be a list of commands, and is one string")
    if given.get("runners") and "measurer" in given:
        raise InvalidError("there are both runners and a measurer, and only one can time")
    return given


def untimed_by_default(options: Options) -> Options:
    """For callers that tune many programs unasked, where two minutes for each would surprise."""
    has_budget = _check_options(options).keys() & {"time", "trials", "explore"}
    return options if has_budget else options | {"trials": 0}


def _plain_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The extension's arguments that take no more than a check."""
    trials = given.get("trials")
    strategy = given.get("strategy", "hybrid")
    is_own = callable(strategy)
    return {
        "trials": 0 if trials is None else whole("trials", trials, 0) or _native.NO_TRIALS,
        "threads": count("threads", given.get("threads")),
        "concurrent": count("concurrent", given.get("concurrent")),
        "seed": whole("seed", given.get("seed", 0), 0, 2**64 - 1),
        "explore": whole("explore", given["explore"], 1) if "explore" in given else 0,
        "target": os.fsencode(given["target"]) if "target" in given else None,
        "database": os.fsencode(given["db"]) if "db" in given else None,
        "strategy": partial(SearchBridge, strategy) if is_own else None,
        "strategy_name": "" if is_own else _choose("strategy", strategy, _STRATEGIES),
        "fusion": _choose("fusion", given.get("fusion", "solved"), _FUSIONS),
        "forbidden": (0 if given.get("winograd", True) else _native.WINOGRAD)
        | (0 if given.get("superopt", True) else _native.SUPEROPT),
        "allowed": (_native.BF16_PRODUCTS if given.get("bf16") else 0)
        | (_native.TF32_PRODUCTS if given.get("tf32") else 0),
    }


def _measuring_settings(given: Mapping[str, Any], stack: ExitStack) -> dict[str, Any]:
    measurer = given.get("measurer")
    helpers = Helpers(None, 0, given.get("runners", ()))
    if isinstance(measurer, Cluster):
        cores = given["threads"] * given.get("concurrent", 1) if "threads" in given else None
        helpers = stack.enter_context(measurer._serve(cores, str(given.get("target", "host"))))
        measurer = None
    elif measurer is not None and not callable(measurer):
        raise TypeError(f"a measurer must be callable, and is {measurer!r}")
    return {
        "measurer": None if measurer is None else MeasurerBridge(measurer),
        "capacity": count("a measurer's capacity", getattr(measurer, "capacity", None)),
        "helpers": None if helpers.directory is None else os.fsencode(helpers.directory),
        "compilers": count("compilers", given.get("compilers")) or helpers.compilers,
        "runners": [os.fsencode(command) for command in helpers.runners],
    }


def tune(model: Program | Model, *, dims: Dims | None = None, **options: Unpack[Options]) -> Module:
    """Tunes a program, or an ONNX model as `import_onnx` takes it. Other threads run meanwhile.

    Ctrl-C raises `Interrupted`, with the best module so far. What a strategy, a measurer or a
    monitor raises stops the tuning, and comes out of this call as it is.
    """
    began = monotonic()
    given = _check_options(options)
    settings = _plain_settings(given)
    if isinstance(model, Program) and dims:
        raise InvalidError("a program has its sizes already; give dims to import_onnx")
    program = model if isinstance(model, Program) else import_onnx(model, dims)
    with ExitStack() as stack:
        settings |= _measuring_settings(given, stack)
        # The import counts towards the budget. The library takes 0 for none at all.
        seconds = max(given["time"] - (monotonic() - began), 1e-9) if "time" in given else 0.0
        shown = given.get("progress", False if given.get("trials") == 0 else None)
        show = stack.enter_context(bar(shown, seconds, given.get("trials")))
        monitor = MonitorBridge(show, given.get("monitor"))
        stack.enter_context(monitor.catching_interrupt())
        module = Module(_native.tune(program._handle, seconds=seconds, monitor=monitor, **settings))
    if monitor.interrupted:
        raise Interrupted(module)
    return module
