"""tensorsched.backend under ONNX's own test runner.

A seeded sample of its tests runs by default, and all do with TENSORSCHED_ALL_CASES=1.
"""

import os
import re
import warnings
from random import Random

import numpy as np
import onnx.backend.test
import pytest
import tensorsched as ts
from onnx import helper
from onnx.backend.test.loader import load_model_tests
from tensorsched import errors

from test.onnx.node_cases import REFUSED, is_numeric
from test.python.support import parse, random

SAMPLE = 60
# These ask for more than their own graphs give.
TOLERANCES = {
    # It is log(1 + tiny) in the input's type, and ONNX's own evaluator fails it too.
    r"small_log_probability.*_expanded(_ver18)?$": {"atol": 1e-4},
    # It expects NumPy's rounding error, 1.9e-7, where the true result is 0.
    r"dft_inverse(_opset19)?$": {"atol": 1e-6},
    # Two elements are off by two units in the last place of a half.
    r"attention_4d_causal_fp16_expanded$": {"rtol": 2e-3},
}


def is_supported(case):
    """Networks are left out unless they come with the onnx package."""
    if case.url:
        return "/light/" in case.url
    graph = (case.model or onnx.load(f"{case.model_dir}/model.onnx")).graph
    is_refused = re.search("|".join([*REFUSED, "sequence_model", "gradient_of"]), case.name)
    return all(map(is_numeric, [*graph.input, *graph.output])) and not is_refused


def supported(*kinds):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = [case for kind in kinds for case in load_model_tests(kind=kind)]
    return sorted(case.name for case in cases if is_supported(case))


def chosen_cases():
    if os.environ.get("TENSORSCHED_ALL_CASES"):
        return supported("node", "simple", "real")
    return [*Random(0).sample(supported("node"), SAMPLE), *supported("simple"), "test_squeezenet"]


@pytest.fixture(scope="module")
def suite():
    loose = {
        name: tolerance
        for name in supported("node")
        for names, tolerance in TOLERANCES.items()
        if re.search(names, name)
    }
    return onnx.backend.test.BackendTest(ts.backend, __name__, loose).tests


@pytest.mark.parametrize("name", chosen_cases())
def test_onnxs_runner_passes(suite, name, tmp_path, monkeypatch):
    monkeypatch.setenv("ONNX_HOME", str(tmp_path))
    suite(f"{name}_cpu").debug()


def test_each_shape_and_each_value_that_decides_a_shape_gets_a_module():
    model = parse("g (float[n] x, int64[2] shape) => (float[a, b] y) { y = Reshape(x, shape) }")
    prepared = ts.backend.prepare(model, threads=1)
    for size, shape in [(6, (2, 3)), (6, (3, 2)), (4, (-1, 2)), (6, (2, 3))]:
        x = random(2 * size)[::2]
        outputs = prepared.run({"x": x, "shape": np.array(shape)})
        np.testing.assert_array_equal(outputs["y"], x.reshape(shape), strict=True)
    assert prepared._module_for.cache_info().currsize == 3


def test_an_input_with_a_default_may_be_left_out_or_given():
    model = parse("g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { y = Add(x, w) }")
    prepared, x = ts.backend.prepare(model), random(2)
    np.testing.assert_array_equal(prepared.run(x).y, x + np.float32([1, 2]))
    np.testing.assert_array_equal(prepared.run({"x": x, "w": x}).y, 2 * x)
    with pytest.raises(errors.TensorError, match='"x" has the dtype float64'):
        prepared.run(x.astype(float))
    with pytest.raises(errors.TensorError, match=r'"x" has the shape \(1,\), and must have \(2,\)'):
        prepared.run(x[:1])


def test_a_node_runs_alone():
    x = random(2, 3)
    (y,) = ts.backend.run_node(helper.make_node("Sub", ["a", "b"], ["y"]), [x, x[0]])
    np.testing.assert_array_equal(y, x - x[0])


def test_what_is_unsupported_is_refused_before_any_run():
    model = parse("g (float[n, n] x) => (float y) { y = Det(x) }")
    assert not ts.backend.is_compatible(model)
    with pytest.raises(errors.UnsupportedError, match="Det"):
        ts.backend.prepare(model)
    assert not ts.backend.supports_device("CUDA")
