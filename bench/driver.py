"""The part of the CUDA Driver API that the GPU benchmark calls."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from numpy.typing import NDArray

_NON_BLOCKING = _THREAD_LOCAL = 1
_MAJOR = 75


class CudaError(Exception):
    """The driver or one of NVIDIA's libraries has failed."""


class Gpu:
    """The first GPU, with its primary context current, and one stream."""

    def __init__(self) -> None:
        self._driver = ctypes.CDLL("libcuda.so.1")
        self._call("cuInit", 0)
        device, major, name = c_int(), c_int(), ctypes.create_string_buffer(96)
        self._call("cuDeviceGet", byref(device), 0)
        self._call("cuDeviceGetName", name, len(name), device)
        self._call("cuDeviceGetAttribute", byref(major), _MAJOR, device)
        self.name = name.value.decode()
        self.target = "cuda-sm90" if major.value >= 9 else "cuda-sm80"
        self._call("cuCtxSetCurrent", self._create("cuDevicePrimaryCtxRetain", device))
        self.stream = self._create("cuStreamCreate", _NON_BLOCKING)
        self._start, self._end = (self._create("cuEventCreate", 0) for _ in range(2))

    def _call(self, name: str, *arguments: object) -> None:
        if result := getattr(self._driver, name)(*arguments):
            text = c_char_p()
            self._driver.cuGetErrorString(result, byref(text))
            raise CudaError(f"{name}: {(text.value or b'').decode()} (CUDA error {result})")

    def _create(self, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self._call(name, byref(handle), *arguments)
        return handle

    def _copy(self, to: int | None, source: int | None, size: int) -> None:
        self._call("cuMemcpyAsync", c_void_p(to), c_void_p(source), c_size_t(size), self.stream)
        self._call("cuStreamSynchronize", self.stream)

    def allocate(self, owner: ExitStack, size: int) -> c_void_p:
        """Its bytes are NaN as any float."""
        pointer = self._create("cuMemAlloc_v2", c_size_t(size))
        owner.callback(self._call, "cuMemFree_v2", pointer)
        self._call("cuMemsetD8Async", pointer, 0xFF, c_size_t(size), self.stream)
        return pointer

    def upload(self, owner: ExitStack, array: NDArray[Any]) -> c_void_p:
        pointer = self.allocate(owner, array.nbytes)
        self._copy(pointer.value, array.ctypes.data, array.nbytes)
        return pointer

    def download(self, pointer: c_void_p, array: NDArray[Any]) -> None:
        self._copy(array.ctypes.data, pointer.value, array.nbytes)

    @contextmanager
    def timer(self, enqueue: Callable[[], None], repeats: int) -> Iterator[Callable[[], float]]:
        """Captures so many calls as a graph, and gives the call that times one of them."""
        graph = c_void_p()
        self._call("cuStreamBeginCapture_v2", self.stream, _THREAD_LOCAL)
        for _ in range(repeats):
            enqueue()
        self._call("cuStreamEndCapture", self.stream, byref(graph))
        replay = self._create("cuGraphInstantiateWithFlags", graph, c_uint64(0))
        self._call("cuGraphDestroy", graph)
        try:
            yield lambda: self._time(replay) / repeats
        finally:
            self._call("cuGraphExecDestroy", replay)

    def _time(self, replay: c_void_p) -> float:
        """The first replay keeps the GPU from waiting for the host between the events."""
        for event in (self._start, self._end):
            self._call("cuGraphLaunch", replay, self.stream)
            self._call("cuEventRecord", event, self.stream)
        self._call("cuStreamSynchronize", self.stream)
        milliseconds = c_float()
        self._call("cuEventElapsedTime", byref(milliseconds), self._start, self._end)
        return milliseconds.value / 1e3
