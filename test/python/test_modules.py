"""Running a module: which tensors it takes, and what it says of the others."""

import copy
import ctypes
import multiprocessing
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import tensorsched as ts
from tensorsched import errors

from test.python.support import assert_is_product, parse, product, random
from test.tools.support import Shell

DTYPES = ["f4", "f8", "f2", ml_dtypes.bfloat16, "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
A, B = random(2, 24, 24)


@pytest.fixture(scope="module")
def module():
    return ts.tune(product(), trials=0, threads=2)


class Foreign:
    """A tensor of another library, which has the first DLPack and nothing else."""

    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int32.from_address(address + 8).value = self.device
        return capsule


def test_inputs_come_by_name_or_in_order(module):
    for inputs in ({"b": B, "a": A}, [A, B], (A, B)):
        (c,) = module.run(inputs)
        np.testing.assert_allclose(c, A @ B, atol=1e-5)
    assert module.outputs == (ts.Port("c", np.dtype("f4"), (24, 24)),)


def test_each_run_gives_new_arrays(module):
    first, second = module(A, B), module(B, A)
    np.testing.assert_allclose([first, second], [A @ B, B @ A], atol=1e-5)


def test_out_is_written_in_place_even_off_a_cache_line(module):
    memory = np.zeros(24 * 24 + 2, np.float32)
    out = memory[1:-1].reshape(24, 24)
    assert module.run([A, B], out={"c": out})[0] is out
    np.testing.assert_allclose(memory, [0, *(A @ B).flat, 0], atol=1e-5)


def test_read_only_and_foreign_inputs_are_read(module):
    frozen = np.frombuffer(A.tobytes(), np.float32).reshape(A.shape)
    np.testing.assert_allclose(module(frozen, Foreign(B)), A @ B, atol=1e-5)


def test_every_dtype_goes_in_and_out():
    inputs = [(3 * random(7)).astype(np.int8).astype(dtype) for dtype in DTYPES]
    ports = [ts.input(f"x{i}", 7, x.dtype) for i, x in enumerate(inputs)]
    outputs = {f"y{i}": ts.compute(7, lambda j, x=x: x[6 - j]) for i, x in enumerate(ports)}
    for y, x in zip(ts.tune(ts.program(**outputs), trials=0).run(inputs), inputs, strict=True):
        np.testing.assert_array_equal(y, x[::-1], strict=True)


def test_scalars_empty_tensors_and_idle_strides_are_taken():
    s, e, row = ts.input("s", ()), ts.input("e", (0, 3)), ts.input("row", (1, 3))
    module = ts.tune(ts.program(twice=2 * s, none=e + 1, same=row), trials=0)
    twice, none, same = module(np.float32(4), np.empty((3, 0), "f4").T, A[:1, :3])
    assert (twice.shape, twice, none.shape) == ((), 8, (0, 3))
    np.testing.assert_array_equal(same, A[:1, :3])


@pytest.mark.parametrize(
    ("b", "words"),
    [
        (B.astype("f8"), "has the dtype float64, and must have float32"),
        (B.view("i4"), "has the dtype int32, and must have float32"),
        (B.astype(">f4"), "has the dtype >f4, and must have float32"),
        (B.astype(ml_dtypes.bfloat16), "has the dtype bfloat16, and must have float32"),
        (B.astype(object), "has the dtype object"),
        (B[:23], r"has the shape \(23, 24\), and must have \(24, 24\)"),
        (B[None], r"has the shape \(1, 24, 24\)"),
        (B.T, r"has the strides \(1, 24\) in elements, and must be dense"),
        (B[::-1], r"has the strides \(-24, 1\)"),
        (np.broadcast_to(B[0], B.shape), r"has the strides \(0, 1\)"),
        (np.zeros(B.shape, "f4,i1")["f0"], r"has the strides \(120, 5\) in bytes"),
        (np.zeros(B.nbytes + 1, "u1")[1:].view("f4").reshape(B.shape), "is not aligned"),
        (Foreign(B, device=2), "is on the device cuda:0, and must be on the cpu"),
        (B.tolist(), "is a list, and must be a tensor"),
        (None, "is a NoneType"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_wrong_tensor_is_named_with_its_fault(module, b, words):
    with pytest.raises(errors.TensorError, match=f'^input "b" {words}'):
        module.run({"a": A, "b": b})


def test_the_bits_of_bfloat16_are_no_bfloat16():
    program = ts.program(y=ts.input("x", 2, ml_dtypes.bfloat16))
    with pytest.raises(errors.TensorError, match="dtype uint16, and must have bfloat16"):
        program.interpret([np.zeros(2, np.uint16)])


def test_a_wrong_output_is_named_and_left_alone(module):
    both = np.concatenate([B, B])
    with pytest.raises(errors.TensorError, match='output "c" overlaps "b"'):
        module.run([A, both[:24]], out=[both[23:47]])
    both.flags.writeable = False
    with pytest.raises(errors.TensorError, match='output "c" is read-only'):
        module.run([A, B], out=[both[:24]])
    np.testing.assert_array_equal(both, np.concatenate([B, B]))


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"a": A}, 'input "b" is missing'),
        ({"a": A, "B": B}, 'there is no input "B"; there must be 2: "a", "b"'),
        ({"a": A, "b": B, "c": B}, 'there is no input "c"'),
        ([A], "there are 1 inputs, and there must be 2"),
        (A, "as a dict by name or as a list, and not as ndarray"),
    ],
)
def test_a_missing_or_unknown_input_is_named(module, inputs, words):
    with pytest.raises(ValueError, match=words):
        module.run(inputs)


def test_no_run_keeps_a_tensor_whether_it_fails_or_not(module):
    before = sys.getrefcount(A)
    module(A, B)
    with pytest.raises(errors.TensorError):
        module(A, B.T)
    assert sys.getrefcount(A) == before


def test_threads_run_one_module_at_once():
    x = ts.input("x", (48, 48))
    module = ts.tune(ts.program(y=x @ x @ x), trials=0, threads=2, fusion="none")

    def run(number):
        x, executor = np.full((48, 48), number, np.float32), ts.Executor(1 + number % 2)
        runs = [module.run([x], executor=executor if i % 2 else None) for i in range(200)]
        return np.unique(runs).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(4))) == [[48 * 48 * n**3] for n in range(4)]


def test_a_number_of_threads_is_no_executor():
    with pytest.raises(TypeError, match=r"must be a tensorsched\.Executor, and is 4"):
        ts.tune(product(), trials=0).run([A, B], executor=4)


def test_other_threads_go_on_during_a_run():
    x = ts.input("x", 2048)
    slow = ts.compute(2048, lambda i: ts.sum(2048, lambda j: ts.sin(x[i] * x[j])))
    module, data = ts.tune(ts.program(y=slow), trials=0, threads=1), random(2048)
    released, interval = threading.Event(), sys.getswitchinterval()
    # With this interval, no thread is made to give up the GIL.
    sys.setswitchinterval(100)
    try:
        threading.Thread(target=lambda: (time.sleep(0.01), released.set())).start()
        deadline = time.monotonic() + 10
        while not released.is_set() and time.monotonic() < deadline:
            module(data)
        assert released.is_set()
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_and_ends(module):
    assert_is_product(module)
    child = multiprocessing.get_context("fork").Process(target=assert_is_product, args=[module])
    child.start()
    child.join(30)
    assert child.exitcode == 0


def test_a_module_survives_a_file_a_pickle_and_a_copy(module, tmp_path, command: Shell):
    module.save(tmp_path / "m.tsm")
    for twin in (
        ts.load(tmp_path / "m.tsm"),
        pickle.loads(pickle.dumps(module)),
        copy.copy(module),
    ):
        assert_is_product(twin)
        assert twin.kernels == module.kernels
    assert len(command.json("inspect", "m.tsm")["kernels"]) == len(module.kernels)


def test_a_missing_or_damaged_file_raises_its_kind_of_error(module, tmp_path):
    with pytest.raises(OSError, match=r"none\.tsm.*No such file"):
        ts.load(tmp_path / "none.tsm")
    with pytest.raises(OSError, match="No such file"):
        module.save(tmp_path / "no/m.tsm")
    with pytest.raises(errors.FormatError):
        ts.Module.from_bytes(bytes(module)[:-9])


def test_a_module_with_ranges_takes_its_sizes_from_the_inputs():
    model = parse("g (float[n, 4] x, float[4, m] w) => (float[n, m] y) { y = MatMul(x, w) }")
    module = ts.tune(model, dims={"m": range(2, 4), "n": range(3, 7)}, trials=0)
    assert module.dims == {"m": range(2, 4), "n": range(3, 7)}
    for n, m in [(3, 2), (6, 3), (5, 3), (3, 2)]:
        x, w = random(n, 4), random(4, m)
        np.testing.assert_allclose(module(x, w), x @ w, atol=1e-6, strict=True)
    with pytest.raises(errors.TensorError, match=r'"x" has the shape \(7, 4\).*"n" in 3\.\.6'):
        module(random(7, 4), random(4, 2))
    with pytest.raises(errors.TensorError, match=r'"w" has the shape \(4,\)'):
        module(random(6, 4), random(4))


def test_a_cuda_module_is_made_but_refuses_to_run():
    module = ts.tune(product(), target="cuda-sm80", trials=0)
    with pytest.raises(errors.UnsupportedError, match="the device cuda"):
        module(A, B)
