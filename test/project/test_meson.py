"""Meson projects can take tensorsched installed, or as a subproject."""

import os
import shutil

import numpy as np
import pytest
from onnx import helper

from test.project.support import ROOT, run
from test.tools.support import layer, model, random


def configure(example, directory, *options, env=None, vendored=False):
    source = shutil.copytree(ROOT / "examples" / example, directory / example)
    (source / "model.onnx").write_bytes(layer())
    if vendored:
        (source / "subprojects").mkdir()
        (source / "subprojects/tensorsched").symlink_to(ROOT)
    run("meson", "setup", source / "build", source, *options, env=env)
    return source / "build"


def test_a_project_tunes_and_exports_with_the_installed_command(installed, tmp_path):
    build = configure("export", tmp_path, env=installed.environment())
    run("ninja", "-C", build)
    random(13, 37).tofile(tmp_path / "x")
    run("sh", "-c", '"$0" <"$1/x" >"$1/y"', build / "main", tmp_path, env={})
    expected = np.maximum(random(13, 37) @ random(37, 29), 0)
    np.testing.assert_allclose(np.fromfile(tmp_path / "y", np.float32), expected.ravel(), atol=1e-4)
    run("sh", "-c", '! "$0" <"$1/x" >/dev/full', build / "main", tmp_path, env={})


@pytest.mark.parametrize("vendored", [False, True], ids=["installed", "vendored"])
def test_a_project_runs_a_module(installed, command, tmp_path, vendored):
    env = os.environ if vendored else installed.environment()
    fallback = "--wrap-mode=" + ("forcefallback" if vendored else "nofallback")
    build = configure("subproject", tmp_path, fallback, env=env, vendored=vendored)
    run("ninja", "-C", build, "zeros")
    command.tune(model([helper.make_node("Softmax", ["x"], ["y"])], {"x": [3, 8]}))
    assert run(build / "zeros", tmp_path / "m.tsm", env=env) == "y starts with 0.125\n"


def test_a_subproject_offers_the_tuner_with_its_helpers_and_no_tests(tmp_path):
    """To build it all again would take minutes, so this reads what would be built."""
    source = tmp_path / "host"
    (source / "subprojects").mkdir(parents=True)
    (source / "subprojects/tensorsched").symlink_to(ROOT)
    shutil.copy(ROOT / "examples/matmul.c", source)
    (source / "meson.build").write_text("""
project('host', 'c')
executable('matmul', 'matmul.c', dependencies: dependency('tensorsched', fallback: 'tensorsched'))
custom_target(output: 'help', command: [find_program('tensorsched'), '--help'], capture: true)
""")
    run("meson", "setup", source / "build", source, "--wrap-mode=forcefallback")
    for target in ("matmul", "help"):
        commands = run("ninja", "-C", source / "build", "-t", "commands", target)
        assert "-o subprojects/tensorsched/tools/tensorsched-compiler " in commands
        assert "-Werror" not in commands
    assert "/test/" not in run("ninja", "-C", source / "build", "-t", "targets", "all")
