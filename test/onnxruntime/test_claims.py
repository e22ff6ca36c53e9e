"""The plugin takes what it supports, and the model still gives ONNX Runtime's own results."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import GraphOptimizationLevel, get_version_string

from test.onnx.support import floats, graph, integers, make_model, node

VERSION = tuple(map(int, get_version_string().split(".")))


def test_a_supported_model_is_one_part_with_its_weights_inside(engine):
    inputs = {"x": floats(1, 8, 12, 12)}
    nodes = [
        node("Conv", "x,w,", "c", pads=[1, 1, 1, 1], strides=[2, 1]),
        node("LeakyRelu", "c", "a", alpha=0.25),
        node("Resize", "a,,scales", "y", mode="linear"),
    ]
    constants = {"w": floats(16, 8, 3, 3), "scales": np.array([1, 1, 2, 2], np.float32)}
    assert engine.compare(make_model(nodes, inputs, constants), inputs) == ["x>y"]


def test_the_products_that_the_engine_flattens_give_the_commands_kernels(engine):
    """The engine also merges its Reshapes with the model's own, after one and before the other."""
    inputs = {"x": floats(1, 9, 16)}
    nodes = [
        node("MatMul", "x,w", "p"),
        node("Add", "bias,p", "q"),
        node("Reshape", "q,heads", "split"),
        node("Softmax", "split", "s"),
        node("Reshape", "s,rows", "joined"),
        node("MatMul", "joined,w", "o"),
        node("Add", "bias,o", "biased"),
        node("Add", "biased,x"),
    ]
    shapes = {"heads": integers(1, -1, 2, 8), "rows": integers(1, -1, 16)}
    model = make_model(nodes, inputs, {"w": floats(16, 16), "bias": floats(16)} | shapes)
    engine.command.tune(model.SerializeToString(), "--trials=6", "--threads=2", "--db=r.db")
    keys = len(engine.command.json("db", "list", "r.db")["keys"])
    database = str(engine.command.directory / "r.db")
    assert engine.compare(model, inputs, trials="6", database=database) == ["x>y"]
    nodes = [name for kernel in engine.modules()[0]["kernels"] for name in kernel["nodes"]]
    assert any("MatMulAddFusion" in name for name in nodes)
    assert len(engine.command.json("db", "list", "r.db")["keys"]) == keys


def test_an_unsupported_operator_runs_between_two_parts(engine, capfd):
    """The path from "a" around the Det would make a cycle of a single part."""
    inputs = {"x": floats(5, 3, 3)}
    nodes = [
        node("MatMul", "x,w", "a"),
        node("Det", "a", "d", name="determinant"),
        node("ReduceSum", "a,axes", "s", keepdims=0),
        node("Mul", "d,s", "y"),
    ]
    model = make_model(nodes, inputs, {"w": floats(3, 3), "axes": integers(1, 2)})
    engine.options.log_severity_level = 1
    assert engine.compare(model, inputs) == ["d,s>y", "x>a,s"]
    assert 'leaves the node "determinant" (Det) to ONNX Runtime' in capfd.readouterr().err


def test_what_depends_on_a_shape_from_the_data_is_left(engine):
    inputs = {"x": floats(4, 6), "shape": integers(3, 8)}
    nodes = [
        node("Relu", "x", "a"),
        node("NonZero", "a", "places"),
        node("Neg", "places", "y"),
        node("Reshape", "a,shape", "r"),
        node("Exp", "r", "z"),
    ]
    assert engine.compare(make_model(nodes, inputs, outputs="yz"), inputs) == ["x>a"]
    engine.assert_matches({"x": floats(4, 6, seed=1), "shape": integers(2, 12)})


def test_a_value_of_unknown_rank_is_not_taken_for_a_scalar(engine):
    inputs = {"x": floats(3), "scale": floats(), "any": floats(2, 3)}
    model = make_model([node("Mul", "x,scale", "a"), node("Add", "a,any")], inputs)
    model.graph.input[2].type.tensor_type.ClearField("shape")
    assert engine.compare(model, inputs) == ([] if VERSION < (1, 24) else ["scale,x>a"])


def test_strings_and_sequences_are_left(engine):
    inputs = {"x": floats(4, 6)}
    nodes = [
        node("Floor", "x", "a"),
        node("Cast", "a", "text", to=TensorProto.STRING),
        node("Cast", "text", "b", to=TensorProto.FLOAT),
        node("SequenceConstruct", "a,b", "list"),
        node("ConcatFromSequence", "list", "c", axis=0),
        node("Neg", "c"),
    ]
    model = make_model(nodes, inputs)
    model.graph.value_info.append(helper.make_tensor_value_info("c", TensorProto.FLOAT, [8, 6]))
    assert engine.compare(model, inputs) == ["c>y", "x>a"]


def test_a_packed_type_never_crosses_a_border(engine):
    inputs = {"x": floats(4, 6)}
    nodes = [
        node("Abs", "x", "a"),
        node("QuantizeLinear", "a,scale,zero", "q"),
        node("DequantizeLinear", "q,scale,zero"),
    ]
    model = make_model(nodes, inputs, {"scale": np.array(0.25, np.float32)}, opset=21)
    model.ir_version = 10
    model.graph.initializer.append(helper.make_tensor("zero", TensorProto.INT4, [], [0]))
    assert engine.compare(model, inputs) == ["x>y"]
    assert engine.compare(model, inputs, exclude="Erf, DequantizeLinear") == ["x>a"]


def test_dequantised_weights_stay_with_their_reader(engine):
    inputs = {"x": floats(7, 3, 3)}
    nodes = [
        node("DequantizeLinear", "codes,scale", "w"),
        node("Tanh", "x", "a"),
        node("Det", "a", "d"),
        node("MatMul", "d,w"),
    ]
    codes = (floats(7, 5) * 30).astype(np.int8)
    model = make_model(nodes, inputs, {"codes": codes, "scale": np.array(0.5, np.float32)})
    assert engine.compare(model, inputs) == ["d>y", "x>a"]


def test_attributes_of_texts_and_tensors_arrive(engine):
    inputs = {"x": floats(3, 2, 4)}
    nodes = [
        node("RNN", "x,w,r", "a", hidden_size=5, activations=["Relu"]),
        node("Shape", "a", "shape"),
        node("ConstantOfShape", "shape", "fill", value=numpy_helper.from_array(floats(1))),
        node("Add", "a,fill"),
    ]
    engine.options.graph_optimization_level = GraphOptimizationLevel.ORT_DISABLE_ALL
    model = make_model(nodes, inputs, {"w": floats(1, 5, 4), "r": floats(1, 5, 5)})
    assert engine.compare(model, inputs) == ["x>y"]


def test_external_weights_are_folded_and_an_overridable_one_is_an_input(engine):
    inputs = {"x": floats(6, 40), "bias": floats(30)}
    nodes = [node("MatMul", "x,w", "p"), node("Sub", "p,bias")]
    model = make_model(nodes, inputs, {"w": floats(40, 30), "bias": floats(30, seed=1)})
    onnx.save(model, engine.path, save_as_external_data=True, location="weights")
    engine.open(None)
    assert engine.borders() == ["bias,x>y"]
    engine.assert_matches(inputs)
    engine.assert_matches({"x": inputs["x"]})


def test_branches_and_bodies_are_claimed_by_themselves(engine):
    inputs = {"x": floats(4, 4), "choice": np.array(True), "count": np.array(3)}
    body = graph([node("MatMul", "state,w", "next")], [], "going,next")
    body.input.extend(
        [
            helper.make_tensor_value_info("i", TensorProto.INT64, []),
            helper.make_tensor_value_info("going", TensorProto.BOOL, []),
            helper.make_tensor_value_info("state", TensorProto.FLOAT, [4, 4]),
        ]
    )
    branches = {
        "then_branch": graph([node("Mul", "a,w", "product")], [], "product"),
        "else_branch": graph([node("Neg", "a", "opposite")], [], "opposite"),
    }
    nodes = [
        node("Tanh", "x", "a"),
        node("If", "choice", "chosen", **branches),
        node("Loop", "count,,chosen", body=body),
    ]
    model = make_model(nodes, inputs, {"w": floats(4, 4, seed=1)})
    inner = [] if VERSION < (1, 24, 4) else ["a>opposite", "a>product", "state>next"]
    assert engine.compare(model, inputs) == [*inner, "x>a"]
    engine.assert_matches(inputs | {"choice": np.array(False), "count": np.array(2)})
