"""A Ray cluster of two nodes on loopback, with one core and one make-believe GPU each."""

import fcntl
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Cluster(NamedTuple):
    environment: dict[str, str]
    """What a driver needs, before it imports Ray."""
    kill_second_node: Callable[[], None]


def private_environment(home: Path) -> dict[str, str]:
    """It keeps Ray, in the cluster and in its drivers, from talking to any other host."""
    # Without this file, Ray asks three clouds' metadata services where it is, reporting or not.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_AUTH_MODE": "token",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # or it would still report that it does not report
        # On any system, this makes it use loopback, and not find its address by way of 8.8.8.8.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


@contextmanager
def running(python: str | Path, variables: Mapping[str, str]) -> Iterator[Cluster]:
    # Ray's sockets need a shorter path than pytest's.
    with (
        Path(__file__).open() as turn,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
    ):
        # Workers claim the machine's cores, so tests that run at once have their clusters in turn.
        fcntl.flock(turn, fcntl.LOCK_EX)
        environment, pipe = private_environment(Path(home)), subprocess.PIPE
        with subprocess.Popen(
            [python, "-P", __file__],
            # Each of Ray's dozen processes would otherwise compile all of its Python anew.
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment, **variables},
            stdin=pipe,
            stdout=pipe,
            text=True,
        ) as keeper:
            address = keeper.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield Cluster(
                {**environment, "RAY_ADDRESS": address},
                lambda: print(file=keeper.stdin, flush=True),
            )


def keep() -> None:
    """Prints the address, kills the second node at a line of input, and ends with the input."""
    assert (Path.home() / "ray_bootstrap_config.yaml").exists()
    from ray import cluster_utils

    node = {"num_cpus": 1, "num_gpus": 1, "node_ip_address": "127.0.0.1"}
    # A dead node is then noticed in two seconds, and not in half a minute.
    checks = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}
    cluster = cluster_utils.Cluster()
    cluster.add_node(include_dashboard=False, no_monitor=True, _system_config=checks, **node)
    second = cluster.add_node(resources={"second": 1}, **node)
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(second, allow_graceful=False)
    cluster.shutdown()


if __name__ == "__main__":
    keep()
