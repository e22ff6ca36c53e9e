"""Draws curves of time against trials as SVG, with a panel for each operator."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

Curves = Mapping[str, Sequence[float]]

COLOURS = ("#999999", "#0072b2", "#009e73", "#d55e00")
_COLUMNS, _WIDTH, _HEIGHT = 3, 220, 120
_LEFT, _TOP = 70, 50  # around each panel, for its labels


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "black") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def document(width: int, height: int, shapes: Sequence[str]) -> str:
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12">'
    )
    return "\n".join(
        [start, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"]
    )


def _panel(title: str, curves: Curves) -> Iterator[str]:
    times = [ms for curve in curves.values() for ms in curve if math.isfinite(ms)]
    low, high = 0.98 * min(times), 1.02 * max(times)
    trials = max(map(len, curves.values())) - 1
    yield f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="none" stroke="#cccccc"/>'
    yield text(0, -6, title)
    yield text(-4, 10, f"{high:.3g} ms", "end")
    yield text(-4, _HEIGHT, f"{low:.3g} ms", "end")
    yield text(0, _HEIGHT + 14, "0")
    yield text(_WIDTH, _HEIGHT + 14, f"{trials} trials", "end")
    for curve, colour in zip(curves.values(), COLOURS, strict=True):
        points = " ".join(
            f"{_WIDTH * trial / trials:.1f},{_HEIGHT * (high - ms) / (high - low):.1f}"
            for trial, ms in enumerate(curve)
            if math.isfinite(ms) and (trial in (0, trials) or curve[trial - 1] != curve[trial + 1])
        )
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>'


def svg(panels: Mapping[str, Curves]) -> str:
    across, down = _LEFT + _WIDTH, _TOP + _HEIGHT
    width, height = _COLUMNS * across + _LEFT, math.ceil(len(panels) / _COLUMNS) * down + _TOP
    lines = []
    for number, name in enumerate(next(iter(panels.values()))):
        lines.append(text(_LEFT + 100 * number, 18, name, colour=COLOURS[number]))
    for number, (title, curves) in enumerate(panels.items()):
        row, column = divmod(number, _COLUMNS)
        place = f"translate({_LEFT + column * across} {_TOP + row * down})"
        lines += [f'<g transform="{place}">', *_panel(title, curves), "</g>"]
    return document(width, height, lines)
