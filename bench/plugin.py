"""Whole models through the plugin for ONNX Runtime, beside our own runtime and ONNX Runtime."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import onnxruntime

from bench import command, peer, tuning, zoo
from bench.harness import Contender
from bench.models import Array

NAME = "the plugin"
LIBRARY = "bindings/onnxruntime/libtensorsched-onnxruntime.so"


@cache
def _register(build: Path) -> None:
    onnxruntime.register_execution_provider_library(command.NAME, str(build.resolve() / LIBRARY))


def add_provider(
    build: Path, options: onnxruntime.SessionOptions, settings: Mapping[str, str]
) -> None:
    _register(build)
    devices = [each for each in onnxruntime.get_ep_devices() if each.ep_vendor == command.NAME]
    options.add_provider_for_devices(devices, dict(settings))


def _session(build: Path, path: Path, threads: int) -> onnxruntime.InferenceSession:
    """It fails if any node is left to ONNX Runtime, whose speed would then count as ours."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    add_provider(build, options, {"threads": str(threads)})
    return onnxruntime.InferenceSession(path, options, enable_fallback=False)


def _row(bench: command.Bench, name: str, threads: int) -> command.Row:
    """A session takes seconds to make, so this one and its sleeping threads outlast its turns."""
    workload = zoo.workload(name, bench.options.build)
    module = bench.tune(workload, threads, tuning.budget(0)).module
    session = _session(bench.options.build, workload.path, threads)

    @contextmanager
    def bind(_: Path, __: int, inputs: Sequence[Array], y: Array) -> Iterator[Callable[[], None]]:
        binding = peer.bind_buffers(session, inputs, y)
        yield lambda: session.run_with_iobinding(binding)

    sides = [
        bench.ours(module, threads),
        Contender(NAME, bind, workload.path, threads),
        bench.theirs(workload, threads),
    ]
    results = bench.compare(sides, workload)
    own, plugged, theirs = (results[side] for side in sides)
    return {
        "model": name,
        "threads": str(threads),
        **{f"{side.name}, ms": command.milliseconds(results[side]) for side in sides},
        "share of our own speed": f"{own.seconds / plugged.seconds:.1%}",
        "in the best rounds": f"{own.best_seconds / plugged.best_seconds:.1%}",
        f"against {peer.NAME}": f"{theirs.seconds / plugged.seconds:.2f}",
    }


def _tables(bench: command.Bench) -> list[command.Section]:
    models, counts = bench.options.models, bench.thread_counts
    return [[_row(bench, name, threads) for name in models for threads in counts]]


def main() -> None:
    parser = command.make_parser(__doc__)
    zoo.add_option(parser, ["resnet50", zoo.MINILM])
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
