"""Helpers that are missing or killed, and a killed tuner. TENSORSCHED_KILLS gives more seeds."""

import json
import os
import random
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from test.faults.support import TUNE, chain, records
from test.tools.support import Shell, assert_is_layer, layer, wait_for

HELPERS = ["tensorsched-compiler", "tensorsched-runner", "tensorsched-solver"]
SEEDS = range(int(os.environ.get("TENSORSCHED_KILLS", "1")))


def living_in(directory: Path) -> list[psutil.Process]:
    """Helpers keep the tuner's directory, even as orphans."""
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(directory)]


def start(command: Shell, *options: str) -> psutil.Popen:
    arguments = [command.program, *TUNE, "--db=r.db", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return psutil.Popen(arguments, cwd=command.directory, text=True, **pipes)


def children(tuner: psutil.Popen, name: str) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [child for child in tuner.children() if child.name() == name]
    return []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("helper", HELPERS[:2])
def test_a_helper_that_is_killed_at_any_moment_costs_nothing(command, helper, seed):
    chance = random.Random(f"{helper} {seed}")
    (command.directory / "m.onnx").write_bytes(layer())
    with start(command, "--trials=10", "--strategy=random") as tuner:
        wait_for(lambda: children(tuner, helper))
        time.sleep(chance.uniform(0, 0.25))
        with suppress(psutil.NoSuchProcess, IndexError):
            chance.choice(children(tuner, helper)).kill()
        output, messages = tuner.communicate(timeout=100)
    assert tuner.returncode == 0, messages
    assert "warning" not in messages
    assert json.loads(output)["outcomes"]["measured"] == 10
    assert len(records(command)) > 10
    assert living_in(command.directory) == []
    assert_is_layer(command)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_tuner_leaves_no_orphan_no_half_module_and_every_record(command, seed):
    chance = random.Random(seed)
    command.tune(layer(), "--trials=1", "--threads=1", "--db=r.db")
    with start(command, "--trials=10", f"--seed={seed}") as tuner:
        time.sleep(chance.uniform(0, 0.6))
        committed = records(command)
        tuner.kill()
    wait_for(lambda: not living_in(command.directory))
    assert records(command) >= committed > set()
    assert {path.name for path in command.directory.iterdir()} == {"m.onnx", "m.tsm", "r.db"}
    assert_is_layer(command)


@pytest.mark.parametrize("helper", HELPERS)
def test_a_missing_or_mismatched_helper_is_named(command, helper, build, monkeypatch):
    (command.directory / "m.onnx").write_bytes(chain())
    (command.directory / "m.tsm").write_text("old")
    monkeypatch.setenv("TENSORSCHED_HELPERS", str(command.directory))
    others = [other for other in HELPERS if other != helper]
    for other in others:
        (command.directory / other).symlink_to(build / "tools" / other)
    assert f"cannot find the program {helper}" in command.failure(*TUNE, "--trials=1")
    (command.directory / helper).symlink_to(build / "tools" / others[-1])
    assert f"{helper} is {others[-1]}" in command.failure(*TUNE, "--trials=1")
    assert (command.directory / "m.tsm").read_text() == "old"
    assert living_in(command.directory) == []
