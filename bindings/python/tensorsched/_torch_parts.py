"""Replaces what we can take of a graph of ATen operators by calls of tuned modules."""

from __future__ import annotations

import logging
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch

from ._programs import Program
from ._torch_onnx import Writer, require
from ._torch_operators import TABLE
from ._tuning import Options, tune
from .errors import InvalidError, LimitError, UnsupportedError

logger = logging.getLogger("tensorsched.torch")
Node: TypeAlias = Any
REFUSALS = (InvalidError, LimitError, UnsupportedError)


# ---- Choosing ----


def _is_pure(node: Node) -> bool:
    if node.target is operator.getitem or node.op == "get_attr":
        return True
    is_aten = getattr(node.target, "namespace", None) == "aten"
    return is_aten and not node.is_impure(impure_random=True)


def _fixed_nodes(graph: Any, weights: Mapping[Node, Any]) -> set[Node]:
    """Those that depend on the weights alone."""
    fixed = set(weights)
    for node in graph.nodes:
        if _is_pure(node) and fixed.issuperset(node.all_input_nodes):
            fixed.add(node)
    return fixed


def _is_view(node: Node) -> bool:
    return _is_view(node.args[0]) if node.target is operator.getitem else bool(node.target.is_view)


def _results(node: Node) -> list[Node]:
    return list(node.users) if isinstance(node.meta.get("val"), tuple | list) else [node]


def _try_alone(node: Node, taken: set[Node]) -> None:
    results, writer = _results(node), Writer(TABLE, {})
    for each in dict.fromkeys([node, *results]):
        writer.add(each)
    # A view costs PyTorch nothing, and its users there may rely on what it aliases.
    users = {user for result in results for user in result.users}
    require(not _is_view(node) or users <= taken, "users that are all taken, as it is a view")
    writer.finish(results)


def _choose(graph: Any, fixed: set[Node]) -> set[Node]:
    taken: set[Node] = set()
    for node in reversed(graph.nodes):
        if node.op != "call_function" or node in fixed or node.target is operator.getitem:
            continue
        try:
            _try_alone(node, taken)
            taken.update([node, *_results(node)])
        except REFUSALS as reason:
            logger.info("%s (%s) is left to PyTorch: %s", node.name, node.target, reason)
    return taken


def _rounds(graph: Any, taken: set[Node], fixed: set[Node]) -> list[list[Node]]:
    """PyTorch runs the even ones, in its own order, and each odd one is a module."""
    rounds: list[list[Node]] = []
    number: dict[Node, int] = {}
    latest = 0
    for node in graph.nodes:
        earliest = max((number[each] for each in node.all_input_nodes), default=0)
        if node in fixed:
            number[node] = 0
        elif node in taken:
            number[node] = earliest | 1
        else:
            number[node] = latest = max(latest, earliest + earliest % 2)
        rounds += [[] for _ in range(number[node] + 1 - len(rounds))]
        rounds[number[node]].append(node)
    return rounds


# ---- Tuning ----


def _evaluate(module: Any, weights: Mapping[Node, Any], wanted: set[Node]) -> dict[Node, Any]:
    needed = set(wanted)
    for node in reversed(module.graph.nodes):
        if node in needed:
            needed.update(node.all_input_nodes)
    interpreter = torch.fx.Interpreter(module)
    values: dict[Node, Any] = dict(weights)
    interpreter.env = values
    for node in module.graph.nodes:
        if node in needed and node not in values:
            values[node] = interpreter.run_node(node)
    return values


class _Part(NamedTuple):
    program: Program
    inputs: list[Node]
    outputs: list[Node]


def _translate(nodes: Sequence[Node], constants: Mapping[Node, Any]) -> _Part:
    writer, inside = Writer(TABLE, constants), set(nodes)
    for node in nodes:
        writer.add(node)
    outputs = [node for node in nodes if not inside.issuperset(node.users)]
    return _Part(writer.finish(outputs), writer.inputs, outputs)


def _call_of(part: _Part, options: Options) -> Any:
    module = tune(part.program, **options)
    fakes = [node.meta["val"] for node in part.outputs]
    forms = [(tuple(fake.shape), fake.dtype) for fake in fakes]
    # What PyTorch does next may rely on the strides. Views go only to other modules.
    strides = [
        None if fake.is_contiguous() or _is_view(node) else fake.stride()
        for node, fake in zip(part.outputs, fakes, strict=True)
    ]

    def tuned(*inputs: Any) -> list[Any]:
        outputs = [torch.empty(shape, dtype=dtype, device="cpu") for shape, dtype in forms]
        module.run([x.contiguous() for x in inputs], out=outputs)
        return [
            x.new_empty_strided(x.shape, each).copy_(x) if each else x
            for x, each in zip(outputs, strides, strict=True)
        ]

    return tuned


def _share(options: Options, share: float) -> Options:
    time, trials = options.get("time"), options.get("trials")
    return options | {"time": time and time * share, "trials": trials and round(trials * share)}


def replace_parts(module: Any, weights: Mapping[Node, Any], options: Options) -> Any:
    """A module that does the same, given these values for some of its inputs."""
    module.graph.eliminate_dead_code()
    fixed = _fixed_nodes(module.graph, weights)
    taken = _choose(module.graph, fixed)
    read = {operand for node in taken for operand in node.all_input_nodes}
    constants = _evaluate(module, weights, read & fixed)
    graph, copies = torch.fx.Graph(), dict[Node, Node]()
    for number, nodes in enumerate(_rounds(module.graph, taken, fixed)):
        try:
            if number % 2 and nodes:
                part = _translate(nodes, constants)
                call = _call_of(part, _share(options, len(nodes) / len(taken)))
                results = graph.call_function(call, tuple(copies[each] for each in part.inputs))
                for index, output in enumerate(part.outputs):
                    copies[output] = graph.call_function(operator.getitem, (results, index))
                logger.info("a module computes %s", ", ".join(node.name for node in nodes))
                continue
        except (LimitError, UnsupportedError) as reason:
            logger.warning("%d operators are left to PyTorch: %s", len(nodes), reason)
        for node in nodes:
            copies[node] = graph.node_copy(node, copies.__getitem__)
    for node in reversed(module.graph.nodes):
        if node in fixed and node.op != "placeholder" and not copies[node].users:
            graph.erase_node(copies[node])
    return torch.fx.GraphModule(module, graph)
