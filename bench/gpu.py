"""Matrix products and chains of them on a GPU beside cuBLAS, and whole models beside the CPU."""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from ctypes import c_void_p
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from bench import BUILD, fused, models, tuning
from bench.driver import CudaError, Gpu
from bench.harness import WrongOutputError
from bench.peers import cublas
from bench.runtime import Runtime, TensorschedError

Array = NDArray[Any]
Sizes = tuple[int, ...]
"""The rows, and then the width before and after each product. A ReLU lies between two products."""

SUITES = {
    "square": ["4096x4096x4096"],
    "bert": ["128x768x768", "128x768x3072", "128x3072x768"],
    "chains": ["81920x576x64x128", "16384x256x64x16"],
}
_TOLERANCES = {"float32": 2e-5, "float16": 2e-3}
"""Of the error's norm over the result's. Rounding the factors to TF32 would give 3e-4."""
_MODEL_TOLERANCE = 1e-3
_CHECKED_ROWS = 256


def _sizes(text: str) -> list[Sizes]:
    shapes = [shape.split("x") for shape in SUITES.get(text, [text])]
    if not all(len(s) > 2 and all(n.isdecimal() and int(n) for n in s) for s in shapes):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a suite nor a shape such as 8x16x32")
    return [tuple(map(int, shape)) for shape in shapes]


def _error(found: Array, expected: Array, tolerance: float, whose: str) -> float:
    expected = expected.astype(np.float64)
    error = float(np.linalg.norm(found - expected) / (np.linalg.norm(expected) or 1))
    if not error <= tolerance:
        raise WrongOutputError(
            f"{whose} has an error of {error:.1e}, and {tolerance:.0e} is allowed"
        )
    return error


def _tune(
    options: argparse.Namespace, model: Path, target: str, seconds: float, *more: str
) -> tuning.Tuning:
    search = [f"--target={target}", tuning.budget(seconds), *more]
    directory = options.results / tuning.digest(options.build)
    return tuning.tune(options.build, model, search, directory)


def _row(*cells: str) -> None:
    """Each is printed at once, so that a run that is cut short keeps what it has."""
    print(f"| {' | '.join(cells)} |", flush=True)


def _heading(*cells: str) -> None:
    print()
    _row(*cells)
    _row(*["---"] * len(cells))


class _Chain:
    """One or more products with constant weights."""

    def __init__(self, sizes: Sizes, dtype: str) -> None:
        self.name, self.dtype, self.rows = "x".join(map(str, sizes)), dtype, sizes[0]
        self.x = models.random(models.INPUT, sizes[:2]).astype(dtype)
        self.weights = [
            (models.random(f"w{i}", shape) / np.sqrt(shape[0])).astype(dtype)
            for i, shape in enumerate(pairwise(sizes[1:]))
        ]
        self.output = np.empty((sizes[0], sizes[-1]), dtype)

    def save(self, directory: Path) -> Path:
        graph = models.Graph({f"w{i}": w for i, w in enumerate(self.weights)})
        x = models.INPUT
        for i in range(len(self.weights)):
            x = graph.add("MatMul", graph.add("Relu", x) if i else x, f"w{i}")
        path = directory / f"{self.name}-{self.dtype}.onnx"
        element = helper.np_dtype_to_tensor_dtype(self.x.dtype)
        return graph.save(path, {models.INPUT: self.x.shape}, self.output.shape, element).path

    def check(self, gpu: Gpu, y: c_void_p, whose: str, *, rectified: bool) -> float:
        """Every element must be written, and rows from first to last must match float64."""
        gpu.download(y, self.output)
        rows = np.unique(np.linspace(0, self.rows - 1, _CHECKED_ROWS).astype(int))
        expected = self.x[rows].astype(np.float64)
        for i, w in enumerate(self.weights):
            expected = (np.maximum(expected, 0) if i and rectified else expected) @ w
        if not np.isfinite(self.output).all():
            raise WrongOutputError(f"{whose}'s {self.name} is not all finite")
        return _error(
            self.output[rows], expected, _TOLERANCES[self.dtype], f"{whose}'s {self.name}"
        )


def _bind_cublas(
    owner: ExitStack, gpu: Gpu, chain: _Chain, x: c_void_p
) -> tuple[Callable[[], None], c_void_p]:
    library, calls = cublas.Cublas(owner, gpu), []
    for w in chain.weights:
        y = gpu.allocate(owner, chain.rows * w.shape[1] * w.itemsize)
        shape = (chain.rows, w.shape[0], w.shape[1])
        calls.append(partial(library.multiply, chain.dtype, shape, x, gpu.upload(owner, w), y))
        x = y

    def enqueue() -> None:
        for call in calls:
            call()

    return enqueue, x


def _compare(options: argparse.Namespace, gpu: Gpu, chain: _Chain) -> None:
    tuned = _tune(options, chain.save(options.results), gpu.target, options.time)
    with ExitStack() as owner:
        x, y = gpu.upload(owner, chain.x), gpu.allocate(owner, chain.output.nbytes)
        allocate = partial(gpu.allocate, owner)
        ours = Runtime(options.build).bind_on_gpu(tuned.module, [x], y, allocate, gpu.stream)
        theirs, their_y = _bind_cublas(owner, gpu, chain, x)
        sides = [owner.enter_context(ours), theirs]
        for enqueue in sides:
            enqueue()
        timers = [owner.enter_context(gpu.timer(side, options.repeats)) for side in sides]
        rounds = [[timer() for timer in timers] for _ in range(options.rounds)]
        error = chain.check(gpu, y, "tensorsched", rectified=True)
        chain.check(gpu, their_y, cublas.NAME, rectified=False)
    our_time, their_time = map(statistics.median, zip(*rounds, strict=True))
    operations = 2 * chain.rows * sum(w.size for w in chain.weights)
    times = (f"{seconds * 1e6:.1f}" for seconds in (our_time, their_time))
    rates = (f"{their_time / our_time:.2f}", f"{operations / our_time / 1e12:.1f}")
    _row(chain.name, chain.dtype, str(tuned.trials), *times, *rates, f"{error:.1e}")


def _run(options: argparse.Namespace, module: Path, *arguments: str) -> tuple[Any, list[Array]]:
    outputs = module.with_suffix(".outputs")
    command = [options.build / "tools/tensorsched", "run", module, "--json", *arguments]
    result = subprocess.run([*command, f"--output-dir={outputs}"], stdout=subprocess.PIPE)
    if result.returncode:
        raise TensorschedError(f"{module} did not run")
    report = json.loads(result.stdout)
    return report, [np.load(outputs / f"{i}.npy") for i in range(len(report["outputs"]))]


def _bindings(model: Path, directory: Path) -> Iterator[str]:
    for i, (name, array) in enumerate(np.load(model.with_suffix(".npz")).items()):
        path = directory / f"{model.stem}-input-{i}.npy"
        np.save(path, array)
        yield f"--input={name}={path}"


def _match(options: argparse.Namespace, gpu: Gpu, model: Path) -> None:
    tuned = _tune(options, model, gpu.target, options.time)
    bindings = list(_bindings(model, options.results))
    report, found = _run(options, tuned.module, "--bench", *bindings)
    _, expected = _run(options, _tune(options, model, "host", 0).module, *bindings)
    error = max(
        _error(ours, theirs, _MODEL_TOLERANCE, f"{model.stem} on the GPU")
        for ours, theirs in zip(found, expected, strict=True)
    )
    _row(model.stem, str(tuned.trials), f"{report['median_ms']:.3f}", f"{error:.1e}")


def _weigh_fusion(options: argparse.Namespace, gpu: Gpu, name: str) -> None:
    """Both modules run on the same random inputs."""
    model = fused.FUSIONS[name].save(options.results / f"{name}.onnx").path
    (ours, found), (plain, expected) = (
        _run(options, _tune(options, model, gpu.target, options.time, choice).module, "--bench")
        for choice in ("--fusion=discovered", "--no-superopt")
    )
    error = _error(found[0], expected[0], _MODEL_TOLERANCE, f"the discovered {name}")
    _row(name, f"{ours['median_ms']:.4f}", f"{plain['median_ms']:.4f}", f"{error:.1e}")


def _measure(options: argparse.Namespace, shapes: Sequence[Sizes]) -> None:
    gpu = Gpu()
    gpu.target = options.target or gpu.target
    print(f"{gpu.name}; target {gpu.target}; each was tuned for {options.time:g} s.")
    if shapes:
        times = ("tensorsched, µs", f"{cublas.NAME}, µs")
        _heading("rows x widths", "type", "trials", *times, "speed ratio", "TFLOP/s", "error")
    for sizes in shapes:
        for dtype in options.types:
            _compare(options, gpu, _Chain(sizes, dtype))
    if options.models:
        _heading("model", "trials", "ms", "error against the CPU")
    for model in options.models:
        _match(options, gpu, model)
    if options.fusions:
        _heading("program", "discovered, ms", "--no-superopt, ms", "difference")
    for name in options.fusions:
        _weigh_fusion(options, gpu, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("shapes", type=_sizes, nargs="*", help=f"MxKxN, MxKxNxN..., or {', '.join(SUITES)}")
    option("--types", nargs="+", choices=list(_TOLERANCES), default=["float16", "float32"])
    option("--models", type=Path, nargs="+", default=[], help="as bench/export.py writes them")
    option("--fusions", nargs="+", choices=list(fused.FUSIONS), default=[], metavar="NAME")
    option("--target", help="by default cuda-sm90 or cuda-sm80, whichever the GPU runs")
    option("--build", type=Path, default=BUILD, help="the build directory")
    option("--results", type=Path, default=BUILD / "bench/gpu", help="where tunings are kept")
    option("--time", type=float, default=60, help="seconds to tune each for; 0 for none")
    option("--rounds", type=int, default=21, help="turns that each side gets")
    option("--repeats", type=int, default=20, help="runs in the graph that a turn times")
    options = parser.parse_args()
    if min(options.rounds, options.repeats) < 1 or not (
        options.shapes or options.models or options.fusions
    ):
        parser.error("give shapes, --models or --fusions, and counts above 0")
    try:
        _measure(options, [sizes for suite in options.shapes for sizes in suite])
    except (OSError, CudaError, TensorschedError, WrongOutputError) as error:
        sys.exit(f"no more results: {error}")


if __name__ == "__main__":
    main()
