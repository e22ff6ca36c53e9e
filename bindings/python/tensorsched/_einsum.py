"""NumPy's einsum, as formulas."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce
from operator import mul
from string import ascii_letters

import numpy as np

from . import _reductions
from ._formulas import Operand, Tensor, compute, require_one_dtype, stored
from .errors import InvalidError

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


def _spell_out(equation: str, operands: Sequence[Tensor]) -> tuple[list[str], str]:
    """A letter for each axis of each operand, and of the result."""
    text = equation.replace(" ", "")
    if not re.fullmatch(f"{_TERM}(?:,{_TERM})*(?:->{_TERM})?", text):
        raise InvalidError(f'"{equation}" is no equation such as "ik,kj->ij"')
    left, arrow, result = text.partition("->")
    terms = left.split(",")
    if len(terms) != len(operands):
        raise InvalidError(f'"{equation}" has {len(terms)} terms, for {len(operands)} operands')
    spare, dots = "".join(c for c in ascii_letters if c not in text), ""
    for i, (term, x) in enumerate(zip(terms, operands, strict=True)):
        hidden = len(x.shape) - len(term.replace("...", ""))
        if hidden < 0 or (hidden and "..." not in term):
            raise InvalidError(f'"{term}" in "{equation}" does not fit the shape {x.shape}')
        own = spare[len(spare) - hidden :]
        terms[i], dots = term.replace("...", own), max(dots, own, key=len)
    if not arrow:
        result = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    result = result.replace("...", dots)
    if len(set(result)) < len(result) or not set(dots) <= set(result) <= set("".join(terms)):
        raise InvalidError(f'the result of "{equation}" repeats, invents or omits an axis')
    return terms, result


def _extents(terms: Sequence[str], operands: Sequence[Tensor]) -> dict[str, int]:
    extents: dict[str, int] = {}
    for term, x in zip(terms, operands, strict=True):
        for letter, extent in zip(term, x.shape, strict=True):
            # An extent of 1 broadcasts between operands, and not along a diagonal of one.
            first = x.shape[term.index(letter)]
            if first != extent:
                raise InvalidError(f"an axis is both {first} and {extent} long in {x.shape}")
            known = extents.get(letter, 1)
            if 1 not in (known, extent) and known != extent:
                shapes = " and ".join(str(x.shape) for x in operands)
                raise InvalidError(f"an axis is both {known} and {extent} long in {shapes}")
            extents[letter] = known if extent == 1 else extent
    return extents


def _contract(factors: list[tuple[str, Tensor]], result: str, extents: dict[str, int]) -> Tensor:
    summed = list(dict.fromkeys(c for term, _ in factors for c in term if c not in result))
    dtype = factors[0][1].dtype
    # As in a matmul, halves are multiplied in f32.
    working = np.float32 if dtype.itemsize == 2 and dtype.kind not in "iu" else dtype

    def product(*axes: Tensor) -> Tensor:
        axis = dict(zip([*result, *summed], axes, strict=True))
        elements = [
            x[tuple(0 if n == 1 else axis[c] for c, n in zip(term, x.shape, strict=True))]
            for term, x in factors
        ]
        return reduce(mul, [element.astype(working) for element in elements])

    def element(*axes: Tensor) -> Tensor:
        if not summed:
            return product(*axes).astype(dtype)
        total = _reductions.sum([extents[c] for c in summed], lambda *terms: product(*axes, *terms))
        return total.astype(dtype)

    return compute([extents[c] for c in result], element)


def einsum(equation: str, *operands: Operand) -> Tensor:
    """NumPy's einsum. Three or more operands are contracted in the order that NumPy finds best."""
    tensors = [stored(x) for x in operands]
    require_one_dtype(*tensors)
    terms, result = _spell_out(equation, tensors)
    extents = _extents(terms, tensors)
    factors = list(zip(terms, tensors, strict=True))
    if len(factors) > 2:
        stand_ins = [np.broadcast_to(0.0, x.shape) for x in tensors]
        spelled = f"{','.join(terms)}->{result}"
        path, _ = np.einsum_path(spelled, *stand_ins, optimize=("greedy", 2**40))
        for places in path[1:-1]:
            chosen = [factors.pop(place) for place in sorted(places, reverse=True)][::-1]
            needed = result + "".join(term for term, _ in factors)
            kept = "".join(dict.fromkeys(c for term, _ in chosen for c in term if c in needed))
            factors.append((kept, _contract(chosen, kept, extents)))
    return _contract(factors, result, extents)
