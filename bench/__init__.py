"""Benchmarks beside ONNX Runtime, with one command for each table in the docs."""

import os

# Otherwise importing ONNX Runtime starts an uploader, whose threads would run beside the timings.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from pathlib import Path

BUILD = Path(__file__).parents[1] / "build"
"""The build directory, unless a command is given another."""
