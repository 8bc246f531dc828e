"""Draws what an xNN has learned."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from wardwatch.learning.plots import bars
from wardwatch.learning.report import Plot
from wardwatch.learning.xnn.additive_index import XNN
from wardwatch.text import printable

FEATURES_SHOWN = 8
CLASSES_SHOWN = 6


def plot_projection(axes: Axes, model: XNN, projection: int) -> None:
    """The heaviest features of one projection."""
    beta, names = model.projections_[projection], model.preparation_.get_feature_names_out()
    heaviest = np.argsort(-abs(beta))[:FEATURES_SHOWN]
    bars(axes, dict(zip(names[heaviest], beta[heaviest], strict=True)), "Weight β")
    axes.axvline(0, color="black", linewidth=0.5)


def plot_ridge(axes: Axes, model: XNN, projection: int, class_names: Sequence[str] | None = None) -> None:
    """What one projection adds to the log odds of the attack classes that it moves most."""
    names = [printable(str(name)) for name in class_names or model.classes_]
    grid, curves = (part[:, projection] for part in model.ridge_functions())
    against_normal = curves - curves[:, [model.normal_index_]]
    by_swing = np.argsort(-np.ptp(against_normal, axis=0))
    attacks = by_swing[by_swing != model.normal_index_][:CLASSES_SHOWN]
    axes.legend(axes.plot(grid, against_normal[:, attacks]), [names[code] for code in attacks])
    axes.set(xlabel="β·x", ylabel=f"Log odds against {names[model.normal_index_]}")


def projection_plots(model: XNN, count: int = 3, class_names: Sequence[str] | None = None) -> dict[str, Plot]:
    """Both plots for each of the `count` most important projections, by caption."""
    plots: dict[str, Plot] = {}
    for projection in np.argsort(-model.projection_importances_)[:count]:
        title = f"Projection {projection} ({model.projection_importances_[projection]:.0%} of importance)"
        plots[f"{title}: features"] = partial(plot_projection, model=model, projection=projection)
        plots[f"{title}: ridge function"] = partial(
            plot_ridge, model=model, projection=projection, class_names=class_names
        )
    return plots
