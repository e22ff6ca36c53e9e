"""A model of one operator, as the libraries that read no ONNX need it described."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import onnx
from onnx import helper, numpy_helper

from bench.models import Array


@dataclass(frozen=True)
class Operation:
    operators: list[str]
    attributes: dict[str, Any]
    weights: list[Array]
    """The attributes and the constant inputs are those of the first node."""

    @classmethod
    def read(cls, path: Path) -> Self:
        graph = onnx.load(path).graph
        constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        first = graph.node[0]
        return cls(
            [node.op_type for node in graph.node],
            {each.name: helper.get_attribute_value(each) for each in first.attribute},
            [constants[name] for name in first.input if name in constants],
        )
