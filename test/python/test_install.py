"""pip builds the package from a git URL, and the examples run on it, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from contextlib import ExitStack
from pathlib import Path

import onnx
import pytest

from test.project.support import ROOT, run
from test.python import cluster
from test.tools.support import layer

EXAMPLES, PACKAGE = ROOT / "examples/python", ROOT / "bindings/python/tensorsched"
PIP = [sys.executable, "-m", "pip", "--quiet"]
QUICK_BUILD = ["-Doptimization=0", "-Dcross_export=disabled"]


def commit_working_tree(repository: Path) -> None:
    """With all that is not yet committed, which is what these tests are about."""
    git = ["git", "-C", ROOT, f"--git-dir={repository}", "--work-tree=."]
    run("git", "init", "--quiet", "--bare", repository)
    listed = run("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    present = "\0".join(name for name in listed.split("\0") if (ROOT / name).is_file())
    add = ["add", "--pathspec-from-file=-", "--pathspec-file-nul"]
    subprocess.run([*git, *add], input=present, text=True, check=True)
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--quiet", "--message=test")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Unoptimised, since this is the one test that compiles the library a second time."""
    directory = tmp_path_factory.mktemp("wheel")
    commit_working_tree(directory / "origin.git")
    settings = [f"--config-settings=setup-args={option}" for option in QUICK_BUILD]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--check-build-dependencies"]
    url = f"git+{(directory / 'origin.git').as_uri()}"
    tools = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    run(
        *PIP,
        "wheel",
        "--no-cache-dir",
        *offline,
        *settings,
        "--wheel-dir",
        directory,
        url,
        env=tools,
    )
    (built,) = directory.glob("tensorsched-*-abi3-*.whl")
    return built


@pytest.fixture(scope="module")
def programs(wheel: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The bin folder of a new environment, which borrows the other packages of this one."""
    root = tmp_path_factory.mktemp("an environment")
    venv.create(root, symlinks=True)
    (packages,) = root.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(*PIP, "--python", root / "bin/python", "install", "--no-index", f"{wheel}[onnx,ray,torch]")
    return root / "bin"


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def test_the_wheel_has_every_source_and_nothing_outside_the_package(wheel: Path) -> None:
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    sources = [path for path in PACKAGE.iterdir() if path.suffix in (".py", ".pyi", ".typed")]
    built = ["_native.abi3.so", "tensorsched"]
    built += [f"tensorsched-{helper}" for helper in ("compiler", "runner", "solver")]
    assert names - {"tensorsched/"} == {
        f"tensorsched/{name}" for name in [*built, *(path.name for path in sources)]
    }


def test_the_command_tunes_with_its_own_helpers(programs: Path) -> None:
    onnx.save(layer(), "m.onnx")
    tuned = run(
        programs / "tensorsched", "tune", "m.onnx", "-o", "m.tsm", "--trials=2", "--json", env={}
    )
    assert json.loads(tuned)["outcomes"]["measured"] == 2
    assert subprocess.run([programs / "tensorsched", "tune"], capture_output=True).returncode == 2


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_runs(programs: Path, example: Path) -> None:
    with ExitStack() as stack:
        variables = {"PATH": os.environ["PATH"]}
        if "ray" in example.name:
            variables |= stack.enter_context(cluster.running(programs / "python", {})).environment
        assert run(programs / "python", shutil.copy(example, "example.py"), env=variables)
