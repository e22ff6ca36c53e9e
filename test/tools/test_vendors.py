"""The vendor's kit: a target's file, plugins, and the conformance check."""

import json
import shlex
import subprocess

import pytest

from test.project.support import ROOT
from test.tools.support import assert_is_layer, layer

BOARD = {"version": 1, "name": "board", "base": "aarch64", "features": ["sve-256", "I8MM"]}
TUNE = ["tune", "m.onnx", "-o", "m.tsm"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_described_target_gets_its_code(command, emulator, encoding):
    text = json.dumps(BOARD | {"cache_bytes": [2**15, 2**18, 2**21]}, indent=2)
    (command.directory / "t.json").write_text(text, encoding, newline="\r\n")
    report = command.tune(layer(), "--target=t.json", "--trials=0", emulator.runner("sve256"))
    assert (report["target"], report["kernels"][0]["checked"]) == ("board", True)
    assert command.json("inspect", "m.tsm")["features"] == ["I8MM", "SVE", "SVE-256"]
    assert_is_layer(command, emulator.runner("sve256"))


def test_a_described_targets_cores_are_the_default_threads(command):
    (command.directory / "t.json").write_text(json.dumps(BOARD | {"cores": 6}))
    for options, threads in [([], 6), (["--concurrent=2"], 3), (["--threads=5"], 5)]:
        assert (
            command.tune(layer(), "--target=t.json", "--trials=0", *options)["threads"] == threads
        )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "upgrade"),
        ({"base": "arm"}, 'no target "arm"'),
        ({"base": "t.json"}, 'no target "t.json"'),
        ({"name": "two words"}, '"name" takes'),
        ({"features": ["AVX2"]}, 'no feature "AVX2"'),
        ({"features": ["SVE-128", "SVE-512"]}, "more than one length"),
        ({"cores": 0}, '"cores" takes a whole number'),
        ({"cache_bytes": [32768]}, "three levels"),
        ({"caches": []}, 'no key "caches"'),
    ],
)
def test_a_wrong_description_is_refused_with_its_cause(command, change, words):
    (command.directory / "t.json").write_text(json.dumps(BOARD | change))
    (command.directory / "m.onnx").write_bytes(layer())
    message = command.failure(*TUNE, "--target=t.json", "--trials=0")
    assert "t.json: " in message
    assert words in message


def compile_plugin(command, source):
    (command.directory / "p.c").write_text(source)
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include"]
    subprocess.run(["cc", *flags, "p.c", "-o", "p.so"], cwd=command.directory, check=True)
    return "--plugin=p.so"


def test_the_example_measurer_conforms_and_tunes(build, command):
    plugin = f"--plugin={build}/examples/plugin.so"
    assert {each["verdict"] for each in command.json("conform", plugin)["checks"]} == {"passed"}
    report = command.tune(layer(), "--trials=10", "--threads=1", plugin)
    assert report["outcomes"]["measured"] == 10
    assert_is_layer(command)


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ("right", "    copy_outputs(d->trial, d->reply, 0);\n", ""),
        ("crash", "TS_DEVICE_LOST : TS_CRASHED", "TS_DEVICE_LOST : TS_TIMED_OUT"),
        ("hang", "  kill(d->pid, SIGKILL);\n", ""),
        ("samples", "= seconds / runs;", "= 1e6 * seconds / runs;"),
        ("capacity", "finish(&devices[i]);", "finish(&devices[i]), (i ? abort() : (void)0);"),
    ],
)
def test_a_faulty_measurer_fails_its_check(command, check, right, wrong):
    source = (ROOT / "examples/plugin.c").read_text()
    assert right in source
    plugin = compile_plugin(command, source.replace(right, wrong))
    result = command("conform", plugin, f"--check={check}", "--json", status=1)
    assert [each["verdict"] for each in json.loads(result.stdout)["checks"]] == ["failed"]


def test_the_runner_conforms_here_and_under_an_emulator(build, command, emulator):
    local = "--runner=" + shlex.quote(str(build / "tools/tensorsched-runner"))
    assert command.json("conform", local)["conforms"]
    checks = command.json("conform", emulator.runner("sve256"))["checks"]
    others = {each["name"]: each["verdict"] for each in checks if each["verdict"] != "passed"}
    assert others == {"samples": "skipped"}


def test_a_plugin_brings_a_strategy_and_a_rule(build, command):
    plugin = f"--plugin={build}/test/tools/meddler.so"
    (command.directory / "m.onnx").write_bytes(layer())
    result = command(*TUNE, "--trials=5", "--threads=1", "--json", plugin)
    report = json.loads(result.stdout)
    assert report["trials"] < 5
    assert "rule was asked" in result.stderr
    assert "strategy began" in result.stderr
    assert result.stderr.count("strategy was destroyed") == 1
    assert_is_layer(command)
    assert "leave one out" in command.failure(*TUNE, "--strategy=random", plugin)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("int nothing;", "exports no ts_plugin_setup"),
        ("void missing(void); void ts_plugin_setup(void) { missing(); }", "missing"),
        ("int ts_plugin_setup(void) { return 1; }", "its ts_plugin_setup"),
    ],
)
def test_a_bad_plugin_is_refused_with_its_cause(command, source, words):
    (command.directory / "m.onnx").write_bytes(layer())
    message = command.failure(*TUNE, compile_plugin(command, source))
    assert "plugin p.so: " in message
    assert words in message
