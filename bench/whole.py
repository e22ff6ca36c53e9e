"""Whole models beside ONNX Runtime, under one way of fusion or several."""

from statistics import geometric_mean

from bench import command, peer, tuning, zoo


def _rows(bench: command.Bench, name: str, threads: int) -> list[tuple[command.Row, float]]:
    workload = zoo.workload(name, bench.options.build)
    search = [tuning.budget(bench.options.time), *["--no-winograd"] * bench.options.no_winograd]
    tunings = [
        bench.tune(workload, threads, *search, f"--fusion={way}") for way in bench.options.fusion
    ]
    ours = [bench.ours(each.module, threads) for each in tunings]
    *results, theirs = bench.compare([*ours, bench.theirs(workload, threads)], workload).values()
    return [
        (
            {
                "model": name,
                "threads": str(threads),
                "fusion": way,
                "tuning, s": f"{tuned.seconds:.0f}",
                f"{command.NAME}, ms": command.milliseconds(result),
                f"{peer.NAME}, ms": command.milliseconds(theirs),
                "speed ratio": f"{theirs.seconds / result.seconds:.2f}",
                "error": f"{result.error:.0e}",
            },
            theirs.seconds / result.seconds,
        )
        for way, tuned, result in zip(bench.options.fusion, tunings, results, strict=True)
    ]


def _tables(bench: command.Bench) -> list[command.Section]:
    rows = [
        row
        for name in bench.options.models
        for threads in bench.thread_counts
        for row in _rows(bench, name, threads)
    ]
    means = (
        f"{geometric_mean(ratio for row, ratio in rows if row['fusion'] == way):.2f} ({way})"
        for way in bench.options.fusion
    )
    return [[row for row, _ in rows], f"Geometric mean of the speed ratios: {', '.join(means)}."]


def main() -> None:
    parser = command.make_parser(__doc__, tune_seconds=120)
    zoo.add_option(parser, [*zoo.TWENTY, *zoo.PRETRAINED])
    ways = ["solved", "greedy", "none"]
    parser.add_argument("--fusion", nargs="+", choices=ways, default=ways[:1], help="to compare")
    parser.add_argument("--no-winograd", action="store_true", help="pass that option on")
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
