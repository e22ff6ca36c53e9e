"""An exported library needs only a C compiler, and computes what the model does."""

import re
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, helper

from bench.ptxas import PTXAS
from test.project.support import ROOT, run
from test.tools.cpus import MODELS, on_x86
from test.tools.support import Shell, layer, model, random

HOST = ROOT / "test/tools/exported_host.c"
STRICTLY = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
WITHOUT_MEMORY = [
    f"-Wl,--wrap={call},--defsym=__wrap_{call}=forbidden"
    for call in ("malloc", "calloc", "aligned_alloc", "posix_memalign", "mmap", "mprotect")
]


def network(rows="rows"):
    """Two inputs, and two outputs of several kernels."""
    nodes = [
        helper.make_node("MatMul", ["x", "v"], ["p"]),
        helper.make_node("Softmax", ["p"], ["s"]),
        helper.make_node("MatMul", ["s", "w"], ["y"]),
    ]
    return model(nodes, {"x": [rows, 37], "w": [45, 70]}, ["y", "s"], {"v": random(37, 45)})


def export(command, *options, name="net"):
    assert command("export", "m.tsm", "--name", name, "--output-dir=out", *options).stdout == ""
    return command.directory / "out"


def link(out, *options, source=HOST, compiler="cc"):
    run(compiler, f"-I{out}", source, f"-L{out}", "-lnet", *options, "-o", out / "host")
    return out / "host"


def run_main(out, body, *options, env=None):
    """Links and runs the body of a C program, which may use assert."""
    headers = ["assert.h", "string.h", *(path.name for path in sorted(out.glob("*.h")))]
    includes = "".join(f"#include <{header}>\n" for header in headers)
    (out / "main.c").write_text(f"{includes}int main(void) {{ {body} }}\n")
    run(link(out, *options, source=out / "main.c"), env=env or {})


def feed(arguments, *inputs, status=0, env=None):
    given = b"".join(array.tobytes() for array in inputs)
    arguments = [str(each) for each in arguments]
    result = subprocess.run(arguments, input=given, capture_output=True, env=env, timeout=60)
    assert result.returncode == status, result.stderr
    return np.frombuffer(result.stdout, np.float32), result.stderr.decode()


def assert_is_network(*arguments, rows=300, env=None):
    """Returns the most jobs that the executor got at once."""
    x, w = random(rows, 37), random(45, 70)
    got, said = feed(arguments, x, w, env=env)
    s = np.exp(x.astype(np.float64) @ random(37, 45))
    s /= s.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(got, np.concatenate([(s @ w).ravel(), s.ravel()]), atol=1e-4)
    return int(said.split()[2])


@pytest.fixture(scope="module")
def tuned(build, tmp_path_factory):
    command = Shell(build / "tools/tensorsched", tmp_path_factory.mktemp("tuned"))
    command.tune(network(300), "--trials=0", "--threads=3")
    return command.directory / "m.tsm"


@pytest.fixture
def out(command, tuned):
    (command.directory / "m.tsm").symlink_to(tuned)
    return export(command)


# ---- On a CPU ----


@pytest.mark.parametrize("options", [[], ["-static"], ["-fuse-ld=lld", "-Wl,--gc-sections"]])
def test_it_links_with_a_c_compiler_and_nothing_else(out, options):
    assert sorted(path.name for path in out.iterdir()) == ["libnet.a", "net.h"]
    host = link(out, *options)
    assert set(re.findall(r"NEEDED\s+(\w+)", run("objdump", "-p", host))) <= {"libc", "ld"}
    assert_is_network(host, 0, env={})


def test_it_links_into_a_shared_library(out):
    library = link(out, "-shared", "-fPIC", "-Wl,-z,text,-z,defs")
    run("cc", library, "-o", out / "main")
    assert_is_network(out / "main", 0)


def test_a_run_neither_allocates_nor_maps_code(out):
    assert_is_network(link(out, *WITHOUT_MEMORY), 2)


def test_a_run_takes_no_more_threads_than_the_workspace_has_room_for(command, out):
    host = link(out)
    assert [assert_is_network(host, threads) for threads in (0, 2, 64)] == [0, 2, 3]
    assert assert_is_network(link(export(command, "--threads=2")), 64) == 2


@pytest.mark.parametrize(
    ("target", "cpus"),
    [
        on_x86("x86-64", ["Nehalem"]),
        on_x86("x86-64-v3", ["Haswell"]),
        ("aarch64", [MODELS["neon"]]),
        ("aarch64-sve", [MODELS[length] for length in ("sve128", "sve256", "sve512")]),
    ],
)
def test_it_runs_on_the_cpus_of_its_target(command, target, cpus):
    family = "aarch64" if target.startswith("aarch64") else "x86_64"
    command.tune(network(23), "--trials=0", "--threads=2", f"--target={target}")
    host = link(export(command), "-static", compiler=f"{family}-linux-gnu-gcc")
    for cpu in cpus:
        quiet = cpu + ",check=off" if family == "x86_64" else cpu
        assert_is_network(f"qemu-{family}", "-cpu", quiet, host, 2, rows=23)


@pytest.mark.parametrize(
    ("target", "family", "cpu", "lacks"),
    [
        on_x86("x86-64-v4", "x86_64", "Nehalem", "AVX2"),
        ("aarch64-sve", "aarch64", MODELS["neon"], "SVE"),
        ("aarch64-sve512", "aarch64", MODELS["sve256"], "512"),
    ],
)
def test_a_cpu_that_lacks_a_feature_is_told_which(command, target, family, cpu, lacks):
    command.tune(layer(), "--trials=0", f"--target={target}")
    host = link(export(command), "-static", compiler=f"{family}-linux-gnu-gcc")
    _, said = feed([f"qemu-{family}", "-cpu", cpu, host, 0], random(13, 37), status=1)
    assert said.startswith("status 2: ")
    assert lacks in said


def test_one_library_serves_a_range_of_sizes(command):
    command.tune(network(), "--trials=0", "--dim=rows=2..40")
    out = export(command)
    host = link(out, *WITHOUT_MEMORY)
    for rows in (2, 9, 39, 40):
        assert_is_network(host, 2, rows, rows=rows)
    assert_is_network(host, 0, rows=40)
    assert '"rows" is 41' in feed([host, 0, 41], status=1)[1]
    run_main(
        out,
        """
        assert(NET_DIMS == 1 && NET_DIM_ROWS == 0);
        assert(NET_DIM_ROWS_LEAST == 2 && NET_DIM_ROWS_MOST == 40);
        assert(NET_INPUT_X_BYTES == 40 * 37 * 4);
        net_tensor s = net_output((int64_t[]){7}, NET_OUTPUT_S);
        assert(s.rank == 2 && s.shape[0] == 7 && s.shape[1] == 45 && !strcmp(s.type, "f32"));
        """,
    )


BUFFERS = """
    static float x[NET_INPUT_X_BYTES / 4], w[NET_INPUT_W_BYTES / 4];
    static float y[NET_OUTPUT_Y_BYTES / 4], s[NET_OUTPUT_S_BYTES / 4];
    static char workspace[1 << 22];
    assert(net_workspace_size() <= sizeof workspace);
    const void *inputs[NET_INPUTS] = {x, w};
    void *outputs[NET_OUTPUTS] = {y, s};
"""


def test_it_has_a_pool_for_callers_without_threads(out):
    """The softmax of zeros is uniform, so y has the means of w's columns."""
    body = """
        for (int i = 0; i < 45 * 70; i++) w[i] = i % 70;
        net_executor *pool;
        assert(!net_prepare() && !net_executor_create(0, &pool) && pool->threads == NET_THREADS);
        assert(!net_run(inputs, outputs, workspace, pool));
        net_executor_destroy(pool);
        for (int i = 0; i < 300 * 70; i++) assert(__builtin_fabs(y[i] - i % 70) < 1e-3);
    """
    run_main(out, BUFFERS + body)


def test_a_wrong_argument_is_named(out):
    body = """
        #define FAILS(words, ...) \\
          assert(net_run(__VA_ARGS__) == NET_INVALID && strstr(net_error(), words))
        FAILS("workspace", inputs, outputs, NULL, NULL);
        FAILS("input \\"w\\" is null", (const void *[]){x, NULL}, outputs, workspace, NULL);
        FAILS("overlap", inputs, (void *[]){y, y}, workspace, NULL);
        FAILS("struct_size", inputs, outputs, workspace, &(net_executor){0});
        FAILS("parallel_for", inputs, outputs, workspace, &(net_executor){sizeof(net_executor)});
        assert(!net_input(NULL, NET_INPUTS).name && strstr(net_error(), "no input 2"));
    """
    run_main(out, BUFFERS + body)


def test_networks_and_the_runtime_share_a_program(build, command, out):
    (command.directory / "m.tsm").unlink()
    command.tune(model([helper.make_node("Neg", ["x"], ["y"])], {"x": [1]}))
    export(command, name="Other_2")
    names = run("nm", "--extern-only", "--defined-only", "-j", out / "libOther_2.a").split()
    assert {name[:8] for name in names if not name.endswith(":")} == {"Other_2_"}
    body = """
        const char *ts_version(void);
        net_executor *pool;
        assert(*ts_version() && !net_executor_create(2, &pool));
        assert(!net_run(inputs, outputs, workspace, pool) && s[0] > 0.022 && s[0] < 0.023);
        assert(!Other_2_run((const void *[]){s}, (void *[]){y}, workspace, pool) && *y == -*s);
    """
    run_main(out, BUFFERS + body, "-lOther_2", build / "lib/libtensorsched-runtime.a")


# ---- The files ----


def test_names_from_the_model_become_distinct_identifiers(command):
    macros = {
        "input.1": "INPUT_1",
        "Input/1": "INPUT_1_1",
        "input.1.bytes": "INPUT_1_BYTES_2",
        "图像": "3",
        "3": "3_4",
        '*/\n#error "??/\\': "ERROR",
        "net_%s" + "n" * 500: "NET_S" + "N" * 74,
    }
    nodes = [helper.make_node("Sum", list(macros), ["int"])]
    command.tune(model(nodes, {name: [1 if i else 2] for i, name in enumerate(macros)}, ["int"]))
    out = export(command)
    assert (out / "net.h").read_bytes().isascii()
    body = "assert(NET_OUTPUT_INT == 0 && NET_OUTPUT_INT_BYTES == 8);"
    for i, (name, macro) in enumerate(macros.items()):
        literal = "".join(f"\\{byte:03o}" for byte in name.encode())
        body += f'assert(NET_INPUT_{macro} == {i} && !strcmp(net_input(0, {i}).name, "{literal}"));'
    run_main(out, body, "-std=c99", *STRICTLY)


def test_the_header_serves_cpp(out):
    (out / "main.cc").write_text('#include "net.h"\nint main() { return net_prepare(); }\n')
    run(link(out, "-std=c++11", *STRICTLY, source=out / "main.cc", compiler="c++"))


def test_equal_modules_give_equal_files(command, out):
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert {path: path.read_bytes() for path in export(command).iterdir()} == before


def test_a_failure_leaves_the_old_files(command, out):
    (out / "libnet.a").write_text("old")
    (out / "net.h").unlink()
    (out / "net.h").mkdir()
    arguments = ["--name=net", "--output-dir=out"]
    assert "net.h" in command.failure("export", "m.tsm", *arguments)
    assert "not a tensorsched module" in command.failure("export", "out/libnet.a", *arguments)
    assert (out / "libnet.a").read_text() == "old"


# ---- On a GPU ----


@pytest.fixture
def driver(build):
    """The environment in which a program finds the driver of test/runtime/fake_cuda.h."""
    return {"LD_LIBRARY_PATH": str(build / "test/runtime")}


def test_a_cuda_library_runs_through_the_driver(command, driver):
    command.tune(network(), "--trials=0", "--target=cuda-sm80", "--dim=rows=3..5")
    host = link(export(command))
    for rows in (3, 5):
        assert_is_network(host, 0, rows, rows=rows, env=driver)
    without_gpu = driver | {"FAKE_CUDA_FAILS": "cuInit 100 1"}
    _, said = feed([host, 0], random(5, 37), random(45, 70), status=1, env=without_gpu)
    assert said.startswith("status 2: ")
    assert "GPU" in said


def test_a_cuda_library_enqueues_on_the_callers_memory(build, command, driver):
    nodes = [helper.make_node("Add", ["x", "c"], ["y"])]
    source = model(nodes, {"x": [2]}, constants={"c": np.float32([10, 20])})
    command.tune(source, "--trials=0", "--target=cuda-sm90")
    body = """
        int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
        int cuMemAlloc_v2(void *, size_t);
        void *context, *workspace;
        float *x, *y; /* The emulator's memory is the host's. */
        assert(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0));
        assert(!cuCtxSetCurrent(context) && !cuMemAlloc_v2(&x, 8) && !cuMemAlloc_v2(&y, 8));
        assert(!cuMemAlloc_v2(&workspace, net_gpu_workspace_size()));
        for (int round = 0; round < 2; round++) {
          x[0] = x[1] = round;
          assert(!net_enqueue(NULL, (const void *[]){x}, (void *[]){y}, workspace, NULL));
          assert(y[0] == 10 + round && y[1] == 20 + round);
          net_release();
        }
    """
    run_main(export(command), body, build / "test/runtime/libcuda.so.1", env=driver)


@pytest.mark.parametrize("target", ["sm_80", "sm_90a"])
def test_the_ptx_is_one_module_of_all_the_kernels(command, target):
    nodes = [
        helper.make_node("Conv", ["x", "k"], ["a"], pads=[1] * 4),
        helper.make_node("Softmax", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "k"], ["c"], pads=[1] * 4, strides=[2, 2]),
        helper.make_node("MatMul", ["m", "m"], ["y"]),
    ]
    inputs = {"x": [1, 8, 9, 9], "k": [8, 8, 3, 3], "m": [128, 128]}
    source = model(nodes, inputs, ["c", "y"], element=TensorProto.FLOAT16)
    command.tune(source, "--trials=0", f"--target=cuda-{target.replace('_', '')}")
    ptx = export(command) / "net.ptx"
    kernels = command.json("inspect", "m.tsm")["kernels"]
    entries = re.findall(r"\.entry (\w+)", ptx.read_text())
    assert len(set(entries)) == len(entries) == sum(len(k["phases"]) for k in kernels) > 2
    if not PTXAS:
        pytest.skip("there is no ptxas to assemble it")
    run(PTXAS, "-O0", f"-arch={target}", ptx, "-o", ptx.with_suffix(".cubin"))
