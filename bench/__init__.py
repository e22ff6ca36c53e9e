"""Benchmarks beside ONNX Runtime, with one command for each table in the docs."""

import os
from pathlib import Path

# Otherwise importing ONNX Runtime starts an uploader, whose threads would run beside the timings.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

BUILD = Path(__file__).parents[1] / "build"
"""The build directory, unless a command is given another."""
