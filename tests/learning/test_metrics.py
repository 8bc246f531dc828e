import pytest

from wardwatch.learning.metrics import binary_metrics, class_metrics


def test_binary_figures_counted_by_hand():
    figures = binary_metrics([1, 1, 1, 0, 0], [1, 1, 0, 1, 0], [0.9, 0.8, 0.3, 0.6, 0.1])
    expected = {
        "accuracy": 3 / 5,
        "precision": 2 / 3,
        "detection_rate": 2 / 3,
        "specificity": 1 / 2,
        "f1": 2 / 3,
    }
    expected |= {"false_positive_rate": 1 / 2, "roc_auc": 5 / 6, "pr_auc": (1 + 1 + 3 / 4) / 3}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_figures_without_attacks_are_undefined():
    figures = binary_metrics([0, 0], [0, 0], [0.1, 0.2])
    assert (figures["accuracy"], figures["detection_rate"], figures["roc_auc"]) == (1, None, None)


def test_a_class_that_is_only_predicted_is_not_averaged():
    figures = class_metrics(["dos", "dos", "normal"], ["dos", "unknown", "normal"])
    assert figures["confusion"] == [[1, 0, 1], [0, 1, 0], [0, 0, 0]]
    assert figures["macro_f1"] == pytest.approx((2 / 3 + 1) / 2)
