import numpy as np
import polars as pl

from wardwatch.learning.detector.estimator import Detector


def test_a_model_remembers_no_patients_reading():
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {"SrcBytes": random.random(400, "f4"), "Heart_rate": 60 + 40 * random.random(400, "f4")}
    )
    labels = np.where(table["SrcBytes"] > 0.8, "attack", "normal")
    sizes, rates = Detector().fit(table, labels).memory_.columns
    assert set(sizes) == set(table["SrcBytes"].to_numpy())
    assert set(rates).isdisjoint(table["Heart_rate"].to_numpy())
    assert len(set(rates)) <= 20
