"""`tune`: its options, its callbacks, and the ways in which it stops."""

import gc
import os
import signal
import threading
import traceback
import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import tensorsched as ts
from tensorsched import errors

from test.python.support import assert_is_product, helpers_alive, parse, product, random

RELU = parse("g (float[n, 4] x) => (float[n, 4] y) { y = Relu(x) }")


class PlannedError(Exception):
    pass


class Walk:
    """Proposes the start's neighbours, and keeps a log."""

    def __init__(self, space, seed):
        self.space, self.waiting, self.seen, self.closed = (
            space,
            space.neighbours(space.start),
            [],
            0,
        )

    def propose(self, capacity):
        batch, self.waiting = self.waiting[:capacity], self.waiting[capacity:]
        return batch

    def observe(self, point, measurement):
        self.seen.append((point, measurement))

    def close(self):
        self.closed += 1


def logged(strategy, searches):
    def begin(space, seed):
        searches.append(strategy(space, seed))
        return searches[-1]

    return begin


def run_once(trial):
    trial.module.run(trial.inputs, out=trial.outputs)
    return [1e-3] * 3


def tune(**options):
    return ts.tune(product(), **{"trials": 6, "threads": 1, **options})


@pytest.fixture(autouse=True)
def nothing_is_left_behind():
    yield
    assert not helpers_alive()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


# ---- Models and options ----


def test_a_model_is_a_path_bytes_or_a_proto(tmp_path):
    onnx.save(RELU, tmp_path / "m.onnx")
    x = random(3, 4)
    for model in (tmp_path / "m.onnx", str(tmp_path / "m.onnx"), RELU.SerializeToString(), RELU):
        np.testing.assert_array_equal(ts.import_onnx(model, {"n": 3}).interpret([x]), [x.clip(0)])


def test_external_data_of_a_model_in_memory_comes_from_files():
    model, w = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }"), random(4)
    tensor = model.graph.initializer.add(name="w", dims=[4], data_type=1, data_location=1)
    tensor.external_data.add(key="location", value="w.bin")
    np.testing.assert_array_equal(ts.import_onnx(model, files={"w.bin": w}).interpret([w]), [2 * w])
    for files in ({}, {"w.bin": w[:3]}):
        with pytest.raises(ts.Error, match=r"w\.bin"):
            ts.import_onnx(model, files=files)


def test_no_trials_times_nothing_and_some_are_counted():
    (start,) = tune(trials=0).kernels
    assert (start.trials, start.seconds, start.checked) == (0, None, True)
    module = tune(strategy="random", seed=2**64 - 1, time=60)
    assert module.kernels[0].trials == 6
    assert module.kernels[0].seconds > 0
    assert_is_product(module)


def test_options_reach_the_library(tmp_path):
    x = ts.input("x", (8, 8))
    program = ts.program(y=ts.exp(x @ x))
    assert [len(ts.tune(program, trials=0, fusion=f).kernels) for f in ("solved", "none")] == [1, 2]
    assert (
        not tune(trials=0, target="aarch64-sve" if os.uname().machine == "x86_64" else "x86-64-v4")
        .kernels[0]
        .checked
    )
    assert tune(trials=0, threads=5).threads == 5
    tune(trials=2, db=tmp_path / "records.db")
    assert (tmp_path / "records.db").read_bytes().startswith(b"SQLite")


def test_winograd_can_be_ruled_out():
    program = ts.program(y=ts.conv(ts.input("x", (1, 64, 16, 16)), random(64, 64, 3, 3), pads=1))
    work = [
        sum(kernel.operations for kernel in ts.tune(program, trials=0, winograd=each).kernels)
        for each in (True, False)
    ]
    assert work[0] < work[1]


def test_the_superoptimiser_can_be_ruled_out_or_preferred():
    a, b, v = ts.input("a", (128, 128)), ts.input("b", (128, 128)), ts.input("v", (128, 4))
    plain, usual, preferred = (
        sum(each.operations for each in ts.tune(ts.program(y=a @ b @ v), trials=0, **more).kernels)
        for more in ({"superopt": False}, {}, {"fusion": "discovered"})
    )
    assert max(usual, preferred) < plain / 8


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"trails": 3}, TypeError, 'no option "trails"; there are time, trials'),
        ({"trials": -1}, ValueError, "trials must lie between 0"),
        ({"trials": 1.5}, TypeError, "trials must be an integer"),
        ({"time": "5"}, ValueError, "time must be a positive number"),
        ({"time": 0}, ValueError, "time must be a positive number"),
        ({"time": float("nan")}, ValueError, "time must be a positive number"),
        ({"threads": 2**32 + 1}, ValueError, "threads must lie"),
        ({"threads": 99999}, errors.LimitError, "threads"),
        ({"strategy": "best"}, ValueError, "strategy must be one of hybrid"),
        ({"fusion": "all"}, ValueError, "fusion must be one of solved"),
        ({"target": "pdp11"}, errors.InvalidError, "pdp11"),
        ({"target": "x86-64-v3", "bf16": True}, errors.UnsupportedError, "no bf16"),
        ({"tf32": True}, errors.UnsupportedError, "no TF32"),
        ({"runners": "ssh board"}, TypeError, "a list of commands"),
        ({"runners": ["exit 3"]}, errors.HelperError, "status 3"),
        ({"measurer": 3}, TypeError, "must be callable"),
        ({"dims": {"n": 1}}, ValueError, "give dims to import_onnx"),
    ],
)
def test_a_wrong_option_is_named(options, kind, words):
    with pytest.raises(kind, match=words):
        tune(**options)


@pytest.mark.parametrize(
    ("model", "dims", "kind", "words"),
    [
        ("none.onnx", None, OSError, "none.onnx"),
        (b"not a model", None, errors.FormatError, "model"),
        (np.zeros(1), None, TypeError, "not a ndarray"),
        (RELU, None, errors.InvalidError, 'open dimension "n"; give it a size with dims'),
        (RELU, {"n": range(1, 9, 2)}, ValueError, "a step of 1"),
        (parse("g (float[2, 2] x) => (float y) { y = Det(x) }"), None, NotImplementedError, "Det"),
    ],
    ids=range(6),
)
def test_a_wrong_model_is_named(model, dims, kind, words):
    with pytest.raises(kind, match=words):
        ts.tune(model, dims=dims, trials=0)


# ---- Strategies ----


def test_a_strategy_observes_the_start_and_then_what_it_proposed():
    searches = []
    assert_is_product(tune(strategy=logged(Walk, searches), measurer=run_once))
    (walk,) = searches
    with pytest.raises(errors.InvalidError, match="only during its search"):
        walk.space.neighbours(walk.space.start)
    start, *points = (point for point, _ in walk.seen)
    assert start == walk.space.start
    assert len(points) >= 6
    assert all(sum(abs(np.subtract(point, start))) == 1 for point in points)
    assert (walk.seen[0][1].seconds, walk.closed) == (1e-3, 1)


def test_a_space_mutates_predicts_and_offers_templates():
    class Probe(Walk):
        def propose(self, capacity):
            space = self.space
            points = [*space.templates(), *(space.mutate(space.start, seed) for seed in range(9))]
            assert len(set(points)) > 3
            assert all(
                c < len(d.choices) for p in points for c, d in zip(p, space.decisions, strict=True)
            )
            assert 0 < min(space.predict(points)) < 1
            assert (space.exploration, space.predict([])) == (5, [])
            with ThreadPoolExecutor() as pool, pytest.raises(ValueError, match="on the thread"):
                pool.submit(space.predict, points).result()
            return []

    searches = []
    assert tune(strategy=logged(Probe, searches), explore=5).kernels[0].trials == 1
    assert searches[0].closed


@pytest.mark.parametrize(
    ("points", "words"),
    [
        (lambda start: [start[1:]], "choices, for"),
        (lambda start: [[-1, *start[1:]]], "must lie between 0"),
        (lambda start: [start] * 99, "more than the"),
    ],
)
def test_a_malformed_proposal_is_refused(points, words):
    class Wild(Walk):
        def propose(self, capacity):
            return points(self.space.start)

    with pytest.raises(ts.Error, match=words):
        tune(strategy=Wild)


# ---- Measurers ----


def test_the_candidate_that_a_measurer_likes_wins():
    trials = []

    def measure(trial):
        trials.append(trial)
        run_once(trial)
        return [1e-3 if trial.code == trials[0].code else 1e-4] * 5

    module = tune(measurer=measure, strategy=Walk)
    assert module.kernels[0].seconds == pytest.approx(module.kernels[0].start_seconds / 10)
    assert_is_product(module)
    a, b = trials[-1].inputs
    np.testing.assert_allclose(trials[-1].outputs[0], a @ b, atol=1e-4)


def lazy(trial):
    return [1e-9]


def meddling(trial):
    run_once(trial)
    trial.inputs[0][0, 0] += 1
    return [1e-9]


def crashing(trial):
    return ts.Measurement(ts.Outcome.CRASHED, message="the board burnt")


@pytest.mark.parametrize(
    ("cheat", "outcome"),
    [
        (lazy, ts.Outcome.WRONG_RESULT),
        (meddling, ts.Outcome.WRONG_RESULT),
        (crashing, ts.Outcome.CRASHED),
    ],
)
def test_a_trial_that_was_not_run_right_never_wins(cheat, outcome):
    codes, reports = [], []

    def measure(trial):
        codes.append(trial.code)
        return run_once(trial) if trial.code == codes[0] else cheat(trial)

    module = tune(measurer=measure, strategy=Walk, monitor=reports.append)
    assert module.kernels[0].seconds == pytest.approx(1e-3)
    failures = [
        r.measurement for r in reports if r.measurement and r.measurement.outcome == outcome
    ]
    assert len(failures) > 2
    assert all(each.message for each in failures)


def test_a_measurer_with_futures_has_several_trials_in_flight():
    class Pool(ts.Measurer):
        capacity = 3
        most = 0

        def __call__(self, trial):
            futures.append(pool.submit(lambda: threading.Event().wait(0.02) or run_once(trial)))
            self.most = max(self.most, sum(not future.done() for future in futures))
            return futures[-1]

    futures, measurer = [], Pool()
    with ThreadPoolExecutor(8) as pool:
        assert_is_product(tune(measurer=measurer, strategy=Walk, trials=8))
    assert measurer.most == 3


def test_futures_in_flight_are_cancelled_when_tuning_stops():
    futures, codes = [], []

    def measure(trial):
        codes.append(trial.code)
        if trial.code == codes[0]:
            return run_once(trial)
        futures.append(Future())
        return futures[-1]

    assert_is_product(tune(measurer=measure, monitor=lambda _: bool(futures)))
    assert [future.cancelled() for future in futures] == [True]


@pytest.mark.parametrize("result", [None, 0.1, [], [-1.0], ["fast"]], ids=str)
def test_a_malformed_measurement_stops_tuning(result):
    with pytest.raises(errors.CallbackError):
        tune(measurer=lambda trial: result)


# ---- Stopping ----


def failing_options(place, calls):
    def fail(*_):
        calls.append(place)
        raise PlannedError(place)

    def failed_future(trial):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(fail)

    if place in ("__init__", "propose", "observe", "close"):
        return {"strategy": type("Failing", (Walk,), {place: fail})}
    return {"measurer": failed_future} if place == "future" else {place: fail}


@pytest.mark.parametrize(
    "place", ["__init__", "propose", "observe", "close", "measurer", "future", "monitor"]
)
def test_an_exception_in_a_callback_reaches_the_caller_once(place):
    calls = []
    with pytest.raises(PlannedError, match=place) as caught:
        tune(**failing_options(place, calls))
    assert calls == [place]
    assert traceback.extract_tb(caught.tb)[-1].name == "fail"


def test_a_search_is_closed_and_released_after_an_exception_elsewhere():
    def monitor(progress):
        if searches:
            raise SystemExit

    searches = []
    with pytest.raises(SystemExit):
        tune(strategy=logged(Walk, searches), monitor=monitor, trials=10**6)
    assert searches[0].closed == 1
    search = weakref.ref(searches.pop())
    gc.collect()
    assert search() is None


def test_a_monitor_ends_the_search_with_the_best_so_far():
    module = tune(trials=10**6, monitor=lambda progress: progress.trials >= 3)
    assert 3 <= module.kernels[0].trials < 20
    assert_is_product(module)


def test_ctrl_c_from_another_thread_raises_with_the_best_so_far():
    searching = threading.Event()
    threading.Thread(
        target=lambda: searching.wait(60) and os.kill(os.getpid(), signal.SIGINT)
    ).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        tune(trials=10**6, monitor=lambda progress: progress.trials > 1 and searching.set())
    assert caught.value.module.kernels[0].trials > 1
    assert_is_product(caught.value.module)


@pytest.mark.parametrize(("presses", "kind"), [(1, ts.Interrupted), (2, KeyboardInterrupt)])
def test_inside_a_callback_only_a_second_ctrl_c_loses_the_module(presses, kind):
    class Slow(Walk):
        def propose(self, capacity):
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
            return super().propose(capacity)

    with pytest.raises(KeyboardInterrupt) as caught:
        tune(strategy=Slow, trials=10**6)
    assert caught.type is kind


def test_threads_tune_side_by_side():
    meeting, met = threading.Barrier(2, timeout=60), {}

    def meet_and_run(trial):
        if threading.get_ident() not in met:
            met[threading.get_ident()] = meeting.wait()
        return run_once(trial)

    with ThreadPoolExecutor(2) as pool:
        for module in pool.map(lambda _: tune(trials=1, measurer=meet_and_run), range(2)):
            assert_is_product(module)
    assert sorted(met.values()) == [0, 1]


def test_a_bar_shows_the_trials_when_asked_for_and_only_then(capfd):
    tune(trials=3)
    assert capfd.readouterr() == ("", "")
    tune(trials=3, progress=True)
    out, err = capfd.readouterr()
    assert out == ""
    assert "100%" in err
    assert "3 trials" in err
