"""PyTorch's own fused attention, for a model whose inputs are its queries, keys and values."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from bench.models import Array

NAME = "PyTorch's SDPA"
VERSION: str = torch.__version__


@contextmanager
def bind(_: Path, threads: int, inputs: Sequence[Array], y: Array) -> Iterator[Callable[[], None]]:
    """It cannot write into y, so its last result is copied there once the timing has ended."""
    torch.set_num_threads(threads)
    q, k, v = map(torch.from_numpy, inputs)
    last = torch.empty(0)

    def run() -> None:
        nonlocal last
        last = torch.nn.functional.scaled_dot_product_attention(
            q, k, v, enable_gqa=q.shape[1] != k.shape[1]
        )

    with torch.inference_mode():
        yield run
    y[...] = last.numpy()
