"""Imports and runs a model in this process, which is quick, and takes types that .npy lacks."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, c_char, c_char_p, c_double, c_int32, c_int64, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from test.tools.support import Array

# By ts_type.
TYPES = [
    None,
    "f4",
    "f8",
    "f2",
    ml_dtypes.bfloat16,
    *["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"],
]
NO_TRIALS = -1


class RefusedError(Exception):
    pass


class Error(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("status", c_int32), ("message", c_char * 1016))


class TensorInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("type", c_int32),
        ("name", c_char_p),
        ("shape", POINTER(c_int64)),
        ("bytes", c_int64),
        ("rank", c_uint32),
    )


class TuneOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("threads", c_uint32),
        ("target", c_char_p),
        ("seconds", c_double),
        ("trials", c_int64),
        ("rest", c_int64 * 16),
    )


class KernelInfo(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("checked", c_uint32), ("name", c_char_p), ("trace", c_char_p))


def pointers(arrays: Sequence[Array]) -> Any:
    return (c_void_p * len(arrays))(*(each.ctypes.data for each in arrays))


class Library:
    def __init__(self, build: Path) -> None:
        self.c = ctypes.CDLL(str(build / "lib/libtensorsched.so"))
        self.c.ts_program_output.restype = POINTER(TensorInfo)
        self.c.ts_module_output.restype = POINTER(TensorInfo)
        self.c.ts_module_kernel.restype = POINTER(KernelInfo)
        self.c.ts_module_workspace_size.restype = ctypes.c_size_t

    def call(self, name: str, *arguments: Any) -> None:
        error = Error()
        if getattr(self.c, name)(*arguments, ctypes.byref(error)):
            raise RefusedError(error.message.decode(errors="replace"))

    def interpret(self, path: Path, inputs: Sequence[Array]) -> list[Array]:
        return self.evaluate(path, inputs, lambda *given: self.call("ts_program_interpret", *given))

    def compile_and_run(self, path: Path, inputs: Sequence[Array]) -> list[Array]:
        return self.evaluate(path, inputs, self.run_untuned)

    def run_untuned(self, program: c_void_p, inputs: Any, outputs: Any) -> None:
        module = c_void_p()
        options = TuneOptions(ctypes.sizeof(TuneOptions), trials=NO_TRIALS)
        self.call("ts_tune", program, ctypes.byref(options), ctypes.byref(module))
        with ExitStack() as stack:
            stack.callback(self.c.ts_module_destroy, module)
            for i in range(self.c.ts_module_kernel_count(module)):
                kernel = self.c.ts_module_kernel(module, i).contents
                assert kernel.trace, f"{kernel.name} lost its analytic start"
            workspace = ctypes.create_string_buffer(self.c.ts_module_workspace_size(module, None))
            self.call("ts_module_run", module, inputs, outputs, workspace, None)

    def evaluate(
        self, path: Path, inputs: Sequence[Array], run: Callable[..., None]
    ) -> list[Array]:
        program = c_void_p()
        self.call("ts_onnx_import", bytes(path), None, ctypes.byref(program))
        with ExitStack() as stack:
            stack.callback(self.c.ts_program_destroy, program)
            count = self.c.ts_program_output_count(program)
            infos = [self.c.ts_program_output(program, i).contents for i in range(count)]
            outputs = [np.empty(info.shape[: info.rank], TYPES[info.type]) for info in infos]
            dense = [np.array(each, order="C") for each in inputs]
            run(program, pointers(dense), pointers(outputs))
            return outputs

    def run_sized(
        self, module: c_void_p, sizes: Sequence[int], inputs: Sequence[Array]
    ) -> list[Array]:
        """The workspace starts as NaNs, which would show any element that was wrongly skipped."""
        sized = c_void_p()
        values = (c_int64 * len(sizes))(*sizes)
        self.call("ts_module_for_sizes", module, values, ctypes.byref(sized))
        count = self.c.ts_module_output_count(sized)
        infos = [self.c.ts_module_output(sized, i).contents for i in range(count)]
        outputs = [np.empty(info.shape[: info.rank], TYPES[info.type]) for info in infos]
        workspace = np.full(self.c.ts_module_workspace_size(module, None), 0xFF, np.uint8)
        room = c_void_p(workspace.ctypes.data)
        self.call("ts_module_run", sized, pointers(inputs), pointers(outputs), room, None)
        return outputs

    @contextmanager
    def load(self, path: Path) -> Iterator[c_void_p]:
        module = c_void_p()
        self.call("ts_module_load", bytes(path), ctypes.byref(module))
        try:
            yield module
        finally:
            self.c.ts_module_destroy(module)
