"""Modules for AArch64 match their oracles under qemu, and are refused where they cannot run."""

import json

import ml_dtypes
import numpy as np
import onnxruntime
import pytest

from bench import networks, peer, zoo
from test.onnx.support import Trial, assert_close, codes, floats, make_model, node
from test.onnx.test_ranges import CASES, tune, with_shapes
from test.tools.cpus import LENGTHS, has_sve
from test.tools.support import assert_is_layer, layer, random


def on(command, emulator, cpu, target):
    return Trial(command, [f"--target={target}"], [emulator.runner(cpu)])


def test_one_module_runs_at_every_length(command, emulator):
    [kernel] = command.tune(layer(), "--target=aarch64-sve", "--trials=0")["kernels"]
    assert kernel["checked"] == has_sve()
    for cpu in [*LENGTHS, "sve2048", "a64fx"]:
        assert_is_layer(command, emulator.runner(cpu))


@pytest.mark.parametrize(
    ("target", "cpu", "words"),
    [
        ("aarch64-sve256", "sve512", "built for SVE vectors of 256 bits, and this CPU's have 512"),
        ("aarch64-sve", "neon", "lacks: SVE"),
        ("graviton4", "a64fx", "vectors of 128 bits"),
        ("graviton2", "a64fx", "lacks: DotProd"),
        ("x86-64", "neon", "is for x86-64, and this machine is AArch64"),
    ],
)
def test_what_a_cpu_lacks_is_named(command, emulator, target, cpu, words):
    command.tune(layer(), f"--target={target}", "--trials=0")
    assert words in command.failure("run", "m.tsm", "--bench", emulator.runner(cpu))
    again = ["tune", "m.onnx", "-o", "n.tsm", f"--target={target}", emulator.runner(cpu)]
    assert words in command.failure(*again)


def test_an_emulator_checks_but_no_time_is_stored_or_shown(command, emulator):
    report = command.tune(layer(), "--time=20", "--db=r.db", emulator.runner("sve256"))
    [kernel], [runner] = report["kernels"], report["runners"]
    assert (kernel["checked"], kernel["ms"], kernel["start_ms"]) == (True, None, None)
    assert (report["trials"], report["latency_ms"]) == (0, None)
    assert (runner["emulated"], runner["times"]) == (True, False)
    assert "SVE-256" in command.json("inspect", "m.tsm")["features"]
    assert all(key["best_ms"] is None for key in command.json("db", "list", "r.db")["keys"])
    assert command.json("run", "m.tsm", "--bench", emulator.runner("sve256"))["median_ms"] is None


@pytest.mark.parametrize("left", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("cpu", "target", "instruction"),
    [
        ("neon", "graviton2", " sdot v"),
        ("a64fx", "a64fx", " sdot z"),
        ("sve512", "aarch64-sve", " sdot z"),
        ("sve256", "graviton3", " usdot z"),
        ("sve128", "graviton4", " usdot v"),
    ],
)
def test_products_of_bytes_are_exact_dot_instructions(
    command, emulator, cpu, target, instruction, left
):
    x, w, zero = codes(left, 7, 67), codes(np.int8, 67, 35), np.array(3, left)
    x[0], x[1], w[:, 0], w[:, 1] = np.iinfo(left).max, np.iinfo(left).min, 127, -128
    trial, inputs = on(command, emulator, cpu, target), {"x": x, "zero": zero}
    trial.save(make_model([node("MatMulInteger", "x,w,zero")], inputs, {"w": w}))
    trial.tune()
    assert_close(trial.run(inputs), [(x.astype(np.int32) - 3) @ w.astype(np.int32)])
    assert instruction in trial.assembly()


def rounded(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


@pytest.mark.parametrize(("cpu", "target"), [("sve256", "graviton3"), ("sve128", "graviton4")])
def test_bf16_products_round_their_factors_only_on_request(command, emulator, cpu, target):
    trial, x, w = on(command, emulator, cpu, target), random(13, 37), random(37, 29)
    trial.path.write_bytes(layer())
    trial.tune()
    assert "bfdot" not in trial.assembly()
    assert_close(trial.run({"x": x}), [np.maximum(x @ w, 0)])
    trial.tune("--bf16")
    assert "bfdot" in trial.assembly()
    assert_close(trial.run({"x": x}), [np.maximum(rounded(x) @ rounded(w), 0)])


@pytest.mark.parametrize("fusion", ["solved", "none"])
def test_bf16_convolutions_pass_their_check_in_any_plan(command, emulator, fusion):
    inputs, weights = (
        {"x": floats(1, 19, 12, 11)},
        {"v": floats(24, 19, 3, 3), "w": floats(9, 24, 1, 1)},
    )
    nodes = [node("Conv", "x,v", "a", pads=[1] * 4), node("Tanh", "a", "b"), node("Conv", "b,w")]
    trial = on(command, emulator, "sve256", "graviton3")
    trial.save(make_model(nodes, inputs, {"v": weights["v"] / 13, "w": weights["w"]}))
    trial.tune(f"--fusion={fusion}")
    exact = trial.run(inputs)
    trial.tune("--bf16", f"--fusion={fusion}")
    assert_close(trial.run(inputs), exact, least=1e-2)


@pytest.mark.parametrize(("name", "precision"), [("attention", "f32"), ("images", "bf16")])
def test_ranges_are_right_on_two_threads_at_every_length(command, emulator, name, precision):
    board = {"name": "board", "base": "aarch64-sve", "features": ["BF16"], "cores": 2}
    (command.directory / "t.json").write_text(json.dumps(board))
    make, ranges = CASES[name]
    nodes, shapes, constants = make()
    trial, bf16 = on(command, emulator, "sve256", "t.json"), precision == "bf16"
    tune(trial, with_shapes(nodes, shapes, constants), ranges, "--threads=2", *["--bf16"] * bf16)
    assert ("bfdot" in trial.assembly()) == bf16
    session = onnxruntime.InferenceSession(trial.path)
    for cpu, share in zip(LENGTHS * 2, [0, 0.1, 0.3, 0.5, 0.7, 1], strict=True):
        sizes = {dim: low + int(share * (high - low)) for dim, (low, high) in ranges.items()}
        inputs = {"x": floats(*(sizes.get(dim, dim) for dim in shapes["x"]))}
        ours = command.run(inputs, emulator.runner(cpu))
        assert_close(ours, session.run(None, inputs), 2e-2 if bf16 else 1e-4)


def test_avx512_has_bf16_products_where_the_target_has_them(command):
    command.tune(layer(), "--target=zen4", "--trials=0", "--bf16")
    assert "vdpbf16ps" in command("inspect", "m.tsm", "--asm").stdout
    again = ["tune", "m.onnx", "-o", "m.tsm", "--target=icelake", "--trials=0", "--bf16"]
    assert '"icelake" has no bf16 dot product' in command.failure(*again)


@pytest.mark.parametrize("name", ["resnet18", "minilm"])
def test_a_pretrained_model_matches_onnx_runtime_at_every_length(command, emulator, tmp_path, name):
    """The inputs are small, since qemu computes each lane by a call."""
    is_image = name == "resnet18"
    model = networks.pretrained_resnet18(tmp_path, 72) if is_image else zoo.minilm(tmp_path, 11)
    command("tune", str(model.path), "-o", "m.tsm", "--target=aarch64-sve", "--trials=0")
    names = [each["name"] for each in command.json("inspect", "m.tsm")["inputs"]]
    inputs, expected = dict(zip(names, model.inputs, strict=True)), peer.reference(model)
    for cpu in LENGTHS:
        assert_close(command.run(inputs, emulator.runner(cpu)), [expected], least=1e-4)
