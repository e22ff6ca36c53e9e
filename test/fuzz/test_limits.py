"""Past each limit of docs/limits.md, a model is refused soon and in bounded memory."""

import os
import resource
import subprocess
from collections.abc import Callable

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from test.onnx.support import floats, graph, integers, make_model, node
from test.tools.support import Array, Shell

MIB = 1 << 20
X = {"x": floats(2)}
FOREVER = {"n": np.array(2**62)}
LONG = "v" * MIB


def looping(*nodes: onnx.NodeProto, result: str = "r", **constants: Array) -> onnx.ModelProto:
    ports = [("i", TensorProto.INT64), ("c", TensorProto.BOOL), ("v", TensorProto.FLOAT)]
    loop = node("Loop", "n,,x", body=graph(nodes, ports, f"c,{result}"))
    return make_model([loop], X, FOREVER | constants)


def calling(functions: list[onnx.FunctionProto], *nodes: onnx.NodeProto) -> onnx.ModelProto:
    model = make_model(nodes or [node(functions[0].name, "x")], X)
    model.functions.extend(functions)
    return model


def function(name: str, *nodes: onnx.NodeProto) -> onnx.FunctionProto:
    return helper.make_function("", name, ["x"], ["y"], nodes, [])


def doubling_calls() -> onnx.ModelProto:
    chain = [
        function(f"F{i}", node(f"F{i + 1}", "x", "t"), node(f"F{i + 1}", "t")) for i in range(30)
    ]
    return calling([*chain, helper.make_function("", "F30", ["x"], ["x"], [], [])])


def loop_with_many_unused_names() -> onnx.ModelProto:
    return looping(node("Split", "v", ",".join(f"u{i}" for i in range(40_000))), result="v")


def loop_that_reads_a_long_name() -> onnx.ModelProto:
    return looping(node("Shape", LONG, "r"), **{LONG: floats(1)})


def loop_that_evaluates_products() -> onnx.ModelProto:
    return looping(node("Conv", "w,k", "r"), w=floats(1, 1, 256), k=floats(1, 1, 128))


def loop_that_makes_tables() -> onnx.ModelProto:
    resize = node("Resize", "x,,,s", "r", mode="cubic")
    return looping(resize, s=integers(2**22))


def long_name_of_many_dimensions() -> onnx.ModelProto:
    model = make_model([node("Relu", LONG)], {})
    model.graph.input.append(helper.make_tensor_value_info(LONG, 1, [None] * 100_000))
    return model


def many_attributes() -> onnx.ModelProto:
    return make_model([node("Relu", "x", **{f"a{i}": 0 for i in range(257)})], X)


def many_defaults() -> onnx.ModelProto:
    called = function("F", node("Relu", "x"))
    called.attribute_proto.extend(helper.make_attribute(f"a{i}", 0) for i in range(257))
    return calling([called])


def recursion() -> onnx.ModelProto:
    return calling([function("F", node("F", "x"))])


def long_recurrence() -> onnx.ModelProto:
    model = make_model([node("RNN", "s,w,w", hidden_size=1)], {}, {"w": floats(1, 1, 1)})
    model.graph.input.append(helper.make_tensor_value_info("s", 1, [2**40, 1, 1]))
    return model


def assert_refused_within(command: Shell, words: str, seconds: int, mebibytes: int) -> None:
    """Seconds of the processor do not depend on what else the machine does."""
    log = command.directory / "log"
    with log.open("wb") as output:
        arguments = [command.program, "check", "m.onnx"]
        child = subprocess.Popen(arguments, cwd=command.directory, stdout=output, stderr=output)
    resource.prlimit(child.pid, resource.RLIMIT_CPU, (seconds, seconds))
    resource.prlimit(child.pid, resource.RLIMIT_DATA, (mebibytes * MIB, mebibytes * MIB))
    assert child.wait() == 1
    assert words in log.read_text()


SLOW = pytest.mark.skipif("TENSORSCHED_SLOW_LIMITS" not in os.environ, reason="it takes seconds")
SPENT = "takes over 2 GiB beyond its weights"


@pytest.mark.parametrize(
    ("make", "words", "seconds", "mebibytes"),
    [
        (long_name_of_many_dimensions, "100000 dimensions, and the limit is 12", 2, 100),
        (many_attributes, "257 attributes, and the limit is 256", 2, 100),
        (many_defaults, "257 attributes, and the limit is 256", 2, 100),
        (recursion, "nested over 32 deep", 2, 100),
        (long_recurrence, "over 250000 nodes", 2, 100),
        (doubling_calls, "over 250000 nodes", 5, 500),
        (loop_that_reads_a_long_name, SPENT, 5, 100),
        pytest.param(loop_with_many_unused_names, SPENT, 20, 2500, marks=SLOW),
        pytest.param(loop_that_evaluates_products, SPENT, 20, 100, marks=SLOW),
        pytest.param(loop_that_makes_tables, SPENT, 20, 3500, marks=SLOW),
    ],
)
def test_a_small_model_that_asks_for_too_much_is_refused(
    command: Shell, make: Callable[[], onnx.ModelProto], words: str, seconds: int, mebibytes: int
) -> None:
    (command.directory / "m.onnx").write_bytes(make().SerializeToString())
    assert_refused_within(command, words, seconds, mebibytes)
