"""Runs small models in ONNX Runtime with the plugin, and finds out what that claimed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
import onnxruntime

from bench.plugin import add_provider
from test.onnx.support import Arrays, assert_close
from test.tools.support import Shell


def open_dimensions(model: onnx.ModelProto, **inputs: dict[int, str]) -> onnx.ModelProto:
    """Opens each input's axes under the given names, of which an empty one is none."""
    for port in model.graph.input:
        for axis, name in inputs.get(port.name, {}).items():
            dimension = port.type.tensor_type.shape.dim[axis]
            dimension.Clear()
            if name:
                dimension.dim_param = name
    return model


@dataclass
class Engine:
    """The last session's modules are in the command's directory."""

    build: Path
    command: Shell
    options: onnxruntime.SessionOptions = field(default_factory=onnxruntime.SessionOptions)

    @property
    def path(self) -> Path:
        return self.command.directory / "m.onnx"

    def open(self, model: onnx.ModelProto | None, settings: dict[str, str] | None = None) -> None:
        """With no model, it opens the file that is there."""
        if model:
            onnx.save(model, self.path)
        for old in self.command.directory.glob("[0-9]*.tsm"):
            old.unlink()
        options, self.options = self.options, onnxruntime.SessionOptions()
        options.intra_op_num_threads = 2
        usual = {"modules": str(self.command.directory), "threads": "2"}
        add_provider(self.build, options, usual | (settings or {}))
        self.session = onnxruntime.InferenceSession(self.path, options, enable_fallback=False)

    def assert_matches(self, inputs: Arrays) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        expected = onnxruntime.InferenceSession(self.path, options).run(None, inputs)
        assert_close(self.session.run(None, inputs), expected)

    def modules(self) -> list[Any]:
        paths = sorted(self.command.directory.glob("[0-9]*.tsm"))
        return [self.command.json("inspect", path.name) for path in paths]

    def borders(self) -> list[str]:
        """Each part's inputs and outputs, such as "a,b>c"."""
        return sorted(
            ">".join(",".join(t["name"] for t in each[side]) for side in ("inputs", "outputs"))
            for each in self.modules()
        )

    def compare(self, model: onnx.ModelProto, inputs: Arrays, **settings: str) -> list[str]:
        self.open(model, settings)
        self.assert_matches(inputs)
        return self.borders()
