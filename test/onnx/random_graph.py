"""Grows a random ONNX graph, whose values ONNX Runtime computes node by node as it grows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

from test.onnx.support import Array, make_model, node

OPSET = 23
MOST_ELEMENTS = 12_000
SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 33, 48, 65]
TYPES = ["f4"] * 12 + ["f8", "f2", "f2", "i4", "i8", "i1", "u1"]
# The error that one operator may add, as a share of its largest result.
ROUNDING = {"float16": 1e-3, "float32": 1e-6, "float64": 1e-7}
ORT_REFUSALS = (
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.NotImplemented,
    ort_errors.RuntimeException,
)


class UnfitError(Exception):
    """The node has no operand, ONNX Runtime lacks it, or its result could not be judged."""


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    array: Array
    shadow: Array
    """The same, had every operator so far rounded badly."""
    error: float = 0
    """How far rounding may have moved an element."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def rank(self) -> int:
        return self.array.ndim

    @property
    def is_float(self) -> bool:
        return self.array.dtype.kind == "f"


def largest(x: Array) -> float:
    return float(np.abs(x.astype("f8")).max(initial=0))


class Graph:
    def __init__(self, seed: int) -> None:
        self.random, self.numbers = Random(seed), np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: dict[str, Array] = {}
        self.constants: dict[str, Array] = {}
        self.values: list[Value] = []
        self.empty_share = 0.15 * self.chance(0.1)

    def chance(self, share: float = 0.5) -> bool:
        return self.random.random() < share

    def size(self, most: int = 65) -> int:
        sizes = [size for size in SIZES if size <= most]
        return 0 if self.chance(self.empty_share) else self.random.choice(sizes)

    def shape(self, rank: int) -> list[int]:
        shape: list[int] = []
        for _ in range(rank):
            shape.append(self.size(MOST_ELEMENTS // 4 // max(math.prod(shape), 1)))
        self.random.shuffle(shape)
        return shape

    def given(self, array: Any, constant: bool = True) -> Value:
        name, array = f"g{len(self.inputs) + len(self.constants)}", np.asarray(array)
        (self.constants if constant else self.inputs)[name] = array
        return Value(name, array, array)

    def data(self, shape: Any, dtype: Any, scale: float = 1, constant: float = 0.6) -> Value:
        """An input or, with that chance, a constant."""
        if math.prod(shape) > 4 * MOST_ELEMENTS:
            raise UnfitError
        kind = np.dtype(dtype).kind
        if kind == "f":
            array = self.numbers.standard_normal(shape) * scale
        else:
            array = self.numbers.integers(-128, 2 if kind == "b" else 128, shape)
        array = array % 2 if kind == "b" else array
        return self.given(np.asarray(array).astype(dtype), self.chance(constant))

    def integers(self, items: Any) -> Value:
        return self.given(np.array(items, np.int64))

    def add_input(self, rank: int, dtype: Any = None) -> Value:
        dtype = dtype or self.random.choice(TYPES)
        self.values.append(self.data(self.shape(rank), dtype, constant=0))
        return self.values[-1]

    def pick(self, fits: Callable[[Value], Any] = lambda _: True) -> Value:
        """Mostly the latest that fits, which makes chains, and otherwise any, which makes forks."""
        found = [x for x in self.values if fits(x)]
        if not found:
            raise UnfitError
        return found[-1] if self.chance(0.7) else self.random.choice(found)

    def add(self, operator: str, *operands: Value, exact: bool = False, **attributes: Any) -> Value:
        """An exact operator adds no rounding of its own."""
        name = f"v{len(self.nodes)}"
        made = node(operator, ",".join(x.name for x in operands), name, **attributes)
        array, shadow = self.evaluate(made, operands)
        if array.size > MOST_ELEMENTS or array.ndim > 6 or not largest(array) < 3e4:
            raise UnfitError
        # The shadow's errors may cancel, so it is no bound by itself.
        least = max(x.error for x in operands) * exact
        if array.dtype.kind == "f" and not exact:
            least = ROUNDING[array.dtype.name] * max(largest(array), 0.1)
            noise = self.numbers.choice([-least, least], array.shape)
            shadow = np.asarray(shadow + noise).astype(array.dtype)
        result = Value(name, array, shadow, max(least, largest(shadow.astype("f8") - array)))
        if not result.error <= 5e-3 * max(largest(array), 0.1):
            raise UnfitError
        self.nodes.append(made)
        self.values.append(result)
        return result

    def evaluate(self, made: onnx.NodeProto, operands: tuple[Value, ...]) -> tuple[Array, Array]:
        arrays = {x.name: x.array for x in operands}
        settings = onnxruntime.SessionOptions()
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        settings.intra_op_num_threads, settings.log_severity_level = 1, 4
        model = make_model([made], arrays, outputs=made.output, opset=OPSET).SerializeToString()
        try:
            session = onnxruntime.InferenceSession(model, settings, enable_fallback=False)
            shadows = {x.name: x.shadow for x in operands}
            return session.run(None, arrays)[0], session.run(None, shadows)[0]
        except ORT_REFUSALS:
            raise UnfitError from None

    def finish(self) -> tuple[onnx.ModelProto, dict[str, Array], list[Value]]:
        """The model, its inputs, and its outputs: what nothing reads, and a few values more."""
        read = {name for each in self.nodes for name in each.input}
        made = [x for x in self.values if x.name.startswith("v")]
        outputs = [x for x in made if x.name not in read or self.chance(0.08)]
        inputs, constants = (
            {name: x for name, x in given.items() if name in read}
            for given in (self.inputs, self.constants)
        )
        model = make_model(self.nodes, inputs, constants, [x.name for x in outputs], OPSET)
        return model, inputs, outputs
