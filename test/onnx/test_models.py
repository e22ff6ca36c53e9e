"""Whole models, written as exporters write them, match ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from test.onnx.support import Trial, assert_close, floats, integers, make_model, node
from test.tools.cpus import on_x86
from test.tools.support import Array


class Network:
    """Collects layers with random weights."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Array] = {}

    def add(self, operator: str, *inputs: str | Array, **attributes: object) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = f"/{len(self.nodes)}/{operator}_output_0"
        self.nodes.append(node(operator, ",".join(names), output, **attributes))
        return output

    def constant(self, x: Array) -> str:
        name = f"weight.{len(self.constants)}"
        self.constants[name] = x
        return name

    def random(self, *shape: int) -> Array:
        return floats(*shape, seed=len(self.nodes)) / 3

    def conv_norm(self, x: str, into: int, out: int, size: int, stride: int = 1) -> str:
        weights = self.random(out, into, size, size)
        y = self.add("Conv", x, weights, pads=[size // 2] * 4, strides=[stride] * 2)
        scale, bias, mean, variance = self.random(4, out)
        return self.add("BatchNormalization", y, scale, bias, mean, variance**2 + 0.5)

    def block(self, x: str, into: int, out: int) -> str:
        stride = out // into
        y = self.add("Relu", self.conv_norm(x, into, out, 3, stride))
        y = self.conv_norm(y, out, out, 3)
        shortcut = x if into == out else self.conv_norm(x, into, out, 1, stride)
        return self.add("Relu", self.add("Add", y, shortcut))

    def flatten(self, x: str, style: str) -> str:
        if style == "flatten":
            return self.add("Flatten", self.add("GlobalAveragePool", x))
        pooled = self.add("ReduceMean", x, integers(-1, -2))
        if style == "reshape":
            return self.add("Reshape", pooled, integers(-1, 16), allowzero=1)
        batch = self.add("Gather", self.add("Shape", pooled), self.add("Constant", value_int=0))
        extents = self.add(
            "Concat", self.add("Unsqueeze", batch, integers(0)), integers(-1), axis=0
        )
        return self.add("Reshape", pooled, extents)


@pytest.mark.parametrize("style", ["flatten", "reshape", "view"])
def test_a_resnet_with_an_open_batch_becomes_one_kernel_a_layer(trial: Trial, style: str) -> None:
    net = Network()
    x = net.add("Relu", net.conv_norm("x", 3, 8, 7, 2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    x = net.block(net.block(x, 8, 8), 8, 16)
    y = net.add("Gemm", net.flatten(x, style), net.random(10, 16), net.random(10), transB=1)
    inputs = {"x": floats(2, 3, 30, 30)}
    model = make_model(net.nodes, inputs, net.constants, [y])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    convolutions, pools, dense = 6, 2, 1
    kernels = trial.compare(model, inputs, "--dim", "batch=2", "--no-superopt")
    assert kernels == convolutions + pools + dense
    assert trial.compare(model, inputs, "--dim", "batch=2") <= kernels


def test_a_mobile_block_with_channel_last_inputs_and_a_shuffle(trial: Trial) -> None:
    net = Network()
    x = net.conv_norm(net.add("Transpose", "x", perm=[0, 3, 1, 2]), 3, 12, 3)
    x = net.add("Mul", x, net.add("Sigmoid", x))
    groups = net.add("Reshape", x, integers(1, 3, 4, 6, 6))
    x = net.add(
        "Reshape", net.add("Transpose", groups, perm=[0, 2, 1, 3, 4]), integers(0, 12, 6, 6)
    )
    x = net.add("Conv", x, net.random(12, 1, 3, 3), group=12, pads=[1] * 4)
    gate = net.add("Conv", net.add("GlobalMaxPool", x), net.random(12, 12, 1, 1))
    joined = net.add("Concat", net.add("Mul", x, net.add("Tanh", gate)), x, axis=1)
    y = net.add("MatMul", net.add("Flatten", joined), net.random(24 * 36, 5))
    inputs = {"x": floats(1, 6, 6, 3)}
    trial.compare(make_model(net.nodes, inputs, net.constants, [y, joined]), inputs)


@pytest.mark.parametrize(
    ("target", "element", "batch"),
    [("host", "f4", 3), on_x86("x86-64-v3", "f2", 2), on_x86("x86-64", "f4", 2)],
)
def test_groups_and_a_gate_on_odd_sizes(
    trial: Trial, target: str, element: str, batch: int
) -> None:
    net = Network()
    x = net.add("Relu", net.add("Conv", "x", net.random(20, 3, 5, 5), strides=[2, 2]))
    y = net.add("Conv", x, net.random(20, 4, 3, 3), net.random(20), group=5, pads=[1] * 4)
    gate = net.add("Conv", net.add("GlobalAveragePool", y), net.random(20, 20, 1, 1))
    z = net.add("Add", net.add("Mul", y, net.add("Sigmoid", gate)), x)
    inputs = {"x": floats(batch, 3, 17, 23).astype(element), "unused": floats(2)}
    constants = {name: weights.astype(element) for name, weights in net.constants.items()}
    trial.compare(make_model(net.nodes, inputs, constants, [z, y]), inputs, f"--target={target}")


def test_a_long_elementwise_chain_keeps_its_schedules(trial: Trial) -> None:
    net, x = Network(), "x"
    for _ in range(500):
        x = net.add("LeakyRelu", net.add("Max", x, x), alpha=0.999)
    inputs = {"x": floats(9, 50)}
    assert trial.compare(make_model(net.nodes, inputs, outputs=[x]), inputs) < 50


def test_the_old_zoos_resnet_has_a_kernel_a_layer(trial: Trial) -> None:
    folder = Path(onnx.__file__).parent / "backend/test/data/light"
    model = onnx.load(folder / "light_resnet50.onnx")
    del model.graph.node[-1]  # The softmax of equal logits would hide any error in them.
    model.graph.output[0].name = model.graph.node[-1].output[0]
    convolutions, pools, dense = 53, 2, 1
    kernels = trial.compare(model, {"gpu_0/data_0": floats(1, 3, 224, 224)}, "--fusion=greedy")
    assert kernels == convolutions + pools + dense


def test_initializers_in_typed_fields_keep_their_values(trial: Trial) -> None:
    types = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
    arrays = {name: np.array([-3, 0, 77]).astype(name) for name in types}
    model = make_model([], {}, outputs=types)
    for name, x in arrays.items():
        code = helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.initializer.append(helper.make_tensor(name, code, x.shape, x.tolist()))
    trial.save(model)
    trial.tune()
    assert_close(trial.run({}), list(arrays.values()))


def test_odd_names_unsorted_nodes_and_initializers_listed_as_inputs(trial: Trial) -> None:
    name, weight = 'вход "%s"\\ 图', "w\n%n"
    inputs, constants = {name: floats(3)}, {weight: floats(3, seed=1)}
    nodes = [node("Neg", "é", "y"), node("Mul", f"{name},{weight}", "é")]
    model = make_model(nodes, inputs | constants, constants, ["y", name, "é"])
    trial.compare(model, inputs)


def test_what_no_output_needs_is_ignored(trial: Trial) -> None:
    inputs = {"x": floats(3)}
    model = make_model([node("Relu", "x"), node("NonZero", "x", "unused")], inputs)
    model.graph.initializer.append(numpy_helper.from_array(np.array(["text"]), "labels"))
    trial.compare(model, inputs)


def test_an_open_dimension_with_no_name_goes_by_its_place(trial: Trial) -> None:
    inputs = {"x": floats(2, 5)}
    model = make_model([node("Relu", "x")], inputs)
    model.graph.input[0].type.tensor_type.shape.dim[1].Clear()
    trial.save(model)
    assert "--dim x:1=1" in trial.refusal()
    trial.compare(model, inputs, "--dim", "x:1=5")


def test_a_very_deep_graph_of_views_is_one_copy(trial: Trial) -> None:
    depth, x = 20001, floats(2, 3)
    nodes = [node("Transpose", str(i), str(i + 1)) for i in range(depth)]
    trial.save(make_model(nodes, {"0": x}, outputs=[str(depth)]))
    assert trial.tune() == 1
    assert_close(trial.run({"0": x}), [x.T])
