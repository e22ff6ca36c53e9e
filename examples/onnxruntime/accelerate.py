"""Runs a model in ONNX Runtime with the plugin and without: accelerate.py PLUGIN.so MODEL.onnx"""

import sys

import numpy as np
import onnxruntime

plugin, model = sys.argv[1:]
onnxruntime.register_execution_provider_library("tensorsched", plugin)
devices = [d for d in onnxruntime.get_ep_devices() if d.ep_vendor == "tensorsched"]

options = onnxruntime.SessionOptions()
options.add_provider_for_devices(devices, {"trials": "10", "database": "records.db"})
session = onnxruntime.InferenceSession(model, options)

random = np.random.default_rng(0)
inputs = {x.name: random.standard_normal(x.shape, np.float32) for x in session.get_inputs()}
expected = onnxruntime.InferenceSession(model).run(None, inputs)
for ours, theirs in zip(session.run(None, inputs), expected, strict=True):
    np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())
print("matches, through", session.get_providers()[0])
