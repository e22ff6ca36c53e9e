"""Tunes on the Ray cluster that is running, or on that of RAY_ADDRESS."""

import numpy as np
import ray
import tensorsched as ts
from tensorsched.ray import RayMeasurer

ray.init(address="auto")
product = ts.input("a", (128, 128)) @ ts.input("b", (128, 128))
module = ts.tune(ts.program(c=product), trials=12, threads=1, measurer=RayMeasurer())

ones = np.ones((128, 128), np.float32)
np.testing.assert_array_equal(module(ones, ones), 128)
print(f"{module.kernels[0].seconds} s on a worker")
