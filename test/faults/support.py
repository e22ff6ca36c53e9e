"""What the tests of faults tune, and what they find in the database afterwards."""

import sqlite3
from contextlib import closing

from onnx.helper import make_node

from test.tools.support import Shell, model, random

TUNE = ["tune", "m.onnx", "-o", "m.tsm", "--threads=1"]


def chain() -> bytes:
    """The superoptimiser has something to store for it."""
    nodes = [make_node("MatMul", ["x", "v"], ["p"]), make_node("MatMul", ["p", "w"], ["y"])]
    return model(nodes, {"x": [16, 4]}, constants={"v": random(4, 32), "w": random(32, 4)})


def records(command: Shell) -> set[tuple[object, ...]]:
    with closing(sqlite3.connect(command.directory / "r.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return set(connection.execute("SELECT * FROM records"))
