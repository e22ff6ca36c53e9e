"""A faulty or unsupported model gets an error that names the file, the node and the cause."""

import numpy as np
import onnx
import pytest

from test.onnx.support import Trial, floats, integers, make_model, node

INPUTS = {"x": floats(1, 2, 4, 4), "open": integers(2, 16)}
CONSTANTS = {
    "w": floats(3, 2, 3, 3),
    "turned": floats(2, 1, 3, 3),
    "five": floats(5),
    "odd": integers(5, -1),
    "huge": integers(2**40, 2**40),
}


def model_of(*nodes: onnx.NodeProto, opset: int = 19) -> onnx.ModelProto:
    return make_model(nodes, INPUTS, CONSTANTS, opset=opset)


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (node("Det", "x"), 'the operator "Det" is not supported'),
        (node("Relu", "x", domain="com.example"), 'the domain "com.example" is not supported'),
        (node("Relu", "x", slope=1.0), 'the attribute "slope" is not supported'),
        (node("ReduceMax", "x", axes=[1]), 'the attribute "axes" is not supported in opset 19'),
        (node("Softmax", "x", axis=1.0), 'the attribute "axis" must be an integer'),
        (node("Softmax", "x", axis=4), "the axis 4 is out of range"),
        (node("Relu", "ghost"), 'nothing defines its input "ghost"'),
        (node("Add", "x,y"), "cycle"),
        (node("Add", "x"), "input number 1 is missing"),
        (node("Relu", "x,x"), "takes at most 1"),
        (node("Relu", "x", "y,w"), 'the value "w" is defined twice'),
        (node("Add", "x,five"), "[1, 2, 4, 4] and [5] do not broadcast"),
        (node("Add", "x,open"), "have f32 and i64"),
        (node("Exp", "open"), "i64"),
        (node("MatMul", "x,five"), "[5]"),
        (node("Gemm", "x,w"), "cannot be multiplied"),
        (node("Conv", "x,w,five"), "there are 3 output channels"),
        (node("Conv", "x,w", group=2), "groups"),
        (node("Conv", "x,w", strides=[0, 1]), "strides is [0, 1]"),
        (node("Conv", "x,w", pads=[1, 1]), "pads has 2 numbers"),
        (node("Conv", "x,w", kernel_shape=[2, 2]), "kernel_shape is [2, 2]"),
        (node("Conv", "x,w", dilations=[2, 1]), "spans 5 elements of axis 2"),
        (node("ConvTranspose", "x,w"), "weights [C, M / groups, ...]"),
        (node("ConvTranspose", "x,turned", pads=[3] * 4), "leave nothing of axis 2"),
        (node("LayerNormalization", "x,five"), "do not broadcast"),
        (node("MaxPool", "x"), '"kernel_shape" is missing'),
        (node("MaxUnpool", "x,x"), '"kernel_shape" is missing'),
        (node("Conv", "x,w", auto_pad="SAME"), 'auto_pad is "SAME", but must be one of "NOTSET"'),
        (node("BatchNormalization", "x,five,five,five,five"), "the channels need [2]"),
        (node("Reshape", "x,odd"), "[1, 2, 4, 4] cannot be reshaped to [5, -1]"),
        (node("Reshape", "x,open"), '"open" is known only at run time'),
        (node("Transpose", "x", perm=[0, 1, 1, 2]), "the axis 1 is listed twice"),
        (node("Concat", "x,w", axis=0), "cannot be joined along axis 0"),
        (node("Gather", "five,odd"), "the index 5 is out of range"),
        (node("ConstantOfShape", "huge"), "more elements than the limit"),
    ],
)
def test_a_faulty_node_is_named(trial: Trial, faulty: onnx.NodeProto, cause: str) -> None:
    faulty.name = "culprit"
    trial.save(model_of(faulty))
    message = trial.refusal()
    assert f'node "culprit" ({faulty.op_type}): ' in message
    assert cause in message


def test_a_node_with_no_name_goes_by_its_output(trial: Trial) -> None:
    trial.save(model_of(node("Det", "x", "scores"), node("Relu", "scores")))
    assert 'the Det node that makes "scores"' in trial.refusal()


def test_an_output_that_nothing_makes_is_named(trial: Trial) -> None:
    trial.save(model_of())
    assert 'nothing defines the output "y"' in trial.refusal()


@pytest.mark.parametrize("opset", [6, 1000])
def test_an_opset_out_of_range_is_named(trial: Trial, opset: int) -> None:
    trial.save(model_of(node("Relu", "x"), opset=opset))
    assert f"opset {opset} is not supported" in trial.refusal()


def test_an_initializer_of_the_wrong_size_is_named(trial: Trial) -> None:
    model = model_of(node("Conv", "x,w"))
    model.graph.initializer[0].raw_data = bytes(8)
    trial.save(model)
    assert 'initializer "w" holds 8 bytes, but its shape and type need 216' in trial.refusal()


def test_open_dimensions_and_sizes_must_pair_up(trial: Trial) -> None:
    model = model_of(node("Relu", "x"))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    trial.save(model)
    advice = 'input "x" has the open dimension "batch"; give it a size with --dim batch=1'
    assert advice in trial.refusal()
    message = trial.refusal("--dim", "batch=1", "--dim", "length=7")
    assert 'no input has an open dimension named "length"' in message


@pytest.mark.parametrize("contents", [b"", b"version https://example.com/spec\n", b"PK\x03\x04"])
def test_a_file_of_another_kind_is_refused(trial: Trial, contents: bytes) -> None:
    trial.path.write_bytes(contents)
    assert "not an ONNX model" in trial.refusal()


def test_a_truncated_file_is_refused_wherever_it_ends(trial: Trial) -> None:
    whole = model_of(node("Conv", "x,w")).SerializeToString()
    for size in [*range(1, len(whole), 37), *range(len(whole) - 7, len(whole))]:
        trial.path.write_bytes(whole[:size])
        assert "truncated" in trial.refusal()


def test_deeply_nested_graphs_do_not_exhaust_the_stack(trial: Trial) -> None:
    def header(field: int, size: int) -> bytes:
        """Of a message field, with the size in four bytes."""
        return bytes([field << 3 | 2, *(size >> at & 127 | 128 for at in (0, 7, 14)), size >> 21])

    fields = [7] + [1, 5, 6] * 20_000  # A model's graph; then a node, its attribute, its graph.
    nested = b"".join(header(field, 5 * (len(fields) - 1 - i)) for i, field in enumerate(fields))
    trial.path.write_bytes(nested)
    assert "names no opset" in trial.refusal()


def test_damaged_bytes_never_crash_the_import(trial: Trial) -> None:
    nodes = [node("Conv", "x,w", "a", pads=[1] * 4), node("Flatten", "a", "b"), node("Det", "b")]
    whole = np.frombuffer(model_of(*nodes).SerializeToString(), np.uint8)
    random = np.random.default_rng(0)
    for _ in range(60):
        damaged = whole.copy()
        damaged[random.integers(len(whole))] = random.integers(256)
        trial.path.write_bytes(damaged.tobytes())
        trial.refusal()
