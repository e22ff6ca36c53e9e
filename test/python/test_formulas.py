"""Kernels that are written as lambdas or as an einsum mean what NumPy's do."""

import copy
import math
import operator
import pickle
import re

import ml_dtypes
import numpy as np
import pytest
import tensorsched as ts
from onnx.reference import ReferenceEvaluator
from tensorsched import errors

from test.project.support import ROOT, code_of
from test.python.support import parse, random

FLOATS = 2 * random(3, 5), 2 * random(5)
INTEGERS = (9 * random(3, 5)).astype("i4"), np.array([3, -2, 5, -7, 1], "i4")
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
ARITHMETIC = [operator.add, operator.sub, operator.mul, *COMPARISONS]
BITS = [operator.floordiv, operator.mod, operator.and_, operator.or_, operator.xor]


def evaluate(function, *arrays):
    inputs = [ts.input(f"x{i}", x.shape, x.dtype) for i, x in enumerate(arrays)]
    y = function(*inputs)
    program = ts.program(y=y)
    assert program.outputs[0] == ("y", y.dtype, y.shape)
    return program.interpret(arrays)[0]


def assert_like(found, expected):
    np.testing.assert_allclose(found, np.asarray(expected), rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("function", "operands"),
    [(f, FLOATS) for f in [*ARITHMETIC, operator.truediv]]
    + [(f, INTEGERS) for f in ARITHMETIC + BITS],
)
def test_an_operator_broadcasts_and_takes_numbers_on_either_side(function, operands):
    x, y = operands
    assert_like(evaluate(function, x, y), function(x, y))
    assert_like(evaluate(lambda x: function(x, 3), x), function(x, 3))
    assert_like(evaluate(lambda y: function(3, y), y), function(3, y))
    assert_like(evaluate(lambda y: function(x, y), y), function(x, y))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(getattr(ts, name), getattr(np, name)) for name in ["floor", "ceil", "rint", "exp", "tanh"]]
    + [(ts.sin, np.sin), (ts.cos, np.cos), (ts.atan, np.arctan), (abs, abs)]
    + [(ts.erf, np.vectorize(math.erf, [np.float32]))]
    + [(lambda x: ts.log(ts.sqrt(x**2)), lambda x: np.log(abs(x)))]
    + [
        (
            lambda x: ts.maximum(-x, 0) + ts.minimum(1, x**3),
            lambda x: np.maximum(-x, 0) + np.minimum(1, x**3),
        )
    ]
    + [(lambda x: ts.where(~(x > 0), 2, x), lambda x: np.where(x > 0, x, np.float32(2)))]
    + [(f, f) for f in (lambda x: x.astype("i2"), lambda x: x.view("u4"))],
)
def test_a_function_is_numpys(ours, theirs):
    assert_like(evaluate(ours, FLOATS[0]), theirs(FLOATS[0]))


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min"])
def test_a_fold_runs_over_several_axes(name):
    x, fold = random(2, 3, 4), getattr(ts, name)
    found = evaluate(lambda x: ts.compute(3, lambda j: fold((2, 4), lambda i, k: x[i, j, k])), x)
    assert_like(found, getattr(np, name)(x, (0, 2)))
    assert_like(evaluate(lambda x: fold(4, lambda k: x[-1, 0, k]), x), getattr(np, name)(x[-1, 0]))


def test_where_pads_and_a_tensor_indexes():
    x, picks = random(5), np.array([4, 0, 0], np.uint8)

    def padded(x):
        return ts.compute(7, lambda i: ts.where((i >= 1) & (i < 6), x[i - 1], 0))

    assert_like(evaluate(padded, x), np.pad(x, 1))
    assert_like(evaluate(lambda x, p: ts.compute(3, lambda i: x[p[i]]), x, picks), x[picks])


def test_the_largest_integers_are_kept():
    x = np.zeros(1, np.uint64)
    assert evaluate(lambda x: x + (2**64 - 1), x)[0] == 2**64 - 1


@pytest.mark.parametrize(
    "shapes",
    [((3,), (3,)), ((3,), (2, 3, 4)), ((2, 3), (3,)), ((2, 1, 3, 4), (5, 4, 6)), ((4, 0), (0, 4))],
)
def test_matmul_is_numpys(shapes):
    x, y = (random(*shape) for shape in shapes)
    assert_like(evaluate(operator.matmul, x, y), x @ y)


def test_conv_is_onnxs():
    model = parse("""g (float[1, 4, 9, 8] x, float[6, 2, 3, 2] w) => (float y) {
        y = Conv<strides=[2, 1], dilations=[2, 2], pads=[0, 1, 2, 3], group=2>(x, w) }""")
    x, w = random(1, 4, 9, 8), random(6, 2, 3, 2)
    form = {"strides": (2, 1), "dilations": 2, "pads": (0, 1, 2, 3), "groups": 2}
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x, "w": w})
    assert_like(evaluate(lambda x: ts.conv(x, w, **form), x), expected)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ik,kj->ij", [(3, 4), (4, 5)]),
        ("ba, aB", [(3, 4), (4, 5)]),
        ("ii", [(4, 4)]),
        ("ii->i", [(4, 4)]),
        ("i,j->ji", [(3,), (4,)]),
        (",i", [(), (4,)]),
        ("...ik,...kj", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...,i->...", [(3, 2, 4), (1,)]),
        ("ab,bc,cd,d->a", [(3, 4), (4, 5), (5, 6), (6,)]),
        ("bi,ioj,bj->bo", [(2, 3), (3, 4, 5), (2, 5)]),
        ("ij,ij,ij->", [(2, 1), (1, 3), (2, 3)]),
    ],
)
def test_einsum_is_numpys(equation, shapes):
    arrays = [random(*shape) if shape else np.array(2, "f4") for shape in shapes]
    assert_like(evaluate(lambda *x: ts.einsum(equation, *x), *arrays), np.einsum(equation, *arrays))


def test_einsum_contracts_a_chain_in_the_cheap_order():
    a, v = ts.input("a", (64, 64)), ts.input("v", 64)
    module = ts.tune(ts.program(y=ts.einsum("ij,jk,k->i", a, a, v)), trials=0)
    assert sum(kernel.operations for kernel in module.kernels) < 64**3 / 8


def test_einsum_sums_halves_in_f32():
    x = np.ones(1000, ml_dtypes.bfloat16)
    assert evaluate(lambda x: ts.einsum("i,i", x, x), x) == 1000


def test_a_constant_is_copied_when_it_is_made():
    data = random(4, 3)
    w, expected = ts.constant(data.T), data.T.copy()
    data[:] = 0
    assert_like(ts.program(y=w).interpret([])[0], expected)


def test_a_deep_network_needs_no_deep_stack_and_pickles():
    y = ts.input("x", 2)
    for _ in range(2000):
        y = y + 1
    program = pickle.loads(pickle.dumps(ts.program(y=y)))
    assert_like(program.interpret([np.zeros(2, "f4")])[0], np.full(2, 2000, "f4"))


def test_a_copy_of_a_formula_stands_for_the_same_tensor():
    assert_like(evaluate(lambda x: copy.copy(x) + copy.deepcopy(2 * x), FLOATS[0]), 3 * FLOATS[0])


X, N, IMAGE = ts.input("x", (3, 4)), ts.input("n", 4, "i1"), ts.input("image", (1, 1, 4))


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda: X + N, TypeError, "dtypes float32 and int8"),
        (lambda: N * 0.5, TypeError, "0.5 is no int8"),
        (lambda: N + 128, ValueError, "between -128 and 127"),
        (lambda: N / N, TypeError, "use //"),
        (lambda: X + ts.input("z", 3), ValueError, r"broadcast the shapes \(3, 4\) and \(3,\)"),
        (lambda: X @ X, ValueError, "cannot multiply"),
        (lambda: X[0], IndexError, "needs 2 indices"),
        (lambda: X[0, 4], IndexError, "the index 4 is out of range for an extent of 4"),
        (lambda: X[-4, 0], IndexError, "the index -4 is out of range for an extent of 3"),
        (lambda: X[:, 0], TypeError, "must be one integer, and is slice"),
        (lambda: pickle.dumps(X + 1), TypeError, "make a program of it"),
        (lambda: ts.conv(IMAGE, IMAGE, pads=-1), ValueError, "pads must lie between 0"),
        (lambda: ts.conv(IMAGE, IMAGE, strides=1.5), TypeError, "strides must be an integer"),
        (lambda: X[0, X[0, 0]], TypeError, "must be one integer"),
        (lambda: max(X[0, 0], 0), TypeError, "use where"),
        (lambda: list(N), TypeError, "not iterable"),
        (lambda: ts.compute(3, lambda i: N), ValueError, "must give one element"),
        (lambda: ts.input("z", -1), ValueError, "an extent"),
        (lambda: ts.input("z", 1, complex), errors.UnsupportedError, "complex128"),
        (lambda: ts.program(y=ts.compute(5, lambda i: N[i])), errors.InvalidError, "range"),
        (lambda: ts.program(y=X + ts.input("x", 4)), errors.InvalidError, '"x"'),
        (lambda: ts.program(y=ts.exp(N)), errors.InvalidError, "exp"),
        (lambda: ts.program(y=ts.input("a\0", 1)), ValueError, "null character"),
        (lambda: ts.einsum("ij,j->k", X, X[0, 0]), ValueError, "does not fit"),
        (lambda: ts.einsum("ij->ik", X), ValueError, "invents"),
        (lambda: ts.einsum("ii", X), ValueError, "both 3 and 4"),
        (lambda: ts.einsum("ii", ts.input("z", (1, 3))), ValueError, "both 1 and 3"),
        (lambda: ts.einsum("ij,ji", X, X), ValueError, "both 4 and 3"),
        (lambda: ts.einsum("i+j", X), ValueError, "is no equation"),
    ],
)
def test_a_mistake_is_named(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()


def test_the_numbers_in_python_are_those_of_the_headers():
    text = "".join(map(code_of, (ROOT / "include/tensorsched").glob("*.h")))
    values = {name: int(value) for name, value in re.findall(r"\bTS_(\w+) = (\d+)", text)}
    for member in [*ts.Outcome, *ts._formulas.UnaryOp, *ts._formulas.BinaryOp]:
        assert values[member.name] == member
    assert set(errors._BY_STATUS) == {n for name, n in values.items() if name.startswith("ERROR_")}
