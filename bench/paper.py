"""The Droplet paper's experiment: a short exploration and a descent, against a long evolution."""

from bench import command, networks, peer


def _rows(bench: command.Bench, network: str, threads: int) -> list[command.Row]:
    searches = [
        ["--trials=0"],
        ["--strategy=hybrid", f"--explore={bench.options.explore}"],
        ["--strategy=evolutionary", f"--trials={bench.options.trials}"],
    ]
    workload = networks.with_random_weights(network, bench.model_directory)
    tunings = [bench.tune(workload, threads, *search) for search in searches]
    ours = [bench.ours(tuning.module, threads) for tuning in tunings]
    theirs = bench.theirs(workload, threads)
    results = bench.compare([*ours, theirs], workload)
    evolved = results[ours[-1]]
    return [
        {
            "network": network,
            "threads": str(threads),
            "search": " ".join(search),
            "trials": str(tuning.trials),
            "search, s": f"{tuning.seconds:.0f}",
            "a run, ms": command.milliseconds(results[module]),
            "speed against evolution": f"{evolved.seconds / results[module].seconds:.2f}",
            f"against {peer.NAME}": f"{results[theirs].seconds / results[module].seconds:.2f}",
        }
        for search, tuning, module in zip(searches, tunings, ours, strict=True)
    ]


def _tables(bench: command.Bench) -> list[command.Section]:
    rows = [
        row
        for network in bench.options.networks
        for threads in bench.thread_counts
        for row in _rows(bench, network, threads)
    ]
    return [rows, "The weights are random, and the batch norms calibrated."]


def main() -> None:
    parser = command.make_parser(__doc__)
    names = list(networks.ARCHITECTURES)
    option = parser.add_argument
    option("--networks", nargs="+", choices=names, default=names, help="the networks")
    option("--explore", type=command.count, default=300, help="the hybrid's, for each kernel")
    option("--trials", type=command.count, default=10_000, help="evolution's, for each network")
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
