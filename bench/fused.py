"""Programs of several operators, as their plain formulas: float32, with constant weights."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.models import INPUT, Array, Graph, Shape, Workload, random


def _weights(shapes: Mapping[str, Shape]) -> dict[str, Array]:
    """Scaled so that products keep their size, with the small number that a norm adds."""
    scaled = {name: random(name, s) / np.float32(s[0] ** 0.5) for name, s in shapes.items()}
    return scaled | {"epsilon": np.array(1e-6, np.float32)}


def _rms_norm(graph: Graph, x: str, gain: str) -> str:
    mean = graph.add("ReduceMean", graph.add("Mul", x, x), axes=[-1])
    root = graph.add("Sqrt", graph.add("Add", mean, "epsilon"))
    return graph.add("Mul", graph.add("Div", x, root), gain)


@dataclass(frozen=True)
class Attention:
    """Each `group` of heads shares its keys and values."""

    heads: int
    queries: int
    keys: int
    width: int
    group: int = 1
    normed: bool = False

    def _repeated(self, graph: Graph, x: str) -> str:
        """As exporters write torch.repeat_interleave."""
        if self.group == 1:
            return x
        tail = (self.keys, self.width)
        shapes = {"apart": (-1, 1, *tail), "copies": (self.group, 1, 1), "joined": (1, -1, *tail)}
        graph.weights |= {name: np.array(shape) for name, shape in shapes.items()}
        copies = graph.add("Expand", graph.add("Reshape", x, "apart"), "copies")
        return graph.add("Reshape", copies, "joined")

    def save(self, path: Path) -> Workload:
        graph = Graph(_weights({"query_gain": (self.width,), "key_gain": (self.width,)}))
        graph.weights["scale"] = np.array(self.width**-0.5, np.float32)
        query = _rms_norm(graph, "q", "query_gain") if self.normed else "q"
        key = self._repeated(graph, _rms_norm(graph, "k", "key_gain") if self.normed else "k")
        scores = graph.add("MatMul", query, graph.add("Transpose", key, perm=[0, 1, 3, 2]))
        shares = graph.add("Softmax", graph.add("Mul", scores, "scale"))
        graph.add("MatMul", shares, self._repeated(graph, "v"))
        asked = (1, self.heads, self.queries, self.width)
        known = (1, self.heads // self.group, self.keys, self.width)
        return graph.save(path, {"q": asked, "k": known, "v": known}, asked)


@dataclass(frozen=True)
class NormedMatmul:
    """RMSNorm of an m by k input, times k by n weights."""

    m: int
    k: int
    n: int

    def save(self, path: Path) -> Workload:
        graph = Graph(_weights({"gain": (self.k,), "weights": (self.k, self.n)}))
        graph.add("MatMul", _rms_norm(graph, INPUT, "gain"), "weights")
        return graph.save(path, {INPUT: (self.m, self.k)}, (self.m, self.n))


@dataclass(frozen=True)
class GatedMlp:
    """SiLU of one product, times another."""

    m: int
    k: int
    n: int

    def save(self, path: Path) -> Workload:
        graph = Graph(_weights(dict.fromkeys(("gate", "up"), (self.k, self.n))))
        gate = graph.add("MatMul", INPUT, "gate")
        opened = graph.add("Mul", gate, graph.add("Sigmoid", gate))
        graph.add("Mul", opened, graph.add("MatMul", INPUT, "up"))
        return graph.save(path, {INPUT: (self.m, self.k)}, (self.m, self.n))


@dataclass(frozen=True)
class Lora:
    """xW + (xA)B."""

    m: int
    k: int
    n: int
    rank: int

    def save(self, path: Path) -> Workload:
        shapes = {"w": (self.k, self.n), "a": (self.k, self.rank), "b": (self.rank, self.n)}
        graph = Graph(_weights(shapes))
        update = graph.add("MatMul", graph.add("MatMul", INPUT, "a"), "b")
        graph.add("Add", graph.add("MatMul", INPUT, "w"), update)
        return graph.save(path, {INPUT: (self.m, self.k)}, (self.m, self.n))


@dataclass(frozen=True)
class Chain:
    """A product of inputs, written from left to right."""

    extents: Shape

    def save(self, path: Path) -> Workload:
        inputs = {f"x{i}": shape for i, shape in enumerate(itertools.pairwise(self.extents))}
        graph = Graph({})
        product, *others = inputs
        for name in others:
            product = graph.add("MatMul", product, name)
        return graph.save(path, inputs, (self.extents[0], self.extents[-1]))


@dataclass(frozen=True)
class StyleBlock:
    """A reflecting pad, a 3 by 3 convolution, an instance norm and ReLU."""

    extent: int
    channels: int

    def save(self, path: Path) -> Workload:
        c = self.channels
        graph = Graph(_weights({"weights": (c, c, 3, 3), "gain": (c,), "shift": (c,)}))
        graph.weights["pads"] = np.array([0, 0, 1, 1] * 2)
        padded = graph.add("Pad", INPUT, "pads", mode="reflect")
        convolved = graph.add("Conv", padded, "weights")
        graph.add("Relu", graph.add("InstanceNormalization", convolved, "gain", "shift"))
        image = (1, c, self.extent, self.extent)
        return graph.save(path, {INPUT: image}, image)


@dataclass(frozen=True)
class BackToBack:
    """Two products, with ReLU between them."""

    m: int
    k: int
    hidden: int
    n: int

    def save(self, path: Path) -> Workload:
        graph = Graph(_weights({"first": (self.k, self.hidden), "second": (self.hidden, self.n)}))
        graph.add("MatMul", graph.add("Relu", graph.add("MatMul", INPUT, "first")), "second")
        return graph.save(path, {INPUT: (self.m, self.k)}, (self.m, self.n))


Fusion = Attention | NormedMatmul | GatedMlp | Lora | Chain | StyleBlock | BackToBack

FUSIONS: dict[str, Fusion] = {
    "attention-512": Attention(12, 512, 512, 64),
    "attention-2048": Attention(4, 2048, 2048, 64),
    "decoding": Attention(8, 4, 4096, 128),
    "grouped-query": Attention(16, 4, 4096, 128, group=8),
    "qk-norm": Attention(4, 1024, 1024, 64, normed=True),
    "rmsnorm-matmul": NormedMatmul(16, 4096, 4096),
    "gated-mlp": GatedMlp(8, 2048, 5632),
    "lora": Lora(8, 4096, 4096, 16),
    "matmul-chain": Chain((1024, 64, 1024, 1024, 16)),
    "style-block": StyleBlock(56, 128),
    "back-to-back": BackToBack(81920, 576, 64, 128),
}
