"""Makes small ONNX models, and runs them through the command and through ONNX Runtime."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from test.tools.support import Array, Shell

Arrays = Mapping[str, Array]


def floats(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def codes(dtype: Any, *shape: int, most: int | None = None) -> Array:
    """Random integers, over the type's whole range or else from -most to most."""
    info = np.iinfo(dtype)
    low, high = (info.min, info.max) if most is None else (-most, most)
    return np.random.default_rng(shape).integers(low, high, shape, dtype, endpoint=True)


def integers(*items: int) -> Array:
    return np.array(items, np.int64)


def node(operator: str, inputs: str, outputs: str = "y", **attributes: Any) -> onnx.NodeProto:
    """Names are separated by commas."""
    names = inputs.split(",") if inputs else []
    return helper.make_node(operator, names, outputs.split(","), **attributes)


def graph(
    nodes: Sequence[onnx.NodeProto], inputs: Sequence[tuple[str, int]], outputs: str
) -> onnx.GraphProto:
    """A subgraph, whose inputs are pairs of a name and a type."""
    ports = [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs.split(",")]
    return helper.make_graph(nodes, "inner", ports, results)


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Arrays,
    constants: Arrays | None = None,
    outputs: Sequence[str] = ("y",),
    opset: int = 19,
) -> onnx.ModelProto:
    graph = helper.make_graph(
        nodes,
        "graph",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(x, name) for name, x in (constants or {}).items()],
    )
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", opset)])


def assert_close(actual: Sequence[Array], expected: Sequence[Array], least: float = 1e-5) -> None:
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if "float" not in theirs.dtype.name:
            np.testing.assert_array_equal(ours, theirs)
            continue
        share = {"float16": 2e-3, "bfloat16": 1.6e-2}.get(theirs.dtype.name, least)
        found, wanted = ours.astype(np.float64), theirs.astype(np.float64)
        largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        np.testing.assert_allclose(found, wanted, rtol=share, atol=share * largest)


@dataclass(frozen=True)
class Trial:
    """Tries one model, in a folder of its own."""

    command: Shell
    tuning: Sequence[str] = ()
    running: Sequence[str] = ()
    """Options that tuning gets too."""

    @property
    def folder(self) -> Path:
        return self.command.directory

    @property
    def path(self) -> Path:
        return self.folder / "m.onnx"

    def save(self, model: onnx.ModelProto) -> None:
        self.path.write_bytes(model.SerializeToString())

    def tune_arguments(self, *options: str) -> list[str]:
        options = (*self.tuning, *self.running, *options)
        return ["tune", str(self.path), "-o", "m.tsm", "--trials=0", "--json", *options]

    def tune(self, *options: str) -> int:
        """Gives the number of kernels, none of which may have lost its analytic start."""
        result = self.command(*self.tune_arguments(*options))
        assert "warning" not in result.stderr
        return len(json.loads(result.stdout)["kernels"])

    def refusal(self, *options: str) -> str:
        """The message, which must name the file."""
        message = self.command.failure(*self.tune_arguments(*options))
        assert f"{self.path}: " in message
        assert not (self.folder / "m.tsm").exists()
        return message

    def run(self, inputs: Arrays) -> list[Array]:
        return self.command.run(inputs, *self.running)

    def assembly(self) -> str:
        kernels = self.command.json("inspect", "m.tsm", "--asm")["kernels"]
        return "".join(kernel["assembly"] for kernel in kernels)

    def constant_bytes(self) -> int:
        return int(self.command.json("inspect", "m.tsm")["constant_bytes"])

    def compare(self, model: onnx.ModelProto, inputs: Arrays, *options: str) -> int:
        """Checks the outputs against ONNX Runtime's, and gives the number of kernels."""
        self.save(model)
        kernels = self.tune(*options)
        self.assert_matches_onnx_runtime(inputs)
        return kernels

    def assert_matches_onnx_runtime(self, inputs: Arrays) -> None:
        settings = onnxruntime.SessionOptions()
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        settings.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.path, settings)
        assert_close(self.run(inputs), session.run(None, dict(inputs)))


class AnyLengthTrial(Trial):
    """One SVE module serves every length, so it is tuned at the first and then only run."""

    modules: ClassVar[dict[tuple[bytes | str, ...], tuple[int, bytes]]] = {}

    def tune(self, *options: str) -> int:
        key, path = (self.path.read_bytes(), *self.tuning, *options), self.folder / "m.tsm"
        if key not in self.modules:
            self.modules[key] = super().tune(*options), path.read_bytes()
        kernels, module = self.modules[key]
        path.write_bytes(module)
        return kernels
