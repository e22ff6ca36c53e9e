"""The Rust crates pass their tests and run their examples, against an installed copy."""

import os
import subprocess

import pytest
from onnx import helper

from test.manual.pages import for_each_block
from test.project.support import ROOT, run
from test.tools.support import model


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    return tmp_path_factory.mktemp("target")


@pytest.fixture
def environment(installed, target):
    quickly = {"CARGO_PROFILE_DEV_DEBUG": "false", "CARGO_INCREMENTAL": "0"}
    return os.environ | installed.environment() | quickly | {"CARGO_TARGET_DIR": str(target)}


def cargo(verb, *options):
    manifest = ROOT / "bindings/rust/tensorsched/Cargo.toml"
    return ["cargo", verb, "--quiet", "--frozen", f"--manifest-path={manifest}", *options]


def test_the_crate_passes_its_own_tests(environment):
    assert "test result: ok" in run(*cargo("test"), env=environment)


@pytest.mark.parametrize(("example", "words"), [("matmul", "right"), ("search", "vectorize")])
def test_an_example_tunes(environment, example, words):
    assert words in run(*cargo("run", f"--example={example}"), env=environment)


@for_each_block("rust")
def test_the_manuals_code_compiles(environment, target, tmp_path, code):
    run(*cargo("build"), env=environment)
    source = tmp_path / "excerpt.rs"
    source.write_text(f"pub fn f(pixels: Vec<f32>) -> tensorsched::Result<()> {{ {code} Ok(()) }}")
    library = f"--extern=tensorsched={target}/debug/libtensorsched.rlib"
    checking = ["--edition=2021", "--crate-type=lib", "--emit=metadata", f"--out-dir={tmp_path}"]
    run("rustc", *checking, library, f"-L{target}/debug/deps", source)


def test_a_deployed_program_needs_nothing_of_ours(environment, target, command):
    command.tune(model([helper.make_node("Softmax", ["x"], ["y"])], {"x": [3, 8]}))
    features = ["--no-default-features", "--features=static"]
    run(*cargo("build", "--example=deploy", *features), env=environment)
    printed = run(target / "debug/examples/deploy", command.directory / "m.tsm", env={})
    assert printed == "y starts with Some(0.125)\n"


def test_a_missing_library_is_named_with_the_way_out(environment, tmp_path):
    nowhere = environment | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    result = subprocess.run(cargo("build"), env=nowhere, capture_output=True, text=True)
    assert result.returncode
    assert "Cannot find tensorsched; install it, or set PKG_CONFIG_PATH" in result.stderr
