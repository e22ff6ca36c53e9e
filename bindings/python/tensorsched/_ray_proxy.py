"""The script that the library starts in place of a compiler or a runner.

It hands its channel to the relay in the tuning process, and later ends as the real program did. It
imports nothing of the package, so that it starts at once.
"""

import os
import resource
import signal
import socket
import sys


def main(address: str, role: str) -> None:
    relay = socket.socket(socket.AF_UNIX)
    relay.connect(address)
    socket.send_fds(relay, [role.encode()], [sys.stdin.fileno()])
    status, _, last_words = relay.makefile("rb").read().partition(b" ")
    os.write(sys.stderr.fileno(), last_words)
    code = int(status or 0)
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.raise_signal(-code)
    sys.exit(abs(code))


if __name__ == "__main__":
    main(*sys.argv[1:])
