"""Help, wrong usage, and what this version lacks."""

import re

import pytest

from test.tools.support import Shell, layer

TUNE = "tune m.onnx -o m.tsm"


def test_help_and_version_go_to_standard_output(command: Shell) -> None:
    assert "--output-dir" in command("--help").stdout
    assert command("tune", "--help").stdout == command("--help").stdout
    assert re.fullmatch(r"tensorsched \d+\.\d+\.\d+\n", command("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "subcommand"),
        ("train", '"train"'),
        ("tune m.onnx", "-o"),
        ("tune -o m.tsm", "needs a model"),
        (f"{TUNE} other.onnx", "other.onnx"),
        (f"{TUNE} --fast", "--fast"),
        (f"{TUNE} --json -xy", "-x"),
        (f"{TUNE} -é", r"the byte \xc3"),
        (f"{TUNE} --time", "--time needs a value"),
        (f"{TUNE} --dim batch", "NAME=SIZE"),
        (f"{TUNE} --dim n=1 --dim n=2", "twice"),
        (f"{TUNE} --dim n=-1", '"-1"'),
        *[(f"{TUNE} --time={text}", "--time") for text in ["", "-1", "1s", "nan", "1e999", "0x1"]],
        *[(f"{TUNE} --trials={text}", "--trials") for text in ["", "-1", "+1", "1.5", "9" * 30]],
        ("run m.tsm --threads 0", "--threads"),
        ("run m.tsm --input x.npy", "NAME=FILE"),
        ("run m.tsm --runner a --runner b", "one --runner"),
        ("run m.tsm --runner a --profile", "--profile"),
        ("inspect", "needs a module"),
        ("report m.tsm", "-o PAGE.html"),
        ("report m.tsm -o p.html --no-run --threads 2", "--no-run"),
        ("export m.tsm --name net", "--output-dir"),
        ("export m.tsm --output-dir out", "--name"),
        *[(f"export m.tsm --name={name}", "C identifiers") for name in ["", "a-b", "2d", "../a"]],
    ],
)
def test_wrong_usage_exits_with_2(command: Shell, arguments: str, words: str) -> None:
    assert words in command.failure(*arguments.split(), status=2)


def test_an_unknown_strategy_says_so(command: Shell) -> None:
    arguments = f"{TUNE} --strategy annealing"
    (command.directory / "m.onnx").write_bytes(layer())
    assert "this version does not have" in command.failure(*arguments.split(), status=2)
    assert [path.name for path in command.directory.iterdir()] == ["m.onnx"]
