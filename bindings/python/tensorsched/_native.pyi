from array import array
from collections.abc import Callable
from typing import Any, NewType, TypeAlias

import numpy as np
from numpy.typing import NDArray

Executor = NewType("Executor", object)
Module = NewType("Module", object)
Program = NewType("Program", object)
Space = NewType("Space", object)
Trial = NewType("Trial", object)

Port: TypeAlias = tuple[str, int, tuple[int, ...]]
Measurement: TypeAlias = tuple[int, list[float], str | None]
Dims: TypeAlias = tuple[list[bytes], bytes, bytes]
Step: TypeAlias = tuple[str, bytes, int, bytes, bytes, array[int]]

VERSION: str
NO_TRIALS: int
FUSION_SOLVED: int
FUSION_GREEDY: int
FUSION_NONE: int
FUSION_DISCOVERED: int
WINOGRAD: int
SUPEROPT: int
BF16_PRODUCTS: int
TF32_PRODUCTS: int

def executor_create(threads: int, /) -> Executor: ...
def module_load(path: bytes, /) -> Module: ...
def module_from_bytes(data: bytes | bytearray | memoryview, /) -> Module: ...
def module_save(module: Module, path: bytes, /) -> None: ...
def module_bytes(module: Module, /) -> bytes: ...
def module_for_sizes(module: Module, sizes: array[int], /) -> Module: ...
def module_describe(
    module: Module, /
) -> tuple[list[Port], list[Port], list[tuple[str, int, int]], int, bool]: ...
def module_kernels(
    module: Module, /
) -> list[tuple[str, list[str], int, int, int, float, float, bool, str]]: ...
def module_workspace_size(module: Module, executor: Executor | None, /) -> int: ...
def module_run(
    module: Module, executor: Executor | None, tensors: list[Any], workspace: NDArray[np.uint8], /
) -> None: ...
def onnx_import(path: bytes, dims: Dims, /) -> Program: ...
def onnx_import_memory(model: bytes, files: dict[str, Any], dims: Dims, /) -> Program: ...
def program_build(steps: list[Step], /) -> Program: ...
def program_describe(program: Program, /) -> tuple[list[Port], list[Port]]: ...
def program_print(program: Program, /) -> str: ...
def program_bytes(program: Program, /) -> bytes: ...
def program_from_bytes(data: bytes | bytearray | memoryview, /) -> Program: ...
def program_interpret(program: Program, tensors: list[Any], /) -> None: ...
def space_describe(
    space: Space, /
) -> tuple[list[tuple[str, list[int], int]], bytes, list[bytes], int]: ...
def space_exploration(space: Space, /) -> int: ...
def space_neighbours(space: Space, point: bytes, /) -> bytes: ...
def space_mutate(space: Space, point: bytes, seed: int, /) -> bytes: ...
def space_template(space: Space, index: int, /) -> bytes: ...
def space_predict(space: Space, points: bytes, seconds: array[float], /) -> None: ...
def trial_finish(
    trial: Trial,
    inputs: list[bytearray],
    outputs: list[bytearray],
    outcome: int,
    samples: bytes,
    message: bytes,
    /,
) -> None: ...
def tune(
    program: Program,
    *,
    threads: int,
    target: bytes | None,
    seconds: float,
    trials: int,
    seed: int,
    strategy: Callable[[Space, int], object] | None,
    strategy_name: str,
    measurer: object,
    capacity: int,
    monitor: Callable[..., bool],
    helpers: bytes | None,
    database: bytes | None,
    explore: int,
    fusion: int,
    forbidden: int,
    allowed: int,
    concurrent: int,
    compilers: int,
    runners: list[bytes],
) -> Module: ...
