"""The part of the C builder that the benchmarks call."""

import ctypes
from collections.abc import Sequence
from ctypes import c_double, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

from bench.models import Array, Shape
from bench.runtime import checked

_F32, _I64 = 1, 8
_SQRT, _ADD = 7, 64
_BINARY = {"+": _ADD, "-": 65, "*": 66, "&": 72, "<": 77, "<=": 78}


def _listed(kind: type[c_int32 | c_int64], items: Sequence[int]) -> tuple[int, object]:
    return len(items), (kind * len(items))(*items)


class Builder:
    """Tensors and expressions are numbers, as in C. All tensors are float32."""

    def __init__(self, build: Path) -> None:
        self._library = ctypes.CDLL(str(build / "lib/libtensorsched.so"))
        self._library.ts_builder_create.restype = c_void_p
        self._builder = c_void_p(self._library.ts_builder_create())

    def _call(self, name: str, *arguments: object) -> int:
        return int(getattr(self._library, f"ts_{name}")(self._builder, *arguments))

    def input(self, name: str, shape: Shape) -> int:
        return self._call("input", name.encode(), _F32, *_listed(c_int64, shape))

    def constant(self, name: str, values: Array) -> int:
        shape = _listed(c_int64, values.shape)
        return self._call("constant", name.encode(), _F32, *shape, values.tobytes())

    def axes(self, *extents: int) -> list[int]:
        return [self._call("axis", c_int64(extent)) for extent in extents]

    def index(self, value: int) -> int:
        return self._call("int", _I64, c_int64(value))

    def at(self, tensor: int, *indices: int) -> int:
        return self._call("load", tensor, *_listed(c_int32, indices))

    def apply(self, x: int, operation: str, y: int) -> int:
        return self._call("binary", _BINARY[operation], x, y)

    def sqrt(self, x: int) -> int:
        return self._call("unary", _SQRT, x)

    def zero_unless(self, condition: int, x: int) -> int:
        return self._call("select", condition, x, self._call("float", _F32, c_double(0)))

    def sum(self, x: int, *axes: int) -> int:
        return self._call("reduce", _ADD, x, *_listed(c_int32, axes))

    def compute(self, x: int, *axes: int) -> int:
        return self._call("compute", x, *_listed(c_int32, axes))

    def save(self, output: int, path: Path) -> None:
        """Ends the builder, and writes the program for `tensorsched tune`."""
        ts, program, data, size = self._library, c_void_p(), c_void_p(), c_size_t()
        self._call("output", b"output", output)
        checked(ts.ts_builder_finish, self._builder, ctypes.byref(program))()
        try:
            checked(ts.ts_program_serialize, program, ctypes.byref(data), ctypes.byref(size))()
            path.write_bytes(ctypes.string_at(data, size.value))
        finally:
            ts.ts_free(data)
            ts.ts_program_destroy(program)
