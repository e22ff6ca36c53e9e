"""Models as ONNX Runtime's quantisers write them, and weights that stay narrow."""

import itertools

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from test.onnx.support import assert_close, codes, floats, make_model, node
from test.tools.cpus import needs_x86, on_x86

TARGETS = ["host", on_x86("x86-64"), on_x86("x86-64-v2")]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("left", "right", "most"),
    [
        (np.uint8, np.int8, 64),
        (np.int8, np.int8, 64),
        (np.uint8, np.int8, None),
        (np.uint8, np.uint8, None),
    ],
)
def test_integer_products_are_exact_at_the_extremes(trial, target, left, right, most):
    x, w = codes(left, 7, 67), codes(right, 67, 35, most=most)
    x[0], x[1], w[:, 0], w[:, 1] = np.iinfo(left).max, np.iinfo(left).min, w.max(), w.min()
    zero = np.array(3, left)
    inputs = {"x": x, "zero": zero}
    trial.save(make_model([node("MatMulInteger", "x,w,zero")], inputs, {"w": w}))
    trial.tune(f"--target={target}")
    [y] = trial.run(inputs)
    np.testing.assert_array_equal(y, (x.astype(np.int32) - 3) @ w.astype(np.int32))
    if target != "host":
        takes_bytes = bool(most) and target != "x86-64"
        assert ("pmaddubsw" in trial.assembly()) == takes_bytes


@pytest.mark.parametrize("channels", [3, 10])
@pytest.mark.on_every_target
def test_padding_counts_as_the_zero_point(trial, channels):
    inputs = {"x": codes(np.uint8, 1, channels, 6, 5)}
    constants = {"w": codes(np.int8, 9, channels, 3, 3, most=64), "zero": np.array(200, np.uint8)}
    model = make_model([node("ConvInteger", "x,w,zero", pads=[1, 1, 1, 1])], inputs, constants)
    trial.compare(model, inputs)


def convolve_extremes(trial, kind, most, *options):
    """Gives how many times as large the weights have become."""
    x, w = codes(kind, 1, 160, 12, 14), codes(np.int8, 96, 160, 3, 3, most=most)
    x[..., :4, :4], x[..., -4:, -4:] = np.iinfo(kind).max, np.iinfo(kind).min
    w[0], w[1] = most, -most
    zero = np.array(np.iinfo(kind).min + 1, kind)
    convolution = node("ConvInteger", "x,w,zero", pads=[1, 1, 1, 1])
    trial.save(make_model([convolution], {"x": x}, {"w": w, "zero": zero}))
    trial.tune(*options)
    padded = np.pad(x[0].astype(np.int32) - zero, [(0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    [y] = trial.run({"x": x})
    np.testing.assert_array_equal(y[0], np.einsum("cyxrs,fcrs->fyx", windows, w.astype(np.int32)))
    return trial.constant_bytes() / w.nbytes


@pytest.mark.on_every_target
def test_integer_convolutions_are_exact_at_the_extremes(trial):
    convolve_extremes(trial, np.uint8, 127)


@needs_x86
@pytest.mark.parametrize(
    ("target", "kind", "most"), [("x86-64", np.int8, 127), ("x86-64-v2", np.uint8, 64)]
)
def test_winograd_on_codes_is_exact_too(trial, target, kind, most):
    assert convolve_extremes(trial, kind, most, f"--target={target}") > 3


def network():
    nodes = [
        node("Conv", "x,w1,b1", "c1", pads=[1, 1, 1, 1]),
        node("Relu", "c1", "r1"),
        node("Conv", "r1,w2", "c2"),
        node("Add", "c2,r1", "sum"),
        node("Sigmoid", "sum", "gate"),
        node("Mul", "sum,gate", "swish"),
        node("LeakyRelu", "c2", "leaky", alpha=0.2),
        node("Concat", "swish,leaky", "both", axis=1),
        node("AveragePool", "both", "small", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "small,w3", "c3", group=32),
        node("GlobalAveragePool", "c3", "mean"),
        node("Flatten", "mean", "flat"),
        node("Gemm", "flat,w4,b4", "logits", transB=1),
        node("Softmax", "logits", "z"),
        node("MatMul", "flat,w5", "y"),
    ]
    shapes = {"w1": (16, 3, 3, 3), "b1": (16,), "w2": (16, 16, 1, 1), "w3": (32, 1, 3, 3)}
    shapes |= {"w4": (10, 32), "b4": (10,), "w5": (32, 12)}
    weights = {name: floats(*shape) / 4 for name, shape in shapes.items()}
    model = make_model(nodes, {"x": floats(2, 3, 12, 12)}, weights, ("y", "z"), opset=17)
    return onnx.shape_inference.infer_shapes(model)


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = [{"x": floats(2, 3, 12, 12, seed=seed)} for seed in range(4)]

    def get_next(self):
        return self.left.pop() if self.left else None


def assert_within_steps(trial, inputs):
    """A code may round the other way, which moves an output by a step or two."""
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(trial.path, settings).run(None, inputs)
    for ours, theirs in zip(trial.run(inputs), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2.5 / 255 * max(np.ptp(theirs), 1))


@pytest.mark.parametrize(
    ("form", "activations", "per_channel"),
    [
        (QuantFormat.QDQ, QuantType.QInt8, False),
        (QuantFormat.QDQ, QuantType.QUInt8, True),
        (QuantFormat.QOperator, QuantType.QUInt8, False),
        (QuantFormat.QOperator, QuantType.QUInt8, True),
    ],
)
@needs_x86
def test_statically_quantised_models_match(trial, form, activations, per_channel):
    quantization.quantize_static(
        network(),
        trial.path,
        Samples(),
        form,
        per_channel=per_channel,
        reduce_range=True,
        activation_type=activations,
    )
    trial.tune("--target=x86-64-v2")
    assert "pmaddubsw" in trial.assembly()
    assert_within_steps(trial, {"x": floats(2, 3, 12, 12)})


@pytest.mark.on_every_target
def test_a_dynamically_quantised_model_matches(trial):
    quantization.quantize_dynamic(network(), trial.path, reduce_range=True)
    trial.tune()
    assert_within_steps(trial, {"x": floats(2, 3, 12, 12)})


def test_a_scale_that_changes_along_the_sum_stays_in_it(trial):
    inputs = {"x": codes(np.uint8, 5, 40)}
    constants = {"w": codes(np.int8, 40, 24), "s": floats(40), "one": np.float32(0.5)}
    nodes = [
        node("DequantizeLinear", "x,one", "a"),
        node("DequantizeLinear", "w,s", "b", axis=0),
        node("MatMul", "a,b"),
    ]
    trial.compare(make_model(nodes, inputs, constants), inputs)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("rows", [1, 40])
def test_weights_in_halves_stay_halves(trial, dtype, rows):
    x, w = floats(rows, 96), floats(96, 128).astype(dtype)
    nodes = [node("Cast", "w", "wide", to=onnx.TensorProto.FLOAT), node("MatMul", "x,wide")]
    trial.save(make_model(nodes, {"x": x}, {"w": w}))
    assert trial.tune() == 1
    assert trial.constant_bytes() < 1.3 * w.nbytes
    assert_close(trial.run({"x": x}), [x @ w.astype(np.float32)])


@pytest.mark.on_every_target
def test_weights_in_bytes_stay_bytes(trial):
    inputs, w = {"x": floats(3, 96)}, codes(np.int8, 96, 128)
    nodes = [node("DequantizeLinear", "w,s", "wide", axis=1), node("MatMul", "x,wide")]
    assert trial.compare(make_model(nodes, inputs, {"w": w, "s": floats(128)}), inputs) == 1
    assert trial.constant_bytes() < 1.3 * w.nbytes


def block_model(x, columns, bits, block, zeros):
    terms = x.shape[-1]
    blocks = -(-terms // block)
    constants = {
        "w": codes(np.uint8, columns, blocks, block * bits // 8),
        "s": (floats(columns * blocks) / 8).astype(x.dtype),
        "bias": floats(columns).astype(x.dtype),
    }
    if zeros == "codes":
        constants["z"] = codes(np.uint8, columns, -(-blocks * bits // 8))
    elif zeros == "floats":
        constants["z"] = (floats(columns, blocks) + 8).astype(x.dtype)
    names = f"x,w,s,{'z' if zeros else ''},,bias"
    sizes = {"K": terms, "N": columns, "bits": bits, "block_size": block}
    product = node("MatMulNBits", names, domain="com.microsoft", **sizes)
    model = make_model([product], {"x": x}, constants)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


@pytest.mark.parametrize(
    ("bits", "zeros", "shape"),
    [
        *itertools.product([4], [None, "codes", "floats"], [(1, 96), (2, 9, 75)]),
        (8, "codes", (5, 75)),
        (2, "codes", (5, 96)),
    ],
)
def test_block_weights_match(trial, bits, zeros, shape):
    inputs = {"x": floats(*shape)}
    trial.compare(block_model(inputs["x"], 37, bits, 32, zeros), inputs)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_block_weights_stay_in_four_bits(trial, dtype):
    inputs = {"x": floats(2, 512).astype(dtype)}
    assert trial.compare(block_model(inputs["x"], 256, 4, 64, None), inputs) == 1
    assert trial.constant_bytes() < 512 * 256 * 0.7


def test_block_weights_of_the_wrong_size_are_refused(trial):
    model = block_model(floats(1, 96), 37, 4, 32, None)
    [columns] = [each for each in model.graph.node[0].attribute if each.name == "N"]
    columns.i = 38
    trial.save(model)
    assert '"w" has the shape [37, 3, 16], where [38, 3, 16] is needed' in trial.refusal()


def test_a_quantised_operator_of_small_constants_is_evaluated(trial):
    a = np.arange(15, dtype=np.uint8).reshape(3, 5)
    constants = {"a": a, "step": np.array(0.5, np.float32), "zero": np.array(3, np.uint8)}
    nodes = [
        node("QGemm", "a,step,zero,a,step,zero", "z", domain="com.microsoft", transB=1),
        node("Add", "x,z"),
    ]
    inputs = {"x": floats(3, 3)}
    model = make_model(nodes, inputs, constants)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    trial.compare(model, inputs)
