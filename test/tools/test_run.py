"""`tensorsched run`, against NumPy."""

import io

import numpy as np
import pytest
from onnx import TensorProto, helper

from test.tools.support import Array, Shell, assert_is_layer, layer, model, random

TRANSPOSE = [helper.make_node("Transpose", ["x"], ["y"])]


def saved(array: Array, version: int = 1) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version=(version, 0))
    return stream.getvalue()


def test_a_module_is_right_on_any_thread_count(command: Shell) -> None:
    command.tune(layer(rows=301), "--trials=0", "--threads=3")
    assert command.json("run", "m.tsm", "--bench")["threads"] == 3
    for threads in [1, 2, 7]:
        assert_is_layer(command, f"--threads={threads}", rows=301)


def test_inputs_go_by_name_and_outputs_by_number(command: Shell) -> None:
    nodes = [helper.make_node("Sub", ["a", "a=b"], ["d"]), helper.make_node("Neg", ["a"], ["n"])]
    command.tune(model(nodes, {"a": [2, 5], "a=b": [5]}, ["n", "d"]))
    negated, difference = command.run({"a=b": random(5), "a": random(2, 5)})
    np.testing.assert_array_equal(negated, -random(2, 5))
    np.testing.assert_array_equal(difference, random(2, 5) - random(5))


def test_every_version_order_and_byte_order_is_read(command: Shell) -> None:
    command.tune(model(TRANSPOSE, {"x": [3, 19, 5]}))
    x = random(3, 19, 5)
    for version in [1, 2, 3]:
        for form in [x, np.asfortranarray(x), x.astype(">f4"), x.astype(">f4", order="F")]:
            (command.directory / "x.npy").write_bytes(saved(form, version))
            np.testing.assert_array_equal(command.outputs("--input=x=x.npy")[0], x.T, strict=True)


@pytest.mark.parametrize(
    "dtype", ["f2", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"]
)
def test_every_type_comes_back_as_it_went(command: Shell, dtype: str) -> None:
    x = (np.arange(15).reshape(3, 5) * 7).astype(dtype)
    command.tune(model(TRANSPOSE, {"x": [3, 5]}, element=helper.np_dtype_to_tensor_dtype(x.dtype)))
    (y,) = command.run({"x": x.astype(x.dtype.newbyteorder(">"))})
    np.testing.assert_array_equal(y, x.T, strict=True)


def test_bf16_travels_as_its_bits(command: Shell) -> None:
    command.tune(model(TRANSPOSE, {"x": [3, 5]}, element=TensorProto.BFLOAT16))
    bits = (random(3, 5).view(np.uint32) >> 16).astype(np.uint16)
    for form in [bits, bits.view("V2")]:
        np.testing.assert_array_equal(command.run({"x": form})[0], bits.T, strict=True)


@pytest.mark.parametrize("shape", [(), (1,), (0, 4)])
def test_scalars_and_empty_tensors_keep_their_shape(command: Shell, shape: tuple[int, ...]) -> None:
    command.tune(model([helper.make_node("Neg", ["x"], ["y"])], {"x": shape}))
    x = np.full(shape, 2, np.float32)
    np.testing.assert_array_equal(command.run({"x": x})[0], -x, strict=True)


def test_a_wrong_input_file_is_named_with_its_fault(command: Shell) -> None:
    command.tune(layer())
    good = saved(random(13, 37))
    faults = {
        saved(random(37, 13)): "shape [13,37], and the file holds [37,13]",
        saved(random(*[1] * 20)): "the file holds [1,1,",
        saved(np.zeros((13, 37))): "holds float64; save it as float32",
        saved(np.zeros((13, 37), np.complex64)): "'c8'",
        saved(np.zeros((13, 37), [("a", "f4")])): "records",
        good[:-1]: "truncated",
        good[:40]: "truncated",
        good[:7]: "truncated",
        b"1,2,3\n4,5,6\n": "not a .npy file",
        good.replace(b"NUMPY\x01", b"NUMPY\x04"): "version 4",
        good.replace(b"(13,", b"(-3,"): "malformed",
        good.replace(b"'shape'", b"'shade'"): "malformed",
        good.replace(b"'fortran_order': False,", b" " * 23): "malformed",
    }
    for contents, words in faults.items():
        (command.directory / "x.npy").write_bytes(contents)
        message = command.failure("run", "m.tsm", "--input=x=x.npy", "--output-dir=out")
        assert message.startswith("tensorsched: x.npy: ")
        assert words in message
    assert not (command.directory / "out").exists()


def test_missing_unknown_and_repeated_inputs_are_named(command: Shell) -> None:
    command.tune(layer())
    assert 'input "x" (f32[13,37]) is missing' in command.failure("run", "m.tsm")
    assert 'no input "z"; it has "x"' in command.failure("run", "m.tsm", "--input=z=z.npy")
    assert "twice" in command.failure("run", "m.tsm", "--input=x=a.npy", "--input=x=b.npy")


def test_bench_makes_up_missing_inputs_and_reports_a_median(command: Shell) -> None:
    command.tune(layer())
    result = command.json("run", "m.tsm", "--bench", "--threads=1", "--output-dir=.")
    assert 0 < result["min_ms"] <= result["median_ms"]
    assert result["runs"] >= 5
    assert 0 < np.load(command.directory / "0.npy").max() < 1000
