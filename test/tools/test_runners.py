"""Tuning and running through --runner, with runners that are far away, unlike or faulty."""

import getpass
import json
import os
import shlex
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from test.tools.support import assert_is_layer, layer, wait_for

TUNE = ["tune", "m.onnx", "-o", "m.tsm", "--threads=1", "--strategy=random", "--db=r.db", "--json"]


@pytest.fixture
def runner(build, command):
    (command.directory / "m.onnx").write_bytes(layer())
    return shlex.quote(str(build / "tools/tensorsched-runner"))


def stored_times(command):
    try:
        address = f"file:{command.directory}/r.db?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            [(count,)] = connection.execute("SELECT count(*) FROM records WHERE seconds > 0")
            return count
    except sqlite3.OperationalError:
        return 0


def assert_nothing_is_lost(command, report, trials):
    assert report["trials"] == report["outcomes"]["measured"] == trials
    assert all(kernel["checked"] for kernel in report["kernels"])
    assert stored_times(command) >= trials + 1  # with the start, and proposals of known code
    assert_is_layer(command)


@pytest.fixture
def ssh(tmp_path):
    """The start of a command that logs in to a server of this test's own."""
    for name in ("host", "user"):
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name]
        subprocess.run(keygen, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    settings = [
        f"ListenAddress=127.0.0.1:{port}",
        f"HostKey={tmp_path}/host",
        f"AuthorizedKeysFile={tmp_path}/user.pub",
        *["PidFile=none", "StrictModes=no", "UsePAM=no", "PasswordAuthentication=no"],
    ]
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    daemon = ["/usr/sbin/sshd", "-D", "-f/dev/null", *(f"-o{each}" for each in settings)]
    client = ["ssh", "-F/dev/null", f"-p{port}", f"-i{tmp_path}/user", "-oBatchMode=yes"]
    client += [f"-oUserKnownHostsFile={tmp_path}/known", f"{getpass.getuser()}@127.0.0.1"]
    with subprocess.Popen(daemon) as server:
        try:
            wait_for(lambda: subprocess.run([*client, "true"]).returncode == 0)
            yield shlex.join(client)
        finally:
            server.terminate()


def test_tuning_and_running_through_sshd(command, runner, ssh):
    remote = f"--runner={ssh} {runner}"
    report = json.loads(command(*TUNE, "--trials=12", remote).stdout)
    assert_nothing_is_lost(command, report, 12)
    assert report["runners"][0]["answers"] > 12
    assert report["latency_ms"] > 0
    assert_is_layer(command, remote)
    assert command.json("run", "m.tsm", "--bench", remote)["median_ms"] > 0


def tune_and_signal(command, runners, trials, number):
    """Signals the runner whose process id is in the file `victim`, once some trials are done."""
    arguments = [command.program, *TUNE, f"--trials={trials}", *(f"--runner={r}" for r in runners)]
    with subprocess.Popen(arguments, cwd=command.directory, stdout=subprocess.PIPE) as tuner:
        wait_for(lambda: stored_times(command) >= 5)
        os.kill(int((command.directory / "victim").read_text()), number)
        output, _ = tuner.communicate(timeout=100)
    assert tuner.returncode == 0
    return json.loads(output)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_of_three_runners_one_is_killed_or_hangs_midway(command, runner, number):
    victim = f"echo $$ > victim; exec {runner}"
    report = tune_and_signal(command, [runner, victim, runner], 60, number)
    assert_nothing_is_lost(command, report, 60)
    assert [each["failures"] for each in report["runners"]] == [0, 1, 0]
    assert all(each["answers"] > 0 for each in report["runners"])


def test_with_its_only_runner_gone_for_good_tuning_keeps_the_best_so_far(command, runner):
    once = f"test ! -e victim && echo $$ > victim && exec {runner}"
    report = tune_and_signal(command, [once], 100_000, signal.SIGKILL)
    assert report["runners"][0]["retired"]
    assert report["kernels"][0]["checked"]
    assert report["latency_ms"] is None
    assert_is_layer(command)


# Passes frames on, but puts text in the place of each timed verdict's last sample.
GARBLER = """
import sys
while header := sys.stdin.buffer.read(24):
    payload = sys.stdin.buffer.read(int.from_bytes(header[8:16], "little"))
    if header[4] == 10 and not any(payload[:4]) and len(payload) > 24:
        payload = payload[:-8] + b"yes yes!"
    sys.stdout.buffer.write(header + payload)
    sys.stdout.buffer.flush()
"""


@pytest.mark.parametrize("noise", ["dd bs=1 count=600 status=none; yes", "python3 garble.py yes"])
def test_a_runner_that_talks_nonsense_costs_no_trial(command, runner, noise):
    (command.directory / "garble.py").write_text(GARBLER)
    babbler = f"{runner} | ({noise})"
    result = command(*TUNE, "--trials=30", f"--runner={runner}", f"--runner={babbler}")
    report = json.loads(result.stdout)
    assert_nothing_is_lost(command, report, 30)
    assert report["runners"][1]["failures"] > 0
    assert "yes) talked nonsense" in result.stderr.replace('"', "")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_an_unlike_device_or_an_emulator_times_nothing(command, runner):
    unlike = f"taskset -c {min(os.sched_getaffinity(0))} {runner}"
    runners = [f"--runner={each}" for each in (f"{runner} --emulated", runner, unlike)]
    result = command(*TUNE, "--trials=20", *runners)
    report = json.loads(result.stdout)
    assert [each["times"] for each in report["runners"]] == [False, True, False]
    assert report["runners"][1]["answers"] >= 20
    assert "is unlike the first" in result.stderr
    assert_nothing_is_lost(command, report, 20)


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ("no-such-program", "not found"),
        ("echo Welcome to the board; sleep 9", "write nothing else on standard output"),
        ("echo denied >&2; exit 255", "denied"),
        ("", "has no command"),
    ],
)
def test_a_command_that_starts_no_runner_is_refused_with_its_cause(command, runner, start, words):
    assert words in command.failure(*TUNE, f"--runner={runner}", f"--runner={start}")


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "words", [TUNE, ["run", "m.tsm", "--bench"], ["conform"]], ids=lambda words: words[0]
)
def test_an_interrupt_ends_a_launcher_that_waits_for_its_machine(command, words, number):
    command.tune(layer())
    launcher, victim = (
        "--runner=echo $$ > new; mv new victim; exec sleep 100",
        command.directory / "victim",
    )
    # A shell has its background jobs ignore SIGINT, and children inherit that.
    arguments = ["env", "--default-signal", command.program, *words, launcher]
    with subprocess.Popen(arguments, cwd=command.directory) as waiter:
        wait_for(victim.exists)
        waiter.send_signal(number)
        assert waiter.wait(timeout=10) != 0
    wait_for(lambda: not is_running(int(victim.read_text())))


def test_an_interrupt_keeps_the_best_so_far_and_ends_the_runners(command, runner):
    noted = f"--runner=echo $$ >> started; exec {runner}"
    arguments = [command.program, *TUNE, "--trials=100000", noted, noted]
    with subprocess.Popen(arguments, cwd=command.directory, stdout=subprocess.PIPE) as tuner:
        wait_for(lambda: stored_times(command) >= 5)
        tuner.send_signal(signal.SIGINT)
        report = json.loads(tuner.communicate(timeout=30)[0])
    assert report["interrupted"]
    assert stored_times(command) >= report["trials"] >= report["outcomes"]["measured"] > 0
    assert report["kernels"][0]["checked"]
    assert_is_layer(command)
    assert not any(
        is_running(int(pid)) for pid in (command.directory / "started").read_text().split()
    )


def test_one_size_of_a_range_runs_on_a_runner(command, runner):
    command.tune(layer("rows"), "--trials=0", "--dim=rows=1..20", f"--runner={runner}")
    for rows in (1, 7, 20):
        assert_is_layer(command, f"--runner={runner}", rows=rows)
