"""On an emulated CPU without AVX, a module either runs right or is refused."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from bench import catalog, models, peer, tuning
from test.tools.cpus import needs_x86

pytestmark = needs_x86


@pytest.fixture
def workload(tmp_path: Path) -> models.Workload:
    return catalog.Matmul(13, 37, 29).save(tmp_path / "product.onnx")


def run_on_nehalem(
    build: Path, workload: models.Workload, target: str
) -> subprocess.CompletedProcess[str]:
    directory = workload.path.parent
    options = [f"--target={target}", "--threads=2", "--trials=0"]
    module = tuning.tune(build, workload.path, options, directory).module
    np.save(directory / "x.npy", workload.inputs[0])
    emulated = ["qemu-x86_64", "-cpu", "Nehalem", str(build / "tools/tensorsched")]
    command = [*emulated, "run", module.name, f"--input={models.INPUT}=x.npy", "--output-dir=."]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("target", ["x86-64", "x86-64-v2"])
def test_a_module_for_it_runs_right(build: Path, workload: models.Workload, target: str) -> None:
    result = run_on_nehalem(build, workload, target)
    assert result.returncode == 0, result.stderr
    output = np.load(workload.path.with_name("0.npy"))
    np.testing.assert_allclose(output, peer.reference(workload), atol=1e-4)


def test_a_module_for_a_newer_one_is_refused_by_name(
    build: Path, workload: models.Workload
) -> None:
    result = run_on_nehalem(build, workload, "x86-64-v3")
    assert result.returncode == 1
    assert "AVX2" in result.stderr
    assert "FMA" in result.stderr
    assert "SSE" not in result.stderr
