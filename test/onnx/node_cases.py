"""The onnx package's node tests on numeric tensors, and what becomes of each."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from test.onnx.library import RefusedError
from test.onnx.support import assert_close
from test.tools.support import Array

# The cases that we refuse, and what the refusal must say. Every other case must match.
REFUSED = {
    "compress|image_decoder|nonmaxsuppression|test_nonzero|unique": "depends on the data",
    "bernoulli": "is random",
    "training_dropout(?!_zero)|training_mode": "training_mode",
    "adagrad|adam|momentum|ai_onnx_ml|flexattention(?!.*expanded)": "the domain",
    "_det_|dequantize_?packed|melweight|optional|tfidf|_(un)?pack(?!.*expanded)": "the operator",
    "test_not_.d": "opset 1 is not supported",
    "dilations_large_count_include_pad_is_1_ceil_mode_is_True": "different counts",
    "_scan_sum": "not supported in opset 8",
}

# These list their outputs to four digits, or sum very many terms in another order.
ROUGH = "last_window_starts_on_pad|roialign_aligned|d5_mean_weight"


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: Sequence[Array]
    expected: Sequence[Array]

    @property
    def operator(self) -> str | None:
        """None if it has several nodes, as the expansions of functions do."""
        nodes = self.model.graph.node
        return nodes[0].op_type if len(nodes) == 1 and "expanded" not in self.name else None

    @property
    def refusal(self) -> str:
        """Empty if the case must match."""
        return "|".join(cause for names, cause in REFUSED.items() if re.search(names, self.name))

    def assert_matches(self, outputs: Sequence[Array]) -> None:
        assert_close(outputs, self.expected, 1e-3 if re.search(ROUGH, self.name) else 1e-5)


def as_array(value: Any) -> Any:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.array(value)


def is_numeric(port: onnx.ValueInfoProto) -> bool:
    return port.type.tensor_type.elem_type not in (TensorProto.UNDEFINED, TensorProto.STRING)


@cache
def all_cases() -> list[Case]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases: list[Any] = collect_testcases()
    return [
        Case(case.name, case.model, *([as_array(x) for x in side] for side in case.data_sets[0]))
        for case in cases
        if all(map(is_numeric, [*case.model.graph.input, *case.model.graph.output]))
    ]


def inputs_behind(graph: onnx.GraphProto, name: str) -> set[str]:
    """The values whose elements decide this one's."""
    needed = {name}
    for node in reversed(graph.node):
        if needed & set(node.output) and node.op_type not in ("Shape", "Size"):
            needed |= set(node.input[:1] if node.op_type == "CastLike" else node.input)
    return needed


def as_codes(x: Array) -> Array:
    """A narrow type goes in and out as one code in each byte."""
    if x.dtype in (ml_dtypes.int4, ml_dtypes.int2):
        return x.astype(np.int8)
    return x.view(np.uint8) if x.itemsize == 1 and x.dtype.name not in ("int8", "bool") else x


def from_codes(x: Array, like: Array) -> Array:
    assert x.dtype == as_codes(like).dtype
    return x.astype(like.dtype) if x.dtype == np.int8 else x.view(like.dtype)


def outputs_of(case: Case, path: Path, run: Callable[..., list[Array]]) -> list[Array]:
    """An input that turns out to decide a shape is bound as a constant."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs = {port.name: x for port, x in zip(model.graph.input, case.inputs, strict=True)}
    while True:
        path.write_bytes(model.SerializeToString())
        try:
            outputs = run(path, [as_codes(x) for x in inputs.values()])
            return [from_codes(*pair) for pair in zip(outputs, case.expected, strict=True)]
        except RefusedError as error:
            wanted = re.search('"([^"]*)" is known only at run time', str(error))
            sizes = {name for name, x in inputs.items() if x.dtype == np.int64}
            bound = wanted and (inputs_behind(model.graph, wanted[1]) & set(inputs) or sizes)
            if not bound:
                raise
        for name in bound:
            model.graph.initializer.append(numpy_helper.from_array(inputs.pop(name), name))
