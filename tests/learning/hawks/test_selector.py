import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from wardwatch.learning.boosted_trees import BoostedTrees
from wardwatch.learning.hawks.selector import HarrisHawksSelector

ROWS = np.random.default_rng(0).normal(size=(600, 8))
ATTACK = ROWS[:, 1] + ROWS[:, 6] > 0


@pytest.mark.parametrize("search", ["copying", "s-shaped", "v-shaped", "random"])
def test_the_features_that_decide_the_label_are_kept(search):
    selector = HarrisHawksSelector(LogisticRegression(), search=search, evaluations=60, feature_charge=0.1)
    kept = set(selector.fit(ROWS, ATTACK).get_support(indices=True))
    assert kept >= {1, 6}
    assert len(kept) <= 4


def test_the_result_does_not_depend_on_the_number_of_threads():
    one, two = (HarrisHawksSelector(evaluations=40, n_jobs=jobs).fit(ROWS, ATTACK) for jobs in (1, 2))
    assert one.fitness_curve_.tolist() == two.fitness_curve_.tolist()
    assert one.support_.tolist() == two.support_.tolist()


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_a_text_column_passes_through_a_pipeline_as_text(convert):
    table = convert(pl.DataFrame({"noise": ROWS[:, 0], "service": np.where(ATTACK, "telnet", "hl7")}))
    pipeline = make_pipeline(HarrisHawksSelector(), BoostedTrees(10)).fit(table, ATTACK)
    assert list(pipeline[0].transform(table[["service", "noise"]]).columns) == ["service"]
    assert pipeline.score(table, ATTACK) == 1
