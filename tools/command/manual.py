#!/usr/bin/env python3
"""Prints the man page: a template, filled in from the command's own help."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Template

# Where an option's meaning starts, if the option leaves no gap before it.
MEANING_COLUMN = 25


def escaped(text: str) -> str:
    """The empty glyph keeps a line that starts with a dot from being a request."""
    return r"\&" + text.strip().replace("\\", r"\e").replace("-", r"\-")


def synopsis(usage: str) -> Iterator[str]:
    for line in usage.removeprefix("usage:").splitlines():
        program, arguments = line.split(maxsplit=1)
        yield f".SY {program}\n{escaped(arguments)}"
    yield ".YS"


def command(paragraph: str) -> Iterator[str]:
    heading, *lines = paragraph.splitlines()
    name, purpose = heading.split(": ", 1)
    yield f".SS {name}\n{escaped(purpose[0].upper() + purpose[1:])}."
    for line in lines:
        if line.startswith("  -"):
            gap = line.find("  ", 2)
            end = gap if gap > 0 else MEANING_COLUMN
            yield f".TP\n\\fB{escaped(line[:end])}\\fR\n{escaped(line[end:])}"
        else:
            yield escaped(line) if line.startswith("   ") else f".PP\n{escaped(line)}"


def statuses(sentence: str) -> Iterator[str]:
    for status, meaning in re.findall(r"(\d) ([^,.]+)", sentence):
        yield f".TP\n.B {status}\n{escaped(meaning)}"


def main(program: str, template: str) -> None:
    usage, *commands, last = subprocess.check_output([program, "--help"], text=True).split("\n\n")
    page = Template(Path(template).read_text()).substitute(
        version=subprocess.check_output([program, "--version"], text=True).split()[1],
        synopsis="\n".join(synopsis(usage)),
        commands="\n".join(line for paragraph in commands for line in command(paragraph)),
        statuses="\n".join(statuses(last)),
    )
    sys.stdout.write(page)


if __name__ == "__main__":
    main(*sys.argv[1:])
