"""Makes small ONNX models, and drives the command."""

import json
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
Shapes = Mapping[str, Sequence[int | str]]


def random(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Shapes,
    outputs: Sequence[str] = ("y",),
    constants: Mapping[str, Array] | None = None,
    element: int = TensorProto.FLOAT,
) -> bytes:
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, element, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, element, None) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()],
    )
    made = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(made.SerializeToString())


def layer(rows: int | str = 13, width: int = 37, columns: int = 29) -> bytes:
    """y = relu(x @ w), where w is random(width, columns)."""
    nodes = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node("Relu", ["p"], ["y"])]
    return model(nodes, {"x": [rows, width]}, constants={"w": random(width, columns)})


@dataclass(frozen=True)
class Shell:
    """The command in a directory of its own, where the model is m.onnx and the module m.tsm."""

    program: Path
    directory: Path
    timeout_seconds: float = 120

    def __call__(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [self.program, *arguments],
            cwd=self.directory,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=self.timeout_seconds,
        )
        assert result.returncode == status, result.stderr
        return result

    def failure(self, *arguments: str, status: int = 1) -> str:
        result = self(*arguments, status=status)
        assert result.stdout == ""
        return result.stderr

    def json(self, *arguments: str) -> Any:
        return json.loads(self(*arguments, "--json").stdout.encode())

    def tune(self, source: bytes, *options: str) -> Any:
        """With no options, it measures nothing."""
        (self.directory / "m.onnx").write_bytes(source)
        return self.json("tune", "m.onnx", "-o", "m.tsm", *(options or ["--trials=0"]))

    def outputs(self, *options: str) -> list[Array]:
        listed = self.json("run", "m.tsm", "--output-dir", "deep/out", *options)["outputs"]
        return [np.load(self.directory / f"deep/out/{i}.npy") for i in range(len(listed))]

    def run(self, inputs: Mapping[str, Array], *options: str) -> list[Array]:
        for i, array in enumerate(inputs.values()):
            np.save(self.directory / f"input={i}.npy", array)
        bindings = [f"--input={name}=input={i}.npy" for i, name in enumerate(inputs)]
        return self.outputs(*bindings, *options)


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_is_layer(command: Shell, *options: str, rows: int = 13) -> None:
    x = random(rows, 37)
    (y,) = command.run({"x": x}, *options)
    np.testing.assert_allclose(y, np.maximum(x @ random(37, 29), 0), atol=1e-4)
