"""What the comparisons of searches are made of."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from bench import networks, plot, strategies, tuning
from bench.cache import remembered


def test_finished_work_is_kept_and_interrupted_work_is_not(tmp_path: Path) -> None:
    def interrupted() -> dict[str, Any]:
        raise InterruptedError

    path = tmp_path / "result.json"
    with pytest.raises(InterruptedError):
        remembered(path, interrupted)
    assert remembered(path, lambda: {"trials": 3}) == {"trials": 3}
    assert remembered(path, interrupted) == {"trials": 3}


def test_a_curve_sums_the_best_time_of_each_kernel() -> None:
    trials = [("a", "measured", 3), ("b", "crashed", None), ("a", "measured", 9)]
    summary = {
        "kernels": [{"name": "a", "start_ms": 4}, {"name": "b", "start_ms": 10}],
        "history": [dict(zip(("kernel", "outcome", "ms"), each, strict=True)) for each in trials],
    }
    assert tuning.best_times(summary) == [14, 13, 13, 13]


def test_a_search_that_ends_early_keeps_its_last_time() -> None:
    assert strategies.median_curve([[5, 3], [5, 4, 4], [5, 5, 1]], trials=2) == [5, 4, 3]


def test_a_plot_has_a_line_for_each_strategy() -> None:
    picture = plot.svg({"a < b": dict.fromkeys(strategies.STRATEGIES, (2.0, 2.0, 1.0))})
    assert len(ElementTree.fromstring(picture).findall(".//{*}polyline")) == 4


@pytest.mark.parametrize(
    ("name", "multiply_adds"),
    [("resnet-18", 1.814e9), ("mobilenet-v2", 0.301e9), ("squeezenet-1.1", 0.349e9)],
)
def test_a_network_has_its_published_size(name: str, multiply_adds: float, tmp_path: Path) -> None:
    workload = networks.with_random_weights(name, tmp_path)
    assert workload.operations == pytest.approx(2 * multiply_adds, rel=0.002)
