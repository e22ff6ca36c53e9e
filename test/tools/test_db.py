"""Records pass between databases and JSON lines with nothing lost or doubled."""

import json
import struct

from test.tools.support import Shell

# One output, the scalar 0.
TENSORS = struct.pack("<IQ2sQ1s4I", 1, 2, b"y", 1, b"", 3, 1, 0, 0)
STAGES = struct.pack("<8IQI", 1, 0, 0, 0, 1, 0, 0, 1, 0, 0)
PROGRAM = b"TSPROGRM" + struct.pack("<I", 1) + TENSORS + STAGES + struct.pack("<2I", 1, 0)
RECORDS = [
    {
        "tensorsched_records": 1,
        "kernel": {"hex": "ff"},
        "target": "it's",
        "compiler": "1",
        "threads": 2,
        "cold_weights": True,
        "custom_measurer": False,
        "trace": "tensorsched-trace 1\n",
        "outcome": 0,
        "samples": [i / 3],
        "message": None,
        "winner": i == 3,
        "created": i,
        "program": PROGRAM.hex(),
    }
    for i in (3, 1, 2)
]


def exported(command: Shell, name: str) -> list[object]:
    return [json.loads(line) for line in command("db", "export", name).stdout.splitlines()]


def test_records_survive_import_merge_and_prune(command: Shell) -> None:
    text = "\r\n\r\n".join(map(json.dumps, RECORDS))
    (command.directory / "in").write_text(text, encoding="utf-8-sig")
    for _ in range(2):
        command("db", "import", "a", "in")
        command("db", "merge", ":memory:", "a", ":memory:")
    assert exported(command, "a") == exported(command, ":memory:") == RECORDS
    assert command.json("db", "list", "a")["keys"][0]["best_ms"] == 333.333
    command("db", "prune", "a", "--keep=1")
    assert exported(command, "a") == RECORDS[:2]


def test_the_fastest_winner_and_unjudged_times_come_first(command: Shell) -> None:
    def record(seconds: int, created: int, *, winner: bool) -> dict[str, object]:
        return RECORDS[0] | {"samples": [seconds], "created": created, "winner": winner}

    ranked = [
        record(2, 4, winner=False),
        record(3, 2, winner=True),
        record(4, 3, winner=True),
        record(1, 1, winner=False),
    ]
    lines = (f"\ufeff{json.dumps(each)}\n" for each in reversed(ranked))
    (command.directory / "in").write_text("".join(lines), encoding="utf-8")
    command("db", "import", "a", "in")
    assert exported(command, "a") == ranked


def test_a_trace_that_does_not_replay_undoes_the_import(command: Shell) -> None:
    records = [RECORDS[0], RECORDS[1] | {"trace": "nonsense"}]
    (command.directory / "in").write_text("\n".join(map(json.dumps, records)))
    assert "in: line 2: " in command.failure("db", "import", "a", "in")
    assert exported(command, "a") == []


def test_a_missing_database_is_not_created(command: Shell) -> None:
    for arguments in ("list gone", "export gone", "prune gone", "merge new gone"):
        assert "gone: cannot open" in command.failure("db", *arguments.split())
    assert not list(command.directory.iterdir())
