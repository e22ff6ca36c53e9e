"""Weights in files of their own are read, but only from the model's folder."""

from pathlib import Path

import onnx
import pytest

from test.onnx.support import Trial, assert_close, floats, make_model, node
from test.tools.support import Shell

X, WEIGHTS = floats(4), floats(4, seed=1)


def model_with_data(**entries: str) -> onnx.ModelProto:
    model = make_model([node("Mul", "x,w")], {"x": X}, {"w": WEIGHTS})
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        weights.external_data.add(key=key, value=value)
    return model


@pytest.fixture
def inner(command: Shell, tmp_path: Path) -> Trial:
    """A trial in the folder `model`, beside `model-other`, which holds the file `data`."""
    (tmp_path / "model").mkdir()
    (tmp_path / "model-other").mkdir()
    (tmp_path / "model-other/data").write_bytes(WEIGHTS.tobytes())
    return Trial(Shell(command.program, tmp_path / "model"))


def test_data_is_read_from_its_offset_in_a_subfolder(trial: Trial) -> None:
    (trial.folder / "weights").mkdir()
    (trial.folder / "weights/all").write_bytes(b"abc" + WEIGHTS.tobytes() + b"def")
    trial.compare(model_with_data(location="weights/all", offset="3", length="16"), {"x": X})


def test_a_model_and_its_data_may_be_links_into_one_folder(inner: Trial) -> None:
    inner.path.symlink_to("../model-other/graph")
    (inner.folder / "link").symlink_to("../model-other/data")
    inner.save(model_with_data(location="link"))
    inner.tune()
    assert_close(inner.run({"x": X}), [X * WEIGHTS])


@pytest.mark.parametrize("location", ["../model-other/data", "link", "{root}/model-other/data"])
def test_data_outside_the_folder_is_refused(inner: Trial, location: str) -> None:
    (inner.folder / "link").symlink_to("../model-other/data")
    inner.save(model_with_data(location=location.format(root=inner.folder.parent)))
    assert "outside the model's folder" in inner.refusal()


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({}, "has no location"),
        ({"location": "absent"}, 'in "absent", cannot be found'),
        ({"location": "folder"}, "not in a regular file"),
        ({"location": "data", "offset": "1"}, "is truncated"),
        ({"location": "data", "offset": "-1"}, "not a count of bytes"),
        ({"location": "data", "length": "12"}, "has 12 bytes, but its shape and type need 16"),
    ],
)
def test_faulty_data_is_named(trial: Trial, entries: dict[str, str], cause: str) -> None:
    (trial.folder / "folder").mkdir()
    (trial.folder / "data").write_bytes(WEIGHTS.tobytes())
    trial.save(model_with_data(**entries))
    message = trial.refusal()
    assert 'initializer "w"' in message
    assert cause in message
