"""Figures from tables. Each draws on the ``ax`` given, or on a new figure, and returns the axes."""

from jaxmem.plot.figures import ranks, recovery, roc
from jaxmem.plot.networks import dendrogram, training_curves
from jaxmem.plot.recall import (
    category_clustering,
    first_recall,
    lag_crp,
    need_odds,
    recall_errors,
    serial_position,
)
from jaxmem.plot.results import draws, fitted, intervals, predictive
from jaxmem.plot.similarity import (
    configuration,
    confusions,
    grt,
    learning_curves,
    observed_predicted,
)
from jaxmem.plot.studies import matrix, sweep
from jaxmem.plot.zrocs import average_zroc, zroc

__all__ = [
    "average_zroc", "category_clustering", "configuration", "confusions", "dendrogram", "draws",
    "first_recall", "fitted", "grt", "intervals", "lag_crp", "learning_curves", "matrix",
    "need_odds", "observed_predicted", "predictive", "ranks", "recall_errors", "recovery", "roc",
    "serial_position", "sweep", "training_curves", "zroc",
]  # fmt: skip
