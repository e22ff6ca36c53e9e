"""`tensorsched check` lists at once all that keeps a model from being imported."""

import json

import numpy as np
from onnx import TensorProto, helper

from test.onnx.support import floats, graph, make_model, node

X = {"x": floats(4, 4)}


def problems(trial, model, *options):
    trial.save(model)
    result = trial.command("check", "m.onnx", "--json", *options, status=1)
    report = json.loads(result.stdout)
    assert not report["supported"]
    assert f"problems: {len(report['problems'])}" in result.stderr
    return report["problems"]


def test_a_supported_model_passes(trial):
    trial.save(make_model([node("Relu", "x")], X))
    assert "all of the model is supported" in trial.command("check", "m.onnx").stdout
    assert trial.command.json("check", "m.onnx") == {"supported": True, "problems": []}


def test_each_unsupported_node_is_listed_and_no_innocent_one(trial):
    nodes = [
        node("NonZero", "x", "a", name="first"),
        node("Relu", "a", "b", name="innocent"),
        node("Det", "b", "c", name="second"),
        node("Softmax", "x", "d", name="third", axis=7),
        node("Mystery", "c,d", name="fourth", domain="vendor"),
    ]
    first, second, third, fourth = problems(trial, make_model(nodes, X))
    assert 'node "first" (NonZero)' in first
    assert "depends on the data" in first
    assert 'node "second" (Det)' in second
    assert "the axis 7 is out of range" in third
    assert 'the domain "vendor"' in fourth
    assert trial.command("check", "m.onnx", status=1).stdout.splitlines()[1] == second
    assert "`tensorsched check` lists" in trial.refusal()


def test_declared_shapes_let_the_nodes_after_a_refused_one_be_checked(trial):
    model = make_model([node("Det", "x", "a"), node("Softmax", "a", axis=3)], X)
    assert len(problems(trial, model)) == 1
    model.graph.value_info.append(helper.make_tensor_value_info("a", TensorProto.FLOAT, [4]))
    assert "the axis 3 is out of range" in problems(trial, model)[1]


def test_each_problem_of_a_loop_is_listed_once(trial):
    inner = [node("Det", "held", "a", name="first"), node("NonZero", "a", "next", name="second")]
    ports = [("i", TensorProto.INT64), ("going", TensorProto.BOOL), ("held", TensorProto.FLOAT)]
    nodes = [
        node("Loop", "count,,x", "b", name="loop", body=graph(inner, ports, "going,next")),
        node("Det", "b", name="third"),
    ]
    first, second, third = problems(trial, make_model(nodes, X, {"count": np.array(5)}))
    assert 'node "loop" (Loop): node "first"' in first
    assert 'node "loop" (Loop): node "second"' in second
    assert 'm.onnx: node "third"' in third


def test_every_open_dimension_is_named(trial):
    model = make_model([node("Det", "x")], X)
    for dimension, name in zip(model.graph.input[0].type.tensor_type.shape.dim, "mn", strict=True):
        dimension.dim_param = name
    assert "--dim m=1 --dim n=1" in problems(trial, model)[0]
    assert len(problems(trial, model, "--dim=m=2", "--dim=n=2")) == 1
