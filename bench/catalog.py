"""The single operators that are measured: float32, batch 1, with constant weights."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.formulas import CapsuleConv, MatrixNorm
from bench.models import INPUT, Array, Graph, Shape, Workload, random


@dataclass(frozen=True)
class Matmul:
    """An m by k input times k by n weights."""

    m: int
    k: int
    n: int

    def weights(self) -> dict[str, Array]:
        return {"weights": random("weights", (self.k, self.n))}

    def save(self, path: Path) -> Workload:
        graph = Graph(self.weights())
        graph.add("MatMul", INPUT, "weights")
        return graph.save(path, {INPUT: (self.m, self.k)}, (self.m, self.n))


@dataclass(frozen=True)
class BatchedMatmul:
    """Products of two inputs, with no constants."""

    batch: int
    m: int
    k: int
    n: int

    def save(self, path: Path) -> Workload:
        inputs = {"left": (self.batch, self.m, self.k), "right": (self.batch, self.k, self.n)}
        graph = Graph({})
        graph.add("MatMul", *inputs)
        return graph.save(path, inputs, (self.batch, self.m, self.n))


@dataclass(frozen=True)
class Conv:
    """A convolution with bias and ReLU, whose window is alike along each dimension."""

    extents: Shape
    channels: int
    filters: int
    size: int
    stride: int = 1
    pad: int = 0
    dilation: int = 1
    groups: int = 1

    @property
    def output_shape(self) -> Shape:
        lost = self.dilation * (self.size - 1) + 1 - 2 * self.pad
        return (1, self.filters, *((extent - lost) // self.stride + 1 for extent in self.extents))

    def weights(self) -> dict[str, Array]:
        shape = (self.filters, self.channels // self.groups, *[self.size] * len(self.extents))
        return {"weights": random("weights", shape), "bias": random("bias", (self.filters,))}

    def save(self, path: Path) -> Workload:
        rank = len(self.extents)
        window = {
            "kernel_shape": [self.size] * rank,
            "strides": [self.stride] * rank,
            "pads": [self.pad] * 2 * rank,
            "dilations": [self.dilation] * rank,
        }
        graph = Graph(self.weights())
        graph.add("Relu", graph.add("Conv", INPUT, "weights", "bias", group=self.groups, **window))
        return graph.save(path, {INPUT: (1, self.channels, *self.extents)}, self.output_shape)


@dataclass(frozen=True)
class Softmax:
    """Along each row."""

    rows: int
    columns: int

    def save(self, path: Path) -> Workload:
        graph = Graph({})
        graph.add("Softmax", INPUT)
        return graph.save(path, {INPUT: (self.rows, self.columns)}, (self.rows, self.columns))


@dataclass(frozen=True)
class LayerNorm:
    """Along each row, with a scale and a bias."""

    rows: int
    columns: int

    def save(self, path: Path) -> Workload:
        graph = Graph({name: random(name, (self.columns,)) for name in ("scale", "bias")})
        graph.add("LayerNormalization", INPUT, "scale", "bias")
        return graph.save(path, {INPUT: (self.rows, self.columns)}, (self.rows, self.columns))


@dataclass(frozen=True)
class TransposedConv:
    """Of a square image, with bias and ReLU."""

    extent: int
    channels: int
    filters: int
    size: int
    stride: int
    pad: int

    def save(self, path: Path) -> Workload:
        shapes = {
            "weights": (self.channels, self.filters, self.size, self.size),
            "bias": (self.filters,),
        }
        graph = Graph({name: random(name, shape) for name, shape in shapes.items()})
        window = {"strides": [self.stride] * 2, "pads": [self.pad] * 4}
        graph.add("Relu", graph.add("ConvTranspose", INPUT, *shapes, **window))
        grown = (self.extent - 1) * self.stride + self.size - 2 * self.pad
        image = (1, self.channels, self.extent, self.extent)
        return graph.save(path, {INPUT: image}, (1, self.filters, grown, grown))


Operator = (
    Matmul | BatchedMatmul | Conv | TransposedConv | Softmax | LayerNorm | CapsuleConv | MatrixNorm
)

MATMUL_SHAPES = [
    (128, 128, 128),
    (1024, 1024, 1024),
    (128, 768, 3072),
    (1, 4096, 4096),
    (251, 509, 127),
]


def matmul_name(shape: Shape) -> str:
    return f"matmul-{'x'.join(map(str, shape))}"


OPERATORS: dict[str, Operator] = {
    **{matmul_name(shape): Matmul(*shape) for shape in MATMUL_SHAPES},
    "batched-matmul": BatchedMatmul(12, 128, 64, 128),
    "conv1d": Conv((256,), 64, 128, size=3, stride=2, pad=1),
    "conv2d-224-7x7": Conv((224, 224), 3, 64, size=7, stride=2, pad=3),
    "conv2d-56-3x3": Conv((56, 56), 64, 64, size=3, pad=1),
    "conv2d-7-3x3": Conv((7, 7), 512, 512, size=3, pad=1),
    "conv2d-14-1x1": Conv((14, 14), 1024, 256, size=1),
    "conv3d": Conv((16, 224, 224), 3, 64, size=7, stride=2, pad=3),
    "depthwise": Conv((112, 112), 32, 32, size=3, pad=1, groups=32),
    "dilated": Conv((224, 224), 3, 64, size=7, stride=2, pad=3, dilation=2),
    "grouped": Conv((56, 56), 64, 128, size=3, stride=2, pad=1, groups=4),
    "transposed": TransposedConv(4, 512, 256, size=4, stride=2, pad=1),
    "softmax": Softmax(256, 256),
    "layer-norm": LayerNorm(128, 768),
    "capsule": CapsuleConv(16, 32, 32, size=3, stride=2, pad=1, capsule=4),
    "2-norm": MatrixNorm(256, 256),
}


def add_option(parser: argparse.ArgumentParser, default: Sequence[str]) -> None:
    parser.add_argument(
        "--operators",
        nargs="+",
        choices=OPERATORS,
        default=default,
        metavar="NAME",
        help="some of: %(choices)s",
    )


def save(name: str, directory: Path) -> Workload:
    return OPERATORS[name].save(directory / f"{name}.onnx")
