"""The manual's pages, and the blocks of code in them."""

import re
from typing import NamedTuple

import pytest

from test.project.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    place: str
    code: str


BLOCKS = [
    Block(match[1], f"{page.name}-{len(text[: match.start()].splitlines()) + 1}", match[2])
    for page, text in ((page, page.read_text()) for page in PAGES)
    for match in BLOCK.finditer(text)
]


def for_each_block(language: str, holding: str = "") -> pytest.MarkDecorator:
    """Gives a test each `code` in that language in which the pattern is found."""
    chosen = [b for b in BLOCKS if b.language == language and re.search(holding, b.code, re.M)]
    assert chosen
    return pytest.mark.parametrize("code", [b.code for b in chosen], ids=[b.place for b in chosen])
