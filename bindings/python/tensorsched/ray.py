"""Tunes on a Ray cluster: `tune(model, threads=4, measurer=RayMeasurer())`.

Every machine needs this package, of the same release.
"""

from __future__ import annotations

import math
import shlex
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from . import _ray_proxy
from ._arguments import whole
from ._command import PROGRAMS
from ._measuring import Cluster, Helpers
from ._progress import logger
from ._ray_relay import Relay, Seat
from ._ray_worker import COMPILER, RUNNER, SOLVER, Worker, physical_cores
from .errors import HelperError

_MOST_WORKERS = 256
_MOST_COMPILERS = 256
_STRAGGLER_SECONDS = 15


def _survey() -> tuple[str, list[frozenset[int]]]:
    return ray.get_runtime_context().get_node_id(), physical_cores()


def _size_of(node_id: str, cores: Sequence[frozenset[int]]) -> tuple[int, int]:
    """The cores that Ray may give out on that machine, and how many of its CPUs each one is."""
    (cpus,) = (node["Resources"]["CPU"] for node in ray.nodes() if node["NodeID"] == node_id)
    width = max(map(len, cores))
    return max(min(len(cores), int(cpus) // width), 1), width


def _room_for(needs: Mapping[str, float]) -> int:
    return sum(
        min(math.floor(node["Resources"].get(name, 0) / n) for name, n in needs.items() if n)
        for node in ray.nodes()
        if node["Alive"]
    )


class RayMeasurer(Cluster):
    """Compiles, checks and times on Ray's workers, which it holds for the length of a tuning.

    Each worker has `threads` physical cores to itself, or by default a whole machine's, and runs
    one trial at a time. One that is lost is replaced, and its work is done again.

    `workers` is by default as many as fit. With `gpu`, which a CUDA target implies, each has a GPU
    too. `resources` are Ray's custom ones that each needs. The first must start within `timeout`.
    """

    def __init__(
        self,
        workers: int | None = None,
        *,
        gpu: bool = False,
        resources: Mapping[str, float] | None = None,
        timeout: float = 300,
    ) -> None:
        self.workers = None if workers is None else whole("workers", workers, 1, _MOST_WORKERS)
        self.gpu, self.resources, self.timeout = gpu, dict(resources or {}), timeout

    @contextmanager
    def _serve(self, cores: int | None, target: str) -> Iterator[Helpers]:
        if not ray.is_initialized():
            raise HelperError("there is no Ray cluster; call ray.init first")
        gpus = int(self.gpu or target.startswith("cuda"))
        with ExitStack() as stack:
            # The relay's threads are awaited last, once the end of the actors has woken them.
            relays = stack.enter_context(ExitStack())
            seats, cores = self._seats(cores or gpus, gpus, stack)
            directory = Path(
                relays.enter_context(tempfile.TemporaryDirectory(prefix="tensorsched"))
            )
            address = str(directory / "relay")
            relay = relays.enter_context(Relay(address, seats, ["--cuda"] * gpus))
            threading.Thread(target=relay.serve_forever, args=[0.05]).start()
            stack.callback(relay.shutdown)
            proxy = "exec " + shlex.join([sys.executable, "-IS", _ray_proxy.__file__, address])
            _furnish(directory, proxy)
            runners = [f"{proxy} {number}" for number in range(len(seats))]
            yield Helpers(str(directory), min(len(seats) * cores, _MOST_COMPILERS), runners)

    def _seats(self, cores: int, gpus: int, stack: ExitStack) -> tuple[list[Seat], int]:
        """Those whose workers have started, and the cores of each."""
        placement: dict[str, Any] = {"num_gpus": gpus, "resources": self.resources}
        wanted = {"CPU": 1, "GPU": gpus, **self.resources}
        survey = ray.remote(_survey).options(num_cpus=1, **placement).remote()
        try:
            whole_machine, width = _size_of(*ray.get(survey, timeout=self.timeout))
        except GetTimeoutError:
            ray.cancel(survey)
            raise HelperError(self._no_room(wanted)) from None
        except RayError as cause:
            raise HelperError(f"a worker of Ray's cannot start: {cause}") from cause
        cores = cores or whole_machine
        wanted["CPU"] = cores * width
        worker = ray.remote(Worker).options(
            num_cpus=wanted["CPU"], max_concurrency=_MOST_COMPILERS + 8, **placement
        )
        seats = []
        for _ in range(self.workers or min(max(_room_for(wanted), 1), _MOST_WORKERS)):
            seats.append(Seat(lambda: worker.remote(cores)))
            stack.callback(seats[-1].close)
        return self._started(seats, wanted), cores

    def _started(self, seats: Sequence[Seat], wanted: Mapping[str, float]) -> list[Seat]:
        starts = [seat.holder[1] for seat in seats]
        if not ray.wait(starts, timeout=self.timeout)[0]:
            raise HelperError(self._no_room(wanted))
        ray.wait(starts, num_returns=len(starts), timeout=min(self.timeout, _STRAGGLER_SECONDS))
        started, cause = [], "the cluster has no room"
        for seat, start in zip(seats, starts, strict=True):
            try:
                ray.get(start, timeout=0)
                started.append(seat)
            except RayError as failure:
                cause = cause if isinstance(failure, GetTimeoutError) else str(failure)
                seat.close()
        if not started:
            raise HelperError(f"a worker of Ray's cannot start: {cause}")
        if len(started) < len(seats):
            logger.warning("only %d of %d workers started: %s", len(started), len(seats), cause)
        return started

    def _no_room(self, wanted: Mapping[str, float]) -> str:
        needs = ", ".join(f"{amount:g} {name}" for name, amount in wanted.items() if amount)
        return f"Ray found no machine with {needs} free in {self.timeout:g} s"


def _furnish(directory: Path, proxy: str) -> None:
    """Makes it a directory of helpers. References are still computed on this machine."""
    (directory / COMPILER).write_text(f"#!/bin/sh\n{proxy} compiler\n")
    (directory / COMPILER).chmod(0o700)
    for name in (RUNNER, SOLVER):
        (directory / name).symlink_to(PROGRAMS / name)
