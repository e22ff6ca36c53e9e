"""Operators that tensorsched gets from its C builder, and a peer in the nearest ONNX form."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from bench.builder import Builder
from bench.models import INPUT, Array, Graph, Workload, random


@dataclass(frozen=True)
class CapsuleConv:
    """A convolution whose elements are square matrices, and whose products are matrix products."""

    extent: int
    channels: int
    filters: int
    size: int
    stride: int
    pad: int
    capsule: int

    @property
    def _positions(self) -> int:
        return (self.extent + 2 * self.pad - self.size) // self.stride + 1

    def _weights(self) -> Array:
        size, capsule = self.size, self.capsule
        return random("weights", (size, size, capsule, capsule, self.channels, self.filters))

    def _padded(self, b: Builder) -> int:
        cell = (self.capsule, self.capsule, self.channels)
        x = b.input(INPUT, (self.extent, self.extent, *cell))
        axes = b.axes(*[self.extent + 2 * self.pad] * 2, *cell)
        pixel = [b.apply(axis, "-", b.index(self.pad)) for axis in axes[:2]]
        tests = [b.apply(b.index(0), "<=", each) for each in pixel]
        tests += [b.apply(each, "<", b.index(self.extent)) for each in pixel]
        inside = reduce(lambda p, q: b.apply(p, "&", q), tests)
        return b.compute(b.zero_unless(inside, b.at(x, *pixel, *axes[2:])), *axes)

    def _build(self, build: Path, path: Path) -> None:
        b = Builder(build)
        padded, weights = self._padded(b), b.constant("weights", self._weights())
        h, w, i, j, f = b.axes(*[self._positions] * 2, self.capsule, self.capsule, self.filters)
        r, s, k, c = b.axes(self.size, self.size, self.capsule, self.channels)
        pixel = (
            b.apply(b.apply(at, "*", b.index(self.stride)), "+", tap)
            for at, tap in ((h, r), (w, s))
        )
        product = b.apply(b.at(padded, *pixel, i, k, c), "*", b.at(weights, r, s, k, j, c, f))
        b.save(b.compute(b.sum(product, r, s, k, c), h, w, i, j, f), path)

    def save(self, path: Path) -> Workload:
        """To the peer, a capsule's rows are a batch, and its columns are more channels."""
        channels, filters = self.capsule * self.channels, self.capsule * self.filters
        weights = self._weights().transpose(3, 5, 2, 4, 0, 1)
        graph = Graph({"weights": weights.reshape(filters, channels, self.size, self.size)})
        images = graph.add("Transpose", INPUT, perm=[2, 3, 0, 1])
        sums = graph.add("Conv", images, "weights", strides=[self.stride] * 2, pads=[self.pad] * 4)
        graph.add("Transpose", sums, perm=[2, 3, 0, 1])
        x = (self.extent, self.extent, self.capsule, channels)
        y = (self._positions, self._positions, self.capsule, filters)
        return replace(graph.save(path, {INPUT: x}, y), build=self._build)


@dataclass(frozen=True)
class MatrixNorm:
    """The root of the sum of all squares."""

    rows: int
    columns: int

    def _build(self, build: Path, path: Path) -> None:
        b = Builder(build)
        axes = b.axes(self.rows, self.columns)
        element = b.at(b.input(INPUT, (self.rows, self.columns)), *axes)
        b.save(b.compute(b.sqrt(b.sum(b.apply(element, "*", element), *axes))), path)

    def save(self, path: Path) -> Workload:
        graph = Graph({})
        graph.add("ReduceL2", INPUT)
        workload = graph.save(path, {INPUT: (self.rows, self.columns)}, (1, 1))
        return replace(workload, build=self._build)
