"""`tensorsched advise`."""

import platform
from pathlib import Path

import pytest
from onnx import helper

from test.tools.support import Shell, model, random


def write_network(command):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["c"], "wide", pads=[1] * 4),
        helper.make_node("Conv", ["c", "v"], ["y"], "narrow"),
    ]
    weights = {"w": random(18, 8, 3, 3), "v": random(32, 18, 1, 1)}
    (command.directory / "m.onnx").write_bytes(model(nodes, {"x": [1, 8, 6, 6]}, constants=weights))


def test_each_kind_of_change_is_measured_where_it_applies(command):
    write_network(command)
    advice = command.json("advise", "m.onnx", "--threads=1")["advice"]
    assert {(each["layer"], each["kind"]) for each in advice} == {
        ("wide", "channels"),
        ("wide", "activation"),
        ("wide", "pointwise"),
        ("narrow", "activation"),
    }
    assert all(each["ms"] > 0 and each["before_ms"] > 0 and each["verdict"] for each in advice)
    work = {each["change"]: each["work"] for each in advice if each["layer"] == "wide"}
    assert work["16 channels for 18"] == pytest.approx(16 / 18, 1e-4)
    assert work["a 1x1 convolution after it"] == pytest.approx(1 + 18 / 72)


def test_a_model_without_weights_gets_no_advice(command):
    (command.directory / "m.onnx").write_bytes(
        model([helper.make_node("Relu", ["x"], ["y"])], {"x": ["n"]})
    )
    assert "no convolution or matrix product" in command.failure("advise", "m.onnx", "--dim=n=3")
    assert "one size" in command.failure("advise", "m.onnx", "--dim=n=1..3", status=2)


def test_an_emulator_gives_no_advice(command):
    write_network(command)
    qemu = Shell(Path(f"qemu-{platform.machine()}"), command.directory)
    assert "this is an emulator" in qemu.failure(str(command.program), "advise", "m.onnx")
