"""Whole networks, on one image."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from bench.models import INPUT, Graph, Workload

RESNET18 = "timm/resnet18.a1_in1k"


def _normalised_conv(graph: Graph, x: str, conv: str, norm: str, stride: int) -> str:
    size = graph.weights[f"{conv}.weight"].shape[-1]
    window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
    x = graph.add("Conv", x, f"{conv}.weight", **window)
    statistics = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
    return graph.add("BatchNormalization", x, *statistics)


def _residual_block(graph: Graph, x: str, name: str, stride: int) -> str:
    y = graph.add("Relu", _normalised_conv(graph, x, f"{name}.conv1", f"{name}.bn1", stride))
    y = _normalised_conv(graph, y, f"{name}.conv2", f"{name}.bn2", 1)
    if stride != 1:
        x = _normalised_conv(graph, x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return graph.add("Relu", graph.add("Add", y, x))


def resnet18(directory: Path) -> Workload:
    """The pretrained network on one image, with its batch norms left for each side to fold."""
    graph = Graph(load_file(hf_hub_download(RESNET18, "model.safetensors")))
    x = graph.add("Relu", _normalised_conv(graph, INPUT, "conv1", "bn1", 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer, stride in enumerate((1, 2, 2, 2), start=1):
        x = _residual_block(graph, x, f"layer{layer}.0", stride)
        x = _residual_block(graph, x, f"layer{layer}.1", 1)
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    graph.add("Gemm", x, "fc.weight", "fc.bias", transB=1)
    return graph.save(directory / "resnet18.onnx", {INPUT: (1, 3, 224, 224)}, (1, 1000))
