"""Keeps the results of long work on disk, so that an interrupted run resumes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


def remembered(path: Path, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What `work` returns, which is done only if no earlier call has seen it through."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(work()))
        partial.replace(path)
    result: dict[str, Any] = json.loads(path.read_text())
    return result
