"""Tuned code with its weights, and the threads that run it."""

from __future__ import annotations

import os
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from . import _native
from ._arguments import Path, count
from ._tensors import Array, Port, Tensors, in_order, is_torch, port_of, to_torch
from .errors import TensorError, UnsupportedError


class Executor:
    """Threads that run modules. Runs that share one take turns."""

    def __init__(self, threads: int) -> None:
        self.threads = count("threads", threads)
        # Without a pool, a run stays on the calling thread and waits for no other.
        self._handle = None if threads == 1 else _native.executor_create(self.threads)


# Pools of their own would let one module's idle workers spin while the next module runs.
_shared_executor = cache(Executor)
os.register_at_fork(after_in_child=_shared_executor.cache_clear)


@dataclass(frozen=True)
class Kernel:
    """One launch of a module. A time is None if it was never measured."""

    name: str
    nodes: tuple[str, ...]
    operations: int
    bytes: int
    trials: int
    start_seconds: float | None
    seconds: float | None
    checked: bool
    trace: str


class _Sized(NamedTuple):
    """A module at one size of each of its ranges."""

    handle: _native.Module
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


def _describe(handle: _native.Module) -> _Sized:
    inputs, outputs, *_ = _native.module_describe(handle)
    return _Sized(handle, tuple(map(port_of, inputs)), tuple(map(port_of, outputs)))


class Module:
    """What `tune` and `load` give. It is immutable, and many threads may run it at once.

    It holds machine code: trust one as you would a shared library.
    """

    def __init__(self, handle: _native.Module) -> None:
        self._largest = _describe(handle)
        *_, dims, threads, is_cuda = _native.module_describe(handle)
        self.inputs, self.outputs = self._largest.inputs, self._largest.outputs
        """The ports, at the largest size of each range."""
        self.dims = {name: range(least, most + 1) for name, least, most in dims}
        """The dimensions that it was tuned over a range of."""
        self.threads = threads
        """What it was tuned for, and runs on by default."""
        self.is_cuda = is_cuda
        self._input_names = [port.name for port in self.inputs]
        self._output_names = [port.name for port in self.outputs]
        self._sizes: dict[tuple[int, ...], _Sized] = {}
        self._idle_workspaces: dict[int, list[Array]] = {}

    @staticmethod
    def from_bytes(data: bytes | bytearray | memoryview) -> Module:
        return Module(_native.module_from_bytes(data))

    def __bytes__(self) -> bytes:
        return _native.module_bytes(self._largest.handle)

    def __reduce__(self) -> tuple[Callable[[bytes], Module], tuple[bytes]]:
        return Module.from_bytes, (bytes(self),)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port.name}: {port.dtype}{list(port.shape)}" for port in ports)
            for ports in (self.inputs, self.outputs)
        )
        return f"<tensorsched.Module ({inputs}) -> ({outputs})>"

    def save(self, path: Path) -> None:
        """An existing file is replaced only by a whole new one."""
        _native.module_save(self._largest.handle, os.fsencode(path))

    @cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        raw = _native.module_kernels(self._largest.handle)
        return tuple(
            Kernel(name, tuple(nodes), work, size, trials, start or None, best or None, ok, trace)
            for name, nodes, work, size, trials, start, best, ok, trace in raw
        )

    @overload
    def run(self, inputs: Tensors, *, executor: Executor | None = None) -> list[Array]: ...
    @overload
    def run(
        self, inputs: Tensors, *, out: Tensors, executor: Executor | None = None
    ) -> list[Any]: ...
    def run(
        self, inputs: Tensors, *, out: Tensors | None = None, executor: Executor | None = None
    ) -> list[Any]:
        """Reads the inputs in place, and returns new NumPy arrays, or else writes into `out`.

        Tensors come by name or in order. They must be dense, and of just the right type and shape.
        """
        if self.is_cuda:
            raise UnsupportedError(
                "the module is for the device cuda, and Python runs only those for a cpu; save it, "
                "and run it with the command or from C"
            )
        tensors = in_order(inputs, self._input_names, "input")
        handle, _, ports = self._fit(tensors) if self.dims else self._largest
        if out is None:
            outputs = [np.empty(shape, dtype) for _, dtype, shape in ports]
        else:
            outputs = in_order(out, self._output_names, "output")
        executor = executor or _shared_executor(self.threads)
        if not isinstance(executor, Executor):
            raise TypeError(f"executor must be a tensorsched.Executor, and is {executor!r}")
        try:
            workspace = self._idle_workspaces[executor.threads].pop()
        except LookupError:
            size = _native.module_workspace_size(self._largest.handle, executor._handle)
            workspace = np.empty(size, np.uint8)
            self._idle_workspaces.setdefault(executor.threads, [])
        try:
            _native.module_run(handle, executor._handle, tensors + outputs, workspace)
        finally:
            self._idle_workspaces[executor.threads].append(workspace)
        return outputs

    def __call__(self, *inputs: Any) -> Any:
        """Runs it as a function: one result comes alone, and PyTorch's tensors give PyTorch's."""
        outputs = self.run(inputs)
        if inputs and is_torch(inputs[0]):
            outputs = [to_torch(each) for each in outputs]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    # ---- Ranges ----

    def _at(self, sizes: tuple[int, ...]) -> _Sized:
        if sizes not in self._sizes:
            handle = _native.module_for_sizes(self._largest.handle, array("q", sizes))
            self._sizes[sizes] = _describe(handle)
        return self._sizes[sizes]

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """An input and an axis for each dimension, found by seeing which extent shrinks with it."""
        places = []
        for name in self.dims:
            sizes = tuple(span[-1] - (other == name) for other, span in self.dims.items())
            places.append(
                next(
                    (number, axis)
                    for number, port in enumerate(self._at(sizes).inputs)
                    for axis, extent in enumerate(port.shape)
                    if extent != self.inputs[number].shape[axis]
                )
            )
        return places

    def _fit(self, tensors: list[Any]) -> _Sized:
        try:
            sizes = tuple([tensors[number].shape[axis] for number, axis in self._places])
        except (AttributeError, IndexError):
            return self._largest  # whose run names the fault
        if sizes not in self._sizes:
            for (name, span), size, (number, _) in zip(
                self.dims.items(), sizes, self._places, strict=True
            ):
                if size not in span:
                    raise TensorError(
                        f'input "{self.inputs[number].name}" has the shape '
                        f'{tuple(tensors[number].shape)}, and the module was tuned for "{name}" in '
                        f"{span[0]}..{span[-1]}"
                    )
        return self._at(sizes)


def load(path: Path) -> Module:
    """Reads a module that `Module.save` or the command wrote."""
    return Module(_native.module_load(os.fsencode(path)))
