"""OpenBLAS's sgemm, and its sgemv for a single row, on a model that is one MatMul."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from pathlib import Path

from bench.models import Array
from bench.peers.operation import Operation

NAME = "OpenBLAS"
_PACKAGE = metadata.distribution("scipy-openblas32")
VERSION = _PACKAGE.version

_ROW_MAJOR, _PLAIN, _TRANSPOSED = 101, 111, 112


def takes(operation: Operation) -> bool:
    return operation.operators == ["MatMul"]


def _product(blas: ctypes.CDLL, left: Array, right: Array, y: Array) -> Callable[[], None]:
    (m, k), n = left.shape, right.shape[1]
    a, b, c = (ctypes.c_void_p(each.ctypes.data) for each in (left, right, y))
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    if m == 1:
        vector = (_ROW_MAJOR, _TRANSPOSED, k, n, one, b, n, a, 1, zero, c, 1)
        return partial(blas.scipy_cblas_sgemv, *vector)
    matrix = (_ROW_MAJOR, _PLAIN, _PLAIN, m, n, k, one, a, k, b, n, zero, c, n)
    return partial(blas.scipy_cblas_sgemm, *matrix)


@contextmanager
def bind(
    path: Path, threads: int, inputs: Sequence[Array], y: Array
) -> Iterator[Callable[[], None]]:
    """Gives the call that computes y, in one product for each matrix of a batch."""
    blas = ctypes.CDLL(str(_PACKAGE.locate_file("scipy_openblas32/lib/libscipy_openblas.so")))
    blas.scipy_openblas_set_num_threads(threads)
    operands = [*inputs, *Operation.read(path).weights, y]
    stacks = [each.reshape(-1, *each.shape[-2:]) for each in operands]
    products = [_product(blas, *matrices) for matrices in zip(*stacks, strict=True)]

    def run() -> None:
        for product in products:
            product()

    yield run
