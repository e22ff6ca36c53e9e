"""Exports one network from PyTorch, with an input for it. It runs in PyTorch's environment."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision

Example = tuple[Any, dict[str, Any]]
"""A module, and its inputs by name."""

_TOKENS = 128


def _image(side: int = 224) -> Any:
    return torch.randn(1, 3, side, side)


def _calibrated(module: Any, image: Any) -> Example:
    """Random weights keep their variance, so that outputs do not collapse and hide errors."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            layer.train()
        else:
            layer.training = False
    module(torch.cat([image, torch.randn_like(image)]))
    return module, {"input": image}


def _damp_residuals(network: Any) -> None:
    """At full strength, random branches amplify rounding until no two f32 engines agree."""
    for block in network.modules():
        if isinstance(block, torchvision.models.resnet.Bottleneck):
            block.bn3.weight.fill_(0.25)


def _torchvision(name: str) -> Example:
    plain = {"aux_logits": False, "init_weights": False}
    options = plain if name in ("googlenet", "inception_v3") else {}
    side = 299 if name == "inception_v3" else 224
    network = torchvision.models.get_model(name, **options)
    _damp_residuals(network)
    return _calibrated(network, _image(side))


def _style_layer(depth: int, filters: int, size: int, stride: int = 1) -> list[Any]:
    return [
        torch.nn.ReflectionPad2d(size // 2),
        torch.nn.Conv2d(depth, filters, size, stride),
        torch.nn.InstanceNorm2d(filters, affine=True),
        torch.nn.ReLU(),
    ]


def _style_block() -> Example:
    return torch.nn.Sequential(*_style_layer(128, 128, 3)), {"input": torch.randn(1, 128, 56, 56)}


def _style_transfer() -> Example:
    """The layers of Johnson et al.'s network, without its residual connections."""
    down = [*_style_layer(3, 32, 9), *_style_layer(32, 64, 3, 2), *_style_layer(64, 128, 3, 2)]
    middle = [layer for _ in range(10) for layer in _style_layer(128, 128, 3)]
    up = [
        layer
        for depth in (128, 64)
        for layer in (torch.nn.Upsample(scale_factor=2), *_style_layer(depth, depth // 2, 3))
    ]
    last = _style_layer(32, 3, 9)[:2]
    return torch.nn.Sequential(*down, *middle, *up, *last), {"input": _image()}


class _FirstOutput(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, inner: Any, *names: str) -> None:
        super().__init__()
        self.inner, self.names = inner, names

    def forward(self, x: Any, *others: Any) -> Any:
        return self.inner(x, **dict(zip(self.names, others, strict=True)))[0]


def _transformer(name: str) -> Example:
    import transformers  # slow to load, and only these need it

    if name == "segformer":
        config = transformers.SegformerConfig(num_labels=150)
        network = _FirstOutput(transformers.SegformerForSemanticSegmentation(config))
        return _calibrated(network, _image(512))
    if name == "bert":  # with random weights, for a machine with no network
        model = transformers.BertModel(transformers.BertConfig())
    else:
        model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    model.config.use_cache = False
    if model.main_input_name == "input_features":
        return _FirstOutput(model.encoder), {"input": torch.randn(1, 80, 3000)}
    if model.main_input_name == "input_ids":
        tokens = torch.randint(model.config.vocab_size, (1, _TOKENS))
        inputs = {"input": tokens, "mask": torch.ones_like(tokens)}
        return _FirstOutput(model, "attention_mask"), inputs
    return _FirstOutput(model), {"input": _image()}


_OWN: dict[str, Callable[[], Example]] = {
    "style-block": _style_block,
    "style-transfer": _style_transfer,
    "efficientvit": lambda: _calibrated(timm.create_model("efficientvit_b1"), _image()),
}


def _example(name: str) -> Example:
    if name in _OWN:
        return _OWN[name]()
    if name.startswith("timm/"):
        return timm.create_model(f"hf-hub:{name}", pretrained=True), {"input": _image()}
    is_transformer = "/" in name or name in ("segformer", "bert")
    return _transformer(name) if is_transformer else _torchvision(name)


def main() -> None:
    """The arguments are pairs of a name and a path. The inputs go beside the model, last."""
    for name, path in zip(sys.argv[1::2], map(Path, sys.argv[2::2]), strict=True):
        torch.manual_seed(0)
        with torch.no_grad():
            module, inputs = _example(name)
            given = tuple(inputs.values())
            torch.onnx.export(module.eval(), given, path, input_names=list(inputs), dynamo=False)
        np.savez(path.with_suffix(".npz"), **{key: x.numpy() for key, x in inputs.items()})


if __name__ == "__main__":
    main()
