"""Single operators, untuned and briefly tuned, beside every peer that has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from bench import catalog, command, peer, tuning
from bench.harness import Contender, Result
from bench.models import Workload
from bench.peers import intel, onednn, openblas
from bench.peers.operation import Operation

_LIBRARIES = (onednn, openblas)
_PEERS = [each.NAME for each in (peer, intel, *_LIBRARIES)]


@dataclass(frozen=True)
class _Comparison:
    workload: Workload
    threads: int
    start: Result
    tuned: Result
    theirs: dict[str, Result]
    wrong: list[Contender]

    def ratio(self, ours: Result) -> float:
        return ours.against_fastest(self.theirs.values())


def _measure(bench: command.Bench, workload: Workload, threads: int) -> _Comparison:
    start, tuned = (
        bench.ours(bench.tune(workload, threads, tuning.budget(seconds)).module, threads)
        for seconds in (0, bench.options.time)
    )
    operation = Operation.read(workload.path)
    libraries = [
        Contender(library.NAME, library.bind, workload.path, threads)
        for library in _LIBRARIES
        if library.takes(operation)
    ]
    wrong = [each for each in libraries if not bench.is_right(each, workload)]
    peers = bench.engines(workload, threads) + [each for each in libraries if each not in wrong]
    results = bench.compare([start, tuned, *peers], workload)
    theirs = {each.name: results[each] for each in peers}
    return _Comparison(workload, threads, results[start], results[tuned], theirs, wrong)


def _row(bench: command.Bench, each: _Comparison) -> command.Row:
    times = {name: command.milliseconds(result) for name, result in each.theirs.items()}
    times |= {library.name: "wrong result" for library in each.wrong}
    return {
        "operator": each.workload.path.stem,
        "threads": str(each.threads),
        f"{command.NAME}, ms": command.milliseconds(each.tuned),
        **{f"{name}, ms": times.get(name, "") for name in _PEERS},
        "against the fastest": f"{each.ratio(each.tuned):.2f}",
        "untuned": f"{each.ratio(each.start):.2f}",
        "our share": bench.share(each.workload, each.threads, each.tuned),
    }


def _means(threads: int, comparisons: Sequence[_Comparison]) -> command.Row:
    chosen = [each for each in comparisons if each.threads == threads]
    return {
        "geometric mean of": f"{len(chosen)} operators",
        "threads": str(threads),
        "against the fastest": f"{geometric_mean(each.ratio(each.tuned) for each in chosen):.2f}",
        "untuned": f"{geometric_mean(each.ratio(each.start) for each in chosen):.2f}",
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
        "; ".join(f"{each.NAME} {each.VERSION}" for each in (intel, *_LIBRARIES)) + ".",
        command.SPEED_LEGEND,
    ]


def main() -> None:
    parser = command.make_parser(__doc__, tune_seconds=10)
    catalog.add_option(parser, list(catalog.OPERATORS))
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
