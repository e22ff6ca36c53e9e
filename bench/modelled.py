"""The hot loops of matrix products and convolutions, for CPUs that are not at hand, as llvm-mca
models them. It assumes that every load hits the first cache, so none of these is a measurement."""

import argparse
import functools
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench import BUILD, catalog, command, tuning
from bench.loops import Loop, innermost_loops

_ITERATIONS = 200
# A product with one row, and a depthwise convolution, load an operand for every multiply-add.
OPERATORS = [
    name
    for name in catalog.OPERATORS
    if re.match("matmul|batched|conv|dilated|grouped|transposed", name) and "-1x4" not in name
]


@dataclass(frozen=True)
class Cpu:
    name: str
    target: str
    for_llvm: tuple[str, ...]
    fma: str
    """On whole vectors, into the register numbered {}."""


_SVE_FMA, _NEON_FMA = "fmla z{}.s, p0/m, z30.s, z31.s", "fmla v{}.4s, v30.4s, v31.4s"
CPUS = [
    Cpu("Neoverse V1", "graviton3", ("-mtriple=aarch64", "-mcpu=neoverse-v1"), _SVE_FMA),
    Cpu("A64FX", "a64fx", ("-mtriple=aarch64", "-mcpu=a64fx"), _SVE_FMA),
    Cpu(
        "Ice Lake",
        "icelake",
        ("-mtriple=x86_64", "-mcpu=icelake-server"),
        "vfmadd231ps %zmm30, %zmm31, %zmm{}",
    ),
    Cpu("Neoverse V2", "graviton4", ("-mtriple=aarch64", "-mcpu=neoverse-v2"), _NEON_FMA),
]


def hot_loop(build: Path, operator: str, target: str, directory: Path) -> Loop:
    """Of the analytic start: the loop with the most multiply-adds, which is a full tile's. That of
    a Winograd form would be one of its maps, so convolutions are direct."""
    options = [f"--target={target}", "--threads=1", "--trials=0", "--no-winograd"]
    module = tuning.tune(build, catalog.save(operator, directory).path, options, directory).module
    inspect = [str(build / "tools/tensorsched"), "inspect", str(module), "--asm", "--json"]
    kernels = json.loads(subprocess.run(inspect, check=True, capture_output=True).stdout)["kernels"]
    loops = [loop for kernel in kernels for loop in innermost_loops(kernel["assembly"])]
    return max(loops, key=lambda loop: loop.fmas)


def _cycles(mca: Path, cpu: Cpu, source: str) -> float:
    """Of one iteration, once the pipeline is full."""

    def total(iterations: int) -> int:
        words = [str(mca), *cpu.for_llvm, f"-iterations={iterations}", "-json"]
        result = subprocess.run(words, input=source, text=True, check=True, stdout=subprocess.PIPE)
        return int(json.loads(result.stdout)["CodeRegions"][0]["SummaryView"]["TotalCycles"])

    return (total(2 * _ITERATIONS) - total(_ITERATIONS)) / _ITERATIONS


@functools.cache
def _peak(mca: Path, cpu: Cpu) -> float:
    """Independent multiply-adds in a cycle."""
    chains = 30
    return chains / _cycles(mca, cpu, "\n".join(map(cpu.fma.format, range(chains))))


def _cell(mca: Path, cpu: Cpu, loop: Loop) -> str:
    share = loop.fmas / _peak(mca, cpu) / _cycles(mca, cpu, loop.source())
    faults = {"spills": loop.spills, "scalar operations": loop.scalar_arithmetic}
    return ", ".join([f"{share:.0%}", *(f"{n} {fault}" for fault, n in faults.items() if n)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD)
    newest = max(Path("/usr/lib").glob("llvm-*/bin/llvm-mca"), default=Path("llvm-mca"))
    parser.add_argument("--mca", type=Path, default=newest, help="the llvm-mca program")
    catalog.add_option(parser, OPERATORS)
    options = parser.parse_args()
    directory = options.build / "bench/modelled" / tuning.digest(options.build)
    rows = [
        {"operator": name}
        | {
            f"{cpu.name}, modelled": _cell(
                options.mca, cpu, hot_loop(options.build, name, cpu.target, directory)
            )
            for cpu in CPUS
        }
        for name in options.operators
    ]
    peaks = {f"{cpu.name}, modelled": f"{_peak(options.mca, cpu):.1f}" for cpu in CPUS}
    rows.append({"operator": "the model's FMAs in a cycle"} | peaks)
    print(command.markdown(rows), "\nShares of the FMA throughput, modelled by llvm-mca.", sep="\n")


if __name__ == "__main__":
    main()
