"""A host that was compiled against the first release still works, and a break would be noticed."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from test.project.abi import BASELINE, breaks, describe, public_code, write
from test.project.support import ROOT

LAST_OPTION = "  uint32_t compilers;\n"
APPENDED = (LAST_OPTION, LAST_OPTION + "  double added;\n")

# The replacements in the headers, and a word of the report.
BREAKS = {
    "a field inserted": ([("  uint64_t seed;\n", "  uint64_t added, seed;\n")], "ts_tune_options"),
    "a field in a hole": ([("  void *context;", "  int32_t added; void *context;")], "added"),
    "a type changed beside an appended field": (
        [APPENDED, ("  int64_t trials;", "  double trials;")],
        "trials",
    ),
    "a last field removed": ([("  const char *notice;", "")], "notice"),
    "the error grown": ([("char message[1016];", "char message[1016]; int32_t added;")], "added"),
    "a parameter widened": ([("_create(uint32_t threads", "_create(uint64_t threads")], "executor"),
    "a callback's parameter added": (
        [("(*end)(void *search", "(*end)(void *search, int")],
        "ts_strategy",
    ),
    "a function removed": ([("TS_API void ts_free(void *memory);", "")], "ts_free"),
}


def edited(*replacements: tuple[str, str]) -> str:
    code = public_code()
    for old, new in replacements:
        assert code.count(old) == 1
        code = code.replace(old, new)
    return code


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_the_headers_keep_the_released_abi(tmp_path: Path, compiler: str) -> None:
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    assert breaks(public_code(), tmp_path, compiler) == ""
    if compiler == "cc" and os.environ.get("TENSORSCHED_RECORD_ABI"):
        write(describe(public_code(), tmp_path), BASELINE)


def test_appended_fields_and_new_functions_are_no_break(tmp_path: Path) -> None:
    in_padding = ("  uint32_t source_count;\n", "  uint32_t source_count, added;\n")
    code = edited(APPENDED, in_padding) + "\nTS_API void ts_added(void);\n"
    assert breaks(code, tmp_path) == ""


@pytest.mark.parametrize("kind", BREAKS)
def test_abidiff_notices(tmp_path: Path, kind: str) -> None:
    replacements, word = BREAKS[kind]
    assert word in breaks(edited(*replacements), tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("  uint64_t seed;\n", "  uint64_t added, seed;\n", "ts_tune_options.seed has changed"),
        ("TS_BF16 = 4", "TS_BF16 = 14", "TS_BF16 has changed"),
        (LAST_OPTION, LAST_OPTION + "  uint32_t added;\n", "ts_tune_options has padding"),
    ],
)
def test_the_assertions_notice(old: str, new: str, complaint: str) -> None:
    assertions = re.sub("#include .*", "", (ROOT / "test/project/layouts.c").read_text())
    source = edited((old, new)) + assertions
    command = ["cc", "-fsyntax-only", "-xc", "-"]
    assert complaint in subprocess.run(command, input=source, capture_output=True, text=True).stderr
