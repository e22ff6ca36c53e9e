"""The ATen operators that we take, each in ONNX's terms.

A translation need not check ranks or types: a node is left to PyTorch unless its translation
imports, with the right results. Those that index by a tensor are missing on purpose, since we would
clamp an index that PyTorch reports. Integer division is missing for a like reason.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch

from ._torch_onnx import Translation, Value, Writer, require

TABLE: dict[Any, Translation] = {}
Operand: TypeAlias = Value | float
Sizes: TypeAlias = Sequence[int]
_T = TypeVar("_T", bound=Translation)


def _translates(names: str) -> Callable[[_T], _T]:
    """Takes operators such as "add.Tensor" or "relu", which means "relu.default"."""

    def register(translation: _T) -> _T:
        for name in names.split():
            packet, _, overload = name.partition(".")
            TABLE[getattr(getattr(torch.ops.aten, packet), overload or "default")] = translation
        return translation

    return register


# ---- Elementwise ----


def _plain(kind: str, g: Writer, *operands: Operand) -> str:
    return g.op(kind, *map(g.cast, operands))


def _comparison(kind: str, g: Writer, x: Operand, y: Operand) -> str:
    dtype = torch.result_type(*(each.fake if isinstance(each, Value) else each for each in (x, y)))
    return g.op(kind, g.cast(x, dtype), g.cast(y, dtype))


for _kind in "Abs Ceil Cos Erf Exp Floor Log Neg Reciprocal Relu Sigmoid Sin Sqrt Tanh".split():  # noqa: SIM905
    _translates(_kind.lower())(partial(_plain, _kind))
for _names, _kind in {
    "mul.Tensor mul.Scalar": "Mul",
    "div.Tensor div.Scalar": "Div",
    "maximum clamp_min": "Max",
    "minimum clamp_max": "Min",
    "logical_not": "Not",
    "logical_and": "And",
    "logical_or": "Or",
    "mm bmm": "MatMul",
}.items():
    _translates(_names)(partial(_plain, _kind))
for _name, _kind in {
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
}.items():
    _translates(f"{_name}.Tensor {_name}.Scalar")(partial(_comparison, _kind))


def _of_masks(kind: str, g: Writer, *operands: Operand) -> str:
    require(g.result.dtype == torch.bool, "bools")
    return _plain(kind, g, *operands)


for _name, _kind in {"not": "Not", "and.Tensor": "And", "or.Tensor": "Or"}.items():
    _translates(f"bitwise_{_name}")(partial(_of_masks, _kind))


@_translates("ne.Tensor ne.Scalar")
def _unequal(g: Writer, x: Operand, y: Operand) -> str:
    return g.op("Not", _comparison("Equal", g, x, y))


def _scaled(g: Writer, name: str, factor: float) -> str:
    return name if factor == 1 else g.op("Mul", name, g.cast(factor))


@_translates("add.Tensor add.Scalar")
def _add(g: Writer, x: Operand, y: Operand, alpha: float) -> str:
    return g.op("Add", g.cast(x), _scaled(g, g.cast(y), alpha))


@_translates("sub.Tensor sub.Scalar")
def _subtract(g: Writer, x: Operand, y: Operand, alpha: float) -> str:
    return g.op("Sub", g.cast(x), _scaled(g, g.cast(y), alpha))


@_translates("rsub.Tensor rsub.Scalar")
def _subtract_from(g: Writer, x: Operand, y: Operand, alpha: float) -> str:
    return _subtract(g, y, x, alpha)


@_translates("rsqrt")
def _inverse_root(g: Writer, x: Value) -> str:
    return g.op("Reciprocal", _plain("Sqrt", g, x))


@_translates("pow.Tensor_Scalar")
def _power(g: Writer, x: Value, exponent: float) -> str:
    if exponent in (2, 3):
        return reduce(partial(g.op, "Mul"), [g.cast(x)] * int(exponent))
    require(exponent == 0.5, "an exponent of 2, 3 or 0.5")
    return _plain("Sqrt", g, x)


@_translates("clamp hardtanh")
def _clamp(g: Writer, x: Value, least: float | None, most: float | None) -> str:
    raised = g.cast(x) if least is None else _plain("Max", g, x, least)
    return raised if most is None else g.op("Min", raised, g.cast(most))


@_translates("gelu")
def _gelu(g: Writer, x: Value, approximate: str) -> str:
    return g.op("Gelu", x.name, approximate=approximate)


@_translates("silu")
def _silu(g: Writer, x: Value) -> str:
    return g.op("Mul", x.name, g.op("Sigmoid", x.name))


@_translates("hardsigmoid")
def _hard_sigmoid(g: Writer, x: Value) -> str:
    ramp = g.op("Min", g.op("Relu", _plain("Add", g, x, 3)), g.cast(6))
    return _scaled(g, ramp, 1 / 6)


@_translates("hardswish")
def _hard_swish(g: Writer, x: Value) -> str:
    return g.op("Mul", x.name, _hard_sigmoid(g, x))


@_translates("leaky_relu")
def _leaky_relu(g: Writer, x: Value, slope: float) -> str:
    return g.op("Where", _plain("Greater", g, x, 0), x.name, _scaled(g, x.name, slope))


@_translates("where.self")
def _where(g: Writer, condition: Value, then: Operand, otherwise: Operand) -> str:
    return g.op("Where", condition.name, g.cast(then), g.cast(otherwise))


@_translates("masked_fill.Scalar masked_fill.Tensor")
def _masked_fill(g: Writer, x: Value, mask: Value, filling: Operand) -> str:
    return _where(g, mask, filling, x)


@_translates("_to_copy clone alias detach")
def _copy(g: Writer, x: Value, *_: object) -> str:
    is_exact = not x.fake.is_floating_point() or g.result.is_floating_point()
    require(is_exact, "no cast from a float to an integer, which we would saturate")
    return g.cast(x)


# ---- Shapes ----


def _reshaped(g: Writer, name: str, shape: Sizes) -> str:
    return g.op("Reshape", name, g.integers(shape), allowzero=1)


@_translates("view _unsafe_view unsqueeze squeeze squeeze.dim squeeze.dims")
def _reshape(g: Writer, x: Value, *_: object) -> str:
    return _reshaped(g, x.name, g.result.shape)


@_translates("expand")
def _expand(g: Writer, x: Value, *_: object) -> str:
    return g.op("Expand", x.name, g.integers(g.result.shape))


@_translates("permute")
def _permute(g: Writer, x: Value, order: Sizes) -> str:
    rank = len(x.shape)
    return g.op("Transpose", x.name, perm=[d % rank for d in order]) if rank > 1 else x.name


@_translates("transpose.int t")
def _transpose(g: Writer, x: Value, first: int = 0, second: int = -1) -> str:
    order = list(range(len(x.shape) or 1))
    order[first], order[second] = order[second], order[first]
    return _permute(g, x, order)


@_translates("slice.Tensor")
def _slice(g: Writer, x: Value, axis: int, start: int | None, end: int | None, step: int) -> str:
    first, last, _ = slice(start, end).indices(x.shape[axis])
    return g.op("Slice", x.name, *(g.integers([each]) for each in (first, last, axis, step)))


@_translates("select.int")
def _select(g: Writer, x: Value, axis: int, index: int) -> str:
    first = index % x.shape[axis]
    return _reshaped(g, _slice(g, x, axis, first, first + 1, 1), g.result.shape)


@_translates("split.Tensor split_with_sizes")
def _split(g: Writer, x: Value, _: object, axis: int) -> list[str]:
    ends = accumulate((part.shape[axis] for part in g.node.meta["val"]), initial=0)
    return [_slice(g, x, axis, start, end, 1) for start, end in pairwise(ends)]


@_translates("unbind.int")
def _unbind(g: Writer, x: Value, axis: int) -> list[str]:
    return [_select(g, x, axis, index) for index in range(x.shape[axis])]


@_translates("cat")
def _concatenate(g: Writer, parts: Sequence[Value], axis: int) -> str:
    return g.op("Concat", *map(g.cast, parts), axis=axis)


@_translates("stack")
def _stack(g: Writer, parts: Sequence[Value], axis: int) -> str:
    layers = [g.op("Unsqueeze", g.cast(part), g.integers([axis])) for part in parts]
    return g.op("Concat", *layers, axis=axis)


@_translates("constant_pad_nd")
def _pad(g: Writer, x: Value, pads: Sizes, filling: float) -> str:
    whole = [*pads, *[0] * (2 * len(x.shape) - len(pads))]
    return g.op("Pad", x.name, g.integers(whole[-2::-2] + whole[::-2]), g.cast(filling))


# ---- Reductions ----


def _reduction(kind: str, g: Writer, x: Value, axes: Sizes | None, keep: bool, *_: object) -> str:
    return g.op(kind, g.cast(x), g.integers(axes or range(len(x.shape))), keepdims=int(keep))


def _total(kind: str, g: Writer, x: Value, _: object) -> str:
    return _reduction(kind, g, x, None, False)


for _name, _kind in {
    "sum.dim_IntList": "Sum",
    "mean.dim": "Mean",
    "amax": "Max",
    "amin": "Min",
}.items():
    _translates(_name)(partial(_reduction, f"Reduce{_kind}"))
_translates("sum")(partial(_total, "ReduceSum"))
_translates("mean")(partial(_total, "ReduceMean"))


@_translates("_softmax")
def _softmax(g: Writer, x: Value, axis: int, _: object) -> str:
    return g.op("Softmax", g.cast(x), axis=axis)


@_translates("_log_softmax")
def _log_softmax(g: Writer, x: Value, axis: int, _: object) -> str:
    return g.op("LogSoftmax", g.cast(x), axis=axis)


def _zero_where_masked(g: Writer, name: str, scores: str, axis: int) -> str:
    """Attention gives zeros, and not NaN, for a row whose every score is minus infinity."""
    largest = g.op("ReduceMax", scores, g.integers([axis]))
    return g.op("Where", g.op("Equal", largest, g.cast(-math.inf)), g.cast(0), name)


@_translates("_safe_softmax")
def _safe_softmax(g: Writer, x: Value, axis: int, _: object) -> str:
    return _zero_where_masked(g, _softmax(g, x, axis, None), g.cast(x), axis)


# ---- Layers ----


@_translates("addmm baddbmm")
def _add_product(g: Writer, bias: Value, x: Value, y: Value, beta: float, alpha: float) -> str:
    product = _scaled(g, g.op("MatMul", x.name, y.name), alpha)
    return g.op("Add", product, _scaled(g, bias.name, beta)) if beta else product


def _for_each_axis(values: Sizes, x: Value) -> list[int]:
    return list(values) * (len(x.shape) - 2 if len(values) == 1 else 1)


@_translates("convolution")
def _convolution(g: Writer, x: Value, weights: Value, bias: Value | None, *rest: Any) -> str:
    strides, pads, dilations, is_transposed, more, groups = rest
    form = {"output_padding": _for_each_axis(more, x)} if is_transposed else {}
    return g.op(
        "ConvTranspose" if is_transposed else "Conv",
        *(each.name for each in (x, weights, bias) if each),
        strides=_for_each_axis(strides, x),
        pads=2 * _for_each_axis(pads, x),
        dilations=_for_each_axis(dilations, x),
        group=groups,
        **form,
    )


def _pool(kind: str, g: Writer, x: Value, *sizes: Sizes, **attributes: Any) -> str:
    require(len(x.shape) == 4, "a batch of images")
    window, strides, pads = (_for_each_axis(each or sizes[0], x) for each in sizes)
    return g.op(kind, x.name, kernel_shape=window, strides=strides, pads=2 * pads, **attributes)


@_translates("max_pool2d_with_indices")
def _max_pool(g: Writer, x: Value, *rest: Any) -> list[str]:
    *sizes, dilations, ceil = rest
    gaps = _for_each_axis(dilations, x)
    return [_pool("MaxPool", g, x, *sizes, dilations=gaps, ceil_mode=int(ceil))]


@_translates("avg_pool2d")
def _average_pool(g: Writer, x: Value, *rest: Any) -> str:
    *sizes, ceil, counts_pads, divisor = rest
    require(divisor is None, "no divisor_override")
    return _pool(
        "AveragePool", g, x, *sizes, ceil_mode=int(ceil), count_include_pad=int(counts_pads)
    )


def _ratios(larger: Sizes, smaller: Sizes) -> list[int]:
    pairs = list(zip(larger[-2:], smaller[-2:], strict=True))
    require(all(b and a % b == 0 for a, b in pairs), "sizes of which one divides the other")
    return [a // b for a, b in pairs]


@_translates("_adaptive_avg_pool2d")
def _adaptive_pool(g: Writer, x: Value, size: Sizes) -> str:
    window = _ratios(x.shape, size)
    return _pool("AveragePool", g, x, window, window, [0])


def _affine(g: Writer, shape: Sizes, scale: Value | None, bias: Value | None) -> list[str]:
    ones = np.ones(shape, np.float32 if g.result.dtype == torch.float32 else np.float64)
    return [
        g.cast(scale) if scale else g.constant(ones),
        g.cast(bias) if bias else g.constant(0 * ones),
    ]


@_translates("_native_batch_norm_legit_no_training")
def _batch_norm(
    g: Writer, x: Value, scale: Value | None, bias: Value | None, *rest: Any
) -> list[str]:
    mean, variance, _, epsilon = rest
    operands = [x.name, *_affine(g, mean.shape, scale, bias), mean.name, variance.name]
    return [g.op("BatchNormalization", *operands, epsilon=float(epsilon))]


@_translates("native_layer_norm")
def _layer_norm(g: Writer, x: Value, shape: Sizes, *rest: Any) -> list[str]:
    scale, bias, epsilon = rest
    operands = [x.name, *_affine(g, shape, scale, bias)]
    return [g.op("LayerNormalization", *operands, axis=-len(shape), epsilon=float(epsilon))]


@_translates("native_group_norm")
def _group_norm(
    g: Writer, x: Value, scale: Value | None, bias: Value | None, *rest: Any
) -> list[str]:
    _, channels, _, groups, epsilon = rest
    require(x.fake.dtype == torch.float32, "float32")
    operands = [x.name, *_affine(g, [channels], scale, bias)]
    return [g.op("GroupNormalization", *operands, num_groups=groups, epsilon=float(epsilon))]


def _for_each_head(g: Writer, x: Value, heads: int) -> Value:
    """Keys or values that groups of heads share. The superoptimiser sees through the copy."""
    batch, groups, *rest = x.shape
    if groups == heads:
        return x
    column = _reshaped(g, x.name, [batch, groups, 1, *rest])
    copies = g.op("Expand", column, g.integers([batch, groups, heads // groups, *rest]))
    shape = [batch, heads, *rest]
    return Value(_reshaped(g, copies, shape), x.fake.new_empty(shape))


@_translates("_scaled_dot_product_flash_attention_for_cpu")
def _attention(g: Writer, query: Value, key: Value, value: Value, *rest: Any) -> list[str]:
    dropout, is_causal, mask, scale = rest
    require(not dropout and not (is_causal and mask), "no dropout, and one mask at most")
    key, value = (_for_each_head(g, x, query.shape[1]) for x in (key, value))
    products = g.op("MatMul", query.name, _transpose(g, key, -2, -1))
    scores = _scaled(g, products, query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        seen = g.constant(np.tri(query.shape[-2], key.shape[-2], dtype=bool))
        scores = g.op("Where", seen, scores, g.cast(-math.inf))
    if mask:
        scores = g.op("Add", scores, mask.name)
    result = g.op("MatMul", g.op("Softmax", scores, axis=-1), value.name)
    return [_zero_where_masked(g, result, mask.name, -1) if mask else result]
