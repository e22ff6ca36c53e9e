"""Types of elements, the ports of a program, and what is said of a tensor that does not fit one."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from .errors import InvalidError, TensorError, UnsupportedError

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Tensors: TypeAlias = Mapping[str, Any] | Sequence[Any]
"""Objects with `__dlpack__`, by name or in order."""

BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
_INTEGERS = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
_TYPES: list[DType] = [*map(np.dtype, ("f4", "f8", "f2")), BFLOAT16, *map(np.dtype, _INTEGERS)]
TYPE_CODES: dict[DType, int] = {t: i for i, t in enumerate([*_TYPES, np.dtype(bool)], 1)}
"""The values of ts_type."""
_BY_CODE = {code: dtype for dtype, code in TYPE_CODES.items()}
_DEVICES = {2: "cuda", 4: "opencl", 7: "vulkan", 8: "metal", 10: "rocm", 13: "cuda", 14: "oneapi"}


class Port(NamedTuple):
    """An input or an output."""

    name: str
    dtype: DType
    shape: Shape


def port_of(raw: _native.Port) -> Port:
    return Port(raw[0], _BY_CODE[raw[1]], raw[2])


def dtype_of(given: DTypeLike) -> DType:
    """It takes a type of NumPy's or of PyTorch's, or its name."""
    dtype = np.dtype(str(given)[len("torch.") :] if str(given).startswith("torch.") else given)
    if dtype not in TYPE_CODES:
        raise UnsupportedError(f"the dtype {dtype} is none of {', '.join(map(str, TYPE_CODES))}")
    return dtype


def is_torch(tensor: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(tensor, torch.Tensor)


def to_numpy(tensor: Any) -> Array:
    """The same memory, where the tensor has any."""
    if not is_torch(tensor):
        is_foreign = hasattr(tensor, "__dlpack__") and not isinstance(tensor, np.ndarray)
        return np.from_dlpack(tensor) if is_foreign else np.asarray(tensor)
    torch = sys.modules["torch"]
    if tensor.dtype == torch.bfloat16:
        return np.from_dlpack(tensor.detach().view(torch.int16)).view(BFLOAT16)
    return np.from_dlpack(tensor.detach())


def to_torch(array: Array) -> Any:
    """The same memory."""
    torch = sys.modules["torch"]
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def in_order(given: Tensors, names: Sequence[str], role: str) -> list[Any]:
    """A new list with a tensor for each of the names."""
    if isinstance(given, list | tuple):
        if len(given) != len(names):
            raise InvalidError(f"there are {len(given)} {role}s, and there must be {_list(names)}")
        return list(given)
    if not isinstance(given, dict | Mapping):
        kind = type(given).__name__
        raise TensorError(f"give the {role}s as a dict by name or as a list, and not as {kind}")
    if len(given) == len(names):
        try:
            return [given[name] for name in names]
        except KeyError:
            pass
    for name in given:
        if name not in names:
            raise InvalidError(f'there is no {role} "{name}"; there must be {_list(names)}')
    raise InvalidError(f'{role} "{next(name for name in names if name not in given)}" is missing')


def _list(names: Sequence[str]) -> str:
    return f"{len(names)}: " + ", ".join(f'"{name}"' for name in names) if names else "none"


# ---- The extension calls these, off its quick path ----


def export_awkward(raw: _native.Port, role: str, tensor: Any) -> tuple[object, bool]:
    """A capsule for a tensor that gave none when first asked, and whether it holds bf16's bits."""
    port = port_of(raw)
    if isinstance(tensor, np.generic) and role == "input":
        tensor = np.asarray(tensor)
    if isinstance(tensor, np.ndarray):
        if tensor.dtype != port.dtype:
            _fail(port, role, f"has the dtype {tensor.dtype}, and must have {port.dtype}")
        if not tensor.flags.c_contiguous:
            _fail(port, role, f"has the strides {tensor.strides} in bytes{_DENSE}")
        is_bits = tensor.dtype == BFLOAT16
        return (tensor.view(np.uint16) if is_bits else tensor).__dlpack__(
            max_version=(1, 0)
        ), is_bits
    if not hasattr(tensor, "__dlpack__"):
        _fail(port, role, f"is a {type(tensor).__name__}, and must be a tensor with __dlpack__")
    if is_torch(tensor) and not tensor.is_cpu:
        _fail(port, role, f"is on the device {tensor.device}, and must be on the cpu")
    try:
        return tensor.__dlpack__(), False
    except Exception as cause:
        _fail(port, role, f"cannot be exported through DLPack: {cause}")


_DENSE = ", and must be dense and row-major; use numpy.ascontiguousarray or Tensor.contiguous"


def refuse(
    raw: _native.Port,
    role: str,
    tensor: object,
    fault: str,
    shape: Shape,
    strides: Shape,
    device: tuple[int, int],
) -> NoReturn:
    port = port_of(raw)
    place = f"{_DEVICES.get(device[0], f'of DLPack type {device[0]}')}:{device[1]}"
    faults = {
        "device": f"is on the device {place}, and must be on the cpu",
        "dtype": f"has the dtype {getattr(tensor, 'dtype', 'of another kind')}, "
        f"and must have {port.dtype}",
        "shape": f"has the shape {shape}, and must have {port.shape}",
        "strides": f"has the strides {strides} in elements{_DENSE}",
        "memory": "has no memory",
        "alignment": f"is not aligned to its elements of {port.dtype.itemsize} bytes",
        "read-only": "is read-only",
    }
    _fail(port, role, faults[fault])


def refuse_overlap(raw: _native.Port, role: str, other: str) -> NoReturn:
    _fail(port_of(raw), role, f'overlaps "{other}", and must have memory of its own')


def _fail(port: Port, role: str, fault: str) -> NoReturn:
    raise TensorError(f'{role} "{port.name}" {fault}')
