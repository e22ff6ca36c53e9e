"""Measures what this machine can do at best: its FMA peak and its memory bandwidth."""

import ctypes
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.models import Workload

_FMA_STEPS = 4_000_000  # about 10 ms
_FMA_PROBES = 5
_MEMORY_BYTES = 1 << 30  # far more than a cache holds


def _rate(threads: int, work: Callable[[int], int], *, pinned: bool) -> float:
    """Work per second of the threads together, from the first start to the last end."""
    ready = threading.Barrier(threads)
    cpus = sorted(os.sched_getaffinity(0))

    def timed(thread: int) -> tuple[float, int, float]:
        if pinned:
            os.sched_setaffinity(0, [cpus[thread % len(cpus)]])
        ready.wait()
        return time.perf_counter(), work(thread), time.perf_counter()

    with ThreadPoolExecutor(threads) as pool:
        starts, amounts, ends = zip(*pool.map(timed, range(threads)), strict=True)
    return float(sum(amounts) / (max(ends) - min(starts)))


def _best_rate(threads: int, work: Callable[[int], int]) -> float:
    """Free threads may be left on one CPU for so short a time, and pinned ones may share a core."""
    return max(_rate(threads, work, pinned=pinned) for pinned in (False, True))


class Limits:
    """The best of all probes so far, by thread count: any one probe may read low, and none high."""

    def __init__(self, build: Path, thread_counts: Sequence[int]) -> None:
        self.operations_per_second = dict.fromkeys(thread_counts, 0.0)
        self.bytes_per_second = dict.fromkeys(thread_counts, 0.0)
        self._memory = np.ones(_MEMORY_BYTES, np.uint8)
        self._loops = ctypes.CDLL(str(build / "bench/liblimits.so"))
        self._loops.multiply_add.argtypes = [ctypes.c_uint64]
        self._loops.multiply_add.restype = ctypes.c_uint64
        self._loops.read_memory.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
        self._loops.read_memory.restype = ctypes.c_uint64

    def probe(self) -> None:
        for threads, best in self.operations_per_second.items():
            self.operations_per_second[threads] = max(best, self._fma_peak(threads))
        for threads, best in self.bytes_per_second.items():
            self.bytes_per_second[threads] = max(best, self._bandwidth(threads))

    def binding(self, workload: Workload, threads: int) -> tuple[float, str]:
        """The least seconds that a direct method can take, and the limit that says so."""
        return max(
            (workload.operations / self.operations_per_second[threads], "FMA"),
            (workload.weight_bytes / self.bytes_per_second[threads], "memory"),
        )

    def _fma_peak(self, threads: int) -> float:
        loop = self._loops.multiply_add
        return max(_best_rate(threads, lambda _: loop(_FMA_STEPS)) for _ in range(_FMA_PROBES))

    def _bandwidth(self, threads: int) -> float:
        parts = np.array_split(self._memory, threads)
        loop = self._loops.read_memory
        return _best_rate(threads, lambda i: loop(parts[i].ctypes.data, parts[i].nbytes))
