"""How fast each strategy gains on single operators, and how near a short search comes to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from bench import catalog, command, plot, tuning
from bench.harness import Contender

STRATEGIES = ("random", "evolutionary", "droplet", "hybrid")


@dataclass(frozen=True)
class _Study:
    """One operator on one thread count."""

    operator: str
    threads: int
    curves: plot.Curves
    retimed_ms: Mapping[str, float]
    shares: Mapping[str, float]
    """Of the best long search's speed, by the budget that reached it."""

    @property
    def heading(self) -> command.Row:
        return {"operator": self.operator, "threads": str(self.threads)}


def median_curve(curves: Sequence[Sequence[float]], trials: int) -> list[float]:
    """A search that ended early keeps its last time."""
    return [median(each[min(n, len(each) - 1)] for each in curves) for n in range(trials + 1)]


def _study(bench: command.Bench, operator: str, threads: int) -> _Study:
    options = bench.options
    workload = catalog.save(operator, bench.model_directory)
    curves, modules = {}, {}
    for strategy in STRATEGIES if operator in options.curves else ():
        search = [f"--strategy={strategy}", f"--trials={options.trials}", "--history"]
        runs = [bench.tune(workload, threads, *search, f"--seed={n}") for n in range(options.seeds)]
        curves[strategy] = median_curve([run.best_ms for run in runs], options.trials)
        modules[strategy] = [bench.ours(run.module, threads) for run in runs]
    longest = bench.tune(workload, threads, tuning.budget(options.long), "--seed=1").module
    entries = [
        bench.ours(longest, threads),
        *(each for group in modules.values() for each in group),
    ]
    heats = bench.compare(entries, workload)
    retimed = {name: 1e3 * median(heats[m].seconds for m in modules[name]) for name in modules}

    # The least of many times is partly luck, so the winner is timed afresh beside the short ones.
    best = min(heats, key=lambda module: heats[module].seconds)
    short: dict[str, Contender] = {
        budget: bench.ours(bench.tune(workload, threads, budget).module, threads)
        for budget in map(tuning.budget, (0, options.time))
    }
    final = bench.compare([best, *short.values()], workload)
    shares = {budget: final[best].seconds / final[short[budget]].seconds for budget in short}
    return _Study(operator, threads, curves, retimed, shares)


def _curve_rows(study: _Study, trials: int) -> list[command.Row]:
    marks = [*(mark for mark in (0, 10, 30, 100, 300) if mark < trials), trials]
    return [
        {
            **study.heading,
            "strategy": strategy,
            **{f"{mark} trials": f"{curve[mark]:#.4g}" for mark in marks},
            "timed again": f"{study.retimed_ms[strategy]:#.4g}",
        }
        for strategy, curve in study.curves.items()
    ]


def _share_rows(studies: Sequence[_Study]) -> list[command.Row]:
    def row(heading: command.Row, chosen: Sequence[_Study]) -> command.Row:
        return heading | {
            budget: f"{geometric_mean(study.shares[budget] for study in chosen):.0%}"
            for budget in chosen[0].shares
        }

    total = studies[0].heading | {"operator": "geometric mean"}
    return [*(row(study.heading, [study]) for study in studies), row(total, studies)]


def _sections(bench: command.Bench, threads: int) -> list[command.Section]:
    studies = [_study(bench, operator, threads) for operator in bench.options.operators]
    picture = bench.results / f"strategies-{threads}t.svg"
    panels = {study.operator: study.curves for study in studies if study.curves}
    picture.write_text(plot.svg(panels))
    return [
        [row for study in studies for row in _curve_rows(study, bench.options.trials)],
        f"Best milliseconds so far as each search saw them, the median of {bench.options.seeds} "
        f"seeds, plotted in {picture}. Only the last column is of interleaved runs.",
        _share_rows(studies),
        f"Speed as a share of that of the best module of those searches and one of "
        f"{bench.options.long:g} s.",
    ]


def _tables(bench: command.Bench) -> list[command.Section]:
    return [each for threads in bench.thread_counts for each in _sections(bench, threads)]


def main() -> None:
    parser = command.make_parser(__doc__, tune_seconds=10)
    catalog.add_option(parser, list(catalog.OPERATORS))
    parser.add_argument("--trials", type=command.count, default=1000, help="of each curve")
    parser.add_argument("--seeds", type=command.count, default=5, help="for each strategy")
    names = list(catalog.OPERATORS)
    parser.add_argument(
        "--curves",
        nargs="+",
        choices=names,
        default=names,
        metavar="NAME",
        help="the operators that get curves",
    )
    parser.add_argument("--long", type=float, default=120, help="seconds of the longest search")
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
