"""The names that `--method` takes. Each estimator is imported only when it is asked for."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from wardwatch.errors import InputError


def lazy(target: str, **settings: object) -> Callable[[], Any]:
    """A factory for `module:callable` of this package, called with `settings`."""
    module, name = target.split(":")
    return lambda: getattr(import_module(f"wardwatch.learning.{module}"), name)(**settings)


DEFAULT_METHOD = "default"
METHODS: dict[str, Callable[[], Any]] = {
    DEFAULT_METHOD: lazy("detector.estimator:Detector"),
    "lightgbm": lazy("boosted_trees:BoostedTrees"),
    "me-ids": lazy("ensembles.me_ids:MEIDS"),
    "stack-ids": lazy("ensembles.stack_ids:StackIDS"),
    "dis-iot": lazy("ensembles.dis_iot:DISIoT"),
    "edl-ids": lazy("ensembles.edl_ids:EDLIDS"),
    "xnn": lazy("xnn.additive_index:XNN"),
    "hho-rnn": lazy("hawks.classifier:hho_rnn"),
    "hho-forest": lazy("hawks.classifier:hho_forest"),
    "hho-svm": lazy("hawks.classifier:hho_svm"),
    "hho-bagging": lazy("hawks.classifier:hho_bagging"),
    "hho-boosting": lazy("hawks.classifier:hho_boosting"),
    "cnn-gru": lazy("networks.cnn_gru:CNNGRU"),
    "cnn-lstm": lazy("networks.cnn_gru:CNNGRU", cell="lstm"),
    "dnn": lazy("networks.dnn:DNN"),
    "cnn": lazy("networks.cnn:CNN"),
    "rnn": lazy("networks.rnn:RNN"),
    "gru": lazy("networks.rnn:RNN", cell="gru"),
    "lstm": lazy("networks.rnn:RNN", cell="lstm"),
}


def make_estimator(method: str, seed: int = 0, settings: Mapping[str, object] | None = None) -> Any:
    """An unfitted estimator, with `seed` as every `random_state` in it and `settings` applied."""
    if method.lower() not in METHODS:
        raise InputError(f"there is no method '{method}'; choose from {', '.join(METHODS)}")
    estimator = METHODS[method.lower()]()
    known = estimator.get_params()
    for name in settings or {}:
        if name not in known:
            raise InputError(f"{method} has no setting '{name}'; it has {', '.join(known)}")
    seeds = {name: seed for name in known if name.split("__")[-1] == "random_state"}
    return estimator.set_params(**seeds).set_params(**(settings or {}))
