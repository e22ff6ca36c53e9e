"""`tensorsched tune --db`, across processes."""

import subprocess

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
