"""oneDNN's primitives, in the layouts that they prefer.

Weights are reordered beforehand. The inputs and the output are row-major, as for every contender,
so any reordering of those is part of a run.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_float, c_int, c_int64, c_void_p
from functools import partial
from importlib import metadata
from pathlib import Path

from bench.models import Array
from bench.peers.operation import Operation

NAME = "oneDNN"
_PACKAGE = metadata.distribution("onednn-cpu-gomp")
VERSION = _PACKAGE.version

# From dnnl_types.h of oneDNN 3.2.
_CPU, _IN_ORDER, _F32, _ANY_LAYOUT, _INFERENCE, _ARGUMENT_LAYOUT = 1, 1, 3, 1, 96, 255
_BEST_CONVOLUTION, _DECONVOLUTION, _RELU, _SOFTMAX, _SCALE_AND_SHIFT = 3, 10, 32, 0x30000, 6
_SOURCE, _RESULT, _WEIGHTS, _BIAS, _SCALE, _SHIFT = 1, 17, 33, 41, 51, 52
_MAX_RANK = 12

Operands = dict[int, Array]
Call = Callable[[], int]


class _Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


def _dims(numbers: Sequence[int]) -> ctypes.Array[c_int64]:
    return (c_int64 * _MAX_RANK)(*numbers)


class _Library:
    """Its objects live until the stack is closed."""

    def __init__(self, stack: ExitStack) -> None:
        [path] = (each for each in _PACKAGE.files or [] if each.name == "libdnnl.so.3")
        self.c, self._stack = ctypes.CDLL(str(path.locate())), stack
        self.c.dnnl_primitive_desc_query_md.restype = c_void_p
        self.engine = self.make("engine", "engine_create", _CPU, c_int64(0))
        self._stream = self.make("stream", "stream_create", self.engine, _IN_ORDER)

    def make(self, kind: str, function: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        if status := getattr(self.c, f"dnnl_{function}")(byref(made), *arguments):
            raise OSError(f"dnnl_{function} failed with status {status}")
        self._stack.callback(getattr(self.c, f"dnnl_{kind}_destroy"), made)
        return made

    def describe(self, operation: str, *arguments: object) -> c_void_p:
        return self.make("primitive_desc", f"{operation}_primitive_desc_create", *arguments)

    def layout(self, x: Array) -> c_void_p:
        strides = _dims([stride // x.itemsize for stride in x.strides])
        function = "memory_desc_create_with_strides"
        return self.make("memory_desc", function, x.ndim, _dims(x.shape), _F32, strides)

    def any_layout(self, x: Array) -> c_void_p:
        function = "memory_desc_create_with_tag"
        return self.make("memory_desc", function, x.ndim, _dims(x.shape), _F32, _ANY_LAYOUT)

    def with_relu(self) -> c_void_p:
        steps = self.make("post_ops", "post_ops_create")
        self.c.dnnl_post_ops_append_eltwise(steps, _RELU, c_float(0), c_float(0))
        attributes = self.make("primitive_attr", "primitive_attr_create")
        self.c.dnnl_primitive_attr_set_post_ops(attributes, steps)
        return attributes

    def _call(self, description: c_void_p, memories: dict[int, c_void_p]) -> Call:
        primitive = self.make("primitive", "primitive_create", description)
        arguments = (_Argument * len(memories))(*(_Argument(*each) for each in memories.items()))
        execute = self.c.dnnl_primitive_execute
        return partial(execute, primitive, self._stream, len(memories), arguments)

    def _operand(self, description: c_void_p, role: int, x: Array) -> tuple[c_void_p, list[Call]]:
        """Its memory for the primitive, and any reordering between that and the array."""
        given = self.layout(x)
        memory = self.make("memory", "memory_create", given, self.engine, c_void_p(x.ctypes.data))
        wanted = c_void_p(self.c.dnnl_primitive_desc_query_md(description, _ARGUMENT_LAYOUT, role))
        if self.c.dnnl_memory_desc_equal(given, wanted):
            return memory, []
        own = self.make("memory", "memory_create", wanted, self.engine, c_void_p(-1))
        sides = [(given, memory), (wanted, own)]
        (before, source), (after, result) = reversed(sides) if role == _RESULT else sides
        reorder = self.describe("reorder", before, self.engine, after, self.engine, None)
        return own, [self._call(reorder, {_SOURCE: source, _RESULT: result})]

    def calls(self, description: c_void_p, operands: Operands, changing: set[int]) -> list[Call]:
        bound = {role: self._operand(description, role, x) for role, x in operands.items()}
        for role in operands.keys() - changing - {_RESULT}:
            for reorder in bound[role][1]:
                reorder()
        main = self._call(description, {role: memory for role, (memory, _) in bound.items()})
        return [*(each for role in changing for each in bound[role][1]), main, *bound[_RESULT][1]]


def _convolution(dnnl: _Library, operation: Operation, x: Operands) -> c_void_p:
    settings, rank = operation.attributes, x[_SOURCE].ndim - 2
    groups, weights = settings.get("group", 1), operation.weights[0]
    name, algorithm = "convolution_forward", _BEST_CONVOLUTION
    if operation.operators[0] == "ConvTranspose":
        name, algorithm, weights = f"de{name}", _DECONVOLUTION, weights.swapaxes(0, 1)
    x[_WEIGHTS] = weights.reshape(groups, -1, *weights.shape[1:]) if groups > 1 else weights
    x[_BIAS] = operation.weights[1]
    layouts = [dnnl.any_layout(x[role]) for role in (_SOURCE, _WEIGHTS, _BIAS, _RESULT)]
    gaps = [dilation - 1 for dilation in settings.get("dilations", [1] * rank)]
    window = map(
        _dims, [settings["strides"], gaps, settings["pads"][:rank], settings["pads"][rank:]]
    )
    return dnnl.describe(
        name, dnnl.engine, _INFERENCE, algorithm, *layouts, *window, dnnl.with_relu()
    )


def _matmul(dnnl: _Library, operation: Operation, x: Operands) -> c_void_p:
    if operation.weights:
        [x[_WEIGHTS]] = operation.weights
    right = (dnnl.any_layout if operation.weights else dnnl.layout)(x[_WEIGHTS])
    left, result = dnnl.layout(x[_SOURCE]), dnnl.layout(x[_RESULT])
    return dnnl.describe("matmul", dnnl.engine, left, right, None, result, None)


def _softmax(dnnl: _Library, _: Operation, x: Operands) -> c_void_p:
    rows, axis = dnnl.layout(x[_SOURCE]), x[_SOURCE].ndim - 1
    return dnnl.describe(
        "softmax_forward", dnnl.engine, _INFERENCE, _SOFTMAX, rows, rows, axis, None
    )


def _layer_norm(dnnl: _Library, operation: Operation, x: Operands) -> c_void_p:
    x[_SCALE], x[_SHIFT] = operation.weights
    rows = dnnl.layout(x[_SOURCE])
    settings = (rows, rows, None, c_float(1e-5), _SCALE_AND_SHIFT, None)
    return dnnl.describe("layer_normalization_forward", dnnl.engine, _INFERENCE, *settings)


_PRIMITIVES = {
    "Conv Relu": _convolution,
    "ConvTranspose Relu": _convolution,
    "MatMul": _matmul,
    "Softmax": _softmax,
    "LayerNormalization": _layer_norm,
}
"""Each describes its primitive, and adds the weights to the operands."""


def takes(operation: Operation) -> bool:
    return " ".join(operation.operators) in _PRIMITIVES


@contextmanager
def bind(
    path: Path, threads: int, inputs: Sequence[Array], y: Array
) -> Iterator[Callable[[], None]]:
    """Gives the call that computes y."""
    operation = Operation.read(path)
    given = dict(zip((_SOURCE, _WEIGHTS), inputs, strict=False))
    with ExitStack() as stack:
        dnnl = _Library(stack)
        dnnl.c.omp_set_num_threads(threads)
        operands = {**given, _RESULT: y}
        description = _PRIMITIVES[" ".join(operation.operators)](dnnl, operation, operands)
        calls = dnnl.calls(description, operands, set(given))

        def run() -> None:
            for call in calls:
                call()

        yield run
