"""Carries the bytes between the library, which takes proxies for its helpers, and Ray's actors.

The library thus does with a cluster all that it does with runners: it checks and times there, tries
a lost trial again, and retires a worker that keeps failing.
"""

from __future__ import annotations

import select
import socket
import socketserver
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError

from ._ray_worker import CHUNK_BYTES, Ending, Worker, read_frame

_WATCH_SECONDS = 0.1
_COMPILE_ATTEMPTS = 3


class Seat:
    """The place of one worker. When that is lost, another is asked for."""

    def __init__(self, hire: Callable[[], Any]) -> None:
        self.hire = hire
        self.lock = threading.Lock()
        self.is_closed = False
        self._fill()

    def _fill(self) -> None:
        actor = self.hire()
        self.holder = actor, actor.is_ready.remote()

    def replace(self, lost: Any) -> None:
        with self.lock:
            if self.holder[0] is lost and not self.is_closed:
                ray.kill(lost)
                self._fill()

    def close(self) -> None:
        with self.lock:
            self.is_closed = True
            ray.kill(self.holder[0])

    def actor_if_ready(self) -> Any:
        actor, ready = self.holder
        return actor if ray.wait([ready], timeout=0)[0] else None


def _result(call: Any, channel: socket.socket) -> Any:
    """Raises ConnectionError if the library gives the helper up meanwhile."""
    watch = select.poll()
    watch.register(channel, select.POLLRDHUP)
    while not ray.wait([call], timeout=_WATCH_SECONDS)[0]:
        if watch.poll(0):
            raise ConnectionAbortedError
    return ray.get(call)


class _Runner:
    def __init__(self, channel: socket.socket, seat: Seat, flags: Sequence[str]) -> None:
        self.channel, self.seat, self.flags = channel, seat, flags
        self.actor = seat.holder[0]
        self.key = uuid.uuid4().hex

    def serve(self) -> Ending:
        try:
            _result(self.actor.start_runner.remote(self.key, *self.flags), self.channel)
            threading.Thread(target=self._pass_requests, args=[self.channel.dup()]).start()
            while isinstance(
                answer := _result(self.actor.read.remote(self.key), self.channel), bytes
            ):
                self.channel.sendall(answer)
            return Ending(*answer)
        except RayError as loss:
            self.seat.replace(self.actor)
            return Ending(1, f"its worker was lost: {type(loss).__name__}".encode())
        finally:
            self.actor.stop.remote(self.key)

    def _pass_requests(self, channel: socket.socket) -> None:
        with channel, suppress(ConnectionError, RayError):
            while data := channel.recv(CHUNK_BYTES):
                _result(self.actor.write.remote(self.key, data), channel)


class _Compiler:
    """A compiler has no state, so a request whose worker is lost just goes to another."""

    def __init__(self, channel: socket.socket, seats: Sequence[Seat]) -> None:
        self.channel, self.seats = channel, seats
        self.key = uuid.uuid4().hex
        self.used: set[Any] = set()
        self.here = Worker(None)

    def serve(self) -> Ending:
        request = b""
        try:
            with self.channel.makefile("rb") as requests:
                while isinstance(answer := self._compile(request), bytes):
                    self.channel.sendall(answer)
                    if not (request := read_frame(requests)):
                        return Ending(0)
            return answer
        finally:
            self.here.stop(self.key)
            for actor in self.used:
                actor.stop.remote(self.key)

    def _compile(self, request: bytes) -> bytes | Ending:
        ready = ((seat, actor) for seat in self.seats if (actor := seat.actor_if_ready()))
        for _, (seat, actor) in zip(range(_COMPILE_ATTEMPTS), ready, strict=False):
            self.used.add(actor)
            try:
                answer: bytes | Ending = _result(
                    actor.compile.remote(self.key, request), self.channel
                )
                return answer
            except RayError:
                seat.replace(actor)
        # Without a compiler, the library could not even deliver what it has found.
        return self.here.compile(self.key, request)


class Relay(socketserver.ThreadingUnixStreamServer):
    """A proxy names its role: the number of its runner's seat, or else "compiler"."""

    request_queue_size = socket.SOMAXCONN

    def __init__(self, address: str, seats: Sequence[Seat], flags: Sequence[str]) -> None:
        super().__init__(address, socketserver.BaseRequestHandler)
        self.seats, self.flags = seats, flags
        self.compilers = [0] * len(seats)
        self.lock = threading.Lock()

    def finish_request(self, request: Any, client_address: Any) -> None:
        role, descriptors, *_ = socket.recv_fds(request, 64, 1, socket.MSG_CMSG_CLOEXEC)
        for descriptor in descriptors:
            with socket.socket(fileno=descriptor) as channel, suppress(ConnectionError):
                if role == b"compiler":
                    ending = self._serve_compiler(channel)
                else:
                    ending = _Runner(channel, self.seats[int(role)], self.flags).serve()
                request.sendall(b"%d %s" % ending)
                # The channel must not end before the proxy has, or its status would be lost.
                request.shutdown(socket.SHUT_WR)
                request.recv(1)
                channel.shutdown(socket.SHUT_RDWR)

    def _serve_compiler(self, channel: socket.socket) -> Ending:
        """It prefers the seat that has the fewest."""
        with self.lock:
            first = self.compilers.index(min(self.compilers))
            self.compilers[first] += 1
        try:
            return _Compiler(channel, [*self.seats[first:], *self.seats[:first]]).serve()
        finally:
            with self.lock:
                self.compilers[first] -= 1
