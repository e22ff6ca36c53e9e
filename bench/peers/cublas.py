"""cuBLAS, loaded at run time from the system or from NVIDIA's Python package."""

import ctypes
import sys
from contextlib import ExitStack
from ctypes import byref, c_float, c_size_t, c_void_p
from pathlib import Path

from bench.driver import CudaError, Gpu

NAME = "cuBLAS"

# As in cublas_api.h and library_types.h. This way of computing rounds no factor to TF32.
_TYPES = {"float32": 0, "float16": 2}
_AS_IT_IS, _COMPUTE_32F, _DEFAULT_ALGORITHM = 0, 68, -1
_WORKSPACE_BYTES = 32 << 20


def _load() -> ctypes.CDLL:
    names = ["libcublas.so.13", "libcublas.so.12"]
    places = [(Path(folder), "nvidia/*/lib") for folder in sys.path]
    places.append((Path("/usr/local"), "cuda/lib*"))
    files = [str(f) for root, under in places for n in names for f in root.glob(f"{under}/{n}")]
    for name in names + files:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    raise CudaError(f"cannot load {' or '.join(names)}; put its folder in LD_LIBRARY_PATH")


class Cublas:
    """A handle on the GPU's stream, with a workspace, so that its calls can be captured."""

    def __init__(self, owner: ExitStack, gpu: Gpu) -> None:
        self._library, self._handle = _load(), c_void_p()
        workspace = gpu.allocate(owner, _WORKSPACE_BYTES)
        self._call("cublasCreate_v2", byref(self._handle))
        owner.callback(self._call, "cublasDestroy_v2", self._handle)
        self._call("cublasSetStream_v2", self._handle, gpu.stream)
        self._call("cublasSetWorkspace_v2", self._handle, workspace, c_size_t(_WORKSPACE_BYTES))

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise CudaError(f"{name} gave the status {status}")

    def multiply(
        self, dtype: str, shape: tuple[int, int, int], x: c_void_p, w: c_void_p, y: c_void_p
    ) -> None:
        """y = x w in row-major order, which is y = w x in cuBLAS's own. Sums are f32."""
        (m, k, n), kind = shape, _TYPES[dtype]
        factors = (byref(c_float(1)), w, kind, n, x, kind, k)
        result = (byref(c_float(0)), y, kind, n)
        form = (_AS_IT_IS, _AS_IT_IS, n, m, k)
        how = (_COMPUTE_32F, _DEFAULT_ALGORITHM)
        self._call("cublasGemmEx", self._handle, *form, *factors, *result, *how)
