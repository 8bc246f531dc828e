import numpy as np

from wardwatch.learning.sampling import bootstrap, hold_out, subsample


def test_a_hold_out_is_a_stratified_tenth_up_to_a_cap():
    codes = np.repeat([0, 1], [900, 100])
    assert np.bincount(codes[hold_out(codes, seed=0).test]).tolist() == [90, 10]
    assert len(hold_out(np.zeros(200_000), seed=0).test) == 8000


def test_a_bootstrap_validates_on_the_rows_that_it_missed():
    drawn, missed = bootstrap(np.arange(5000, 10_000), np.random.default_rng(0))
    assert len(drawn) == 5000
    assert sorted({*drawn, *missed}) == list(range(5000, 10_000))
    assert abs(len(missed) / 5000 - 1 / np.e) < 0.02


def test_a_subsample_keeps_a_rare_class():
    codes = np.repeat([0, 1], [998, 2])
    assert np.bincount(codes[subsample(codes, 100, seed=0)]).tolist() == [100, 1]
