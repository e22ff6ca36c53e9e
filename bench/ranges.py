"""MiniLM as one module for 1 to 512 tokens, against modules that were tuned for one length."""

from functools import partial

from bench import command, peer, tuning, zoo
from bench.harness import Contender

_LONGEST = 512


def _rows(bench: command.Bench, threads: int) -> list[command.Row]:
    options = bench.options
    any_length = zoo.minilm(options.build, _LONGEST, open_length=True)
    whole = f"--dim={zoo.MINILM_LENGTH}=1..{_LONGEST}"
    ranged = bench.tune(any_length, threads, tuning.budget(options.time), whole)
    rows = []
    for tokens in options.tokens:
        workload = zoo.minilm(options.build, tokens)
        fixed = bench.tune(workload, threads, tuning.budget(options.fixed_time))
        bind = partial(bench.runtime.bind, sizes=[tokens])
        contenders = [
            Contender("one module", bind, ranged.module, threads),
            bench.ours(fixed.module, threads),
            bench.theirs(workload, threads),
        ]
        shared, own, theirs = bench.compare(contenders, workload).values()
        rows.append(
            {
                "tokens": str(tokens),
                "threads": str(threads),
                "one module, ms": command.milliseconds(shared),
                "its own module, ms": command.milliseconds(own),
                f"{peer.NAME}, ms": command.milliseconds(theirs),
                "against its own": f"{own.seconds / shared.seconds:.2f}",
                f"against {peer.NAME}": f"{theirs.seconds / shared.seconds:.2f}",
            }
        )
    return rows


def _tables(bench: command.Bench) -> list[command.Section]:
    return [[row for threads in bench.thread_counts for row in _rows(bench, threads)]]


def main() -> None:
    parser = command.make_parser(__doc__, tune_seconds=120)
    option = parser.add_argument
    option("--tokens", type=command.count, nargs="+", default=[5, 19, 77, 150, 389], help="to run")
    option("--fixed-time", type=float, default=30, help="seconds to tune each single length for")
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
