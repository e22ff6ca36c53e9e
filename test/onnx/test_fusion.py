"""Every way of cutting a model into kernels gives its outputs, and a tuning resumes on its own."""

import json

import pytest

from test.onnx.support import floats, integers, make_model, node

TOKENS = {"x": floats(2, 37, 70)}


def attention():
    nodes = [
        node("LayerNormalization", "x,scale", "n"),
        node("Transpose", "n", "t", perm=[0, 2, 1]),
        node("MatMul", "n,t", "scores"),
        node("Softmax", "scores", "shares"),
        node("MatMul", "shares,x"),
    ]
    return make_model(nodes, TOKENS, {"scale": floats(70) / 4})


def test_the_solver_needs_fewer_kernels_than_greedy_fusion_and_that_than_none(trial):
    ways = ("solved", "greedy", "none")
    solved, greedy, none = (trial.compare(attention(), TOKENS, f"--fusion={way}") for way in ways)
    assert solved < greedy < none


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("shape", [(64, 1000), (3, 5, 37), (1, 129), (9, 1, 300)])
def test_chains_over_rows_of_any_length(trial, shape, threads):
    inputs = {"x": floats(*shape) * 3 + 50}
    nodes = [
        node("Softmax", "x", "a"),
        node("LogSoftmax", "x", "b"),
        node("RMSNormalization", "x,scale", "c"),
    ]
    model = make_model(nodes, inputs, {"scale": floats(shape[-1])}, outputs="abc", opset=23)
    trial.compare(model, inputs, f"--threads={threads}")


@pytest.mark.parametrize("axis", [1, 3])
def test_parts_of_uneven_widths_are_joined_inside_their_reader(trial, axis):
    inputs = {"x": floats(1, 5, 9, 9)}
    widths = (19, 1, 40) if axis == 1 else (7, 7, 7)
    weights = {f"w{i}": floats(width, 5, 3, 3, seed=i) for i, width in enumerate(widths)}
    weights["last"] = floats(24, sum(widths) if axis == 1 else 7, 1, 1)
    nodes = [
        *(node("Conv", f"x,w{i}", f"p{i}") for i in range(3)),
        node("Concat", "p0,p1,p2", "joined", axis=axis),
        node("Relu", "joined", "positive"),
        node("Conv", "positive,last"),
    ]
    assert trial.compare(make_model(nodes, inputs, weights), inputs, "--fusion=greedy") == 4


def test_a_style_block_with_reflection_and_an_instance_norm(trial):
    inputs = {"x": floats(1, 3, 12, 11)}
    weights = {"w": floats(20, 3, 3, 3), "v": floats(3, 20, 3, 3), "s": floats(20), "b": floats(20)}
    nodes = [
        node("Conv", "x,w", "c"),
        node("InstanceNormalization", "c,s,b", "n"),
        node("Pad", "n,pads", "p", mode="reflect"),
        node("Conv", "p,v"),
    ]
    pads = {"pads": integers(0, 0, 1, 1, 0, 0, 1, 1)}
    trial.compare(make_model(nodes, inputs, weights | pads), inputs)


def test_a_raced_plan_is_right_and_comes_back_from_the_database(trial):
    def traces(trials):
        arguments = ["tune", "m.onnx", "-o", "m.tsm", "--threads=1", "--db=records.db"]
        report = trial.command.json(*arguments, f"--trials={trials}")
        return [kernel["trace"] for kernel in report["kernels"]]

    trial.save(attention())
    tuned = traces(60)
    trial.assert_matches_onnx_runtime(TOKENS)
    assert traces(0) == tuned


def test_a_profile_names_each_kernels_nodes_and_its_share(trial):
    nodes = [node("MatMul", "x,w", "p", name="dense"), node("Relu", "p", name="gate é")]
    trial.save(make_model(nodes, TOKENS, {"w": floats(70, 64)}))
    trial.tune()
    profile = json.loads(trial.command("run", "m.tsm", "--profile", "--json").stdout)["profile"]
    [kernel] = profile["kernels"]
    assert kernel["nodes"] == ["dense", "gate é"]
    computing = 2 * 74 * 70 * 64 / profile["peak_gflops"]
    moving = 4 * (74 * 70 + 70 * 64 + 74 * 64) / profile["peak_gb_per_second"]
    least_ms = max(computing, moving) / 1e6
    assert kernel["roofline_share"] == pytest.approx(least_ms / kernel["ms"], rel=0.02)
    assert "(dense, gate é)" in trial.command("run", "m.tsm", "--profile").stdout


def convolutions(x, windows, channels=40):
    """Padded to keep the image's size, each with a bias and a ReLU."""
    nodes, weights, source, depth = [], {}, "x", x.shape[1]
    for i, window in enumerate(windows):
        weights[f"w{i}"] = floats(channels, depth, *window, seed=i)
        weights[f"b{i}"] = floats(channels, seed=i)
        pads = [size // 2 for size in window] * 2
        nodes += [
            node("Conv", f"{source},w{i},b{i}", f"c{i}", pads=pads),
            node("Relu", f"c{i}", f"r{i}"),
        ]
        source, depth = f"r{i}", channels
    return make_model(nodes, {"x": x}, weights, outputs=[source])


@pytest.mark.parametrize(
    ("shape", "window"),
    [((2, 40, 23, 30), (3, 3)), ((1, 40, 27, 27), (5, 5)), ((3, 40, 301), (3,))],
)
def test_winograd_is_chosen_unless_it_is_forbidden(trial, shape, window):
    inputs = {"x": floats(*shape)}
    model = convolutions(inputs["x"], [window] * 3, channels=80)
    # Padding the filters to whole tiles adds up to a fifth, and the transform over two fifths.
    between = 1.3 * sum(len(each.raw_data) for each in model.graph.initializer)
    trial.compare(model, inputs, "--no-winograd", "--threads=1")
    assert trial.constant_bytes() < between
    trial.compare(model, inputs, "--threads=1")
    assert trial.constant_bytes() > between


@pytest.mark.on_every_target
def test_attention_with_large_scores_runs_by_bands(trial):
    inputs = {name: floats(3, 603, 24, seed=i) for i, name in enumerate("qkv")}
    nodes = [
        node("Transpose", "k", "t", perm=[0, 2, 1]),
        node("MatMul", "q,t", "scores"),
        node("Softmax", "scores", "shares"),
        node("MatMul", "shares,v"),
    ]
    kernels = trial.compare(make_model(nodes, inputs), inputs, "--threads=2")
    if "--emulate" in trial.running:  # Bands are for a CPU's caches.
        return
    assert kernels == 1
    assert trial.command.json("inspect", "m.tsm")["workspace_bytes"] < 3 * 603 * 603 * 4


def test_a_stored_plan_comes_back_however_short_the_time(trial):
    def traces(*options):
        arguments = ["tune", "m.onnx", "-o", "m.tsm", "--threads=1", "--db=records.db"]
        return [kernel["trace"] for kernel in trial.command.json(*arguments, *options)["kernels"]]

    trial.save(attention())
    assert traces("--trials=12") == traces("--time=0.001")
