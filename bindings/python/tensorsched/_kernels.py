"""Reductions and convolutions, and the step from formulas to a program."""

from __future__ import annotations

import builtins
from array import array
from collections.abc import Callable, Sequence

from . import _native
from ._arguments import encode, whole
from ._formulas import Extents, Op2, Operand, Tensor, over_axes, require_one_dtype, shape_of, stored
from ._programs import Program
from ._tensors import Shape
from .errors import InvalidError


def _fold(op: Op2, extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    operands = over_axes(extents, formula)
    return Tensor(operands[0].dtype, (), "reduce", op, operands)


def sum(extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    """The sum of `formula(r, s, ...)` over new axes of these extents, in any order."""
    return _fold(Op2.ADD, extents, formula)


def prod(extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    return _fold(Op2.MUL, extents, formula)


def max(extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    return _fold(Op2.MAX, extents, formula)


def min(extents: Extents, formula: Callable[..., Operand]) -> Tensor:
    return _fold(Op2.MIN, extents, formula)


def _for_each_axis(name: str, given: Extents, count: int, least: int) -> Shape:
    values = shape_of(given) * (1 if isinstance(given, Sequence) else count)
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


def _in_order_of_creation(results: Sequence[Tensor]) -> list[Tensor]:
    """All that the results are made from. It does not recurse, since a network may be deep."""
    found, waiting = {}, list(results)
    while waiting:
        tensor = waiting.pop()
        if tensor._serial not in found:
            found[tensor._serial] = tensor
            waiting += tensor._operands
    return [found[serial] for serial in sorted(found)]


def program(**outputs: Tensor) -> Program:
    """The program with these outputs. Its inputs are those that they use, in order of creation."""
    results = [stored(tensor) for tensor in outputs.values()]
    marks = [
        Tensor(tensor.dtype, tensor.shape, "output", 0, (tensor,), _name=name)
        for name, tensor in zip(outputs, results, strict=True)
    ]
    tensors = _in_order_of_creation(marks)
    position = {tensor._serial: i for i, tensor in enumerate(tensors)}
    steps = [
        (
            t._call,
            encode(f"constant{i}" if t._call == "constant" else t._name),
            t._code,
            array("q", t._numbers).tobytes(),
            t._data,
            array("i", [position[operand._serial] for operand in t._operands]),
        )
        for i, t in enumerate(tensors)
    ]
    return Program(_native.program_build(steps))
