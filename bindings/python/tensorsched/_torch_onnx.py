"""Writes nodes of a graph of ATen operators as an ONNX model, and imports that."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from ._programs import Program, import_onnx
from ._tensors import Array, Port, dtype_of, to_numpy
from .errors import UnsupportedError

_OPSET = 21
_INLINE_BYTES = 4096
# PyTorch computes halves in f32, scalars included, and would round otherwise than we do.
_DTYPES = {
    torch.float32,
    torch.float64,
    torch.int8,
    torch.int16,
    torch.int32,
    torch.int64,
    torch.uint8,
    torch.bool,
}


class Value(NamedTuple):
    """A tensor of the ONNX graph, and PyTorch's stand-in for it."""

    name: str
    fake: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.fake.shape)


Translation = Callable[..., "str | Sequence[str]"]
"""It gets a writer and an operator's arguments, with defaults, and names its leading results."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise UnsupportedError(f"it needs {what}")


def _check(fake: Any) -> Any:
    require(isinstance(fake, torch.Tensor), "tensors")
    require(fake.device.type == "cpu" and fake.layout == torch.strided, "dense tensors on the cpu")
    require(fake.dtype in _DTYPES, f"another dtype than {fake.dtype}")
    return fake


def _element(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype_of(dtype))


class Writer:
    """One model. A node's operand that it has not made is a constant or else an input."""

    def __init__(self, table: Mapping[Any, Translation], constants: Mapping[Any, Any]) -> None:
        self.table, self.constants = table, constants
        self.graph = onnx.GraphProto()
        self.files: dict[str, Array] = {}
        self.names: dict[Any, str | Sequence[str]] = {}
        self.inputs: list[Any] = []
        self.node: Any = None

    # ---- For translations ----

    @property
    def result(self) -> Any:
        """PyTorch's stand-in for the first result of the node at hand."""
        fake = self.node.meta["val"]
        return fake[0] if isinstance(fake, tuple | list) else fake

    def op(self, kind: str, *operands: str, **attributes: Any) -> str:
        name = f"{self.node.name}.{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, operands, [name], name, **attributes))
        return name

    def constant(self, array: Array) -> str:
        name = f"constant{len(self.graph.initializer)}"
        if array.nbytes <= _INLINE_BYTES:
            self.graph.initializer.append(numpy_helper.from_array(array, name))
            return name
        # As external data, weights are not copied, nor bound by protobuf's 2 GiB.
        self.files[name] = np.ascontiguousarray(array)
        tensor = self.graph.initializer.add(name=name, dims=array.shape)
        tensor.data_type, tensor.data_location = _element(array.dtype), onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=name)
        tensor.external_data.add(key="length", value=str(array.nbytes))
        return name

    def integers(self, values: Sequence[int]) -> str:
        return self.constant(np.array(values, np.int64))

    def cast(self, x: Value | float, dtype: Any = None) -> str:
        """A tensor or a number in that dtype, or else in the result's."""
        dtype = dtype or self.result.dtype
        if isinstance(x, Value):
            return x.name if x.fake.dtype == dtype else self.op("Cast", x.name, to=_element(dtype))
        require(isinstance(x, int | float), "real numbers")
        exact = np.array(x)
        with np.errstate(all="ignore"):
            rounded = exact.astype(dtype_of(dtype))
        require(dtype.is_floating_point or rounded == exact, f"numbers that {dtype} can hold")
        return self.constant(rounded)

    # ---- For the partitioner ----

    def add(self, node: Any) -> None:
        """Raises UnsupportedError if there is no translation."""
        if node.target is operator.getitem:
            source, index = node.args
            require(index < len(self.names[source]), f"no use of result {index}")
            self.names[node] = self.names[source][index]
            return
        require(node.target in self.table, "a translation")
        self.node = node
        _check(self.result)
        schema = node.target._schema.arguments
        rest = [node.kwargs.get(each.name, each.default_value) for each in schema[len(node.args) :]]
        arguments = torch.fx.node.map_arg((*node.args, *rest), self._value)
        self.names[node] = self.table[node.target](self, *arguments)

    def _value(self, node: Any) -> Value:
        fake = _check(node.meta.get("val"))
        if node not in self.names and node in self.constants:
            self.names[node] = self.constant(to_numpy(self.constants[node]))
        elif node not in self.names:
            self.names[node] = node.name
            self.inputs.append(node)
            port = helper.make_tensor_value_info(node.name, _element(fake.dtype), fake.shape)
            self.graph.input.append(port)
        return Value(str(self.names[node]), fake)

    def finish(self, outputs: Sequence[Any]) -> Program:
        """Fails unless the importer finds just the types and shapes that PyTorch does."""
        wanted = []
        for node in outputs:
            self.node = node
            name, fake = self._value(node)
            wanted.append(Port(self.op("Identity", name), dtype_of(fake.dtype), tuple(fake.shape)))
            self.graph.output.add(name=wanted[-1].name)
        model = helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", _OPSET)])
        program = import_onnx(model, files=self.files)
        require(list(program.outputs) == wanted, "results of another type or shape")
        return program
