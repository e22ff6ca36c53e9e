"""What whole models cost besides their runs: compiling, loading and memory."""

import ctypes
import json
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from bench import command, peer, tuning, zoo
from bench.models import INPUT, Graph, Workload, random

_MIB = 1 << 20


def _peers_workspace(workload: Workload) -> int:
    """What its first runs add to the resident memory. It needs a process of its own."""
    output = np.ones(workload.output_shape, np.float32)
    with peer.bind(workload.path, 1, workload.inputs, output) as run:
        ctypes.CDLL(None).malloc_trim(0)
        before = psutil.Process().memory_info().rss
        run()
        run()
        return int(psutil.Process().memory_info().rss - before)


def _load_seconds(bench: command.Bench, module: Path, workload: Workload) -> float:
    ours, output = bench.ours(module, 1), np.empty(workload.output_shape, np.float32)
    began = time.perf_counter()
    with ours.bind(module, 1, workload.inputs, output):
        return time.perf_counter() - began


def _model_row(bench: command.Bench, name: str) -> command.Row:
    workload = zoo.workload(name, bench.options.build)
    tuned = bench.tune(workload, 1, tuning.budget(0))
    inspect = [bench.options.build / "tools/tensorsched", "inspect", tuned.module, "--json"]
    sizes = json.loads(subprocess.check_output(inspect))
    loads = [_load_seconds(bench, tuned.module, workload) for _ in range(bench.options.rounds)]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        theirs = pool.submit(_peers_workspace, workload).result()
    return {
        "model": name,
        "compiling, s": f"{tuned.seconds:.1f}",
        "loading, ms": f"{median(loads) * 1e3:.0f}",
        "ONNX file, MiB": f"{workload.weight_bytes / _MIB:.0f}",
        "our weights, MiB": f"{sizes['constant_bytes'] / _MIB:.0f}",
        "our workspace, MiB": f"{sizes['workspace_bytes'] / _MIB:.1f}",
        f"{peer.NAME}'s, MiB": f"{theirs / _MIB:.1f}",
    }


def _length_row(bench: command.Bench, blocks: int) -> command.Row:
    image, last = (1, 32, 14, 14), INPUT
    graph = Graph({f"w{i}": random(f"w{i}", (32, 32, 3, 3)) for i in range(blocks)})
    for i in range(blocks):
        sums = graph.add("Conv", graph.add("Relu", last), f"w{i}", pads=[1] * 4)
        last = graph.add("Softmax", graph.add("Add", last, sums), axis=1)
    workload = graph.save(bench.model_directory / f"blocks-{blocks}.onnx", {INPUT: image}, image)
    seconds = bench.tune(workload, 1, tuning.budget(0)).seconds
    return {"nodes in a chain": str(4 * blocks), "compiling, s": f"{seconds:.1f}"}


def _tables(bench: command.Bench) -> list[command.Section]:
    return [
        [_model_row(bench, name) for name in bench.options.models],
        [_length_row(bench, blocks) for blocks in (20, 200, 2000)],
        "Compiling is the whole command with --trials 0, for one thread.",
    ]


def main() -> None:
    parser = command.make_parser(__doc__)
    usual = ["resnet50", "densenet201", "mobilenet_v2", "google-bert/bert-base-uncased"]
    zoo.add_option(parser, usual)
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
