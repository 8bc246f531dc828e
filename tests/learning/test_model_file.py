import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from tests.tables import traffic
from wardwatch.errors import InputError
from wardwatch.learning.boosted_trees import BoostedTrees
from wardwatch.learning.model_file import ModelFile, save_objects
from wardwatch.learning.preparation import Preparation

VALUES = {"a": (1, None, float("inf")), 2: {"x"}, "names": ["é", np.float32(1.5)]}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    save_objects({"values": VALUES, "array": np.arange(6).reshape(2, 3).T}, path)
    return path


def test_plain_values_and_arrays_come_back(saved):
    assert ModelFile(saved).load("values") == VALUES
    assert ModelFile(saved).load("array").tolist() == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize(
    "last", [BoostedTrees(n_estimators=5), RandomForestClassifier(3), SVC()], ids=lambda e: type(e).__name__
)
def test_nested_estimators_come_back(tmp_path, last):
    rows, labels = traffic().drop("label"), traffic()["label"].to_list()
    pipeline = make_pipeline(Preparation("onehot", "zscore"), last).fit(rows, labels)
    save_objects({"model": pipeline}, tmp_path / "model")
    assert np.array_equal(ModelFile(tmp_path / "model").load("model").predict(rows), pipeline.predict(rows))


@given(st.integers(0, 10_000), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(saved, at, change, cut):
    data, damaged = bytearray(saved.read_bytes()), saved.with_name("damaged")
    at %= len(data)
    data[at] ^= change
    damaged.write_bytes(data[:at] if cut else data)
    try:
        assert ModelFile(damaged).load("array").tolist() == [[0, 3], [1, 4], [2, 5]]
    except InputError as error:
        assert "damaged" in str(error)


@pytest.mark.parametrize(
    ("version", "stored", "cause"),
    [
        (99, None, "version 99"),
        (1, {"class": "subprocess.Popen", "state": {}}, "subprocess.Popen, which a model may not"),
        (1, {"class": "wardwatch.learning.model_file.Path", "state": {}}, "which a model may not"),
        (1, {"class": "wardwatch.learning.order.RowOrder", "state": {"sort": 1}}, "that a model may not"),
    ],
)
def test_a_manifest_cannot_name_code(tmp_path, version, stored, cause):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        manifest = {"format": "wardwatch-model", "version": version, "objects": {"model": stored}}
        archive.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(InputError, match=cause):
        ModelFile(tmp_path / "model").load("model")
