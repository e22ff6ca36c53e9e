"""The part of bench.tvm that runs in TVM's environment, for one thread count."""

import importlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import tvm
from tvm import te, topi
from tvm.s_tir import meta_schedule

from bench import catalog, command, tuning
from bench.cache import remembered
from bench.harness import Contender
from bench.models import Array
from bench.tvm import parse_options

_LIBRARY, _WEIGHTS = "kernel.so", "weights.npz"


def _convolve(conv: catalog.Conv, weights: Any, bias: Any) -> tuple[Any, Any]:
    rank = len(conv.extents)
    x = te.placeholder((1, conv.channels, *conv.extents), name="x")
    window = (conv.stride, conv.pad, conv.dilation)
    if conv.groups == conv.channels and rank == 2:
        sums = topi.nn.depthwise_conv2d_nchw(x, weights, *window)
    else:
        sums = topi.nn.conv(x, weights, *window, conv.groups, "NC" + "DHW"[-rank:])
    return x, te.compute(sums.shape, lambda *at: te.max(sums(*at) + bias[at[1]], 0.0), name="y")


def _multiply(product: catalog.Matmul, weights: Any) -> tuple[Any, Any]:
    x = te.placeholder((product.m, product.k), name="x")
    k = te.reduce_axis((0, product.k), name="k")
    shape = (product.m, product.n)
    return x, te.compute(shape, lambda i, j: te.sum(x[i, k] * weights[k, j], axis=k), name="y")


def _function(operator: catalog.Matmul | catalog.Conv) -> Any:
    """Its input and output lie as ours do, and it may repack its weights as we may."""
    constants = [te.placeholder(each.shape, name=name) for name, each in operator.weights().items()]
    if isinstance(operator, catalog.Conv):
        x, y = _convolve(operator, *constants)
    else:
        x, y = _multiply(operator, *constants)
    return te.create_prim_func([x, *constants, y]).with_attr("layout_free_buffers", [1])


def _build(module: Any, target: Any, _parameters: None) -> Any:
    """Leaves out the repacking of weights.

    TVM's default does too, but first has each new worker import every tensor intrinsic, which
    float32 does not need, and which takes longer than a batch of trials.
    """
    strip = tvm.s_tir.transform.RemoveWeightLayoutRewriteBlock(skip_tensor_rewrite=True)
    return tvm.tirx.build(strip(module), target)


def _export(schedule: Any, target: Any, constants: dict[str, Array], directory: Path) -> None:
    """Repacks the weights once and for all, and builds the kernel without that step."""
    for step in schedule.trace.insts:
        if step.kind.name == "TransformLayout":
            packing = next(each for each in step.inputs if isinstance(each, tvm.tirx.IndexMap))
            packed = packing.map_tensor(tvm.runtime.tensor(constants["weights"]))
            constants["weights"] = packed.numpy()
            break
    np.savez(directory / _WEIGHTS, *constants.values())
    _build(schedule.mod, target, None).export_library(str(directory / _LIBRARY))


def _search(name: str, threads: int, trials: int, directory: Path) -> dict[str, Any]:
    operator = catalog.OPERATORS[name]
    assert isinstance(operator, catalog.Matmul | catalog.Conv)
    cpu = tvm.target.codegen.llvm_get_system_cpu()
    target = tvm.target.Target({"kind": "llvm", "mcpu": str(cpu), "num-cores": threads})
    function = _function(operator)
    # The records of an interrupted search would be trials whose time was not counted.
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    cores = len(os.sched_getaffinity(0))
    builder = meta_schedule.builder.LocalBuilder(max_workers=cores, f_build=_build)
    importlib.import_module("tvm.s_tir.tensor_intrin")  # slow, and no part of the search
    start = time.monotonic()
    with redirect_stdout(sys.stderr):
        database = meta_schedule.tune_tir(
            function,
            target,
            str(directory),
            trials,
            builder=builder,
            num_tuning_cores=cores,
            seed=1,
        )
    seconds = time.monotonic() - start
    schedule = meta_schedule.tir_integration.compile_tir(database, function, target)
    _export(schedule, target, operator.weights(), directory)
    return {"seconds": seconds, "trials": len(database)}


@contextmanager
def _bind(
    directory: Path, _threads: int, inputs: Sequence[Array], y: Array
) -> Iterator[Callable[[], None]]:
    library = tvm.runtime.load_module(str(directory / _LIBRARY))
    with np.load(directory / _WEIGHTS) as stored:
        constants = [tvm.runtime.tensor(each) for each in stored.values()]
    share = tvm.runtime.from_dlpack
    cpus = os.sched_getaffinity(0)
    yield partial(library["main"], *map(share, inputs), *constants, share(y))
    os.sched_setaffinity(0, cpus)  # TVM narrows the caller's, which the other side would inherit


def _duel(bench: command.Bench, name: str, threads: int) -> tuple[command.Row, float]:
    trials = bench.options.trials
    kept = bench.options.build / f"bench/tvm-{tvm.__version__}/{name},{threads}t,{trials}"
    search = remembered(kept / "search.json", partial(_search, name, threads, trials, kept))
    workload = catalog.save(name, bench.model_directory)
    tuned = bench.tune(workload, threads, tuning.budget(search["seconds"] / bench.options.divisor))
    contenders = [bench.ours(tuned.module, threads), Contender("TVM", _bind, kept, threads)]
    ours, theirs = bench.compare(contenders, workload).values()
    ratio = theirs.seconds / ours.seconds
    row = {
        "operator": name,
        "threads": str(threads),
        "TVM's trials": str(search["trials"]),
        "TVM's search, s": f"{search['seconds']:.0f}",
        "our trials": str(tuned.trials),
        "our search, s": f"{tuned.seconds:.1f}",
        "TVM, ms": command.milliseconds(theirs),
        f"{command.NAME}, ms": command.milliseconds(ours),
        "speed ratio": f"{ratio:.2f}",
    }
    return row, ratio


def _tables(bench: command.Bench) -> list[command.Section]:
    [threads] = bench.thread_counts
    duels = [_duel(bench, name, threads) for name in bench.options.operators]
    return [
        [row for row, _ in duels],
        f"By geometric mean, {command.NAME}'s kernels have "
        f"{geometric_mean(ratio for _, ratio in duels):.2f} times the speed of those of TVM "
        f"{tvm.__version__}. Both sides take and give images with their channels first.",
    ]


if __name__ == "__main__":
    command.run(parse_options(), _tables)
