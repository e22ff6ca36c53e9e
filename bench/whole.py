"""Whole models, untuned and tuned, beside ONNX Runtime and OpenVINO, under some ways of fusion."""

from dataclasses import dataclass
from statistics import geometric_mean

from bench import command, tuning, zoo
from bench.harness import Result
from bench.peers import intel


@dataclass(frozen=True)
class _Comparison:
    model: str
    threads: int
    fusion: str
    compiling_seconds: float
    start: Result
    tuned: Result
    theirs: dict[str, Result]

    def ratio(self, ours: Result) -> float:
        return ours.against_fastest(self.theirs.values())


def _measure(bench: command.Bench, name: str, threads: int) -> list[_Comparison]:
    workload, options = zoo.workload(name, bench.options.build), bench.options
    more = ["--no-winograd"] * options.no_winograd
    tunings = {
        (way, seconds): bench.tune(
            workload, threads, tuning.budget(seconds), *more, f"--fusion={way}"
        )
        for way in options.fusion
        for seconds in sorted({0, options.time})
    }
    ours = {key: bench.ours(each.module, threads) for key, each in tunings.items()}
    peers = bench.engines(workload, threads)
    results = bench.compare([*ours.values(), *peers], workload)
    theirs = {each.name: results[each] for each in peers}
    return [
        _Comparison(
            name,
            threads,
            way,
            tunings[way, 0].seconds,
            results[ours[way, 0]],
            results[ours[way, options.time]],
            theirs,
        )
        for way in options.fusion
    ]


def _row(each: _Comparison) -> command.Row:
    return {
        "model": each.model,
        "threads": str(each.threads),
        "fusion": each.fusion,
        "compiling, s": f"{each.compiling_seconds:.0f}",
        f"{command.NAME}, ms": command.milliseconds(each.tuned),
        **{f"{name}, ms": command.milliseconds(result) for name, result in each.theirs.items()},
        "against the faster": f"{each.ratio(each.tuned):.2f}",
        "untuned": f"{each.ratio(each.start):.2f}",
        "error": f"{max(each.tuned.error, each.start.error):.0e}",
    }


def _mean(comparisons: list[_Comparison], threads: int, way: str) -> command.Row:
    chosen = [each for each in comparisons if (each.threads, each.fusion) == (threads, way)]
    ratios = [each.ratio(each.tuned) for each in chosen]
    return {
        "threads": str(threads),
        "fusion": way,
        "geometric mean against the faster": f"{geometric_mean(ratios):.2f}",
        "lowest": f"{min(ratios):.2f}",
        "untuned": f"{geometric_mean(each.ratio(each.start) for each in chosen):.2f}",
    }


def _tables(bench: command.Bench) -> list[command.Section]:
    comparisons = [
        each
        for name in bench.options.models
        for threads in bench.thread_counts
        for each in _measure(bench, name, threads)
    ]
    ways = bench.options.fusion
    return [
        [_row(each) for each in comparisons],
        [_mean(comparisons, threads, way) for threads in bench.thread_counts for way in ways],
        f"Untuned, and the time of compiling, are with --trials 0. {intel.NAME} {intel.VERSION}.",
    ]


def main() -> None:
    parser = command.make_parser(__doc__, tune_seconds=120)
    zoo.add_option(parser, [*zoo.TWENTY, *zoo.PRETRAINED])
    ways = ["solved", "greedy", "none"]
    parser.add_argument("--fusion", nargs="+", choices=ways, default=ways[:1], help="to compare")
    parser.add_argument("--no-winograd", action="store_true", help="pass that option on")
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
