"""Draws what an xNN has learned."""

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from wardwatch.learning.xnn.additive_index import XNN
from wardwatch.text import printable

FEATURES_SHOWN = 8
CLASSES_SHOWN = 6
LONGEST_NAME = 32


def _label(name: object) -> str:
    return printable(str(name))[:LONGEST_NAME]


@rc_context({"text.parse_math": False})
def plot_projections(model: XNN, count: int = 4) -> Figure:
    """The `count` most important projections: each one's heaviest features beside its ridge function."""
    grid, curves = model.ridge_functions()
    against_normal = curves - curves[:, :, [model.normal_index_]]
    names = model.preparation_.get_feature_names_out()
    shown = np.argsort(-model.projection_importances_)[:count]
    figure = Figure(figsize=(10, 2.3 * len(shown)), layout="constrained")
    for projection, (bars, ridge) in zip(shown, figure.subplots(len(shown), 2, squeeze=False), strict=True):
        beta = model.projections_[projection]
        heaviest = np.argsort(abs(beta))[-FEATURES_SHOWN:]
        bars.barh(range(len(heaviest)), beta[heaviest], tick_label=[_label(name) for name in names[heaviest]])
        bars.axvline(0, color="black", linewidth=0.5)
        importance = model.projection_importances_[projection]
        bars.set(title=f"Projection {projection} ({importance:.0%} of importance)", xlabel="weight β")

        swings = np.ptp(against_normal[:, projection], axis=0)
        attacks = [code for code in np.argsort(-swings) if code != model.normal_index_][:CLASSES_SHOWN]
        for code in attacks:
            ridge.plot(grid[:, projection], against_normal[:, projection, code], f"C{code}")
        ridge.legend(ridge.lines, [_label(name) for name in model.classes_[attacks]], fontsize="small")
        normal = _label(model.classes_[model.normal_index_])
        ridge.set(title="Its ridge function", xlabel="β·x", ylabel=f"log odds against {normal}")
    return figure
