"""Functions are expanded, branches taken and loops unrolled, within stated limits."""

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper

from test.onnx.support import floats, graph, integers, make_model, node

X = {"x": floats(3, 4)}


def function(name, inputs, nodes, **options):
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, inputs.split(","), ["out"], nodes, opsets, **options)


def with_functions(model, *functions):
    model.functions.extend(functions)
    model.opset_import.append(helper.make_opsetid("own", 1))
    return model


def test_functions_nest_and_pass_attributes_defaults_and_missing_inputs(trial):
    leaky = node("LeakyRelu", "a", "leaked")
    leaky.attribute.append(AttributeProto(name="alpha", ref_attr_name="slope", type="FLOAT"))
    inner = function(
        "Inner",
        "a,low",
        [leaky, node("Clip", "leaked,low", "out")],
        attribute_protos=[helper.make_attribute("slope", 0.5)],
    )
    outer = function("Outer", "x", [node("Inner", "x", "out", domain="own")])
    nodes = [
        node("Inner", "x,floor", "a", domain="own", slope=3.0),
        node("Outer", "x", "b", domain="own"),
    ]
    model = make_model(nodes, X, {"floor": np.array(-1, np.float32)}, outputs="ab")
    trial.save(with_functions(model, inner, outer))
    trial.tune()
    a, b = trial.run(X)
    x = X["x"]
    np.testing.assert_allclose(a, np.maximum(np.where(x < 0, 3 * x, x), -1))
    np.testing.assert_allclose(b, np.where(x < 0, x / 2, x))


@pytest.mark.parametrize("rows", [3, 4])
def test_a_branch_on_a_shape_is_taken_and_reads_outer_values(trial, rows):
    nodes = [
        node(
            "If",
            "fits",
            then_branch=graph([node("Add", "late,x", "t")], [], "t"),
            else_branch=graph([node("Neg", "x", "e")], [], "e"),
        ),
        node("Shape", "x", "size", end=1),
        node("Equal", "size,rows", "fits"),
        node("Exp", "x", "late"),
    ]
    trial.compare(make_model(nodes, X, {"rows": integers(rows)}), X)


def test_a_branch_on_the_data_is_refused_by_name(trial):
    branch = graph([node("Neg", "x", "e")], [], "e")
    inputs = X | {"which": np.array(True)}
    trial.save(make_model([node("If", "which", then_branch=branch, else_branch=branch)], inputs))
    assert '"which" is known only at run time' in trial.refusal()


def counting_loop(count):
    body = graph(
        [
            node("Identity", "going", "on"),
            node("Mul", "held,x", "next"),
            node("Neg", "next", "seen"),
        ],
        [("i", TensorProto.INT64), ("going", TensorProto.BOOL), ("held", TensorProto.FLOAT)],
        "on,next,seen",
    )
    nodes = [node("Loop", "count,,x", "y,trail", body=body)]
    return make_model(nodes, X, {"count": np.array(count)}, outputs=["y", "trail"])


def test_a_loop_carries_and_collects_its_values(trial):
    trial.save(counting_loop(3))
    trial.tune()
    y, trail = trial.run(X)
    np.testing.assert_allclose(y, X["x"] ** 4, rtol=1e-6)
    np.testing.assert_allclose(trail, [-(X["x"] ** n) for n in (2, 3, 4)], rtol=1e-6)


def test_a_loop_whose_body_gives_no_condition_is_told_what_it_needs(trial):
    model = counting_loop(3)
    del model.graph.node[0].attribute[0].g.output[0]
    trial.save(model)
    assert "it has 2 outputs, so its subgraph needs 3, but has 2" in trial.refusal()


def test_an_endless_loop_meets_the_limit_on_nodes(trial):
    ports = [("i", TensorProto.INT64), ("going", TensorProto.BOOL), ("held", TensorProto.FLOAT)]
    trial.save(make_model([node("Loop", ",,x", body=graph([], ports, "going,held"))], X))
    assert "over 250000 nodes" in trial.refusal()


def test_a_function_that_calls_itself_meets_the_limit_on_nesting(trial):
    again = function("Again", "a", [node("Again", "a", "out", domain="own")])
    trial.save(with_functions(make_model([node("Again", "x", domain="own")], X), again))
    assert "nested over 32 deep" in trial.refusal()
