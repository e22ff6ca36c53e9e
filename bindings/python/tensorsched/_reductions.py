"""Formulas that fold over axes: sums and their kin, and convolutions."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence

from ._arguments import whole
from ._formulas import (
    BinaryOp,
    Extents,
    Operand,
    Tensor,
    over_axes,
    require_one_dtype,
    stored,
)
from ._tensors import Shape
from .errors import InvalidError


def _fold(op: BinaryOp, extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    operands = over_axes(extents, formula)
    return Tensor(operands[0].dtype, (), "reduce", op, operands)


def sum(extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    """The sum of `formula(r, s, ...)` over new axes of these extents, in any order."""
    return _fold(BinaryOp.ADD, extents, formula)


def prod(extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    return _fold(BinaryOp.MUL, extents, formula)


def max(extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    return _fold(BinaryOp.MAX, extents, formula)


def min(extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    return _fold(BinaryOp.MIN, extents, formula)


def _for_each_axis(name: str, given: Extents, count: int, least: int) -> Shape:
    values = given if isinstance(given, Sequence) else [given] * count
    if len(values) != count:
        raise InvalidError(f"{name} needs one number or {count}, and has {len(values)}")
    return tuple(whole(name, value, least) for value in values)


def conv(
    x: Operand,
    weights: Operand,
    *,
    strides: Extents = 1,
    dilations: Extents = 1,
    pads: Extents = 0,
    groups: int = 1,
) -> Tensor:
    """Convolves x [N, C, spatial...] with weights [M, C / groups, window...].

    `pads` has the start of each spatial axis, and then the end of each.
    """
    image, window = stored(x), stored(weights)
    require_one_dtype(image, window)
    rank = len(image.shape) - 2
    if rank < 1 or len(window.shape) != len(image.shape):
        raise InvalidError(f"cannot convolve the shapes {image.shape} and {window.shape}")
    steps = _for_each_axis("strides", strides, rank, 1)
    gaps = _for_each_axis("dilations", dilations, rank, 1)
    edges = _for_each_axis("pads", pads, 2 * rank, 0)
    slack = [
        image.shape[2 + d] + edges[d] + edges[rank + d] - gaps[d] * (window.shape[2 + d] - 1) - 1
        for d in range(rank)
    ]
    if builtins.min(slack) < 0:
        raise InvalidError(f"the window of {window.shape} is larger than the padded {image.shape}")
    shape = (image.shape[0], window.shape[0], *(slack[d] // steps[d] + 1 for d in range(rank)))
    code = whole("groups", groups, 1, 2**31 - 1)
    return Tensor(image.dtype, shape, "conv", code, (image, window), steps + gaps + edges)
