import numpy as np
import polars as pl
import pytest

from wardwatch.errors import InputError
from wardwatch.learning.dataset import Choices, make_dataset
from wardwatch.learning.model import load_model
from wardwatch.learning.training import Recipe, train

SMALL = {"units": 8, "epochs": 8, "batch_size": 32, "learning_rate": 0.02}


def conversations(seed):
    """Interleaved devices. A row is an attack when the same device's row before it was large."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "second": np.arange(1200) + 0.5,
            "device": rng.choice(["pump", "monitor", "scanner"], 1200),
            "size": rng.choice([60.0, 1400.0], 1200, p=[0.6, 0.4]),
            "noise": rng.random(1200),
        }
    )
    follows_large = (pl.col("size").shift().over("device") > 1000).fill_null(False)
    return frame.with_columns(label=pl.when(follows_large).then(pl.lit("replay")).otherwise(pl.lit("normal")))


DATASET, TESTED = make_dataset(conversations(0), Choices(time="second", group=["device"])), conversations(1)


@pytest.fixture(scope="module")
def model():
    return train(DATASET, Recipe("cnn-gru", settings={**SMALL, "window": 3}))


def test_a_window_finds_what_no_single_row_shows(model):
    assert (model.predict(TESTED)["label"] == TESTED["label"]).mean() > 0.98


def test_a_saved_model_gives_one_batchs_answers_to_a_stream(model, tmp_path):
    model.save(tmp_path / "model")
    stream = load_model(tmp_path / "model").stream()
    streamed = pl.concat(stream.predict(batch) for batch in TESTED[:60].iter_slices(7))
    assert streamed["score"].to_numpy() == pytest.approx(model.predict(TESTED)["score"][:60].to_numpy())


def test_reasons_name_the_feature_of_the_earlier_row(model):
    reasons = model.predict(TESTED, reasons=True)["reasons"].drop_nulls()
    assert reasons.str.starts_with("size").mean() > 0.95


def test_a_false_alarm_rate_holds_on_new_rows():
    model = train(DATASET, Recipe("cnn-gru", settings={**SMALL, "window": 3}, false_alarm_rate=0.2))
    false_alarms = model.predict(TESTED).filter(TESTED["label"] == "normal")["attack"].mean()
    assert false_alarms == pytest.approx(0.2, abs=0.1)


def test_rows_with_no_order_are_refused():
    with pytest.raises(InputError, match="--time"):
        train(make_dataset(TESTED.drop("second")), Recipe("gru", settings={"window": 3}))
