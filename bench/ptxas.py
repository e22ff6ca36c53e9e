"""What ptxas makes of the untuned CUDA kernels of operators and models. Nothing runs."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from bench import BUILD, catalog, command, zoo

PTXAS = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")
TARGETS = ["cuda-sm80", "cuda-sm90", "cuda-sm90a"]


@dataclass(frozen=True)
class Kernel:
    name: str
    registers: int
    local_bytes: int
    """Of spills, and of arrays that did not become registers."""
    uses_tensor_cores: bool


def in_halves(source: Path, directory: Path) -> Path:
    """A copy of the model with f16 wherever it had f32."""
    model = onnx.load(source)
    attributes = [each for node in model.graph.node for each in node.attribute]
    for tensor in (*model.graph.initializer, *(each.t for each in attributes)):
        if tensor.data_type == TensorProto.FLOAT:
            largest = np.finfo(np.float16).max
            halves = numpy_helper.to_array(tensor).clip(-largest, largest).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halves, tensor.name))
    for each in attributes:
        if each.name == "to" and each.i == TensorProto.FLOAT:
            each.i = TensorProto.FLOAT16
    for port in (*model.graph.input, *model.graph.output):
        if port.type.tensor_type.elem_type == TensorProto.FLOAT:
            port.type.tensor_type.elem_type = TensorProto.FLOAT16
    del model.graph.value_info[:]
    path = directory / f"{source.stem}-f16.onnx"
    onnx.save(model, path)
    return path


def _run(*words: str | Path) -> subprocess.CompletedProcess[str]:
    """A warning is a failure: it would mean a kernel without its schedule, or a slow wgmma."""
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if result.returncode or re.search("warning|Performance Loss", result.stderr):
        raise RuntimeError(f"{words[0]}: {result.stderr}")
    return result


def _assemble(name: str, ptx: str, target: str, directory: Path) -> Kernel:
    source = directory / "kernel.ptx"
    source.write_text(ptx)
    chip = target.replace("cuda-sm", "sm_")
    report = _run(
        str(PTXAS), "-v", f"-arch={chip}", source, "-o", directory / "kernel.cubin"
    ).stderr
    registers = max(map(int, re.findall(r"Used (\d+) registers", report)))
    local = max(map(int, re.findall(r"(\d+) bytes (?:stack frame|spill)", report)))
    return Kernel(name, registers, local, "mma." in ptx)


def kernels_of(build: Path, model: Path, target: str, *options: str) -> list[Kernel]:
    """One for each distinct piece of code."""
    program = build / "tools/tensorsched"
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        module = directory / "m.tsm"
        _run(program, "tune", model, "-o", module, f"--target={target}", "--trials=0", *options)
        launches = json.loads(_run(program, "inspect", module, "--asm", "--json").stdout)["kernels"]
        names = {launch["assembly"]: launch["name"] for launch in launches}
        return [_assemble(name, ptx, target, directory) for ptx, name in names.items()]


def _cell(kernels: list[Kernel]) -> str:
    cores = sum(kernel.uses_tensor_cores for kernel in kernels)
    registers = max(kernel.registers for kernel in kernels)
    return f"{len(kernels)}, {cores}, {registers}, {max(kernel.local_bytes for kernel in kernels)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD)
    catalog.add_option(parser, list(catalog.OPERATORS))
    zoo.add_option(parser, ["microsoft/resnet-50", "google-bert/bert-base-uncased"])
    options = parser.parse_args()
    if not PTXAS:
        parser.error("this needs the CUDA toolkit's ptxas")
    directory = options.build / "bench/ptxas"
    directory.mkdir(parents=True, exist_ok=True)
    models = {name: catalog.save(name, directory).path for name in options.operators}
    models |= {name: zoo.workload(name, options.build).path for name in options.models}
    rows = [
        {"work": name, "type": kind}
        | {target: _cell(kernels_of(options.build, path, target)) for target in TARGETS}
        for name, source in models.items()
        for kind, path in (("f32", source), ("f16", in_halves(source, directory)))
    ]
    note = (
        "Distinct kernels, those with tensor cores, the most registers, and the most bytes spilt."
    )
    print(command.markdown(rows), note, sep="\n\n")


if __name__ == "__main__":
    main()
