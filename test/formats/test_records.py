"""A database and its JSON lines of version 1 open whole, and their records are still found."""

import json
import shutil
import sqlite3
from contextlib import closing
from typing import Any

import pytest

from test.formats.samples import SAMPLES
from test.tools.support import Shell, assert_is_layer, layer

LINES = SAMPLES / "records.jsonl"
RECORDS = [json.loads(line) for line in LINES.read_text().splitlines()]


@pytest.fixture(autouse=True)
def _with_a_copy(command: Shell) -> None:
    """Even a reader makes files beside a database."""
    shutil.copy(SAMPLES / "records.db", command.directory / "old.db")


def exported(command: Shell, name: str) -> list[Any]:
    return [json.loads(line) for line in command("db", "export", name).stdout.splitlines()]


def query(command: Shell, name: str, sql: str) -> list[Any]:
    with closing(sqlite3.connect(command.directory / name, isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def test_the_database_gives_every_record(command: Shell) -> None:
    assert exported(command, "old.db") == RECORDS
    keys = command.json("db", "list", "old.db")["keys"]
    listed = [(key["kernel"], key["threads"], key["records"], key["best_ms"]) for key in keys]
    assert listed == [("r", 2, 3, 0.002), ("y", 4, 1, 0.005)]


def test_the_lines_give_every_record(command: Shell) -> None:
    command("db", "import", "new.db", str(LINES))
    assert exported(command, "new.db") == RECORDS


def test_kernels_and_their_relatives_are_looked_for_where_they_were_stored(command: Shell) -> None:
    """With another hash, old records would open and never be found."""
    command("db", "import", "new.db", str(LINES))
    columns = "SELECT name, hash, family, round(size, 9) FROM kernels ORDER BY name"
    assert query(command, "new.db", columns) == query(command, "old.db", columns)
    command("db", "merge", "old.db", "new.db")
    assert exported(command, "old.db") == RECORDS


def test_tuning_adds_to_the_database_and_loses_nothing(command: Shell) -> None:
    command.tune(layer(), "--trials=2", "--db=old.db")
    assert_is_layer(command)
    now = exported(command, "old.db")
    assert len(now) > len(RECORDS)
    assert all(record in now for record in RECORDS)


def test_a_newer_database_is_refused_and_left_as_it_is(command: Shell) -> None:
    query(command, "old.db", "PRAGMA user_version = 99")
    before = (command.directory / "old.db").read_bytes()
    assert "has version 99, but" in command.failure("db", "import", "old.db", str(LINES))
    assert (command.directory / "old.db").read_bytes() == before


def test_a_newer_line_is_refused(command: Shell) -> None:
    (command.directory / "new.jsonl").write_text('{"tensorsched_records": 99, "added": 1}\n')
    assert "has version 99, and" in command.failure("db", "import", "old.db", "new.jsonl")
