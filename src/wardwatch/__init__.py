"""A passive intrusion detector for medical-device networks. docs/python.md describes the names below."""

from importlib import import_module

# Each is imported when it is first used. __init__.pyi says the same to editors and type checkers.
_NAMES = {
    "errors": "InputError",
    "settings": "Settings load_settings",
    "pipeline": "Scan scan",
    "sources": "write_flows",
    "devices.asset_table": "read_assets",
    "site.folder": "Site",
    "site.learning": "learn",
    "site.scanning": "scan_site",
    "site.review": "Review",
    "cluster": "connect",
    "readers": "read_batches read_table",
    "learning.dataset": "Choices make_dataset",
    "learning.training": "Recipe train",
    "learning.model": "Model load_model",
    "learning.evaluation": "evaluate",
    "learning.comparison": "compare",
    "learning.explanation": "explain",
    "learning.methods": "make_estimator",
    "learning.detector.estimator": "Detector",
    "learning.ensembles.me_ids": "MEIDS",
    "learning.xnn.additive_index": "XNN",
    "learning.hawks.classifier": "HawkClassifier",
    "learning.hawks.selector": "HarrisHawksSelector",
    "learning.networks.cnn_gru": "CNNGRU",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
