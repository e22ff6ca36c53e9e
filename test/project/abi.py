"""Describes the headers' ABI with libabigail, and compares it with the released one."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from test.project.support import HEADERS, ROOT, code_of, run

BASELINE = ROOT / "test/project/baseline/headers.abi"
WITHOUT = ["corpus-path", "comp-dir-path", "show-locs", "elf-needed", "architecture"]
WITHOUT += ["parameter-names", "write-default-sizes"]


def public_code() -> str:
    """The three headers as one text, each after the one that it includes."""
    named = {header.stem: code_of(header) for header in HEADERS}
    text = "".join(named.pop(name) for name in ["runtime", "tensorsched", "extend"])
    return re.sub(r"#include <tensorsched/.*>", "", text + "".join(named.values()))


def describe(code: str, directory: Path, compiler: str = "cc") -> ElementTree.Element:
    """Each function gets an empty body, so neither private types nor build options can show."""
    source, library = directory / "headers.c", directory / "headers.so"
    source.write_text(re.sub(r"^((?:TS_API|__attribute__) ?[^;]*);", r"\1 {}", code, flags=re.M))
    run(compiler, "-shared", "-fPIC", "-nostdlib", "-w", "-gdwarf-4", source, "-o", library)
    described = ElementTree.fromstring(run("abidw", *(f"--no-{x}" for x in WITHOUT), library))
    for element in described.iter():
        for key in ["path", "visibility", "access", "mangled-name"]:
            element.attrib.pop(key, None)
    return described


def drop_appended_fields(now: ElementTree.Element, released: ElementTree.Element) -> None:
    """abidiff's own suppression of them would hide any other change to the same struct."""
    sizes = {each.get("name"): each.get("size-in-bits") for each in released.iter("class-decl")}
    ends = {
        each.get("name"): offset_of(each[-1]) for each in released.iter("class-decl") if len(each)
    }
    for struct in now.iter("class-decl"):
        name = struct.get("name")
        appended = [field for field in struct if name in ends and offset_of(field) > ends[name]]
        if appended and name != "ts_error":  # whose callers give no size
            for field in appended:
                struct.remove(field)
            struct.set("size-in-bits", str(sizes[name]))


def offset_of(field: ElementTree.Element) -> int:
    return int(field.attrib["layout-offset-in-bits"])


def breaks(code: str, directory: Path, compiler: str = "cc") -> str:
    """abidiff's report, or nothing if every host of the release still works."""
    now = describe(code, directory, compiler)
    drop_appended_fields(now, ElementTree.parse(BASELINE).getroot())
    write(now, directory / "now.abi")
    command = ["abidiff", "--no-default-suppression", "--no-added-syms", "--leaf-changes-only"]
    result = subprocess.run(
        [*command, BASELINE, directory / "now.abi"], capture_output=True, text=True
    )
    return (
        f"status {result.returncode}\n{result.stdout}{result.stderr}" if result.returncode else ""
    )


def write(described: ElementTree.Element, path: Path) -> None:
    ElementTree.indent(described, "")
    path.write_text(ElementTree.tostring(described, "unicode").replace("type-id-", "") + "\n")
