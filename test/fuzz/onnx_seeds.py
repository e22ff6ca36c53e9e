"""Writes the onnx package's node cases and a few other models into a folder, as seeds."""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.external_data_helper import set_external_data

MOST_BYTES, MOST_ELEMENTS = 8192, 16
# ONNX Runtime's operators, which have no node cases.
MICROSOFT: list[tuple[str, str, dict[str, Any]]] = [
    ("MatMulNBits", "fwb", {"K": 32, "N": 4, "bits": 4, "block_size": 16}),
    ("QGemm", "mszmsz", {"transB": 1}),
    ("QLinearAdd", "xszmszsz", {}),
    ("QLinearAveragePool", "xszsz", {"kernel_shape": [2, 2]}),
    ("QLinearConcat", "szxszxsz", {"axis": 1}),
    ("QLinearGlobalAveragePool", "xszsz", {"channels_last": 0}),
    ("QLinearSoftmax", "xszsz", {"axis": 1, "opset": 13}),
    ("QLinearWhere", "cxszmszsz", {}),
]


def with_constants(case: Any, first: int) -> bytes:
    """Small inputs are mostly settings, which the importer must know."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for port, x in list(zip(model.graph.input, case.data_sets[0][0], strict=False))[first:]:
        if isinstance(x, np.ndarray | np.generic) and x.size <= MOST_ELEMENTS:
            model.graph.initializer.append(numpy_helper.from_array(np.array(x), port.name))
    return bytes(model.SerializeToString())


def in_function(source: bytes) -> bytes:
    """The nodes move into a function, whose caller passes their attributes."""
    model = onnx.load_from_string(source)
    graph = model.graph
    inputs, outputs = [port.name for port in graph.input], [port.name for port in graph.output]
    call = helper.make_node("F", inputs, outputs)
    for each in graph.node[0].attribute:
        if each.type != each.GRAPH:
            call.attribute.append(each)
            each.CopyFrom(helper.make_attribute_ref(each.name, each.type, ref_attr_name=each.name))
    model.functions.append(
        helper.make_function("", "F", inputs, outputs, graph.node, model.opset_import)
    )
    del graph.node[:]
    graph.node.append(call)
    return bytes(model.SerializeToString())


def microsoft_model(operator: str, inputs: str, attributes: dict[str, Any]) -> bytes:
    """Each letter is an input. The scale is external data."""
    arrays = {
        "s": np.array(0.5, np.float32),
        "z": np.array(3, np.uint8),
        "w": np.zeros((4, 2, 8), np.uint8),
        "b": np.ones(8, np.float32),
    }
    constants = [numpy_helper.from_array(x, name) for name, x in arrays.items() if name in inputs]
    for scale in (each for each in constants if each.name == "s"):
        set_external_data(scale, "data", offset=8, length=4)
        scale.ClearField("raw_data")
    kinds = {
        "x": (TensorProto.UINT8, [1, 2, 4, 4]),
        "m": (TensorProto.UINT8, [4, 4]),
        "c": (TensorProto.BOOL, [4]),
        "f": (TensorProto.FLOAT, [3, 32]),
    }
    ports = [helper.make_tensor_value_info(name, *kinds[name]) for name in kinds if name in inputs]
    node = helper.make_node(operator, list(inputs), ["y"], domain="com.microsoft", **attributes)
    result = helper.make_empty_tensor_value_info("y")
    graph = helper.make_graph([node], "g", ports, [result], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)])
    return bytes(model.SerializeToString())


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    seeds = {microsoft_model(*row) for row in MICROSOFT}
    for number, case in enumerate(collect_testcases()):
        seeds |= {with_constants(case, 0), with_constants(case, 1)}
        if number % 20 == 0:
            seeds.add(in_function(with_constants(case, 1)))
    for number, seed in enumerate(sorted(seeds)):
        if len(seed) <= MOST_BYTES:
            (folder / f"case-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
