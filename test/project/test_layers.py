"""The folders of lib/ form layers, in the order that lib/meson.build lists them."""

import re
from pathlib import Path

import pytest

from test.project.support import ROOT

LIB = ROOT / "lib"
LAYERS = re.findall(
    r"'(\w+)'",
    re.findall(r"folders = \[(.*?)\]", (LIB / "meson.build").read_text(), re.DOTALL)[0],
)


def layers_included_by(source: Path) -> set[str]:
    names = re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE)
    paths = [(folder / name).resolve() for name in names for folder in (source.parent, LIB)]
    return {
        path.relative_to(LIB).parts[0]
        for path in paths
        if path.is_file() and path.is_relative_to(LIB)
    }


def test_every_folder_is_a_layer() -> None:
    assert sorted(path.name for path in LIB.iterdir() if path.is_dir()) == sorted(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_no_later_one(layer: str) -> None:
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    included = {source: layers_included_by(source) for source in (LIB / layer).rglob("*.[ch]")}
    assert any(included.values())
    assert {source: found & later for source, found in included.items() if found & later} == {}
