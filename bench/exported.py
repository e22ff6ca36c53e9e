"""Exported libraries, beside the modules that they were made from."""

import ctypes
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_size_t, c_void_p
from pathlib import Path

from bench import command, tuning, zoo
from bench.harness import Contender
from bench.models import Array
from bench.runtime import TensorschedError


@contextmanager
def _bind(
    path: Path, threads: int, inputs: Sequence[Array], y: Array
) -> Iterator[Callable[[], None]]:
    net, pool = ctypes.CDLL(str(path)), c_void_p()
    net.net_workspace_size.restype, net.net_error.restype = c_size_t, ctypes.c_char_p

    def check(status: int) -> None:
        if status:
            raise TensorschedError(net.net_error().decode(errors="replace"))

    sources = (c_void_p * len(inputs))(*(x.ctypes.data for x in inputs))
    outputs = (c_void_p * 1)(y.ctypes.data)
    workspace = ctypes.create_string_buffer(net.net_workspace_size())
    check(net.net_executor_create(threads, ctypes.byref(pool)))
    try:
        yield lambda: check(net.net_run(sources, outputs, workspace, pool))
    finally:
        net.net_executor_destroy(pool)


def _row(bench: command.Bench, name: str, threads: int) -> command.Row:
    workload = zoo.workload(name, bench.options.build)
    module = bench.tune(workload, threads, tuning.budget(0)).module
    archive, library = module.with_suffix("") / "libnet.a", module.with_suffix(".so")
    export = [bench.options.build / "tools/tensorsched", "export", module, "--name=net"]
    began = time.perf_counter()
    subprocess.run([*export, "--output-dir", archive.parent], check=True)
    seconds = time.perf_counter() - began
    subprocess.run(["cc", "-shared", "-u", "net_run", archive, "-o", library], check=True)
    sides = [bench.ours(module, threads), Contender("exported", _bind, library, threads)]
    loaded, exported = map(bench.compare(sides, workload).__getitem__, sides)
    return {
        "model": name,
        "threads": str(threads),
        "exporting, s": f"{seconds:.2f}",
        "module, ms": command.milliseconds(loaded),
        "exported, ms": command.milliseconds(exported),
        "speed ratio": f"{loaded.seconds / exported.seconds:.2f}",
    }


def _tables(bench: command.Bench) -> list[command.Section]:
    return [[_row(bench, name, n) for name in bench.options.models for n in bench.thread_counts]]


def main() -> None:
    parser = command.make_parser(__doc__)
    zoo.add_option(parser, ["resnet50", "Xenova/all-MiniLM-L6-v2"])
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
