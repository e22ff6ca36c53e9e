"""RayMeasurer on a real cluster. The last test takes a node away for good."""

import sys
import threading
import time
from collections import Counter

import psutil
import pytest
import tensorsched as ts
from tensorsched import errors
from tensorsched._ray_worker import COMPILER, RUNNER, Worker, physical_cores

from test.python import cluster as local
from test.python.support import assert_is_product, helpers_alive, product
from test.tools.support import wait_for

pytestmark = pytest.mark.skipif(len(physical_cores()) < 2, reason="it takes two physical cores")


@pytest.fixture(scope="module")
def cluster(build):
    paths = {
        "PYTHONPATH": str(build / "bindings/python"),
        "LD_LIBRARY_PATH": str(build / "test/runtime"),
    }
    with local.running(sys.executable, paths) as running, pytest.MonkeyPatch.context() as patch:
        for name, value in running.environment.items():
            patch.setenv(name, value)
        import ray

        ray.init(log_to_driver=False)
        yield running
        ray.shutdown()


@pytest.fixture(autouse=True)
def _nothing_is_left_behind():
    yield
    assert not helpers_alive()
    assert not [each for each in threading.enumerate() if "process_request" in each.name]


def programs(name):
    """Those that the workers of our cluster have started."""
    started = psutil.Process().children(recursive=True)
    here = psutil.Process().children()
    found = []
    for process in started:
        try:
            if process not in here and process.exe().endswith(name):
                found.append(process)
        except psutil.Error:
            continue
    return found


class Watch:
    """A monitor that counts outcomes, and acts once after a few trials."""

    def __init__(self, act):
        self.act, self.outcomes, self.notices = act, Counter(), []

    def __call__(self, progress):
        self.notices += [progress.notice] if progress.notice else []
        if progress.measurement:
            self.outcomes[progress.measurement.outcome] += 1
        if progress.trials >= 4 and self.act:
            self.act, act = None, self.act
            act()


def tune(watch, measurer=None, **options):
    measurer = measurer or ts.ray.RayMeasurer()
    defaults = {"trials": 30, "threads": 1, "strategy": "evolutionary"}
    return ts.tune(product(48), measurer=measurer, monitor=watch, **defaults | options)


def test_workers_compile_and_time_on_cores_of_their_own_and_one_may_die(cluster):
    def look_and_kill():
        runners, compilers = programs(RUNNER), programs(COMPILER)
        cores = {runner.ppid(): set(runner.cpu_affinity()) for runner in runners}
        first, second = cores.values()
        assert not first & second
        assert {each.ppid(): set(each.cpu_affinity()) for each in compilers} == cores
        # Each has had a kernel's buffers, and has compiled more than a greeting takes.
        assert all(each.io_counters().read_chars > 3 * 48 * 48 * 4 for each in runners)
        assert all(each.io_counters().write_chars > 500 for each in compilers)
        runners[0].parent().kill()
        lost.append(runners[0])

    def until_replaced(progress):
        watch(progress)
        if lost and progress.trials > 20 and len({*programs(RUNNER)} - {*lost}) == 2:
            replaced.append(True)
        elif lost and progress.measurement:
            time.sleep(0.2)  # or the other worker might use up the space before a new one is there
        return replaced

    lost, replaced, watch = [], [], Watch(look_and_kill)
    assert_is_product(tune(until_replaced, trials=None, time=180))
    assert replaced
    assert set(watch.outcomes) == {ts.Outcome.MEASURED}
    assert "started again" in watch.notices[0]


def test_each_worker_has_a_gpu_of_its_own_for_a_cuda_target(cluster):
    def look():
        for runner in programs(RUNNER):
            assert runner.cmdline()[1:] == ["--cuda"]
            seats.add((runner.parent().ppid(), runner.environ()["CUDA_VISIBLE_DEVICES"]))

    seats = set()
    module = tune(Watch(look), target="cuda-sm80", trials=5)
    assert len(seats) == 2
    assert module.is_cuda
    assert module.kernels[0].seconds > 0


def test_a_cluster_without_room_is_named(cluster):
    with pytest.raises(errors.HelperError, match=r"no machine with 1 CPU, 2 fpga free in 0\.2 s"):
        tune(None, ts.ray.RayMeasurer(resources={"fpga": 2}, timeout=0.2))


def test_an_exception_gives_the_workers_back(cluster):
    with pytest.raises(ZeroDivisionError):
        tune(Watch(lambda: 1 / 0), ts.ray.RayMeasurer(1))
    assert not psutil.wait_procs(programs(RUNNER) + programs(COMPILER), timeout=20)[1]


def test_tuning_outlives_a_whole_node(cluster):
    def kill_and_wait():
        assert len(programs(RUNNER)) == 2
        cluster.kill_second_node()
        wait_for(lambda: len(programs(RUNNER)) < 2)

    def until_after_the_loss(progress):
        watch(progress)
        if watch.notices and progress.measurement:
            later.append(progress.trials)
        elif progress.measurement:
            time.sleep(0.2)  # Ray takes seconds to notice a dead node
        return len(later) >= 10

    later, watch = [], Watch(kill_and_wait)
    assert_is_product(tune(until_after_the_loss, ts.ray.RayMeasurer(2), trials=None, time=40))
    assert len(later) == 10
    assert set(watch.outcomes) == {ts.Outcome.MEASURED}


def test_a_compilers_end_is_told_with_its_last_words():
    worker = Worker(None)
    assert COMPILER.encode() in worker.compile("one", b"")
    status, last_words = worker.compile("one", bytes(24))
    worker.stop("one")
    assert (status, b"no frame" in last_words) == (1, True)
