"""An ONNX Backend: `tensorsched.backend.prepare(model, time=60).run(inputs)`.

A model is tuned for each set of input shapes that it meets, and for each value of an input that
decides a shape. The keywords are those of `tune`, but without a budget nothing is timed.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend import base

from ._modules import Module
from ._programs import Program, import_onnx
from ._tensors import TYPE_CODES, Array, DType, Shape, in_order, to_numpy
from ._tuning import Options, tune, untimed_by_default
from .errors import Error, TensorError, UnsupportedError

_MODULES_KEPT = 64
_NEEDS_VALUE = re.compile(r'its input "(.*)" is known only at run time', re.DOTALL)
_SIGNED_CODES = (ml_dtypes.int4, ml_dtypes.int2)


class _Feed(NamedTuple):
    """What a module depends on, of one input."""

    name: str
    shape: Shape
    value: bytes | None


def _dtype_of(port: onnx.ValueInfoProto) -> DType | None:
    element = port.type.tensor_type.elem_type
    return helper.tensor_dtype_to_np_dtype(element) if element else None


def _declared_shape(port: onnx.ValueInfoProto) -> tuple[int | None, ...] | None:
    kind = port.type.tensor_type
    sizes = (d.dim_value if d.HasField("dim_value") else -1 for d in kind.shape.dim)
    return tuple(None if size < 0 else size for size in sizes) if kind.HasField("shape") else None


def _as_codes(x: Array) -> Array:
    """A module takes a type of under 16 bits that it lacks as one code in each byte."""
    if x.dtype in TYPE_CODES or x.itemsize > 1:
        return x
    return x.astype(np.int8) if x.dtype in _SIGNED_CODES else x.view(np.uint8)


def _from_codes(x: Array, dtype: DType | None) -> Array:
    if dtype is None or dtype in TYPE_CODES:
        return x
    return x.astype(dtype) if dtype in _SIGNED_CODES else x.view(dtype)


def _values_behind(graph: onnx.GraphProto, name: str) -> set[str]:
    """Those whose elements decide this one's."""
    needed = {name}
    for node in reversed(graph.node):
        if needed.intersection(node.output) and node.op_type not in ("Shape", "Size"):
            needed.update(node.input[:1] if node.op_type == "CastLike" else node.input)
    return needed


def _import(model: onnx.ModelProto, feeds: Sequence[_Feed]) -> Program:
    """The model at these shapes, with the feeds that have a value as constants."""
    fixed = onnx.ModelProto()
    fixed.CopyFrom(model)
    ports = {port.name: port for port in fixed.graph.input}
    for name, shape, value in feeds:
        for default in [each for each in fixed.graph.initializer if each.name == name]:
            fixed.graph.initializer.remove(default)
        if ports[name].type.HasField("tensor_type"):
            element = ports[name].type.tensor_type.elem_type
            ports[name].type.CopyFrom(helper.make_tensor_type_proto(element, shape))
        if value is not None:
            array = np.frombuffer(value, _dtype_of(ports[name])).reshape(shape)
            fixed.graph.initializer.append(numpy_helper.from_array(array, name))
    return import_onnx(fixed)


def _required_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    defaults = {each.name for each in model.graph.initializer}
    return [port for port in model.graph.input if port.name not in defaults]


def _check_supported(model: onnx.ModelProto) -> None:
    """Raises what no input could mend. Open dimensions count as 1."""
    shapes = {port.name: _declared_shape(port) for port in _required_inputs(model)}
    feeds = [
        _Feed(name, tuple(1 if size is None else size for size in shape or ()), None)
        for name, shape in shapes.items()
    ]
    try:
        _import(model, feeds)
    except Error as problem:
        is_guess = any(shape is None or None in shape for shape in shapes.values())
        is_certain = not is_guess or re.search("the (operator|domain) ", str(problem))
        if is_certain and not _NEEDS_VALUE.search(str(problem)):
            raise


class BackendRep(base.BackendRep):
    def __init__(self, model: onnx.ModelProto, options: Options) -> None:
        self._model = onnx.ModelProto()
        self._model.CopyFrom(model)
        self._options = untimed_by_default(options)
        _check_supported(model)
        self._ports = {port.name: port for port in self._model.graph.input}
        self._required = [port.name for port in _required_inputs(model)]
        self._by_value: frozenset[str] = frozenset()
        self._module_for = lru_cache(_MODULES_KEPT)(self._tune)
        names = [port.name for port in model.graph.output]
        self._result = base.namedtupledict("Outputs", names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Array, ...]:
        """Takes a dict by name, a list or a single array. The result is indexed either way too."""
        arrays = self._arrays(inputs)
        module = self._module(arrays)
        outputs = module.run([_as_codes(arrays[port.name]) for port in module.inputs])
        dtypes = map(_dtype_of, self._model.graph.output)
        return self._result(*map(_from_codes, outputs, dtypes))

    def _arrays(self, inputs: Any) -> dict[str, Array]:
        names = self._required
        if isinstance(inputs, Mapping):
            names = [name for name in self._ports if name in inputs or name in self._required]
        given = inputs if isinstance(inputs, Mapping | list | tuple) else [inputs]
        tensors = in_order(given, names, "input")
        arrays = [np.asarray(to_numpy(tensor), order="C") for tensor in tensors]
        for name, x in zip(names, arrays, strict=True):
            self._check(self._ports[name], x)
        return dict(zip(names, arrays, strict=True))

    @staticmethod
    def _check(port: onnx.ValueInfoProto, x: Array) -> None:
        dtype, shape = _dtype_of(port), _declared_shape(port)
        if x.dtype != dtype:
            raise TensorError(f'input "{port.name}" has the dtype {x.dtype}, and must have {dtype}')
        if shape is not None and (
            len(shape) != x.ndim
            or any(size not in (None, found) for size, found in zip(shape, x.shape, strict=True))
        ):
            raise TensorError(f'input "{port.name}" has the shape {x.shape}, and must have {shape}')

    def _tune(self, feeds: tuple[_Feed, ...]) -> Module:
        return tune(_import(self._model, feeds), **self._options)

    def _module(self, arrays: Mapping[str, Array]) -> Module:
        """Each refusal for want of a value shows which further inputs must become constants."""
        while True:
            bound = self._by_value
            feeds = [
                _Feed(n, x.shape, x.tobytes() if n in bound else None) for n, x in arrays.items()
            ]
            try:
                return self._module_for(tuple(feeds))
            except UnsupportedError as problem:
                wanted = _NEEDS_VALUE.search(str(problem))
                if not wanted:
                    raise
                free = arrays.keys() - bound
                # A name from inside a function or a subgraph leads nowhere, but sizes are int64.
                more = free & _values_behind(self._model.graph, wanted[1]) or {
                    name for name in free if arrays[name].dtype == np.int64
                }
                if not more:
                    raise
                self._by_value = bound | more


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            _check_supported(model)
        except Error:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        if not cls.supports_device(device):
            raise UnsupportedError(f"the device must be CPU, and is {device}")
        # ONNX's test runner passes its own tolerances on to the backend.
        options = {name: value for name, value in kwargs.items() if name not in ("rtol", "atol")}
        return BackendRep(model, cast(Options, options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[DType, Shape]] | None = None,
        **kwargs: Any,
    ) -> tuple[Array, ...]:
        names = [name for name in node.input if name]
        arrays = dict(zip(names, map(to_numpy, in_order(inputs, names, "input")), strict=True))
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.pop("opset_version", onnx.defs.onnx_opset_version()))
        graph = helper.make_graph([node], "node", ports, results)
        model = onnx.shape_inference.infer_shapes(helper.make_model(graph, opset_imports=[opset]))
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
