"""Single operators, untuned and briefly tuned, beside ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from bench import catalog, command, tuning
from bench.harness import Result
from bench.models import Workload


@dataclass(frozen=True)
class _Comparison:
    workload: Workload
    threads: int
    start: Result
    tuned: Result
    theirs: Result

    def ratio(self, ours: Result) -> float:
        return self.theirs.seconds / ours.seconds


def _measure(bench: command.Bench, workload: Workload, threads: int) -> _Comparison:
    start, tuned = (
        bench.ours(bench.tune(workload, threads, tuning.budget(seconds)).module, threads)
        for seconds in (0, bench.options.time)
    )
    theirs = bench.theirs(workload, threads)
    results = bench.compare([start, tuned, theirs], workload)
    return _Comparison(workload, threads, results[start], results[tuned], results[theirs])


def _row(bench: command.Bench, each: _Comparison) -> command.Row:
    return {
        "operator": each.workload.path.stem,
        **bench.speed_columns(each.workload, each.threads, each.tuned, each.theirs),
        "untuned, ms": command.milliseconds(each.start),
        "untuned ratio": f"{each.ratio(each.start):.2f}",
    }


def _means(threads: int, comparisons: Sequence[_Comparison]) -> command.Row:
    chosen = [each for each in comparisons if each.threads == threads]
    return {
        "geometric mean of": f"{len(chosen)} operators",
        "threads": str(threads),
        "speed ratio": f"{geometric_mean(each.ratio(each.tuned) for each in chosen):.2f}",
        "untuned ratio": f"{geometric_mean(each.ratio(each.start) for each in chosen):.2f}",
    }


def _tables(bench: command.Bench) -> list[command.Section]:
    workloads = [catalog.save(name, bench.model_directory) for name in bench.options.operators]
    comparisons = [
        _measure(bench, workload, threads)
        for threads in bench.thread_counts
        for workload in workloads
    ]
    return [
        [_row(bench, each) for each in comparisons],
        [_means(threads, comparisons) for threads in bench.thread_counts],
        f"Each was tuned for {bench.options.time:g} s; untuned means --trials 0.",
        command.SPEED_LEGEND,
    ]


def main() -> None:
    parser = command.make_parser(__doc__, tune_seconds=10)
    catalog.add_option(parser, list(catalog.OPERATORS))
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
