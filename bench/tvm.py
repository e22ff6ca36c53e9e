"""TVM MetaSchedule's search on single operators, against ours in a small share of its time."""

import argparse
import os
import subprocess
import sys

from bench import catalog, command, environment

_OPERATORS = [
    "matmul-128x128x128",
    "matmul-128x768x3072",
    "matmul-1x4096x4096",
    "matmul-251x509x127",
    "conv2d-56-3x3",
    "conv2d-14-1x1",
    "depthwise",
]


def parse_options() -> argparse.Namespace:
    parser = command.make_parser(__doc__)
    written = (catalog.Matmul, catalog.Conv)
    offered = [name for name, each in catalog.OPERATORS.items() if isinstance(each, written)]
    option = parser.add_argument
    option("--operators", nargs="+", choices=offered, default=_OPERATORS, help="the operators")
    option("--trials", type=command.count, default=1000, help="TVM's, for each operator")
    option("--divisor", type=command.count, default=30, help="we get TVM's time over this")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    try:
        python = environment.python_with("tvm", options.build)
        # TVM sizes its pool once, so each thread count needs a process of its own.
        for threads in map(str, options.threads):
            subprocess.run(
                [python, "-m", "bench.metaschedule", *sys.argv[1:], "--threads", threads],
                env=os.environ | {"TVM_NUM_THREADS": threads},
                check=True,
            )
    except subprocess.CalledProcessError as error:
        sys.exit(f"no results: {error}")


if __name__ == "__main__":
    main()
