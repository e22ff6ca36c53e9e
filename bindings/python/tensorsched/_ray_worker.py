"""What runs on a cluster's machines: it claims cores, and keeps compilers and a runner on them."""

from __future__ import annotations

import os
import socket
import struct
import subprocess
import tempfile
import time
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import IO, NamedTuple, cast

from ._command import PROGRAMS
from .errors import HelperError

COMPILER, RUNNER, SOLVER = "tensorsched-compiler", "tensorsched-runner", "tensorsched-solver"
CHUNK_BYTES = 1 << 22
_HEADER = struct.Struct("<8xQ8x")  # of lib/measure/protocol.h, where it never changes
_CLAIM_SECONDS = 10
_LAST_WORDS_BYTES = 600


class Ending(NamedTuple):
    """How a program ended. A negative status is a signal."""

    status: int
    last_words: bytes = b""


def read_frame(stream: IO[bytes]) -> bytes:
    """Empty if the stream ends first."""
    header = stream.read(_HEADER.size)
    if len(header) < _HEADER.size:
        return b""
    (size,) = _HEADER.unpack(header)
    payload = stream.read(size)
    return header + payload if len(payload) == size else b""


def physical_cores() -> list[frozenset[int]]:
    """The CPUs that this process may use, grouped by the core that they share."""
    cores: dict[str, set[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text(), set()).add(cpu)
    return [frozenset(cpus) for cpus in cores.values()]


def _claim(count: int) -> dict[frozenset[int], socket.socket]:
    """Ray counts CPUs but assigns none, so a machine's workers settle that among themselves.

    A claim is the name of a socket that never listens, which the system frees with its process. It
    takes a moment for that of a worker which is being replaced.
    """
    claims: dict[frozenset[int], socket.socket] = {}
    deadline = time.monotonic() + _CLAIM_SECONDS
    while time.monotonic() < deadline:
        for core in physical_cores():
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0tensorsched-cpu-{min(core)}")
                claims[core] = claim
            except OSError:
                claim.close()
            if len(claims) == count:
                return claims
        time.sleep(0.1)
    raise HelperError(
        f"a worker needs {count} cores of its own, and only {len(claims)} of the "
        f"{len(physical_cores())} on {socket.gethostname()} are free"
    )


class _Program:
    def __init__(self, name: str, *flags: str) -> None:
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [PROGRAMS / name, *flags], stdin=pipe, stdout=pipe, stderr=self.errors, process_group=0
        )
        self.input, self.output = (
            cast(IO[bytes], self.process.stdin),
            cast(IO[bytes], self.process.stdout),
        )

    def write(self, data: bytes) -> None:
        """If the program has ended, the next read tells how."""
        with suppress(BrokenPipeError):
            self.input.write(data)
            self.input.flush()

    def ending(self) -> Ending:
        status, size = self.process.wait(), self.errors.seek(0, os.SEEK_END)
        self.errors.seek(max(size - _LAST_WORDS_BYTES, 0))
        return Ending(status, self.errors.read())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Worker:
    """Its methods run on many threads. The relay names each program, and they end with it."""

    def __init__(self, cores: int | None) -> None:
        self.claims = _claim(cores) if cores else {}
        self.cpus = {cpu for core in self.claims for cpu in core} or os.sched_getaffinity(0)
        self.programs: dict[str, _Program] = {}
        self.runner = ""

    def is_ready(self) -> bool:
        return True

    def _start(self, key: str, name: str, *flags: str) -> _Program:
        os.sched_setaffinity(0, self.cpus)  # of this thread, which the program inherits
        self.programs[key] = program = _Program(name, *flags)
        return program

    def stop(self, key: str) -> None:
        if program := self.programs.pop(key, None):
            program.kill()

    def compile(self, key: str, request: bytes) -> bytes | Ending:
        """Answers one frame. A new compiler answers an empty request with its greeting."""
        program = self.programs.get(key)
        if program is None:
            program = self._start(key, COMPILER)
            if request and not read_frame(program.output):
                return program.ending()
        program.write(request)
        return read_frame(program.output) or program.ending()

    def start_runner(self, key: str, *flags: str) -> None:
        self.stop(self.runner)
        self.runner = key
        self._start(key, RUNNER, *flags)

    def write(self, key: str, data: bytes) -> None:
        if program := self.programs.get(key):
            program.write(data)

    def read(self, key: str) -> bytes | Ending:
        program = self.programs.get(key)
        if program is None:
            return Ending(0)
        return cast(BufferedIOBase, program.output).read1(CHUNK_BYTES) or program.ending()
