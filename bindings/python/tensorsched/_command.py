"""The `tensorsched` command, which is a program that lies in the package with its helpers."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _native

PROGRAMS = Path(_native.__file__).parent


def main() -> NoReturn:
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAMS / "tensorsched", ["tensorsched", *sys.argv[1:]])
