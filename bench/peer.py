"""ONNX Runtime at its best."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime

from bench.models import Array, Workload

NAME = "ONNX Runtime"
VERSION: str = onnxruntime.__version__


def bind_buffers(
    session: onnxruntime.InferenceSession, inputs: Sequence[Array], y: Array
) -> onnxruntime.IOBinding:
    binding = session.io_binding()
    for declared, x in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_input(declared.name, "cpu", 0, x.dtype.type, x.shape, x.ctypes.data)
    binding.bind_output(session.get_outputs()[0].name, "cpu", 0, np.float32, y.shape, y.ctypes.data)
    return binding


@contextmanager
def bind(
    path: Path, threads: int, inputs: Sequence[Array], y: Array
) -> Iterator[Callable[[], None]]:
    """Loads a model, starts its threads, and gives the call that computes y."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    binding = bind_buffers(session, inputs, y)
    try:
        yield lambda: session.run_with_iobinding(binding)
    finally:
        # A session has no close: its threads end with the last reference to it.
        binding = session = None


def reference(workload: Workload) -> Array:
    """The output that every contender must give."""
    output = np.empty(workload.output_shape, np.float32)
    with bind(workload.path, 1, workload.inputs, output) as run:
        run()
    return output
