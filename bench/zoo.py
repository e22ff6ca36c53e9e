"""Whole models as their makers export them, each of which is made or fetched when first needed."""

import argparse
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnxruntime.tools.onnx_model_utils import make_dim_param_fixed

from bench import environment
from bench.models import Array, Workload

TWENTY = [
    "alexnet",
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    "googlenet",
    "inception_v3",
    "mnasnet1_0",
    "mobilenet_v2",
    *(f"resnet{depth}" for depth in (18, 34, 50, 101, 152)),
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
    *(f"vgg{depth}" for depth in (11, 13, 16, 19)),
]
MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_LENGTH = "sequence_length"
PRETRAINED = [
    "timm/resnet18.a1_in1k",
    "microsoft/resnet-50",
    MINILM,
    "google-bert/bert-base-uncased",
    "google/vit-base-patch16-224",
    "distilbert/distilgpt2",
    "openai/whisper-tiny",
]
FOR_FUSION = ["style-block", "style-transfer", "segformer", "efficientvit"]


def add_option(parser: argparse.ArgumentParser, default: Sequence[str]) -> None:
    parser.add_argument(
        "--models",
        nargs="+",
        choices=[*TWENTY, *PRETRAINED, *FOR_FUSION],
        default=default,
        metavar="NAME",
        help="some of: %(choices)s",
    )


def _workload(path: Path, inputs: Mapping[str, Array]) -> Workload:
    [output] = onnxruntime.InferenceSession(path).run(None, dict(inputs))
    return Workload(path, list(inputs.values()), output.shape, 0, path.stat().st_size)


def minilm(build: Path, tokens: int, file: str = "model", open_length: bool = False) -> Workload:
    path = build / f"bench/zoo/minilm-{file}-{'any' if open_length else tokens}.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    model = onnx.load(hf_hub_download(MINILM, f"onnx/{file}.onnx"))
    make_dim_param_fixed(model.graph, "batch_size", 1)
    if not open_length:
        make_dim_param_fixed(model.graph, MINILM_LENGTH, tokens)
    onnx.save(model, path)
    shape = (1, tokens)
    inputs: dict[str, Any] = {
        "input_ids": np.random.default_rng(0).integers(1000, 20000, shape),
        "attention_mask": np.ones(shape, np.int64),
        "token_type_ids": np.zeros(shape, np.int64),
    }
    return _workload(path, inputs)


def workload(name: str, build: Path) -> Workload:
    if name == MINILM:
        return minilm(build, 128)
    path = build / f"bench/zoo/{name.replace('/', '-').replace('.', '-')}.onnx"
    if not path.with_suffix(".npz").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        python, script = environment.python_with("torch", build), Path(__file__).parent
        subprocess.run([python, "-Wignore", script / "export.py", name, path], check=True)
    with np.load(path.with_suffix(".npz")) as stored:
        return _workload(path, dict(stored))
