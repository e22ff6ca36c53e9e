"""The superoptimiser finds fused kernels from plain formulas, and they match ONNX Runtime."""

import re
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import onnx
import pytest

from bench import fused, ptxas
from test.onnx.support import Trial, assert_close, floats, integers, make_model, node

DISCOVERED = "--fusion=discovered"

# For each program: the form that must be found, and how many sums or maxima share its loop.
PROGRAMS = {
    "attention": (fused.Attention(3, 37, 150, 24), "blocks", 3),
    "decoding": (fused.Attention(2, 1, 1100, 20), "spread", 3),
    "grouped-query": (fused.Attention(6, 3, 530, 16, group=3), "spread", 3),
    "qk-norm": (fused.Attention(2, 29, 70, 16, normed=True), "blocks", 3),
    "rmsnorm-matmul": (fused.NormedMatmul(5, 130, 77), "blocks", 2),
    "gated-mlp": (fused.GatedMlp(3, 70, 150), "blocks", 2),
    "lora": (fused.Lora(5, 90, 70, 4), "kernels", 0),
}


def save(trial, program):
    """Gives the inputs."""
    workload = program.save(trial.path)
    names = [port.name for port in onnx.load(trial.path).graph.input]
    return dict(zip(names, workload.inputs, strict=True))


def traces(trial):
    return [kernel["trace"] for kernel in trial.command.json("inspect", "m.tsm")["kernels"]]


def discover(trial, *options):
    """The largest piece that ends in the output."""
    return trial.command.json("discover", "m.onnx", *options)["pieces"][-1]


@pytest.fixture(params=["host", "cuda-sm80"])
def trial(command, request):
    return Trial(command, [f"--target={request.param}"], ["--emulate"] * (request.param != "host"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_formula_becomes_one_verified_kernel_that_matches(build, trial, name):
    program, form, accumulators = PROGRAMS[name]
    inputs = save(trial, program)
    graph = discover(trial, *trial.tuning)["graphs"][form]
    assert graph["fault"] is None
    assert graph["text"].count("| accumulate") == accumulators
    assert trial.tune(DISCOVERED, "--threads=8") == 1 or trial.running
    assert "# graph " in traces(trial)[-1]
    trial.assert_matches_onnx_runtime(inputs)
    if trial.running and ptxas.PTXAS:
        for target in ptxas.TARGETS[:2]:
            kernels = ptxas.kernels_of(build, trial.path, target, DISCOVERED)
            assert kernels
            assert not any(kernel.local_bytes for kernel in kernels)


def test_decoding_divides_its_keys_among_threads_that_heads_would_leave_idle(trial):
    inputs = save(trial, fused.Attention(1, 1, 4000, 16))
    trial.tune(DISCOVERED, "--threads=4")
    assert "the loop divides v1, and the grid v1\n" in traces(trial)[0]
    trial.assert_matches_onnx_runtime(inputs)


def operations(trial, *options):
    return [k["operations"] for k in trial.command.json(*trial.tune_arguments(*options))["kernels"]]


def test_a_plain_tuning_merges_an_adapter_and_reorders_a_chain(command):
    trial = Trial(command)
    save(trial, fused.Lora(8, 256, 256, 8))
    assert operations(trial) == [2 * 8 * 256 * 256]
    assert len(operations(trial, "--no-superopt")) > 1
    inputs = save(trial, fused.Chain((300, 200, 250, 2)))
    assert sum(operations(trial)) == 2 * (200 * 250 * 2 + 300 * 200 * 2)
    trial.assert_matches_onnx_runtime(inputs)


def test_the_workspace_of_attention_is_linear_in_its_length(command):
    trial, sizes = Trial(command, ["--target=aarch64", "--threads=2"]), []
    for length in (2048, 8192):
        save(trial, fused.Attention(2, length, length, 32))
        trial.tune()
        sizes.append(command.json("inspect", "m.tsm")["workspace_bytes"])
    assert sizes[1] <= 4.1 * sizes[0] < 2048 * 2048 * 4


# ---- The running maximum ----


def attention_in_doubles(q, k, v, mask):
    """A query that may see no key gives zeros."""
    scores = q.astype(np.float64) @ k.swapaxes(-1, -2) + mask
    powers = np.exp(scores - np.maximum(scores.max(-1, keepdims=True), -1e300))
    return (powers @ v / np.maximum(powers.sum(-1, keepdims=True), 1e-300)).astype(np.float32)


def assert_fused_attention(trial, inputs, mask, **attributes):
    attend = node("Attention", ",".join(inputs), scale=1.0, **attributes)
    trial.save(make_model([attend], inputs, opset=23))
    trial.tune(DISCOVERED)
    assert any(re.search(r"share_loop \d+( t\d+){3}", trace) for trace in traces(trial))
    expected = attention_in_doubles(inputs["q"], inputs["k"], inputs["v"], mask)
    assert_close(trial.run(inputs), [expected])


def heads(queries, keys):
    return {
        "q": floats(1, 2, queries, 8),
        "k": floats(1, 2, keys, 8, seed=1),
        "v": floats(1, 2, keys, 8, seed=2),
    }


def test_scores_of_ten_thousand_give_finite_and_right_results(trial):
    inputs = heads(4, 700)
    inputs["q"][:] = np.outer([100, -100, 50, 0], np.eye(8)[0])
    inputs["k"][0, 0, :, 0] = np.round(np.linspace(-100, 100, 700) * 64) / 64
    inputs["k"][0, 1, :, 0] = np.resize([-100, -99.984375], 700)
    assert_fused_attention(trial, inputs, 0)


def test_causal_attention_is_fused(trial):
    mask = np.triu(np.full((40, 600), -np.inf), 1)
    assert_fused_attention(trial, heads(40, 600), mask, is_causal=1)


@pytest.mark.parametrize("dtype", [bool, np.float32])
def test_a_mask_may_hide_whole_steps_and_whole_rows(trial, dtype):
    mask = np.where(floats(5, 700) > 0, 0, -np.inf).astype(np.float32)
    mask[0, :650] = mask[1, 3:] = mask[2] = -np.inf
    assert_fused_attention(trial, heads(5, 700) | {"m": mask == 0 if dtype is bool else mask}, mask)


def test_a_plain_softmax_of_nothing_but_masks_stays_nan(command):
    inputs = {"x": floats(3, 600), "v": floats(600, 9)}
    inputs["x"][1] = inputs["x"][2, :550] = -np.inf
    model = make_model([node("Softmax", "x", "p"), node("MatMul", "p,v")], inputs)
    assert Trial(command).compare(model, inputs, DISCOVERED) == 1
    assert np.isnan(command.run(inputs)[0]).any(axis=1).tolist() == [False, True, False]


def test_a_softmax_in_five_operators_and_a_cache_of_keys_share_one_loop(command):
    inputs = heads(1, 601) | {"k1": floats(1, 2, 1, 8, seed=3), "v1": floats(1, 2, 1, 8, seed=4)}
    nodes = [
        node("Concat", "k,k1", "keys", axis=2),
        node("Concat", "v,v1", "values", axis=2),
        node("Einsum", "q,keys", "s", equation="bhqd,bhkd->bhqk"),
        node("ReduceMax", "s,last", "peak"),
        node("Sub", "s,peak", "shifted"),
        node("Exp", "shifted", "powers"),
        node("ReduceSum", "powers,last", "total"),
        node("Div", "powers,total", "p"),
        node("MatMul", "p,values"),
    ]
    trial = Trial(command)
    assert trial.compare(make_model(nodes, inputs, {"last": integers(-1)}), inputs, DISCOVERED) == 1
    assert traces(trial)[0].count("| accumulate") == 3


# ---- Cutting ----


def test_pieces_are_cut_from_a_model_whose_heads_are_views(command):
    inputs, names = {"x": floats(1, 21, 32)}, ("wq", "wk", "wv", "wo")
    constants = {name: floats(32, 32, seed=i) / 6 for i, name in enumerate(names)}
    nodes = []
    for source, result in (("x", "h"), ("h", "y")):
        nodes += [node("MatMul", f"{source},w{part}", result + part) for part in "qkv"]
        parts = ",".join(result + part for part in "qkv")
        nodes.append(node("Attention", parts, result + "a", q_num_heads=4, kv_num_heads=4))
        nodes.append(node("MatMul", f"{result}a,wo", result))
    trial = Trial(command)
    trial.compare(make_model(nodes, inputs, constants, opset=23), inputs, DISCOVERED)
    assert sum(trace.count("| accumulate") == 3 for trace in traces(trial)) == 2


def test_a_tensor_that_the_caller_gets_stays_out_of_a_piece(command):
    inputs = {"q": floats(9, 8), "k": floats(8, 70), "v": floats(70, 8)}
    nodes = [node("MatMul", "q,k", "s"), node("Softmax", "s", "p"), node("MatMul", "p,v")]
    Trial(command).compare(make_model(nodes, inputs, outputs=("s", "y")), inputs, DISCOVERED)


def test_attention_in_halves_is_fused_with_its_scale_and_mask(trial):
    inputs = {name: x.astype(np.float16) for name, x in heads(9, 70).items()}
    scale, mask = np.float16(0.3), np.triu(np.full((9, 70), -np.inf, np.float16), 50)
    nodes = [
        node("Transpose", "k", "t", perm=[0, 1, 3, 2]),
        node("MatMul", "q,t", "products"),
        node("Mul", "products,scale", "scaled"),
        node("Add", "scaled,mask", "s"),
        node("Softmax", "s", "p"),
        node("MatMul", "p,v"),
    ]
    trial.save(make_model(nodes, inputs, {"scale": scale, "mask": mask}))
    trial.tune(DISCOVERED)
    assert traces(trial)[-1].count("| accumulate") == 3
    assert "f32(f16(" in traces(trial)[-1]
    q, k, v = inputs.values()
    scores = (q.astype(np.float64) @ k.swapaxes(-1, -2)).astype(np.float16) * scale + mask
    assert_close(trial.run(inputs), [attention_in_doubles(0 * q, k, v, scores).astype(np.float16)])


def test_a_rounding_that_the_program_relies_on_is_kept(command):
    x, v, w = 1000 * floats(40, 30), floats(30, 50), floats(50, 2)
    inputs = {"x": x, "v": v.astype(np.float16), "w": w.astype(np.float16)}
    nodes = [
        node("Cast", "x", "rounded", to=onnx.TensorProto.FLOAT16),
        node("Cast", "rounded", "high", to=onnx.TensorProto.FLOAT),
        node("Sub", "x,high", "rest"),
        node("Cast", "rest", "low", to=onnx.TensorProto.FLOAT16),
        node("MatMul", "low,v", "p"),
        node("MatMul", "p,w"),
    ]
    trial = Trial(command)
    trial.save(make_model(nodes, inputs))
    trial.tune(DISCOVERED)
    assert "# graph " in traces(trial)[-1]
    assert_close(trial.run(inputs), [((x - x.astype(np.float16)) @ v @ w).astype(np.float16)])


# ---- Storing and showing ----


def test_discoveries_are_reused_at_other_sizes_and_survive_export_and_merge(command):
    trial = Trial(command)
    save(trial, fused.Chain((50, 40, 30, 2)))
    first = discover(trial, "--db=a.db")
    assert (first["routes"], first["stored_routes"]) == (2, 0)
    (trial.folder / "lines").write_text(command("db", "export", "a.db").stdout)
    command("db", "import", "b.db", "lines")
    command("db", "merge", "c.db", "b.db")
    save(trial, fused.Chain((70, 90, 60, 3)))
    again = discover(trial, "--db=c.db")
    assert (again["stored_routes"], again["prefixes"]) == (2, 0)
    assert again["graphs"]["kernels"]["fault"] is None


def test_a_stored_discovery_that_is_wrong_is_never_used(command):
    trial = Trial(command)
    inputs = save(trial, fused.Lora(5, 90, 70, 4))
    discover(trial, "--db=a.db")
    with closing(sqlite3.connect(trial.folder / "a.db")) as db, db:
        db.execute("UPDATE discoveries SET routes = replace(routes, 'a', 'm')")
    assert discover(trial, "--db=a.db")["graphs"]["kernels"]["fault"] == "it differs"
    trial.tune(DISCOVERED, "--db=a.db")
    trial.assert_matches_onnx_runtime(inputs)


def test_a_search_without_pruning_ends_with_its_time(command):
    trial = Trial(command)
    save(trial, PROGRAMS["qk-norm"][0])
    assert not command.json("discover", "m.onnx", "--exhaustive", "--time=0.2")["complete"]


def test_graphviz_draws_a_discovery_whatever_its_tensors_are_called(command):
    name = 'n1[ "&lt;\\N\n}'
    inputs = {name: floats(9, 70), "v": floats(70, 8)}
    nodes = [node("Softmax", name, "p"), node("MatMul", "p,v", "o"), node("Softmax", "o")]
    Trial(command).compare(make_model(nodes, inputs), inputs, DISCOVERED)
    source = command("inspect", "m.tsm", "--graph").stdout
    assert len(re.findall(r"k0_\d+ -> k0_\d+", source)) == 9
    assert "does not go with" in command.failure("inspect", "m.tsm", "--graph", "--asm", status=2)
    picture = subprocess.check_output(["dot", "-Tsvg"], input=source, text=True)
    assert "n1[ &quot;&amp;lt;\\N<" in picture
    assert "max over v2 of n0[v0, v2]" in picture
    assert {"0 o", "1 y"} <= set(re.findall(r">([^<]+)</text>", picture))
