"""Writes kernels as lambdas and as an einsum, and tunes them."""

import numpy as np
import tensorsched as ts

m, k, n = 96, 128, 64
random = np.random.default_rng(0)
weights = random.standard_normal((k, n), np.float32)

x, w = ts.input("x", (m, k)), ts.constant(weights)
y = ts.compute((m, n), lambda i, j: ts.maximum(ts.sum(k, lambda r: x[i, r] * w[r, j]), 0))
gram = ts.einsum("ij,ik->jk", y, y) / m
program = ts.program(gram=gram)
print(program)

module = ts.tune(program, trials=8)
data = random.standard_normal((m, k), np.float32)
features = np.maximum(data @ weights, 0)
np.testing.assert_allclose(module(data), features.T @ features / m, rtol=1e-4)
