"""ts_onnx_import_memory: a model whose bytes and weights the caller holds."""

import ctypes
from ctypes import CFUNCTYPE, c_char_p, c_int64, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest
from onnx.external_data_helper import set_external_data

from test.onnx.library import RefusedError, pointers
from test.onnx.support import floats, make_model, node

FindData = CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_uint64, c_uint64)
Report = CFUNCTYPE(None, c_void_p, c_int64, c_void_p)
X = floats(3, 3)


class Source(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("name", c_char_p),
        ("bytes", c_char_p),
        ("size", c_size_t),
        ("user", c_void_p),
        ("find_data", FindData),
        ("report", Report),
    )


def load(library, data, **fields):
    program = c_void_p()
    source = Source(ctypes.sizeof(Source), bytes=data, size=len(data or b""), **fields)
    library.call("ts_onnx_import_memory", ctypes.byref(source), None, ctypes.byref(program))
    return program


def with_external_weights():
    model = make_model([node("Add", "x,w")], {"x": X}, {"w": X})
    set_external_data(model.graph.initializer[0], "weights", offset=8)
    model.graph.initializer[0].ClearField("raw_data")
    return model.SerializeToString()


def test_the_caller_supplies_external_data_which_is_copied(library):
    held, asked = floats(11), []

    def find(_, location, offset, size):
        asked.append((location, offset, size))
        return held.ctypes.data + offset

    program = load(library, with_external_weights(), find_data=FindData(find))
    expected, y = X + held[2:].reshape(3, 3), np.empty_like(X)
    held.fill(np.nan)
    library.call("ts_program_interpret", program, pointers([X]), pointers([y]))
    library.c.ts_program_destroy(program)
    np.testing.assert_array_equal(y, expected)
    assert asked == [(b"weights", 8, 36)]


def test_each_problem_comes_with_its_nodes_position_in_the_file(library):
    nodes = [node("Det", "a", "y"), node("Neg", "x", "a"), node("NonZero", "x", "z")]
    model, positions = make_model(nodes, {"x": X}, outputs="yz"), []
    report = Report(lambda _, position, __: positions.append(position))
    with pytest.raises(RefusedError, match=r"^model: "):
        load(library, model.SerializeToString(), report=report)
    assert sorted(positions) == [0, 2]


@pytest.mark.parametrize(
    ("data", "fields", "message"),
    [
        (None, {}, "needs bytes"),
        (b"", {"name": b"net"}, "^net: .* empty"),
        (with_external_weights()[:30], {}, "^model: .* truncated"),
        (with_external_weights(), {}, '"w".* is outside a model that is in memory'),
        (with_external_weights(), {"find_data": FindData(lambda *_: None)}, '"w".* not found'),
    ],
    ids=["null", "empty", "truncated", "no finder", "not found"],
)
def test_what_is_missing_is_named(library, data, fields, message):
    with pytest.raises(RefusedError, match=message):
        load(library, data, **fields)
