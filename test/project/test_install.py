"""The installed product works from any prefix, with nothing but pkg-config to find it."""

import os
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from bench import catalog, models, peer
from test.project.installation import Installation
from test.project.support import ROOT, run

EXAMPLES = sorted(path for path in (ROOT / "examples").glob("*.c") if path.name != "plugin.c")

# A host that has its own use for one of our private names.
RUNTIME_HOST = """
#include <tensorsched/runtime.h>
int arena_alloc(void) { return 0; }
int main(void) {
  ts_executor *executor = 0;
  ts_module *module = 0;
  if (ts_executor_create(2, &executor, 0) != TS_OK) return 1;
  ts_executor_destroy(executor);
  return ts_module_load_memory("none", 4, &module, 0) == TS_ERROR_FORMAT ? arena_alloc() : 2;
}
"""


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_builds_and_runs(installed: Installation, example: Path, tmp_path: Path) -> None:
    installed.compile(example, "tensorsched", tmp_path / "example", static=False)
    assert run(tmp_path / "example", env=installed.environment())


def test_the_plugin_builds_as_it_says_and_loads(installed: Installation, tmp_path: Path) -> None:
    flags = shlex.split(run("pkg-config", "--cflags", "tensorsched", env=installed.environment()))
    source, plugin = ROOT / "examples/plugin.c", tmp_path / "plugin.so"
    run("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", *flags, source, "-o", plugin)
    command = installed.find("bin/tensorsched")
    assert run(command, "conform", "--plugin", plugin, "--check=wrong", env={})


def test_a_static_host_beside_the_command_tunes(installed: Installation) -> None:
    program = installed.find("bin") / "matmul"
    installed.compile(ROOT / "examples/matmul.c", "tensorsched", program, static=True)
    assert run(program, env={})


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_the_runtime_links_alone(installed: Installation, tmp_path: Path, static: bool) -> None:
    (tmp_path / "host.c").write_text(RUNTIME_HOST)
    installed.compile(tmp_path / "host.c", "tensorsched-runtime", tmp_path / "host", static=static)
    run(tmp_path / "host", env=installed.environment())


def test_the_installed_command_tunes_and_runs(installed: Installation, tmp_path: Path) -> None:
    workload = catalog.Matmul(5, 19, 23).save(tmp_path / "product.onnx")
    command, module, x = installed.find("bin/tensorsched"), tmp_path / "m.tsm", tmp_path / "x.npy"
    np.save(x, workload.inputs[0])
    run(command, "tune", workload.path, "-o", module, "--trials", "3", env={})
    run(command, "run", module, "--input", f"{models.INPUT}={x}", "--output-dir", tmp_path, env={})
    np.testing.assert_allclose(np.load(tmp_path / "0.npy"), peer.reference(workload), atol=1e-4)


def test_the_example_for_onnx_runtime_runs(
    installed: Installation, onnxruntime_plugin: Path, tmp_path: Path
) -> None:
    model = catalog.Matmul(5, 19, 23).save(tmp_path / "product.onnx").path
    example = [sys.executable, ROOT / "examples/onnxruntime/accelerate.py"]
    plugin = installed.find(onnxruntime_plugin.name)
    printed = run("env", "-C", tmp_path, *example, plugin, model)
    assert "TensorschedExecutionProvider" in printed
    assert run(installed.find("bin/tensorsched"), "db", "export", tmp_path / "records.db")


def test_the_example_of_a_report_runs(installed: Installation, tmp_path: Path) -> None:
    model = catalog.Matmul(5, 19, 23).save(tmp_path / "product.onnx").path
    path = {"PATH": f"{installed.find('bin')}:{os.environ['PATH']}"}
    run("env", "-C", tmp_path, ROOT / "examples/report.sh", model, "4", env=path)
    assert (tmp_path / "model.html").read_text().count("<svg") == 2


def test_the_stripped_runtime_is_under_200_kib(installed: Installation, tmp_path: Path) -> None:
    run("strip", installed.find("libtensorsched-runtime.so"), "-o", tmp_path / "stripped")
    assert (tmp_path / "stripped").stat().st_size < 200 * 1024


def test_nothing_is_loaded_from_the_build(installed: Installation, build: Path) -> None:
    binaries = [*installed.root.rglob("*.so"), *installed.find("libexec/tensorsched").iterdir()]
    for binary in [*binaries, installed.find("bin/tensorsched")]:
        assert str(build) not in run("ldd", binary)


def test_the_man_page_has_each_subcommand_and_its_options(installed: Installation) -> None:
    page = installed.find("share/man/man1/tensorsched.1")
    assert run("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page) == ""
    text = run("groff", "-man", "-Tascii", "-P-cbou", "-rHY=0", page)
    sources = [path.read_text() for path in (ROOT / "tools").rglob("*.c")]
    names = set(re.findall(r'\{"(\w+)", command_', "".join(sources))) - {"help"}
    assert {"tune", "export"} < names == set(re.findall(r"^ {3}(\w+)$", text, re.MULTILINE))
    for name in names:
        about = re.findall(rf"^ {{7}}tensorsched {name} .*(?:\n {{8,}}.*)*", text, re.MULTILINE)
        about += re.findall(rf"^ {{3}}{name}\n(?: {{4,}}.*\n|\n)*", text, re.MULTILINE)
        (source,) = [each for each in sources if f"void command_{name}(" in each]
        parsed = re.findall(r'\{"([\w-]+)", \w+_argument', source)
        assert set(parsed) <= set(re.findall(r"--([\w-]+)", "".join(about))), name


def test_the_first_example_is_short() -> None:
    assert len((ROOT / "examples/matmul.c").read_text().splitlines()) < 60
