"""Matrix products with constant weights, beside ONNX Runtime."""

import argparse
import re
from dataclasses import dataclass

from bench import catalog, command, models, tuning
from bench.harness import Result


@dataclass(frozen=True)
class _Product:
    """One shape's results, by thread count."""

    shape: tuple[int, int, int]
    workload: models.Workload
    ours: dict[int, Result]
    theirs: dict[int, Result]


def _shape(text: str) -> tuple[int, int, int]:
    sizes = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)x([1-9]\d*)", text)
    if not sizes:
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 251x509x127")
    return int(sizes[1]), int(sizes[2]), int(sizes[3])


def _measure(bench: command.Bench, shape: tuple[int, int, int]) -> _Product:
    """All thread counts share their rounds, so that the scaling is as fair as the ratio."""
    workload = catalog.Matmul(*shape).save(
        bench.model_directory / f"{catalog.matmul_name(shape)}.onnx"
    )
    budget = tuning.budget(bench.options.time)
    ours = {
        threads: bench.ours(bench.tune(workload, threads, budget).module, threads)
        for threads in bench.thread_counts
    }
    theirs = {threads: bench.theirs(workload, threads) for threads in bench.thread_counts}
    contenders = [side[threads] for threads in bench.thread_counts for side in (ours, theirs)]
    results = bench.compare(contenders, workload)
    return _Product(
        shape,
        workload,
        {threads: results[contender] for threads, contender in ours.items()},
        {threads: results[contender] for threads, contender in theirs.items()},
    )


def _scaling(results: dict[int, Result], threads: int) -> str:
    if threads == 1 or 1 not in results:
        return ""
    one, many = results[1], results[threads]
    return f"{one.seconds / many.seconds:.2f} ({one.best_seconds / many.best_seconds:.2f})"


def _row(bench: command.Bench, product: _Product, threads: int) -> command.Row:
    ours, theirs = product.ours[threads], product.theirs[threads]
    return {
        "M x K x N": " x ".join(map(str, product.shape)),
        **bench.speed_columns(product.workload, threads, ours, theirs),
        "our scaling": _scaling(product.ours, threads),
        "their scaling": _scaling(product.theirs, threads),
    }


def _tables(bench: command.Bench) -> list[command.Section]:
    products = [_measure(bench, shape) for shape in bench.options.shapes]
    rows = [_row(bench, each, threads) for each in products for threads in bench.thread_counts]
    return [rows, f"Each was tuned for {bench.options.time:g} s.", command.SPEED_LEGEND]


def main() -> None:
    parser = command.make_parser(__doc__, tune_seconds=20)
    parser.add_argument(
        "--shapes",
        type=_shape,
        nargs="+",
        default=catalog.MATMUL_SHAPES,
        metavar="MxKxN",
        help="the products",
    )
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
