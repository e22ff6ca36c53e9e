"""TVM MetaSchedule's search on single operators, against ours in a small share of its time."""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from bench import catalog, command

_ROOT = Path(__file__).parents[1]
_OPERATORS = [
    "matmul-128x128x128",
    "matmul-128x768x3072",
    "conv1d",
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


def _install(environment: Path) -> Path:
    """Gives its Python. The stamp is made last, so an interrupted installation starts again."""
    python, stamp = environment / "bin/python", environment / "pyproject.toml"
    project = _ROOT / "pyproject.toml"
    if not stamp.exists() or stamp.read_bytes() != project.read_bytes():
        venv.create(environment, with_pip=True, symlinks=True)
        for wanted in ("pip>=25.1", f"--group={project}:tvm"):
            subprocess.run([python, "-m", "pip", "install", "--quiet", wanted], check=True)
        shutil.copy(project, stamp)
    return python


def main() -> None:
    options = parse_options()
    try:
        python = _install(options.build / "bench/tvm-environment")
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
