"""The part of tensorsched/runtime.h that the benchmarks call."""

import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_int32, c_size_t, c_uint32, c_void_p
from functools import partial
from pathlib import Path

from bench.models import Array


class TensorschedError(Exception):
    """The library or the command has failed."""


class _Error(ctypes.Structure):
    _fields_ = (("struct_size", c_uint32), ("status", c_int32), ("message", ctypes.c_char * 1016))


_SIGNATURES = {
    "ts_executor_create": (c_int32, [c_uint32, POINTER(c_void_p), POINTER(_Error)]),
    "ts_executor_destroy": (None, [c_void_p]),
    "ts_module_load": (c_int32, [c_char_p, POINTER(c_void_p), POINTER(_Error)]),
    "ts_module_destroy": (None, [c_void_p]),
    "ts_module_for_sizes": (c_int32, [c_void_p, c_void_p, POINTER(c_void_p), POINTER(_Error)]),
    "ts_module_workspace_size": (c_size_t, [c_void_p, c_void_p]),
    "ts_module_run": (c_int32, [c_void_p] * 5 + [POINTER(_Error)]),
    "ts_cuda_module_create": (c_int32, [c_void_p, c_void_p, POINTER(c_void_p), POINTER(_Error)]),
    "ts_cuda_module_destroy": (None, [c_void_p]),
    "ts_cuda_run": (c_int32, [c_void_p] * 6 + [POINTER(_Error)]),
}


def checked(function: Callable[..., int], *arguments: object) -> Callable[[], None]:
    """Binds the arguments once, so that a call costs little more than the function."""
    error = _Error()
    bound = partial(function, *arguments, ctypes.byref(error))

    def call() -> None:
        if bound() != 0:
            raise TensorschedError(error.message.decode(errors="replace"))

    return call


@contextmanager
def _handle(
    create: Callable[..., int], destroy: Callable[..., None], *arguments: object
) -> Iterator[c_void_p]:
    handle = c_void_p()
    checked(create, *arguments, ctypes.byref(handle))()
    try:
        yield handle
    finally:
        destroy(handle)


class Runtime:
    """libtensorsched-runtime, from a build directory."""

    def __init__(self, build: Path) -> None:
        self._library = ctypes.CDLL(str(build / "lib/libtensorsched-runtime.so"))
        for name, (result, arguments) in _SIGNATURES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments

    @contextmanager
    def bind(
        self, path: Path, threads: int, inputs: Sequence[Array], y: Array, sizes: Sequence[int] = ()
    ) -> Iterator[Callable[[], None]]:
        """Loads a module, starts its threads, and gives the call that computes y."""
        ts = self._library
        with (
            _handle(ts.ts_module_load, ts.ts_module_destroy, os.fsencode(path)) as module,
            _handle(ts.ts_executor_create, ts.ts_executor_destroy, threads) as executor,
        ):
            sized, values = c_void_p(), (ctypes.c_int64 * len(sizes))(*sizes)
            checked(ts.ts_module_for_sizes, module, values, ctypes.byref(sized))()
            sources = (c_void_p * len(inputs))(*(x.ctypes.data for x in inputs))
            outputs = (c_void_p * 1)(y.ctypes.data)
            workspace = ctypes.create_string_buffer(ts.ts_module_workspace_size(module, executor))
            yield checked(ts.ts_module_run, sized, sources, outputs, workspace, executor)

    @contextmanager
    def bind_on_gpu(
        self,
        path: Path,
        inputs: Sequence[c_void_p],
        y: c_void_p,
        allocate: Callable[[int], c_void_p],
        stream: c_void_p,
    ) -> Iterator[Callable[[], None]]:
        """Loads a module in the current context, and gives the call that adds a run to a stream."""
        ts = self._library
        with (
            _handle(ts.ts_module_load, ts.ts_module_destroy, os.fsencode(path)) as module,
            _handle(ts.ts_cuda_module_create, ts.ts_cuda_module_destroy, module, None) as on_gpu,
        ):
            tensors = (c_void_p * len(inputs))(*inputs), (c_void_p * 1)(y)
            workspace = allocate(ts.ts_module_workspace_size(module, None))
            yield checked(ts.ts_cuda_run, on_gpu, None, *tensors, workspace, stream)
