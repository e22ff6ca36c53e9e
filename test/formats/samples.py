"""Where the samples are, and the numbers that they were made of."""

from pathlib import Path

import numpy as np

from test.tools.support import Array

SAMPLES = Path(__file__).parent / "version-1"


def pattern(*shape: int) -> Array:
    """Eighths, whose sums of products are exact in any order."""
    return ((np.arange(np.prod(shape)) * 7 % 11 - 5) / 8).astype(np.float32).reshape(shape)


def product_case() -> tuple[dict[str, Array], Array]:
    """The inputs of product.tsp, and its output."""
    x, w = pattern(64, 128), pattern(16, 128)
    return {"x": x.astype(np.float16), "w": w.astype(np.float16)}, x @ w.T
