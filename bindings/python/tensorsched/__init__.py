"""Searches for the fastest way to run a tensor program on the machine at hand.

    module = tensorsched.tune("model.onnx", time=60)
    outputs = module.run({"input": array})

`tensorsched.backend` is an ONNX Backend, `tensorsched.torch` is for `torch.compile`, and
`tensorsched.ray` tunes on a cluster.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._einsum import einsum
from ._formulas import (
    Tensor,
    atan,
    ceil,
    compute,
    constant,
    cos,
    erf,
    exp,
    floor,
    input,
    log,
    matmul,
    maximum,
    minimum,
    rint,
    sin,
    sqrt,
    tanh,
    where,
)
from ._measuring import Measurement, Measurer, Outcome, Trial
from ._modules import Executor, Kernel, Module, load
from ._native import VERSION
from ._programs import Program, import_onnx, program
from ._progress import Progress
from ._reductions import conv, max, min, prod, sum
from ._searching import Decision, Point, Search, Space, Strategy
from ._tensors import Port
from ._tuning import Interrupted, Options, tune
from .errors import Error

__version__ = VERSION
__all__ = [
    "Decision",
    "Error",
    "Executor",
    "Interrupted",
    "Kernel",
    "Measurement",
    "Measurer",
    "Module",
    "Options",
    "Outcome",
    "Point",
    "Port",
    "Program",
    "Progress",
    "Search",
    "Space",
    "Strategy",
    "Tensor",
    "Trial",
    "atan",
    "ceil",
    "compute",
    "constant",
    "conv",
    "cos",
    "einsum",
    "erf",
    "exp",
    "floor",
    "import_onnx",
    "input",
    "load",
    "log",
    "matmul",
    "max",
    "maximum",
    "min",
    "minimum",
    "prod",
    "program",
    "rint",
    "sin",
    "sqrt",
    "sum",
    "tanh",
    "tune",
    "where",
]

if TYPE_CHECKING:
    from . import backend as backend
    from . import ray as ray
    from . import torch as torch
else:

    def __getattr__(name: str) -> object:
        """These need large packages that not every user has, so they load when first named."""
        if name in ("backend", "ray", "torch"):
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
