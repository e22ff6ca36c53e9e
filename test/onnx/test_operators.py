"""Operators match ONNX Runtime in the forms that ONNX's own node tests leave out."""

from typing import Any

import numpy as np
import pytest
from onnx import TensorProto

from test.onnx.support import Trial, assert_close, floats, integers, make_model, node

Shape = tuple[int, ...]
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((2, 3, 11), (5, 3, 4), {"strides": [3], "pads": [2, 0]}),
        ((1, 6, 9, 8), (4, 3, 3, 2), {"group": 2, "dilations": [2, 3], "pads": [0, 1, 2, 3]}),
        ((1, 5, 7, 7), (10, 1, 3, 3), {"group": 5, "auto_pad": "SAME_UPPER", "strides": [2, 2]}),
        ((1, 2, 6, 7), (3, 2, 2, 4), {"auto_pad": "SAME_LOWER"}),
        ((1, 2, 8, 8), (1, 2, 1, 1), {"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
        ((1, 2, 4, 5, 6), (3, 2, 2, 3, 2), {"auto_pad": "VALID", "strides": [1, 2, 3]}),
    ],
)
@pytest.mark.on_every_target
def test_convolutions_of_every_form(trial: Trial, x: Shape, w: Shape, attributes: Any) -> None:
    inputs = {"x": floats(*x)}
    nodes = [node("Conv", "x,w,b", **attributes)]
    trial.compare(make_model(nodes, inputs, {"w": floats(*w), "b": floats(w[0])}), inputs)


@pytest.mark.parametrize(
    ("pads", "expected"), [([0, 0, 1, 1], [[9, 6], [6, 4]]), ([1, 1, 0, 0], [[4, 6], [6, 9]])]
)
@pytest.mark.on_every_target
def test_asymmetric_pads_fall_on_their_own_side(trial: Trial, pads: Any, expected: Any) -> None:
    ones = np.ones((1, 1, 3, 3), np.float32)
    trial.save(make_model([node("Conv", "x,w", pads=pads)], {"x": ones}, {"w": ones}))
    trial.tune()
    assert_close(trial.run({"x": ones}), [np.array([[expected]], np.float32)])


def test_pads_on_another_side_make_another_key(trial: Trial) -> None:
    ones = np.ones((1, 1, 3, 3), np.float32)
    for pads, keys in [([0, 0, 1, 1], 1), ([1, 1, 0, 0], 2), ([0, 0, 1, 1], 2)]:
        model = make_model([node("Conv", "x,w", pads=pads)], {"x": ones}, {"w": ones})
        trial.command.tune(model.SerializeToString(), "--trials=1", "--threads=1", "--db=r.db")
        assert len(trial.command.json("db", "list", "r.db")["keys"]) == keys


@pytest.mark.parametrize(
    "attributes",
    [
        {"kernel_shape": [3, 2], "pads": [2, 0, 1, 1], "strides": [2, 3]},
        {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "strides": [2, 2], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "pads": [1, 0, 1, 2], "dilations": [3, 2]},
        {"kernel_shape": [2, 4], "auto_pad": "SAME_LOWER", "strides": [2, 1]},
    ],
)
def test_pooling_counts_the_right_elements(trial: Trial, attributes: Any) -> None:
    inputs = {"x": floats(2, 3, 8, 9) - 5}
    nodes = [
        node("MaxPool", "x", "a", **attributes),
        node("AveragePool", "x", "b", **attributes),
        node("AveragePool", "x", "c", count_include_pad=1, **attributes),
    ]
    trial.compare(make_model(nodes, inputs, outputs="abc"), inputs)


def test_old_opsets_take_attributes_where_new_ones_take_inputs(trial: Trial) -> None:
    inputs = {"x": floats(2, 1, 4, 5)}
    nodes = [
        node("Clip", "x", "a", min=-0.5),
        node("Pad", "x", "b", pads=[0, 1, -1, 2, 0, 0, 1, -2], value=1.5),
        node("Slice", "x", "c", starts=[1, -3], ends=[9, -1], axes=[2, 3]),
        node("Squeeze", "x", "d", axes=[1]),
        node("Unsqueeze", "x", "e", axes=[4, 0]),
        node("ReduceSum", "x", "f", axes=[0, 3], keepdims=0),
        node("ReduceMean", "x", "g"),
        node("Softmax", "x", "h", axis=2),
        node("Dropout", "x", "i,unused_mask", ratio=0.3),
    ]
    trial.compare(make_model(nodes, inputs, outputs="abcdefghi", opset=7), inputs)


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [(-1, INT64_MIN, -2), (INT64_MIN, INT64_MAX, 3), (4, 2, 1), (5, 0, -100), (-100, -200, -1)],
)
def test_slices_clamp_their_bounds(trial: Trial, start: int, end: int, step: int) -> None:
    inputs = {"x": floats(7, 2)}
    constants = {"start": integers(start), "end": integers(end), "step": integers(step)}
    trial.compare(make_model([node("Slice", "x,start,end,,step")], inputs, constants), inputs)


@pytest.mark.parametrize(
    ("x", "w"),
    [((16, 0), (0, 16)), ((1, 0, 1030), (1030, 768)), ((2, 1, 3, 4), (5, 4, 6)), ((4,), (4,))],
)
@pytest.mark.on_every_target
def test_matmul_follows_numpy(trial: Trial, x: Shape, w: Shape) -> None:
    inputs, weights = {"x": floats(*x)}, floats(*w, seed=1)
    trial.save(make_model([node("MatMul", "x,w")], inputs, {"w": weights}))
    trial.tune()
    assert_close(trial.run(inputs), [np.asarray(inputs["x"] @ weights)])


@pytest.mark.on_every_target
def test_nan_survives_relu_max_and_reduce_max_wherever_it_stands(trial: Trial) -> None:
    x = floats(37, 37)
    np.fill_diagonal(x, np.nan)
    nodes = [
        node("Relu", "x", "a"),
        node("Max", "zero,x", "b"),
        node("ReduceMax", "x", "c", axes=[1], keepdims=0),
    ]
    trial.save(make_model(nodes, {"x": x}, {"zero": np.zeros((), np.float32)}, "abc", opset=13))
    trial.tune()
    assert_close(trial.run({"x": x}), [np.maximum(x, 0), np.maximum(x, 0), x.max(axis=1)])


@pytest.mark.on_every_target
def test_softmax_is_stable_and_keeps_nan_to_its_row(trial: Trial) -> None:
    x = np.full((39, 37), -np.inf, np.float32)
    np.fill_diagonal(x[2:], 3)
    x[0] = 1e4
    trial.save(make_model([node("Softmax", "x")], {"x": x}))
    trial.tune()
    expected = np.array([[1 / 37] * 37, [np.nan] * 37, *np.eye(37)], np.float32)
    assert_close(trial.run({"x": x}), [expected])


@pytest.mark.on_every_target
def test_a_sum_of_single_elements_needs_no_loop(trial: Trial) -> None:
    inputs = {"a": floats(1), "b": floats(1, seed=1)}
    trial.compare(make_model([node("Add", "a,b")], inputs), inputs)


def test_a_mean_of_halves_does_not_overflow_on_the_way(trial: Trial) -> None:
    x = np.full((1, 2, 8, 8), 2048, np.float16)
    trial.save(make_model([node("GlobalAveragePool", "x")], {"x": x}))
    trial.tune()
    assert_close(trial.run({"x": x}), [x[:, :, :1, :1]])


def test_many_parts_join_in_order_past_empty_ones(trial: Trial) -> None:
    inputs = {f"x{i}": floats(2, i % 4, 3, seed=i) for i in range(11)}
    trial.compare(make_model([node("Concat", ",".join(inputs), axis=-2)], inputs), inputs)


def test_over_a_thousand_parts_are_joined(trial: Trial) -> None:
    inputs = {f"x{i}": floats(2, 1 + i % 3, seed=i) for i in range(7)}
    names = ",".join(f"x{i * i % 13 % 7}" for i in range(1100))
    trial.compare(make_model([node("Concat", names, axis=1)], inputs), inputs)


@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((2, 3, 5, 4), (3, 19, 4, 4), {"strides": [2, 2], "pads": [1] * 4}),
        ((1, 4, 5, 20), (4, 2, 5, 4), {"strides": [2, 2], "pads": [3, 1, 2, 1], "group": 2}),
        (
            (1, 2, 6, 4),
            (2, 17, 3, 2),
            {"strides": [2, 2], "dilations": [2, 3], "pads": [1, 3, 0, 1]},
        ),
        ((1, 6, 5, 4), (6, 2, 3, 2), {"strides": [2, 3], "group": 3, "output_padding": [1, 2]}),
        (
            (1, 2, 7, 6),
            (2, 3, 3, 3),
            {"strides": [2, 3], "dilations": [4, 2], "pads": [5, 0, 1, 7]},
        ),
        ((1, 2, 6, 5), (2, 3, 3, 2), {"dilations": [2, 3], "pads": [1, 4, 0, 0]}),
        ((2, 2, 9), (2, 3, 5), {"strides": [2], "auto_pad": "SAME_LOWER"}),
        ((1, 2, 3, 4, 2), (2, 1, 3, 3, 3), {"strides": [2, 1, 2], "output_shape": [6, 5, 5]}),
    ],
)
def test_transposed_convolutions_of_every_form(
    trial: Trial, x: Shape, w: Shape, attributes: Any
) -> None:
    inputs = {"x": floats(*x)}
    constants = {"w": floats(*w), "b": floats(w[1] * attributes.get("group", 1))}
    trial.compare(
        make_model([node("ConvTranspose", "x,w,b", **attributes)], inputs, constants), inputs
    )


def test_a_transposed_convolution_spreads_a_nan_over_its_window_alone(trial: Trial) -> None:
    x, w = np.array([[[1, np.nan, 2]]], np.float32), np.ones((1, 1, 3), np.float32)
    trial.save(make_model([node("ConvTranspose", "x,w", strides=[2])], {"x": x}, {"w": w}))
    trial.tune()
    assert_close(trial.run({"x": x}), [np.array([[[1, 1, *[np.nan] * 3, 2, 2]]], np.float32)])


def test_layer_normalization_of_halves_far_from_zero(trial: Trial) -> None:
    x, scale = (floats(3, 37) * 4 + 1000).astype(np.float16), floats(37).astype(np.float16)
    nodes = [node("LayerNormalization", "x,scale", "y,,inverse")]
    trial.save(make_model(nodes, {"x": x}, {"scale": scale}, ["y", "inverse"]))
    trial.tune()
    exact = x.astype(np.float64)
    inverse = (exact.var(1, keepdims=True) + 1e-5) ** -0.5
    y = (exact - exact.mean(1, keepdims=True)) * inverse * scale
    assert_close(trial.run({"x": x}), [y.astype(np.float16), inverse.astype(np.float32)])


@pytest.mark.on_every_target
def test_integer_division_has_a_value_for_every_divisor(trial: Trial) -> None:
    pairs = [(7, 0), (-(2**31), -1), (-7, 2), (0, 0)] * 9
    x, y = np.array(pairs, np.int32).T.copy()
    trial.save(make_model([node("Div", "a,b")], {"a": x, "b": y}))
    trial.tune()
    assert_close(trial.run({"a": x, "b": y}), [np.array([0, -(2**31), -3, 0] * 9, np.int32)])


@pytest.mark.on_every_target
def test_products_of_bytes_are_summed_without_saturating(trial: Trial) -> None:
    x, w = np.full((5, 64), 255, np.uint8), np.full((64, 19), 127, np.int8)
    nodes = [node("Cast", name, f"wide_{name}", to=TensorProto.INT32) for name in "xw"]
    nodes += [node("MatMul", "wide_x,wide_w", "a"), node("MatMulInteger", "x,w", "b")]
    trial.save(make_model(nodes, {"x": x}, {"w": w}, "ab"))
    trial.tune()
    assert_close(trial.run({"x": x}), [np.full((5, 19), 2072640, np.int32)] * 2)


@pytest.mark.on_every_target
def test_casts_between_kinds_of_number(trial: Trial) -> None:
    inputs = {"x": np.array([-2.7, -0.0, 0.4, 3.5, 100.9], np.float32)}
    nodes = [
        node("Cast", "x", "a", to=TensorProto.INT8),
        node("Cast", "x", "b", to=TensorProto.BOOL),
        node("Cast", "a", "c", to=TensorProto.DOUBLE),
    ]
    trial.compare(make_model(nodes, inputs, outputs="abc"), inputs)
