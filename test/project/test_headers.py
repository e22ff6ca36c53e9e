"""The public headers suit any C or C++ host, and their structs keep their layout."""

import re
from pathlib import Path

import pytest

from test.project.support import HEADERS, ROOT, code_of, run

STRICTLY = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{ROOT}/include"]
LAYOUTS = ROOT / "test/project/layouts.c"


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
@pytest.mark.parametrize(
    ("language", "standard"), [("c", "c99"), ("c", "c17"), ("c++", "c++11"), ("c++", "c++20")]
)
def test_a_header_compiles_alone(header: Path, language: str, standard: str) -> None:
    run("cc", *STRICTLY, f"-std={standard}", "-x", language, header)


def test_every_public_field_has_its_place_asserted() -> None:
    code = "".join(map(code_of, HEADERS))
    declared = {
        (struct, pointer or plain)
        for struct, body in re.findall(r"struct (\w+) \{(.*?)\}", code, re.DOTALL)
        for pointer, plain in re.findall(r"\(\*(\w+)\)[^;]*;|(\w+)(?:\[\d+\])?;", body)
    }
    asserted = re.findall(r"^FIELD\((\w+), (\w+),", LAYOUTS.read_text(), re.MULTILINE)
    assert ("ts_executor", "parallel_for") in declared
    assert set(asserted) == declared


def test_every_public_constant_has_its_value_asserted() -> None:
    code = "".join(map(code_of, HEADERS))
    enumerated = "".join(re.findall(r"enum \{(.*?)\}", code, re.DOTALL))
    declared = re.findall(r"TS_\w+", enumerated) + re.findall(r"#define (\w+) \(?-?\d", code)
    asserted = re.findall(r"^VALUE\((\w+),", LAYOUTS.read_text(), re.MULTILINE)
    assert {"TS_OK", "TS_NO_TRIALS"} <= set(declared)
    assert set(asserted) == set(declared)


def test_every_struct_that_callers_fill_in_is_asserted_to_have_no_padding_at_its_end() -> None:
    read = re.findall(r"#define SIZES_OF_(\w+)", (ROOT / "lib/base/sized.h").read_text())
    asserted = re.findall(r"^UNPADDED\((\w+),", LAYOUTS.read_text(), re.MULTILINE)
    assert "ts_executor" in read
    assert set(asserted) == set(read)
