"""Whole networks on one image, with their batch norms left for each side to fold."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from bench.models import INPUT, Array, Graph, Shape, Workload, random

RESNET18 = "timm/resnet18.a1_in1k"
_CLASSES = 1000


class _Network(Graph):
    """A graph of layers, which draws at random the weights that it was not given."""

    def weight(self, name: str, shape: Shape, deviation: float, mean: float = 0) -> str:
        self.weights.setdefault(name, random(name, shape) * deviation + mean)
        return name

    def parameters(self, name: str, shape: Shape, *, bias: bool) -> list[str]:
        """Of a size that keeps the activations' variance through a ReLU."""
        weight = self.weight(f"{name}.weight", shape, math.sqrt(2 / math.prod(shape[1:])))
        return [weight, self.weight(f"{name}.bias", shape[:1], 0.1)] if bias else [weight]

    def conv(
        self, x: str, name: str, shape: Shape, stride: int = 1, groups: int = 1
    ) -> tuple[str, int]:
        """Gives the result and its channels. `shape` is the filters, their depth and their size."""
        filters, depth, size = shape
        weights = self.parameters(name, (filters, depth, size, size), bias=False)
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4}
        return self.add("Conv", x, *weights, group=groups, **window), filters

    def norm(self, name: str, x: str, channels: int) -> str:
        means = {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}
        parts = (self.weight(f"{name}.{part}", (channels,), 0.1, means[part]) for part in means)
        return self.add("BatchNormalization", x, *parts)

    def classify(self, x: str, name: str, channels: int) -> None:
        x = self.add("Flatten", self.add("GlobalAveragePool", x))
        self.add("Gemm", x, *self.parameters(name, (_CLASSES, channels), bias=True), transB=1)

    def finish(self, path: Path, pixels: int = 224) -> Workload:
        return self.save(path, {INPUT: (1, 3, pixels, pixels)}, (1, _CLASSES))


def _residual_block(net: _Network, x: str, name: str, depth: int, filters: int) -> str:
    stride = filters // depth
    y = net.norm(f"{name}.bn1", *net.conv(x, f"{name}.conv1", (filters, depth, 3), stride))
    y = net.add("Relu", y)
    y = net.norm(f"{name}.bn2", *net.conv(y, f"{name}.conv2", (filters, filters, 3)))
    if stride != 1:
        shortcut = net.conv(x, f"{name}.downsample.0", (filters, depth, 1), stride)
        x = net.norm(f"{name}.downsample.1", *shortcut)
    return net.add("Relu", net.add("Add", y, x))


def _resnet18(net: _Network) -> None:
    x = net.add("Relu", net.norm("bn1", *net.conv(INPUT, "conv1", (64, 3, 7), 2)))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer, (depth, filters) in enumerate(((64, 64), (64, 128), (128, 256), (256, 512)), 1):
        x = _residual_block(net, x, f"layer{layer}.0", depth, filters)
        x = _residual_block(net, x, f"layer{layer}.1", filters, filters)
    net.classify(x, "fc", 512)


def _clipped(net: _Network, x: str, name: str, shape: Shape, stride: int, groups: int = 1) -> str:
    x = net.norm(f"{name}.norm", *net.conv(x, name, shape, stride, groups))
    net.weights |= {"zero": np.array(0, np.float32), "six": np.array(6, np.float32)}
    return net.add("Clip", x, "zero", "six")


# The expansion, the filters, the number of blocks, and the stride of the first.
_MOBILENET_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def _mobilenet_v2(net: _Network) -> None:
    x, depth = _clipped(net, INPUT, "stem", (32, 3, 3), 2), 32
    for expansion, filters, blocks, stride in _MOBILENET_STAGES:
        for block in range(blocks):
            name, wide = f"stage{filters}.{block}", depth * expansion
            y = x if expansion == 1 else _clipped(net, x, f"{name}.expand", (wide, depth, 1), 1)
            y = _clipped(net, y, f"{name}.depthwise", (wide, 1, 3), 1 if block else stride, wide)
            y = net.norm(f"{name}.norm", *net.conv(y, f"{name}.project", (filters, wide, 1)))
            x, depth = net.add("Add", x, y) if block else y, filters
    net.classify(_clipped(net, x, "head", (1280, depth, 1), 1), "classifier", 1280)


def _squeezenet1_1(net: _Network) -> None:
    def conv(x: str, name: str, shape: Shape, **window: list[int]) -> str:
        return net.add(
            "Relu", net.add("Conv", x, *net.parameters(name, shape, bias=True), **window)
        )

    x, depth = conv(INPUT, "stem", (64, 3, 3, 3), strides=[2, 2]), 64
    for stage, widths in enumerate(((16, 16), (32, 32), (48, 48, 64, 64))):
        x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
        for block, width in enumerate(widths):
            name = f"fire{stage}.{block}"
            x = conv(x, f"{name}.squeeze", (width, depth, 1, 1))
            points = conv(x, f"{name}.expand1x1", (4 * width, width, 1, 1))
            windows = conv(x, f"{name}.expand3x3", (4 * width, width, 3, 3), pads=[1] * 4)
            x, depth = net.add("Concat", points, windows, axis=1), 8 * width
    x = conv(x, "classifier", (_CLASSES, depth, 1, 1))
    net.add("Flatten", net.add("GlobalAveragePool", x))


ARCHITECTURES: dict[str, Callable[[_Network], None]] = {
    "resnet-18": _resnet18,
    "mobilenet-v2": _mobilenet_v2,
    "squeezenet-1.1": _squeezenet1_1,
}


def _calibrated_statistics(workload: Workload) -> dict[str, Array]:
    """On its one image a calibrated batch norm is an instance norm, so one run gives them all."""
    model = onnx.load(workload.path)
    names = {}
    for node in model.graph.node:
        if node.op_type == "BatchNormalization":
            names[node.input[0]] = node.input[3:]
            node.op_type = "InstanceNormalization"
            del node.input[3:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # it would warn of each statistic that is now unused
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    _, *activations = session.run(None, {INPUT: workload.inputs[0]})
    statistics: dict[str, Array] = {}
    for (mean, variance), x in zip(names.values(), activations, strict=True):
        statistics |= {mean: x.mean((0, 2, 3)), variance: x.var((0, 2, 3))}
    return statistics


def with_random_weights(name: str, directory: Path) -> Workload:
    """Its batch norms are calibrated, since outputs that collapse would hide errors."""
    net, path = _Network({}), directory / f"{name}-random.onnx"
    ARCHITECTURES[name](net)
    net.weights |= _calibrated_statistics(net.finish(path))
    return net.finish(path)


def pretrained_resnet18(directory: Path, pixels: int = 224) -> Workload:
    net = _Network(load_file(hf_hub_download(RESNET18, "model.safetensors")))
    _resnet18(net)
    return net.finish(directory / "resnet18.onnx", pixels)
