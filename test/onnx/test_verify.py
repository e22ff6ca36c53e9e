"""`tensorsched verify` on pairs of models."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

from test.onnx.support import floats, integers, make_model, node

INPUTS = {"x": floats(4, 6), "w": floats(6, 6), "ids": integers(0, 0)}
CONSTANTS = {
    "zero": np.float32(0),
    "two": np.float32(2),
    "half": np.float32(0.5),
    "three": np.float32(3),
    "six": np.float32(6),
    "tiny": np.float32(1e-6),
    "huge": np.float32(1e9),
    "finite": np.triu(np.full((4, 6), -1e4, np.float32), 1),
    "third": np.float32(1 / 3),
    "last": integers(-1),
    "causal": np.triu(np.full((4, 6), -np.inf, np.float32), 1),
}
RELU = [node("Relu", "x")]
SAME = [node("Identity", "x")]
ABSORBED = [node("Add", "r,huge", "s"), node("Sub", "s,huge")]
SOFTMAX_BY_HAND = [node("Exp", "s", "e"), node("ReduceSum", "e,last", "t"), node("Div", "e,t")]


def save(command, first, second, inputs=INPUTS):
    onnx.save(make_model(first, INPUTS, CONSTANTS), command.directory / "a.onnx")
    onnx.save(make_model(second, inputs, CONSTANTS), command.directory / "b.onnx")


def verify(command, *options, status):
    return json.loads(
        command("verify", "a.onnx", "b.onnx", "--json", *options, status=status).stdout
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (RELU, [node("Max", "zero,x")]),
        ([node("Div", "x,two")], [node("Mul", "half,x")]),
        (
            [node("MatMul", "x,w", "p"), node("MatMul", "p,w")],
            [node("MatMul", "w,w", "p"), node("Einsum", "p,x", equation="kj,ik->ij")],
        ),
        (
            [node("ReduceMax", "x")],
            [node("Transpose", "x", "t"), node("ReduceMax", "t,last", "m"), node("ReduceMax", "m")],
        ),
    ],
)
def test_equal_models_are_proved_so_whatever_the_order_of_their_inputs(command, first, second):
    save(command, first, second, dict(reversed(INPUTS.items())))
    assert verify(command, status=0) == {"verdict": "equal", "reason": None, "witness": None}
    assert command("verify", "a.onnx", "b.onnx").stdout == "equal\n"


def test_a_masked_softmax_without_its_maximum_is_equal_but_overflows(command):
    scores = [node("MatMul", "x,w", "p"), node("Add", "p,causal", "s")]
    save(command, [*scores, node("Softmax", "s")], [*scores, *SOFTMAX_BY_HAND])
    found = verify(command, status=0)
    assert (found["verdict"], found["witness"]["values"][1]) == ("equal", "nan")
    assert "but not in floating point" in command("verify", "a.onnx", "b.onnx").stdout


def test_a_form_that_rounding_ruins_is_equal_but_not_in_floating_point(command):
    save(command, RELU, [node("Relu", "x", "r"), *ABSORBED])
    found = verify(command, status=0)
    assert (found["verdict"], found["witness"]["values"][1]) == ("equal", 0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([node("MatMul", "x,w")], [node("Gemm", "x,w", transB=1)]),
        (RELU, [node("Clip", "x,zero,six")]),
        (SAME, [node("Add", "x,tiny")]),
        ([node("Less", "x,zero")], [node("LessOrEqual", "x,zero")]),
        ([node("ArgMax", "x")], [node("ArgMax", "x", select_last_index=1)]),
        [[node("Add", f"x,{mask}", "s"), node("Softmax", "s")] for mask in ("causal", "finite")],
    ],
)
def test_onnx_runtime_confirms_the_witness_of_a_difference(command, first, second):
    save(command, first, second)
    found = verify(command, "--witness-dir=deep/witness", status=1)
    assert (found["verdict"], found["witness"]["output"]) == ("different", "y")
    folder = command.directory
    inputs = {name: np.load(folder / f"deep/witness/{i}.npy") for i, name in enumerate(INPUTS)}
    sessions = (onnxruntime.InferenceSession(folder / name) for name in ("a.onnx", "b.onnx"))
    values = [each.run(None, inputs)[0].flat[found["witness"]["offset"]] for each in sessions]
    assert list(map(float, values)) == pytest.approx(found["witness"]["values"], rel=1e-4)
    assert float(values[0]) != pytest.approx(float(values[1]), rel=1e-3)


@pytest.mark.parametrize("prime", [2147481143, 2147480927, 2147480327])
def test_constants_that_are_equal_modulo_a_prime_are_different(command, prime):
    for name, factor in (("a.onnx", 2**31), ("b.onnx", 2**31 % prime)):
        model = make_model([node("Mul", "x,c")], INPUTS, {"c": np.float32(factor)})
        onnx.save(model, command.directory / name)
    assert verify(command, status=1)["verdict"] == "different"


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (RELU, [node("Abs", "x", "a"), node("Add", "a,x", "s"), node("Mul", "s,half")], "a law"),
        (RELU, [node("Abs", "x", "a"), node("Mean", "a,x", "r"), *ABSORBED], "a law"),
        ([node("LogSoftmax", "x")], [node("Softmax", "x", "s"), node("Log", "s")], "a law"),
        ([node("Div", "x,three")], [node("Mul", "x,third")], "rounded differently"),
        ([node("Gather", "x,ids")], [node("Gather", "x,ids")], "an input decides"),
        (*[[node("Sub", "x,x", "d"), node("Div", "x,d")]] * 2, "a divisor is 0"),
    ],
)
def test_what_cannot_be_proved_is_not_called_different(command, first, second, words):
    save(command, first, second)
    found = verify(command, status=1)
    assert found["verdict"] == "outside the fragment"
    assert words in found["reason"]


def test_other_shapes_and_huge_models_are_refused(command):
    save(command, RELU, [node("Relu", "w")])
    message = command.failure("verify", "a.onnx", "b.onnx")
    assert "f32[4, 6]" in message
    assert "f32[6, 6]" in message
    onnx.save(make_model([node("MatMul", "x,x")], {"x": floats(900, 900)}), command.directory / "c")
    assert "smaller sizes" in command.failure("verify", "c", "c")
    assert "two models" in command.failure("verify", "c", status=2)
