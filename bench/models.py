"""Builds ONNX models with one output, and inputs for them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[np.float32]
Shape = tuple[int, ...]

INPUT = "input"
OUTPUT = "output"


@dataclass(frozen=True)
class Workload:
    """A model on disk, and inputs for it."""

    path: Path
    inputs: Sequence[Array]
    output_shape: Shape
    operations: int
    """Of the direct convolutions and matrix products, with a multiply-add counted as two."""
    weight_bytes: int
    build: Callable[[Path, Path], None] | None = None
    """Given a build directory, writes the program that tensorsched takes in the model's place."""


class Graph:
    """A model in the making, which takes the weights that its nodes name."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = dict(weights)
        self._nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, **attributes: int | str | Sequence[int]) -> str:
        name = f"{operator}_{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self._nodes.append(node)
        return name

    def save(
        self,
        path: Path,
        inputs: Mapping[str, Shape],
        output_shape: Shape,
        element: int = onnx.TensorProto.FLOAT,
    ) -> Workload:
        """Writes the model, whose output is that of the last node."""
        self._nodes[-1].output[0] = OUTPUT
        named = {name for node in self._nodes for name in node.input}
        weights = {name: self.weights[name] for name in sorted(named & self.weights.keys())}
        graph = helper.make_graph(
            self._nodes,
            path.stem,
            [helper.make_tensor_value_info(name, element, shape) for name, shape in inputs.items()],
            [helper.make_tensor_value_info(OUTPUT, element, output_shape)],
            [numpy_helper.from_array(array, name) for name, array in weights.items()],
        )
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, path)
        return Workload(
            path,
            [random(name, shape) for name, shape in inputs.items()],
            output_shape,
            _count_operations(model),
            sum(array.nbytes for array in weights.values()),
        )


def random(name: str, shape: Shape) -> Array:
    """Normal values that the tensor's name seeds, so that kept modules stay right."""
    return np.random.default_rng(list(name.encode())).standard_normal(shape, dtype=np.float32)


def _count_operations(model: onnx.ModelProto) -> int:
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    shapes = {weight.name: list(weight.dims) for weight in graph.initializer} | {
        value.name: [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    operations = 0
    for node in graph.node:
        counted = node.input[0] if node.op_type == "ConvTranspose" else node.output[0]
        if node.op_type in ("Conv", "ConvTranspose"):
            terms = math.prod(shapes[node.input[1]][1:])
        elif node.op_type in ("Gemm", "MatMul"):
            terms = shapes[node.input[0]][-1]
        else:
            continue
        operations += 2 * terms * math.prod(shapes[counted])
    return operations
