"""The layers that a random graph is made of."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import helper

from test.onnx.random_graph import TYPES, Graph, UnfitError, Value

SMOOTH = "Tanh Sigmoid Exp Erf Gelu Softplus HardSwish LeakyRelu Elu Sin Softsign HardSigmoid"
REDUCTIONS = "Sum Sum Mean Max Min L1 L2 SumSquare LogSumExp"


def one_of(g: Graph, names: str) -> str:
    return g.random.choice(names.split())


def any_axis(g: Graph, x: Value) -> int:
    return g.random.randrange(-x.rank, x.rank)


def floats_of(g: Graph, least_rank: int = 0, most_rank: int = 6) -> Value:
    return g.pick(lambda x: x.is_float and least_rank <= x.rank <= most_rank)


def partner(g: Graph, x: Value, dtype: Any = None) -> Value:
    """An earlier value or a new one, which broadcasts with x."""
    dtype = dtype or x.array.dtype

    def fits(y: Value) -> bool:
        pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
        return (
            y is not x and y.array.dtype == dtype and all(a == b or 1 in (a, b) for a, b in pairs)
        )

    if g.chance():
        with suppress(UnfitError):
            return g.pick(fits)
    shape = [g.size(9) if n == 1 and g.chance(0.3) else n if g.chance(0.6) else 1 for n in x.shape]
    return g.data(shape[g.random.randint(0, x.rank) * g.chance() :], dtype)


def unary(g: Graph) -> None:
    if g.chance(0.6):
        g.add(one_of(g, SMOOTH), floats_of(g))
    else:
        g.add(one_of(g, "Relu Relu Neg Abs"), g.pick(), exact=True)


def binary(g: Graph) -> None:
    x = g.pick()
    operator = "And Or Xor" if x.array.dtype == bool else "Add Add Sub Mul Mul Max Min"
    g.add(one_of(g, operator), *g.random.sample([x, partner(g, x)], 2))


def quotient(g: Graph) -> None:
    x = g.pick(lambda x: x.array.dtype != bool)
    y = partner(g, x)
    if x.is_float:
        size = g.add("Add", g.add("Abs", y, exact=True), g.given(np.ones((), x.array.dtype)))
        g.add("Div", x, g.add(one_of(g, "Sqrt Identity Reciprocal"), size))
    else:
        g.add(one_of(g, "Div Mod"), x, g.add("Max", y, g.given(np.array(3, x.array.dtype))))


def clip(g: Graph) -> None:
    x = g.pick(lambda x: x.array.dtype != bool)
    g.add("Clip", x, *(g.given(np.array(end, x.array.dtype)) for end in (0, 2)), exact=True)


def power(g: Graph) -> None:
    x = floats_of(g)
    g.add("Pow", x, g.given(np.array(g.random.randint(2, 3), x.array.dtype)))


def quantize(g: Graph) -> None:
    """The scale is a power of two, so the codes are exact."""
    x = g.pick(lambda x: x.array.dtype == "f4" and not x.error)
    scale, zero = g.given(np.float32(1 / 32)), g.data((), one_of(g, "i1 u1"), constant=1)
    g.add("DequantizeLinear", g.add("QuantizeLinear", x, scale, zero), scale, zero)


def jump(g: Graph) -> None:
    """What is not continuous can be judged only on exact operands."""
    x = g.pick(lambda x: not x.error and x.rank)
    kind = one_of(g, "compare compare position round")
    if kind == "position" and x.array.size:
        last, keep = g.chance(), g.chance()
        operator = one_of(g, "ArgMax ArgMin")
        g.add(operator, x, axis=any_axis(g, x), keepdims=keep, select_last_index=last)
    elif kind == "round":
        g.add(one_of(g, "Floor Ceil Round Sign"), x, exact=True)
    elif not (y := partner(g, x)).error:
        g.add(one_of(g, "Less Greater Equal LessOrEqual"), x, y)


def choice(g: Graph) -> None:
    x = g.pick()
    g.add("Where", partner(g, x, np.dtype(bool)), x, partner(g, x), exact=True)


def cast(g: Graph) -> None:
    x, to = g.pick(), np.dtype(g.random.choice([*TYPES[8:], "?"]))
    if x.is_float and to.kind != "f" and (x.error or to.itemsize < 4):
        raise UnfitError
    g.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(to))


def transpose(g: Graph) -> None:
    x = g.pick(lambda x: x.rank > 1)
    g.add("Transpose", x, perm=g.random.sample(range(x.rank), x.rank), exact=True)


def reshape(g: Graph) -> None:
    x = g.pick()
    shape, rest = [], x.array.size
    for _ in range(g.random.randint(0, 3)):
        shape.append(g.random.choice([n for n in range(1, 66) if rest % n == 0]))
        rest //= shape[-1]
    shape.insert(g.random.randint(0, len(shape)), rest)
    g.add("Reshape", x, g.integers(shape), allowzero=1, exact=True)


def cut(g: Graph) -> None:
    x = g.pick(lambda x: x.rank)
    axis, step = any_axis(g, x), g.random.choice([1, 1, 1, 2, 3, -1, -2])
    n = x.shape[axis]
    bounds = [g.random.randint(0, n // 2), g.random.randint(n // 2 + 1, n + 1)]
    start, end = bounds if step > 0 else bounds[::-1]
    g.add("Slice", x, *(g.integers([each]) for each in (start, end, axis, step)), exact=True)


def join(g: Graph) -> None:
    x = g.pick(lambda x: x.rank)
    axis = g.random.randrange(x.rank)
    before, after, parts = x.shape[:axis], x.shape[axis + 1 :], [x]
    for _ in range(g.random.randint(1, 2)):
        new = g.data((*before, g.size(17), *after), x.array.dtype)
        parts.append(new if g.chance() else g.pick(lambda y: y.shape == x.shape))
    g.random.shuffle(parts)
    g.add("Concat", *parts, axis=axis, exact=True)


def pad(g: Graph) -> None:
    x, mode = g.pick(lambda x: x.rank and x.array.size), one_of(g, "constant reflect edge wrap")
    pads = [g.random.randint(0, min(n - 1, 3)) * g.chance() for n in x.shape * 2]
    g.add("Pad", x, g.integers(pads), mode=mode, exact=True)


def triangle(g: Graph) -> None:
    x = g.pick(lambda x: x.rank > 1)
    g.add("Trilu", x, g.integers(g.random.randint(-2, 2)), upper=g.chance(), exact=True)


def repeat(g: Graph) -> None:
    x = g.pick(lambda x: x.rank)
    if g.chance():
        g.add("Tile", x, g.integers([g.size(3) if g.chance() else 1 for _ in x.shape]), exact=True)
    else:
        shape = [g.size(3), *(g.size(17) if n == 1 else 1 for n in x.shape)]
        g.add("Expand", x, g.integers(shape), exact=True)


def gather(g: Graph) -> None:
    x = g.pick(lambda x: x.rank and x.array.size)
    axis = any_axis(g, x)
    shape = [g.size(9) for _ in range(g.random.randint(0, 2))]
    indices = g.numbers.integers(-x.shape[axis], x.shape[axis], shape)
    g.add("Gather", x, g.given(indices, g.chance()), axis=axis, exact=True)


def reduce(g: Graph) -> None:
    x = g.pick(lambda x: x.rank)
    axes = g.random.sample(range(x.rank), g.random.randint(1, min(x.rank, 3)))
    kind = one_of(g, REDUCTIONS if x.is_float else "Sum Max Min")
    kind = kind if x.array.size else "Sum"  # ONNX leaves a mean of nothing undefined
    y = g.add(f"Reduce{kind}", x, g.integers(axes), keepdims=g.chance(0.7))
    if y.rank == x.rank and g.chance():
        g.add(one_of(g, "Sub Mul"), x, y)


def scan(g: Graph) -> None:
    x = g.pick(lambda x: x.rank and max(x.shape) < 100)
    g.add("CumSum", x, g.integers(any_axis(g, x)), exclusive=g.chance(), reverse=g.chance())


def product(g: Graph, x: Value, columns: int) -> Value:
    batch = [n if g.chance() else 1 for n in x.shape[:-2]] * g.chance(0.3)
    scale = max(x.shape[-1], 1) ** -0.5
    return g.add("MatMul", x, g.data((*batch, x.shape[-1], columns), x.array.dtype, scale))


def matmul(g: Graph) -> None:
    x = g.pick(lambda x: x.rank)
    dtype, kind = x.array.dtype, one_of(g, "right right right left vector gemm pair")
    if dtype.itemsize == 1:
        weights = g.data((x.shape[-1], g.size()), np.int8)
        # ONNX Runtime's own sums of unsigned by signed bytes saturate on some CPUs.
        small = g.given(weights.array // 2, g.chance())
        g.add("MatMulInteger", x, small, g.data((), dtype))
    elif kind == "left" and x.rank > 1:
        g.add("MatMul", g.data((g.size(), x.shape[-2]), dtype, 0.3), x)
    elif kind == "vector":
        g.add("MatMul", x, g.data(x.shape[-1:], dtype, 0.3))
    elif kind == "gemm" and x.rank == 2 and x.array.size:
        n, flipped = g.size(), g.chance()
        weights, bias = g.data((n, x.shape[not flipped]), dtype, 0.3), g.data([n], dtype)
        g.add("Gemm", x, weights, bias, transA=flipped, transB=1, alpha=0.5, beta=2.0)
    elif kind == "pair":
        g.add("MatMul", x, g.pick(lambda y: y.rank > 1 and y.shape[-2] == x.shape[-1]))
    else:
        product(g, x, g.size())


def einsum(g: Graph) -> None:
    x = g.pick(lambda x: x.is_float and 1 <= x.rank <= 4 and x.array.size)
    sizes = dict(zip("abcd", x.shape, strict=False)) | {"e": max(g.size(17), 1)}
    right, kept = (g.random.sample(list(sizes), g.random.randint(1, len(sizes))) for _ in range(2))
    left, kept = "abcd"[: x.rank], [axis for axis in kept if axis != "e" or "e" in right]
    weights = g.data([sizes[axis] for axis in right], x.array.dtype, 0.3)
    g.add("Einsum", x, weights, equation=f"{left},{''.join(right)}->{''.join(kept)}")


def attention(g: Graph) -> None:
    q = floats_of(g, 2, 4)
    scores = product(g, q, g.size())
    if g.chance():
        scores = g.add(one_of(g, "Add Mul"), scores, partner(g, scores))
    product(g, g.add("Softmax", scores), g.size())


def two_products(g: Graph) -> None:
    """A gated layer, or a low-rank update."""
    x, columns = floats_of(g, 2, 4), g.size()
    first = product(g, x, columns)
    if g.chance():
        g.add("Mul", g.add(one_of(g, SMOOTH), first), product(g, x, columns))
    else:
        g.add("Add", first, product(g, product(g, x, g.size(8)), columns))


def image(g: Graph) -> Value:
    return g.pick(lambda x: x.is_float and 3 <= x.rank <= 5 and x.array.size)


def window(g: Graph, x: Value) -> dict[str, list[int]]:
    sizes = [g.random.choice([k for k in (1, 2, 3, 3, 3, 5) if k <= n + 1]) for n in x.shape[2:]]
    pads = [g.random.randint(k > n, k - 1) for k, n in zip(sizes, x.shape[2:], strict=True)]
    return {
        "kernel_shape": sizes,
        "pads": pads + [g.random.randrange(k) for k in sizes],
        "strides": [g.random.choice([1, 1, 1, 2, 3]) for _ in sizes],
    }


def convolution(g: Graph) -> None:
    x = image(g)
    form, channels, dtype = window(g, x), x.shape[1], x.array.dtype
    groups = g.random.choice([1, 1, *(n for n in (1, 2, 3, channels) if channels % n == 0)])
    filters = max(g.size(33 if groups == 1 else 3), 1) * groups
    dilations = [1 + (n > 8 and g.chance(0.2)) for n in x.shape[2:]]
    is_transposed, sizes = g.chance(0.2), form["kernel_shape"]
    shape = (channels, filters // groups) if is_transposed else (filters, channels // groups)
    weights = g.data((*shape, *sizes), dtype, (shape[1] * math.prod(sizes)) ** -0.5, constant=0.85)
    bias = [g.data([filters], dtype)] * g.chance()
    operator = "ConvTranspose" if is_transposed else "Conv"
    g.add(operator, x, weights, *bias, group=groups, dilations=dilations, **form)


def block(g: Graph) -> None:
    """Has the channels and the windows for blocked layouts and for Winograd's forms."""
    shape = [g.random.randint(*bounds) for bounds in [(1, 2), (8, 24), (3, 13), (3, 18)]]
    x = g.data(shape, "f4", constant=0)
    for _ in range(g.random.randint(1, 2)):
        size, stride = g.random.choice([(3, 1), (3, 1), (5, 2), (7, 2)])
        weights = g.data((g.random.randint(8, 24), x.shape[1], size, size), "f4", 0.1, constant=1)
        x = g.add("Conv", x, weights, pads=[size // 2] * 4, strides=[stride] * 2)
        x = g.add("Relu", x, exact=True) if g.chance() else x


def pool(g: Graph) -> None:
    x, kind = image(g), one_of(g, "Max Max Average Average GlobalMax GlobalAverage")
    form: dict[str, Any] = {} if "Global" in kind else window(g, x) | {"ceil_mode": g.chance(0.3)}
    if kind == "Average":
        form["count_include_pad"] = g.chance()
    g.add(f"{kind}Pool", x, exact="Max" in kind, **form)


def resize(g: Graph) -> None:
    x = image(g)
    scales = g.given(np.array([1, 1, *(g.random.choice([1, 2]) for _ in x.shape[2:])], "f4"))
    g.add("Resize", x, g.given(np.zeros(0, "f4")), scales, mode=one_of(g, "nearest linear"))


def softmax(g: Graph) -> None:
    x = floats_of(g, 1)
    g.add(one_of(g, "Softmax Softmax LogSoftmax"), x, axis=any_axis(g, x) if g.chance() else -1)


def norm(g: Graph) -> None:
    x, kind = floats_of(g, 1), one_of(g, "Layer Layer RMS RMS Instance Batch")
    operator, dtype = f"{kind}Normalization", x.array.dtype
    if kind in ("Layer", "RMS"):
        axis = any_axis(g, x) if g.chance(0.3) else -1
        gains = [g.data(x.shape[axis:], dtype) for _ in range(1 + (kind == "Layer"))]
        g.add(operator, x, *gains, axis=axis, epsilon=0.01)
    elif x.rank > 2:
        given = [g.data(x.shape[1:2], dtype) for _ in range(2 + (kind == "Batch"))]
        variance = [g.given(np.abs(given[0].array) + 1)] * (kind == "Batch")
        g.add(operator, x, *given, *variance, epsilon=0.01)


LAYERS = {
    **{unary: 6, binary: 8, quotient: 1, jump: 2, choice: 1, cast: 2},
    **{transpose: 4, reshape: 4, cut: 2, join: 2, pad: 1, repeat: 1, gather: 1},
    **{reduce: 4, scan: 1, softmax: 2, norm: 3, matmul: 5, attention: 1, two_products: 1},
    **{convolution: 7, block: 0.3, pool: 3, resize: 1, einsum: 2},
    **{clip: 1, power: 1, quantize: 1, triangle: 1},
}


def random_graph(seed: int) -> Graph:
    g = Graph(seed)
    length = g.random.randint(2, 12)
    while len(g.nodes) < length:
        if not g.values or g.chance(0.03):
            g.add_input(g.random.choice([0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5]))
        with suppress(UnfitError):
            g.random.choices(list(LAYERS), list(LAYERS.values()))[0](g)
    return g
