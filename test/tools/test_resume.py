"""`tensorsched tune --db`, across processes."""

import sqlite3
import subprocess
from contextlib import closing
from typing import Any

import pytest

from test.tools.support import Shell, assert_is_layer, layer


def instructions(command: Shell) -> list[str]:
    return [kernel["assembly"] for kernel in command.json("inspect", "m.tsm", "--asm")["kernels"]]


def test_a_new_process_replays_the_winner_to_the_same_code(command: Shell) -> None:
    tuned = command.tune(layer(), "--trials=12", "--threads=1", "--db=r.db")
    code = instructions(command)
    again = command.tune(layer(), "--trials=0", "--threads=1", "--db=r.db")
    assert again["kernels"][0]["trace"] == tuned["kernels"][0]["trace"]
    assert instructions(command) == code
    assert_is_layer(command)


def test_records_of_another_thread_count_are_not_adopted(command: Shell) -> None:
    start = command.tune(layer(), "--trials=0", "--threads=2")["kernels"]
    command.tune(layer(), "--trials=8", "--threads=1", "--db=r.db")
    assert command.tune(layer(), "--trials=0", "--threads=2", "--db=r.db")["kernels"] == start


def execute(command: Shell, sql: str) -> list[Any]:
    with closing(sqlite3.connect(command.directory / "r.db")) as connection, connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize(("rows", "threads"), [(13, 3), (14, 1)])
def test_a_record_of_another_key_or_shape_is_tried_first(
    command: Shell, rows: int, threads: int
) -> None:
    options = ["--trials=16", f"--threads={threads}", "--strategy=random", "--db=r.db"]
    command.tune(layer(rows), *options)
    start = command.tune(layer(), "--trials=0", "--threads=1")["kernels"][0]["trace"]
    other = ".unroll 2" if ".unroll 4" in start else ".unroll 4"
    execute(command, f"DELETE FROM records WHERE trace NOT LIKE '%{other}%'")
    command.tune(layer(), "--trials=2", "--threads=1", "--strategy=droplet", "--db=r.db")
    own = "SELECT trace FROM records WHERE key = (SELECT max(id) FROM keys) ORDER BY id LIMIT 2"
    assert [other in trace for (trace,) in execute(command, own)] == [False, True]


def test_a_tampered_winner_is_reported_and_passed_over(command: Shell) -> None:
    command.tune(layer(), "--trials=4", "--threads=1", "--db=r.db")
    execute(command, "UPDATE records SET trace = trace || 'split t99 l0 2' WHERE winner")
    result = command("tune", "m.onnx", "-o", "m.tsm", "--trials=0", "--threads=1", "--db=r.db")
    assert "no tensor t99" in result.stderr
    assert_is_layer(command)


def test_four_tuners_share_a_database_and_one_is_killed(command: Shell) -> None:
    (command.directory / "m.onnx").write_bytes(layer())
    shared = [str(command.program), "tune", "m.onnx", "--threads=1", "--db=r.db"]
    victim, *others = [
        subprocess.Popen(
            [*shared, f"-o{seed}.tsm", f"--seed={seed}", "--strategy=random", f"--trials={trials}"],
            cwd=command.directory,
            stderr=subprocess.PIPE,
            text=True,
        )
        for seed, trials in enumerate([100_000, 6, 6, 6])
    ]
    try:
        messages = [tuner.communicate(timeout=100)[1] for tuner in others]
    finally:
        victim.kill()
        victim.communicate()
    assert [tuner.returncode for tuner in others] == [0, 0, 0]
    assert "warning" not in "".join(messages)
    command.tune(layer(), "--trials=2", "--threads=1", "--db=r.db")
    assert_is_layer(command)


def test_a_file_that_is_no_database_is_refused_and_kept(command: Shell) -> None:
    command.tune(layer())
    (command.directory / "r.db").write_bytes(b"precious" * 100)
    assert "r.db" in command.failure("tune", "m.onnx", "-o", "n.tsm", "--db=r.db")
    assert (command.directory / "r.db").read_bytes() == b"precious" * 100


def test_the_module_may_not_replace_the_database(command: Shell) -> None:
    (command.directory / "m.onnx").write_bytes(layer())
    for output in ("./r.db", "r.db"):
        arguments = ["tune", "m.onnx", "-o", output, "--trials=1", "--db=r.db"]
        assert "the database itself" in command.failure(*arguments)
    assert execute(command, "SELECT count(*) FROM keys") == [(1,)]


def test_a_newer_version_that_is_still_in_the_log_is_refused_and_kept(command: Shell) -> None:
    command.tune(layer(), "--trials=1", "--db=r.db")
    with closing(sqlite3.connect(command.directory / "r.db")) as connection:
        connection.execute("PRAGMA user_version = 2")
        files = {end: (command.directory / f"r.db{end}").read_bytes() for end in ("", "-wal")}
    for end, contents in files.items():
        (command.directory / f"new.db{end}").write_bytes(contents)
    assert "version 2" in command.failure("tune", "m.onnx", "-o", "m.tsm", "--db=new.db")
    assert files == {end: (command.directory / f"new.db{end}").read_bytes() for end in files}


def test_a_locked_database_does_not_hold_up_a_tuning(command: Shell) -> None:
    command.tune(layer(), "--trials=1", "--db=r.db")
    with closing(sqlite3.connect(command.directory / "r.db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        report = command.tune(layer(), "--time=1", "--db=r.db")
    assert report["tune_seconds"] < 30
    assert_is_layer(command)
