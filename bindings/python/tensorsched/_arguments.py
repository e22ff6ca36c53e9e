"""Checks of arguments that C would silently truncate."""

import operator
import os
from typing import SupportsIndex, TypeAlias

from .errors import InvalidError

Path: TypeAlias = str | os.PathLike[str]


def whole(name: str, value: SupportsIndex, least: int, most: int = 2**63 - 1) -> int:
    if not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} must be an integer, and is {value!r}")
    number = operator.index(value)
    if not least <= number <= most:
        raise InvalidError(f"{name} must lie between {least} and {most}, and is {number}")
    return number


def count(name: str, value: int | None) -> int:
    """A count of threads or processes, for which the library takes 0 as the default."""
    return 0 if value is None else whole(name, value, 1, 2**31 - 1)


def encode(text: str) -> bytes:
    """Undoes the way in which the extension decodes a name."""
    if "\0" in text:
        raise InvalidError(f"the name {text!r} has a null character")
    return text.encode(errors="surrogateescape")
