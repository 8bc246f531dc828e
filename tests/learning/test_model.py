import polars as pl
import pytest

from tests.tables import episodes, traffic
from wardwatch.errors import InputError
from wardwatch.learning.dataset import make_dataset
from wardwatch.learning.evaluation import evaluate
from wardwatch.learning.model import load_model
from wardwatch.learning.training import Recipe, train

LATER = episodes(600, seed=1)
FEW_TREES = Recipe("lightgbm", settings={"n_estimators": 30})


@pytest.fixture(scope="module")
def with_context(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    train(make_dataset(episodes(1500))).save(path)
    return load_model(path)


@pytest.fixture(scope="module")
def plain():
    return train(make_dataset(traffic().with_columns(flow_schema=1)), FEW_TREES)


def test_context_finds_attack_rows_that_look_normal(with_context):
    assert evaluate(with_context, LATER, LATER["label"]).figures["accuracy"] > 0.99


def test_answers_do_not_depend_on_batches_or_on_later_rows(with_context):
    stream = with_context.stream()
    assert pl.concat(map(stream.predict, LATER.iter_slices(13))).equals(with_context.predict(LATER))
    assert stream.late_rows == 0


def test_rows_out_of_order_are_counted_and_answered_in_place(with_context):
    stream = with_context.stream()
    assert stream.predict(LATER.reverse()).reverse().equals(with_context.predict(LATER))
    assert stream.late_rows == 599


def test_reasons_name_the_feature_its_value_and_the_normal_range(with_context, plain):
    answers = with_context.predict(LATER, reasons=True)
    assert (answers["reasons"].is_null() == (answers["attack"] == 0)).all()
    assert answers["reasons"].str.starts_with("recent flag, now plain (normally plain)").any()
    flood = traffic(1, kinds=["flood"]).with_columns(size=55)
    assert plain.predict(flood, reasons=True)["reasons"][0].startswith("size = 55 (normally 40")


def test_drift_names_the_feature_that_moved(plain):
    steady, moved, normal = plain.stream(), plain.stream(), traffic(1000, seed=1, kinds=["normal"])
    steady.predict(normal)
    moved.predict(normal.with_columns(ttl=128))
    assert (list(steady.drift()), list(moved.drift())) == ([], ["ttl"])


def test_test_rows_seen_in_training_are_counted(plain):
    rows = pl.concat([traffic().head(7), traffic(20).with_columns(ttl=pl.lit(1, pl.Int64))])
    assert evaluate(plain, rows, rows["label"]).figures["rows_also_in_training"] == 7


def test_another_version_of_the_flow_table_is_refused(plain):
    assert (plain.table, plain.flow_schema) == ("wardwatch-flows", 1)
    with pytest.raises(InputError, match=r"version 1 .* version 2"):
        plain.predict(traffic().with_columns(flow_schema=2))
