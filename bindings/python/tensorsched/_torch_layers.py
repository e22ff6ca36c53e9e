"""The layers that PyTorch runs as one operator in inference, spelled out in those that we take."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.nn import functional


def _attend(tensors: Any, heads: int, weights: Any, mask: Any, mask_kind: int | None) -> Any:
    """The result, and each head's probabilities."""
    joined, joined_bias, *projection = weights
    query, key, value = (
        functional.linear(x, weight, bias).unflatten(-1, (heads, -1)).transpose(1, 2)
        for x, weight, bias in zip(tensors, joined.chunk(3), joined_bias.chunk(3), strict=True)
    )
    scores = query @ key.mT * query.shape[-1] ** -0.5
    if mask is not None:
        is_of_keys = mask_kind == 1 and mask.dim() == 2
        hidden = (mask[:, None, None] if is_of_keys else mask) != 0
        scores = scores.masked_fill(hidden, -math.inf)
    probabilities = scores.softmax(-1)
    mixed = (probabilities @ value).transpose(1, 2).flatten(2)
    return functional.linear(mixed, *projection), probabilities


def _attention(query: Any, key: Any, value: Any, width: int, heads: int, *rest: Any) -> Any:
    weights, options = rest[:4], rest[4:]
    defaults: tuple[Any, ...] = (None, True, True, None)
    mask, gives_probabilities, averages, mask_kind = options + defaults[len(options) :]
    result, probabilities = _attend((query, key, value), heads, weights, mask, mask_kind)
    if not gives_probabilities:
        return result, None
    return result, probabilities.mean(1) if averages else probabilities


def _encoder_layer(x: Any, width: int, heads: int, *rest: Any) -> Any:
    has_gelu, normalizes_first, epsilon = rest[4:7]
    norms, widen, narrow = (rest[7:9], rest[9:11]), rest[11:13], rest[13:15]
    mask, mask_kind = (*rest[15:], None, None)[:2]
    activate = functional.gelu if has_gelu else functional.relu

    def attend(y: Any) -> Any:
        return _attend((y, y, y), heads, rest[:4], mask, mask_kind)[0]

    def feed(y: Any) -> Any:
        return functional.linear(activate(functional.linear(y, *widen)), *narrow)

    for step, norm in zip((attend, feed), norms, strict=True):
        if normalizes_first:
            x = x + step(functional.layer_norm(x, [width], *norm, epsilon))
        else:
            x = functional.layer_norm(x + step(x), [width], *norm, epsilon)
    return x.contiguous()


DECOMPOSITIONS = {
    torch.ops.aten._native_multi_head_attention.default: _attention,
    torch.ops.aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
