"""Tunes an ONNX model, saves it, and runs it: directly, and as an ONNX Backend."""

import numpy as np
import onnx
import tensorsched

model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 21]>
    scores (float[rows, 64] query, float[64, 96] keys) => (float[rows, 96] y) {
        products = MatMul(query, keys)
        y = Softmax(products)
    }""")  # or just the path of a file
tensorsched.tune(model, dims={"rows": 48}, trials=8, progress=True).save("scores.tsm")

module = tensorsched.load("scores.tsm")
inputs = {"query": np.ones((48, 64), np.float32), "keys": np.ones((64, 96), np.float32)}
(y,) = module.run(inputs)
np.testing.assert_allclose(y, 1 / 96, rtol=1e-6)

np.testing.assert_allclose(tensorsched.backend.prepare(model).run(inputs)[0], y)
print(module)
