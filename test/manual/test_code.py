"""The manual's C compiles, and its commands and Python run, on small models and short budgets."""

import ast
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from test.manual.pages import BLOCKS, for_each_block
from test.project.support import ROOT, run
from test.tools.support import Shell, model, random

HERE = Path(__file__).parent
FILE_SCOPE = re.compile(r"^#.*?$|^(?:static|int main)[^;\n]*\{$.*?^\}$", re.MULTILINE | re.DOTALL)
OUR_COMMAND = r"^(?:build/tools/)?tensorsched "

PYTHON_START = """
import numpy, onnxruntime, tensorsched, tensorsched as ts
image, weights, (m, k, n) = numpy.load("cat.npy"), numpy.ones((8, 4), numpy.float32), (2, 8, 4)
"""


def product(name: str, shape: list[int | str]) -> bytes:
    nodes = [helper.make_node("MatMul", [name, "w"], ["y"])]
    return model(nodes, {name: shape}, constants={"w": random(shape[-1], 8)})


def export_net(command: Shell) -> None:
    command("tune", "model.onnx", "-o", "model.tsm", "--trials=0")
    command("export", "model.tsm", "--name=net", "--output-dir=net")


@pytest.fixture(autouse=True)
def _among_the_files_that_are_named(tmp_path, build, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.onnx").write_bytes(product("image", [3, 16]))
    Path("resnet18.onnx").write_bytes(product("input", [3, 16]))
    relu, open_shape = (
        helper.make_node("Relu", ["input_ids"], ["y"]),
        ["batch_size", "sequence_length"],
    )
    Path("minilm.onnx").write_bytes(model([relu], {"input_ids": open_shape}))
    np.save("cat.npy", random(3, 16))
    np.save("ids.npy", random(1, 7))
    Path("build").symlink_to(build)


def test_each_language_has_a_test() -> None:
    """Rust's is in test/rust. The last two are settings, and a block with no language is output."""
    assert {each.language for each in BLOCKS} <= {
        "c",
        "sh",
        "python",
        "json",
        "rust",
        "toml",
        "meson",
        "",
    }


@for_each_block("c")
def test_c_compiles(code: str, command: Shell) -> None:
    if '"net.h"' in code:
        export_net(command)
    outer, inner = "\n".join(FILE_SCOPE.findall(code)), FILE_SCOPE.sub("", code)
    Path("excerpt.c").write_text(f"{outer}\nint excerpt(void) {{\n{inner}\nreturn 0;\n}}\n")
    headers = [f"-I{ROOT}/include", "-Inet", "-include", HERE / "context.h"]
    run("cc", "-fsyntax-only", "-std=c11", "-Wall", "-Wno-unused", "-Werror", *headers, "excerpt.c")


@for_each_block("sh")
def test_a_script_is_well_formed_and_names_files_that_exist(code: str, build: Path) -> None:
    run("bash", "-nc", code)
    code = re.sub(r"#.*", "", code)
    for name in re.findall(r"(?<![\w/.-])(?:tools|examples|bindings)/[\w./-]+", code):
        assert (ROOT / name).exists()
    for name in re.findall(r"(?<![\w/.-])build/([\w./-]+)", code):
        assert (build / name).exists()


@for_each_block("sh", holding=OUR_COMMAND)
def test_commands_run(code: str, command: Shell, build: Path) -> None:
    code = re.sub(r".*# on a GPU\n.*\n", "", code)
    code = re.sub(r"--time \d+", "--trials 2", code).replace("--threads 4", "--trials 2")
    code = re.sub(r'"ssh \w+ \./', '"build/tools/', code)
    code = re.sub(r"^tensorsched conform .*", r"\g<0> --check wrong", code, flags=re.MULTILINE)
    if "tensorsched tune" not in code:
        target = "cuda-sm80" if "--emulate" in code else "host"
        command("tune", "model.onnx", "-o", "model.tsm", "--trials=0", "--target", target)
    if "plugin.so" in code:
        source = ROOT / "examples/plugin.c"
        run(
            "cc",
            "-shared",
            "-fPIC",
            "-D_GNU_SOURCE",
            f"-I{ROOT}/include",
            source,
            "-o",
            "plugin.so",
        )
    Path("main.c").write_text('#include "net.h"\nint main(void) { return !net_workspace_size(); }')
    run("bash", "-ec", code, env={"PATH": f"{build}/tools:{os.environ['PATH']}"})


@for_each_block("python")
def test_python_runs(code: str, build: Path, request: pytest.FixtureRequest) -> None:
    """PyTorch and Ray take long to start, and test/python runs the same calls in the examples."""
    ast.parse(code)
    if re.search(r"\b(torch|ray)\.", code):
        return
    if "/path/to/" in code:
        code = code.replace("/path/to", str(request.getfixturevalue("onnxruntime_plugin").parent))
    code = PYTHON_START + re.sub(r"time=\d+", "trials=2", code)
    run(sys.executable, "-c", code, env=os.environ | {"PYTHONPATH": f"{build}/bindings/python"})


@for_each_block("json", holding='"base"')
def test_a_targets_file_is_accepted(code: str, command: Shell) -> None:
    Path("board.json").write_text(code)
    command("tune", "model.onnx", "-o", "model.tsm", "--trials=0", "--target=board.json")
    assert command.json("inspect", "model.tsm")["threads"] == 8
