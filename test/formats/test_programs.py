"""Programs and traces of version 1 open whole, and mean what they meant."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p, sizeof
from pathlib import Path

import numpy as np
import pytest

from test.formats.samples import SAMPLES, pattern, product_case
from test.onnx.library import TYPES, Library, RefusedError, TensorInfo, pointers
from test.project.support import ROOT
from test.tools.support import Shell

NEGATE = b"""define <4 x float> @implementation(<4 x float> %x) {
  %y = fneg <4 x float> %x
  ret <4 x float> %y
}"""


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("threads", c_uint32),
        ("target", c_char_p),
        ("between", c_uint64 * 8),
        ("extensions", c_void_p),
        ("rest", c_uint64 * 5),
    )


class Intrinsic(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("name", c_char_p), ("formula", c_void_p), ("code", c_char_p))


class Host(Library):
    """It destroys what it has made when the stack is closed."""

    def __init__(self, build: Path, stack: ExitStack) -> None:
        super().__init__(build)
        self.stack = stack
        self.c.ts_program_hash.restype = c_uint64
        self.c.ts_program_input.restype = POINTER(TensorInfo)

    def make(self, call: str, destroy: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        self.call(call, *arguments, byref(made))
        self.stack.callback(getattr(self.c, destroy), made)
        return made

    def program(self, name: str, edit: Callable[[bytes], bytes] = bytes) -> c_void_p:
        data = edit((SAMPLES / name).read_bytes())
        return self.make("ts_program_deserialize", "ts_program_destroy", data, c_size_t(len(data)))

    def compile(self, program: str, trace: bytes, target: str, to: Path) -> None:
        extensions = self.make("ts_extensions_create", "ts_extensions_destroy")
        negate = Intrinsic(sizeof(Intrinsic), b"negate", self.program("negate.tsp"), NEGATE)
        self.call("ts_extensions_add_intrinsic", extensions, byref(negate))
        options = Options(sizeof(Options), target=target.encode(), extensions=extensions)
        given = self.program(program), trace, byref(options)
        self.call("ts_module_save", self.make("ts_compile", "ts_module_destroy", *given), bytes(to))


@pytest.fixture
def host(build: Path) -> Iterator[Host]:
    with ExitStack() as stack:
        yield Host(build, stack)


def test_each_operation_of_a_program_computes_what_numpy_does(host: Host) -> None:
    x, y = np.float32([[-2.5, -0.75, 0, 0.5, 1.5, 3.25], [0.5, 2, 3, 0.125, 7, 1]])
    m, n = np.int32([[-7, -1, 2, 3, 9, 12], [2, 5, 2, -4, 4, 9]])
    expected = {"erf": np.float32([math.erf(each) for each in x])}
    for operands, names in [
        ([x], "negative absolute floor ceil rint exp tanh sin cos arctan sum argmax"),
        ([y], "sqrt log"),
        ([m], "invert"),
        ([x, y], "add subtract multiply divide minimum maximum"),
        ([m, n], "floor_divide mod bitwise_and bitwise_or bitwise_xor"),
        ([m, n], "equal not_equal less less_equal"),
    ]:
        expected |= {name: getattr(np, name)(*operands) for name in names.split()}
    expected |= {"select": np.where(m < -1, x, np.float32(0.25)), "cast": x.astype(np.float16)}
    expected |= {"reinterpret": x.view(np.uint32), "gather": pattern(6)[np.clip(n, 0, 5)]}

    program = host.program("operations.tsp")
    assert [
        host.c.ts_program_input(program, i).contents.name for i in range(4)
    ] == b"x y m n".split()
    count = host.c.ts_program_output_count(program)
    infos = [host.c.ts_program_output(program, i).contents for i in range(count)]
    outputs = {i.name.decode(): np.empty(i.shape[: i.rank], TYPES[i.type]) for i in infos}
    host.call(
        "ts_program_interpret", program, pointers([x, y, m, n]), pointers([*outputs.values()])
    )
    assert outputs.keys() == expected.keys()
    for name, output in outputs.items():
        rounding = 1e-6 if output.dtype == np.float32 else 0
        np.testing.assert_allclose(output, expected[name], rounding, err_msg=name, strict=True)


def test_a_program_keeps_its_hash(host: Host) -> None:
    assert host.c.ts_program_hash(host.program("operations.tsp")) == 0xD60574EB08819A91


def test_a_newer_program_is_refused(host: Host) -> None:
    with pytest.raises(RefusedError, match="has format version 99, but"):
        host.program("negate.tsp", lambda data: data[:8] + bytes([99]) + data[9:])


def test_the_traces_use_every_primitive() -> None:
    """A later primitive needs a sample of its own."""
    source = (ROOT / "lib/schedule/trace.c").read_text()
    traces = "".join(path.read_text() for path in SAMPLES.parent.glob("*/*.trace"))
    used = set(re.findall(r"^\s*(\w+) ", traces, re.MULTILINE))
    assert used == {"decide", *re.findall(r'\[DO_\w+\] = \{"(\w+)"', source)}


def test_a_trace_for_a_cpu_gives_right_code(host: Host, command: Shell) -> None:
    trace = (SAMPLES / "cpu.trace").read_bytes()
    host.compile("layers.tsp", trace, "host", command.directory / "m.tsm")
    x = pattern(18, 8)
    y, moments, negated = command.run({"x": x})
    np.testing.assert_array_equal(y, x @ pattern(8, 12) @ pattern(12, 16))
    np.testing.assert_array_equal(moments, (x - x * x).sum(1))
    np.testing.assert_array_equal(negated, -x)


@pytest.mark.parametrize("target", ["cuda-sm80", "cuda-sm90a"])
def test_a_trace_for_a_gpu_gives_right_code(host: Host, command: Shell, target: str) -> None:
    trace = (SAMPLES / f"{target}.trace").read_bytes()
    host.compile("product.tsp", trace, target, command.directory / "m.tsm")
    inputs, y = product_case()
    np.testing.assert_array_equal(command.run(inputs, "--emulate")[0], y)


def test_a_newer_trace_is_refused(host: Host, tmp_path: Path) -> None:
    with pytest.raises(RefusedError, match="has version 99, and"):
        host.compile("negate.tsp", b"tensorsched-trace 99\nadded t1\n", "host", tmp_path / "m.tsm")
