import copy

import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.tables import episodes, exfiltration, traffic
from wardwatch.learning.detector import known, naming, screen, unseen
from wardwatch.learning.detector.estimator import Detector
from wardwatch.learning.detector.fitting import best_f1_threshold
from wardwatch.learning.order import RowOrder


def fitted(frame, **settings):
    return Detector(**settings).fit(frame.drop("label"), frame["label"])


def flagged(detector, frame):
    return np.mean(detector.detect(frame) != "normal")


@pytest.fixture(scope="module")
def detector():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(screen, "FEWEST_ROWS", 2000)
        return fitted(traffic(2500), false_alarm_rate=0.02)


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(known, "TREES", {"trees": {"learning_rate": 0.5}})
    for module, name in (
        (known, "MOST_ROUNDS"),
        (naming, "ROUNDS"),
        (unseen, "NOVELTY_ROUNDS"),
        (unseen, "SCOUT_ROUNDS"),
    ):
        monkeypatch.setattr(module, name, 6)


@parametrize_with_checks([Detector()])
def test_estimator_checks(estimator, check, few_trees):
    check(estimator)


def test_known_attacks_are_named(detector):
    attacks = traffic(400, seed=1, kinds=["flood", "scan"])
    assert detector.predict(attacks).tolist() == attacks["label"].to_list()


def test_an_unseen_attack_is_flagged_as_unknown_only_with_the_normal_only_members(detector):
    assert np.mean(detector.detect(exfiltration()) == "unknown") > 0.9
    assert flagged(fitted(traffic(), novelty=False), exfiltration()) < 0.1


def test_the_false_alarm_rate_is_spent_and_kept(detector):
    assert 0.005 < flagged(detector, traffic(4000, seed=2, kinds=["normal"])) < 0.04


def test_the_screen_settles_most_rows_as_the_whole_vote_would(detector):
    cascade = detector.cascade_
    columns = cascade.plan.stream().columns(pl.concat([traffic(2000, seed=3), exfiltration()]))
    doubtful = cascade.screen.settle(columns)[1]
    assert len(doubtful) < 1100
    assert set(range(2000, 2200)) <= set(doubtful)
    verdicts = [margins(columns) > cascade.threshold for margins in (cascade.margins, cascade.vote.margins)]
    assert np.mean(verdicts[0] != verdicts[1]) < 0.005


def test_normal_rows_alone_are_enough():
    alone = fitted(traffic(1000, kinds=["normal"]))
    assert set(alone.predict(traffic(100, kinds=["flood", "scan"]))) == {"unknown"}
    assert flagged(alone, traffic(1000, seed=1, kinds=["normal"])) < 0.03


def test_scores_are_calibrated(few_trees):
    rng = np.random.default_rng(0)
    chances = rng.choice([0.1, 0.4, 0.9], 4000)
    scores = Detector().fit(chances[:, None], rng.random(4000) < chances).attack_score([[0.1], [0.4], [0.9]])
    np.testing.assert_allclose(scores, [0.1, 0.4, 0.9], atol=0.05)


def test_the_threshold_drops_below_even_odds_where_that_raises_f1():
    # Flagging the middle rows too gives F1 100/160; flagging only the top ones gives 20/60.
    margins, attack = np.repeat([-8.0, -1, -1, 5], [500, 60, 40, 10]), np.repeat([False, True], [560, 50])
    assert -7 <= best_f1_threshold(margins, attack) < -1.5


def test_an_update_learns_a_new_attack_and_keeps_the_old_ones(detector):
    news = pl.concat([exfiltration(), traffic(200, seed=4, kinds=["normal"])])
    updated = copy.deepcopy(detector).partial_fit(news, news["label"])
    attacks = pl.concat([exfiltration(seed=5), traffic(200, seed=5, kinds=["flood", "scan"])])
    assert updated.update_.adopted
    assert updated.predict(attacks).tolist() == attacks["label"].to_list()


def test_an_update_that_would_unlearn_an_attack_is_refused(detector):
    floods = traffic(3000, seed=6, kinds=["flood"])
    updated = copy.deepcopy(detector).partial_fit(floods, ["normal"] * 3000)
    assert not updated.update_.adopted
    assert flagged(updated, floods) == 1


def test_a_spent_time_budget_leaves_a_small_model_that_still_works():
    rows = traffic()
    hurried = fitted(rows, time_budget=0.1)
    assert len(hurried.memory_) < 300
    assert np.mean(hurried.predict(rows) == rows["label"].to_numpy()) > 0.95


def test_a_sequence_network_that_adds_nothing_is_left_out(few_trees, caplog):
    caplog.set_level("INFO")
    tried = fitted(episodes(800), order=RowOrder("timestamp", ("src_ip",)), networks=("rnn",))
    assert "Leaving out rnn" in caplog.text
    assert [member.name for member in tried.cascade_.vote.known.members] == ["trees"]


def test_a_burst_of_attack_like_normal_rows_stays_within_the_rate(few_trees):
    rows = traffic(1500)
    burst = traffic(30, kinds=["scan"]).with_columns(label=pl.lit("normal"))
    rows = pl.concat([burst, rows])
    for seed in range(3):
        ordered = fitted(rows, order=RowOrder(), context=False, false_alarm_rate=0.01, random_state=seed)
        assert flagged(ordered, rows.filter(label="normal")) <= 0.01
