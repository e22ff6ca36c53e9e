"""What a call from Python adds to a run, on a module that does next to nothing."""

import argparse
import importlib
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

from bench import BUILD, command, peer

_CALLS = 2000


def _model(count: int) -> onnx.ModelProto:
    names = [f"x{number}" for number in range(count)]
    ports = ", ".join(f"float[4] {name}" for name in names)
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> total ({ports}) => (float[4] y) '
        f"{{ y = Sum({', '.join(names)}) }}"
    )


def _calls(package: Any, count: int) -> dict[str, Callable[[], Any]]:
    """Each gives a list with the one output."""
    model = _model(count)
    module = package.tune(model, trials=0, threads=1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    named = {port.name: np.ones(4, np.float32) for port in module.inputs}
    arrays, out = list(named.values()), [np.empty(4, np.float32)]
    tensors = list(map(torch.from_numpy, arrays))
    return {
        "run, by name": lambda: module.run(named),
        "run, in order and with out": lambda: module.run(arrays, out=out),
        "called with PyTorch's tensors": lambda: [module(*tensors)],
        f"{peer.NAME}'s run": lambda: session.run(None, named),
    }


def _row(package: Any, count: int, rounds: int) -> command.Row:
    calls = _calls(package, count)
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            np.testing.assert_array_equal(call()[0], count)
            seconds[name].append(timeit.timeit(call, number=_CALLS) / _CALLS)
    times = {f"{name}, µs": f"{statistics.median(seconds[name]) * 1e6:.1f}" for name in calls}
    return {"inputs": str(count), **times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD, help="a build with -Dpython=true")
    parser.add_argument("--rounds", type=command.count, default=31, help="turns of each call")
    options = parser.parse_args()
    sys.path.insert(0, str(options.build / "bindings/python"))
    package = importlib.import_module(command.NAME)
    print(command.markdown([_row(package, count, options.rounds) for count in (1, 3)]))


if __name__ == "__main__":
    main()
