"""Draws speed ratios as bars in SVG: python -m bench.bars PAGE.md HEADING... > PLOT.svg

It takes the first table of a Markdown file that has columns with these headings.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.plot import COLOURS, document, text

_LEFT, _TOP, _UNIT, _BAR, _GAP = 200, 40, 200, 7, 6

Row = dict[str, str]


def find_table(page: str, headings: Sequence[str]) -> list[Row]:
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        top, _, *lines = ([cell.strip() for cell in x.split("|")[1:-1]] for x in table.splitlines())
        if set(headings) <= set(top):
            return [dict(zip(top, line, strict=True)) for line in lines]
    sys.exit(f"no table has the columns {', '.join(headings)}")


def _shapes(rows: Sequence[Row], headings: Sequence[str], step: int) -> Iterator[str]:
    """A bar starts at 1, so that a loss points to the left."""
    for series, heading in enumerate(headings):
        colour = COLOURS[series + 1]
        yield text(_LEFT + 150 * series, 16, heading, colour=colour)
        for number, row in enumerate(rows):
            ratio, y = float(row[heading]), _TOP + number * step + series * _BAR
            place = f'x="{_LEFT + _UNIT * min(ratio, 1):.0f}" y="{y}"'
            size = f'width="{_UNIT * abs(ratio - 1):.0f}" height="{_BAR - 1}"'
            yield f'<rect {place} {size} fill="{colour}"/>'
    for number, row in enumerate(rows):
        yield text(_LEFT - 6, _TOP + number * step + 10, next(iter(row.values())), "end")


def svg(rows: Sequence[Row], headings: Sequence[str]) -> str:
    step = _BAR * len(headings) + _GAP
    halves = 1 + int(2 * max(float(row[heading]) for row in rows for heading in headings))
    bottom, lines = _TOP + step * len(rows), []
    for half in range(halves + 1):
        x, colour = _LEFT + half * _UNIT // 2, "black" if half == 2 else "#cccccc"
        lines.append(f'<path d="M{x} {_TOP - 4}V{bottom}" stroke="{colour}"/>')
        lines.append(text(x, _TOP - 8, f"{half / 2:g}", "middle"))
    lines += _shapes(rows, headings, step)
    return document(_LEFT + halves * _UNIT // 2 + 20, bottom + 10, lines)


if __name__ == "__main__":
    sys.stdout.write(svg(find_table(Path(sys.argv[1]).read_text(), sys.argv[2:]), sys.argv[2:]))
