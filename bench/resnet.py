"""A pretrained ResNet-18, tuned and untuned, beside ONNX Runtime, and what tuning it costs."""

import numpy as np

from bench import command, models, networks, peer
from bench.harness import Result
from bench.tuning import Tuning, budget


def _top_five(logits: models.Array) -> list[int]:
    return [int(label) for label in np.argsort(-logits.ravel())[:5]]


def _agreement(result: Result, expected: models.Array) -> str:
    same = all(_top_five(turn.output) == _top_five(expected) for turn in result.turns)
    return "equal" if same else "different"


def _cost_row(workload: models.Workload, threads: int, tuning: Tuning) -> command.Row:
    median = tuning.median_trial_ms
    return {
        "threads": str(threads),
        "tuning, s": f"{tuning.seconds:.1f}",
        "trials": str(tuning.trials),
        "median trial, ms": "" if median is None else f"{median:.0f}",
        "peak memory beyond the weights, MiB": (
            f"{(tuning.peak_bytes - workload.weight_bytes) / 2**20:.0f}"
        ),
    }


def _tables(bench: command.Bench) -> list[command.Section]:
    workload = networks.pretrained_resnet18(bench.model_directory)
    expected = peer.reference(workload)
    budgets = sorted({0, bench.options.time})
    tunings = {
        (threads, seconds): bench.tune(workload, threads, budget(seconds))
        for threads in bench.thread_counts
        for seconds in budgets
    }
    ours = {key: bench.ours(tuning.module, key[0]) for key, tuning in tunings.items()}
    theirs = {threads: bench.theirs(workload, threads) for threads in bench.thread_counts}
    results = bench.compare([*ours.values(), *theirs.values()], workload)
    speeds = [
        {
            networks.RESNET18: budget(seconds),
            **bench.speed_columns(workload, threads, results[module], results[theirs[threads]]),
            "top five": _agreement(results[module], expected),
        }
        for (threads, seconds), module in ours.items()
    ]
    costs = [
        _cost_row(workload, threads, tunings[threads, bench.options.time])
        for threads in bench.thread_counts
    ]
    return [speeds, costs, command.SPEED_LEGEND]


def main() -> None:
    command.run(command.make_parser(__doc__, tune_seconds=60).parse_args(), _tables)


if __name__ == "__main__":
    main()
