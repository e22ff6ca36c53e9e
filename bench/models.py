"""Builds the workloads as ONNX models with one input and one output."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

Array = NDArray[np.float32]

INPUT = "input"
OUTPUT = "output"
RESNET18 = "timm/resnet18.a1_in1k"


@dataclass(frozen=True)
class Workload:
    """A model on disk, and an input for it."""

    path: Path
    input: Array
    output_shape: tuple[int, ...]
    operations: int
    """Of the direct convolutions and matrix products, with a multiply-add counted as two."""
    weight_bytes: int


class _Graph:
    """A model in the making, which takes the weights that its nodes name."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights
        self._nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, **attributes: int | Sequence[int]) -> str:
        name = f"{operator}_{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self._nodes.append(node)
        return name

    def save(self, path: Path, shape: tuple[int, ...], output_shape: tuple[int, ...]) -> Workload:
        """Writes the model, whose output is that of the last node."""
        self._nodes[-1].output[0] = OUTPUT
        named = {name for node in self._nodes for name in node.input}
        weights = {name: self.weights[name] for name in sorted(named & self.weights.keys())}
        graph = helper.make_graph(
            self._nodes,
            path.stem,
            [helper.make_tensor_value_info(INPUT, onnx.TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(OUTPUT, onnx.TensorProto.FLOAT, output_shape)],
            [numpy_helper.from_array(array, name) for name, array in weights.items()],
        )
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, path)
        return Workload(
            path,
            _random(shape, seed=0),
            output_shape,
            _count_operations(model),
            sum(array.nbytes for array in weights.values()),
        )


def _random(shape: tuple[int, ...], seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def _count_operations(model: onnx.ModelProto) -> int:
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    shapes = {weight.name: list(weight.dims) for weight in graph.initializer} | {
        value.name: [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    operations = 0
    for node in graph.node:
        if node.op_type == "Conv":
            terms = math.prod(shapes[node.input[1]][1:])
        elif node.op_type in ("Gemm", "MatMul"):
            terms = shapes[node.input[0]][-1]
        else:
            continue
        operations += 2 * terms * math.prod(shapes[node.output[0]])
    return operations


def matmul(directory: Path, m: int, k: int, n: int) -> Workload:
    """An m by k input times k by n constant weights."""
    graph = _Graph({"weights": _random((k, n), seed=1)})
    graph.add("MatMul", INPUT, "weights")
    return graph.save(directory / f"matmul-{m}x{k}x{n}.onnx", (m, k), (m, n))


def _normalised_conv(graph: _Graph, x: str, conv: str, norm: str, stride: int) -> str:
    size = graph.weights[f"{conv}.weight"].shape[-1]
    window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
    x = graph.add("Conv", x, f"{conv}.weight", **window)
    statistics = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
    return graph.add("BatchNormalization", x, *statistics)


def _residual_block(graph: _Graph, x: str, name: str, stride: int) -> str:
    y = graph.add("Relu", _normalised_conv(graph, x, f"{name}.conv1", f"{name}.bn1", stride))
    y = _normalised_conv(graph, y, f"{name}.conv2", f"{name}.bn2", 1)
    if stride != 1:
        x = _normalised_conv(graph, x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return graph.add("Relu", graph.add("Add", y, x))


def resnet18(directory: Path) -> Workload:
    """The pretrained network on one image, with its batch norms left for each side to fold."""
    graph = _Graph(load_file(hf_hub_download(RESNET18, "model.safetensors")))
    x = graph.add("Relu", _normalised_conv(graph, INPUT, "conv1", "bn1", 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer, stride in enumerate((1, 2, 2, 2), start=1):
        x = _residual_block(graph, x, f"layer{layer}.0", stride)
        x = _residual_block(graph, x, f"layer{layer}.1", 1)
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    graph.add("Gemm", x, "fc.weight", "fc.bias", transB=1)
    return graph.save(directory / "resnet18.onnx", (1, 3, 224, 224), (1, 1000))
