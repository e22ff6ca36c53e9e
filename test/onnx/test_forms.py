"""Operators match ONNX Runtime at sizes and in forms that ONNX's own node tests leave out."""

import shlex

import numpy as np
import pytest
from onnx import TensorProto, helper

from test.onnx.support import assert_close, floats, integers, make_model, node
from test.tools.cpus import needs_x86


def reals(*items):
    return np.array(items, np.float32)


@pytest.mark.parametrize(("k", "largest"), [(3, 1), (60, 0), (77, 1)])
def test_top_k_keeps_equal_elements_in_order(trial, k, largest):
    inputs = {"x": np.round(floats(2, 77, 3) * 4)}
    nodes = [node("TopK", "x,k", "a,b", axis=1, largest=largest)]
    trial.compare(make_model(nodes, inputs, {"k": integers(k)}, outputs="ab"), inputs)


def test_arg_reductions_and_prefixes_of_long_rows(trial):
    inputs = {"x": np.round(floats(5, 131) * 2)}
    nodes = [
        node("ArgMax", "x", "a", axis=1),
        node("ArgMin", "x", "b", axis=0, select_last_index=1),
        node("CumSum", "x,axis", "c", exclusive=1, reverse=1),
    ]
    trial.compare(make_model(nodes, inputs, {"axis": np.array(1)}, outputs="abc"), inputs)


@pytest.mark.parametrize(("operator", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrences_in_both_directions_over_sequences_of_unequal_length(trial, operator, gates):
    inputs = {"x": floats(4, 3, 5), "lengths": np.array([4, 1, 3], np.int32), "h": floats(2, 3, 6)}
    weights = {
        "w": floats(2, gates * 6, 5) / 2,
        "r": floats(2, gates * 6, 6) / 2,
        "bias": floats(2, gates * 12),
    }
    options = {"hidden_size": 6, "direction": "bidirectional"}
    options |= {"linear_before_reset": 1} if operator == "GRU" else {}
    nodes = [node(operator, "x,w,r,bias,lengths,h", "a,b", **options)]
    trial.compare(make_model(nodes, inputs, weights, outputs="ab"), inputs)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("operator", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_old_resizes_map_coordinates_without_half_pixels(trial, operator, opset, mode):
    inputs = {"x": floats(1, 2, 10, 7)}
    scales = {"s": reals(1, 1, 0.7 if operator == "Resize" else 2, 1.5)}
    trial.compare(
        make_model([node(operator, "x,s", mode=mode)], inputs, scales, opset=opset), inputs
    )


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bij,jk,bkl->bil", [(2, 3, 4), (4, 5), (2, 5, 6)]),
        ("...ij, ...jk", [(2, 1, 3, 4), (2, 5, 4, 2)]),
        ("iij->ji", [(3, 3, 2)]),
        ("ba", [(2, 3)]),
    ],
)
def test_einsum_follows_numpy(trial, equation, shapes):
    inputs = {f"x{i}": floats(*shape, seed=i) for i, shape in enumerate(shapes)}
    trial.save(make_model([node("Einsum", ",".join(inputs), equation=equation)], inputs))
    trial.tune()
    assert_close(trial.run(inputs), [np.einsum(equation, *inputs.values())])


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
def test_pads_may_be_longer_than_their_axis(trial, mode):
    inputs = {"x": floats(3, 19)}
    pads = {"pads": integers(7, 2, 1, 21)}
    trial.save(make_model([node("Pad", "x,pads", mode=mode)], inputs, pads))
    trial.tune()
    assert_close(trial.run(inputs), [np.pad(inputs["x"], [(7, 1), (2, 21)], mode)])


EDGES = reals(0, -0.0, 1e-30, -1e-6, 0.5, -1, 1, 1.0001, -3, 2, 89, -1e20, np.inf, -np.inf, np.nan)


def test_derived_functions_are_accurate_at_their_edges(trial):
    functions = {"Acos": "arccos", "Asin": "arcsin", "Acosh": "arccosh", "Asinh": "arcsinh"}
    functions |= {"Atanh": "arctanh", "Cosh": "cosh", "Sinh": "sinh", "Tan": "tan"}
    functions |= {"Expm1": "expm1", "Log1p": "log1p"}
    nodes = [node(name, "x", name) for name in functions]
    trial.save(make_model(nodes, {"x": EDGES}, outputs=list(functions), opset=29))
    trial.tune()
    for name, found in zip(functions.values(), trial.run({"x": EDGES}), strict=True):
        with np.errstate(all="ignore"):
            exact = getattr(np, name)(EDGES.astype(np.float64)).astype(np.float32)
        np.testing.assert_allclose(found, exact, rtol=1e-6, err_msg=name)


def test_powers_have_the_special_cases_of_c(trial):
    inputs = {"x": EDGES[:, None], "p": EDGES[None, :]}
    trial.save(make_model([node("Pow", "x,p")], inputs))
    trial.tune()
    with np.errstate(all="ignore"):
        exact = np.power(*(x.astype(np.float64) for x in inputs.values())).astype(np.float32)
    np.testing.assert_allclose(trial.run(inputs)[0], exact, rtol=1e-6)


def test_a_remainder_is_exact_where_the_quotient_rounds_up(trial):
    inputs = {"x": np.array([1, -1, 1e6 + 0.3]), "d": np.array([0.1, 0.1, 0.7])}
    trial.save(make_model([node("Mod", "x,d", fmod=1)], inputs))
    trial.tune()
    np.testing.assert_array_equal(trial.run(inputs)[0], np.fmod(*inputs.values()))


@pytest.mark.on_every_target
def test_integer_products_do_not_saturate(trial):
    inputs = {"a": np.full((1, 64), 255, np.uint8), "b": np.full((64, 1), 127, np.int8)}
    trial.save(make_model([node("MatMulInteger", "a,b")], inputs))
    trial.tune()
    assert trial.run(inputs)[0].tolist() == [[2072640]]


def test_packed_four_bit_weights_are_dequantised_by_blocks(trial):
    codes, scales = np.arange(-8, 7).reshape(3, 5), floats(3, 3)
    nodes = [node("DequantizeLinear", "codes,scales", "w", block_size=2), node("MatMul", "x,w")]
    inputs = {"x": floats(2, 3)}
    model = make_model(nodes, inputs, {"scales": scales}, opset=21)
    model.graph.initializer.append(
        helper.make_tensor("codes", TensorProto.INT4, (3, 5), codes.ravel())
    )
    trial.save(model)
    trial.tune()
    weights = (codes * np.repeat(scales, 2, axis=1)[:, :5]).astype(np.float32)
    assert_close(trial.run(inputs), [inputs["x"] @ weights])


@pytest.mark.parametrize("mapping", ["asymmetric", "half_pixel"])
@pytest.mark.parametrize("scale", [1 / 3, 2 / 3, 0.3, 0.6, 1.1, 1.3, 2.4])
def test_nearest_resize_by_a_scale_that_is_not_exact(trial, scale, mapping):
    inputs = {"x": np.arange(90, dtype=np.float32).reshape(1, 90)}
    way = {"coordinate_transformation_mode": mapping}
    way |= {"nearest_mode": "floor"} if mapping == "asymmetric" else {}
    nodes = [node("Resize", "x,,scales", **way)]
    trial.compare(make_model(nodes, inputs, {"scales": reals(1, scale)}), inputs)


def test_steps_inside_an_operator_do_not_overflow_its_type(trial):
    inputs = {
        "h": np.full((1, 2), 300, np.float16),
        "w": np.array([[300], [-299]], np.float16),
        "big": np.full(1, 40000, np.float16),
        "i": np.full(3, 2**30, np.int32),
    }
    nodes = [
        node("Gemm", "h,w", "a"),
        node("Gemm", "h,h", "b", transB=1, alpha=0.125),
        node("Mean", "big,big", "c"),
        node("Neg", "big", "minus"),
        node("Sum", "big,big,minus", "d"),
        node("ReduceMean", "i", "e"),
    ]
    trial.save(make_model(nodes, inputs, outputs="abcde"))
    trial.tune()
    assert [y.item() for y in trial.run(inputs)] == [300, np.float16(22500), 40000, 40000, 2**30]


@pytest.mark.parametrize("k", [2, 40])
def test_the_least_elements_come_before_nan(trial, k):
    x = floats(40)
    x[[0, 17]] = np.nan
    nodes = [node("TopK", "x,k", "a,b", largest=0)]
    trial.save(make_model(nodes, {"x": x}, {"k": integers(k)}, outputs="ab"))
    trial.tune()
    assert trial.run({"x": x})[1].tolist() == np.argsort(x, kind="stable")[:k].tolist()


def test_an_integer_to_a_whole_float_is_exact(trial):
    inputs = {"x": integers(10, 2, 49), "e": reals(14, 62, 0.5)}
    trial.save(make_model([node("Pow", "x,e")], inputs))
    trial.tune()
    assert trial.run(inputs)[0].tolist() == [10**14, 2**62, 7]


def test_a_scan_keeps_a_narrow_type(trial):
    untyped = helper.make_empty_tensor_value_info
    narrowing = node("Cast", "p", "q", to=TensorProto.FLOAT8E4M3FN)
    body = helper.make_graph([narrowing], "body", [untyped("p")], [untyped("q")])
    nodes = [
        node("Scan", "x", "scanned", body=body, num_scan_inputs=1),
        node("Cast", "scanned", to=TensorProto.FLOAT),
    ]
    inputs = {"x": reals(-0.25, 0.5, 0.625)}
    trial.save(make_model(nodes, inputs))
    trial.tune()
    assert_close(trial.run(inputs), [inputs["x"]])


def test_open_dimensions_with_odd_names_get_options_that_work(trial):
    inputs = {"x": floats(1, 1, 1, 1, 1)}
    model = make_model([node("Relu", "x")], inputs)
    names = ["?", "?", "it's + 1", "s", "s"]
    for dimension, name in zip(model.graph.input[0].type.tensor_type.shape.dim, names, strict=True):
        dimension.dim_param = name
    trial.save(model)
    options = shlex.split(trial.refusal().split("size with")[1])
    assert options[1::2] == ["x:0=1", "x:1=1", "it's + 1=1", "s=1"]
    trial.compare(model, {"x": floats(2, 1, 1, 1, 1)}, "--dim=x:0=2", *options[2:])


@needs_x86
@pytest.mark.parametrize("target", ["host", "x86-64"])
@pytest.mark.parametrize("terms", [5, 130])
def test_integer_sums_by_pairs_are_exact(trial, terms, target):
    generator = np.random.default_rng(terms)
    inputs = {"x": generator.choice(np.array([0, 1, 200, 255], np.uint8), (1, terms, 7, terms))}
    codes = np.array([-128, -3, 90, 127], np.int8)
    weights = {
        "w": generator.choice(codes, (terms, 37)),
        "filters": generator.choice(codes, (19, terms, 3, 1)),
        "zero": np.array(255, np.uint8),
        "other_zero": np.array(127, np.int8),
    }
    nodes = [
        node("MatMulInteger", "x,w,zero,other_zero", "a"),
        node("ConvInteger", "x,filters,zero,other_zero", "b", pads=[1, 0, 1, 0]),
    ]
    trial.save(make_model(nodes, inputs, weights, outputs="ab"))
    trial.tune(f"--target={target}")
    x = inputs["x"].astype(np.int32) - 255
    w, filters = (weights[name].astype(np.int32) - 127 for name in ("w", "filters"))
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 1), axis=(2, 3))
    assert_close(trial.run(inputs), [x @ w, np.einsum("nchwrs,kcrs->nkhw", windows, filters)])
    kernels = trial.command.json("inspect", "m.tsm", "--asm")["kernels"]
    assert sum("pmaddwd" in kernel["assembly"] for kernel in kernels) == 2
