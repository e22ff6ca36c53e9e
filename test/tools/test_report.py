"""`tensorsched report`, read back as a browser would parse it."""

import math
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

import pytest
from onnx import helper

from test.tools.support import layer, model, random


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    text: str = ""
    """Up to the next tag that starts outside it, if it is a cell or a row."""
    cells: list["Element"] = field(default_factory=list)


class Page(HTMLParser):
    """The elements of each section, in their order."""

    def __init__(self, command, *options):
        super().__init__()
        self.warnings = command("report", "m.tsm", "-o", "p.html", *options).stderr
        self.source = (command.directory / "p.html").read_bytes().decode()
        self.sections, self.open = {"": []}, []
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        if tag == "section":
            self.sections[element.attributes["id"]] = []
        elements = [*self.sections.values()][-1]
        if tag == "td":
            next(each for each in reversed(elements) if each.tag == "tr").cells.append(element)
        elements.append(element)
        if tag in ("td", "tr", "dd", "dt"):
            self.open.clear()
        self.open.append(element)

    def handle_endtag(self, tag):
        if tag in ("table", "section"):
            self.open.clear()
        self.open = [each for each in self.open if each.tag != tag]

    def handle_data(self, data):
        for element in self.open:
            element.text += data

    def find(self, section, tag):
        return [each for each in self.sections[section] if each.tag == tag]

    def rows(self, section):
        rows = [each.cells for each in self.find(section, "tr")]
        return [[" ".join(cell.text.split()) for cell in row] for row in rows if row]

    def values(self, section, circle, *, logarithmic):
        """Reads a circle's place off the chart's own ticks."""
        ticks = [
            each for each in self.find(section, "text") if re.fullmatch(r"[\d.e+-]+", each.text)
        ]
        scale, values = (math.log10, lambda x: 10**x) if logarithmic else (float, float), []
        for axis, kind, baseline in (("x", None, 0), ("y", "end", 4)):
            first, *_, last = (each for each in ticks if each.attributes.get("class") == kind)
            start, end = (float(each.attributes[axis]) - baseline for each in (first, last))
            low, high = (scale[0](float(each.text)) for each in (first, last))
            share = (float(circle.attributes[f"c{axis}"]) - start) / (end - start)
            assert 0 <= share <= 1
            values.append(scale[1](low + share * (high - low)))
        return values


def two_layers(first="first", given="x", rows=13):
    nodes = [
        helper.make_node("MatMul", [given, "w"], ["p"], name=first),
        helper.make_node("Relu", ["p"], [first], name="relu"),
        helper.make_node("MatMul", [first, "v"], ["y"], name="second"),
    ]
    return model(nodes, {given: [rows, 37]}, constants={"w": random(37, 64), "v": random(64, 200)})


def test_the_page_shows_the_figures_of_the_tuning(command):
    tuned = command.tune(two_layers(), "--trials=8", "--threads=1", "--fusion=greedy")
    kernels, page = tuned["kernels"], Page(command, "--no-run")
    assert page.warnings == ""

    circles = page.find("curve", "circle")
    seconds, _ = zip(
        *(page.values("curve", each, logarithmic=False) for each in circles), strict=True
    )
    assert list(seconds) == sorted(seconds)
    assert seconds[-1] < tuned["tune_seconds"]
    assert circles[-1].text.endswith("after 8 trials")
    first = page.values("curve", circles[0], logarithmic=False)[1]
    assert first == pytest.approx(float(circles[0].text.split()[0]), rel=0.01)

    rows = page.rows("times")
    slowest_first = sorted(kernels, key=lambda kernel: -kernel["ms"])
    assert [row[1] for row in rows] == [kernel["name"] for kernel in slowest_first]
    for row, kernel in zip(rows, slowest_first, strict=True):
        expected = [kernel[key] for key in ("ms", "trials", "start_ms", "ms")]
        assert [float(row[i]) for i in (2, -3, -2, -1)] == pytest.approx(expected, rel=0.01)

    sizes = [13 * 37 + 37 * 64 + 13 * 64, 13 * 64 + 64 * 200 + 13 * 200]
    for circle, kernel, size in zip(page.find("roofline", "circle"), kernels, sizes, strict=True):
        expected = [kernel["operations"] / (4 * size), kernel["operations"] / kernel["ms"] / 1e6]
        assert page.values("roofline", circle, logarithmic=True) == pytest.approx(
            expected, rel=0.01
        )

    assert [row[2:5] for row in page.rows("fusions")] == [
        ["first relu", "f32[13,37] input", "f32[13,64]"],
        ["second", "f32[13,64] of 0", "f32[13,200]"],
    ]
    assert [each.text for each in page.find("schedules", "pre")] == [k["trace"] for k in kernels]


def test_an_untuned_module_is_profiled_and_its_names_stay_text(command):
    name = "</title></code><script>alert(1)</script>'\" onclick=x &amp; é%s\x1b"
    shown = name.replace("\x1b", "\\x1b")
    source = two_layers(name, "<b>in##").replace(b"in##", b"in\xff\xfe")
    command.tune(source, "--trials=0", "--threads=1", "--fusion=greedy")
    page = Page(command)
    elements = [each for section in page.sections.values() for each in section]
    assert not {"script", "link", "img"} & {each.tag for each in elements}
    assert not {"onclick", "src"} & {key for each in elements for key in each.attributes}
    links = {each.attributes["href"] for each in elements if each.tag == "a"}
    assert links == {"#" + each.attributes["id"] for each in elements if "id" in each.attributes}

    assert page.find("", "code")[0].text == "<b>in\\xff\\xfe"
    assert page.rows("fusions")[0][1:3] == [shown, f"{shown} relu"]
    assert shown in [each.attributes.get("title") for each in page.find("fusions", "div")]
    assert shown in page.find("roofline", "title")[0].text
    assert "no trials" in page.find("curve", "p")[0].text
    assert sum(float(row[3].rstrip("%")) for row in page.rows("times")) == pytest.approx(100, 0.01)
    assert re.search(r"memory, [\d.]+ GB/s.*peak, [\d.]+ GFLOP/s", page.source, re.DOTALL)


@pytest.mark.parametrize(("target", "cause"), [("cuda-sm80", "GPU"), ("aarch64-sve", "AArch64")])
def test_a_module_that_cannot_run_here_still_has_its_schedules(command, target, cause):
    (kernel,) = command.tune(layer(), "--trials=0", f"--target={target}")["kernels"]
    page = Page(command)
    assert cause.lower() in page.warnings.lower()
    assert "<svg" not in page.source
    assert "not checked" in page.find("schedules", "summary")[0].text
    assert page.find("schedules", "pre")[0].text == kernel["trace"]


def test_a_discovered_kernel_is_marked(command):
    nodes = [
        helper.make_node("Softmax", ["x"], ["p"]),
        helper.make_node("MatMul", ["p", "v"], ["y"]),
    ]
    command.tune(model(nodes, {"x": [9, 70], "v": [70, 8]}), "--trials=0", "--fusion=discovered")
    (row,) = Page(command, "--no-run").rows("fusions")
    assert row[1] == "y discovered by the superoptimiser"


def test_a_dimension_chooses_the_size_that_is_shown(command):
    command.tune(layer("rows"), "--trials=0", "--threads=1", "--dim=rows=1..8")
    page = Page(command, "--no-run", "--dim=rows=3")
    assert "rows=3, of rows=1..8" in page.source
    assert "f32[3,37]" in page.source
    assert page.rows("fusions")[0][3].endswith(",37] input")


def test_a_failure_leaves_the_files_as_they_were(command):
    command.tune(layer())
    module, page = (command.directory / "m.tsm").read_bytes(), command.directory / "p.html"
    page.write_text("old")
    assert "the module itself" in command.failure("report", "m.tsm", "-o", "./m.tsm")
    assert "not a tensorsched module" in command.failure("report", "m.onnx", "-o", "p.html")
    assert "no/p.html" in command.failure("report", "m.tsm", "-o", "no/p.html")
    assert ((command.directory / "m.tsm").read_bytes(), page.read_text()) == (module, "old")
