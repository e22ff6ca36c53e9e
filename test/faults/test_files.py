"""A full disk or a read-only database costs no old file, and no module that could be made."""

import json
import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from test.faults.support import TUNE, chain, records
from test.tools.support import Shell, assert_is_layer, layer, random


def confined(command: Shell, launcher: list[str], *arguments: str, status: int = 0):
    words = [*launcher, str(command.program), *arguments]
    return Shell(words[0], command.directory)(*words[1:], status=status)


def with_room_for(size: int) -> list[str]:
    return ["prlimit", f"--fsize={size}"]


def files(command: Shell) -> dict[str, bytes]:
    paths = [path for path in command.directory.rglob("*") if path.is_file()]
    return {str(path): path.read_bytes() for path in paths}


def test_a_full_disk_is_named_and_every_old_file_stays(command: Shell) -> None:
    command.tune(layer())
    np.save(command.directory / "x.npy", random(13, 37))
    for name in ["libnet.a", "net.h", "page.html", "0.npy"]:
        (command.directory / name).write_text("old")
    before = files(command)
    for name, arguments in {
        "m.tsm": [*TUNE, "--trials=0"],
        "libnet.a": ["export", "m.tsm", "--name=net", "--output-dir=."],
        "page.html": ["report", "m.tsm", "-o", "page.html", "--no-run"],
        "0.npy": ["run", "m.tsm", "--input=x=x.npy", "--output-dir=."],
    }.items():
        message = confined(command, with_room_for(1000), *arguments, status=1).stderr
        assert f"{name}: cannot write it: File too large" in message
        assert files(command) == before


def test_a_library_is_not_replaced_without_its_header(command: Shell) -> None:
    command.tune(layer())
    (command.directory / "libnet.a").write_text("old")
    (command.directory / "net.h").symlink_to("/dev/full")
    before = files(command)
    message = command.failure("export", "m.tsm", "--name=net", "--output-dir=.")
    assert "net.h: cannot write it: No space left on device" in message
    assert files(command) == before


def test_a_database_that_fills_the_disk_keeps_its_records_and_costs_no_module(
    command: Shell,
) -> None:
    command.tune(layer(), "--trials=2", "--threads=1", "--db=r.db")
    before = records(command)
    result = confined(command, with_room_for(32768), *TUNE, "--trials=8", "--db=r.db", "--json")
    assert result.stderr.count("tuning goes on without records: r.db") == 1
    assert json.loads(result.stdout)["trials"] == 8
    assert records(command) >= before
    assert_is_layer(command)

    before = records(command)
    for arguments in (["db", "prune", "r.db", "--keep=0"], [*TUNE, "--trials=0", "--db=r.db"]):
        message = confined(command, with_room_for(1000), *arguments, status=1).stderr
        assert "r.db: cannot use the database" in message
        assert records(command) == before


# Root would otherwise write whatever the modes say.
OBEDIENT = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override"] * (os.geteuid() == 0)


@pytest.mark.parametrize("locked", ["r.db", "."], ids=["file", "directory"])
def test_a_read_only_database_serves_its_winners_and_is_left_alone(
    command: Shell, locked: str
) -> None:
    shelf = command.directory / "odd ?%41# name"
    shelf.mkdir()
    database = f"--db={shelf.name}/r.db"
    command.tune(layer(), "--trials=2", "--threads=1", database)
    with closing(sqlite3.connect(shelf / "r.db")) as connection, connection:
        connection.execute("UPDATE records SET trace = trace || 'split t99 l0 2' WHERE winner")
        connection.execute("DELETE FROM records WHERE NOT winner")
    contents = (shelf / "r.db").read_bytes()
    (shelf / locked).chmod(0o555)

    listed = confined(command, OBEDIENT, "db", "list", f"{shelf.name}/r.db", "--json")
    assert [key["records"] for key in json.loads(listed.stdout)["keys"]] == [1]
    message = confined(command, OBEDIENT, *TUNE, "--trials=2", database).stderr
    assert "no tensor t99" in message
    assert message.count("attempt to write a readonly database") == 1
    assert_is_layer(command)

    (command.directory / "m.onnx").write_bytes(chain())
    confined(command, OBEDIENT, *TUNE, "--trials=0", database)
    assert "readonly" in confined(command, OBEDIENT, "discover", "m.onnx", database).stderr
    assert {path.name: path.read_bytes() for path in shelf.iterdir()} == {"r.db": contents}


def test_a_read_only_copy_has_the_records_that_are_still_in_its_log(command: Shell) -> None:
    command.tune(layer(), "--trials=1", "--db=r.db")
    with closing(sqlite3.connect(command.directory / "r.db")) as connection:
        connection.executescript("UPDATE kernels SET name = 'logged'")
        for end in ("", "-wal", "-shm"):
            copy = command.directory / f"copy.db{end}"
            copy.write_bytes((command.directory / f"r.db{end}").read_bytes())
            copy.chmod(0o444)
    assert "logged" in confined(command, OBEDIENT, "db", "list", "copy.db").stdout
