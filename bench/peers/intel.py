"""OpenVINO at its best."""

import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from pathlib import Path
from types import ModuleType

from bench.models import Array

NAME = "OpenVINO"
VERSION = metadata.version("openvino")


def _engine() -> ModuleType:
    """The package without its converter, whose import reports to Intel over the network."""
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    return importlib.import_module("openvino")


@contextmanager
def bind(
    path: Path, threads: int, inputs: Sequence[Array], y: Array
) -> Iterator[Callable[[], None]]:
    """Compiles a model for latency in float32, and gives the call that computes y."""
    engine = _engine()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_HYPER_THREADING": True,
    }
    request = engine.Core().compile_model(path, "CPU", settings).create_infer_request()
    for number, x in enumerate(inputs):
        request.set_input_tensor(number, engine.Tensor(x, shared_memory=True))
    request.set_output_tensor(0, engine.Tensor(y, shared_memory=True))
    yield partial(request.infer, share_outputs=True)
