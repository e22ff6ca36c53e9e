"""Tensors and weights beyond 2 GiB. These run only with TENSORSCHED_SLOW=1 in the environment."""

import os
from dataclasses import replace

import numpy as np
import onnx
import pytest

from test.onnx.support import floats, make_model, node

pytestmark = pytest.mark.skipif(not os.environ.get("TENSORSCHED_SLOW"), reason="slow")


@pytest.fixture
def command(command):
    """Checking 2 GiB of results takes minutes on a busy machine, and more under an emulator."""
    return replace(command, timeout_seconds=3600)


@pytest.mark.on_every_target
def test_a_sum_is_right_past_element_two_to_the_31(trial):
    random = np.random.default_rng(0)
    shapes = {"a": (65537, 1), "b": (1, 32768)}
    inputs = {name: random.integers(-128, 128, shape, np.int8) for name, shape in shapes.items()}
    trial.save(make_model([node("Add", "a,b")], inputs))
    trial.tune()
    assert np.array_equal(trial.run(inputs)[0], inputs["a"] + inputs["b"])


def test_weights_may_exceed_2_gib(trial):
    shape, rows = (140_000, 4096), np.array([0, 131_073, 139_999])
    table = np.memmap(trial.folder / "table", np.float32, "w+", shape=shape)
    table[rows] = floats(len(rows), shape[1])
    table.flush()
    model = make_model([node("Gather", "table,rows")], {"rows": rows})
    weights = model.graph.initializer.add(
        name="table",
        dims=shape,
        data_type=onnx.TensorProto.FLOAT,
        data_location=onnx.TensorProto.EXTERNAL,
    )
    weights.external_data.add(key="location", value="table")
    trial.save(model)
    trial.tune()
    assert np.array_equal(trial.run({"rows": rows})[0], table[rows])
