"""What the libraries export and import."""

import re
from pathlib import Path

import pytest

from test.project.support import HEADERS, ROOT, code_of, run

HEADERS_OF = {
    "libtensorsched-runtime": [ROOT / "include/tensorsched/runtime.h"],
    "libtensorsched": HEADERS,
}

# With the names that _FORTIFY_SOURCE gives them.
HOST_BUSINESS = re.compile(
    r"(__)?(abort|exit|_exit|_Exit|quick_exit|assert_fail|v?errx?|v?warnx?|error|perror"
    r"|v?printf|puts|putchar|stdout|stderr|signal|sigaction|setlocale)(_chk)?"
)


def symbols(library: Path, *options: str) -> set[str]:
    table = ["--dynamic"] if library.suffix == ".so" else []
    listing = run("nm", "--portability", "--extern-only", *table, *options, library)
    # An archive's members have headings, and a symbol version is an absolute symbol.
    return set(re.findall(r"^([^@\s]+)\S* [^A]", listing, re.MULTILINE))


def dynamic_entries(library: Path, tag: str) -> set[str]:
    return set(re.findall(rf"^\s*{tag}\s+(\S+)", run("objdump", "-p", library), re.MULTILINE))


@pytest.mark.parametrize("suffix", [".so", ".a"])
@pytest.mark.parametrize("name", HEADERS_OF)
def test_exports_are_exactly_the_headers_functions(build: Path, name: str, suffix: str) -> None:
    code = "".join(map(code_of, HEADERS_OF[name]))
    declared = set(re.findall(r"^TS_API [^(]*?(\w+)\(", code, re.MULTILINE))
    assert symbols(build / "lib" / (name + suffix), "--defined-only") == declared


@pytest.mark.parametrize("name", HEADERS_OF)
def test_exports_and_their_versions_are_the_listed_ones(build: Path, name: str) -> None:
    """A line is never taken off a list, and a new function adds one."""
    listed = (ROOT / f"test/project/baseline/{name}.symbols").read_text().split()
    listing = run("nm", "--dynamic", "--defined-only", build / f"lib/{name}.so")
    assert set(re.findall(r" [^A] (\S+)", listing)) == set(listed)


@pytest.mark.parametrize("name", HEADERS_OF)
def test_exiting_printing_and_signals_are_left_to_the_host(build: Path, name: str) -> None:
    imports = symbols(build / f"lib/{name}.so", "--undefined-only")
    assert "free" in imports
    assert set(filter(HOST_BUSINESS.fullmatch, imports)) == set()


@pytest.mark.parametrize("name", HEADERS_OF)
def test_the_soname_has_the_major_version(build: Path, name: str) -> None:
    assert dynamic_entries(build / f"lib/{name}.so", "SONAME") == {f"{name}.so.0"}


def test_the_runtime_needs_only_libc(build: Path) -> None:
    needed = dynamic_entries(build / "lib/libtensorsched-runtime.so", "NEEDED")
    assert {name.split(".")[0] for name in needed} == {"libc"}


def test_the_full_library_brings_no_llvm_into_its_host(build: Path) -> None:
    library = build / "lib/libtensorsched.so"
    assert "LLVM" not in run("ldd", library)
    assert not re.search(r" LLVM\w+", run("nm", library))
