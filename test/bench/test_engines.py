"""The real engines under the harness, and the command around it."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from bench import catalog, formulas, models, peer, tuning
from bench.harness import Bind
from bench.peers import intel, onednn, openblas
from bench.peers.operation import Operation
from bench.runtime import Runtime, TensorschedError
from test.project.support import run

THREADS = min(2, len(os.sched_getaffinity(0)))


def thread_ids() -> set[int]:
    return {thread.id for thread in psutil.Process().threads()}


def assert_threads_end_with_the_turn(bind: Bind, path: Path, workload: models.Workload) -> None:
    before = thread_ids()
    output = np.empty(workload.output_shape, np.float32)
    with bind(path, THREADS, workload.inputs, output) as call:
        call()
        workers = thread_ids() - before
    assert len(workers) == THREADS - 1
    # A thread that has been joined can stay listed for a moment.
    deadline = time.monotonic() + 10
    while workers & thread_ids():
        assert time.monotonic() < deadline


def test_the_peers_threads_end_with_its_turn(tmp_path: Path) -> None:
    workload = catalog.Matmul(8, 16, 24).save(tmp_path / "product.onnx")
    assert_threads_end_with_the_turn(peer.bind, workload.path, workload)


def test_our_threads_end_with_our_turn(build: Path, tmp_path: Path) -> None:
    workload = catalog.Matmul(8, 16, 24).save(tmp_path / "product.onnx")
    module = tuning.tune(
        build, workload.path, [f"--threads={THREADS}", "--trials=0"], tmp_path
    ).module
    assert_threads_end_with_the_turn(Runtime(build).bind, module, workload)


def test_a_product_counts_two_operations_for_each_term(tmp_path: Path) -> None:
    workload = catalog.Matmul(3, 5, 7).save(tmp_path / "product.onnx")
    assert (workload.operations, workload.weight_bytes) == (210, 140)


def test_peak_memory_includes_a_childs_passing_spike() -> None:
    child = "import time; len(b'x' * (200 << 20)); time.sleep(1.5)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}]); print(1)"
    output, peak = tuning.watch([sys.executable, "-c", parent])
    assert output == b"1\n"
    assert 200 << 20 < peak < 300 << 20


def test_a_failed_tuning_is_an_error(build: Path, tmp_path: Path) -> None:
    with pytest.raises(TensorschedError, match="status 1"):
        tuning.tune(build, tmp_path / "absent.onnx", ["--trials=0"], tmp_path)


def test_the_matmul_command_prints_a_row_for_each_thread_count(build: Path) -> None:
    briefly = ["--time=0", "--rounds=1", "--turn=0", "--shapes=7x33x20", f"--build={build}"]
    lines = run(sys.executable, "-m", "bench.matmul", *briefly).splitlines()
    assert [line.split(" | ")[:2] for line in lines[2:4]] == [["| 7 x 33 x 20", n] for n in "12"]


@pytest.mark.parametrize(
    "operator", [formulas.CapsuleConv(5, 3, 2, 3, 2, 1, capsule=2), formulas.MatrixNorm(7, 9)]
)
def test_a_built_program_matches_the_peers_model(build: Path, tmp_path: Path, operator) -> None:
    workload = operator.save(tmp_path / "m.onnx")
    workload.build(build, tmp_path / "m.tsp")
    module = tuning.tune(build, tmp_path / "m.tsp", ["--trials=0"], tmp_path).module
    output = np.empty(workload.output_shape, np.float32)
    with Runtime(build).bind(module, 1, workload.inputs, output) as call:
        call()
    np.testing.assert_allclose(output, peer.reference(workload), rtol=1e-4, atol=1e-4)


SMALL_OPERATORS = [
    catalog.Matmul(1, 16, 24),
    catalog.Matmul(5, 16, 24),
    catalog.BatchedMatmul(3, 5, 7, 9),
    catalog.Conv((9, 9), 8, 32, size=3, stride=2, pad=1, dilation=2, groups=2),
    catalog.TransposedConv(4, 32, 16, size=4, stride=2, pad=1),
    catalog.Softmax(5, 33),
    catalog.LayerNorm(5, 33),
]


@pytest.mark.parametrize("operator", SMALL_OPERATORS, ids=str)
def test_the_other_peers_compute_the_same(operator: catalog.Operator, tmp_path: Path) -> None:
    workload = operator.save(tmp_path / "operator.onnx")
    operation = Operation.read(workload.path)
    assert onednn.takes(operation)
    for library in (intel, onednn, *[openblas] * openblas.takes(operation)):
        output = np.full(workload.output_shape, np.nan, np.float32)
        with library.bind(workload.path, THREADS, workload.inputs, output) as call:
            call()
        np.testing.assert_allclose(
            output, peer.reference(workload), atol=1e-4, err_msg=library.NAME
        )
    assert "openvino_telemetry" not in sys.modules
