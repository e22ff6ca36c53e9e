"""Installs a peer's packages apart from the others, where they would weigh on every check."""

import shutil
import subprocess
import venv
from pathlib import Path

_PROJECT = Path(__file__).parents[1] / "pyproject.toml"


def python_with(group: str, build: Path) -> Path:
    """The Python of an environment that has this group of pyproject.toml.

    The stamp is made last, so an interrupted installation starts again.
    """
    environment = build / f"bench/{group}-environment"
    python, stamp = environment / "bin/python", environment / _PROJECT.name
    if not stamp.exists() or stamp.read_bytes() != _PROJECT.read_bytes():
        venv.create(environment, with_pip=True, symlinks=True)
        for wanted in ("pip>=25.1", f"--group={_PROJECT}:{group}"):
            subprocess.run([python, "-m", "pip", "install", "--quiet", wanted], check=True)
        shutil.copy(_PROJECT, stamp)
    return python
