"""CUDA modules through the command: in the emulator, over a fake driver, and on a real GPU."""

import ctypes
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

from test.tools.support import Shell, assert_is_layer, layer, model, random

SM80 = "--target=cuda-sm80"
SM90A = "--target=cuda-sm90a"
NO_DEVICE, UNKNOWN = 100, 999


def has_gpu() -> bool:
    try:
        return not ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        return False


@pytest.fixture
def fake(build: Path, monkeypatch: pytest.MonkeyPatch) -> pytest.MonkeyPatch:
    """The command then finds the driver of test/runtime/fake_cuda.h."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build / "test/runtime"), prepend=":")
    return monkeypatch


@pytest.fixture(params=["fake", "real"])
def gpu(request: pytest.FixtureRequest) -> None:
    if request.param == "fake":
        request.getfixturevalue("fake")
    elif not has_gpu():
        pytest.skip("this machine has no GPU")


def test_tuning_times_on_the_gpu_and_the_module_runs_there(command: Shell, gpu: None) -> None:
    tuned = command.tune(layer(), SM80, "--trials=4")
    assert tuned["outcomes"]["measured"] == tuned["trials"] > 0
    assert tuned["latency_ms"] > 0
    assert all(kernel["checked"] and kernel["ms"] > 0 for kernel in tuned["kernels"])
    assert_is_layer(command)
    assert_is_layer(command, "--bench")
    timed = command.json("run", "m.tsm", "--bench")
    assert 0 < timed["min_ms"] <= timed["median_ms"]
    assert timed["gpu"] == tuned["runners"][0]["model"]


def test_one_module_serves_a_range_of_sizes(command: Shell, gpu: None) -> None:
    tuned = command.tune(layer("rows"), SM80, "--trials=0", "--dim=rows=2..5")
    assert all(kernel["checked"] for kernel in tuned["kernels"])
    for rows in (3, 5):
        assert_is_layer(command, rows=rows)


def test_plans_race_on_the_gpu(command: Shell, fake: pytest.MonkeyPatch) -> None:
    log = command.directory / "calls"
    fake.setenv("FAKE_CUDA_LOG", str(log))
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["p"]),
        helper.make_node("Softmax", ["p"], ["s"]),
        helper.make_node("MatMul", ["s", "w"], ["y"]),
    ]
    tuned = command.tune(
        model(nodes, {"x": [8, 8]}, constants={"w": random(8, 8)}), SM80, "--time=3"
    )
    assert tuned["runners"][0]["failures"] == 0
    assert re.search(r"(cuEventElapsedTime .*\n){3}", log.read_text())


def test_host_means_a_runners_gpu(command: Shell, build: Path, fake: pytest.MonkeyPatch) -> None:
    fake.setenv("FAKE_CUDA_DEVICE", "75 8")
    command.tune(layer(), f"--runner={build}/tools/tensorsched-runner --cuda", "--trials=0")
    assert command.json("inspect", "m.tsm")["features"] == ["sm_80"]
    assert_is_layer(command)


def test_the_gpu_runner_conforms(command: Shell, build: Path, gpu: None) -> None:
    runner = f"--runner={build}/tools/tensorsched-runner --cuda"
    for check in ("wrong", "unwritten", "crash", "hang"):
        assert command.json("conform", runner, f"--check={check}")["conforms"]


def test_the_emulator_checks_and_runs_but_gives_no_time(command: Shell) -> None:
    tuned = command.tune(layer(), SM80, "--emulate", "--trials=4", "--db=m.db")
    assert (tuned["trials"], tuned["latency_ms"]) == (0, None)
    assert all(kernel["checked"] and kernel["ms"] is None for kernel in tuned["kernels"])
    assert not any(key["best_ms"] for key in command.json("db", "list", "m.db")["keys"])
    assert_is_layer(command, "--emulate")
    assert command.json("run", "m.tsm", "--emulate", "--bench")["median_ms"] is None
    assert command("tune", "m.onnx", "-o", "m.tsm", SM80, "--emulate").stderr.count("warning") == 1


def edit_ptx(path: Path, old: bytes, new: bytes) -> None:
    """The offsets are those of docs/formats.md."""
    data = bytearray(path.read_bytes().replace(old, new.ljust(len(old))))
    checked = bytes(data[24 : int.from_bytes(data[24:32], "little")])
    checksum = ctypes.CDLL("libxxhash.so.0").XXH64
    checksum.restype = ctypes.c_uint64
    data[16:24] = checksum(checked, ctypes.c_size_t(len(checked)), 0).to_bytes(8, "little")
    path.write_bytes(data)


def test_the_emulators_report_of_a_fault_is_printed(command: Shell) -> None:
    command.tune(layer(), SM80, "--trials=0")
    edit_ptx(command.directory / "m.tsm", b"\tret;", b"trap;")
    message = command.failure("run", "m.tsm", "--emulate", "--bench")
    assert re.search(r'at kernel ".+".*phase0.*reaches a trap', message)


def test_inspect_shows_grids_and_ptx(command: Shell) -> None:
    command.tune(layer(), SM80, "--trials=0")
    (kernel,) = command.json("inspect", "m.tsm", "--asm")["kernels"]
    assert ".entry phase0" in kernel["assembly"]
    grid = "{blocks} blocks of {threads} threads, with {shared_bytes} bytes"
    assert grid.format(**kernel["phases"][0]) in command("inspect", "m.tsm").stdout


def assert_says_there_is_no_gpu(command: Shell, words: str) -> None:
    assert not command.tune(layer(), SM80, "--trials=0")["kernels"][0]["checked"]
    for arguments in (["run", "m.tsm", "--bench"], ["tune", "m.onnx", "-o", "m.tsm", SM80]):
        message = command.failure(*arguments)
        assert words in message
        assert "--emulate" in message


def test_a_machine_with_no_driver_says_so(command: Shell, monkeypatch: pytest.MonkeyPatch) -> None:
    (command.directory / "libcuda.so.1").write_text("a file that hides any real driver\n" * 4)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(command.directory), prepend=":")
    assert_says_there_is_no_gpu(command, "this machine has no CUDA driver")


def test_a_machine_with_no_gpu_says_so(command: Shell, fake: pytest.MonkeyPatch) -> None:
    fake.setenv("FAKE_CUDA_FAILS", f"cuInit {NO_DEVICE} 1")
    assert_says_there_is_no_gpu(command, "no GPU that this process may use")


def test_an_older_gpu_names_what_it_lacks(command: Shell, fake: pytest.MonkeyPatch) -> None:
    fake.setenv("FAKE_CUDA_DEVICE", "75 8")
    assert not command.tune(layer(), "--target=cuda-sm90", "--trials=0")["kernels"][0]["checked"]
    assert "lacks: sm_90" in command.failure("run", "m.tsm", "--bench")
    assert "lacks: sm_90" in command.failure("tune", "m.onnx", "-o", "m.tsm", "--target=cuda-sm90")


def half_product(rows: int | str = 70) -> bytes:
    """y = x @ random(80, 24), in f16."""
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    weights = {"w": random(80, 24).astype(np.float16)}
    return model(nodes, {"x": [rows, 80]}, constants=weights, element=TensorProto.FLOAT16)


def assert_is_half_product(command: Shell, rows: int, *options: str) -> None:
    x, w = random(rows, 80).astype(np.float16), random(80, 24).astype(np.float16)
    (y,) = command.run({"x": x}, *options)
    np.testing.assert_allclose(y, x.astype(np.float32) @ w.astype(np.float32), atol=0.02)


@pytest.mark.parametrize(("target", "instruction"), [(SM80, "mma.sync"), (SM90A, "wgmma")])
def test_tensor_cores_serve_a_range_of_sizes(command: Shell, target: str, instruction: str) -> None:
    command.tune(half_product("rows"), target, "--trials=0", "--emulate", "--dim=rows=70..128")
    assert instruction in command("inspect", "m.tsm", "--asm").stdout
    for rows in (71, 128):
        assert_is_half_product(command, rows, "--emulate")


def test_tensor_cores_take_a_changing_number_of_terms(command: Shell) -> None:
    nodes = [helper.make_node("Gemm", ["x", "w"], ["y"], transB=1)]
    source = model(nodes, {"x": [70, "k"], "w": [24, "k"]}, element=TensorProto.FLOAT16)
    command.tune(source, SM90A, "--trials=0", "--dim=k=70..96")
    assert "mma.sync" in command("inspect", "m.tsm", "--asm").stdout
    x, w = random(70, 73).astype(np.float16), random(24, 73).astype(np.float16)
    (y,) = command.run({"x": x, "w": w}, "--emulate")
    np.testing.assert_allclose(y, x.astype(np.float32) @ w.astype(np.float32).T, atol=0.02)


def test_warpgroups_are_tuned_and_run_with_their_tensor_maps(command: Shell, gpu: None) -> None:
    if not command.tune(half_product(), SM90A, "--trials=0")["kernels"][0]["checked"]:
        assert has_gpu()
        assert "lacks: sm_90" in command.failure("run", "m.tsm", "--bench")
        pytest.skip("this GPU has no wgmma")
    assert "wgmma.mma_async" in command("inspect", "m.tsm", "--asm").stdout
    assert_is_half_product(command, 70, "--bench")
    tuned = command.tune(half_product(), SM90A, "--trials=3")
    assert tuned["outcomes"]["measured"] == tuned["trials"] > 0


def test_a_driver_without_tensor_maps_runs_all_else(
    command: Shell, build: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    command.tune(half_product(), SM90A, "--trials=0", "--emulate")
    shutil.copy(build / "test/runtime/libcuda-11.so", command.directory / "libcuda.so.1")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(command.directory), prepend=":")
    assert "has no cuTensorMapEncodeTiled" in command.failure("run", "m.tsm", "--bench")
    command.tune(layer(), "--target=cuda-sm90", "--trials=0")
    assert_is_layer(command)


def test_a_failed_run_writes_no_output(command: Shell, fake: pytest.MonkeyPatch) -> None:
    command.tune(layer(), SM80, "--trials=0")
    fake.setenv("FAKE_CUDA_FAILS", f"cuLaunchKernel {UNKNOWN} 1")
    np.save(command.directory / "x.npy", random(13, 37))
    message = command.failure("run", "m.tsm", "--input=x=x.npy", "--output-dir=out")
    assert re.search(r'at kernel ".+": cannot launch a kernel.*CUDA error 999', message)
    assert not (command.directory / "out").exists()


def test_flags_that_do_not_fit_the_module_are_refused(command: Shell, build: Path) -> None:
    command.tune(layer())
    assert "--emulate runs CUDA modules" in command.failure("run", "m.tsm", "--bench", "--emulate")
    assert "--target" in command.failure("tune", "m.onnx", "-o", "m.tsm", "--emulate", status=2)
    command.tune(layer(), SM80, "--trials=0")
    assert "is for a GPU" in command.failure("run", "m.tsm", "--profile")
    on_cpu = f"--runner={build}/tools/tensorsched-runner"
    assert "with --cuda or --emulate" in command.failure("run", "m.tsm", "--bench", on_cpu)
    assert "--runner" in command.failure("run", "m.tsm", "--emulate", on_cpu, status=2)
