"""Programs of several operators, with and without the superoptimiser, beside the peers."""

import json
import subprocess
from typing import Any

from bench import command, fused, peer, tuning
from bench.harness import Contender
from bench.models import Workload
from bench.peers import sdpa

_SEARCH_SECONDS = 60


def _report(bench: command.Bench, *arguments: object) -> Any:
    words = [bench.options.build / "tools/tensorsched", *arguments, "--json"]
    return json.loads(subprocess.check_output(list(map(str, words))))


def _search_row(bench: command.Bench, workload: Workload) -> command.Row:
    row = {"program": workload.path.stem}
    for name, options in (("pruned", []), ("exhaustive", ["--exhaustive"])):
        report = _report(bench, "discover", workload.path, f"--time={_SEARCH_SECONDS}", *options)
        totals = {
            key: sum(piece[key] for piece in report["pieces"])
            for key in ("seconds", "prefixes", "routes")
        }
        row |= {
            f"{name}, s": f"{totals['seconds']:.3f}" if report["complete"] else "not ended",
            f"{name} prefixes": f"{totals['prefixes']:,}",
            f"{name} routes": f"{totals['routes']:,}",
        }
    return row


def _speed_row(bench: command.Bench, workload: Workload, threads: int) -> command.Row:
    budget = tuning.budget(bench.options.time)
    ours, plain = (
        bench.ours(bench.tune(workload, threads, budget, *options).module, threads)
        for options in ([], ["--no-superopt"])
    )
    peers = [bench.theirs(workload, threads)]
    program = fused.FUSIONS[workload.path.stem]
    if isinstance(program, fused.Attention) and not program.normed:
        peers.append(Contender(sdpa.NAME, sdpa.bind, workload.path, threads))
    results = bench.compare([ours, plain, *peers], workload)
    module = _report(bench, "inspect", ours.path)
    ratios = {each: f"{results[each].seconds / results[ours].seconds:.2f}" for each in results}
    return {
        "program": workload.path.stem,
        "threads": str(threads),
        "chose a discovery": "yes" if "# graph " in json.dumps(module["kernels"]) else "no",
        "ms": command.milliseconds(results[ours]),
        "workspace, MB": f"{module['workspace_bytes'] / 1e6:.1f}",
        "against --no-superopt": ratios[plain],
        f"against {peer.NAME}": ratios[peers[0]],
        f"against {sdpa.NAME}": ratios[peers[1]] if peers[1:] else "",
        "our share": bench.share(workload, threads, results[ours]),
    }


def _tables(bench: command.Bench) -> list[command.Section]:
    workloads = [
        fused.FUSIONS[name].save(bench.model_directory / f"{name}.onnx")
        for name in bench.options.fusions
    ]
    if bench.options.search:
        return [
            [_search_row(bench, workload) for workload in workloads],
            f"Times include verifying, and a search ends after {_SEARCH_SECONDS} s.",
        ]
    return [
        [_speed_row(bench, each, threads) for threads in bench.thread_counts for each in workloads],
        f"Each side was tuned for {bench.options.time:g} s. PyTorch {sdpa.VERSION}.",
        command.SPEED_LEGEND,
    ]


def main() -> None:
    parser = command.make_parser(__doc__, tune_seconds=20)
    names = list(fused.FUSIONS)
    parser.add_argument("--fusions", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--search", action="store_true", help="time the search, and no kernel")
    command.run(parser.parse_args(), _tables)


if __name__ == "__main__":
    main()
