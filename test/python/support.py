"""Small programs, and ways to judge them."""

import numpy as np
import onnx
import psutil
import tensorsched as ts


def random(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def product(size=24):
    return ts.program(c=ts.input("a", (size, size)) @ ts.input("b", (size, size)))


def assert_is_product(module):
    size = module.inputs[0].shape[0]
    a, b = random(2, size, size)
    np.testing.assert_allclose(module(a, b), a @ b, atol=1e-4)


def parse(graph):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21]>' + graph)


def helpers_alive():
    children = psutil.Process().children()
    return [child for child in children if child.name().startswith("tensorsched")]
