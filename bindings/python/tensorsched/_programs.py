"""Programs, which say what to compute and not how, made from formulas or from ONNX."""

from __future__ import annotations

import os
from array import array
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from . import _native
from ._arguments import Path, encode, whole
from ._formulas import Tensor, stored
from ._tensors import Array, Tensors, in_order, port_of
from .errors import InvalidError


@runtime_checkable
class ModelProto(Protocol):
    """An `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


Model: TypeAlias = Path | bytes | ModelProto
Dims: TypeAlias = Mapping[str, int | range]


class Program:
    """An immutable, valid program. `str` gives its formulas, and `bytes` a `.tsp` file."""

    def __init__(self, handle: _native.Program) -> None:
        self._handle = handle
        inputs, outputs = _native.program_describe(handle)
        self.inputs, self.outputs = tuple(map(port_of, inputs)), tuple(map(port_of, outputs))

    @staticmethod
    def from_bytes(data: bytes | bytearray | memoryview) -> Program:
        return Program(_native.program_from_bytes(data))

    def __bytes__(self) -> bytes:
        return _native.program_bytes(self._handle)

    def __reduce__(self) -> tuple[Callable[[bytes], Program], tuple[bytes]]:
        return Program.from_bytes, (bytes(self),)

    def __str__(self) -> str:
        return _native.program_print(self._handle)

    def interpret(self, inputs: Tensors) -> list[Array]:
        """Runs the reference interpreter, which defines what a program means, and is slow."""
        tensors = in_order(inputs, [port.name for port in self.inputs], "input")
        outputs = [np.empty(port.shape, port.dtype) for port in self.outputs]
        _native.program_interpret(self._handle, tensors + outputs)
        return outputs


# ---- From formulas ----


def _in_order_of_creation(results: Sequence[Tensor]) -> list[Tensor]:
    """All that the results are made from. It does not recurse, since a network may be deep."""
    found, waiting = {}, list(results)
    while waiting:
        tensor = waiting.pop()
        if tensor._serial not in found:
            found[tensor._serial] = tensor
            waiting += tensor._operands
    return [found[serial] for serial in sorted(found)]


def program(**outputs: Tensor) -> Program:
    """The program with these outputs. Its inputs are those that they use, in order of creation."""
    results = [stored(tensor) for tensor in outputs.values()]
    marks = [
        Tensor(tensor.dtype, tensor.shape, "output", 0, (tensor,), _name=name)
        for name, tensor in zip(outputs, results, strict=True)
    ]
    tensors = _in_order_of_creation(marks)
    position = {tensor._serial: i for i, tensor in enumerate(tensors)}
    steps = [
        (
            t._call,
            encode(f"constant{i}" if t._call == "constant" else t._name),
            t._code,
            array("q", t._numbers).tobytes(),
            t._data,
            array("i", [position[operand._serial] for operand in t._operands]),
        )
        for i, t in enumerate(tensors)
    ]
    return Program(_native.program_build(steps))


# ---- From ONNX ----


def _bounds(name: str, sizes: int | range) -> tuple[int, int]:
    what = f'the dimension "{name}"'
    if not isinstance(sizes, range):
        return whole(what, sizes, 0), whole(what, sizes, 0)
    if not sizes or sizes.step != 1:
        raise InvalidError(f"{what} needs a range with a step of 1 that is not empty, not {sizes}")
    return whole(what, sizes[0], 0), whole(what, sizes[-1], 0)


def import_onnx(
    model: Model, dims: Dims | None = None, *, files: Mapping[str, Any] | None = None
) -> Program:
    """Reads a file, a file's bytes or an `onnx.ModelProto`.

    `dims` gives each open dimension a size or a `range` of sizes. For a model in memory, `files`
    has the contents of its external data by location, as objects with the buffer protocol.
    """
    bounds = {encode(name): _bounds(name, sizes) for name, sizes in (dims or {}).items()}
    least, most = (array("q", [pair[end] for pair in bounds.values()]).tobytes() for end in (0, 1))
    sizes = list(bounds), least, most
    if isinstance(model, str | os.PathLike):
        return Program(_native.onnx_import(os.fsencode(model), sizes))
    if not isinstance(model, bytes | ModelProto):
        raise TypeError(
            f"a model is a path, bytes or an onnx.ModelProto, and not a {type(model).__name__}"
        )
    data = model if isinstance(model, bytes) else model.SerializeToString()
    return Program(_native.onnx_import_memory(data, dict(files or {}), sizes))
