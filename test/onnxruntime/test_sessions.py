"""The plugin's options, its open dimensions, and its place in a session."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import EPFail, InvalidArgument

from test.onnx.support import floats, make_model, node
from test.onnxruntime.support import open_dimensions
from test.project.support import run


def layer(rows=13):
    nodes = [node("MatMul", "x,w", "p"), node("Relu", "p")]
    return make_model(nodes, {"x": floats(rows, 37)}, {"w": floats(37, 29)})


def test_an_open_dimension_leaves_the_model_to_the_engine_with_a_warning(engine, capfd):
    assert engine.compare(open_dimensions(layer(), x={0: "rows"}), {"x": floats(5, 37)}) == []
    assert 'give the option "dim.rows" a size' in capfd.readouterr().err


def test_an_option_sizes_a_dimension_and_another_size_is_refused(engine):
    engine.open(open_dimensions(layer(), x={0: ""}), {"dim.x:0": "5"})
    engine.assert_matches({"x": floats(5, 37)})
    with pytest.raises(InvalidArgument, match=r'"x" has the shape \[4,37\].* for \[5,37\]'):
        engine.session.run(None, {"x": floats(4, 37)})


def test_a_range_holds_on_both_sides_of_an_unsupported_node(engine):
    nodes = [node("MatMul", "x,w", "a"), node("Det", "a", "d"), node("Mul", "d,scales")]
    model = make_model(nodes, {"x": floats(1, 3, 3), "scales": floats(1)}, {"w": floats(3, 3)})
    open_dimensions(model, x={0: "batch"}, scales={0: "batch"})
    engine.open(model, {"dim.batch": "2..6", "dim.unused": "1..3"})
    assert engine.borders() == ["d,scales>y", "x>a"]
    for batch in (2, 5, 6):
        engine.assert_matches({"x": floats(batch, 3, 3), "scales": floats(batch)})
    with pytest.raises(InvalidArgument, match=r'"batch" is 7, .* 2\.\.6'):
        engine.session.run(None, {"x": floats(7, 3, 3), "scales": floats(7)})
    with pytest.raises(InvalidArgument, match=r'"scales" has the shape \[1\]'):
        engine.session.run(None, {"x": floats(4, 3, 3), "scales": floats(1)})


def test_the_commands_records_are_reused_without_a_trial(engine):
    """With the start's records gone, only the database can supply the schedule."""
    source, database = layer().SerializeToString(), engine.command.directory / "r.db"
    (start,) = engine.command.tune(source, "--trials=0", "--threads=2")["kernels"]
    engine.command.tune(source, "--trials=6", "--threads=2", "--strategy=random", "--db=r.db")
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("DELETE FROM records WHERE trace = ?", [start["trace"]])
        stored = [trace for (trace,) in connection.execute("SELECT trace FROM records")]
    engine.open(None, {"database": str(database)})
    (module,) = engine.modules()
    assert module["trials"] == 0
    assert module["kernels"][0]["trace"] in stored
    engine.assert_matches({"x": floats(13, 37)})


def test_the_parts_share_a_budget_and_add_to_the_database(engine):
    inputs = {"x": floats(9, 8, 8)}
    nodes = [node("MatMul", "x,w", "a"), node("Det", "a", "d"), node("MatMul", "d,v")]
    model = make_model(nodes, inputs, {"w": floats(8, 8), "v": floats(9, 40)})
    engine.open(model, {"trials": "5", "database": str(engine.command.directory / "r.db")})
    assert [each["trials"] for each in engine.modules()] == [2, 3]
    assert len(engine.command.json("db", "list", "r.db")["keys"]) == 2


def test_runs_overlap_and_start_no_thread(engine):
    nodes = [node("MatMul", "x,w", "p"), node("Softmax", "p", "s"), node("MatMul", "s,w")]
    model = make_model(nodes, {"x": floats(200, 128)}, {"w": floats(128, 128)})
    engine.open(model, {"threads": "8"})
    feeds = [{"x": floats(200, 128, seed=seed)} for seed in range(4)]
    threads = set(Path("/proc/self/task").iterdir())
    alone = [engine.session.run(None, feed) for feed in feeds]
    assert set(Path("/proc/self/task").iterdir()) <= threads
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda feed: engine.session.run(None, feed), feeds * 25))
    np.testing.assert_array_equal(together, alone * 25)
    engine.assert_matches(feeds[0])


def test_the_superoptimiser_can_be_ruled_out(engine):
    inputs = {"a": floats(128, 128), "b": floats(128, 128), "v": floats(128, 4)}
    chain = make_model([node("MatMul", "a,b", "p"), node("MatMul", "p,v")], inputs)
    work = []
    for allowed in "01":
        engine.open(chain, {"superopt": allowed, "winograd": "1"})
        engine.assert_matches(inputs)
        work.append(sum(kernel["operations"] for kernel in engine.modules()[0]["kernels"]))
    assert work[1] < work[0] / 8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trails": "5"}, 'there is no option "trails"'),
        ({"time": "1.5"}, '"time" takes a whole number'),
        ({"dim.n": "8..2"}, '"dim.n" takes a whole number from 8'),
        ({"strategy": "luck"}, 'there is no strategy "luck"'),
        ({"modules": "/dev/null"}, '"modules" takes a directory'),
    ],
)
def test_a_wrong_option_is_named(engine, settings, message):
    with pytest.raises(Exception, match=re.escape(message)):
        engine.open(layer(), settings)


def test_a_failure_to_tune_fails_the_session(engine):
    database = engine.command.directory / "r.db"
    database.write_text("not a database, whatever its name says\n" * 50)
    with pytest.raises(EPFail, match=r"r\.db"):
        engine.open(layer(), {"database": str(database)})


def test_it_exports_its_entry_points_and_starts_no_threads_of_ours(onnxruntime_plugin):
    def symbols(which):
        return set(run("nm", "--dynamic", "--just-symbols", which, onnxruntime_plugin).split())

    assert symbols("--defined-only") == {"CreateEpFactories", "ReleaseEpFactory"}
    imported = {name.split("@")[0] for name in symbols("--undefined-only")}
    assert "ts_module_run" in imported
    assert not imported & {"ts_executor_create", "pthread_create"}
