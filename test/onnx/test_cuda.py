"""CUDA modules match ONNX Runtime in the emulator, and ptxas takes them without spilling."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from bench import catalog, ptxas
from test.onnx.support import Trial, assert_close, codes, floats, integers, make_model, node
from test.onnx.test_models import Network
from test.project.support import run

needs_ptxas = pytest.mark.skipif(not ptxas.PTXAS, reason="the CUDA toolkit is not installed")


def emulated(command, target="cuda-sm80"):
    return Trial(command, [f"--target={target}"], ["--emulate"])


def small_cnn():
    net = Network()
    x = net.add("Relu", net.conv_norm("x", 3, 16, 7, 2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    x = net.block(net.block(x, 16, 16), 16, 32)
    x = net.add("Conv", x, net.random(32, 1, 3, 3), group=32, pads=[1] * 4)
    x = net.add("Conv", x, net.random(32, 16, 3, 3), group=2, pads=[1] * 4)
    y = net.add("Gemm", net.flatten(x, "flatten"), net.random(10, 32), net.random(10), transB=1)
    inputs = {"x": floats(2, 3, 37, 41) / 30}
    return make_model(net.nodes, inputs, net.constants, [y]), inputs


def encoder(tokens, heads, width, hidden):
    """BERT's embedding and one of its layers."""
    net, size = Network(), heads * width

    def dense(x, into, out):
        return net.add("Add", net.add("MatMul", x, net.random(into, out) / 2), net.random(out))

    def norm(x):
        return net.add("LayerNormalization", x, net.random(size) + 1, net.random(size))

    def by_heads(x, order):
        split = net.add("Reshape", dense(x, size, size), integers(1, tokens, heads, width))
        return net.add("Transpose", split, perm=order)

    def number(x):
        return np.array(x, np.float32)

    x = norm(
        net.add("Add", net.add("Gather", net.random(50, size), "ids"), net.random(tokens, size))
    )
    scores = net.add("MatMul", by_heads(x, [0, 2, 1, 3]), by_heads(x, [0, 2, 3, 1]))
    shares = net.add("Softmax", net.add("Add", net.add("Div", scores, number(8)), "mask"))
    mixed = net.add("MatMul", shares, by_heads(x, [0, 2, 1, 3]))
    mixed = net.add("Transpose", mixed, perm=[0, 2, 1, 3])
    x = norm(net.add("Add", x, dense(net.add("Reshape", mixed, integers(1, -1, size)), size, size)))
    wide = dense(x, size, hidden)
    gate = net.add("Add", net.add("Erf", net.add("Div", wide, number(2**0.5))), number(1))
    gelu = net.add("Mul", net.add("Mul", wide, gate), number(0.5))
    y = norm(net.add("Add", x, dense(gelu, hidden, size)))
    mask = np.where(np.arange(tokens) < tokens - 3, 0, -10000).astype(np.float32)
    inputs = {"ids": np.arange(tokens).reshape(1, -1) * 7 % 50, "mask": mask}
    return make_model(net.nodes, inputs, net.constants, [y]), inputs


@pytest.mark.parametrize("make", [small_cnn, lambda: encoder(70, 3, 16, 96)], ids=["cnn", "bert"])
@pytest.mark.parametrize(
    ("target", "precision", "instruction", "error"),
    [
        ("cuda-sm80", "f32", "fma.rn.f32", 1e-5),
        ("cuda-sm90", "f16", "f32.f16.f16", 1e-2),
        ("cuda-sm90a", "f16", "f32.f16.f16", 1e-2),
        ("cuda-sm80", "--tf32", "f32.tf32.tf32", 1e-2),
        ("cuda-sm90", "--bf16", "f32.bf16.bf16", 5e-2),
    ],
)
def test_a_small_model_matches_in_each_precision(
    command, make, target, precision, instruction, error
):
    trial, (model, inputs) = emulated(command, target), make()
    trial.save(model)
    expected = onnxruntime.InferenceSession(trial.path).run(None, inputs)
    if precision == "f16":
        ptxas.in_halves(trial.path, trial.folder).replace(trial.path)
        inputs = {name: x.astype("f2") if x.dtype == "f4" else x for name, x in inputs.items()}
    trial.tune(*[precision] * precision.startswith("--"))
    assert_close([y.astype(np.float32) for y in trial.run(inputs)], expected, error)
    assert instruction in trial.assembly()
    assert ("mma." in trial.assembly()) == (precision != "f32")


@pytest.mark.parametrize("left", [np.uint8, np.int8])
def test_tensor_cores_multiply_bytes_exactly(command, left):
    trial, inputs = emulated(command), {"x": codes(left, 37, 150)}
    constants = {"w": codes(np.int8, 150, 29), "zero": np.array(5, left)}
    trial.save(make_model([node("MatMulInteger", "x,w,zero")], inputs, constants))
    trial.tune()
    assert_close(trial.run(inputs), [(inputs["x"].astype(np.int32) - 5) @ constants["w"]])
    assert "mma.sync.aligned.m16n8k32" in trial.assembly()


def phases(trial):
    return [each for k in trial.command.json("inspect", "m.tsm")["kernels"] for each in k["phases"]]


@pytest.mark.parametrize("element", ["f4", "f2"])
@pytest.mark.parametrize("first", ["MatMul", "Conv"])
def test_two_products_in_a_row_are_one_launch(command, first, element):
    shapes = [(9001, 24), (24, 40), (40, 16)]
    if first == "Conv":
        shapes = [(1, 95, 97, 8), (40, 8, 3, 3), (16, 40, 1, 1)]
    x, w, v = (floats(*shape).astype(element) for shape in shapes)
    nodes = [node(first, "x,w", "p"), node("Relu", "p", "r"), node(first, "r,v")]
    if first == "Conv":
        nodes[0].input[0] = "image"
        nodes[-1].output[0] = "planes"
        nodes.append(node("Transpose", "planes", perm=[0, 2, 3, 1]))
        nodes.insert(0, node("Transpose", "x", "image", perm=[0, 3, 1, 2]))
    trial = emulated(command)
    trial.compare(make_model(nodes, {"x": x}, {"w": w, "v": v}), {"x": x})
    assert len(phases(trial)) == 1


def test_warpgroups_take_a_convolution_of_one_by_one(command):
    trial, inputs = emulated(command, "cuda-sm90a"), {"x": floats(2, 7, 9, 72).astype("f2")}
    nodes = [
        node("Transpose", "x", "image", perm=[0, 3, 1, 2]),
        node("Conv", "image,w", "planes"),
        node("Transpose", "planes", perm=[0, 2, 3, 1]),
    ]
    trial.compare(make_model(nodes, inputs, {"w": floats(40, 72, 1, 1).astype("f2")}), inputs)
    assert "wgmma" in trial.assembly()


def test_three_channels_are_padded_for_asynchronous_copies(command):
    trial, inputs = emulated(command), {"x": floats(1, 3, 20, 21).astype("f2")}
    weights = {"w": floats(24, 3, 7, 7).astype("f2")}
    trial.compare(make_model([node("Conv", "x,w", pads=[1] * 4)], inputs, weights), inputs)
    [product] = (kernel for kernel in trial.assembly().split(".entry") if "mma." in kernel)
    assert "cp.async" in product
    assert "ld.global" not in product


@pytest.mark.parametrize("shape", [(65536, 1), (70001, 3, 1)])
def test_a_long_first_axis_fits_the_grid(command, shape):
    inputs = {"x": floats(*shape)}
    emulated(command).compare(make_model([node("Relu", "x")], inputs), inputs)


@pytest.mark.parametrize("axes", [[0], [1], [0, 1]])
def test_few_results_of_many_terms_still_take_many_blocks(command, axes):
    trial, inputs = emulated(command), {"x": floats(*[(40003, 6), (6, 40003)][axes == [1]]) + 1}
    nodes = [node("ReduceSum", "x,axes", keepdims=0), node("ArgMax", "x", "i", axis=axes[0])]
    trial.save(make_model(nodes, inputs, {"axes": integers(*axes)}, ["y", "i"]))
    trial.tune()
    sums = inputs["x"].sum(tuple(axes), np.float64).astype(np.float32)
    assert_close(trial.run(inputs), [sums, inputs["x"].argmax(axes[0], keepdims=True)])
    for kernel in command.json("inspect", "m.tsm")["kernels"]:
        assert max(phase["blocks"] for phase in kernel["phases"]) >= 8


@pytest.mark.parametrize("fusion", ["solved", "greedy"])
def test_more_parts_are_joined_than_a_kernel_has_arguments(command, fusion):
    trial, inputs = emulated(command), {f"x{i}": floats(2, seed=i) for i in range(530)}
    model = make_model([node("Concat", ",".join(inputs), axis=0)], inputs)
    trial.compare(model, inputs, f"--fusion={fusion}")


def test_a_transpose_passes_through_shared_memory(command):
    trial, inputs = emulated(command), {"x": floats(3, 70, 45)}
    trial.compare(make_model([node("Transpose", "x", perm=[0, 2, 1])], inputs), inputs)
    assert phases(trial)[0]["shared_bytes"]


def test_a_rule_from_outside_can_use_tensor_cores(build):
    runner = f"{build}/tools/tensorsched-runner --emulate"
    printed = run(
        build / "examples/tensor_cores", runner, env={"TENSORSCHED_HELPERS": f"{build}/tools"}
    )
    assert ".cores.stages 3" in printed
    assert "\nmma " in printed
    assert printed.endswith("\nchecked\n")


# ---- ptxas ----


def assert_none_spills(build, models, targets):
    """Gives each model's kernels for each target."""
    with ThreadPoolExecutor(2) as pool:
        jobs = [(model, target) for model in models for target in targets]
        found = list(pool.map(lambda job: ptxas.kernels_of(build, *job), jobs))
    assert not [kernel for kernels in found for kernel in kernels if kernel.local_bytes]
    return found


@needs_ptxas
@pytest.mark.parametrize("name", catalog.OPERATORS)
def test_no_operator_spills_and_products_of_halves_use_tensor_cores(build, tmp_path, name):
    model = catalog.save(name, tmp_path).path
    found = assert_none_spills(build, [model, ptxas.in_halves(model, tmp_path)], ptxas.TARGETS[:2])
    uses = [any(kernel.uses_tensor_cores for kernel in kernels) for kernels in found]
    is_product = not re.search("-1x4|depthwise|softmax|norm", name)
    assert uses == [False, False, is_product, is_product]


@needs_ptxas
@pytest.mark.parametrize("left", [np.uint8, np.int8])
def test_warpgroups_multiply_bytes_exactly_and_ptxas_takes_that(build, command, left):
    trial, inputs = emulated(command, "cuda-sm90a"), {"x": codes(left, 70, 144)}
    weights = {"w": codes(np.int8, 144, 260)}
    trial.save(make_model([node("MatMulInteger", "x,w")], inputs, weights))
    trial.tune()
    assert_close(trial.run(inputs), [inputs["x"].astype(np.int32) @ weights["w"]])
    assert re.search(r"wgmma\S*k32.s32.u8.s8", trial.assembly())
    assert_none_spills(build, [trial.path], ["cuda-sm90a"])


@needs_ptxas
def test_resnet_50_does_not_spill(build, tmp_path):
    model = Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"
    assert_none_spills(build, [model, ptxas.in_halves(model, tmp_path)], ptxas.TARGETS[:2])


@needs_ptxas
def test_bert_does_not_spill(build, tmp_path):
    model = tmp_path / "bert.onnx"
    onnx.save(encoder(128, 12, 64, 3072)[0], model)
    assert_none_spills(build, [model, ptxas.in_halves(model, tmp_path)], ptxas.TARGETS)
