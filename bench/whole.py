"""Whole models beside ONNX Runtime and OpenVINO, under one way of fusion or several."""

from dataclasses import dataclass
from statistics import geometric_mean

from bench import command, peer, tuning, zoo
from bench.harness import Result
from bench.peers import intel


@dataclass(frozen=True)
class _Comparison:
    model: str
    threads: int
    fusion: str
    tuning_seconds: float
    ours: Result
    theirs: dict[str, Result]

    @property
    def ratio(self) -> float:
        """Against the faster peer."""
        return min(result.seconds for result in self.theirs.values()) / self.ours.seconds


def _measure(bench: command.Bench, name: str, threads: int) -> list[_Comparison]:
    workload = zoo.workload(name, bench.options.build)
    search = [tuning.budget(bench.options.time), *["--no-winograd"] * bench.options.no_winograd]
    tunings = {
        way: bench.tune(workload, threads, *search, f"--fusion={way}")
        for way in bench.options.fusion
    }
    ours = {way: bench.ours(each.module, threads) for way, each in tunings.items()}
    peers = bench.engines(workload, threads)
    results = bench.compare([*ours.values(), *peers], workload)
    theirs = {each.name: results[each] for each in peers}
    return [
        _Comparison(name, threads, way, tunings[way].seconds, results[contender], theirs)
        for way, contender in ours.items()
    ]


def _row(each: _Comparison) -> command.Row:
    return {
        "model": each.model,
        "threads": str(each.threads),
        "fusion": each.fusion,
        "tuning, s": f"{each.tuning_seconds:.0f}",
        f"{command.NAME}, ms": command.milliseconds(each.ours),
        **{f"{name}, ms": command.milliseconds(result) for name, result in each.theirs.items()},
        f"against {peer.NAME}": f"{each.theirs[peer.NAME].seconds / each.ours.seconds:.2f}",
        "against the faster": f"{each.ratio:.2f}",
        "error": f"{each.ours.error:.0e}",
    }


def _mean(comparisons: list[_Comparison], threads: int, way: str) -> command.Row:
    ratios = [each.ratio for each in comparisons if (each.threads, each.fusion) == (threads, way)]
    return {
        "threads": str(threads),
        "fusion": way,
        "geometric mean against the faster": f"{geometric_mean(ratios):.2f}",
        "lowest": f"{min(ratios):.2f}",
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
        f"{intel.NAME} {intel.VERSION}.",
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
