"""The back end of `torch.compile(model, backend="tensorsched", options={"time": 60})`.

It is for inference on the CPU, and leaves to PyTorch what it cannot take. The options are the
keywords of `tune`, but without a budget nothing is timed. One more, `freeze`, may be False to pass
the weights at each call, where by default they are packed into the modules.
"""

from __future__ import annotations

import logging
import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx.experimental.proxy_tensor import make_fx

from ._torch_layers import DECOMPOSITIONS
from ._torch_parts import replace_parts
from ._tuning import Options, untimed_by_default

logger = logging.getLogger("tensorsched.torch")
_MOST_VARIANTS = 64
_MOST_CHANGES = 2
_SAMPLED_BYTES = 61


class _Witness:
    """Tells whether a weight has changed.

    PyTorch counts no version for a write through `.data`, so a sample of the bytes is compared too.
    It keeps the memory, whose address can then be no other tensor's.
    """

    def __init__(self, weight: Any) -> None:
        span = 1 + sum(
            (n - 1) * step for n, step in zip(weight.shape, weight.stride(), strict=True)
        )
        memory = weight.detach().as_strided([span if weight.numel() else 0], [1]).view(torch.uint8)
        # An odd step meets every byte of an element, and the last is always among them.
        self.sample = memory.numpy()[:: -(len(memory) // _SAMPLED_BYTES | 1)]
        self.state = self._state_of(weight)

    def _state_of(self, weight: Any) -> tuple[int, int, bytes]:
        version = 0 if weight.is_inference() else weight._version
        return weight.data_ptr(), version, self.sample.tobytes()

    def holds_for(self, weight: Any) -> bool:
        return self._state_of(weight) == self.state


class _Variant(NamedTuple):
    run: Callable[..., Any]
    witnesses: Mapping[int, _Witness]


class _Graph:
    """An inference graph, which is tuned anew for each set of shapes and weights that it meets."""

    def __init__(
        self, options: Options, freeze: bool, module: Any, examples: Sequence[Any]
    ) -> None:
        self.module, self.options = module, options
        known = torch._guards.TracingContext.get().fw_metadata
        steady = set(known.static_input_indices) - set(known.mutated_inp_runtime_indices)
        self.weights = [i for i in sorted(steady) if freeze and _has_plain_memory(examples[i])]
        self.others = [i for i in range(len(examples)) if i not in self.weights]
        self.variants: dict[Hashable, _Variant] = {}
        self.changes: Counter[int] = Counter()
        self.lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        key = (
            *[_form(arguments[i]) for i in self.others],
            *[id(arguments[i]) for i in self.weights],
        )
        variant = self.variants.get(key)
        if variant is None or _changed(variant, arguments):
            with self.lock:
                variant = self._renew(key, arguments)
        return variant.run(*arguments)

    def _renew(self, key: Hashable, arguments: Sequence[Any]) -> _Variant:
        if key in self.variants:
            changed = _changed(self.variants[key], arguments)
            if not changed:
                return self.variants[key]
            self.changes.update(changed)
        elif len(self.variants) >= _MOST_VARIANTS:
            warnings.warn(
                f"tensorsched has tuned a graph for {_MOST_VARIANTS} sets of shapes and weights, "
                "and leaves further ones to PyTorch",
                stacklevel=1,
            )
            return _Variant(self.module, {})
        else:
            for i in self.weights:
                weakref.finalize(arguments[i], _forget, weakref.ref(self), key)
        # A weight that keeps changing is better off as an input.
        frozen = [i for i in self.weights if self.changes[i] < _MOST_CHANGES]
        witnesses = {i: _Witness(arguments[i]) for i in frozen}
        self.variants[key] = variant = _Variant(self._tune(arguments, frozen), witnesses)
        return variant

    def _tune(self, arguments: Sequence[Any], frozen: Sequence[int]) -> Any:
        """A second tracing turns symbolic sizes into those of these arguments."""
        places = [i for i, x in enumerate(arguments) if isinstance(x, torch.Tensor)]

        def with_tensors(*tensors: Any) -> Any:
            given = dict(zip(places, tensors, strict=True))
            return self.module(*(given.get(i, x) for i, x in enumerate(arguments)))

        # One tensor that came twice would be traced as one input.
        tensors = [arguments[i].detach() for i in places]
        trace = make_fx(with_tensors, DECOMPOSITIONS, "fake", _allow_non_fake_inputs=True)
        try:
            traced = trace(*tensors)
        except torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode as reason:
            logger.warning("a graph is left to PyTorch: %s", reason)
            return self.module
        inputs = dict(zip(places, traced.graph.find_nodes(op="placeholder"), strict=True))
        weights = {inputs[i]: arguments[i].detach() for i in frozen}
        threads: Options = {"threads": torch.get_num_threads()}
        forward = replace_parts(traced, weights, threads | self.options).forward
        return lambda *given: forward(*[given[i] for i in places])


def _forget(graph: weakref.ref[_Graph], key: Hashable) -> None:
    """A weight is gone, and another may come to have its id."""
    if alive := graph():
        alive.variants.pop(key, None)


def _has_plain_memory(example: Any) -> bool:
    return isinstance(example, torch.Tensor) and example.is_cpu and example.layout == torch.strided


def _form(argument: Any) -> Hashable:
    """PyTorch's own guards see to dtypes and devices."""
    return (argument.shape, argument.stride()) if isinstance(argument, torch.Tensor) else argument


def _changed(variant: _Variant, arguments: Sequence[Any]) -> list[int]:
    return [i for i, each in variant.witnesses.items() if not each.holds_for(arguments[i])]


def _leave_to_pytorch(module: Any, examples: Sequence[Any]) -> Any:
    warnings.warn(
        "tensorsched leaves a graph that needs gradients to PyTorch; for inference, call the model "
        "under torch.no_grad() or torch.inference_mode()",
        stacklevel=1,
    )
    return make_boxed_func(module.forward)


def backend(
    module: Any, examples: Sequence[Any], *, options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """What the name "tensorsched" stands for in `torch.compile`."""
    given = dict(options or {})
    freeze = given.pop("freeze", True)
    make = partial(_Graph, untimed_by_default(cast(Options, given)), freeze)
    compiler = aot_autograd(
        inference_compiler=lambda *graph: make_boxed_func(make(*graph)),
        fw_compiler=_leave_to_pytorch,
        bw_compiler=lambda graph, _: make_boxed_func(graph.forward),
    )
    return cast(Callable[..., Any], compiler(module, examples))
