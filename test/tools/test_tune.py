"""`tensorsched tune` and `tensorsched inspect`."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from itertools import pairwise

import psutil
import pytest
from onnx import helper

from test.tools.support import Shell, assert_is_layer, layer, model, random


def test_no_trials_gives_a_right_module_and_no_times(command: Shell) -> None:
    result = command.tune(layer(), "--trials=0")
    assert (result["trials"], result["latency_ms"], result["median_trial_ms"]) == (0, None, None)
    assert [kernel["ms"] for kernel in result["kernels"]] == [None]
    assert_is_layer(command)


@pytest.mark.parametrize("strategy", ["hybrid", "evolutionary", "droplet", "random", "template"])
def test_trials_are_counted_checked_and_timed(command: Shell, strategy: str) -> None:
    result = command.tune(layer(), "--trials=4", "--threads=1", f"--strategy={strategy}")
    assert 1 <= result["trials"] <= 4
    assert sum(result["outcomes"].values()) == result["trials"]
    assert result["latency_ms"] > 0
    assert result["median_trial_ms"] > 0
    (kernel,) = result["kernels"]
    assert kernel["checked"]
    assert 0 < kernel["ms"] <= kernel["start_ms"]
    assert kernel["operations"] >= 2 * 13 * 37 * 29
    assert_is_layer(command)


def test_no_time_still_gives_a_right_module(command: Shell) -> None:
    command.tune(layer(), "--time=0")
    assert_is_layer(command)


def test_an_open_dimension_needs_a_size(command: Shell) -> None:
    command.tune(layer(rows="a=b"), "--trials=0", "--dim", "a=b=5")
    assert_is_layer(command, rows=5)
    assert "--dim 'a=b=1'" in command.failure("tune", "m.onnx", "-o", "m.tsm")


def test_the_history_lists_each_trial_in_order(command: Shell) -> None:
    result = command.tune(layer(), "--trials=4", "--explore=2", "--threads=1", "--history")
    history = result["history"]
    assert len(history) == result["trials"] > 0
    assert {trial["kernel"] for trial in history} == {result["kernels"][0]["name"]}
    moments = [0, *(trial["seconds"] for trial in history), result["tune_seconds"]]
    assert moments == sorted(moments)
    assert all((trial["ms"] is not None) == (trial["outcome"] == "measured") for trial in history)
    assert "--json" in command.failure("tune", "m.onnx", "-o", "m.tsm", "--history", status=2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_writes_the_best_module_so_far(command: Shell, stop: int) -> None:
    (command.directory / "m.onnx").write_bytes(layer(rows=500))
    arguments = [
        "tune",
        "m.onnx",
        "-o",
        "m.tsm",
        "--time=100",
        "--strategy=random",
        "--threads=1",
        "--json",
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [command.program, *arguments], cwd=command.directory, stdout=pipe, stderr=pipe, text=True
    ) as process:
        assert process.stderr
        assert any(" trials of " in line for line in process.stderr)
        process.send_signal(stop)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == 0
    assert json.loads(output)["interrupted"]
    assert_is_layer(command, rows=500)


def test_a_bad_output_path_is_refused_before_the_model_is_read(command: Shell) -> None:
    (command.directory / "m.onnx").write_bytes(b"precious")
    assert "no/m.tsm: cannot write" in command.failure("tune", "m.onnx", "-o", "no/m.tsm")
    assert "the model itself" in command.failure("tune", "m.onnx", "-o", "./m.onnx")
    assert (command.directory / "m.onnx").read_bytes() == b"precious"


def test_a_failed_tuning_keeps_the_old_module(command: Shell) -> None:
    command.tune(layer())
    (command.directory / "m.onnx").write_bytes(layer()[:1000])
    assert "m.onnx" in command.failure("tune", "m.onnx", "-o", "m.tsm")
    assert_is_layer(command)


def test_a_module_can_go_to_standard_output(command: Shell) -> None:
    command.tune(layer())
    arguments = ["tune", "m.onnx", "-o", "/dev/stdout", "--trials=0"]
    piped = subprocess.check_output([command.program, *arguments], cwd=command.directory)
    assert piped == (command.directory / "m.tsm").read_bytes()


def test_inspect_shows_tensors_traces_and_instructions(command: Shell) -> None:
    tuned = command.tune(layer(), "--trials=0", "--target=x86-64-v4", "--threads=3")
    text = command("inspect", "m.tsm").stdout
    for words in ["x86-64-v4", "AVX-512", "threads: 3", '"x" f32[13,37]', '"y" f32[13,29]']:
        assert words in text
    assert tuned["kernels"][0]["trace"].splitlines()[0] in text
    assert "vfmadd" not in text
    assert "vfmadd" in command("inspect", "m.tsm", "--asm").stdout
    assert command.json("inspect", "m.tsm")["kernels"] == tuned["kernels"]


@pytest.mark.parametrize("rows", [7, 20])
def test_the_graph_of_a_range_leads_from_its_input_to_its_output(command: Shell, rows: int) -> None:
    nodes = [helper.make_node("MatMul", [x, "w"], [y]) for x, y in ("xp", "pq", "qy")]
    source = model(nodes, {"x": ["rows", 8]}, constants={"w": random(8, 8)})
    command.tune(source, "--trials=0", "--threads=1", "--fusion=none", "--dim=rows=1..20")
    picture = command("inspect", "m.tsm", "--graph", f"--dim=rows={rows}").stdout
    path = ["v0", "k0_0", "k1_0", "k2_0", "v1"]
    assert re.findall(r"(\w+) -> (\w+)", picture) == list(pairwise(path))


def test_odd_names_stay_text_in_json(command: Shell) -> None:
    name = 'é"\\\n'
    source = model([helper.make_node("Relu", [name], ["@@@@"])], {name: [3]}, ["@@@@"])
    command.tune(source.replace(b"@@@@", b"y\xff\xfez"))
    shown = command.json("inspect", "m.tsm")
    assert shown["inputs"] == [{"name": name, "type": "f32", "shape": [3]}]
    assert shown["outputs"][0]["name"] == r"y\xff\xfez"


@pytest.mark.parametrize("subcommand", ["run", "inspect"])
def test_what_is_no_whole_module_is_named(command: Shell, subcommand: str) -> None:
    command.tune(layer())
    module = command.directory / "m.tsm"
    module.write_bytes(module.read_bytes()[:-1])
    assert "m.tsm: the module is truncated" in command.failure(subcommand, "m.tsm")
    assert "not a tensorsched module" in command.failure(subcommand, "m.onnx")
    assert "No such file" in command.failure(subcommand, "none.tsm")


def test_the_template_search_ends_after_a_few_dozen_trials(command: Shell) -> None:
    result = command.tune(layer(60, 37, 130), "--threads=1", "--strategy=template", "--trials=500")
    assert 20 <= result["trials"] <= 60


def test_concurrent_instances_share_the_cores_and_have_records_of_their_own(command: Shell) -> None:
    command.tune(layer(), "--trials=2", "--threads=1", "--db=r.db")
    assert command.tune(layer(), "--trials=2", "--concurrent=999", "--db=r.db")["threads"] == 1
    assert command.json("inspect", "m.tsm")["concurrent"] == 999
    assert len(command.json("db", "list", "r.db")["keys"]) == 2
    assert_is_layer(command)


@pytest.mark.skipif(
    psutil.cpu_count(False) < 2 or len(os.sched_getaffinity(0)) < 2, reason="one core"
)
@pytest.mark.parametrize("instances", [1, 2])
def test_other_instances_run_while_a_candidate_is_timed(command: Shell, instances: int) -> None:
    (command.directory / "m.onnx").write_bytes(layer())
    arguments = [
        "tune",
        "m.onnx",
        "-om.tsm",
        "--threads=1",
        f"--concurrent={instances}",
        "--trials=40",
    ]
    most = 0
    with psutil.Popen([command.program, *arguments], cwd=command.directory) as tuner:
        while tuner.poll() is None:
            with suppress(psutil.NoSuchProcess):
                runners = [each for each in tuner.children() if each.name().endswith("runner")]
                most = max([most, *(each.num_threads() for each in runners)])
            time.sleep(0.01)
    assert (tuner.returncode, most - 1) == (0, instances)  # one thread only watches the tuner
