"""Each of the onnx package's node tests on our operators matches, or is refused by name."""

import re
import warnings
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from test.onnx.support import Trial, assert_close
from test.project.support import ROOT

OPERATORS = set(re.findall(r'\{"(\w+)", build_', (ROOT / "lib/onnx/operators.c").read_text()))

# The first input that decides a shape or a mode. It and those after it are bound as constants.
FIRST_BOUND_INPUT = {"ConstantOfShape": 0, "Dropout": 1} | {
    name: 1 for name in OPERATORS if re.match("Reduce|Reshape|Pad|Slice|Squeeze|Unsqueeze", name)
}

# The cases that we refuse, and what the refusal must say. Every other case must match.
REFUSED = {
    "FLOAT8|FLOAT6|FLOAT4|INT4|INT2|STRING": "element type",
    "training": "training_mode",
    "argmax|mask": "only its first is supported",
    "edge|reflect|wrap|negative_pad_axes": "only .constant.",
    "sequence|_opt": "is not a tensor",
}

# ONNX Runtime judges these. One lists its outputs to four digits. The other counts as padding what
# ceil_mode adds beyond the pads, which ONNX Runtime does not.
DOUBTFUL = "averagepool_2d_ceil_last_window_starts_on_pad|include_pad_is_1_ceil_mode_is_True"


def collect() -> list[Any]:
    """Leaves out bfloat16, which an .npy file cannot hold."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases: list[Any] = collect_testcases()
    return [
        case
        for case in cases
        if [node.op_type in OPERATORS for node in case.model.graph.node] == [True]
        and not re.search("expanded|bfloat16", case.name, re.IGNORECASE)
    ]


def as_array(value: Any) -> Any:
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.array(value)


@pytest.mark.parametrize("case", collect(), ids=lambda case: case.name)
def test_a_node_case_matches_or_is_refused_by_name(trial: Trial, case: Any) -> None:
    graph = case.model.graph
    given, expected = case.data_sets[0]
    inputs = {port.name: value for port, value in zip(graph.input, given, strict=True)}
    for name in list(inputs)[FIRST_BOUND_INPUT.get(graph.node[0].op_type, len(inputs)) :]:
        graph.initializer.append(numpy_helper.from_array(as_array(inputs.pop(name)), name))
    trial.save(case.model)

    causes = [cause for names, cause in REFUSED.items() if re.search(names, case.name)]
    if causes:
        assert re.search("|".join(causes), trial.refusal())
    elif re.search(DOUBTFUL, case.name):
        trial.compare(case.model, inputs)
    else:
        trial.tune()
        outputs = trial.run({name: as_array(value) for name, value in inputs.items()})
        assert_close(outputs, [as_array(value) for value in expected])
