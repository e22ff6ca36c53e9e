"""Tensors that are defined by formulas. Each records one call of the C builder, for later."""

from __future__ import annotations

import itertools
import operator
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NoReturn, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ._arguments import whole
from ._tensors import TYPE_CODES, DType, Shape, dtype_of, to_numpy
from .errors import InvalidError, TensorError

Operand: TypeAlias = "Tensor | float | np.generic | np.ndarray[Any, Any]"
Extents: TypeAlias = int | Sequence[int]

INDEX, BOOL = np.dtype(np.int64), np.dtype(bool)

UnaryOp = IntEnum(
    "UnaryOp",
    "NEG ABS NOT FLOOR CEIL ROUND SQRT EXP LOG TANH ERF SIN COS ATAN",
)
"""The values of ts_op with one operand."""
BinaryOp = IntEnum(
    "BinaryOp", "ADD SUB MUL DIV FLOOR_DIV FLOOR_MOD MIN MAX AND OR XOR EQ NE LT LE GT GE", start=64
)
"""Those with two."""


def _forward(op: BinaryOp) -> Callable[[Tensor, Operand], Tensor]:
    return lambda x, y: _binary(op, x, y)


def _reflected(op: BinaryOp) -> Callable[[Tensor, Operand], Tensor]:
    return lambda x, y: _binary(op, y, x)


@dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    """A tensor of a program. One of shape () may also be an element, or a formula of some axes.

    Operators work on both, and broadcast as NumPy's do. Operands have one dtype, which Python's
    numbers take on; only `astype` converts.
    """

    dtype: DType
    shape: Shape
    _call: str
    _code: int = 0
    _operands: tuple[Tensor, ...] = ()
    _numbers: tuple[int, ...] = ()
    _data: bytes = b""
    _name: str = ""
    _serial: int = field(default_factory=itertools.count().__next__)

    # Python would iterate by indexing without end, and NumPy would take a Tensor for an element.
    __iter__ = None
    __array_ufunc__ = None

    def __repr__(self) -> str:
        return f"<tensorsched.Tensor {self._name or self._call}: {self.dtype}{list(self.shape)}>"

    def __hash__(self) -> int:
        return self._serial

    def __copy__(self) -> Tensor:
        return self

    def __deepcopy__(self, memo: object) -> Tensor:
        return self

    def __reduce__(self) -> NoReturn:
        # Another process has given the same serial to another tensor, and would confuse the two.
        raise TypeError("a formula cannot be pickled; make a program of it, and pickle that")

    def __bool__(self) -> NoReturn:
        raise TypeError("a formula has no value yet; use where(), & and | for if, and and or")

    def __getitem__(self, indices: Tensor | int | tuple[Tensor | int, ...]) -> Tensor:
        """One element. Its indices must provably lie in range, given the `where`s around it."""
        indices = indices if isinstance(indices, tuple) else (indices,)
        if len(indices) != len(self.shape):
            raise IndexError(f"{self} needs {len(self.shape)} indices, and has {len(indices)}")
        if not is_stored(self):
            return self
        return Tensor(self.dtype, (), "load", 0, (self, *map(_index, indices, self.shape)))

    def astype(self, dtype: DTypeLike) -> Tensor:
        return _convert("cast", self, dtype_of(dtype))

    def view(self, dtype: DTypeLike) -> Tensor:
        """The same bits, as another type of the same size."""
        return _convert("reinterpret", self, dtype_of(dtype))

    def __neg__(self) -> Tensor:
        return _unary(UnaryOp.NEG, self)

    def __abs__(self) -> Tensor:
        return _unary(UnaryOp.ABS, self)

    def __invert__(self) -> Tensor:
        return _unary(UnaryOp.NOT, self)

    def __pow__(self, exponent: int) -> Tensor:
        times = whole("an exponent", exponent, 1, 16)
        return _elementwise(lambda x: _power(x, times), self)

    def __matmul__(self, other: Operand) -> Tensor:
        return matmul(self, other)

    def __rmatmul__(self, other: Operand) -> Tensor:
        return matmul(other, self)

    def __eq__(self, other: Operand) -> Tensor:  # type: ignore[override]
        return _binary(BinaryOp.EQ, self, other)

    def __ne__(self, other: Operand) -> Tensor:  # type: ignore[override]
        return _binary(BinaryOp.NE, self, other)

    __add__, __radd__ = _forward(BinaryOp.ADD), _reflected(BinaryOp.ADD)
    __sub__, __rsub__ = _forward(BinaryOp.SUB), _reflected(BinaryOp.SUB)
    __mul__, __rmul__ = _forward(BinaryOp.MUL), _reflected(BinaryOp.MUL)
    __truediv__, __rtruediv__ = _forward(BinaryOp.DIV), _reflected(BinaryOp.DIV)
    __floordiv__, __rfloordiv__ = _forward(BinaryOp.FLOOR_DIV), _reflected(BinaryOp.FLOOR_DIV)
    __mod__, __rmod__ = _forward(BinaryOp.FLOOR_MOD), _reflected(BinaryOp.FLOOR_MOD)
    __and__, __rand__ = _forward(BinaryOp.AND), _reflected(BinaryOp.AND)
    __or__, __ror__ = _forward(BinaryOp.OR), _reflected(BinaryOp.OR)
    __xor__, __rxor__ = _forward(BinaryOp.XOR), _reflected(BinaryOp.XOR)
    __lt__, __le__ = _forward(BinaryOp.LT), _forward(BinaryOp.LE)
    __gt__, __ge__ = _forward(BinaryOp.GT), _forward(BinaryOp.GE)


# ---- Tensors that have memory ----


def is_stored(tensor: Tensor) -> bool:
    return tensor._call in ("input", "constant", "compute", "matmul", "conv")


def shape_of(extents: Extents) -> Shape:
    listed = extents if isinstance(extents, Sequence) else [extents]
    return tuple(whole("an extent", extent, 0) for extent in listed)


def input(name: str, shape: Extents, dtype: DTypeLike = np.float32) -> Tensor:
    """A program's inputs are in the order of these calls."""
    kind, extents = dtype_of(dtype), shape_of(shape)
    return Tensor(kind, extents, "input", TYPE_CODES[kind], _numbers=extents, _name=name)


def constant(data: Any) -> Tensor:
    """Weights, which are copied now, and which tuning may repack."""
    array = to_numpy(data)
    kind = dtype_of(array.dtype)
    return Tensor(kind, array.shape, "constant", TYPE_CODES[kind], (), array.shape, array.tobytes())


def over_axes(extents: Extents, formula: Callable[..., Operand]) -> tuple[Tensor, ...]:
    """The formula's value on new axes, and then those axes."""
    axes = [Tensor(INDEX, (), "axis", _numbers=(extent,)) for extent in shape_of(extents)]
    (value,) = _tensors(formula(*axes))
    if value.shape:
        raise InvalidError(f"a formula must give one element, and gave {value}; index it")
    return value[()], *axes


def compute(shape: Extents, formula: Callable[..., Operand]) -> Tensor:
    """The tensor whose element at i, j, ... is `formula(i, j, ...)`."""
    operands = over_axes(shape, formula)
    return Tensor(operands[0].dtype, shape_of(shape), "compute", 0, operands)


def stored(x: Operand) -> Tensor:
    (tensor,) = _tensors(x)
    return tensor if is_stored(tensor) else compute((), lambda: tensor)


def matmul(x: Operand, y: Operand) -> Tensor:
    """NumPy's matmul, with its broadcasting."""
    a, b = stored(x), stored(y)
    require_one_dtype(a, b)
    if not a.shape or not b.shape or a.shape[-1] != b.shape[-2:][0]:
        raise InvalidError(f"cannot multiply the shapes {a.shape} and {b.shape}")
    columns = b.shape[-1:] if len(b.shape) > 1 else ()
    shape = _broadcast(a.shape[:-2], b.shape[:-2]) + a.shape[-2:-1] + columns
    return Tensor(a.dtype, shape, "matmul", 0, (a, b))


# ---- Elements ----


def _number(value: float, dtype: DType) -> Tensor:
    if dtype.kind not in "iub":
        return Tensor(dtype, (), "real", TYPE_CODES[dtype], _data=struct.pack("d", value))
    if not isinstance(value, int):
        raise TensorError(f"{value!r} is no {dtype}; convert the other operand with astype")
    least, most = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    bits = whole(f"a number of the dtype {dtype}", value, least, most)
    signed = bits - 2**64 if bits >= 2**63 else bits
    return Tensor(dtype, (), "integer", TYPE_CODES[dtype], _numbers=(signed,))


def _index(index: Tensor | int, extent: int) -> Tensor:
    if not isinstance(index, Tensor):
        if not isinstance(index, SupportsIndex):
            raise TensorError(f"an index must be one integer, and is {index!r}")
        if not -extent <= operator.index(index) < extent:
            raise IndexError(f"the index {index} is out of range for an extent of {extent}")
        return _number(operator.index(index) % extent, INDEX)
    if index.shape or index.dtype.kind not in "iu":
        raise TensorError(f"an index must be one integer, and is {index}")
    return index[()] if index.dtype == INDEX else index[()].astype(INDEX)


def _tensors(*operands: Operand) -> list[Tensor]:
    """Numbers take the dtype of the other operands, or else float32, int64 or bool."""
    values: list[Any] = [x.item() if isinstance(x, np.number) else x for x in operands]
    values = [x if isinstance(x, Tensor | int | float) else constant(x) for x in values]
    own = np.result_type(*[x for x in values if not isinstance(x, Tensor)], False)
    default = np.dtype(np.float32) if own.kind == "f" else own
    given = (x.dtype for x in [*values, *operands] if isinstance(x, Tensor | np.number))
    dtype = dtype_of(next(given, default))
    return [x if isinstance(x, Tensor) else _number(x, dtype) for x in values]


def require_one_dtype(*operands: Tensor) -> None:
    if len({x.dtype for x in operands}) > 1:
        dtypes = " and ".join(str(x.dtype) for x in operands)
        raise TensorError(f"the operands have the dtypes {dtypes}; convert with astype")


def _broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise InvalidError(
            f"cannot broadcast the shapes {' and '.join(map(str, shapes))}"
        ) from None


def _elementwise(formula: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    def element(x: Tensor, axes: Sequence[Tensor]) -> Tensor:
        own = zip(axes[len(axes) - len(x.shape) :], x.shape, strict=True)
        return x[tuple(0 if extent == 1 else axis for axis, extent in own)]

    def at(*axes: Tensor) -> Tensor:
        return formula(*(element(x, axes) for x in operands))

    shape = _broadcast(*(x.shape for x in operands))
    return compute(shape, at) if shape else at()


def _apply(call: str, code: int, dtype: DType, *operands: Tensor) -> Tensor:
    return _elementwise(lambda *elements: Tensor(dtype, (), call, code, elements), *operands)


def _convert(call: str, x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype == dtype else _apply(call, TYPE_CODES[dtype], dtype, x)


def _unary(op: UnaryOp, x: Operand) -> Tensor:
    (tensor,) = _tensors(x)
    return _apply("unary", op, tensor.dtype, tensor)


def _binary(op: BinaryOp, x: Operand, y: Operand) -> Tensor:
    a, b = _tensors(x, y)
    require_one_dtype(a, b)
    if op == BinaryOp.DIV and a.dtype.kind in "iub":
        raise TensorError(f"/ is for floats, and not {a.dtype}; use // or astype")
    return _apply("binary", op, BOOL if op >= BinaryOp.EQ else a.dtype, a, b)


def _power(x: Tensor, times: int) -> Tensor:
    return x if times == 1 else _power(x, times - 1) * x


def where(condition: Operand, then: Operand, otherwise: Operand) -> Tensor:
    """Only the chosen side is read, which is how padding is written."""
    a, b = _tensors(then, otherwise)
    require_one_dtype(a, b)
    return _apply("select", 0, a.dtype, *_tensors(condition), a, b)


def maximum(x: Operand, y: Operand) -> Tensor:
    return _binary(BinaryOp.MAX, x, y)


def minimum(x: Operand, y: Operand) -> Tensor:
    return _binary(BinaryOp.MIN, x, y)


def _function(op: UnaryOp) -> Callable[[Operand], Tensor]:
    return lambda x: _unary(op, x)


floor, ceil, rint = _function(UnaryOp.FLOOR), _function(UnaryOp.CEIL), _function(UnaryOp.ROUND)
sqrt, exp, log = _function(UnaryOp.SQRT), _function(UnaryOp.EXP), _function(UnaryOp.LOG)
tanh, erf = _function(UnaryOp.TANH), _function(UnaryOp.ERF)
sin, cos, atan = _function(UnaryOp.SIN), _function(UnaryOp.COS), _function(UnaryOp.ATAN)
