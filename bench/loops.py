"""Finds the innermost loops in a kernel's disassembly, and tells what their instructions do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_LINE = re.compile(r"^ *([0-9a-f]+): +(.*?) *(?://.*|# .*)?$", re.MULTILINE)
_BRANCH = re.compile(r"(?:j\w+|b\.\w+|b|cbn?z) .*?0x([0-9a-f]+)$")
_VECTOR_FMA = re.compile(r"vfn?madd\d+ps .*%[xyz]mm|fml[as] [vz]\d+\.[24]?s")
_SCALAR_FLOAT = re.compile(r"v?(?:fn?m\w+|add|sub|mul|div)s[sd] |f(?:n?m\w+|add|sub|div) [sd]\d")
_STACK = re.compile(r"\(%rsp|\[sp\b|\bsp,")


@dataclass(frozen=True)
class Loop:
    instructions: Sequence[str]

    def _count(self, pattern: re.Pattern[str]) -> int:
        return sum(bool(pattern.search(each)) for each in self.instructions)

    @property
    def fmas(self) -> int:
        return self._count(_VECTOR_FMA)

    @property
    def spills(self) -> int:
        """Any use of the stack."""
        return self._count(_STACK)

    @property
    def scalar_arithmetic(self) -> int:
        """On floats: pointers and the counter must step."""
        return self._count(_SCALAR_FLOAT)

    def source(self) -> str:
        """For an assembler."""
        *body, branch = (each for each in self.instructions if "nop" not in each)
        return "\n".join(["again:", *body, re.sub(r"0x[0-9a-f]+$", "again", branch), ""])


def innermost_loops(assembly: str) -> list[Loop]:
    """Those that are straight code, closed by a branch back."""
    loops = []
    straight: dict[int, str] = {}
    for offset, text in _LINE.findall(assembly):
        straight[int(offset, 16)] = text
        if branch := _BRANCH.match(text):
            start = int(branch[1], 16)
            if start in straight:
                loops.append(Loop([each for at, each in straight.items() if at >= start]))
            straight = {}
    return loops
