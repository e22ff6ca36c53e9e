"""One module is right at every size of a range."""

import itertools

import numpy as np
import onnxruntime
import pytest

from test.onnx.support import Trial, assert_close, floats, integers, make_model, node


def with_shapes(nodes, shapes, constants=None, outputs=("y",)):
    model = make_model(nodes, {name: floats(1) for name in shapes}, constants, outputs)
    for declared, shape in zip(model.graph.input, shapes.values(), strict=True):
        dims = declared.type.tensor_type.shape.dim
        del dims[:]
        for size in shape:
            dims.add(**{"dim_param" if isinstance(size, str) else "dim_value": size})
    return model


def attention():
    nodes = [
        node("MatMul", "x,wq", "q"),
        node("MatMul", "x,wk", "k"),
        node("Reshape", "q,heads", "q3"),
        node("Reshape", "k,heads", "k3"),
        node("Transpose", "q3", "qt", perm=[1, 0, 2]),
        node("Transpose", "k3", "kt", perm=[1, 2, 0]),
        node("Transpose", "k3", "vt", perm=[1, 0, 2]),
        node("MatMul", "qt,kt", "scores"),
        node("Softmax", "scores", "p"),
        node("MatMul", "p,vt"),
    ]
    weights = {"wq": floats(24, 48) / 8, "wk": floats(24, 48, seed=1) / 8}
    return nodes, {"x": ["n", 24]}, {**weights, "heads": integers(0, 3, 16)}


def positions():
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape,zero", "n"),
        node("Range", "zero,n,one", "places"),
        node("Sub", "n,places", "left"),
        node("Gather", "table,places", "forwards"),
        node("Gather", "table,left", "backwards"),
        node("Sum", "x,forwards,backwards"),
    ]
    numbers = {"zero": np.array(0), "one": np.array(1)}
    return nodes, {"x": ["n", 5]}, {"table": floats(300, 5), **numbers}


def images():
    nodes = [
        node("Conv", "x,w", "c", pads=[1, 1, 1, 1]),
        node("Relu", "c", "r"),
        node("Conv", "r,v", "d"),
        node("MaxPool", "d", "y", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    ]
    weights = {"w": floats(16, 8, 3, 3), "v": floats(16, 16, 3, 3)}
    return nodes, {"x": [1, 8, "n", "m"]}, weights


def batches():
    nodes = [node("Conv", "x,w", "c", pads=[1, 1, 1, 1]), node("GlobalAveragePool", "c")]
    return nodes, {"x": ["n", 16, 12, 12]}, {"w": floats(32, 16, 3, 3)}


def single(operator, inputs="x", shape=("n", 7), constants=None, **attributes):
    return lambda: ([node(operator, inputs, **attributes)], {"x": list(shape)}, constants)


def joined():
    return [node("Concat", "x,z,x", axis=0)], {"x": ["n", 3], "z": ["m", 3]}, None


def padded():
    nodes = [
        node("Shape", "x", "n", end=1),
        node("Sub", "length,n", "spare"),
        node("Concat", "spare,width", "shape", axis=0),
        node("Expand", "row,shape", "filler"),
        node("Concat", "x,filler", axis=0),
    ]
    return nodes, {"x": ["n", 6]}, {"length": integers(300), "width": integers(6), "row": floats(6)}


def ordered():
    return (
        [node("Shape", "x", "n", end=1), node("TopK", "x,n", "y,i", axis=0)],
        {"x": ["n", 3]},
        None,
    )


LAST = {"from": integers(-1), "to": integers(1 << 40)}
CASES = {
    "attention": (attention, {"n": (1, 70)}),
    "positions": (positions, {"n": (1, 290)}),
    "images": (images, {"n": (4, 12), "m": (9, 19)}),
    "batches": (batches, {"n": (1, 5)}),
    "joined": (joined, {"n": (0, 4), "m": (1, 5)}),
    "padded": (padded, {"n": (1, 300)}),
    "ordered": (ordered, {"n": (1, 7)}),
    "mean": (single("ReduceMean", shape=(3, "n"), keepdims=0), {"n": (1, 300)}),
    "argmax": (single("ArgMax", axis=0), {"n": (2, 15)}),
    "prefix": (single("CumSum", "x,axis", constants={"axis": np.array(0)}), {"n": (2, 15)}),
    "last": (single("Slice", "x,from,to", constants=LAST), {"n": (1, 15)}),
    "flat": (single("Reshape", "x,s", (5, "n"), {"s": integers(-1)}), {"n": (2, 15)}),
    "long": (single("Tanh", shape=("n", 400)), {"n": (20, 40)}),
}


def tune(trial, model, ranges, *options):
    trial.save(model)
    trial.tune(*(f"--dim={name}={low}..{high}" for name, (low, high) in ranges.items()), *options)


def assert_right_at_every_size(trial, library, shapes, ranges):
    session = onnxruntime.InferenceSession(trial.path)
    with library.load(trial.folder / "m.tsm") as module:
        for sizes in itertools.product(*(range(low, high + 1) for low, high in ranges.values())):
            named = dict(zip(ranges, sizes, strict=True))
            inputs = {x: floats(*(named.get(d, d) for d in shape)) for x, shape in shapes.items()}
            ours = library.run_sized(module, sizes, list(inputs.values()))
            assert_close(ours, session.run(None, inputs), 1e-4)


@pytest.mark.parametrize("name", CASES)
def test_every_size_matches_onnx_runtime(trial, library, name):
    make, ranges = CASES[name]
    nodes, shapes, constants = make()
    tune(trial, with_shapes(nodes, shapes, constants), ranges, "--threads=2")
    assert_right_at_every_size(trial, library, shapes, ranges)


@pytest.mark.parametrize("name", ["attention", "images"])
def test_random_schedules_are_right_at_every_size(trial, library, name):
    make, ranges = CASES[name]
    nodes, shapes, constants = make()
    tune(trial, with_shapes(nodes, shapes, constants), ranges, "--trials=120", "--strategy=random")
    assert_right_at_every_size(trial, library, shapes, ranges)


@pytest.mark.parametrize("name", ["attention", "images", "mean", "long"])
@pytest.mark.parametrize("where", ["runner", "cuda"])
def test_runners_check_every_variant_against_its_own_reference(command, build, name, where):
    trial = Trial(command, [], [f"--runner={build}/tools/tensorsched-runner"])
    if where == "cuda":
        trial = Trial(command, ["--target=cuda-sm80"], ["--emulate"])
    make, ranges = CASES[name]
    nodes, shapes, constants = make()
    tune(trial, with_shapes(nodes, shapes, constants), ranges)
    for share in (0, 0.4, 0.9):
        sizes = {d: round(low + share * (high - low)) for d, (low, high) in ranges.items()}
        trial.assert_matches_onnx_runtime({"x": floats(*(sizes.get(d, d) for d in shapes["x"]))})


@pytest.fixture
def layer(trial):
    model = with_shapes([node("MatMul", "x,w")], {"x": ["n", 256]}, {"w": floats(256, 512)})
    tune(trial, model, {"n": (1, 64)})
    return trial


def test_the_sizes_share_their_weights(layer):
    shown = layer.command.json("inspect", "m.tsm")
    assert shown["dims"] == [{"name": "n", "least": 1, "most": 64}]
    assert shown["inputs"][0]["shape"] == [64, 256]
    assert 256 * 512 * 4 <= shown["constant_bytes"] < 256 * 512 * 4 * 1.05
    assert "ranges: n=1..64 (variants: 4)" in layer.command("inspect", "m.tsm").stdout


def test_run_takes_the_size_from_the_inputs_or_from_dim(layer):
    layer.assert_matches_onnx_runtime({"x": floats(37, 256)})
    report = layer.command.json("run", "m.tsm", "--bench", "--dim=n=5")
    assert report["outputs"][0]["shape"] == [5, 512]


def test_a_size_outside_the_range_is_refused_by_name(layer):
    np.save(layer.folder / "x.npy", floats(65, 256))
    message = layer.command.failure("run", "m.tsm", "--input=x=x.npy")
    assert "no size of n=1..64 fits" in message
    assert "[65,256]" in message
    assert '"n" is 0, and' in layer.command.failure("run", "m.tsm", "--bench", "--dim=n=0")
    assert 'no range for "m"' in layer.command.failure("run", "m.tsm", "--bench", "--dim=m=1")


def test_a_size_at_which_the_model_fails_is_named(trial):
    nodes, shapes, constants = images()
    trial.save(with_shapes(nodes, shapes, constants))
    assert "(with n=2)" in trial.refusal("--dim=n=1..5", "--dim=m=9")
    report = trial.command("check", "m.onnx", "--dim=n=1..5", "--dim=m=9", status=1)
    assert "(with n=2)" in report.stdout


def test_ranges_past_the_limits_are_refused(trial):
    trial.save(with_shapes(*joined()))
    arguments = trial.tune_arguments("--dim=n=1..200", "--dim=m=1..200")
    assert "over 16384 sizes" in trial.command.failure(*arguments)
    for text in ("5..4", "..4", "4..", "1...4", "-1..4"):
        trial.command.failure(*trial.tune_arguments(f"--dim=n={text}", "--dim=m=1"), status=2)
